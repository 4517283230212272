// Opens a trace and loads all but its firings and metas.
#include "store/trace.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/proto/files.h"
#include "store/files.h"
#include "store/merge.h"
#include "store/reader.h"
#include "store/rings.h"

#define SQLITE_MAGIC "SQLite format 3"
// More warnings of one sort than this say nothing new.
#define MOST_WARNINGS 8

bool weir_trace_recognize(weir_bytes start) {
    return start.size >= sizeof SQLITE_MAGIC &&
           memcmp(start.data, SQLITE_MAGIC, sizeof SQLITE_MAGIC) == 0;
}

// The strings are the trace's own; the summary is NULL if memory ran out.
static weir_error *warn(weir_trace *trace, const char *summary, const char *fix, int64_t step) {
    WEIR_NEED(summary);
    weir_finding warning = WEIR_BLANK_FINDING("incomplete-trace");
    warning.warning = true;
    warning.summary = summary;
    warning.fix = fix;
    warning.step = step;
    WEIR_PUSH(&trace->arena, trace->contents.findings, warning);
    return NULL;
}

static weir_error *push_graph(weir_trace *trace, weir_stored_graph graph) {
    if (graph.plan) {
        WEIR_ALLOC(&trace->arena, graph.progress, graph.plan->streams.count);
        WEIR_ALLOC(&trace->arena, graph.lanes, graph.plan->streams.count);
        for (weir_id id = 0; id < graph.plan->streams.count; id++)
            graph.progress[id] = (weir_stream_progress){graph.plan->streams.at[id].rank, WEIR_NONE};
    }
    WEIR_PUSH(&trace->arena, trace->contents.graphs, (weir_trace_graph){graph.job, graph.plan});
    WEIR_PUSH(&trace->arena, trace->graphs, graph);
    return NULL;
}

// Takes over the job and the plan even if it fails.
static weir_error *adopt_graph(weir_trace *trace, int64_t row, weir_job *job, weir_plan *plan) {
    weir_error *error =
        trace ? push_graph(trace, (weir_stored_graph){row, job, plan}) : weir_out_of_memory();
    if (error) {
        weir_plan_destroy(plan);
        weir_job_destroy(job);
    }
    return error;
}

// `horizon` is how many firings back from the last an unfinished one is still believed.
static weir_error *load_progress(weir_trace *trace, int64_t lane, int64_t horizon,
                                 weir_stream_progress *out) {
    weir_cell first = weir_int_cell(weir_firing_key(lane, 0));
    weir_cell last = weir_int_cell(weir_firing_key(lane, WEIR_SEQUENCE_END - 1));
    int64_t key;
    WEIR_TRY(weir_query_run(WEIR_QUERY(trace->db,
                                       "SELECT key FROM firing_log WHERE key BETWEEN ? AND ?"
                                       " ORDER BY key DESC LIMIT 1",
                                       first, last),
                            &key));
    out->begun = key < 0 ? 0 : key % WEIR_SEQUENCE_END + 1;
    weir_query query = WEIR_QUERY(trace->db,
                                  "SELECT key FROM firing_log INDEXED BY unfinished_firings"
                                  " WHERE key BETWEEN ? AND ? AND duration_ns IS NULL",
                                  first, last);
    for (int64_t least = 0; weir_query_next(&query);) {
        int64_t sequence = weir_query_int(&query, 0) % WEIR_SEQUENCE_END;
        if (sequence < least || sequence >= out->begun)
            return weir_out_of_range("an unfinished firing");
        if (out->begun - sequence <= horizon)
            WEIR_PUSH(&trace->arena, out->unfinished, sequence);
        least = sequence + 1;
    }
    return weir_query_end(&query);
}

static weir_error *load_lanes(weir_trace *trace, weir_stored_graph *graph, bool has_gap) {
    weir_query query =
        WEIR_QUERY(trace->db, "SELECT id, stream, rank, process FROM lanes WHERE graph = ?",
                   weir_int_cell(graph->row));
    while (weir_query_next(&query)) {
        int64_t lane = weir_query_int(&query, 0), stream = weir_query_int(&query, 1),
                rank = weir_query_int(&query, 2), process = weir_query_int(&query, 3);
        if (!graph->plan || !weir_below(lane, WEIR_LANE_END) ||
            !weir_below(stream, graph->plan->streams.count) ||
            graph->plan->streams.at[stream].firings.count == 0 ||
            !weir_below(rank, trace->contents.rank_count) ||
            !weir_below(process, trace->contents.processes.count))
            return weir_out_of_range("a stream or its rank");
        graph->lanes[stream] = lane;
        graph->progress[stream] = (weir_stream_progress){(int32_t)rank, (int32_t)process};
        // Where records were dropped, one with no end more than a step back has lost its end.
        int64_t horizon = has_gap ? graph->plan->streams.at[stream].firings.count : INT64_MAX;
        WEIR_TRY(load_progress(trace, lane, horizon, &graph->progress[stream]));
    }
    return weir_query_end(&query);
}

