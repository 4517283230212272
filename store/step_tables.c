#include "store/step_tables.h"

#include "store/tensor_sink.h"

// The rank's call of the first step that is kept. Its origin is where re-execution starts.
#define FIRST_CALL "call_log c WHERE c.graph = ?1 AND c.step = ?2 AND c.rank = x.rank"

const weir_step_table weir_step_tables[] = {
    [WEIR_STATS_TABLE] =
        {
            "stats_log",
            "CREATE TABLE stats_log(graph INTEGER, step INTEGER, rank INTEGER, task INTEGER,"
            " micro_batch INTEGER, operand INTEGER, value INTEGER, min REAL, max REAL, sum REAL,"
            " elements INTEGER, zeros INTEGER, nans INTEGER, positive_infinities INTEGER,"
            " negative_infinities INTEGER, checksum INTEGER,"
            " PRIMARY KEY(graph, step, task, micro_batch, operand)) WITHOUT ROWID",
            {"CREATE INDEX non_finite_stats ON stats_log(graph, value, step)"
             " WHERE nans + positive_infinities + negative_infinities > 0",
             "CREATE INDEX harmful_stats ON stats_log(graph, step) WHERE nans + "
             "positive_infinities > 0"},
            .view =
                "tensor_stats AS SELECT g.name AS job, x.rank, step, micro_batch, v.name AS tensor,"
                " t.name AS task_name, min, max,"
                " sum / (elements - nans - positive_infinities - negative_infinities) AS mean,"
                " elements, zeros, nans + positive_infinities + negative_infinities AS non_finite,"
                " nans, positive_infinities, negative_infinities,"
                " printf('%016x', checksum) AS checksum"
                " FROM graphs g CROSS JOIN stats_log x ON x.graph = g.id"
                " CROSS JOIN graph_values v ON v.graph = g.id AND v.value = x.value"
                " CROSS JOIN graph_tasks t ON t.id = g.first_task + x.task",
        },
    [WEIR_CALL_TABLE] =
        {
            "call_log",
            "CREATE TABLE call_log(graph INTEGER, step INTEGER, rank INTEGER, training_step "
            "INTEGER,"
            " number INTEGER, origin INTEGER, PRIMARY KEY(graph, step, rank)) WITHOUT ROWID",
            {"CREATE INDEX call_order ON call_log(rank, number)"},
            "DELETE FROM call_log AS x WHERE number < (SELECT origin FROM " FIRST_CALL ")",
        },
    // Kind 0 is a variable, which belongs to no one graph.
    [WEIR_KEPT_TABLE] =
        {
            "kept_log",
            "CREATE TABLE kept_log(graph INTEGER, step INTEGER, rank INTEGER, kind INTEGER,"
            " item INTEGER, micro_batch INTEGER, call INTEGER, start INTEGER, bytes BLOB,"
            " UNIQUE(graph, step, rank, kind, item, micro_batch, start))",
            {"CREATE INDEX kept_history ON kept_log(rank, kind, item, micro_batch, call, start, "
             "graph)"},
            "DELETE FROM kept_log AS x WHERE EXISTS (SELECT 1 FROM kept_log y"
            " WHERE y.rank = x.rank AND y.kind = x.kind AND y.item = x.item"
            " AND y.micro_batch = x.micro_batch AND (x.kind = 0 OR y.graph = x.graph)"
            " AND y.call > x.call AND y.call <= (SELECT origin FROM " FIRST_CALL "))",
        },
    {0},
};
