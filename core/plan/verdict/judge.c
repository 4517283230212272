// Puts chains of waits into words: the kind of fault, who is at fault, and one sentence.
#include "core/plan/verdict/judge.h"

#include <inttypes.h>
#include <string.h>

#include "core/ops/op.h"

// `waits` lists this many links.
#define MOST_WAITS 200

const weir_plan *weir_link_plan(const weir_judge *work, const weir_link *link) {
    return work->scene->machines[link->graph].plan;
}

const weir_task *weir_link_task(const weir_judge *work, const weir_link *link) {
    return link->task == WEIR_NONE ? NULL : &weir_link_plan(work, link)->tasks.at[link->task];
}

const char *weir_judged_graph(const weir_judge *work, int32_t graph) {
    return graph == WEIR_NONE ? "a local graph" : work->scene->machines[graph].plan->job->name;
}

bool weir_has_retired(const weir_judge *work, int32_t rank, int32_t graph) {
    const weir_caller *caller = &work->scene->callers[rank];
    return caller->state != WEIR_CALLER_CLOSED && caller->calls && caller->calls[graph].retired;
}

const weir_link *weir_find_need(const weir_chain *chain, int32_t first, weir_need_kind kind) {
    for (int32_t i = first; i < chain->links.count; i++)
        if (chain->links.at[i].has_need && chain->links.at[i].need.kind == kind)
            return &chain->links.at[i];
    return NULL;
}

void weir_text_place(weir_text *text, const char *source) {
    if (source && *source)
        weir_text_printf(text, " (%s)", source);
}

static void describe_caller(weir_text *text, const weir_judge *work, int32_t rank) {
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
                         weir_judged_graph(work, caller->graph));
        break;
    case WEIR_CALLER_WAITING:
        weir_text_printf(text, "the program waits for a call of `%s` to finish",
                         weir_judged_graph(work, caller->oldest));
        break;
    }
}

void weir_describe_link(weir_text *text, const weir_judge *work, const weir_link *link) {
    const weir_task *task = weir_link_task(work, link);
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
                         weir_judged_graph(work, link->graph),
                         weir_judged_graph(work, work->scene->callers[link->rank].oldest));
    else
        weir_text_printf(text, "`%s` has %s", weir_judged_graph(work, link->graph),
                         weir_has_retired(work, link->rank, link->graph)
                             ? "been destroyed"
                             : "not been called for this step");
}

