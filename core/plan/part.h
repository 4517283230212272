// One rank's part of a plan, which is all that the rank needs in order to run.
#ifndef WEIR_CORE_PLAN_PART_H
#define WEIR_CORE_PLAN_PART_H

#include "core/plan/plan.h"

// Ranks first, first + stride, ...: the members of a collective take one, however many they are.
typedef struct {
    int32_t first, stride, count;
} weir_rank_run;

typedef struct {
    weir_id origin;
    WEIR_VEC(weir_rank_run) ranks;
} weir_part_meeting;

// The lists are in the arena of `plan`, and follow the order of its own.
typedef struct {
    weir_plan *plan;         // has the rank's tasks alone, so each meeting has one member
    weir_ids tasks, streams; // their ids in the whole plan
    WEIR_VEC(weir_part_meeting) meetings;
    int32_t meeting_count; // of the whole plan
} weir_part;

typedef struct weir_plan_index weir_plan_index;

// Sorts a plan by rank, so that cutting a part costs only its own size. It is in the arena.
WEIR_MUST_USE weir_error *weir_plan_index_create(weir_arena *arena, const weir_plan *plan,
                                                 weir_plan_index **out);
// The caller destroys out->plan, even after an error. It borrows from the whole plan.
WEIR_MUST_USE weir_error *weir_plan_part(weir_plan_index *index, int32_t rank, weir_part *out);

#endif
