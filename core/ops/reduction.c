// Sums and means over axes.
#include "core/ops/rules.h"

static weir_error *reduced_axes(const weir_op_args *args, unsigned *mask) {
    const weir_attr *axes = weir_attrs_find(args->attrs, "axes");
    *mask = 0;
    for (int32_t i = 0; i < axes->count; i++) {
        int32_t axis = 0;
        WEIR_TRY(weir_resolve_axis(axes->ints[i], args->inputs[0].ndim, &axis));
        if (*mask >> axis & 1)
            return weir_fail(WEIR_INVALID, "axis %d is listed twice", axis);
        *mask |= 1U << axis;
    }
    return NULL;
}

static weir_error *infer_sum(const weir_op_args *args, weir_meta *outputs) {
    const weir_meta *x = &args->inputs[0];
    if (x->dtype == WEIR_BOOL)
        return weir_fail(WEIR_INVALID, "there is no arithmetic on bool; cast first");
    unsigned mask = 0;
    WEIR_TRY(reduced_axes(args, &mask));
    outputs[0] = (weir_meta){.dtype = x->dtype};
    for (int32_t axis = 0; axis < x->ndim; axis++)
        if (!(mask >> axis & 1))
            outputs[0].dims[outputs[0].ndim++] = x->dims[axis];
        else if (weir_attrs_int(args->attrs, "keep_axes"))
            outputs[0].dims[outputs[0].ndim++] = 1;
    return NULL;
}

static weir_error *infer_mean(const weir_op_args *args, weir_meta *outputs) {
    WEIR_TRY(weir_need_floats(args));
    return infer_sum(args, outputs);
}

static weir_error *add_signatures(const weir_op_args *args, bool pieces_add_up,
                                  weir_signatures *list) {
    unsigned mask = 0;
    WEIR_TRY(reduced_axes(args, &mask));
    for (int32_t axis = 0, kept = 0; axis < args->inputs[0].ndim; axis++) {
        bool reduced = mask >> axis & 1;
        if (!reduced || pieces_add_up)
            WEIR_SIGNATURE(list, reduced ? WEIR_PARTIAL : WEIR_SPLIT(kept), WEIR_SPLIT(axis));
        kept += !reduced || weir_attrs_int(args->attrs, "keep_axes");
    }
    return weir_signature_add_uniform(list, WEIR_PARTIAL, WEIR_PARTIAL);
}

static weir_error *sum_signatures(const weir_op_args *args, const weir_meta *outputs,
                                  weir_signatures *list) {
    (void)outputs;
    return add_signatures(args, true, list);
}

// The means of pieces do not add up to the mean of the whole.
static weir_error *mean_signatures(const weir_op_args *args, const weir_meta *outputs,
                                   weir_signatures *list) {
    (void)outputs;
    return add_signatures(args, false, list);
}

static const weir_attr_rule attrs[] = {WEIR_REQUIRED("axes", WEIR_ATTR_INTS, 0),
                                       {WEIR_INT("keep_axes", 0)}};

static const weir_op_example examples[] = {
    {{WEIR_FLOATS(2, 20, 7, 7)}, WEIR_ATTRS(WEIR_INTS("axes", -1, -2), WEIR_INT("keep_axes", 1))},
    {{WEIR_FLOATS(3, 16, 4, 5)}, WEIR_ATTRS(WEIR_INTS("axes", 2, 3))},
    {{WEIR_FLOATS(3, 4, 5)}, WEIR_ATTRS(WEIR_INTS("axes", 0, 2))},
    {{WEIR_FLOATS(6, 50)}, WEIR_ATTRS(WEIR_INTS("axes", 0, 1))},
};

static const weir_op records[] = {
    {"reduce_sum", "The sum over some axes.", WEIR_FAMILY_REDUCTION, WEIR_TAKES(1, 1),
     WEIR_WITH_ATTRS(attrs), .infer = infer_sum, .signatures = sum_signatures,
     WEIR_WITH_EXAMPLES(examples)},
    {"reduce_mean", "The mean over some axes.", WEIR_FAMILY_REDUCTION, WEIR_TAKES(1, 1),
     WEIR_WITH_ATTRS(attrs), .infer = infer_mean, .signatures = mean_signatures,
     WEIR_WITH_EXAMPLES(examples)},
};

const weir_op_table weir_reduction_ops = WEIR_TABLE(records);
