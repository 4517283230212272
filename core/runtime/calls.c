// The caller's side of a plan. A call begins when its queues have slots, and ends, which lets the
// streams start the step, once the rank's earlier calls of other graphs have finished.
#include <string.h>

#include "core/proto/files.h"
#include "core/runtime/observer.h"
#include "core/runtime/tap.h"

typedef struct {
    weir_graph_key graph;
    int64_t attempt;
} rejection_prefix;

bool weir_runner_can_call(const weir_runner *runner) {
    return weir_turn_is_ready(&runner->caller->turns.at[0]);
}

int64_t weir_runner_steps(const weir_runner *runner) {
    return runner->called;
}

int64_t weir_runner_last_call(const weir_runner *runner) {
    return runner->last_call;
}

static weir_firing_event call_event(const weir_runner *runner, int64_t step) {
    const weir_turn *turn = &runner->caller->turns.at[0];
    return (weir_firing_event){turn->actor->origin, turn->micro_batch, step, step,
                               weir_call_record(runner, step)->start_ns};
}

static void release_calls_locked(weir_runner *runner) {
    weir_worker *caller = runner->caller;
    weir_actor *actor = caller->turns.at[0].actor;
    while (runner->released < runner->called &&
           weir_call_record(runner, runner->released)->after <= runner->rank->calls_finished) {
        weir_firing_event firing = call_event(runner, runner->released++);
        if (caller->lane)
            runner->sink->ended(caller->lane, &firing, weir_now());
        atomic_store(&caller->ended, runner->released);
        if (weir_actor_end(actor))
            weir_actor_wake_locked(actor);
    }
}

void weir_runner_finish_call_locked(weir_runner *runner) {
    weir_rank *rank = runner->rank;
    weir_call *call = weir_call_record(runner, runner->finished++);
    for (int32_t port = 0; port < runner->port_count; port++) {
        weir_storage_release(call->ports[port]);
        call->ports[port] = NULL;
    }
    rank->calls_finished++;
    for (weir_runner *other = rank->runners; other; other = other->next)
        release_calls_locked(other);
    if (rank->caller == WEIR_CALLER_WAITING && rank->calls_finished >= rank->awaited_call)
        pthread_cond_broadcast(&rank->changed);
}

static void hold_tensors(weir_runner *runner, weir_call *call, weir_storage *const *ports) {
    for (int32_t port = 0; port < runner->port_count; port++) {
        weir_storage *storage = call->ports[port] = weir_storage_retain(ports[port]);
        if (storage)
            storage->last_use = call->number;
        if (storage && port >= runner->plan->job->inputs.count)
            storage->last_write = call->number;
    }
    WEIR_EACH (weir_storage *, variable, runner->variables)
        (*variable)->last_use = call->number;
    WEIR_EACH (weir_storage *, variable, runner->updated)
        (*variable)->last_write = call->number;
}

static void begin_call_locked(weir_runner *runner, weir_storage *const *ports) {
    weir_rank *rank = runner->rank;
    weir_worker *caller = runner->caller;
    weir_actor *actor = caller->turns.at[0].actor;
    if (rank->last_called != runner)
        rank->last_switch = rank->calls_made;
    rank->last_called = runner;
    rank->activity.chars[0] = '\0';
    rank->progress_ns = 0;
    weir_call *call = weir_call_record(runner, runner->called);
    call->number = runner->last_call = ++rank->calls_made;
    call->after = rank->last_switch;
    call->attempt = runner->attempts++;
    hold_tensors(runner, call, ports);
    if (runner->observer)
        weir_observe_call_locked(runner, runner->called);
    if (caller->lane) {
        call->start_ns = weir_now();
        weir_firing_event firing = call_event(runner, runner->called);
        runner->sink->began(caller->lane, &firing);
        weir_actor_report(caller, actor, &firing);
    }
    actor->begun++;
    atomic_store(&caller->begun, ++runner->called);
    release_calls_locked(runner);
}

