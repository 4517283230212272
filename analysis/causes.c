#include "analysis/causes.h"

typedef struct {
    weir_trace *trace;
    weir_arena *arena;
    int32_t graph;
    weir_timing *timing;
    const weir_step *step;
    weir_cause *causes;
    weir_id *absentees; // for each firing: a task that never entered its meeting, or WEIR_NONE
} finder;

static const weir_task *task_of(const finder *self, int32_t firing) {
    return &self->step->plan->tasks.at[self->step->firings.at[firing].task];
}

// Of a firing of any step. One that was trimmed or lost counts as having ended at 0.
static weir_error *look_up(const finder *self, weir_id stream, int64_t sequence,
                           weir_recorded_firing *out) {
    bool begun = self->step->progress && sequence < self->step->progress[stream].begun;
    *out = (weir_recorded_firing){sequence, 0, begun || sequence < 0 ? 0 : -1};
    if (!begun || sequence < 0)
        return NULL;
    weir_recorded_firings found;
    WEIR_TRY(weir_trace_firings(self->trace, self->arena, self->graph, stream, sequence,
                                sequence + 1, &found));
    if (found.count > 0)
        *out = found.at[0];
    return NULL;
}

// Looks for the condition on a firing that was met last, or one that never was.
typedef struct {
    const finder *self;
    weir_id stream;
    int64_t ordinal;
    int64_t met_ns; // -1 if never
    weir_need need;
    int32_t releaser;
    weir_error *error;
} release_search;

static bool weigh_condition(const weir_condition *condition, void *data) {
    release_search *search = data;
    const weir_step *step = search->self->step;
    weir_id other = condition->need.task;
    int64_t n = weir_releasing_firing(condition, search->ordinal);
    if (n < 0)
        return true;
    int32_t releaser = WEIR_NONE;
    weir_recorded_firing times = {.end_ns = -1};
    if (n < INT64_MAX) {
        const weir_task *task = &step->plan->tasks.at[other];
        bool earlier = n / task->firings_per_step < step->number;
        releaser = weir_step_find(step, other, n);
        // The stream's own order has seen to those that do not overlap.
        if (task->stream == search->stream && !task->overlaps && (earlier || releaser != WEIR_NONE))
            return true;
        if (releaser != WEIR_NONE)
            times.end_ns = step->firings.at[releaser].end_ns;
        else if (earlier)
            search->error =
                look_up(search->self, task->stream, weir_step_sequence(step, other, n), &times);
    }
    if (times.end_ns < 0 || times.end_ns > search->met_ns) {
        search->met_ns = times.end_ns;
        search->need = condition->need;
        search->releaser = releaser;
    }
    return !search->error && search->met_ns >= 0;
}

static weir_error *search_release(const finder *self, weir_id task, int64_t ordinal,
                                  release_search *out) {
    const weir_plan *plan = self->step->plan;
    *out = (release_search){self, plan->tasks.at[task].stream, ordinal, .releaser = WEIR_NONE};
    weir_task_conditions(plan, task, weigh_condition, out);
    return out->error;
}

static int32_t process_of(const finder *self, int32_t firing) {
    return self->step->progress ? self->step->progress[task_of(self, firing)->stream].process : 0;
}

static int64_t duration_of(const weir_replay_event *firing) {
    return firing->end_ns - firing->start_ns;
}

// The nth meeting of these members.
static void settle_meeting(finder *self, const weir_ids *members, int64_t n) {
    const weir_replay_event *firings = self->step->firings.at;
    int32_t latest = WEIR_NONE, briefest = WEIR_NONE;
    weir_id absentee = WEIR_NONE;
    bool one_clock = true;
    WEIR_EACH (const weir_id, member, *members) {
        int32_t index = weir_step_find(self->step, *member, n);
        absentee = index == WEIR_NONE && absentee == WEIR_NONE ? *member : absentee;
        if (index == WEIR_NONE || firings[index].inferred)
            continue;
        one_clock &= latest == WEIR_NONE || process_of(self, index) == process_of(self, latest);
        if (latest == WEIR_NONE || firings[index].start_ns > firings[latest].start_ns)
            latest = index;
        if (firings[index].end_ns >= 0 &&
            (briefest == WEIR_NONE ||
             duration_of(&firings[index]) < duration_of(&firings[briefest])))
            briefest = index;
    }
    WEIR_EACH (const weir_id, member, *members) {
        int32_t index = weir_step_find(self->step, *member, n);
        if (index == WEIR_NONE || firings[index].inferred)
            continue;
        self->absentees[index] = absentee;
        if (firings[index].end_ns < 0)
            continue;
        int64_t duration = duration_of(&firings[index]);
        int64_t waited = one_clock ? firings[latest].start_ns - firings[index].start_ns
                                   : duration - duration_of(&firings[briefest]);
        self->causes[index].waited_ns = waited < duration ? waited : duration;
        self->causes[index].last_in = waited == 0 ? index : one_clock ? latest : briefest;
    }
}

static void settle_meetings(finder *self) {
    const weir_plan *plan = self->step->plan;
    WEIR_EACH (const weir_meeting, meeting, plan->meetings) {
        int64_t count =
            meeting->members.count ? plan->tasks.at[meeting->members.at[0]].firings_per_step : 0;
        for (int64_t i = 0; i < count; i++)
            settle_meeting(self, &meeting->members, self->step->number * count + i);
    }
}

