#include "core/passes/memory.h"

#include "core/passes/heap.h"

#define MOST_RANK_BYTES ((int64_t)1 << 55)

// A visit is a stretch of a stream's firings that all belong to one micro-batch.
typedef enum {
    OWN_MEMORY,
    WITHIN_STEP,  // of one stream
    WITHIN_VISIT, // each time: the micro-batches then use the same memory in turn
} span;

typedef struct {
    span span;
    int32_t last_use; // as a position in its stream; within a visit, for micro-batch 0
    bool placed;
    weir_stretch *stretch; // while it is alive
} lifetime;

typedef struct {
    weir_plan *plan;
    const weir_id *may_replace;
    weir_arena arena;
    lifetime *lifetimes;
    int64_t *used;    // for each rank
    int32_t *made_in; // for each register, the visit in which it was last made
} planner;

static void follow_visit(planner *work, const weir_task *task, int32_t visit) {
    WEIR_EACH (const weir_edge, edge, task->inputs) {
        lifetime *life = &work->lifetimes[edge->reg];
        if (life->span == WITHIN_VISIT &&
            (task->firings_per_step == 1 || work->made_in[edge->reg] != visit))
            life->span = WITHIN_STEP;
    }
    WEIR_EACH (const weir_edge, edge, task->outputs)
        work->made_in[edge->reg] = visit;
}

static void find_spans(planner *work) {
    const weir_plan *plan = work->plan;
    for (weir_id id = 0; id < plan->registers.count; id++) {
        const weir_register *reg = &plan->registers.at[id];
        if (weir_register_is_transient(plan, reg))
            work->lifetimes[id].span =
                plan->job->micro_batches > 1 &&
                        plan->tasks.at[reg->producer.task].firings_per_step > 1 &&
                        reg->grain == 1 && reg->slots == 1
                    ? WITHIN_VISIT
                    : WITHIN_STEP;
    }
    int32_t visit = 0;
    WEIR_EACH (const weir_stream, stream, plan->streams)
        WEIR_EACH (const weir_firing, firing, stream->firings) {
            visit += firing == stream->firings.at || firing[-1].micro_batch != firing->micro_batch;
            follow_visit(work, &plan->tasks.at[firing->task], visit);
        }
}

static void note_uses(planner *work, weir_edges edges, int32_t position, int32_t micro_batch) {
    WEIR_EACH (const weir_edge, edge, edges)
        if (work->lifetimes[edge->reg].span != WITHIN_VISIT || micro_batch == 0)
            work->lifetimes[edge->reg].last_use = position;
}

static void find_lifetimes(planner *work) {
    find_spans(work);
    WEIR_EACH (const weir_stream, stream, work->plan->streams)
        for (int32_t position = 0; position < stream->firings.count; position++) {
            weir_firing firing = stream->firings.at[position];
            note_uses(work, work->plan->tasks.at[firing.task].inputs, position, firing.micro_batch);
            note_uses(work, work->plan->tasks.at[firing.task].outputs, position,
                      firing.micro_batch);
        }
}

// The input that this output can overwrite, or NULL.
static lifetime *replaceable(const planner *work, const weir_task *task, weir_id output,
                             int32_t position) {
    weir_id input = work->may_replace ? work->may_replace[output] : WEIR_NONE;
    span own = work->lifetimes[output].span;
    if (input == WEIR_NONE || work->lifetimes[input].span != own ||
        (task->firings_per_step > 1 && own != WITHIN_VISIT))
        return NULL;
    int32_t reads = 0;
    WEIR_EACH (const weir_edge, edge, task->inputs)
        reads += edge->reg == input;
    const weir_register *from = &work->plan->registers.at[input];
    const weir_register *to = &work->plan->registers.at[output];
    lifetime *old = &work->lifetimes[input];
    bool fits = from->slots == 1 && to->slots == 1 &&
                weir_meta_bytes(&from->meta) == weir_meta_bytes(&to->meta);
    return fits && reads == 1 && old->stretch && old->last_use == position ? old : NULL;
}

static void end_lifetimes(planner *work, weir_heap *heap, span kind, weir_edges edges,
                          int32_t position) {
    WEIR_EACH (const weir_edge, edge, edges) {
        lifetime *life = &work->lifetimes[edge->reg];
        if (life->span == kind && life->stretch && life->last_use == position) {
            weir_heap_give(heap, life->stretch);
            life->stretch = NULL;
        }
    }
}

static weir_error *check_total(int64_t bytes, int32_t rank) {
    if (bytes <= MOST_RANK_BYTES)
        return NULL;
    return weir_fail(WEIR_LIMIT, "rank %d needs more memory than any machine has", rank);
}

static weir_error *plan_stream(planner *work, const weir_stream *stream, span kind) {
    weir_heap heap = {.arena = &work->arena};
    for (int32_t position = 0; position < stream->firings.count; position++) {
        const weir_task *task = &work->plan->tasks.at[stream->firings.at[position].task];
        WEIR_EACH (const weir_edge, edge, task->outputs) {
            lifetime *life = &work->lifetimes[edge->reg];
            if (life->span != kind || life->placed)
                continue;
            weir_register *reg = &work->plan->registers.at[edge->reg];
            lifetime *old = replaceable(work, task, edge->reg, position);
            if (old) {
                life->stretch = old->stretch;
                old->stretch = NULL;
            } else {
                WEIR_TRY(weir_heap_take(&heap, weir_register_bytes(reg), &life->stretch));
            }
            life->placed = true;
            reg->offset = work->used[stream->rank] + life->stretch->offset;
            WEIR_TRY(check_total(reg->offset + weir_register_bytes(reg), stream->rank));
        }
        end_lifetimes(work, &heap, kind, task->inputs, position);
        end_lifetimes(work, &heap, kind, task->outputs, position);
    }
    work->used[stream->rank] += weir_heap_extent(&heap);
    return NULL;
}

static weir_error *plan_all(planner *work) {
    weir_plan *plan = work->plan;
    WEIR_ALLOC(&work->arena, work->lifetimes, plan->registers.count);
    WEIR_ALLOC(&work->arena, work->used, plan->rank_count);
    WEIR_ALLOC(&work->arena, work->made_in, plan->registers.count);
    find_lifetimes(work);
    WEIR_EACH (const weir_stream, stream, plan->streams) {
        WEIR_TRY(plan_stream(work, stream, WITHIN_STEP));
        if (plan->job->micro_batches > 1)
            WEIR_TRY(plan_stream(work, stream, WITHIN_VISIT));
    }
    for (weir_id id = 0; id < plan->registers.count; id++) {
        weir_register *reg = &plan->registers.at[id];
        if (work->lifetimes[id].span != OWN_MEMORY)
            continue;
        reg->offset = weir_register_bytes(reg) > 0 ? work->used[reg->rank] : 0;
        work->used[reg->rank] += weir_register_bytes(reg);
        WEIR_TRY(check_total(work->used[reg->rank], reg->rank));
    }
    return weir_plan_link(plan);
}

weir_error *weir_plan_memory(weir_plan *plan, const weir_id *may_replace) {
    planner work = {.plan = plan, .may_replace = may_replace};
    weir_error *error = plan_all(&work);
    weir_arena_free(&work.arena);
    return error;
}
