#include "store/trim.h"

#include "store/firing_log.h"
#include "store/step_tables.h"

// More than a device has in flight. An unfinished firing that is older, by this and a step, lost
// its end in a gap.
#define MOST_IN_FLIGHT 4096

weir_error *weir_lane_steps(weir_db *db, int64_t lane, int64_t length, int64_t *out) {
    if (!weir_below(lane, WEIR_LANE_END) || !weir_below(length, INT32_MAX))
        return weir_out_of_range("a lane");
    WEIR_TRY(weir_lane_settled(db, lane, length + MOST_IN_FLIGHT, out));
    *out = length ? *out / length : 0;
    return NULL;
}

static weir_error *trim_step_table(weir_db *db, const weir_step_table *table, weir_cell graph,
                                   weir_cell step) {
    const char *sql = table->trim;
    if (!sql)
        WEIR_NEED(
            sql = weir_db_keep_sql(
                db, weir_label_printf("DELETE FROM %s WHERE graph = ?1 AND step < ?2", table->name)
                        .chars));
    return WEIR_RUN(db, sql, graph, step);
}

// Each meta holds until the next, so the last one before the step stays. So does the newest row,
// lest its id be used again.
static const char trim_metas[] =
    "DELETE FROM meta_log AS x WHERE graph = ?1 AND step < ?2"
    " AND id < (SELECT max(id) FROM meta_log) AND (rejected OR EXISTS ("
    " SELECT 1 FROM meta_log y INDEXED BY meta_history WHERE y.rejected = 0 AND y.graph = ?1"
    " AND y.value = x.value AND y.rank = x.rank AND y.step >= x.step AND y.step < ?2"
    " AND (y.step, y.micro_batch, y.id) > (x.step, x.micro_batch, x.id)))";

static weir_error *trim_graph(weir_db *db, weir_cell graph) {
    weir_query lane =
        WEIR_QUERY(db, "SELECT id, length, first_step FROM lanes WHERE graph = ?", graph);
    int64_t least = INT64_MAX;
    while (weir_query_next(&lane)) {
        int64_t id = weir_query_int(&lane, 0), length = weir_query_int(&lane, 1),
                first = weir_query_int(&lane, 2);
        if (!weir_below(id, WEIR_LANE_END) || length < 0 ||
            !weir_below(first, WEIR_SEQUENCE_END / (length ? length : 1)))
            return weir_out_of_range("a lane");
        WEIR_TRY(weir_firings_delete(db, id, first * length));
        least = first < least ? first : least;
    }
    WEIR_TRY(weir_query_end(&lane));
    weir_cell step = weir_int_cell(least);
    WEIR_TRY(WEIR_RUN(db, "DELETE FROM step_log WHERE graph = ? AND step < ?", graph, step));
    for (const weir_step_table *table = weir_step_tables; table->name; table++)
        WEIR_TRY(trim_step_table(db, table, graph, step));
    // Most runs have no meta after their first step, and then none to look through.
    int64_t changes;
    WEIR_TRY(weir_query_run(WEIR_QUERY(db,
                                       "SELECT 1 FROM meta_log INDEXED BY later_metas"
                                       " WHERE graph = ? AND step > 0 AND step < ? LIMIT 1",
                                       graph, step),
                            &changes));
    return changes < 0 ? NULL : WEIR_RUN(db, trim_metas, graph, step);
}

weir_error *weir_trim_to_marks(weir_db *db) {
    weir_query graph =
        weir_db_query(db, "SELECT DISTINCT graph FROM lanes WHERE first_step > 0", NULL, 0);
    while (weir_query_next(&graph))
        WEIR_TRY(trim_graph(db, weir_int_cell(weir_query_int(&graph, 0))));
    return weir_query_end(&graph);
}

static weir_error *keep_last_of_graph(weir_db *db, weir_cell graph, int64_t steps) {
    weir_query lane =
        WEIR_QUERY(db, "SELECT id, length, first_step FROM lanes WHERE graph = ?", graph);
    int64_t completed = INT64_MAX, trimmed = INT64_MAX;
    while (weir_query_next(&lane)) {
        int64_t own = 0, first = weir_query_int(&lane, 2);
        WEIR_TRY(weir_lane_steps(db, weir_query_int(&lane, 0), weir_query_int(&lane, 1), &own));
        completed = own < completed ? own : completed;
        trimmed = first < trimmed ? first : trimmed;
    }
    WEIR_TRY(weir_query_end(&lane));
    if (completed - steps <= trimmed)
        return NULL;
    WEIR_TRY(WEIR_RUN(db, "UPDATE lanes SET first_step = max(first_step, ?) WHERE graph = ?",
                      weir_int_cell(completed - steps), graph));
    return trim_graph(db, graph);
}

weir_error *weir_trim_to_last(weir_db *db, int64_t steps) {
    weir_query graph = weir_db_query(db, "SELECT id FROM graphs", NULL, 0);
    while (weir_query_next(&graph))
        WEIR_TRY(keep_last_of_graph(db, weir_int_cell(weir_query_int(&graph, 0)), steps));
    return weir_query_end(&graph);
}
