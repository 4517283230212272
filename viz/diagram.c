// What the diagrams of jobs and of plans share.
#include "viz/diagram.h"

const char *weir_diagram_noun(const weir_diagram *diagram) {
    return diagram->plan ? "task" : "op";
}

weir_id weir_wire_owner(const weir_diagram *diagram, weir_id wire) {
    if (!diagram->plan)
        return diagram->nodes.at[diagram->job->values.at[wire].producer].host;
    const weir_wire *shown = &diagram->wires.at[wire];
    return shown->from == WEIR_NONE && shown->to.count > 0 ? shown->to.at[0] : shown->from;
}

bool weir_job_has_passes(const weir_job *job) {
    WEIR_EACH (const weir_node, node, job->nodes)
        if (node->pass != WEIR_PASS_FORWARD)
            return true;
    return false;
}

void weir_node_enter_pass(weir_diagram_node *node, weir_pass pass) {
    node->section = weir_pass_name(pass);
    node->column = pass == WEIR_PASS_FORWARD    ? WEIR_COLUMN_FORWARD
                   : pass == WEIR_PASS_BACKWARD ? WEIR_COLUMN_BACKWARD
                                                : WEIR_COLUMN_UPDATE;
}

// An input counts as coming from the forward pass, and what is received from either pass.
bool weir_crosses_columns(const weir_diagram *diagram, weir_id from, weir_id to) {
    weir_side source = diagram->nodes.at[from].column, target = diagram->nodes.at[to].column;
    if (!source && diagram->nodes.at[from].section)
        return target > WEIR_COLUMN_BACKWARD;
    return target != WEIR_NO_COLUMN && target != (source ? source : WEIR_COLUMN_FORWARD);
}

static weir_error *reach(weir_arena *arena, bool *reached, weir_ids *todo, weir_id node) {
    if (node != WEIR_NONE && !reached[node]) {
        reached[node] = true;
        WEIR_PUSH(arena, *todo, node);
    }
    return NULL;
}

static weir_error *reach_from_task(weir_arena *arena, const weir_plan *plan, bool *reached,
                                   weir_ids *todo, const weir_task *task) {
    WEIR_EACH (const weir_edge, edge, task->inputs)
        if (plan->registers.at[edge->reg].filled == 0)
            WEIR_TRY(reach(arena, reached, todo, plan->registers.at[edge->reg].producer.task));
    if (task->meeting != WEIR_NONE && task->kind != WEIR_TASK_SEND)
        WEIR_EACH (const weir_id, member, plan->meetings.at[task->meeting].members)
            WEIR_TRY(reach(arena, reached, todo, *member));
    return NULL;
}

weir_error *weir_diagram_ancestors(weir_arena *arena, const weir_diagram *diagram, weir_id node,
                                   bool **out) {
    const weir_plan *plan = diagram->plan;
    weir_ids todo = {0};
    WEIR_ALLOC(arena, *out, diagram->nodes.count);
    WEIR_TRY(reach(arena, *out, &todo, node));
    while (todo.count > 0) {
        weir_id id = todo.at[--todo.count];
        if (plan)
            WEIR_TRY(reach_from_task(arena, plan, *out, &todo, &plan->tasks.at[id]));
        else
            WEIR_EACH (const weir_id, input, diagram->job->nodes.at[id].inputs)
                WEIR_TRY(reach(arena, *out, &todo, diagram->job->values.at[*input].producer));
    }
    return NULL;
}
