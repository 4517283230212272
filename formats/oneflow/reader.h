// The stages of reading a OneFlow file, and what they share.
#ifndef WEIR_FORMATS_ONEFLOW_READER_H
#define WEIR_FORMATS_ONEFLOW_READER_H

#include "formats/import.h"
#include "formats/oneflow/oneflow.pb-c.h"

// Of a protobuf list whose owner may be NULL: `item` is each message, which is never NULL.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WEIR_EACH_OF(type, item, owner, field)                                                     \
    for (type *const *item##_at = (owner) ? (owner)->field : NULL, *item;                          \
         item##_at && item##_at < (owner)->field + (owner)->n_##field && (item = *item##_at);      \
         item##_at++)
// NOLINTEND(bugprone-macro-parentheses)

static inline const char *weir_or_empty(const char *text) {
    return text ? text : "";
}

// All that a file says about an op. A job has it in tables, and a plan beside the op. Any pointer
// but the first may be NULL.
typedef struct {
    const Oneflow__Op *conf;
    const Oneflow__Args *args;
    const Oneflow__Sbps *sbps;
    const Oneflow__NdSbps *nd_sbps;
    const Oneflow__BlobDescs *blobs; // by argument
    const Oneflow__ParallelConf *placement;
    int64_t job;  // a plan's jobs may have ops of one name
    weir_id node; // once the job is built
} weir_oneflow_op;

typedef struct {
    weir_arena *arena;
    weir_import *import; // gets the warnings
    weir_job *job;
    WEIR_VEC(weir_oneflow_op) ops;
    const Oneflow__Helper *helper; // may be NULL
    bool of_plan;               // so its ranks must be the plan's, however many devices each drives
    weir_map op_ids, value_ids; // by weir_oneflow_key, and by name alone
} weir_oneflow_graph;

// oneflow.c
WEIR_MUST_USE WEIR_PRINTF(3, 4) weir_error *weir_oneflow_warn(weir_arena *arena,
                                                              weir_import *import,
                                                              const char *format, ...);

// ops.c: a name within a job. NULL when memory runs out.
const char *weir_oneflow_key(weir_arena *arena, int64_t job, const char *name);
// Looks in the job first, and then in all.
WEIR_MUST_USE weir_error *weir_oneflow_find(weir_oneflow_graph *graph, const weir_map *ids,
                                            int64_t job, const char *name, weir_id *out);
// Gives the op's id, which is that of an earlier one with the same job and name if there is one.
WEIR_MUST_USE weir_error *weir_oneflow_add_op(weir_oneflow_graph *graph, weir_oneflow_op op,
                                              weir_id *out);
// Adds all the ops to the job.
WEIR_MUST_USE weir_error *weir_oneflow_build_job(weir_oneflow_graph *graph);
// "op/blob". NULL when memory runs out.
const char *weir_oneflow_blob_name(weir_arena *arena, const Oneflow__BlobId *id);

// meanings.c: what Weir cannot hold is unknown, or left out. The messages may be NULL.
weir_meta weir_oneflow_meta(const Oneflow__Shape *shape, Oneflow__DataType dtype);
weir_meta weir_oneflow_blob_meta(const Oneflow__BlobDesc *blob);
weir_sbp weir_oneflow_sbp(Oneflow__Sbp *const *axes, size_t count, int32_t mesh_ndim);
weir_source weir_oneflow_source(weir_arena *arena, const Oneflow__Op *op);
// From its name. NULL when memory runs out.
const char *weir_oneflow_scope(weir_arena *arena, const char *name);
WEIR_MUST_USE weir_error *weir_oneflow_attrs(weir_arena *arena, const Oneflow__Op *op,
                                             weir_attrs *out);
// Gives each op's placement in the job.
WEIR_MUST_USE weir_error *weir_oneflow_place(weir_oneflow_graph *graph, weir_id **out);

typedef struct {
    const Oneflow__Task *task;
    const Oneflow__Op *conf; // NULL if the file lacks it
    const char *name;        // NULL if it has no op
    bool moves_data;         // it is boxing or a copy, and so no op of the job
    weir_id op;              // or WEIR_NONE
    int32_t firings;         // in a step
} weir_oneflow_actor;

// A regst, and the actors at its ends.
typedef struct {
    const Oneflow__Regst *regst;
    const Oneflow__Data *data; // NULL for a control edge
    weir_id producer;
    weir_ids consumers;
    // In a step. Tokens are small enough that every end moves a whole number with each firing.
    int32_t items, tokens;
    bool ends_lock;
} weir_oneflow_channel;

typedef struct {
    WEIR_VEC(weir_oneflow_actor) actors; // in the order of the file and of the plan's first tasks
    WEIR_VEC(weir_oneflow_channel) channels;
    int32_t ranks;
    int32_t outside; // ends of regsts that are not in the file
} weir_oneflow_actors;

// Whether it is a lock or a branch, which takes only some of its inputs or fills only some outputs.
static inline bool weir_oneflow_depends_on_data(Oneflow__Task__Type type) {
    return type == ONEFLOW__TASK__TYPE__kCase || type == ONEFLOW__TASK__TYPE__kEsac ||
           type == ONEFLOW__TASK__TYPE__kReentrantLock;
}

// oneflow.c: which message a file holds, or NULL.
const ProtobufCMessageDescriptor *weir_oneflow_message_type(weir_bytes start);
// actors.c: also adds their ops to the graph.
WEIR_MUST_USE weir_error *weir_oneflow_read_actors(weir_oneflow_graph *graph,
                                                   const Oneflow__Plan *plan,
                                                   weir_oneflow_actors *out);
// plan.c: makes the import's plan, once the job is built.
WEIR_MUST_USE weir_error *weir_oneflow_build_plan(weir_oneflow_graph *graph,
                                                  const weir_oneflow_actors *actors);

#endif
