// Convolution and its gradients through cuDNN's graph API: a graph of the convolution and perhaps
// its epilogue, and an execution plan for each engine that the heuristics suggest and the device's
// options allow.
#include <stdlib.h>
#include <string.h>

#include "kernels/cuda/product.h"

// Tensors' ids in the graph, less one. Those before BOUND have memory.
enum {
    X,
    W,
    Y,
    BIAS,
    RESIDUAL,
    BOUND
};

typedef cudnnBackendDescriptor_t descriptor;

typedef struct {
    weir_cuda_method base;
    const weir_cuda_problem *problem;
    weir_cuda_epilogue epilogue;
    weir_arena arena;
    WEIR_VEC(descriptor) owned; // a descriptor may refer to earlier ones, so all are kept
    WEIR_VEC(descriptor) operations;
    descriptor graph, plans[WEIR_CUDA_MAX_VARIANTS];
    // The last launch's addresses, the workspace's last, which seldom change.
    descriptor pack;
    const void *addresses[BOUND + 1];
} conv_method;

typedef struct {
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    int64_t count;
    const void *values;
} attribute;

#define LINK(name, target) ((attribute){(name), CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &(target)})
#define INTS(name, count, values) ((attribute){(name), CUDNN_TYPE_INT64, (count), (values)})
#define PAIR(name, problem, member)                                                                \
    INTS(name, 2, ((int64_t[]){(problem)->rows.member, (problem)->columns.member}))

static weir_error *fill(descriptor object, const attribute *attributes, int32_t count) {
    for (const attribute *a = attributes; a < attributes + count; a++)
        WEIR_TRY(
            WEIR_CUDNN(cudnnBackendSetAttribute, object, a->name, a->type, a->count, a->values));
    return WEIR_CUDNN(cudnnBackendFinalize, object);
}

static weir_error *create(conv_method *conv, cudnnBackendDescriptorType_t type, descriptor *out) {
    *out = NULL;
    WEIR_PUSH(&conv->arena, conv->owned, NULL);
    WEIR_TRY(WEIR_CUDNN(cudnnBackendCreateDescriptor, type, out));
    conv->owned.at[conv->owned.count - 1] = *out;
    return NULL;
}

static weir_error *build(conv_method *conv, cudnnBackendDescriptorType_t type,
                         const attribute *attributes, int32_t count, descriptor *out) {
    WEIR_TRY(create(conv, type, out));
    return fill(*out, attributes, count);
}

static cudnnDataType_t stored_type(const conv_method *conv) {
    weir_dtype dtype = conv->problem->y.meta.dtype;
    return dtype == WEIR_F32   ? CUDNN_DATA_FLOAT
           : dtype == WEIR_F64 ? CUDNN_DATA_DOUBLE
           : dtype == WEIR_F16 ? CUDNN_DATA_HALF
                               : CUDNN_DATA_BFLOAT16;
}

static cudnnDataType_t compute_type(const conv_method *conv) {
    return conv->problem->y.meta.dtype == WEIR_F64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
}

// Every tensor has the layout of the output.
static weir_cuda_box box_for(const conv_method *conv, const weir_meta *meta) {
    return weir_cuda_box_of(&(weir_operand){*meta, conv->problem->y.layout});
}

static weir_error *add_tensor(conv_method *conv, int64_t index, const weir_meta *meta,
                              descriptor *out) {
    weir_cuda_box box = box_for(conv, meta);
    bool is_virtual = index >= BOUND;
    cudnnDataType_t type = is_virtual ? compute_type(conv) : stored_type(conv);
    int64_t id = index + 1, alignment = 16;
    attribute attributes[] = {
        {CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &type},
        INTS(CUDNN_ATTR_TENSOR_DIMENSIONS, 4, box.extents),
        INTS(CUDNN_ATTR_TENSOR_STRIDES, 4, box.strides),
        INTS(CUDNN_ATTR_TENSOR_UNIQUE_ID, 1, &id),
        INTS(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, 1, &alignment),
        {CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, 1, &is_virtual},
    };
    return build(conv, CUDNN_BACKEND_TENSOR_DESCRIPTOR, attributes, WEIR_LENGTH(attributes), out);
}

// The next operation's result: the output if it is the last, and otherwise never stored.
static weir_error *add_result(conv_method *conv, descriptor *out) {
    bool last = conv->operations.count == conv->epilogue.steps;
    return add_tensor(conv, last ? Y : BOUND + conv->operations.count, &conv->problem->y.meta, out);
}

