#include "store/firing_log.h"

#define FIRST_TIME_COLUMN 2
#define PUT_BLOCKS "INSERT OR REPLACE INTO firing_log"

static int64_t block_key(int64_t lane, int64_t sequence) {
    return (lane * WEIR_SEQUENCE_END + sequence) / WEIR_BLOCK_FIRINGS;
}

static int64_t first_sequence(int64_t lane, const weir_block *block) {
    return (block->key - block_key(lane, 0)) * WEIR_BLOCK_FIRINGS;
}

// False if a time is out of range.
static bool read_block(const weir_query *row, weir_block *out) {
    bool sound = true;
    out->key = weir_query_int(row, 0);
    for (int i = 0; i < WEIR_BLOCK_FIRINGS; i++) {
        int64_t start = out->start_ns[i] = weir_query_optional(row, FIRST_TIME_COLUMN + 2 * i);
        int64_t duration = out->duration_ns[i] =
            weir_query_optional(row, FIRST_TIME_COLUMN + 2 * i + 1);
        sound &=
            start >= -1 && start < 2 * WEIR_TIME_END && duration >= -1 && duration < WEIR_TIME_END;
    }
    return sound;
}

static weir_error *write_block(weir_batch *batch, const weir_block *block) {
    weir_cell cells[FIRST_TIME_COLUMN + 2 * WEIR_BLOCK_FIRINGS];
    bool unfinished = false;
    for (int i = 0; i < WEIR_BLOCK_FIRINGS; i++) {
        cells[FIRST_TIME_COLUMN + 2 * i] = weir_optional_cell(block->start_ns[i]);
        cells[FIRST_TIME_COLUMN + 2 * i + 1] = weir_optional_cell(block->duration_ns[i]);
        unfinished |= block->start_ns[i] >= 0 && block->duration_ns[i] < 0;
    }
    cells[0] = weir_int_cell(block->key);
    cells[1] = weir_int_cell(unfinished);
    return weir_batch_add(batch, cells, WEIR_LENGTH(cells));
}

static void clear_firings(weir_block *block, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        block->start_ns[i] = block->duration_ns[i] = -1;
}

// One that is not there is empty.
static weir_error *fetch_block(weir_db *db, int64_t key, weir_block *out, bool *found) {
    weir_query query = WEIR_QUERY(db, "SELECT * FROM firing_log WHERE key = ?", weir_int_cell(key));
    *found = weir_query_next(&query);
    bool sound = !*found || read_block(&query, out);
    WEIR_TRY(weir_query_end(&query));
    out->key = key;
    if (!*found)
        clear_firings(out, WEIR_BLOCK_FIRINGS);
    return sound ? NULL : weir_out_of_range("a firing");
}

// -1 if the lane has none.
static weir_error *last_key(weir_db *db, int64_t lane, int64_t *out) {
    int64_t first = block_key(lane, 0), end = block_key(lane + 1, 0);
    WEIR_TRY(weir_query_run(
        WEIR_QUERY(
            db, "SELECT key FROM firing_log WHERE key >= ? AND key < ? ORDER BY key DESC LIMIT 1",
            weir_int_cell(first), weir_int_cell(end)),
        out));
    return *out == -1 || (*out >= first && *out < end) ? NULL : weir_out_of_range("a firing");
}

static weir_error *enter_lane(weir_db *db, weir_block_cache *cache, int64_t lane) {
    WEIR_TRY(weir_firing_flush(cache));
    WEIR_TRY(last_key(db, lane, &cache->end_key));
    cache->end_key++;
    cache->closed.db = db;
    cache->closed.insert = PUT_BLOCKS;
    cache->lane = lane;
    cache->has_lane = true;
    return NULL;
}

static weir_error *open_block(weir_block_cache *cache, int64_t slot, int64_t key) {
    weir_block *block = &cache->blocks[slot];
    bool was_open = cache->open[slot], found;
    cache->open[slot] = false;
    if (was_open)
        WEIR_TRY(write_block(&cache->closed, block));
    if (key >= cache->end_key) {
        block->key = key;
        clear_firings(block, WEIR_BLOCK_FIRINGS);
        cache->end_key = key + 1;
    } else {
        WEIR_TRY(weir_batch_flush(&cache->closed));
        WEIR_TRY(fetch_block(cache->closed.db, key, block, &found));
    }
    cache->open[slot] = true;
    return NULL;
}

weir_error *weir_firing_put(weir_db *db, weir_block_cache *cache, int64_t lane, int64_t sequence,
                            int64_t start_ns, int64_t duration_ns) {
    if (!cache->has_lane || cache->lane != lane)
        WEIR_TRY(enter_lane(db, cache, lane));
    int64_t key = block_key(lane, sequence), slot = key % WEIR_OPEN_BLOCKS;
    weir_block *block = &cache->blocks[slot];
    if (!cache->open[slot] || block->key != key)
        WEIR_TRY(open_block(cache, slot, key));
    block->start_ns[sequence % WEIR_BLOCK_FIRINGS] = start_ns;
    block->duration_ns[sequence % WEIR_BLOCK_FIRINGS] = duration_ns;
    return NULL;
}

