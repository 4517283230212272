// NumPy's .npy files.
#ifndef WEIR_FORMATS_NPY_NPY_H
#define WEIR_FORMATS_NPY_NPY_H

#include "core/job/array.h"

// Any format version, byte order and axis order. The result is in the arena and has no name.
WEIR_MUST_USE weir_error *weir_npy_read(weir_arena *arena, const char *path, weir_array *out);
// NumPy has no bf16, so that is written as f32.
WEIR_MUST_USE weir_error *weir_npy_write(const char *path, const weir_array *array);

#endif
