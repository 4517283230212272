// Matrix products, linear layers and their gradients.
#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/gemm.h"

typedef struct {
    cpu_kernel base;
    cpu_gemm gemm;
    cpu_epilogue epilogue;
} matrix_kernel;

static bool select_matrices(const cpu_device *device, weir_kernel_spec *spec,
                            weir_kernel_choice *choice) {
    (void)device;
    cpu_want_plain(spec, 0, spec->stages->input_count);
    return cpu_epilogue_select(spec, CPU_FINISHES_ALL, choice);
}

static weir_error *run(const cpu_queue *queue, cpu_kernel *kernel, const weir_launch_args *args) {
    matrix_kernel *product = (matrix_kernel *)kernel;
    cpu_gemm_run(&product->gemm, queue->threads, args,
                 &(cpu_gemm_operands){args->inputs[0].data, args->inputs[1].data,
                                      args->inputs[1].version, args->outputs->data,
                                      cpu_epilogue_finish(&product->epilogue, args)});
    cpu_chain_run(&product->epilogue.rest, queue->threads, args);
    return NULL;
}

static void release(cpu_kernel *kernel) {
    cpu_gemm_release(&((matrix_kernel *)kernel)->gemm);
}

static weir_error *prepare(const cpu_device *device, const weir_kernel_spec *spec,
                           cpu_gemm_shape shape, cpu_kernel *kernel) {
    matrix_kernel *product = (matrix_kernel *)kernel;
    kernel->run = run;
    kernel->release = release;
    WEIR_TRY(cpu_epilogue_prepare(&kernel->arena, spec, CPU_FINISHES_ALL, &product->epilogue));
    shape.variable_right = spec->inputs[1].variable;
    shape.nonlinear = !cpu_epilogue_is_linear(&product->epilogue);
    return cpu_gemm_prepare(device, &shape, kernel, &product->gemm);
}

static int64_t from_end(const weir_meta *meta, int32_t place) {
    return place > meta->ndim ? 1 : meta->dims[meta->ndim - place];
}

static int64_t leading_rows(const weir_meta *meta) {
    return weir_meta_span(meta, 0, meta->ndim - 1);
}

static weir_error *prepare_linear(const cpu_device *device, const weir_kernel_spec *spec,
                                  cpu_kernel *kernel) {
    const weir_meta *x = &spec->inputs[0].meta, *weights = &spec->inputs[1].meta;
    cpu_gemm_shape shape = {leading_rows(x), weights->dims[0], weights->dims[1],
                            .right_transposed = true};
    return prepare(device, spec, shape, kernel);
}

static weir_error *prepare_weight_grad(const cpu_device *device, const weir_kernel_spec *spec,
                                       cpu_kernel *kernel) {
    const weir_meta *dy = &spec->inputs[0].meta, *x = &spec->inputs[1].meta;
    cpu_gemm_shape shape = {from_end(dy, 1), from_end(x, 1), leading_rows(x),
                            .left_transposed = true};
    return prepare(device, spec, shape, kernel);
}

static int64_t batch_stride(const weir_meta *meta, int32_t place) {
    return from_end(meta, place) == 1 ? 0
                                      : weir_meta_span(meta, meta->ndim - place + 1, meta->ndim);
}

static weir_error *prepare_matmul(const cpu_device *device, const weir_kernel_spec *spec,
                                  cpu_kernel *kernel) {
    const weir_meta *left = &spec->inputs[0].meta, *right = &spec->inputs[1].meta;
    const weir_meta *result = &spec->outputs->meta;
    cpu_gemm_shape shape = {from_end(result, 2), from_end(result, 1),
                            .left_transposed = cpu_stage_is(spec->stages, "matmul_tn"),
                            .right_transposed = cpu_stage_is(spec->stages, "matmul_nt")};
    shape.depth = from_end(left, shape.left_transposed ? 2 : 1);
    // Against one matrix, a batch is just more rows.
    if (!shape.left_transposed && weir_meta_span(right, 0, right->ndim - 2) == 1)
        shape.rows = leading_rows(result);
    else
        for (int32_t place = 3; place <= result->ndim; place++)
            shape.batch[shape.batch_axes++] = (cpu_batch_axis){
                from_end(result, place), batch_stride(left, place), batch_stride(right, place)};
    return prepare(device, spec, shape, kernel);
}

const cpu_family cpu_linear = {sizeof(matrix_kernel), false, select_matrices, prepare_linear};
const cpu_family cpu_linear_weight_grad = {sizeof(matrix_kernel), false, select_matrices,
                                           prepare_weight_grad};
const cpu_family cpu_matmul = {sizeof(matrix_kernel), false, select_matrices, prepare_matmul};
