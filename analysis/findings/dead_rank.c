// dead-rank: a process that is gone and never closed the trace. No signal is recorded, so none is
// named, and no clock is trusted to say which of several processes died first.
#include <inttypes.h>

#include "analysis/findings/findings.h"
#include "analysis/findings/last_record.h"

// Beyond this many, the other ranks' last records are left to the `firings` table.
#define MOST_RANKS_LISTED 16

typedef struct {
    int32_t count;
    const weir_trace_process *one;
    bool incomplete;
} deaths;

static deaths count_deaths(const weir_trace_contents *contents) {
    deaths found = {0};
    WEIR_EACH (const weir_trace_process, process, contents->processes)
        if (process->status == WEIR_RUN_INTERRUPTED)
            found = (deaths){found.count + 1, process, found.incomplete || process->incomplete};
    return found;
}

static const char *summarize(weir_arena *arena, const deaths *dead, const weir_last_record *last) {
    weir_text text = {0};
    if (dead->count > 1) {
        weir_text_printf(&text, "%d processes", dead->count);
    } else {
        weir_text_printf(&text, "The process");
        if (dead->one->ranks.count) {
            weir_text_printf(&text, " of ");
            weir_text_ranks(&text, dead->one->ranks.at, dead->one->ranks.count);
        }
        weir_text_printf(&text, " (pid %" PRId64 " on %s)", dead->one->pid, dead->one->host);
    }
    weir_text_printf(&text, dead->incomplete ? " had not closed the trace when this copy was made"
                                             : " ended without closing the trace");
    if (dead->count > 1)
        weir_text_printf(&text, ", which does not show the first to go");
    if (last->plan) {
        weir_text_printf(&text, "; %srank %d ", dead->incomplete ? "as far as it shows, " : "",
                         last->rank);
        weir_last_record_explain(&text, last);
    } else {
        weir_text_printf(&text, "; no firing was recorded");
    }
    weir_text_printf(&text, ".");
    return weir_text_finish(&text, arena);
}

// Those that wait for others come first.
static weir_error *list_other_ranks(weir_arena *arena, const weir_last_record *records,
                                    int32_t rank_count, const weir_last_record *named,
                                    weir_finding *finding) {
    for (int32_t i = 0; i < 2 * rank_count; i++) {
        const weir_last_record *record = &records[i % rank_count];
        if (finding->consequences.count == MOST_RANKS_LISTED)
            break;
        if (!record->plan || (named->plan && record->rank == named->rank) ||
            record->unfinished != (i < rank_count))
            continue;
        weir_text text = {0};
        weir_text_printf(&text, "Rank %d ", record->rank);
        weir_last_record_explain(&text, record);
        weir_text_printf(&text, ".");
        const char *sentence = weir_text_finish(&text, arena);
        WEIR_NEED(sentence);
        WEIR_PUSH(arena, finding->consequences, sentence);
    }
    return NULL;
}

weir_error *weir_find_dead_rank(weir_trace *trace, weir_arena *arena, weir_diagnosis *diagnosis) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    deaths dead = count_deaths(contents);
    if (dead.count == 0)
        return NULL;
    weir_last_record *records;
    WEIR_TRY(weir_last_records(trace, arena, &records));
    weir_last_record last = weir_most_telling_record(contents, records, WEIR_RUN_INTERRUPTED);

    weir_finding finding = WEIR_BLANK_FINDING("dead-rank");
    WEIR_NEED(finding.summary = summarize(arena, &dead, &last));
    WEIR_TRY(weir_last_record_locate(arena, &last, &finding));
    WEIR_TRY(list_other_ranks(arena, records, contents->rank_count, &last, &finding));
    if (dead.count == 1)
        WEIR_ASSIGN(arena, finding.culprit_ranks, dead.one->ranks.at, dead.one->ranks.count);
    finding.fix = "It was killed, crashed, or exited without shutting Weir down: look at its exit "
                  "status and at the system's log.";
    // A program that stops because of a recorded fault has that fault as its root cause.
    finding.warning = diagnosis->findings.count > 0;
    WEIR_PUSH(arena, *(finding.warning ? &diagnosis->warnings : &diagnosis->findings), finding);
    return NULL;
}
