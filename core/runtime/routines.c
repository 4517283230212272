#include "core/runtime/routines.h"

#include "core/runtime/flights.h"

// A shorter run is launched as quickly one by one.
#define SHORTEST 3
// Slots come round after a number of steps, and each of those steps needs a capture of its own.
#define LONGEST_PERIOD 6
// The first steps are launched one by one, and under a trace so is one in every so many, since only
// then is each firing timed.
#define FIRST_REPLAYED_STEP 2
#define TIMING_INTERVAL 64

struct weir_routine {
    int32_t length, period;
    weir_capture *captures[LONGEST_PERIOD];
    // Variables that this plan does not update. A capture holds only while their versions do.
    WEIR_VEC(const weir_storage *) constants;
    uint64_t versions;
};

static bool can_capture(const weir_actor *actor) {
    return actor->kernel || (actor->task->kind == WEIR_TASK_SLICE && !actor->hosts);
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b == 0 ? a : common_divisor(b, a % b);
}

// The least multiple of `period` after which the actor's slots are the same again; more than
// LONGEST_PERIOD if that is.
static int64_t period_with(const weir_runner *runner, const weir_actor *actor, int64_t period) {
    for (int32_t i = 0; i < actor->operands.count && period <= LONGEST_PERIOD; i++) {
        const weir_register *reg = &runner->plan->registers.at[actor->operands.at[i]];
        int64_t round = (int64_t)reg->slots * reg->grain;
        int64_t own = round / common_divisor(round, (int64_t)actor->tokens.at[i] *
                                                        actor->task->firings_per_step);
        period *= own / common_divisor(own, period);
    }
    return period;
}

static weir_error *add_routine(weir_worker *worker, weir_turn *first, int32_t length,
                               int32_t period) {
    weir_runner *runner = worker->runner;
    weir_routine *routine = NULL;
    WEIR_ALLOC(&runner->arena, routine, 1);
    *routine = (weir_routine){length, period};
    for (const weir_turn *turn = first; turn < first + length; turn++)
        WEIR_EACH (const weir_id, id, turn->actor->operands) {
            const weir_register *reg = &runner->plan->registers.at[*id];
            if (reg->kind == WEIR_REGISTER_VARIABLE &&
                runner->plan->job->values.at[reg->value].replaced_by == WEIR_NONE)
                WEIR_PUSH(&runner->arena, routine->constants, runner->cells[*id].variable);
        }
    first->routine = routine;
    if (runner->sink)
        runner->sink->note(
            runner->sink, "replays",
            "Steady steps were replayed in runs of many kernels. Each run's time was measured, "
            "and is shared among its firings as they took in the latest step not replayed.");
    return NULL;
}

weir_error *weir_routines_find(weir_worker *worker) {
    const weir_runner *runner = worker->runner;
    if (!runner->device->captures || runner->observer || runner->tap)
        return NULL;
    weir_turn *end = worker->turns.at + worker->turns.count;
    for (weir_turn *next = worker->turns.at; next < end;) {
        weir_turn *first = next;
        int64_t period = 1;
        while (next < end && can_capture(next->actor) &&
               period_with(runner, next->actor, period) <= LONGEST_PERIOD &&
               (next == first || (next->guards.count == 0 && next[-1].actor->watchers.count == 0)))
            period = period_with(runner, (next++)->actor, period);
        if (next - first >= SHORTEST)
            WEIR_TRY(add_routine(worker, first, (int32_t)(next - first), (int32_t)period));
        next += next == first;
    }
    return NULL;
}

static void discard_captures(weir_device *device, weir_routine *routine) {
    for (int32_t i = 0; i < routine->period; i++) {
        if (routine->captures[i])
            device->backend->discard_capture(device, routine->captures[i]);
        routine->captures[i] = NULL;
    }
}

void weir_routines_discard(weir_worker *worker) {
    WEIR_EACH (const weir_turn, turn, worker->turns)
        if (turn->routine)
            discard_captures(worker->runner->device, turn->routine);
}

// Versions only grow, so their sum is the same only if each is.
static bool is_due(const weir_worker *worker, weir_routine *routine, int64_t step) {
    uint64_t before = routine->versions;
    routine->versions = 0;
    WEIR_EACH (const weir_storage *const, constant, routine->constants)
        routine->versions += atomic_load_explicit(&(*constant)->version, memory_order_relaxed);
    if (routine->versions != before)
        discard_captures(worker->runner->device, routine);
    return routine->versions == before && step >= FIRST_REPLAYED_STEP &&
           !(worker->lane && step % TIMING_INTERVAL == 0);
}

// Does for each firing what the host has to; its work is launched only into a capture.
static weir_error *take_turns(weir_worker *worker, const weir_routine *routine, bool capturing,
                              weir_firing_event *firing) {
    const weir_runner *runner = worker->runner;
    for (int64_t end = firing->sequence + routine->length;; firing->sequence++) {
        const weir_turn *turn = weir_worker_turn(worker, firing->sequence);
        weir_actor *actor = turn->actor;
        firing->task = actor->origin;
        firing->micro_batch = turn->micro_batch;
        if (worker->lane)
            runner->sink->began(worker->lane, firing);
        atomic_store_explicit(&worker->begun, firing->sequence + 1, memory_order_release);
        if (capturing) {
            weir_actor_set_views(runner, actor);
            WEIR_TRY(
                weir_worker_blame(worker, firing->sequence, 1, actor->fire(worker, actor, firing)));
        } else {
            weir_actor_touch_variables(runner, actor);
        }
        if (worker->lane)
            weir_actor_report(worker, actor, firing);
        actor->begun++;
        if (firing->sequence + 1 == end)
            return NULL;
    }
}

static weir_error *capture_turns(weir_worker *worker, const weir_routine *routine,
                                 weir_firing_event *firing, weir_capture **out) {
    const weir_backend *backend = worker->runner->device->backend;
    WEIR_TRY(weir_worker_blame(worker, firing->sequence, 1, backend->begin_capture(worker->queue)));
    weir_error *error = take_turns(worker, routine, true, firing);
    weir_error *ending = backend->end_capture(worker->queue, out);
    return error ? weir_first_error(error, ending)
                 : weir_worker_blame(worker, firing->sequence, routine->length, ending);
}

weir_error *weir_routine_launch(weir_worker *worker, weir_routine *routine, int64_t step,
                                int64_t first, int32_t *count) {
    const weir_runner *runner = worker->runner;
    *count = is_due(worker, routine, step) ? routine->length : 0;
    if (*count == 0)
        return NULL;
    weir_capture **capture = &routine->captures[step % routine->period];
    weir_firing_event firing = {
        .step = step, .sequence = first, .start_ns = worker->lane ? weir_now() : 0};
    WEIR_TRY(*capture ? take_turns(worker, routine, false, &firing)
                      : capture_turns(worker, routine, &firing, capture));
    firing.start_ns = worker->lane ? weir_now() : 0;
    WEIR_TRY(weir_worker_blame(
        worker, firing.sequence, *count,
        runner->device->backend->replay(worker->queue, *capture, step + runner->step_offset)));
    return weir_flights_launched(worker, &firing, *count);
}
