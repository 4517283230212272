#include <inttypes.h>
#include <json-c/json.h>

#include "core/base/document.h"
#include "core/base/limits.h"
#include "formats/flight/reader.h"

static weir_error *text_datum(weir_arena *arena, const char *text, weir_datum *out) {
    *out = (weir_datum){WEIR_DATUM_TEXT, .text = weir_arena_strdup(arena, text)};
    WEIR_NEED(out->text);
    return NULL;
}

static weir_error *container(weir_arena *arena, weir_datum_kind kind, size_t count,
                             weir_datum *out) {
    out->kind = kind;
    WEIR_ALLOC(arena, out->items, 1);
    WEIR_ALLOC(arena, out->items->at, count);
    out->items->count = (int32_t)count;
    return NULL;
}

// The tokener has bounded the depth.
static weir_error *convert(weir_arena *arena, json_object *json, weir_datum *out) {
    *out = (weir_datum){WEIR_DATUM_NONE};
    switch (json_object_get_type(json)) {
    case json_type_null: break;
    case json_type_boolean:
    case json_type_int:
        *out = (weir_datum){WEIR_DATUM_INT, .number = json_object_get_int64(json)};
        break;
    case json_type_double:
        *out = (weir_datum){WEIR_DATUM_FLOAT, .real = json_object_get_double(json)};
        break;
    case json_type_string: return text_datum(arena, json_object_get_string(json), out);
    case json_type_array:
        WEIR_TRY(container(arena, WEIR_DATUM_LIST, json_object_array_length(json), out));
        for (int32_t i = 0; i < out->items->count; i++)
            WEIR_TRY(
                convert(arena, json_object_array_get_idx(json, (size_t)i), &out->items->at[i]));
        break;
    case json_type_object: {
        WEIR_TRY(
            container(arena, WEIR_DATUM_DICT, 2 * (size_t)json_object_object_length(json), out));
        weir_datum *next = out->items->at;
        json_object_iter each;
        json_object_object_foreachC(json, each) {
            WEIR_TRY(text_datum(arena, each.key, next++));
            WEIR_TRY(convert(arena, each.val, next++));
        }
    }
    }
    return NULL;
}

static weir_error *complain(json_tokener *tokener, weir_bytes bytes) {
    enum json_tokener_error status = json_tokener_get_error(tokener);
    size_t at = json_tokener_get_parse_end(tokener);
    return weir_wrap(
        status == json_tokener_error_depth
            ? weir_fail(WEIR_LIMIT, "the JSON nests past the limit of %d", WEIR_MAX_NESTING)
            : weir_fail(WEIR_BAD_FILE, "the JSON is malformed at byte %zu: %s", at,
                        json_tokener_error_desc(status)),
        "line %" PRId64, weir_document_line(bytes, at));
}

weir_error *weir_json_read(weir_arena *arena, weir_bytes bytes, weir_datum *out, bool *cut_off) {
    if (bytes.size > INT32_MAX)
        return weir_fail(WEIR_LIMIT, "JSON is read up to 2 GiB");
    json_tokener *tokener = json_tokener_new_ex(WEIR_MAX_NESTING);
    WEIR_NEED(tokener);
    json_object *json = json_tokener_parse_ex(tokener, (const char *)bytes.data, (int)bytes.size);
    enum json_tokener_error status = json_tokener_get_error(tokener);
    *cut_off = status == json_tokener_continue;
    weir_error *error = status == json_tokener_success || *cut_off ? convert(arena, json, out)
                                                                   : complain(tokener, bytes);
    json_object_put(json);
    json_tokener_free(tokener);
    return error;
}
