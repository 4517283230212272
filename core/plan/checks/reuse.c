// Proves that registers which share bytes are never alive together.
//
// Each rank's memory is cut into cells at every register's ends. Walking a stream's firings, a cell
// remembers the register that wrote it last, and a read must find its own register there.
#include <stdlib.h>

#include "core/plan/checks/checks.h"

typedef struct {
    int32_t rank;
    int64_t offset;
} cut;

typedef struct {
    weir_arena *arena;
    const weir_plan *plan;
    WEIR_VEC(cut) cuts;         // ascending; cell i lies from cut i to the next
    weir_id *writers;           // for each cell, a register plus one; or 0
    const weir_task **updaters; // for each variable, the latest task seen to update it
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
            WEIR_PUSH(work->arena, work->cuts, (cut){reg->rank, reg->offset});
            WEIR_PUSH(work->arena, work->cuts,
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
    WEIR_ALLOC(work->arena, work->writers, kept);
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

// `writer` overwrites `victim`. `how` ends the sentence.
static weir_error *report(const walk *work, const weir_task *writer, const weir_register *victim,
                          const char *how, weir_finding *out) {
    out->kind = "buffer-reuse-race";
    out->step = 0;
    out->tensor =
        victim->value == WEIR_NONE ? NULL : work->plan->job->values.at[victim->value].name;
    weir_point_at_task(work->arena, work->plan, writer, out);
    WEIR_NEED(how && (out->summary = weir_arena_printf(work->arena, "On rank %d, `%s` %s.",
                                                       writer->rank, writer->name, how)));
    return weir_finding_blame(work->arena, out, writer->rank);
}

// A task of another stream than `stream` that reads or makes the register, or NULL.
static const weir_task *user_beyond(const weir_plan *plan, const weir_register *reg,
                                    weir_id stream) {
    WEIR_EACH (const weir_end, reader, reg->consumers)
        if (plan->tasks.at[reader->task].stream != stream)
            return &plan->tasks.at[reader->task];
    return stream_of(plan, reg) != stream ? &plan->tasks.at[reg->producer.task] : NULL;
}

static weir_error *report_overlap(const walk *work, const weir_task *task, weir_id own,
                                  weir_id other, weir_finding *out) {
    const weir_plan *plan = work->plan;
    const weir_register *victim = &plan->registers.at[own], *intruder = &plan->registers.at[other];
    bool ordered = share_a_stream(plan, victim, intruder);
    // Of two that no stream orders, the one that outlasts its own is written over.
    if (!ordered &&
        weir_register_is_transient(plan, victim) >= weir_register_is_transient(plan, intruder)) {
        victim = intruder;
        intruder = &plan->registers.at[own];
    }
    const weir_task *writer = &plan->tasks.at[intruder->producer.task];
    const weir_task *user = ordered ? task : user_beyond(plan, victim, writer->stream);
    const char *danger =
        ordered ? weir_arena_printf(work->arena, "which `%s` has yet to read", task->name)
        : user  ? weir_arena_printf(work->arena,
                                    "which `%s`, in the stream `%s`, may still be using: no one "
                                     "stream orders the two",
                                    user->name, plan->streams.at[user->stream].name)
                : "though no one stream orders their uses";
    WEIR_NEED(danger);
    WEIR_NEED(out->fix = weir_arena_printf(
                  work->arena,
                  "Give `%s` memory of its own, at another offset, or compile the job again.",
                  victim->name));
    return report(work, writer, victim,
                  weir_arena_printf(work->arena, "writes `%s` over `%s`, %s", intruder->name,
                                    victim->name, danger),
                  out);
}

// A variable has one memory, so its readers must come before its update.
static weir_error *visit_variable(const walk *work, const weir_task *task, const weir_register *reg,
                                  bool writes, weir_finding *out) {
    weir_id variable = reg->value == WEIR_NONE || !writes
                           ? reg->value
                           : work->plan->job->values.at[reg->value].replaces;
    if (variable == WEIR_NONE)
        return NULL;
    const weir_task *updater = work->updaters[variable];
    work->updaters[variable] = writes ? task : updater;
    if (writes || !updater || updater->stream != task->stream)
        return NULL;
    WEIR_NEED(out->fix = weir_arena_printf(work->arena, "Run `%s` before `%s`.", task->name,
                                           updater->name));
    return report(work, updater, reg,
                  weir_arena_printf(work->arena,
                                    "updates `%s`, whose old value `%s` has yet to read", reg->name,
                                    task->name),
                  out);
}

static weir_error *visit_task(const walk *work, const weir_task *task, weir_finding *out) {
    for (int32_t i = 0; i < task->inputs.count + task->outputs.count && !out->kind; i++) {
        bool writes = i >= task->inputs.count;
        weir_id id = writes ? task->outputs.at[i - task->inputs.count].reg : task->inputs.at[i].reg;
        const weir_register *reg = &work->plan->registers.at[id];
        weir_id other = visit(work, id, writes);
        if (other != WEIR_NONE)
            return report_overlap(work, task, id, other, out);
        if (weir_register_is_variable(reg))
            WEIR_TRY(visit_variable(work, task, reg, writes, out));
    }
    return NULL;
}

weir_error *weir_check_reuse(weir_arena *arena, const weir_plan *plan, weir_finding *out) {
    walk work = {.arena = arena, .plan = plan};
    WEIR_TRY(make_cells(&work));
    WEIR_ALLOC(arena, work.updaters, plan->job->values.count);
    WEIR_EACH (const weir_stream, stream, plan->streams)
        WEIR_EACH (const weir_firing, firing, stream->firings)
            WEIR_TRY(visit_task(&work, &plan->tasks.at[firing->task], out));
    return NULL;
}
