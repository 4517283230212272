// plan-memory: what a rank would allocate, against what it may.
#include <stdlib.h>

#include "core/plan/blame.h"
#include "core/plan/check.h"

#define MOST_IN_SUMMARY 3
#define MOST_LISTED 10

// A register, or something else that takes memory.
typedef struct {
    int64_t bytes;
    const weir_register *reg;
    const char *what;
} buffer;

typedef struct {
    int32_t first, last; // positions in its stream, from 1
} lifetime;

typedef struct {
    weir_arena *arena;
    const weir_plan *plan;
    int32_t rank;
    lifetime *lifetimes; // for each register
    WEIR_VEC(buffer) buffers;
    const weir_task *peak; // the task at which the most is alive, or NULL
    int64_t peak_bytes;
} account;

static int64_t sum(int64_t a, int64_t b) {
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

// What lies outside the plan's own block: a variable, or one tensor of the caller's for a port.
static int64_t outside_bytes(const weir_register *reg) {
    bool port = reg->kind == WEIR_REGISTER_CALL_QUEUE && reg->value != WEIR_NONE &&
                reg->consumers.count > 0;
    return (port || reg->kind == WEIR_REGISTER_VARIABLE) && weir_meta_known(&reg->meta)
               ? (int64_t)weir_meta_bytes(&reg->meta)
               : 0;
}

static weir_error *find_needs(weir_arena *arena, const weir_plan *plan, int64_t **out) {
    int64_t *needs =
        weir_arena_copy(arena, plan->memory_bytes, (size_t)plan->rank_count, sizeof *needs);
    WEIR_NEED(*out = needs);
    WEIR_EACH (const weir_register, reg, plan->registers)
        needs[reg->rank] = sum(needs[reg->rank], outside_bytes(reg));
    WEIR_EACH (const weir_stream, stream, plan->streams)
        needs[stream->rank] = sum(needs[stream->rank], stream->workspace_bytes);
    return NULL;
}

static void note_uses(account *work, weir_edges edges, int32_t position) {
    WEIR_EACH (const weir_edge, edge, edges) {
        lifetime *life = &work->lifetimes[edge->reg];
        if (weir_register_is_transient(work->plan, &work->plan->registers.at[edge->reg]))
            *life = (lifetime){life->first ? life->first : position, position};
    }
}

// An output that takes over an input's memory ends that input's life.
static void note_takeovers(account *work, const weir_task *task, int32_t position) {
    const weir_register *registers = work->plan->registers.at;
    WEIR_EACH (const weir_edge, input, task->inputs)
        if (task->outputs.count > 0 && work->lifetimes[input->reg].last == position &&
            registers[input->reg].offset == registers[task->outputs.at[0].reg].offset &&
            weir_register_bytes(&registers[task->outputs.at[0].reg]) > 0)
            work->lifetimes[input->reg].last--;
}

// Lists the stream's transient registers that are alive where they add up to most.
static weir_error *add_stream(account *work, weir_id id) {
    const weir_plan *plan = work->plan;
    const weir_stream *stream = &plan->streams.at[id];
    weir_ids made = {0};
    for (int32_t position = 1; position <= stream->firings.count; position++) {
        const weir_task *task = &plan->tasks.at[stream->firings.at[position - 1].task];
        note_uses(work, task->inputs, position);
        note_uses(work, task->outputs, position);
        note_takeovers(work, task, position);
        WEIR_EACH (const weir_edge, edge, task->outputs)
            if (work->lifetimes[edge->reg].first == position)
                WEIR_PUSH(work->arena, made, edge->reg);
    }
    double *changes = NULL, alive = 0, most = 0;
    WEIR_ALLOC(work->arena, changes, stream->firings.count + 2);
    WEIR_EACH (const weir_id, reg, made) {
        changes[work->lifetimes[*reg].first] +=
            (double)weir_register_bytes(&plan->registers.at[*reg]);
        changes[work->lifetimes[*reg].last + 1] -=
            (double)weir_register_bytes(&plan->registers.at[*reg]);
    }
    int32_t peak = 0;
    for (int32_t position = 1; position <= stream->firings.count; position++)
        if ((alive += changes[position]) > most) {
            most = alive;
            peak = position;
        }
    int64_t listed = 0;
    WEIR_EACH (const weir_id, each, made)
        if (work->lifetimes[*each].first <= peak && peak <= work->lifetimes[*each].last) {
            const weir_register *reg = &plan->registers.at[*each];
            WEIR_PUSH(work->arena, work->buffers, (buffer){weir_register_bytes(reg), reg});
            listed = sum(listed, weir_register_bytes(reg));
        }
    if (listed > work->peak_bytes) {
        work->peak_bytes = listed;
        work->peak = &plan->tasks.at[stream->firings.at[peak - 1].task];
    }
    return NULL;
}

static int compare_sizes(const void *a, const void *b) {
    const buffer *x = a, *y = b;
    if (x->bytes != y->bytes)
        return x->bytes > y->bytes ? -1 : 1;
    return x->reg && y->reg ? (x->reg > y->reg) - (x->reg < y->reg) : !x->reg - !y->reg;
}

static weir_error *list_buffers(account *work, int64_t need) {
    const weir_plan *plan = work->plan;
    int64_t workspaces = 0;
    WEIR_ALLOC(work->arena, work->lifetimes, plan->registers.count);
    for (weir_id id = 0; id < plan->streams.count; id++)
        if (plan->streams.at[id].rank == work->rank) {
            WEIR_TRY(add_stream(work, id));
            workspaces = sum(workspaces, plan->streams.at[id].workspace_bytes);
        }
    WEIR_EACH (const weir_register, reg, plan->registers) {
        int64_t bytes = outside_bytes(reg) + weir_register_bytes(reg);
        if (reg->rank == work->rank && bytes > 0 && !weir_register_is_transient(plan, reg))
            WEIR_PUSH(work->arena, work->buffers, (buffer){bytes, reg});
    }
    WEIR_PUSH(work->arena, work->buffers, (buffer){workspaces, .what = "kernels' workspace"});
    WEIR_EACH (const buffer, each, work->buffers)
        need -= need > each->bytes ? each->bytes : need;
    WEIR_PUSH(work->arena, work->buffers, (buffer){need, .what = "gaps between registers"});
    qsort(work->buffers.at, (size_t)work->buffers.count, sizeof(buffer), compare_sizes);
    while (work->buffers.count > 1 && work->buffers.at[work->buffers.count - 1].bytes == 0)
        work->buffers.count--;
    return NULL;
}

// The task that boxed the register, or NULL if an op of the job's made it.
static const weir_task *boxed_by(const weir_plan *plan, const weir_register *reg) {
    if (!reg || reg->kind != WEIR_REGISTER_DATA || reg->value == WEIR_NONE)
        return NULL;
    const weir_task *task = &plan->tasks.at[reg->producer.task];
    bool boxes = task->meeting != WEIR_NONE || task->kind == WEIR_TASK_SLICE;
    return boxes && task->nodes.count > 0 ? task : NULL;
}

static void tell_buffer(weir_text *text, const weir_plan *plan, const buffer *one) {
    const weir_register *reg = one->reg;
    if (reg && reg->kind == WEIR_REGISTER_DATA && reg->slots > 1)
        weir_text_printf(text, "%d slots of %s", reg->slots,
                         weir_bytes_label(weir_register_slot_bytes(reg)).chars);
    else
        weir_text_printf(text, "%s", weir_bytes_label(one->bytes).chars);
    if (!reg)
        weir_text_printf(text, " for %s", one->what);
    else if (reg->kind == WEIR_REGISTER_CALL_QUEUE)
        weir_text_printf(text, " for the caller's `%s`", plan->job->values.at[reg->value].name);
    else
        weir_text_printf(text, " for %s`%s`",
                         reg->kind == WEIR_REGISTER_VARIABLE ? "the variable " : "", reg->name);
}

static void tell_buffers(weir_text *text, const account *work, int32_t most) {
    int64_t rest = 0;
    for (int32_t i = 0; i < work->buffers.count; i++)
        if (i < most) {
            weir_text_printf(text, "%s", i ? ", " : "");
            tell_buffer(text, work->plan, &work->buffers.at[i]);
        } else {
            rest = sum(rest, work->buffers.at[i].bytes);
        }
    if (rest > 0)
        weir_text_printf(text, " and %s for %d more", weir_bytes_label(rest).chars,
                         work->buffers.count - most);
}

static const char *suggest(const account *work, weir_text *summary) {
    const weir_plan *plan = work->plan;
    const weir_register *largest = work->buffers.at[0].reg;
    const weir_task *boxer = boxed_by(plan, largest);
    if (largest && largest->kind == WEIR_REGISTER_DATA && largest->slots > 2)
        return weir_arena_printf(work->arena,
                                 "Keep fewer micro-batches in flight, or make them smaller: `%s` "
                                 "has %d slots.",
                                 largest->name, largest->slots);
    if (boxer) {
        const char *op = plan->job->nodes.at[boxer->nodes.at[0]].name;
        const char *tensor = plan->job->values.at[largest->value].name;
        int32_t axes = plan->job->placements.at[largest->placement].mesh_ndim;
        weir_text_printf(summary, "; the planner added `%s` because `%s` takes `%s` as %s",
                         largest->name, op, tensor, weir_sbp_label(largest->sbp, axes).chars);
        return weir_arena_printf(work->arena, "Split `%s` along an axis that `%s` can keep split.",
                                 tensor, op);
    }
    return largest && largest->kind == WEIR_REGISTER_VARIABLE
               ? "Split the variables over more ranks, or give some layers to other ranks."
               : "Use a smaller batch or more micro-batches, or split the largest tensors over "
                 "more "
                 "ranks.";
}

static weir_error *explain(account *work, int64_t need, const weir_memory_limit *limit,
                           weir_finding *out) {
    const weir_plan *plan = work->plan;
    WEIR_TRY(list_buffers(work, need));
    const weir_register *largest = work->buffers.at[0].reg;
    const weir_task *at = boxed_by(plan, largest) ? boxed_by(plan, largest) : work->peak;
    out->graph = plan->job->name;
    if (at)
        weir_point_at_task(work->arena, plan, at, out);
    if (largest && largest->value != WEIR_NONE)
        out->tensor = plan->job->values.at[largest->value].name;
    WEIR_NEED(out->expected = weir_arena_printf(work->arena, "at most %s",
                                                weir_bytes_label(limit->bytes).chars));
    weir_text text = {0};
    weir_text_printf(&text, "%s: ", weir_bytes_label(need).chars);
    tell_buffers(&text, work, MOST_LISTED);
    WEIR_NEED(out->actual = weir_text_finish(&text, work->arena));

    weir_text_printf(&text, "rank %d needs at least %s of %s", work->rank,
                     weir_bytes_label(need).chars, weir_bytes_label(limit->bytes).chars);
    if (limit->taken > 0)
        weir_text_printf(&text, ", of which other graphs or ranks take %s",
                         weir_bytes_label(limit->taken).chars);
    if (out->op)
        weir_text_printf(&text, "%s at op `%s`", limit->taken > 0 ? "," : "", out->op);
    weir_text_printf(&text, ": ");
    tell_buffers(&text, work, MOST_IN_SUMMARY);
    out->fix = suggest(work, &text);
    return weir_text_sentence(&text, work->arena, &out->summary);
}

static weir_error *check(weir_arena *arena, const weir_plan *plan, const weir_memory_limit *limits,
                         bool pooled, weir_finding *out) {
    int64_t *needs = NULL, pool = 0, worst = 0;
    WEIR_TRY(find_needs(arena, plan, &needs));
    for (int32_t rank = 0; pooled && rank < plan->rank_count; rank++)
        pool = sum(pool, sum(needs[rank], limits[rank].taken));
    account work = {.arena = arena, .plan = plan};
    for (int32_t rank = 0; rank < plan->rank_count; rank++) {
        int64_t total = pooled ? pool : sum(needs[rank], limits[rank].taken);
        if (limits[rank].bytes <= 0 || total <= limits[rank].bytes || needs[rank] == 0)
            continue;
        WEIR_PUSH(arena, out->culprit_ranks, rank);
        work.rank = needs[rank] > worst ? rank : work.rank;
        worst = needs[work.rank];
    }
    if (worst == 0)
        return NULL;
    weir_memory_limit limit = limits[work.rank];
    limit.taken = pooled ? pool - worst : limit.taken;
    return explain(&work, worst, &limit, out);
}

weir_error *weir_plan_check_memory(weir_arena *arena, const weir_plan *plan,
                                   const weir_memory_limit *limits, bool pooled,
                                   weir_findings *findings) {
    weir_arena scratch = {0};
    weir_finding finding = WEIR_BLANK_FINDING("plan-memory");
    weir_error *error = check(&scratch, plan, limits, pooled, &finding);
    if (!error && finding.summary)
        error = weir_findings_add(arena, findings, &finding);
    weir_arena_free(&scratch);
    return error;
}
