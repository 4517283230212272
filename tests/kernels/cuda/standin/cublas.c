// cuBLASLt: D = alpha op(A) op(B) + beta C, over column-major matrices, with a bias and a ReLU.
#include <cublasLt.h>
#include <stdlib.h>
#include <string.h>

#include "core/job/element.h"
#include "tests/kernels/cuda/standin/gpu.h"

// The second of the two algorithms needs this much, and the first loses NaNs in its ReLU, as some
// real ones do.
#define WORKSPACE_BYTES 4096

typedef struct {
    uint64_t rows, columns;
    int64_t leading, batch_stride;
    int32_t batch;
    weir_dtype dtype;
} matrix;

typedef struct {
    cublasComputeType_t compute;
    cudaDataType scale;
    int32_t transposes[2];
    uint32_t epilogue;
    const void *bias;
} operation;

typedef struct {
    uint64_t workspace;
    uint32_t reductions, alignments[4];
} preference;

typedef struct {
    int32_t number;
    uint32_t alignments[4];
} algorithm;

struct cublasLtContext {
    int gpu;
};

cublasStatus_t cublasLtCreate(cublasLtHandle_t *lightHandle) {
    STANDIN_CALL;
    if (planted)
        return CUBLAS_STATUS_ALLOC_FAILED;
    *lightHandle = standin_new(sizeof **lightHandle);
    (*lightHandle)->gpu = standin_current_gpu();
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t lightHandle) {
    free(lightHandle);
    return CUBLAS_STATUS_SUCCESS;
}

const char *cublasLtGetStatusName(cublasStatus_t status) {
    return status == CUBLAS_STATUS_NOT_SUPPORTED   ? "CUBLAS_STATUS_NOT_SUPPORTED"
           : status == CUBLAS_STATUS_INVALID_VALUE ? "CUBLAS_STATUS_INVALID_VALUE"
           : status == CUBLAS_STATUS_ALLOC_FAILED  ? "CUBLAS_STATUS_ALLOC_FAILED"
                                                   : "CUBLAS_STATUS_EXECUTION_FAILED";
}

const char *cublasLtGetStatusString(cublasStatus_t status) {
    return status == CUBLAS_STATUS_INVALID_VALUE ? "an argument is wrong" : "it could not be done";
}

static cublasStatus_t initialize(void *to, size_t room, const void *value, size_t bytes) {
    if (room < bytes)
        return CUBLAS_STATUS_ALLOC_FAILED;
    memcpy(to, value, bytes);
    return CUBLAS_STATUS_SUCCESS;
}

// A value must have exactly its attribute's size.
static cublasStatus_t set(void *member, size_t bytes, const void *value, size_t given) {
    return bytes == given && value ? initialize(member, bytes, value, bytes)
                                   : CUBLAS_STATUS_INVALID_VALUE;
}

#define SET(member) set(&own->member, sizeof own->member, buf, sizeInBytes)

cublasStatus_t cublasLtMatrixLayoutInit_internal(cublasLtMatrixLayout_t matLayout, size_t size,
                                                 cudaDataType type, uint64_t rows, uint64_t cols,
                                                 int64_t ld) {
    weir_dtype dtype = type == CUDA_R_32F    ? WEIR_F32
                       : type == CUDA_R_64F  ? WEIR_F64
                       : type == CUDA_R_16F  ? WEIR_F16
                       : type == CUDA_R_16BF ? WEIR_BF16
                                             : WEIR_DTYPE_UNKNOWN;
    return initialize(matLayout, size, &(matrix){rows, cols, ld, 0, 1, dtype}, sizeof(matrix));
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t matLayout,
                                                cublasLtMatrixLayoutAttribute_t attr,
                                                const void *buf, size_t sizeInBytes) {
    matrix *own = (matrix *)matLayout;
    switch (attr) {
    case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT: return SET(batch);
    case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET: return SET(batch_stride);
    default: standin_misuse("the layout attribute %d has no stand-in", attr);
    }
}

cublasStatus_t cublasLtMatmulDescInit_internal(cublasLtMatmulDesc_t matmulDesc, size_t size,
                                               cublasComputeType_t computeType,
                                               cudaDataType_t scaleType) {
    return initialize(matmulDesc, size,
                      &(operation){computeType, scaleType, .epilogue = CUBLASLT_EPILOGUE_DEFAULT},
                      sizeof(operation));
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, const void *buf,
                                              size_t sizeInBytes) {
    operation *own = (operation *)matmulDesc;
    switch (attr) {
    case CUBLASLT_MATMUL_DESC_TRANSA: return SET(transposes[0]);
    case CUBLASLT_MATMUL_DESC_TRANSB: return SET(transposes[1]);
    case CUBLASLT_MATMUL_DESC_EPILOGUE: return SET(epilogue);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return SET(bias);
    default: standin_misuse("the matmul attribute %d has no stand-in", attr);
    }
}

