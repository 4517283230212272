// Real runs that are killed, crash or are interrupted. WEIR_TEST_KILLS sets how many are killed at
// random moments.
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/diagnose.h"
#include "core/base/clock.h"
#include "tests/store/fixture.h"

#define DEFAULT_KILLS 20

typedef struct {
    pid_t pid;
    _Atomic int64_t *completed;
} victim;

// In as many processes as ranks, or in one. `fault` is NULL, or its three arguments.
static victim start(int32_t ranks, bool processes, const char *const *fault) {
    const char *progress = scratch_path("progress");
    weir_label count = weir_label_printf("%d", ranks);
    OK(weir_file_write(progress, &(weir_bytes){(const uint8_t[8]){0}, 8}, 1));
    int file = open(progress, O_RDONLY);
    victim self = {.completed = mmap(NULL, sizeof(int64_t), PROT_READ, MAP_SHARED, file, 0)};
    REQUIRE(self.completed != MAP_FAILED && close(file) == 0);
    REQUIRE(setenv("WEIR_TRACE", trace_path(""), 1) == 0 &&
            setenv("WEIR_RANKS", count.chars, 1) == 0 &&
            setenv("WEIR_DEVICE", "reference", 1) == 0);
    REQUIRE(setenv("ASAN_OPTIONS", "handle_segv=0:detect_leaks=0", 1) == 0);
    REQUIRE(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    const char *words[8] = {source_path("tests/api/under-mpirun"), count.chars,
                            build_path("tests/api/victim"), progress};
    if (fault)
        memcpy(&words[4], fault, 3 * sizeof *fault);
    char *const *arguments = (char *const *)(processes ? words : words + 2);
    // A shell starts a background job with SIGINT ignored.
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    REQUIRE(posix_spawn(&self.pid, arguments[0], &actions, &attributes, arguments, environ) == 0);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return self;
}

static void await_steps(const victim *self, int64_t steps) {
    while (atomic_load(self->completed) < steps) {
        REQUIRE(waitpid(self->pid, NULL, WNOHANG) == 0);
        weir_sleep(WEIR_MILLISECOND);
    }
}

static int reap(const victim *self) {
    int status;
    REQUIRE(waitpid(self->pid, &status, 0) == self->pid);
    return status;
}

// Checks that the trace is sound and has all that rank 0 saw complete, and diagnoses it.
static weir_diagnosis examine(const victim *self) {
    weir_trace *trace = open_trace();
    // A launcher may return while the processes that it has killed are still going.
    for (bool changed; weir_trace_describe(trace)->status == WEIR_RUN_LIVE;
         weir_sleep(WEIR_MILLISECOND))
        OK(weir_trace_refresh(trace, &changed));
    int64_t completed = atomic_load(self->completed);
    const weir_trace_contents *contents = weir_trace_describe(trace);
    REQUIRE(contents->status == WEIR_RUN_INTERRUPTED && (contents->graphs.count || !completed));
    for (weir_id id = 0; completed && id < contents->graphs.at[0].plan->streams.count; id++) {
        const weir_stream *stream = &contents->graphs.at[0].plan->streams.at[id];
        const weir_stream_progress *progress = &weir_trace_progress(trace, 0)[id];
        int64_t end = completed * stream->firings.count;
        weir_recorded_firings firings;
        OK(weir_trace_firings(trace, test_arena(), 0, id, 0, end, &firings));
        REQUIRE(stream->rank != 0 || (firings.count > 0 && firings.count == end - progress->first &&
                                      weir_settled_firings(progress) >= end));
        // Every step begins and ends with a meeting of all, so no rank is far behind.
        REQUIRE(weir_settled_firings(progress) >= end - stream->firings.count);
    }
    weir_diagnosis diagnosis;
    OK(weir_diagnose(trace, test_arena(), &diagnosis));
    weir_trace_close(trace);
    SQL_GIVES("PRAGMA integrity_check", "ok");
    return diagnosis;
}

static weir_finding sole_death(const victim *self) {
    weir_diagnosis diagnosis = examine(self);
    ck_assert_msg(diagnosis.findings.count == 1, "%s", summaries(&diagnosis.findings));
    ck_assert_str_eq(diagnosis.findings.at[0].kind, "dead-rank");
    return diagnosis.findings.at[0];
}

static const char *consequences(const weir_finding *finding) {
    weir_text text = {0};
    WEIR_EACH (const char *const, sentence, finding->consequences)
        weir_text_printf(&text, "%s ", *sentence);
    return weir_text_finish(&text, test_arena());
}

// From the first moment of the trace, through compiling, up to well past the first sync.
START_TEST(a_run_killed_at_a_random_moment_keeps_every_completed_step) {
    weir_random random = {(uint64_t)_i};
    if (_i % 4 == 3)
        REQUIRE(setenv("WEIR_TRACE_LAST", "50", 1) == 0);
    if (_i % 5 == 4)
        REQUIRE(setenv("WEIR_RECORD", _i % 2 ? "stats" : "values", 1) == 0);
    victim self = start(1 + _i % 3, false, NULL);
    while (access(trace_path(""), F_OK) != 0) {
        REQUIRE(waitpid(self.pid, NULL, WNOHANG) == 0);
        weir_sleep(WEIR_MILLISECOND / 10);
    }
    static const int32_t spans_us[] = {5000, 100000, 600000, 100000, 5000, 600000, 1500000};
    weir_sleep((int64_t)1000 * weir_random_below(&random, spans_us[_i % WEIR_LENGTH(spans_us)]));
    REQUIRE(kill(self.pid, SIGKILL) == 0 && WIFSIGNALED(reap(&self)));
    weir_finding death = sole_death(&self);
    REQUIRE(!strstr(death.summary, "signal"));
    CONTAINS(death.summary, "last seen using");
}

static const struct {
    const char *fault, *words;
    int signal;
} faults[] = {
    {"segfault", "crashed with signal 11 (SIGSEGV); rank 1 was running `risky` at step 7.",
     SIGSEGV},
    {"abort", "crashed with signal 6 (SIGABRT); rank 1 was running `risky` at step 7.", SIGABRT},
    {"exit", "exited without shutting Weir down; rank 1 was running `risky` at step 7."},
    {"kill", "rank 1 was running `risky` at step 7.", SIGKILL},
};

static void require_rank_1_named(const weir_finding *death, int32_t fault) {
    CONTAINS(death->summary, faults[fault].words);
    REQUIRE(death->step == 7 && weir_same_text(death->op, "risky"));
    CONTAINS(death->source, "victim.c:");
    CONTAINS(consequences(death), "Ranks 0 and 2 were waiting for rank 1 in");
}

START_TEST(a_kernel_that_ends_the_process_is_named) {
    victim self = start(3, false, (const char *[]){faults[_i].fault, "1", "7"});
    int status = reap(&self);
    ck_assert_int_eq(WIFSIGNALED(status) ? WTERMSIG(status) : status, faults[_i].signal);
    weir_finding death = sole_death(&self);
    require_rank_1_named(&death, _i);
    // Only a crash says which of a process's threads it came from.
    ck_assert_int_eq(death.culprit_ranks.count, _i < 2 ? 1 : 3);
}

START_TEST(under_mpirun_the_first_death_is_told_from_the_rest) {
    if (!WEIR_HAS_MPIRUN) {
        report_skipped("there is no mpirun");
        return;
    }
    int32_t fault = _i ? 3 : 0;
    victim self = start(3, true, (const char *[]){faults[fault].fault, "1", "7"});
    REQUIRE(reap(&self) != 0);
    weir_finding death = sole_death(&self);
    require_rank_1_named(&death, fault);
    REQUIRE(death.culprit_ranks.count == 1 && death.culprit_ranks.at[0] == 1);
    CONTAINS(consequences(&death), "a launcher stops the rest");
}

START_TEST(ctrl_c_is_no_fault_and_another_signal_is_named) {
    int number = _i ? SIGTERM : SIGINT;
    victim self = start(2, false, NULL);
    await_steps(&self, 10);
    REQUIRE(kill(self.pid, number) == 0);
    int status = reap(&self);
    REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == number);
    if (number == SIGTERM) {
        CONTAINS(sole_death(&self).summary,
                 weir_label_printf("stopped by signal 15 (SIGTERM) from pid %d", getpid()).chars);
        return;
    }
    weir_diagnosis diagnosis = examine(&self);
    ck_assert_str_eq(summaries(&diagnosis.findings), "");
    CONTAINS(summaries(&diagnosis.warnings), "stopped with Ctrl-C");
}

void add_tests(TCase *tests) {
    const char *kills = getenv("WEIR_TEST_KILLS");
    tcase_add_loop_test(tests, a_run_killed_at_a_random_moment_keeps_every_completed_step, 0,
                        kills ? (int)strtol(kills, NULL, 10) : DEFAULT_KILLS);
    tcase_add_loop_test(tests, a_kernel_that_ends_the_process_is_named, 0, WEIR_LENGTH(faults));
    tcase_add_loop_test(tests, under_mpirun_the_first_death_is_told_from_the_rest, 0, 2);
    tcase_add_loop_test(tests, ctrl_c_is_no_fault_and_another_signal_is_named, 0, 2);
}
