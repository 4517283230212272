// Runs a cuDNN graph: a convolution or one of its gradients, and then additions and ReLUs.
#include <stdlib.h>
#include <string.h>

#include "core/job/element.h"
#include "tests/kernels/cuda/standin/cudnn_descriptor.h"

#define AXES 4

enum {
    X,
    W,
    Y,
    ROLES
};

// For each kind of operation, the role of its result, and its attributes.
static const struct {
    cudnnBackendDescriptorType_t type;
    int32_t result;
    cudnnBackendAttributeName_t tensors[ROLES], window, alpha, beta;
} kinds[] = {
#define KIND(type, result, prefix, x, w, y)                                                        \
    {                                                                                              \
        CUDNN_BACKEND_OPERATION_CONVOLUTION_##type##_DESCRIPTOR, result,                           \
            {prefix##x, prefix##w, prefix##y}, prefix##CONV_DESC, prefix##ALPHA, prefix##BETA      \
    }
    KIND(FORWARD, Y, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_, X, W, Y),
    KIND(BACKWARD_DATA, X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_, DX, W, DY),
    KIND(BACKWARD_FILTER, W, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_, X, DW, DY),
};

typedef struct {
    void *data; // NULL if it is virtual
    weir_dtype dtype;
    int64_t extents[AXES], strides[AXES];
} tensor;

typedef struct {
    standin_work work;
    int32_t result, engine;
    tensor tensors[ROLES], output;
    int64_t before[2], dilations[2], strides[2];
    double alpha, beta;
    int32_t step_count;
    tensor addends[MOST_VALUES]; // one with no data is a ReLU
    void *workspace;
} convolution;

static const descriptor *link_of(const descriptor *object, cudnnBackendAttributeName_t name) {
    return descriptor_get(object, name)->at[0].link;
}

static int64_t integer_of(const descriptor *object, cudnnBackendAttributeName_t name) {
    return descriptor_get(object, name)->at[0].integer;
}

static int32_t kind_of(const descriptor *operation) {
    for (int32_t i = 0; i < WEIR_LENGTH(kinds); i++)
        if (kinds[i].type == operation->type)
            return i;
    return -1;
}

cudnnStatus_t descriptor_check_graph(const descriptor *graph) {
    const attribute *operations = descriptor_get(graph, CUDNN_ATTR_OPERATIONGRAPH_OPS);
    int32_t kind = kind_of(operations->at[0].link);
    if (kind < 0)
        standin_misuse("only graphs that start with a convolution have a stand-in");
    const descriptor *value =
        link_of(operations->at[0].link, kinds[kind].tensors[kinds[kind].result]);
    for (int64_t i = 1; i < operations->count; i++) {
        const descriptor *step = operations->at[i].link;
        if (!integer_of(value, CUDNN_ATTR_TENSOR_IS_VIRTUAL) ||
            link_of(step, CUDNN_ATTR_OPERATION_POINTWISE_XDESC) != value)
            return descriptor_refuse(CUDNN_STATUS_NOT_SUPPORTED,
                                     "the operations are not a chain through virtual tensors");
        value = link_of(step, CUDNN_ATTR_OPERATION_POINTWISE_YDESC);
    }
    if (integer_of(value, CUDNN_ATTR_TENSOR_IS_VIRTUAL))
        return descriptor_refuse(CUDNN_STATUS_BAD_PARAM, "the graph's result is virtual");
    return CUDNN_STATUS_SUCCESS;
}

static tensor bind(const descriptor *described, const descriptor *pack) {
    int64_t type = integer_of(described, CUDNN_ATTR_TENSOR_DATA_TYPE), last = 0;
    tensor made = {NULL, type == CUDNN_DATA_FLOAT    ? WEIR_F32
                         : type == CUDNN_DATA_DOUBLE ? WEIR_F64
                         : type == CUDNN_DATA_HALF   ? WEIR_F16
                                                     : WEIR_BF16};
    for (int32_t axis = 0; axis < AXES; axis++) {
        made.extents[axis] =
            descriptor_get(described, CUDNN_ATTR_TENSOR_DIMENSIONS)->at[axis].integer;
        made.strides[axis] = descriptor_get(described, CUDNN_ATTR_TENSOR_STRIDES)->at[axis].integer;
        last += (made.extents[axis] - 1) * made.strides[axis];
    }
    if (integer_of(described, CUDNN_ATTR_TENSOR_IS_VIRTUAL))
        return made;
    const attribute *ids = descriptor_get(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    for (int64_t i = 0; i < ids->count; i++)
        if (ids->at[i].integer == integer_of(described, CUDNN_ATTR_TENSOR_UNIQUE_ID))
            made.data = descriptor_get(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)->at[i].pointer;
    standin_need_on_gpu(made.data, (size_t)(last + 1) * weir_dtype_size(made.dtype),
                        standin_current_gpu(), "a tensor of cuDNN's");
    if ((uintptr_t)made.data % (uintptr_t)integer_of(described, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT) !=
        0)
        standin_misuse("a tensor is not aligned as its descriptor says");
    return made;
}

// An axis of one element repeats.
static int64_t place(const tensor *of, const int64_t *at) {
    int64_t offset = 0;
    for (int32_t axis = 0; axis < AXES; axis++)
        offset += of->extents[axis] == 1 ? 0 : at[axis] * of->strides[axis];
    return offset;
}

static int64_t index_of(const tensor *of, const int64_t *at) {
    return ((at[0] * of->extents[1] + at[1]) * of->extents[2] + at[2]) * of->extents[3] + at[3];
}

// Steps through a tensor's coordinates. Returns false when it has come round to zeros.
static bool next(const tensor *of, int64_t *at) {
    for (int32_t axis = AXES - 1; axis >= 0; at[axis--] = 0)
        if (++at[axis] < of->extents[axis])
            return true;
    return false;
}

static int64_t count_of(const tensor *of) {
    return of->extents[0] * of->extents[1] * of->extents[2] * of->extents[3];
}

// Row-major doubles: a factor's values, or zeros for the result.
static double *unpack(const convolution *conv, int32_t role) {
    const tensor *of = &conv->tensors[role];
    double *values = standin_new((size_t)count_of(of) * sizeof *values);
    int64_t at[AXES] = {0};
    for (int64_t i = 0; role != conv->result && i < count_of(of); i++, next(of, at)) {
        values[i] = weir_load_real(of->dtype, of->data, place(of, at));
        uint64_t bits = 0;
        memcpy(&bits, &values[i], sizeof bits);
        if (conv->engine == ENGINE_WITH_TENSOR_CORES && of->dtype == WEIR_F32)
            bits &= ~(uint64_t)0 << 42;
        memcpy(&values[i], &bits, sizeof bits);
    }
    return values;
}

// Each term joins one element of each of x, w and y, and adds the product of two to the third.
static void add_terms(const convolution *conv, double *const *values, const int64_t *y) {
    const tensor *x = &conv->tensors[X], *w = &conv->tensors[W];
    int64_t depth = w->extents[1], first = y[1] / (w->extents[0] / (x->extents[1] / depth)) * depth;
    double *of_y = &values[Y][index_of(&conv->tensors[Y], y)];
    for (int64_t i = 0; i < w->extents[2]; i++)
        for (int64_t j = 0; j < w->extents[3]; j++) {
            int64_t row = y[2] * conv->strides[0] - conv->before[0] + i * conv->dilations[0];
            int64_t column = y[3] * conv->strides[1] - conv->before[1] + j * conv->dilations[1];
            if (row < 0 || row >= x->extents[2] || column < 0 || column >= x->extents[3])
                continue;
            double *of_x = &values[X][index_of(x, (int64_t[]){y[0], first, row, column})];
            double *of_w = &values[W][index_of(w, (int64_t[]){y[1], 0, i, j})];
            for (int64_t c = 0; c < depth; c++) {
                double *a = of_x + c * x->extents[2] * x->extents[3],
                       *b = of_w + c * w->extents[2] * w->extents[3];
                if (conv->result == Y)
                    *of_y += *a * *b;
                else if (conv->result == X)
                    *a += *of_y * *b;
                else
                    *b += *of_y * *a;
            }
        }
}

static bool run(standin_work *work) {
    const convolution *conv = (const convolution *)work;
    const tensor *output = &conv->output;
    double *values[ROLES] = {unpack(conv, X), unpack(conv, W), unpack(conv, Y)};
    int64_t at[AXES] = {0};
    if (conv->workspace)
        memset(conv->workspace, 0xff, ENGINE_WORKSPACE_BYTES);
    do
        add_terms(conv, values, at);
    while (next(&conv->tensors[Y], at));
    do {
        double value = conv->alpha * values[conv->result][index_of(output, at)];
        if (conv->beta != 0)
            value += conv->beta * weir_load_real(output->dtype, output->data, place(output, at));
        for (const tensor *addend = conv->addends; addend < conv->addends + conv->step_count;
             addend++)
            value = addend->data
                        ? value + weir_load_real(addend->dtype, addend->data, place(addend, at))
                    : value < 0 ? 0
                                : value;
        if (conv->engine == ENGINE_NOT_DETERMINISTIC && output->dtype == WEIR_F32)
            value *= 1 + 0x1p-24 * standin_draw(2);
        weir_store_real(output->dtype, output->data, place(output, at), value);
    } while (next(output, at));
    for (int32_t role = 0; role < ROLES; role++)
        free(values[role]);
    return true;
}

static void add_step(convolution *conv, const descriptor *step, const descriptor *pack) {
    int64_t mode = integer_of(link_of(step, CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR),
                              CUDNN_ATTR_POINTWISE_MODE);
    if (mode == CUDNN_POINTWISE_ADD)
        conv->addends[conv->step_count] =
            bind(link_of(step, CUDNN_ATTR_OPERATION_POINTWISE_BDESC), pack);
    else if (mode != CUDNN_POINTWISE_RELU_FWD)
        standin_misuse("the pointwise mode %d has no stand-in", (int)mode);
    conv->step_count++;
    conv->output = bind(link_of(step, CUDNN_ATTR_OPERATION_POINTWISE_YDESC), pack);
}

static void describe(convolution *conv, const descriptor *graph, const descriptor *pack) {
    const attribute *operations = descriptor_get(graph, CUDNN_ATTR_OPERATIONGRAPH_OPS);
    const descriptor *first = operations->at[0].link;
    int32_t kind = kind_of(first);
    const descriptor *window = link_of(first, kinds[kind].window);
    if (integer_of(window, CUDNN_ATTR_CONVOLUTION_CONV_MODE) != CUDNN_CROSS_CORRELATION)
        standin_misuse("a flipped filter has no stand-in");
    for (int32_t role = 0; role < ROLES; role++)
        conv->tensors[role] = bind(link_of(first, kinds[kind].tensors[role]), pack);
    for (int32_t i = 0; i < 2; i++) {
        conv->before[i] =
            descriptor_get(window, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS)->at[i].integer;
        conv->dilations[i] =
            descriptor_get(window, CUDNN_ATTR_CONVOLUTION_DILATIONS)->at[i].integer;
        conv->strides[i] =
            descriptor_get(window, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES)->at[i].integer;
    }
    conv->result = kinds[kind].result;
    conv->output = conv->tensors[conv->result];
    conv->alpha = descriptor_get(first, kinds[kind].alpha)->at[0].real;
    conv->beta = descriptor_get(first, kinds[kind].beta)->at[0].real;
    for (int64_t i = 1; i < operations->count; i++)
        add_step(conv, operations->at[i].link, pack);
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t executionPlan,
                                  cudnnBackendDescriptor_t variantPack) {
    STANDIN_CALL;
    const descriptor *plan = executionPlan, *pack = variantPack;
    if (!plan->finalized || !pack->finalized || handle->gpu != standin_current_gpu())
        return descriptor_refuse(
            CUDNN_STATUS_BAD_PARAM,
            "the plan or the pack is not finalized, or the handle is another GPU's");
    if (planted)
        return descriptor_refuse(CUDNN_STATUS_EXECUTION_FAILED, "a kernel could not be launched");
    if (plan->engine == ENGINE_COMPILED_AT_RUN_TIME)
        standin_misuse("an engine that is compiled at run time was used");
    convolution *conv = standin_new(sizeof *conv);
    conv->work.run = run;
    conv->engine = plan->engine;
    describe(conv,
             link_of(link_of(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG),
                     CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH),
             pack);
    if (plan->engine == ENGINE_WITH_WORKSPACE) {
        conv->workspace = descriptor_get(pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE)->at[0].pointer;
        standin_need_on_gpu(conv->workspace, ENGINE_WORKSPACE_BYTES, handle->gpu,
                            "cuDNN's workspace");
    }
    return standin_enqueue(handle->stream, &conv->work) ? CUDNN_STATUS_EXECUTION_FAILED_CUDART
                                                        : CUDNN_STATUS_SUCCESS;
}
