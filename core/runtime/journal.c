#include "core/runtime/journal.h"

#include <stdlib.h>

#include "core/plan/standstill.h"
#include "core/runtime/actors.h"
#include "core/runtime/status.h"

// A rank that moves more often than this writes no notes.
#define FIRST_NOTE (500 * WEIR_MILLISECOND)

// NULL says that the rank moves.
static void note(const weir_rank *rank, const weir_standstill *standstill) {
    weir_arena arena = {0};
    const char *text = standstill ? weir_standstill_write(&arena, standstill) : NULL;
    rank->sink->note(rank->sink, weir_standstill_key(rank->id).chars, text ? text : "");
    weir_arena_free(&arena);
}

static void look_locked(weir_journal *journal, const weir_rank *rank, int64_t elapsed_ns) {
    weir_letter *letter = weir_status_locked(rank);
    bool still = weir_same_status(letter, journal->status);
    free(journal->status);
    journal->status = letter;
    if (!still) {
        if (journal->noted_ns > 0)
            note(rank, NULL);
        journal->still_ns = journal->noted_ns = 0;
        return;
    }
    journal->still_ns += elapsed_ns;
    // The notes of a long hang come ever further apart.
    if (journal->still_ns < FIRST_NOTE ||
        journal->still_ns < journal->noted_ns + journal->noted_ns / 16)
        return;
    journal->noted_ns = journal->still_ns;
    const weir_status *status = (const weir_status *)letter->bytes;
    note(rank, &(weir_standstill){(weir_caller_state)status->caller, journal->still_ns,
                                  status->conferences, status->advancing,
                                  status->calling ? rank->calling->plan->job->name : NULL,
                                  status->purpose.chars, status->conference_source.chars,
                                  status->call_source.chars, status->activity.chars});
}

void weir_journal_look(weir_journal *journal, weir_rank *rank, int64_t elapsed_ns) {
    pthread_mutex_lock(&rank->lock);
    if (rank->sink)
        look_locked(journal, rank, elapsed_ns);
    pthread_mutex_unlock(&rank->lock);
}

void weir_journal_close_locked(weir_rank *rank) {
    if (rank->sink && rank->count > 1)
        note(rank, &(weir_standstill){WEIR_CALLER_CLOSED, .conferences = rank->conferences});
}
