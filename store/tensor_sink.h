// The recorder's functions for `--record stats` and `--record values`. sink.h gives their
// contracts.
#ifndef WEIR_STORE_TENSOR_SINK_H
#define WEIR_STORE_TENSOR_SINK_H

#include "core/runtime/sink.h"

// Their places in weir_step_tables.
enum {
    WEIR_STATS_TABLE,
    WEIR_CALL_TABLE,
    WEIR_KEPT_TABLE
};

void weir_lane_measured(weir_lane *lane, const weir_stats_event *event);
void weir_lane_called(weir_lane *lane, const weir_call_event *event);
void weir_lane_keep(weir_lane *lane, const weir_kept_event *event, weir_bytes bytes);

#endif
