// Every fault sample and its twin, run as a user runs them: as threads, and under mpirun.
#include <json.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "store/trace.h"
#include "tests/support/process.h"

typedef struct {
    const char *name, *kind;
    const char *culprits;  // as JSON
    const char *step, *op; // NULL for none
    const char *words;     // in the summary
} expectation;

typedef struct {
    expectation expected;
    const char *ranks;
    int status; // of the program; -1 if it is killed
    const char *stall_after;
} program;

// A guard against waiting for ever, not a measure of speed.
#define PATIENCE (20 * WEIR_SECOND)
#define GRADIENT "linear.linear_weight_grad"

static const program programs[] = {
    {{"input_meta_drift", "input-meta-drift", "[0]", "3", "x", "axis 0 is 4 instead of 6"}, "2", 1},
    {{"collective_order", "collective-order", "[2]", "1", GRADIENT,
      "rank 2 is in step 1 of `discriminator` (samples/faults/collective_order.c:"},
     "3",
     1},
    {{"skipped_collective", "skipped-collective", "[1]", "2", GRADIENT, "its value of step 3"},
     "3",
     1},
    {{"lone_save", "skipped-collective", "[0]", "3", NULL, "only rank 0 is saving `train`"},
     "3",
     1},
    {{"uneven_input", "uneven-input", "[1]", "2", GRADIENT, "ended normally, after 2 calls"},
     "2",
     1},
    {{"collective_args", "collective-args", "[2]", NULL, NULL, "rank 2 is gathering f64 [8]"},
     "3",
     1},
    {{"plan_divergence", "plan-divergence", "[1]", NULL, "tanh_1",
      "`depth=2` on rank 0 and `depth=3` on rank 1"},
     "3",
     1},
    {{"bounded_buffer", "bounded-buffer", "[1]", "128", "x", "128 added and none removed"}, "2", 1},
    {{"dead_rank", "dead-rank", "[1]", "2", "decode", "`decode`"}, "3", -1},
    {{"straggler", "straggler", "[2]", "3", "load", "(usually "}, "3", 0, "1"},
    {{"illegal_layout", "illegal-layout", "[]", NULL, "add", "`b` is on reference:1"}, "2", 1},
    {{"plan_memory", "plan-memory", "[0,1,2,3]", NULL, "softmax", "`softmax` takes `reshape` as B"},
     "4",
     1},
};

static const struct {
    expectation expected;
    const char *twin;
    bool runs;
} plans[] = {
    {{"collective_order", "collective-order", "[]", "0", "a", "in opposite orders"},
     "reduce",
     true},
    {{"skipped_collective", "skipped-collective", "[1]", "0", "b", "never enters it"},
     "reduce",
     true},
    {{"collective_args", "collective-args", "[1]", "0", "b", "rank 1 passes f64 [4]"},
     "reduce",
     true},
    {{"partial_read", "layout-dependent-result", "[0,1]", "0", "product", "still partial"},
     "reduce",
     true},
    {{"missing_reduction", "replica-divergence", "[0,1]", "0", "descend",
      "`w` is declared broadcast"},
     "update"},
    {{"send_recv_order", "send-recv-order", "[]", "0", "forward", "all are sending"},
     "exchange",
     true},
    {{"stage_boundary_meta", "stage-boundary-meta", "[1]", "0", "stage1",
      "expects f32 [2,4], 32 B"},
     "pipeline",
     true},
    {{"unread_queue", "bounded-buffer", "[1]", "4", "x", "4 added and none removed"},
     "pipeline",
     true},
    {{"buffer_reuse_race", "buffer-reuse-race", "[0]", "0", "probe", "`send h`"}, "pipeline", true},
    {{"too_few_slots", "bounded-buffer", "[0]", "0", NULL, "`src` needs a free slot"},
     "accumulate"},
};

static bool can_launch(bool processes) {
    if (processes && !getenv("WEIR_TEST_MPIRUN")) {
        report_skipped("the samples under mpirun: there is no MPI");
        return false;
    }
    return true;
}

// `ranks` is NULL for threads. The arguments end with NULL.
static pid_t start(const char *ranks, const char *const *arguments) {
    const char *all[16] = {source_path("tests/api/under-mpirun"), ranks};
    for (int32_t i = 0; arguments[i]; i++)
        all[2 + i] = arguments[i];
    return start_program(ranks ? all : all + 2, "run");
}

static const char *sample(const char *name) {
    return build_path(weir_label_printf("samples/faults/%s", name).chars);
}

