// Compares the logical tensors of one step, in the order of the second job.
//
// Sums in another order round differently, and an op that cancels, or training itself, magnifies
// that past any tolerance. So an op is blamed only if its inputs do not account for its outputs.
#include <inttypes.h>

#include "api/diff/comparison.h"
#include "api/rerun/evaluate.h"
#include "core/job/element.h"
#include "store/tensors.h"

// Tensors are fetched in batches of about this size on each side, each for the price of one step.
#define BATCH_BYTES ((size_t)256 << 20)
// An op's own rounding may be this many times the effect of its inputs'.
#define SLACK 32

// Two tensors that should agree: the results of matching ops, or failing that their inputs.
typedef struct {
    weir_id values[2];
    bool matched;
    weir_distance distance;
    double elements[2]; // where they differ most
} pair;

typedef WEIR_VEC(pair) pairs;

typedef struct {
    weir_comparison *comparison;
    int64_t step;
    weir_arena arena;
    bool *compared[2]; // for each value: it is in a matched pair
} walk;

static const weir_node *producer_of(const weir_side *side, weir_id value) {
    return &side->job->nodes.at[side->job->values.at[value].producer];
}

// A local tensor of a run of several ranks has no one logical value.
static bool is_logical(const weir_side *side, weir_id value) {
    return !side->job->placements.at[side->job->values.at[value].placement].self || !side->shared;
}

static weir_error *add_pair(walk *self, pairs *list, weir_id first, weir_id second, bool matched) {
    const weir_side *sides = self->comparison->sides;
    if (first == WEIR_NONE || !is_logical(&sides[0], first) || !is_logical(&sides[1], second) ||
        !weir_same_meta(&sides[0].job->values.at[first].meta,
                        &sides[1].job->values.at[second].meta))
        return NULL;
    self->compared[0][first] |= matched;
    self->compared[1][second] |= matched;
    WEIR_PUSH(&self->arena, *list, (pair){{first, second}, matched});
    return NULL;
}

// The optimizer adds up its norm stage by stage, so only the totals of two layouts are alike.
static bool is_subtotal(const walk *self, const weir_node *node) {
    return !self->comparison->result->same_layout && node->pass == WEIR_PASS_UPDATE &&
           weir_same_text(node->type, "add");
}

static weir_error *list_pairs(walk *self, pairs *out) {
    const weir_side *sides = self->comparison->sides;
    for (int32_t side = 0; side < 2; side++)
        WEIR_ALLOC(&self->arena, self->compared[side], sides[side].job->values.count);
    for (weir_id id = 0; id < sides[1].job->nodes.count; id++) {
        const weir_node *node = &sides[1].job->nodes.at[id];
        if (sides[1].matches[id] == WEIR_NONE || is_subtotal(self, node))
            continue;
        const weir_node *match = &sides[0].job->nodes.at[sides[1].matches[id]];
        for (int32_t i = 0; i < node->inputs.count && i < match->inputs.count; i++)
            if (!self->compared[1][node->inputs.at[i]] ||
                weir_counterpart(self->comparison, 1, node->inputs.at[i]) != match->inputs.at[i])
                WEIR_TRY(add_pair(self, out, match->inputs.at[i], node->inputs.at[i], false));
        WEIR_EACH (const weir_id, value, node->outputs)
            WEIR_TRY(
                add_pair(self, out, weir_counterpart(self->comparison, 1, *value), *value, true));
    }
    return NULL;
}

static weir_error *fetch(walk *self, weir_arena *arena, int32_t side, weir_ids values,
                         weir_fetched **out) {
    weir_comparison *comparison = self->comparison;
    weir_value_request *requests = NULL;
    WEIR_ALLOC(arena, requests, values.count);
    WEIR_ALLOC(arena, *out, values.count);
    for (int32_t i = 0; i < values.count; i++)
        requests[i] = WEIR_WHOLE_VALUE(values.at[i]);
    WEIR_TRY(weir_rerun_fetch(comparison->sides[side].rerun, arena, comparison->sides[side].graph,
                              self->step, requests, values.count, *out));
    for (int32_t i = 0; i < values.count && !comparison->warned_of_approximation; i++) {
        if ((*out)[i].fidelity != WEIR_APPROXIMATE)
            continue;
        comparison->warned_of_approximation = true;
        WEIR_TRY(weir_comparison_warn(
            comparison, "approximate-values", self->step,
            weir_arena_printf(comparison->arena, "The values of the %s run are %s.",
                              side ? "second" : "first", (*out)[i].note)));
    }
    return NULL;
}

