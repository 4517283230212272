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

static weir_error *linear_gradient(weir_backward *backward) {
    weir_id dy = backward->output_grads[0], *grads = backward->input_grads;
    weir_meta result = weir_backward_meta(backward, dy);
    if (backward->wanted[0]) {
        weir_id rows = dy;
        if (result.ndim == 1)
            WEIR_DERIVE_WITH(backward, &rows, "reshape", dy, WEIR_INTS("shape", 1, result.dims[0]));
        WEIR_DERIVE(backward, &rows, "matmul", WEIR_NO_ATTRS, rows, backward->inputs[1]);
        WEIR_TRY(weir_backward_unbroadcast(backward, 0, rows));
    }
    if (backward->wanted[1])
        WEIR_DERIVE(backward, &grads[1], "linear_weight_grad", WEIR_NO_ATTRS, dy,
                    backward->inputs[0]);
    if (backward->node.inputs.count > 2 && backward->wanted[2])
        WEIR_TRY(weir_backward_sum_except(backward, dy, result.ndim - 1, &grads[2]));
    return NULL;
}

static weir_error *infer_weight_grad(const weir_op_args *args, weir_meta *outputs) {
    weir_meta dy = args->inputs[0], x = args->inputs[1];
    WEIR_TRY(weir_need_floats(args));
    dy.ndim--;
    x.ndim--;
    if (dy.ndim < 0 || !weir_same_shape(&dy, &x))
        return weir_fail(WEIR_INVALID, "it needs [...,N] and [...,K] with the same leading axes");
    outputs[0] = WEIR_META(x.dtype, dy.dims[dy.ndim], x.dims[x.ndim]);
    return NULL;
}

static weir_error *bilinear_signatures(weir_signatures *list) {
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_PARTIAL, WEIR_BROADCAST);
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_BROADCAST, WEIR_PARTIAL);
    return NULL;
}

static weir_error *weight_grad_signatures(const weir_op_args *args, const weir_meta *outputs,
                                          weir_signatures *list) {
    (void)outputs;
    int32_t last = args->inputs[0].ndim - 1;
    for (int32_t axis = 0; axis < last; axis++)
        WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_SPLIT(axis), WEIR_SPLIT(axis));
    WEIR_SIGNATURE(list, WEIR_SPLIT(0), WEIR_SPLIT(last), WEIR_BROADCAST);
    WEIR_SIGNATURE(list, WEIR_SPLIT(1), WEIR_BROADCAST, WEIR_SPLIT(last));
    return bilinear_signatures(list);
}

// Which axes of a and b give the result's rows and columns, and which are summed over.
typedef struct {
    int32_t rows, a_inner, b_inner, columns;
} product_axes;

static product_axes axes_of(const weir_op_args *args) {
    int32_t a = args->inputs[0].ndim - 2, b = args->inputs[1].ndim - 2;
    bool flip_a = weir_same_text(args->op->name, "matmul_tn");
    bool flip_b = weir_same_text(args->op->name, "matmul_nt");
    return (product_axes){a + flip_a, a + !flip_a, b + flip_b, b + !flip_b};
}

static weir_error *infer_matmul(const weir_op_args *args, weir_meta *outputs) {
    const weir_meta *a = &args->inputs[0], *b = &args->inputs[1];
    WEIR_TRY(weir_need_floats(args));
    if (a->ndim < 2 || b->ndim < 2)
        return weir_fail(WEIR_INVALID, "it needs two matrices, or batches of them");
    product_axes axes = axes_of(args);
    WEIR_TRY(check_inner(a->dims[axes.a_inner], b->dims[axes.b_inner]));
    WEIR_TRY(weir_broadcast(a, b, 2, outputs));
    outputs[0].dims[outputs[0].ndim - 2] = a->dims[axes.rows];
    outputs[0].dims[outputs[0].ndim - 1] = b->dims[axes.columns];
    return NULL;
}

static weir_error *matmul_signatures(const weir_op_args *args, const weir_meta *outputs,
                                     weir_signatures *list) {
    const weir_meta *a = &args->inputs[0], *b = &args->inputs[1];
    product_axes axes = axes_of(args);
    int32_t rows = outputs->ndim - 2;
    for (int32_t axis = 0; axis < rows; axis++)
        WEIR_SIGNATURE(list, WEIR_SPLIT(axis), weir_broadcast_spread(a, outputs, axis),
                       weir_broadcast_spread(b, outputs, axis));
    WEIR_SIGNATURE(list, WEIR_SPLIT(rows), WEIR_SPLIT(axes.rows), WEIR_BROADCAST);
    WEIR_SIGNATURE(list, WEIR_SPLIT(rows + 1), WEIR_BROADCAST, WEIR_SPLIT(axes.columns));
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_SPLIT(axes.a_inner), WEIR_SPLIT(axes.b_inner));
    return bilinear_signatures(list);
}

