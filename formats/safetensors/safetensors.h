// Safetensors files, which hold a job's weights.
#ifndef WEIR_FORMATS_SAFETENSORS_SAFETENSORS_H
#define WEIR_FORMATS_SAFETENSORS_SAFETENSORS_H

#include "core/job/array.h"

// The result is in the arena, in the order of the header. Writing may change that order.
WEIR_MUST_USE weir_error *weir_safetensors_read(weir_arena *arena, const char *path,
                                                weir_arrays *out);
WEIR_MUST_USE weir_error *weir_safetensors_write(const char *path, const weir_arrays *arrays);

#endif
