// Matrix products through cuBLASLt. It is column-major, so it is asked for the transpose of the
// result, w^T x^T, which lies in memory as the row-major result does.
#include <stdlib.h>

#include "kernels/cuda/product.h"

// Past these, the heuristic's suggestions seldom win.
#define SUGGESTIONS 4

typedef struct {
    weir_cuda_method base;
    const weir_cuda_problem *problem;
    weir_cuda_epilogue epilogue;
    // How many matrices one call takes: as many as lie evenly spaced in both operands.
    int64_t run_length;
    cublasLtMatmulDescOpaque_t operation;
    cublasLtMatrixLayoutOpaque_t w, x, y;
    cublasLtMatmulHeuristicResult_t variants[SUGGESTIONS];
} gemm_method;

#define SET(kind, object, attribute, value)                                                        \
    WEIR_CUBLAS(cublasLt##kind##SetAttribute, object, attribute, &(value), sizeof(value))

static cudaDataType data_type(weir_dtype dtype) {
    return dtype == WEIR_F32   ? CUDA_R_32F
           : dtype == WEIR_F64 ? CUDA_R_64F
           : dtype == WEIR_F16 ? CUDA_R_16F
                               : CUDA_R_16BF;
}

static weir_error *describe_operation(gemm_method *gemm) {
    const weir_cuda_problem *problem = gemm->problem;
    weir_dtype dtype = problem->y.meta.dtype;
    bool tf32 = dtype == WEIR_F32 && problem->device->tf32;
    cublasComputeType_t compute = dtype == WEIR_F64 ? CUBLAS_COMPUTE_64F
                                  : tf32            ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                    : CUBLAS_COMPUTE_32F;
    WEIR_TRY(WEIR_CUBLAS(cublasLtMatmulDescInit, &gemm->operation, compute,
                         dtype == WEIR_F64 ? CUDA_R_64F : CUDA_R_32F));
    int32_t transform = problem->matrices.w_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    WEIR_TRY(SET(MatmulDesc, &gemm->operation, CUBLASLT_MATMUL_DESC_TRANSA, transform));
    transform = problem->matrices.x_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    WEIR_TRY(SET(MatmulDesc, &gemm->operation, CUBLASLT_MATMUL_DESC_TRANSB, transform));
    bool bias = gemm->epilogue.bias, relu = gemm->epilogue.relu;
    uint32_t epilogue = bias   ? relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS
                        : relu ? CUBLASLT_EPILOGUE_RELU
                               : CUBLASLT_EPILOGUE_DEFAULT;
    return SET(MatmulDesc, &gemm->operation, CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
}

static weir_error *describe_matrix(const gemm_method *gemm, cublasLtMatrixLayout_t layout,
                                   int64_t rows, int64_t columns, int64_t batch_stride) {
    WEIR_TRY(WEIR_CUBLAS(cublasLtMatrixLayoutInit, layout, data_type(gemm->problem->y.meta.dtype),
                         (uint64_t)rows, (uint64_t)columns, rows));
    if (gemm->run_length == 1)
        return NULL;
    int32_t batch = (int32_t)gemm->run_length;
    WEIR_TRY(SET(MatrixLayout, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batch));
    return SET(MatrixLayout, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, batch_stride);
}

// Of every matrix of this size in a batch.
static uint32_t alignment(const gemm_method *gemm, int64_t elements) {
    size_t bytes = (size_t)elements * weir_dtype_size(gemm->problem->y.meta.dtype);
    uint32_t result = WEIR_ALIGNMENT;
    while (gemm->problem->matrices.batch > 1 && bytes % result != 0)
        result /= 2;
    return result;
}

static weir_error *ask_heuristic(gemm_method *gemm, int32_t variants) {
    const weir_cuda_matrices *size = &gemm->problem->matrices;
    cublasLtMatmulPreferenceOpaque_t wish;
    WEIR_TRY(WEIR_CUBLAS(cublasLtMatmulPreferenceInit, &wish));
    uint64_t workspace = gemm->problem->workspace_limit;
    WEIR_TRY(SET(MatmulPreference, &wish, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace));
    // Partial sums of a split product keep their precision, and are added in a fixed order.
    uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    WEIR_TRY(SET(MatmulPreference, &wish, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, reductions));
    uint32_t w = alignment(gemm, size->k * size->n), x = alignment(gemm, size->m * size->k);
    uint32_t y = alignment(gemm, size->m * size->n);
    WEIR_TRY(SET(MatmulPreference, &wish, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, w));
    WEIR_TRY(SET(MatmulPreference, &wish, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, x));
    WEIR_TRY(SET(MatmulPreference, &wish, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, y));
    WEIR_TRY(SET(MatmulPreference, &wish, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, y));
    int found = 0;
    WEIR_TRY(WEIR_CUBLAS(cublasLtMatmulAlgoGetHeuristic, gemm->problem->device->cublas,
                         &gemm->operation, &gemm->w, &gemm->x, &gemm->y, &gemm->y, &wish,
                         SUGGESTIONS, gemm->variants, &found));
    gemm->base.variant_count = found < variants ? found : variants;
    for (int32_t i = 0; i < gemm->base.variant_count; i++)
        gemm->base.workspace_bytes[i] = gemm->variants[i].workspaceSize;
    return found ? NULL : weir_fail(WEIR_UNSUPPORTED, "cuBLAS has no algorithm for it");
}

static weir_error *run(weir_cuda_method *method, int32_t variant, const weir_cuda_lane *lane,
                       const weir_launch_args *args, weir_cuda_factors factors) {
    gemm_method *gemm = (gemm_method *)method;
    const weir_cuda_matrices *size = &gemm->problem->matrices;
    int64_t bytes = (int64_t)weir_dtype_size(gemm->problem->y.meta.dtype);
    bool adds = gemm->epilogue.residual != WEIR_CHAINED;
    const void *one = weir_cuda_scale(gemm->problem, true);
    const void *beta = weir_cuda_scale(gemm->problem, adds);
    char *y = args->outputs[0].data;
    const char *x = factors.x, *w = factors.w;
    const char *residual = adds ? args->inputs[gemm->epilogue.residual].data : y;
    if (gemm->epilogue.bias)
        WEIR_TRY(SET(MatmulDesc, &gemm->operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                     args->inputs[2].data));
    for (int64_t first = 0; first < size->batch; first += gemm->run_length) {
        int64_t at = first * size->m * size->n * bytes;
        WEIR_TRY(WEIR_CUBLAS(cublasLtMatmul, gemm->problem->device->cublas, &gemm->operation, one,
                             w + weir_cuda_walk_place(&size->w_batch, first) * bytes, &gemm->w,
                             x + weir_cuda_walk_place(&size->x_batch, first) * bytes, &gemm->x,
                             beta, residual + at, &gemm->y, y + at, &gemm->y,
                             &gemm->variants[variant].algo, args->workspace,
                             method->workspace_bytes[variant], lane->stream));
    }
    return NULL;
}

// A sum of no terms, which cuBLAS cannot describe.
static weir_error *run_empty(weir_cuda_method *method, int32_t variant, const weir_cuda_lane *lane,
                             const weir_launch_args *args, weir_cuda_factors factors) {
    (void)variant;
    (void)factors;
    const weir_cuda_problem *problem = ((gemm_method *)method)->problem;
    const weir_cuda_matrices *size = &problem->matrices;
    size_t bytes =
        (size_t)(size->batch * size->m * size->n) * weir_dtype_size(problem->y.meta.dtype);
    return WEIR_CUDA(cudaMemsetAsync, args->outputs[0].data, 0, bytes, lane->stream);
}

weir_error *weir_cuda_make_gemm(const weir_cuda_problem *problem, const weir_cuda_recipe *recipe,
                                int32_t variants, weir_cuda_method **out) {
    const weir_cuda_matrices *size = &problem->matrices;
    gemm_method *gemm = calloc(1, sizeof *gemm);
    WEIR_NEED(gemm);
    *out = &gemm->base;
    gemm->base =
        (weir_cuda_method){.variant_count = 1, .run = run_empty, .destroy = weir_cuda_free_method};
    gemm->problem = problem;
    if (size->k == 0)
        return NULL;
    gemm->epilogue =
        recipe->fused ? problem->epilogue : (weir_cuda_epilogue){.residual = WEIR_CHAINED};
    gemm->base.steps_done = gemm->epilogue.steps;
    gemm->base.run = run;
    const weir_cuda_axis *x_run = size->x_batch.axes, *w_run = size->w_batch.axes;
    gemm->run_length = x_run->extent < w_run->extent ? x_run->extent : w_run->extent;
    WEIR_TRY(describe_operation(gemm));
    WEIR_TRY(describe_matrix(gemm, &gemm->w, size->w_transposed ? size->k : size->n,
                             size->w_transposed ? size->n : size->k, w_run->stride));
    WEIR_TRY(describe_matrix(gemm, &gemm->x, size->x_transposed ? size->m : size->k,
                             size->x_transposed ? size->k : size->m, x_run->stride));
    WEIR_TRY(describe_matrix(gemm, &gemm->y, size->n, size->m, size->m * size->n));
    return ask_heuristic(gemm, variants);
}
