// A stream's thread: a straight-line loop over its firings. Only a guard that another stream
// decides reads an atomic, and only an actor that another stream watches may wake a thread.
//
// On a device a firing ends when a fence after it is reached. The thread never sleeps with work in
// flight, so what has ended is always known to those who wait for it.
#include <inttypes.h>

#include "core/runtime/flights.h"
#include "core/runtime/observer.h"
#include "core/runtime/routines.h"
#include "core/runtime/tap.h"

bool weir_turn_is_ready(const weir_turn *turn) {
    WEIR_EACH (const weir_guard, guard, turn->guards)
        if (!weir_condition_holds(&guard->condition,
                                  !guard->other
                                      ? 0
                                      : atomic_load(guard->on_device ? &guard->other->launched
                                                                     : &guard->other->ended),
                                  turn->actor->begun))
            return false;
    return true;
}

// A sleeper sets its flag and then reads the count; this does the reverse, so one sees the other.
bool weir_actor_end(weir_actor *actor) {
    int64_t ended = atomic_load_explicit(&actor->ended, memory_order_relaxed) + 1;
    if (actor->watchers.count == 0) {
        atomic_store_explicit(&actor->ended, ended, memory_order_relaxed);
        return false;
    }
    atomic_store(&actor->ended, ended);
    return weir_actor_has_sleepers(actor);
}

bool weir_actor_has_sleepers(const weir_actor *actor) {
    WEIR_EACH (weir_worker *, watcher, actor->watchers)
        if (atomic_load(&(*watcher)->sleeping))
            return true;
    return false;
}

void weir_actor_wake_locked(const weir_actor *actor) {
    WEIR_EACH (weir_worker *, watcher, actor->watchers)
        if (atomic_load(&(*watcher)->sleeping))
            pthread_cond_broadcast((*watcher)->signal);
}

// The slot that holds the register's nth token.
static weir_view view_of(const weir_cell *cell, int64_t token) {
    if (cell->variable)
        return (weir_view){cell->variable->data, &cell->variable->header,
                           atomic_load_explicit(&cell->variable->version, memory_order_relaxed)};
    int64_t slot = cell->slots > 1 ? token / cell->grain % cell->slots : 0;
    return (weir_view){cell->data ? cell->data + slot * cell->stride : NULL, &cell->headers[slot],
                       0};
}

void weir_actor_report(weir_worker *worker, weir_actor *actor, const weir_firing_event *firing) {
    const weir_runner *runner = worker->runner;
    WEIR_EACH (weir_watch, watch, actor->watches) {
        const weir_register *reg = &runner->plan->registers.at[watch->report.reg];
        const weir_meta *header =
            view_of(&runner->cells[watch->report.reg], actor->begun * reg->producer.tokens).header;
        if (weir_same_meta(header, &watch->last))
            continue;
        watch->last = *header;
        const weir_placement *placement = &runner->plan->job->placements.at[reg->placement];
        weir_label where = weir_placement_label(placement);
        weir_label sbp = weir_sbp_label(reg->sbp, placement->mesh_ndim);
        runner->sink->saw_meta(worker->lane,
                               &(weir_meta_event){watch->report.value, firing->micro_batch,
                                                  firing->step, *header, where.chars, sbp.chars});
    }
}

static void end_firing(weir_worker *worker, weir_actor *actor, int64_t sequence) {
    weir_rank *rank = worker->runner->rank;
    bool pulls = actor->task->kind == WEIR_TASK_PULL;
    if (pulls) {
        pthread_mutex_lock(&rank->lock);
        weir_runner_finish_call_locked(worker->runner);
    }
    bool wakes = weir_actor_end(actor);
    // Last, so that the watchdog never sees a firing as ended whose effects are still to come.
    atomic_store_explicit(&worker->ended, sequence + 1, memory_order_release);
    if (wakes && !pulls)
        pthread_mutex_lock(&rank->lock);
    if (wakes)
        weir_actor_wake_locked(actor);
    if (wakes || pulls)
        pthread_mutex_unlock(&rank->lock);
}

