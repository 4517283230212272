#include "analysis/timing.h"

#include <stdlib.h>

#include "analysis/causes.h"

static const weir_task *task_of(const weir_step *step, int32_t firing) {
    return &step->plan->tasks.at[step->firings.at[firing].task];
}

// Calls run ahead of the work, and the times of a firing that was lost are a guess.
static bool is_timed(const weir_step *step, int32_t firing) {
    return task_of(step, firing)->kind != WEIR_TASK_CALL && !step->firings.at[firing].inferred;
}

static int64_t last_seen(const weir_replay_event *firing) {
    return firing->end_ns < 0 ? firing->start_ns : firing->end_ns;
}

// Also finds the firing that each rank ended the step with.
static void measure_spans(weir_timing *timing, int32_t *finals) {
    const weir_step *step = &timing->step;
    for (int32_t rank = 0; rank < step->plan->rank_count; rank++)
        finals[rank] = WEIR_NONE;
    for (int32_t index = 0; index < step->firings.count; index++) {
        if (!is_timed(step, index))
            continue;
        const weir_replay_event *firing = &step->firings.at[index];
        int32_t rank = task_of(step, index)->rank;
        weir_rank_timing *span = &timing->ranks[rank];
        if (finals[rank] == WEIR_NONE || firing->start_ns < span->start_ns)
            span->start_ns = firing->start_ns;
        if (last_seen(firing) >= span->end_ns) {
            span->end_ns = last_seen(firing);
            finals[rank] = index;
        }
    }
}

// A receive may be posted while its rank is still at work on the step before. That is no waiting,
// so the span starts when that work ends, or when its own begins.
static void clip_spans(weir_timing *timing, int64_t *rested_ns) {
    const weir_step *step = &timing->step;
    for (int32_t index = 0; index < step->firings.count; index++) {
        const weir_task *task = task_of(step, index);
        if (is_timed(step, index) && task->meeting == WEIR_NONE &&
            step->firings.at[index].start_ns < rested_ns[task->rank])
            rested_ns[task->rank] = step->firings.at[index].start_ns;
    }
    for (int32_t rank = 0; rank < step->plan->rank_count; rank++) {
        weir_rank_timing *span = &timing->ranks[rank];
        if (rested_ns[rank] > span->start_ns)
            span->start_ns = rested_ns[rank] < span->end_ns ? rested_ns[rank] : span->end_ns;
        else if (rested_ns[rank] > 0)
            span->idle_before_ns = span->start_ns - rested_ns[rank];
    }
}

static weir_error *pair_transfers(weir_arena *arena, weir_timing *timing) {
    const weir_step *step = &timing->step;
    for (int32_t index = 0; index < step->firings.count; index++) {
        const weir_task *task = task_of(step, index);
        if (task->meeting == WEIR_NONE ||
            (task->kind != WEIR_TASK_SEND && task->kind != WEIR_TASK_RECEIVE))
            continue;
        int32_t other = WEIR_NONE;
        WEIR_EACH (const weir_id, member, step->plan->meetings.at[task->meeting].members)
            if (*member != step->firings.at[index].task)
                other = weir_step_find(step, *member, weir_step_ordinal(step, index));
        if (task->kind == WEIR_TASK_SEND)
            WEIR_PUSH(arena, timing->transfers, (weir_transfer){task->meeting, index, other});
        else if (other == WEIR_NONE)
            WEIR_PUSH(arena, timing->transfers, (weir_transfer){task->meeting, other, index});
    }
    return NULL;
}

// The beginning of firing n is moment 2n, and its end is moment 2n + 1. Each follows from one
// other.
typedef struct {
    int32_t before; // WEIR_NONE at the start of a path
    int64_t since_ns;
} moment_link;

static moment_link link_of(const weir_step *step, const weir_cause *causes, int32_t moment) {
    const weir_replay_event *firing = &step->firings.at[moment / 2];
    const weir_cause *cause = &causes[moment / 2];
    if (moment % 2)
        return (moment_link){2 * cause->last_in,
                             last_seen(firing) - firing->start_ns - cause->waited_ns};
    if (cause->after == WEIR_NONE || !is_timed(step, cause->after))
        return (moment_link){WEIR_NONE, 0};
    const weir_replay_event *before = &step->firings.at[cause->after];
    int64_t gap =
        firing->start_ns - (cause->after_beginning ? before->start_ns : last_seen(before));
    return (moment_link){2 * cause->after + !cause->after_beginning, gap > 0 ? gap : 0};
}

