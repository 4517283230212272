#include <inttypes.h>
#include <string.h>

#include "formats/onnx/importer.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "ONNX's raw data is little-endian");

// By ONNX's number.
static const struct {
    const char *name;
    weir_dtype dtype;
} element_types[] = {
    {"undefined"},
    {"float32", WEIR_F32},
    {"uint8", WEIR_U8},
    {"int8"},
    {"uint16"},
    {"int16"},
    {"int32", WEIR_I32},
    {"int64", WEIR_I64},
    {"string"},
    {"bool", WEIR_BOOL},
    {"float16", WEIR_F16},
    {"float64", WEIR_F64},
    {"uint32"},
    {"uint64"},
    {"complex64"},
    {"complex128"},
    {"bfloat16", WEIR_BF16},
    {"float8e4m3fn"},
    {"float8e4m3fnuz"},
    {"float8e5m2"},
    {"float8e5m2fnuz"},
    {"uint4"},
    {"int4"},
    {"float4e2m1"},
};

weir_error *weir_onnx_dtype(int64_t element_type, weir_dtype *out) {
    bool named = element_type >= 0 && element_type < WEIR_LENGTH(element_types);
    *out = named ? element_types[element_type].dtype : WEIR_DTYPE_UNKNOWN;
    if (*out != WEIR_DTYPE_UNKNOWN)
        return NULL;
    if (named)
        return weir_fail(WEIR_UNSUPPORTED, "the dtype %s is not supported",
                         element_types[element_type].name);
    return weir_fail(WEIR_UNSUPPORTED, "the dtype numbered %" PRId64 " is not supported",
                     element_type);
}

static weir_error *load_list(weir_arena *arena, const Onnx__Tensor *stored, const weir_meta *meta,
                             const void **out) {
    const void *items = stored->int32s;
    size_t count = stored->n_int32s, size = weir_dtype_size(meta->dtype);
    if (meta->dtype == WEIR_F32)
        items = stored->floats, count = stored->n_floats;
    else if (meta->dtype == WEIR_F64)
        items = stored->doubles, count = stored->n_doubles;
    else if (meta->dtype == WEIR_I64)
        items = stored->int64s, count = stored->n_int64s;
    if (count != (size_t)weir_meta_elements(meta))
        return weir_fail(WEIR_BAD_FILE, "it is %s, but holds %zu elements",
                         weir_meta_label(meta).chars, count);
    if (count > 0 && size >= sizeof(int32_t)) {
        *out = items;
        return NULL;
    }
    uint8_t *narrow = NULL;
    WEIR_ALLOC(arena, narrow, count * size);
    for (size_t i = 0; i < count; i++)
        memcpy(narrow + i * size, &stored->int32s[i], size);
    *out = narrow;
    return NULL;
}

static weir_error *load(weir_onnx_importer *im, const Onnx__Tensor *stored, const weir_meta *meta,
                        const void **out) {
    if (stored->is_external)
        return weir_onnx_read_external(im, stored, weir_meta_bytes(meta), out);
    if (stored->raw.len == 0)
        return load_list(im->kept, stored, meta, out);
    if (stored->raw.len != weir_meta_bytes(meta))
        return weir_fail(WEIR_BAD_FILE, "it is %s, but holds %zu bytes",
                         weir_meta_label(meta).chars, stored->raw.len);
    *out = stored->raw.data;
    return NULL;
}

weir_error *weir_onnx_load(weir_onnx_importer *im, const weir_onnx_tensor *tensor,
                           const void **out) {
    weir_onnx_storage *storage = tensor->storage;
    if (!storage->data)
        WEIR_TRY(weir_wrap(load(im, storage->stored, &tensor->meta, &storage->data), "tensor `%s`",
                           tensor->name));
    *out = storage->data;
    return NULL;
}
