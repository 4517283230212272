#include "store/tensor_sink.h"

#include "store/lane.h"

// Kept bytes are cut into rows, so that writing a large tensor needs no large buffer.
#define ROW_BYTES ((size_t)256 << 10)

void weir_lane_measured(weir_lane *lane, const weir_stats_event *event) {
    const weir_stats *stats = &event->stats;
    bool any_finite = stats->elements > weir_stats_non_finite(stats);
    weir_cell cells[] = {
        weir_int_cell(event->task),
        weir_int_cell(event->micro_batch),
        weir_int_cell(event->operand),
        weir_int_cell(event->value),
        weir_real_cell(any_finite ? stats->min : NAN),
        weir_real_cell(any_finite ? stats->max : NAN),
        weir_real_cell(stats->sum),
        weir_int_cell(stats->elements),
        weir_int_cell(stats->zeros),
        weir_int_cell(stats->nans),
        weir_int_cell(stats->positive_infinities),
        weir_int_cell(stats->negative_infinities),
        weir_int_cell((int64_t)stats->checksum),
    };
    weir_lane_row(lane, WEIR_STATS_TABLE, event->step, cells, WEIR_LENGTH(cells));
}

void weir_lane_called(weir_lane *lane, const weir_call_event *event) {
    weir_cell cells[] = {weir_int_cell(event->training_step), weir_int_cell(event->number),
                         weir_int_cell(event->origin)};
    weir_lane_row(lane, WEIR_CALL_TABLE, event->step, cells, WEIR_LENGTH(cells));
}

void weir_lane_keep(weir_lane *lane, const weir_kept_event *event, weir_bytes bytes) {
    for (size_t start = 0; start < bytes.size; start += ROW_BYTES) {
        weir_bytes part = {bytes.data + start,
                           bytes.size - start < ROW_BYTES ? bytes.size - start : ROW_BYTES};
        weir_cell cells[] = {weir_int_cell(event->kind),        weir_int_cell(event->item),
                             weir_int_cell(event->micro_batch), weir_int_cell(event->call),
                             weir_int_cell((int64_t)start),     weir_blob_cell(part)};
        weir_lane_row(lane, WEIR_KEPT_TABLE, event->step, cells, WEIR_LENGTH(cells));
    }
}
