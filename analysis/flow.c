#include "analysis/flow.h"

#include <inttypes.h>

weir_error *weir_flow_add(weir_arena *arena, weir_flow *flow, weir_recorded_stats row) {
    WEIR_PUSH(arena, flow->of_register[row.reg], flow->rows.count);
    WEIR_PUSH(arena, flow->rows, row);
    return NULL;
}

weir_error *weir_flow_load(weir_trace *trace, weir_arena *arena, int32_t graph, int64_t step,
                           weir_flow *out) {
    *out = (weir_flow){weir_trace_describe(trace)->graphs.at[graph].plan, step};
    WEIR_TRY(weir_trace_stats(trace, arena, graph, WEIR_NONE, step, &out->rows));
    WEIR_ALLOC(arena, out->of_register, out->plan->registers.count);
    for (int32_t i = 0; i < out->rows.count; i++)
        WEIR_PUSH(arena, out->of_register[out->rows.at[i].reg], i);
    return NULL;
}

weir_id weir_measured_register(const weir_plan *plan, weir_id reg) {
    // The bound is for a plan whose copies form a ring.
    for (int32_t hops = 0; hops < 2 * WEIR_LAYOUT_COUNT; hops++) {
        weir_id producer = plan->registers.at[reg].producer.task;
        if (producer == WEIR_NONE || plan->tasks.at[producer].kind != WEIR_TASK_RELAYOUT)
            break;
        WEIR_EACH (const weir_edge, edge, plan->tasks.at[producer].inputs)
            if (weir_register_is_operand(&plan->registers.at[edge->reg]))
                reg = edge->reg;
    }
    return reg;
}

const weir_recorded_stats *weir_flow_find(const weir_flow *flow, weir_id reg, int32_t micro_batch) {
    const weir_ids *rows = &flow->of_register[weir_measured_register(flow->plan, reg)];
    if (micro_batch < rows->count &&
        flow->rows.at[rows->at[micro_batch]].micro_batch == micro_batch)
        return &flow->rows.at[rows->at[micro_batch]];
    WEIR_EACH (const weir_id, index, *rows)
        if (flow->rows.at[*index].micro_batch == micro_batch)
            return &flow->rows.at[*index];
    return NULL;
}

static weir_error *add_inputs(weir_arena *arena, const weir_flow *flow, const weir_task *task,
                              const weir_recorded_stats *row, weir_ids *out) {
    const weir_plan *plan = flow->plan;
    bool gathers = plan->registers.at[row->reg].grain > 1 || task->firings_per_step == 1;
    WEIR_EACH (const weir_edge, edge, task->inputs) {
        const weir_register *reg = &plan->registers.at[edge->reg];
        // A bucket reduces several tensors, each alone.
        if (task->kind != WEIR_TASK_COMPUTE && reg->value != row->value)
            continue;
        bool once = reg->producer.task == WEIR_NONE || reg->grain > 1;
        WEIR_EACH (const weir_id, index, flow->of_register[weir_measured_register(plan, edge->reg)])
            if ((gathers || once || flow->rows.at[*index].micro_batch == row->micro_batch) &&
                (out->count == 0 || out->at[out->count - 1] != *index))
                WEIR_PUSH(arena, *out, *index);
    }
    return NULL;
}

weir_error *weir_flow_sources(weir_arena *arena, const weir_flow *flow,
                              const weir_recorded_stats *row, weir_ids *out) {
    const weir_task *task = &flow->plan->tasks.at[row->task];
    out->count = 0;
    if (row->read)
        return NULL;
    if (task->meeting == WEIR_NONE)
        return add_inputs(arena, flow, task, row, out);
    WEIR_EACH (const weir_id, member, flow->plan->meetings.at[task->meeting].members)
        WEIR_TRY(add_inputs(arena, flow, &flow->plan->tasks.at[*member], row, out));
    return NULL;
}

weir_label weir_stats_label(const weir_stats *stats) {
    const int64_t counts[] = {stats->nans, stats->positive_infinities, stats->negative_infinities};
    static const char *const names[] = {"NaN", "+inf", "-inf"};
    weir_label label = {"no elements"};
    bool any_finite = stats->elements > weir_stats_non_finite(stats);
    if (any_finite && stats->min == stats->max)
        label = weir_label_printf(
            "%s%.7g", stats->elements > 1 && !weir_stats_non_finite(stats) ? "all " : "",
            stats->min);
    else if (any_finite)
        label = weir_label_printf("%.5g to %.5g, mean %.5g", stats->min, stats->max,
                                  weir_stats_mean(stats));
    for (int32_t i = 0, said = any_finite; i < WEIR_LENGTH(counts); i++) {
        if (counts[i] == 0)
            continue;
        if (counts[i] == stats->elements)
            return weir_label_printf("%s%s", stats->elements > 1 ? "all " : "", names[i]);
        label = weir_label_printf("%s%s%" PRId64 " %s", said ? label.chars : "", said ? ", " : "",
                                  counts[i], names[i]);
        said = true;
    }
    return label;
}
