#include "core/base/finding.h"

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

bool weir_same_cause(const weir_finding *a, const weir_finding *b) {
    if (!weir_same_text(a->kind, b->kind) || a->warning != b->warning)
        return false;
    return weir_same_text(a->summary, b->summary) ||
           (a->expected && a->step == b->step && weir_same_text(a->graph, b->graph) &&
            weir_same_text(a->op, b->op) && weir_same_text(a->expected, b->expected) &&
            weir_same_text(a->actual, b->actual));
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
