// The verdict on a cycle of waits.
#include "core/plan/verdict/judge.h"

typedef struct {
    const weir_link *first, *last;
    const weir_link *slots, *peer; // the first that need a slot, and another rank; or NULL
    const weir_link *conferring;   // a program that waits for the others to join it; or NULL
    bool across_ranks, only_transfers, only_sends, one_graph;
} cycle;

static cycle survey(const weir_judge *work, const weir_chain *chain) {
    cycle found = {
        .first = &chain->links.at[chain->cycle_start],
        .last = weir_last_link(chain),
        .slots = weir_find_need(chain, chain->cycle_start, WEIR_NEEDS_SLOTS),
        .peer = weir_find_need(chain, chain->cycle_start, WEIR_NEEDS_PEER),
        .one_graph = true,
    };
    found.only_transfers = found.only_sends = found.peer != NULL;
    for (const weir_link *link = found.first; link <= found.last; link++) {
        found.across_ranks |= link->rank != found.first->rank;
        if (link->task != WEIR_NONE)
            found.one_graph &= !found.peer || link->graph == found.peer->graph;
        else if (work->scene->callers[link->rank].state == WEIR_CALLER_CONFERRING)
            found.conferring = link;
        if (link->has_need && link->need.kind == WEIR_NEEDS_PEER) {
            found.only_transfers &= weir_link_task(work, link)->kind != WEIR_TASK_COLLECTIVE;
            found.only_sends &= weir_link_task(work, link)->kind == WEIR_TASK_SEND;
        }
    }
    return found;
}

// Links that only pass the wait on within a rank say little, where there are others.
static bool is_telling(const weir_link *link, bool across_ranks) {
    if (link->task == WEIR_NONE)
        return across_ranks;
    return link->has_need && (!across_ranks || link->need.kind == WEIR_NEEDS_PEER ||
                              link->need.kind == WEIR_NEEDS_SLOTS);
}

static void tell_links(weir_judge *work, const cycle *round) {
    weir_text_printf(&work->summary, "the waits form a cycle");
    int32_t told = 0, rank = -1;
    for (const weir_link *link = round->first; link <= round->last; link++) {
        if (!is_telling(link, round->across_ranks) || told++ >= WEIR_MOST_IN_SUMMARY)
            continue;
        weir_text_printf(&work->summary, "%s ", told > 1 ? ";" : ":");
        if (link->rank != rank)
            weir_text_printf(&work->summary, "on rank %d, ", rank = link->rank);
        weir_describe_link(&work->summary, work, link);
        const weir_task *task = weir_link_task(work, link);
        if (task && link->need.kind == WEIR_NEEDS_PEER && task->nodes.count > 0) {
            const weir_node *node = &weir_link_plan(work, link)->job->nodes.at[task->nodes.at[0]];
            weir_text_place(&work->summary, weir_source_text(work->arena, node->source));
        }
    }
    if (told > WEIR_MOST_IN_SUMMARY)
        weir_text_printf(&work->summary, "; and %d more", told - WEIR_MOST_IN_SUMMARY);
}

static const weir_ids *members_of(const weir_judge *work, const weir_link *link) {
    return &weir_link_plan(work, link)->meetings.at[weir_link_task(work, link)->meeting].members;
}

static bool same_ranks(const weir_plan *plan, const weir_ids *a, const weir_ids *b) {
    for (int32_t i = 0; i < a->count && i < b->count; i++)
        if (plan->tasks.at[a->at[i]].rank != plan->tasks.at[b->at[i]].rank)
            return false;
    return a->count == b->count;
}

// Where one group's members are in two of its collectives, those in the emptier one are at fault.
static weir_error *judge_swap(weir_judge *work, const weir_chain *chain, const weir_link *one) {
    const weir_link *other =
        weir_find_need(chain, (int32_t)(one - chain->links.at) + 1, WEIR_NEEDS_PEER);
    const weir_machine *machine = &work->scene->machines[one->graph];
    const weir_ids *members = members_of(work, one);
    if (!other || weir_find_need(chain, (int32_t)(other - chain->links.at) + 1, WEIR_NEEDS_PEER) ||
        !same_ranks(machine->plan, members, members_of(work, other)))
        return NULL;
    weir_text_printf(&work->summary, "; each rank has both, in opposite orders");
    int32_t *ranks = NULL;
    uint64_t *entered = NULL;
    WEIR_ALLOC(work->arena, ranks, members->count);
    WEIR_ALLOC(work->arena, entered, members->count);
    for (int32_t i = 0; i < members->count; i++) {
        ranks[i] = machine->plan->tasks.at[members->at[i]].rank;
        entered[i] = machine->begun[members->at[i]] > machine->ended[one->task];
    }
    weir_vote vote;
    WEIR_TRY(weir_count_votes(work->arena, ranks, entered, members->count, &vote));
    work->finding->culprit_ranks = weir_outvoted(&vote);
    if (vote.majority && !entered[vote.usual])
        weir_point_at_link(work, other);
    return NULL;
}

weir_error *weir_judge_cycle(weir_judge *work, const weir_chain *chain) {
    cycle round = survey(work, chain);
    if (round.conferring)
        return weir_judge_lone_conference(work, chain, round.conferring->rank);
    if (!round.one_graph)
        return weir_judge_call_order(work, chain);
    tell_links(work, &round);
    if (round.slots) {
        work->finding->kind = "bounded-buffer";
        weir_point_at_full_register(work, round.slots);
        return weir_finding_blame(work->arena, work->finding, round.slots->rank);
    }
    weir_point_at_link(work, round.peer ? round.peer : round.first);
    if (!round.peer) {
        work->finding->kind = "invalid-plan";
        return weir_finding_blame(work->arena, work->finding, round.first->rank);
    }
    work->finding->kind = round.only_transfers ? "send-recv-order" : "collective-order";
    if (round.only_sends)
        weir_text_printf(&work->summary, "; all are sending, and each receive is behind a send");
    return round.only_transfers ? NULL : judge_swap(work, chain, round.peer);
}
