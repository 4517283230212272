#include "analysis/findings/durations.h"

#include <string.h>

#include "core/base/text.h"

#define MOST_FIRINGS 200000
#define STEPS_FOR_USUAL 32

typedef struct {
    weir_trace *trace;
    int32_t graph;
    weir_durations *out;
    int64_t *called, *pulled; // a series for each rank, of moments
} reading;

static weir_error *new_series(weir_arena *arena, int64_t count, int32_t steps, int64_t **out) {
    WEIR_ALLOC(arena, *out, count * steps);
    memset(*out, 0xff, (size_t)(count * steps) * sizeof **out);
    return NULL;
}

static weir_error *read_stream(weir_arena *scratch, const reading *work, weir_id id) {
    const weir_durations *out = work->out;
    const weir_stream *stream = &out->plan->streams.at[id];
    int64_t length = stream->firings.count, first = out->first_step * length;
    weir_recorded_firings firings;
    WEIR_TRY(weir_trace_firings(work->trace, scratch, work->graph, id, first,
                                first + out->steps * length, &firings));
    WEIR_EACH (const weir_recorded_firing, firing, firings) {
        if (firing->end_ns < 0)
            continue;
        weir_id task = stream->firings.at[firing->sequence % length].task;
        int64_t step = (firing->sequence - first) / length;
        int64_t *time = &out->tasks[(int64_t)task * out->steps + step];
        *time = (*time < 0 ? 0 : *time) + firing->end_ns - firing->start_ns;
        int64_t moment = (int64_t)stream->rank * out->steps + step;
        if (out->plan->tasks.at[task].kind == WEIR_TASK_CALL)
            work->called[moment] = firing->start_ns;
        if (out->plan->tasks.at[task].kind == WEIR_TASK_PULL)
            work->pulled[moment] = firing->end_ns;
    }
    return NULL;
}

weir_error *weir_read_durations(weir_trace *trace, weir_arena *arena, int32_t graph,
                                int64_t end_step, int32_t most_steps, weir_durations *out) {
    const weir_trace_graph *about = &weir_trace_describe(trace)->graphs.at[graph];
    const weir_plan *plan = about->plan;
    int64_t each_step = plan->rank_count;
    WEIR_EACH (const weir_stream, stream, plan->streams)
        each_step += stream->firings.count;
    end_step = end_step > about->steps_begun ? about->steps_begun : end_step;
    int64_t steps = end_step > about->first_step ? end_step - about->first_step : 0;
    steps = steps > most_steps ? most_steps : steps;
    steps = steps > MOST_FIRINGS / each_step ? MOST_FIRINGS / each_step : steps;
    *out = (weir_durations){plan, end_step - steps, (int32_t)steps};
    reading work = {trace, graph, out};
    WEIR_TRY(new_series(arena, plan->tasks.count, out->steps, &out->tasks));
    WEIR_TRY(new_series(arena, plan->rank_count, out->steps, &out->programs));
    WEIR_TRY(new_series(arena, plan->rank_count, out->steps, &work.called));
    WEIR_TRY(new_series(arena, plan->rank_count, out->steps, &work.pulled));
    WEIR_TRY(new_series(arena, 1, out->steps, &out->scratch));
    for (weir_id id = 0; steps > 0 && id < plan->streams.count; id++) {
        weir_arena scratch = {0};
        weir_error *error = read_stream(&scratch, &work, id);
        weir_arena_free(&scratch);
        WEIR_TRY(error);
    }
    // A call that was queued ahead cost no time.
    for (int64_t i = 0; i < plan->rank_count * steps; i++)
        if (i % steps > 0 && work.called[i] >= 0 && work.pulled[i - 1] >= 0)
            out->programs[i] =
                work.called[i] > work.pulled[i - 1] ? work.called[i] - work.pulled[i - 1] : 0;
    return NULL;
}

const int64_t *weir_series(const weir_durations *durations, int32_t rank, weir_id task) {
    return task == WEIR_NONE ? durations->programs + (int64_t)rank * durations->steps
                             : durations->tasks + (int64_t)task * durations->steps;
}

static int compare_times(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

int64_t weir_usual(const weir_durations *durations, const int64_t *series) {
    size_t count = 0;
    for (int32_t i = 0; i < durations->steps; i++)
        if (series[i] >= 0)
            durations->scratch[count++] = series[i];
    if (count == 0)
        return -1;
    qsort(durations->scratch, count, sizeof *series, compare_times);
    return durations->scratch[(count - 1) / 2];
}

static weir_error *find_usual(weir_trace *trace, weir_arena *arena, int32_t graph,
                              const weir_finding *stall, int64_t *out) {
    const weir_plan *plan = weir_trace_describe(trace)->graphs.at[graph].plan;
    const weir_wait *last = &stall->waits.at[stall->waits.count - 1];
    bool in_task = last->task != WEIR_NONE;
    if (!plan || last->rank < 0 || last->rank >= plan->rank_count ||
        (in_task && (last->task < 0 || last->task >= plan->tasks.count ||
                     !weir_same_text(plan->tasks.at[last->task].name, stall->op))))
        return NULL;
    weir_durations before;
    WEIR_TRY(weir_read_durations(trace, arena, graph, stall->step, STEPS_FOR_USUAL, &before));
    *out = weir_usual(&before, weir_series(&before, last->rank, last->task));
    if (in_task && *out > 0)
        *out /= plan->tasks.at[last->task].firings_per_step;
    return NULL;
}

weir_error *weir_usual_before(weir_trace *trace, const weir_finding *stall, int64_t *out) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    *out = -1;
    if (stall->waits.count == 0 || stall->culprit_ranks.count != 1)
        return NULL;
    weir_arena arena = {0};
    weir_error *error = NULL;
    for (int32_t graph = 0; graph < contents->graphs.count && !error && *out < 0; graph++)
        if (weir_same_text(contents->graphs.at[graph].job->name, stall->graph))
            error = find_usual(trace, &arena, graph, stall, out);
    weir_arena_free(&arena);
    return error;
}

// The time goes before the summary's last clause, which draws the conclusion.
weir_error *weir_tell_usual(weir_arena *arena, int64_t usual_ns, weir_finding *stall) {
    const char *conclusion = strrchr(stall->summary, ';');
    if (usual_ns < 0 || !conclusion)
        return NULL;
    WEIR_NEED(stall->expected =
                  weir_arena_printf(arena, "usually %s", weir_duration_label(usual_ns).chars));
    WEIR_NEED(stall->summary =
                  weir_arena_printf(arena, "%.*s (%s)%s", (int)(conclusion - stall->summary),
                                    stall->summary, stall->expected, conclusion));
    return NULL;
}