static weir_error *load_run_of_graph(weir_trace *trace, weir_stored_graph *graph,
                                     weir_trace_graph *out) {
    int64_t first_gap;
    WEIR_TRY(weir_query_run(WEIR_QUERY(trace->db, "SELECT min(step) FROM gaps WHERE graph = ?",
                                       weir_int_cell(graph->row)),
                            &first_gap));
    WEIR_TRY(load_lanes(trace, graph, first_gap >= 0));
    int64_t completed = first_gap < 0 ? INT64_MAX : first_gap;
    for (weir_id id = 0; graph->plan && id < graph->plan->streams.count; id++) {
        const weir_stream_progress *progress = &graph->progress[id];
        int64_t length = graph->plan->streams.at[id].firings.count;
        if (length == 0)
            continue;
        int64_t begun = (progress->begun + length - 1) / length;
        int64_t ended = progress->unfinished.count ? progress->unfinished.at[0] : progress->begun;
        out->steps_begun = begun > out->steps_begun ? begun : out->steps_begun;
        completed = ended / length < completed ? ended / length : completed;
    }
    out->steps_completed = completed < out->steps_begun ? completed : out->steps_begun;
    return NULL;
}

static weir_error *load_graphs(weir_trace *trace) {
    weir_query query = weir_db_query(
        trace->db, "SELECT graph, protobuf FROM graph_protobufs ORDER BY graph", NULL, 0);
    while (weir_query_next(&query)) {
        weir_job *job;
        weir_plan *plan;
        WEIR_TRY(weir_wrap(weir_graph_decode(weir_query_blob(&query, 1), &job, &plan),
                           "cannot read a graph of the trace"));
        WEIR_TRY(adopt_graph(trace, weir_query_int(&query, 0), job, plan));
        int32_t last = trace->graphs.count - 1;
        WEIR_TRY(
            load_run_of_graph(trace, &trace->graphs.at[last], &trace->contents.graphs.at[last]));
    }
    return weir_query_end(&query);
}

static weir_error *load_findings(weir_trace *trace) {
    weir_query query =
        weir_db_query(trace->db, "SELECT protobuf FROM findings ORDER BY id", NULL, 0);
    while (weir_query_next(&query)) {
        weir_finding finding;
        WEIR_TRY(weir_wrap(weir_finding_decode(&trace->arena, weir_query_blob(&query, 0), &finding),
                           "cannot read a finding of the trace"));
        WEIR_PUSH(&trace->arena, trace->contents.findings, finding);
    }
    return weir_query_end(&query);
}

static weir_error *load_notes(weir_trace *trace) {
    weir_query query = weir_db_query(trace->db, "SELECT key, value FROM notes", NULL, 0);
    while (weir_query_next(&query)) {
        WEIR_TRY(
            weir_trace_set_note(trace, weir_query_text(&query, 0), weir_query_text(&query, 1)));
    }
    return weir_query_end(&query);
}

static weir_error *assign_ranks(weir_trace *trace) {
    weir_trace_contents *contents = &trace->contents;
    int32_t count = contents->processes.count;
    if (count == 1 || count == contents->rank_count) {
        for (int32_t rank = 0; rank < contents->rank_count; rank++)
            WEIR_PUSH(&trace->arena, contents->processes.at[rank % count].ranks, rank);
        return NULL;
    }
    weir_query query =
        WEIR_QUERY(trace->db, "SELECT DISTINCT rank, process FROM lanes ORDER BY rank LIMIT ?",
                   weir_int_cell(contents->rank_count));
    while (weir_query_next(&query)) {
        int64_t rank = weir_query_int(&query, 0), process = weir_query_int(&query, 1);
        if (!weir_below(rank, contents->rank_count) || !weir_below(process, count))
            return weir_out_of_range("a stream or its rank");
        WEIR_PUSH(&trace->arena, contents->processes.at[process].ranks, (int32_t)rank);
    }
    return weir_query_end(&query);
}

