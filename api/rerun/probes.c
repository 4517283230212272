// The tap of a re-execution: skips what the recorded run never did, and moves bytes in and out.
#include "api/rerun/rerun.h"
#include "core/runtime/observer.h"

weir_error *weir_rerun_probe(weir_arena *arena, weir_rerun_graph *graph, weir_id task,
                             weir_probe probe, weir_probe **out) {
    probe.next = graph->probes[task];
    WEIR_NEED(*out = weir_arena_copy(arena, &probe, 1, sizeof probe));
    graph->probes[task] = *out;
    return NULL;
}

static bool had_ended(const weir_rerun_graph *graph, weir_id task, const weir_actor *actor) {
    int32_t per_step = actor->task->firings_per_step;
    return graph->reached->ended[task] > graph->step * per_step + actor->begun % per_step;
}

// Skipping the rest keeps a kernel that crashed from crashing again, and lets the step end without
// the ranks that never came. Nothing that was recorded depends on it.
static bool was_done(const weir_rerun_graph *graph, const weir_actor *actor) {
    const weir_task *task = &graph->plan.tasks.at[actor->origin];
    if (!graph->reached)
        return true;
    if (graph->replanned) {
        if (task->kind != WEIR_TASK_COMPUTE && task->kind != WEIR_TASK_INPUT)
            return true;
        WEIR_EACH (const weir_id, maker, graph->recorded_makers[task->nodes.at[0]])
            if (graph->recorded->tasks.at[*maker].rank == task->rank)
                return had_ended(graph, *maker, actor);
        return false;
    }
    if (task->meeting == WEIR_NONE)
        return had_ended(graph, actor->origin, actor);
    WEIR_EACH (const weir_id, member, graph->plan.meetings.at[task->meeting].members)
        if (had_ended(graph, *member, actor))
            return true;
    return false;
}

typedef enum {
    TAKE_INPUTS,
    INSERT_OUTPUTS,
    TAKE_OUTPUTS
} moment;

static weir_error *serve(const weir_rerun_graph *graph, weir_worker *worker,
                         const weir_actor *actor, const weir_firing_event *firing, moment now) {
    const weir_runner *runner = worker->runner;
    const weir_backend *backend = runner->device->backend;
    for (weir_probe *probe = graph->probes[firing->task]; probe; probe = probe->next) {
        moment wanted = probe->inserts                        ? INSERT_OUTPUTS
                        : probe->operand < actor->input_count ? TAKE_INPUTS
                                                              : TAKE_OUTPUTS;
        bool due = probe->micro_batch == WEIR_NONE
                       ? now == TAKE_INPUTS ||
                             weir_actor_completes(runner, actor, probe->operand, actor->begun)
                       : probe->micro_batch == firing->micro_batch;
        if (wanted != now || !due)
            continue;
        const weir_register *reg = &runner->plan->registers.at[actor->operands.at[probe->operand]];
        size_t bytes = weir_meta_bytes(&reg->meta);
        void *operand = actor->views[probe->operand].data;
        if (bytes > 0)
            WEIR_TRY(probe->inserts ? backend->copy(worker->queue, operand, probe->data, bytes,
                                                    WEIR_HOST_TO_DEVICE)
                                    : backend->copy(worker->queue, probe->data, operand, bytes,
                                                    WEIR_DEVICE_TO_HOST));
        WEIR_TRY(weir_queue_finish(backend, worker->queue));
        probe->done = true;
    }
    return NULL;
}

static weir_error *before(weir_tap *tap, weir_worker *worker, weir_actor *actor,
                          const weir_firing_event *firing, bool *skip) {
    const weir_rerun_graph *graph = (const weir_rerun_graph *)tap;
    *skip = !was_done(graph, actor);
    return *skip ? NULL : serve(graph, worker, actor, firing, TAKE_INPUTS);
}

static weir_error *fired(weir_tap *tap, weir_worker *worker, weir_actor *actor,
                         const weir_firing_event *firing) {
    WEIR_TRY(serve((const weir_rerun_graph *)tap, worker, actor, firing, INSERT_OUTPUTS));
    return serve((const weir_rerun_graph *)tap, worker, actor, firing, TAKE_OUTPUTS);
}

const weir_tap weir_rerun_tap = {before, .fired = fired};
