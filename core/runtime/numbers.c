#include "core/runtime/numbers.h"

#include <inttypes.h>

#include "core/plan/blame.h"

// How a member got to its number, the least suspect first.
typedef enum {
    WENT_ON,
    REPEATED,
    WENT_BACK,
} course;

typedef struct {
    int32_t rank;
    weir_step_numbers numbers;
} member;

typedef WEIR_VEC(member) members;

static course course_of(const member *one) {
    int64_t own = one->numbers.own, previous = one->numbers.previous;
    return own > previous ? WENT_ON : own == previous ? REPEATED : WENT_BACK;
}

static bool is_more_suspect(const member *a, const member *b) {
    return course_of(a) != course_of(b) ? course_of(a) > course_of(b)
                                        : a->numbers.own > b->numbers.own;
}

// Those that gave a number, by ascending rank.
static weir_error *list_members(weir_arena *arena, const weir_boxer *boxer, member own,
                                members *out) {
    WEIR_EACH (const weir_peer, peer, boxer->peers)
        if (peer->rank < own.rank && peer->heard.numbers.own >= 0)
            WEIR_PUSH(arena, *out, (member){peer->rank, peer->heard.numbers});
    WEIR_PUSH(arena, *out, own);
    WEIR_EACH (const weir_peer, peer, boxer->peers)
        if (peer->rank > own.rank && peer->heard.numbers.own >= 0)
            WEIR_PUSH(arena, *out, (member){peer->rank, peer->heard.numbers});
    return NULL;
}

static void tell(weir_text *text, const weir_meeting *meeting, const member *odd,
                 const member *sound, weir_ids sound_ranks, weir_finding *finding) {
    weir_text_subject(text, finding->culprit_ranks, "did", "did");
    weir_text_printf(text, " not enter the %s `%s` for %s, as ", meeting->type, meeting->name,
                     finding->expected);
    weir_text_subject(text, sound_ranks, "did", "did");
    weir_text_printf(text, ": rank %d ", odd->rank);
    course way = course_of(odd) == course_of(sound) ? WENT_ON : course_of(odd);
    if (way == WENT_BACK) {
        weir_text_printf(text, "has started again at %s, after step %" PRId64, finding->actual,
                         odd->numbers.previous);
        finding->kind = "uneven-input";
        finding->fix = "Give every rank as many batches in a pass: pad or trim their shares.";
    } else if (way == REPEATED) {
        weir_text_printf(text, "has made the call for %s a second time", finding->actual);
        finding->fix = "Make the ranks agree before any tries a step again.";
    } else {
        weir_text_printf(text, "is alive, skipped that call, and is offering its value of %s",
                         finding->actual);
        finding->fix = WEIR_FIX_SKIPPED_CALL;
    }
}

static weir_error *judge(weir_arena *arena, const weir_runner *runner, const weir_actor *actor,
                         int64_t step) {
    const weir_call *call = weir_call_record(runner, step);
    member own = {runner->rank->id, call->numbers};
    members all = {0};
    WEIR_TRY(list_members(arena, actor->boxer, own, &all));
    const member *sound = &own, *odd = &own;
    WEIR_EACH (const member, each, all)
        sound = is_more_suspect(sound, each) ? each : sound;
    if (sound->numbers.own == own.numbers.own)
        return NULL;

    weir_finding finding = WEIR_BLANK_FINDING("skipped-collective");
    weir_ids sound_ranks = {0};
    WEIR_EACH (const member, each, all) {
        bool agrees = each->numbers.own == sound->numbers.own;
        odd = agrees || finding.culprit_ranks.count > 0 ? odd : each;
        WEIR_PUSH(arena, *(agrees ? &sound_ranks : &finding.culprit_ranks), each->rank);
    }
    const weir_plan *plan = runner->plan;
    weir_point_at_task(arena, plan, actor->task, &finding);
    finding.step = step;
    finding.tensor = plan->job->values.at[actor->boxer->peers.at[0].said.value].name;
    if (call->source.file)
        finding.source = weir_source_text(arena, call->source);
    WEIR_NEED(finding.expected = weir_arena_printf(arena, "step %" PRId64, sound->numbers.own));
    WEIR_NEED(finding.actual = weir_arena_printf(arena, "step %" PRId64, odd->numbers.own));
    weir_text text = {0};
    tell(&text, &plan->meetings.at[actor->task->meeting], odd, sound, sound_ranks, &finding);
    WEIR_TRY(weir_text_sentence(&text, arena, &finding.summary));
    return weir_fail_finding(&finding);
}

weir_error *weir_check_numbers(const weir_runner *runner, const weir_actor *actor, int64_t step) {
    bool differ = false;
    WEIR_EACH (const weir_peer, peer, actor->boxer->peers) {
        // A call that some rank refused puts the numbers out too, and is the cause.
        if (peer->heard.attempt != peer->said.attempt)
            return NULL;
        differ |= weir_numbers_differ(peer);
    }
    if (!differ)
        return NULL;
    weir_arena arena = {0};
    weir_error *error = judge(&arena, runner, actor, step);
    weir_arena_free(&arena);
    return error;
}
