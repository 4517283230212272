// A file is the header's length in 8 bytes, the header as JSON, and the tensors' bytes end to end.
#include "formats/safetensors/safetensors.h"

#include <inttypes.h>
#include <json.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/file.h"
#include "core/base/limits.h"
#include "core/job/meta.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

enum {
    LENGTH_BYTES = sizeof(uint64_t),
    MOST_HEADER_BYTES = 100 * 1000 * 1000, // the format's own limit
};

static const char metadata_key[] = "__metadata__";

static const char *const dtype_names[] = {
    [WEIR_F32] = "F32", [WEIR_F64] = "F64", [WEIR_F16] = "F16", [WEIR_BF16] = "BF16",
    [WEIR_I64] = "I64", [WEIR_I32] = "I32", [WEIR_U8] = "U8",   [WEIR_BOOL] = "BOOL",
};

static weir_error *read_dtype(json_object *entry, weir_dtype *out) {
    json_object *name = json_object_object_get(entry, "dtype");
    if (!json_object_is_type(name, json_type_string))
        return weir_fail(WEIR_BAD_FILE, "it has no dtype");
    for (int32_t dtype = 0; dtype < WEIR_LENGTH(dtype_names); dtype++)
        if (weir_same_text(dtype_names[dtype], json_object_get_string(name))) {
            *out = (weir_dtype)dtype;
            return NULL;
        }
    return weir_fail(WEIR_UNSUPPORTED, "Weir has no dtype %s", json_object_get_string(name));
}

// Reads the list `key` of at most WEIR_MAX_AXES sizes.
static weir_error *read_sizes(json_object *entry, const char *key, int64_t *sizes, int32_t *count) {
    json_object *list = json_object_object_get(entry, key);
    if (!json_object_is_type(list, json_type_array))
        return weir_fail(WEIR_BAD_FILE, "it has no %s", key);
    if (json_object_array_length(list) > WEIR_MAX_AXES)
        return weir_fail(WEIR_LIMIT, "its %s has %zu numbers; the limit is %d", key,
                         json_object_array_length(list), WEIR_MAX_AXES);
    *count = (int32_t)json_object_array_length(list);
    for (int32_t i = 0; i < *count; i++) {
        json_object *item = json_object_array_get_idx(list, (size_t)i);
        sizes[i] = json_object_is_type(item, json_type_int) ? json_object_get_int64(item) : -1;
        if (sizes[i] < 0)
            return weir_fail(WEIR_BAD_FILE, "its %s holds something that is not a size", key);
    }
    return NULL;
}

static weir_error *read_entry(json_object *entry, weir_bytes body, weir_array *out) {
    int64_t offsets[WEIR_MAX_AXES] = {0};
    int32_t count = 0;
    WEIR_TRY(read_dtype(entry, &out->meta.dtype));
    WEIR_TRY(read_sizes(entry, "shape", out->meta.dims, &out->meta.ndim));
    WEIR_TRY(weir_error_as(weir_meta_check(&out->meta), WEIR_BAD_FILE));
    WEIR_TRY(read_sizes(entry, "data_offsets", offsets, &count));
    if (count != 2 || offsets[1] - offsets[0] != (int64_t)weir_meta_bytes(&out->meta))
        return weir_fail(WEIR_BAD_FILE, "its data_offsets do not span the %zu bytes of %s",
                         weir_meta_bytes(&out->meta), weir_meta_label(&out->meta).chars);
    if ((uint64_t)offsets[1] > body.size)
        return weir_fail(WEIR_BAD_FILE,
                         "it ends at byte %" PRId64 " of the data, but the file is cut off at %zu",
                         offsets[1], body.size);
    out->data = body.data + offsets[0];
    return NULL;
}

static int by_address(const void *left, const void *right) {
    const weir_array *a = left, *b = right;
    return (a->data > b->data) - (a->data < b->data);
}

