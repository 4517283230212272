#include "core/runtime/observer.h"

#include <string.h>

#include "core/plan/breakpoint.h"

// A variable that a stream reads. No other stream updates it.
typedef struct {
    const weir_actor *reader;
    int32_t operand;
    uint64_t seen_version; // that the trace has stats of, for this graph
} watched_variable;

typedef struct {
    WEIR_VEC(watched_variable) variables;
    char *staging; // for its largest tensor, unless the host can read the device's memory
    size_t staging_bytes;
    bool harm;
} stream_notes;

struct weir_observer {
    bool keeps_values;
    stream_notes *streams;
    weir_id *watches;         // for each value that is a variable: its place in its stream's list
    uint64_t *input_versions; // for each task: of the input that it last kept
    int64_t *epochs;          // beside the ring of calls
};

static const weir_register *operand_of(const weir_runner *runner, const weir_actor *actor,
                                       int32_t operand) {
    return &runner->plan->registers.at[actor->operands.at[operand]];
}

static stream_notes *notes_of(const weir_worker *worker) {
    return &worker->runner->observer->streams[worker - worker->runner->workers];
}

static weir_error *watch_actor(weir_runner *runner, weir_observer *observer,
                               const weir_actor *actor, bool *watched) {
    stream_notes *notes = &observer->streams[actor->task->stream];
    for (int32_t i = 0; i < actor->operands.count; i++) {
        const weir_register *reg = operand_of(runner, actor, i);
        size_t bytes = weir_meta_bytes(&reg->meta);
        notes->staging_bytes = bytes > notes->staging_bytes ? bytes : notes->staging_bytes;
        if (reg->kind != WEIR_REGISTER_VARIABLE || watched[reg->value])
            continue;
        watched[reg->value] = true;
        observer->watches[reg->value] = notes->variables.count;
        WEIR_PUSH(&runner->arena, notes->variables, (watched_variable){actor, i});
    }
    return NULL;
}

static weir_error *keep_setup(weir_runner *runner, weir_arena *arena) {
    const weir_plan *plan = runner->plan;
    weir_recording *recording = runner->recording;
    int64_t *serials = NULL, *by_value = NULL;
    WEIR_ALLOC(arena, by_value, plan->job->values.count);
    WEIR_ALLOC(arena, serials, plan->job->variables.count);
    for (weir_id id = 0; id < plan->registers.count; id++) {
        if (plan->registers.at[id].kind != WEIR_REGISTER_VARIABLE)
            continue;
        weir_storage_history *history = &runner->cells[id].variable->history;
        if (history->serial == 0)
            history->serial = ++recording->storages;
        by_value[plan->registers.at[id].value] = history->serial;
    }
    for (int32_t i = 0; i < plan->job->variables.count; i++)
        serials[i] = by_value[plan->job->variables.at[i].value];
    const char *choices = "";
    if (runner->device->backend->list_choices)
        WEIR_TRY(runner->device->backend->list_choices(runner->device, arena, &choices));
    weir_lane *lane = runner->caller->lane;
    runner->sink->keep(lane, &(weir_kept_event){.kind = WEIR_KEPT_BINDINGS},
                       (weir_bytes){(const uint8_t *)serials,
                                    (size_t)plan->job->variables.count * sizeof *serials});
    runner->sink->keep(lane, &(weir_kept_event){.kind = WEIR_KEPT_CHOICES},
                       (weir_bytes){(const uint8_t *)choices, strlen(choices)});
    runner->sink->keep(
        lane, &(weir_kept_event){.kind = WEIR_KEPT_THREADS},
        (weir_bytes){(const uint8_t *)&recording->threads, sizeof recording->threads});
    return NULL;
}

