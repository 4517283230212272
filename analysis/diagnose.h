// What went wrong in a run, from the evidence in its trace.
#ifndef WEIR_ANALYSIS_DIAGNOSE_H
#define WEIR_ANALYSIS_DIAGNOSE_H

#include "store/trace.h"

typedef struct {
    weir_findings findings; // root causes, the earliest first; empty for a healthy run
    weir_findings warnings;
} weir_diagnosis;

// The results are in the arena.
WEIR_MUST_USE weir_error *weir_diagnose(weir_trace *trace, weir_arena *arena, weir_diagnosis *out);

#endif