static double tolerance_for(const weir_comparison *self, weir_dtype dtype) {
    if (!weir_dtype_is_float(dtype))
        return 0;
    if (self->params->tolerance > 0)
        return self->params->tolerance;
    return dtype == WEIR_F64 ? 1e-9 : dtype == WEIR_F32 ? 1e-4 : 3e-2;
}

static const weir_meta *meta_of(const walk *self, const pair *each) {
    return &self->comparison->sides[1].job->values.at[each->values[1]].meta;
}

// Of the tensors that a pass over `each` needs on one side: itself, or its op's inputs.
static weir_ids needed_by(const walk *self, pair *each, int32_t side, bool inputs) {
    if (!inputs)
        return (weir_ids){&each->values[side], 1};
    const weir_node *node = producer_of(&self->comparison->sides[side], each->values[side]);
    return each->matched ? node->inputs : (weir_ids){0};
}

// Fetches for as many pairs from `first` on as make a batch, and says where that ends.
static weir_error *fetch_batch(walk *self, weir_arena *arena, pairs list, int32_t first,
                               bool inputs, weir_fetched **fetched, int32_t *end) {
    weir_ids values[2] = {0};
    size_t bytes = 0;
    for (*end = first; *end < list.count && bytes < 2 * BATCH_BYTES; ++*end)
        for (int32_t side = 0; side < 2; side++) {
            weir_ids needed = needed_by(self, &list.at[*end], side, inputs);
            WEIR_EACH (const weir_id, value, needed) {
                WEIR_PUSH(arena, values[side], *value);
                bytes +=
                    weir_meta_bytes(&self->comparison->sides[side].job->values.at[*value].meta);
            }
        }
    WEIR_TRY(fetch(self, arena, 0, values[0], &fetched[0]));
    return fetch(self, arena, 1, values[1], &fetched[1]);
}

static weir_error *measure_batch(walk *self, weir_arena *arena, pairs list, int32_t *next,
                                 pairs *differing) {
    weir_fetched *fetched[2];
    int32_t first = *next;
    WEIR_TRY(fetch_batch(self, arena, list, first, false, fetched, next));
    for (int32_t i = 0; i < *next - first; i++) {
        pair each = list.at[first + i];
        const weir_meta *meta = meta_of(self, &each);
        if (fetched[0][i].fidelity == WEIR_MISSING || fetched[1][i].fidelity == WEIR_MISSING)
            continue;
        self->comparison->compared_any = true;
        each.distance =
            weir_distance_between(meta, fetched[0][i].array.data, fetched[1][i].array.data);
        if (each.distance.largest <=
            tolerance_for(self->comparison, meta->dtype) * each.distance.scale)
            continue;
        for (int32_t side = 0; side < 2; side++)
            each.elements[side] =
                weir_load_real(meta->dtype, fetched[side][i].array.data, each.distance.where);
        WEIR_PUSH(&self->arena, *differing, each);
    }
    return NULL;
}

// The ops behind a value that were not compared, back to tensors that were.
typedef struct {
    weir_id first; // the likeliest to be at fault
    bool drifted;  // some tensor that they start from has
} blind_spot;

// The lowest is the likeliest: a misfit, then an op that computes, then a source; each in job
// order.
static int64_t suspicion(const weir_side *side, weir_id id) {
    const weir_node *node = &side->job->nodes.at[id];
    if (side->misfits && side->misfits[id])
        return id;
    if (weir_node_converts(side->job, node))
        return INT64_MAX;
    return id + (int64_t)side->job->nodes.count * (node->inputs.count > 0 ? 1 : 2);
}

