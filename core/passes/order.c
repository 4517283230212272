// Chooses where in a step the updates go; all else keeps the job's order.
//
// An update whose inputs need no boxing runs as soon as it can, while the gradient is in cache and
// before it ties up memory. One that must wait for other ranks goes last, so that the wait overlaps
// with the rest.
#include "core/passes/builder.h"

typedef struct {
    const weir_job *job;
    bool gathers;        // the backend wants all the updates together
    weir_id *made_after; // for each value, the place in the job after which it exists
    weir_id *read_until; // and after which nothing but its update reads it
} ordering;

static bool needs_boxing(const weir_job *job, const weir_node *node) {
    for (int32_t i = 0; i < node->inputs.count; i++) {
        const weir_value *value = &job->values.at[node->inputs.at[i]];
        if (value->placement != node->placement || !weir_same_sbp(value->sbp, node->input_sbps[i]))
            return true;
    }
    return false;
}

static weir_id later(weir_id a, weir_id b) {
    return a > b ? a : b;
}

static weir_id place_of(const ordering *work, weir_ids chain) {
    const weir_job *job = work->job;
    const weir_node *head = &job->nodes.at[chain.at[0]];
    bool moves = head->pass == WEIR_PASS_UPDATE || head->op->updates > 0;
    weir_id place = moves ? 0 : chain.at[chain.count - 1];
    WEIR_EACH (const weir_id, id, chain) {
        const weir_node *node = &job->nodes.at[*id];
        if (moves && (work->gathers || needs_boxing(job, node)))
            return job->nodes.count - 1;
        for (int32_t i = 0; i < node->inputs.count; i++) {
            place = later(place, work->made_after[node->inputs.at[i]]);
            if (i < node->op->updates)
                place = later(place, work->read_until[node->inputs.at[i]]);
        }
    }
    return place;
}

weir_error *weir_order_chains(weir_builder *builder, const weir_ids *chains, weir_ids *out) {
    const weir_job *job = builder->job;
    ordering work = {job,
                     builder->params->device && builder->params->device->backend->gathers_updates};
    weir_id *places = NULL, *starts = NULL;
    WEIR_ALLOC(&builder->scratch, work.made_after, job->values.count);
    WEIR_ALLOC(&builder->scratch, work.read_until, job->values.count);
    WEIR_ALLOC(&builder->scratch, places, job->nodes.count);
    WEIR_ALLOC(&builder->scratch, starts, job->nodes.count + 1);
    for (weir_id last = 0; last < job->nodes.count; last++) {
        places[last] = WEIR_NONE;
        if (chains[last].count == 0 || !job->nodes.at[last].op->infer)
            continue;
        weir_id place = places[last] = place_of(&work, chains[last]);
        starts[place + 1]++;
        WEIR_EACH (const weir_id, node, chains[last])
            WEIR_EACH (const weir_id, input, job->nodes.at[*node].inputs)
                work.read_until[*input] = later(work.read_until[*input], place);
        WEIR_EACH (const weir_id, output, job->nodes.at[last].outputs)
            work.made_after[*output] = place;
    }
    // A stable sort by place, so chains in one place keep the job's order.
    for (weir_id place = 0; place < job->nodes.count; place++)
        starts[place + 1] += starts[place];
    *out = (weir_ids){.count = starts[job->nodes.count]};
    WEIR_ALLOC(&builder->scratch, out->at, out->count);
    for (weir_id last = 0; last < job->nodes.count; last++)
        if (places[last] != WEIR_NONE)
            out->at[starts[places[last]]++] = last;
    return NULL;
}
