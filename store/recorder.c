#include "store/recorder.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/limits.h"
#include "core/proto/files.h"
#include "store/files.h"
#include "store/graph_rows.h"
#include "store/merge.h"
#include "store/records.h"
#include "store/writer.h"

#define LARGEST_RING ((int64_t)2 << 20)
// Rings are smaller in a process of many ranks, so that one for each rank fits in this.
#define RING_BUDGET ((int64_t)16 << 20)

// The producer's end of a ring.
struct weir_lane {
    weir_ring ring;
    int64_t epoch_ns;
    int64_t head, offset; // the next position, and where that is in the ring's data
    int64_t limit;        // there is known to be room up to this position
    bool lost_meta;
    weir_writer *writer;
    weir_channel *channel;
};

struct weir_recorder {
    weir_sink sink; // first, so that the sink's functions can find the rest
    weir_arena arena;
    weir_run_facts run;
    const char *trace;
    weir_process_files files;
    int64_t epoch_ns;
    weir_rings_file rings;
    weir_db *db;
    weir_writer *writer;
    pthread_mutex_t remarks_lock;
    weir_lane *remarks; // findings and notes, from any thread
};

static weir_recorder *recorder_of(weir_sink *sink) {
    return (weir_recorder *)sink;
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
    append(lane, &(weir_bytes){(const uint8_t *)&record, sizeof record}, 1, sizeof record,
           firing->step);
}

static void began(weir_lane *lane, const weir_firing_event *firing) {
    append_firing(lane, firing, -1);
}

static void ended(weir_lane *lane, const weir_firing_event *firing, int64_t end_ns) {
    append_firing(lane, firing, clamp_time(end_ns - firing->start_ns));
}

static weir_bytes with_nul(const char *text) {
    return (weir_bytes){(const uint8_t *)text, strlen(text) + 1};
}

static void saw_meta(weir_lane *lane, const weir_meta_event *meta) {
    weir_label placement = weir_label_printf("%s", meta->placement ? meta->placement : "");
    weir_label sbp = weir_label_printf("%s", meta->sbp ? meta->sbp : "");
    weir_meta_record record = {{WEIR_RECORD_META}, meta->value,    meta->micro_batch,
                               meta->step,         meta->rejected, meta->meta};
    weir_bytes parts[] = {
        {(const uint8_t *)&record, sizeof record}, with_nul(placement.chars), with_nul(sbp.chars)};
    record.header.size = (uint32_t)(parts[0].size + parts[1].size + parts[2].size);
    if (!append(lane, parts, WEIR_LENGTH(parts), record.header.size, meta->step)) {
        lane->lost_meta = true;
        lane->limit = 0;
    }
}

static weir_error *new_lane(weir_recorder *recorder, weir_lane_name name, weir_lane **out) {
    weir_lane *lane = malloc(sizeof *lane);
    WEIR_NEED(lane);
    weir_channel *channel;
    weir_error *error = weir_writer_lend(recorder->writer, name, &channel);
    if (error) {
        free(lane);
        return error;
    }
    int64_t head = atomic_load(&channel->ring.header->head);
    *lane = (weir_lane){.ring = channel->ring,
                        .epoch_ns = recorder->epoch_ns,
                        .head = head,
                        .offset = head % channel->ring.capacity,
                        .writer = recorder->writer,
                        .channel = channel};
    *out = lane;
    return NULL;
}

static weir_error *open_lane(weir_sink *sink, weir_graph_key key, int32_t rank, weir_id stream,
                             weir_lane **out) {
    weir_recorder *recorder = recorder_of(sink);
    if (!key || !weir_below(rank, recorder->run.rank_count) || stream < 0)
        return weir_fail(WEIR_INVALID, "the trace of %d rank%s has no stream %d on rank %d",
                         recorder->run.rank_count, weir_plural(recorder->run.rank_count), stream,
                         rank);
    return new_lane(recorder, (weir_lane_name){key, rank, stream}, out);
}

static void close_lane(weir_lane *lane) {
    if (lane)
        weir_writer_take_back(lane->writer, lane->channel);
    free(lane);
}

static weir_error *apply_remark(weir_rows *rows, void *record) {
    size_t used;
    return weir_records_apply(rows, (weir_lane_name){0}, *(const weir_bytes *)record, &used);
}

