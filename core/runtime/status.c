#include "core/runtime/status.h"

#include <string.h>

#include "core/runtime/actors.h"

// A program is advancing for half the stall threshold after it reports progress, within these.
#define LEAST_GRACE (500 * WEIR_MILLISECOND)
#define MOST_GRACE (30 * WEIR_SECOND)

static weir_caller_state caller_state(const weir_rank *rank) {
    bool about_to_wake =
        (rank->caller == WEIR_CALLER_WAITING && rank->calls_finished >= rank->awaited_call) ||
        (rank->caller == WEIR_CALLER_CALLING && weir_runner_can_call(rank->calling));
    return about_to_wake ? WEIR_CALLER_AWAY : rank->caller;
}

static bool is_advancing(const weir_rank *rank) {
    int64_t grace = rank->stall_after_ns / 2;
    grace = grace < LEAST_GRACE ? LEAST_GRACE : grace > MOST_GRACE ? MOST_GRACE : grace;
    return rank->progress_ns > 0 && weir_now() - rank->progress_ns < grace;
}

static weir_stream_status *add_streams(const weir_runner *runner, weir_status *status,
                                       weir_stream_status *next) {
    weir_calls calls = {atomic_load(&runner->halted), -1, -1, runner->last_number};
    if (runner->finished < runner->called) {
        const weir_call *call = weir_call_record(runner, runner->finished);
        calls.next_step = runner->finished;
        calls.next_number = call->numbers.own;
        if (call->number == runner->rank->calls_finished + 1) {
            status->oldest = runner->key;
            status->call_source = weir_source_label(call->source);
        }
    }
    for (weir_id id = 0; id < runner->plan->streams.count; id++, next++) {
        *next = (weir_stream_status){runner->key, calls, runner->part->streams.at[id]};
        next->ended = atomic_load(&runner->workers[id].ended);
        next->begun = atomic_load(&runner->workers[id].begun);
    }
    return next;
}

weir_letter *weir_status_locked(const weir_rank *rank) {
    int64_t streams = 0;
    for (const weir_runner *runner = rank->runners; runner; runner = runner->next)
        streams += runner->plan->streams.count;
    weir_letter *letter =
        weir_letter_new(WEIR_LETTER_STATUS, NULL,
                        sizeof(weir_status) + (size_t)streams * sizeof(weir_stream_status));
    if (!letter)
        return NULL;
    letter->to = 0;
    weir_status *status = (weir_status *)letter->bytes;
    *status = (weir_status){
        .advancing = is_advancing(rank),
        .activity = rank->activity,
        .caller = caller_state(rank),
        .calling = rank->caller == WEIR_CALLER_CALLING ? rank->calling->key : 0,
        .calls_made = rank->calls_made,
        .conferences = rank->conferences,
        .purpose = rank->conference.purpose,
        .conference_source = rank->conference.source,
        .stream_count = streams,
    };
    weir_stream_status *next = status->streams;
    for (const weir_runner *runner = rank->runners; runner; runner = runner->next)
        next = add_streams(runner, status, next);
    return letter;
}

bool weir_same_status(const weir_letter *a, const weir_letter *b) {
    size_t start = offsetof(weir_status, caller);
    return a && b && a->size == b->size &&
           memcmp(a->bytes + start, b->bytes + start, a->size - start) == 0;
}
