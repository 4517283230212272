// Reads OneFlow's Job, JobSet and Plan files, in text or binary, from v0.5 on.
#ifndef WEIR_FORMATS_ONEFLOW_ONEFLOW_H
#define WEIR_FORMATS_ONEFLOW_ONEFLOW_H

#include "formats/import.h"

bool weir_oneflow_recognize(weir_bytes start);
// Every op is opaque. A plan's job is made of the ops of its tasks.
WEIR_MUST_USE weir_error *weir_oneflow_import(weir_arena *arena, const char *path,
                                              weir_import *out);

#endif
