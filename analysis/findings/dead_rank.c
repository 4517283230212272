// dead-rank: a process that is gone and never closed the trace. A signal is named only if the
// process recorded it, and a lack of memory only if its last heartbeat shows one.
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "analysis/findings/deaths.h"
#include "analysis/findings/findings.h"
#include "analysis/findings/last_record.h"

// Beyond this many, the other ranks' last records are left to the `firings` table.
#define MOST_CONSEQUENCES 16
// Of the limit on memory.
#define NEARLY_FULL 0.85

typedef struct {
    weir_trace *trace;
    const weir_trace_contents *contents;
    weir_arena *arena;
    weir_deaths deaths;
    const weir_trace_process *one; // the first to go, or the first of several
    bool alone, incomplete;
    weir_ids ranks; // of those that went first
    weir_last_record *records;
    weir_last_record named;
    weir_finding finding;
} inquest;

// Those of the processes with this signal, or of all if it is INT32_MIN.
static weir_error *ranks_of(weir_arena *arena, const weir_processes *processes, int32_t signal,
                            weir_ids *out) {
    *out = (weir_ids){0};
    WEIR_EACH (const weir_trace_process *const, process, *processes)
        WEIR_EACH (const int32_t, rank, (*process)->ranks)
            if (signal == INT32_MIN || (*process)->ending.signal == signal)
                WEIR_PUSH(arena, *out, *rank);
    weir_ids_sort(out);
    return NULL;
}

static bool share_one_ending(const weir_processes *processes) {
    WEIR_EACH (const weir_trace_process *const, process, *processes)
        if ((*process)->ending.signal != processes->at[0]->ending.signal)
            return false;
    return true;
}

// Whether the crash was in a thread that is known to be a rank's.
static bool crashed_in_a_stream(const inquest *self) {
    return self->alone && weir_process_crashed(self->one) && self->one->ending.graph != WEIR_NONE;
}

// The record of the thread that crashed if there is one, and otherwise the most telling.
static weir_error *choose_record(inquest *self) {
    self->named = weir_most_telling_record(self->records, &self->ranks);
    if (!crashed_in_a_stream(self))
        return NULL;
    int32_t graph = self->one->ending.graph;
    weir_id stream = self->one->ending.stream;
    int32_t rank = weir_trace_progress(self->trace, graph)[stream].rank;
    weir_last_record own = {.rank = rank};
    WEIR_TRY(weir_last_record_of_stream(self->trace, self->arena, graph, stream, &own));
    self->named = own.unfinished ? own : self->records[rank];
    WEIR_ASSIGN(self->arena, self->ranks, &rank, 1);
    return NULL;
}

static void say_who(weir_text *text, const inquest *self) {
    const weir_trace_process *one = self->one;
    if (!self->alone && self->deaths.later.count == 0) {
        weir_text_printf(text, "%d processes", self->deaths.first.count);
        return;
    }
    const weir_ids *ranks = self->alone ? &one->ranks : &self->ranks;
    weir_text_printf(text, "The process%s%s", self->alone ? "" : "es", ranks->count ? " of " : "");
    if (ranks->count)
        weir_text_ranks(text, ranks->at, ranks->count);
    if (!self->alone)
        return;
    weir_text_printf(text, " (pid %" PRId64 " on %s", one->pid, one->host);
    if (one->resident_bytes)
        weir_text_printf(text, ", last seen using %s", weir_bytes_label(one->resident_bytes).chars);
    weir_text_printf(text, ")");
}

static void say_how(weir_text *text, const inquest *self) {
    int32_t signal = share_one_ending(&self->deaths.first) ? self->one->ending.signal : -1;
    if (self->incomplete && signal < 0)
        weir_text_printf(text, " had not closed the trace when this copy was made");
    else if (signal < 0)
        weir_text_printf(text, " ended without closing the trace");
    else if (signal == 0)
        weir_text_printf(text, " exited without shutting Weir down");
    else if (weir_process_crashed(self->one))
        weir_text_printf(text, " crashed with %s", weir_signal_label(signal).chars);
    else
        weir_text_printf(text, " %s stopped by %s", self->alone ? "was" : "were",
                         weir_signal_label(signal).chars);
    if (self->alone && signal > 0 && self->one->ending.sender)
        weir_text_printf(text, " from pid %" PRId64, self->one->ending.sender);
    if (self->deaths.inferred)
        weir_text_printf(text, ", apparently before the others");
    else if (!self->alone && self->deaths.later.count == 0)
        weir_text_printf(text, ", and nothing shows that one went first");
}

