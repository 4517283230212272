// Ops that rearrange or convert values.
#include <inttypes.h>

#include "core/base/limits.h"
#include "core/ops/rules.h"

static weir_error *split_or_partial(weir_signatures *list, int32_t ndim, unsigned whole_axes) {
    WEIR_TRY(weir_split_except(list, ndim, whole_axes));
    return weir_signature_add_uniform(list, WEIR_PARTIAL, WEIR_PARTIAL);
}

static weir_error *identity_signatures(const weir_op_args *args, const weir_meta *outputs,
                                       weir_signatures *list) {
    (void)args;
    return split_or_partial(list, outputs->ndim, 0);
}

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

static weir_error *need_for_each_axis(const weir_op_args *args, const char *name, int32_t each) {
    int32_t wanted = args->inputs[0].ndim * each, given = weir_attrs_find(args->attrs, name)->count;
    if (given == wanted)
        return NULL;
    return weir_fail(WEIR_INVALID, "`%s` must hold %d numbers, not %d", name, wanted, given);
}

static weir_error *infer_transpose(const weir_op_args *args, weir_meta *outputs) {
    const weir_meta *x = &args->inputs[0];
    const int64_t *perm = weir_attrs_ints(args->attrs, "perm");
    WEIR_TRY(need_for_each_axis(args, "perm", 1));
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

static weir_error *infer_concat(const weir_op_args *args, weir_meta *outputs) {
    int32_t axis = 0;
    WEIR_TRY(weir_need_one_dtype(args));
    WEIR_TRY(weir_resolve_axis(weir_attrs_int(args->attrs, "axis"), args->inputs[0].ndim, &axis));
    outputs[0] = args->inputs[0];
    for (int32_t i = 1; i < args->input_count; i++) {
        weir_meta others = args->inputs[i];
        others.dims[axis] = outputs[0].dims[axis];
        if (!weir_same_shape(&others, outputs))
            return weir_fail(WEIR_INVALID, "input %d differs from the first outside axis %d", i,
                             axis);
        outputs[0].dims[axis] += args->inputs[i].dims[axis];
        WEIR_TRY(weir_meta_check(outputs));
    }
    return NULL;
}

static weir_error *concat_signatures(const weir_op_args *args, const weir_meta *outputs,
                                     weir_signatures *list) {
    int32_t axis = 0;
    WEIR_TRY(weir_resolve_axis(weir_attrs_int(args->attrs, "axis"), outputs->ndim, &axis));
    return split_or_partial(list, outputs->ndim, 1U << axis);
}

static weir_error *infer_cast(const weir_op_args *args, weir_meta *outputs) {
    const char *name = weir_attrs_find(args->attrs, "dtype")->text;
    outputs[0] = args->inputs[0];
    outputs[0].dtype = weir_dtype_from_name(name);
    if (outputs[0].dtype == WEIR_DTYPE_UNKNOWN)
        return weir_fail(WEIR_INVALID, "there is no dtype \"%s\"", name);
    return NULL;
}

static weir_error *cast_signatures(const weir_op_args *args, const weir_meta *outputs,
                                   weir_signatures *list) {
    (void)args;
    return weir_split_except(list, outputs->ndim, 0);
}

static weir_error *infer_pad(const weir_op_args *args, weir_meta *outputs) {
    const int64_t *pads = weir_attrs_ints(args->attrs, "pads");
    WEIR_TRY(need_for_each_axis(args, "pads", 2));
    outputs[0] = args->inputs[0];
    for (int32_t i = 0; i < 2 * outputs->ndim; i++) {
        if (pads[i] < 0 || pads[i] > WEIR_MAX_TENSOR_BYTES)
            return weir_fail(WEIR_INVALID, "it cannot pad by %" PRId64, pads[i]);
        outputs[0].dims[i % outputs->ndim] += pads[i];
    }
    return NULL;
}

static weir_error *infer_slice(const weir_op_args *args, weir_meta *outputs) {
    WEIR_TRY(need_for_each_axis(args, "starts", 1));
    WEIR_TRY(need_for_each_axis(args, "ends", 1));
    WEIR_TRY(need_for_each_axis(args, "steps", 1));
    outputs[0] = args->inputs[0];
    for (int32_t axis = 0; axis < outputs->ndim; axis++) {
        int64_t start = weir_attrs_ints(args->attrs, "starts")[axis];
        int64_t end = weir_attrs_ints(args->attrs, "ends")[axis];
        int64_t step = weir_attrs_ints(args->attrs, "steps")[axis];
        if (start < 0 || end < start || end > outputs->dims[axis] || step < 1)
            return weir_fail(WEIR_INVALID,
                             "%" PRId64 " to %" PRId64 " in steps of %" PRId64
                             " is not a forward range within axis %d",
                             start, end, step, axis);
        outputs[0].dims[axis] = end == start ? 0 : (end - start - 1) / step + 1;
    }
    return NULL;
}

// For pad and slice, which leave an axis alone exactly when they keep its extent.
static weir_error *split_unchanged_axes(const weir_op_args *args, const weir_meta *outputs,
                                        weir_signatures *list) {
    unsigned changed = 0;
    for (int32_t axis = 0; axis < outputs->ndim; axis++)
        changed |= (unsigned)(outputs->dims[axis] != args->inputs[0].dims[axis]) << axis;
    return weir_split_except(list, outputs->ndim, changed);
}

static const weir_attr_rule reshape_attrs[] = {WEIR_REQUIRED("shape", WEIR_ATTR_INTS, 0)};
static const weir_attr_rule transpose_attrs[] = {WEIR_REQUIRED("perm", WEIR_ATTR_INTS, 0)};
static const weir_attr_rule concat_attrs[] = {WEIR_REQUIRED("axis", WEIR_ATTR_INT, 0)};
static const weir_attr_rule cast_attrs[] = {WEIR_REQUIRED("dtype", WEIR_ATTR_TEXT, 0)};
static const weir_attr_rule pad_attrs[] = {WEIR_REQUIRED("pads", WEIR_ATTR_INTS, 0),
                                           {WEIR_REAL("value", 0)}};
static const weir_attr_rule slice_attrs[] = {WEIR_REQUIRED("starts", WEIR_ATTR_INTS, 0),
                                             WEIR_REQUIRED("ends", WEIR_ATTR_INTS, 0),
                                             WEIR_REQUIRED("steps", WEIR_ATTR_INTS, 0)};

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
static const weir_op_example concat_examples[] = {
    {{WEIR_FLOATS(2, 8, 3, 3), WEIR_FLOATS(2, 16, 3, 3), WEIR_FLOATS(2, 5, 3, 3)},
     WEIR_ATTRS(WEIR_INT("axis", 1))},
    {{WEIR_OF(WEIR_U8, 4, 3), WEIR_OF(WEIR_U8, 4, 2)}, WEIR_ATTRS(WEIR_INT("axis", -1))},
};
static const weir_op_example cast_examples[] = {
    {{WEIR_FLOATS(4, 9)}, WEIR_ATTRS(WEIR_TEXT("dtype", "f16"))},
    {{WEIR_OF(WEIR_BF16, 4, 9)}, WEIR_ATTRS(WEIR_TEXT("dtype", "f64"))},
    {{WEIR_OF(WEIR_U8, 4, 9)}, WEIR_ATTRS(WEIR_TEXT("dtype", "f32"))},
    {{WEIR_OF(WEIR_I64, 4, 9)}, WEIR_ATTRS(WEIR_TEXT("dtype", "bool"))},
};
static const weir_op_example pad_examples[] = {
    {{WEIR_FLOATS(4, 3, 4, 5)},
     WEIR_ATTRS(WEIR_INTS("pads", 0, 0, 1, 0, 0, 0, 2, 1), WEIR_REAL("value", 1.5))},
};
static const weir_op_example slice_examples[] = {
    {{WEIR_FLOATS(4, 9, 5)},
     WEIR_ATTRS(WEIR_INTS("starts", 0, 1, 2), WEIR_INTS("ends", 4, 8, 5),
                WEIR_INTS("steps", 1, 3, 1))},
};

#define MOVEMENT(op, most)                                                                         \
    WEIR_FAMILY_MOVEMENT, WEIR_TAKES(1, most), WEIR_WITH_ATTRS(op##_attrs),                        \
        .infer = infer_##op, WEIR_WITH_EXAMPLES(op##_examples)

static const weir_op records[] = {
    {"identity", "The same tensor.", WEIR_FAMILY_MOVEMENT, WEIR_TAKES(1, 1),
     .infer = weir_infer_same, .signatures = identity_signatures,
     WEIR_WITH_EXAMPLES(identity_examples)},
    {"reshape", "The same elements in another shape.", MOVEMENT(reshape, 1),
     .signatures = reshape_signatures},
    {"transpose", "The axes in another order.", MOVEMENT(transpose, 1),
     .signatures = transpose_signatures},
    {"concat", "Tensors joined along an axis.", MOVEMENT(concat, INT32_MAX),
     .signatures = concat_signatures},
    {"cast", "The same values in another dtype.", MOVEMENT(cast, 1), .signatures = cast_signatures},
    {"pad", "The tensor with a border of one value.", MOVEMENT(pad, 1),
     .signatures = split_unchanged_axes},
    {"slice", "Evenly spaced elements of each axis.", MOVEMENT(slice, 1),
     .signatures = split_unchanged_axes},
};

const weir_op_table weir_movement_ops = WEIR_TABLE(records);
