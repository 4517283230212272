#include "core/proto/message.h"

#include <inttypes.h>

#include "core/base/limits.h"
#include "core/proto/fields.h"

void *weir_message_new(weir_arena *arena, const ProtobufCMessageDescriptor *type) {
    void *message = weir_arena_alloc(arena, 1, type->sizeof_message);
    if (message)
        protobuf_c_message_init(type, message);
    return message;
}

void *weir_message_new_list(weir_arena *arena, const ProtobufCMessageDescriptor *type,
                            size_t count) {
    void **list = weir_arena_alloc(arena, count, sizeof *list);
    for (size_t i = 0; list && i < count; i++) {
        list[i] = weir_message_new(arena, type);
        if (!list[i])
            return NULL;
    }
    return list;
}

weir_error *weir_message_blame(weir_error *error, const weir_message_lines *lines,
                               const ProtobufCMessage *message) {
    if (error)
        WEIR_EACH (const weir_message_line, known, *lines)
            if (known->message == message)
                return weir_wrap(error, "line %" PRId64, known->line);
    return error;
}

size_t weir_field_size(const weir_field *field) {
    switch (field->type) {
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE: return sizeof(int64_t);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE: return sizeof(void *);
    case PROTOBUF_C_TYPE_BYTES: return sizeof(ProtobufCBinaryData);
    default: return sizeof(int32_t);
    }
}

size_t weir_field_count(const ProtobufCMessage *message, const weir_field *field) {
    const void *quantifier = (const char *)message + field->quantifier_offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return *(const size_t *)quantifier;
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        return *(const uint32_t *)quantifier == field->id;
    if (field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_MESSAGE) {
        const void *pointer = *(const void *const *)weir_field_item(message, field, 0);
        return pointer && pointer != field->default_value;
    }
    return field->quantifier_offset == 0 || *(const protobuf_c_boolean *)quantifier;
}

const void *weir_field_item(const ProtobufCMessage *message, const weir_field *field,
                            size_t index) {
    const void *member = (const char *)message + field->offset;
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return member;
    return *(const char *const *)member + index * weir_field_size(field);
}

// The struct has no room for a capacity, so it is the count rounded up to 2, 4, 8 and so on.
static void *append(weir_arena *arena, char **items, size_t *count, size_t size) {
    if (*count != 1 && (*count & (*count - 1)) == 0) {
        if (*count > INT32_MAX)
            return NULL;
        int32_t capacity = (int32_t)*count;
        char *grown = weir_arena_grow(arena, *items, (int32_t)*count, &capacity, size);
        if (!grown)
            return NULL;
        *items = grown;
    }
    return *items + (*count)++ * size;
}

void *weir_field_add(weir_arena *arena, ProtobufCMessage *message, const weir_field *field) {
    void *member = (char *)message + field->offset;
    void *quantifier = (char *)message + field->quantifier_offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return append(arena, member, quantifier, weir_field_size(field));
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        *(uint32_t *)quantifier = field->id;
    else if (field->quantifier_offset != 0)
        *(protobuf_c_boolean *)quantifier = true;
    return member;
}

weir_error *weir_tally_message(weir_tally *tally, const ProtobufCMessageDescriptor *type,
                               int32_t depth) {
    if (depth > WEIR_MAX_NESTING)
        return weir_fail(WEIR_LIMIT, "messages are nested more than %d deep, which is the limit",
                         WEIR_MAX_NESTING);
    const weir_message_limit *limits = tally->params->limits;
    for (int32_t i = 0; i < WEIR_MAX_MESSAGE_LIMITS && limits[i].type; i++)
        if (limits[i].type == type && ++tally->counts[i] > limits[i].most)
            return weir_fail(WEIR_LIMIT, "there are more than %" PRId64 " %s, which is the limit",
                             limits[i].most, limits[i].what);
    return NULL;
}

weir_error *weir_check_message_size(size_t bytes) {
    if (bytes > (size_t)WEIR_MAX_MESSAGE_BYTES)
        return weir_fail(WEIR_LIMIT, "a protobuf message is limited to 2 GiB, and this one has %s",
                         weir_bytes_label((int64_t)bytes).chars);
    return NULL;
}
