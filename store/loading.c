// Loads all of a trace but its firings, its metas and the rows of its step tables.
#include <inttypes.h>

#include "core/proto/files.h"
#include "store/reader.h"

// More warnings of one sort than this say nothing new.
#define MOST_WARNINGS 8

// The strings are the trace's own; the summary is NULL if memory ran out.
static weir_error *warn(weir_trace *trace, const char *summary, const char *fix, int64_t step) {
    WEIR_NEED(summary);
    weir_finding warning = WEIR_BLANK_FINDING("incomplete-trace");
    warning.warning = true;
    warning.summary = summary;
    warning.fix = fix;
    warning.step = step;
    WEIR_PUSH(&trace->view, trace->contents.findings, warning);
    return NULL;
}

weir_error *weir_trace_show_graph(weir_trace *trace, int64_t row) {
    const weir_decoded_graph *decoded = &trace->decoded.at[trace->graphs.count];
    weir_stored_graph graph = {row, decoded->job, decoded->plan};
    if (graph.plan) {
        WEIR_ALLOC(&trace->view, graph.progress, graph.plan->streams.count);
        WEIR_ALLOC(&trace->view, graph.lanes, graph.plan->streams.count);
        for (weir_id id = 0; id < graph.plan->streams.count; id++)
            graph.progress[id] = (weir_stream_progress){graph.plan->streams.at[id].rank, WEIR_NONE};
    }
    WEIR_PUSH(&trace->view, trace->contents.graphs, (weir_trace_graph){graph.job, graph.plan});
    WEIR_PUSH(&trace->view, trace->graphs, graph);
    return NULL;
}

static weir_error *load_lanes(weir_trace *trace, weir_stored_graph *graph, bool has_gap) {
    weir_query query =
        WEIR_QUERY(trace->db,
                   "SELECT l.id, stream, rank, process, first_step, signalled_lane"
                   " FROM lanes l LEFT JOIN processes p ON p.id = process WHERE graph = ?",
                   weir_int_cell(graph->row));
    while (weir_query_next(&query)) {
        int64_t lane = weir_query_int(&query, 0), stream = weir_query_int(&query, 1),
                rank = weir_query_int(&query, 2), process = weir_query_int(&query, 3),
                first_step = weir_query_int(&query, 4);
        if (!graph->plan || !weir_below(lane, WEIR_LANE_END) ||
            !weir_below(stream, graph->plan->streams.count) ||
            graph->plan->streams.at[stream].firings.count == 0 ||
            !weir_below(rank, trace->contents.rank_count) ||
            !weir_below(process, trace->contents.processes.count) || first_step < 0)
            return weir_out_of_range("a stream or its rank");
        int64_t length = graph->plan->streams.at[stream].firings.count;
        weir_stream_progress *progress = &graph->progress[stream];
        graph->lanes[stream] = lane;
        *progress = (weir_stream_progress){(int32_t)rank, (int32_t)process};
        // Where records were dropped, one with no end more than a step back has lost its end.
        WEIR_TRY(weir_lane_progress(trace->db, &trace->view, lane, has_gap ? length : INT64_MAX,
                                    progress));
        progress->first =
            first_step > progress->begun / length ? progress->begun : first_step * length;
        if (weir_query_optional(&query, 5) == lane) {
            trace->contents.processes.at[process].ending.graph =
                (int32_t)(graph - trace->graphs.at);
            trace->contents.processes.at[process].ending.stream = (weir_id)stream;
        }
    }
    return weir_query_end(&query);
}

