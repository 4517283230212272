#include "analysis/replay.h"

#include <stdlib.h>

#include "analysis/ordering.h"

struct weir_replay {
    weir_arena arena;
    weir_trace *trace;
    int32_t graph;
    const weir_stream_progress *progress;
    int64_t steps;
    weir_machine machine;
    weir_machine scratch; // orders a step, so that a failed move leaves the other as it was

    int64_t step;
    weir_arena step_arena;
    weir_replay_events events;
    int32_t applied;
};

// How many of a stream's recorded firings belong to the steps before this one.
static int64_t firings_before(const weir_replay *replay, weir_id stream, int64_t step) {
    int64_t length = replay->machine.plan->streams.at[stream].firings.count;
    int64_t begun = replay->progress[stream].begun;
    return length == 0 || step > begun / length ? begun : step * length;
}

static void set_to_start_of(const weir_replay *replay, int64_t step, weir_machine *machine) {
    const weir_plan *plan = machine->plan;
    for (weir_id id = 0; id < plan->streams.count; id++) {
        int64_t begun = firings_before(replay, id, step);
        weir_machine_set_stream(machine, id, begun, begun);
        WEIR_EACH (const int64_t, sequence, replay->progress[id].unfinished)
            if (*sequence < begun)
                weir_machine_undo_end(machine,
                                      weir_stream_firing(&plan->streams.at[id], *sequence).task);
    }
}

// A stream's firings begin in sequence, so any that are missing before a recorded one took place.
static weir_error *read_stream(const weir_replay *replay, weir_arena *arena, weir_id stream,
                               int64_t step, weir_replay_events *out) {
    int64_t first = firings_before(replay, stream, step);
    int64_t end = firings_before(replay, stream, step + 1);
    weir_recorded_firings recorded;
    WEIR_TRY(
        weir_trace_firings(replay->trace, arena, replay->graph, stream, first, end, &recorded));
    const weir_stream_progress *progress = &replay->progress[stream];
    int64_t first_unfinished = progress->unfinished.count ? progress->unfinished.at[0] : INT64_MAX;
    int32_t next = 0;
    int64_t time = recorded.count ? recorded.at[0].start_ns : 0;
    for (int64_t sequence = first; sequence < end; sequence++) {
        weir_firing firing =
            weir_stream_firing(&replay->machine.plan->streams.at[stream], sequence);
        weir_replay_event event = {false, firing.task, firing.micro_batch, time, time, true};
        if (next < recorded.count && recorded.at[next].sequence == sequence) {

            event.start_ns = recorded.at[next].start_ns;
            event.end_ns = recorded.at[next++].end_ns;
            time = event.end_ns < 0 ? event.start_ns : event.end_ns;
            event.inferred = event.end_ns < 0 && sequence < first_unfinished;
            event.end_ns = event.inferred ? time : event.end_ns;
        }
        WEIR_PUSH(arena, *out, event);
    }
    return NULL;
}

static weir_error *read_step(weir_replay *replay, weir_arena *arena, int64_t step,
                             weir_replay_events *out) {
    weir_replay_events firings = {0};
    for (weir_id id = 0; id < replay->machine.plan->streams.count; id++)
        WEIR_TRY(read_stream(replay, arena, id, step, &firings));
    set_to_start_of(replay, step, &replay->scratch);
    return weir_order_events(arena, &replay->scratch, &firings, out);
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
    set_to_start_of(replay, step, &replay->machine);
    return NULL;
}

static int64_t count_steps(const weir_trace_contents *contents, const weir_trace_graph *graph) {
    WEIR_EACH (const weir_finding, finding, contents->findings)
        if (finding->step >= graph->steps_begun && !finding->warning &&
            (!finding->graph || weir_same_text(finding->graph, graph->job->name)))
            return graph->steps_begun + 1;
    return graph->steps_begun ? graph->steps_begun : 1;
}

static weir_error *start(weir_replay *replay) {
    const weir_trace_contents *contents = weir_trace_describe(replay->trace);
    if (replay->graph < 0 || replay->graph >= contents->graphs.count)
        return weir_fail(WEIR_INVALID, "the trace has no graph %d", replay->graph);
    const weir_trace_graph *graph = &contents->graphs.at[replay->graph];
    if (!graph->plan)
        return weir_fail(WEIR_INVALID, "graph \"%s\" has no plan to replay", graph->job->name);
    replay->progress = weir_trace_progress(replay->trace, replay->graph);
    replay->steps = count_steps(contents, graph);
    WEIR_TRY(weir_machine_init(&replay->arena, graph->plan, &replay->machine));
    WEIR_TRY(weir_machine_init(&replay->arena, graph->plan, &replay->scratch));
    return enter_step(replay, 0);
}

weir_error *weir_replay_open(weir_trace *trace, int32_t graph, weir_replay **out) {
    weir_replay *replay = calloc(1, sizeof *replay);
    WEIR_NEED(replay);
    replay->trace = trace;
    replay->graph = graph;
    weir_error *error = start(replay);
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
    step = step < 0 ? 0 : step < replay->steps ? step : replay->steps - 1;
    if (step != replay->step)
        WEIR_TRY(enter_step(replay, step));
    while (replay->applied < applied && replay->applied < replay->events.count)
        weir_event_apply(&replay->machine, &replay->events.at[replay->applied++]);
    while (replay->applied > applied && replay->applied > 0)
        weir_event_undo(&replay->machine, &replay->events.at[--replay->applied]);
    return NULL;
}

weir_error *weir_replay_forward(weir_replay *replay, bool *moved) {
    bool at_end = replay->applied == replay->events.count;
    *moved = false;
    if (at_end && replay->step == replay->steps - 1)
        return NULL;
    WEIR_TRY(at_end ? weir_replay_seek(replay, replay->step + 1, 1)
                    : weir_replay_seek(replay, replay->step, replay->applied + 1));
    *moved = true;
    return NULL;
}

weir_error *weir_replay_backward(weir_replay *replay, bool *moved) {
    *moved = false;
    if (replay->applied == 0 && replay->events.count > 0 && replay->step > 0)
        WEIR_TRY(weir_replay_seek(replay, replay->step - 1, INT32_MAX));
    if (replay->applied == 0 && replay->step == 0)
        return NULL;
    WEIR_TRY(replay->applied <= 1 && replay->step > 0
                 ? weir_replay_seek(replay, replay->step - 1, INT32_MAX)
                 : weir_replay_seek(replay, replay->step, replay->applied - 1));
    *moved = true;
    return NULL;
}
