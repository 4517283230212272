// Reading and writing any protobuf-c message, in binary and in text, from its descriptor alone.
// Input is untrusted. Messages live in an arena and are never freed through protobuf-c.
#ifndef WEIR_CORE_PROTO_MESSAGE_H
#define WEIR_CORE_PROTO_MESSAGE_H

#include <protobuf-c/protobuf-c.h>

#include "core/base/file.h"
#include "core/base/text.h"

// A bound on how many messages of one type a file may hold, applied before they are allocated.
typedef struct {
    const ProtobufCMessageDescriptor *type;
    int64_t most;
    const char *what; // "ops"
} weir_message_limit;

#define WEIR_MAX_MESSAGE_LIMITS 4

typedef struct {
    const ProtobufCMessage *message;
    int64_t line;
} weir_message_line;

typedef WEIR_VEC(weir_message_line) weir_message_lines;

typedef struct {
    weir_message_limit limits[WEIR_MAX_MESSAGE_LIMITS]; // ends at the first with no type
    // For text only; binary always skips what the schema lacks.
    bool skip_unknown;         // pass over fields and enum names that the schema lacks
    weir_message_lines *lines; // if set, receives the line on which each message begins
} weir_read_params;

// Both readers do this themselves; it lets a caller refuse a file before reading it.
WEIR_MUST_USE weir_error *weir_check_message_size(size_t bytes);

// The results do not point into `bytes`. Both refuse input past the limits of base/limits.h.
WEIR_MUST_USE weir_error *weir_message_unpack(weir_arena *arena,
                                              const ProtobufCMessageDescriptor *type,
                                              weir_bytes bytes, const weir_read_params *params,
                                              ProtobufCMessage **out);
// Errors begin "line N: ". Required fields are not enforced.
WEIR_MUST_USE weir_error *weir_message_parse(weir_arena *arena,
                                             const ProtobufCMessageDescriptor *type,
                                             weir_bytes text, const weir_read_params *params,
                                             ProtobufCMessage **out);
// Puts "line N: " before the error if `lines` knows the message. Passes NULL through.
WEIR_MUST_USE weir_error *weir_message_blame(weir_error *error, const weir_message_lines *lines,
                                             const ProtobufCMessage *message);

typedef struct {
    const char *heading; // a comment for the first line; may be NULL
    // A comment for the message's first line, or an empty label. May be NULL.
    weir_label (*remark)(const ProtobufCMessage *message, const void *data);
    const void *data;
} weir_print_params;

WEIR_MUST_USE weir_error *weir_message_pack(weir_arena *arena, const ProtobufCMessage *message,
                                            weir_bytes *out);
// A NUL follows the last byte.
WEIR_MUST_USE weir_error *weir_message_print(weir_arena *arena, const ProtobufCMessage *message,
                                             const weir_print_params *params, weir_bytes *out);

// A message with its defaults. NULL when memory runs out.
void *weir_message_new(weir_arena *arena, const ProtobufCMessageDescriptor *type);

// Fills the repeated message field `field` of `owner` with `count` new messages.
#define WEIR_NEW_MESSAGES(arena, owner, field, type, count)                                        \
    do {                                                                                           \
        WEIR_NEED((owner)->field = weir_message_new_list((arena), (type), (size_t)(count)));       \
        (owner)->n_##field = (size_t)(count);                                                      \
    } while (0)
void *weir_message_new_list(weir_arena *arena, const ProtobufCMessageDescriptor *type,
                            size_t count);

// Sets an optional number.
#define WEIR_SET_FIELD(owner, field, value) ((owner)->field = (value), (owner)->has_##field = true)
// The same, but leaves it out of a new message if it has its default.
#define WEIR_CHANGE_FIELD(owner, field, value)                                                     \
    ((owner)->has_##field = (owner)->field != (value), (owner)->field = (value))

#endif
