#include "core/runtime/stall.h"

#include <stdio.h>

#include "core/plan/blame.h"

// Silence is judged by the clock alone, so it gets at least this long.
#define SHORTEST_SILENCE (5 * WEIR_SECOND)

void weir_announce_locked(weir_rank *rank, const weir_finding *finding) {
    fprintf(stderr, "weir: %s\n", finding->summary);
    weir_rank_keep_locked(rank, finding, true);
}

static void announce(weir_rank *rank, const weir_finding *finding) {
    pthread_mutex_lock(&rank->lock);
    if (!rank->failure)
        weir_announce_locked(rank, finding);
    pthread_mutex_unlock(&rank->lock);
}

static const weir_status *status_at(const weir_stall_mark *mark, weir_letter *const *statuses) {
    return (const weir_status *)statuses[mark->rank]->bytes;
}

// A number that changes when what is marked goes on.
static int64_t position(const weir_stall_mark *mark, weir_letter *const *statuses) {
    const weir_status *status = status_at(mark, statuses);
    if (!mark->graph)
        return status->calls_made + 2 * status->conferences -
               (status->caller == WEIR_CALLER_CONFERRING) + (status->caller == WEIR_CALLER_CLOSED);
    for (int64_t i = 0; i < status->stream_count; i++)
        if (status->streams[i].graph == mark->graph && status->streams[i].stream == mark->stream)
            return status->streams[i].ended;
    return -1;
}

static void forget(weir_stall *stall) {
    weir_arena_free(&stall->arena);
    *stall = (weir_stall){0};
}

weir_error *weir_stall_open(weir_stall *stall, const weir_census *census, const weir_waits *waits,
                            int64_t since_ns) {
    const weir_chain *gravest = weir_gravest_chain(waits);
    // Other ranks may have moved since the awaited one stopped.
    if (stall->marks.count > 0 && stall->marks.at[0].rank == weir_last_link(gravest)->rank)
        since_ns = stall->since_ns;
    forget(stall);
    weir_finding ending;
    WEIR_TRY(weir_foresee_stall_end(&stall->arena, &census->scene, waits, &ending));
    WEIR_TRY(weir_finding_copy(&stall->arena, &ending, &stall->ending));
    stall->since_ns = since_ns;
    stall->advancing = census->scene.callers[weir_last_link(gravest)->rank].advancing;
    WEIR_EACH (const weir_chain, chain, waits->chains) {
        if (chain->end != gravest->end)
            continue;
        const weir_link *link = weir_last_link(chain);
        weir_stall_mark mark = {link->rank};
        if (link->task != WEIR_NONE) {
            mark.graph = census->keys[link->graph];
            mark.stream = census->scene.machines[link->graph].plan->tasks.at[link->task].stream;
        }
        mark.position = position(&mark, census->statuses);
        WEIR_PUSH(&stall->arena, stall->marks, mark);
    }
    return NULL;
}

bool weir_stall_is_over(const weir_stall *stall, weir_letter *const *statuses) {
    WEIR_EACH (const weir_stall_mark, mark, stall->marks)
        if (position(mark, statuses) == mark->position)
            return false;
    return stall->marks.count > 0;
}

bool weir_stall_has_worsened(const weir_stall *stall, weir_letter *const *statuses) {
    return stall->advancing && stall->marks.count > 0 &&
           !status_at(&stall->marks.at[0], statuses)->advancing;
}

weir_error *weir_stall_close(weir_stall *stall, weir_rank *rank, int64_t now_ns) {
    if (stall->marks.count == 0)
        return NULL;
    weir_error *error = weir_stall_ended(&stall->arena, now_ns - stall->since_ns, &stall->ending);
    if (!error)
        announce(rank, &stall->ending);
    forget(stall);
    return error;
}

int64_t weir_silence_limit(const weir_rank *rank) {
    return rank->stall_after_ns <= 0                 ? WEIR_FOREVER
           : rank->stall_after_ns > SHORTEST_SILENCE ? rank->stall_after_ns
                                                     : SHORTEST_SILENCE;
}

weir_error *weir_report_silence(weir_rank *rank, weir_ids silent, int64_t silence_ns, bool over) {
    weir_arena arena = {0};
    weir_finding finding = WEIR_BLANK_FINDING(over ? "straggler" : "stuck-rank");
    finding.culprit_ranks = silent;
    finding.fix = WEIR_FIX_SILENT_RANK;
    weir_label length = weir_duration_label(silence_ns);
    finding.actual = over ? length.chars : NULL;
    weir_text text = {0};
    weir_text_printf(&text, "%sfor %s there %s no answer from ",
                     over ? "" : "Stall: ", length.chars, over ? "was" : "has been");
    weir_text_ranks(&text, silent.at, silent.count);
    weir_text_printf(&text,
                     over ? "; then the run went on"
                          : "; a suspended process and a lost connection look alike from here");
    weir_error *error = weir_text_sentence(&text, &arena, &finding.summary);
    if (!error)
        announce(rank, &finding);
    weir_arena_free(&arena);
    return error;
}
