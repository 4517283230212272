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
#include "store/lane.h"
#include "store/merge.h"
#include "store/tensor_sink.h"
#include "store/trim.h"

#define LARGEST_RING ((int64_t)2 << 20)
// Rings are smaller in a process of many ranks, so that one for each rank fits in this.
#define RING_BUDGET ((int64_t)16 << 20)

struct weir_recorder {
    weir_sink sink; // first, so that the sink's functions can find the rest
    weir_arena arena;
    weir_run_facts run;
    const char *trace;
    weir_process_files files;
    int64_t epoch_ns, last_steps;
    weir_rings_file rings;
    weir_db *db;
    weir_writer *writer;
    pthread_mutex_t remarks_lock;
    weir_lane *remarks;    // findings and notes, from any thread
    weir_bytes last_words; // stand for a failure that there is no memory to encode
};

static weir_recorder *recorder_of(weir_sink *sink) {
    return (weir_recorder *)sink;
}

static weir_error *open_lane(weir_sink *sink, weir_graph_key key, int32_t rank, weir_id stream,
                             weir_lane **out) {
    weir_recorder *recorder = recorder_of(sink);
    if (!key || !weir_below(rank, recorder->run.rank_count) || stream < 0)
        return weir_fail(WEIR_INVALID, "the trace of %d rank%s has no stream %d on rank %d",
                         recorder->run.rank_count, weir_plural(recorder->run.rank_count), stream,
                         rank);
    return weir_lane_open(recorder->writer, (weir_lane_name){key, rank, stream}, recorder->epoch_ns,
                          out);
}

static void found(weir_sink *sink, const weir_finding *finding) {
    weir_recorder *recorder = recorder_of(sink);
    pthread_mutex_lock(&recorder->remarks_lock);
    weir_lane_found(recorder->remarks, finding,
                    weir_same_text(finding->kind, "dead-rank") ? recorder->last_words
                                                               : (weir_bytes){0});
    pthread_mutex_unlock(&recorder->remarks_lock);
}

static void note(weir_sink *sink, const char *key, const char *value) {
    weir_recorder *recorder = recorder_of(sink);
    pthread_mutex_lock(&recorder->remarks_lock);
    weir_lane_note(recorder->remarks, key, value);
    pthread_mutex_unlock(&recorder->remarks_lock);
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

// The bytes are its protobuf and then its key.
static weir_error *write_graph_later(weir_rows *rows, void *data) {
    const weir_bytes *bytes = data;
    weir_graph_key key;
    weir_bytes protobuf = {bytes->data, bytes->size - sizeof key};
    memcpy(&key, protobuf.data + protobuf.size, sizeof key);
    return weir_describe_encoded_graph(rows->db, key, protobuf);
}

static weir_error *store_graph(weir_writer *writer, weir_arena *arena, new_graph graph) {
    WEIR_TRY(weir_graph_encode(arena, graph.job, graph.plan, WEIR_PROTO_BINARY, &graph.protobuf));
    uint8_t *both;
    size_t size = graph.protobuf.size;
    WEIR_ALLOC(arena, both, size + sizeof graph.key);
    memcpy(both, graph.protobuf.data, size);
    memcpy(both + size, &graph.key, sizeof graph.key);
    return weir_writer_insist(writer, write_graph, &graph, write_graph_later,
                              (weir_bytes){both, size + sizeof graph.key});
}

static weir_error *add_graph(weir_sink *sink, weir_graph_key key, const weir_job *job,
                             const weir_plan *plan) {
    weir_arena arena = {0};
    weir_error *error = store_graph(recorder_of(sink)->writer, &arena, (new_graph){key, job, plan});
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
static weir_error *create_database(weir_recorder *recorder, int64_t opened_unix_ns,
                                   int64_t host_memory) {
    WEIR_TRY(weir_db_open(NULL, WEIR_DB_SCRATCH, &recorder->db));
    WEIR_TRY(weir_schema_create(recorder->db, &recorder->run));
    char host[256] = {0};
    gethostname(host, sizeof host - 1);
    WEIR_TRY(WEIR_RUN(
        recorder->db,
        "INSERT INTO processes(id, host, pid, opened_unix_ns, heartbeat_ns, closed, whole,"
        " limit_bytes) VALUES (?, ?, ?, ?, 0, 0, 0, ?)",
        weir_int_cell(recorder->run.process), weir_text_cell(host), weir_int_cell(getpid()),
        weir_int_cell(opened_unix_ns), weir_int_cell(host_memory)));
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

static weir_error *prepare_last_words(weir_recorder *recorder) {
    weir_finding finding = WEIR_BLANK_FINDING("dead-rank");
    finding.summary = "The run failed, and there was no memory left to record why.";
    finding.fix = "Use less memory, or raise the limit on it.";
    return weir_finding_encode(&recorder->arena, &finding, &recorder->last_words);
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
    WEIR_TRY(prepare_last_words(recorder));
    WEIR_TRY(weir_trace_locate(&recorder->arena, params->path, &recorder->trace));
    WEIR_TRY(
        weir_process_files_name(&recorder->arena, recorder->trace, run->process, &recorder->files));
    WEIR_TRY(clear_path(recorder, params->path));
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    recorder->epoch_ns = weir_now();
    recorder->last_steps = params->last_steps;
    WEIR_TRY(weir_rings_create(recorder->files.rings, run, ring_bytes(params, run),
                               recorder->epoch_ns, &recorder->rings));
    WEIR_TRY(
        create_database(recorder, wall.tv_sec * WEIR_SECOND + wall.tv_nsec, params->host_memory));
    WEIR_TRY(weir_writer_start(&(weir_writer_params){recorder->db, &recorder->rings, *run,
                                                     recorder->epoch_ns, recorder->trace,
                                                     recorder->last_steps},
                               &recorder->writer));
    return weir_lane_open(recorder->writer, (weir_lane_name){0}, recorder->epoch_ns,
                          &recorder->remarks);
}

static void stop_writer(weir_recorder *recorder) {
    weir_lane_close(recorder->remarks);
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
        (weir_sink){add_graph,          open_lane,          weir_lane_close, weir_lane_began,
                    weir_lane_ended,    weir_lane_saw_meta, found,           note,
                    weir_lane_measured, weir_lane_called,   weir_lane_keep};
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
    if (recorder->last_steps)
        WEIR_TRY(weir_trim_to_last(rows->db, recorder->last_steps));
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
