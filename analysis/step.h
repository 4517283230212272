// The firings of one step, from which the replay and the timings are worked out.
#ifndef WEIR_ANALYSIS_STEP_H
#define WEIR_ANALYSIS_STEP_H

#include "analysis/ordering.h"

// What an estimate gives a compute task. One of the backward pass takes two, and others none.
#define WEIR_ESTIMATED_FIRING_NS ((int64_t)1000000)

typedef struct {
    const weir_plan *plan;
    int64_t number;
    bool estimated; // nothing was run: the times are those of an ideal machine
    // Those that began, stream after stream, each stream's in its own order.
    weir_replay_events firings;
    int32_t *first; // for each stream, and one more: where its firings start

    const weir_stream_progress *progress; // NULL for an estimate
    // For weir_step_find: each task's positions in its stream, task after task.
    int32_t *positions, *first_position;
} weir_step;

// The graph must have a plan. The results are in the arena.
WEIR_MUST_USE weir_error *weir_step_read(weir_trace *trace, weir_arena *arena, int32_t graph,
                                         int64_t number, weir_step *out);
// A first step in which nothing begins later than the rule demands. It stops where it deadlocks.
WEIR_MUST_USE weir_error *weir_step_estimate(weir_arena *arena, const weir_plan *plan,
                                             weir_step *out);

// The sequence number, along its stream, of a task's nth firing of the run.
int64_t weir_step_sequence(const weir_step *step, weir_id task, int64_t n);
// The index of that firing; WEIR_NONE if it is of another step, or did not begin.
int32_t weir_step_find(const weir_step *step, weir_id task, int64_t n);
// The inverse: which of its task's firings this one is.
int64_t weir_step_ordinal(const weir_step *step, int32_t firing);
// Which firing of `condition->need.task` must end before the waiting task's nth may begin. Negative
// if none must, and INT64_MAX if none would do.
int64_t weir_releasing_firing(const weir_condition *condition, int64_t n);

// Sets a machine of the step's plan to the moment before the step.
void weir_step_rewind(const weir_step *step, weir_machine *machine);

#endif
