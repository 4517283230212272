#include "core/plan/waits.h"

typedef struct {
    weir_arena *arena;
    const weir_scene *scene;
    // For each task of each graph, and for each caller: the walk that reached it first, from 1.
    int32_t **task_walks, *caller_walks;
    weir_id **calls, **pulls; // for each graph and rank; WEIR_NONE if it has none
    int32_t walk;
    weir_waits *out;
} follower;

static weir_error *index_graph(follower *work, int32_t graph) {
    const weir_plan *plan = work->scene->machines[graph].plan;
    WEIR_ALLOC(work->arena, work->task_walks[graph], plan->tasks.count);
    WEIR_ALLOC(work->arena, work->calls[graph], work->scene->rank_count);
    WEIR_ALLOC(work->arena, work->pulls[graph], work->scene->rank_count);
    for (int32_t rank = 0; rank < work->scene->rank_count; rank++)
        work->calls[graph][rank] = work->pulls[graph][rank] = WEIR_NONE;
    for (weir_id id = 0; id < plan->tasks.count; id++) {
        const weir_task *task = &plan->tasks.at[id];
        if (task->kind == WEIR_TASK_CALL)
            work->calls[graph][task->rank] = id;
        if (task->kind == WEIR_TASK_PULL)
            work->pulls[graph][task->rank] = id;
    }
    return NULL;
}

static weir_link caller_link(int32_t rank) {
    return (weir_link){.graph = WEIR_NONE, .rank = rank, .task = WEIR_NONE, .step = -1};
}

static weir_link task_link(const weir_scene *scene, int32_t graph, weir_id task) {
    const weir_machine *machine = &scene->machines[graph];
    const weir_task *record = &machine->plan->tasks.at[task];
    int64_t firing = record->kind == WEIR_TASK_CALL && !scene->callers ? machine->begun[task]
                                                                       : machine->ended[task];
    return (weir_link){graph, record->rank, task, firing / record->firings_per_step};
}

// Each of the `follow` functions returns true and sets `next`, or returns false and sets `end`.
static bool follow_oldest_call(const follower *work, int32_t rank, weir_link *next,
                               weir_chain_end *end) {
    int32_t graph = work->scene->callers[rank].oldest;
    *end = WEIR_ENDS_IN_WORK;
    if (graph == WEIR_NONE || work->pulls[graph][rank] == WEIR_NONE)
        return false;
    *next = task_link(work->scene, graph, work->pulls[graph][rank]);
    return true;
}

static bool follow_caller(const follower *work, int32_t rank, weir_link *next,
                          weir_chain_end *end) {
    const weir_caller *callers = work->scene->callers, *caller = &callers[rank];
    *end = WEIR_ENDS_IN_WORK;
    switch (caller->state) {
    case WEIR_CALLER_AWAY: *end = WEIR_ENDS_IN_ABSENT_RANK; break;
    case WEIR_CALLER_CLOSED: *end = WEIR_ENDS_IN_CLOSED_RANK; break;
    case WEIR_CALLER_CALLING:
        if (caller->graph == WEIR_NONE || work->calls[caller->graph][rank] == WEIR_NONE)
            return follow_oldest_call(work, rank, next, end);
        *next = task_link(work->scene, caller->graph, work->calls[caller->graph][rank]);
        return true;
    case WEIR_CALLER_WAITING: return follow_oldest_call(work, rank, next, end);
    case WEIR_CALLER_CONFERRING:
        for (int32_t other = 0; other < work->scene->rank_count; other++)
            if (callers[other].conferences < caller->conferences) {
                *next = caller_link(other);
                return true;
            }
        // All have joined, and the rest is rank 0's work for as long as it is there.
        *next = caller_link(0);
        return rank > 0 && callers[0].state == WEIR_CALLER_CONFERRING &&
               callers[0].conferences == caller->conferences;
    }
    return false;
}

static bool follow_task(const follower *work, weir_link *link, weir_link *next,
                        weir_chain_end *end) {
    const weir_machine *machine = &work->scene->machines[link->graph];
    const weir_task *task = &machine->plan->tasks.at[link->task];
    bool unfinished = machine->begun[link->task] > machine->ended[link->task];
    if (task->kind == WEIR_TASK_CALL && work->scene->callers) {
        const weir_caller *caller = &work->scene->callers[task->rank];
        if (unfinished)
            return follow_oldest_call(work, task->rank, next, end);
        *end = WEIR_ENDS_IN_CLOSED_RANK;
        if (caller->calls && caller->calls[link->graph].retired &&
            caller->state != WEIR_CALLER_CLOSED)
            return false;
        if (caller->state != WEIR_CALLER_CALLING || caller->graph != link->graph) {
            *next = caller_link(task->rank);
            return true;
        }
    }
    weir_task_state state = weir_machine_task_state(machine, link->task, link->step, &link->need);
    link->has_need = state == WEIR_STATE_PENDING || state == WEIR_STATE_BLOCKED;
    *end = link->has_need ? WEIR_ENDS_IN_UNREAD_QUEUE : WEIR_ENDS_IN_WORK;
    if (!link->has_need || link->need.task == WEIR_NONE)
        return false;
    *next = task_link(work->scene, link->graph, link->need.task);
    return true;
}

static int32_t *walk_mark(const follower *work, const weir_link *link) {
    return link->task == WEIR_NONE ? &work->caller_walks[link->rank]
                                   : &work->task_walks[link->graph][link->task];
}

