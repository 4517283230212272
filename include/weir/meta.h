// What a tensor is, apart from its values and its place: a dtype and a shape.
#ifndef WEIR_META_H
#define WEIR_META_H

#include <stddef.h>
#include <stdint.h>

#include "weir/export.h"

#define WEIR_MAX_AXES 8

// Files store these numbers, so they never change.
typedef enum {
    WEIR_DTYPE_UNKNOWN = 0, // only in imported jobs that cannot run
    WEIR_F32 = 1,
    WEIR_F64 = 2,
    WEIR_F16 = 3,
    WEIR_BF16 = 4,
    WEIR_I64 = 5,
    WEIR_I32 = 6,
    WEIR_U8 = 7,
    WEIR_BOOL = 8,
} weir_dtype;

// Extents are in row-major order. A scalar has no axes.
typedef struct {
    weir_dtype dtype;
    int32_t ndim;
    int64_t dims[WEIR_MAX_AXES];
} weir_meta;

#define WEIR_COUNT_INTS(...) ((int32_t)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)))
// WEIR_META(WEIR_F32, 16, 784) is float32 [16,784].
#define WEIR_META(dtype, ...) ((weir_meta){(dtype), WEIR_COUNT_INTS(__VA_ARGS__), {__VA_ARGS__}})
#define WEIR_SCALAR(dtype) ((weir_meta){(dtype), 0, {0}})

// "f32", "i64" and so on; "?" for anything else.
WEIR_API const char *weir_dtype_name(weir_dtype dtype);
// Bytes in one element; 0 for an unknown dtype.
WEIR_API size_t weir_dtype_size(weir_dtype dtype);
// Both expect a meta that Weir has accepted, for which they cannot overflow.
WEIR_API int64_t weir_meta_elements(const weir_meta *meta);
WEIR_API size_t weir_meta_bytes(const weir_meta *meta);

#endif
