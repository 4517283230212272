#include "api/rerun/evaluate.h"

#include <string.h>

#include "kernels/devices.h"

weir_error *weir_open_host_device(weir_device **out) {
    weir_error *absent = weir_device_open(WEIR_DEFAULT_DEVICE, &(weir_device_params){0}, out);
    if (!absent)
        return NULL;
    weir_error_free(absent);
    return weir_device_open("reference", &(weir_device_params){0}, out);
}

// Zeroed, and aligned as a kernel expects.
static char *kernel_memory(weir_arena *arena, size_t bytes) {
    char *memory = weir_arena_alloc(arena, 1, bytes + WEIR_ALIGNMENT);
    return memory ? memory + -(uintptr_t)memory % WEIR_ALIGNMENT : NULL;
}

static void *copy_to_layout(weir_arena *arena, const weir_meta *meta, weir_layout from,
                            weir_layout to, const char *data) {
    char *copy = kernel_memory(arena, weir_meta_bytes(meta));
    size_t size = weir_dtype_size(meta->dtype);
    int64_t count = copy ? weir_meta_elements(meta) : 0;
    if (from == to && count > 0)
        return memcpy(copy, data, weir_meta_bytes(meta));
    for (int64_t i = 0; i < count; i++)
        memcpy(copy + (size_t)weir_layout_position(to, meta, i) * size,
               data + (size_t)weir_layout_position(from, meta, i) * size, size);
    return copy;
}

const void *weir_in_layout(weir_arena *arena, const weir_meta *meta, weir_layout from,
                           weir_layout to, const void *data) {
    return from == to ? data : copy_to_layout(arena, meta, from, to, data);
}

static weir_error *launch(weir_device *device, weir_kernel *kernel, const weir_launch_args *args) {
    weir_queue *queue = NULL;
    WEIR_TRY(device->backend->open_queue(device, &queue));
    weir_error *error = device->backend->launch(queue, kernel, args);
    device->backend->close_queue(queue);
    return error;
}

static weir_error *run(weir_arena *arena, weir_device *device, const weir_kernel_spec *spec,
                       weir_launch_args args) {
    weir_kernel *kernel = NULL;
    size_t workspace = 0;
    WEIR_TRY(device->backend->prepare(device, spec, &kernel, &workspace));
    args.workspace = kernel_memory(arena, workspace);
    weir_error *error = args.workspace ? launch(device, kernel, &args) : weir_out_of_memory();
    device->backend->discard(device, kernel);
    return error;
}

weir_error *weir_evaluate(weir_arena *arena, weir_device *device, weir_kernel_spec *spec,
                          int64_t training_step, int32_t micro_batch, const void **data) {
    weir_kernel_choice choice = {weir_spec_is_empty(spec), -1, 0};
    if (!choice.supported)
        WEIR_TRY(device->backend->select(device, spec, &choice));
    if (!choice.supported)
        return weir_fail(WEIR_UNSUPPORTED, "the %s backend has no %s", device->backend->name,
                         spec->stages[0].op->name);
    weir_view *views = NULL;
    WEIR_ALLOC(arena, views, spec->input_count + spec->output_count);
    weir_view *results = views + spec->input_count;
    for (int32_t i = 0; i < spec->input_count; i++) {
        weir_operand *input = &spec->inputs[i];
        views[i].header = &input->meta;
        WEIR_NEED(views[i].data = copy_to_layout(arena, &input->meta, WEIR_LAYOUT_PLAIN,
                                                 input->layout, data[i]));
    }
    for (int32_t i = 0; i < spec->output_count; i++) {
        weir_operand *output = &spec->outputs[i];
        results[i].header = &output->meta;
        WEIR_NEED(results[i].data = kernel_memory(arena, weir_meta_bytes(&output->meta)));
    }
    if (!weir_spec_is_empty(spec))
        WEIR_TRY(run(arena, device, spec,
                     (weir_launch_args){views, results, NULL, training_step, micro_batch}));
    for (int32_t i = 0; i < spec->output_count; i++)
        WEIR_NEED(data[spec->input_count + i] =
                      weir_in_layout(arena, &spec->outputs[i].meta, spec->outputs[i].layout,
                                     WEIR_LAYOUT_PLAIN, results[i].data));
    return NULL;
}
