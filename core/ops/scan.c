// Ops that walk along one axis: running sums, and the places of extremes.
#include "core/ops/rules.h"

static weir_error *infer_cumsum(const weir_op_args *args, weir_meta *outputs) {
    WEIR_TRY(weir_need_numbers(args));
    WEIR_TRY(weir_axis_attr(args, &(int32_t){0}));
    return weir_infer_same(args, outputs);
}

static weir_error *infer_place(const weir_op_args *args, weir_meta *outputs) {
    int32_t axis = 0;
    WEIR_TRY(weir_axis_attr(args, &axis));
    if (args->inputs[0].dims[axis] == 0)
        return weir_fail(WEIR_INVALID, "axis %d is empty", axis);
    outputs[0] = args->inputs[0];
    outputs->dtype = WEIR_I64;
    outputs->dims[axis] = 1;
    return NULL;
}

static weir_error *split_other_axes(const weir_op_args *args, const weir_meta *outputs,
                                    weir_signatures *list) {
    int32_t axis = 0;
    WEIR_TRY(weir_axis_attr(args, &axis));
    return weir_split_except(list, outputs->ndim, 1U << axis);
}

static weir_error *cumsum_gradient(weir_backward *backward) {
    weir_attrs attrs = backward->node.attrs;
    WEIR_DERIVE_WITH(backward, backward->input_grads, "cumsum", backward->output_grads[0],
                     *weir_attrs_find(attrs, "axis"), *weir_attrs_find(attrs, "exclusive"),
                     WEIR_INT("reverse", !weir_attrs_int(attrs, "reverse")));
    return NULL;
}

static const weir_attr_rule cumsum_attrs[] = {
    {WEIR_INT("axis", -1)}, {WEIR_INT("exclusive", 0)}, {WEIR_INT("reverse", 0)}};
static const weir_attr_rule place_attrs[] = {{WEIR_INT("axis", -1)}, {WEIR_INT("last", 0)}};

static const weir_op_example cumsum_examples[] = {
    {{WEIR_FLOATS(3, 7, 5)}, WEIR_ATTRS(WEIR_INT("axis", 1), WEIR_INT("exclusive", 1))},
    {{WEIR_OF(WEIR_I64, 4, 9)}, WEIR_ATTRS(WEIR_INT("reverse", 1))},
};
static const weir_op_example place_examples[] = {
    {{WEIR_FLOATS(3, 7, 5)}, WEIR_ATTRS(WEIR_INT("axis", 1))},
    {{WEIR_OF(WEIR_I64, 4, 9)}, WEIR_ATTRS(WEIR_INT("last", 1))},
};

#define RULES(op)                                                                                  \
    WEIR_FAMILY_REDUCTION, WEIR_TAKES(1, 1), WEIR_WITH_ATTRS(op##_attrs),                          \
        .infer = infer_##op, .signatures = split_other_axes, WEIR_WITH_EXAMPLES(op##_examples)

static const weir_op records[] = {
    {"cumsum", "The running sum along an axis.", RULES(cumsum), .gradient = cumsum_gradient},
    {"arg_max", "Where the largest element lies along an axis.", RULES(place)},
    {"arg_min", "Where the smallest element lies along an axis.", RULES(place)},
};

const weir_op_table weir_scan_ops = WEIR_TABLE(records);
