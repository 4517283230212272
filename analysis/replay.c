#include "analysis/replay.h"

#include <stdlib.h>

#include "analysis/step.h"

struct weir_replay {
    weir_arena arena;
    weir_trace *trace;
    int32_t graph;
    int64_t first_step, steps;
    weir_machine machine;
    weir_machine scratch; // orders a step, so that a failed move leaves the other as it was

    int64_t step;
    weir_arena step_arena;
    weir_replay_events events;
    int32_t applied;
};

static weir_error *read_step(weir_replay *replay, weir_arena *arena, int64_t number,
                             weir_replay_events *out) {
    weir_step step;
    WEIR_TRY(weir_step_read(replay->trace, arena, replay->graph, number, &step));
    weir_step_rewind(&step, &replay->scratch);
    WEIR_TRY(weir_order_events(arena, &replay->scratch, &step.firings, out));
    weir_step_rewind(&step, &replay->machine);
    return NULL;
}

static weir_error *enter_step(weir_replay *replay, int64_t step) {
    weir_arena arena = {0};
    weir_replay_events events;
    weir_error *error = read_step(replay, &arena, step, &events);
    if (error) {
        weir_arena_free(&arena);
        return error;
    }
    weir_arena_free(&replay->step_arena);
    replay->step_arena = arena;
    replay->events = events;
    replay->step = step;
    replay->applied = 0;
    return NULL;
}

static int64_t count_steps(const weir_trace_contents *contents, const weir_trace_graph *graph) {
    WEIR_EACH (const weir_finding, finding, contents->findings)
        if (finding->step >= graph->steps_begun && !finding->warning &&
            (!finding->graph || weir_same_text(finding->graph, graph->job->name)))
            return graph->steps_begun + 1;
    return graph->steps_begun ? graph->steps_begun : 1;
}

static void find_steps(weir_replay *replay) {
    const weir_trace_contents *contents = weir_trace_describe(replay->trace);
    replay->first_step = contents->graphs.at[replay->graph].first_step;
    replay->steps = count_steps(contents, &contents->graphs.at[replay->graph]);
}

static int64_t clamp_step(const weir_replay *replay, int64_t step) {
    step = step < replay->steps ? step : replay->steps - 1;
    return step > replay->first_step ? step : replay->first_step;
}

static weir_error *start(weir_replay *replay, int64_t step) {
    const weir_plan *plan;
    WEIR_TRY(weir_trace_plan(replay->trace, replay->graph, &plan));
    find_steps(replay);
    WEIR_TRY(weir_machine_init(&replay->arena, plan, &replay->machine));
    WEIR_TRY(weir_machine_init(&replay->arena, plan, &replay->scratch));
    return enter_step(replay, clamp_step(replay, step));
}

weir_error *weir_replay_open(weir_trace *trace, int32_t graph, weir_replay **out) {
    return weir_replay_open_at(trace, graph, 0, out);
}

weir_error *weir_replay_open_at(weir_trace *trace, int32_t graph, int64_t step, weir_replay **out) {
    weir_replay *replay = calloc(1, sizeof *replay);
    WEIR_NEED(replay);
    replay->trace = trace;
    replay->graph = graph;
    weir_error *error = start(replay, step);
    if (error)
        weir_replay_close(replay);
    else
        *out = replay;
    return error;
}

void weir_replay_close(weir_replay *replay) {
    if (!replay)
        return;
    weir_arena_free(&replay->step_arena);
    weir_arena_free(&replay->arena);
    free(replay);
}

// Of `from`, all but what belongs to a trace.
static weir_replay moved_to(const weir_replay *own, weir_replay from) {
    from.trace = own->trace;
    from.first_step = own->first_step;
    from.steps = own->steps;
    from.machine.plan = from.scratch.plan = own->machine.plan;
    return from;
}

void weir_replay_exchange(weir_replay *a, weir_replay *b) {
    weir_replay was = *a;
    *a = moved_to(a, *b);
    *b = moved_to(b, was);
}

weir_error *weir_replay_refresh(weir_replay *replay) {
    find_steps(replay);
    int64_t step = clamp_step(replay, replay->step);
    int32_t applied = step == replay->step ? replay->applied : 0;
    WEIR_TRY(enter_step(replay, step));
    return weir_replay_seek(replay, step, applied);
}

int64_t weir_replay_first_step(const weir_replay *replay) {
    return replay->first_step;
}

int64_t weir_replay_steps(const weir_replay *replay) {
    return replay->steps;
}

weir_replay_position weir_replay_where(const weir_replay *replay) {
    return (weir_replay_position){replay->step, replay->events.at, replay->events.count,
                                  replay->applied};
}

const weir_machine *weir_replay_machine(const weir_replay *replay) {
    return &replay->machine;
}

weir_error *weir_replay_seek(weir_replay *replay, int64_t step, int32_t applied) {
    step = clamp_step(replay, step);
    if (step != replay->step)
        WEIR_TRY(enter_step(replay, step));
    while (replay->applied < applied && replay->applied < replay->events.count)
        weir_event_apply(&replay->machine, &replay->events.at[replay->applied++]);
    while (replay->applied > applied && replay->applied > 0)
        weir_event_undo(&replay->machine, &replay->events.at[--replay->applied]);
    return NULL;
}
