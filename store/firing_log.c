#include "store/firing_log.h"

#define FIRST_TIME_COLUMN 2
#define TWO_PARAMETERS(i) ",?,?"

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

static weir_error *write_block(weir_db *db, const weir_block *block) {
    weir_cell cells[FIRST_TIME_COLUMN + 2 * WEIR_BLOCK_FIRINGS];
    bool unfinished = false;
    for (int i = 0; i < WEIR_BLOCK_FIRINGS; i++) {
        cells[FIRST_TIME_COLUMN + 2 * i] = weir_optional_cell(block->start_ns[i]);
        cells[FIRST_TIME_COLUMN + 2 * i + 1] = weir_optional_cell(block->duration_ns[i]);
        unfinished |= block->start_ns[i] >= 0 && block->duration_ns[i] < 0;
    }
    cells[0] = weir_int_cell(block->key);
    cells[1] = weir_int_cell(unfinished);
    return weir_query_run(
        weir_db_query(
            db, "INSERT OR REPLACE INTO firing_log VALUES (?,?" WEIR_FOR_BLOCK(TWO_PARAMETERS) ")",
            cells, WEIR_LENGTH(cells)),
        NULL);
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

weir_error *weir_firing_put(weir_db *db, weir_block_cache *cache, int64_t lane, int64_t sequence,
                            int64_t start_ns, int64_t duration_ns) {
    int64_t key = block_key(lane, sequence), slot = key % WEIR_OPEN_BLOCKS;
    weir_block *block = &cache->blocks[slot];
    if (!cache->open[slot] || block->key != key) {
        bool found;
        if (cache->open[slot])
            WEIR_TRY(write_block(db, block));
        cache->open[slot] = false;
        WEIR_TRY(fetch_block(db, key, block, &found));
        cache->open[slot] = true;
    }
    block->start_ns[sequence % WEIR_BLOCK_FIRINGS] = start_ns;
    block->duration_ns[sequence % WEIR_BLOCK_FIRINGS] = duration_ns;
    return NULL;
}

// In the order of their keys, which leaves SQLite's pages full.
weir_error *weir_firing_flush(weir_db *db, weir_block_cache *cache) {
    for (;;) {
        int32_t least = -1;
        for (int32_t slot = 0; slot < WEIR_OPEN_BLOCKS; slot++)
            if (cache->open[slot] &&
                (least < 0 || cache->blocks[slot].key < cache->blocks[least].key))
                least = slot;
        if (least < 0)
            return NULL;
        cache->open[least] = false;
        WEIR_TRY(write_block(db, &cache->blocks[least]));
    }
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
    return write_block(db, &block);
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
    WEIR_TRY(weir_query_run(
        WEIR_QUERY(
            db, "SELECT key FROM firing_log WHERE key >= ? AND key < ? ORDER BY key DESC LIMIT 1",
            weir_int_cell(block_key(lane, 0)), weir_int_cell(block_key(lane + 1, 0))),
        &key));
    *out = 0;
    if (key == -1)
        return NULL;
    if (key < block_key(lane, 0) || key >= block_key(lane + 1, 0))
        return weir_out_of_range("a firing");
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
