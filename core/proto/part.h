// A rank's part of a plan, as rank 0 sends it at start-up. It is never stored.
#ifndef WEIR_CORE_PROTO_PART_H
#define WEIR_CORE_PROTO_PART_H

#include "core/base/file.h"
#include "core/job/op_set.h"
#include "core/plan/part.h"

// The bytes are in the arena.
WEIR_MUST_USE weir_error *weir_part_encode(weir_arena *arena, const weir_part *part,
                                           weir_bytes *out);
// The caller destroys `job` and out->plan, even after an error.
WEIR_MUST_USE weir_error *weir_part_decode(weir_bytes bytes, const weir_op_set *ops, weir_job **job,
                                           weir_part *out);

#endif
