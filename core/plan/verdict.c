// Puts chains of waits into words: the kind of fault, who is at fault, and one sentence.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/plan/waits.h"

// A sentence names this many causes or links, and `waits` lists this many; the rest are counted.
#define MOST_IN_SUMMARY 4
#define MOST_WAITS 200

typedef struct {
    weir_arena *arena;
    const weir_scene *scene;
    const weir_waits *waits;
    weir_finding *finding;
    weir_text summary;
} judge;

static const weir_plan *plan_of(const judge *work, const weir_link *link) {
    return work->scene->machines[link->graph].plan;
}

static const weir_task *task_of(const judge *work, const weir_link *link) {
    return link->task == WEIR_NONE ? NULL : &plan_of(work, link)->tasks.at[link->task];
}

static const weir_link *last_link(const weir_chain *chain) {
    return &chain->links.at[chain->links.count - 1];
}

static const char *graph_name(const judge *work, int32_t graph) {
    return graph == WEIR_NONE ? "a local graph" : work->scene->machines[graph].plan->job->name;
}

static void describe_caller(weir_text *text, const judge *work, int32_t rank) {
    const weir_caller *caller = &work->scene->callers[rank];
    switch (caller->state) {
    case WEIR_CALLER_AWAY: weir_text_printf(text, "the program is running its own code"); break;
    case WEIR_CALLER_CLOSED: weir_text_printf(text, "the program has finished"); break;
    case WEIR_CALLER_CONFERRING:
        weir_text_printf(text, "the program waits for the other ranks to join in %s",
                         caller->purpose);
        break;
    case WEIR_CALLER_CALLING:
        weir_text_printf(text, "the program is blocked in a call of `%s`",
                         graph_name(work, caller->graph));
        break;
    case WEIR_CALLER_WAITING:
        weir_text_printf(text, "the program waits for a call of `%s` to finish",
                         graph_name(work, caller->oldest));
        break;
    }
}

static void describe(weir_text *text, const judge *work, const weir_link *link) {
    const weir_task *task = task_of(work, link);
    if (!task) {
        describe_caller(text, work, link->rank);
        return;
    }
    const weir_machine *machine = &work->scene->machines[link->graph];
    bool unfinished = machine->begun[link->task] > machine->ended[link->task];
    if (link->has_need)
        weir_need_explain(text, machine, link->task, &link->need);
    else if (task->kind != WEIR_TASK_CALL || !work->scene->callers)
        weir_text_printf(text, "`%s` is %s", task->name, unfinished ? "running" : "free to begin");
    else if (unfinished)
        weir_text_printf(text, "the call of `%s` is behind an earlier call of `%s`",
                         graph_name(work, link->graph),
                         graph_name(work, work->scene->callers[link->rank].oldest));
    else
        weir_text_printf(text, "`%s` has not been called for this step",
                         graph_name(work, link->graph));
}

static weir_error *list_waits(judge *work, const weir_chain *chain) {
    bool cycle = chain->end == WEIR_ENDS_IN_CYCLE;
    for (int32_t i = cycle ? chain->cycle_start : 0; i < chain->links.count; i++) {
        const weir_link *link = &chain->links.at[i];
        if (work->finding->waits.count >= MOST_WAITS)
            break;
        weir_text text = {0};
        weir_text_printf(&text, "Rank %d", link->rank);
        if (link->step >= 0)
            weir_text_printf(&text, ", step %" PRId64, link->step);
        weir_text_printf(&text, ": ");
        describe(&text, work, link);
        weir_text_printf(&text, ".");
        weir_wait wait = {
            .graph = link->task == WEIR_NONE ? NULL : graph_name(work, link->graph),
            .rank = link->rank,
            .task = link->task,
            .reg = link->has_need ? link->need.reg : WEIR_NONE,
            .awaited = link->has_need ? link->need.task : WEIR_NONE,
            .step = link->step,
        };
        WEIR_NEED(wait.text = weir_text_finish(&text, work->arena));
        WEIR_PUSH(work->arena, work->finding->waits, wait);
    }
    return NULL;
}