typedef struct {
    bool seen;
    int32_t links; // on its path
    int64_t length_ns;
} moment_depth;

// Each moment is measured once. A loop, which only a damaged trace has, is cut where it closes.
static void measure_path(const weir_step *step, const weir_cause *causes, int32_t end,
                         moment_depth *depths, int32_t *stack) {
    int32_t count = 0;
    for (int32_t at = end; at != WEIR_NONE && !depths[at].seen;
         at = link_of(step, causes, at).before) {
        depths[at].seen = true;
        stack[count++] = at;
    }
    while (count > 0) {
        int32_t at = stack[--count];
        moment_link link = link_of(step, causes, at);
        moment_depth before = link.before == WEIR_NONE ? (moment_depth){0} : depths[link.before];
        depths[at].links = before.links + 1;
        if (__builtin_add_overflow(before.length_ns, link.since_ns, &depths[at].length_ns))
            depths[at].length_ns = INT64_MAX;
    }
}

// Paths that join have one start, so the longest ends last, whatever the ranks' clocks say.
static weir_error *trace_critical_path(weir_arena *arena, weir_timing *timing,
                                       const weir_cause *causes, const int32_t *finals) {
    const weir_step *step = &timing->step;
    moment_depth *depths;
    int32_t *stack, end = WEIR_NONE;
    WEIR_ALLOC(arena, depths, 2 * step->firings.count);
    WEIR_ALLOC(arena, stack, 2 * step->firings.count);
    for (int32_t rank = 0; rank < step->plan->rank_count; rank++) {
        if (finals[rank] == WEIR_NONE)
            continue;
        int32_t moment = 2 * finals[rank] + 1;
        measure_path(step, causes, moment, depths, stack);
        end = end == WEIR_NONE || depths[moment].length_ns > depths[end].length_ns ? moment : end;
    }
    if (end == WEIR_NONE)
        return NULL;
    timing->critical_ns = depths[end].length_ns;
    int32_t count = depths[end].links;
    for (int32_t i = count - 1, at = end; i >= 0; i--, at = link_of(step, causes, at).before)
        stack[i] = at;
    for (int32_t i = 0; i < count; i++) {
        if (i == 0 || stack[i] / 2 != stack[i - 1] / 2)
            WEIR_PUSH(arena, timing->critical_path, (weir_path_link){stack[i] / 2});
        weir_path_link *link = &timing->critical_path.at[timing->critical_path.count - 1];
        *(stack[i] % 2 ? &link->work_ns : &link->gap_ns) = link_of(step, causes, stack[i]).since_ns;
    }
    return NULL;
}

// In the order in which they claim a moment.
typedef enum {
    WORKING,
    COMMUNICATING,
    STARTING, // free to begin some work, so not waiting for anyone
    AWAITING_TRANSFER,
    AWAITING_COLLECTIVE,
    ACTIVITY_COUNT,
} activity;

typedef struct {
    int32_t rank;
    int16_t activity, change;
    int64_t time_ns;
} activity_edge;

typedef WEIR_VEC(activity_edge) activity_edges;

static weir_error *add_stretch(weir_arena *arena, activity_edges *edges, const weir_timing *timing,
                               int32_t rank, activity what, int64_t start_ns, int64_t end_ns) {
    start_ns = start_ns > timing->ranks[rank].start_ns ? start_ns : timing->ranks[rank].start_ns;
    if (start_ns >= end_ns)
        return NULL;
    WEIR_PUSH(arena, *edges, (activity_edge){rank, (int16_t)what, 1, start_ns});
    WEIR_PUSH(arena, *edges, (activity_edge){rank, (int16_t)what, -1, end_ns});
    return NULL;
}

