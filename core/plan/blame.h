// What the findings about plans and runs share: pointing at an op, and telling the odd ranks from
// the rest.
#ifndef WEIR_CORE_PLAN_BLAME_H
#define WEIR_CORE_PLAN_BLAME_H

#include "core/base/finding.h"
#include "core/plan/plan.h"

#define WEIR_FIX_SKIPPED_CALL                                                                      \
    "Make the ranks agree before any skips a step, or have the one that cannot go on bring zeros."
#define WEIR_FIX_SILENT_RANK                                                                       \
    "Look at that process and its machine: it may have been stopped by a signal or a debugger, "   \
    "be swapping, or have lost its network."

// These set the finding's graph and, if there is an op, its op and source. They borrow the job's
// strings.
void weir_point_at_node(weir_arena *arena, const weir_job *job, weir_id node, weir_finding *out);
void weir_point_at_task(weir_arena *arena, const weir_plan *plan, const weir_task *task,
                        weir_finding *out);

// Some ranks, each with a key for what it does, sorted into those that agree and those that do not.
typedef struct {
    // Indices: the first with the key that most share, or failing a majority with some key; and
    // the first with another, or WEIR_NONE.
    int32_t usual, odd;
    bool majority;             // more than half have the usual key
    weir_ids with_usual;       // ranks
    weir_ids with_odd, others; // ranks with the key of `odd`; all without the usual one
} weir_vote;

// `ranks` is ascending, or NULL for 0, 1, 2 and so on. `count` is at least 1.
WEIR_MUST_USE weir_error *weir_count_votes(weir_arena *arena, const int32_t *ranks,
                                           const uint64_t *keys, int32_t count, weir_vote *out);
// The ranks to blame: the others, if there is a majority.
weir_ids weir_outvoted(const weir_vote *vote);

// Appends the ranks and the verb's form that agrees with them: "ranks 0 and 2 have".
void weir_text_subject(weir_text *text, weir_ids ranks, const char *singular, const char *plural);
// Moves the text into the arena as a sentence: with a capital and a full stop.
WEIR_MUST_USE weir_error *weir_text_sentence(weir_text *text, weir_arena *arena, const char **out);

#endif
