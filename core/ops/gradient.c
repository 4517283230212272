#include "core/ops/gradient.h"

// The forward node has had its inputs boxed already, so reading them that way again is free.
static weir_error *find_held_sbps(const weir_backward *backward, weir_node_request *request) {
    weir_sbp *held = NULL;
    WEIR_ALLOC(backward->scratch, held, request->input_count);
    for (int32_t i = 0; i < request->input_count; i++) {
        weir_id value = request->inputs[i];
        if (value < 0 || value >= backward->job->values.count)
            return NULL;
        held[i] = backward->job->values.at[value].sbp;
        for (int32_t k = 0; k < backward->node.inputs.count; k++)
            if (backward->inputs[k] == value && backward->node.op->placing == WEIR_FOLLOWS_INPUTS)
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
    weir_id id = WEIR_NONE;
    WEIR_TRY(weir_job_add(backward->job, &request, &id));
    const weir_ids *results = &backward->job->nodes.at[id].outputs;
    for (int32_t i = 0; i < results->count; i++)
        outputs[i] = results->at[i];
    return NULL;
}