void weir_worker_end_firing(weir_worker *worker, int64_t sequence) {
    end_firing(worker, weir_worker_turn(worker, sequence)->actor, sequence);
}

static weir_error *stopped(void) {
    return weir_fail(WEIR_CANCELLED, "the run was stopped");
}

weir_error *weir_worker_blame(weir_worker *worker, int64_t sequence, int64_t count,
                              weir_error *error) {
    if (!error || weir_error_finding(error))
        return error;
    worker->failed = sequence + 1;
    const weir_job *job = worker->runner->plan->job;
    const weir_task *task = weir_worker_turn(worker, sequence)->actor->task;
    weir_label others =
        count > 1 ? weir_label_printf(" or one of the %" PRId64 " tasks before it", count - 1)
                  : (weir_label){""};
    error = weir_wrap(error, "step %" PRId64 " of `%s`, in `%s`%s", sequence / worker->turns.count,
                      job->name, task->name, others.chars);
    return task->nodes.count ? weir_error_at(error, job->nodes.at[task->nodes.at[0]].source)
                             : error;
}

static weir_error *await_turn(weir_worker *worker, const weir_turn *turn, int64_t sequence) {
    WEIR_TRY(weir_flights_fence_all(worker, sequence));
    while (weir_flights_pending(worker) && !weir_turn_is_ready(turn))
        WEIR_TRY(weir_flights_poll(worker));
    weir_rank *rank = worker->runner->rank;
    pthread_mutex_lock(&rank->lock);
    atomic_store(&worker->sleeping, true);
    while (!weir_turn_is_ready(turn) && !weir_worker_is_halted(worker))
        pthread_cond_wait(worker->signal, &rank->lock);
    atomic_store(&worker->sleeping, false);
    pthread_mutex_unlock(&rank->lock);
    return NULL;
}

void weir_actor_set_views(const weir_runner *runner, weir_actor *actor) {
    if (actor->views_change || actor->begun == 0)
        for (int32_t i = 0; i < actor->operands.count; i++)
            actor->views[i] =
                view_of(&runner->cells[actor->operands.at[i]], actor->begun * actor->tokens.at[i]);
}

static weir_error *work_and_watch(weir_worker *worker, weir_actor *actor,
                                  const weir_firing_event *firing) {
    const weir_runner *runner = worker->runner;
    if (runner->tap && runner->tap->began)
        runner->tap->began(runner->tap, firing);
    if (actor->fire)
        WEIR_TRY(actor->fire(worker, actor, firing));
    if (runner->observer)
        WEIR_TRY(weir_observe_firing(worker, actor, firing));
    if (!runner->tap || !runner->tap->fired)
        return NULL;
    WEIR_TRY(weir_queue_finish(runner->device->backend, worker->queue));
    return runner->tap->fired(runner->tap, worker, actor, firing);
}

static weir_error *take_turn(weir_worker *worker, weir_actor *actor, weir_firing_event *firing,
                             bool skip) {
    const weir_runner *runner = worker->runner;
    if (worker->lane) {
        firing->start_ns = weir_now();
        runner->sink->began(worker->lane, firing);
    }
    atomic_store_explicit(&worker->begun, firing->sequence + 1, memory_order_release);
    if (!skip)
        WEIR_TRY(
            weir_worker_blame(worker, firing->sequence, 1, work_and_watch(worker, actor, firing)));
    if (worker->lane)
        weir_actor_report(worker, actor, firing);
    actor->begun++;
    if (worker->flights)
        return weir_flights_launched(worker, firing, 1);
    if (worker->lane)
        runner->sink->ended(worker->lane, firing, weir_now());
    end_firing(worker, actor, firing->sequence);
    return NULL;
}

