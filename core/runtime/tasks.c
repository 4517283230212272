// What kernels, inputs and outputs do when they fire, and the checks that make that safe.
#include "core/plan/spec.h"
#include "core/runtime/actors.h"

static weir_error *fire_kernel(weir_worker *worker, weir_actor *actor,
                               const weir_firing_event *firing) {
    weir_launch_args args = {actor->views, actor->views + actor->input_count, worker->workspace,
                             firing->step + worker->runner->step_offset, firing->micro_batch};
    return worker->runner->device->backend->launch(worker->queue, actor->kernel, &args);
}

static weir_error *fire_update(weir_worker *worker, weir_actor *actor,
                               const weir_firing_event *firing) {
    weir_runner *runner = worker->runner;
    for (int32_t i = actor->input_count; i < actor->operands.count; i++)
        if (runner->cells[actor->operands.at[i]].variable)
            weir_storage_touch(runner->rank, runner->cells[actor->operands.at[i]].variable);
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

static const weir_register *operand(const weir_runner *runner, const weir_actor *actor,
                                    int32_t index) {
    return &runner->plan->registers.at[actor->operands.at[index]];
}

static weir_error *check_counts(const weir_actor *actor, int32_t inputs, int32_t outputs) {
    if (actor->input_count == inputs && actor->operands.count == inputs + outputs)
        return NULL;
    return weir_fail(WEIR_INVALID, "it must read %d tensor%s and write %d, not %d and %d", inputs,
                     weir_plural(inputs), outputs, actor->input_count,
                     actor->operands.count - actor->input_count);
}

static weir_error *check_meta(const weir_register *reg, const weir_meta *needed) {
    if (weir_same_meta(&reg->meta, needed))
        return NULL;
    return weir_fail(WEIR_INVALID, "`%s` holds %s where %s is needed", reg->name,
                     weir_meta_label(&reg->meta).chars, weir_meta_label(needed).chars);
}

static weir_error *prepare_port(weir_runner *runner, weir_actor *actor) {
    const weir_job *job = runner->plan->job;
    bool input = actor->task->kind == WEIR_TASK_INPUT;
    const weir_ports *ports = input ? &job->inputs : &job->outputs;
    WEIR_TRY(check_counts(actor, !input, input));
    weir_id port = 0;
    while (port < ports->count &&
           (actor->task->nodes.count != 1 || ports->at[port].node != actor->task->nodes.at[0]))
        port++;
    if (port == ports->count)
        return weir_fail(WEIR_INVALID, "its op is not an %s", input ? "input" : "output");
    const weir_value *value = &job->values.at[ports->at[port].value];
    const weir_placement *placement = &job->placements.at[value->placement];
    int32_t index = weir_placement_index(placement, runner->rank->id);
    if (index == WEIR_NONE)
        return weir_fail(WEIR_INVALID, "this rank holds no piece of `%s`", value->name);
    weir_region piece = weir_piece(&value->meta, placement, value->sbp, index);
    WEIR_TRY(check_meta(operand(runner, actor, 0), &piece.meta));
    if (operand(runner, actor, 0)->layout != WEIR_LAYOUT_PLAIN)
        return weir_fail(WEIR_INVALID, "the caller's tensors have the plain layout");
    actor->port = input ? port : job->inputs.count + port;
    actor->fire = input ? fire_input : fire_output;
    return NULL;
}

static weir_error *compute_spec(weir_arena *arena, const weir_runner *runner, const weir_task *task,
                                weir_kernel_spec *out) {
    const weir_job *job = runner->plan->job;
    if (task->nodes.count == 0 || !job->nodes.at[task->nodes.at[0]].op->infer)
        return weir_fail(WEIR_INVALID, "it has no op to compute");
    for (int32_t i = 1; i < task->nodes.count; i++)
        if (!weir_nodes_chain(job, task->nodes.at[i - 1], task->nodes.at[i]))
            return weir_fail(WEIR_INVALID, "`%s` cannot be fused after `%s`",
                             job->nodes.at[task->nodes.at[i]].name,
                             job->nodes.at[task->nodes.at[i - 1]].name);
    weir_node_kernel kernel;
    WEIR_TRY(weir_node_kernel_init(arena, job, task->nodes, &kernel));
    if (!weir_node_kernel_fit(&kernel, job, runner->rank->id))
        return weir_fail(WEIR_INVALID, "its op is not placed on this rank");
    *out = kernel.spec;
    return NULL;
}

static weir_error *prepare_host_kernel(weir_runner *runner, weir_actor *actor,
                                       const weir_kernel_spec *spec) {
    for (int32_t i = 0; i < actor->operands.count; i++)
        if (operand(runner, actor, i)->layout != WEIR_LAYOUT_PLAIN)
            return weir_fail(WEIR_INVALID, "a program's own op needs the plain layout");
    WEIR_NEED(actor->host_spec = weir_arena_copy(&runner->arena, spec, 1, sizeof *spec));
    actor->fire = weir_fire_host_kernel;
    return weir_actor_prepare_hosts(runner, actor);
}

// Only the op that updates a variable may write into it.
static weir_error *check_updates(const weir_runner *runner, const weir_actor *actor) {
    const weir_job *job = runner->plan->job;
    const weir_task *task = actor->task;
    const weir_node *node = task->kind == WEIR_TASK_COMPUTE && task->nodes.count > 0
                                ? &job->nodes.at[task->nodes.at[0]]
                                : NULL;
    for (int32_t i = 0; i < actor->operands.count - actor->input_count; i++) {
        const weir_register *reg = operand(runner, actor, actor->input_count + i);
        bool updates = node && i < node->op->updates;
        if (updates != (reg->kind == WEIR_REGISTER_UPDATE) ||
            (updates && reg->value != node->outputs.at[i]))
            return weir_fail(WEIR_INVALID, "`%s` must %sbe the update of a variable", reg->name,
                             updates ? "" : "not ");
    }
    return NULL;
}

static weir_error *prepare_kernel(weir_arena *arena, weir_worker *worker, weir_actor *actor) {
    weir_runner *runner = worker->runner;
    weir_kernel_spec spec;
    if (actor->task->kind == WEIR_TASK_COMPUTE) {
        WEIR_TRY(compute_spec(arena, runner, actor->task, &spec));
    } else {
        WEIR_TRY(check_counts(actor, 1, 1));
        WEIR_TRY(weir_relayout_spec(arena, &operand(runner, actor, 0)->meta, &spec));
    }
    WEIR_TRY(check_counts(actor, spec.input_count, spec.output_count));
    for (int32_t i = 0; i < actor->operands.count; i++) {
        const weir_register *reg = operand(runner, actor, i);
        weir_operand *needed =
            i < spec.input_count ? &spec.inputs[i] : &spec.outputs[i - spec.input_count];
        WEIR_TRY(check_meta(reg, &needed->meta));
        needed->layout = reg->layout;
        needed->variable = i < spec.input_count && weir_register_is_variable(reg);
    }
    const weir_op *op = spec.stages[0].op;
    if (op->host_kernel)
        return prepare_host_kernel(runner, actor, &spec);
    if (weir_spec_is_empty(&spec))
        return NULL;
    size_t workspace = 0;
    WEIR_TRY(runner->device->backend->prepare(runner->device, &spec, &actor->kernel, &workspace));
    worker->workspace_bytes =
        workspace > worker->workspace_bytes ? workspace : worker->workspace_bytes;
    actor->fire = op->updates > 0 ? fire_update : fire_kernel;
    return NULL;
}

static int64_t end_of(const weir_register *reg) {
    return reg->offset + weir_register_bytes(reg);
}

// A kernel may write exactly over an input. Any other overlap makes a copy undefined.
static weir_error *check_apart(const weir_runner *runner, const weir_actor *actor) {
    for (int32_t i = actor->input_count; i < actor->operands.count; i++)
        for (int32_t k = 0; k < i; k++) {
            const weir_register *to = operand(runner, actor, i), *other = operand(runner, actor, k);
            if (to == other || weir_register_slot_bytes(to) == 0 ||
                weir_register_slot_bytes(other) == 0 || to->offset >= end_of(other) ||
                other->offset >= end_of(to))
                continue;
            bool in_place = actor->task->kind == WEIR_TASK_COMPUTE && k < actor->input_count &&
                            to->offset == other->offset &&
                            weir_layout_bytes(to->layout, &to->meta) ==
                                weir_layout_bytes(other->layout, &other->meta);
            if (!in_place)
                return weir_fail(WEIR_INVALID, "it writes `%s`, whose memory overlaps `%s`",
                                 to->name, other->name);
        }
    return NULL;
}

weir_error *weir_actor_prepare(weir_worker *worker, weir_actor *actor) {
    weir_task_kind kind = actor->task->kind;
    bool meets =
        kind == WEIR_TASK_SEND || kind == WEIR_TASK_RECEIVE || kind == WEIR_TASK_COLLECTIVE;
    if (meets != (actor->task->meeting != WEIR_NONE))
        return weir_fail(WEIR_INVALID, "a %s task %s a meeting", weir_task_kind_name(kind),
                         meets ? "needs" : "cannot have");
    WEIR_TRY(check_apart(worker->runner, actor));
    WEIR_TRY(check_updates(worker->runner, actor));
    if (kind == WEIR_TASK_CALL || kind == WEIR_TASK_PULL)
        return check_counts(actor, 0, 0);
    if (kind == WEIR_TASK_INPUT || kind == WEIR_TASK_OUTPUT)
        return prepare_port(worker->runner, actor);
    if (meets || kind == WEIR_TASK_SLICE)
        return weir_boxer_prepare(worker->runner, actor);
    // A backend copies what it needs of a spec; the host's kernels keep theirs.
    const weir_ids *nodes = &actor->task->nodes;
    bool kept =
        nodes->count > 0 && worker->runner->plan->job->nodes.at[nodes->at[0]].op->host_kernel;
    weir_arena arena = {0};
    weir_error *error = prepare_kernel(kept ? &worker->runner->arena : &arena, worker, actor);
    weir_arena_free(&arena);
    return error;
}