// The format has no overlaps and no gaps, so the tensors never add up to more than the file.
static weir_error *check_coverage(weir_arena *arena, const weir_arrays *arrays, weir_bytes body) {
    weir_arrays sorted = {0};
    WEIR_ASSIGN(arena, sorted, arrays->at, arrays->count);
    qsort(sorted.at, (size_t)sorted.count, sizeof *sorted.at, by_address);
    const uint8_t *next = body.data;
    WEIR_EACH (const weir_array, array, sorted) {
        size_t size = weir_meta_bytes(&array->meta);
        if (size > 0 && array->data != next)
            return weir_fail(WEIR_BAD_FILE, "tensor `%s` %s", array->name,
                             (const uint8_t *)array->data < next ? "overlaps another"
                                                                 : "follows a gap");
        next += size;
    }
    if (next != body.data + body.size)
        return weir_fail(WEIR_BAD_FILE, "%td bytes follow the last tensor",
                         body.data + body.size - next);
    return NULL;
}

static weir_error *read_entries(weir_arena *arena, json_object *header, weir_bytes body,
                                weir_arrays *out) {
    if (!json_object_is_type(header, json_type_object))
        return weir_fail(WEIR_BAD_FILE, "its header is not a JSON object");
    *out = (weir_arrays){0};
    struct json_object_iter entry;
    json_object_object_foreachC(header, entry) {
        if (strcmp(entry.key, metadata_key) == 0)
            continue;
        weir_array array = {0};
        WEIR_NEED(array.name = weir_arena_strdup(arena, entry.key));
        WEIR_TRY(weir_wrap(read_entry(entry.val, body, &array), "tensor `%s`", entry.key));
        WEIR_PUSH(arena, *out, array);
    }
    return check_coverage(arena, out, body);
}

static weir_error *decode(weir_arena *arena, weir_bytes file, weir_arrays *out) {
    if (file.size <= LENGTH_BYTES || file.data[LENGTH_BYTES] != '{')
        return weir_fail(WEIR_BAD_FILE, "it is not a safetensors file");
    uint64_t length = 0;
    memcpy(&length, file.data, LENGTH_BYTES);
    if (length > file.size - LENGTH_BYTES)
        return weir_fail(WEIR_BAD_FILE, "it is cut off inside its header");
    if (length > MOST_HEADER_BYTES)
        return weir_fail(WEIR_LIMIT, "its header is larger than 100 MB, which is the limit");
    json_tokener *parser = json_tokener_new_ex(WEIR_MAX_NESTING);
    WEIR_NEED(parser);
    json_tokener_set_flags(parser, JSON_TOKENER_STRICT);
    const uint8_t *text = file.data + LENGTH_BYTES;
    json_object *header = json_tokener_parse_ex(parser, (const char *)text, (int)length);
    // In strict mode, json-c 0.18 takes a value's bytes past ASCII for control characters.
    if (json_tokener_get_error(parser) == json_tokener_error_parse_string) {
        json_tokener_reset(parser);
        json_tokener_set_flags(parser, 0);
        header = json_tokener_parse_ex(parser, (const char *)text, (int)length);
    }
    enum json_tokener_error verdict = json_tokener_get_error(parser);
    json_tokener_free(parser);
    if (verdict == json_tokener_error_depth)
        return weir_fail(WEIR_LIMIT, "its header nests past the limit of %d", WEIR_MAX_NESTING);
    weir_bytes body = {text + length, file.size - LENGTH_BYTES - length};
    weir_error *error =
        verdict == json_tokener_success
            ? read_entries(arena, header, body, out)
            : weir_fail(WEIR_BAD_FILE, "its header is not valid JSON: %s",
                        verdict == json_tokener_continue ? "it is unfinished"
                                                         : json_tokener_error_desc(verdict));
    json_object_put(header);
    return error;
}

weir_error *weir_safetensors_read(weir_arena *arena, const char *path, weir_arrays *out) {
    weir_bytes file;
    WEIR_TRY(weir_file_read(arena, path, &file));
    return weir_wrap(decode(arena, file, out), "%s", path);
}

