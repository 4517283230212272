#include "analysis/moment.h"

#include <math.h>

int64_t weir_event_time(const weir_replay_event *event) {
    return event->ends ? event->end_ns : event->start_ns;
}

weir_moment weir_moment_at_time(int64_t step, int64_t time_ns) {
    return (weir_moment){step, .kind = WEIR_AT_FIRING, .time_ns = time_ns, .task = WEIR_NONE,
                         .micro_batch = -1};
}

static int32_t find_firing(const weir_moment *moment, weir_replay_position at) {
    for (int32_t i = 0; moment->task != WEIR_NONE && i < at.event_count; i++)
        if (at.events[i].task == moment->task &&
            (moment->micro_batch < 0 || at.events[i].micro_batch == moment->micro_batch) &&
            (moment->time_ns < 0 || at.events[i].start_ns == moment->time_ns))
            return i + 1;
    int32_t applied = 0;
    while (applied < at.event_count && weir_event_time(&at.events[applied]) <= moment->time_ns)
        applied++;
    return moment->time_ns < 0 ? at.event_count : applied;
}

// The nearest place from this one on that is just after an event of the rank, or WEIR_NONE.
static int32_t scan(const weir_replay *replay, int32_t applied, int32_t way, int32_t rank) {
    weir_replay_position at = weir_replay_where(replay);
    const weir_plan *plan = weir_replay_machine(replay)->plan;
    for (; applied > 0 && applied <= at.event_count; applied += way)
        if (rank < 0 || plan->tasks.at[at.events[applied - 1].task].rank == rank)
            return applied;
    return WEIR_NONE;
}

int32_t weir_moment_find(const weir_moment *moment, const weir_replay *replay) {
    weir_replay_position at = weir_replay_where(replay);
    int32_t applied = moment->applied;
    if (moment->kind == WEIR_AFTER_SHARE)
        return (int32_t)lround(fmin(fmax(moment->share, 0), 1) * at.event_count);
    if (moment->kind == WEIR_AT_FIRING)
        return find_firing(moment, at);
    if (moment->kind == WEIR_AT_FIRST_EVENT &&
        (applied = scan(replay, 1, 1, moment->rank)) == WEIR_NONE)
        return at.event_count;
    if (moment->kind == WEIR_AT_LAST_EVENT)
        applied = scan(replay, at.event_count - moment->applied, -1, moment->rank);
    return applied < 0 ? 0 : applied < at.event_count ? applied : at.event_count;
}

weir_error *weir_replay_go(weir_replay *replay, weir_moment to) {
    WEIR_TRY(weir_replay_seek(replay, to.step, weir_replay_where(replay).applied));
    return weir_replay_seek(replay, to.step, weir_moment_find(&to, replay));
}

weir_moment weir_moment_beside(const weir_replay *replay, bool forwards, int32_t rank) {
    weir_replay_position at = weir_replay_where(replay);
    int32_t way = forwards ? 1 : -1, applied = scan(replay, at.applied + way, way, rank);
    if (applied != WEIR_NONE)
        return (weir_moment){at.step, applied};
    if (forwards ? at.step + 1 >= weir_replay_steps(replay)
                 : at.step <= weir_replay_first_step(replay))
        return (weir_moment){at.step, forwards ? at.event_count : 0};
    return (weir_moment){at.step + way, at.applied == 0 && at.event_count > 0,
                         forwards ? WEIR_AT_FIRST_EVENT : WEIR_AT_LAST_EVENT, .rank = rank};
}