static weir_error *list_activities(weir_arena *arena, const weir_timing *timing,
                                   const weir_cause *causes, activity_edges *out) {
    const weir_step *step = &timing->step;
    for (int32_t index = 0; index < step->firings.count; index++) {
        const weir_replay_event *firing = &step->firings.at[index];
        const weir_task *task = task_of(step, index);
        if (!is_timed(step, index))
            continue;
        bool meets = task->meeting != WEIR_NONE;
        int64_t met = firing->start_ns + causes[index].waited_ns;
        activity before = !meets                               ? STARTING
                          : task->kind == WEIR_TASK_COLLECTIVE ? AWAITING_COLLECTIVE
                                                               : AWAITING_TRANSFER;
        int64_t since = firing->start_ns - (meets ? 0 : link_of(step, causes, 2 * index).since_ns);
        WEIR_TRY(add_stretch(arena, out, timing, task->rank, before, since, met));
        WEIR_TRY(add_stretch(arena, out, timing, task->rank, meets ? COMMUNICATING : WORKING, met,
                             firing->end_ns));
    }
    return NULL;
}

static int by_rank_and_time(const void *a, const void *b) {
    const activity_edge *x = a, *y = b;
    if (x->rank != y->rank)
        return x->rank - y->rank;
    return (x->time_ns > y->time_ns) - (x->time_ns < y->time_ns);
}

static weir_error *add_bubble(weir_arena *arena, weir_timing *timing, weir_bubble bubble) {
    timing->ranks[bubble.rank].bubble_ns += bubble.end_ns - bubble.start_ns;
    int32_t last = timing->bubbles.count - 1;
    if (last >= 0 && timing->bubbles.at[last].rank == bubble.rank &&
        timing->bubbles.at[last].end_ns == bubble.start_ns)
        timing->bubbles.at[last].end_ns = bubble.end_ns;
    else
        WEIR_PUSH(arena, timing->bubbles, bubble);
    return NULL;
}

static weir_error *divide_time(weir_arena *arena, weir_timing *timing, const weir_cause *causes) {
    activity_edges edges = {0};
    WEIR_TRY(list_activities(arena, timing, causes, &edges));
    if (edges.count > 0)
        qsort(edges.at, (size_t)edges.count, sizeof *edges.at, by_rank_and_time);
    int32_t open[ACTIVITY_COUNT] = {0};
    for (int32_t i = 0; i + 1 < edges.count; i++) {
        const activity_edge *edge = &edges.at[i];
        open[edge->activity] += edge->change;
        int64_t length = edge[1].time_ns - edge->time_ns;
        if (edge[1].rank != edge->rank || length == 0)
            continue;
        weir_rank_timing *rank = &timing->ranks[edge->rank];
        activity claim = WORKING;
        while (claim < ACTIVITY_COUNT && !open[claim])
            claim++;
        rank->working_ns += claim == WORKING ? length : 0;
        rank->communicating_ns += claim == COMMUNICATING ? length : 0;
        rank->waiting_ns += claim == AWAITING_TRANSFER || claim == AWAITING_COLLECTIVE ? length : 0;
        if (claim == AWAITING_TRANSFER)
            WEIR_TRY(add_bubble(arena, timing,
                                (weir_bubble){edge->rank, edge->time_ns, edge[1].time_ns}));
    }
    return NULL;
}

weir_error *weir_time_step(weir_trace *trace, weir_arena *arena, int32_t graph, int64_t step,
                           weir_timing *out) {
    *out = (weir_timing){0};
    const weir_plan *plan;
    WEIR_TRY(weir_trace_plan(trace, graph, &plan));
    WEIR_TRY(weir_trace_describe(trace)->status == WEIR_RUN_NONE && step == 0
                 ? weir_step_estimate(arena, plan, &out->step)
                 : weir_step_read(trace, arena, graph, step, &out->step));
    int32_t *finals;
    int64_t *rested_ns;
    weir_cause *causes;
    WEIR_ALLOC(arena, rested_ns, plan->rank_count);
    WEIR_ALLOC(arena, out->ranks, plan->rank_count);
    WEIR_ALLOC(arena, out->task_waiting_ns, plan->tasks.count);
    WEIR_ALLOC(arena, finals, plan->rank_count);
    if (step > weir_trace_describe(trace)->graphs.at[graph].steps_begun)
        return NULL;
    measure_spans(out, finals);
    WEIR_TRY(weir_find_causes(trace, arena, graph, out, rested_ns, &causes));
    clip_spans(out, rested_ns);
    WEIR_TRY(pair_transfers(arena, out));
    WEIR_TRY(trace_critical_path(arena, out, causes, finals));
    return divide_time(arena, out, causes);
}

int64_t weir_typical_step(const weir_trace_graph *graph) {
    int64_t whole = graph->steps_completed - 1;
    return whole >= graph->first_step ? whole : graph->first_step;
}