static weir_error *look_behind(walk *self, weir_arena *arena, int32_t side, weir_ids values,
                               blind_spot *out) {
    const weir_comparison *comparison = self->comparison;
    const weir_job *job = comparison->sides[side].job;
    weir_ids stack = {0};
    bool *seen = NULL;
    WEIR_ALLOC(arena, seen, job->values.count);
    WEIR_EACH (const weir_id, value, values)
        WEIR_PUSH(arena, stack, *value);
    *out = (blind_spot){WEIR_NONE};
    while (stack.count > 0) {
        weir_id value = stack.at[--stack.count], id = job->values.at[value].producer;
        if (self->compared[side][value])
            out->drifted |=
                comparison->drifted[side ? value : weir_counterpart(comparison, 0, value)];
        if (self->compared[side][value] || seen[value])
            continue;
        seen[value] = true;
        if (suspicion(&comparison->sides[side], id) <
            (out->first == WEIR_NONE ? INT64_MAX : suspicion(&comparison->sides[side], out->first)))
            out->first = id;
        WEIR_EACH (const weir_id, input, job->nodes.at[id].inputs)
            WEIR_PUSH(arena, stack, *input);
    }
    return NULL;
}

// For tensors whose own op cannot be tried again. Sets `node` unless drift accounts for them.
static weir_error *blame_unseen(walk *self, weir_arena *arena, pair *each, weir_departure *found) {
    blind_spot spots[2];
    for (int32_t side = 0; side < 2; side++)
        WEIR_TRY(look_behind(self, arena, side, needed_by(self, each, side, each->matched),
                             &spots[side]));
    if (spots[0].drifted || spots[1].drifted)
        return NULL;
    const weir_side *first = &self->comparison->sides[0];
    bool first_misfits =
        spots[0].first != WEIR_NONE && first->misfits && first->misfits[spots[0].first];
    found->side =
        first_misfits || (spots[1].first == WEIR_NONE && spots[0].first != WEIR_NONE) ? 0 : 1;
    found->node = spots[found->side].first;
    if (found->node == WEIR_NONE)
        found->node = self->comparison->sides[1].job->values.at[each->values[1]].producer;
    return NULL;
}

// Gathers the op's inputs if it is the same op of Weir's on both sides, and they are all there.
static bool can_try(const walk *self, const pair *each, weir_fetched *const *fetched,
                    const void **inputs) {
    const weir_comparison *comparison = self->comparison;
    const weir_node *nodes[] = {producer_of(&comparison->sides[0], each->values[0]),
                                producer_of(&comparison->sides[1], each->values[1])};
    int32_t count = nodes[1]->inputs.count;
    if (!each->matched || !nodes[1]->op || nodes[1]->op != nodes[0]->op || count == 0 ||
        count != nodes[0]->inputs.count || weir_node_converts(comparison->sides[1].job, nodes[1]))
        return false;
    for (int32_t i = 0; i < 2 * count; i++) {
        const weir_fetched *input = &fetched[i / count][i % count];
        if (input->fidelity == WEIR_MISSING ||
            !weir_same_meta(&input->array.meta, &fetched[1][i % count].array.meta))
            return false;
        inputs[i] = input->array.data;
    }
    return true;
}

static weir_error *explain(walk *self, weir_arena *arena, pair *each, weir_fetched *const *fetched,
                           weir_departure *found) {
    weir_comparison *comparison = self->comparison;
    const weir_side *second = &comparison->sides[1];
    const weir_value *value = &second->job->values.at[each->values[1]];
    const void **inputs = NULL;
    WEIR_ALLOC(arena, inputs, 2 * producer_of(second, each->values[1])->inputs.count);
    if (value->replaced_by != WEIR_NONE && comparison->drifted[value->replaced_by])
        return NULL;
    if (!can_try(self, each, fetched, inputs))
        return blame_unseen(self, arena, each, found);
    weir_recorded_call call;
    double expected = 0;
    WEIR_TRY(weir_trace_call_of_step(second->trace, second->plan->tasks.at[0].rank, second->graph,
                                     self->step, &call));
    if (!comparison->host)
        WEIR_TRY(weir_open_host_device(&comparison->host));
    WEIR_TRY(weir_expected_distance(arena, comparison->host, second->job, each->values[1],
                                    call.event.training_step, inputs, &expected));
    if (each->distance.largest > SLACK * expected)
        found->node = value->producer;
    return NULL;
}

