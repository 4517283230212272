// Reads protobuf's text form. A NULL message or field stands for one that the schema lacks, whose
// syntax is checked and whose content is dropped.
#include <inttypes.h>
#include <string.h>

#include "core/proto/scalars.h"

typedef struct {
    weir_arena *arena;
    weir_lexer lexer;
    weir_tally tally;
    weir_text string; // reused for each string value
} reader;

static weir_error *read_fields(reader *r, ProtobufCMessage *message, const weir_token *opener,
                               int32_t depth);

static bool opens_message(const weir_token *token) {
    return weir_token_is(token, "{") || weir_token_is(token, "<");
}

static weir_error *store(reader *r, ProtobufCMessage *message, const weir_field *field,
                         const void *value) {
    void *item = weir_field_add(r->arena, message, field);
    WEIR_NEED(item);
    memcpy(item, value, weir_field_size(field));
    return NULL;
}

static weir_error *new_message(reader *r, const ProtobufCMessageDescriptor *type,
                               ProtobufCMessage **out) {
    WEIR_NEED(*out = weir_message_new(r->arena, type));
    weir_message_lines *lines = r->tally.params->lines;
    if (lines)
        WEIR_PUSH(r->arena, *lines, (weir_message_line){*out, r->lexer.token.line});
    return NULL;
}

static weir_error *read_message(reader *r, ProtobufCMessage *owner, const weir_field *field,
                                int32_t depth) {
    weir_token opener = r->lexer.token;
    WEIR_TRY(weir_tally_message(&r->tally, field ? field->descriptor : NULL, depth));
    ProtobufCMessage *message = NULL;
    if (field) {
        WEIR_TRY(new_message(r, field->descriptor, &message));
        WEIR_TRY(store(r, owner, field, &message));
    }
    weir_lexer_advance(&r->lexer);
    return read_fields(r, message, &opener, depth);
}

static weir_error *read_string(reader *r, ProtobufCMessage *message, const weir_field *field) {
    if (r->lexer.token.kind != WEIR_TOKEN_STRING)
        return weir_token_unexpected(&r->lexer.token, "a string in quotes");
    r->string.length = 0;
    weir_text_append(&r->string, "", 0);
    for (; r->lexer.token.kind == WEIR_TOKEN_STRING; weir_lexer_advance(&r->lexer)) {
        size_t before = r->string.length;
        WEIR_TRY(weir_token_unescape(&r->lexer.token, &r->string));
        WEIR_NEED(!r->string.failed);
        if (field && field->type == PROTOBUF_C_TYPE_STRING &&
            memchr(r->string.chars + before, 0, r->string.length - before))
            return weir_fail(WEIR_BAD_FILE, "a string holds a NUL");
    }
    if (!field)
        return NULL;
    ProtobufCBinaryData bytes = {r->string.length};
    WEIR_NEED(bytes.data = weir_arena_copy(r->arena, r->string.chars, bytes.len + 1, 1));
    return field->type == PROTOBUF_C_TYPE_BYTES ? store(r, message, field, &bytes)
                                                : store(r, message, field, &bytes.data);
}

static weir_error *read_scalar(reader *r, ProtobufCMessage *message, const weir_field *field) {
    union {
        uint64_t u64;
        uint32_t u32;
        double f64;
        float f32;
    } value;
    weir_error *error = weir_scalar_parse(field, &r->lexer.token, &value);
    if (!error)
        error = store(r, message, field, &value);
    else if (field->type == PROTOBUF_C_TYPE_ENUM && r->tally.params->skip_unknown &&
             r->lexer.token.kind == WEIR_TOKEN_WORD) {
        weir_error_free(error);
        error = NULL;
    }
    if (!error)
        weir_lexer_advance(&r->lexer);
    return error;
}

static weir_error *skip_value(reader *r, int32_t depth) {
    if (opens_message(&r->lexer.token))
        return read_message(r, NULL, NULL, depth + 1);
    if (r->lexer.token.kind == WEIR_TOKEN_STRING)
        return read_string(r, NULL, NULL);
    if (r->lexer.token.kind != WEIR_TOKEN_WORD)
        return weir_token_unexpected(&r->lexer.token, "a value");
    weir_lexer_advance(&r->lexer);
    return NULL;
}

static weir_error *read_value(reader *r, ProtobufCMessage *message, const weir_field *field,
                              int32_t depth) {
    if (!field)
        return skip_value(r, depth);
    weir_error *error = NULL;
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        if (opens_message(&r->lexer.token))
            return read_message(r, message, field, depth + 1);
        error = weir_token_unexpected(&r->lexer.token, "'{'");
    } else if (field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_BYTES) {
        error = read_string(r, message, field);
    } else {
        error = read_scalar(r, message, field);
    }
    return weir_wrap(error, "%s", field->name);
}

