#include <string.h>

#include "cli/debug/session.h"
#include "cli/report.h"
#include "cli/tensors.h"
#include "store/tensors.h"

static weir_error *find_op(const weir_plan *plan, const char *name, weir_id *out) {
    weir_id value = weir_find_tensor(plan->job, name);
    *out = weir_job_find_node(plan->job, name);
    if (*out == WEIR_NONE && value == WEIR_NONE)
        return weir_no_such_tensor(plan->job, name);
    *out = *out == WEIR_NONE ? plan->job->values.at[value].producer : *out;
    return NULL;
}

static bool ever_fires(const weir_plan *plan, weir_breakpoint point) {
    point.kind = WEIR_BREAK_BEFORE;
    for (weir_id task = 0; task < plan->tasks.count; task++)
        if (weir_break_before((weir_breakpoints){&point, 1}, plan, task, point.step, true) !=
            WEIR_NONE)
            return true;
    return false;
}

static weir_error *read_breakpoint(const weir_session *session, weir_words words,
                                   weir_breakpoint *out) {
    // Qualifiers come in twos, so a word left over is the subject.
    int32_t subjects = words.count % 2;
    const char *subject = subjects ? words.at[0] : NULL;
    weir_qualifiers given;
    WEIR_TRY(weir_debug_qualifiers(session,
                                   (weir_words){words.at + subjects, words.count - subjects},
                                   "op rank step", &given));
    weir_break_kind kind = weir_same_text(subject, "non-finite") ? WEIR_BREAK_NON_FINITE
                           : weir_same_text(subject, "meta")     ? WEIR_BREAK_META_CHANGE
                                                                 : WEIR_BREAK_BEFORE;
    *out = (weir_breakpoint){kind, WEIR_NONE, WEIR_NONE, given.rank, given.step};
    const char *op = given.op || kind != WEIR_BREAK_BEFORE ? given.op : subject;
    if (op)
        WEIR_TRY(find_op(session->plan, op, &out->node));
    if (kind == WEIR_BREAK_NON_FINITE && !weir_trace_has_stats(session->trace))
        return weir_fail(WEIR_UNSUPPORTED,
                         "this trace has no stats; record it with --record stats");
    if (!ever_fires(session->plan, *out))
        return weir_fail(WEIR_INVALID, "no task %s%s", op ? "computes that op" : "is there",
                         given.rank == WEIR_NONE ? "" : " on that rank");
    return NULL;
}

weir_error *weir_debug_break(weir_session *session, weir_words words, bool backwards) {
    (void)backwards;
    weir_breakpoint point;
    if (words.count == 0)
        return weir_fail(WEIR_INVALID,
                         "it needs an op, `rank R`, `step N`, `non-finite` or `meta`");
    // One more is needed for where `step` and `next` go.
    if (session->breakpoints.count == WEIR_MOST_BREAKPOINTS - 1)
        return weir_fail(WEIR_LIMIT, "the limit is %d breakpoints", WEIR_MOST_BREAKPOINTS - 1);
    WEIR_TRY(read_breakpoint(session, words, &point));
    weir_text text = {0};
    for (int32_t i = 0; i < words.count; i++)
        weir_text_printf(&text, "%s%s", i ? " " : "", words.at[i]);
    weir_breakpoint_name name = {++session->breakpoints_made,
                                 weir_text_finish(&text, &session->arena)};
    WEIR_NEED(name.text);
    WEIR_PUSH(&session->arena, session->names, name);
    WEIR_PUSH(&session->arena, session->breakpoints, point);
    weir_say(stdout, "Set breakpoint %d, %s\n", name.number, name.text);
    return NULL;
}

weir_error *weir_debug_breakpoints(weir_session *session, weir_words words, bool backwards) {
    (void)words, (void)backwards;
    WEIR_EACH (const weir_breakpoint_name, name, session->names)
        weir_say(stdout, "%4d  %s\n", name->number, name->text);
    if (session->names.count == 0)
        printf("There are no breakpoints.\n");
    return NULL;
}

weir_error *weir_debug_delete(weir_session *session, weir_words words, bool backwards) {
    (void)backwards;
    int64_t number = 0;
    int32_t kept = 0;
    if (words.count > 1)
        return weir_fail(WEIR_INVALID, "it takes one number, or none");
    if (words.count > 0)
        WEIR_TRY(weir_debug_number(words.at[0], INT64_MAX, &number));
    for (int32_t i = 0; words.count > 0 && i < session->names.count; i++)
        if (session->names.at[i].number != number) {
            session->names.at[kept] = session->names.at[i];
            session->breakpoints.at[kept++] = session->breakpoints.at[i];
        }
    if (words.count > 0 && kept == session->names.count)
        return weir_fail(WEIR_INVALID, "there is no breakpoint %s", words.at[0]);
    session->names.count = session->breakpoints.count = kept;
    return NULL;
}
