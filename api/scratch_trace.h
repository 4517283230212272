// A place for a trace that nobody asked to keep.
#ifndef WEIR_API_SCRATCH_TRACE_H
#define WEIR_API_SCRATCH_TRACE_H

#include "core/base/arena.h"

// Makes a private folder under TMPDIR, and sets `path` to a trace in it.
WEIR_MUST_USE weir_error *weir_scratch_trace_create(weir_arena *arena, const char **path);
// Removes the folder with all that is in it. Accepts NULL.
void weir_scratch_trace_remove(const char *path);

#endif
