// Ops that only move values. Those that keep runs of bytes together are copies, for any dtype;
// those that change the order, and layout conversions, are oneDNN reorders of f32.
#include <string.h>

#include "kernels/cpu/blocks.h"
#include "kernels/cpu/primitive.h"

// Each of the output's rows is one row of each input in turn.
typedef struct {
    cpu_kernel base;
    int64_t rows;
    size_t *row_bytes;
    int32_t input_count;
} copy_kernel;

static weir_error *run_copy(const cpu_queue *queue, cpu_kernel *kernel,
                            const weir_launch_args *args) {
    (void)queue;
    const copy_kernel *copy = (const copy_kernel *)kernel;
    char *out = args->outputs[0].data;
    for (int64_t row = 0; row < copy->rows; row++)
        for (int32_t i = 0; i < copy->input_count; i++) {
            const char *in = (const char *)args->inputs[i].data + (size_t)row * copy->row_bytes[i];
            if (in != out)
                memcpy(out, in, copy->row_bytes[i]);
            out += copy->row_bytes[i];
        }
    return NULL;
}

static weir_error *prepare_copy(const weir_kernel_spec *spec, int64_t rows, cpu_kernel *kernel) {
    copy_kernel *copy = (copy_kernel *)kernel;
    kernel->run = run_copy;
    copy->rows = rows;
    copy->input_count = spec->input_count;
    WEIR_ALLOC(&kernel->arena, copy->row_bytes, spec->input_count);
    for (int32_t i = 0; i < spec->input_count; i++)
        copy->row_bytes[i] =
            (size_t)(weir_layout_bytes(spec->inputs[i].layout, &spec->inputs[i].meta) / rows);
    return NULL;
}

static weir_error *prepare_whole_copy(const cpu_device *device, const weir_kernel_spec *spec,
                                      cpu_kernel *kernel) {
    (void)device;
    return prepare_copy(spec, 1, kernel);
}

static bool select_identity(const cpu_device *device, weir_kernel_spec *spec,
                            weir_kernel_choice *choice) {
    (void)device;
    spec->outputs->layout = spec->inputs->layout;
    choice->in_place = 0;
    return spec->stage_count == 1;
}

static bool select_reshape(const cpu_device *device, weir_kernel_spec *spec,
                           weir_kernel_choice *choice) {
    spec->inputs->layout = WEIR_LAYOUT_PLAIN;
    return select_identity(device, spec, choice);
}

static int32_t concat_axis(const weir_kernel_spec *spec) {
    int32_t axis = (int32_t)weir_attrs_int(spec->stages[0].attrs, "axis");
    return axis < 0 ? axis + spec->outputs->meta.ndim : axis;
}

static bool select_concat(const cpu_device *device, weir_kernel_spec *spec,
                          weir_kernel_choice *choice) {
    (void)device, (void)choice;
    weir_layout layout = concat_axis(spec) == 1 ? spec->inputs->layout : WEIR_LAYOUT_PLAIN;
    for (int32_t i = 0; i < spec->input_count; i++)
        if (cpu_is_padded(&spec->inputs[i].meta, layout))
            layout = WEIR_LAYOUT_PLAIN;
    for (int32_t i = 0; i < spec->input_count; i++)
        spec->inputs[i].layout = layout;
    spec->outputs->layout = layout;
    return spec->stage_count == 1;
}

static weir_error *prepare_concat(const cpu_device *device, const weir_kernel_spec *spec,
                                  cpu_kernel *kernel) {
    (void)device;
    const weir_meta *meta = &spec->outputs->meta;
    int64_t rows = spec->outputs->layout == WEIR_LAYOUT_CHANNELS_LAST
                       ? weir_meta_elements(meta) / meta->dims[1]
                       : weir_meta_span(meta, 0, concat_axis(spec));
    return prepare_copy(spec, rows, kernel);
}

const cpu_family cpu_identity = {sizeof(copy_kernel), true, select_identity, prepare_whole_copy};
const cpu_family cpu_reshape = {sizeof(copy_kernel), true, select_reshape, prepare_whole_copy};
const cpu_family cpu_concat = {sizeof(copy_kernel), true, select_concat, prepare_concat};

typedef struct {
    cpu_kernel base;
    cpu_primitive reorder;
} reorder_kernel;

static weir_error *run_reorder(const cpu_queue *queue, cpu_kernel *kernel,
                               const weir_launch_args *args) {
    return cpu_reorder_run(queue, &((reorder_kernel *)kernel)->reorder, args->inputs[0].data,
                           args->outputs[0].data, args->workspace);
}

static void release_reorder(cpu_kernel *kernel) {
    cpu_primitive_release(&((reorder_kernel *)kernel)->reorder);
}

// `source` has the output's shape.
static weir_error *prepare_reorder(const cpu_device *device, const cpu_tensor *source,
                                   const weir_operand *output, cpu_kernel *kernel) {
    cpu_primitive *reorder = &((reorder_kernel *)kernel)->reorder;
    kernel->run = run_reorder;
    kernel->release = release_reorder;
    cpu_tensor result = cpu_tensor_of(&output->meta, output->layout);
    onednn_format from, to = NULL;
    weir_error *error = cpu_format_create(source, &from);
    if (!error)
        error = cpu_format_create(&result, &to);
    if (!error)
        error = cpu_reorder_create(device, from, to, reorder);
    dnnl_memory_desc_destroy(from);
    dnnl_memory_desc_destroy(to);
    kernel->workspace_bytes = reorder->scratch_bytes;
    return error;
}

static weir_error *prepare_relayout(const cpu_device *device, const weir_kernel_spec *spec,
                                    cpu_kernel *kernel) {
    cpu_tensor source = cpu_tensor_of(&spec->inputs->meta, spec->inputs->layout);
    return prepare_reorder(device, &source, spec->outputs, kernel);
}

static bool select_transpose(const cpu_device *device, weir_kernel_spec *spec,
                             weir_kernel_choice *choice) {
    (void)device, (void)choice;
    spec->inputs->layout = WEIR_LAYOUT_PLAIN;
    return spec->stage_count == 1 && spec->inputs->meta.ndim > 0;
}

static weir_error *prepare_transpose(const cpu_device *device, const weir_kernel_spec *spec,
                                     cpu_kernel *kernel) {
    const weir_meta *input = &spec->inputs->meta;
    const int64_t *perm = weir_attrs_ints(spec->stages[0].attrs, "perm");
    cpu_tensor source = cpu_tensor_of(&spec->outputs->meta, WEIR_LAYOUT_PLAIN);
    for (int32_t axis = 0; axis < input->ndim; axis++) {
        int64_t from = perm[axis] < 0 ? perm[axis] + input->ndim : perm[axis];
        source.strides[axis] = weir_meta_span(input, (int32_t)from + 1, input->ndim);
    }
    return prepare_reorder(device, &source, spec->outputs, kernel);
}

const cpu_family cpu_relayout = {sizeof(reorder_kernel), false, NULL, prepare_relayout};
const cpu_family cpu_transpose = {sizeof(reorder_kernel), false, select_transpose,
                                  prepare_transpose};
