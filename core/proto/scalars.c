#include "core/proto/scalars.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_unsigned(const weir_field *field) {
    return field->type == PROTOBUF_C_TYPE_UINT32 || field->type == PROTOBUF_C_TYPE_FIXED32 ||
           field->type == PROTOBUF_C_TYPE_UINT64 || field->type == PROTOBUF_C_TYPE_FIXED64;
}

static bool parse_integer(const weir_field *field, const char *word, void *item) {
    bool wide = weir_field_size(field) == sizeof(int64_t), fits = false;
    char *end = NULL;
    uint64_t bits = 0;
    errno = 0;
    if (is_unsigned(field)) {
        bits = strtoull(word, &end, 0);
        fits = word[0] != '-' && (wide || bits <= UINT32_MAX);
    } else {
        int64_t value = strtoll(word, &end, 0);
        fits = wide || (value >= INT32_MIN && value <= INT32_MAX);
        bits = (uint64_t)value;
    }
    if (wide)
        *(uint64_t *)item = bits;
    else
        *(uint32_t *)item = (uint32_t)bits;
    return fits && errno == 0 && end != word && *end == '\0';
}

static weir_error *parse_real(const weir_field *field, const weir_token *token, const char *word,
                              void *item) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    WEIR_NEED(plain);
    char *end = NULL;
    if (field->type == PROTOBUF_C_TYPE_FLOAT)
        *(float *)item = strtof_l(word, &end, plain);
    else
        *(double *)item = strtod_l(word, &end, plain);
    freelocale(plain);
    if (end == word || (*end != '\0' && strcmp(end, "f") != 0 && strcmp(end, "F") != 0))
        return weir_token_unexpected(token, "a number");
    return NULL;
}

static bool parse_bool(const char *word, protobuf_c_boolean *item) {
    static const char *const words[] = {"false", "true", "False", "True", "f", "t", "0", "1"};
    for (int32_t i = 0; i < WEIR_LENGTH(words); i++)
        if (strcmp(word, words[i]) == 0) {
            *item = i % 2;
            return true;
        }
    return false;
}

static bool parse_enum(const weir_field *field, const char *word, int32_t *item) {
    const ProtobufCEnumValue *named =
        protobuf_c_enum_descriptor_get_value_by_name(field->descriptor, word);
    if (named)
        *item = named->value;
    return named || parse_integer(field, word, item);
}

weir_error *weir_scalar_parse(const weir_field *field, const weir_token *token, void *item) {
    char word[400] = ""; // an empty word is no value of any type
    if (token->kind == WEIR_TOKEN_WORD && token->length < sizeof word)
        memcpy(word, token->chars, token->length);
    switch (field->type) {
    case PROTOBUF_C_TYPE_FLOAT:
    case PROTOBUF_C_TYPE_DOUBLE: return parse_real(field, token, word, item);
    case PROTOBUF_C_TYPE_BOOL:
        return parse_bool(word, item) ? NULL : weir_token_unexpected(token, "true or false");
    case PROTOBUF_C_TYPE_ENUM:
        return parse_enum(field, word, item) ? NULL
                                             : weir_token_unexpected(token, "one of its names");
    default: break;
    }
    if (parse_integer(field, word, item))
        return NULL;
    weir_label what =
        weir_label_printf("%s integer of %zu bits", is_unsigned(field) ? "an unsigned" : "an",
                          8 * weir_field_size(field));
    return weir_token_unexpected(token, what.chars);
}

static void print_real(weir_text *text, double value, bool single) {
    if (isnan(value)) {
        weir_text_printf(text, "nan");
        return;
    }
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) {
        text->failed = true;
        return;
    }
    locale_t callers = uselocale(plain);
    weir_label label;
    for (int digits = single ? 6 : 15; digits <= 17; digits++) {
        label = weir_label_printf("%.*g", digits, value);
        if ((single ? strtof(label.chars, NULL) : strtod(label.chars, NULL)) == value)
            break;
    }
    uselocale(callers);
    freelocale(plain);
    weir_text_printf(text, "%s", label.chars);
}

void weir_scalar_print(weir_text *text, const weir_field *field, const void *item) {
    bool wide = weir_field_size(field) == sizeof(int64_t);
    const ProtobufCEnumValue *named = NULL;
    if (field->type == PROTOBUF_C_TYPE_ENUM)
        named = protobuf_c_enum_descriptor_get_value(field->descriptor, *(const int32_t *)item);
    if (named)
        weir_text_printf(text, "%s", named->name);
    else if (field->type == PROTOBUF_C_TYPE_BOOL)
        weir_text_printf(text, "%s", *(const protobuf_c_boolean *)item ? "true" : "false");
    else if (field->type == PROTOBUF_C_TYPE_FLOAT || field->type == PROTOBUF_C_TYPE_DOUBLE)
        print_real(text, wide ? *(const double *)item : *(const float *)item, !wide);
    else if (is_unsigned(field))
        weir_text_printf(text, "%" PRIu64,
                         wide ? *(const uint64_t *)item : *(const uint32_t *)item);
    else
        weir_text_printf(text, "%" PRId64, wide ? *(const int64_t *)item : *(const int32_t *)item);
}
