// The producer's end of a ring: turns a sink's events into records.
#ifndef WEIR_STORE_LANE_H
#define WEIR_STORE_LANE_H

#include "store/records.h"
#include "store/writer.h"

// Adds a row to a table of step_tables.h, for the lane's graph and rank. `cells` are its columns
// after the first three. One that is too large for the ring waits until it is in SQLite, and one
// that is lost marks a gap.
void weir_lane_row(weir_lane *lane, weir_step_table_id table, int64_t step, const weir_cell *cells,
                   int32_t cell_count);

// The rest is for the recorder.

// Records' times count from `epoch_ns`.
WEIR_MUST_USE weir_error *weir_lane_open(weir_writer *writer, weir_lane_name name, int64_t epoch_ns,
                                         weir_lane **out);
// Accepts NULL.
void weir_lane_close(weir_lane *lane);
void weir_lane_began(weir_lane *lane, const weir_firing_event *firing);
void weir_lane_ended(weir_lane *lane, const weir_firing_event *firing, int64_t end_ns);
void weir_lane_saw_meta(weir_lane *lane, const weir_meta_event *meta);
// If the finding cannot be encoded, `substitute` is sent in its place, unless that is empty.
void weir_lane_found(weir_lane *lane, const weir_finding *finding, weir_bytes substitute);
void weir_lane_note(weir_lane *lane, const char *key, const char *value);

#endif
