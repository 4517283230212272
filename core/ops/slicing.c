// Ops that join tensors, or take or add parts of them.
#include <inttypes.h>

#include "core/base/limits.h"
#include "core/ops/rules.h"

static weir_error *split_or_partial(weir_signatures *list, int32_t ndim, unsigned whole_axes) {
    WEIR_TRY(weir_split_except(list, ndim, whole_axes));
    return weir_signature_add_uniform(list, WEIR_PARTIAL, WEIR_PARTIAL);
}

static weir_error *infer_concat(const weir_op_args *args, weir_meta *outputs) {
    int32_t axis = 0;
    WEIR_TRY(weir_need_one_dtype(args));
    WEIR_TRY(weir_axis_attr(args, &axis));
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
    WEIR_TRY(weir_axis_attr(args, &axis));
    return split_or_partial(list, outputs->ndim, 1U << axis);
}

static weir_error *infer_pad(const weir_op_args *args, weir_meta *outputs) {
    const int64_t *pads = weir_attrs_ints(args->attrs, "pads");
    WEIR_TRY(weir_need_for_each_axis(args, "pads", 2));
    outputs[0] = args->inputs[0];
    for (int32_t i = 0; i < 2 * outputs->ndim; i++) {
        if (pads[i] < 0 || pads[i] > WEIR_MAX_TENSOR_BYTES)
            return weir_fail(WEIR_INVALID, "it cannot pad by %" PRId64, pads[i]);
        outputs[0].dims[i % outputs->ndim] += pads[i];
    }
    return NULL;
}

