// The registers of a plan that must hold the same bits, since they are copies of one piece.
#ifndef WEIR_ANALYSIS_REPLICAS_H
#define WEIR_ANALYSIS_REPLICAS_H

#include "core/plan/plan.h"

// Each set has at least two registers, by rank. The sets are in the order of the job's values, so
// one comes after those that it is computed from.
typedef WEIR_VEC(weir_ids) weir_replica_sets;

WEIR_MUST_USE weir_error *weir_plan_replicas(weir_arena *arena, const weir_plan *plan,
                                             weir_replica_sets *out);

// The first piece of the placement that is a copy of piece `index`.
int32_t weir_first_copy(const weir_placement *placement, weir_sbp sbp, int32_t index);

#endif
