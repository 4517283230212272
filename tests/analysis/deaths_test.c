// The order of deaths from what processes left, and the handlers by which they leave it.
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analysis/diagnose.h"
#include "analysis/findings/deaths.h"
#include "core/base/clock.h"
#include "tests/store/fixture.h"

#define SILENT (-1)
#define INTERRUPTED_CASE 0

// Three processes: how each ended and when, in milliseconds; and which went first.
static const struct {
    int32_t signals[3];
    int64_t times[3];
    const char *first;
    int64_t skew_ms; // if set, process 1 is on another machine, whose clock is this far behind
} cases[] = {
    [INTERRUPTED_CASE] = {{SIGTERM, SIGTERM, SIGTERM}, {1000, 1001, 1002}, "012"},
    {{SIGTERM, SILENT, SIGTERM}, {2000, 900, 2000}, "1"},
    {{SILENT, SILENT, SIGTERM}, {1850, 900, 2000}, "1"},
    {{SILENT, SILENT, SILENT}, {1850, 900, 1900}, "1"},
    {{SIGTERM, SILENT, SIGTERM}, {1000, 900, 1000}, "1"}, // a launcher that does not wait
    {{SIGTERM, SIGTERM, SIGTERM}, {2000, 1000, 2000}, "1"},
    {{SILENT, SIGSEGV, SIGTERM}, {900, 1000, 1000}, "1"},
    {{SIGTERM, 0, 0}, {2000, 1000, 1100}, "12"},
    {{SIGABRT, SILENT, SIGABRT}, {2000, 900, 2000}, "1"}, // the others abort on a lost connection
    {{SILENT, SILENT, SIGTERM}, {900, 850, 1000}, "012"},
    {{SILENT, SILENT, SILENT}, {1000, 850, 900}, "012"},
    {{SILENT, SILENT, SILENT}, {6000, 1000, 6000}, "012", 5000},
};

START_TEST(only_evidence_puts_one_death_before_another) {
    weir_trace_process processes[3];
    for (int32_t i = 0; i < 3; i++) {
        int64_t time = cases[_i].times[i] * WEIR_MILLISECOND,
                skew = cases[_i].skew_ms * WEIR_MILLISECOND;
        processes[i] =
            (weir_trace_process){WEIR_RUN_INTERRUPTED, .host = skew && i == 1 ? "b" : "a",
                                 .opened_ns = i == 1 ? 0 : skew, .heartbeat_ns = time,
                                 .ending = {cases[_i].signals[i], .at_ns = time}};
    }
    weir_deaths deaths;
    OK(weir_order_deaths(test_arena(), &(weir_trace_contents){.processes = {processes, 3}},
                         &deaths));
    char first[4] = {0};
    for (int32_t i = 0; i < deaths.first.count; i++)
        first[i] = (char)('0' + (deaths.first.at[i] - processes));
    ck_assert_str_eq(first, cases[_i].first);
    REQUIRE(deaths.first.count + deaths.later.count == 3 && !deaths.by_ctrl_c);
    ck_assert_int_eq(deaths.all_told, _i == INTERRUPTED_CASE);
}

static void (*handler_of(int number))(int) {
    struct sigaction action;
    REQUIRE(sigaction(number, NULL, &action) == 0);
    return action.sa_handler;
}

static void do_nothing(int number) {
    (void)number;
}

static recording start(void) {
    return start_recording(sample_plan("x", 1), (weir_recorder_params){0});
}

