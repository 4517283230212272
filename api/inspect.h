// Opens anything that Weir reads as a trace, which is all that analysis and pictures look at.
#ifndef WEIR_API_INSPECT_H
#define WEIR_API_INSPECT_H

#include "api/shaping.h"
#include "store/trace.h"

// The content decides what the file is. A job or a model is compiled as `shaping` says, which may
// be NULL. If it cannot be, the trace has the job alone, and its note "no_plan" gives the reason.
// Of another framework's file, the note "format" names the sort and "summary" says what it holds.
// A trace given with shaping stands for its first job and plan, and the run is left out.
WEIR_MUST_USE weir_error *weir_inspect(const char *path, const weir_shaping *shaping,
                                       weir_trace **out);

#endif
