// Ops that pick elements by their indices, or put them there. A negative index counts from the end.
#include "core/ops/rules.h"

static weir_error *infer_gather(const weir_op_args *args, weir_meta *outputs) {
    const weir_meta *x = &args->inputs[0], *indices = &args->inputs[1];
    int32_t axis = 0;
    WEIR_TRY(weir_need_indices(args, 1, "indices"));
    WEIR_TRY(weir_axis_attr(args, &axis));
    if (x->ndim - 1 + indices->ndim > WEIR_MAX_AXES)
        return weir_fail(WEIR_LIMIT, "its result is past the limit of %d axes", WEIR_MAX_AXES);
    outputs[0] = (weir_meta){x->dtype};
    for (int32_t i = 0; i < x->ndim; i++)
        for (int32_t k = 0; k < (i == axis ? indices->ndim : 1); k++)
            outputs->dims[outputs->ndim++] = i == axis ? indices->dims[k] : x->dims[i];
    return NULL;
}

static weir_error *infer_gather_elements(const weir_op_args *args, weir_meta *outputs) {
    const weir_meta *x = &args->inputs[0], *indices = &args->inputs[1];
    int32_t axis = 0;
    WEIR_TRY(weir_need_indices(args, 1, "indices"));
    WEIR_TRY(weir_axis_attr(args, &axis));
    bool fits = indices->ndim == x->ndim;
    for (int32_t i = 0; fits && i < x->ndim; i++)
        fits = i == axis || indices->dims[i] <= x->dims[i];
    if (!fits)
        return weir_fail(WEIR_INVALID,
                         "the indices must have x's axes, and be no larger outside axis %d", axis);
    outputs[0] = *indices;
    outputs->dtype = x->dtype;
    return NULL;
}

// How x and the indices lie when the gathered tensor is split along an axis; false if it cannot be.
typedef bool split_rule(const weir_meta *x, const weir_meta *indices, int32_t axis, int32_t split,
                        weir_spread *out);

static bool split_gather(const weir_meta *x, const weir_meta *indices, int32_t axis, int32_t split,
                         weir_spread *out) {
    (void)x;
    bool own = split >= axis && split < axis + indices->ndim;
    out[!own] = WEIR_BROADCAST;
    out[own] = WEIR_SPLIT(own ? split - axis : split < axis ? split : split + 1 - indices->ndim);
    return true;
}

static bool split_gather_elements(const weir_meta *x, const weir_meta *indices, int32_t axis,
                                  int32_t split, weir_spread *out) {
    out[0] = (weir_spread)(split == axis ? WEIR_BROADCAST : WEIR_SPLIT(split));
    out[1] = WEIR_SPLIT(split);
    return split == axis || x->dims[split] == indices->dims[split];
}

// A gradient's op has the gathered tensor and x the other way round.
static weir_error *add_signatures(const weir_op_args *args, const weir_meta *outputs,
                                  split_rule *rule, bool backward, weir_signatures *list) {
    const weir_meta *x = backward ? outputs : args->inputs,
                    *gathered = backward ? args->inputs : outputs;
    int32_t axis = 0;
    WEIR_TRY(weir_resolve_axis(weir_attrs_int(args->attrs, "axis"), x->ndim, &axis));
    for (int32_t split = 0; split < gathered->ndim; split++) {
        weir_spread lie[2];
        if (!rule(x, &args->inputs[1], axis, split, lie))
            continue;
        if (backward)
            WEIR_SIGNATURE(list, lie[0] == WEIR_BROADCAST ? WEIR_PARTIAL : lie[0],
                           WEIR_SPLIT(split), lie[1]);
        else
            WEIR_SIGNATURE(list, WEIR_SPLIT(split), lie[0], lie[1]);
    }
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_PARTIAL, WEIR_BROADCAST);
    return NULL;
}

static weir_error *infer_grad(const weir_op_args *args,
                              weir_error *(*forward)(const weir_op_args *, weir_meta *),
                              weir_meta *outputs) {
    weir_op_args dy = weir_first_inputs(args, 1);
    weir_meta gathered;
    WEIR_TRY(weir_need_floats(&dy));
    WEIR_TRY(weir_shape_attr(args, args->inputs[0].dtype, outputs));
    WEIR_TRY(forward(&(weir_op_args){(weir_meta[]){outputs[0], args->inputs[1]}, 2, args->attrs},
                     &gathered));
    return weir_need_meta(args, 0, "result's gradient", gathered);
}

