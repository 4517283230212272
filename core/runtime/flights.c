#include "core/runtime/flights.h"

// Fences are polled once in this many firings while the stream is busy.
#define POLL_INTERVAL 16
// How long one wait for the device lasts before the thread looks whether it should stop.
#define DEVICE_WAIT (50 * WEIR_MILLISECOND)
// And before it looks whether another stream has launched what it is to follow.
#define FOLLOWING_WAIT (WEIR_MILLISECOND / 50)

// A replay has no fences inside, so its time is shared out as its firings took when last timed
// alone.
static void record_times(weir_worker *worker, const weir_flight *flight, int64_t start,
                         int64_t end) {
    int64_t first = flight->firing.sequence - flight->timed + 1;
    double total = 0, done = 0;
    if (flight->timed == 1)
        weir_worker_turn(worker, first)->device_ns = end - start;
    for (int64_t sequence = first; sequence <= flight->firing.sequence; sequence++)
        total += (double)weir_worker_turn(worker, sequence)->device_ns + 1;
    for (int64_t sequence = first, from = start; sequence <= flight->firing.sequence; sequence++) {
        const weir_turn *turn = weir_worker_turn(worker, sequence);
        done += (double)turn->device_ns + 1;
        int64_t until = sequence == flight->firing.sequence
                            ? end
                            : start + (int64_t)((double)(end - start) * done / total);
        worker->runner->sink->ended(worker->lane,
                                    &(weir_firing_event){turn->actor->origin, turn->micro_batch,
                                                         flight->firing.step, sequence, from},
                                    until);
        from = until;
    }
}

// Ends the firings before the oldest fence, if the device reaches it by the deadline.
static weir_error *land(weir_worker *worker, int64_t deadline, bool *landed) {
    const weir_flight *flight = &worker->flights[worker->flights_landed % WEIR_MAX_FENCES];
    int64_t reached = -1, next = atomic_load_explicit(&worker->ended, memory_order_relaxed);
    int64_t last = flight->firing.sequence < next ? next : flight->firing.sequence;
    WEIR_TRY(weir_worker_blame(
        worker, last, last + 1 - next,
        worker->runner->device->backend->wait(worker->queue, flight->fence, deadline, &reached)));
    *landed = reached >= 0;
    if (!*landed)
        return weir_worker_is_halted(worker) ? weir_fail(WEIR_CANCELLED, "the run was stopped")
                                             : NULL;
    worker->flights_landed++;
    if (worker->lane) {
        // It started when it was launched, or when the device reached the fence before.
        int64_t start = flight->firing.start_ns > worker->device_ns ? flight->firing.start_ns
                                                                    : worker->device_ns;
        worker->device_ns = reached > start ? reached : start;
        record_times(worker, flight, start, worker->device_ns);
    }
    for (; next <= flight->firing.sequence; next++)
        weir_worker_end_firing(worker, next);
    return NULL;
}

static weir_error *land_oldest(weir_worker *worker) {
    for (bool landed = false; !landed;)
        WEIR_TRY(land(worker, weir_now() + DEVICE_WAIT, &landed));
    return NULL;
}

static weir_error *send_fence(weir_worker *worker, const weir_firing_event *firing, int32_t timed) {
    if (worker->flights_sent - worker->flights_landed == WEIR_MAX_FENCES)
        WEIR_TRY(land_oldest(worker));
    weir_flight *flight = &worker->flights[worker->flights_sent % WEIR_MAX_FENCES];
    *flight = (weir_flight){.firing = *firing, .timed = timed};
    WEIR_TRY(worker->runner->device->backend->fence(worker->queue, &flight->fence));
    worker->flights_sent++;
    worker->fenced = firing->sequence + 1;
    return NULL;
}

weir_error *weir_flights_fence_all(weir_worker *worker, int64_t launched) {
    if (!worker->flights || worker->fenced >= launched)
        return NULL;
    return send_fence(worker, &(weir_firing_event){.sequence = launched - 1}, 0);
}

weir_error *weir_flights_poll(weir_worker *worker) {
    bool landed = false;
    return land(worker,
                weir_now() +
                    (worker->runner->device->backend->follow ? FOLLOWING_WAIT : DEVICE_WAIT),
                &landed);
}

weir_error *weir_flights_drain(weir_worker *worker, int64_t launched) {
    WEIR_TRY(weir_flights_fence_all(worker, launched));
    while (weir_flights_pending(worker))
        WEIR_TRY(land_oldest(worker));
    return NULL;
}

// A later fence than the one needed only waits longer: all that has been launched can finish.
weir_error *weir_flights_follow(weir_worker *worker, const weir_turn *turn, int64_t sequence) {
    const weir_runner *runner = worker->runner;
    bool followed = false;
    WEIR_EACH (const weir_guard, guard, turn->guards) {
        const weir_condition *condition = &guard->condition;
        if (!guard->on_device ||
            weir_condition_holds(condition, atomic_load(&guard->other->ended), turn->actor->begun))
            continue;
        int64_t needed =
            (turn->actor->begun * condition->taken + condition->ahead - 1) / condition->supplied;
        WEIR_TRY(runner->device->backend->follow(
            worker->queue, runner->workers[guard->other->task->stream].queue,
            atomic_load(&guard->other->fences[needed % WEIR_KEPT_FENCES])));
        followed = true;
    }
    // So that the trace does not count the wait as part of the firing.
    return followed && worker->lane
               ? send_fence(worker, &(weir_firing_event){.sequence = sequence - 1}, 0)
               : NULL;
}

static void let_others_follow(const weir_worker *worker, weir_actor *actor) {
    weir_rank *rank = worker->runner->rank;
    atomic_store(&actor->fences[(actor->begun - 1) % WEIR_KEPT_FENCES],
                 worker->flights[(worker->flights_sent - 1) % WEIR_MAX_FENCES].fence);
    atomic_store(&actor->launched, actor->begun);
    if (!weir_actor_has_sleepers(actor))
        return;
    pthread_mutex_lock(&rank->lock);
    weir_actor_wake_locked(actor);
    pthread_mutex_unlock(&rank->lock);
}

weir_error *weir_flights_launched(weir_worker *worker, const weir_firing_event *last,
                                  int32_t count) {
    weir_actor *actor = weir_worker_turn(worker, last->sequence)->actor;
    if (worker->lane || actor->watchers.count > 0 || actor->task->kind == WEIR_TASK_PULL)
        WEIR_TRY(send_fence(worker, last, worker->lane ? count : 0));
    if (actor->fences)
        let_others_follow(worker, actor);
    for (bool landed = last->sequence % POLL_INTERVAL < count;
         landed && weir_flights_pending(worker);)
        WEIR_TRY(land(worker, 0, &landed));
    return NULL;
}
