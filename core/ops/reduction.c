// Sums, means, extremes and products over axes.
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

static weir_error *infer_extreme(const weir_op_args *args, weir_meta *outputs) {
    const weir_meta *x = &args->inputs[0];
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

static weir_error *infer_sum(const weir_op_args *args, weir_meta *outputs) {
    WEIR_TRY(weir_need_numbers(args));
    return infer_extreme(args, outputs);
}

static weir_error *infer_mean(const weir_op_args *args, weir_meta *outputs) {
    WEIR_TRY(weir_need_floats(args));
    return infer_extreme(args, outputs);
}

static weir_error *add_signatures(const weir_op_args *args, bool linear, weir_signatures *list) {
    unsigned mask = 0;
    WEIR_TRY(reduced_axes(args, &mask));
    for (int32_t axis = 0, kept = 0; axis < args->inputs[0].ndim; axis++) {
        bool reduced = mask >> axis & 1;
        if (!reduced || linear)
            WEIR_SIGNATURE(list, reduced ? WEIR_PARTIAL : WEIR_SPLIT(kept), WEIR_SPLIT(axis));
        kept += !reduced || weir_attrs_int(args->attrs, "keep_axes");
    }
    return linear ? weir_signature_add_uniform(list, WEIR_PARTIAL, WEIR_PARTIAL) : NULL;
}

// A piece's mean divides by the whole tensor's count, so means add up as sums do.
static weir_error *linear_signatures(const weir_op_args *args, const weir_meta *outputs,
                                     weir_signatures *list) {
    (void)outputs;
    return add_signatures(args, true, list);
}

static weir_error *split_kept_axes(const weir_op_args *args, const weir_meta *outputs,
                                   weir_signatures *list) {
    (void)outputs;
    return add_signatures(args, false, list);
}

// The input's meta with an extent of 1 for each reduced axis.
static weir_error *kept_meta(const weir_backward *backward, weir_meta *out) {
    unsigned mask = 0;
    *out = weir_backward_meta(backward, backward->inputs[0]);
    WEIR_TRY(reduced_axes(&(weir_op_args){out, 1, backward->node.attrs}, &mask));
    for (int32_t axis = 0; axis < out->ndim; axis++)
        out->dims[axis] = mask >> axis & 1 ? 1 : out->dims[axis];
    return NULL;
}

// Shapes the result, or its gradient, so that it broadcasts against the input.
static weir_error *align(weir_backward *backward, weir_id value, weir_id *out) {
    weir_meta kept;
    *out = value;
    WEIR_TRY(kept_meta(backward, &kept));
    return weir_backward_meta(backward, value).ndim == 0
               ? NULL
               : weir_backward_reshape(backward, value, kept, out);
}

// The signature is given, so that each rank spreads a broadcast gradient over its own piece only.
static weir_error *spread_back(weir_backward *backward, weir_id dy) {
    weir_meta x = weir_backward_meta(backward, backward->inputs[0]), kept;
    WEIR_TRY(kept_meta(backward, &kept));
    WEIR_TRY(align(backward, dy, &dy));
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
    return spread_back(backward, backward->output_grads[0]);
}

static weir_error *mean_gradient(weir_backward *backward) {
    weir_id dy = backward->output_grads[0];
    weir_meta x = weir_backward_meta(backward, backward->inputs[0]),
              y = weir_backward_meta(backward, dy);
    WEIR_DERIVE_WITH(
        backward, &dy, "scale", dy,
        WEIR_REAL("factor", (double)weir_meta_elements(&y) / (double)weir_meta_elements(&x)));
    return spread_back(backward, dy);
}

static weir_error *reduce_again(weir_backward *backward, const char *type, weir_id value,
                                weir_id *out) {
    WEIR_DERIVE_WITH(backward, out, type, value, *weir_attrs_find(backward->node.attrs, "axes"),
                     WEIR_INT("keep_axes", 1));
    return NULL;
}

// Gives `marks`, which is 1 where the condition holds and else 0, and their sum for each result.
static weir_error *count_where(weir_backward *backward, weir_id condition, weir_id *marks,
                               weir_id *count) {
    const char *dtype = weir_dtype_name(weir_backward_meta(backward, backward->inputs[0]).dtype);
    WEIR_DERIVE_WITH(backward, marks, "cast", condition, WEIR_TEXT("dtype", dtype));
    return reduce_again(backward, "reduce_sum", *marks, count);
}

// Equal extremes share the gradient, as in PyTorch's amax.
static weir_error *extreme_gradient(weir_backward *backward) {
    weir_id y = WEIR_NONE, dy = WEIR_NONE, marks = WEIR_NONE, count = WEIR_NONE;
    WEIR_TRY(align(backward, backward->outputs[0], &y));
    WEIR_TRY(align(backward, backward->output_grads[0], &dy));
    WEIR_DERIVE(backward, &marks, "equal", WEIR_NO_ATTRS, backward->inputs[0], y);
    WEIR_TRY(count_where(backward, marks, &marks, &count));
    WEIR_DERIVE(backward, &dy, "div", WEIR_NO_ATTRS, dy, count);
    WEIR_DERIVE(backward, backward->input_grads, "mul", WEIR_NO_ATTRS, marks, dy);
    return NULL;
}

// The product of the other factors, found with 1 in place of each zero so that it can be divided.
static weir_error *product_gradient(weir_backward *backward) {
    weir_id x = backward->inputs[0], dy = WEIR_NONE, test = WEIR_NONE, zeros = WEIR_NONE,
            count = WEIR_NONE, others = WEIR_NONE;
    WEIR_TRY(weir_backward_constant(backward, WEIR_SCALAR(weir_backward_meta(backward, x).dtype), 0,
                                    &test));
    WEIR_DERIVE(backward, &test, "equal", WEIR_NO_ATTRS, x, test);
    WEIR_TRY(count_where(backward, test, &zeros, &count));
    WEIR_DERIVE(backward, &x, "add", WEIR_NO_ATTRS, x, zeros);
    WEIR_TRY(reduce_again(backward, "reduce_prod", x, &others));
    WEIR_TRY(align(backward, backward->output_grads[0], &dy));
    WEIR_DERIVE(backward, &others, "mul", WEIR_NO_ATTRS, others, dy);
    WEIR_DERIVE(backward, &others, "div", WEIR_NO_ATTRS, others, x);
    WEIR_DERIVE(backward, &test, "equal", WEIR_NO_ATTRS, count, zeros);
    return weir_backward_mask(backward, test, true, others, backward->input_grads);
}

static const weir_attr_rule attrs[] = {WEIR_REQUIRED("axes", WEIR_ATTR_INTS, 0),
                                       {WEIR_INT("keep_axes", 0)}};

static const weir_op_example examples[] = {
    {{WEIR_FLOATS(2, 20, 7, 7)}, WEIR_ATTRS(WEIR_INTS("axes", -1, -2), WEIR_INT("keep_axes", 1))},
    {{WEIR_FLOATS(3, 16, 4, 5)}, WEIR_ATTRS(WEIR_INTS("axes", 2, 3))},
    {{WEIR_FLOATS(3, 4, 5)}, WEIR_ATTRS(WEIR_INTS("axes", 0, 2))},
    {{WEIR_FLOATS(4, 3)}, WEIR_ATTRS(WEIR_INTS("axes", 1))},
    {{WEIR_FLOATS(6, 50)}, WEIR_ATTRS(WEIR_INTS("axes", 0, 1))},
};

#define RULES(rule, its_signatures, its_gradient)                                                  \
    WEIR_FAMILY_REDUCTION, WEIR_TAKES(1, 1), WEIR_WITH_ATTRS(attrs),                               \
        .infer = infer_##rule, .signatures = (its_signatures), .gradient = (its_gradient),         \
        WEIR_WITH_EXAMPLES(examples)

static const weir_op records[] = {
    {"reduce_sum", "The sum over some axes.", RULES(sum, linear_signatures, sum_gradient)},
    {"reduce_mean", "The mean over some axes.", RULES(mean, linear_signatures, mean_gradient)},
    {"reduce_max", "The largest over some axes.",
     RULES(extreme, split_kept_axes, extreme_gradient)},
    {"reduce_min", "The smallest over some axes.",
     RULES(extreme, split_kept_axes, extreme_gradient)},
    {"reduce_prod", "The product over some axes.", RULES(sum, split_kept_axes, product_gradient)},
};

const weir_op_table weir_reduction_ops = WEIR_TABLE(records);
