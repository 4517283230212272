// Runs a program as a filter, with a deadline. It is spawned, so the caller may have threads.
#ifndef WEIR_VIZ_CHILD_H
#define WEIR_VIZ_CHILD_H

#include "core/base/text.h"

// Appends its standard output to `output`. Fails if it cannot start, exits with anything but 0, or
// outlasts `patience_ns`, in which case it is killed. No process is left behind.
WEIR_MUST_USE weir_error *weir_child_filter(const char *const *arguments, const char *input,
                                            int64_t patience_ns, weir_text *output);

#endif
