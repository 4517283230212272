// Two runs of one graph that are being compared. Side 0 is the first, and side 1 the second.
#ifndef WEIR_API_DIFF_COMPARISON_H
#define WEIR_API_DIFF_COMPARISON_H

#include "api/diff.h"
#include "api/values.h"
#include "core/plan/backend.h"

// Whether an op is the first to take the ranks' local pieces in a way that no signature allows, or
// to declare them other than they are.
typedef enum {
    WEIR_FITS,
    WEIR_MISFITS,
    WEIR_MISFITS_PARTIAL
} weir_misfit;

typedef struct {
    weir_trace *trace;
    int32_t graph;
    const weir_job *job;
    const weir_plan *plan;
    bool shared;            // several ranks run it
    const weir_id *matches; // for each node, its match on the other side or WEIR_NONE
    weir_misfit *misfits;   // for each node; NULL unless it is shared
    weir_rerun *rerun;      // NULL without recorded values
} weir_side;

typedef struct {
    weir_arena *arena; // of the result
    const weir_diff_params *params;
    weir_difference *result;
    weir_side sides[2];

    bool compared_any;

    // values.c:
    weir_device *host;
    bool *drifted; // for each value of side 1: rounding has taken it past the tolerance
    bool warned_of_drift, warned_of_approximation;
} weir_comparison;

// Where two runs first differ.
typedef struct {
    int64_t step;
    int32_t side;
    weir_id node;    // on that side
    weir_id value;   // on side 1, which shows the difference
    int32_t rank;    // WEIR_NONE if logical tensors were compared
    const char *how; // "expected 20, got 30"
    const char *expected, *actual;
} weir_departure;

// diff.c: the value of the other side that has the same place in the job and the same meta, or
// WEIR_NONE.
weir_id weir_counterpart(const weir_comparison *self, int32_t side, weir_id value);
WEIR_MUST_USE weir_error *weir_report_departure(weir_comparison *self, const weir_departure *found);
// Takes over the summary, which is NULL if memory ran out.
WEIR_MUST_USE weir_error *weir_comparison_warn(weir_comparison *self, const char *kind,
                                               int64_t step, const char *summary);

// values.c: compares one step's logical tensors, and reports a departure if there is one.
WEIR_MUST_USE weir_error *weir_compare_values(weir_comparison *self, int64_t step);

// pieces.c: fills an array in the arena.
WEIR_MUST_USE weir_error *weir_find_misfits(weir_arena *arena, const weir_job *job,
                                            weir_misfit **out);

// distance.c
typedef struct {
    double largest; // difference; infinite where only one is NaN or they are unlike infinities
    double scale;   // the largest finite magnitude
    int64_t where;  // the element with the largest difference
} weir_distance;

weir_distance weir_distance_between(const weir_meta *meta, const void *a, const void *b);
// How far the node's output may be expected to differ between the sides, given its logical inputs
// on each: by as much as those differ, or by as much as their rounding matters. `inputs` has side
// 0's and then side 1's, and the node is side 1's.
WEIR_MUST_USE weir_error *weir_expected_distance(weir_arena *arena, weir_device *host,
                                                 const weir_job *job, weir_id value,
                                                 int64_t training_step, const void *const *inputs,
                                                 double *out);
// "[3,0,17]"
weir_label weir_index_label(const weir_meta *meta, int64_t element);

#endif
