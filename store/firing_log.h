// The table of firings. A row is a block of consecutive ones of a lane, since SQLite's cost, in
// time and in bytes, is mostly per row. Each has a start and a duration, both NULL if it was not
// recorded, and the duration NULL until it ends.
#ifndef WEIR_STORE_FIRING_LOG_H
#define WEIR_STORE_FIRING_LOG_H

#include "store/batch.h"
#include "store/schema.h"
#include "store/trace.h"

#define WEIR_BLOCK_FIRINGS 16
// On a device, firings end some blocks after they begin.
#define WEIR_OPEN_BLOCKS 8

// `each` is given the numbers of a block's firings.
#define WEIR_FOR_BLOCK(each)                                                                       \
    each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7) each(8) each(9) each(10)       \
        each(11) each(12) each(13) each(14) each(15)

typedef struct {
    int64_t key;
    int64_t start_ns[WEIR_BLOCK_FIRINGS], duration_ns[WEIR_BLOCK_FIRINGS]; // -1 for NULL
} weir_block;

// Blocks of one lane that are being changed. Zeroed is empty.
typedef struct {
    bool has_lane;
    int64_t lane, end_key; // the lane has no block from this key on
    weir_batch closed;
    weir_block blocks[WEIR_OPEN_BLOCKS];
    bool open[WEIR_OPEN_BLOCKS];
} weir_block_cache;

// The numbers must be in range. A later call for the same firing replaces it.
WEIR_MUST_USE weir_error *weir_firing_put(weir_db *db, weir_block_cache *cache, int64_t lane,
                                          int64_t sequence, int64_t start_ns, int64_t duration_ns);
WEIR_MUST_USE weir_error *weir_firing_flush(weir_block_cache *cache);
// Deletes a lane's firings before this one.
WEIR_MUST_USE weir_error *weir_firings_delete(weir_db *db, int64_t lane, int64_t first_kept);

// Walks the firings of a lane in an untrusted table. A connection has one at a time. Zeroed, it is
// at its end.
typedef struct {
    weir_query query;
    int64_t lane, next, end;
    weir_block block;
    bool loaded, damaged;
} weir_firing_cursor;

// From the sequence number `first` up to, but not including, `end`.
weir_firing_cursor weir_firings_open(weir_db *db, int64_t lane, int64_t first, int64_t end);
bool weir_firings_next(weir_firing_cursor *cursor, weir_recorded_firing *out);
WEIR_MUST_USE weir_error *weir_firings_close(weir_firing_cursor *cursor);

// Sets `begun` and `unfinished`, in the arena. `horizon` is how many firings back from the last an
// unfinished one is still believed.
WEIR_MUST_USE weir_error *weir_lane_progress(weir_db *db, weir_arena *arena, int64_t lane,
                                             int64_t horizon, weir_stream_progress *out);
// The sequence number below which all the lane's firings have ended, or are beyond the horizon.
WEIR_MUST_USE weir_error *weir_lane_settled(weir_db *db, int64_t lane, int64_t horizon,
                                            int64_t *out);

#endif
