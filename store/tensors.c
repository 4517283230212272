#include "store/tensors.h"

#include "core/plan/operands.h"
#include "store/reader.h"
#include "store/schema.h"

// No count of elements reaches it, so a few can be added.
#define COUNT_END ((int64_t)1 << 48)

bool weir_trace_has_values(const weir_trace *trace) {
    return trace->db && weir_same_text(weir_trace_note(trace, "record"), "values");
}

bool weir_trace_has_stats(const weir_trace *trace) {
    return weir_trace_has_values(trace) ||
           (trace->db && weir_same_text(weir_trace_note(trace, "record"), "stats"));
}

// NULL unless the graph can have rows.
static const weir_stored_graph *recorded_graph(const weir_trace *trace, int32_t graph) {
    bool has_rows =
        trace->db && weir_below(graph, trace->graphs.count) && trace->graphs.at[graph].plan;
    return has_rows ? &trace->graphs.at[graph] : NULL;
}

// Reads columns in turn, and remembers whether any was out of range.
typedef struct {
    const weir_query *row;
    int column;
    bool damaged;
} columns;

static int64_t next_below(columns *self, int64_t end) {
    int64_t number = weir_query_int(self->row, self->column++);
    self->damaged |= !weir_below(number, end);
    return self->damaged ? 0 : number;
}

static weir_error *read_stats(const weir_trace *trace, const weir_plan *plan, const weir_query *row,
                              weir_recorded_stats *out) {
    columns read = {row};
    out->rank = (int32_t)next_below(&read, trace->contents.rank_count);
    out->micro_batch = (int32_t)next_below(&read, INT32_MAX);
    out->task = (weir_id)next_below(&read, plan->tasks.count);
    out->value = (weir_id)next_below(&read, plan->job->values.count);
    int32_t operand = (int32_t)next_below(&read, INT32_MAX);
    weir_stats *stats = &out->stats;
    *stats = WEIR_EMPTY_STATS;
    stats->elements = next_below(&read, COUNT_END);
    stats->zeros = next_below(&read, COUNT_END);
    stats->nans = next_below(&read, COUNT_END);
    stats->positive_infinities = next_below(&read, COUNT_END);
    stats->negative_infinities = next_below(&read, COUNT_END);
    stats->checksum = (uint64_t)weir_query_int(row, read.column);
    if (stats->elements > weir_stats_non_finite(stats)) {
        stats->min = weir_query_real(row, read.column + 1);
        stats->max = weir_query_real(row, read.column + 2);
        stats->sum = weir_query_real(row, read.column + 3);
    }
    out->reg =
        read.damaged ? WEIR_NONE : weir_task_operand(plan, &plan->tasks.at[out->task], operand);
    if (out->reg == WEIR_NONE || plan->registers.at[out->reg].value != out->value)
        return weir_out_of_range("the stats of a tensor");
    out->read = operand < weir_count_operands(plan, plan->tasks.at[out->task].inputs);
    return NULL;
}

weir_error *weir_trace_stats(weir_trace *trace, weir_arena *arena, int32_t graph, weir_id value,
                             int64_t step, weir_step_stats *out) {
    *out = (weir_step_stats){0};
    const weir_stored_graph *stored = recorded_graph(trace, graph);
    if (!stored)
        return NULL;
    weir_query query =
        WEIR_QUERY(trace->db,
                   "SELECT rank, micro_batch, task, value, operand, elements, zeros, nans, "
                   "positive_infinities,"
                   " negative_infinities, checksum, min, max, sum FROM stats_log"
                   " WHERE graph = ?1 AND step = ?2 AND (?3 < 0 OR value = ?3) ORDER BY task, "
                   "micro_batch, operand",
                   weir_int_cell(stored->row), weir_int_cell(step), weir_int_cell(value));
    while (weir_query_next(&query)) {
        weir_recorded_stats stats;
        WEIR_TRY(read_stats(trace, stored->plan, &query, &stats));
        WEIR_PUSH(arena, *out, stats);
    }
    return weir_query_end(&query);
}

static bool twins_are_equal(weir_ids twins, const int64_t *checksums, int32_t count) {
    bool equal = count == twins.count;
    for (int32_t i = 0; equal && i < count; i++)
        equal = checksums[i] == checksums[twins.at[i]];
    return equal;
}

