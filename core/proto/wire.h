// Stepping through protobuf's binary form one field at a time.
#ifndef WEIR_CORE_PROTO_WIRE_H
#define WEIR_CORE_PROTO_WIRE_H

#include "core/proto/message.h"

typedef struct {
    uint32_t number;
    ProtobufCWireType type;
    uint64_t value;     // of a varint; for a length-prefixed field, the length it claims
    weir_bytes payload; // of any other field, or as much of it as is there
} weir_wire_field;

typedef enum {
    WEIR_WIRE_FIELD,
    WEIR_WIRE_CUT_OFF,
    WEIR_WIRE_MALFORMED,
} weir_wire_result;

// Takes the first field off `rest`.
weir_wire_result weir_wire_next(weir_bytes *rest, weir_wire_field *out);
// Whether the schema allows the field to be written with this wire type.
bool weir_wire_fits(const ProtobufCFieldDescriptor *field, ProtobufCWireType type);

#endif
