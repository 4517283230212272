// What kernels, inputs and outputs do when they fire.
#include "core/plan/runnable.h"
#include "core/runtime/actors.h"

static weir_error *fire_kernel(weir_worker *worker, weir_actor *actor,
                               const weir_firing_event *firing) {
    weir_launch_args args = {actor->views,        actor->views + actor->input_count,
                             worker->workspace,   firing->step + worker->runner->step_offset,
                             firing->micro_batch, actor->task->name};
    return worker->runner->device->backend->launch(worker->queue, actor->kernel, &args);
}

void weir_actor_touch_variables(const weir_runner *runner, const weir_actor *actor) {
    for (int32_t i = actor->input_count; i < actor->operands.count; i++)
        if (runner->cells[actor->operands.at[i]].variable)
            weir_storage_touch(runner->rank, runner->cells[actor->operands.at[i]].variable);
}

static weir_error *fire_update(weir_worker *worker, weir_actor *actor,
                               const weir_firing_event *firing) {
    weir_actor_touch_variables(worker->runner, actor);
    return fire_kernel(worker, actor, firing);
}

static weir_error *copy_tensor(weir_worker *worker, void *to, const void *from,
                               const weir_meta *meta) {
    size_t bytes = weir_meta_bytes(meta);
    if (bytes == 0)
        return NULL;
    return worker->runner->device->backend->copy(worker->queue, to, from, bytes,
                                                 WEIR_WITHIN_DEVICE);
}

static weir_error *fire_input(weir_worker *worker, weir_actor *actor,
                              const weir_firing_event *firing) {
    const weir_storage *source = weir_call_record(worker->runner, firing->step)->ports[actor->port];
    *actor->views[0].header = source->header;
    return copy_tensor(worker, actor->views[0].data, source->data, &source->header);
}

static weir_error *fire_output(weir_worker *worker, weir_actor *actor,
                               const weir_firing_event *firing) {
    weir_storage *target = weir_call_record(worker->runner, firing->step)->ports[actor->port];
    weir_storage_touch(worker->runner->rank, target);
    return copy_tensor(worker, target->data, actor->views[0].data, &target->header);
}

static weir_error *prepare_kernel(weir_worker *worker, weir_actor *actor,
                                  const weir_kernel_spec *spec) {
    weir_runner *runner = worker->runner;
    const weir_op *op = spec->stages[0].op;
    if (op->host_kernel) {
        WEIR_NEED(actor->host_spec = weir_arena_copy(&runner->arena, spec, 1, sizeof *spec));
        actor->fire = weir_fire_host_kernel;
        return weir_actor_prepare_hosts(runner, actor);
    }
    if (weir_spec_is_empty(spec))
        return NULL;
    size_t workspace = 0;
    WEIR_TRY(runner->device->backend->prepare(runner->device, spec, &actor->kernel, &workspace));
    worker->workspace_bytes =
        workspace > worker->workspace_bytes ? workspace : worker->workspace_bytes;
    actor->fire = op->updates > 0 ? fire_update : fire_kernel;
    return NULL;
}

static weir_error *prepare(weir_arena *arena, weir_worker *worker, weir_actor *actor) {
    weir_runner *runner = worker->runner;
    weir_task_form form;
    WEIR_TRY(weir_verify_task(arena, runner->plan, actor->task, &form));
    WEIR_ASSIGN(&runner->arena, actor->operands, form.operands.at, form.operands.count);
    WEIR_ASSIGN(&runner->arena, actor->tokens, form.tokens.at, form.tokens.count);
    WEIR_ALLOC(&runner->arena, actor->views, form.operands.count);
    actor->input_count = form.input_count;
    actor->port = form.port;
    WEIR_EACH (const weir_id, id, form.operands) {
        const weir_register *reg = &runner->plan->registers.at[*id];
        actor->views_change |= weir_register_is_variable(reg) || reg->slots > 1;
    }
    switch (actor->task->kind) {
    case WEIR_TASK_CALL:
    case WEIR_TASK_PULL: return NULL;
    case WEIR_TASK_INPUT: actor->fire = fire_input; return NULL;
    case WEIR_TASK_OUTPUT: actor->fire = fire_output; return NULL;
    case WEIR_TASK_COMPUTE:
    case WEIR_TASK_RELAYOUT: return prepare_kernel(worker, actor, &form.kernel.spec);
    default: return weir_boxer_prepare(runner, actor);
    }
}

weir_error *weir_actor_prepare(weir_worker *worker, weir_actor *actor) {
    // A backend copies what it needs of a spec; the host's kernels keep theirs.
    const weir_ids *nodes = &actor->task->nodes;
    bool kept =
        nodes->count > 0 && worker->runner->plan->job->nodes.at[nodes->at[0]].op->host_kernel;
    weir_arena arena = {0};
    weir_error *error = prepare(kept ? &worker->runner->arena : &arena, worker, actor);
    weir_arena_free(&arena);
    return error;
}
