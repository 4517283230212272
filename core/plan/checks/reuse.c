// Proves that registers which share bytes are never alive together.
//
// Each rank's memory is cut into cells at every register's ends. Walking a stream's firings, a cell
// remembers the register that wrote it last, and a read must find its own register there.
#include <stdlib.h>

#include "core/plan/check.h"

typedef struct {
    int32_t rank;
    int64_t offset;
} cut;

typedef struct {
    weir_arena scratch;
    const weir_plan *plan;
    WEIR_VEC(cut) cuts; // ascending; cell i lies from cut i to the next
    weir_id *writers;   // for each cell, a register plus one; or 0
} walk;

static int compare_cuts(const void *a, const void *b) {
    const cut *left = a, *right = b;
    if (left->rank != right->rank)
        return left->rank < right->rank ? -1 : 1;
    return (left->offset > right->offset) - (left->offset < right->offset);
}

static weir_error *make_cells(walk *work) {
    WEIR_EACH (const weir_register, reg, work->plan->registers)
        if (weir_register_bytes(reg) > 0) {
            WEIR_PUSH(&work->scratch, work->cuts, (cut){reg->rank, reg->offset});
            WEIR_PUSH(&work->scratch, work->cuts,
                      (cut){reg->rank, reg->offset + weir_register_bytes(reg)});
        }
    if (work->cuts.count == 0)
        return NULL;
    qsort(work->cuts.at, (size_t)work->cuts.count, sizeof(cut), compare_cuts);
    int32_t kept = 1;
    for (int32_t i = 1; i < work->cuts.count; i++)
        if (compare_cuts(&work->cuts.at[i], &work->cuts.at[kept - 1]) != 0)
            work->cuts.at[kept++] = work->cuts.at[i];
    work->cuts.count = kept;
    WEIR_ALLOC(&work->scratch, work->writers, kept);
    return NULL;
}

static weir_id stream_of(const weir_plan *plan, const weir_register *reg) {
    return plan->tasks.at[reg->producer.task].stream;
}

static bool share_a_stream(const weir_plan *plan, const weir_register *a, const weir_register *b) {
    return stream_of(plan, a) == stream_of(plan, b) && weir_register_is_transient(plan, a) &&
           weir_register_is_transient(plan, b);
}

// Reads or writes the register's cells. Returns another register that is in its way, or WEIR_NONE.
static weir_id visit(const walk *work, weir_id id, bool writes) {
    const weir_register *registers = work->plan->registers.at, *reg = &registers[id];
    int64_t end = reg->offset + weir_register_bytes(reg);
    if (end == reg->offset || !work->cuts.at)
        return WEIR_NONE;
    const cut *cell = bsearch(&(cut){reg->rank, reg->offset}, work->cuts.at,
                              (size_t)work->cuts.count, sizeof(cut), compare_cuts);
    for (weir_id cleared = id; cell && cell->offset < end; cell++) {
        weir_id *writer = &work->writers[cell - work->cuts.at], other = *writer - 1;
        if (other != WEIR_NONE && other != id && other != cleared) {
            if (!writes || !share_a_stream(work->plan, reg, &registers[other]))
                return other;
            cleared = other;
        }
        *writer = writes ? id + 1 : *writer;
    }
    return WEIR_NONE;
}

static weir_error *report(walk *work, const weir_task *task, weir_id own, weir_id other,
                          weir_finding *out) {
    const weir_plan *plan = work->plan;
    const weir_register *needed = &plan->registers.at[own], *intruder = &plan->registers.at[other];
    *out = WEIR_BLANK_FINDING("buffer-reuse-race");
    out->graph = plan->job->name;
    out->tensor = needed->value == WEIR_NONE ? NULL : plan->job->values.at[needed->value].name;
    out->fix = "Give one of the two registers an offset of its own, or compile the job again.";
    WEIR_PUSH(&work->scratch, out->culprit_ranks, task->rank);
    if (task->nodes.count > 0) {
        const weir_node *node = &plan->job->nodes.at[task->nodes.at[0]];
        out->op = node->name;
        out->source = weir_source_text(&work->scratch, node->source);
    }
    WEIR_NEED(out->summary =
                  share_a_stream(plan, needed, intruder)
                      ? weir_arena_printf(
                            &work->scratch,
                            "On rank %d, `%s` writes `%s` over `%s`, which `%s` has yet to read.",
                            task->rank, plan->tasks.at[intruder->producer.task].name,
                            intruder->name, needed->name, task->name)
                      : weir_arena_printf(&work->scratch,
                                          "On rank %d, `%s` and `%s` share memory, but no one "
                                          "stream orders their uses.",
                                          task->rank, intruder->name, needed->name));
    return NULL;
}

// Leaves `out` without a kind if there is no race.
static weir_error *find_race(walk *work, weir_finding *out) {
    const weir_plan *plan = work->plan;
    WEIR_TRY(make_cells(work));
    WEIR_EACH (const weir_stream, stream, plan->streams)
        WEIR_EACH (const weir_firing, firing, stream->firings) {
            const weir_task *task = &plan->tasks.at[firing->task];
            for (int32_t i = 0; i < task->inputs.count + task->outputs.count; i++) {
                bool writes = i >= task->inputs.count;
                weir_id id =
                    writes ? task->outputs.at[i - task->inputs.count].reg : task->inputs.at[i].reg;
                weir_id other = visit(work, id, writes);
                if (other != WEIR_NONE)
                    return report(work, task, id, other, out);
            }
        }
    return NULL;
}

weir_error *weir_plan_check_reuse(weir_arena *arena, const weir_plan *plan,
                                  weir_findings *findings) {
    walk work = {.plan = plan};
    weir_finding race = WEIR_BLANK_FINDING(NULL);
    weir_error *error = find_race(&work, &race);
    if (!error && race.kind)
        error = weir_findings_add(arena, findings, &race);
    weir_arena_free(&work.scratch);
    return error;
}