static weir_error *infer_slice(const weir_op_args *args, weir_meta *outputs) {
    WEIR_TRY(weir_need_for_each_axis(args, "starts", 1));
    WEIR_TRY(weir_need_for_each_axis(args, "ends", 1));
    WEIR_TRY(weir_need_for_each_axis(args, "steps", 1));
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

static weir_error *infer_slice_grad(const weir_op_args *args, weir_meta *outputs) {
    weir_meta part;
    WEIR_TRY(weir_need_floats(args));
    WEIR_TRY(weir_shape_attr(args, args->inputs[0].dtype, outputs));
    WEIR_TRY(infer_slice(&(weir_op_args){outputs, 1, args->attrs}, &part));
    return weir_need_meta(args, 0, "slice's gradient", part);
}

// These ops leave an axis alone exactly when they keep its extent.
static weir_error *split_unchanged_axes(const weir_op_args *args, const weir_meta *outputs,
                                        weir_signatures *list) {
    unsigned changed = 0;
    for (int32_t axis = 0; axis < outputs->ndim; axis++)
        changed |= (unsigned)(outputs->dims[axis] != args->inputs[0].dims[axis]) << axis;
    if (weir_attrs_real(args->attrs, "value") != 0) // each term of a sum would add the border
        return weir_split_except(list, outputs->ndim, changed);
    return split_or_partial(list, outputs->ndim, changed);
}

// The gradient of an input that lies at `starts` within the result.
static weir_error *derive_part(weir_backward *backward, int32_t input, const int64_t *starts) {
    weir_meta part = weir_backward_meta(backward, backward->inputs[input]);
    int64_t ends[WEIR_MAX_AXES], steps[WEIR_MAX_AXES];
    for (int32_t axis = 0; axis < part.ndim; axis++) {
        ends[axis] = starts[axis] + part.dims[axis];
        steps[axis] = 1;
    }
    WEIR_DERIVE_WITH(backward, &backward->input_grads[input], "slice", backward->output_grads[0],
                     WEIR_INT_LIST("starts", starts, part.ndim),
                     WEIR_INT_LIST("ends", ends, part.ndim),
                     WEIR_INT_LIST("steps", steps, part.ndim));
    return NULL;
}

static weir_error *concat_gradient(weir_backward *backward) {
    int64_t starts[WEIR_MAX_AXES] = {0};
    int32_t axis = 0;
    WEIR_TRY(weir_resolve_axis(weir_attrs_int(backward->node.attrs, "axis"),
                               weir_backward_meta(backward, backward->outputs[0]).ndim, &axis));
    for (int32_t i = 0; i < backward->node.inputs.count; i++) {
        if (backward->wanted[i])
            WEIR_TRY(derive_part(backward, i, starts));
        starts[axis] += weir_backward_meta(backward, backward->inputs[i]).dims[axis];
    }
    return NULL;
}

static weir_error *pad_gradient(weir_backward *backward) {
    return derive_part(backward, 0, weir_attrs_ints(backward->node.attrs, "pads"));
}

static weir_error *slice_gradient(weir_backward *backward) {
    weir_meta whole = weir_backward_meta(backward, backward->inputs[0]);
    const weir_attr *range = backward->node.attrs.at;
    WEIR_DERIVE_WITH(backward, backward->input_grads, "slice_grad", backward->output_grads[0],
                     range[0], range[1], range[2], WEIR_INT_LIST("shape", whole.dims, whole.ndim));
    return NULL;
}

static const weir_attr_rule concat_attrs[] = {WEIR_REQUIRED("axis", WEIR_ATTR_INT, 0)};
static const weir_attr_rule pad_attrs[] = {WEIR_REQUIRED("pads", WEIR_ATTR_INTS, 0),
                                           {WEIR_REAL("value", 0)}};
#define RANGE_ATTRS                                                                                \
    WEIR_REQUIRED("starts", WEIR_ATTR_INTS, 0), WEIR_REQUIRED("ends", WEIR_ATTR_INTS, 0),          \
        WEIR_REQUIRED("steps", WEIR_ATTR_INTS, 0)
static const weir_attr_rule slice_attrs[] = {RANGE_ATTRS};
static const weir_attr_rule slice_grad_attrs[] = {RANGE_ATTRS,
                                                  WEIR_REQUIRED("shape", WEIR_ATTR_INTS, 0)};

static const weir_op_example concat_examples[] = {
    {{WEIR_FLOATS(2, 8, 3, 3), WEIR_FLOATS(2, 16, 3, 3), WEIR_FLOATS(2, 5, 3, 3)},
     WEIR_ATTRS(WEIR_INT("axis", 1))},
    {{WEIR_OF(WEIR_U8, 4, 3), WEIR_OF(WEIR_U8, 4, 2)}, WEIR_ATTRS(WEIR_INT("axis", -1))},
};
static const weir_op_example pad_examples[] = {
    {{WEIR_FLOATS(4, 3, 4, 5)},
     WEIR_ATTRS(WEIR_INTS("pads", 0, 0, 1, 0, 0, 0, 2, 1), WEIR_REAL("value", 1.5))},
    {{WEIR_FLOATS(4, 3)}, WEIR_ATTRS(WEIR_INTS("pads", 0, 2, 0, 1))},
};
static const weir_op_example slice_examples[] = {
    {{WEIR_FLOATS(4, 9, 5)},
     WEIR_ATTRS(WEIR_INTS("starts", 0, 1, 2), WEIR_INTS("ends", 4, 8, 5),
                WEIR_INTS("steps", 1, 3, 1))},
};
static const weir_op_example slice_grad_examples[] = {
    {{WEIR_FLOATS(4, 3, 3)},
     WEIR_ATTRS(WEIR_INTS("starts", 0, 1, 2), WEIR_INTS("ends", 4, 8, 5),
                WEIR_INTS("steps", 1, 3, 1), WEIR_INTS("shape", 4, 9, 5))},
};

#define SLICING(op, most, its_signatures)                                                          \
    WEIR_FAMILY_MOVEMENT, WEIR_TAKES(1, most), WEIR_WITH_ATTRS(op##_attrs),                        \
        .infer = infer_##op, .signatures = (its_signatures), WEIR_WITH_EXAMPLES(op##_examples)

static const weir_op records[] = {
    {"concat", "Tensors joined along an axis.", SLICING(concat, INT32_MAX, concat_signatures),
     .gradient = concat_gradient},
    {"pad", "The tensor with a border of one value.", SLICING(pad, 1, split_unchanged_axes),
     .gradient = pad_gradient},
    {"slice", "Evenly spaced elements of each axis.", SLICING(slice, 1, split_unchanged_axes),
     .gradient = slice_gradient},
    {"slice_grad", "A slice's gradient, in its place among zeros.",
     SLICING(slice_grad, 1, split_unchanged_axes)},
};

const weir_op_table weir_slicing_ops = WEIR_TABLE(records);