cublasStatus_t cublasLtMatmulPreferenceInit_internal(cublasLtMatmulPreference_t pref, size_t size) {
    return initialize(pref, size, &(preference){.alignments = {256, 256, 256, 256}},
                      sizeof(preference));
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t pref,
                                                    cublasLtMatmulPreferenceAttributes_t attr,
                                                    const void *buf, size_t sizeInBytes) {
    preference *own = (preference *)pref;
    switch (attr) {
    case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES: return SET(workspace);
    case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK: return SET(reductions);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES: return SET(alignments[0]);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES: return SET(alignments[1]);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES: return SET(alignments[2]);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES: return SET(alignments[3]);
    default: standin_misuse("the preference %d has no stand-in", attr);
    }
}

enum {
    A,
    B,
    C,
    D,
    MATRICES
};

typedef struct {
    standin_work work;
    operation operation;
    matrix layouts[MATRICES];
    char *data[MATRICES], *workspace;
    double alpha, beta;
    bool loses_nans;
} product;

static uint64_t extent(const product *p, int32_t which, bool of_rows) {
    bool transposed = which <= B && p->operation.transposes[which] == CUBLAS_OP_T;
    return of_rows != transposed ? p->layouts[which].rows : p->layouts[which].columns;
}

static cublasStatus_t check_shapes(const product *p) {
    bool wide = p->layouts[D].dtype == WEIR_F64;
    for (int32_t i = 0; i < MATRICES; i++) {
        const matrix *m = &p->layouts[i];
        if (m->rows == 0 || m->columns == 0 || m->leading < (int64_t)m->rows || m->batch < 1 ||
            m->batch != p->layouts[D].batch)
            return CUBLAS_STATUS_INVALID_VALUE;
        if (m->dtype != p->layouts[D].dtype || !m->dtype)
            return CUBLAS_STATUS_NOT_SUPPORTED;
    }
    if (extent(p, A, false) != extent(p, B, true) || extent(p, A, true) != extent(p, D, true) ||
        extent(p, B, false) != extent(p, D, false) || extent(p, C, true) != extent(p, D, true) ||
        extent(p, C, false) != extent(p, D, false))
        return CUBLAS_STATUS_INVALID_VALUE;
    if (wide != (p->operation.compute == CUBLAS_COMPUTE_64F) ||
        wide != (p->operation.scale == CUDA_R_64F) ||
        (p->operation.compute == CUBLAS_COMPUTE_32F_FAST_TF32 && p->layouts[D].dtype != WEIR_F32))
        return CUBLAS_STATUS_NOT_SUPPORTED;
    return CUBLAS_STATUS_SUCCESS;
}

static product describe(cublasLtMatmulDesc_t desc, const cublasLtMatrixLayout_t *layouts) {
    product p = {0};
    memcpy(&p.operation, desc, sizeof p.operation);
    for (int32_t i = 0; i < MATRICES; i++)
        memcpy(&p.layouts[i], layouts[i], sizeof(matrix));
    return p;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t operationDesc, cublasLtMatrixLayout_t Adesc,
    cublasLtMatrixLayout_t Bdesc, cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
    cublasLtMatmulPreference_t preference_, int requestedAlgoCount,
    cublasLtMatmulHeuristicResult_t heuristicResultsArray[], int *returnAlgoCount) {
    STANDIN_CALL;
    product p = describe(operationDesc, (cublasLtMatrixLayout_t[]){Adesc, Bdesc, Cdesc, Ddesc});
    const preference *wish = (const preference *)preference_;
    if (planted || requestedAlgoCount < 1 || lightHandle->gpu != standin_current_gpu())
        return CUBLAS_STATUS_INVALID_VALUE;
    if (check_shapes(&p))
        return check_shapes(&p);
    *returnAlgoCount = requestedAlgoCount > 1 && wish->workspace >= WORKSPACE_BYTES ? 2 : 1;
    for (int32_t i = 0; i < *returnAlgoCount; i++) {
        algorithm offered = {i};
        memcpy(offered.alignments, wish->alignments, sizeof offered.alignments);
        heuristicResultsArray[i] =
            (cublasLtMatmulHeuristicResult_t){.workspaceSize = (size_t)i * WORKSPACE_BYTES};
        memcpy(&heuristicResultsArray[i].algo, &offered, sizeof offered);
    }
    return CUBLAS_STATUS_SUCCESS;
}

static int64_t place(const product *p, int32_t which, int64_t batch, int64_t row, int64_t column) {
    const matrix *m = &p->layouts[which];
    bool transposed = which <= B && p->operation.transposes[which] == CUBLAS_OP_T;
    return batch * m->batch_stride +
           (transposed ? row * m->leading + column : column * m->leading + row);
}

