// Since one firing never disables another, any order of firing reaches the same end.
//
// After every stream has done s whole steps, each condition has gained or lost a fixed margin s
// times. If step 0 can be done and no condition loses, the state has repeated and the plan is live.
// Otherwise some step is the first that cannot be done, and bisection finds it.
#include "core/plan/liveness.h"

// How far past that step the streams may run before the plan is taken to drift.
#define FURTHEST_HORIZON 4096

typedef struct {
    weir_machine *machine;
    int64_t step_limit;
    int64_t *work;
    weir_id *ready; // a stack of streams
    int32_t ready_count;
    weir_id *first_waiter; // for each task: a list of the streams that sleep until it moves
    weir_id *next_waiter;  // for each stream
    int64_t *entries;      // for each meeting: how many firings all its members have begun
    int32_t *arrivals;     // and how many members have begun the next
} simulation;

static void wake(simulation *run, weir_id task) {
    for (weir_id stream = run->first_waiter[task]; stream != WEIR_NONE;
         stream = run->next_waiter[stream])
        run->ready[run->ready_count++] = stream;
    run->first_waiter[task] = WEIR_NONE;
}

static void end(simulation *run, weir_id task) {
    weir_machine_end(run->machine, task);
    wake(run, task);
}

static void count_arrivals(simulation *run, weir_id meeting) {
    run->arrivals[meeting] = 0;
    WEIR_EACH (const weir_id, member, run->machine->plan->meetings.at[meeting].members)
        run->arrivals[meeting] += run->machine->begun[*member] > run->entries[meeting];
}

// The last member to enter ends the firing for all, so a meeting costs its size and not its square.
static void enter(simulation *run, weir_id task, weir_id meeting) {
    const weir_ids *members = &run->machine->plan->meetings.at[meeting].members;
    run->arrivals[meeting] += run->machine->begun[task] == run->entries[meeting] + 1;
    while (run->arrivals[meeting] == members->count) {
        WEIR_EACH (const weir_id, member, *members)
            end(run, *member);
        run->entries[meeting]++;
        count_arrivals(run, meeting);
    }
}

static void advance(simulation *run, weir_id id) {
    weir_machine *machine = run->machine;
    const weir_stream *stream = &machine->plan->streams.at[id];
    weir_need why;
    while (machine->position[id] < run->step_limit * stream->firings.count) {
        if (!weir_machine_can_begin(machine, id, &why)) {
            if (why.task != WEIR_NONE) {
                run->next_waiter[id] = run->first_waiter[why.task];
                run->first_waiter[why.task] = id;
            }
            return;
        }
        weir_id task = weir_stream_firing(stream, machine->position[id]).task;
        weir_machine_begin(machine, id);
        ++*run->work;
        if (machine->plan->tasks.at[task].meeting == WEIR_NONE)
            end(run, task);
        else
            enter(run, task, machine->plan->tasks.at[task].meeting);
    }
}

// Fires all that can be fired from the end of `steps` whole steps, for at most `more` steps.
// Returns whether all of those were done.
static bool simulate(simulation *run, int64_t steps, int64_t more) {
    weir_machine *machine = run->machine;
    const weir_plan *plan = machine->plan;
    weir_machine_reset(machine, steps);
    run->step_limit = steps + more;
    *run->work += plan->tasks.count;
    for (weir_id id = 0; id < plan->tasks.count; id++)
        run->first_waiter[id] = WEIR_NONE;
    for (weir_id id = 0; id < plan->meetings.count; id++) {
        const weir_ids *members = &plan->meetings.at[id].members;
        run->entries[id] = members->count ? machine->begun[members->at[0]] : 0;
        run->arrivals[id] = 0;
    }
    for (run->ready_count = 0; run->ready_count < plan->streams.count; run->ready_count++)
        run->ready[run->ready_count] = plan->streams.count - 1 - run->ready_count;
    while (run->ready_count > 0)
        advance(run, run->ready[--run->ready_count]);
    for (weir_id id = 0; id < plan->tasks.count; id++)
        if (machine->ended[id] < run->step_limit * plan->tasks.at[id].firings_per_step)
            return false;
    return true;
}

typedef struct {
    const weir_plan *plan;
    int64_t firings;     // of the waiting task, in a step
    int64_t last_chance; // no step from this one on can be done; INT64_MAX if none loses
} margins;

static bool note_margin(const weir_condition *condition, void *data) {
    margins *seen = data;
    weir_id other = condition->need.task;
    int64_t supplied =
        other == WEIR_NONE ? 0 : seen->plan->tasks.at[other].firings_per_step * condition->supplied;
    int64_t loss = seen->firings * condition->taken - supplied;
    // The last firing of step s needs (s + 1) * loss <= taken - ahead.
    if (loss > 0 && (condition->taken - condition->ahead) / loss < seen->last_chance)
        seen->last_chance = (condition->taken - condition->ahead) / loss;
    return true;
}

// The first step that cannot be done, or INT64_MAX.
static int64_t first_failing_step(simulation *run) {
    const weir_plan *plan = run->machine->plan;
    if (!simulate(run, 0, 1))
        return 0;
    margins seen = {plan, 0, INT64_MAX};
    for (weir_id id = 0; id < plan->tasks.count; id++) {
        seen.firings = plan->tasks.at[id].firings_per_step;
        weir_task_conditions(plan, id, note_margin, &seen);
    }
    int64_t good = 0, bad = seen.last_chance;
    // The margin's own bound is usually exact, so the step before it is tried first.
    for (int64_t step = bad - 1; bad != INT64_MAX && bad - good > 1; step = good + (bad - good) / 2)
        *(simulate(run, step, 1) ? &good : &bad) = step;
    return bad;
}

static bool waits_are_final(const weir_waits *waits) {
    WEIR_EACH (const weir_chain, chain, waits->chains)
        if (chain->end == WEIR_ENDS_IN_WORK)
            return false;
    return true;
}

// A stream that the horizon stopped may be what a chain ends in, or may lie within one.
static bool stopped_by_horizon(const simulation *run, const weir_waits *waits) {
    WEIR_EACH (const weir_chain, chain, waits->chains)
        WEIR_EACH (const weir_link, link, chain->links)
            if (link->step >= run->step_limit)
                return true;
    return !waits_are_final(waits) || waits->step >= run->step_limit;
}

weir_error *weir_plan_liveness(weir_arena *arena, const weir_plan *plan, weir_liveness *out) {
    *out = (weir_liveness){.fate = WEIR_LIVE};
    simulation run = {.machine = &out->machine, .work = &out->work};
    WEIR_TRY(weir_machine_init(arena, plan, &out->machine));
    WEIR_ALLOC(arena, run.ready, plan->streams.count);
    WEIR_ALLOC(arena, run.next_waiter, plan->streams.count);
    WEIR_ALLOC(arena, run.first_waiter, plan->tasks.count);
    WEIR_ALLOC(arena, run.entries, plan->meetings.count);
    WEIR_ALLOC(arena, run.arrivals, plan->meetings.count);
    int64_t step = first_failing_step(&run);
    if (step == INT64_MAX)
        return NULL;
    weir_scene scene = {&out->machine, 1, NULL, plan->rank_count};
    out->fate = WEIR_DRIFTS;
    for (int64_t horizon = 2; out->fate == WEIR_DRIFTS && horizon <= FURTHEST_HORIZON;
         horizon *= 2) {
        simulate(&run, step, horizon);
        WEIR_TRY(weir_follow_waits(arena, &scene, &out->waits));
        if (!stopped_by_horizon(&run, &out->waits))
            out->fate = WEIR_DEADLOCKS;
    }
    return NULL;
}