weir_error *weir_trace_skip_equal_twins(weir_trace *trace, weir_arena *arena, int32_t graph,
                                        weir_ids twins, int64_t end, int64_t *step) {
    const weir_stored_graph *stored = recorded_graph(trace, graph);
    if (!stored || twins.count == 0)
        return NULL;
    int64_t *checksums;
    WEIR_ALLOC(arena, checksums, twins.count);
    weir_query query =
        WEIR_QUERY(trace->db,
                   "SELECT step, checksum FROM stats_log WHERE graph = ? AND step >= ?"
                   " ORDER BY step, task, micro_batch, operand",
                   weir_int_cell(stored->row), weir_int_cell(*step));
    for (int32_t count = 0; *step < end && weir_query_next(&query); count++) {
        int64_t its_step = weir_query_int(&query, 0);
        if (its_step == *step + 1 && twins_are_equal(twins, checksums, count)) {
            *step = its_step;
            count = 0;
        }
        if (its_step != *step || count == twins.count)
            break;
        checksums[count] = weir_query_int(&query, 1);
    }
    return weir_query_end(&query);
}

#define CHANGED_METAS                                                                              \
    " FROM meta_log x WHERE (rejected OR EXISTS (SELECT 1 FROM meta_log y INDEXED BY meta_history" \
    " WHERE y.rejected = 0 AND y.graph = x.graph AND y.value = x.value AND y.rank = x.rank"        \
    " AND y.id < x.id)) AND graph = ?1"
#define HARMFUL                                                                                    \
    " FROM stats_log INDEXED BY harmful_stats WHERE nans + positive_infinities > 0 AND graph = ?1"
#define BOTH_WAYS(rows)                                                                            \
    { "SELECT min(step)" rows " AND step >= ?2", "SELECT max(step)" rows " AND step <= ?2" }

weir_error *weir_trace_find_step(weir_trace *trace, int32_t graph, weir_sought sought,
                                 weir_id value, int64_t step, bool backwards, int64_t *found) {
    static const char *const searches[][2] = {
        [WEIR_ANY_STATS] = BOTH_WAYS(" FROM stats_log WHERE graph = ?1"),
        [WEIR_A_NAN] = BOTH_WAYS(HARMFUL " AND nans > 0"),
        [WEIR_HARM] = BOTH_WAYS(HARMFUL),
        [WEIR_NON_FINITE] = BOTH_WAYS(" FROM stats_log INDEXED BY non_finite_stats"
                                      " WHERE nans + positive_infinities + negative_infinities > 0"
                                      " AND graph = ?1 AND value = ?3"),
        [WEIR_CHANGED_META] = BOTH_WAYS(CHANGED_METAS),
    };
    const weir_stored_graph *stored = recorded_graph(trace, graph);
    *found = -1;
    if (!stored)
        return NULL;
    weir_cell cells[] = {weir_int_cell(stored->row), weir_int_cell(step), weir_int_cell(value)};
    WEIR_TRY(weir_query_run(weir_db_query(trace->db, searches[sought][backwards], cells,
                                          sought == WEIR_NON_FINITE ? 3 : 2),
                            found));
    bool sound = *found == -1 || (weir_below(*found, WEIR_SEQUENCE_END) &&
                                  (backwards ? *found <= step : *found >= step));
    return sound ? NULL : weir_out_of_range("a step");
}

weir_error *weir_trace_meta_changes(weir_trace *trace, weir_arena *arena, int32_t graph,
                                    int64_t step, weir_meta_changes *out) {
    *out = (weir_meta_changes){0};
    const weir_stored_graph *stored = recorded_graph(trace, graph);
    if (!stored)
        return NULL;
    weir_query query = WEIR_QUERY(
        trace->db, "SELECT value, rank, micro_batch, rejected" CHANGED_METAS " AND step = ?2",
        weir_int_cell(stored->row), weir_int_cell(step));
    while (weir_query_next(&query)) {
        columns read = {&query};
        weir_meta_change change = {(weir_id)next_below(&read, stored->job->values.count)};
        change.rank = (int32_t)next_below(&read, trace->contents.rank_count);
        change.micro_batch = (int32_t)next_below(&read, INT32_MAX);
        change.rejected = next_below(&read, 2);
        if (read.damaged)
            return weir_out_of_range("a tensor's meta");
        WEIR_PUSH(arena, *out, change);
    }
    return weir_query_end(&query);
}

