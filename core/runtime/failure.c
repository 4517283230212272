// Stops a run: the first error stays, reaches every rank and the trace, and does so even when
// there is no memory left.
#include <string.h>

#include "core/proto/files.h"
#include "core/runtime/actors.h"

// A failure's letter is this and then its finding, unless there was no memory for that.
typedef struct {
    int32_t rank;
    bool recorded;
} failure_prefix;

_Static_assert(sizeof(failure_prefix) <= WEIR_SPARE_BYTES, "it must fit in a spare letter");

bool weir_rank_stop_locked(weir_rank *rank, weir_error *error) {
    if (rank->failure) {
        weir_error_free(error);
        return false;
    }
    rank->failure = error;
    atomic_store(&rank->stopped, true);
    for (weir_runner *runner = rank->runners; runner; runner = runner->next)
        weir_runner_halt_locked(runner);
    rank->comm->interrupt(rank->comm);
    pthread_cond_broadcast(&rank->changed);
    return true;
}

void weir_rank_tell_failure_locked(weir_rank *rank, const weir_finding *finding) {
    rank->failure_recorded = rank->sink != NULL;
    failure_prefix prefix;
    memset(&prefix, 0, sizeof prefix); // its padding is sent too
    prefix.rank = rank->id;
    prefix.recorded = rank->failure_recorded;
    weir_bytes bytes = {(const uint8_t *)&prefix, sizeof prefix};
    weir_error *error = weir_rank_tell_all(rank, WEIR_LETTER_FAILURE, bytes, finding);
    if (error)
        weir_rank_post_spare_locked(rank, 0, WEIR_LETTER_FAILURE, bytes);
    weir_error_free(error);
}

// The error's own finding, or else one made from `where`, which may be NULL.
static weir_finding finding_for(weir_arena *arena, weir_rank *rank, const weir_error *error,
                                const weir_finding *where) {
    if (weir_error_finding(error))
        return *weir_error_finding(error);
    weir_finding died = where ? *where : WEIR_BLANK_FINDING(NULL);
    died.kind = "dead-rank";
    died.summary =
        weir_arena_printf(arena, "Rank %d failed: %s.", rank->id, weir_error_message(error));
    died.summary = died.summary ? died.summary : "A rank ran out of memory.";
    died.source = weir_source_text(arena, weir_error_source(error));
    died.fix = "Start from that error: any other rank stopped only because of it.";
    died.culprit_ranks = (weir_ids){&rank->id, 1};
    return died;
}

void weir_rank_fail(weir_rank *rank, weir_error *error) {
    weir_rank_fail_at(rank, error, NULL);
}

void weir_rank_fail_at(weir_rank *rank, weir_error *error, const weir_finding *where) {
    weir_arena arena = {0};
    weir_finding finding = finding_for(&arena, rank, error, where);
    pthread_mutex_lock(&rank->lock);
    if (weir_rank_stop_locked(rank, error)) {
        weir_rank_keep_locked(rank, &finding, true);
        weir_rank_tell_failure_locked(rank, &finding);
    }
    pthread_mutex_unlock(&rank->lock);
    weir_arena_free(&arena);
}

weir_error *weir_rank_fail_with(weir_rank *rank, weir_error *error) {
    if (error)
        weir_rank_fail(rank, weir_error_copy(error));
    return error;
}

static weir_error *read_failure(const weir_letter *letter, failure_prefix *prefix) {
    weir_arena arena = {0};
    weir_finding finding;
    weir_bytes encoded = {letter->bytes + sizeof *prefix, letter->size - sizeof *prefix};
    weir_error *unread =
        encoded.size ? weir_finding_decode(&arena, encoded, &finding) : weir_out_of_memory();
    weir_label summary = weir_label_printf("Rank %d failed, and its reason was lost: %s.",
                                           prefix->rank, weir_error_message(unread));
    if (unread) {
        finding = WEIR_BLANK_FINDING("dead-rank");
        finding.summary = summary.chars;
        finding.culprit_ranks = (weir_ids){&prefix->rank, 1};
    }
    weir_error *error = weir_fail_finding(&finding);
    weir_error_free(unread);
    weir_arena_free(&arena);
    return error;
}

void weir_hear_failure(weir_rank *rank, const weir_letter *letter) {
    failure_prefix prefix;
    memcpy(&prefix, letter->bytes, sizeof prefix);
    weir_error *error = read_failure(letter, &prefix);
    pthread_mutex_lock(&rank->lock);
    rank->failure_recorded |= prefix.recorded;
    if (weir_rank_stop_locked(rank, error) && weir_error_finding(rank->failure))
        weir_rank_keep_locked(rank, weir_error_finding(rank->failure), false);
    if (rank->id == 0 && letter->size == sizeof prefix && !rank->failure_relayed) {
        rank->failure_relayed = true;
        for (int32_t to = 1; to < rank->count; to++)
            weir_rank_post_spare_locked(rank, to, WEIR_LETTER_FAILURE,
                                        (weir_bytes){letter->bytes, letter->size});
    }
    pthread_mutex_unlock(&rank->lock);
}

void weir_record_failure_locked(weir_rank *rank) {
    if (!rank->failure || rank->failure_recorded || !rank->sink)
        return;
    weir_arena arena = {0};
    weir_finding finding = finding_for(&arena, rank, rank->failure, NULL);
    rank->sink->found(rank->sink, &finding);
    weir_arena_free(&arena);
}
