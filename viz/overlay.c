#include "viz/overlay.h"

#include <string.h>

weir_error *weir_overlay_init(weir_arena *arena, const weir_fold *fold, int32_t task_count,
                              weir_overlay *out) {
    *out = (weir_overlay){.fold = fold, .subject = WEIR_NO_PICK};
    WEIR_ALLOC(arena, out->tallies, fold->items.count);
    out->tasks.count = task_count;
    WEIR_ALLOC(arena, out->tasks.at, task_count);
    WEIR_ALLOC(arena, out->tasks_of, fold->diagram->nodes.count);
    WEIR_ALLOC(arena, out->item_marks, fold->items.count);
    WEIR_ALLOC(arena, out->slots_in_use, fold->diagram->wires.count);
    WEIR_ALLOC(arena, out->wire_marks, fold->diagram->wires.count);
    WEIR_ALLOC(arena, out->breakpoints, fold->items.count);
    return weir_lens_init(arena, fold, &out->lens);
}

const char *weir_state_name(weir_task_state state) {
    static const char *const names[WEIR_STATE_COUNT] = {
        [WEIR_STATE_PENDING] = "pending", [WEIR_STATE_READY] = "ready",
        [WEIR_STATE_BLOCKED] = "blocked", [WEIR_STATE_RUNNING] = "running",
        [WEIR_STATE_DONE] = "done",
    };
    return names[state];
}

bool weir_tally_state(const weir_tally *tally, weir_task_state *out) {
    static const weir_task_state by_interest[] = {WEIR_STATE_RUNNING, WEIR_STATE_BLOCKED,
                                                  WEIR_STATE_READY, WEIR_STATE_PENDING,
                                                  WEIR_STATE_DONE};
    for (int32_t i = 0; i < WEIR_LENGTH(by_interest); i++) {
        *out = by_interest[i];
        if (tally->in[*out] > 0)
            return true;
    }
    return false;
}

bool weir_task_carries_out(const weir_task *task) {
    return task->kind == WEIR_TASK_COMPUTE || task->kind == WEIR_TASK_INPUT ||
           task->kind == WEIR_TASK_OUTPUT;
}

// A rank of -1 is any.
static weir_id task_on_rank(const weir_plan *plan, weir_id node, int32_t rank) {
    for (weir_id id = 0; id < plan->tasks.count; id++)
        WEIR_EACH (const weir_id, own, plan->tasks.at[id].nodes)
            if (*own == node && (rank < 0 || plan->tasks.at[id].rank == rank) &&
                weir_task_carries_out(&plan->tasks.at[id]))
                return id;
    return WEIR_NONE;
}

weir_id weir_task_of_node(const weir_plan *plan, weir_id node) {
    return task_on_rank(plan, node, -1);
}

bool weir_call_is_held(const weir_machine *machine, weir_id task, const weir_finding *marked) {
    return marked && weir_finding_ends_in_waits(marked) &&
           machine->plan->tasks.at[task].kind == WEIR_TASK_CALL &&
           machine->begun[task] > machine->ended[task];
}

// One of the node's tasks has gone from one state, if it had any, to another.
static void move_node(weir_overlay *overlay, weir_id node, weir_task_state from,
                      weir_task_state to) {
    weir_tally *tasks = &overlay->tasks_of[node];
    weir_task_state was, is;
    bool counted = weir_tally_state(tasks, &was);
    tasks->in[from] -= overlay->has_state;
    tasks->in[to]++;
    weir_tally_state(tasks, &is);
    for (weir_id id = node; id != WEIR_NONE; id = overlay->fold->items.at[id].parent) {
        overlay->tallies[id].in[was] -= counted;
        overlay->tallies[id].in[is]++;
    }
}