static void point_at_node(judge *work, const weir_job *job, weir_id id) {
    work->finding->graph = job->name;
    work->finding->op = job->nodes.at[id].name;
    work->finding->source = weir_source_text(work->arena, job->nodes.at[id].source);
}

static void point_at_task(judge *work, const weir_link *link) {
    const weir_task *task = task_of(work, link);
    if (task)
        work->finding->graph = graph_name(work, link->graph);
    if (task && task->nodes.count > 0)
        point_at_node(work, plan_of(work, link)->job, task->nodes.at[0]);
}

static void point_at_register(judge *work, const weir_link *link) {
    const weir_plan *plan = plan_of(work, link);
    const weir_register *reg = &plan->registers.at[link->need.reg];
    point_at_task(work, link);
    if (reg->value == WEIR_NONE)
        return;
    work->finding->tensor = plan->job->values.at[reg->value].name;
    weir_id node = plan->job->values.at[reg->value].producer;
    WEIR_EACH (const weir_port, output, plan->job->outputs)
        if (reg->kind == WEIR_REGISTER_CALL_QUEUE && output->value == reg->value) {
            work->finding->tensor = output->name;
            node = output->node;
        }
    point_at_node(work, plan->job, node);
}

static weir_error *blame(judge *work, int32_t rank) {
    return weir_finding_blame(work->arena, work->finding, rank);
}

static weir_error *judge_unread_queues(judge *work, const weir_chain *first) {
    work->finding->kind = "bounded-buffer";
    point_at_register(work, last_link(first));
    int32_t count = 0;
    WEIR_EACH (const weir_chain, chain, work->waits->chains) {
        if (chain->end != WEIR_ENDS_IN_UNREAD_QUEUE)
            continue;
        const weir_link *link = last_link(chain);
        const weir_register *queue = &plan_of(work, link)->registers.at[link->need.reg];
        WEIR_TRY(blame(work, link->rank));
        if (count++ < MOST_IN_SUMMARY)
            weir_text_printf(&work->summary, "%srank %d is stuck on `%s`", count > 1 ? " and " : "",
                             link->rank, queue->name);
    }
    if (count > MOST_IN_SUMMARY)
        weir_text_printf(&work->summary, " and %d more likewise", count - MOST_IN_SUMMARY);
    const weir_link *link = last_link(first);
    weir_text_printf(
        &work->summary,
        "; %s full, with %" PRId64 " added and none removed, since nothing on that "
        "rank reads it",
        count > 1 ? "each is" : "it is",
        weir_machine_slots_in_use(&work->scene->machines[link->graph], link->need.reg));
    return NULL;
}

// The first link of the cycle that waits for this kind of thing.
static const weir_link *find_need(const weir_chain *chain, weir_need_kind kind) {
    for (int32_t i = chain->cycle_start; i < chain->links.count; i++)
        if (chain->links.at[i].has_need && chain->links.at[i].need.kind == kind)
            return &chain->links.at[i];
    return NULL;
}

// Links that only pass the wait on within a rank say little, where there are others.
static bool is_telling(const weir_link *link, bool across_ranks) {
    if (link->task == WEIR_NONE)
        return across_ranks;
    return link->has_need &&
           (across_ranks ? link->need.kind == WEIR_NEEDS_PEER || link->need.kind == WEIR_NEEDS_SLOTS
                         : true);
}