// With an observer or a tap, which need the device idle between firings.
static weir_error *take_watched_turn(weir_worker *worker, const weir_turn *turn,
                                     weir_firing_event *firing) {
    weir_tap *tap = worker->runner->tap;
    bool skip = false;
    if (worker->runner->observer && turn == worker->turns.at)
        WEIR_TRY(weir_observe_step(worker, firing->step));
    if (tap)
        WEIR_TRY(tap->before(tap, worker, turn->actor, firing, &skip));
    if (weir_worker_is_halted(worker))
        return stopped();
    WEIR_TRY(take_turn(worker, turn->actor, firing, skip));
    WEIR_TRY(weir_flights_drain(worker, firing->sequence + 1));
    if (tap && tap->ended)
        tap->ended(tap, worker, firing);
    return NULL;
}

// Launches the turn's firing, or the whole routine that starts there, and sets `count` to how many.
static weir_error *take_next(weir_worker *worker, const weir_turn *turn, int64_t step,
                             int64_t sequence, int32_t *count) {
    const weir_runner *runner = worker->runner;
    if (worker->flights)
        WEIR_TRY(
            weir_worker_blame(worker, sequence, 1, weir_flights_follow(worker, turn, sequence)));
    if (turn->routine)
        WEIR_TRY(weir_routine_launch(worker, turn->routine, step, sequence, count));
    if (turn->routine && *count > 0)
        return NULL;
    *count = 1;
    weir_firing_event firing = {turn->actor->origin, turn->micro_batch, step, sequence};
    weir_actor_set_views(runner, turn->actor);
    return runner->observer || runner->tap ? take_watched_turn(worker, turn, &firing)
                                           : take_turn(worker, turn->actor, &firing, false);
}

static weir_error *run(weir_worker *worker) {
    int32_t count = 0;
    for (int64_t step = 0, sequence = 0;; step++)
        for (const weir_turn *turn = worker->turns.at;
             turn < worker->turns.at + worker->turns.count; turn += count, sequence += count) {
            if (!weir_turn_is_ready(turn))
                WEIR_TRY(await_turn(worker, turn, sequence));
            // The host's own work needs the device to have caught up, and a meeting may put the
            // thread to sleep.
            if (worker->flights && (turn->actor->hosts || turn->actor->task->meeting != WEIR_NONE))
                WEIR_TRY(weir_flights_drain(worker, sequence));
            if (weir_worker_is_halted(worker))
                return NULL;
            WEIR_TRY(take_next(worker, turn, step, sequence, &count));
        }
}

static weir_firing_event call_of(const weir_runner *runner, int64_t step) {
    return (weir_firing_event){runner->caller->turns.at[0].actor->origin, 0, step, step};
}

weir_error *weir_tap_before_call(weir_runner *runner) {
    weir_firing_event firing = call_of(runner, runner->called);
    bool skip = false;
    return runner->tap ? runner->tap->before(runner->tap, runner->caller,
                                             runner->caller->turns.at[0].actor, &firing, &skip)
                       : NULL;
}

void weir_tap_after_call(weir_runner *runner) {
    weir_firing_event firing = call_of(runner, runner->called - 1);
    if (runner->tap && runner->tap->ended)
        runner->tap->ended(runner->tap, runner->caller, &firing);
}

static void fail(const weir_worker *worker, weir_error *error) {
    const weir_job *job = worker->runner->plan->job;
    weir_finding where = WEIR_BLANK_FINDING(NULL);
    where.graph = job->name;
    if (worker->failed > 0) {
        int64_t sequence = worker->failed - 1;
        const weir_task *task = worker->turns.at[sequence % worker->turns.count].actor->task;
        where.step = sequence / worker->turns.count;
        where.op = task->nodes.count ? job->nodes.at[task->nodes.at[0]].name : NULL;
    }
    weir_rank_fail_at(worker->runner->rank, error, &where);
}

void *weir_worker_main(void *data) {
    weir_worker *worker = data;
    weir_error *error = run(worker);
    if (error && !weir_worker_is_halted(worker))
        fail(worker, error);
    else
        weir_error_free(error);
    return NULL;
}
