#include "analysis/findings/deaths.h"

#include <signal.h>
#include <string.h>

#include "core/base/clock.h"

// A process that left no word is taken to have died within this time of its last heartbeat. They
// are a fifth of a second apart, and Open MPI waits for a second before it kills the others.
#define SILENCE (600 * WEIR_MILLISECOND)
// Signals that come within this time of each other were sent to all.
#define TOGETHER (300 * WEIR_MILLISECOND)

bool weir_process_crashed(const weir_trace_process *process) {
    int32_t signal = process->ending.sender ? 0 : process->ending.signal;
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
           signal == SIGABRT;
}

weir_label weir_signal_label(int32_t signal) {
    const char *name = sigabbrev_np(signal);
    return name ? weir_label_printf("signal %d (SIG%s)", signal, name)
                : weir_label_printf("signal %d", signal);
}

static bool is_silent(const weir_trace_process *process) {
    return process->ending.signal < 0;
}

static bool was_told_to_stop(const weir_trace_process *process) {
    return process->ending.signal == SIGTERM || process->ending.signal == SIGHUP;
}

static bool went_by_itself(const weir_trace_process *process) {
    return process->ending.signal == 0 || weir_process_crashed(process);
}

static int64_t last_alive(const weir_trace_process *process) {
    return is_silent(process) ? process->heartbeat_ns : process->ending.at_ns;
}

static int64_t surely_gone(const weir_trace_process *process) {
    return last_alive(process) + (is_silent(process) ? SILENCE : TOGETHER);
}

// The wall clocks of two machines may differ, so between machines it must also hold counting from
// when each opened the trace, which all do together.
static bool went_before(const weir_trace_process *a, const weir_trace_process *b) {
    return surely_gone(a) < last_alive(b) &&
           (strcmp(a->host, b->host) == 0 ||
            surely_gone(a) - a->opened_ns < last_alive(b) - b->opened_ns);
}

typedef bool death_test(const weir_trace_process *process, const weir_trace_process *other);

// Moves those that fail the test from the first to the later, unless that is all of them.
static weir_error *narrow(weir_arena *arena, weir_deaths *deaths, death_test *stays,
                          const weir_trace_process *other) {
    int32_t kept = 0;
    WEIR_EACH (const weir_trace_process *, process, deaths->first)
        kept += stays(*process, other);
    if (kept == 0)
        return NULL;
    kept = 0;
    WEIR_EACH (const weir_trace_process *, process, deaths->first) {
        if (stays(*process, other))
            deaths->first.at[kept++] = *process;
        else
            WEIR_PUSH(arena, deaths->later, *process);
    }
    deaths->first.count = kept;
    return NULL;
}

static bool is_not_after(const weir_trace_process *process, const weir_trace_process *earliest) {
    return !went_before(earliest, process);
}

static bool has_own_cause(const weir_trace_process *process, const weir_trace_process *unused) {
    (void)unused;
    return went_by_itself(process);
}

static bool was_not_told(const weir_trace_process *process, const weir_trace_process *unused) {
    (void)unused;
    return !was_told_to_stop(process);
}

static int32_t count_with(const weir_processes *processes, int32_t signal) {
    int32_t count = 0;
    WEIR_EACH (const weir_trace_process *const, process, *processes)
        count += (*process)->ending.signal == signal;
    return count;
}

weir_error *weir_order_deaths(weir_arena *arena, const weir_trace_contents *contents,
                              weir_deaths *out) {
    *out = (weir_deaths){0};
    const weir_trace_process *earliest = NULL;
    bool incomplete = false;
    WEIR_EACH (const weir_trace_process, process, contents->processes) {
        if (process->status != WEIR_RUN_INTERRUPTED)
            continue;
        WEIR_PUSH(arena, out->first, process);
        incomplete |= process->incomplete;
        earliest = !earliest || surely_gone(process) < surely_gone(earliest) ? process : earliest;
    }
    if (!earliest)
        return NULL;
    // Without its side files, a process's last heartbeats and its last word are missing.
    if (!incomplete)
        WEIR_TRY(narrow(arena, out, is_not_after, earliest));
    WEIR_TRY(narrow(arena, out, has_own_cause, NULL));
    // When a whole job is stopped, SIGKILL may reach some before they have recorded SIGTERM. So one
    // that is silent stands out only if it is alone.
    int32_t silent = count_with(&out->first, -1);
    if (!incomplete && silent <= 1 && out->first.count > 2 * silent)
        WEIR_TRY(narrow(arena, out, was_not_told, NULL));
    out->inferred = out->later.count > 0 && silent == out->first.count;
    int32_t interrupted = count_with(&out->first, SIGINT);
    out->by_ctrl_c = interrupted > 0 && interrupted + silent == out->first.count &&
                     (interrupted > 1 || contents->processes.count == 1);
    int32_t told = count_with(&out->first, SIGTERM) + count_with(&out->first, SIGHUP);
    out->all_told = told > 1 && told == contents->processes.count;
    return NULL;
}
