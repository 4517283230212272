// A schedule's cells, what each needs, and the stages of turning them into a plan.
#ifndef WEIR_FORMATS_SCHEDULE_CELLS_H
#define WEIR_FORMATS_SCHEDULE_CELLS_H

#include "formats/import.h"

// In the order in which a micro-batch meets them on a stage.
typedef enum {
    WEIR_RECV_F,
    WEIR_FORWARD,
    WEIR_SEND_F,
    WEIR_RECV_B,
    WEIR_BACKWARD,
    WEIR_BACKWARD_INPUT,
    WEIR_SEND_B,
    WEIR_BACKWARD_WEIGHT,
    // These have no micro-batch, and need nothing.
    WEIR_UNSHARD,
    WEIR_RESHARD,
    WEIR_REDUCE_GRAD,
    WEIR_ACTION_COUNT,
} weir_action_kind;

typedef struct {
    const char *word; // as a cell has it
    const char *type; // of its op
    weir_task_kind task;
    weir_pass pass;
    int32_t cost; // for an estimate of the bubbles
} weir_action_record;

extern const weir_action_record weir_actions[WEIR_ACTION_COUNT];

typedef struct {
    int32_t stage;
    weir_action_kind kind;
    int32_t micro_batch; // -1 if it has none
} weir_action;

// The two halves of an overlap are a cell each, with one column.
typedef struct {
    weir_action action;
    int32_t rank, row, column;
    const char *name; // unique: a repeated action gets a number
    weir_id needs[2]; // cells, or WEIR_NONE
} weir_schedule_cell;

typedef struct {
    weir_arena *arena;
    const char *path;
    WEIR_VEC(weir_schedule_cell) cells; // by rank and column
    int32_t ranks, stages, micro_batches;
    bool has_transfers, has_backward;
    weir_map cell_ids; // by name
} weir_schedule;

// "2SEND_F0"
weir_label weir_action_label(weir_action action);

// table.c: fills in the cells, but not their names and needs.
WEIR_MUST_USE weir_error *weir_schedule_parse(weir_schedule *schedule, weir_bytes text);
// needs.c: fills in those, and adds a finding for each rank whose row is malformed.
WEIR_MUST_USE weir_error *weir_schedule_link(weir_schedule *schedule, weir_findings *findings);
// check.c
WEIR_MUST_USE weir_error *weir_schedule_check(weir_arena *arena, const weir_plan *plan,
                                              weir_import *import);

#endif
