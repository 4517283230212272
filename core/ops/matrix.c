// Matrix products.
#include <inttypes.h>

#include "core/ops/rules.h"

static weir_error *check_inner(int64_t left, int64_t right) {
    if (left == right)
        return NULL;
    return weir_fail(WEIR_INVALID, "the inner extents %" PRId64 " and %" PRId64 " differ", left,
                     right);
}

static weir_error *infer_linear(const weir_op_args *args, weir_meta *outputs) {
    const weir_meta *x = &args->inputs[0], *weights = &args->inputs[1];
    WEIR_TRY(weir_need_floats(args));
    if (x->ndim < 1 || weights->ndim != 2)
        return weir_fail(WEIR_INVALID, "it needs an input [...,K] and weights [N,K]");
    WEIR_TRY(check_inner(x->dims[x->ndim - 1], weights->dims[1]));
    WEIR_TRY(weir_need_vector(args, 2, "bias", weights->dims[0]));
    outputs[0] = *x;
    outputs[0].dims[x->ndim - 1] = weights->dims[0];
    return NULL;
}

static weir_error *linear_signatures(const weir_op_args *args, const weir_meta *outputs,
                                     weir_signatures *list) {
    (void)outputs;
    int32_t last = args->inputs[0].ndim - 1;
    for (int32_t axis = 0; axis < last; axis++)
        WEIR_SIGNATURE(list, WEIR_SPLIT(axis), WEIR_SPLIT(axis), WEIR_BROADCAST, WEIR_BROADCAST);
    WEIR_SIGNATURE(list, WEIR_SPLIT(last), WEIR_BROADCAST, WEIR_SPLIT(0), WEIR_SPLIT(0));
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_SPLIT(last), WEIR_SPLIT(1), WEIR_PARTIAL);
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_PARTIAL, WEIR_BROADCAST, WEIR_PARTIAL);
    return NULL;
}

static weir_error *infer_matmul(const weir_op_args *args, weir_meta *outputs) {
    const weir_meta *a = &args->inputs[0], *b = &args->inputs[1];
    WEIR_TRY(weir_need_floats(args));
    if (a->ndim < 2 || b->ndim < 2)
        return weir_fail(WEIR_INVALID, "it needs [...,M,K] and [...,K,N]");
    WEIR_TRY(check_inner(a->dims[a->ndim - 1], b->dims[b->ndim - 2]));
    WEIR_TRY(weir_broadcast(a, b, 2, outputs));
    outputs[0].dims[outputs[0].ndim - 2] = a->dims[a->ndim - 2];
    outputs[0].dims[outputs[0].ndim - 1] = b->dims[b->ndim - 1];
    return NULL;
}

static weir_error *matmul_signatures(const weir_op_args *args, const weir_meta *outputs,
                                     weir_signatures *list) {
    const weir_meta *a = &args->inputs[0], *b = &args->inputs[1];
    int32_t rows = outputs->ndim - 2;
    for (int32_t axis = 0; axis < rows; axis++)
        WEIR_SIGNATURE(list, WEIR_SPLIT(axis), weir_broadcast_spread(a, outputs, axis),
                       weir_broadcast_spread(b, outputs, axis));
    WEIR_SIGNATURE(list, WEIR_SPLIT(rows), WEIR_SPLIT(a->ndim - 2), WEIR_BROADCAST);
    WEIR_SIGNATURE(list, WEIR_SPLIT(rows + 1), WEIR_BROADCAST, WEIR_SPLIT(b->ndim - 1));
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_SPLIT(a->ndim - 1), WEIR_SPLIT(b->ndim - 2));
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_PARTIAL, WEIR_BROADCAST);
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_BROADCAST, WEIR_PARTIAL);
    return NULL;
}

static int64_t inner_extent(const weir_meta *left, const weir_meta *right) {
    (void)right;
    return left->dims[left->ndim - 1];
}

static const weir_op_example linear_examples[] = {
    {{WEIR_FLOATS(5, 33), WEIR_FLOATS(10, 33), WEIR_FLOATS(10)}},
    {{WEIR_FLOATS(2, 3, 16), WEIR_FLOATS(24, 16)}},
    {{WEIR_FLOATS(7), WEIR_FLOATS(3, 7), WEIR_FLOATS(3)}},
    {{WEIR_OF(WEIR_F64, 4, 6), WEIR_OF(WEIR_F64, 5, 6)}},
};

static const weir_op_example matmul_examples[] = {
    {{WEIR_FLOATS(5, 19), WEIR_FLOATS(19, 7)}},
    {{WEIR_FLOATS(2, 3, 4, 8), WEIR_FLOATS(2, 3, 8, 5)}},
    {{WEIR_FLOATS(2, 1, 4, 6), WEIR_FLOATS(3, 6, 5)}},
    {{WEIR_FLOATS(3, 4, 6), WEIR_FLOATS(6, 5)}},
};

static const weir_op records[] = {
    {"linear", "x times the transposed weights, plus an optional bias.", WEIR_FAMILY_LINEAR,
     WEIR_TAKES(2, 3), .infer = infer_linear, .signatures = linear_signatures,
     .terms = inner_extent, WEIR_WITH_EXAMPLES(linear_examples)},
    {"matmul", "The matrix product over the last two axes.", WEIR_FAMILY_LINEAR, WEIR_TAKES(2, 2),
     .infer = infer_matmul, .signatures = matmul_signatures, .terms = inner_extent,
     WEIR_WITH_EXAMPLES(matmul_examples)},
};

const weir_op_table weir_matrix_ops = WEIR_TABLE(records);
