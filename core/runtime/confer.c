// Conferences: every rank sends rank 0 an offer, and rank 0 answers each. An offer begins with its
// purpose, so that ranks that are doing different things are found out.
#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"
#include "core/plan/blame.h"
#include "core/runtime/rank.h"

weir_error *weir_rank_answer(weir_rank *rank, int32_t to, weir_bytes decision) {
    return weir_rank_post(rank, to, WEIR_LETTER_DECISION, decision.data, decision.size);
}

static const weir_conference *conference_in(const weir_letter *offer) {
    return (const weir_conference *)offer->bytes;
}

static void tell_purpose(weir_text *text, weir_ids ranks, const weir_conference *conference) {
    weir_text_subject(text, ranks, "is", "are");
    weir_text_printf(text, " %s", conference->purpose.chars);
    if (*conference->source.chars)
        weir_text_printf(text, " (%s)", conference->source.chars);
}

// Ranks at one line of the program are in the same collective, and differ in what they bring.
static weir_error *cross_purposes(weir_arena *arena, weir_letter **letters, const weir_vote *vote) {
    const weir_conference *usual = conference_in(letters[vote->usual]);
    const weir_conference *odd = conference_in(letters[vote->odd]);
    bool one_line = *odd->source.chars && strcmp(usual->source.chars, odd->source.chars) == 0;
    weir_finding finding = WEIR_BLANK_FINDING(one_line ? "collective-args" : "collective-order");
    finding.culprit_ranks = weir_outvoted(vote);
    finding.expected = usual->purpose.chars;
    finding.actual = odd->purpose.chars;
    finding.source = *odd->source.chars ? odd->source.chars : NULL;
    finding.fix = one_line ? "Pass a tensor of one dtype, shape and distribution on every rank; if "
                             "this line takes several in turn, take them in one order."
                           : "Compile, gather and save in the same order on every rank.";
    weir_text text = {0};
    tell_purpose(&text, vote->with_usual, usual);
    weir_text_printf(&text, ", while ");
    tell_purpose(&text, vote->with_odd, odd);
    WEIR_TRY(weir_text_sentence(&text, arena, &finding.summary));
    return weir_fail_finding(&finding);
}

static weir_error *decide_for_all(weir_rank *rank, weir_arena *arena, weir_letter **letters,
                                  weir_decider decide, void *data) {
    weir_bytes *offers = NULL;
    uint64_t *purposes = NULL;
    WEIR_ALLOC(arena, offers, rank->count);
    WEIR_ALLOC(arena, purposes, rank->count);
    for (int32_t i = 0; i < rank->count; i++) {
        purposes[i] = weir_hash_text(0, conference_in(letters[i])->purpose.chars);
        offers[i] = (weir_bytes){letters[i]->bytes + sizeof(weir_conference),
                                 letters[i]->size - sizeof(weir_conference)};
    }
    weir_vote vote;
    WEIR_TRY(weir_count_votes(arena, NULL, purposes, rank->count, &vote));
    if (vote.odd != WEIR_NONE)
        return cross_purposes(arena, letters, &vote);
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

static weir_error *make_offer(weir_rank *rank, const weir_conference *conference,
                              weir_bytes offer) {
    weir_text body = {0};
    weir_text_append(&body, (const char *)conference, sizeof *conference);
    weir_text_append(&body, (const char *)offer.data, offer.size);
    weir_error *error = body.failed
                            ? weir_out_of_memory()
                            : weir_rank_post(rank, 0, WEIR_LETTER_CONFER, body.chars, body.length);
    weir_text_free(&body);
    return error;
}

weir_error *weir_rank_confer_at(weir_source source, weir_rank *rank, const char *purpose,
                                weir_bytes offer, weir_decider decide, void *data,
                                weir_letter **decision) {
    weir_conference conference = {.source = weir_source_label(source)};
    memcpy(conference.purpose.chars, purpose, strnlen(purpose, sizeof(weir_label) - 1));
    WEIR_TRY(weir_rank_status(rank));
    pthread_mutex_lock(&rank->lock);
    rank->caller = WEIR_CALLER_CONFERRING;
    rank->conferences++;
    rank->conference = conference;
    pthread_mutex_unlock(&rank->lock);

    weir_error *error = make_offer(rank, &conference, offer);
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