static const char *field(json_object *finding, const char *key) {
    json_object *value = json_object_object_get(finding, key);
    return !value ? NULL
           : json_object_is_type(value, json_type_string)
               ? json_object_get_string(value)
               : json_object_to_json_string_ext(value, 0);
}

// A busy machine may add true stalls of its own to a sample with a low threshold.
static void expect_one(printed result, const expectation *expected) {
    json_object *root = json_tokener_parse(result.out);
    json_object *findings = json_object_object_get(root, "findings");
    REQUIRE(findings);
    int32_t right = 0, wrong = 0;
    for (size_t i = 0; i < json_object_array_length(findings); i++) {
        json_object *finding = json_object_array_get_idx(findings, i);
        bool same_kind = weir_same_text(field(finding, "kind"), expected->kind);
        bool matches = same_kind && field(finding, "fix") &&
                       weir_same_text(field(finding, "culprit_ranks"), expected->culprits) &&
                       weir_same_text(field(finding, "step"), expected->step) &&
                       weir_same_text(field(finding, "op"), expected->op) &&
                       strstr(field(finding, "summary"), expected->words);
        right += matches;
        wrong += !matches && !(getenv("WEIR_STALL_AFTER") &&
                               weir_same_text(field(finding, "kind"), "straggler"));
    }
    json_object_put(root);
    if (right != 1 || wrong > 0)
        fail_at(__FILE__, __LINE__, "%s is misdiagnosed: %s", expected->name, result.out);
}

static void expect_twin_is_healthy(const char *ranks, const char *name) {
    REQUIRE(unsetenv("WEIR_STALL_AFTER") == 0);
    finish_program(
        start(ranks, (const char *[]){sample(name), "--healthy", "--trace", "twin.weir", NULL}),
        "run", 0);
    IS(WEIR(0, "diagnose", "twin.weir", "--json"), "/findings", "[]");
}

START_TEST(each_program_is_diagnosed_and_its_twin_is_not) {
    const program *one = &programs[_i / 2];
    const char *ranks = _i % 2 ? one->ranks : NULL;
    if (!can_launch(ranks))
        return;
    expectation expected = one->expected;
    if (one->status < 0 && !ranks)
        expected.culprits = "[0,1,2]";
    if (one->stall_after)
        REQUIRE(setenv("WEIR_STALL_AFTER", one->stall_after, 1) == 0);
    finish_program(
        start(ranks, (const char *[]){sample(expected.name), "--trace", "run.weir", NULL}), "run",
        one->status < 0 ? ANY_FAILURE : one->status);
    expect_one(WEIR(1, "diagnose", "run.weir", "--json"), &expected);
    expect_twin_is_healthy(ranks, expected.name);
}

static const char *plan_path(const char *folder, const char *name) {
    return source_path(weir_label_printf("samples/faults/plans/%s%s.pbtxt", folder, name).chars);
}

START_TEST(each_plan_is_diagnosed_and_its_twin_is_not) {
    const expectation *expected = &plans[_i].expected;
    const char *path = plan_path("", expected->name), *twin = plan_path("healthy/", plans[_i].twin);
    expect_one(WEIR(1, "check", path, "--json"), expected);
    IS(WEIR(0, "check", twin, "--json"), "/findings", "[]");
    if (!plans[_i].runs)
        return;
    expect_one(WEIR(1, "run", path, "--json"), expected);
    IS(WEIR(0, "run", twin, "--steps", "9", "--json"), "/findings", "[]");
    if (!can_launch(true))
        return;
    expect_one(finish_program(start("2", (const char *[]){build_path("cli/weir"), "run", path,
                                                          "--json", NULL}),
                              "run", 1),
               expected);
}

START_TEST(slowness_below_the_threshold_is_a_warning) {
    execute(0, (const char *[]){sample("straggler"), "--trace", "run.weir", NULL});
    printed result = WEIR(0, "diagnose", "run.weir", "--json");
    IS(result, "/warnings/0/kind", "straggler");
    CONTAINS(result.out, "At step 3, ranks 0 and 1 waited while rank 2 was in `load`");
}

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
    tcase_add_loop_test(tests, each_program_is_diagnosed_and_its_twin_is_not, 0,
                        2 * WEIR_LENGTH(programs));
    tcase_add_loop_test(tests, each_plan_is_diagnosed_and_its_twin_is_not, 0, WEIR_LENGTH(plans));
    tcase_add_test(tests, slowness_below_the_threshold_is_a_warning);
    tcase_add_loop_test(tests, a_hang_is_diagnosed_from_outside_before_the_threshold, 0, 2);
    tcase_add_test(tests, a_frozen_rank_0_is_reported_by_rank_1);
}