static void show_task(weir_overlay *overlay, const weir_machine *machine, weir_id id,
                      int64_t step) {
    const weir_task *task = &machine->plan->tasks.at[id];
    weir_shown_task was = overlay->tasks.at[id];
    weir_task_state state = weir_call_is_held(machine, id, overlay->finding)
                                ? WEIR_STATE_BLOCKED
                                : weir_machine_task_state(machine, id, step, NULL);
    overlay->tasks.at[id] = (weir_shown_task){machine->begun[id], machine->ended[id], state};
    bool in_plan = overlay->fold->diagram->plan != NULL;
    weir_ids nodes = in_plan                       ? (weir_ids){&id, 1}
                     : weir_task_carries_out(task) ? task->nodes
                                                   : (weir_ids){0};
    if (!overlay->has_state || state != was.state)
        WEIR_EACH (const weir_id, node, nodes)
            move_node(overlay, *node, was.state, state);
    if (!in_plan ||
        (overlay->has_state && was.begun == machine->begun[id] && was.ended == machine->ended[id]))
        return;
    for (int side = 0; side < 2; side++)
        WEIR_EACH (const weir_edge, edge, *(side ? &task->outputs : &task->inputs))
            overlay->slots_in_use[edge->reg] = weir_machine_slots_in_use(machine, edge->reg);
}

// Within a step, a task that is pending or done stays so until it fires or comes next.
void weir_overlay_show_state(weir_overlay *overlay, const weir_machine *machine, int64_t step) {
    const weir_plan *plan = machine->plan;
    for (weir_id id = 0; id < plan->streams.count; id++)
        if (plan->streams.at[id].firings.count > 0)
            overlay->tasks.at[weir_stream_firing(&plan->streams.at[id], machine->position[id]).task]
                .is_next = true;
    bool all = !overlay->has_state || step != overlay->step;
    for (weir_id id = 0; id < overlay->tasks.count; id++) {
        const weir_shown_task *shown = &overlay->tasks.at[id];
        if (all || shown->is_next || shown->begun != machine->begun[id] ||
            shown->ended != machine->ended[id] ||
            (shown->state != WEIR_STATE_PENDING && shown->state != WEIR_STATE_DONE))
            show_task(overlay, machine, id, step);
    }
    overlay->has_state = true;
    overlay->step = step;
}

#define COPY(to, from, count) memcpy(to, from, (size_t)(count) * sizeof *(to))

void weir_overlay_copy_state(weir_overlay *overlay, const weir_overlay *from) {
    const weir_fold *fold = overlay->fold;
    COPY(overlay->tallies, from->tallies, fold->items.count);
    COPY(overlay->slots_in_use, from->slots_in_use, fold->diagram->wires.count);
    COPY(overlay->tasks.at, from->tasks.at, overlay->tasks.count);
    COPY(overlay->tasks_of, from->tasks_of, fold->diagram->nodes.count);
    overlay->has_state = from->has_state;
    overlay->step = from->step;
}

weir_error *weir_overlay_copy(weir_arena *arena, const weir_overlay *from, weir_overlay *out) {
    int32_t items = from->fold->items.count;
    WEIR_TRY(weir_overlay_init(arena, from->fold, from->tasks.count, out));
    weir_overlay_copy_state(out, from);
    weir_overlay_mark(out, from->finding);
    COPY(out->breakpoints, from->breakpoints, items);
    out->lens.kind = from->lens.kind;
    COPY(out->lens.amounts, from->lens.amounts, items);
    COPY(out->lens.critical, from->lens.critical, items);
    return NULL;
}

weir_wait weir_wait_within(const weir_diagram *diagram, const weir_wait *wait) {
    bool here = diagram->plan && (!wait->graph || weir_same_text(wait->graph, diagram->job->name));
    weir_wait checked = *wait;
    if (!here || wait->task < 0 || wait->task >= diagram->nodes.count)
        checked.task = WEIR_NONE;
    if (!here || wait->awaited < 0 || wait->awaited >= diagram->nodes.count)
        checked.awaited = WEIR_NONE;
    if (!here || wait->reg < 0 || wait->reg >= diagram->wires.count)
        checked.reg = WEIR_NONE;
    return checked;
}