static weir_error *judge_cycle(judge *work, const weir_chain *chain) {
    const weir_link *slots = find_need(chain, WEIR_NEEDS_SLOTS);
    const weir_link *peer = find_need(chain, WEIR_NEEDS_PEER);
    const weir_link *first = &chain->links.at[chain->cycle_start];
    bool across_ranks = false, only_transfers = peer != NULL, one_graph = true;
    for (const weir_link *link = first; link <= last_link(chain); link++) {
        across_ranks |= link->rank != first->rank;
        one_graph &= link->task == WEIR_NONE || !peer || link->graph == peer->graph;
        if (link->has_need && link->need.kind == WEIR_NEEDS_PEER)
            only_transfers &= task_of(work, link)->kind != WEIR_TASK_COLLECTIVE;
    }
    work->finding->kind = slots && one_graph            ? "bounded-buffer"
                          : only_transfers && one_graph ? "send-recv-order"
                          : across_ranks                ? "collective-order"
                                                        : "invalid-plan";
    if (slots && one_graph)
        point_at_register(work, slots);
    else
        point_at_task(work, peer ? peer : first);
    if (!across_ranks || (slots && one_graph))
        WEIR_TRY(blame(work, slots ? slots->rank : first->rank));
    if (!one_graph)
        work->finding->fix = "Call the graphs in the same order on every rank.";

    weir_text_printf(&work->summary, "the waits form a cycle");
    int32_t told = 0, rank = -1;
    for (const weir_link *link = first; link <= last_link(chain); link++) {
        if (!is_telling(link, across_ranks) || told++ >= MOST_IN_SUMMARY)
            continue;
        weir_text_printf(&work->summary, "%s ", told > 1 ? ";" : ":");
        if (link->rank != rank)
            weir_text_printf(&work->summary, "on rank %d, ", rank = link->rank);
        describe(&work->summary, work, link);
    }
    if (told > MOST_IN_SUMMARY)
        weir_text_printf(&work->summary, "; and %d more", told - MOST_IN_SUMMARY);
    return NULL;
}

// Blames the rank at the end of every chain that ends as this one does, and names who waits.
static weir_error *blame_ends(judge *work, const weir_chain *first, bool *awaited) {
    WEIR_EACH (const weir_chain, chain, work->waits->chains)
        if (chain->end == first->end)
            WEIR_TRY(blame(work, last_link(chain)->rank));
    const weir_link *waiter =
        find_need(&(weir_chain){{first->links.at, first->links.count}}, WEIR_NEEDS_PEER);
    if (!waiter && first->links.at[0].task == WEIR_NONE && first->links.count > 1)
        waiter = &first->links.at[0];
    *awaited = waiter != NULL;
    if (!waiter)
        return NULL;
    point_at_task(work, waiter);
    weir_text_printf(&work->summary, "on rank %d, ", waiter->rank);
    describe(&work->summary, work, waiter);
    weir_text_printf(&work->summary, ", but ");
    return NULL;
}

static weir_error *judge_closed_rank(judge *work, const weir_chain *chain) {
    bool awaited = false;
    WEIR_TRY(blame_ends(work, chain, &awaited));
    const weir_link *before = chain->links.count > 1 ? last_link(chain) - 1 : last_link(chain);
    bool missed_call = before->task != WEIR_NONE;
    work->finding->kind = missed_call ? "uneven-input" : "skipped-collective";
    weir_text_printf(&work->summary, "rank %d has finished", last_link(chain)->rank);
    if (missed_call)
        weir_text_printf(&work->summary, ", after %" PRId64 " call%s of `%s`", before->step,
                         weir_plural(before->step), graph_name(work, before->graph));
    work->finding->fix = missed_call ? "Make every rank call the graph equally often: pad or trim "
                                       "the ranks' shares of the data."
                                     : "Do it on every rank, or on none.";
    return NULL;
}

// A device may have many firings launched and not yet known to be done. Gives the oldest of them,
// and returns how many follow it.
static int64_t oldest_unfinished(const judge *work, weir_link *link) {
    const weir_machine *machine = &work->scene->machines[link->graph];
    weir_id stream = task_of(work, link)->stream;
    int64_t unfinished = 0;
    for (weir_id id = 0; id < machine->plan->tasks.count; id++)
        if (machine->plan->tasks.at[id].stream == stream)
            unfinished += machine->begun[id] - machine->ended[id];
    if (unfinished < 2)
        return 0;
    link->task = weir_stream_firing(&machine->plan->streams.at[stream],
                                    machine->position[stream] - unfinished)
                     .task;
    return unfinished - 1;
}

