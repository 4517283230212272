// Puts the grid's causes into words.
#ifndef WEIR_ANALYSIS_COLLECTIVES_WORDING_H
#define WEIR_ANALYSIS_COLLECTIVES_WORDING_H

#include "analysis/collectives/grid.h"
#include "core/plan/blame.h"

#define WEIR_FIX_UNEVEN_BATCHES                                                                    \
    "Give every rank the same number of batches, or let finished ranks join in with zeros."

// Each gives the finding its kind and its fix, and appends its summary without the full stop.
typedef weir_error *weir_wording(weir_arena *arena, const weir_grid *grid, const weir_cause *cause,
                                 weir_text *summary, weir_finding *finding);

weir_wording weir_word_mismatch;
weir_wording weir_word_cycle;
weir_wording weir_word_absent; // and the outdated
weir_wording weir_word_no_record;
weir_wording weir_word_all_there;

// "all_reduce of f32 [64,8] at train.py:104"
void weir_text_call(weir_text *text, const weir_collective *row);
// That, in the arena. NULL when memory runs out.
const char *weir_call_text(weir_arena *arena, const weir_collective *row);
WEIR_MUST_USE weir_error *weir_add_consequence(weir_arena *arena, weir_text *text,
                                               weir_finding *finding);

#endif
