#include "store/lane.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/limits.h"
#include "core/proto/files.h"

#define BYTES_OF(object) ((weir_bytes){(const uint8_t *)&(object), sizeof(object)})

struct weir_lane {
    weir_ring ring;
    int64_t epoch_ns;
    int64_t head, offset; // the next position, and where that is in the ring's data
    int64_t limit;        // there is known to be room up to this position
    int64_t step;         // of the last firing that began
    bool told_length, lost_meta;
    weir_writer *writer;
    weir_channel *channel;
};

weir_error *weir_lane_open(weir_writer *writer, weir_lane_name name, int64_t epoch_ns,
                           weir_lane **out) {
    weir_lane *lane = malloc(sizeof *lane);
    WEIR_NEED(lane);
    weir_channel *channel;
    weir_error *error = weir_writer_lend(writer, name, &channel);
    if (error) {
        free(lane);
        return error;
    }
    int64_t head = atomic_load(&channel->ring.header->head);
    *lane = (weir_lane){.ring = channel->ring,
                        .epoch_ns = epoch_ns,
                        .head = head,
                        .offset = head % channel->ring.capacity,
                        .step = -1,
                        .writer = writer,
                        .channel = channel};
    *out = lane;
    return NULL;
}

void weir_lane_close(weir_lane *lane) {
    if (lane) {
        atomic_store(&lane->ring.header->thread, 0);
        weir_writer_take_back(lane->writer, lane->channel);
    }
    free(lane);
}

static void mark_dropped(weir_lane *lane, int64_t step) {
    weir_ring_header *header = lane->ring.header;
    if (atomic_load(&header->dropped) == 0)
        atomic_store(&header->first_dropped_step, step);
    atomic_fetch_add(&header->dropped, 1);
}

static bool make_room(weir_lane *lane, int64_t size, int64_t step) {
    int64_t needed_tail = lane->head + size - lane->ring.capacity;
    // Each meta holds until the next, so firings after a lost one would show a wrong meta.
    if (lane->lost_meta || (atomic_load(&lane->ring.header->tail) < needed_tail &&
                            !weir_writer_await(lane->writer, &lane->ring, needed_tail))) {
        mark_dropped(lane, step);
        return false;
    }
    lane->limit = atomic_load(&lane->ring.header->tail) + lane->ring.capacity;
    return true;
}

// Appends a record that is given in parts and is `size` bytes in all: at most half a ring.
static inline bool append(weir_lane *lane, const weir_bytes *parts, int32_t count, int64_t size,
                          int64_t step) {
    if (lane->head + size > lane->limit && !make_room(lane, size, step))
        return false;
    for (int32_t i = 0; i < count; i++)
        lane->offset =
            weir_ring_put(&lane->ring, lane->offset, parts[i].data, (int64_t)parts[i].size);
    lane->head += size;
    atomic_store_explicit(&lane->ring.header->head, lane->head, memory_order_release);
    return true;
}

static int64_t clamp_time(int64_t nanoseconds) {
    return nanoseconds < 0 ? 0 : nanoseconds < WEIR_TIME_END ? nanoseconds : WEIR_TIME_END - 1;
}

static inline void append_firing(weir_lane *lane, const weir_firing_event *firing,
                                 int64_t duration_ns) {
    weir_firing_record record = {{WEIR_RECORD_FIRING, sizeof record},
                                 firing->step,
                                 firing->sequence,
                                 clamp_time(firing->start_ns - lane->epoch_ns),
                                 duration_ns};
    append(lane, &BYTES_OF(record), 1, sizeof record, firing->step);
}

// A process may not have the plan, but the first firing of a step shows how long steps are.
static void enter_step(weir_lane *lane, const weir_firing_event *firing) {
    lane->step = firing->step;
    atomic_store_explicit(&lane->ring.header->thread, (uint64_t)pthread_self(),
                          memory_order_relaxed);
    if (lane->told_length || firing->step == 0)
        return;
    weir_length_record record = {{WEIR_RECORD_LENGTH, sizeof record},
                                 firing->sequence / firing->step};
    lane->told_length = append(lane, &BYTES_OF(record), 1, sizeof record, firing->step);
}

void weir_lane_began(weir_lane *lane, const weir_firing_event *firing) {
    if (firing->step != lane->step)
        enter_step(lane, firing);
    append_firing(lane, firing, -1);
}

void weir_lane_ended(weir_lane *lane, const weir_firing_event *firing, int64_t end_ns) {
    append_firing(lane, firing, clamp_time(end_ns - firing->start_ns));
}

static weir_bytes with_nul(const char *text) {
    return (weir_bytes){(const uint8_t *)text, strlen(text) + 1};
}

