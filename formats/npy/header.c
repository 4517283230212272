#include "formats/npy/header.h"

#include <inttypes.h>
#include <string.h>

#include "core/job/meta.h"

static const char signature[] = "\x93NUMPY";
enum {
    SIGNATURE_BYTES = sizeof signature - 1,
    ALIGNMENT = 64,
};

static const char native_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>';

static const char *const dtype_codes[] = {
    [WEIR_F32] = "f4", [WEIR_F64] = "f8", [WEIR_F16] = "f2",  [WEIR_I64] = "i8",
    [WEIR_I32] = "i4", [WEIR_U8] = "u1",  [WEIR_BOOL] = "b1",
};

typedef struct {
    const char *at, *end;
} cursor;

static void skip_blanks(cursor *c) {
    while (c->at < c->end && (*c->at == ' ' || (*c->at >= '\t' && *c->at <= '\r')))
        c->at++;
}

static bool accept(cursor *c, const char *text) {
    skip_blanks(c);
    size_t length = strlen(text);
    if ((size_t)(c->end - c->at) < length || memcmp(c->at, text, length) != 0)
        return false;
    c->at += length;
    return true;
}

static weir_error *malformed(const char *expected) {
    return weir_fail(WEIR_BAD_FILE, "its header is malformed: expected %s", expected);
}

static weir_error *take_string(cursor *c, weir_label *out) {
    if (!accept(c, "'") && !accept(c, "\""))
        return malformed("a string");
    const char *start = c->at;
    while (c->at < c->end && *c->at != start[-1] && *c->at >= ' ' && *c->at <= '~')
        c->at++;
    if (c->at == c->end || *c->at != start[-1])
        return malformed("a closing quote");
    *out = weir_label_printf("%.*s", (int)(c->at++ - start), start);
    return NULL;
}

static weir_error *unsupported_dtype(const char *what) {
    return weir_fail(WEIR_UNSUPPORTED,
                     "its dtype is %s; Weir reads float16, float32, float64, int32, int64, uint8 "
                     "and bool",
                     what);
}

static weir_error *parse_descr(cursor *c, weir_npy_header *out) {
    if (accept(c, "[") || accept(c, "("))
        return unsupported_dtype("structured");
    weir_label descr = {""};
    WEIR_TRY(take_string(c, &descr));
    char order = descr.chars[0];
    bool has_order = order && strchr("<>=|", order);
    out->swapped = (order == '<' || order == '>') && order != native_order;
    for (int32_t dtype = 0; dtype < WEIR_LENGTH(dtype_codes); dtype++)
        if (weir_same_text(descr.chars + has_order, dtype_codes[dtype])) {
            out->meta.dtype = (weir_dtype)dtype;
            return NULL;
        }
    return unsupported_dtype(weir_label_printf("`%s`", descr.chars).chars);
}

static weir_error *parse_fortran_order(cursor *c, weir_npy_header *out) {
    out->fortran_order = accept(c, "True");
    return out->fortran_order || accept(c, "False") ? NULL : malformed("True or False");
}

static weir_error *parse_extent(cursor *c, int64_t *out) {
    skip_blanks(c);
    const char *start = c->at;
    for (*out = 0; c->at < c->end && *c->at >= '0' && *c->at <= '9'; c->at++)
        if (__builtin_mul_overflow(*out, 10, out) ||
            __builtin_add_overflow(*out, *c->at - '0', out))
            return malformed("an extent that fits 64 bits");
    if (c->at == start)
        return malformed("an extent");
    accept(c, "L"); // as Python 2 wrote a long
    return NULL;
}

static weir_error *parse_shape(cursor *c, weir_npy_header *out) {
    if (!accept(c, "("))
        return malformed("a shape in parentheses");
    for (out->meta.ndim = 0; !accept(c, ")");) {
        if (out->meta.ndim == WEIR_MAX_AXES)
            return weir_fail(WEIR_LIMIT, "it has more than %d axes, which is the limit",
                             WEIR_MAX_AXES);
        WEIR_TRY(parse_extent(c, &out->meta.dims[out->meta.ndim++]));
        if (!accept(c, ","))
            return accept(c, ")") ? NULL : malformed("',' or ')'");
    }
    return NULL;
}

