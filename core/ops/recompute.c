#include "core/ops/recompute.h"

static weir_node producer_of(const weir_job *job, weir_id value) {
    return job->nodes.at[job->values.at[value].producer];
}

// A tensor that has to be boxed on the way would be boxed twice.
static bool is_worth_recomputing(const weir_job *job, weir_id value, weir_sbp taken) {
    const weir_value *result = &job->values.at[value];
    weir_node activation = producer_of(job, value);
    if (weir_meta_bytes(&result->meta) < WEIR_RECOMPUTED_BYTES ||
        !weir_same_sbp(result->sbp, taken) || !activation.op ||
        activation.op->family != WEIR_FAMILY_ACTIVATION)
        return false;
    // Softmax and dropout, which have no scale, do not keep their input.
    weir_node norm = producer_of(job, activation.inputs.at[0]);
    return norm.op && norm.op->family == WEIR_FAMILY_NORMALIZATION && norm.inputs.count > 1 &&
           norm.outputs.count == 1 &&
           weir_same_sbp(job->values.at[activation.inputs.at[0]].sbp, activation.input_sbps[0]);
}

// Adds a copy of the value's producer, with the same signature. NULL `inputs` are the same too.
static weir_error *repeat(const weir_backward *backward, weir_id value, const weir_id *inputs,
                          weir_id *out) {
    weir_backward again = {backward->job, backward->scratch, producer_of(backward->job, value)};
    const weir_node *node = &again.node;
    again.inputs = node->inputs.at;
    weir_node_request request = {node->type,
                                 .name = "recomputed",
                                 .inputs = inputs ? inputs : node->inputs.at,
                                 .input_count = node->inputs.count,
                                 .attrs = node->attrs,
                                 .sbp = backward->job->values.at[value].sbp,
                                 .input_sbps = node->input_sbps,
                                 .op = node->op};
    return weir_backward_add(&again, request, out);
}

weir_error *weir_recompute_inputs(const weir_backward *backward, weir_node_request *request) {
    weir_id *inputs = NULL;
    if (!request->held_sbps || backward->stand_ins.count == 0)
        return NULL;
    WEIR_ALLOC(backward->scratch, inputs, request->input_count);
    for (int32_t i = 0; i < request->input_count; i++) {
        weir_id value = inputs[i] = request->inputs[i];
        if (value >= backward->stand_ins.count ||
            !is_worth_recomputing(backward->job, value, request->held_sbps[i]))
            continue;
        weir_id *stand_in = &backward->stand_ins.at[value], normalized = WEIR_NONE;
        if (*stand_in == WEIR_NONE) {
            WEIR_TRY(repeat(backward, producer_of(backward->job, value).inputs.at[0], NULL,
                            &normalized));
            WEIR_TRY(repeat(backward, value, &normalized, stand_in));
        }
        inputs[i] = *stand_in;
    }
    request->inputs = inputs;
    return NULL;
}
