#include "analysis/diagnose.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/collectives/findings.h"
#include "analysis/findings/findings.h"

// In order: a later one may defer to what is already found.
static weir_finder *const finders[] = {
    weir_find_stragglers, weir_find_hang,       weir_find_collective_faults, weir_find_dead_rank,
    weir_find_non_finite, weir_find_divergence, weir_find_unfinished_run};

typedef struct {
    weir_finding finding;
    weir_map consequences; // those that it has
    int32_t order;         // of first appearance
    int32_t speaker;       // the rank whose summary it has
    bool reworded;         // other ranks had their own
} folded;

typedef WEIR_VEC(folded) foldeds;

static weir_error *fold_into(weir_arena *arena, const weir_finding *finding, folded *into) {
    into->reworded |= strcmp(finding->summary, into->finding.summary) != 0;
    // The lowest rank speaks for all, whichever was first to record.
    if (finding->culprit_ranks.count > 0 && finding->culprit_ranks.at[0] < into->speaker) {
        into->speaker = finding->culprit_ranks.at[0];
        WEIR_NEED(into->finding.summary = weir_arena_strdup(arena, finding->summary));
    }
    WEIR_EACH (const int32_t, rank, finding->culprit_ranks)
        WEIR_PUSH(arena, into->finding.culprit_ranks, *rank);
    WEIR_EACH (const char *, consequence, finding->consequences) {
        if (weir_map_get(&into->consequences, *consequence) != WEIR_NONE)
            continue;
        const char *copy = weir_arena_strdup(arena, *consequence);
        WEIR_NEED(copy);
        WEIR_TRY(weir_map_put(arena, &into->consequences, copy, 0));
        WEIR_PUSH(arena, into->finding.consequences, copy);
    }
    return NULL;
}

static weir_error *fold(weir_arena *arena, const weir_findings *recorded, foldeds *out) {
    weir_map seen = {0};
    WEIR_EACH (const weir_finding, finding, *recorded) {
        const char *key = weir_finding_cause(arena, finding);
        WEIR_NEED(key);
        weir_id id = weir_map_get(&seen, key);
        if (id < 0 || id >= out->count) {
            WEIR_PUSH(arena, *out, (folded){0});
            WEIR_TRY(weir_map_put(arena, &seen, key, id = out->count - 1));
        }
        folded *into = &out->at[id];
        if (!into->finding.kind || weir_finding_is_stall(finding)) {
            *into = (folded){.order = id, .speaker = INT32_MAX};
            WEIR_TRY(weir_finding_copy(arena, finding, &into->finding));
            into->finding.culprit_ranks.count = into->finding.consequences.count = 0;
        }
        WEIR_TRY(fold_into(arena, finding, into));
    }
    return NULL;
}

static weir_error *name_the_others(weir_arena *arena, weir_finding *finding) {
    weir_text text = {0};
    weir_text_printf(&text, "The same happened on ");
    weir_text_ranks(&text, finding->culprit_ranks.at + 1, finding->culprit_ranks.count - 1);
    weir_text_printf(&text, ".");
    const char *sentence = weir_text_finish(&text, arena);
    WEIR_NEED(sentence);
    WEIR_PUSH(arena, finding->consequences, sentence);
    return NULL;
}

// One with no step comes first: it is about a job or a plan, before any step was run.
static int compare_steps(const void *a, const void *b) {
    const folded *x = a, *y = b;
    if (x->finding.step != y->finding.step)
        return x->finding.step < y->finding.step ? -1 : 1;
    return x->order - y->order;
}

weir_error *weir_diagnose(weir_trace *trace, weir_arena *arena, weir_diagnosis *out) {
    *out = (weir_diagnosis){0};
    foldeds recorded = {0};
    WEIR_TRY(fold(arena, &weir_trace_describe(trace)->findings, &recorded));
    if (recorded.count)
        qsort(recorded.at, (size_t)recorded.count, sizeof *recorded.at, compare_steps);
    WEIR_EACH (folded, each, recorded) {
        weir_ids_sort(&each->finding.culprit_ranks);
        if (each->reworded && each->finding.culprit_ranks.count > 1)
            WEIR_TRY(name_the_others(arena, &each->finding));
        WEIR_PUSH(arena, *(each->finding.warning ? &out->warnings : &out->findings), each->finding);
    }
    for (int32_t i = 0; i < WEIR_LENGTH(finders); i++)
        WEIR_TRY(finders[i](trace, arena, out));
    return NULL;
}
