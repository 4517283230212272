#include "kernels/reference/reference.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/reference/kernels.h"

typedef struct {
    weir_arena arena;
    weir_reference_call call;
    size_t workspace_bytes;
} prepared;

static const weir_reference_kernel *find_kernel(const weir_kernel_spec *spec) {
    static const weir_reference_kernel *const lists[] = {
        weir_reference_elementwise, weir_reference_window,        weir_reference_matrix,
        weir_reference_reduction,   weir_reference_movement,      weir_reference_micro,
        weir_reference_activation,  weir_reference_normalization, weir_reference_lookup,
        weir_reference_update,      weir_reference_indexing,
    };
    for (int32_t i = 0; spec->stage_count == 1 && i < WEIR_LENGTH(lists); i++)
        for (const weir_reference_kernel *kernel = lists[i]; kernel->op; kernel++)
            if (strcmp(kernel->op, spec->stages[0].op->name) == 0)
                return kernel;
    return NULL;
}

static weir_error *open_device(const weir_device_params *params, weir_device **out) {
    (void)params;
    WEIR_NEED(*out = malloc(sizeof **out));
    **out = (weir_device){&weir_reference_backend, "plain C, one thread"};
    return NULL;
}

static void close_device(weir_device *device) {
    free(device);
}

static weir_error *alloc(weir_device *device, size_t bytes, void **out) {
    (void)device;
    if (posix_memalign(out, WEIR_ALIGNMENT, bytes) != 0)
        return weir_fail(WEIR_NO_MEMORY, "cannot allocate %s of host memory",
                         weir_bytes_label((int64_t)bytes).chars);
    return NULL;
}

static void release(weir_device *device, void *memory) {
    (void)device;
    free(memory);
}

static bool converts_layouts(const weir_kernel_spec *spec) {
    return strcmp(spec->stages[0].op->name, "identity") == 0;
}

static size_t workspace_for(const weir_reference_kernel *kernel, const weir_kernel_spec *spec) {
    int64_t count = 0;
    for (int32_t i = spec->output_count - kernel->summed; i < spec->output_count; i++)
        count += weir_meta_elements(&spec->outputs[i].meta);
    return (size_t)count * sizeof(double);
}

static weir_error *select_kernel(weir_device *device, weir_kernel_spec *spec,
                                 weir_kernel_choice *choice) {
    (void)device;
    const weir_reference_kernel *kernel = find_kernel(spec);
    if (!kernel)
        return NULL;
    for (int32_t i = 0; i < spec->input_count; i++)
        spec->inputs[i].layout = WEIR_LAYOUT_PLAIN;
    choice->supported = true;
    // A broadcast input of a wide dtype can have as many bytes as a result of a narrow one.
    bool element_for_element = kernel->in_place && weir_meta_elements(&spec->inputs->meta) ==
                                                       weir_meta_elements(&spec->outputs->meta);
    choice->in_place = element_for_element ? 0 : -1;
    choice->workspace_bytes = workspace_for(kernel, spec);
    return NULL;
}

static weir_error *describe_call(prepared *kernel, const weir_kernel_spec *spec) {
    weir_reference_call *call = &kernel->call;
    const weir_stage *stage = &spec->stages[0];
    call->input_count = spec->input_count;
    call->output_count = spec->output_count;
    WEIR_NEED(call->inputs = weir_arena_copy(&kernel->arena, spec->inputs, spec->input_count,
                                             sizeof *spec->inputs));
    WEIR_NEED(call->output = weir_arena_copy(&kernel->arena, spec->outputs, spec->output_count,
                                             sizeof *spec->outputs));
    return weir_op_complete_attrs(&kernel->arena, stage->op, stage->attrs, &call->attrs);
}

static void discard(weir_device *device, weir_kernel *kernel) {
    (void)device;
    weir_arena_free(&((prepared *)kernel)->arena);
    free(kernel);
}

