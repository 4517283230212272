// A job is the logical graph: nodes (applications of ops) joined by values (tensors). Nodes are in
// an order in which they can run, and are only ever appended. Once built, any thread may read it.
#ifndef WEIR_CORE_JOB_JOB_H
#define WEIR_CORE_JOB_JOB_H

#include "core/base/map.h"
#include "core/job/attrs.h"
#include "core/job/meta.h"
#include "core/job/placement.h"

typedef struct weir_op weir_op;

// Placement 0 of every job is `self`.
#define WEIR_SELF 0

// Which part of a training step a node belongs to.
typedef enum {
    WEIR_PASS_FORWARD,
    WEIR_PASS_BACKWARD,
    WEIR_PASS_UPDATE,
    WEIR_PASS_COUNT,
} weir_pass;

typedef struct {
    const char *name; // unique among the values
    weir_meta meta;   // logical: of the whole tensor, not of a rank's piece
    weir_id placement;
    weir_sbp sbp;
    weir_id producer;
    // How the micro-batches of a step make up the tensor, as an SBP says for ranks (micro.h).
    // Broadcast is a tensor that is made once a step.
    weir_spread micro;
    // An update is a variable's next value, and lies in its memory. Each of the two names the
    // other; for any other tensor both are WEIR_NONE.
    weir_id replaces, replaced_by;
} weir_value;

typedef struct {
    const char *name; // unique among the nodes
    const char *type;
    const weir_op *op;   // NULL for an opaque node, which draws but cannot run
    const char *refusal; // for an opaque node, why it cannot run; may be NULL
    const char *scope;   // a path such as "layer1/0/conv1", or "" at the top
    weir_source source;
    weir_id placement;
    weir_ids inputs, outputs; // values
    weir_attrs attrs;
    // For each input, the SBP that the node takes it in. Where the value has another, or lies on
    // another placement, the plan boxes it.
    const weir_sbp *input_sbps;
    weir_pass pass;
} weir_node;

// One of the job's inputs, outputs or variables.
typedef struct {
    const char *name;
    weir_id node, value;
} weir_port;

typedef WEIR_VEC(weir_port) weir_ports;

typedef struct weir_job {
    weir_arena arena;
    const char *name;
    WEIR_VEC(weir_node) nodes;
    WEIR_VEC(weir_value) values;
    WEIR_VEC(weir_placement) placements;
    weir_ports inputs, outputs, variables;
    weir_map node_ids, value_ids, output_ids; // by name
    weir_map name_counters;
    int32_t micro_batches; // of a step; 1 unless the job was cut into them
    int64_t batch_rows;    // with more than one: the rows of the whole batch
} weir_job;

// What to add. Everything is copied. Zero means the default throughout.
typedef struct {
    // An op's name. Any other makes an opaque node. An "input" or a "variable" is named by its
    // output, and an "output" by its text attribute "name".
    const char *type;
    const char *refusal; // set to make the node opaque whatever its type
    const char *name;    // by default the scope and the type; gets a suffix if it is taken
    const char *scope;
    weir_source source;
    const weir_id *inputs;
    int32_t input_count;
    weir_attrs attrs;
    int32_t output_count;            // needed for opaque nodes only
    const char *const *output_names; // NULL, or a NULL entry: named after the node
    // Needed for an input or a variable. Otherwise used only where the outputs cannot be inferred:
    // for an opaque node, or after a value whose meta is unknown.
    const weir_meta *output_metas;
    // Of the outputs, where the op does not follow its inputs, and for an opaque node.
    weir_id placement;
    weir_sbp sbp;
    // NULL: the cheapest signature. Otherwise the one with these inputs and `sbp` as its output.
    const weir_sbp *input_sbps;
    const weir_sbp *output_sbps; // in place of `sbp`, where the outputs differ
    // For each input, another SBP that the plan holds it in anyway, and that so costs nothing.
    const weir_sbp *held_sbps;
    weir_pass pass;
    const weir_op *op; // a program's own op, in place of Weir's of that type; it outlives the job
    const weir_spread *output_micros; // in a job with micro-batches
} weir_node_request;

// `device` is that of the job's local tensors.
WEIR_MUST_USE weir_error *weir_job_create(const char *name, const char *device, weir_job **out);
void weir_job_destroy(weir_job *job);

// Checks the request against the op's record and infers the outputs' metas. A refusal names the op
// and its input shapes, carries the request's source, and leaves the job as it was.
WEIR_MUST_USE weir_error *weir_job_add(weir_job *job, const weir_node_request *request,
                                       weir_id *node);
// Returns the id of an equal placement if the job has one.
WEIR_MUST_USE weir_error *weir_job_add_placement(weir_job *job, const weir_placement *placement,
                                                 weir_id *out);
// The name must be free.
WEIR_MUST_USE weir_error *weir_job_rename_value(weir_job *job, weir_id value, const char *name);
// Moves every placement to another backend.
WEIR_MUST_USE weir_error *weir_job_set_device(weir_job *job, const char *device);

// These return WEIR_NONE if there is none of that name.
weir_id weir_job_find_node(const weir_job *job, const char *name);
weir_id weir_job_find_value(const weir_job *job, const char *name);
weir_id weir_ports_find(const weir_ports *ports, const char *name);

// The refusal of a node that is opaque only because one before it is.
#define WEIR_REFUSED_UPSTREAM "an unsupported node before it hides its input's meta"

// A WEIR_UNSUPPORTED error that lists the other opaque nodes by type, if the job has any.
WEIR_MUST_USE weir_error *weir_job_check_runnable(const weir_job *job);

// "forward", "backward" or "update".
const char *weir_pass_name(weir_pass pass);
// "file:line" in the arena; NULL if the source is unknown or memory runs out.
const char *weir_source_text(weir_arena *arena, weir_source source);

#endif
