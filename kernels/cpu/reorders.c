// Moves that change the order within rows: transposes and layout conversions, by oneDNN.
#include "kernels/cpu/families.h"
#include "kernels/cpu/primitive.h"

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
