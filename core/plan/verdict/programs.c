// The verdict where the plans are sound and the ranks' programs went different ways: one ended
// early, left something out, or did two things in another order.
#include <inttypes.h>

#include "core/plan/verdict/judge.h"

static const weir_calls *calls_of(const weir_judge *work, int32_t rank, int32_t graph) {
    const weir_calls *calls = work->scene->callers[rank].calls;
    return calls ? &calls[graph] : NULL;
}

// Blames every rank that will make no more calls and has not made the missing one. Gives the most
// calls that any rank has made.
static weir_error *blame_short_ranks(weir_judge *work, const weir_link *missing, int64_t *most) {
    const weir_machine *machine = &work->scene->machines[missing->graph];
    for (weir_id id = 0; id < machine->plan->tasks.count; id++) {
        const weir_task *task = &machine->plan->tasks.at[id];
        if (task->kind != WEIR_TASK_CALL)
            continue;
        *most = machine->begun[id] > *most ? machine->begun[id] : *most;
        if (machine->begun[id] == missing->step &&
            (work->scene->callers[task->rank].state == WEIR_CALLER_CLOSED ||
             weir_has_retired(work, task->rank, missing->graph)))
            WEIR_TRY(weir_finding_blame(work->arena, work->finding, task->rank));
    }
    return NULL;
}

static weir_error *judge_short_input(weir_judge *work, const weir_chain *chain,
                                     const weir_link *missing) {
    weir_finding *finding = work->finding;
    int64_t most = 0;
    WEIR_TRY(blame_short_ranks(work, missing, &most));
    finding->kind = "uneven-input";
    finding->step = missing->step;
    WEIR_NEED(finding->expected = weir_arena_printf(work->arena, "at least %" PRId64 " call%s",
                                                    most, weir_plural(most)));
    WEIR_NEED(finding->actual = weir_arena_printf(work->arena, "%" PRId64 " call%s", missing->step,
                                                  weir_plural(missing->step)));
    weir_name_waiter(work, chain);
    weir_text_subject(&work->summary, finding->culprit_ranks, "has", "have");
    weir_text_printf(&work->summary, " %s, after %s of `%s`",
                     weir_has_retired(work, missing->rank, missing->graph) ? "destroyed the graph"
                                                                           : "ended normally",
                     finding->actual, weir_judged_graph(work, missing->graph));
    finding->fix =
        "Make every rank call the graph equally often: pad or trim the ranks' shares of the data.";
    const weir_calls *calls = calls_of(work, missing->rank, missing->graph);
    if (!calls || calls->last_number >= 0 || missing->step == 0)
        return NULL;
    weir_text_printf(&work->summary,
                     "; the calls carry no step numbers, so a call skipped on the way would look "
                     "the same");
    WEIR_NEED(finding->fix = weir_arena_printf(
                  work->arena, "%s To catch a skipped call at its step, use weir_graph_call_step.",
                  finding->fix));
    return NULL;
}

weir_error *weir_judge_closed_rank(weir_judge *work, const weir_chain *chain) {
    const weir_link *last = weir_last_link(chain);
    const weir_link *before = last->task == WEIR_NONE && chain->links.count > 1 ? last - 1 : last;
    return before->task == WEIR_NONE ? weir_judge_lone_conference(work, chain, before->rank)
                                     : judge_short_input(work, chain, before);
}

// The fewer are at fault; between equals, those that stay away.
weir_error *weir_judge_lone_conference(weir_judge *work, const weir_chain *chain, int32_t rank) {
    const weir_caller *callers = work->scene->callers, *joiner = &callers[rank];
    weir_finding *finding = work->finding;
    weir_ids joined = {0}, absent = {0};
    for (int32_t other = 0; other < work->scene->rank_count; other++)
        WEIR_PUSH(work->arena,
                  *(callers[other].conferences < joiner->conferences ? &absent : &joined), other);
    finding->kind = "skipped-collective";
    finding->culprit_ranks = joined.count < absent.count ? joined : absent;
    if (joiner->conference_source && *joiner->conference_source)
        finding->source = joiner->conference_source;
    finding->fix = "Do it on every rank, or on none: even where one rank alone wants the result, "
                   "all must bring their pieces.";
    weir_text_printf(&work->summary, "only ");
    weir_text_subject(&work->summary, joined, "is", "are");
    weir_text_printf(&work->summary, " %s; ", joiner->purpose);
    const weir_link *peer = weir_find_need(chain, chain->cycle_start, WEIR_NEEDS_PEER);
    if (!peer) {
        weir_text_printf(&work->summary, "rank %d has finished without joining in",
                         weir_last_link(chain)->rank);
        return NULL;
    }
    finding->graph = weir_judged_graph(work, peer->graph);
    finding->step = peer->step;
    weir_text_subject(&work->summary, absent, "has", "have");
    weir_text_printf(&work->summary, " gone on to step %" PRId64 " of `%s`, where on rank %d ",
                     peer->step, finding->graph, peer->rank);
    weir_describe_link(&work->summary, work, peer);
    WEIR_NEED(finding->fix = weir_arena_printf(
                  work->arena, "%s If rank %d got there early, its share of the data is too short.",
                  finding->fix, rank));
    return NULL;
}

