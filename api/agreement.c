// Ranks compare a digest of their jobs. Only if those differ do they send more, to find where.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "core/base/hash.h"
#include "core/job/digest.h"
#include "core/plan/blame.h"

// What rank 0 knows after the first round, and the index of the op that it asks about.
typedef struct {
    weir_arena arena;
    const weir_job *job;
    weir_label options_in_words;
    const char *settings;
    weir_vote vote;
    int64_t first_difference;
} comparison;

static weir_error *answer_all(weir_rank *rank, int64_t number) {
    for (int32_t to = 0; to < rank->count; to++)
        WEIR_TRY(weir_rank_answer(rank, to, (weir_bytes){(const uint8_t *)&number, sizeof number}));
    return NULL;
}

static weir_error *compare_digests(weir_rank *rank, const weir_bytes *offers, void *data) {
    comparison *work = data;
    uint64_t *digests = NULL;
    WEIR_ALLOC(&work->arena, digests, rank->count);
    for (int32_t i = 0; i < rank->count; i++)
        memcpy(&digests[i], offers[i].data, sizeof *digests);
    WEIR_TRY(weir_count_votes(&work->arena, NULL, digests, rank->count, &work->vote));
    return answer_all(rank, work->vote.odd != WEIR_NONE);
}

static weir_error *compare_hashes(weir_rank *rank, const weir_bytes *offers, void *data) {
    comparison *work = data;
    weir_bytes a = offers[work->vote.usual], b = offers[work->vote.odd];
    size_t same = 0;
    while (same < a.size && same < b.size && a.data[same] == b.data[same])
        same++;
    work->first_difference = (int64_t)(same / sizeof(uint64_t));
    return answer_all(rank, work->first_difference);
}

// An account is these strings, one after another.
typedef enum {
    OP_IN_WORDS,
    OP_NAME,
    OP_BEFORE,
    OP_SOURCE,
    OPTIONS,
    SETTINGS,
} account_part;

// NULL if it is empty.
static const char *account_field(weir_bytes account, account_part part) {
    const char *field = (const char *)account.data;
    for (account_part i = 0; i < part; i++)
        field += strlen(field) + 1;
    return *field ? field : NULL;
}

// The options that shape a plan, as words.
static weir_label options_label(const weir_job *job, const weir_graph_options *options) {
    return weir_label_printf(
        "no_check=%d no_fusion=%d queue_everywhere=%d micro_batches=%d bucket_bytes=%" PRId64,
        options->no_check, options->no_fusion, options->queue_everywhere, job->micro_batches,
        options->bucket_bytes);
}

// Appends the first of that part's words in which the two ranks differ, if there is one.
static void tell_first_word(weir_text *text, const weir_vote *vote, const weir_bytes *offers,
                            account_part part) {
    const char *a = account_field(offers[vote->usual], part);
    const char *b = account_field(offers[vote->odd], part);
    while (a && b && *a && *b) {
        int length_a = (int)strcspn(a, " "), length_b = (int)strcspn(b, " ");
        if (length_a != length_b || memcmp(a, b, (size_t)length_a) != 0) {
            weir_text_printf(text, "; the setting is `%.*s` on rank %d and `%.*s` on rank %d",
                             length_a, a, vote->usual, length_b, b, vote->odd);
            return;
        }
        a += length_a + strspn(a + length_a, " ");
        b += length_b + strspn(b + length_b, " ");
    }
}

