// Work that the host does on a plan's tensors. Those on a device are staged through host memory.
#include "core/plan/host.h"

#include "core/runtime/actors.h"

static size_t operand_bytes(const weir_runner *runner, const weir_actor *actor, int32_t index) {
    return weir_meta_bytes(&runner->plan->registers.at[actor->operands.at[index]].meta);
}

weir_error *weir_actor_prepare_hosts(weir_runner *runner, weir_actor *actor) {
    WEIR_ALLOC(&runner->arena, actor->hosts, actor->operands.count);
    for (int32_t i = 0; !runner->device->backend->host_memory && i < actor->operands.count; i++)
        WEIR_ALLOC(&runner->staging, actor->hosts[i], operand_bytes(runner, actor, i));
    return NULL;
}

// Copies operands `first` to `end` - 1 between the device and their host buffers, and waits.
static weir_error *stage(weir_worker *worker, const weir_actor *actor, int32_t first, int32_t end,
                         weir_copy_direction direction) {
    const weir_backend *backend = worker->runner->device->backend;
    for (int32_t i = first; i < end; i++) {
        size_t bytes = operand_bytes(worker->runner, actor, i);
        void *host = actor->hosts[i], *device = actor->views[i].data;
        if (bytes > 0)
            WEIR_TRY(backend->copy(worker->queue, direction == WEIR_DEVICE_TO_HOST ? host : device,
                                   direction == WEIR_DEVICE_TO_HOST ? device : host, bytes,
                                   direction));
    }
    return first < end ? weir_queue_finish(backend, worker->queue) : NULL;
}

weir_error *weir_actor_fetch_inputs(weir_worker *worker, weir_actor *actor) {
    if (!worker->runner->device->backend->host_memory)
        return stage(worker, actor, 0, actor->input_count, WEIR_DEVICE_TO_HOST);
    for (int32_t i = 0; i < actor->operands.count; i++)
        actor->hosts[i] = actor->views[i].data;
    return NULL;
}

weir_error *weir_actor_store_outputs(weir_worker *worker, const weir_actor *actor) {
    if (worker->runner->device->backend->host_memory)
        return NULL;
    return stage(worker, actor, actor->input_count, actor->operands.count, WEIR_HOST_TO_DEVICE);
}

weir_error *weir_fire_host_kernel(weir_worker *worker, weir_actor *actor,
                                  const weir_firing_event *firing) {
    const weir_runner *runner = worker->runner;
    const weir_op *op = actor->host_spec->stages[0].op;
    WEIR_TRY(weir_actor_fetch_inputs(worker, actor));
    WEIR_TRY(op->host_kernel(op, &(weir_host_call){actor->host_spec, actor->hosts,
                                                   firing->step + runner->step_offset,
                                                   firing->micro_batch, runner->rank->id}));
    return weir_actor_store_outputs(worker, actor);
}
