// Writes a trace as the JSON that Perfetto and chrome://tracing open. docs/perfetto.md describes
// it.
#ifndef WEIR_FORMATS_PERFETTO_PERFETTO_H
#define WEIR_FORMATS_PERFETTO_PERFETTO_H

#include "store/trace.h"

// Of one step, or of all if it is negative. Memory follows the size of a step, not the length of
// the run. The path holds its old content or all of the new.
WEIR_MUST_USE weir_error *weir_perfetto_write(weir_trace *trace, int64_t step, const char *path);

#endif