static weir_error *compare_accounts(weir_rank *rank, const weir_bytes *offers, void *data) {
    (void)rank;
    comparison *work = data;
    const weir_vote *vote = &work->vote;
    weir_bytes usual = offers[vote->usual], odd = offers[vote->odd];
    weir_bytes telling = account_field(odd, OP_NAME) ? odd : usual;
    weir_finding finding = WEIR_BLANK_FINDING("plan-divergence");
    finding.graph = work->job->name;
    finding.op = account_field(telling, OP_NAME);
    finding.source = account_field(telling, OP_SOURCE);
    finding.expected = account_field(usual, finding.op ? OP_IN_WORDS : OPTIONS);
    finding.actual = account_field(odd, finding.op ? OP_IN_WORDS : OPTIONS);
    finding.fix = "Build the graph from the same settings, in the same order, on every rank.";
    finding.culprit_ranks = weir_outvoted(vote);
    weir_text text = {0};
    if (!finding.op) {
        weir_text_printf(&text,
                         "the ranks built the same job `%s`, but compile it with different "
                         "options",
                         finding.graph);
    } else {
        weir_text_printf(&text, "the ranks built different jobs `%s`: ", finding.graph);
        if (account_field(usual, OP_BEFORE))
            weir_text_printf(&text, "after `%s`, ", account_field(usual, OP_BEFORE));
        weir_text_subject(&text, vote->with_usual, "has", "have");
        weir_text_printf(&text, " %s, and ", finding.expected);
        weir_text_subject(&text, vote->with_odd, "has", "have");
        weir_text_printf(&text, " %s", finding.actual);
    }
    tell_first_word(&text, vote, offers, OPTIONS);
    if (finding.op)
        tell_first_word(&text, vote, offers, SETTINGS);
    WEIR_TRY(weir_text_sentence(&text, &work->arena, &finding.summary));
    return weir_fail_finding(&finding);
}

static weir_error *ask(weir_rank *rank, comparison *work, const void *offer, size_t size,
                       weir_decider decide, int64_t *answer) {
    weir_letter *letter = NULL;
    WEIR_TRY(weir_rank_confer(rank, weir_label_printf("compiling `%s`", work->job->name).chars,
                              (weir_bytes){offer, size}, decide, work, &letter));
    memcpy(answer, letter->bytes, sizeof *answer);
    free(letter);
    return NULL;
}

static weir_error *give_account(weir_rank *rank, comparison *work, int64_t index) {
    const weir_job *job = work->job;
    bool has_op = index<job->nodes.count, has_before = index> 0 && index <= job->nodes.count;
    const char *source =
        has_op ? weir_source_text(&work->arena, job->nodes.at[index].source) : NULL;
    weir_text text = {0};
    if (has_op)
        weir_node_describe(&text, job, (weir_id)index);
    else
        weir_text_printf(&text, "no more ops");
    const char *rest[] = {has_op ? job->nodes.at[index].name : NULL,
                          has_before ? job->nodes.at[index - 1].name : NULL, source,
                          work->options_in_words.chars, work->settings};
    for (int32_t i = 0; i < WEIR_LENGTH(rest); i++)
        weir_text_printf(&text, "%c%s", 0, rest[i] ? rest[i] : "");
    weir_error *error = text.failed
                            ? weir_out_of_memory()
                            : ask(rank, work, text.chars, text.length, compare_accounts, &index);
    weir_text_free(&text);
    return error;
}

static weir_error *agree(weir_rank *rank, comparison *work) {
    uint64_t *hashes = NULL;
    WEIR_TRY(weir_job_hash_nodes(&work->arena, work->job, &hashes));
    size_t size = (size_t)work->job->nodes.count * sizeof *hashes;
    uint64_t digest =
        weir_hash_bytes(weir_hash_text(0, work->options_in_words.chars), hashes, size);
    int64_t differ = 0, index = 0;
    WEIR_TRY(ask(rank, work, &digest, sizeof digest, compare_digests, &differ));
    if (!differ)
        return NULL;
    WEIR_TRY(ask(rank, work, hashes, size, compare_hashes, &index));
    return give_account(rank, work, index);
}

weir_error *weir_agree_on_job(weir_rank *rank, const weir_job *job,
                              const weir_graph_options *options) {
    comparison work = {
        .job = job, .options_in_words = options_label(job, options), .settings = options->settings};
    weir_error *error = agree(rank, &work);
    weir_arena_free(&work.arena);
    return error;
}
