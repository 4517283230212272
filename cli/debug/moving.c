// The commands that move the cursor, and saying where it is.
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "analysis/flow.h"
#include "cli/debug/session.h"
#include "cli/report.h"

void weir_session_await(weir_session *session) {
    sigset_t interrupt, before;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    pthread_sigmask(SIG_BLOCK, &interrupt, &before);
    struct pollfd sources[] = {{weir_live_descriptor(session->live), POLLIN},
                               {signalfd(-1, &interrupt, SFD_CLOEXEC), POLLIN}};
    // A second Ctrl-C is for a kernel that never ends, and is left to end the debugger.
    for (bool asked = false;
         (session->live_state = weir_live_await(session->live, 0))->phase == WEIR_LIVE_RUNNING;) {
        struct signalfd_siginfo signal;
        if (poll(sources, 2, -1) <= 0 || !sources[1].revents)
            continue;
        if (asked)
            pthread_sigmask(SIG_SETMASK, &before, NULL);
        asked = read(sources[1].fd, &signal, sizeof signal) > 0;
        weir_live_interrupt(session->live);
    }
    close(sources[1].fd);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static bool is_paused(const weir_session *session) {
    return session->live && session->live_state->phase == WEIR_LIVE_PAUSED;
}

// The next recorded firing. Its task is WEIR_NONE at the end of the trace.
static weir_stop recorded_next(const weir_session *session) {
    weir_replay_position at = weir_replay_where(session->replay);
    for (int32_t i = at.applied; i < at.event_count; i++)
        if (!at.events[i].ends)
            return (weir_stop){WEIR_NONE, at.events[i].task, at.events[i].micro_batch, at.step};
    return WEIR_NO_STOP;
}

weir_stop weir_session_upcoming(const weir_session *session) {
    weir_stop next = recorded_next(session);
    const weir_live_state *state = session->live_state;
    if (next.task != WEIR_NONE || !is_paused(session) || state->task >= session->plan->tasks.count)
        return next;
    return (weir_stop){WEIR_NONE, state->task, state->micro_batch, state->step};
}

void weir_print_task(const weir_plan *plan, weir_id id) {
    const weir_task *task = &plan->tasks.at[id];
    const char *kind = task->meeting != WEIR_NONE && task->kind == WEIR_TASK_COLLECTIVE
                           ? plan->meetings.at[task->meeting].type
                           : weir_task_kind_name(task->kind);
    weir_say(stdout, "`%s`", task->name);
    for (int32_t i = 0; task->kind == WEIR_TASK_COMPUTE && i < task->nodes.count; i++)
        weir_say(stdout, "%s%s%s", i ? " + " : " (", plan->job->nodes.at[task->nodes.at[i]].type,
                 i == task->nodes.count - 1 ? ")" : "");
    if (task->kind != WEIR_TASK_COMPUTE && strcmp(kind, task->name) != 0)
        weir_say(stdout, " (%s)", kind);
    if (plan->rank_count > 1)
        printf(" on rank %d", task->rank);
}

weir_error *weir_debug_where(weir_session *session, weir_words words, bool backwards) {
    (void)words, (void)backwards;
    weir_stop next = weir_session_upcoming(session);
    if (next.task == WEIR_NONE) {
        printf("Step %" PRId64 ", at the end of the run.\n",
               weir_replay_where(session->replay).step);
        return NULL;
    }
    const weir_task *task = &session->plan->tasks.at[next.task];
    printf("Step %" PRId64 ", ", next.step);
    if (task->firings_per_step > 1)
        printf("micro-batch %d, ", next.micro_batch);
    printf("before ");
    weir_print_task(session->plan, next.task);
    const char *source =
        task->nodes.count ? weir_source_text(&session->scratch,
                                             session->plan->job->nodes.at[task->nodes.at[0]].source)
                          : NULL;
    weir_say(stdout, "%s%s\n", source ? ", from " : "", source ? source : "");
    return NULL;
}

static weir_error *say_non_finite(weir_session *session, weir_stop stop) {
    weir_step_stats rows;
    WEIR_TRY(weir_trace_stats(session->trace, &session->scratch, session->graph, WEIR_NONE,
                              stop.step, &rows));
    WEIR_EACH (const weir_recorded_stats, row, rows) {
        if (row->task != stop.task || row->micro_batch != stop.micro_batch || row->read ||
            !weir_stats_harmful(&row->stats))
            continue;
        printf("  ");
        weir_print_task(session->plan, stop.task);
        weir_say(stdout, " wrote `%s`: %s\n", session->plan->job->values.at[row->value].name,
                 weir_stats_label(&row->stats).chars);
    }
    return NULL;
}

static weir_error *say_meta_change(weir_session *session, weir_stop stop) {
    weir_meta_changes changes;
    WEIR_TRY(weir_trace_meta_changes(session->trace, &session->scratch, session->graph, stop.step,
                                     &changes));
    WEIR_EACH (const weir_meta_change, change, changes) {
        const weir_value *value = &session->plan->job->values.at[change->value];
        weir_recorded_metas metas;
        WEIR_TRY(weir_trace_metas(session->trace, &session->scratch, session->graph, change->value,
                                  stop.step, &metas));
        WEIR_EACH (const weir_recorded_meta, seen, metas)
            if (seen->rank == change->rank && seen->rejected == change->rejected &&
                seen->micro_batch == change->micro_batch)
                weir_say(stdout, "  `%s`, compiled as %s, is %s on rank %d%s\n", value->name,
                         weir_meta_label(&value->meta).chars, weir_meta_label(&seen->meta).chars,
                         seen->rank, seen->rejected ? ", and the call was refused" : "");
    }
    return NULL;
}

static weir_error *announce(weir_session *session, weir_stop stop) {
    const weir_breakpoint_name *name = &session->names.at[stop.breakpoint];
    weir_break_kind kind = session->breakpoints.at[stop.breakpoint].kind;
    weir_say(stdout, "Breakpoint %d, %s\n", name->number, name->text);
    return kind == WEIR_BREAK_NON_FINITE    ? say_non_finite(session, stop)
           : kind == WEIR_BREAK_META_CHANGE ? say_meta_change(session, stop)
                                            : NULL;
}

// The run judges the breakpoints itself, but a changed meta is a refused call, which ends it.
static weir_error *let_run(weir_session *session, weir_breakpoints list, bool one_firing,
                           weir_stop *stop) {
    bool changed = false;
    if (one_firing)
        weir_live_step(session->live);
    else
        weir_live_continue(session->live, list);
    weir_session_await(session);
    *stop = session->live_state->stop;
    WEIR_TRY(weir_trace_refresh(session->trace, &changed));
    WEIR_TRY(weir_replay_refresh(session->replay));
    if (session->live_state->phase == WEIR_LIVE_PAUSED)
        return weir_replay_seek(session->replay, INT64_MAX, INT32_MAX);
    weir_say(stdout, "%s", session->live_state->report);
    return weir_replay_run_to(session->replay, session->trace, session->graph, list, false, stop);
}

static weir_error *travel(weir_session *session, weir_breakpoints list, bool backwards,
                          bool one_firing, weir_stop *stop) {
    bool at_edge = recorded_next(session).task == WEIR_NONE;
    WEIR_TRY(
        weir_replay_run_to(session->replay, session->trace, session->graph, list, backwards, stop));
    if (backwards || stop->breakpoint != WEIR_NONE || !is_paused(session))
        return NULL;
    if (!at_edge) {
        *stop = weir_session_upcoming(session);
        stop->breakpoint = weir_break_before(list, session->plan, stop->task, stop->step,
                                             stop->step > weir_replay_where(session->replay).step);
    }
    return stop->breakpoint == WEIR_NONE ? let_run(session, list, one_firing, stop) : NULL;
}

// Goes to `target`, if it is not NULL, or to a breakpoint that comes first. `arrived` says which.
static weir_error *move(weir_session *session, const weir_breakpoint *target, bool backwards,
                        bool one_firing, bool *arrived) {
    weir_breakpoints list = session->breakpoints;
    weir_stop stop = WEIR_NO_STOP;
    list.capacity = 0;
    if (target)
        WEIR_PUSH(&session->scratch, list, *target);
    WEIR_TRY(travel(session, list, backwards, one_firing, &stop));
    *arrived = stop.breakpoint == session->breakpoints.count ||
               (one_firing && !backwards && stop.breakpoint == WEIR_NONE && is_paused(session));
    if (backwards && stop.breakpoint == WEIR_NONE)
        printf("This is the start of the trace.\n");
    return stop.breakpoint != WEIR_NONE && stop.breakpoint < session->breakpoints.count
               ? announce(session, stop)
               : NULL;
}

static weir_error *repeat(weir_session *session, weir_words words, const weir_breakpoint *target,
                          bool backwards) {
    int64_t count = 1;
    if (words.count > (target != NULL))
        return weir_fail(WEIR_INVALID, "\"%s\" is one word too many", words.at[target != NULL]);
    if (words.count > 0)
        WEIR_TRY(weir_debug_number(words.at[0], INT64_MAX, &count));
    for (bool arrived = true; arrived && count > 0; count--)
        WEIR_TRY(move(session, target, backwards, target && target->kind == WEIR_BREAK_BEFORE,
                      &arrived));
    return weir_debug_where(session, words, backwards);
}

weir_error *weir_debug_step(weir_session *session, weir_words words, bool backwards) {
    return repeat(session, words, &WEIR_BREAK_ANYWHERE(WEIR_BREAK_BEFORE), backwards);
}

weir_error *weir_debug_next(weir_session *session, weir_words words, bool backwards) {
    weir_breakpoint target = WEIR_BREAK_ANYWHERE(WEIR_BREAK_BEFORE_OP);
    weir_id task = weir_session_upcoming(session).task;
    target.rank = task == WEIR_NONE ? WEIR_NONE : session->plan->tasks.at[task].rank;
    return repeat(session, words, &target, backwards);
}

weir_error *weir_debug_continue(weir_session *session, weir_words words, bool backwards) {
    return repeat(session, words, NULL, backwards);
}

weir_error *weir_debug_goto(weir_session *session, weir_words words, bool backwards) {
    weir_breakpoint target = WEIR_BREAK_ANYWHERE(WEIR_BREAK_BEFORE);
    weir_stop stop;
    if (words.count != 1)
        return weir_fail(WEIR_INVALID, "it needs a step, or `end`");
    bool to_end = strcmp(words.at[0], "end") == 0;
    if (!to_end)
        WEIR_TRY(weir_debug_number(
            words.at[0], is_paused(session) ? INT64_MAX : weir_replay_steps(session->replay) - 1,
            &target.step));
    if (!to_end && target.step < weir_replay_first_step(session->replay))
        return weir_fail(WEIR_INVALID, "the trace starts at step %" PRId64,
                         weir_replay_first_step(session->replay));
    if (!to_end && target.step < weir_replay_steps(session->replay))
        WEIR_TRY(weir_replay_seek(session->replay, target.step, 0));
    else if (to_end || !is_paused(session) || session->live_state->step != target.step)
        WEIR_TRY(travel(session, (weir_breakpoints){&target, !to_end}, false, false, &stop));
    else
        WEIR_TRY(weir_replay_seek(session->replay, INT64_MAX, INT32_MAX));
    return weir_debug_where(session, words, backwards);
}
