#include "analysis/stepping.h"

#include "store/tensors.h"

typedef struct {
    weir_replay *replay;
    weir_trace *trace;
    int32_t graph;
    const weir_plan *plan;
    weir_breakpoints list;
    bool backwards;
} journey;

static bool has_kind(weir_breakpoints list, weir_break_kind kind) {
    WEIR_EACH (const weir_breakpoint, point, list)
        if (point->kind == kind)
            return true;
    return false;
}

static int32_t next_beginning(const weir_replay_position *at, int32_t event) {
    while (event < at->event_count && at->events[event].ends)
        event++;
    return event;
}

// Files a stop just before the first firing that begins after this one has ended.
static void mark_after(const journey *self, const weir_replay_position *at, weir_break_kind kind,
                       weir_id task, int32_t micro_batch, int32_t end, weir_stop *stops) {
    int32_t breakpoint = weir_break_after(self->list, kind, self->plan, task, at->step);
    weir_stop *stop = &stops[next_beginning(at, end)];
    if (breakpoint != WEIR_NONE && stop->breakpoint == WEIR_NONE)
        *stop = (weir_stop){breakpoint, task, micro_batch, at->step};
}

static weir_error *mark_non_finite(const journey *self, weir_arena *arena,
                                   const weir_replay_position *at, weir_stop *stops) {
    weir_step_stats rows;
    weir_ids *harmed = NULL; // for each task, the micro-batches
    WEIR_TRY(weir_trace_stats(self->trace, arena, self->graph, WEIR_NONE, at->step, &rows));
    WEIR_ALLOC(arena, harmed, self->plan->tasks.count);
    WEIR_EACH (const weir_recorded_stats, row, rows)
        if (!row->read && weir_stats_harmful(&row->stats))
            WEIR_PUSH(arena, harmed[row->task], row->micro_batch);
    for (int32_t i = 0; i < at->event_count; i++)
        WEIR_EACH (const int32_t, micro_batch, harmed[at->events[i].task])
            if (at->events[i].ends && at->events[i].micro_batch == *micro_batch)
                mark_after(self, at, WEIR_BREAK_NON_FINITE, at->events[i].task, *micro_batch, i,
                           stops);
    return NULL;
}

static bool makes(const weir_plan *plan, weir_id id, const weir_meta_change *change) {
    const weir_task *task = &plan->tasks.at[id];
    bool has_node = false;
    WEIR_EACH (const weir_id, node, task->nodes)
        has_node |= *node == plan->job->values.at[change->value].producer;
    return has_node && task->rank == change->rank &&
           (task->kind == WEIR_TASK_COMPUTE || task->kind == WEIR_TASK_INPUT);
}

// A refused call has no firing, and came before all those of its step.
static weir_error *mark_meta_changes(const journey *self, weir_arena *arena,
                                     const weir_replay_position *at, weir_stop *stops) {
    weir_meta_changes changes;
    WEIR_TRY(weir_trace_meta_changes(self->trace, arena, self->graph, at->step, &changes));
    WEIR_EACH (const weir_meta_change, change, changes) {
        for (weir_id task = 0; change->rejected && task < self->plan->tasks.count; task++)
            if (makes(self->plan, task, change))
                mark_after(self, at, WEIR_BREAK_META_CHANGE, task, 0, 0, stops);
        for (int32_t i = 0; !change->rejected && i < at->event_count; i++)
            if (at->events[i].ends && at->events[i].micro_batch == change->micro_batch &&
                makes(self->plan, at->events[i].task, change))
                mark_after(self, at, WEIR_BREAK_META_CHANGE, at->events[i].task,
                           change->micro_batch, i, stops);
    }
    return NULL;
}

// Looks at the places of the replay's step beyond `from`, and goes to the first that is a stop.
static weir_error *search_step(const journey *self, weir_arena *arena, int32_t from,
                               weir_stop *out) {
    weir_replay_position at = weir_replay_where(self->replay);
    weir_stop *stops = NULL; // for each number of events applied
    WEIR_ALLOC(arena, stops, at.event_count + 1);
    for (int32_t i = 0; i <= at.event_count; i++)
        stops[i] = WEIR_NO_STOP;
    if (has_kind(self->list, WEIR_BREAK_NON_FINITE))
        WEIR_TRY(mark_non_finite(self, arena, &at, stops));
    if (has_kind(self->list, WEIR_BREAK_META_CHANGE))
        WEIR_TRY(mark_meta_changes(self, arena, &at, stops));
    int32_t by = self->backwards ? -1 : 1;
    for (int32_t i = from + by; i >= 0 && i <= at.event_count; i += by) {
        *out = stops[i];
        if (out->breakpoint == WEIR_NONE && i < at.event_count && !at.events[i].ends)
            *out = (weir_stop){
                weir_break_before(self->list, self->plan, at.events[i].task, at.step, i == 0),
                at.events[i].task, at.events[i].micro_batch, at.step};
        if (out->breakpoint != WEIR_NONE)
            return weir_replay_seek(self->replay, at.step, i);
    }
    *out = WEIR_NO_STOP;
    return NULL;
}

static bool can_apply(const journey *self, const weir_breakpoint *point, int64_t step) {
    weir_breakpoints alone = {(weir_breakpoint *)point, 1};
    for (weir_id task = 0; task < self->plan->tasks.count; task++)
        if (weir_break_before(alone, self->plan, task, step, true) != WEIR_NONE)
            return true;
    return false;
}

// Moves `step` to the nearest, from itself on, in which a breakpoint may apply; or to -1.
static weir_error *find_step(const journey *self, int64_t *step) {
    int64_t from = *step;
    *step = -1;
    WEIR_EACH (const weir_breakpoint, point, self->list) {
        int64_t found = -1;
        if (point->step >= 0)
            found =
                (self->backwards ? point->step <= from : point->step >= from) ? point->step : -1;
        else if (point->kind == WEIR_BREAK_NON_FINITE || point->kind == WEIR_BREAK_META_CHANGE)
            WEIR_TRY(weir_trace_find_step(self->trace, self->graph,
                                          point->kind == WEIR_BREAK_NON_FINITE ? WEIR_HARM
                                                                               : WEIR_CHANGED_META,
                                          WEIR_NONE, from, self->backwards, &found));
        else if (can_apply(self, point, from))
            found = from;
        if (found >= 0 && (*step < 0 || (self->backwards ? found > *step : found < *step)))
            *step = found;
    }
    return NULL;
}

weir_error *weir_replay_run_to(weir_replay *replay, weir_trace *trace, int32_t graph,
                               weir_breakpoints list, bool backwards, weir_stop *out) {
    journey self = {replay, trace, graph, weir_replay_machine(replay)->plan, list, backwards};
    weir_replay_position at = weir_replay_where(replay);
    int64_t first = weir_replay_first_step(replay), end = weir_replay_steps(replay);
    int32_t from = backwards ? at.applied : next_beginning(&at, at.applied);
    for (int64_t step = at.step;;) {
        weir_arena arena = {0};
        weir_error *error = search_step(&self, &arena, from, out);
        weir_arena_free(&arena);
        if (error || out->breakpoint != WEIR_NONE)
            return error;
        step += backwards ? -1 : 1;
        if (step >= first && step < end)
            WEIR_TRY(find_step(&self, &step));
        if (step < first || step >= end)
            return weir_replay_seek(replay, backwards ? first : end - 1, backwards ? 0 : INT32_MAX);
        WEIR_TRY(weir_replay_seek(replay, step, 0));
        from = backwards ? weir_replay_where(replay).event_count + 1 : -1;
    }
}
