// Runs that hang, diagnosed from outside while they do.
#include <signal.h>
#include <stdlib.h>

#include "core/base/clock.h"
#include "store/trace.h"
#include "tests/faults/running.h"

// A guard against waiting for ever, not a measure of speed.
#define PATIENCE (60 * WEIR_SECOND)

// Asks until there is a finding, and the answer holds the text.
static printed await_diagnosis(const char *text) {
    for (int64_t deadline = weir_now() + PATIENCE;;) {
        weir_sleep(300 * WEIR_MILLISECOND);
        printed result = WEIR(ANY_STATUS, "diagnose", "run.weir", "--json");
        if (strstr(result.out, text) && strcmp(at(result, "/findings"), "[]") != 0)
            return result;
        if (weir_now() > deadline)
            fail_at(__FILE__, __LINE__, "no \"%s\" in: %s%s", text, result.out, result.err);
    }
}

static pid_t process_of_rank_0(void) {
    weir_trace *trace = NULL;
    OK(weir_trace_open("run.weir", &trace));
    pid_t pid = (pid_t)weir_trace_describe(trace)->processes.at[0].pid;
    weir_trace_close(trace);
    REQUIRE(pid > 1);
    return pid;
}

START_TEST(a_hang_is_diagnosed_from_outside_before_the_threshold) {
    const char *ranks = _i ? "3" : NULL;
    if (!can_launch(ranks))
        return;
    const expectation expected = {"stuck_rank", "stuck-rank", "[1]",
                                  "2",          GRADIENT,     "rank 1 has been in its own code"};
    REQUIRE(setenv("WEIR_STALL_AFTER", "-1", 1) == 0);
    pid_t child =
        start(ranks, (const char *[]){sample(expected.name), "--trace", "run.weir", NULL});
    expect_one(await_diagnosis("Stall at step 2"), &expected);
    REQUIRE(kill(process_of_rank_0(), SIGKILL) == 0);
    finish_program(child, "run", ANY_FAILURE);
    printed after = WEIR(1, "diagnose", "run.weir", "--json");
    IS(after, "/findings/0/kind", "dead-rank");
    IS(after, "/warnings/0/kind", "stuck-rank");
    expect_twin_is_healthy(ranks, expected.name);
}

START_TEST(a_frozen_rank_0_is_reported_by_rank_1) {
    if (!can_launch(true))
        return;
    REQUIRE(setenv("WEIR_STALL_AFTER", "1", 1) == 0);
    pid_t child = start("3", (const char *[]){sample("stuck_rank"), "--trace", "run.weir", NULL});
    await_diagnosis("Stall at step 2");
    pid_t frozen = process_of_rank_0();
    REQUIRE(kill(frozen, SIGSTOP) == 0);
    await_diagnosis("the process of rank 0");
    while (!strstr(contents("run.err"), "no answer from rank 0"))
        weir_sleep(300 * WEIR_MILLISECOND);
    REQUIRE(kill(frozen, SIGKILL) == 0);
    finish_program(child, "run", ANY_FAILURE);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_hang_is_diagnosed_from_outside_before_the_threshold, 0, 2);
    tcase_add_test(tests, a_frozen_rank_0_is_reported_by_rank_1);
}