static weir_error *send_remark(weir_recorder *recorder, weir_arena *arena, weir_record_kind kind,
                               weir_bytes first, weir_bytes second) {
    size_t size = sizeof(weir_remark_record) + first.size + second.size;
    if (size > WEIR_MAX_MESSAGE_BYTES)
        return weir_fail(WEIR_LIMIT, "it is larger than 2 GiB");
    weir_remark_record record = {{kind, (uint32_t)size}, weir_now() - recorder->epoch_ns};
    uint8_t *bytes;
    WEIR_ALLOC(arena, bytes, size);
    memcpy(bytes, &record, sizeof record);
    memcpy(bytes + sizeof record, first.data, first.size);
    if (second.size)
        memcpy(bytes + sizeof record + first.size, second.data, second.size);
    weir_bytes whole = {bytes, size};
    if ((int64_t)size > recorder->remarks->ring.capacity / 2)
        return weir_writer_request(recorder->writer, apply_remark, &whole);
    append(recorder->remarks, &whole, 1, (int64_t)size, -1);
    return NULL;
}

// Takes over `error`, which is a failure to make the bytes.
static void remark(weir_recorder *recorder, weir_record_kind kind, weir_bytes first,
                   weir_bytes second, weir_error *error) {
    weir_arena arena = {0};
    pthread_mutex_lock(&recorder->remarks_lock);
    error = error ? error : send_remark(recorder, &arena, kind, first, second);
    if (error) {
        fprintf(stderr, "weir: warning: a %s is missing from the trace: %s\n",
                kind == WEIR_RECORD_NOTE ? "note" : "finding", weir_error_message(error));
        mark_dropped(recorder->remarks, -1);
    }
    pthread_mutex_unlock(&recorder->remarks_lock);
    weir_error_free(error);
    weir_arena_free(&arena);
}

static void found(weir_sink *sink, const weir_finding *finding) {
    weir_arena arena = {0};
    weir_bytes protobuf = {0};
    weir_error *error = weir_finding_encode(&arena, finding, &protobuf);
    remark(recorder_of(sink), WEIR_RECORD_FINDING, protobuf, (weir_bytes){0}, error);
    weir_arena_free(&arena);
}

static void note(weir_sink *sink, const char *key, const char *value) {
    remark(recorder_of(sink), WEIR_RECORD_NOTE, with_nul(key), with_nul(value), NULL);
}

typedef struct {
    weir_graph_key key;
    const weir_job *job;
    const weir_plan *plan;
    weir_bytes protobuf;
} new_graph;

static weir_error *write_graph(weir_rows *rows, void *data) {
    const new_graph *graph = data;
    return weir_describe_graph(rows->db, graph->key, graph->protobuf, graph->job, graph->plan);
}

static weir_error *add_graph(weir_sink *sink, weir_graph_key key, const weir_job *job,
                             const weir_plan *plan) {
    weir_arena arena = {0};
    new_graph graph = {key, job, plan};
    weir_error *error = weir_graph_encode(&arena, job, plan, WEIR_PROTO_BINARY, &graph.protobuf);
    error = error ? error : weir_writer_request(recorder_of(sink)->writer, write_graph, &graph);
    weir_arena_free(&arena);
    return weir_wrap(error, "cannot write the trace %s", recorder_of(sink)->trace);
}

static weir_error *clear_path(weir_recorder *recorder, const char *path) {
    if (recorder->run.process != 0) {
        if (weir_rings_alive(recorder->files.rings))
            return weir_fail(WEIR_INVALID, "another process is writing %s",
                             recorder->files.database);
        weir_process_files_remove(&recorder->files);
        return NULL;
    }
    const char *moved_to;
    WEIR_TRY(weir_trace_make_room(&recorder->arena, recorder->trace, &moved_to));
    if (moved_to)
        fprintf(stderr, "weir: moved the earlier trace %s to %s\n", path, weir_path_name(moved_to));
    return NULL;
}

// The database appears whole, so that it opens whenever the process is killed.
static weir_error *create_database(weir_recorder *recorder) {
    WEIR_TRY(weir_db_open(NULL, WEIR_DB_SCRATCH, &recorder->db));
    WEIR_TRY(weir_schema_create(recorder->db, &recorder->run));
    char host[256] = {0};
    gethostname(host, sizeof host - 1);
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    recorder->epoch_ns = weir_now();
    WEIR_TRY(WEIR_RUN(recorder->db, "INSERT INTO processes VALUES (?, ?, ?, ?, 0, 0, 0)",
                      weir_int_cell(recorder->run.process), weir_text_cell(host),
                      weir_int_cell(getpid()),
                      weir_int_cell(wall.tv_sec * WEIR_SECOND + wall.tv_nsec)));
    WEIR_TRY(weir_db_save(recorder->db, recorder->files.database));
    weir_db_close(recorder->db);
    recorder->db = NULL;
    return weir_db_open(recorder->files.database, WEIR_DB_WRITE, &recorder->db);
}

