#include "gui/sql/sql.h"

#include "store/collectives.h"

const weir_sql_example weir_sql_examples[] = {
    {"Costliest Tasks of the First Steps", WEIR_SUITS_RUNS,
     "select job, rank, task_name, count(*) as firings,\n"
     "       round(sum(end_ns - start_ns) / 1e6, 3) as total_ms\n"
     "from firings where step < 100 group by task order by total_ms desc"},
    {"Longest Firings", WEIR_SUITS_RUNS,
     "select job, rank, task_name, step, micro_batch, (end_ns - start_ns) / 1e6 as ms\n"
     "from firings order by ms desc limit 100"},
    {"Firings That Never Ended", WEIR_SUITS_RUNS,
     "select job, rank, task_name, step, micro_batch, start_ns\n"
     "from firings where end_ns is null"},
    {"Tensors Whose Shape or Dtype Changed", WEIR_SUITS_RUNS,
     "select job, rank, tensor, max(step) as step,\n"
     "       group_concat(distinct dtype || ' ' || shape) as metas\n"
     "from tensor_metas group by job, rank, tensor having count(distinct dtype || shape) > 1"},
    {"How Far Each Rank Got in Each Group", WEIR_SUITS_COLLECTIVES,
     "select group_name, rank, max(sequence) as sequence, type, state\n"
     "from collectives group by job, group_name, rank\n"
     "order by group_name, sequence, rank"},
    {"Collectives Whose Members Disagree", WEIR_SUITS_COLLECTIVES,
     "select job, group_name, sequence,\n"
     "       group_concat(distinct type || ' ' || dtype || ' ' || shapes) as calls\n"
     "from collectives where type not in ('send', 'recv')\n"
     "group by job, group_name, sequence having count(distinct type || dtype || shapes) > 1"},
    {"Last to Enter a Collective", WEIR_SUITS_COLLECTIVES,
     "select job, rank, group_name, sequence, type, (entered_ns - min(entered_ns)\n"
     "       over (partition by job, group_name, sequence)) / 1e6 as late_ms\n"
     "from collectives order by late_ms desc limit 100"},
    {"Ops by Type", WEIR_SUITS_GRAPHS,
     "select job, type, count(*) as ops, min(name) as op\n"
     "from ops group by job, type order by ops desc"},
    {"Registers With the Most Slots", WEIR_SUITS_GRAPHS,
     "select plan, rank, name as register, kind, slots\n"
     "from registers order by slots desc limit 100"},
    {"Recorded Findings", WEIR_SUITS_ANY,
     "select kind, job, step, op, tensor, summary from findings"},
    {0},
};

bool weir_sql_example_suits(const weir_sql_example *example, const weir_document *document) {
    const weir_trace_contents *contents = document->contents;
    bool ran = contents->status != WEIR_RUN_NONE;
    switch (example->suits) {
    case WEIR_SUITS_GRAPHS: return contents->graphs.count > 0;
    case WEIR_SUITS_RUNS: return ran && contents->graphs.count > 0;
    case WEIR_SUITS_COLLECTIVES:
        return (ran && contents->rank_count > 1) || weir_trace_is_imported(document->trace);
    default: return true;
    }
}