static weir_error *read_list(reader *r, ProtobufCMessage *message, const weir_field *field,
                             int32_t depth) {
    if (field && field->label != PROTOBUF_C_LABEL_REPEATED)
        return weir_fail(WEIR_BAD_FILE, "%s takes one value, not a list", field->name);
    weir_lexer_advance(&r->lexer);
    while (!weir_lexer_accept(&r->lexer, "]")) {
        WEIR_TRY(read_value(r, message, field, depth));
        if (!weir_lexer_accept(&r->lexer, ",") && !weir_token_is(&r->lexer.token, "]"))
            return weir_token_unexpected(&r->lexer.token, "',' or ']'");
    }
    return NULL;
}

static weir_error *unknown_field(const ProtobufCMessageDescriptor *type, const weir_token *name) {
    weir_text known = {0};
    for (unsigned i = 0; i < type->n_fields; i++)
        weir_text_printf(&known, "%s%s", i ? ", " : "; it has ", type->fields[i].name);
    weir_error *error = weir_fail(WEIR_BAD_FILE, "%s has no field %s%s", type->short_name,
                                  weir_token_label(name).chars, known.chars ? known.chars : "");
    weir_text_free(&known);
    return error;
}

static bool is_taken(const ProtobufCMessage *message, const weir_field *field) {
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        return *(const uint32_t *)((const char *)message + field->quantifier_offset) != 0;
    return field->label == PROTOBUF_C_LABEL_OPTIONAL && weir_field_count(message, field) > 0;
}

const weir_field *weir_field_named(const ProtobufCMessageDescriptor *type, const weir_token *name) {
    for (const weir_field *field = type->fields; field < type->fields + type->n_fields; field++)
        if (field->name[0] == name->chars[0] && weir_token_is(name, field->name))
            return field;
    return NULL;
}

static weir_error *find_field(reader *r, const ProtobufCMessage *message, const weir_field **out) {
    const weir_token *name = &r->lexer.token;
    const ProtobufCMessageDescriptor *type = message->descriptor;
    const weir_field *field = *out = weir_field_named(type, name);
    if (!field)
        return r->tally.params->skip_unknown ? NULL : unknown_field(type, name);
    if (!is_taken(message, field))
        return NULL;
    return weir_fail(WEIR_BAD_FILE, "%s already has %s %s", type->short_name,
                     weir_field_count(message, field) ? "its" : "an alternative to", field->name);
}

static weir_error *read_field(reader *r, ProtobufCMessage *message, int32_t depth) {
    if (r->lexer.token.kind != WEIR_TOKEN_WORD)
        return weir_token_unexpected(&r->lexer.token, "the name of a field");
    const weir_field *field = NULL;
    if (message)
        WEIR_TRY(find_field(r, message, &field));
    weir_lexer_advance(&r->lexer);
    if (!weir_lexer_accept(&r->lexer, ":") && field && field->type != PROTOBUF_C_TYPE_MESSAGE)
        return weir_wrap(weir_token_unexpected(&r->lexer.token, "':'"), "%s", field->name);
    WEIR_TRY(weir_token_is(&r->lexer.token, "[") ? read_list(r, message, field, depth)
                                                 : read_value(r, message, field, depth));
    if (!weir_lexer_accept(&r->lexer, ","))
        weir_lexer_accept(&r->lexer, ";");
    return NULL;
}

// The outermost message has no opener, and ends with the text.
static weir_error *read_fields(reader *r, ProtobufCMessage *message, const weir_token *opener,
                               int32_t depth) {
    while (r->lexer.token.kind != WEIR_TOKEN_END) {
        if (opener && weir_lexer_accept(&r->lexer, opener->chars[0] == '{' ? "}" : ">"))
            return NULL;
        WEIR_TRY(read_field(r, message, depth));
    }
    if (opener)
        return weir_fail(WEIR_BAD_FILE, "the file ends inside the '%c' of line %" PRId64,
                         opener->chars[0], opener->line);
    return NULL;
}

weir_error *weir_message_parse(weir_arena *arena, const ProtobufCMessageDescriptor *type,
                               weir_bytes text, const weir_read_params *params,
                               ProtobufCMessage **out) {
    WEIR_TRY(weir_check_message_size(text.size));
    WEIR_TRY(weir_text_check_counts(type, text, params));
    reader r = {arena, weir_lexer_start(text), {params}};
    WEIR_TRY(new_message(&r, type, out));
    weir_error *error = read_fields(&r, *out, NULL, 0);
    weir_text_free(&r.string);
    return weir_wrap(error, "line %" PRId64, r.lexer.token.line);
}
