#include "core/runtime/status.h"

#include "core/runtime/actors.h"
#include "core/runtime/watchdog.h"

static weir_caller_state caller_state(const weir_rank *rank) {
    bool about_to_wake =
        (rank->caller == WEIR_CALLER_WAITING && rank->calls_finished >= rank->awaited_call) ||
        (rank->caller == WEIR_CALLER_CALLING && weir_runner_can_call(rank->calling));
    return about_to_wake ? WEIR_CALLER_AWAY : rank->caller;
}

static void write_status(const weir_rank *rank, weir_text *body) {
    weir_status status = {
        .caller = caller_state(rank),
        .calling = rank->caller == WEIR_CALLER_CALLING ? rank->calling->key : 0,
        .conferences = rank->conferences,
        .purpose = rank->purpose,
    };
    for (const weir_runner *runner = rank->runners; runner; runner = runner->next) {
        status.stream_count += runner->plan->streams.count;
        if (runner->finished < runner->called &&
            weir_call_record(runner, runner->finished)->number == rank->calls_finished + 1)
            status.oldest = runner->key;
    }
    weir_text_append(body, (const char *)&status, sizeof status);
    for (const weir_runner *runner = rank->runners; runner; runner = runner->next)
        for (weir_id id = 0; id < runner->plan->streams.count; id++) {
            weir_stream_status stream = {runner->key, runner->part->streams.at[id]};
            stream.ended = atomic_load(&runner->workers[id].ended);
            stream.begun = atomic_load(&runner->workers[id].begun);
            weir_text_append(body, (const char *)&stream, sizeof stream);
        }
}

weir_error *weir_answer_probe(weir_rank *rank) {
    weir_text body = {0};
    pthread_mutex_lock(&rank->lock);
    write_status(rank, &body);
    pthread_mutex_unlock(&rank->lock);
    weir_error *error = body.failed
                            ? weir_out_of_memory()
                            : weir_rank_post(rank, 0, WEIR_LETTER_STATUS, body.chars, body.length);
    weir_text_free(&body);
    return error;
}
