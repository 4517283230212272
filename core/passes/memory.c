#include "core/passes/memory.h"

#include "core/passes/heap.h"

#define MOST_RANK_BYTES ((int64_t)1 << 55)

typedef struct {
    bool shares;      // lives within one step of one stream
    int32_t last_use; // as a position in that stream
    bool placed;
    weir_stretch *stretch; // while it is alive
} lifetime;

typedef struct {
    weir_plan *plan;
    const weir_id *may_replace;
    weir_arena arena;
    lifetime *lifetimes;
    int64_t *used; // for each rank
} planner;

static void find_lifetimes(planner *work) {
    const weir_plan *plan = work->plan;
    for (weir_id id = 0; id < plan->registers.count; id++)
        work->lifetimes[id].shares = weir_register_is_transient(plan, &plan->registers.at[id]);
    WEIR_EACH (const weir_stream, stream, plan->streams)
        for (int32_t position = 0; position < stream->firings.count; position++) {
            const weir_task *task = &plan->tasks.at[stream->firings.at[position].task];
            WEIR_EACH (const weir_edge, edge, task->inputs)
                work->lifetimes[edge->reg].last_use = position;
            WEIR_EACH (const weir_edge, edge, task->outputs)
                work->lifetimes[edge->reg].last_use = position;
        }
}

// The input that this output can overwrite, or NULL.
static lifetime *replaceable(const planner *work, const weir_task *task, weir_id output,
                             int32_t position) {
    weir_id input = work->may_replace ? work->may_replace[output] : WEIR_NONE;
    if (input == WEIR_NONE || task->firings_per_step > 1)
        return NULL;
    int32_t reads = 0;
    WEIR_EACH (const weir_edge, edge, task->inputs)
        reads += edge->reg == input;
    const weir_register *from = &work->plan->registers.at[input];
    const weir_register *to = &work->plan->registers.at[output];
    lifetime *old = &work->lifetimes[input];
    bool fits =
        from->slots == 1 && to->slots == 1 &&
        weir_layout_bytes(from->layout, &from->meta) == weir_layout_bytes(to->layout, &to->meta);
    return fits && reads == 1 && old->stretch && old->last_use == position ? old : NULL;
}

static void end_lifetimes(planner *work, weir_heap *heap, weir_edges edges, int32_t position) {
    WEIR_EACH (const weir_edge, edge, edges) {
        lifetime *life = &work->lifetimes[edge->reg];
        if (life->stretch && life->last_use == position) {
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

static weir_error *plan_stream(planner *work, const weir_stream *stream) {
    weir_heap heap = {.arena = &work->arena};
    for (int32_t position = 0; position < stream->firings.count; position++) {
        const weir_task *task = &work->plan->tasks.at[stream->firings.at[position].task];
        WEIR_EACH (const weir_edge, edge, task->outputs) {
            lifetime *life = &work->lifetimes[edge->reg];
            if (!life->shares || life->placed)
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
        end_lifetimes(work, &heap, task->inputs, position);
        end_lifetimes(work, &heap, task->outputs, position);
    }
    work->used[stream->rank] += weir_heap_extent(&heap);
    return NULL;
}

static weir_error *plan_all(planner *work) {
    weir_plan *plan = work->plan;
    WEIR_ALLOC(&work->arena, work->lifetimes, plan->registers.count);
    WEIR_ALLOC(&work->arena, work->used, plan->rank_count);
    find_lifetimes(work);
    WEIR_EACH (const weir_stream, stream, plan->streams)
        WEIR_TRY(plan_stream(work, stream));
    for (weir_id id = 0; id < plan->registers.count; id++) {
        weir_register *reg = &plan->registers.at[id];
        if (work->lifetimes[id].shares)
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