void weir_lane_saw_meta(weir_lane *lane, const weir_meta_event *meta) {
    weir_label placement = weir_label_printf("%s", meta->placement ? meta->placement : "");
    weir_label sbp = weir_label_printf("%s", meta->sbp ? meta->sbp : "");
    weir_meta_record record = {{WEIR_RECORD_META}, meta->value,    meta->micro_batch,
                               meta->step,         meta->rejected, meta->meta};
    weir_bytes parts[] = {BYTES_OF(record), with_nul(placement.chars), with_nul(sbp.chars)};
    record.header.size = (uint32_t)(parts[0].size + parts[1].size + parts[2].size);
    if (!append(lane, parts, WEIR_LENGTH(parts), record.header.size, meta->step)) {
        lane->lost_meta = true;
        lane->limit = 0;
    }
}

static weir_error *apply_record(weir_rows *rows, void *record) {
    size_t used;
    return weir_records_apply(rows, (weir_lane_name){0}, *(const weir_bytes *)record, &used);
}

static weir_error *bypass_ring(weir_lane *lane, const weir_bytes *parts, int32_t count,
                               size_t size) {
    uint8_t *bytes = malloc(size);
    WEIR_NEED(bytes);
    weir_bytes whole = {bytes, 0};
    for (int32_t i = 0; i < count; whole.size += parts[i++].size)
        memcpy(bytes + whole.size, parts[i].data, parts[i].size);
    weir_error *error = weir_writer_request(lane->writer, apply_record, &whole);
    free(bytes);
    return error;
}

// A record of any size. `header` is at the start of the first part.
static weir_error *send(weir_lane *lane, weir_record_header *header, const weir_bytes *parts,
                        int32_t count, int64_t step) {
    size_t size = 0;
    for (int32_t i = 0; i < count; i++)
        size += parts[i].size;
    if (size > WEIR_MAX_MESSAGE_BYTES)
        return weir_fail(WEIR_LIMIT, "it is larger than 2 GiB");
    header->size = (uint32_t)size;
    if ((int64_t)size > lane->ring.capacity / 2)
        return bypass_ring(lane, parts, count, size);
    append(lane, parts, count, (int64_t)size, step);
    return NULL;
}

// Takes over the error, if there is one. The writer has warned of trouble with the disk.
static void mind_loss(weir_lane *lane, weir_error *error, const char *what, int64_t step) {
    if (!error)
        return;
    if (weir_error_code(error) != WEIR_IO)
        fprintf(stderr, "weir: warning: a %s is missing from the trace: %s\n", what,
                weir_error_message(error));
    mark_dropped(lane, step);
    weir_error_free(error);
}

static weir_error *send_remark(weir_lane *lane, weir_record_kind kind, weir_bytes first,
                               weir_bytes second) {
    weir_remark_record record = {{kind}, weir_now() - lane->epoch_ns};
    return send(lane, &record.header, (weir_bytes[]){BYTES_OF(record), first, second},
                second.size ? 3 : 2, -1);
}

void weir_lane_found(weir_lane *lane, const weir_finding *finding, weir_bytes substitute) {
    weir_arena arena = {0};
    weir_bytes protobuf = {0};
    weir_error *error = weir_finding_encode(&arena, finding, &protobuf);
    if (!error || substitute.size > 0)
        error =
            weir_first_error(error, send_remark(lane, WEIR_RECORD_FINDING,
                                                error ? substitute : protobuf, (weir_bytes){0}));
    mind_loss(lane, error, "finding", -1);
    weir_arena_free(&arena);
}

void weir_lane_note(weir_lane *lane, const char *key, const char *value) {
    mind_loss(lane, send_remark(lane, WEIR_RECORD_NOTE, with_nul(key), with_nul(value)), "note",
              -1);
}

void weir_lane_row(weir_lane *lane, weir_step_table_id table, int64_t step, const weir_cell *cells,
                   int32_t cell_count) {
    const weir_lane_name *name = &lane->ring.header->name;
    weir_row_record row = {{0}, name->key, step, name->rank, (int16_t)table, (int16_t)cell_count};
    uint8_t types[WEIR_MOST_COLUMNS];
    int64_t numbers[WEIR_MOST_COLUMNS];
    size_t count = (size_t)row.cell_count;
    weir_bytes parts[3 + WEIR_MOST_COLUMNS] = {
        BYTES_OF(row), {types, count}, {(const uint8_t *)numbers, count * sizeof *numbers}};
    int32_t part_count = 3;
    for (size_t i = 0; i < count; i++) {
        types[i] = (uint8_t)cells[i].type;
        numbers[i] = cells[i].number;
        if (cells[i].type == SQLITE_TEXT)
            parts[part_count++] = with_nul(cells[i].data);
        else if (cells[i].type == SQLITE_BLOB && cells[i].number > 0)
            parts[part_count++] = (weir_bytes){cells[i].data, (size_t)cells[i].number};
    }
    row.header.kind = WEIR_RECORD_ROW;
    mind_loss(lane, send(lane, &row.header, parts, part_count, row.step), "row", row.step);
}
