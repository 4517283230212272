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

// A piece's mean divides by the whole tensor's count, so means add up as sums do.
static weir_error *signatures(const weir_op_args *args, const weir_meta *outputs,
                              weir_signatures *list) {
    (void)outputs;
    unsigned mask = 0;
    WEIR_TRY(reduced_axes(args, &mask));
    for (int32_t axis = 0, kept = 0; axis < args->inputs[0].ndim; axis++) {
        bool reduced = mask >> axis & 1;
        if (!reduced || weir_same_text(args->op->name, "reduce_sum"))
            WEIR_SIGNATURE(list, reduced ? WEIR_PARTIAL : WEIR_SPLIT(kept), WEIR_SPLIT(axis));
        kept += !reduced || weir_attrs_int(args->attrs, "keep_axes");
    }
    return weir_signature_add_uniform(list, WEIR_PARTIAL, WEIR_PARTIAL);
}

// The signature is given, so that each rank spreads a broadcast gradient over its own piece only.
static weir_error *spread_back(weir_backward *backward, bool mean) {
    weir_meta x = weir_backward_meta(backward, backward->inputs[0]), kept = x;
    unsigned mask = 0;
    double terms = 1;
    WEIR_TRY(reduced_axes(&(weir_op_args){&x, 1, backward->node.attrs}, &mask));
    for (int32_t axis = 0; axis < x.ndim; axis++)
        if (mask >> axis & 1) {
            terms *= (double)x.dims[axis];
            kept.dims[axis] = 1;
        }
    weir_id dy = backward->output_grads[0];
    if (mean)
        WEIR_DERIVE_WITH(backward, &dy, "scale", dy, WEIR_REAL("factor", 1 / terms));
    if (weir_backward_meta(backward, dy).ndim > 0)
        WEIR_TRY(weir_backward_reshape(backward, dy, kept, &dy));
    weir_sbp wide = weir_backward_mirror(backward, backward->node.input_sbps[0]), narrow = wide;
    for (int32_t axis = 0; axis < WEIR_MAX_MESH_AXES; axis++) {
        int32_t split = weir_spread_axis(wide.along[axis]);
        if (split >= 0 && kept.dims[split] != x.dims[split])
            narrow.along[axis] = WEIR_BROADCAST;
    }
    weir_node_request request = {
        "expand",         .inputs = &dy,
        .input_count = 1, .attrs = WEIR_ATTRS(WEIR_INT_LIST("shape", x.dims, x.ndim)),
        .sbp = wide,      .input_sbps = weir_same_sbp(wide, narrow) ? NULL : &narrow};
    return weir_backward_add(backward, request, backward->input_grads);
}

static weir_error *sum_gradient(weir_backward *backward) {
    return spread_back(backward, false);
}

static weir_error *mean_gradient(weir_backward *backward) {
    return spread_back(backward, true);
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
     WEIR_WITH_ATTRS(attrs), .infer = infer_sum, .signatures = signatures, .gradient = sum_gradient,
     WEIR_WITH_EXAMPLES(examples)},
    {"reduce_mean", "The mean over some axes.", WEIR_FAMILY_REDUCTION, WEIR_TAKES(1, 1),
     WEIR_WITH_ATTRS(attrs), .infer = infer_mean, .signatures = signatures,
     .gradient = mean_gradient, WEIR_WITH_EXAMPLES(examples)},
};

const weir_op_table weir_reduction_ops = WEIR_TABLE(records);
