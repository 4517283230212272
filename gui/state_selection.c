// The selection, which is kept in both views at once, and the groups that are open.
#include "gui/page.h"

static weir_pick twin_in_plan(const weir_plan *plan, const weir_diagram *job, weir_pick pick) {
    if (pick.wire == WEIR_NONE)
        return (weir_pick){weir_task_of_node(plan, pick.item), WEIR_NONE};
    for (weir_id id = 0; id < plan->registers.count; id++)
        if (plan->registers.at[id].value == pick.wire &&
            weir_register_is_operand(&plan->registers.at[id]))
            return (weir_pick){WEIR_NONE, id};
    // It was fused away.
    return (weir_pick){weir_task_of_node(plan, weir_wire_owner(job, pick.wire)), WEIR_NONE};
}

static weir_pick twin_in_job(const weir_plan *plan, weir_pick pick) {
    if (pick.wire != WEIR_NONE)
        return (weir_pick){WEIR_NONE, plan->registers.at[pick.wire].value};
    const weir_ids *nodes = &plan->tasks.at[pick.item].nodes;
    return (weir_pick){nodes->count > 0 ? nodes->at[0] : WEIR_NONE, WEIR_NONE};
}

static weir_view other_view(weir_view view) {
    return view == WEIR_VIEW_JOB ? WEIR_VIEW_PLAN : WEIR_VIEW_JOB;
}

// A group's twin is that of its first member.
static weir_pick twin_of(const WeirState *state, weir_view view, weir_pick pick) {
    const weir_picture *picture = state->graph->pictures[view];
    pick.item = weir_fold_first_node(&picture->fold, pick.item);
    if (!state->graph->plan || !weir_picks(pick))
        return WEIR_NO_PICK;
    return view == WEIR_VIEW_JOB ? twin_in_plan(state->graph->plan, &picture->diagram, pick)
                                 : twin_in_job(state->graph->plan, pick);
}

// False if the view has no such thing.
static bool pick_in(WeirState *state, weir_view view, weir_pick pick) {
    const weir_picture *picture = state->graph ? state->graph->pictures[view] : NULL;
    if (!picture || pick.item >= picture->fold.items.count ||
        pick.wire >= picture->diagram.wires.count)
        return false;
    state->selection[view] = pick;
    state->selection[other_view(view)] =
        pick.item < picture->diagram.nodes.count ? twin_of(state, view, pick) : WEIR_NO_PICK;
    state->focus = WEIR_NO_FOCUS;
    const weir_plan *plan = picture->diagram.plan;
    if (plan && pick.wire != WEIR_NONE)
        state->focus.rank = plan->registers.at[pick.wire].rank;
    else if (pick.item != WEIR_NONE)
        state->focus.rank = picture->fold.items.at[pick.item].rank;
    return true;
}

// Makes the view the current one, and opens the groups that hide its selection.
static guint enter_view(WeirState *state, weir_view view) {
    guint changes = WEIR_CHANGED_SELECTION | WEIR_SHOW_SELECTION;
    if (view != state->view)
        changes |= WEIR_CHANGED_VIEW;
    state->view = view;
    state->toggled = WEIR_NONE;
    weir_picture *picture = weir_state_picture(state);
    weir_pick pick = state->selection[view];
    if (!picture)
        return changes;
    weir_id item =
        pick.wire == WEIR_NONE ? pick.item : weir_wire_owner(&picture->diagram, pick.wire);
    if (item >= 0 && item < picture->diagram.nodes.count)
        item = picture->diagram.nodes.at[item].host;
    if (item >= 0 && weir_fold_reveal(&picture->fold, item, picture->open))
        changes |= WEIR_CHANGED_FOLDS;
    return changes;
}

static guint enter_page(WeirState *state, weir_page_id page) {
    guint changes = page == state->page ? 0 : WEIR_CHANGED_PAGE;
    state->page = page;
    return changes | enter_view(state, weir_page_is_graph(page) ? (weir_view)page : state->view);
}

void weir_state_set_page(WeirState *state, weir_page_id page) {
    if (page != state->page)
        weir_state_announce(state, enter_page(state, page));
}

void weir_state_select(WeirState *state, weir_pick pick) {
    if (!weir_picks(pick))
        weir_state_set_focus(state, WEIR_NO_FOCUS);
    else if (pick_in(state, state->view, pick))
        weir_state_announce(state, WEIR_CHANGED_SELECTION);
}

void weir_state_go_to(WeirState *state, weir_view view, weir_pick pick) {
    if (pick_in(state, view, pick))
        weir_state_announce(state, enter_page(state, (weir_page_id)view));
}

void weir_state_point_at(WeirState *state, weir_view view, weir_pick pick) {
    if (weir_page_is_graph(state->page))
        weir_state_go_to(state, view, pick);
    else if (pick_in(state, view, pick))
        weir_state_announce(state, enter_view(state, view));
}

void weir_state_set_focus(WeirState *state, weir_focus focus) {
    guint changes = WEIR_CHANGED_SELECTION;
    if (focus.task >= 0 && pick_in(state, WEIR_VIEW_PLAN, (weir_pick){focus.task, WEIR_NONE})) {
        focus.rank = state->focus.rank;
        changes = enter_view(state, weir_page_is_graph(state->page) ? state->view : WEIR_VIEW_PLAN);
    } else {
        focus.task = WEIR_NONE;
        state->selection[WEIR_VIEW_JOB] = state->selection[WEIR_VIEW_PLAN] = WEIR_NO_PICK;
    }
    focus.group = weir_state_keep(state, focus.group);
    state->focus = focus;
    weir_state_announce(state, changes);
}

