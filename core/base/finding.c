#include "core/base/finding.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"

static weir_error *own(weir_arena *arena, const char **text) {
    if (*text)
        WEIR_NEED(*text = weir_arena_strdup(arena, *text));
    return NULL;
}

weir_error *weir_finding_copy(weir_arena *arena, const weir_finding *finding, weir_finding *out) {
    weir_finding copy = *finding;
    const char **texts[] = {&copy.kind,   &copy.summary,  &copy.graph,  &copy.op,    &copy.tensor,
                            &copy.source, &copy.expected, &copy.actual, &copy.group, &copy.fix};
    for (int32_t i = 0; i < WEIR_LENGTH(texts); i++)
        WEIR_TRY(own(arena, texts[i]));
    WEIR_ASSIGN(arena, copy.culprit_ranks, finding->culprit_ranks.at, finding->culprit_ranks.count);
    WEIR_ASSIGN(arena, copy.waits, finding->waits.at, finding->waits.count);
    WEIR_ASSIGN(arena, copy.consequences, finding->consequences.at, finding->consequences.count);
    WEIR_EACH (weir_wait, wait, copy.waits) {
        WEIR_TRY(own(arena, &wait->graph));
        WEIR_TRY(own(arena, &wait->text));
    }
    WEIR_EACH (const char *, consequence, copy.consequences)
        WEIR_TRY(own(arena, consequence));
    *out = copy;
    return NULL;
}

weir_error *weir_findings_add(weir_arena *arena, weir_findings *findings,
                              const weir_finding *finding) {
    weir_finding copy;
    WEIR_TRY(weir_finding_copy(arena, finding, &copy));
    WEIR_PUSH(arena, *findings, copy);
    return NULL;
}

int32_t weir_foremost_culprit(const weir_finding *finding) {
    return finding->culprit_ranks.count > 0 ? finding->culprit_ranks.at[finding->foremost] : -1;
}

bool weir_finding_is_stall(const weir_finding *finding) {
    return weir_same_text(finding->kind, "straggler") ||
           weir_same_text(finding->kind, "stuck-rank");
}

bool weir_finding_ends_in_waits(const weir_finding *finding) {
    return finding->waits.count > 0 && !weir_stall_has_ended(finding);
}

// Only then is its length known.
bool weir_stall_has_ended(const weir_finding *finding) {
    return weir_finding_is_stall(finding) && finding->actual;
}

// Leaves out the number of the rank that the summary is about, where it first names it.
static void append_complaint(weir_text *text, const weir_finding *finding) {
    const char *summary = finding->summary, *named = strcasestr(summary, "rank ");
    char *after = NULL;
    if (named && finding->culprit_ranks.count == 1 &&
        strtol(named + strlen("rank "), &after, 10) == finding->culprit_ranks.at[0]) {
        weir_text_append(text, summary, (size_t)(named - summary));
        summary = after;
    }
    weir_text_printf(text, "%s", summary);
}

// Source paths are left out, since they may differ between machines.
const char *weir_finding_cause(weir_arena *arena, const weir_finding *finding) {
    bool stall = weir_finding_is_stall(finding);
    const char *parts[] = {finding->graph,    finding->op,     finding->tensor, finding->kind,
                           finding->expected, finding->actual, finding->group};
    weir_text text = {0};
    weir_text_printf(&text, "%d %" PRId64 " %" PRId64, finding->warning, finding->step,
                     finding->sequence);
    for (int32_t i = 0; i < (stall ? 2 : WEIR_LENGTH(parts)); i++)
        if (parts[i])
            weir_text_printf(&text, " %d:%zu:%s", i, strlen(parts[i]), parts[i]);
    weir_text_printf(&text, " ");
    if (stall)
        weir_text_ranks(&text, finding->culprit_ranks.at, finding->culprit_ranks.count);
    else if (!finding->expected)
        append_complaint(&text, finding);
    return weir_text_finish(&text, arena);
}

weir_error *weir_finding_blame(weir_arena *arena, weir_finding *finding, int32_t rank) {
    weir_ids *ranks = &finding->culprit_ranks;
    int32_t place = ranks->count;
    while (place > 0 && ranks->at[place - 1] >= rank)
        if (ranks->at[--place] == rank)
            return NULL;
    WEIR_PUSH(arena, *ranks, rank);
    memmove(&ranks->at[place + 1], &ranks->at[place],
            (size_t)(ranks->count - 1 - place) * sizeof rank);
    ranks->at[place] = rank;
    return NULL;
}

const char *weir_finding_kind(const weir_finding *finding) {
    return finding ? finding->kind : NULL;
}

const char *weir_finding_summary(const weir_finding *finding) {
    return finding ? finding->summary : NULL;
}

int64_t weir_finding_step(const weir_finding *finding) {
    return finding ? finding->step : -1;
}

const char *weir_finding_op(const weir_finding *finding) {
    return finding ? finding->op : NULL;
}

const char *weir_finding_tensor(const weir_finding *finding) {
    return finding ? finding->tensor : NULL;
}

const char *weir_finding_expected(const weir_finding *finding) {
    return finding ? finding->expected : NULL;
}

const char *weir_finding_actual(const weir_finding *finding) {
    return finding ? finding->actual : NULL;
}

const char *weir_finding_fix(const weir_finding *finding) {
    return finding ? finding->fix : NULL;
}

int32_t weir_finding_culprit_ranks(const weir_finding *finding, const int32_t **ranks) {
    if (ranks)
        *ranks = finding ? finding->culprit_ranks.at : NULL;
    return finding ? finding->culprit_ranks.count : 0;
}
