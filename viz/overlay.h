// What is drawn over a drawing: the run's state at one moment, a finding's marks and a lens.
#ifndef WEIR_VIZ_OVERLAY_H
#define WEIR_VIZ_OVERLAY_H

#include "core/base/finding.h"
#include "core/plan/machine.h"
#include "viz/drawing.h"
#include "viz/lens.h"

#define WEIR_STATE_COUNT (WEIR_STATE_DONE + 1)

// How many nodes are in each state.
typedef struct {
    int32_t in[WEIR_STATE_COUNT];
} weir_tally;

// A task as it was last shown.
typedef struct {
    int64_t begun, ended;
    weir_task_state state;
    bool is_next; // in its stream, just now
} weir_shown_task;

typedef struct {
    const weir_fold *fold;
    bool has_state;
    weir_tally *tallies;   // for each item
    int64_t *slots_in_use; // for each wire
    // So that a small move of the cursor changes only what it touches:
    int64_t step;
    WEIR_VEC(weir_shown_task) tasks;
    weir_tally *tasks_of; // for each node

    const weir_finding *finding; // or NULL
    weir_pick subject;           // what the finding is chiefly about
    // For each item: 0, WEIR_MARK_SUBJECT, or the number from 1 of the first wait at or below it.
    int32_t *item_marks;
    bool *wire_marks;

    weir_lens lens;
    bool *breakpoints; // for each item: whether one is set at or below it
} weir_overlay;

#define WEIR_MARK_SUBJECT (-1)

// With no state and no finding. `task_count` is that of the plan whose runs it will show.
WEIR_MUST_USE weir_error *weir_overlay_init(weir_arena *arena, const weir_fold *fold,
                                            int32_t task_count, weir_overlay *out);
// In a job, an op has the state of the tasks that carry it out.
// The machine is of the plan that the overlay was made for. Mark the moment's finding first.
void weir_overlay_show_state(weir_overlay *overlay, const weir_machine *machine, int64_t step);
// Takes the state that another overlay of the same fold shows.
void weir_overlay_copy_state(weir_overlay *overlay, const weir_overlay *from);
// All of it, into the arena. The finding is still borrowed.
WEIR_MUST_USE weir_error *weir_overlay_copy(weir_arena *arena, const weir_overlay *from,
                                            weir_overlay *out);
// The finding is borrowed, and must be about this graph. NULL clears the marks.
void weir_overlay_mark(weir_overlay *overlay, const weir_finding *finding);
bool weir_tag_is_marked(const weir_overlay *overlay, const weir_tag *tag);
// Opens the groups that hide the marks.
void weir_overlay_reveal(const weir_overlay *overlay, bool *open);

// Whether the task is a call that, at the hang that is marked, is behind one of another graph. The
// machine knows one graph only, and takes such a call to be running.
bool weir_call_is_held(const weir_machine *machine, weir_id task, const weir_finding *marked);
// The state that stands for all the nodes counted. False if there are none.
bool weir_tally_state(const weir_tally *tally, weir_task_state *out);
// "pending", "running"
const char *weir_state_name(weir_task_state state);

// A finding comes from a file, so its ids are checked: this is the wait with WEIR_NONE in place of
// any that are not in this diagram.
weir_wait weir_wait_within(const weir_diagram *diagram, const weir_wait *wait);
weir_pick weir_finding_subject(const weir_diagram *diagram, const weir_finding *finding);
// Whether the task is one that carries its nodes out, rather than one that serves them.
bool weir_task_carries_out(const weir_task *task);
// The first task that carries the op out, or WEIR_NONE.
weir_id weir_task_of_node(const weir_plan *plan, weir_id node);

#endif
