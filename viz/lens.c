#include "viz/lens.h"

#include <math.h>
#include <string.h>

bool weir_job_is_placed(const weir_job *job) {
    WEIR_EACH (const weir_node, node, job->nodes)
        if (node->placement != job->nodes.at[0].placement)
            return true;
    return false;
}

weir_error *weir_lens_init(weir_arena *arena, const weir_fold *fold, weir_lens *out) {
    const weir_diagram *diagram = fold->diagram;
    bool placed = !diagram->plan && weir_job_is_placed(diagram->job);
    *out = (weir_lens){fold, placed ? WEIR_LENS_PLACEMENT : WEIR_LENS_KIND};
    WEIR_ALLOC(arena, out->placements, fold->items.count);
    WEIR_ALLOC(arena, out->amounts, fold->items.count);
    WEIR_ALLOC(arena, out->critical, fold->items.count);
    for (weir_id id = 0; id < fold->items.count; id++)
        out->placements[id] = !diagram->plan && id < diagram->nodes.count
                                  ? diagram->job->nodes.at[id].placement
                                  : WEIR_NONE;
    for (int32_t i = fold->order.count - 1; i > 0; i--) {
        weir_id own = out->placements[fold->order.at[i]];
        weir_id *around = &out->placements[fold->items.at[fold->order.at[i]].parent];
        if (own != WEIR_NONE)
            *around = *around == WEIR_NONE || *around == own ? own : WEIR_MIXED_PLACEMENTS;
    }
    return NULL;
}

static void take_tasks(weir_lens *lens, const weir_measures *measures) {
    const weir_diagram *diagram = lens->fold->diagram;
    for (weir_id id = 0; id < measures->plan->tasks.count; id++) {
        weir_ids nodes = diagram->plan ? (weir_ids){&id, 1} : measures->plan->tasks.at[id].nodes;
        if (measures->tasks && nodes.count > 0)
            lens->amounts[diagram->nodes.at[nodes.at[0]].host] += measures->tasks[id];
        if (measures->critical && measures->critical[id])
            WEIR_EACH (const weir_id, node, nodes)
                lens->critical[*node] = true;
    }
}

static void take_registers(weir_lens *lens, const weir_measures *measures) {
    const weir_diagram *diagram = lens->fold->diagram;
    for (weir_id id = 0; id < measures->plan->registers.count; id++) {
        weir_id wire = diagram->plan ? id : measures->plan->registers.at[id].value;
        weir_id owner = wire == WEIR_NONE ? WEIR_NONE : weir_wire_owner(diagram, wire);
        if (owner != WEIR_NONE)
            lens->amounts[owner] += measures->registers[id];
    }
}

void weir_lens_show(weir_lens *lens, const weir_measures *measures) {
    const weir_fold *fold = lens->fold;
    bool moot = fold->diagram->plan && measures->kind == WEIR_LENS_PLACEMENT;
    lens->kind = moot ? WEIR_LENS_KIND : measures->kind;
    memset(lens->amounts, 0, (size_t)fold->items.count * sizeof *lens->amounts);
    memset(lens->critical, 0, (size_t)fold->items.count * sizeof *lens->critical);
    if (measures->tasks || measures->critical)
        take_tasks(lens, measures);
    if (measures->registers)
        take_registers(lens, measures);
    for (int32_t i = fold->order.count - 1; i > 0; i--) {
        weir_id id = fold->order.at[i], parent = fold->items.at[id].parent;
        lens->amounts[parent] += lens->amounts[id];
        lens->critical[parent] |= lens->critical[id];
    }
}

weir_label weir_amount_label(weir_lens_kind kind, double amount) {
    int64_t whole = (int64_t)fmin(amount, 0x1p62);
    return kind == WEIR_LENS_MEMORY       ? weir_bytes_label(whole)
           : kind == WEIR_LENS_NON_FINITE ? weir_label_printf("%.0f non-finite", amount)
                                          : weir_duration_label(whole);
}