static weir_error *summarize(inquest *self) {
    weir_text text = {0};
    if (self->deaths.by_ctrl_c) {
        weir_text_printf(&text, "The run was stopped with Ctrl-C (SIGINT)");
    } else if (self->deaths.all_told) {
        weir_text_printf(
            &text,
            "The run was interrupted: all %d processes got %s together, as from Ctrl-C "
            "of the launcher or a time limit",
            self->deaths.first.count, weir_signal_label(self->one->ending.signal).chars);
    } else {
        say_who(&text, self);
        say_how(&text, self);
    }
    if (self->named.plan) {
        weir_text_printf(&text, "; %srank %d ", self->incomplete ? "as far as it shows, " : "",
                         self->named.rank);
        weir_last_record_explain(&text, &self->named, 1);
    } else {
        weir_text_printf(&text, "; no firing was recorded");
    }
    weir_text_printf(&text, ".");
    WEIR_NEED(self->finding.summary = weir_text_finish(&text, self->arena));
    return NULL;
}

// What the run's processes on the same machine were using, which may share one limit.
static int64_t used_on_host(const inquest *self) {
    int64_t bytes = 0;
    WEIR_EACH (const weir_trace_process, process, self->contents->processes)
        if (strcmp(process->host, self->one->host) == 0 &&
            __builtin_add_overflow(bytes, process->resident_bytes, &bytes))
            return INT64_MAX;
    return bytes;
}

static const char *fix_for_silence(const inquest *self) {
    static const char unknown[] = "No signal was recorded, which points to SIGKILL, a lost machine "
                                  "or a handler of the program's own.";
    int64_t used = used_on_host(self), limit = self->one->limit_bytes;
    if (used == 0 || limit == 0)
        return weir_arena_printf(self->arena, "%s Look at the system's log.", unknown);
    return weir_arena_printf(
        self->arena, "%s The run was last using %s of the %s allowed on %s, %s (dmesg).", unknown,
        weir_bytes_label(used).chars, weir_bytes_label(limit).chars, self->one->host,
        (double)used >= NEARLY_FULL * (double)limit
            ? "so it was probably killed for lack of memory: use less, and check the system's log"
            : "which does not show a lack of memory: look at its exit status and the system's log");
}

static const char *choose_fix(const inquest *self) {
    const weir_trace_process *speaker = self->one;
    WEIR_EACH (const weir_trace_process *const, process, self->deaths.first)
        speaker = speaker->ending.signal < 0 ? *process : speaker;
    int32_t signal = speaker->ending.signal;
    if (signal < 0)
        return fix_for_silence(self);
    if (signal == 0)
        return "Return from the function given to weir_launch, or call weir_context_close, before "
               "the program exits.";
    if (crashed_in_a_stream(self) && self->named.task && self->named.task->kind != WEIR_TASK_CALL &&
        self->contents->graphs.at[self->one->ending.graph].plan == self->named.plan &&
        self->named.task->stream == self->one->ending.stream)
        return "The crash was in this task's own thread. Run it under gdb; if the op is one of "
               "Weir's, see whether it also happens with the device \"reference\".";
    if (weir_process_crashed(speaker))
        return "The crash was not in a task's own thread: it was in the program's code, or in a "
               "kernel's helper thread. Run it under gdb, or open its core file.";
    return "It was told to stop from outside, as by a scheduler's time limit or by Ctrl-C of the "
           "launcher: look at the log of whatever started it.";
}

static weir_error *add_consequence(inquest *self, weir_text *text) {
    weir_text_printf(text, ".");
    char *sentence = weir_text_finish(text, self->arena);
    WEIR_NEED(sentence);
    sentence[0] = 'R'; // of "rank"
    if (self->finding.consequences.count < MOST_CONSEQUENCES)
        WEIR_PUSH(self->arena, self->finding.consequences, sentence);
    return NULL;
}

// A sentence for each way in which they ended.
static weir_error *list_later_deaths(inquest *self) {
    for (int32_t signal = -1; signal < NSIG; signal++) {
        weir_ids ranks;
        WEIR_TRY(ranks_of(self->arena, &self->deaths.later, signal, &ranks));
        if (ranks.count == 0)
            continue;
        weir_text text = {0};
        weir_text_ranks(&text, ranks.at, ranks.count);
        if (signal > 0)
            weir_text_printf(&text, " then got %s", weir_signal_label(signal).chars);
        else
            weir_text_printf(&text,
                             signal ? " went on for longer, and then ended too" : " then exited");
        if (signal == SIGTERM || signal < 0)
            weir_text_printf(&text, ", as when a launcher stops the rest of a job");
        WEIR_TRY(add_consequence(self, &text));
    }
    return NULL;
}