static weir_id node_named_by(const weir_job *job, const weir_finding *finding) {
    weir_id node = finding->op ? weir_job_find_node(job, finding->op) : WEIR_NONE;
    if (node != WEIR_NONE || !finding->tensor)
        return node;
    weir_id value = weir_job_find_value(job, finding->tensor);
    return value == WEIR_NONE ? WEIR_NONE : job->values.at[value].producer;
}

// A stall's times are those of the task in which its waits end. Other waits start from a rank that
// is only held up, so the culprit's are preferred, and of those what its program does.
static weir_id waiting_subject(const weir_diagram *diagram, const weir_finding *finding) {
    weir_id best = WEIR_NONE;
    int best_claim = -1;
    WEIR_EACH (const weir_wait, wait, finding->waits) {
        if (weir_wait_within(diagram, wait).task == WEIR_NONE)
            continue;
        const weir_task *task = &diagram->plan->tasks.at[wait->task];
        int claim =
            task->rank == weir_foremost_culprit(finding) ? 1 + (task->kind == WEIR_TASK_CALL) : 0;
        if (claim > best_claim || weir_finding_is_stall(finding)) {
            best = wait->task;
            best_claim = claim;
        }
    }
    return best;
}

// A variable has no task, so that of its first reader stands for it.
static weir_id first_reader(const weir_job *job, weir_id node) {
    for (weir_id id = 0; id < job->nodes.count; id++)
        WEIR_EACH (const weir_id, value, job->nodes.at[id].inputs)
            if (*value != WEIR_NONE && job->values.at[*value].producer == node)
                return id;
    return node;
}

weir_pick weir_finding_subject(const weir_diagram *diagram, const weir_finding *finding) {
    weir_id task = waiting_subject(diagram, finding);
    if (task != WEIR_NONE)
        return (weir_pick){task, WEIR_NONE};
    weir_id node = node_named_by(diagram->job, finding);
    if (node == WEIR_NONE || !diagram->plan)
        return (weir_pick){node == WEIR_NONE ? node : diagram->nodes.at[node].host, WEIR_NONE};
    if (weir_task_of_node(diagram->plan, node) == WEIR_NONE)
        node = first_reader(diagram->job, node);
    task = task_on_rank(diagram->plan, node, weir_foremost_culprit(finding));
    return (weir_pick){task == WEIR_NONE ? weir_task_of_node(diagram->plan, node) : task,
                       WEIR_NONE};
}

static void mark_item(weir_overlay *overlay, weir_id item, int32_t mark) {
    for (; item != WEIR_NONE && !overlay->item_marks[item];
         item = overlay->fold->items.at[item].parent)
        overlay->item_marks[item] = mark;
}

void weir_overlay_mark(weir_overlay *overlay, const weir_finding *finding) {
    const weir_diagram *diagram = overlay->fold->diagram;
    if (!finding && !overlay->finding)
        return;
    memset(overlay->item_marks, 0,
           (size_t)overlay->fold->items.count * sizeof *overlay->item_marks);
    memset(overlay->wire_marks, 0, (size_t)diagram->wires.count * sizeof *overlay->wire_marks);
    overlay->finding = finding;
    overlay->subject = finding ? weir_finding_subject(diagram, finding) : WEIR_NO_PICK;
    if (!finding)
        return;
    for (int32_t i = 0; i < finding->waits.count; i++) {
        weir_wait wait = weir_wait_within(diagram, &finding->waits.at[i]);
        mark_item(overlay, wait.task, i + 1);
        if (wait.reg != WEIR_NONE)
            overlay->wire_marks[wait.reg] = true;
    }
    mark_item(overlay, overlay->subject.item, WEIR_MARK_SUBJECT);
}

bool weir_tag_is_marked(const weir_overlay *overlay, const weir_tag *tag) {
    WEIR_EACH (const weir_id, wire, tag->wires)
        if (overlay->wire_marks[*wire])
            return true;
    return false;
}

void weir_overlay_reveal(const weir_overlay *overlay, bool *open) {
    for (weir_id id = overlay->fold->diagram->nodes.count; id < overlay->fold->items.count; id++)
        open[id] |= overlay->item_marks[id] != 0;
}
