#include "core/ops/gradient.h"

#include "core/ops/recompute.h"

// The forward node has had its inputs boxed already, so reading them that way again is free.
static weir_error *find_held_sbps(const weir_backward *backward, weir_node_request *request) {
    weir_sbp *held = NULL;
    WEIR_ALLOC(backward->scratch, held, request->input_count);
    for (int32_t i = 0; i < request->input_count; i++) {
        weir_id value = request->inputs[i];
        if (value < 0 || value >= backward->job->values.count)
            return NULL;
        held[i] = backward->job->values.at[value].sbp;
        // Gradients are newer than any input, which spares a node of many inputs the search.
        if (value >= backward->node.outputs.at[0] ||
            backward->node.op->placing != WEIR_FOLLOWS_INPUTS)
            continue;
        for (int32_t k = 0; k < backward->node.inputs.count; k++)
            if (backward->inputs[k] == value)
                held[i] = backward->node.input_sbps[k];
    }
    request->held_sbps = held;
    return NULL;
}

weir_error *weir_backward_add(weir_backward *backward, weir_node_request request,
                              weir_id *outputs) {
    WEIR_NEED(request.name = weir_arena_printf(backward->scratch, "%s.%s", backward->node.name,
                                               request.name ? request.name : request.type));
    request.scope = backward->node.scope;
    request.source = backward->node.source;
    request.pass = WEIR_PASS_BACKWARD;
    WEIR_TRY(find_held_sbps(backward, &request));
    WEIR_TRY(weir_recompute_inputs(backward, &request));
    weir_id id = WEIR_NONE;
    WEIR_TRY(weir_job_add(backward->job, &request, &id));
    const weir_ids *results = &backward->job->nodes.at[id].outputs;
    for (int32_t i = 0; i < results->count; i++)
        outputs[i] = results->at[i];
    return NULL;
}

weir_error *weir_backward_reshape(weir_backward *backward, weir_id value, weir_meta shape,
                                  weir_id *out) {
    *out = value;
    if (!weir_same_shape(&backward->job->values.at[value].meta, &shape))
        WEIR_DERIVE_WITH(backward, out, "reshape", value,
                         WEIR_INT_LIST("shape", shape.dims, shape.ndim));
    return NULL;
}

weir_error *weir_backward_unbroadcast(weir_backward *backward, int32_t input, weir_id grad) {
    weir_meta wide = weir_backward_meta(backward, grad);
    weir_meta own = weir_backward_meta(backward, backward->inputs[input]);
    int64_t axes[WEIR_MAX_AXES];
    int32_t added = wide.ndim - own.ndim, count = 0;
    for (int32_t axis = 0; axis < wide.ndim; axis++)
        if (axis < added || own.dims[axis - added] != wide.dims[axis])
            axes[count++] = axis;
    if (count > 0)
        WEIR_DERIVE_WITH(backward, &grad, "reduce_sum", grad, WEIR_INT_LIST("axes", axes, count),
                         WEIR_INT("keep_axes", count > added));
    return weir_backward_reshape(backward, grad, own, &backward->input_grads[input]);
}

weir_error *weir_backward_sum_except(weir_backward *backward, weir_id value, int32_t axis,
                                     weir_id *out) {
    int64_t axes[WEIR_MAX_AXES];
    int32_t count = weir_backward_meta(backward, value).ndim - 1;
    for (int32_t i = 0; i < count; i++)
        axes[i] = i + (i >= axis);
    *out = value;
    if (count > 0)
        WEIR_DERIVE_WITH(backward, out, "reduce_sum", value, WEIR_INT_LIST("axes", axes, count));
    return NULL;
}

weir_error *weir_backward_constant(weir_backward *backward, weir_meta meta, double value,
                                   weir_id *out) {
    weir_node_request request = {
        "constant",
        .attrs =
            WEIR_ATTRS(WEIR_REAL("value", value), WEIR_TEXT("dtype", weir_dtype_name(meta.dtype)),
                       WEIR_INT_LIST("shape", meta.dims, meta.ndim)),
        .placement = backward->node.placement,
    };
    return weir_backward_add(backward, request, out);
}

weir_sbp weir_backward_mirror(const weir_backward *backward, weir_sbp sbp) {
    for (int32_t axis = 0; axis < WEIR_MAX_MESH_AXES; axis++) {
        bool in_pieces = false;
        for (int32_t i = 0; i < backward->node.inputs.count; i++)
            in_pieces |= backward->node.input_sbps[i].along[axis] != WEIR_BROADCAST;
        if (sbp.along[axis] == WEIR_PARTIAL)
            sbp.along[axis] = WEIR_BROADCAST;
        else if (sbp.along[axis] == WEIR_BROADCAST && in_pieces)
            sbp.along[axis] = WEIR_PARTIAL;
    }
    return sbp;
}

weir_error *weir_backward_mask(weir_backward *backward, weir_id condition, bool when, weir_id grad,
                               weir_id *out) {
    weir_id zero = WEIR_NONE;
    WEIR_TRY(weir_backward_constant(backward, WEIR_SCALAR(weir_backward_meta(backward, grad).dtype),
                                    0, &zero));
    WEIR_DERIVE(backward, out, "where", WEIR_NO_ATTRS, condition, when ? grad : zero,
                when ? zero : grad);
    return NULL;
}