// What cuDNN calls the operation of one direction, and the problem's tensors in it.
typedef struct {
    cudnnBackendDescriptorType_t type;
    cudnnBackendAttributeName_t window, alpha, beta, x, w, y;
} operation_names;

#define NAMES(type, prefix, x, w, y)                                                               \
    {                                                                                              \
        CUDNN_BACKEND_OPERATION_CONVOLUTION_##type##_DESCRIPTOR, prefix##CONV_DESC, prefix##ALPHA, \
            prefix##BETA, prefix##x, prefix##w, prefix##y                                          \
    }

static const operation_names directions[] = {
    [WEIR_CONV_FORWARD] = NAMES(FORWARD, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_, X, W, Y),
    [WEIR_CONV_INPUT_GRAD] =
        NAMES(BACKWARD_DATA, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_, DY, W, DX),
    [WEIR_CONV_WEIGHT_GRAD] =
        NAMES(BACKWARD_FILTER, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_, DY, X, DW),
};

static weir_error *add_convolution(conv_method *conv, descriptor *result) {
    const weir_cuda_problem *problem = conv->problem;
    cudnnDataType_t type = compute_type(conv);
    cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
    attribute geometry[] = {
        {CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &type},
        {CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, 1, &mode},
        INTS(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, 1, &(int64_t){2}),
        PAIR(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, problem, before),
        PAIR(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, problem, after),
        PAIR(CUDNN_ATTR_CONVOLUTION_DILATIONS, problem, dilation),
        PAIR(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, problem, stride),
    };
    descriptor window, x, w, operation;
    WEIR_TRY(build(conv, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, geometry, WEIR_LENGTH(geometry),
                   &window));
    // cuDNN infers the groups from the tensors' channels.
    WEIR_TRY(add_tensor(conv, X, &problem->x.meta, &x));
    WEIR_TRY(add_tensor(conv, W, &problem->w.meta, &w));
    WEIR_TRY(add_result(conv, result));
    // The scales must have the compute type: cuDNN accepts the other, and then misreads it.
    cudnnBackendAttributeType_t scale =
        type == CUDNN_DATA_DOUBLE ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT;
    const operation_names *names = &directions[problem->direction];
    attribute attributes[] = {
        LINK(names->window, window),
        LINK(names->x, x),
        LINK(names->w, w),
        LINK(names->y, *result),
        {names->alpha, scale, 1, weir_cuda_scale(problem, true)},
        {names->beta, scale, 1, weir_cuda_scale(problem, false)},
    };
    WEIR_TRY(build(conv, names->type, attributes, WEIR_LENGTH(attributes), &operation));
    WEIR_PUSH(&conv->arena, conv->operations, operation);
    return NULL;
}

// Replaces `value` by its sum with a tensor of this meta, or with none by its ReLU.
static weir_error *add_pointwise(conv_method *conv, int64_t index, const weir_meta *meta,
                                 descriptor *value) {
    cudnnPointwiseMode_t mode = meta ? CUDNN_POINTWISE_ADD : CUDNN_POINTWISE_RELU_FWD;
    cudnnDataType_t type = compute_type(conv);
    cudnnNanPropagation_t nans = CUDNN_PROPAGATE_NAN;
    attribute function[] = {
        {CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, 1, &mode},
        {CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, 1, &type},
        {CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, CUDNN_TYPE_NAN_PROPOGATION, 1, &nans},
    };
    descriptor kind, input = *value, addend = NULL, operation;
    WEIR_TRY(build(conv, CUDNN_BACKEND_POINTWISE_DESCRIPTOR, function, meta ? 2 : 3, &kind));
    if (meta)
        WEIR_TRY(add_tensor(conv, index, meta, &addend));
    WEIR_TRY(add_result(conv, value));
    attribute attributes[] = {
        LINK(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, kind),
        LINK(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, input),
        LINK(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, *value),
        LINK(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, addend),
    };
    WEIR_TRY(build(conv, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR, attributes, meta ? 4 : 3,
                   &operation));
    WEIR_PUSH(&conv->arena, conv->operations, operation);
    return NULL;
}

