// One step's recorded stats, joined by what each firing read.
#ifndef WEIR_ANALYSIS_FLOW_H
#define WEIR_ANALYSIS_FLOW_H

#include "store/tensors.h"

typedef struct {
    const weir_plan *plan;
    int64_t step;
    weir_step_stats rows;
    weir_ids *of_register; // indexes of the rows, by micro-batch
} weir_flow;

// The graph must have a plan. The result is in the arena.
WEIR_MUST_USE weir_error *weir_flow_load(weir_trace *trace, weir_arena *arena, int32_t graph,
                                         int64_t step, weir_flow *out);
WEIR_MUST_USE weir_error *weir_flow_add(weir_arena *arena, weir_flow *flow,
                                        weir_recorded_stats row);

// The register whose stats stand for this one's: itself, unless it is a copy in another layout.
weir_id weir_measured_register(const weir_plan *plan, weir_id reg);
// NULL if there are none.
const weir_recorded_stats *weir_flow_find(const weir_flow *flow, weir_id reg, int32_t micro_batch);
// Sets `out` to the indexes of the rows that went into a row, from other ranks too.
WEIR_MUST_USE weir_error *weir_flow_sources(weir_arena *arena, const weir_flow *flow,
                                            const weir_recorded_stats *row, weir_ids *out);

// "-0.5 to 3, mean 0.25, with 2 NaN"; or the one value.
weir_label weir_stats_label(const weir_stats *stats);

#endif
