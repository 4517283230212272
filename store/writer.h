// The thread that moves records from a process's rings into its database, which no other thread
// touches while it runs. Any thread may call these.
#ifndef WEIR_STORE_WRITER_H
#define WEIR_STORE_WRITER_H

#include "store/rings.h"

typedef struct weir_writer weir_writer;

// A ring as its writer and its producer share it.
typedef struct weir_channel weir_channel;
struct weir_channel {
    weir_ring ring;
    // The rest is the writer's.
    int64_t number; // in the file; negative if it is not in it
    weir_channel *next, *next_unused;
    int64_t drained; // the position reached in the open transaction
};

typedef struct {
    weir_db *db;            // borrowed until the writer stops
    weir_rings_file *rings; // likewise
    weir_run_facts run;
    int64_t epoch_ns;   // when the trace was opened, on weir_now's clock
    const char *path;   // for warnings
    int64_t last_steps; // how many to keep; 0 for all
} weir_writer_params;

WEIR_MUST_USE weir_error *weir_writer_start(const weir_writer_params *params, weir_writer **out);
// Unmaps the rings and frees the writer. It does not drain them.
void weir_writer_stop(weir_writer *writer);

// A new ring, or an empty one that was given back. Its name is what its records will be of.
WEIR_MUST_USE weir_error *weir_writer_lend(weir_writer *writer, weir_lane_name name,
                                           weir_channel **out);
void weir_writer_take_back(weir_writer *writer, weir_channel *channel);

// Waits until the ring's tail has reached `position`. False if it has not and the writer is
// failing.
bool weir_writer_await(weir_writer *writer, const weir_ring *ring, int64_t position);

// Drains the rings, and then has the writer do `work`, unless that is NULL, in one transaction.
typedef weir_error *weir_writer_work(weir_rows *rows, void *data);
WEIR_MUST_USE weir_error *weir_writer_request(weir_writer *writer, weir_writer_work *work,
                                              void *data);
// The same for work that must not be lost. If there is no room for it, a copy of `bytes` is
// kept and `later` is called with that, as a weir_bytes, when there is.
WEIR_MUST_USE weir_error *weir_writer_insist(weir_writer *writer, weir_writer_work *work,
                                             void *data, weir_writer_work *later, weir_bytes bytes);

#endif