// The residual comes before the bias, as in the pattern that cuDNN has compiled kernels for.
static weir_error *build_graph(conv_method *conv) {
    const weir_meta *y = &conv->problem->y.meta;
    descriptor value;
    WEIR_TRY(add_convolution(conv, &value));
    if (conv->epilogue.residual != WEIR_CHAINED)
        WEIR_TRY(add_pointwise(conv, RESIDUAL, y, &value));
    if (conv->epilogue.bias)
        WEIR_TRY(add_pointwise(conv, BIAS, &WEIR_META(y->dtype, 1, y->dims[1], 1, 1), &value));
    if (conv->epilogue.relu)
        WEIR_TRY(add_pointwise(conv, 0, NULL, &value));
    attribute attributes[] = {
        {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, 1,
         &conv->problem->device->lane.cudnn},
        {CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, conv->operations.count,
         conv->operations.at},
    };
    return build(conv, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, attributes, WEIR_LENGTH(attributes),
                 &conv->graph);
}

static bool allows_numerics(const weir_cuda_problem *problem, cudnnBackendNumericalNote_t note) {
    bool full_f32 = problem->y.meta.dtype == WEIR_F32 && !problem->device->tf32;
    switch (note) {
    case CUDNN_NUMERICAL_NOTE_TENSOR_CORE: return !full_f32;
    case CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC: return !problem->device->deterministic;
    case CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS:
    case CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION:
    case CUDNN_NUMERICAL_NOTE_FFT: return false; // which would spread one NaN over a whole image
    default: return true;
    }
}

