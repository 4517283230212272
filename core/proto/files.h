// Jobs, plans and findings as protobuf messages (weir.proto), in memory and in files.
#ifndef WEIR_CORE_PROTO_FILES_H
#define WEIR_CORE_PROTO_FILES_H

#include "core/base/file.h"
#include "core/base/finding.h"
#include "core/job/op_set.h"
#include "core/plan/plan.h"

typedef enum {
    WEIR_PROTO_BINARY,
    WEIR_PROTO_TEXT,
} weir_proto_form;

// Encodes a job, with its plan unless that is NULL. The bytes are in the arena.
WEIR_MUST_USE weir_error *weir_graph_encode(weir_arena *arena, const weir_job *job,
                                            const weir_plan *plan, weir_proto_form form,
                                            weir_bytes *out);
// Whether the first bytes of a file are those of a job or plan of ours, in either form.
bool weir_graph_recognize(weir_bytes start);
// Whether they look meant as one, so that decoding will say what is wrong with the beginning.
bool weir_graph_resemble(weir_bytes start);
// Decodes either form. The bytes are untrusted. The caller owns both results; `plan` is linked, or
// NULL for a job alone. Errors in text give the line.
WEIR_MUST_USE weir_error *weir_graph_decode(weir_bytes bytes, weir_job **job, weir_plan **plan);

// The same for a job that may use a program's own ops. `ops` may be NULL, and outlives the job.
WEIR_MUST_USE weir_error *weir_graph_decode_with(weir_bytes bytes, const weir_op_set *ops,
                                                 weir_job **job, weir_plan **plan);

// Binary only; the results are in the arena.
WEIR_MUST_USE weir_error *weir_finding_encode(weir_arena *arena, const weir_finding *finding,
                                              weir_bytes *out);
WEIR_MUST_USE weir_error *weir_finding_decode(weir_arena *arena, weir_bytes bytes,
                                              weir_finding *out);

#endif
