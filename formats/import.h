// What a reader makes of another framework's job or plan: something to look at and check, which
// Weir does not compile or run.
#ifndef WEIR_FORMATS_IMPORT_H
#define WEIR_FORMATS_IMPORT_H

#include "core/base/file.h"
#include "core/base/finding.h"
#include "core/plan/plan.h"

typedef struct weir_import weir_import;

// The jobs and the plan are the caller's to destroy, even after a failure. The rest is in the arena
// that the reader was given.
struct weir_import {
    weir_job *job;
    weir_plan *plan;                // NULL if the file has none
    WEIR_VEC(weir_job *) more_jobs; // of a file that has several
    const char *format;             // "pipeline-schedule", "oneflow"
    const char *summary;            // a sentence on what the file holds
    const char *no_plan;            // why there is none
    weir_findings findings;         // of reading it, warnings included
    weir_ids unmodelled;            // tasks that the firing rule only approximates
    // Appends to `findings` what checking the plan finds. The plan's slots may have been changed.
    weir_error *(*check)(weir_arena *arena, const weir_plan *plan, weir_import *import);
};

#endif