static weir_error *prepare(weir_device *device, const weir_kernel_spec *spec, weir_kernel **out,
                           size_t *workspace_bytes) {
    const weir_reference_kernel *code = find_kernel(spec);
    bool plain = true;
    for (int32_t i = 0; i < spec->output_count; i++)
        plain &= spec->outputs[i].layout == WEIR_LAYOUT_PLAIN;
    for (int32_t i = 0; i < spec->input_count; i++)
        plain &= spec->inputs[i].layout == WEIR_LAYOUT_PLAIN;
    if (!code || !(plain || converts_layouts(spec)))
        return weir_fail(WEIR_UNSUPPORTED, "the reference backend has no %s%s",
                         spec->stages[0].op->name,
                         spec->stage_count > 1 ? " with other ops fused in"
                         : code                ? " for these layouts"
                                               : "");
    prepared *kernel = calloc(1, sizeof *kernel);
    WEIR_NEED(kernel);
    kernel->call.kernel = code;
    weir_error *error = describe_call(kernel, spec);
    if (error) {
        discard(device, (weir_kernel *)kernel);
        return error;
    }
    *out = (weir_kernel *)kernel;
    *workspace_bytes = kernel->workspace_bytes = workspace_for(code, spec);
    return NULL;
}

static weir_error *open_queue(weir_device *device, weir_queue **out) {
    *out = (weir_queue *)device;
    return NULL;
}

static void close_queue(weir_queue *queue) {
    (void)queue;
}

static weir_error *copy(weir_queue *queue, void *to, const void *from, size_t bytes,
                        weir_copy_direction direction) {
    (void)queue, (void)direction;
    if (bytes > 0)
        memmove(to, from, bytes);
    return NULL;
}

static weir_error *launch(weir_queue *queue, weir_kernel *kernel, const weir_launch_args *args) {
    (void)queue;
    const prepared *ready = (const prepared *)kernel;
    weir_reference_call call = ready->call;
    call.views = args->inputs;
    call.result = args->outputs[0].data;
    call.results = args->outputs;
    call.sums = args->workspace;
    call.step = args->step;
    call.micro_batch = args->micro_batch;
    if (call.kernel->check)
        WEIR_TRY(call.kernel->check(&call));
    if (ready->workspace_bytes > 0)
        memset(call.sums, 0, ready->workspace_bytes);
    call.kernel->run(&call);
    for (int32_t k = call.output_count - call.kernel->summed; k < call.output_count; k++)
        for (int64_t i = 0, count = weir_meta_elements(&call.output[k].meta); i < count; i++)
            weir_call_put_in(&call, k, i, *call.sums++);
    return NULL;
}

static weir_error *compute(weir_arena *arena, const weir_reference_task *task) {
    weir_stage stage = {task->op, task->attrs, NULL, task->input_count};
    weir_kernel_spec spec = {&stage, 1, .input_count = task->input_count,
                             .output_count = task->op->outputs};
    WEIR_ALLOC(arena, spec.inputs, spec.input_count);
    WEIR_ALLOC(arena, spec.outputs, spec.output_count);
    bool empty = true;
    for (int32_t i = 0; i < spec.input_count; i++)
        spec.inputs[i].meta = *task->inputs[i].header;
    for (int32_t i = 0; i < spec.output_count; i++) {
        spec.outputs[i].meta = *task->outputs[i].header;
        empty &= weir_meta_elements(&spec.outputs[i].meta) == 0;
    }
    if (empty)
        return NULL;
    weir_kernel *kernel = NULL;
    size_t bytes = 0;
    WEIR_TRY(prepare(NULL, &spec, &kernel, &bytes));
    weir_launch_args args = {task->inputs, task->outputs, weir_arena_alloc(arena, bytes, 1),
                             task->step};
    weir_error *error = args.workspace ? launch(NULL, kernel, &args) : weir_out_of_memory();
    discard(NULL, kernel);
    return error;
}

weir_error *weir_reference_compute(const weir_reference_task *task) {
    weir_arena arena = {0};
    weir_error *error = compute(&arena, task);
    weir_arena_free(&arena);
    return error;
}

const weir_backend weir_reference_backend = {
    .abi = WEIR_BACKEND_ABI,
    .name = "reference",
    .host_memory = true,
    .open = open_device,
    .close = close_device,
    .alloc = alloc,
    .release = release,
    .select = select_kernel,
    .prepare = prepare,
    .discard = discard,
    .open_queue = open_queue,
    .close_queue = close_queue,
    .copy = copy,
    .launch = launch,
};
