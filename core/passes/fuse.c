// Grows each node into the longest chain of elementwise followers that the backend runs as one
// kernel. A chain runs where its last node stood, by when all its other inputs are made.
#include "core/passes/builder.h"

#define LONGEST_CHAIN 6
#define READ_MORE_THAN_ONCE (-2)

static weir_error *find_sole_readers(weir_builder *builder, weir_id **out) {
    const weir_job *job = builder->job;
    weir_id *readers = NULL;
    WEIR_ALLOC(&builder->scratch, readers, job->values.count);
    for (weir_id value = 0; value < job->values.count; value++)
        readers[value] = WEIR_NONE;
    for (weir_id node = 0; node < job->nodes.count; node++)
        WEIR_EACH (const weir_id, value, job->nodes.at[node].inputs)
            readers[*value] = readers[*value] == WEIR_NONE ? node : READ_MORE_THAN_ONCE;
    *out = readers;
    return NULL;
}

// Pieces differ by at most one along each split, so the first and the last rank stand for all.
static weir_error *ask_backend(const weir_builder *builder, weir_arena *arena, weir_ids chain,
                               bool *accepted) {
    const weir_job *job = builder->job;
    weir_device *device = builder->params->device;
    weir_ids ranks = weir_builder_ranks(builder, job->nodes.at[chain.at[0]].placement);
    weir_node_kernel kernel;
    WEIR_TRY(weir_node_kernel_init(arena, job, chain, &kernel));
    *accepted = true;
    for (int32_t i = 0; i < (ranks.count > 1 ? 2 : 1) && *accepted; i++) {
        weir_kernel_choice choice = {false, -1, 0};
        if (weir_node_kernel_fit(&kernel, job, ranks.at[i ? ranks.count - 1 : 0]) &&
            !weir_spec_is_empty(&kernel.spec)) {
            for (int32_t k = 0; k < kernel.spec.input_count; k++) {
                weir_id producer = job->values.at[kernel.inputs[k].value].producer;
                kernel.spec.inputs[k].variable =
                    job->nodes.at[producer].op->family == WEIR_FAMILY_VARIABLE;
            }
            WEIR_TRY(device->backend->select(device, &kernel.spec, &choice));
        }
        *accepted = choice.supported;
    }
    return NULL;
}

// Whether the chain could run where `next` stands: no variable that it reads is updated before.
static bool can_wait_for(const weir_job *job, weir_ids chain, weir_id next) {
    WEIR_EACH (const weir_id, node, chain)
        WEIR_EACH (const weir_id, input, job->nodes.at[*node].inputs) {
            weir_id update = job->values.at[*input].replaced_by;
            if (update != WEIR_NONE && job->values.at[update].producer < next)
                return false;
        }
    return job->nodes.at[chain.at[0]].pass == job->nodes.at[next].pass;
}

static weir_error *grow_chain(const weir_builder *builder, const weir_id *readers, bool *claimed,
                              weir_ids *chain) {
    const weir_job *job = builder->job;
    const weir_node *head = &job->nodes.at[chain->at[0]];
    if (!builder->params->device || builder->params->no_fusion || head->outputs.count != 1 ||
        head->op->placing != WEIR_FOLLOWS_INPUTS)
        return NULL;
    for (bool accepted = true; accepted && chain->count < LONGEST_CHAIN;) {
        weir_id last = chain->at[chain->count - 1];
        weir_id next = readers[job->nodes.at[last].outputs.at[0]];
        if (next < 0 || claimed[next] || !weir_nodes_chain(job, last, next) ||
            !can_wait_for(job, *chain, next))
            break;
        chain->at[chain->count] = next;
        weir_arena arena = {0};
        weir_error *error =
            ask_backend(builder, &arena, (weir_ids){chain->at, chain->count + 1}, &accepted);
        weir_arena_free(&arena);
        WEIR_TRY(error);
        claimed[next] = accepted;
        chain->count += accepted;
    }
    return NULL;
}

weir_error *weir_fuse(weir_builder *builder, weir_ids **chains) {
    int32_t count = builder->job->nodes.count;
    weir_id *readers = NULL;
    bool *claimed = NULL;
    WEIR_TRY(find_sole_readers(builder, &readers));
    WEIR_ALLOC(&builder->scratch, claimed, count);
    WEIR_ALLOC(&builder->scratch, *chains, count);
    for (weir_id node = 0; node < count; node++) {
        if (claimed[node])
            continue;
        weir_id members[LONGEST_CHAIN] = {node};
        weir_ids chain = {members, 1};
        WEIR_TRY(grow_chain(builder, readers, claimed, &chain));
        WEIR_ASSIGN(&builder->plan->arena, (*chains)[members[chain.count - 1]], members,
                    chain.count);
    }
    return NULL;
}
