#include "viz/measures.h"

#include <math.h>

#include "analysis/memory.h"
#include "analysis/timing.h"
#include "store/tensors.h"

// Their time is the program's, which runs ahead or waits for the step.
static bool is_callers(const weir_task *task) {
    return task->kind == WEIR_TASK_CALL || task->kind == WEIR_TASK_PULL;
}

static weir_error *measure_time(weir_arena *arena, const weir_timing *timing, weir_measures *out) {
    WEIR_ALLOC(arena, out->tasks, out->plan->tasks.count);
    if (out->kind == WEIR_LENS_TIME)
        WEIR_EACH (const weir_replay_event, firing, timing->step.firings)
            out->tasks[firing->task] += fmax((double)firing->end_ns - (double)firing->start_ns, 0);
    WEIR_EACH (const weir_timed_wait, wait, timing->waits) {
        double length = wait->end_ns < 0 ? 0 : (double)wait->end_ns - (double)wait->start_ns;
        if (out->kind == WEIR_LENS_WAIT)
            out->tasks[wait->task] += length;
        else if (wait->need.kind == WEIR_NEEDS_PEER)
            out->tasks[wait->task] = fmax(out->tasks[wait->task] - length, 0);
    }
    for (weir_id id = 0; id < out->plan->tasks.count; id++)
        if (is_callers(&out->plan->tasks.at[id]))
            out->tasks[id] = 0;
    return NULL;
}

static weir_error *measure_memory(weir_arena *arena, weir_arena *scratch, const weir_step *step,
                                  weir_measures *out) {
    weir_rank_memory *ranks = NULL;
    WEIR_TRY(weir_step_memory(scratch, step, &ranks));
    WEIR_ALLOC(arena, out->registers, out->plan->registers.count);
    for (int32_t rank = 0; rank < out->plan->rank_count; rank++)
        WEIR_EACH (const weir_live_register, live, ranks[rank].alive)
            out->registers[live->reg] = (double)live->bytes;
    return NULL;
}

static weir_error *count_non_finite(weir_trace *trace, weir_arena *arena, weir_arena *scratch,
                                    int32_t graph, weir_measures *out) {
    weir_step_stats recorded = {0};
    if (!weir_trace_has_stats(trace)) {
        out->absence = "To see these, record the run with --record stats";
        return NULL;
    }
    WEIR_TRY(weir_trace_stats(trace, scratch, graph, WEIR_NONE, out->step, &recorded));
    WEIR_ALLOC(arena, out->registers, out->plan->registers.count);
    WEIR_EACH (const weir_recorded_stats, row, recorded)
        if (row->reg != WEIR_NONE)
            out->registers[row->reg] += (double)weir_stats_non_finite(&row->stats);
    return NULL;
}

static weir_error *measure(weir_trace *trace, weir_arena *arena, weir_arena *scratch, int32_t graph,
                           bool critical_path, weir_measures *out) {
    WEIR_TRY(weir_trace_plan(trace, graph, &out->plan));
    if (out->kind == WEIR_LENS_NON_FINITE)
        WEIR_TRY(count_non_finite(trace, arena, scratch, graph, out));
    if (!critical_path && (!weir_lens_has_amounts(out->kind) || out->kind == WEIR_LENS_NON_FINITE))
        return NULL;
    weir_timing timing;
    WEIR_TRY(weir_time_step(trace, scratch, graph, out->step, &timing));
    out->estimated = timing.step.estimated;
    if (critical_path) {
        WEIR_ALLOC(arena, out->critical, out->plan->tasks.count);
        WEIR_EACH (const weir_path_link, link, timing.critical_path)
            out->critical[timing.step.firings.at[link->firing].task] = true;
        out->critical_ns = timing.critical_ns;
    }
    if (out->kind == WEIR_LENS_MEMORY)
        return measure_memory(arena, scratch, &timing.step, out);
    if (out->kind != WEIR_LENS_TIME && out->kind != WEIR_LENS_WAIT)
        return NULL;
    if (!out->estimated)
        return measure_time(arena, &timing, out);
    out->absence = "Nothing was run, so there are no times";
    return NULL;
}

weir_error *weir_measure(weir_trace *trace, weir_arena *arena, int32_t graph, bool critical_path,
                         weir_measures *measures) {
    weir_arena scratch = {0};
    weir_error *error = measure(trace, arena, &scratch, graph, critical_path, measures);
    weir_arena_free(&scratch);
    return error;
}
