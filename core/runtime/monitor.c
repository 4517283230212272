// The thread that reads a rank's letters and keeps its journal. On rank 0 it drives the watchdog,
// and on the deputy it watches rank 0.
#include <stdlib.h>

#include "core/runtime/actors.h"
#include "core/runtime/journal.h"
#include "core/runtime/stall.h"
#include "core/runtime/watchdog.h"

#define PULSE_INTERVAL (250 * WEIR_MILLISECOND)

typedef struct {
    weir_rank *rank;
    int64_t next_tick, next_pulse;
    weir_journal journal;
    int64_t silence_ns; // of rank 0, counted in pulses
    bool watches;       // it is the deputy, and rank 0's watchdog is at work
    bool owes_answer;
} monitor;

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
    weir_error_free(weir_watchdog_finish(rank->watchdog));
    pthread_mutex_lock(&rank->lock);
    for (int32_t to = rank->count - 1; to >= 0; to--)
        weir_rank_post_spare_locked(rank, to, WEIR_LETTER_ALL_LEFT, (weir_bytes){0});
    pthread_mutex_unlock(&rank->lock);
}

static void note_all_left(weir_rank *rank) {
    pthread_mutex_lock(&rank->lock);
    rank->all_left = true;
    pthread_cond_broadcast(&rank->changed);
    pthread_mutex_unlock(&rank->lock);
}

// With no memory for the answer, it is tried again at each pulse.
static void answer_probe(monitor *self) {
    weir_rank *rank = self->rank;
    pthread_mutex_lock(&rank->lock);
    weir_letter *status = weir_status_locked(rank);
    pthread_mutex_unlock(&rank->lock);
    self->owes_answer = !status;
    if (status)
        rank->comm->post(rank->comm, status);
}

static weir_error *report_rank_0(const monitor *self, bool over) {
    return weir_report_silence(self->rank, (weir_ids){&(int32_t){0}, 1}, self->silence_ns, over);
}

// Threads of one process cannot be frozen apart.
static weir_error *hear_from_rank_0(monitor *self, const weir_letter *letter) {
    const weir_rank *rank = self->rank;
    weir_error *error =
        self->silence_ns >= weir_silence_limit(rank) ? report_rank_0(self, true) : NULL;
    self->silence_ns = 0;
    self->watches =
        rank->id == WEIR_DEPUTY && rank->comm->own_process && letter->kind != WEIR_LETTER_ALL_LEFT;
    return error;
}

static weir_error *read_letter(monitor *self, weir_letter *letter) {
    weir_rank *rank = self->rank;
    weir_error *error = NULL;
    if (letter->from == 0)
        weir_error_free(hear_from_rank_0(self, letter));
    switch ((weir_letter_kind)letter->kind) {
    case WEIR_LETTER_FAILURE: weir_hear_failure(rank, letter); break;
    case WEIR_LETTER_REJECTION: error = weir_hear_rejection(rank, letter); break;
    case WEIR_LETTER_PROBE: answer_probe(self); break;
    case WEIR_LETTER_STATUS: return weir_watchdog_hear(rank->watchdog, letter);
    case WEIR_LETTER_ALIVE: break;
    case WEIR_LETTER_CONFER:
    case WEIR_LETTER_DECISION: letter = file_for_caller(rank, letter); break;
    case WEIR_LETTER_LEAVING: count_leaver(rank); break;
    case WEIR_LETTER_ALL_LEFT: note_all_left(rank); break;
    }
    free(letter);
    return error;
}

static weir_error *pulse(monitor *self) {
    self->next_pulse = weir_now() + PULSE_INTERVAL;
    weir_journal_look(&self->journal, self->rank, PULSE_INTERVAL);
    if (self->owes_answer)
        answer_probe(self);
    if (!self->watches)
        return NULL;
    int64_t limit = weir_silence_limit(self->rank), before = self->silence_ns;
    self->silence_ns += PULSE_INTERVAL;
    return before < limit && self->silence_ns >= limit ? report_rank_0(self, false) : NULL;
}

static weir_error *keep_time(monitor *self) {
    const weir_rank *rank = self->rank;
    if (!rank->watchdog || rank->leavers == rank->count)
        self->next_tick = WEIR_FOREVER;
    weir_error *error = weir_now() >= self->next_pulse ? pulse(self) : NULL;
    if (weir_now() >= self->next_tick)
        error = weir_first_error(error, weir_watchdog_tick(rank->watchdog, &self->next_tick));
    return error;
}

void *weir_monitor_main(void *data) {
    monitor self = {.rank = data};
    weir_letter *letter = NULL;
    while (weir_mailbox_take(&self.rank->comm->inbox,
                             self.next_tick < self.next_pulse ? self.next_tick : self.next_pulse,
                             &letter)) {
        weir_error *error = letter ? read_letter(&self, letter) : NULL;
        error = weir_first_error(error, keep_time(&self));
        if (error)
            weir_rank_fail(self.rank, error);
    }
    free(self.journal.status);
    return NULL;
}
