#include "analysis/summary.h"

#include <stdlib.h>

static void add_saturating(int64_t *sum, int64_t term) {
    if (__builtin_add_overflow(*sum, term, sum))
        *sum = INT64_MAX;
}

static void sum_memory(const weir_plan *plan, int64_t *workspaces, weir_summary *out) {
    WEIR_EACH (const weir_stream, stream, plan->streams)
        add_saturating(&workspaces[stream->rank], stream->workspace_bytes);
    int32_t fullest = 0;
    for (int32_t rank = 0; rank < plan->rank_count; rank++) {
        int64_t bytes = plan->memory_bytes[rank];
        add_saturating(&bytes, workspaces[rank]);
        fullest = bytes > out->memory_bytes ? rank : fullest;
        out->memory_bytes = bytes > out->memory_bytes ? bytes : out->memory_bytes;
    }
    out->unshared_bytes = workspaces[fullest];
    WEIR_EACH (const weir_register, reg, plan->registers)
        if (reg->rank == fullest)
            add_saturating(&out->unshared_bytes, weir_register_bytes(reg));
}

static int costlier_first(const void *a, const void *b) {
    const weir_cost *left = a, *right = b;
    if (left->total_ns != right->total_ns)
        return left->total_ns < right->total_ns ? 1 : -1;
    return (left->task > right->task) - (left->task < right->task);
}

static weir_error *sum_costs(weir_arena *arena, const weir_plan *plan, const weir_task_time *times,
                             weir_summary *out) {
    weir_map names = {0};
    for (weir_id id = 0; id < plan->tasks.count; id++) {
        const weir_task *task = &plan->tasks.at[id];
        // A call lasts while it is held behind another graph's, and a meeting while it waits.
        if (times[id].firings == 0 || task->kind == WEIR_TASK_CALL || task->meeting != WEIR_NONE)
            continue;
        weir_id index = weir_map_get(&names, task->name);
        if (index == WEIR_NONE || index >= out->costs.count) {
            index = out->costs.count;
            WEIR_TRY(weir_map_put(arena, &names, task->name, index));
            WEIR_PUSH(arena, out->costs, (weir_cost){task});
        }
        add_saturating(&out->costs.at[index].firings, times[id].firings);
        add_saturating(&out->costs.at[index].total_ns, times[id].total_ns);
        add_saturating(&out->total_ns, times[id].total_ns);
    }
    if (out->costs.count > 0)
        qsort(out->costs.at, (size_t)out->costs.count, sizeof *out->costs.at, costlier_first);
    return NULL;
}

weir_error *weir_summarize(weir_trace *trace, weir_arena *arena, int32_t graph, weir_summary *out) {
    const weir_trace_graph *subject = &weir_trace_describe(trace)->graphs.at[graph];
    *out = (weir_summary){0};
    WEIR_EACH (const weir_port, variable, subject->job->variables) {
        const weir_meta *meta = &subject->job->values.at[variable->value].meta;
        add_saturating(&out->variable_bytes,
                       weir_meta_known(meta) ? (int64_t)weir_meta_bytes(meta) : 0);
    }
    if (!subject->plan)
        return NULL;
    int64_t *workspaces = NULL;
    weir_task_time *times = NULL;
    WEIR_ALLOC(arena, workspaces, subject->plan->rank_count);
    sum_memory(subject->plan, workspaces, out);
    WEIR_TRY(weir_trace_task_times(trace, arena, graph, &times));
    return sum_costs(arena, subject->plan, times, out);
}
