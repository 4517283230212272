// Ops that make, rearrange or convert values.
#include <inttypes.h>

#include "core/ops/rules.h"

static weir_error *infer_reshape(const weir_op_args *args, weir_meta *outputs) {
    const weir_attr *shape = weir_attrs_find(args->attrs, "shape");
    weir_meta wanted = {args->inputs[0].dtype, shape->count, {0}};
    int32_t open = -1;
    for (int32_t axis = 0; axis < shape->count && axis < WEIR_MAX_AXES; axis++) {
        wanted.dims[axis] = shape->ints[axis];
        open = open < 0 && shape->ints[axis] == -1 ? axis : open;
    }
    outputs[0] = wanted;
    if (open >= 0)
        outputs[0].dims[open] = 1;
    WEIR_TRY(weir_meta_check(outputs));
    int64_t elements = weir_meta_elements(&args->inputs[0]), fixed = weir_meta_elements(outputs);
    if (open >= 0 && fixed > 0)
        outputs[0].dims[open] = elements / fixed;
    if (weir_meta_elements(outputs) != elements || (open >= 0 && fixed == 0))
        return weir_fail(WEIR_INVALID, "its %" PRId64 " elements do not make %s", elements,
                         weir_shape_label(&wanted).chars);
    return NULL;
}

// A split carries over between two axes that have as many elements before them.
static weir_error *reshape_signatures(const weir_op_args *args, const weir_meta *outputs,
                                      weir_signatures *list) {
    const weir_meta *x = &args->inputs[0];
    for (int32_t from = 0; from < x->ndim; from++)
        for (int32_t to = 0; to < outputs->ndim; to++) {
            if (x->dims[from] < 2 || outputs->dims[to] < 2 ||
                weir_meta_span(x, 0, from) != weir_meta_span(outputs, 0, to))
                continue;
            WEIR_SIGNATURE(list, WEIR_SPLIT(to), WEIR_SPLIT(from));
            list->rows.at[list->rows.count - 1].even = x->dims[from] != outputs->dims[to];
        }
    return weir_signature_add_uniform(list, WEIR_PARTIAL, WEIR_PARTIAL);
}

static weir_error *infer_transpose(const weir_op_args *args, weir_meta *outputs) {
    const weir_meta *x = &args->inputs[0];
    const int64_t *perm = weir_attrs_ints(args->attrs, "perm");
    WEIR_TRY(weir_need_for_each_axis(args, "perm", 1));
    outputs[0] = *x;
    unsigned seen = 0;
    for (int32_t axis = 0; axis < x->ndim; axis++) {
        if (perm[axis] < 0 || perm[axis] >= x->ndim || seen >> perm[axis] & 1)
            return weir_fail(WEIR_INVALID, "`perm` must list each axis from 0 to %d once",
                             x->ndim - 1);
        seen |= 1U << perm[axis];
        outputs[0].dims[axis] = x->dims[perm[axis]];
    }
    return NULL;
}

static weir_error *transpose_signatures(const weir_op_args *args, const weir_meta *outputs,
                                        weir_signatures *list) {
    const int64_t *perm = weir_attrs_ints(args->attrs, "perm");
    for (int32_t axis = 0; axis < outputs->ndim; axis++)
        WEIR_SIGNATURE(list, WEIR_SPLIT(axis), WEIR_SPLIT(perm[axis]));
    return weir_signature_add_uniform(list, WEIR_PARTIAL, WEIR_PARTIAL);
}

static weir_error *infer_cast(const weir_op_args *args, weir_meta *outputs) {
    outputs[0] = args->inputs[0];
    return weir_dtype_attr(args, &outputs->dtype);
}

static weir_error *infer_expand(const weir_op_args *args, weir_meta *outputs) {
    weir_meta both;
    WEIR_TRY(weir_shape_attr(args, args->inputs[0].dtype, outputs));
    WEIR_TRY(weir_broadcast(args->inputs, outputs, 0, &both));
    if (!weir_same_shape(&both, outputs))
        return weir_fail(WEIR_INVALID, "it does not broadcast to %s",
                         weir_shape_label(outputs).chars);
    return NULL;
}

static weir_error *infer_constant(const weir_op_args *args, weir_meta *outputs) {
    weir_dtype dtype = WEIR_DTYPE_UNKNOWN;
    WEIR_TRY(weir_dtype_attr(args, &dtype));
    return weir_shape_attr(args, dtype, outputs);
}

static weir_error *reshape_gradient(weir_backward *backward) {
    return weir_backward_reshape(backward, backward->output_grads[0],
                                 weir_backward_meta(backward, backward->inputs[0]),
                                 backward->input_grads);
}

static weir_error *transpose_gradient(weir_backward *backward) {
    const weir_attr *perm = weir_attrs_find(backward->node.attrs, "perm");
    int64_t inverse[WEIR_MAX_AXES];
    for (int32_t axis = 0; axis < perm->count; axis++)
        inverse[perm->ints[axis]] = axis;
    WEIR_DERIVE_WITH(backward, backward->input_grads, "transpose", backward->output_grads[0],
                     WEIR_INT_LIST("perm", inverse, perm->count));
    return NULL;
}