// A meeting that cannot go on because a member's program is in another graph.
typedef struct {
    const weir_link *meeting, *call;
} crossing;

typedef WEIR_VEC(crossing) crossings;

static weir_error *find_crossings(const weir_judge *work, const weir_chain *chain, crossings *out) {
    const weir_link *round = &chain->links.at[chain->cycle_start], *meeting = NULL;
    int32_t length = chain->links.count - chain->cycle_start;
    int32_t start = (int32_t)(weir_find_need(chain, chain->cycle_start, WEIR_NEEDS_PEER) - round);
    for (int32_t i = 0; i < length; i++) {
        const weir_link *link = &round[(start + i) % length];
        if (link->has_need && link->need.kind == WEIR_NEEDS_PEER) {
            meeting = link;
        } else if (meeting && link->task != WEIR_NONE &&
                   weir_link_task(work, link)->kind == WEIR_TASK_CALL &&
                   work->scene->callers[link->rank].oldest != link->graph) {
            WEIR_PUSH(work->arena, *out, (crossing){meeting, link});
            meeting = NULL;
        }
    }
    return NULL;
}

// Whether the missing call is queued already, with a later number than that of the rank that waits.
static bool has_passed(const weir_judge *work, const crossing *at) {
    const weir_calls *waiting = calls_of(work, at->meeting->rank, at->meeting->graph);
    const weir_calls *awaited = calls_of(work, at->call->rank, at->call->graph);
    return waiting && awaited && waiting->next_step == awaited->next_step &&
           waiting->next_number >= 0 && awaited->next_number > waiting->next_number;
}

static weir_error *judge_passed_call(weir_judge *work, const crossing *at) {
    int32_t rank = at->call->rank, graph = at->call->graph;
    weir_finding *finding = work->finding;
    finding->kind = "skipped-collective";
    finding->step = at->call->step;
    finding->fix = WEIR_FIX_SKIPPED_CALL;
    weir_point_at_link(work, at->meeting);
    weir_text_printf(&work->summary, "on rank %d, ", at->meeting->rank);
    weir_describe_link(&work->summary, work, at->meeting);
    weir_text_printf(&work->summary,
                     ", but rank %d skipped step %" PRId64 " of `%s`: it is in `%s`, and its next "
                     "call of `%s` is for step %" PRId64,
                     rank, calls_of(work, at->meeting->rank, graph)->next_number,
                     weir_judged_graph(work, graph),
                     weir_judged_graph(work, work->scene->callers[rank].oldest),
                     weir_judged_graph(work, graph), calls_of(work, rank, graph)->next_number);
    return weir_finding_blame(work->arena, finding, rank);
}

// Names, and lists, the ranks whose oldest call is of the meeting's graph.
static weir_error *tell_side(weir_judge *work, const weir_link *meeting, weir_ids *ranks) {
    const weir_caller *callers = work->scene->callers;
    for (int32_t rank = 0; rank < work->scene->rank_count; rank++)
        if (callers[rank].oldest == meeting->graph)
            WEIR_PUSH(work->arena, *ranks, rank);
    weir_text_subject(&work->summary, *ranks, "is", "are");
    weir_text_printf(&work->summary, " in step %" PRId64 " of `%s`", meeting->step,
                     weir_judged_graph(work, meeting->graph));
    weir_text_place(&work->summary, callers[meeting->rank].call_source);
    return NULL;
}

static weir_error *judge_two_sides(weir_judge *work, const crossing *sides) {
    weir_finding *finding = work->finding;
    weir_ids ranks[2] = {0};
    weir_text_printf(&work->summary, ": ");
    WEIR_TRY(tell_side(work, sides[0].meeting, &ranks[0]));
    weir_text_printf(&work->summary, ", while ");
    WEIR_TRY(tell_side(work, sides[1].meeting, &ranks[1]));
    int32_t larger = ranks[1].count > ranks[0].count;
    if (ranks[larger].count * 2 > work->scene->rank_count)
        finding->culprit_ranks = ranks[!larger];
    weir_point_at_link(work, sides[larger].meeting);
    finding->step = sides[larger].meeting->step;
    const weir_link *call = sides[larger].call;
    const weir_machine *machine = &work->scene->machines[call->graph];
    if (machine->begun[call->task] == machine->ended[call->task])
        weir_text_printf(&work->summary,
                         "; rank %d has yet to call `%s` for that step, so it may instead have "
                         "skipped it or run out of input",
                         call->rank, weir_judged_graph(work, call->graph));
    else
        weir_text_printf(&work->summary, "; rank %d has made both calls, the other way round",
                         call->rank);
    return NULL;
}

weir_error *weir_judge_call_order(weir_judge *work, const weir_chain *chain) {
    crossings found = {0};
    WEIR_TRY(find_crossings(work, chain, &found));
    WEIR_EACH (const crossing, each, found)
        if (has_passed(work, each))
            return judge_passed_call(work, each);
    work->finding->kind = "collective-order";
    work->finding->fix = "Call the graphs in the same order on every rank.";
    weir_text_printf(&work->summary,
                     "the ranks call their graphs in different orders, so the waits form a cycle");
    weir_point_at_link(work, weir_find_need(chain, chain->cycle_start, WEIR_NEEDS_PEER));
    return found.count == 2 ? judge_two_sides(work, found.at) : NULL;
}
