// A plan is a token machine: tasks fire in their streams' order, taking tokens from registers and
// putting tokens into others. Everything that can block is in it. machine.h is the firing rule.
//
// Registers never cross ranks. Ranks affect each other only through meetings.
#ifndef WEIR_CORE_PLAN_PLAN_H
#define WEIR_CORE_PLAN_PLAN_H

#include "core/job/job.h"
#include "core/job/piece.h"
#include "core/plan/layout.h"

#define WEIR_CALL_QUEUE_SLOTS 128

typedef enum {
    WEIR_TASK_CALL,     // the caller queues one step
    WEIR_TASK_INPUT,    // pops a call queue and copies the caller's tensor in
    WEIR_TASK_COMPUTE,  // one kernel, for one node or several fused ones
    WEIR_TASK_RELAYOUT, // a copy into another layout
    WEIR_TASK_OUTPUT,   // pops a call queue and copies a result into the caller's tensor
    WEIR_TASK_PULL,     // ends the step and hands the caller's tensors back
    WEIR_TASK_SLICE,    // boxing within one rank: cuts, joins or adds pieces
    WEIR_TASK_SEND,
    WEIR_TASK_RECEIVE,
    WEIR_TASK_COLLECTIVE,
    WEIR_TASK_KIND_COUNT,
} weir_task_kind;

typedef enum {
    WEIR_REGISTER_DATA,
    WEIR_REGISTER_CONTROL,    // tokens without data
    WEIR_REGISTER_CALL_QUEUE, // references to the caller's tensors; frees only when popped
    WEIR_REGISTER_VARIABLE,   // the caller's own tensor: has no producer and never blocks
    WEIR_REGISTER_UPDATE, // a variable's next value: tokens as for data, in the variable's memory
    WEIR_REGISTER_KIND_COUNT,
} weir_register_kind;

// One end of a register: each firing of the task takes, or puts, this many tokens.
typedef struct {
    weir_id reg;
    int32_t tokens;
} weir_edge;

typedef WEIR_VEC(weir_edge) weir_edges;

// The same end, seen from the register.
typedef struct {
    weir_id task;
    int32_t tokens;
} weir_end;

typedef struct {
    const char *name; // unique within its rank
    weir_task_kind kind;
    int32_t rank;
    // A compute task's nodes, fused in this order. An input or output task has its own node, a
    // task that converts a value has the node it serves, and a call or a pull has none.
    weir_ids nodes;
    // A kernel's operands are the registers among these that hold tensors, in order.
    weir_edges inputs, outputs;
    weir_id meeting; // WEIR_NONE unless it sends, receives or is part of a collective
    bool overlaps;   // its stream goes on between its post and its completion

    // Set by weir_plan_link:
    weir_id stream;
    int32_t firings_per_step;
} weir_task;

typedef struct {
    const char *name; // unique within its rank
    weir_register_kind kind;
    int32_t rank;
    int32_t slots;
    int32_t filled; // tokens at the start
    weir_id value;  // the job's value that it holds a piece of, or refers to; or WEIR_NONE
    weir_meta meta; // of the piece in one slot
    weir_layout layout;
    weir_id placement; // with `sbp`: differs from the value's after boxing
    weir_sbp sbp;
    int64_t offset; // data only: of slot 0 in its rank's memory; the other slots follow it
    // Tokens to a slot; 0 is 1. Between a task that fires once a step and one that fires for each
    // micro-batch it is their number, so that a slot is read, or added to, that many times.
    int32_t grain;

    // Set by weir_plan_link:
    weir_end producer; // its task is WEIR_NONE for a variable
    WEIR_VEC(weir_end) consumers;
} weir_register;

typedef struct {
    weir_id task;
    int32_t micro_batch;
} weir_firing;

// A fixed list of firings, repeated every step. A firing's sequence number counts along the stream
// from the start of the run: step * firings.count + position.
typedef struct {
    const char *name; // "caller", "compute"
    int32_t rank;
    WEIR_VEC(weir_firing) firings;
    int64_t workspace_bytes;
} weir_stream;

// The types of meeting that the runtime can hold.
#define WEIR_TRANSFER "transfer"
#define WEIR_BROADCAST_MEETING "broadcast"
#define WEIR_ALL_REDUCE "all_reduce"
#define WEIR_ALL_GATHER "all_gather"
#define WEIR_REDUCE_SCATTER "reduce_scatter"
#define WEIR_ALL_TO_ALL "all_to_all"

// A transfer or a collective: each member's nth firing ends once all have begun their nth.
typedef struct {
    const char *name;
    const char *type; // "transfer", "all_reduce", ...
    weir_ids members; // tasks, by ascending rank; set by weir_plan_link
    weir_region part; // of the logical tensor, for a transfer
} weir_meeting;

typedef struct weir_plan {
    weir_arena arena;
    const weir_job *job; // borrowed; the plan has its name
    const char *device;  // the backend that it was compiled for
    int32_t rank_count;  // every rank in the plan is below this
    WEIR_VEC(weir_task) tasks;
    WEIR_VEC(weir_register) registers;
    WEIR_VEC(weir_stream) streams;
    WEIR_VEC(weir_meeting) meetings;
    int64_t *memory_bytes; // for each rank: what its data registers span; set by weir_plan_link
} weir_plan;

// An empty plan, to be filled from its arena and then linked.
WEIR_MUST_USE weir_error *weir_plan_create(const weir_job *job, const char *device,
                                           int32_t rank_count, weir_plan **out);
void weir_plan_destroy(weir_plan *plan);

// Checks that the structure is sound, whatever the plan came from, and sets the derived members.
// After it every id is in range, so the plan can be drawn, checked and replayed. Call it again
// after an edit.
WEIR_MUST_USE weir_error *weir_plan_link(weir_plan *plan);

// The distance between a data register's slots.
int64_t weir_register_slot_bytes(const weir_register *reg);
// Of all its slots.
int64_t weir_register_bytes(const weir_register *reg);
// Whether it has bytes, and its life lies within one step of one stream. Only such may share
// memory.
bool weir_register_is_transient(const weir_plan *plan, const weir_register *reg);
bool weir_register_is_operand(const weir_register *reg);
// Whether it lies in a variable's memory: the variable itself, or its update.
bool weir_register_is_variable(const weir_register *reg);

// Lower case, as files and traces write them: "compute", "call_queue".
const char *weir_task_kind_name(weir_task_kind kind);
const char *weir_register_kind_name(weir_register_kind kind);

// The values whose meta a firing of the task reports. A call reports the variables of its rank; an
// input or compute task reports what its nodes make, those fused away included.
typedef struct {
    weir_id value;
    weir_id reg; // whose live header gives the meta; for a derived one, the task's output
    bool derived;
} weir_report;

typedef WEIR_VEC(weir_report) weir_reports;

// Fills an array in the arena that has one list for each task.
WEIR_MUST_USE weir_error *weir_plan_reports(weir_arena *arena, const weir_plan *plan,
                                            weir_reports **out);

#endif