// Oldest first, which leaves SQLite's pages full.
weir_error *weir_firing_flush(weir_block_cache *cache) {
    for (int64_t i = 0; i < WEIR_OPEN_BLOCKS; i++) {
        int64_t slot = (cache->end_key + i) % WEIR_OPEN_BLOCKS;
        if (cache->open[slot])
            WEIR_TRY(write_block(&cache->closed, &cache->blocks[slot]));
        cache->open[slot] = false;
    }
    cache->has_lane = false;
    return weir_batch_flush(&cache->closed);
}

weir_error *weir_firings_delete(weir_db *db, int64_t lane, int64_t first_kept) {
    int64_t key = block_key(lane, first_kept);
    WEIR_TRY(WEIR_RUN(db, "DELETE FROM firing_log WHERE key >= ? AND key < ?",
                      weir_int_cell(block_key(lane, 0)), weir_int_cell(key)));
    weir_block block;
    bool found;
    WEIR_TRY(fetch_block(db, key, &block, &found));
    int64_t count = first_kept % WEIR_BLOCK_FIRINGS;
    if (!found || count == 0 || block.start_ns[count - 1] < 0)
        return NULL;
    clear_firings(&block, count);
    weir_batch batch = {db, PUT_BLOCKS};
    WEIR_TRY(write_block(&batch, &block));
    return weir_batch_flush(&batch);
}

weir_firing_cursor weir_firings_open(weir_db *db, int64_t lane, int64_t first, int64_t end) {
    return (weir_firing_cursor){
        WEIR_QUERY(db, "SELECT * FROM firing_log WHERE key >= ? AND key < ?",
                   weir_int_cell(block_key(lane, first)),
                   weir_int_cell(block_key(lane, end + WEIR_BLOCK_FIRINGS - 1))),
        lane, first, end};
}

static bool next_block(weir_firing_cursor *cursor) {
    if (!weir_query_next(&cursor->query))
        return false;
    cursor->damaged = !read_block(&cursor->query, &cursor->block) ||
                      cursor->block.key < block_key(cursor->lane, cursor->next) ||
                      cursor->block.key > block_key(cursor->lane, cursor->end - 1);
    if (cursor->damaged)
        return false;
    int64_t first = first_sequence(cursor->lane, &cursor->block);
    cursor->next = first > cursor->next ? first : cursor->next;
    return cursor->loaded = true;
}

bool weir_firings_next(weir_firing_cursor *cursor, weir_recorded_firing *out) {
    while (cursor->next < cursor->end && (cursor->loaded || next_block(cursor))) {
        int64_t sequence = cursor->next++;
        int64_t start = cursor->block.start_ns[sequence % WEIR_BLOCK_FIRINGS];
        int64_t duration = cursor->block.duration_ns[sequence % WEIR_BLOCK_FIRINGS];
        cursor->loaded = cursor->next % WEIR_BLOCK_FIRINGS != 0;
        if (start >= 0) {
            *out = (weir_recorded_firing){sequence, start, duration < 0 ? -1 : start + duration};
            return true;
        }
    }
    return false;
}

weir_error *weir_firings_close(weir_firing_cursor *cursor) {
    WEIR_TRY(weir_query_end(&cursor->query));
    return cursor->damaged ? weir_out_of_range("a firing") : NULL;
}

static weir_error *count_begun(weir_db *db, int64_t lane, int64_t *out) {
    int64_t key;
    *out = 0;
    WEIR_TRY(last_key(db, lane, &key));
    if (key == -1)
        return NULL;
    weir_block block;
    bool found;
    WEIR_TRY(fetch_block(db, key, &block, &found));
    int64_t count = WEIR_BLOCK_FIRINGS;
    while (count > 0 && block.start_ns[count - 1] < 0)
        count--;
    *out = first_sequence(lane, &block) + count;
    return NULL;
}

weir_error *weir_lane_progress(weir_db *db, weir_arena *arena, int64_t lane, int64_t horizon,
                               weir_stream_progress *out) {
    WEIR_TRY(count_begun(db, lane, &out->begun));
    int64_t oldest = out->begun > horizon ? out->begun - horizon : 0;
    int64_t least = block_key(lane, oldest), end = block_key(lane + 1, 0);
    weir_query query = WEIR_QUERY(db,
                                  "SELECT * FROM firing_log INDEXED BY unfinished_firings"
                                  " WHERE key >= ? AND key < ? AND unfinished",
                                  weir_int_cell(least), weir_int_cell(end));
    for (weir_block block; weir_query_next(&query); least = block.key + 1) {
        if (!read_block(&query, &block) || block.key < least || block.key >= end)
            return weir_out_of_range("an unfinished firing");
        for (int64_t i = 0, sequence = first_sequence(lane, &block); i < WEIR_BLOCK_FIRINGS;
             i++, sequence++)
            if (block.start_ns[i] >= 0 && block.duration_ns[i] < 0 && sequence >= oldest &&
                sequence < out->begun)
                WEIR_PUSH(arena, out->unfinished, sequence);
    }
    return weir_query_end(&query);
}

weir_error *weir_lane_settled(weir_db *db, int64_t lane, int64_t horizon, int64_t *out) {
    weir_arena arena = {0};
    weir_stream_progress progress = {0};
    weir_error *error = weir_lane_progress(db, &arena, lane, horizon, &progress);
    *out = weir_settled_firings(&progress);
    weir_arena_free(&arena);
    return error;
}
