// Finds where a NaN or an infinity was made, by following what firings read and never by the clock.
//
// The search starts only from harm: a NaN anywhere, or an infinity in an output or an updated
// variable. A -inf that the program supplied, as in a mask, is never the origin.
#include "analysis/findings/non_finite.h"

#include <stdlib.h>

#include "analysis/findings/findings.h"

typedef struct {
    weir_trace *trace;
    int32_t graph;
    weir_arena arena;
    weir_flow flow;
    weir_ids sources; // of the row in hand
    bool *visited;
} search;

static const weir_recorded_stats *row_at(const search *self, weir_id index) {
    return &self->flow.rows.at[index];
}

// A variable has stats only in the steps before which it was written.
static weir_error *add_earlier_variables(search *self) {
    const weir_plan *plan = self->flow.plan;
    WEIR_EACH (const weir_port, variable, plan->job->variables) {
        int64_t step = -1;
        weir_step_stats earlier = {0};
        WEIR_TRY(weir_trace_find_step(self->trace, self->graph, WEIR_NON_FINITE, variable->value,
                                      self->flow.step, true, &step));
        if (step >= 0)
            WEIR_TRY(weir_trace_stats(self->trace, &self->arena, self->graph, variable->value, step,
                                      &earlier));
        WEIR_EACH (const weir_recorded_stats, row, earlier)
            if (row->read && self->flow.of_register[row->reg].count == 0)
                WEIR_TRY(weir_flow_add(&self->arena, &self->flow, *row));
    }
    return NULL;
}

// Loads the row's sources, and merges their stats.
static weir_error *read_sources(search *self, const weir_recorded_stats *row, weir_stats *all) {
    WEIR_TRY(weir_flow_sources(&self->arena, &self->flow, row, &self->sources));
    *all = WEIR_EMPTY_STATS;
    WEIR_EACH (const weir_id, index, self->sources) {
        const weir_stats *stats = &row_at(self, *index)->stats;
        all->nans |= stats->nans;
        all->positive_infinities |= stats->positive_infinities;
        all->negative_infinities |= stats->negative_infinities;
    }
    return NULL;
}

static bool is_given(const search *self, const weir_recorded_stats *row) {
    return row->read || self->flow.plan->tasks.at[row->task].kind == WEIR_TASK_INPUT;
}

static bool is_constant(const search *self, const weir_recorded_stats *row) {
    const weir_task *task = &self->flow.plan->tasks.at[row->task];
    return !is_given(self, row) && task->nodes.count > 0 && task->kind == WEIR_TASK_COMPUTE &&
           self->flow.plan->job->nodes.at[task->nodes.at[0]].inputs.count == 0;
}

static bool makes_infinity(const search *self, const weir_recorded_stats *row,
                           const weir_stats *read) {
    if (read->nans || read->positive_infinities || is_constant(self, row))
        return false;
    return row->stats.positive_infinities ||
           (row->stats.negative_infinities && !read->negative_infinities && !is_given(self, row));
}

// Sets `out` to the first row, among `start` and the infinite ones behind it, that made an
// infinity.
static weir_error *find_infinity(search *self, const weir_recorded_stats *start,
                                 const weir_recorded_stats **out) {
    weir_ids stack = {0};
    WEIR_PUSH(&self->arena, stack, (weir_id)(start - self->flow.rows.at));
    for (*out = NULL; stack.count > 0;) {
        const weir_recorded_stats *row = row_at(self, stack.at[--stack.count]);
        weir_stats read;
        WEIR_TRY(read_sources(self, row, &read));
        if (makes_infinity(self, row, &read) && (!*out || row < *out))
            *out = row;
        WEIR_EACH (const weir_id, index, self->sources)
            if (!self->visited[*index] && weir_stats_non_finite(&row_at(self, *index)->stats)) {
                self->visited[*index] = true;
                WEIR_PUSH(&self->arena, stack, *index);
            }
    }
    return NULL;
}

static weir_error *find_first_nan(search *self, const weir_recorded_stats **out) {
    *out = NULL;
    for (int32_t i = 0; i < self->flow.rows.count && !*out; i++) {
        weir_stats read = {.nans = 1};
        if (row_at(self, i)->stats.nans)
            WEIR_TRY(read_sources(self, row_at(self, i), &read));
        *out = read.nans ? NULL : row_at(self, i);
    }
    return NULL;
}

