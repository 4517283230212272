// Conferences: every rank sends rank 0 an offer, and rank 0 answers each. An offer begins with its
// purpose, so that ranks that are doing different things are found out.
#include <stdlib.h>
#include <string.h>

#include "core/runtime/rank.h"

weir_error *weir_rank_answer(weir_rank *rank, int32_t to, weir_bytes decision) {
    return weir_rank_post(rank, to, WEIR_LETTER_DECISION, decision.data, decision.size);
}

static weir_error *cross_purposes(weir_arena *arena, weir_letter **letters, int32_t other) {
    weir_finding finding = WEIR_BLANK_FINDING("collective-order");
    finding.expected = (const char *)letters[0]->bytes;
    finding.actual = (const char *)letters[other]->bytes;
    finding.fix = "Compile, gather and save in the same order on every rank.";
    WEIR_NEED(finding.summary = weir_arena_printf(arena, "Rank 0 is %s while rank %d is %s.",
                                                  finding.expected, other, finding.actual));
    return weir_fail_finding(&finding);
}

static weir_error *decide_for_all(weir_rank *rank, weir_arena *arena, weir_letter **letters,
                                  weir_decider decide, void *data) {
    weir_bytes *offers = NULL;
    WEIR_ALLOC(arena, offers, rank->count);
    for (int32_t i = 0; i < rank->count; i++) {
        if (strcmp((const char *)letters[i]->bytes, (const char *)letters[0]->bytes) != 0)
            return cross_purposes(arena, letters, i);
        offers[i] = (weir_bytes){letters[i]->bytes + sizeof(weir_label),
                                 letters[i]->size - sizeof(weir_label)};
    }
    if (decide)
        return decide(rank, offers, data);
    for (int32_t to = 0; to < rank->count; to++)
        WEIR_TRY(weir_rank_answer(rank, to, (weir_bytes){0}));
    return NULL;
}

// A rank that has its answer may make its next offer at once, so these are taken out first.
static weir_error *chair(weir_rank *rank, weir_decider decide, void *data) {
    weir_arena arena = {0};
    weir_letter **letters = weir_arena_alloc(&arena, (size_t)rank->count, sizeof *letters);
    WEIR_NEED(letters);
    pthread_mutex_lock(&rank->lock);
    while (rank->offer_count < rank->count && !rank->failure)
        pthread_cond_wait(&rank->changed, &rank->lock);
    bool complete = !rank->failure;
    for (int32_t i = 0; complete && i < rank->count; i++) {
        letters[i] = rank->offers[i];
        rank->offers[i] = NULL;
        rank->offer_count--;
    }
    pthread_mutex_unlock(&rank->lock);
    weir_error *error = complete ? decide_for_all(rank, &arena, letters, decide, data) : NULL;
    for (int32_t i = 0; i < rank->count; i++)
        free(letters[i]);
    weir_arena_free(&arena);
    return error;
}

static weir_error *make_offer(weir_rank *rank, const weir_label *purpose, weir_bytes offer) {
    weir_text body = {0};
    weir_text_append(&body, purpose->chars, sizeof *purpose);
    weir_text_append(&body, (const char *)offer.data, offer.size);
    weir_error *error = body.failed
                            ? weir_out_of_memory()
                            : weir_rank_post(rank, 0, WEIR_LETTER_CONFER, body.chars, body.length);
    weir_text_free(&body);
    return error;
}

weir_error *weir_rank_confer(weir_rank *rank, const char *purpose, weir_bytes offer,
                             weir_decider decide, void *data, weir_letter **decision) {
    weir_label padded = {0};
    memcpy(padded.chars, purpose, strnlen(purpose, sizeof padded.chars - 1));
    WEIR_TRY(weir_rank_status(rank));
    pthread_mutex_lock(&rank->lock);
    rank->caller = WEIR_CALLER_CONFERRING;
    rank->conferences++;
    rank->purpose = padded;
    pthread_mutex_unlock(&rank->lock);

    weir_error *error = make_offer(rank, &padded, offer);
    if (!error && rank->id == 0)
        error = chair(rank, decide, data);
    if (error)
        weir_rank_fail(rank, error);

    pthread_mutex_lock(&rank->lock);
    while (!rank->decision && !rank->failure)
        pthread_cond_wait(&rank->changed, &rank->lock);
    weir_letter *answer = rank->decision;
    rank->decision = NULL;
    rank->caller = WEIR_CALLER_AWAY;
    error = answer ? NULL : weir_error_copy(rank->failure);
    pthread_mutex_unlock(&rank->lock);
    if (decision)
        *decision = answer;
    else
        free(answer);
    return error;
}