#define CALLS "SELECT graph, step, training_step, number, origin FROM call_log"

static weir_error *read_call(const weir_trace *trace, weir_query query, weir_recorded_call *out) {
    if (weir_query_next(&query)) {
        columns read = {&query, 1};
        out->event.step = next_below(&read, WEIR_SEQUENCE_END);
        out->event.training_step = next_below(&read, WEIR_TIME_END);
        out->event.number = next_below(&read, WEIR_TIME_END);
        out->event.origin = next_below(&read, out->event.number + 1);
        if (read.damaged)
            return weir_out_of_range("a call");
        for (int32_t graph = 0; graph < trace->graphs.count; graph++)
            if (trace->graphs.at[graph].row == weir_query_int(&query, 0) &&
                recorded_graph(trace, graph))
                out->graph = graph;
    }
    return weir_query_end(&query);
}

weir_error *weir_trace_call_of_step(weir_trace *trace, int32_t rank, int32_t graph, int64_t step,
                                    weir_recorded_call *out) {
    const weir_stored_graph *stored = recorded_graph(trace, graph);
    *out = (weir_recorded_call){WEIR_NONE};
    if (!stored)
        return NULL;
    return read_call(trace,
                     WEIR_QUERY(trace->db, CALLS " WHERE graph = ? AND step = ? AND rank = ?",
                                weir_int_cell(stored->row), weir_int_cell(step),
                                weir_int_cell(rank)),
                     out);
}

weir_error *weir_trace_call(weir_trace *trace, int32_t rank, int64_t number,
                            weir_recorded_call *out) {
    *out = (weir_recorded_call){WEIR_NONE};
    if (!trace->db)
        return NULL;
    return read_call(trace,
                     WEIR_QUERY(trace->db, CALLS " WHERE rank = ? AND number = ?",
                                weir_int_cell(rank), weir_int_cell(number)),
                     out);
}

#define KEPT                                                                                       \
    " FROM kept_log INDEXED BY kept_history WHERE rank = ?1 AND kind = ?2 AND item = ?3"           \
    " AND micro_batch = ?4 AND (?5 IS NULL OR graph = ?5)"

static weir_query query_kept(weir_trace *trace, const char *sql, int32_t rank, int32_t graph,
                             const weir_kept_event *kept) {
    return WEIR_QUERY(
        trace->db, sql, weir_int_cell(rank), weir_int_cell(kept->kind), weir_int_cell(kept->item),
        weir_int_cell(kept->micro_batch),
        weir_optional_cell(kept->kind == WEIR_KEPT_VARIABLE ? -1 : trace->graphs.at[graph].row),
        weir_int_cell(kept->call));
}

weir_error *weir_trace_find_kept(weir_trace *trace, int32_t rank, int32_t graph,
                                 const weir_kept_event *kept, int64_t *call) {
    *call = -1;
    if (!recorded_graph(trace, graph))
        return NULL;
    return weir_query_run(
        query_kept(trace, "SELECT call" KEPT " AND call <= ?6 ORDER BY call DESC LIMIT 1", rank,
                   graph, kept),
        call);
}

weir_error *weir_trace_read_kept(weir_trace *trace, weir_arena *arena, int32_t rank, int32_t graph,
                                 const weir_kept_event *kept, weir_bytes *out) {
    *out = (weir_bytes){0};
    if (!recorded_graph(trace, graph))
        return NULL;
    int64_t total;
    WEIR_TRY(weir_query_run(
        query_kept(trace, "SELECT total(length(bytes))" KEPT " AND call = ?6", rank, graph, kept),
        &total));
    uint8_t *bytes;
    WEIR_ALLOC(arena, bytes, total + 1);
    out->data = bytes;
    weir_query query = query_kept(trace, "SELECT start, bytes" KEPT " AND call = ?6 ORDER BY start",
                                  rank, graph, kept);
    while (weir_query_next(&query)) {
        weir_bytes part = weir_query_blob(&query, 1);
        if (weir_query_int(&query, 0) != (int64_t)out->size || part.size == 0 ||
            part.size > (size_t)total - out->size)
            continue;
        memcpy(bytes + out->size, part.data, part.size);
        out->size += part.size;
    }
    return weir_query_end(&query);
}