static weir_error *cast_gradient(weir_backward *backward) {
    const char *dtype = weir_dtype_name(weir_backward_meta(backward, backward->inputs[0]).dtype);
    WEIR_DERIVE_WITH(backward, backward->input_grads, "cast", backward->output_grads[0],
                     WEIR_TEXT("dtype", dtype));
    return NULL;
}

static weir_error *expand_gradient(weir_backward *backward) {
    return weir_backward_unbroadcast(backward, 0, backward->output_grads[0]);
}

static const weir_attr_rule constant_attrs[] = {WEIR_REQUIRED("value", WEIR_ATTR_REAL, 0),
                                                {WEIR_TEXT("dtype", "f32")},
                                                {WEIR_INT_LIST("shape", NULL, 0)}};
static const weir_attr_rule expand_attrs[] = {WEIR_REQUIRED("shape", WEIR_ATTR_INTS, 0)};
static const weir_attr_rule reshape_attrs[] = {WEIR_REQUIRED("shape", WEIR_ATTR_INTS, 0)};
static const weir_attr_rule transpose_attrs[] = {WEIR_REQUIRED("perm", WEIR_ATTR_INTS, 0)};
static const weir_attr_rule cast_attrs[] = {WEIR_REQUIRED("dtype", WEIR_ATTR_TEXT, 0)};

static const weir_op_example identity_examples[] = {
    {{WEIR_FLOATS(2, 10, 3, 3)}},
    {{WEIR_OF(WEIR_BOOL, 9)}},
};
static const weir_op_example reshape_examples[] = {
    {{WEIR_FLOATS(4, 10, 3, 3)}, WEIR_ATTRS(WEIR_INTS("shape", 4, -1))},
    {{WEIR_OF(WEIR_I32, 2, 12)}, WEIR_ATTRS(WEIR_INTS("shape", 2, 3, 4))},
};
static const weir_op_example transpose_examples[] = {
    {{WEIR_FLOATS(2, 3, 4, 5)}, WEIR_ATTRS(WEIR_INTS("perm", 0, 2, 3, 1))},
    {{WEIR_OF(WEIR_I64, 33, 7)}, WEIR_ATTRS(WEIR_INTS("perm", 1, 0))},
};
static const weir_op_example cast_examples[] = {
    {{WEIR_FLOATS(4, 9)}, WEIR_ATTRS(WEIR_TEXT("dtype", "f16"))},
    {{WEIR_OF(WEIR_BF16, 4, 9)}, WEIR_ATTRS(WEIR_TEXT("dtype", "f64"))},
    {{WEIR_OF(WEIR_U8, 4, 9)}, WEIR_ATTRS(WEIR_TEXT("dtype", "f32"))},
    {{WEIR_OF(WEIR_I64, 4, 9)}, WEIR_ATTRS(WEIR_TEXT("dtype", "bool"))},
};
static const weir_op_example expand_examples[] = {
    {{WEIR_FLOATS(2, 10, 1, 1)}, WEIR_ATTRS(WEIR_INTS("shape", 2, 10, 3, 5))},
    {{WEIR_ONE(WEIR_F32)}, WEIR_ATTRS(WEIR_INTS("shape", 4, 9))},
    {{WEIR_OF(WEIR_I64, 1, 5)}, WEIR_ATTRS(WEIR_INTS("shape", 2, 3, 5))},
};
static const weir_op_example constant_examples[] = {
    {.attrs = WEIR_ATTRS(WEIR_REAL("value", 0.1), WEIR_INTS("shape", 3, 7))},
    {.attrs = WEIR_ATTRS(WEIR_REAL("value", -4), WEIR_TEXT("dtype", "i64"))},
};

#define MOVEMENT(op, its_signatures)                                                               \
    WEIR_FAMILY_MOVEMENT, WEIR_TAKES(1, 1), WEIR_WITH_ATTRS(op##_attrs),                           \
        .infer = infer_##op, .signatures = (its_signatures), .gradient = op##_gradient,            \
        WEIR_WITH_EXAMPLES(op##_examples)

static const weir_op records[] = {
    {"identity", "The same tensor.", WEIR_FAMILY_MOVEMENT, WEIR_TAKES(1, 1),
     .infer = weir_infer_same, .signatures = weir_split_or_sum, .gradient = reshape_gradient,
     WEIR_WITH_EXAMPLES(identity_examples)},
    {"reshape", "The same elements in another shape.", MOVEMENT(reshape, reshape_signatures)},
    {"transpose", "The axes in another order.", MOVEMENT(transpose, transpose_signatures)},
    {"cast", "The same values in another dtype.", MOVEMENT(cast, weir_split_any_axis)},
    {"expand", "The tensor broadcast to a shape.", MOVEMENT(expand, weir_split_or_sum)},
    {"constant", "A tensor that has one value throughout.", WEIR_FAMILY_MOVEMENT, WEIR_TAKES(0, 0),
     WEIR_WITH_ATTRS(constant_attrs), .placing = WEIR_PLACED, .infer = infer_constant,
     WEIR_WITH_EXAMPLES(constant_examples)},
};

const weir_op_table weir_movement_ops = WEIR_TABLE(records);
