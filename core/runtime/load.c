// Builds a runner from a rank's part of a plan. All allocation and tuning happens here, so that a
// steady step does neither.
#include <stdlib.h>
#include <string.h>

#include "core/base/thread.h"
#include "core/plan/runnable.h"
#include "core/runtime/boxer.h"
#include "core/runtime/observer.h"
#include "core/runtime/routines.h"
#include "core/runtime/tap.h"

static weir_error *bind_variable(weir_runner *runner, const weir_register *reg, weir_cell *cell,
                                 weir_storage *const *storage_of_value) {
    weir_storage *storage = storage_of_value[reg->kind == WEIR_REGISTER_UPDATE
                                                 ? runner->plan->job->values.at[reg->value].replaces
                                                 : reg->value];
    WEIR_PUSH(&runner->arena, runner->variables, storage);
    cell->variable = weir_storage_retain(storage);
    if (reg->kind == WEIR_REGISTER_UPDATE)
        WEIR_PUSH(&runner->arena, runner->updated, storage);
    return NULL;
}

static weir_error *make_cells(weir_runner *runner, weir_storage *const *variables) {
    const weir_plan *plan = runner->plan;
    weir_storage **storage_of_value = NULL;
    WEIR_ALLOC(&runner->arena, storage_of_value, plan->job->values.count);
    for (int32_t i = 0; i < plan->job->variables.count; i++)
        storage_of_value[plan->job->variables.at[i].value] = variables[i];
    WEIR_ALLOC(&runner->arena, runner->cells, plan->registers.count);
    for (weir_id id = 0; id < plan->registers.count; id++) {
        const weir_register *reg = &plan->registers.at[id];
        weir_cell *cell = &runner->cells[id];
        if (weir_register_is_variable(reg))
            WEIR_TRY(bind_variable(runner, reg, cell, storage_of_value));
        if (reg->kind != WEIR_REGISTER_DATA)
            continue;
        *cell = (weir_cell){
            .stride = weir_register_slot_bytes(reg), .slots = reg->slots, .grain = reg->grain};
        WEIR_ALLOC(&runner->arena, cell->headers, reg->slots);
        for (int32_t slot = 0; slot < reg->slots; slot++)
            cell->headers[slot] = reg->meta;
    }
    return NULL;
}

static weir_error *make_actor(weir_runner *runner, weir_id id, const weir_reports *reports) {
    weir_actor *actor = &runner->actors[id];
    actor->task = &runner->plan->tasks.at[id];
    actor->origin = runner->part->tasks.at[id];
    for (int32_t i = 0; reports && i < reports[id].count; i++)
        WEIR_PUSH(&runner->arena, actor->watches,
                  (weir_watch){reports[id].at[i], WEIR_UNKNOWN_META});
    return weir_actor_prepare(&runner->workers[actor->task->stream], actor);
}

static weir_error *make_actors(weir_runner *runner) {
    weir_reports *reports = NULL;
    if (runner->sink)
        WEIR_TRY(weir_plan_reports(&runner->arena, runner->plan, &reports));
    for (weir_id id = 0; id < runner->plan->tasks.count; id++)
        WEIR_TRY(weir_invalid_plan(runner->plan, runner->rank->id, &runner->plan->tasks.at[id],
                                   make_actor(runner, id, reports)));
    return NULL;
}

typedef struct {
    weir_worker *worker;
    weir_turn *turn;
    const int64_t *earlier; // for each task, its firings earlier in the step
    weir_error *error;
} guarding;

static bool is_device_work(const weir_actor *actor) {
    return !actor->hosts && actor->task->kind != WEIR_TASK_CALL &&
           actor->task->kind != WEIR_TASK_PULL;
}

