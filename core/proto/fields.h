// What the readers and the writer share: reaching a message's fields through their descriptors.
#ifndef WEIR_CORE_PROTO_FIELDS_H
#define WEIR_CORE_PROTO_FIELDS_H

#include "core/proto/lexer.h"
#include "core/proto/message.h"

typedef ProtobufCFieldDescriptor weir_field;

// NULL if the type has none of that name.
const weir_field *weir_field_named(const ProtobufCMessageDescriptor *type, const weir_token *name);
// Of one item, as the struct holds it.
size_t weir_field_size(const weir_field *field);
// How many items the message has: 0 or 1 unless the field is repeated.
size_t weir_field_count(const ProtobufCMessage *message, const weir_field *field);
const void *weir_field_item(const ProtobufCMessage *message, const weir_field *field, size_t index);
// Makes room for the field's value, or for one more of a repeated field that only this function
// has grown. NULL when memory runs out.
void *weir_field_add(weir_arena *arena, ProtobufCMessage *message, const weir_field *field);

// What a reader has seen so far, against the limits.
typedef struct {
    const weir_read_params *params;
    int64_t counts[WEIR_MAX_MESSAGE_LIMITS];
} weir_tally;

// Counts a message that lies within `depth` others. `type` is NULL if the schema lacks it.
WEIR_MUST_USE weir_error *weir_tally_message(weir_tally *tally,
                                             const ProtobufCMessageDescriptor *type, int32_t depth);
// Applies the limits to a whole text.
WEIR_MUST_USE weir_error *weir_text_check_counts(const ProtobufCMessageDescriptor *type,
                                                 weir_bytes text, const weir_read_params *params);

#endif
