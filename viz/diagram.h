// One neutral model of a job or a plan, which is all that folding, layout and painting look at.
// Node i is the job's node or the plan's task i, and wire i is its value or register i.
#ifndef WEIR_VIZ_DIAGRAM_H
#define WEIR_VIZ_DIAGRAM_H

#include "core/plan/plan.h"

typedef enum {
    WEIR_LOOK_PORT, // an input or an output
    WEIR_LOOK_VARIABLE,
    WEIR_LOOK_LINEAR,
    WEIR_LOOK_ACTIVATION,
    WEIR_LOOK_ARITHMETIC,
    WEIR_LOOK_NORMALIZATION,
    WEIR_LOOK_REDUCTION,
    WEIR_LOOK_MOVEMENT,
    WEIR_LOOK_OPAQUE,
    WEIR_LOOK_CALLER, // a call or a pull
    WEIR_LOOK_RELAYOUT,
    WEIR_LOOK_BOXING,
    WEIR_LOOK_COUNT,
} weir_look;

// The parts of a training step stand side by side, in this order.
typedef enum {
    WEIR_NO_COLUMN,
    WEIR_COLUMN_FORWARD,
    WEIR_COLUMN_BACKWARD,
    WEIR_COLUMN_ASIDE, // a stream of its own, such as the one that reduces gradients
    WEIR_COLUMN_UPDATE,
    WEIR_COLUMN_COUNT,
} weir_side;

// Strings are as the file had them: they may be long, and need not be valid UTF-8.
typedef struct {
    const char *name;
    const char *title;
    const char *caption; // NULL: the fold makes one from `home` and `name`
    const char *scope;   // where it is folded
    const char *home;    // the scope of its first op, which lies within `scope`
    int32_t rank;        // -1 in a job
    const char *section; // the pass or the stream that it is folded in, above its scope; or NULL
    weir_side column;    // of that section, in a job that trains
    weir_look look;
    bool comes_last;              // below its siblings, though no wire says so
    WEIR_VEC(const char *) lines; // its variables and its placement
    weir_ids wires;               // those that leave it
    weir_id host;                 // the node that it is shown in: itself, unless it is a line there
} weir_diagram_node;

typedef enum {
    WEIR_WIRE_DATA,
    WEIR_WIRE_CONTROL,
    WEIR_WIRE_QUEUE,
} weir_wire_kind;

typedef struct {
    const char *label;
    weir_wire_kind kind;
    int32_t slots; // 0 in a job
    bool backward; // it starts filled, so its consumers run before its producer
    weir_id from;  // WEIR_NONE if it is not drawn, as a variable's is not
    weir_ids to;
} weir_wire;

typedef struct {
    const weir_job *job;
    const weir_plan *plan; // NULL in a diagram of the job
    WEIR_VEC(weir_diagram_node) nodes;
    WEIR_VEC(weir_wire) wires;
    WEIR_VEC(weir_ids) meetings; // the nodes of each
    bool has_columns;
    int32_t rank_count;
    int32_t *first_alike; // in a plan, for each rank: the lowest that computes the same ops
} weir_diagram;

// The job and the plan are borrowed.
WEIR_MUST_USE weir_error *weir_diagram_of_job(weir_arena *arena, const weir_job *job,
                                              weir_diagram *out);
WEIR_MUST_USE weir_error *weir_diagram_of_plan(weir_arena *arena, const weir_plan *plan,
                                               weir_diagram *out);

// Sets a flag for each node: whether it is this one, or this one's result depends on it.
WEIR_MUST_USE weir_error *weir_diagram_ancestors(weir_arena *arena, const weir_diagram *diagram,
                                                 weir_id node, bool **out);

bool weir_job_has_passes(const weir_job *job);
void weir_node_enter_pass(weir_diagram_node *node, weir_pass pass);
// Whether a wire between the two leaves its part of a training step for another.
bool weir_crosses_columns(const weir_diagram *diagram, weir_id from, weir_id to);
weir_look weir_look_of_node(const weir_node *node);
// "f32 1×64×56×56", and then the SBP unless the placement is local.
weir_label weir_tensor_label(const weir_job *job, const weir_meta *meta, weir_id placement,
                             weir_sbp sbp);
// The node where a wire is to be found: its producer, or a user of a variable. May be WEIR_NONE.
weir_id weir_wire_owner(const weir_diagram *diagram, weir_id wire);
// "op" or "task"
const char *weir_diagram_noun(const weir_diagram *diagram);

#endif
