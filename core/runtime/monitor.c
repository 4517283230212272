// The thread that reads a rank's letters, and on rank 0 drives the watchdog.
#include <stdlib.h>

#include "core/proto/files.h"
#include "core/runtime/actors.h"
#include "core/runtime/watchdog.h"

static void hear_failure(weir_rank *rank, const weir_letter *letter) {
    weir_arena arena = {0};
    weir_finding finding;
    weir_error *error =
        weir_finding_decode(&arena, (weir_bytes){letter->bytes, letter->size}, &finding);
    if (error)
        error = weir_first_error(weir_fail(WEIR_CANCELLED, "rank %d failed", letter->from), error);
    else
        error = weir_fail_finding(&finding);
    pthread_mutex_lock(&rank->lock);
    if (weir_rank_stop_locked(rank, error) && weir_error_finding(rank->failure))
        weir_rank_keep_locked(rank, weir_error_finding(rank->failure), false);
    pthread_mutex_unlock(&rank->lock);
    weir_arena_free(&arena);
}

// Returns the letter unless it keeps it.
static weir_letter *file_for_caller(weir_rank *rank, weir_letter *letter) {
    pthread_mutex_lock(&rank->lock);
    weir_letter **place =
        letter->kind == WEIR_LETTER_CONFER ? &rank->offers[letter->from] : &rank->decision;
    if (!*place) { // after a failure an earlier one may never have been collected
        rank->offer_count += letter->kind == WEIR_LETTER_CONFER;
        *place = letter;
        letter = NULL;
    }
    pthread_cond_broadcast(&rank->changed);
    pthread_mutex_unlock(&rank->lock);
    return letter;
}

// Rank 0 hears last, so that it stays until it has told all the others.
static void count_leaver(weir_rank *rank) {
    if (++rank->leavers < rank->count)
        return;
    for (int32_t to = rank->count - 1; to >= 0;) {
        weir_error *error = weir_rank_post(rank, to, WEIR_LETTER_ALL_LEFT, NULL, 0);
        if (error)
            weir_sleep(10 * WEIR_MILLISECOND);
        else
            to--;
        weir_error_free(error);
    }
}

static void note_all_left(weir_rank *rank) {
    pthread_mutex_lock(&rank->lock);
    rank->all_left = true;
    pthread_cond_broadcast(&rank->changed);
    pthread_mutex_unlock(&rank->lock);
}

static weir_error *read_letter(weir_rank *rank, weir_letter *letter) {
    weir_error *error = NULL;
    switch ((weir_letter_kind)letter->kind) {
    case WEIR_LETTER_FAILURE: hear_failure(rank, letter); break;
    case WEIR_LETTER_REJECTION: error = weir_hear_rejection(rank, letter); break;
    case WEIR_LETTER_PROBE: error = weir_answer_probe(rank); break;
    case WEIR_LETTER_STATUS: return weir_watchdog_hear(rank->watchdog, letter);
    case WEIR_LETTER_CONFER:
    case WEIR_LETTER_DECISION: letter = file_for_caller(rank, letter); break;
    case WEIR_LETTER_LEAVING: count_leaver(rank); break;
    case WEIR_LETTER_ALL_LEFT: note_all_left(rank); break;
    }
    free(letter);
    return error;
}

void *weir_monitor_main(void *data) {
    weir_rank *rank = data;
    pthread_setname_np(pthread_self(), "weir monitor");
    int64_t deadline = rank->watchdog ? 0 : WEIR_FOREVER;
    weir_letter *letter = NULL;
    while (weir_mailbox_take(&rank->comm->inbox, deadline, &letter)) {
        weir_error *error = letter ? read_letter(rank, letter) : NULL;
        if (rank->watchdog && rank->leavers == rank->count)
            deadline = WEIR_FOREVER;
        else if (rank->watchdog && weir_now() >= deadline)
            error = weir_first_error(error, weir_watchdog_tick(rank->watchdog, &deadline));
        if (error)
            weir_rank_fail(rank, error);
    }
    return NULL;
}