static weir_error *attach(weir_runner *runner, weir_arena *scratch) {
    const weir_plan *plan = runner->plan;
    weir_observer *observer = NULL;
    bool *watched = NULL;
    WEIR_ALLOC(scratch, watched, plan->job->values.count);
    WEIR_ALLOC(&runner->arena, observer, 1);
    WEIR_ALLOC(&runner->arena, observer->streams, plan->streams.count);
    WEIR_ALLOC(&runner->arena, observer->watches, plan->job->values.count);
    WEIR_ALLOC(&runner->arena, observer->input_versions, plan->tasks.count);
    WEIR_ALLOC(&runner->arena, observer->epochs, runner->call_capacity);
    for (weir_id id = 0; id < plan->streams.count; id++) {
        WEIR_EACH (const weir_turn, turn, runner->workers[id].turns)
            WEIR_TRY(watch_actor(runner, observer, turn->actor, watched));
        if (!runner->device->backend->host_memory)
            WEIR_ALLOC(&runner->staging, observer->streams[id].staging,
                       observer->streams[id].staging_bytes);
    }
    observer->keeps_values = runner->recording->level == WEIR_RECORD_VALUES;
    runner->observer = observer;
    return observer->keeps_values ? keep_setup(runner, scratch) : NULL;
}

weir_error *weir_observer_attach(weir_runner *runner) {
    if (!runner->sink || !runner->sink->measured || !runner->recording ||
        runner->recording->level == WEIR_RECORD_METAS)
        return NULL;
    weir_arena scratch = {0};
    weir_error *error = attach(runner, &scratch);
    weir_arena_free(&scratch);
    return error;
}

void weir_observe_call_locked(weir_runner *runner, int64_t step) {
    if (!runner->observer->keeps_values)
        return;
    weir_recording *recording = runner->recording;
    int64_t number = weir_call_record(runner, step)->number;
    if (runner->shared && recording->shared_calls++ % recording->snapshot_every == 0)
        recording->epoch = recording->shared_epoch = number;
    else if (recording->epoch == 0 ||
             (!runner->shared && number - recording->epoch >= recording->snapshot_every))
        recording->epoch = number;
    recording->last_shared_call = runner->shared ? number : recording->last_shared_call;
    runner->observer->epochs[step % runner->call_capacity] = recording->epoch;
    // A shared call needs the other ranks, whose snapshots agree only at a shared epoch.
    int64_t origin = recording->last_shared_call >= recording->epoch ? recording->shared_epoch
                                                                     : recording->epoch;
    runner->sink->called(runner->caller->lane,
                         &(weir_call_event){step, step + runner->step_offset, number, origin});
}

// Points `out` at the bytes in host memory, until the stream next asks.
static weir_error *on_host(weir_worker *worker, const weir_register *reg, const void *data,
                           weir_bytes *out) {
    const weir_backend *backend = worker->runner->device->backend;
    char *staging = notes_of(worker)->staging;
    *out = (weir_bytes){staging ? (const void *)staging : data, weir_meta_bytes(&reg->meta)};
    if (staging && out->size > 0)
        WEIR_TRY(backend->copy(worker->queue, staging, data, out->size, WEIR_DEVICE_TO_HOST));
    return weir_queue_finish(backend, worker->queue);
}

static weir_error *measure(weir_worker *worker, const weir_register *reg, const void *data,
                           weir_stats_event *event) {
    const weir_runner *runner = worker->runner;
    weir_bytes bytes;
    if (runner->device->backend->measure && weir_meta_elements(&reg->meta) > 0) {
        WEIR_TRY(runner->device->backend->measure(worker->queue, &reg->meta, reg->layout, data,
                                                  &event->stats));
    } else {
        WEIR_TRY(on_host(worker, reg, data, &bytes));
        event->stats = weir_stats_of(&reg->meta, reg->layout, bytes.data);
    }
    event->value = reg->value;
    runner->sink->measured(worker->lane, event);
    return NULL;
}

static weir_error *keep(weir_worker *worker, const weir_register *reg, const void *data,
                        weir_kept_event event) {
    weir_bytes bytes;
    WEIR_TRY(on_host(worker, reg, data, &bytes));
    event.call = weir_call_record(worker->runner, event.step)->number;
    worker->runner->sink->keep(worker->lane, &event, bytes);
    return NULL;
}