typedef struct {
    const weir_last_record *record;
    weir_ids ranks;
} likeness;

// Ranks that were doing the same are named together.
static weir_error *list_other_ranks(inquest *self, bool unfinished) {
    WEIR_VEC(likeness) groups = {0};
    weir_map ids = {0};
    for (int32_t rank = 0; rank < self->contents->rank_count; rank++) {
        const weir_last_record *record = &self->records[rank];
        if (!record->plan || (self->named.plan && rank == self->named.rank) ||
            record->unfinished != unfinished)
            continue;
        weir_text text = {0};
        weir_last_record_explain(&text, record, 1);
        const char *key = weir_text_finish(&text, self->arena);
        WEIR_NEED(key);
        weir_id id = weir_map_get(&ids, key);
        if (id < 0 || id >= groups.count) {
            WEIR_TRY(weir_map_put(self->arena, &ids, key, id = groups.count));
            WEIR_PUSH(self->arena, groups, (likeness){record});
        }
        WEIR_PUSH(self->arena, groups.at[id].ranks, rank);
    }
    WEIR_EACH (const likeness, group, groups) {
        weir_text text = {0};
        weir_text_ranks(&text, group->ranks.at, group->ranks.count);
        weir_text_printf(&text, " ");
        weir_last_record_explain(&text, group->record, group->ranks.count);
        WEIR_TRY(add_consequence(self, &text));
    }
    return NULL;
}

// Whether the run went on after it, so that it is not why the run ended.
static bool was_outlived(const weir_trace_contents *contents, const weir_finding *finding) {
    if (strcmp(finding->kind, "straggler") == 0 && finding->actual)
        return true;
    WEIR_EACH (const weir_trace_graph, graph, contents->graphs)
        if (finding->step >= 0 && weir_same_text(finding->graph, graph->job->name))
            return graph->steps_completed > finding->step + 1;
    return false;
}

// A program that stops, or is stopped, because of a fault has that fault as its root cause.
static bool has_earlier_cause(const weir_trace_contents *contents,
                              const weir_diagnosis *diagnosis) {
    WEIR_EACH (const weir_finding, finding, diagnosis->findings)
        if (!was_outlived(contents, finding))
            return true;
    return false;
}

static bool was_interrupted(const weir_deaths *deaths) {
    return deaths->by_ctrl_c || deaths->all_told;
}

static weir_error *hold_inquest(inquest *self) {
    self->one = self->deaths.first.at[0];
    self->alone = self->deaths.first.count == 1;
    WEIR_EACH (const weir_trace_process *, process, self->deaths.first)
        self->incomplete |= (*process)->incomplete;
    WEIR_TRY(ranks_of(self->arena, &self->deaths.first, INT32_MIN, &self->ranks));
    WEIR_TRY(weir_last_records(self->trace, self->arena, &self->records));
    WEIR_TRY(choose_record(self));
    WEIR_TRY(summarize(self));
    WEIR_TRY(weir_last_record_locate(self->arena, &self->named, &self->finding));
    WEIR_TRY(list_later_deaths(self));
    WEIR_TRY(list_other_ranks(self, true));
    WEIR_TRY(list_other_ranks(self, false));
    if (was_interrupted(&self->deaths))
        return NULL;
    if (self->alone || self->deaths.first.count < self->contents->processes.count)
        self->finding.culprit_ranks = self->ranks;
    for (int32_t i = 0; self->named.plan && i < self->finding.culprit_ranks.count; i++)
        if (self->ranks.at[i] == self->named.rank)
            self->finding.foremost = i;
    WEIR_NEED(self->finding.fix = choose_fix(self));
    return NULL;
}

weir_error *weir_find_dead_rank(weir_trace *trace, weir_arena *arena, weir_diagnosis *diagnosis) {
    inquest self = {trace, weir_trace_describe(trace), arena};
    WEIR_TRY(weir_order_deaths(arena, self.contents, &self.deaths));
    if (self.deaths.first.count == 0)
        return NULL;
    self.finding =
        WEIR_BLANK_FINDING(was_interrupted(&self.deaths) ? "unfinished-run" : "dead-rank");
    WEIR_TRY(hold_inquest(&self));
    self.finding.warning =
        was_interrupted(&self.deaths) || has_earlier_cause(self.contents, diagnosis);
    WEIR_PUSH(arena, *(self.finding.warning ? &diagnosis->warnings : &diagnosis->findings),
              self.finding);
    return NULL;
}
