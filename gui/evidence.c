#include "gui/evidence.h"

// Working values out runs a step again, in this much memory at most unless the user asks.
#define CHEAP_BYTES ((int64_t)128 << 20)

static void add_value(weir_inspected *of, weir_id value) {
    if (value != WEIR_NONE && of->count < WEIR_MOST_INSPECTED)
        of->values[of->count++] = value;
}

static weir_inspected inspected_by(const WeirState *state) {
    const weir_replay *replay = weir_state_replay(state);
    if (!replay)
        return (weir_inspected){0};
    weir_inspected of = {state->graph_index, -1, weir_replay_where(replay).step};
    const weir_job *job = state->graph->job;
    const weir_plan *plan = state->graph->plan;
    weir_pick pick = state->selection[state->view];
    if (state->view == WEIR_VIEW_PLAN) {
        of.rank = state->focus.rank;
        if (pick.wire != WEIR_NONE)
            add_value(&of, plan->registers.at[pick.wire].value);
        else if (pick.item != WEIR_NONE && pick.item < plan->tasks.count &&
                 plan->tasks.at[pick.item].kind != WEIR_TASK_CALL)
            WEIR_EACH (const weir_edge, edge, plan->tasks.at[pick.item].outputs)
                if (of.count == 0)
                    add_value(&of, plan->registers.at[edge->reg].value);
    } else if (pick.wire != WEIR_NONE) {
        add_value(&of, pick.wire);
    } else if (pick.item != WEIR_NONE && pick.item < job->nodes.count) {
        const weir_node *node = &job->nodes.at[pick.item];
        WEIR_EACH (const weir_id, value, node->outputs.count > 0 ? node->outputs : node->inputs)
            add_value(&of, *value);
    }
    return of;
}

static bool is_same(const weir_inspected *a, const weir_inspected *b) {
    return a->graph == b->graph && a->rank == b->rank && a->step == b->step &&
           a->count == b->count && memcmp(a->values, b->values, sizeof a->values) == 0;
}

typedef struct {
    weir_document *document;
    weir_inspected of;
    weir_tensor_facts *facts;
    weir_value_plots *plots;
} request;

static void take_arena(weir_evidence *evidence, weir_arena *own, weir_arena *arena,
                       const weir_error *error) {
    weir_arena_free(own);
    *own = *arena;
    *arena = (weir_arena){0};
    evidence->trouble = error ? weir_arena_strdup(own, weir_error_message(error)) : NULL;
}

static weir_error *fetch(G_GNUC_UNUSED weir_trace *trace, weir_arena *arena, void *question,
                         GCancellable *cancellable) {
    request *asked = question;
    weir_value_request wanted = WEIR_WHOLE_VALUE(asked->of.values[0]);
    wanted.rank = asked->of.rank;
    WEIR_ALLOC(arena, asked->plots, 1);
    weir_arena scratch = {0};
    weir_fetched fetched = {0};
    weir_error *error = weir_document_fetch(asked->document, &scratch, asked->of.graph,
                                            asked->of.step, wanted, cancellable, &fetched);
    if (!error) {
        asked->plots->fidelity = fetched.fidelity;
        asked->plots->note = weir_arena_strdup(arena, fetched.note ? fetched.note : "");
    }
    if (!error && fetched.fidelity != WEIR_MISSING) {
        weir_histogram_of(&fetched.array, &asked->plots->histogram);
        weir_heat_map_of(&fetched.array, &asked->plots->heat_map);
    }
    weir_arena_free(&scratch);
    return error;
}

static void on_fetched(void *asker, void *question, weir_arena *arena, const weir_error *error) {
    weir_evidence *evidence = asker;
    take_arena(evidence, &evidence->plots_arena, arena, error);
    evidence->plots = error ? NULL : ((request *)question)->plots;
    evidence->arrived(evidence->owner);
}

void weir_evidence_fetch(weir_evidence *evidence) {
    request question = {evidence->state->document, evidence->of};
    weir_document_work(question.document, fetch, &question, sizeof question, on_fetched, evidence,
                       &evidence->fetching);
}

static bool is_cheap(const weir_plan *plan) {
    double bytes = 0;
    for (int32_t rank = 0; rank < plan->rank_count; rank++)
        bytes += (double)plan->memory_bytes[rank];
    WEIR_EACH (const weir_register, reg, plan->registers)
        if (reg->kind == WEIR_REGISTER_VARIABLE && weir_meta_known(&reg->meta))
            bytes += (double)weir_meta_bytes(&reg->meta);
    return bytes <= (double)CHEAP_BYTES;
}

static weir_error *read_facts(weir_trace *trace, weir_arena *arena, void *question,
                              G_GNUC_UNUSED GCancellable *cancellable) {
    request *asked = question;
    const weir_inspected *of = &asked->of;
    WEIR_ALLOC(arena, asked->facts, of->count);
    for (int32_t i = 0; i < of->count; i++)
        WEIR_TRY(weir_tensor_facts_read(trace, arena, of->graph, of->values[i], of->rank, of->step,
                                        &asked->facts[i]));
    return NULL;
}

static void on_read(void *asker, void *question, weir_arena *arena, const weir_error *error) {
    weir_evidence *evidence = asker;
    const WeirState *state = evidence->state;
    take_arena(evidence, &evidence->facts_arena, arena, error);
    evidence->facts = error ? NULL : ((request *)question)->facts;
    bool has_plots = evidence->plots && evidence->plots->fidelity != WEIR_MISSING;
    if (!error && !has_plots && !evidence->fetching && state->document->has_values &&
        is_cheap(state->graph->plan))
        weir_evidence_fetch(evidence);
    evidence->arrived(evidence->owner);
}

void weir_evidence_clear(weir_evidence *evidence) {
    weir_cancel(&evidence->reading);
    weir_cancel(&evidence->fetching);
    weir_arena_free(&evidence->facts_arena);
    weir_arena_free(&evidence->plots_arena);
    *evidence = (weir_evidence){evidence->state, evidence->arrived, evidence->owner};
}

void weir_evidence_update(weir_evidence *evidence, guint changes) {
    request question = {evidence->state->document, inspected_by(evidence->state)};
    if ((changes & WEIR_CHANGED_GRAPH) || !is_same(&question.of, &evidence->of))
        weir_evidence_clear(evidence);
    else if (!(changes & WEIR_CHANGED_RECORDING))
        return;
    evidence->of = question.of;
    if (question.of.count > 0)
        weir_document_query(question.document, read_facts, &question, sizeof question, on_read,
                            evidence, &evidence->reading);
}

const weir_tensor_facts *weir_evidence_of(const weir_evidence *evidence, weir_id value) {
    for (int32_t i = 0; evidence->facts && i < evidence->of.count; i++)
        if (evidence->of.values[i] == value)
            return &evidence->facts[i];
    return NULL;
}
