#include "core/plan/spec.h"

bool weir_nodes_chain(const weir_job *job, weir_id previous, weir_id next) {
    const weir_node *before = &job->nodes.at[previous], *after = &job->nodes.at[next];
    if (!after->op || before->outputs.count != 1 || before->op->updates > 0 ||
        before->op->host_kernel || after->op->host_kernel ||
        (after->op->family != WEIR_FAMILY_ACTIVATION &&
         after->op->family != WEIR_FAMILY_ARITHMETIC))
        return false;
    const weir_value *from = &job->values.at[before->outputs.at[0]];
    const weir_value *to = &job->values.at[after->outputs.at[0]];
    int32_t reads = 0;
    for (int32_t i = 0; i < after->inputs.count; i++)
        if (after->inputs.at[i] == before->outputs.at[0]) {
            reads++;
            if (!weir_same_sbp(after->input_sbps[i], from->sbp))
                return false;
        }
    return reads == 1 && weir_same_meta(&from->meta, &to->meta) &&
           from->placement == to->placement && weir_same_sbp(from->sbp, to->sbp) &&
           from->micro == to->micro;
}

static weir_use input_use(const weir_job *job, const weir_node *node, int32_t index) {
    weir_id value = node->inputs.at[index];
    bool moved = node->op->placing == WEIR_PLACED;
    return (weir_use){value, moved ? node->placement : job->values.at[value].placement,
                      node->input_sbps[index]};
}

weir_error *weir_node_kernel_init(weir_arena *arena, const weir_job *job, weir_ids nodes,
                                  weir_node_kernel *out) {
    weir_stage *stages = NULL;
    WEIR_VEC(weir_use) uses = {0};
    WEIR_ALLOC(arena, stages, nodes.count);
    weir_id chained = WEIR_NONE;
    for (int32_t s = 0; s < nodes.count; s++) {
        const weir_node *node = &job->nodes.at[nodes.at[s]];
        int32_t *inputs = NULL;
        WEIR_ALLOC(arena, inputs, node->inputs.count);
        for (int32_t i = 0; i < node->inputs.count; i++) {
            inputs[i] = node->inputs.at[i] == chained ? WEIR_CHAINED : uses.count;
            if (inputs[i] != WEIR_CHAINED)
                WEIR_PUSH(arena, uses, input_use(job, node, i));
        }
        // Once its input lies where it should, an op that places a tensor only copies it.
        bool copies = node->op->placing != WEIR_FOLLOWS_INPUTS && node->inputs.count > 0;
        const weir_op *op = copies ? weir_op_find("identity") : node->op;
        stages[s] = (weir_stage){op, node->attrs, inputs, node->inputs.count};
        chained = node->outputs.at[0];
    }
    const weir_ids *results = &job->nodes.at[nodes.at[nodes.count - 1]].outputs;
    *out = (weir_node_kernel){
        .spec = {stages, nodes.count, .input_count = uses.count, .output_count = results->count},
        .inputs = uses.at,
    };
    WEIR_ALLOC(arena, out->spec.inputs, uses.count);
    WEIR_ALLOC(arena, out->spec.outputs, results->count);
    WEIR_ALLOC(arena, out->outputs, results->count);
    for (int32_t i = 0; i < results->count; i++) {
        const weir_value *value = &job->values.at[results->at[i]];
        out->outputs[i] = (weir_use){results->at[i], value->placement, value->sbp};
    }
    return NULL;
}

static bool fit_operands(const weir_job *job, int32_t rank, const weir_use *uses, int32_t count,
                         weir_operand *operands) {
    for (int32_t i = 0; i < count; i++) {
        int32_t index = weir_placement_index(&job->placements.at[uses[i].placement], rank);
        if (index == WEIR_NONE)
            return false;
        weir_region piece =
            weir_value_piece(job, uses[i].value, uses[i].placement, uses[i].sbp, index);
        operands[i] =
            (weir_operand){piece.meta, .share = weir_value_share(job, uses[i].value, &piece)};
    }
    return true;
}

bool weir_node_kernel_fit(weir_node_kernel *kernel, const weir_job *job, int32_t rank) {
    weir_kernel_spec *spec = &kernel->spec;
    return fit_operands(job, rank, kernel->inputs, spec->input_count, spec->inputs) &&
           fit_operands(job, rank, kernel->outputs, spec->output_count, spec->outputs);
}

weir_error *weir_relayout_spec(weir_arena *arena, const weir_meta *meta, weir_kernel_spec *out) {
    static const int32_t first_input = 0;
    weir_stage *stage = NULL;
    weir_operand *operands = NULL;
    WEIR_ALLOC(arena, stage, 1);
    WEIR_ALLOC(arena, operands, 2);
    *stage = (weir_stage){weir_op_find("identity"), {0}, &first_input, 1};
    operands[0].meta = operands[1].meta = *meta;
    *out = (weir_kernel_spec){stage, 1, &operands[0], &operands[1], 1, 1};
    return NULL;
}

const char *weir_collective_for(weir_spread from, weir_spread to) {
    if (from == WEIR_BROADCAST || to == WEIR_PARTIAL)
        return NULL;
    if (from == WEIR_PARTIAL)
        return to == WEIR_BROADCAST ? WEIR_ALL_REDUCE : WEIR_REDUCE_SCATTER;
    return to == WEIR_BROADCAST ? WEIR_ALL_GATHER : WEIR_ALL_TO_ALL;
}

bool weir_spec_is_empty(const weir_kernel_spec *spec) {
    for (int32_t i = 0; i < spec->output_count; i++)
        if (weir_meta_elements(&spec->outputs[i].meta) > 0)
            return false;
    return true;
}