static weir_error *list_waits(weir_judge *work, const weir_chain *chain) {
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
        weir_describe_link(&text, work, link);
        weir_text_printf(&text, ".");
        weir_wait wait = {
            .graph = link->task == WEIR_NONE ? NULL : weir_judged_graph(work, link->graph),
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

void weir_point_at_link(weir_judge *work, const weir_link *link) {
    if (link->task != WEIR_NONE)
        weir_point_at_task(work->arena, weir_link_plan(work, link), weir_link_task(work, link),
                           work->finding);
}

void weir_point_at_full_register(weir_judge *work, const weir_link *link) {
    const weir_plan *plan = weir_link_plan(work, link);
    const weir_register *reg = &plan->registers.at[link->need.reg];
    weir_point_at_link(work, link);
    if (reg->value == WEIR_NONE)
        return;
    work->finding->tensor = plan->job->values.at[reg->value].name;
    weir_id node = plan->job->values.at[reg->value].producer;
    // A tensor that is both an input and an output has a queue for each, named after the port.
    const weir_op *op = plan->job->nodes.at[node].op;
    bool is_input = op && op->family == WEIR_FAMILY_INPUT;
    WEIR_EACH (const weir_port, output, plan->job->outputs)
        if (reg->kind == WEIR_REGISTER_CALL_QUEUE && output->value == reg->value &&
            (!is_input || strncmp(reg->name, output->name, strlen(output->name)) == 0)) {
            work->finding->tensor = output->name;
            node = output->node;
        }
    weir_point_at_node(work->arena, plan->job, node, work->finding);
}

void weir_name_waiter(weir_judge *work, const weir_chain *chain) {
    const weir_link *waiter = weir_find_need(chain, 0, WEIR_NEEDS_PEER);
    if (!waiter && chain->links.at[0].task == WEIR_NONE && chain->links.count > 1)
        waiter = &chain->links.at[0];
    if (!waiter)
        return;
    weir_point_at_link(work, waiter);
    weir_text_printf(&work->summary, "on rank %d, ", waiter->rank);
    weir_describe_link(&work->summary, work, waiter);
    weir_text_printf(&work->summary, ", but ");
}

static weir_error *judge_unread_queues(weir_judge *work, const weir_chain *first) {
    work->finding->kind = "bounded-buffer";
    weir_point_at_full_register(work, weir_last_link(first));
    int32_t count = 0;
    WEIR_EACH (const weir_chain, chain, work->waits->chains) {
        if (chain->end != WEIR_ENDS_IN_UNREAD_QUEUE)
            continue;
        const weir_link *link = weir_last_link(chain);
        const weir_register *queue = &weir_link_plan(work, link)->registers.at[link->need.reg];
        WEIR_TRY(weir_finding_blame(work->arena, work->finding, link->rank));
        if (count++ < WEIR_MOST_IN_SUMMARY)
            weir_text_printf(&work->summary, "%srank %d is stuck on `%s`", count > 1 ? " and " : "",
                             link->rank, queue->name);
    }
    if (count > WEIR_MOST_IN_SUMMARY)
        weir_text_printf(&work->summary, " and %d more likewise", count - WEIR_MOST_IN_SUMMARY);
    const weir_link *link = weir_last_link(first);
    weir_text_printf(
        &work->summary,
        "; %s full, with %" PRId64 " added and none removed, since nothing on that "
        "rank reads it",
        count > 1 ? "each is" : "it is",
        weir_machine_slots_in_use(&work->scene->machines[link->graph], link->need.reg));
    return NULL;
}

weir_error *weir_ranks_held_up(const weir_judge *work, weir_ids *out) {
    const weir_ids *culprits = &work->finding->culprit_ranks;
    int32_t next = 0;
    *out = (weir_ids){0};
    WEIR_EACH (const int32_t, rank, work->waits->ranks) {
        while (next < culprits->count && culprits->at[next] < *rank)
            next++;
        if (next == culprits->count || culprits->at[next] != *rank)
            WEIR_PUSH(work->arena, *out, *rank);
    }
    return NULL;
}

static weir_error *list_consequences(weir_judge *work) {
    weir_ids others;
    WEIR_TRY(weir_ranks_held_up(work, &others));
    if (others.count == 0 || work->finding->culprit_ranks.count == 0)
        return NULL;
    weir_text text = {0};
    const char *sentence = NULL;
    weir_text_printf(&text, "This holds up ");
    weir_text_ranks(&text, others.at, others.count);
    WEIR_TRY(weir_text_sentence(&text, work->arena, &sentence));
    WEIR_PUSH(work->arena, work->finding->consequences, sentence);
    return NULL;
}

static weir_error *judge_chain(weir_judge *work, const weir_chain *chain, int64_t stalled_ns) {
    switch (chain->end) {
    case WEIR_ENDS_IN_CYCLE: return weir_judge_cycle(work, chain);
    case WEIR_ENDS_IN_UNREAD_QUEUE: return judge_unread_queues(work, chain);
    case WEIR_ENDS_IN_CLOSED_RANK: return weir_judge_closed_rank(work, chain);
    default: return weir_judge_stall(work, chain, stalled_ns);
    }
}

static weir_error *judge_all(weir_judge *work, int64_t stalled_ns) {
    weir_finding *finding = work->finding;
    const weir_chain *chain = weir_gravest_chain(work->waits);
    finding->step = work->waits->step;
    WEIR_TRY(judge_chain(work, chain, stalled_ns));
    const char *verdict = weir_text_finish(&work->summary, work->arena);
    WEIR_NEED(verdict);
    WEIR_NEED(
        finding->summary = weir_arena_printf(
            work->arena, "%s%s: %s.", chain->end > WEIR_ENDS_IN_CLOSED_RANK ? "Stall" : "Deadlock",
            finding->step < 0 ? "" : weir_label_printf(" at step %" PRId64, finding->step).chars,
            verdict));
    WEIR_EACH (const weir_chain, other, work->waits->chains)
        if (other->end == chain->end)
            WEIR_TRY(list_waits(work, other));
    return list_consequences(work);
}

weir_error *weir_judge_waits(weir_arena *arena, const weir_scene *scene, const weir_waits *waits,
                             int64_t stalled_ns, weir_finding *out) {
    *out = WEIR_BLANK_FINDING(NULL);
    weir_judge work = {arena, scene, waits, out, {0}};
    weir_error *error = judge_all(&work, stalled_ns);
    weir_text_free(&work.summary);
    return error;
}
