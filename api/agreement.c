// Ranks compare a digest of their jobs. Only if those differ do they send more, to find where.
#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "core/base/hash.h"
#include "core/job/digest.h"

// What rank 0 knows after the first round, and the index of the op that it asks about.
typedef struct {
    weir_arena arena;
    const weir_job *job;
    uint64_t *digests;
    int32_t usual, odd; // a rank with the commonest job, and one with another
    bool majority;
    int64_t first_difference;
} comparison;

static weir_error *answer_all(weir_rank *rank, int64_t number) {
    for (int32_t to = 0; to < rank->count; to++)
        WEIR_TRY(weir_rank_answer(rank, to, (weir_bytes){(const uint8_t *)&number, sizeof number}));
    return NULL;
}

static weir_error *compare_digests(weir_rank *rank, const weir_bytes *offers, void *data) {
    comparison *work = data;
    WEIR_ALLOC(&work->arena, work->digests, rank->count);
    // The one digest that can have a majority is the one that survives cancelling unequal pairs.
    for (int32_t i = 0, lead = 0; i < rank->count; i++) {
        memcpy(&work->digests[i], offers[i].data, sizeof(uint64_t));
        work->usual = lead == 0 ? i : work->usual;
        lead += work->digests[i] == work->digests[work->usual] ? 1 : -1;
    }
    int32_t agreeing = 0;
    for (int32_t i = rank->count - 1; i >= 0; i--)
        if (work->digests[i] == work->digests[work->usual]) {
            agreeing++;
            work->usual = i;
        } else {
            work->odd = i;
        }
    work->majority = agreeing * 2 > rank->count;
    return answer_all(rank, agreeing < rank->count);
}

static weir_error *compare_hashes(weir_rank *rank, const weir_bytes *offers, void *data) {
    comparison *work = data;
    weir_bytes a = offers[work->usual], b = offers[work->odd];
    size_t same = 0;
    while (same < a.size && same < b.size && a.data[same] == b.data[same])
        same++;
    work->first_difference = (int64_t)(same / sizeof(uint64_t));
    return answer_all(rank, work->first_difference);
}

// An account is three strings: the op in words, its name and its source.
static const char *account_field(weir_bytes account, int32_t index) {
    const char *field = (const char *)account.data;
    for (; index > 0; index--)
        field += strlen(field) + 1;
    return *field ? field : NULL;
}

static weir_error *compare_accounts(weir_rank *rank, const weir_bytes *offers, void *data) {
    comparison *work = data;
    weir_bytes usual = offers[work->usual], odd = offers[work->odd];
    weir_finding finding = WEIR_BLANK_FINDING("plan-divergence");
    finding.graph = work->job->name;
    finding.expected = account_field(usual, 0);
    finding.actual = account_field(odd, 0);
    finding.op = account_field(account_field(odd, 1) ? odd : usual, 1);
    finding.source = account_field(account_field(odd, 1) ? odd : usual, 2);
    finding.fix = "Build the graph from the same settings, in the same order, on every rank.";
    for (int32_t i = 0; work->majority && i < rank->count; i++)
        if (work->digests[i] != work->digests[work->usual])
            WEIR_PUSH(&work->arena, finding.culprit_ranks, i);
    weir_text text = {0};
    if (!finding.op) {
        weir_text_printf(&text,
                         "Ranks %d and %d built the same job `%s`, but compile it with "
                         "different options.",
                         work->usual, work->odd, finding.graph);
    } else {
        weir_text_printf(&text, "The ranks built different jobs `%s`: ", finding.graph);
        if (work->first_difference > 0 && work->first_difference <= work->job->nodes.count)
            weir_text_printf(&text, "after `%s`, ",
                             work->job->nodes.at[work->first_difference - 1].name);
        weir_text_printf(&text, "rank %d has %s, and rank %d has %s.", work->usual,
                         finding.expected, work->odd, finding.actual);
    }
    WEIR_NEED(finding.summary = weir_text_finish(&text, &work->arena));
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
    const weir_node *node = index < job->nodes.count ? &job->nodes.at[index] : NULL;
    const char *source = node ? weir_source_text(&work->arena, node->source) : NULL;
    weir_text text = {0};
    if (node)
        weir_node_describe(&text, job, (weir_id)index);
    else
        weir_text_printf(&text, "no more ops");
    weir_text_printf(&text, "%c%s%c%s", 0, node ? node->name : "", 0, source ? source : "");
    weir_error *error = text.failed
                            ? weir_out_of_memory()
                            : ask(rank, work, text.chars, text.length, compare_accounts, &index);
    weir_text_free(&text);
    return error;
}

static weir_error *agree(weir_rank *rank, comparison *work, const weir_graph_options *options) {
    uint64_t *hashes = NULL;
    WEIR_TRY(weir_job_hash_nodes(&work->arena, work->job, &hashes));
    size_t size = (size_t)work->job->nodes.count * sizeof *hashes;
    uint64_t digest =
        weir_hash_bytes(options->no_check | options->no_fusion << 1 |
                            options->queue_everywhere << 2 | work->job->micro_batches << 3,
                        hashes, size);
    int64_t differ = 0, index = 0;
    WEIR_TRY(ask(rank, work, &digest, sizeof digest, compare_digests, &differ));
    if (!differ)
        return NULL;
    WEIR_TRY(ask(rank, work, hashes, size, compare_hashes, &index));
    return give_account(rank, work, index);
}

weir_error *weir_agree_on_job(weir_rank *rank, const weir_job *job,
                              const weir_graph_options *options) {
    comparison work = {.job = job};
    weir_error *error = agree(rank, &work, options);
    weir_arena_free(&work.arena);
    return error;
}