static weir_error *check_engine(conv_method *conv, descriptor config, bool *allowed) {
    descriptor engine;
    int64_t count = 0;
    WEIR_TRY(create(conv, CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine));
    WEIR_TRY(WEIR_CUDNN(cudnnBackendGetAttribute, config, CUDNN_ATTR_ENGINECFG_ENGINE,
                        CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count, &engine));
    cudnnBackendNumericalNote_t numerics[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
    WEIR_TRY(WEIR_CUDNN(cudnnBackendGetAttribute, engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                        CUDNN_TYPE_NUMERICAL_NOTE, WEIR_LENGTH(numerics), &count, numerics));
    *allowed = true;
    for (int64_t i = 0; i < count && i < WEIR_LENGTH(numerics); i++)
        *allowed = *allowed && allows_numerics(conv->problem, numerics[i]);
    cudnnBackendBehaviorNote_t habits[CUDNN_BEHAVIOR_NOTE_TYPE_COUNT];
    WEIR_TRY(WEIR_CUDNN(cudnnBackendGetAttribute, engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE,
                        CUDNN_TYPE_BEHAVIOR_NOTE, WEIR_LENGTH(habits), &count, habits));
    // Compiling every candidate for every shape would take minutes.
    for (int64_t i = 0; i < count && i < WEIR_LENGTH(habits); i++)
        *allowed = *allowed && habits[i] != CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION;
    return NULL;
}

static weir_error *add_plan(conv_method *conv, descriptor config) {
    bool allowed = false;
    WEIR_TRY(check_engine(conv, config, &allowed));
    if (!allowed)
        return NULL;
    attribute attributes[] = {
        {CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, 1,
         &conv->problem->device->lane.cudnn},
        LINK(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config),
    };
    descriptor plan;
    WEIR_TRY(build(conv, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, attributes,
                   WEIR_LENGTH(attributes), &plan));
    int64_t bytes = 0, count = 0;
    WEIR_TRY(WEIR_CUDNN(cudnnBackendGetAttribute, plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                        CUDNN_TYPE_INT64, 1, &count, &bytes));
    if ((size_t)bytes <= conv->problem->workspace_limit) {
        conv->base.workspace_bytes[conv->base.variant_count] = (size_t)bytes;
        conv->plans[conv->base.variant_count++] = plan;
    }
    return NULL;
}

// The heuristics suggest engines that then turn out not to fit; that is no failure.
static weir_error *unless_refusal(weir_error *error) {
    if (weir_error_code(error) != WEIR_UNSUPPORTED)
        return error;
    weir_error_free(error);
    return NULL;
}

static weir_error *add_plans(conv_method *conv, cudnnBackendHeurMode_t mode, int32_t variants) {
    attribute attributes[] = {
        LINK(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, conv->graph),
        {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode},
    };
    descriptor heuristic, *configs;
    WEIR_TRY(build(conv, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, attributes, WEIR_LENGTH(attributes),
                   &heuristic));
    int64_t most = 0, count = 0;
    WEIR_TRY(WEIR_CUDNN(cudnnBackendGetAttribute, heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                        CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &most, NULL));
    if (most == 0)
        return NULL;
    WEIR_ALLOC(&conv->arena, configs, most);
    for (int64_t i = 0; i < most; i++)
        WEIR_TRY(create(conv, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, &configs[i]));
    WEIR_TRY(WEIR_CUDNN(cudnnBackendGetAttribute, heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                        CUDNN_TYPE_BACKEND_DESCRIPTOR, most, &count, configs));
    for (int64_t i = 0; i < count && i < most && conv->base.variant_count < variants; i++)
        WEIR_TRY(unless_refusal(add_plan(conv, configs[i])));
    return NULL;
}

static weir_error *bind(conv_method *conv, const void *const *addresses) {
    if (conv->pack)
        cudnnBackendDestroyDescriptor(conv->pack);
    conv->pack = NULL;
    memset(conv->addresses, 0, sizeof conv->addresses);
    int64_t ids[BOUND], count = 0;
    const void *data[BOUND];
    for (int32_t index = 0; index < BOUND; index++) {
        ids[count] = index + 1;
        data[count] = addresses[index];
        count += addresses[index] != NULL;
    }
    attribute attributes[] = {
        INTS(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, count, ids),
        {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, count, data},
        {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1, &addresses[BOUND]},
    };
    WEIR_TRY(WEIR_CUDNN(cudnnBackendCreateDescriptor, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
                        &conv->pack));
    WEIR_TRY(fill(conv->pack, attributes, WEIR_LENGTH(attributes)));
    memcpy(conv->addresses, addresses, sizeof conv->addresses);
    return NULL;
}

static weir_error *run(weir_cuda_method *method, int32_t variant, const weir_cuda_lane *lane,
                       const weir_launch_args *args, weir_cuda_factors factors) {
    conv_method *conv = (conv_method *)method;
    int32_t residual = conv->epilogue.residual;
    const void *addresses[BOUND + 1] = {
        [X] = factors.x,
        [W] = factors.w,
        [Y] = args->outputs[0].data,
        [BIAS] = conv->epilogue.bias ? args->inputs[2].data : NULL,
        [RESIDUAL] = residual != WEIR_CHAINED ? args->inputs[residual].data : NULL,
        [BOUND] = args->workspace,
    };
    if (memcmp(addresses, conv->addresses, sizeof addresses) != 0)
        WEIR_TRY(bind(conv, addresses));
    return WEIR_CUDNN(cudnnBackendExecute, lane->cudnn, conv->plans[variant], conv->pack);
}

static void destroy(weir_cuda_method *method) {
    conv_method *conv = (conv_method *)method;
    if (conv->pack)
        cudnnBackendDestroyDescriptor(conv->pack);
    for (int32_t i = conv->owned.count - 1; i >= 0; i--)
        if (conv->owned.at[i])
            cudnnBackendDestroyDescriptor(conv->owned.at[i]);
    weir_arena_free(&conv->arena);
    free(conv);
}

weir_error *weir_cuda_make_cudnn_conv(const weir_cuda_problem *problem,
                                      const weir_cuda_recipe *recipe, int32_t variants,
                                      weir_cuda_method **out) {
    conv_method *conv = calloc(1, sizeof *conv);
    WEIR_NEED(conv);
    *out = &conv->base;
    conv->problem = problem;
    conv->epilogue =
        recipe->fused ? problem->epilogue : (weir_cuda_epilogue){.residual = WEIR_CHAINED};
    conv->base = (weir_cuda_method){
        .steps_done = conv->epilogue.steps,

        .run = run,
        .destroy = destroy,
    };
    if (problem->direction != WEIR_CONV_WEIGHT_GRAD)
        conv->base.weights = box_for(conv, &problem->w.meta);
    if (weir_meta_elements(&problem->x.meta) == 0 || weir_meta_elements(&problem->w.meta) == 0)
        return weir_fail(WEIR_UNSUPPORTED, "cuDNN takes no empty tensors");
    WEIR_TRY(build_graph(conv));
    WEIR_TRY(unless_refusal(add_plans(conv, CUDNN_HEUR_MODE_A, variants)));
    if (conv->base.variant_count == 0)
        WEIR_TRY(add_plans(conv, CUDNN_HEUR_MODE_FALLBACK, variants));
    return conv->base.variant_count ? NULL
                                    : weir_fail(WEIR_UNSUPPORTED, "cuDNN has no engine for it");
}