#define PAIR_RULES(op)                                                                             \
    static weir_error *infer_##op##_grad(const weir_op_args *args, weir_meta *outputs) {           \
        return infer_grad(args, infer_##op, outputs);                                              \
    }                                                                                              \
    static weir_error *op##_signatures(const weir_op_args *args, const weir_meta *outputs,         \
                                       weir_signatures *list) {                                    \
        return add_signatures(args, outputs, split_##op, false, list);                             \
    }                                                                                              \
    static weir_error *op##_grad_signatures(const weir_op_args *args, const weir_meta *outputs,    \
                                            weir_signatures *list) {                               \
        return add_signatures(args, outputs, split_##op, true, list);                              \
    }

PAIR_RULES(gather)
PAIR_RULES(gather_elements)

static weir_error *gather_gradient(weir_backward *backward) {
    weir_label type = weir_label_printf("%s_grad", backward->node.type);
    weir_meta x = weir_backward_meta(backward, backward->inputs[0]);
    weir_attrs attrs =
        WEIR_ATTRS(backward->node.attrs.at[0], WEIR_INT_LIST("shape", x.dims, x.ndim));
    WEIR_DERIVE(backward, backward->input_grads, type.chars, attrs, backward->output_grads[0],
                backward->inputs[1]);
    return NULL;
}

static weir_error *infer_scatter(const weir_op_args *args, weir_meta *outputs) {
    weir_meta rows;
    WEIR_TRY(
        infer_gather(&(weir_op_args){args->inputs, 2, WEIR_ATTRS(WEIR_INT("axis", 0))}, &rows));
    WEIR_TRY(weir_need_meta(args, 2, "new rows", rows));
    return weir_infer_same(args, outputs);
}

static weir_error *scatter_signatures(const weir_op_args *args, const weir_meta *outputs,
                                      weir_signatures *list) {
    for (int32_t axis = 1; axis < outputs->ndim; axis++)
        WEIR_SIGNATURE(list, WEIR_SPLIT(axis), WEIR_SPLIT(axis), WEIR_BROADCAST,
                       WEIR_SPLIT(axis - 1 + args->inputs[1].ndim));
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_PARTIAL, WEIR_BROADCAST, WEIR_PARTIAL);
    return NULL;
}

static weir_error *scatter_gradient(weir_backward *backward) {
    weir_id dy = backward->output_grads[0], indices = backward->inputs[1], zeros = WEIR_NONE;
    if (backward->wanted[0]) {
        WEIR_TRY(weir_backward_constant(backward, weir_backward_meta(backward, backward->inputs[2]),
                                        0, &zeros));
        WEIR_DERIVE(backward, &backward->input_grads[0], "scatter", WEIR_NO_ATTRS, dy, indices,
                    zeros);
    }
    if (backward->wanted[2])
        WEIR_DERIVE(backward, &backward->input_grads[2], "gather", WEIR_NO_ATTRS, dy, indices);
    return NULL;
}

static const weir_attr_rule gather_attrs[] = {{WEIR_INT("axis", 0)}};
static const weir_attr_rule grad_attrs[] = {{WEIR_INT("axis", 0)},
                                            WEIR_REQUIRED("shape", WEIR_ATTR_INTS, 0)};

#define INDICES(...) WEIR_OF(WEIR_I64, __VA_ARGS__)
#define MIDDLE WEIR_INT("axis", 1)

static const weir_op_example gather_examples[] = {
    {{WEIR_FLOATS(3, 5, 4), INDICES(3, 6)}, WEIR_ATTRS(MIDDLE), .integers = {-5, 4}},
    {{WEIR_OF(WEIR_BOOL, 5, 4), WEIR_ONE(WEIR_I32)}, .integers = {0, 4}},
};
static const weir_op_example gather_grad_examples[] = {
    {{WEIR_FLOATS(3, 3, 6, 4), INDICES(3, 6)},
     WEIR_ATTRS(MIDDLE, WEIR_INTS("shape", 3, 5, 4)),
     .integers = {-5, 4}},
};
static const weir_op_example gather_elements_examples[] = {
    {{WEIR_FLOATS(3, 5, 4), INDICES(3, 7, 3)}, WEIR_ATTRS(MIDDLE), .integers = {-5, 4}},
};
static const weir_op_example gather_elements_grad_examples[] = {
    {{WEIR_FLOATS(3, 7, 3), INDICES(3, 7, 3)},
     WEIR_ATTRS(MIDDLE, WEIR_INTS("shape", 3, 5, 4)),
     .integers = {-5, 4}},
};
// The gradient is for indices that do not repeat, which random ones would.
static const weir_op_example scatter_examples[] = {
    {{WEIR_FLOATS(5, 4), INDICES(1), WEIR_FLOATS(1, 4)}, .integers = {-5, 4}},
    {{INDICES(9, 4), INDICES(2, 3), INDICES(2, 3, 4)}},
};

#define RULES(op, inputs)                                                                          \
    WEIR_FAMILY_MOVEMENT, WEIR_TAKES(inputs, inputs),                                              \
        .infer = infer_##op, .signatures = op##_signatures, WEIR_WITH_EXAMPLES(op##_examples)

static const weir_op records[] = {
    {"gather", "The slices of x at some indices along an axis.", RULES(gather, 2),
     WEIR_WITH_ATTRS(gather_attrs), .gradient = gather_gradient},
    {"gather_grad", "The gradient of gather, from dy and the indices.", RULES(gather_grad, 2),
     WEIR_WITH_ATTRS(grad_attrs)},
    {"gather_elements", "For each index, the element of x that lies there along an axis.",
     RULES(gather_elements, 2), WEIR_WITH_ATTRS(gather_attrs), .gradient = gather_gradient},
    {"gather_elements_grad", "The gradient of gather_elements, from dy and the indices.",
     RULES(gather_elements_grad, 2), WEIR_WITH_ATTRS(grad_attrs)},
    {"scatter", "x, with new rows at some indices.", RULES(scatter, 3),
     .gradient = scatter_gradient},
};

const weir_op_table weir_indexing_ops = WEIR_TABLE(records);