static int64_t ring_bytes(const weir_recorder_params *params, const weir_run_facts *run) {
    int64_t share = RING_BUDGET * run->process_count / run->rank_count;
    int64_t wanted = params->ring_bytes     ? params->ring_bytes
                     : share < LARGEST_RING ? share
                                            : LARGEST_RING;
    return wanted < WEIR_RING_UNIT ? WEIR_RING_UNIT : wanted - wanted % WEIR_RING_UNIT;
}

static weir_error *start(weir_recorder *recorder, const weir_recorder_params *params) {
    weir_run_facts *run = &recorder->run;
    *run = (weir_run_facts){params->run_id, params->rank_count ? params->rank_count : 1,
                            params->process, params->process_count ? params->process_count : 1};
    if (run->rank_count > WEIR_MAX_RANKS)
        return weir_fail(WEIR_LIMIT, "a run has at most %d ranks", WEIR_MAX_RANKS);
    if (!weir_below(run->process, run->process_count) || run->process_count > run->rank_count)
        return weir_fail(WEIR_INVALID, "there is no process %d of %d in a run of %d ranks",
                         run->process, run->process_count, run->rank_count);
    WEIR_TRY(weir_trace_locate(&recorder->arena, params->path, &recorder->trace));
    WEIR_TRY(
        weir_process_files_name(&recorder->arena, recorder->trace, run->process, &recorder->files));
    WEIR_TRY(clear_path(recorder, params->path));
    WEIR_TRY(
        weir_rings_create(recorder->files.rings, run, ring_bytes(params, run), &recorder->rings));
    WEIR_TRY(create_database(recorder));
    WEIR_TRY(weir_writer_start(&(weir_writer_params){recorder->db, &recorder->rings, *run,
                                                     recorder->epoch_ns, recorder->trace},
                               &recorder->writer));
    return new_lane(recorder, (weir_lane_name){0}, &recorder->remarks);
}

static void stop_writer(weir_recorder *recorder) {
    close_lane(recorder->remarks);
    if (recorder->writer)
        weir_writer_stop(recorder->writer);
}

static void destroy(weir_recorder *recorder) {
    weir_db_close(recorder->db);
    weir_rings_release(&recorder->rings);
    pthread_mutex_destroy(&recorder->remarks_lock);
    weir_arena_free(&recorder->arena);
    free(recorder);
}

weir_error *weir_recorder_open(const weir_recorder_params *params, weir_recorder **out) {
    if (!params->path || !*params->path)
        return weir_fail(WEIR_INVALID, "the trace's path is empty");
    weir_recorder *recorder = calloc(1, sizeof *recorder);
    WEIR_NEED(recorder);
    recorder->sink =
        (weir_sink){add_graph, open_lane, close_lane, began, ended, saw_meta, found, note};
    recorder->rings.descriptor = -1;
    pthread_mutex_init(&recorder->remarks_lock, NULL);
    weir_error *error = start(recorder, params);
    if (error) {
        stop_writer(recorder);
        if (recorder->rings.descriptor >= 0) // so the files are this recorder's own
            weir_process_files_remove(&recorder->files);
        destroy(recorder);
        return weir_wrap(error, "cannot record to %s", params->path);
    }
    *out = recorder;
    return NULL;
}

weir_sink *weir_recorder_sink(weir_recorder *recorder) {
    return &recorder->sink;
}

weir_error *weir_recorder_flush(weir_recorder *recorder) {
    return weir_wrap(weir_writer_request(recorder->writer, NULL, NULL), "cannot write the trace %s",
                     recorder->trace);
}

static weir_error *mark_closed(weir_rows *rows, void *data) {
    const weir_recorder *recorder = data;
    return WEIR_RUN(rows->db, "UPDATE processes SET closed = 1, whole = 1, heartbeat_ns = ?",
                    weir_int_cell(weir_now() - recorder->epoch_ns));
}

static weir_error *tidy_up(weir_recorder *recorder) {
    if (recorder->run.process == 0)
        return weir_fold(recorder->db, recorder->trace, &recorder->run);
    WEIR_TRY(weir_db_seal(recorder->db));
    unlink(recorder->files.rings);
    return NULL;
}

weir_error *weir_recorder_close(weir_recorder *recorder) {
    if (!recorder)
        return NULL;
    weir_error *error = weir_writer_request(recorder->writer, mark_closed, recorder);
    stop_writer(recorder);
    if (error)
        weir_rings_mark_closed(&recorder->rings);
    error = weir_wrap(error ? error : tidy_up(recorder),
                      "the trace %s still needs the side files beside it", recorder->trace);
    destroy(recorder);
    return error;
}