// A walk that runs into an earlier one has the same root cause, and adds no chain.
static weir_error *walk_from(follower *work, weir_link link) {
    weir_chain chain = {0};
    work->walk++;
    for (bool goes_on = true; goes_on;) {
        int32_t *mark = walk_mark(work, &link);
        if (*mark != 0 && *mark != work->walk)
            return NULL;
        if (*mark == work->walk) {
            chain.end = WEIR_ENDS_IN_CYCLE;
            for (int32_t i = 0; i < chain.links.count; i++)
                if (walk_mark(work, &chain.links.at[i]) == mark)
                    chain.cycle_start = i;
            break;
        }
        *mark = work->walk;
        weir_link next = link;
        goes_on = link.task == WEIR_NONE ? follow_caller(work, link.rank, &next, &chain.end)
                                         : follow_task(work, &link, &next, &chain.end);
        chain.cycle_start = chain.links.count;
        WEIR_PUSH(work->arena, chain.links, link);
        link = next;
    }
    WEIR_PUSH(work->arena, work->out->chains, chain);
    return NULL;
}

// The task that a stream is in, or else is about to begin.
static weir_id task_in_hand(const weir_machine *machine, weir_id id) {
    const weir_stream *stream = &machine->plan->streams.at[id];
    int64_t position = machine->position[id];
    weir_id last = weir_stream_firing(stream, position ? position - 1 : 0).task;
    return machine->begun[last] > machine->ended[last] ? last
                                                       : weir_stream_firing(stream, position).task;
}

// Whether the stream's step has been asked for.
static bool is_owed(const follower *work, const weir_link *link) {
    const weir_scene *scene = work->scene;
    weir_id call = work->calls[link->graph][link->rank];
    if (!scene->callers || call == WEIR_NONE)
        return true;
    const weir_caller *caller = &scene->callers[link->rank];
    return link->step < scene->machines[link->graph].begun[call] ||
           (link->task == call && caller->state == WEIR_CALLER_CALLING &&
            caller->graph == link->graph);
}

static weir_error *follow_graph(follower *work, int32_t graph, bool *held_up) {
    const weir_machine *machine = &work->scene->machines[graph];
    int64_t earliest = INT64_MAX;
    for (int32_t pass = 0; pass < 2; pass++)
        for (weir_id stream = 0; stream < machine->plan->streams.count; stream++) {
            weir_link link = task_link(work->scene, graph, task_in_hand(machine, stream));
            if (!is_owed(work, &link) || link.step > earliest)
                continue;
            earliest = link.step;
            held_up[link.rank] |= pass == 1;
            if (pass == 1)
                WEIR_TRY(walk_from(work, link));
        }
    if (work->out->step < 0 && earliest != INT64_MAX)
        work->out->step = earliest;
    return NULL;
}

weir_error *weir_follow_waits(weir_arena *arena, const weir_scene *scene, weir_waits *out) {
    *out = (weir_waits){.step = -1};
    follower work = {.arena = arena, .scene = scene, .out = out};
    bool *held_up = NULL;
    WEIR_ALLOC(arena, held_up, scene->rank_count);
    WEIR_ALLOC(arena, work.caller_walks, scene->rank_count);
    WEIR_ALLOC(arena, work.task_walks, scene->machine_count);
    WEIR_ALLOC(arena, work.calls, scene->machine_count);
    WEIR_ALLOC(arena, work.pulls, scene->machine_count);
    for (int32_t graph = 0; graph < scene->machine_count; graph++)
        WEIR_TRY(index_graph(&work, graph));
    for (int32_t graph = 0; graph < scene->machine_count; graph++)
        WEIR_TRY(follow_graph(&work, graph, held_up));
    for (int32_t rank = 0; rank < scene->rank_count; rank++) {
        bool confers = scene->callers && scene->callers[rank].state == WEIR_CALLER_CONFERRING;
        if (confers)
            WEIR_TRY(walk_from(&work, caller_link(rank)));
        if (confers || held_up[rank])
            WEIR_PUSH(arena, out->ranks, rank);
    }
    return NULL;
}

// The enum is in that order.
const weir_chain *weir_gravest_chain(const weir_waits *waits) {
    const weir_chain *gravest = &waits->chains.at[0];
    WEIR_EACH (const weir_chain, chain, waits->chains)
        gravest = chain->end < gravest->end ? chain : gravest;
    return gravest;
}

static bool machine_can_move(const weir_machine *machine) {
    const weir_plan *plan = machine->plan;
    for (weir_id id = 0; id < plan->tasks.count; id++)
        if (plan->tasks.at[id].kind != WEIR_TASK_CALL && machine->begun[id] > machine->ended[id] &&
            weir_machine_can_end(machine, id, NULL))
            return true;
    for (weir_id id = 0; id < plan->streams.count; id++) {
        weir_id next = weir_stream_firing(&plan->streams.at[id], machine->position[id]).task;
        if (plan->tasks.at[next].kind != WEIR_TASK_CALL &&
            weir_machine_can_begin(machine, id, NULL))
            return true;
    }
    return false;
}

bool weir_scene_can_move(const weir_scene *scene) {
    for (int32_t graph = 0; graph < scene->machine_count; graph++)
        if (machine_can_move(&scene->machines[graph]))
            return true;
    return false;
}