static weir_error *add_wait(finder *self, weir_timed_wait wait) {
    if (wait.end_ns >= 0 && wait.end_ns <= wait.start_ns)
        return NULL;
    int64_t *sum = &self->timing->task_waiting_ns[wait.task];
    if (wait.end_ns >= 0 && __builtin_add_overflow(*sum, wait.end_ns - wait.start_ns, sum))
        *sum = INT64_MAX;
    WEIR_PUSH(self->arena, self->timing->waits, wait);
    return NULL;
}

static weir_error *add_wait_for_peer(finder *self, int32_t index) {
    const weir_replay_event *firing = &self->step->firings.at[index];
    const weir_cause *cause = &self->causes[index];
    weir_timed_wait wait = {firing->task,
                            index,
                            firing->start_ns,
                            -1,
                            .need = {WEIR_NEEDS_PEER, self->absentees[index], WEIR_NONE},
                            .releaser = WEIR_NONE};
    if (firing->end_ns >= 0) {
        wait.end_ns = firing->start_ns + cause->waited_ns;
        wait.need.task = self->step->firings.at[cause->last_in].task;
        wait.releaser = cause->last_in;
    }
    return wait.need.task == WEIR_NONE || task_of(self, index)->overlaps ? NULL
                                                                         : add_wait(self, wait);
}

// `free_ns` is when its stream could have gone on to it.
static weir_error *explain_start(finder *self, int32_t index, int64_t free_ns) {
    const weir_replay_event *firing = &self->step->firings.at[index];
    const weir_task *task = task_of(self, index);
    weir_cause *cause = &self->causes[index];
    if (index > self->step->first[task->stream]) {
        cause->after = index - 1;
        cause->after_beginning = task_of(self, index - 1)->overlaps;
    }
    release_search found;
    WEIR_TRY(search_release(self, firing->task, weir_step_ordinal(self->step, index), &found));
    bool held = found.met_ns > free_ns || (cause->after == WEIR_NONE &&
                                           found.releaser != WEIR_NONE && found.met_ns == free_ns);
    if (!held || firing->inferred)
        return NULL;
    cause->after = found.releaser;
    cause->after_beginning = false;
    int64_t span_start = self->timing->ranks[task->rank].start_ns;
    // A call waits for the steps before its own.
    int64_t since = free_ns > span_start || task->kind == WEIR_TASK_CALL ? free_ns : span_start;
    return add_wait(self, (weir_timed_wait){firing->task, index, since, firing->start_ns,
                                            found.need, found.releaser});
}

// For a stream that stopped before the firing at this position.
static weir_error *explain_stop(finder *self, const weir_stream *stream, int32_t position,
                                int64_t free_ns) {
    weir_id task = stream->firings.at[position].task;
    int64_t n = self->step->number * self->step->plan->tasks.at[task].firings_per_step;
    for (int32_t i = 0; i < position; i++)
        n += stream->firings.at[i].task == task;
    release_search found;
    WEIR_TRY(search_release(self, task, n, &found));
    if (found.met_ns >= 0)
        return NULL;
    return add_wait(self, (weir_timed_wait){task, WEIR_NONE, free_ns, -1, found.need, WEIR_NONE});
}

// When a stream may go on after a firing; -1 if never.
static int64_t free_after(const weir_task *task, int64_t start_ns, int64_t end_ns) {
    return task->overlaps ? start_ns : end_ns;
}

// `rested_ns` is raised to when the stream's rank last worked before the step.
static weir_error *explain_stream(finder *self, weir_id id, int64_t *rested_ns) {
    const weir_step *step = self->step;
    const weir_stream *stream = &step->plan->streams.at[id];
    int64_t begun = step->progress ? step->progress[id].begun : 0;
    if (stream->firings.count == 0 || begun / stream->firings.count < step->number)
        return NULL;
    const weir_task *last =
        &step->plan->tasks.at[stream->firings.at[stream->firings.count - 1].task];
    weir_recorded_firing before;
    WEIR_TRY(look_up(self, id, step->number * stream->firings.count - 1, &before));
    if (last->kind != WEIR_TASK_CALL && before.end_ns > *rested_ns)
        *rested_ns = before.end_ns;
    int64_t free_ns = free_after(last, before.start_ns, before.end_ns);
    for (int32_t index = step->first[id]; index < step->first[id + 1]; index++) {
        const weir_replay_event *firing = &step->firings.at[index];
        WEIR_TRY(explain_start(self, index, free_ns < 0 ? firing->start_ns : free_ns));
        if (task_of(self, index)->meeting != WEIR_NONE)
            WEIR_TRY(add_wait_for_peer(self, index));
        free_ns = free_after(task_of(self, index), firing->start_ns, firing->end_ns);
    }
    int32_t position = step->first[id + 1] - step->first[id];
    return position < stream->firings.count && free_ns >= 0
               ? explain_stop(self, stream, position, free_ns)
               : NULL;
}

weir_error *weir_find_causes(weir_trace *trace, weir_arena *arena, int32_t graph,
                             weir_timing *timing, int64_t *rested_ns, weir_cause **out) {
    const weir_step *step = &timing->step;
    const weir_plan *plan = step->plan;
    finder self = {trace, arena, graph, timing, step};
    WEIR_ALLOC(arena, self.causes, step->firings.count);
    WEIR_ALLOC(arena, self.absentees, step->firings.count);
    for (int32_t index = 0; index < step->firings.count; index++) {
        self.causes[index] = (weir_cause){.after = WEIR_NONE, .last_in = index};
        self.absentees[index] = WEIR_NONE;
    }
    settle_meetings(&self);
    for (weir_id id = 0; id < plan->streams.count; id++)
        WEIR_TRY(explain_stream(&self, id, &rested_ns[plan->streams.at[id].rank]));
    *out = self.causes;
    return NULL;
}