// The index of the first rejection that is not of an earlier attempt.
static int32_t rejection_place(const weir_runner *runner, int64_t attempt) {
    int32_t low = 0, high = runner->rejections.count;
    if (high == 0 || runner->rejections.at[high - 1].attempt < attempt)
        return high;
    while (low < high) {
        int32_t middle = low + (high - low) / 2;
        if (runner->rejections.at[middle].attempt < attempt)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static weir_rejection *find_rejection(const weir_runner *runner, int64_t attempt) {
    int32_t place = rejection_place(runner, attempt);
    return place < runner->rejections.count && runner->rejections.at[place].attempt == attempt
               ? &runner->rejections.at[place]
               : NULL;
}

// The rank that refused the call has recorded its finding already.
static void stop_for_locked(weir_rank *rank, const weir_finding *finding) {
    if (!weir_rank_stop_locked(rank, weir_fail_finding(finding)))
        return;
    weir_rank_keep_locked(rank, finding, false);
    weir_rank_tell_failure_locked(rank, finding);
}

weir_error *weir_runner_call(weir_runner *runner, weir_storage *const *ports, weir_source source,
                             int64_t own_number) {
    weir_rank *rank = runner->rank;
    WEIR_TRY(weir_tap_before_call(runner));
    pthread_mutex_lock(&rank->lock);
    if (!weir_runner_can_call(runner)) {
        rank->caller = WEIR_CALLER_CALLING;
        rank->calling = runner;
        atomic_store(&runner->caller->sleeping, true);
        while (!weir_runner_can_call(runner) && !rank->failure)
            pthread_cond_wait(&rank->changed, &rank->lock);
        atomic_store(&runner->caller->sleeping, false);
        rank->caller = WEIR_CALLER_AWAY;
    }
    const weir_rejection *refused = find_rejection(runner, runner->attempts);
    if (refused)
        stop_for_locked(rank, &refused->finding);
    weir_error *error = weir_error_copy(rank->failure);
    if (!error) {
        weir_call *call = weir_call_record(runner, runner->called);
        call->source = source;
        call->numbers = (weir_step_numbers){own_number, runner->called ? runner->last_number : -1};
        runner->last_number = own_number;
        begin_call_locked(runner, ports);
    }
    pthread_mutex_unlock(&rank->lock);
    if (!error)
        weir_tap_after_call(runner);
    return error;
}

static weir_error *note_rejection_locked(weir_runner *runner, int64_t attempt, bool here,
                                         const weir_finding *finding) {
    weir_rejection *known = find_rejection(runner, attempt), added = {attempt, here};
    if (known) {
        known->here_too |= here;
        return NULL;
    }
    WEIR_TRY(weir_finding_copy(&runner->rank->arena, finding, &added.finding));
    int32_t place = rejection_place(runner, attempt);
    WEIR_PUSH(&runner->rank->arena, runner->rejections, added);
    memmove(&runner->rejections.at[place + 1], &runner->rejections.at[place],
            (size_t)(runner->rejections.count - 1 - place) * sizeof added);
    runner->rejections.at[place] = added;
    return NULL;
}

weir_error *weir_runner_reject(weir_runner *runner, const weir_finding *finding,
                               const weir_meta_event *seen) {
    weir_rank *rank = runner->rank;
    pthread_mutex_lock(&rank->lock);
    rejection_prefix prefix = {runner->key, runner->attempts++};
    if (seen && runner->caller->lane)
        runner->sink->saw_meta(runner->caller->lane, seen);
    // Another rank's word of the same fault does not stand for this rank's own.
    weir_rank_keep_locked(rank, finding, false);
    if (rank->sink)
        rank->sink->found(rank->sink, finding);
    weir_error *error =
        runner->shared ? note_rejection_locked(runner, prefix.attempt, true, finding) : NULL;
    pthread_mutex_unlock(&rank->lock);
    if (runner->shared && !error)
        error = weir_rank_tell_all(rank, WEIR_LETTER_REJECTION,
                                   (weir_bytes){(const uint8_t *)&prefix, sizeof prefix}, finding);
    if (error)
        weir_rank_fail(rank, error);
    return weir_fail_finding(finding);
}

static weir_error *hear_locked(weir_rank *rank, const rejection_prefix *prefix,
                               const weir_finding *finding) {
    weir_runner *runner = rank->runners;
    while (runner && runner->key != prefix->graph)
        runner = runner->next;
    if (!runner)
        return NULL;
    WEIR_TRY(note_rejection_locked(runner, prefix->attempt, false, finding));
    const weir_rejection *noted = find_rejection(runner, prefix->attempt);
    if (runner->attempts > prefix->attempt && noted && !noted->here_too)
        stop_for_locked(rank, finding);
    return NULL;
}

weir_error *weir_hear_rejection(weir_rank *rank, const weir_letter *letter) {
    rejection_prefix prefix;
    memcpy(&prefix, letter->bytes, sizeof prefix);
    weir_arena arena = {0};
    weir_finding finding;
    weir_error *error = weir_finding_decode(
        &arena, (weir_bytes){letter->bytes + sizeof prefix, letter->size - sizeof prefix},
        &finding);
    if (!error) {
        pthread_mutex_lock(&rank->lock);
        error = hear_locked(rank, &prefix, &finding);
        pthread_mutex_unlock(&rank->lock);
    }
    weir_arena_free(&arena);
    return error;
}