static const struct {
    const char *name;
    weir_error *(*parse)(cursor *c, weir_npy_header *out);
} keys[] = {{"descr", parse_descr}, {"fortran_order", parse_fortran_order}, {"shape", parse_shape}};

static weir_error *parse_entry(cursor *c, bool *seen, weir_npy_header *out) {
    weir_label key = {""};
    WEIR_TRY(take_string(c, &key));
    if (!accept(c, ":"))
        return malformed("':'");
    for (int32_t i = 0; i < WEIR_LENGTH(keys); i++)
        if (strcmp(key.chars, keys[i].name) == 0) {
            seen[i] = true;
            return keys[i].parse(c, out);
        }
    return weir_fail(WEIR_BAD_FILE, "its header has the unknown key `%s`", key.chars);
}

static weir_error *parse_dict(cursor c, weir_npy_header *out) {
    bool seen[WEIR_LENGTH(keys)] = {0};
    if (!accept(&c, "{"))
        return malformed("'{'");
    for (bool more = true; !accept(&c, "}"); more = accept(&c, ","))
        WEIR_TRY(more ? parse_entry(&c, seen, out) : malformed("',' or '}'"));
    for (int32_t i = 0; i < WEIR_LENGTH(keys); i++)
        if (!seen[i])
            return weir_fail(WEIR_BAD_FILE, "its header lacks `%s`", keys[i].name);
    return weir_error_as(weir_meta_check(&out->meta), WEIR_BAD_FILE);
}

weir_error *weir_npy_parse_header(weir_bytes file, weir_npy_header *out) {
    if (file.size >= 2 && memcmp(file.data, "PK", 2) == 0)
        return weir_fail(WEIR_BAD_FILE, "it is a zip archive, such as an .npz, and not one .npy "
                                        "array; unzip it first");
    if (file.size < SIGNATURE_BYTES + 2 || memcmp(file.data, signature, SIGNATURE_BYTES) != 0)
        return weir_fail(WEIR_BAD_FILE, "it is not a .npy file");
    const uint8_t *version = file.data + SIGNATURE_BYTES;
    if (version[0] < 1 || version[0] > 3)
        return weir_fail(WEIR_UNSUPPORTED, "it has .npy version %d.%d; Weir reads 1.0 to 3.0",
                         version[0], version[1]);
    size_t start = SIGNATURE_BYTES + 2 + (version[0] == 1 ? 2 : 4), length = 0;
    for (size_t i = start; start <= file.size && i > SIGNATURE_BYTES + 2; i--)
        length = length << 8 | file.data[i - 1];
    if (start > file.size || length > file.size - start)
        return weir_fail(WEIR_BAD_FILE, "it is cut off inside its header");
    *out = (weir_npy_header){.size = start + length};
    const char *dict = (const char *)file.data + start;
    return parse_dict((cursor){dict, dict + length}, out);
}

weir_error *weir_npy_print_header(weir_arena *arena, const weir_meta *meta, weir_bytes *out) {
    weir_text text = {0};
    weir_text_printf(&text, "%s....{'descr': '%c%s', 'fortran_order': False, 'shape': (", signature,
                     weir_dtype_size(meta->dtype) == 1 ? '|' : native_order,
                     dtype_codes[meta->dtype]);
    for (int32_t axis = 0; axis < meta->ndim; axis++)
        weir_text_printf(&text, "%s%" PRId64, axis ? ", " : "", meta->dims[axis]);
    weir_text_printf(&text, "%s), }", meta->ndim == 1 ? "," : "");
    weir_text_printf(&text, "%*s", (int)(ALIGNMENT - text.length % ALIGNMENT), "\n");
    size_t size = text.length, length = size - SIGNATURE_BYTES - 4;
    uint8_t *header = (uint8_t *)weir_text_finish(&text, arena);
    WEIR_NEED(header);
    // The version and the length take the place of the dots.
    memcpy(header + SIGNATURE_BYTES, (uint8_t[]){1, 0, length & 0xff, (length >> 8) & 0xff}, 4);
    *out = (weir_bytes){header, size};
    return NULL;
}
