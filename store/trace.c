#include "store/trace.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"
#include "store/files.h"
#include "store/reader.h"
#include "store/rings.h"

#define SQLITE_MAGIC "SQLite format 3"

bool weir_trace_recognize(weir_bytes start) {
    return start.size >= sizeof SQLITE_MAGIC &&
           memcmp(start.data, SQLITE_MAGIC, sizeof SQLITE_MAGIC) == 0;
}

static weir_error *push_decoded(weir_trace *trace, weir_decoded_graph graph) {
    WEIR_PUSH(&trace->arena, trace->decoded, graph);
    return NULL;
}

weir_error *weir_trace_keep_graph(weir_trace *trace, weir_decoded_graph graph) {
    weir_error *error = trace ? push_decoded(trace, graph) : weir_out_of_memory();
    if (error) {
        weir_plan_destroy(graph.plan);
        weir_job_destroy(graph.job);
    }
    return error;
}

static weir_error *require_database(weir_arena *arena, const char *path, const char *located) {
    weir_process_files files;
    WEIR_TRY(weir_process_files_name(arena, located, 0, &files));
    // The writer may be in this process, and closing the file would release its SQLite locks.
    if (weir_rings_alive(files.rings))
        return NULL;
    weir_bytes start;
    WEIR_TRY(weir_file_read_start(arena, path, sizeof SQLITE_MAGIC, &start));
    return weir_trace_recognize(start) ? NULL : weir_fail(WEIR_BAD_FILE, "%s is not a trace", path);
}

static weir_error *gather(weir_trace *trace) {
    WEIR_TRY(weir_gather(trace->path, &trace->gathered));
    return weir_trace_load(trace, &trace->gathered);
}

static weir_error *load(weir_trace *trace, const char *path) {
    WEIR_TRY(weir_trace_locate(&trace->arena, path, &trace->path));
    WEIR_TRY(require_database(&trace->arena, path, trace->path));
    return weir_wrap(gather(trace), "%s", path);
}

static weir_error *hand_over(weir_trace *trace, weir_error *error, weir_trace **out) {
    if (error)
        weir_trace_close(trace);
    else
        *out = trace;
    return error;
}

weir_error *weir_trace_open(const char *path, weir_trace **out) {
    weir_trace *trace = calloc(1, sizeof *trace);
    WEIR_NEED(trace);
    return hand_over(trace, load(trace, path), out);
}

static weir_error *add_graph(weir_trace *trace, weir_job *job, weir_plan *plan) {
    int32_t row = trace ? trace->decoded.count : 0;
    WEIR_TRY(
        weir_trace_keep_graph(trace, (weir_decoded_graph){(weir_graph_key)row + 1, job, plan}));
    WEIR_TRY(weir_trace_show_graph(trace, row));
    int32_t *rank_count = &trace->contents.rank_count, least = plan ? plan->rank_count : 1;
    *rank_count = least > *rank_count ? least : *rank_count;
    WEIR_EACH (const weir_placement, placement, job->placements)
        WEIR_EACH (const int32_t, rank, placement->ranks)
            *rank_count = *rank >= *rank_count ? *rank + 1 : *rank_count;
    return NULL;
}

weir_error *weir_trace_add_job(weir_trace *trace, weir_job *job) {
    return add_graph(trace, job, NULL);
}

static weir_error *fill(weir_trace *trace, weir_job *job, weir_plan *plan,
                        const weir_findings *findings) {
    WEIR_TRY(add_graph(trace, job, plan));
    for (int32_t i = 0; findings && i < findings->count; i++)
        WEIR_TRY(weir_findings_add(&trace->view, &trace->contents.findings, &findings->at[i]));
    return NULL;
}

weir_error *weir_trace_of_graph(weir_job *job, weir_plan *plan, const weir_findings *findings,
                                weir_trace **out) {
    weir_trace *trace = calloc(1, sizeof *trace);
    return hand_over(trace, fill(trace, job, plan, findings), out);
}

