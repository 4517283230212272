// Between jobs and plans and their messages.
#ifndef WEIR_CORE_PROTO_CONVERT_H
#define WEIR_CORE_PROTO_CONVERT_H

#include "core/job/op_set.h"
#include "core/plan/plan.h"
#include "core/proto/message.h"
#include "core/proto/weir.pb-c.h"

// Messages borrow from the job and the plan. They are only read, though protobuf-c has no const.
typedef struct {
    weir_arena *arena;
    const weir_job *job;
    // A text file leaves out the metas that can be inferred, so that an edit need not repeat them.
    bool state_inferred;
    char **placement_names; // by id; set by weir_encode_job
} weir_encoder;

WEIR_MUST_USE weir_error *weir_encode_job(weir_encoder *encoder, Weir__Job **out);
WEIR_MUST_USE weir_error *weir_encode_plan(const weir_encoder *encoder, const weir_plan *plan,
                                           Weir__Plan **out);
// Leaves `out` alone for broadcast.
WEIR_MUST_USE weir_error *weir_encode_sbp(const weir_encoder *encoder, weir_sbp sbp,
                                          weir_id placement, char **out);

// The caller destroys `job` and `plan`, whether or not there was an error.
typedef struct {
    weir_arena *scratch;
    weir_message_lines lines;
    weir_map placement_ids; // by name; set by weir_decode_job
    weir_job *job;
    weir_plan *plan;
    const weir_op_set *ops;
} weir_decoder;

WEIR_MUST_USE weir_error *weir_decode_job(weir_decoder *decoder, const Weir__Job *message);
WEIR_MUST_USE weir_error *weir_decode_plan(weir_decoder *decoder, const Weir__Plan *message);

// Looks up a name that a file uses; `what` is the kind of thing, for the error.
WEIR_MUST_USE weir_error *weir_resolve(const weir_map *ids, const char *what, const char *name,
                                       weir_id *out);
// Adds a name that a file defines, refusing a missing or a repeated one.
WEIR_MUST_USE weir_error *weir_define(weir_arena *arena, weir_map *ids, const char *what,
                                      const char *name, weir_id id);

// Value and Register spell a meta with the same fields.
#define WEIR_ENCODE_META(message, meta)                                                            \
    ((message)->dtype = (char *)weir_dtype_name((meta)->dtype),                                    \
     (message)->shape = (int64_t *)(meta)->dims,                                                   \
     (message)->n_shape = (meta)->ndim < 0 ? 0 : (size_t)(meta)->ndim,                             \
     WEIR_CHANGE_FIELD(message, shape_unknown, (meta)->ndim < 0))
#define WEIR_STATES_META(message)                                                                  \
    ((message)->dtype || (message)->n_shape || (message)->shape_unknown)
#define WEIR_DECODE_META(message, out)                                                             \
    weir_decode_meta((message)->dtype, (message)->shape, (message)->n_shape,                       \
                     (message)->shape_unknown, (out))
WEIR_MUST_USE weir_error *weir_decode_meta(const char *dtype, const int64_t *shape, size_t ndim,
                                           bool shape_unknown, weir_meta *out);

// Leaves a string field of a new message at its default if that is what `value` says.
static inline void weir_change_text(char **field, const char *value) {
    if (!weir_same_text(*field, value))
        *field = (char *)value;
}

#endif