static weir_error *load_gaps(weir_trace *trace, int32_t graph, int64_t *first_step) {
    weir_query query = WEIR_QUERY(trace->db, "SELECT rank, step, records FROM gaps WHERE graph = ?",
                                  weir_int_cell(trace->graphs.at[graph].row));
    for (*first_step = INT64_MAX; weir_query_next(&query);) {
        int64_t rank = weir_query_int(&query, 0), step = weir_query_optional(&query, 1);
        if (!weir_below(rank, trace->contents.rank_count))
            return weir_out_of_range("the rank of a gap");
        if (step < 0)
            continue;
        *first_step = step < *first_step ? step : *first_step;
        WEIR_PUSH(&trace->view, trace->contents.gaps,
                  (weir_trace_gap){graph, (int32_t)rank, step, weir_query_int(&query, 2)});
    }
    return weir_query_end(&query);
}

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t most(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static weir_error *load_run_of_graph(weir_trace *trace, int32_t index) {
    weir_stored_graph *graph = &trace->graphs.at[index];
    weir_trace_graph *out = &trace->contents.graphs.at[index];
    int64_t first_gap, completed = INT64_MAX;
    WEIR_TRY(load_gaps(trace, index, &first_gap));
    WEIR_TRY(load_lanes(trace, graph, first_gap < INT64_MAX));
    for (weir_id id = 0; graph->plan && id < graph->plan->streams.count; id++) {
        const weir_stream_progress *progress = &graph->progress[id];
        int64_t length = graph->plan->streams.at[id].firings.count;
        if (length == 0)
            continue;
        out->steps_begun = most(out->steps_begun, (progress->begun + length - 1) / length);
        out->first_step = most(out->first_step, progress->first / length);
        completed = least(completed, weir_settled_firings(progress) / length);
    }
    completed = least(completed, out->steps_begun);
    // The step at which one process stopped stays in reach, though others have trimmed it.
    out->first_step = least(out->first_step, completed);
    out->steps_passed = completed;
    out->steps_completed = most(least(completed, first_gap), out->first_step);
    return NULL;
}

static weir_error *decode_graph(weir_trace *trace, weir_graph_key key, weir_cell row) {
    weir_query query =
        WEIR_QUERY(trace->db, "SELECT protobuf FROM graph_protobufs WHERE graph = ?", row);
    weir_decoded_graph graph = {key};
    if (weir_query_next(&query)) {
        WEIR_TRY(weir_wrap(weir_graph_decode(weir_query_blob(&query, 0), &graph.job, &graph.plan),
                           "cannot read a graph of the trace"));
        WEIR_TRY(weir_trace_keep_graph(trace, graph));
    }
    return weir_query_end(&query);
}

static weir_error *decode_new_graphs(weir_trace *trace) {
    int32_t known = trace->decoded.count;
    weir_query query = weir_db_query(
        trace->db, "SELECT key, id FROM graphs JOIN graph_protobufs ON graph = id ORDER BY id",
        NULL, 0);
    // They mostly come in the order in which they are known.
    for (int32_t next = 0; weir_query_next(&query);) {
        weir_graph_key key = (weir_graph_key)weir_query_int(&query, 0);
        int32_t tried = 0;
        for (; tried < known && trace->decoded.at[next].key != key; tried++)
            next = (next + 1) % known;
        if (tried == known)
            WEIR_TRY(decode_graph(trace, key, weir_query_cell(&query, 1)));
    }
    return weir_query_end(&query);
}

static weir_error *load_graphs(weir_trace *trace) {
    WEIR_TRY(decode_new_graphs(trace));
    for (int32_t index = 0; index < trace->decoded.count; index++) {
        int64_t row;
        WEIR_TRY(weir_query_run(WEIR_QUERY(trace->db, "SELECT id FROM graphs WHERE key = ?",
                                           weir_int_cell((int64_t)trace->decoded.at[index].key)),
                                &row));
        WEIR_TRY(weir_trace_show_graph(trace, row));
        WEIR_TRY(load_run_of_graph(trace, index));
    }
    return NULL;
}

static weir_error *load_findings(weir_trace *trace) {
    weir_query query =
        weir_db_query(trace->db, "SELECT protobuf FROM findings ORDER BY id", NULL, 0);
    while (weir_query_next(&query)) {
        weir_finding finding;
        WEIR_TRY(weir_wrap(weir_finding_decode(&trace->view, weir_query_blob(&query, 0), &finding),
                           "cannot read a finding of the trace"));
        WEIR_PUSH(&trace->view, trace->contents.findings, finding);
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
            WEIR_PUSH(&trace->view, contents->processes.at[rank % count].ranks, rank);
        return NULL;
    }
    weir_query query =
        WEIR_QUERY(trace->db, "SELECT DISTINCT rank, process FROM lanes ORDER BY rank LIMIT ?",
                   weir_int_cell(contents->rank_count));
    while (weir_query_next(&query)) {
        int64_t rank = weir_query_int(&query, 0), process = weir_query_int(&query, 1);
        if (!weir_below(rank, contents->rank_count) || !weir_below(process, count))
            return weir_out_of_range("a stream or its rank");
        WEIR_PUSH(&trace->view, contents->processes.at[process].ranks, (int32_t)rank);
    }
    return weir_query_end(&query);
}

// 0 if it is out of range, since nothing depends on it but words.
static int64_t amount(const weir_query *row, int column) {
    int64_t number = weir_query_int(row, column);
    return weir_below(number, 2 * WEIR_TIME_END) ? number : 0;
}

static weir_error *read_process(weir_trace *trace, const weir_query *row, bool alive,
                                weir_trace_process *out) {
    WEIR_NEED(out->host = weir_arena_strdup(&trace->view, weir_query_text(row, 0)));
    out->pid = weir_query_int(row, 1);
    out->status = weir_query_int(row, 2) ? WEIR_RUN_CLOSED
                  : alive                ? WEIR_RUN_LIVE
                                         : WEIR_RUN_INTERRUPTED;
    out->opened_ns = amount(row, 3);
    out->heartbeat_ns = amount(row, 4);
    out->resident_bytes = amount(row, 5);
    out->limit_bytes = amount(row, 6);
    int64_t signal = weir_query_optional(row, 7);
    out->ending.signal = weir_below(signal, INT32_MAX) ? (int32_t)signal : -1;
    out->ending.sender = amount(row, 8);
    out->ending.at_ns = amount(row, 9);
    return NULL;
}

static weir_error *load_processes(weir_trace *trace, const weir_gathered *gathered) {
    weir_trace_contents *contents = &trace->contents;
    contents->status = WEIR_RUN_CLOSED;
    for (int32_t id = 0; id < gathered->run.process_count; id++) {
        weir_trace_process process = {.incomplete = gathered->problems[id] != NULL,
                                      .host = "",
                                      .ending = {.signal = -1, .graph = WEIR_NONE}};
        weir_query query = WEIR_QUERY(
            trace->db,
            "SELECT host, pid, closed, opened_unix_ns - (SELECT opened_unix_ns FROM processes"
            " WHERE id = 0), heartbeat_ns, resident_bytes, limit_bytes, signal, sender, ended_ns"
            " FROM processes WHERE id = ?",
            weir_int_cell(id));
        if (weir_query_next(&query))
            WEIR_TRY(read_process(trace, &query, gathered->alive[id], &process));
        WEIR_TRY(weir_query_end(&query));
        if (id == 0 && process.status == WEIR_RUN_NONE)
            return weir_fail(WEIR_BAD_FILE, "the trace is damaged: it does not say who wrote it");
        if (contents->status != WEIR_RUN_LIVE && process.status > WEIR_RUN_CLOSED)
            contents->status = process.status;
        WEIR_PUSH(&trace->view, contents->processes, process);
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
                          weir_arena_printf(&trace->view,
                                            "The trace may lack records of process %d: %s.", id,
                                            gathered->problems[id]),
                          fix, -1));
    if (count <= MOST_WARNINGS)
        return NULL;
    return warn(
        trace,
        weir_arena_printf(&trace->view, "In all, %d processes' files are incomplete.", count), fix,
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
                      weir_arena_printf(&trace->view,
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

weir_error *weir_trace_load(weir_trace *trace, const weir_gathered *gathered) {
    trace->db = gathered->db;
    trace->contents.rank_count = gathered->run.rank_count;
    WEIR_TRY(load_processes(trace, gathered));
    WEIR_TRY(load_graphs(trace));
    WEIR_TRY(load_findings(trace));
    WEIR_TRY(load_notes(trace));
    WEIR_TRY(warn_of_side_files(trace, gathered));
    return warn_of_gaps(trace);
}
