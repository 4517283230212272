// A verdict in the making, shared by the files of this folder.
#ifndef WEIR_CORE_PLAN_VERDICT_JUDGE_H
#define WEIR_CORE_PLAN_VERDICT_JUDGE_H

#include "core/plan/blame.h"
#include "core/plan/waits.h"

// A sentence names this many causes or links; the rest are counted.
#define WEIR_MOST_IN_SUMMARY 4

typedef struct {
    weir_arena *arena;
    const weir_scene *scene;
    const weir_waits *waits;
    weir_finding *finding;
    weir_text summary; // what follows "Deadlock at step 3: ", without the full stop
} weir_judge;

const weir_plan *weir_link_plan(const weir_judge *work, const weir_link *link);
// NULL for a rank's program.
const weir_task *weir_link_task(const weir_judge *work, const weir_link *link);
const char *weir_judged_graph(const weir_judge *work, int32_t graph);
// Whether the rank's program goes on, but has destroyed the graph.
bool weir_has_retired(const weir_judge *work, int32_t rank, int32_t graph);
// The first link from index `first` on that waits for this kind of thing, or NULL.
const weir_link *weir_find_need(const weir_chain *chain, int32_t first, weir_need_kind kind);
// Those that wait and are not blamed.
WEIR_MUST_USE weir_error *weir_ranks_held_up(const weir_judge *work, weir_ids *out);

// Appends " (model.c:12)", if the source is known.
void weir_text_place(weir_text *text, const char *source);
void weir_describe_link(weir_text *text, const weir_judge *work, const weir_link *link);
void weir_point_at_link(weir_judge *work, const weir_link *link);
// For a link that needs a slot.
void weir_point_at_full_register(weir_judge *work, const weir_link *link);
// If another rank waits for the chain's last, points at it and begins the summary with
// "on rank 0, the all_reduce `x` waits for rank 1 to enter it, but ".
void weir_name_waiter(weir_judge *work, const weir_chain *chain);

// Each of these sets the kind, the culprits, the op and the fix, and writes the summary.
// cycle.c
WEIR_MUST_USE weir_error *weir_judge_cycle(weir_judge *work, const weir_chain *chain);
// programs.c: the ranks' programs went different ways.
WEIR_MUST_USE weir_error *weir_judge_closed_rank(weir_judge *work, const weir_chain *chain);
WEIR_MUST_USE weir_error *weir_judge_lone_conference(weir_judge *work, const weir_chain *chain,
                                                     int32_t rank);
WEIR_MUST_USE weir_error *weir_judge_call_order(weir_judge *work, const weir_chain *chain);
// stall.c
WEIR_MUST_USE weir_error *weir_judge_stall(weir_judge *work, const weir_chain *chain,
                                           int64_t stalled_ns);

#endif