static weir_error *load_processes(weir_trace *trace, const weir_gathered *gathered) {
    weir_trace_contents *contents = &trace->contents;
    contents->status = WEIR_RUN_CLOSED;
    for (int32_t id = 0; id < gathered->run.process_count; id++) {
        weir_trace_process process = {.incomplete = gathered->problems[id] != NULL, .host = ""};
        weir_query query = WEIR_QUERY(
            trace->db, "SELECT host, pid, closed FROM processes WHERE id = ?", weir_int_cell(id));
        if (weir_query_next(&query)) {
            WEIR_NEED(process.host = weir_arena_strdup(&trace->arena, weir_query_text(&query, 0)));
            process.pid = weir_query_int(&query, 1);
            process.status = weir_query_int(&query, 2) ? WEIR_RUN_CLOSED
                             : gathered->alive[id]     ? WEIR_RUN_LIVE
                                                       : WEIR_RUN_INTERRUPTED;
        }
        WEIR_TRY(weir_query_end(&query));
        if (id == 0 && process.status == WEIR_RUN_NONE)
            return weir_fail(WEIR_BAD_FILE, "the trace is damaged: it does not say who wrote it");
        if (contents->status != WEIR_RUN_LIVE && process.status > WEIR_RUN_CLOSED)
            contents->status = process.status;
        WEIR_PUSH(&trace->arena, contents->processes, process);
    }
    return assign_ranks(trace);
}

static weir_error *warn_of_side_files(weir_trace *trace, const weir_gathered *gathered) {
    static const char fix[] = "Keep a trace together with the files whose names begin with its "
                              "own, or open it where it was written before copying it.";
    int32_t count = 0;
    for (int32_t id = 0; id < gathered->run.process_count; id++)
        if (gathered->problems[id] && ++count <= MOST_WARNINGS)
            WEIR_TRY(warn(trace,
                          weir_arena_printf(&trace->arena,
                                            "The trace may lack records of process %d: %s.", id,
                                            gathered->problems[id]),
                          fix, -1));
    if (count <= MOST_WARNINGS)
        return NULL;
    return warn(
        trace,
        weir_arena_printf(&trace->arena, "In all, %d processes' files are incomplete.", count), fix,
        -1);
}

static weir_error *warn_of_gaps(weir_trace *trace) {
    int64_t records, step, nameless;
    WEIR_TRY(weir_query_run(weir_db_query(trace->db, "SELECT total(records) FROM gaps", NULL, 0),
                            &records));
    WEIR_TRY(
        weir_query_run(weir_db_query(trace->db, "SELECT min(step) FROM gaps", NULL, 0), &step));
    if (records > 0) {
        weir_label when = weir_label_printf(", from step %" PRId64 " on,", step);
        WEIR_TRY(warn(trace,
                      weir_arena_printf(&trace->arena,
                                        "The trace has a gap: %" PRId64
                                        " record%s could not be written%s while the run went on.",
                                        records, weir_plural(records), step < 0 ? "" : when.chars),
                      "Record to a disk with more room.", step < 0 ? -1 : step));
    }
    WEIR_TRY(weir_query_run(
        weir_db_query(trace->db, "SELECT count(*) FROM graphs WHERE name IS NULL", NULL, 0),
        &nameless));
    if (nameless == 0)
        return NULL;
    return warn(trace,
                "The trace has records of a graph whose plan was not recorded; they are not shown.",
                NULL, -1);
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

static weir_error *load(weir_trace *trace, const char *path) {
    const char *located;
    WEIR_TRY(weir_trace_locate(&trace->arena, path, &located));
    WEIR_TRY(require_database(&trace->arena, path, located));
    weir_gathered gathered;
    weir_error *error = weir_gather(&trace->arena, located, &gathered);
    trace->db = gathered.db;
    trace->contents.rank_count = gathered.run.rank_count;
    error = error ? error : load_processes(trace, &gathered);
    error = error ? error : load_graphs(trace);
    error = error ? error : load_findings(trace);
    error = error ? error : load_notes(trace);
    error = error ? error : warn_of_side_files(trace, &gathered);
    error = error ? error : warn_of_gaps(trace);
    return weir_wrap(error, "%s", path);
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

static weir_error *fill(weir_trace *trace, weir_job *job, weir_plan *plan,
                        const weir_findings *findings) {
    WEIR_TRY(adopt_graph(trace, 0, job, plan));
    int32_t *rank_count = &trace->contents.rank_count;
    *rank_count = plan ? plan->rank_count : 1;
    WEIR_EACH (const weir_placement, placement, job->placements)
        WEIR_EACH (const int32_t, rank, placement->ranks)
            *rank_count = *rank >= *rank_count ? *rank + 1 : *rank_count;
    for (int32_t i = 0; findings && i < findings->count; i++)
        WEIR_TRY(weir_findings_add(&trace->arena, &trace->contents.findings, &findings->at[i]));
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
    weir_db_close(trace->db);
    WEIR_EACH (weir_stored_graph, graph, trace->graphs) {
        weir_plan_destroy(graph->plan);
        weir_job_destroy(graph->job);
    }
    weir_arena_free(&trace->arena);
    free(trace);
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
    WEIR_NEED(key = weir_arena_strdup(arena, key));
    WEIR_NEED(value = weir_arena_strdup(arena, value));
    WEIR_PUSH(arena, trace->notes, value);
    return weir_map_put(arena, &trace->note_ids, key, trace->notes.count - 1);
}
