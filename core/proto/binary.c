// protobuf-c recurses without limit, merges a repeated occurrence of a single message in quadratic
// time, and does not say why it failed. So a guard walks the bytes before it sees them.
#include "core/proto/fields.h"
#include "core/proto/wire.h"

enum {
    LARGEST_FIELD_NUMBER = (1 << 29) - 1,
    // protobuf-c's table of a message's fields has room for about 2^26.
    MOST_FIELDS = 1 << 25,
};

static weir_wire_result take_varint(weir_bytes *rest, int32_t most_bytes, uint64_t *out) {
    *out = 0;
    for (int32_t i = 0; i < most_bytes; i++) {
        if (rest->size == 0)
            return WEIR_WIRE_CUT_OFF;
        uint8_t byte = *rest->data++;
        rest->size--;
        *out |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80)
            return WEIR_WIRE_FIELD;
    }
    return WEIR_WIRE_MALFORMED;
}

weir_wire_result weir_wire_next(weir_bytes *rest, weir_wire_field *out) {
    *out = (weir_wire_field){0};
    uint64_t key = 0;
    weir_wire_result result = take_varint(rest, 5, &key);
    if (result != WEIR_WIRE_FIELD)
        return result;
    if (key >> 3 == 0 || key >> 3 > LARGEST_FIELD_NUMBER)
        return WEIR_WIRE_MALFORMED;
    out->number = (uint32_t)(key >> 3);
    out->type = (ProtobufCWireType)(key & 7);
    switch (out->type) {
    case PROTOBUF_C_WIRE_TYPE_VARINT: return take_varint(rest, 10, &out->value);
    case PROTOBUF_C_WIRE_TYPE_32BIT: out->value = 4; break;
    case PROTOBUF_C_WIRE_TYPE_64BIT: out->value = 8; break;
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED: result = take_varint(rest, 5, &out->value); break;
    default: return WEIR_WIRE_MALFORMED;
    }
    if (result != WEIR_WIRE_FIELD)
        return result;
    out->payload = (weir_bytes){rest->data, out->value < rest->size ? out->value : rest->size};
    rest->data += out->payload.size;
    rest->size -= out->payload.size;
    return out->payload.size == out->value ? WEIR_WIRE_FIELD : WEIR_WIRE_CUT_OFF;
}

bool weir_wire_fits(const ProtobufCFieldDescriptor *field, ProtobufCWireType type) {
    if (field->label == PROTOBUF_C_LABEL_REPEATED && type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        return true;
    switch (field->type) {
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_BYTES:
    case PROTOBUF_C_TYPE_MESSAGE: return type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    case PROTOBUF_C_TYPE_FIXED32:
    case PROTOBUF_C_TYPE_SFIXED32:
    case PROTOBUF_C_TYPE_FLOAT: return type == PROTOBUF_C_WIRE_TYPE_32BIT;
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_DOUBLE: return type == PROTOBUF_C_WIRE_TYPE_64BIT;
    default: return type == PROTOBUF_C_WIRE_TYPE_VARINT;
    }
}

typedef struct {
    weir_tally tally;
    const uint8_t *start;
} guard;

// The single message fields that one message has had, by their index in its descriptor.
typedef struct {
    uint64_t bits[16];
} field_set;

static bool add_once(field_set *set, size_t index) {
    if (index >= 8 * sizeof set->bits)
        return true;
    uint64_t bit = (uint64_t)1 << (index % 64);
    bool fresh = !(set->bits[index / 64] & bit);
    set->bits[index / 64] |= bit;
    return fresh;
}

static weir_error *walk(guard *g, const ProtobufCMessageDescriptor *type, weir_bytes rest,
                        int32_t depth) {
    WEIR_TRY(weir_tally_message(&g->tally, type, depth));
    field_set seen = {0};
    for (int32_t count = 1; rest.size > 0; count++) {
        size_t at = (size_t)(rest.data - g->start);
        weir_wire_field found;
        weir_wire_result result = weir_wire_next(&rest, &found);
        if (result == WEIR_WIRE_CUT_OFF && depth == 0)
            return weir_fail(WEIR_BAD_FILE, "it is cut off, in the field at byte %zu", at);
        if (result != WEIR_WIRE_FIELD)
            return weir_fail(WEIR_BAD_FILE, "byte %zu: the %s message is malformed", at,
                             type->short_name);
        if (count > MOST_FIELDS)
            return weir_fail(WEIR_LIMIT, "one %s has more than %d fields, which is the limit",
                             type->short_name, MOST_FIELDS);
        const weir_field *field = protobuf_c_message_descriptor_get_field(type, found.number);
        if (!field)
            continue;
        if (!weir_wire_fits(field, found.type))
            return weir_fail(WEIR_BAD_FILE, "byte %zu: %s.%s has the wrong type", at,
                             type->short_name, field->name);
        if (field->type != PROTOBUF_C_TYPE_MESSAGE)
            continue;
        if (field->label != PROTOBUF_C_LABEL_REPEATED &&
            !add_once(&seen, (size_t)(field - type->fields)))
            return weir_fail(WEIR_BAD_FILE, "byte %zu: %s.%s is given twice", at, type->short_name,
                             field->name);
        WEIR_TRY(walk(g, field->descriptor, found.payload, depth + 1));
    }
    return NULL;
}

typedef struct {
    weir_arena *arena;
    bool exhausted;
} pool;

static void *pool_alloc(void *data, size_t size) {
    pool *from = data;
    void *memory = weir_arena_alloc(from->arena, 1, size);
    from->exhausted |= !memory;
    return memory;
}

static void pool_free(void *data, void *memory) {
    (void)data;
    (void)memory;
}

weir_error *weir_message_unpack(weir_arena *arena, const ProtobufCMessageDescriptor *type,
                                weir_bytes bytes, const weir_read_params *params,
                                ProtobufCMessage **out) {
    WEIR_TRY(weir_check_message_size(bytes.size));
    WEIR_TRY(walk(&(guard){{params}, bytes.data}, type, bytes, 0));
    pool from = {arena};
    ProtobufCAllocator allocator = {pool_alloc, pool_free, &from};
    *out = protobuf_c_message_unpack(type, &allocator, bytes.size, bytes.data);
    if (*out)
        return NULL;
    if (from.exhausted)
        return weir_out_of_memory();
    return weir_fail(WEIR_BAD_FILE, "a list of numbers is malformed, or a required field missing");
}

weir_error *weir_message_pack(weir_arena *arena, const ProtobufCMessage *message, weir_bytes *out) {
    size_t size = protobuf_c_message_get_packed_size(message);
    WEIR_TRY(weir_check_message_size(size));
    uint8_t *data = NULL;
    WEIR_ALLOC(arena, data, size);
    *out = (weir_bytes){data, protobuf_c_message_pack(message, data)};
    return NULL;
}
