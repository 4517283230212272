#include "core/job/meta.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/limits.h"

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    [WEIR_DTYPE_UNKNOWN] = {"?", 0}, [WEIR_F32] = {"f32", 4},   [WEIR_F64] = {"f64", 8},
    [WEIR_F16] = {"f16", 2},         [WEIR_BF16] = {"bf16", 2}, [WEIR_I64] = {"i64", 8},
    [WEIR_I32] = {"i32", 4},         [WEIR_U8] = {"u8", 1},     [WEIR_BOOL] = {"bool", 1},
};

static int32_t dtype_index(weir_dtype dtype) {
    return (uint32_t)dtype < (uint32_t)WEIR_LENGTH(dtypes) ? (int32_t)dtype : 0;
}

const char *weir_dtype_name(weir_dtype dtype) {
    return dtypes[dtype_index(dtype)].name;
}

size_t weir_dtype_size(weir_dtype dtype) {
    return dtypes[dtype_index(dtype)].size;
}

weir_dtype weir_dtype_from_name(const char *name) {
    for (int32_t i = 1; i < WEIR_LENGTH(dtypes); i++)
        if (strcmp(dtypes[i].name, name) == 0)
            return (weir_dtype)i;
    return WEIR_DTYPE_UNKNOWN;
}

bool weir_dtype_is_float(weir_dtype dtype) {
    return dtype == WEIR_F32 || dtype == WEIR_F64 || dtype == WEIR_F16 || dtype == WEIR_BF16;
}

int64_t weir_meta_span(const weir_meta *meta, int32_t first, int32_t end) {
    int64_t product = 1;
    for (int32_t axis = first; axis < end; axis++)
        product *= meta->dims[axis];
    return product;
}

int64_t weir_meta_elements(const weir_meta *meta) {
    return weir_meta_span(meta, 0, meta->ndim);
}

size_t weir_meta_bytes(const weir_meta *meta) {
    return (size_t)weir_meta_elements(meta) * weir_dtype_size(meta->dtype);
}

int32_t weir_header_bytes(const weir_meta *meta) {
    return meta->ndim > 0 ? meta->ndim * (int32_t)sizeof(int64_t) : 0;
}

bool weir_meta_known(const weir_meta *meta) {
    return meta->ndim >= 0 && weir_dtype_size(meta->dtype) > 0;
}

weir_error *weir_meta_check(const weir_meta *meta) {
    if (meta->ndim > WEIR_MAX_AXES)
        return weir_fail(WEIR_LIMIT, "%d axes are more than the limit of %d", meta->ndim,
                         WEIR_MAX_AXES);
    if (!weir_meta_known(meta))
        return weir_fail(WEIR_INVALID, "the %s is unknown", meta->ndim < 0 ? "shape" : "dtype");
    // An empty axis counts as 1, so that no product of some of the extents overflows either.
    int64_t bytes = (int64_t)weir_dtype_size(meta->dtype);
    for (int32_t axis = 0; axis < meta->ndim; axis++) {
        int64_t extent = meta->dims[axis];
        if (extent < 0)
            return weir_fail(WEIR_INVALID, "the shape %s has a negative extent",
                             weir_shape_label(meta).chars);
        if (__builtin_mul_overflow(bytes, extent ? extent : 1, &bytes) ||
            bytes > WEIR_MAX_TENSOR_BYTES)
            return weir_fail(WEIR_LIMIT, "%s is larger than the limit of %s a tensor",
                             weir_meta_label(meta).chars,
                             weir_bytes_label(WEIR_MAX_TENSOR_BYTES).chars);
    }
    return NULL;
}

bool weir_same_shape(const weir_meta *a, const weir_meta *b) {
    if (a->ndim != b->ndim)
        return false;
    for (int32_t axis = 0; axis < a->ndim; axis++)
        if (a->dims[axis] != b->dims[axis])
            return false;
    return true;
}

bool weir_same_meta(const weir_meta *a, const weir_meta *b) {
    return a->dtype == b->dtype && weir_same_shape(a, b);
}

weir_label weir_shape_label(const weir_meta *meta) {
    if (meta->ndim < 0 || meta->ndim > WEIR_MAX_AXES)
        return (weir_label){"?"};
    weir_label label = {"["};
    size_t length = 1;
    for (int32_t axis = 0; axis < meta->ndim; axis++)
        length += (size_t)snprintf(label.chars + length, sizeof label.chars - length, "%s%" PRId64,
                                   axis ? "," : "", meta->dims[axis]);
    label.chars[length] = ']';
    return label;
}

weir_label weir_meta_label(const weir_meta *meta) {
    return weir_label_printf("%s %s", weir_dtype_name(meta->dtype), weir_shape_label(meta).chars);
}