static weir_error *observe_variable(weir_worker *worker, watched_variable *watch, int64_t step) {
    const weir_runner *runner = worker->runner;
    const weir_register *reg = operand_of(runner, watch->reader, watch->operand);
    weir_storage *storage = runner->cells[watch->reader->operands.at[watch->operand]].variable;
    uint64_t version = atomic_load(&storage->version);
    if (version != watch->seen_version)
        WEIR_TRY(measure(worker, reg, storage->data,
                         &(weir_stats_event){step, watch->reader->origin, 0, watch->operand}));
    watch->seen_version = version;
    if (!runner->observer->keeps_values)
        return NULL;
    weir_storage_history *history = &storage->history;
    int64_t epoch = runner->observer->epochs[step % runner->call_capacity];
    bool due = version != history->repeat_version ||
               (epoch != history->epoch && version != history->kept_version);
    history->epoch = epoch;
    if (!due)
        return NULL;
    history->kept_version = history->repeat_version = version;
    return keep(worker, reg, storage->data,
                (weir_kept_event){step, 0, history->serial, WEIR_KEPT_VARIABLE});
}

weir_error *weir_observe_step(weir_worker *worker, int64_t step) {
    WEIR_EACH (watched_variable, watch, notes_of(worker)->variables)
        WEIR_TRY(observe_variable(worker, watch, step));
    return NULL;
}

// The graph's own update is no reason to measure or keep the variable again.
static void note_update(weir_worker *worker, const weir_register *reg, weir_storage *storage) {
    const weir_runner *runner = worker->runner;
    weir_id watch = runner->observer->watches[runner->plan->job->values.at[reg->value].replaces];
    storage->history.repeat_version = atomic_load(&storage->version);
    if (watch < notes_of(worker)->variables.count)
        notes_of(worker)->variables.at[watch].seen_version = storage->history.repeat_version;
}

static weir_error *keep_output(weir_worker *worker, const weir_actor *actor, int32_t operand,
                               const weir_firing_event *firing) {
    const weir_runner *runner = worker->runner;
    const weir_register *reg = operand_of(runner, actor, operand);
    if (actor->task->kind == WEIR_TASK_INPUT) {
        uint64_t *kept = &runner->observer->input_versions[actor - runner->actors];
        uint64_t version =
            atomic_load(&weir_call_record(runner, firing->step)->ports[actor->port]->version);
        if (version == *kept)
            return NULL;
        *kept = version;
    } else if (!actor->host_spec) {
        return NULL;
    }
    return keep(worker, reg, actor->views[operand].data,
                (weir_kept_event){firing->step, 0, reg->value,
                                  actor->host_spec ? WEIR_KEPT_RESULT : WEIR_KEPT_INPUT,
                                  firing->micro_batch});
}

bool weir_actor_completes(const weir_runner *runner, const weir_actor *actor, int32_t operand,
                          int64_t number) {
    return (number + 1) * actor->tokens.at[operand] % operand_of(runner, actor, operand)->grain ==
           0;
}

weir_error *weir_observe_firing(weir_worker *worker, const weir_actor *actor,
                                const weir_firing_event *firing) {
    const weir_runner *runner = worker->runner;
    stream_notes *notes = notes_of(worker);
    notes->harm = false;
    // Another layout of a tensor has the same stats.
    if (actor->task->kind == WEIR_TASK_RELAYOUT)
        return NULL;
    for (int32_t i = actor->input_count; i < actor->operands.count; i++) {
        const weir_register *reg = operand_of(runner, actor, i);
        if (reg->value == WEIR_NONE || !weir_actor_completes(runner, actor, i, actor->begun))
            continue;
        weir_stats_event event = {firing->step, firing->task, firing->micro_batch, i};
        WEIR_TRY(measure(worker, reg, actor->views[i].data, &event));
        notes->harm |= weir_stats_harmful(&event.stats);
        if (reg->kind == WEIR_REGISTER_UPDATE)
            note_update(worker, reg, runner->cells[actor->operands.at[i]].variable);
        if (runner->observer->keeps_values)
            WEIR_TRY(keep_output(worker, actor, i, firing));
    }
    return NULL;
}

bool weir_observed_harm(const weir_worker *worker) {
    return worker->runner->observer && notes_of(worker)->harm;
}