START_TEST(the_handlers_of_the_program_are_left_as_they_were) {
    REQUIRE(signal(SIGTERM, do_nothing) != SIG_ERR && signal(SIGHUP, SIG_IGN) != SIG_ERR);
    REQUIRE(signal(SIGQUIT, SIG_DFL) != SIG_ERR && signal(SIGUSR1, SIG_DFL) != SIG_ERR);
    void (*on_fault)(int) = handler_of(SIGSEGV);
    if (_i)
        REQUIRE(setenv("WEIR_NO_SIGNALS", "1", 1) == 0);
    recording sample = start();
    REQUIRE(handler_of(SIGTERM) == do_nothing && handler_of(SIGHUP) == SIG_IGN);
    REQUIRE((handler_of(SIGQUIT) == SIG_DFL) == _i);
    REQUIRE(signal(SIGUSR1, do_nothing) != SIG_ERR);
    stop_recording(&sample);
    REQUIRE(handler_of(SIGQUIT) == SIG_DFL && handler_of(SIGSEGV) == on_fault);
    REQUIRE(handler_of(SIGUSR1) == do_nothing);
}

static void make_writable(int number, siginfo_t *info, void *context) {
    (void)number, (void)context;
    mprotect(info->si_addr, 1, PROT_WRITE);
}

static struct sigaction passed_on_to;

static void pass_on(int number, siginfo_t *info, void *context) {
    passed_on_to.sa_sigaction(number, info, context);
}

// As a garbage collector does, and as a polite handler that was installed later does.
static void survive_signals(void) {
    struct sigaction action = {.sa_sigaction = make_writable, .sa_flags = SA_SIGINFO};
    REQUIRE(sigaction(SIGSEGV, &action, NULL) == 0 && signal(SIGTERM, SIG_DFL) != SIG_ERR);
    start();
    volatile char *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = 1;
    action.sa_sigaction = pass_on;
    REQUIRE(sigaction(SIGTERM, &action, &passed_on_to) == 0 && raise(SIGTERM) == 0);
}

static weir_diagnosis diagnose(void) {
    weir_trace *trace = open_trace();
    weir_diagnosis diagnosis;
    OK(weir_diagnose(trace, test_arena(), &diagnosis));
    weir_trace_close(trace);
    return diagnosis;
}

START_TEST(a_signal_that_was_survived_is_not_the_cause) {
    run_and_kill(survive_signals);
    CONTAINS(diagnose().findings.at[0].summary, "ended without closing the trace");
}

static void go_on_after_a_finding(void) {
    recording sample = start();
    weir_finding finding = WEIR_BLANK_FINDING("non-finite-origin");
    finding.summary = "NaN.";
    finding.graph = "x";
    finding.step = 1;
    sample.sink->found(sample.sink, &finding);
    simulation_run(&sample.run, 9);
}

START_TEST(a_fault_that_the_run_outlived_does_not_explain_its_death) {
    run_and_kill(go_on_after_a_finding);
    weir_diagnosis diagnosis = diagnose();
    REQUIRE(diagnosis.findings.count == 2 &&
            weir_same_text(diagnosis.findings.at[1].kind, "dead-rank"));
}

START_TEST(a_lack_of_memory_is_named_only_with_evidence) {
    run_and_kill(go_on_after_a_finding);
    REQUIRE(!strstr(diagnose().findings.at[1].fix, "memory"));
    SQL_GIVES("UPDATE processes SET resident_bytes = 1 << 30, limit_bytes = 16 << 30", "");
    CONTAINS(diagnose().findings.at[1].fix, "does not show a lack of memory");
    SQL_GIVES("UPDATE processes SET resident_bytes = 15 << 30, limit_bytes = 16 << 30", "");
    CONTAINS(diagnose().findings.at[1].fix, "15.0 GiB of the 16.0 GiB allowed");
    CONTAINS(diagnose().findings.at[1].fix, "probably killed for lack of memory");
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, only_evidence_puts_one_death_before_another, 0, WEIR_LENGTH(cases));
    tcase_add_loop_test(tests, the_handlers_of_the_program_are_left_as_they_were, 0, 2);
    tcase_add_test(tests, a_signal_that_was_survived_is_not_the_cause);
    tcase_add_test(tests, a_fault_that_the_run_outlived_does_not_explain_its_death);
    tcase_add_test(tests, a_lack_of_memory_is_named_only_with_evidence);
}