guint weir_state_pick_task(WeirState *state, weir_id task) {
    pick_in(state, WEIR_VIEW_PLAN, (weir_pick){task, WEIR_NONE});
    if (!weir_page_is_graph(state->page))
        return enter_view(state, WEIR_VIEW_PLAN);
    // The job has no ranks, and nothing that stands for boxing or for a call.
    const weir_plan *plan = state->graph->plan;
    bool needs_plan = plan->rank_count > 1 || !weir_task_carries_out(&plan->tasks.at[task]);
    return enter_page(state, needs_plan ? WEIR_PAGE_PLAN : state->page);
}

static int urgency_of(const weir_replay *replay, weir_id task) {
    static const int urgencies[WEIR_STATE_COUNT] = {[WEIR_STATE_BLOCKED] = 4,
                                                    [WEIR_STATE_RUNNING] = 3,
                                                    [WEIR_STATE_READY] = 2,
                                                    [WEIR_STATE_PENDING] = 1};
    return urgencies[weir_machine_task_state(weir_replay_machine(replay), task,
                                             weir_replay_where(replay).step, NULL)];
}

weir_id weir_state_task(const WeirState *state) {
    const weir_plan *plan = state->graph ? state->graph->plan : NULL;
    weir_pick pick = state->selection[WEIR_VIEW_PLAN];
    if (!plan || pick.item >= plan->tasks.count)
        return WEIR_NONE;
    if (pick.wire != WEIR_NONE)
        return plan->registers.at[pick.wire].producer.task;
    const weir_replay *replay = state->graph->replay;
    weir_id op = state->selection[WEIR_VIEW_JOB].item, best = pick.item;
    if (state->view == WEIR_VIEW_PLAN || !replay || best == WEIR_NONE || state->focus.task == best)
        return best;
    // A finding selects an op and a task apart, so the task may be another op's.
    weir_id own = op < plan->job->nodes.count ? weir_task_of_node(plan, op) : WEIR_NONE;
    bool serves = own == WEIR_NONE;
    WEIR_EACH (const weir_id, node, plan->tasks.at[best].nodes)
        serves |= *node == op;
    best = serves ? best : own;
    for (weir_id id = best + 1; id < plan->tasks.count; id++)
        WEIR_EACH (const weir_id, node, plan->tasks.at[id].nodes)
            if (*node == op && weir_task_carries_out(&plan->tasks.at[id]) &&
                urgency_of(replay, id) > urgency_of(replay, best))
                best = id;
    return best;
}

weir_place weir_state_place(const WeirState *state) {
    weir_replay *replay = weir_state_replay(state);
    weir_replay_position at = replay ? weir_replay_where(replay) : (weir_replay_position){0};
    return (weir_place){state->graph_index, state->page, state->view, state->selection[state->view],
                        state->focus,       at.step,     at.applied};
}

void weir_state_return_to(WeirState *state, const weir_place *place) {
    weir_state_set_graph(state, place->graph);
    weir_state_seek_moment(state, (weir_moment){place->step, place->applied},
                           WEIR_CHANGED_SELECTION);
    weir_view view = place->view == WEIR_VIEW_PLAN ? WEIR_VIEW_PLAN : WEIR_VIEW_JOB;
    pick_in(
        state, view,
        (weir_pick){MAX(place->selection.item, WEIR_NONE), MAX(place->selection.wire, WEIR_NONE)});
    state->focus = place->focus;
    state->focus.group = weir_state_keep(state, place->focus.group);
    if (state->focus.task != state->selection[WEIR_VIEW_PLAN].item)
        state->focus.task = WEIR_NONE;
    guint changes = enter_view(state, view);
    if ((guint)place->page < WEIR_PAGE_COUNT && weir_page_applies(state, place->page))
        changes |= enter_page(state, place->page);
    weir_state_announce(state, changes);
}

void weir_state_go_to_twin(WeirState *state) {
    if (!weir_state_picture(state) || !state->graph->plan)
        return;
    weir_view other = other_view(state->view);
    if (!weir_picks(state->selection[other]))
        state->selection[other] = twin_of(state, state->view, state->selection[state->view]);
    weir_state_announce(state, enter_page(state, (weir_page_id)other));
}

void weir_state_set_open(WeirState *state, weir_id group, bool open) {
    weir_picture *picture = weir_state_picture(state);
    if (!picture || group < picture->diagram.nodes.count || group == picture->fold.root ||
        picture->open[group] == open)
        return;
    picture->open[group] = open;
    state->toggled = group;
    weir_state_announce(state, WEIR_CHANGED_FOLDS);
}

void weir_state_open_level(WeirState *state, bool open) {
    weir_picture *picture = weir_state_picture(state);
    if (!picture)
        return;
    const weir_fold *fold = &picture->fold;
    int32_t level = open ? INT32_MAX : 1;
    WEIR_EACH (const weir_id, id, fold->order) {
        const weir_item *item = &fold->items.at[*id];
        if (*id == fold->root || item->kind == WEIR_ITEM_NODE)
            continue;
        // What is inside a closed group counts as closed.
        picture->open[*id] &= picture->open[item->parent];
        if (picture->open[*id] != open)
            level = open ? MIN(level, item->depth) : MAX(level, item->depth);
    }
    WEIR_EACH (const weir_id, id, fold->order)
        if (fold->items.at[*id].kind != WEIR_ITEM_NODE && fold->items.at[*id].depth == level)
            picture->open[*id] = open;
    state->toggled = WEIR_NONE;
    weir_state_announce(state, WEIR_CHANGED_FOLDS);
}