static weir_error *add_guard(const guarding *work, const weir_condition *condition) {
    weir_runner *runner = work->worker->runner;
    const weir_task *own = work->turn->actor->task;
    weir_id id = condition->need.task;
    weir_actor *other = id == WEIR_NONE ? NULL : &runner->actors[id];
    bool same_stream = other && other->task->stream == own->stream;
    // With equal rates, what the stream's order ensures in the first step it ensures in all.
    if (same_stream &&
        other->task->firings_per_step * condition->supplied ==
            own->firings_per_step * condition->taken &&
        weir_condition_holds(condition, work->earlier[id],
                             work->earlier[own - runner->plan->tasks.at]))
        return NULL;
    bool on_device = other && !same_stream && runner->device->backend->follow && !runner->tap &&
                     is_device_work(work->turn->actor) && is_device_work(other);
    if (on_device && !other->fences)
        WEIR_ALLOC(&runner->arena, other->fences, WEIR_KEPT_FENCES);
    WEIR_PUSH(&runner->arena, work->turn->guards, (weir_guard){*condition, other, on_device});
    if (other && !same_stream &&
        (other->watchers.count == 0 ||
         other->watchers.at[other->watchers.count - 1] != work->worker))
        WEIR_PUSH(&runner->arena, other->watchers, work->worker);
    return NULL;
}

static bool visit_condition(const weir_condition *condition, void *data) {
    guarding *work = data;
    work->error = add_guard(work, condition);
    return !work->error;
}

static weir_error *make_turns(weir_runner *runner) {
    const weir_plan *plan = runner->plan;
    int64_t *earlier = NULL;
    WEIR_ALLOC(&runner->arena, earlier, plan->tasks.count);
    for (weir_id id = 0; id < plan->streams.count; id++) {
        weir_worker *worker = &runner->workers[id];
        WEIR_EACH (const weir_firing, firing, plan->streams.at[id].firings) {
            weir_turn turn = {&runner->actors[firing->task], firing->micro_batch};
            guarding work = {worker, &turn, earlier, NULL};
            weir_task_conditions(plan, firing->task, visit_condition, &work);
            WEIR_TRY(work.error);
            WEIR_PUSH(&runner->arena, worker->turns, turn);
            earlier[firing->task]++;
            if (turn.actor->task->kind == WEIR_TASK_CALL)
                runner->caller = worker;
        }
    }
    runner->caller->signal = &runner->rank->changed;
    return NULL;
}

static size_t aligned(size_t bytes) {
    return (bytes + WEIR_ALIGNMENT - 1) / WEIR_ALIGNMENT * WEIR_ALIGNMENT;
}

// One allocation holds the registers and then each stream's workspace.
static weir_error *allocate_memory(weir_runner *runner) {
    const weir_plan *plan = runner->plan;
    size_t used = (size_t)plan->memory_bytes[runner->rank->id], total = used;
    for (weir_id id = 0; id < plan->streams.count; id++)
        total += aligned(runner->workers[id].workspace_bytes);
    if (total == 0)
        return NULL;
    void *memory = NULL;
    WEIR_TRY(weir_wrap(runner->device->backend->alloc(runner->device, total, &memory),
                       "the memory of `%s`", plan->job->name));
    runner->memory = memory;
    for (weir_id id = 0; id < plan->registers.count; id++)
        if (plan->registers.at[id].kind == WEIR_REGISTER_DATA)
            runner->cells[id].data = runner->memory + plan->registers.at[id].offset;
    for (weir_id id = 0; id < plan->streams.count; id++) {
        runner->workers[id].workspace = runner->memory + used;
        used += aligned(runner->workers[id].workspace_bytes);
    }
    return NULL;
}

static weir_error *make_call_ring(weir_runner *runner) {
    const weir_job *job = runner->plan->job;
    weir_storage **ports = NULL;
    runner->port_count = job->inputs.count + job->outputs.count;
    WEIR_ALLOC(&runner->arena, ports, (size_t)runner->call_capacity * (size_t)runner->port_count);
    WEIR_ALLOC(&runner->arena, runner->calls, runner->call_capacity);
    for (int32_t i = 0; i < runner->call_capacity; i++)
        runner->calls[i].ports = ports + (size_t)i * (size_t)runner->port_count;
    return NULL;
}

