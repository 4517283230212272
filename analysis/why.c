#include "analysis/why.h"

#include "analysis/step.h"

weir_error *weir_ask_why(weir_arena *arena, const weir_replay *replay, weir_id task,
                         weir_why *out) {
    const weir_machine *machine = weir_replay_machine(replay);
    int32_t *places = NULL; // for each task: one more than its place in the chain
    WEIR_ALLOC(arena, places, machine->plan->tasks.count);
    *out = (weir_why){.cycle_start = WEIR_NONE};
    int64_t step = weir_replay_where(replay).step;
    while (task != WEIR_NONE && !places[task]) {
        // What is waited for is the task's next firing, whichever step that is in.
        int32_t firings = machine->plan->tasks.at[task].firings_per_step;
        if (out->reasons.count > 0 && firings > 0)
            step = machine->ended[task] / firings;
        weir_reason reason = {task, .need = {.task = WEIR_NONE, .reg = WEIR_NONE}};
        reason.state = weir_machine_task_state(machine, task, step, &reason.need);
        WEIR_PUSH(arena, out->reasons, reason);
        places[task] = out->reasons.count;
        task = weir_state_waits(reason.state) ? reason.need.task : WEIR_NONE;
    }
    if (task != WEIR_NONE)
        out->cycle_start = places[task] - 1;
    return NULL;
}

typedef struct {
    const weir_plan *plan;
    weir_replay_position at;
    int64_t *ordinals; // for each event: which of its task's firings it is of
    int64_t *awaited;  // for each task: one more than the firing that `event` needs to have ended
    int32_t event;
    int32_t source; // going forwards: the event whose consequence is sought
} walk;

static weir_error *number_events(weir_arena *arena, const weir_machine *machine, walk *w) {
    size_t tasks = (size_t)w->plan->tasks.count;
    int64_t *counts[2] = {weir_arena_copy(arena, machine->begun, tasks, sizeof(int64_t)),
                          weir_arena_copy(arena, machine->ended, tasks, sizeof(int64_t))};
    WEIR_NEED(counts[0] && counts[1]);
    WEIR_ALLOC(arena, w->ordinals, w->at.event_count);
    WEIR_ALLOC(arena, w->awaited, tasks);
    for (int32_t i = 0; i < w->at.applied; i++)
        counts[w->at.events[i].ends][w->at.events[i].task]--;
    for (int32_t i = 0; i < w->at.event_count; i++)
        w->ordinals[i] = counts[w->at.events[i].ends][w->at.events[i].task]++;
    return NULL;
}

// The nearest event in that direction that is the other end of the firing, or with `of_peer` of a
// peer's firing in the same meeting.
static int32_t other_end(const walk *w, int32_t from, bool of_peer) {
    const weir_replay_event *event = &w->at.events[from];
    weir_id meeting = w->plan->tasks.at[event->task].meeting;
    int32_t by = event->ends ? -1 : 1;
    for (int32_t i = from + by; i >= 0 && i < w->at.event_count; i += by) {
        const weir_replay_event *other = &w->at.events[i];
        bool related = of_peer ? other->task != event->task && meeting != WEIR_NONE &&
                                     w->plan->tasks.at[other->task].meeting == meeting
                               : other->task == event->task;
        if (related && other->ends != event->ends && w->ordinals[i] == w->ordinals[from])
            return i;
    }
    return WEIR_NONE;
}

static bool note_awaited(const weir_condition *condition, void *data) {
    walk *w = data;
    int64_t firing = weir_releasing_firing(condition, w->ordinals[w->event]);
    if (firing != INT64_MAX && firing >= 0 && firing >= w->awaited[condition->need.task])
        w->awaited[condition->need.task] = firing + 1;
    return true;
}

// A receive is caused by its send, whichever began first. Any other meeting is by its last comer.
static int32_t cause_of(walk *w, int32_t event) {
    weir_task_kind kind = w->plan->tasks.at[w->at.events[event].task].kind;
    if (w->at.events[event].ends) {
        int32_t peer = other_end(w, event, true);
        event = other_end(w, event, false);
        if (peer != WEIR_NONE && (peer > event || kind == WEIR_TASK_RECEIVE))
            return peer;
        if (event == WEIR_NONE)
            return WEIR_NONE;
    }
    w->event = event;
    weir_task_conditions(w->plan, w->at.events[event].task, note_awaited, w);
    while (--event >= 0)
        if (w->at.events[event].ends &&
            w->awaited[w->at.events[event].task] == w->ordinals[event] + 1)
            return event;
    return WEIR_NONE;
}

static bool is_independent(const weir_condition *condition, void *data) {
    const walk *w = data;
    return condition->need.kind != WEIR_NEEDS_TOKENS ||
           condition->need.task != w->at.events[w->source].task ||
           weir_releasing_firing(condition, w->ordinals[w->event]) != w->ordinals[w->source];
}

static int32_t effect_of(walk *w, int32_t event) {
    weir_id task = w->at.events[event].task;
    if (!w->at.events[event].ends) {
        int32_t peer =
            w->plan->tasks.at[task].kind == WEIR_TASK_SEND ? other_end(w, event, true) : WEIR_NONE;
        if (peer != WEIR_NONE)
            return peer;
        event = other_end(w, event, false);
    }
    w->source = event;
    for (w->event = event + 1; event != WEIR_NONE && w->event < w->at.event_count; w->event++)
        if (!w->at.events[w->event].ends &&
            !weir_task_conditions(w->plan, w->at.events[w->event].task, is_independent, w))
            return w->event;
    return WEIR_NONE;
}

weir_error *weir_follow_cause(const weir_replay *replay, weir_id task, bool forwards,
                              int32_t *applied) {
    const weir_machine *machine = weir_replay_machine(replay);
    walk w = {machine->plan, weir_replay_where(replay)};
    int32_t event = w.at.applied - 1;
    while (event >= 0 && w.at.events[event].task != task)
        event--;
    *applied = WEIR_NONE;
    // Forwards, a task that has not fired yet leads to its own first firing.
    for (int32_t i = w.at.event_count - 1; event < 0 && forwards && i >= w.at.applied; i--)
        if (w.at.events[i].task == task)
            *applied = i + 1;
    if (event < 0)
        return NULL;
    weir_arena arena = {0};
    weir_error *error = number_events(&arena, machine, &w);
    event = error ? WEIR_NONE : forwards ? effect_of(&w, event) : cause_of(&w, event);
    *applied = event == WEIR_NONE ? WEIR_NONE : event + 1;
    weir_arena_free(&arena);
    return error;
}
