// The finding record. It lives in the core so that a run with no trace still says what went wrong.
#ifndef WEIR_CORE_BASE_FINDING_H
#define WEIR_CORE_BASE_FINDING_H

#include "core/base/ids.h"
#include "weir/finding.h"

// One link of a chain or cycle of waits.
typedef struct {
    const char *graph; // the name of the plan that the ids belong to
    int32_t rank;
    weir_id task;     // the one that waits
    weir_id reg;      // the register it waits on, or WEIR_NONE
    weir_id awaited;  // the task that could release it, or WEIR_NONE
    int64_t step;     // of the waiting firing
    const char *text; // one sentence
} weir_wait;

// Start from WEIR_BLANK_FINDING. Strings other than `kind` and `summary` are NULL, and numbers are
// -1, where they do not apply.
struct weir_finding {
    const char *kind;
    const char *summary; // one sentence
    bool warning;        // a doubt, which does not make a run fail
    weir_ids culprit_ranks;
    int64_t step;
    const char *graph; // the name of the job and of its plan
    const char *op;
    const char *tensor;
    const char *source; // "file:line"
    const char *expected, *actual;
    WEIR_VEC(weir_wait) waits;
    const char *group;
    int64_t sequence;
    const char *fix;
    WEIR_VEC(const char *) consequences; // a sentence each
    int32_t foremost;                    // which of the culprits `op` was seen on; it is not stored
};

#define WEIR_BLANK_FINDING(its_kind)                                                               \
    ((weir_finding){.kind = (its_kind), .step = -1, .sequence = -1})

typedef WEIR_VEC(weir_finding) weir_findings;

// Copies all that the finding points to into the arena. Fails only for lack of memory.
WEIR_MUST_USE weir_error *weir_finding_copy(weir_arena *arena, const weir_finding *finding,
                                            weir_finding *out);
// A key in the arena that is equal for findings of one cause, whichever rank makes the complaint.
// NULL when memory runs out.
const char *weir_finding_cause(weir_arena *arena, const weir_finding *finding);
// A stall is reported while it lasts and again when it ends. Both have one cause, and the later
// stands.
bool weir_finding_is_stall(const weir_finding *finding);
bool weir_stall_has_ended(const weir_finding *finding);
// Whether it has waits that still hold at the end of the run.
bool weir_finding_ends_in_waits(const weir_finding *finding);
// The culprit to look at first, or -1.
int32_t weir_foremost_culprit(const weir_finding *finding);
// Adds a rank to the culprits, which stay ascending and distinct.
WEIR_MUST_USE weir_error *weir_finding_blame(weir_arena *arena, weir_finding *finding,
                                             int32_t rank);
// Appends a copy.
WEIR_MUST_USE weir_error *weir_findings_add(weir_arena *arena, weir_findings *findings,
                                            const weir_finding *finding);

#endif