static weir_error *equip_worker(weir_runner *runner, weir_id id) {
    weir_worker *worker = &runner->workers[id];
    const weir_backend *backend = runner->device->backend;
    if (runner->sink)
        WEIR_TRY(runner->sink->open_lane(runner->sink, runner->key, runner->rank->id,
                                         runner->part->streams.at[id], &worker->lane));
    if (worker == runner->caller)
        return NULL;
    WEIR_TRY(backend->open_queue(runner->device, &worker->queue));
    worker->has_queue = true;
    if (backend->fence)
        WEIR_ALLOC(&runner->arena, worker->flights, WEIR_MAX_FENCES);
    return NULL;
}

static weir_error *start_worker(weir_worker *worker) {
    if (worker == worker->runner->caller)
        return NULL;
    WEIR_TRY(weir_routines_find(worker));
    WEIR_TRY(weir_thread_start("weir stream", weir_worker_main, worker, &worker->thread));
    worker->started = true;
    return NULL;
}

// Every rank loads shared plans in the same order, so they all number the channels alike.
static weir_error *take_channels(weir_runner *runner) {
    weir_rank *rank = runner->rank;
    if (runner->part->meeting_count > rank->comm->channels - rank->channels_used)
        return weir_fail(WEIR_LIMIT, "the plans have more transfers than the transport's %d tags",
                         rank->comm->channels);
    runner->first_channel = rank->channels_used;
    rank->channels_used += runner->shared ? runner->part->meeting_count : 0;
    return NULL;
}

static weir_error *load(weir_runner *runner, weir_storage *const *variables) {
    const weir_plan *plan = runner->plan;
    WEIR_TRY(weir_job_check_runnable(plan->job));
    WEIR_TRY(weir_verify_frame(plan, &(int32_t){runner->rank->id}));
    runner->call_capacity = weir_call_capacity(plan);
    WEIR_TRY(take_channels(runner));
    WEIR_ALLOC(&runner->arena, runner->actors, plan->tasks.count);
    WEIR_ALLOC(&runner->arena, runner->workers, plan->streams.count);
    for (weir_worker *worker = runner->workers; worker < runner->workers + plan->streams.count;
         worker++) {
        worker->runner = runner;
        worker->signal = &worker->own_signal;
        weir_cond_init(&worker->own_signal);
    }
    WEIR_TRY(make_cells(runner, variables));
    WEIR_TRY(make_actors(runner));
    WEIR_TRY(weir_circles_connect(runner));
    WEIR_TRY(make_turns(runner));
    WEIR_TRY(make_call_ring(runner));
    WEIR_TRY(allocate_memory(runner));
    for (weir_id id = 0; id < plan->streams.count; id++)
        WEIR_TRY(equip_worker(runner, id));
    WEIR_TRY(weir_circles_rehearse(runner));
    WEIR_TRY(weir_observer_attach(runner));
    for (weir_id id = 0; id < plan->streams.count; id++)
        WEIR_TRY(start_worker(&runner->workers[id]));
    runner->loaded = true;

    weir_rank *rank = runner->rank;
    pthread_mutex_lock(&rank->lock);
    weir_runner **link = &rank->runners;
    while (*link)
        link = &(*link)->next;
    *link = runner;
    pthread_mutex_unlock(&rank->lock);
    return NULL;
}

weir_error *weir_runner_load(weir_rank *rank, const weir_runner_params *params, weir_runner **out) {
    weir_runner *runner = calloc(1, sizeof *runner);
    WEIR_NEED(runner);
    runner->rank = rank;
    runner->key = params->key;
    runner->part = params->part;
    runner->plan = params->part->plan;
    runner->whole = params->whole;
    runner->shared = params->shared;
    runner->connects = params->shared && !params->one_by_one;
    runner->device = params->device;
    runner->sink = rank->sink;
    runner->recording = params->recording;
    runner->tap = params->tap;
    weir_error *error =
        weir_invalid_plan(runner->plan, rank->id, NULL, load(runner, params->variables));
    if (error)
        weir_runner_destroy(runner);
    else
        *out = runner;
    return error;
}

