// What a plan must be for the runtime to run it safely. A plan may come from a file, so the runtime
// applies these rules on loading, and the check applies them too.
//
// A broken rule is WEIR_INVALID. What can be checked and replayed but not run is WEIR_UNSUPPORTED.
// The plan is whole or one rank's part, and its job is runnable.
#ifndef WEIR_CORE_PLAN_RUNNABLE_H
#define WEIR_CORE_PLAN_RUNNABLE_H

#include "core/base/finding.h"
#include "core/plan/spec.h"

// frame.c: the rules on calls, pulls, streams and registers. `rank` comes as a part's rank, or
// WEIR_NONE for a whole plan; after an error it is the rank at fault.
WEIR_MUST_USE weir_error *weir_verify_frame(const weir_plan *plan, int32_t *rank);
// For a part whose frame is sound: how many of its calls can be unfinished at once.
int32_t weir_call_capacity(const weir_plan *part);
// Turns the reason that a plan cannot be run into an invalid-plan finding. Passes others through.
// `task` may be NULL.
WEIR_MUST_USE weir_error *weir_invalid_plan(const weir_plan *plan, int32_t rank,
                                            const weir_task *task, weir_error *reason);

// What a sound task does.
typedef struct {
    weir_ids operands; // the registers that hold tensors, inputs first
    weir_ids tokens;   // that a firing moves, of each
    int32_t input_count;
    // Of a compute task or a relayout, whose operands have their registers' layouts. An input or
    // an output has the one use alone.
    weir_node_kernel kernel;
    int32_t port; // of an input or an output: among the job's inputs and then its outputs
} weir_task_form;

// form.c: the rules on one task. The form is in the arena.
WEIR_MUST_USE weir_error *weir_verify_task(weir_arena *arena, const weir_plan *plan,
                                           const weir_task *task, weir_task_form *out);
// The piece that a rank holds of the register's tensor, as the register says that it lies.
WEIR_MUST_USE weir_error *weir_register_piece(const weir_plan *plan, const weir_register *reg,
                                              int32_t rank, weir_region *out);
// The part of its tensor that an operand of a slice or a meeting holds.
WEIR_MUST_USE weir_error *weir_register_region(const weir_plan *plan, const weir_register *reg,
                                               weir_region *out);

#endif