// Hands `child`, which may be NULL, over to an object under `key` or to an array. Returns it, or
// NULL when memory has run out.
static json_object *adopt(json_object *parent, const char *key, json_object *child) {
    if (parent && child &&
        (key ? json_object_object_add(parent, key, child) : json_object_array_add(parent, child)) ==
            0)
        return child;
    json_object_put(child);
    return NULL;
}

static weir_error *add_sizes(json_object *entry, const char *key, const int64_t *sizes,
                             int32_t count) {
    json_object *list = adopt(entry, key, json_object_new_array());
    WEIR_NEED(list);
    for (int32_t i = 0; i < count; i++)
        WEIR_NEED(adopt(list, NULL, json_object_new_int64(sizes[i])));
    return NULL;
}

static weir_error *add_entry(json_object *header, const weir_array *array, int64_t offset) {
    if (strcmp(array->name, metadata_key) == 0 || json_object_object_get(header, array->name))
        return weir_fail(WEIR_INVALID, "the name `%s` is taken", array->name);
    json_object *entry = adopt(header, array->name, json_object_new_object());
    WEIR_NEED(adopt(entry, "dtype", json_object_new_string(dtype_names[array->meta.dtype])));
    WEIR_TRY(add_sizes(entry, "shape", array->meta.dims, array->meta.ndim));
    int64_t offsets[] = {offset, offset + (int64_t)weir_meta_bytes(&array->meta)};
    return add_sizes(entry, "data_offsets", offsets, 2);
}

// Wider dtypes go first, which keeps every tensor aligned with no gaps.
static weir_error *lay_out(const weir_arrays *arrays, json_object *header, weir_bytes *parts) {
    WEIR_EACH (const weir_array, array, *arrays) {
        if (!array->name)
            return weir_fail(WEIR_INVALID, "a tensor has no name");
        WEIR_TRY(weir_wrap(weir_meta_check(&array->meta), "tensor `%s`", array->name));
    }
    int64_t offset = 0;
    for (size_t width = sizeof(int64_t); width > 0; width /= 2)
        WEIR_EACH (const weir_array, array, *arrays) {
            if (weir_dtype_size(array->meta.dtype) != width)
                continue;
            WEIR_TRY(add_entry(header, array, offset));
            *parts = (weir_bytes){array->data, weir_meta_bytes(&array->meta)};
            offset += (int64_t)parts++->size;
        }
    return NULL;
}

static weir_error *write_file(weir_arena *scratch, const char *path, const weir_arrays *arrays,
                              json_object *header) {
    enum {
        HEADER_PARTS = 3
    };
    WEIR_NEED(header);
    weir_bytes *parts = NULL;
    WEIR_ALLOC(scratch, parts, HEADER_PARTS + arrays->count);
    WEIR_TRY(weir_wrap(lay_out(arrays, header, parts + HEADER_PARTS), "cannot write %s", path));
    size_t size = 0;
    const char *text = json_object_to_json_string_length(
        header, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE, &size);
    WEIR_NEED(text);
    uint64_t length = (size + 7) / 8 * 8;
    if (length > MOST_HEADER_BYTES)
        return weir_fail(WEIR_LIMIT, "cannot write %s: a header is limited to 100 MB", path);
    parts[0] = (weir_bytes){(const uint8_t *)&length, LENGTH_BYTES};
    parts[1] = (weir_bytes){(const uint8_t *)text, size};
    parts[2] = (weir_bytes){(const uint8_t *)"       ", length - size};
    return weir_file_write(path, parts, HEADER_PARTS + (size_t)arrays->count);
}

weir_error *weir_safetensors_write(const char *path, const weir_arrays *arrays) {
    weir_arena scratch = {0};
    json_object *header = json_object_new_object();
    weir_error *error = write_file(&scratch, path, arrays, header);
    json_object_put(header);
    weir_arena_free(&scratch);
    return error;
}