int64_t weir_runner_training_step(const weir_runner *runner) {
    return runner->called + runner->step_offset;
}

weir_error *weir_runner_set_training_step(weir_runner *runner, int64_t step) {
    WEIR_TRY(weir_rank_wait(runner->rank, runner->last_call));
    runner->step_offset = step - runner->called;
    return NULL;
}

static int32_t worker_count(const weir_runner *runner) {
    return runner->workers ? runner->plan->streams.count : 0;
}

void weir_runner_halt_locked(weir_runner *runner) {
    atomic_store(&runner->halted, true);
    if (runner->tap && runner->tap->halted)
        runner->tap->halted(runner->tap);
    for (weir_id id = 0; id < worker_count(runner); id++)
        pthread_cond_broadcast(runner->workers[id].signal);
}

static void stop_workers(weir_runner *runner) {
    pthread_mutex_lock(&runner->rank->lock);
    weir_runner_halt_locked(runner);
    pthread_mutex_unlock(&runner->rank->lock);
    for (weir_id id = 0; id < worker_count(runner); id++)
        if (runner->workers[id].started)
            pthread_join(runner->workers[id].thread, NULL);
    // A queue cannot close while its work waits for a rank that has stopped.
    weir_circles_disconnect(runner, !runner->loaded || atomic_load(&runner->rank->stopped));
    for (weir_id id = 0; id < worker_count(runner); id++) {
        weir_worker *worker = &runner->workers[id];
        weir_routines_discard(worker);
        if (worker->has_queue)
            runner->device->backend->close_queue(worker->queue);
        worker->started = worker->has_queue = false;
    }
    // Another graph's pull may release a call of this one, which writes to the caller's lane.
    pthread_mutex_lock(&runner->rank->lock);
    for (weir_id id = 0; id < worker_count(runner); id++) {
        if (runner->workers[id].lane)
            runner->sink->close_lane(runner->workers[id].lane);
        runner->workers[id].lane = NULL;
    }
    pthread_mutex_unlock(&runner->rank->lock);
}

void weir_runner_unload(weir_runner *runner) {
    stop_workers(runner);
    for (weir_id id = 0; runner->actors && id < runner->plan->tasks.count; id++) {
        if (runner->actors[id].kernel)
            runner->device->backend->discard(runner->device, runner->actors[id].kernel);
        runner->actors[id].kernel = NULL;
    }
    for (int32_t i = 0; runner->calls && i < runner->call_capacity; i++)
        for (int32_t port = 0; port < runner->port_count; port++) {
            weir_storage_release(runner->calls[i].ports[port]);
            runner->calls[i].ports[port] = NULL;
        }
    WEIR_EACH (weir_storage *, variable, runner->variables)
        weir_storage_release(*variable);
    runner->variables.count = runner->updated.count = 0;
    if (runner->memory)
        runner->device->backend->release(runner->device, runner->memory);
    runner->memory = NULL;
    weir_arena_free(&runner->staging);
}

void weir_runner_destroy(weir_runner *runner) {
    if (!runner)
        return;
    weir_runner_unload(runner);
    weir_rank *rank = runner->rank;
    pthread_mutex_lock(&rank->lock);
    weir_runner **link = &rank->runners;
    while (*link && *link != runner)
        link = &(*link)->next;
    if (*link)
        *link = runner->next;
    if (rank->last_called == runner)
        rank->last_called = NULL;
    pthread_mutex_unlock(&rank->lock);
    for (weir_id id = 0; id < worker_count(runner); id++)
        pthread_cond_destroy(&runner->workers[id].own_signal);
    weir_arena_free(&runner->arena);
    free(runner);
}