static weir_error *report(walk *self, const pair *each, weir_departure *found) {
    weir_arena *arena = self->comparison->arena;
    const weir_meta *meta = meta_of(self, each);
    weir_label where =
        weir_meta_elements(meta) > 1
            ? weir_label_printf(" at %s", weir_index_label(meta, each->distance.where).chars)
            : (weir_label){""};
    WEIR_NEED(found->expected = weir_arena_printf(arena, "%.7g%s", each->elements[0], where.chars));
    WEIR_NEED(found->actual = weir_arena_printf(arena, "%.7g%s", each->elements[1], where.chars));
    WEIR_NEED(found->how = weir_arena_printf(arena, "expected %.7g, got %.7g%s", each->elements[0],
                                             each->elements[1], where.chars));
    return weir_report_departure(self->comparison, found);
}

static weir_error *note_drift(walk *self, const pair *each) {
    weir_comparison *comparison = self->comparison;
    comparison->drifted[each->values[1]] = true;
    if (comparison->warned_of_drift)
        return NULL;
    comparison->warned_of_drift = true;
    return weir_comparison_warn(
        comparison, "rounding-drift", self->step,
        weir_arena_printf(comparison->arena,
                          "From `%s` at step %" PRId64
                          " on, some tensors differ by more than the tolerance, but only as far as "
                          "the rounding of their inputs explains.",
                          comparison->sides[1].job->values.at[each->values[1]].name, self->step));
}

static weir_error *explain_batch(walk *self, weir_arena *arena, pairs list, int32_t *next) {
    weir_fetched *fetched[2];
    int32_t first = *next;
    WEIR_TRY(fetch_batch(self, arena, list, first, true, fetched, next));
    for (pair *each = list.at + first; each < list.at + *next; each++) {
        weir_departure found = {self->step, 1, WEIR_NONE, each->values[1], WEIR_NONE};
        weir_arena scratch = {0};
        weir_error *error = explain(self, &scratch, each, fetched, &found);
        weir_arena_free(&scratch);
        WEIR_TRY(error);
        if (found.node != WEIR_NONE)
            return report(self, each, &found);
        WEIR_TRY(note_drift(self, each));
        for (int32_t side = 0; side < 2; side++)
            fetched[side] += needed_by(self, each, side, true).count;
    }
    return NULL;
}

static weir_error *compare(walk *self) {
    weir_comparison *comparison = self->comparison;
    pairs all = {0}, differing = {0};
    weir_error *error = list_pairs(self, &all);
    for (int32_t next = 0; !error && next < all.count;) {
        weir_arena arena = {0};
        error = measure_batch(self, &arena, all, &next, &differing);
        weir_arena_free(&arena);
    }
    // An update's drift is its variable's in the next step.
    for (weir_id value = 0; value < comparison->sides[1].job->values.count; value++)
        comparison->drifted[value] &=
            comparison->sides[1].job->values.at[value].replaces != WEIR_NONE;
    for (int32_t next = 0;
         !error && next < differing.count && comparison->result->diagnosis.findings.count == 0;) {
        weir_arena arena = {0};
        error = explain_batch(self, &arena, differing, &next);
        weir_arena_free(&arena);
    }
    return error;
}

weir_error *weir_compare_values(weir_comparison *self, int64_t step) {
    if (!self->drifted)
        WEIR_ALLOC(self->arena, self->drifted, self->sides[1].job->values.count);
    walk work = {self, step};
    weir_error *error = compare(&work);
    weir_arena_free(&work.arena);
    return error;
}