static weir_error *derive_product(weir_backward *backward, int32_t input, const char *type,
                                  weir_id left, weir_id right) {
    weir_id grad = WEIR_NONE;
    if (!backward->wanted[input])
        return NULL;
    WEIR_DERIVE(backward, &grad, type, WEIR_NO_ATTRS, left, right);
    return weir_backward_unbroadcast(backward, input, grad);
}

// Against one matrix, a whole batch is a single product, and nothing is left to sum.
static bool has_one_matrix(const weir_backward *backward) {
    return weir_backward_meta(backward, backward->inputs[1]).ndim == 2;
}

static weir_error *matmul_gradient(weir_backward *backward) {
    weir_id dy = backward->output_grads[0], a = backward->inputs[0], b = backward->inputs[1];
    bool one = has_one_matrix(backward);
    WEIR_TRY(derive_product(backward, 0, one ? "linear" : "matmul_nt", dy, b));
    return derive_product(backward, 1, one ? "linear_weight_grad" : "matmul_tn", a, dy);
}

static weir_error *matmul_nt_gradient(weir_backward *backward) {
    weir_id dy = backward->output_grads[0], a = backward->inputs[0], b = backward->inputs[1];
    WEIR_TRY(derive_product(backward, 0, "matmul", dy, b));
    return derive_product(backward, 1,
                          has_one_matrix(backward) ? "linear_weight_grad" : "matmul_tn", dy, a);
}

static weir_error *matmul_tn_gradient(weir_backward *backward) {
    weir_id dy = backward->output_grads[0], a = backward->inputs[0], b = backward->inputs[1];
    WEIR_TRY(derive_product(backward, 0, "matmul_nt", b, dy));
    return derive_product(backward, 1, "matmul", a, dy);
}

static int64_t row_count(const weir_meta *left, const weir_meta *right) {
    (void)right;
    return left->dims[left->ndim - 2];
}

static int64_t leading_elements(const weir_meta *left, const weir_meta *right) {
    (void)right;
    return weir_meta_span(left, 0, left->ndim - 1);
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

static const weir_op_example matmul_nt_examples[] = {
    {{WEIR_FLOATS(2, 3, 4, 8), WEIR_FLOATS(2, 3, 5, 8)}},
    {{WEIR_FLOATS(2, 1, 4, 6), WEIR_FLOATS(3, 5, 6)}},
    {{WEIR_FLOATS(3, 4, 19), WEIR_FLOATS(7, 19)}},
};

static const weir_op_example matmul_tn_examples[] = {
    {{WEIR_FLOATS(2, 3, 8, 4), WEIR_FLOATS(2, 3, 8, 5)}},
    {{WEIR_FLOATS(2, 1, 6, 4), WEIR_FLOATS(3, 6, 5)}},
    {{WEIR_FLOATS(19, 5), WEIR_FLOATS(19, 7)}},
};

static const weir_op_example weight_grad_examples[] = {
    {{WEIR_FLOATS(5, 10), WEIR_FLOATS(5, 33)}},
    {{WEIR_FLOATS(2, 3, 24), WEIR_FLOATS(2, 3, 16)}},
    {{WEIR_FLOATS(3), WEIR_FLOATS(7)}},
};

#define MATMUL(op, its_terms)                                                                      \
    WEIR_FAMILY_LINEAR, WEIR_TAKES(2, 2), .infer = infer_matmul, .signatures = matmul_signatures,  \
                                          .terms = (its_terms), .gradient = op##_gradient,         \
                                          WEIR_WITH_EXAMPLES(op##_examples)

static const weir_op records[] = {
    {"linear", "x times the transposed weights, plus an optional bias.", WEIR_FAMILY_LINEAR,
     WEIR_TAKES(2, 3), .infer = infer_linear, .signatures = linear_signatures,
     .terms = inner_extent, .gradient = linear_gradient, WEIR_WITH_EXAMPLES(linear_examples)},
    {"linear_weight_grad", "The gradient of a linear's weights, from dy and x.", WEIR_FAMILY_LINEAR,
     WEIR_TAKES(2, 2), .infer = infer_weight_grad, .signatures = weight_grad_signatures,
     .terms = leading_elements, WEIR_WITH_EXAMPLES(weight_grad_examples)},
    {"matmul", "The matrix product over the last two axes.", MATMUL(matmul, inner_extent)},
    {"matmul_nt", "a times the transpose of b.", MATMUL(matmul_nt, inner_extent)},
    {"matmul_tn", "The transpose of a, times b.", MATMUL(matmul_tn, row_count)},
};

const weir_op_table weir_matrix_ops = WEIR_TABLE(records);