static weir_error *list_ranks(search *self, weir_non_finite *found) {
    bool *blamed = NULL;
    WEIR_ALLOC(&self->arena, blamed, self->flow.plan->rank_count);
    WEIR_EACH (const weir_recorded_stats, row, self->flow.rows) {
        weir_stats read;
        if (row->value != found->origin->value || !weir_stats_non_finite(&row->stats))
            continue;
        WEIR_TRY(read_sources(self, row, &read));
        blamed[self->flow.plan->tasks.at[row->task].rank] |=
            (row->stats.nans && !read.nans) || makes_infinity(self, row, &read);
    }
    for (int32_t rank = 0; rank < self->flow.plan->rank_count; rank++)
        if (blamed[rank])
            WEIR_PUSH(&self->arena, found->ranks, rank);
    return NULL;
}

static weir_error *search_step(search *self, int64_t step, const bool *leaves,
                               weir_non_finite *out) {
    WEIR_TRY(weir_flow_load(self->trace, &self->arena, self->graph, step, &self->flow));
    WEIR_TRY(add_earlier_variables(self));
    WEIR_ALLOC(&self->arena, self->visited, self->flow.rows.count);
    WEIR_TRY(find_first_nan(self, &out->first_nan));
    if (out->first_nan)
        WEIR_TRY(find_infinity(self, out->first_nan, &out->origin));
    out->origin = out->origin ? out->origin : out->first_nan;
    WEIR_EACH (const weir_recorded_stats, row, self->flow.rows)
        if (!out->origin && leaves[row->value] && weir_stats_non_finite(&row->stats))
            WEIR_TRY(find_infinity(self, row, &out->origin));
    if (!out->origin)
        return NULL;
    out->first_nan = out->first_nan == out->origin ? NULL : out->first_nan;
    out->given = is_given(self, out->origin);
    return list_ranks(self, out);
}

static int compare_steps(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

typedef struct {
    weir_findings made, given;
} origins;

static weir_error *try_step(search *self, int64_t step, const bool *leaves, weir_arena *arena,
                            origins *out) {
    weir_non_finite found = {0};
    weir_finding finding;
    WEIR_TRY(search_step(self, step, leaves, &found));
    if (!found.origin)
        return NULL;
    WEIR_TRY(weir_explain_non_finite(&self->arena, &self->flow, &found, &finding));
    return weir_findings_add(arena, found.given ? &out->given : &out->made, &finding);
}

static weir_error *search_graph(weir_trace *trace, int32_t graph, weir_arena *arena, origins *out) {
    const weir_job *job = weir_trace_describe(trace)->graphs.at[graph].job;
    bool *leaves = NULL; // the values that outlast their step
    int64_t *steps = NULL;
    int32_t count = 1, before = out->made.count + out->given.count;
    WEIR_ALLOC(arena, leaves, job->values.count);
    WEIR_ALLOC(arena, steps, job->values.count + 1);
    WEIR_EACH (const weir_port, output, job->outputs)
        leaves[output->value] = true;
    WEIR_TRY(weir_trace_find_step(trace, graph, WEIR_A_NAN, WEIR_NONE, 0, false, &steps[0]));
    for (weir_id value = 0; value < job->values.count; value++) {
        leaves[value] |= job->values.at[value].replaces != WEIR_NONE;
        if (leaves[value])
            WEIR_TRY(weir_trace_find_step(trace, graph, WEIR_NON_FINITE, value, 0, false,
                                          &steps[count++]));
    }
    qsort(steps, (size_t)count, sizeof *steps, compare_steps);
    for (int32_t i = 0; i < count && out->made.count + out->given.count == before; i++) {
        if (steps[i] < 0 || (i > 0 && steps[i] == steps[i - 1]))
            continue;
        search self = {trace, graph};
        weir_error *error = try_step(&self, steps[i], leaves, arena, out);
        weir_arena_free(&self.arena);
        WEIR_TRY(error);
    }
    return NULL;
}

weir_error *weir_find_non_finite(weir_trace *trace, weir_arena *arena, weir_diagnosis *diagnosis) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    origins found = {0};
    for (int32_t graph = 0; weir_trace_has_stats(trace) && graph < contents->graphs.count; graph++)
        if (contents->graphs.at[graph].plan)
            WEIR_TRY(search_graph(trace, graph, arena, &found));
    // What one graph is given may be what another made.
    const weir_findings *roots = found.made.count > 0 ? &found.made : &found.given;
    WEIR_EACH (const weir_finding, finding, *roots)
        WEIR_PUSH(arena, diagnosis->findings, *finding);
    return NULL;
}