static weir_error *judge_slow_rank(judge *work, const weir_chain *chain, int64_t stalled_ns) {
    bool awaited = false;
    WEIR_TRY(blame_ends(work, chain, &awaited));
    weir_link busy = *last_link(chain), *link = &busy;
    int64_t later = link->task == WEIR_NONE ? 0 : oldest_unfinished(work, link);
    const weir_task *task = task_of(work, link);
    bool absent = chain->end == WEIR_ENDS_IN_ABSENT_RANK;
    work->finding->kind = absent ? "stuck-rank" : "straggler";
    weir_text_printf(&work->summary, "for %s rank %d has been ",
                     weir_duration_label(stalled_ns).chars, link->rank);
    if (absent) {
        weir_text_printf(&work->summary, "in its own code, outside any graph");
    } else {
        point_at_task(work, link);
        weir_text_printf(&work->summary, "in %s%s%s", task ? "`" : "",
                         task ? task->name : "work of its own", task ? "`" : "");
    }
    if (later > 0)
        weir_text_printf(&work->summary, " or the %" PRId64 " firing%s launched after it", later,
                         weir_plural(later));
    weir_text_printf(&work->summary, "; whether it is slow or stuck cannot be told yet");
    work->finding->fix = "Look at what that rank is doing. If it is only slow, allow longer with "
                         "--stall-after or WEIR_STALL_AFTER.";
    return NULL;
}

static weir_error *list_consequences(judge *work) {
    weir_ids others = {0};
    const weir_ids *culprits = &work->finding->culprit_ranks;
    int32_t next = 0;
    WEIR_EACH (const int32_t, rank, work->waits->ranks) {
        while (next < culprits->count && culprits->at[next] < *rank)
            next++;
        if (next == culprits->count || culprits->at[next] != *rank)
            WEIR_PUSH(work->arena, others, *rank);
    }
    if (others.count == 0 || culprits->count == 0)
        return NULL;
    weir_text text = {0};
    weir_text_printf(&text, "This holds up ");
    weir_text_ranks(&text, others.at, others.count);
    weir_text_printf(&text, ".");
    const char *sentence = weir_text_finish(&text, work->arena);
    WEIR_NEED(sentence);
    WEIR_PUSH(work->arena, work->finding->consequences, sentence);
    return NULL;
}

static weir_error *judge_all(judge *work, int64_t stalled_ns) {
    // What can never move outranks what is only slow; the enum is in that order.
    const weir_chain *chain = &work->waits->chains.at[0];
    WEIR_EACH (const weir_chain, other, work->waits->chains)
        chain = other->end < chain->end ? other : chain;
    work->finding->step = work->waits->step;
    weir_text_printf(&work->summary, "%s",
                     chain->end > WEIR_ENDS_IN_CLOSED_RANK ? "Stall" : "Deadlock");
    if (work->waits->step >= 0)
        weir_text_printf(&work->summary, " at step %" PRId64, work->waits->step);
    weir_text_printf(&work->summary, ": ");
    switch (chain->end) {
    case WEIR_ENDS_IN_CYCLE: WEIR_TRY(judge_cycle(work, chain)); break;
    case WEIR_ENDS_IN_UNREAD_QUEUE: WEIR_TRY(judge_unread_queues(work, chain)); break;
    case WEIR_ENDS_IN_CLOSED_RANK: WEIR_TRY(judge_closed_rank(work, chain)); break;
    case WEIR_ENDS_IN_ABSENT_RANK:
    case WEIR_ENDS_IN_WORK: WEIR_TRY(judge_slow_rank(work, chain, stalled_ns)); break;
    }
    weir_text_printf(&work->summary, ".");
    WEIR_NEED(work->finding->summary = weir_text_finish(&work->summary, work->arena));
    WEIR_EACH (const weir_chain, other, work->waits->chains)
        if (other->end == chain->end)
            WEIR_TRY(list_waits(work, other));
    return list_consequences(work);
}

weir_error *weir_judge_waits(weir_arena *arena, const weir_scene *scene, const weir_waits *waits,
                             int64_t stalled_ns, weir_finding *out) {
    *out = WEIR_BLANK_FINDING(NULL);
    judge work = {arena, scene, waits, out, {0}};
    weir_error *error = judge_all(&work, stalled_ns);
    weir_text_free(&work.summary);
    return error;
}
