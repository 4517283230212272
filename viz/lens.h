// What colours one picture's boxes: their kind, their placement, or an amount.
#ifndef WEIR_VIZ_LENS_H
#define WEIR_VIZ_LENS_H

#include "viz/fold.h"
#include "viz/measures.h"

#define WEIR_MIXED_PLACEMENTS (-2)

// The arrays have an entry for each item. A group has the sum of its members' amounts, and an op
// that of its tasks on all ranks; fused ops count towards the first of them.
typedef struct {
    const weir_fold *fold;
    weir_lens_kind kind;
    weir_id *placements; // one of the job's, WEIR_NONE or WEIR_MIXED_PLACEMENTS
    double *amounts;
    bool *critical;
} weir_lens;

// Whether the job's ops lie on more than one placement.
bool weir_job_is_placed(const weir_job *job);
// It starts by placement in the picture of such a job, and otherwise by kind.
WEIR_MUST_USE weir_error *weir_lens_init(weir_arena *arena, const weir_fold *fold, weir_lens *out);
// A plan, whose tasks lie in their ranks, is coloured by kind in place of placement.
// The measures are of this picture's graph, and are not kept.
void weir_lens_show(weir_lens *lens, const weir_measures *measures);

// "12.3 ms", "4 MiB", "17 non-finite"
weir_label weir_amount_label(weir_lens_kind kind, double amount);

#endif
