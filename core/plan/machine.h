// The firing rule: a stream's next firing may begin when each input has its tokens and each output
// its free slots. The runtime, the check, replay and diagnosis all use this one statement of it.
//
// The whole state is how many firings of each task have begun and how many have ended; tokens and
// slots follow from those. One firing never disables another.
#ifndef WEIR_CORE_PLAN_MACHINE_H
#define WEIR_CORE_PLAN_MACHINE_H

#include "core/plan/plan.h"

typedef struct {
    const weir_plan *plan;
    int64_t *begun, *ended; // for each task
    int64_t *position;      // for each stream: the sequence number of its next firing
} weir_machine;

typedef enum {
    WEIR_NEEDS_TOKENS, // `task` must produce more into `reg`
    WEIR_NEEDS_SLOTS,  // `task` must finish with more of `reg`; WEIR_NONE if nothing pops it
    WEIR_NEEDS_TURN,   // `task` is ahead in the stream
    WEIR_NEEDS_PEER,   // `task` must enter the meeting
} weir_need_kind;

// Why a task cannot go on.
typedef struct {
    weir_need_kind kind;
    weir_id task, reg;
} weir_need;

// One condition of the rule. The nth firing of the waiting task, from 0, may begin only when
// ended[need.task] * supplied >= n * taken + ahead, with the left side 0 if there is no such task.
typedef struct {
    weir_need need;
    int64_t supplied, taken, ahead;
} weir_condition;

// Calls `visit` with each condition on the task until it returns false, and returns that.
bool weir_task_conditions(const weir_plan *plan, weir_id task,
                          bool (*visit)(const weir_condition *condition, void *data), void *data);

static inline bool weir_condition_holds(const weir_condition *condition, int64_t ended, int64_t n) {
    return ended * condition->supplied >= n * condition->taken + condition->ahead;
}

// The state before the first firing, in the arena.
WEIR_MUST_USE weir_error *weir_machine_init(weir_arena *arena, const weir_plan *plan,
                                            weir_machine *out);
// The state in which every stream has ended exactly `steps` steps.
void weir_machine_reset(weir_machine *machine, int64_t steps);
// Sets one stream to having begun `begun` firings and ended the first `ended` of them.
void weir_machine_set_stream(weir_machine *machine, weir_id stream, int64_t begun, int64_t ended);

// The firing with this sequence number.
weir_firing weir_stream_firing(const weir_stream *stream, int64_t sequence);

// `why` may be NULL, and is set only when the answer is no.
bool weir_machine_can_begin(const weir_machine *machine, weir_id stream, weir_need *why);
// For a task's oldest unfinished firing.
bool weir_machine_can_end(const weir_machine *machine, weir_id task, weir_need *why);

// These apply and undo events without asking the rule, since a trace records what did happen.
void weir_machine_begin(weir_machine *machine, weir_id stream);
void weir_machine_end(weir_machine *machine, weir_id task);
void weir_machine_undo_begin(weir_machine *machine, weir_id stream);
void weir_machine_undo_end(weir_machine *machine, weir_id task);

typedef enum {
    WEIR_STATE_PENDING, // others in its stream come first
    WEIR_STATE_READY,   // next in its stream, and free to begin
    WEIR_STATE_BLOCKED, // next in its stream but not free to begin, or waiting in a meeting
    WEIR_STATE_RUNNING,
    WEIR_STATE_DONE, // has ended all its firings of the step asked about
} weir_task_state;

// `why` may be NULL; it is set for a pending or a blocked task.
weir_task_state weir_machine_task_state(const weir_machine *machine, weir_id task, int64_t step,
                                        weir_need *why);
// How many of the register's slots are not free.
int64_t weir_machine_slots_in_use(const weir_machine *machine, weir_id id);

// Appends a sentence, without its full stop, on what the task waits for.
void weir_need_explain(weir_text *text, const weir_machine *machine, weir_id task,
                       const weir_need *need);

#endif