static double dot(const product *p, int64_t batch, int64_t row, int64_t column) {
    weir_dtype dtype = p->layouts[D].dtype;
    int64_t a = place(p, A, batch, row, 0), a_step = place(p, A, batch, row, 1) - a;
    int64_t b = place(p, B, batch, 0, column), b_step = place(p, B, batch, 1, column) - b;
    double sum = 0;
    for (uint64_t k = extent(p, A, false); k > 0; k--, a += a_step, b += b_step)
        sum += dtype == WEIR_F32
                   ? (double)((const float *)p->data[A])[a] * ((const float *)p->data[B])[b]
                   : weir_load_real(dtype, p->data[A], a) * weir_load_real(dtype, p->data[B], b);
    return sum;
}

static bool run(standin_work *work) {
    const product *p = (const product *)work;
    const matrix *d = &p->layouts[D];
    if (p->workspace)
        memset(p->workspace, 0xff, WORKSPACE_BYTES);
    for (int64_t batch = 0; batch < d->batch; batch++)
        for (int64_t column = 0; column < (int64_t)d->columns; column++)
            for (int64_t row = 0; row < (int64_t)d->rows; row++) {
                double value = p->alpha * dot(p, batch, row, column);
                if (p->beta != 0)
                    value += p->beta *
                             weir_load_real(d->dtype, p->data[C], place(p, C, batch, row, column));
                if (p->operation.epilogue & CUBLASLT_EPILOGUE_BIAS)
                    value += weir_load_real(d->dtype, p->operation.bias, row);
                if (p->operation.epilogue & CUBLASLT_EPILOGUE_RELU &&
                    (p->loses_nans ? !(value > 0) : value < 0))
                    value = 0;
                weir_store_real(d->dtype, p->data[D], place(p, D, batch, row, column), value);
            }
    return true;
}

static size_t span_bytes(const matrix *m) {
    return (size_t)((m->batch - 1) * m->batch_stride + ((int64_t)m->columns - 1) * m->leading +
                    (int64_t)m->rows) *
           weir_dtype_size(m->dtype);
}

static cublasStatus_t check_memory(const product *p, const algorithm *chosen, int gpu) {
    size_t size = weir_dtype_size(p->layouts[D].dtype);
    uintptr_t d = (uintptr_t)p->data[D];
    for (int32_t i = 0; i < MATRICES; i++) {
        uintptr_t start = (uintptr_t)p->data[i];
        standin_need_on_gpu(p->data[i], span_bytes(&p->layouts[i]), gpu, "a matrix");
        if ((start | (size_t)p->layouts[i].batch_stride * size) % chosen->alignments[i] != 0)
            return CUBLAS_STATUS_NOT_SUPPORTED;
        if (i != D && !(i == C && start == d) && start < d + span_bytes(&p->layouts[D]) &&
            d < start + span_bytes(&p->layouts[i]))
            standin_misuse("a product's result overlaps an operand");
    }
    if (p->operation.epilogue & CUBLASLT_EPILOGUE_BIAS)
        standin_need_on_gpu(p->operation.bias, p->layouts[D].rows * size, gpu, "a bias");
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc,
                              const void *alpha, const void *a, cublasLtMatrixLayout_t Adesc,
                              const void *b, cublasLtMatrixLayout_t Bdesc, const void *beta,
                              const void *c, cublasLtMatrixLayout_t Cdesc, void *d,
                              cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t *algo,
                              void *workspace, size_t workspaceSizeInBytes, cudaStream_t stream) {
    STANDIN_CALL;
    product p = describe(computeDesc, (cublasLtMatrixLayout_t[]){Adesc, Bdesc, Cdesc, Ddesc});
    algorithm chosen;
    memcpy(&chosen, algo, sizeof chosen);
    if (planted || lightHandle->gpu != standin_current_gpu())
        return CUBLAS_STATUS_EXECUTION_FAILED;
    if (chosen.number == 1 &&
        (workspaceSizeInBytes < WORKSPACE_BYTES || (uintptr_t)workspace % 256 != 0))
        return CUBLAS_STATUS_INVALID_VALUE;
    standin_need_on_gpu(workspace, workspaceSizeInBytes, lightHandle->gpu, "a workspace");
    memcpy(p.data, (const void *[]){a, b, c, d}, sizeof p.data);
    cublasStatus_t status =
        check_shapes(&p) ? check_shapes(&p) : check_memory(&p, &chosen, lightHandle->gpu);
    if (status)
        return status;
    weir_dtype scale = p.operation.scale == CUDA_R_64F ? WEIR_F64 : WEIR_F32;
    p.alpha = weir_load_real(scale, alpha, 0);
    p.beta = weir_load_real(scale, beta, 0);
    p.workspace = chosen.number == 1 ? workspace : NULL;
    p.loses_nans = chosen.number == 0;
    p.work.run = run;
    return standin_enqueue(stream, memcpy(standin_new(sizeof p), &p, sizeof p))
               ? CUBLAS_STATUS_EXECUTION_FAILED
               : CUBLAS_STATUS_SUCCESS;
}