void weir_trace_close(weir_trace *trace) {
    if (!trace)
        return;
    weir_gathered_release(&trace->gathered);
    for (int32_t i = 0; i < trace->decoded.count; i++) {
        weir_plan_destroy(trace->decoded.at[i].plan);
        weir_job_destroy(trace->decoded.at[i].job);
    }
    weir_arena_free(&trace->view);
    weir_arena_free(&trace->arena);
    free(trace);
}

typedef struct {
    weir_arena arena;
    weir_db *db;
    weir_trace_contents contents;
    weir_stored_graphs graphs;
} view;

static view swap_view(weir_trace *trace, view next) {
    view before = {trace->view, trace->db, trace->contents, trace->graphs};
    trace->view = next.arena;
    trace->db = next.db;
    trace->contents = next.contents;
    trace->graphs = next.graphs;
    return before;
}

// Changes with anything but a heartbeat.
static uint64_t fingerprint(const weir_trace *trace) {
    uint64_t hash =
        weir_hash_int(weir_hash_int(0, trace->contents.findings.count), trace->notes.count);
    WEIR_EACH (const weir_trace_process, process, trace->contents.processes)
        hash = weir_hash_int(hash, 2 * process->status + process->incomplete);
    WEIR_EACH (const weir_stored_graph, graph, trace->graphs) {
        hash = weir_hash_int(hash, graph->row);
        for (weir_id id = 0; graph->plan && id < graph->plan->streams.count; id++) {
            const weir_stream_progress *progress = &graph->progress[id];
            hash = weir_hash_int(weir_hash_int(hash, progress->first), progress->begun);
            hash = weir_hash_int(hash, progress->unfinished.count);
        }
    }
    return hash;
}

static void keep_heartbeats(weir_trace_contents *kept, const weir_trace_contents *newer) {
    for (int32_t i = 0; i < kept->processes.count && i < newer->processes.count; i++) {
        kept->processes.at[i].heartbeat_ns = newer->processes.at[i].heartbeat_ns;
        kept->processes.at[i].resident_bytes = newer->processes.at[i].resident_bytes;
    }
}

// `fresh` replaces what was gathered before, unless it is empty; it is left with the one not used.
static weir_error *reload(weir_trace *trace, weir_gathered *fresh, bool *changed) {
    uint64_t before = fingerprint(trace);
    view spare = swap_view(trace, (view){0});
    weir_error *error = weir_trace_load(trace, fresh->db ? fresh : &trace->gathered);
    *changed = !error && (fresh->db || fingerprint(trace) != before);
    if (!*changed)
        spare = swap_view(trace, spare);
    if (!*changed && !error)
        keep_heartbeats(&trace->contents, &spare.contents);
    weir_arena_free(&spare.arena);
    if (*changed && fresh->db) {
        weir_gathered earlier = trace->gathered;
        trace->gathered = *fresh;
        *fresh = earlier;
    }
    return error;
}

weir_error *weir_trace_refresh(weir_trace *trace, bool *changed) {
    *changed = false;
    if (trace->contents.status != WEIR_RUN_LIVE)
        return NULL;
    weir_gathered fresh;
    weir_error *error = weir_gather_more(trace->path, &trace->gathered, &fresh);
    error = error ? error : reload(trace, &fresh, changed);
    weir_gathered_release(&fresh);
    return weir_wrap(error, "%s", trace->path);
}

const weir_trace_contents *weir_trace_describe(const weir_trace *trace) {
    return &trace->contents;
}

const char *weir_trace_note(const weir_trace *trace, const char *key) {
    weir_id id = weir_map_get(&trace->note_ids, key);
    return id == WEIR_NONE ? NULL : trace->notes.at[id];
}

weir_error *weir_trace_set_note(weir_trace *trace, const char *key, const char *value) {
    weir_arena *arena = &trace->arena;
    if (weir_same_text(weir_trace_note(trace, key), value))
        return NULL;
    WEIR_NEED(key = weir_arena_strdup(arena, key));
    WEIR_NEED(value = weir_arena_strdup(arena, value));
    WEIR_PUSH(arena, trace->notes, value);
    return weir_map_put(arena, &trace->note_ids, key, trace->notes.count - 1);
}
