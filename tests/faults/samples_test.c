// Every fault sample and its twin, run as a user runs them: as threads, and under mpirun.
#include <stdlib.h>

#include "tests/faults/running.h"

typedef struct {
    expectation expected;
    const char *ranks;
    int status; // of the program; -1 if it is killed
    const char *stall_after;
} program;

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
    {{"non_finite_origin", "non-finite-origin", "[1]", "3", "div", "NaN"}, "2", 0},
    {{"replica_divergence", "replica-divergence", "[2]", "0", "w", "`w`"}, "3", 0},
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

START_TEST(each_program_is_diagnosed_and_its_twin_is_not) {
    const program *one = &programs[_i / 2];
    const char *ranks = _i % 2 ? one->ranks : NULL;
    if (!can_launch(ranks))
        return;
    expectation expected = one->expected;
    if (one->status < 0 && !ranks)
        expected.culprits = "[0,1,2]";
    // Where all the processes end by themselves, the launcher need not give them a second for it.
    if (one->status > 0)
        REQUIRE(setenv("OMPI_MCA_odls_base_sigkill_timeout", "0", 1) == 0);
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
    REQUIRE(setenv("OMPI_MCA_odls_base_sigkill_timeout", "0", 1) == 0);
    expect_one(finish_program(start("2", (const char *[]){build_path("cli/weir"), "run", path,
                                                          "--json", NULL}),
                              "run", 1),
               expected);
}

START_TEST(a_result_that_depends_on_the_layout_is_found_by_diff) {
    for (int healthy = 0; healthy < 2; healthy++) {
        for (int two = 0; two < 2; two++) {
            REQUIRE(setenv("WEIR_RANKS", two ? "2" : "1", 1) == 0);
            execute(0, (const char *[]){sample("layout_dependent_result"), "--trace",
                                        two ? "two.weir" : "one.weir", healthy ? "--healthy" : NULL,
                                        NULL});
        }
        printed result = WEIR(!healthy, "diff", "one.weir", "two.weir", "--json");
        if (healthy) {
            IS(result, "/findings", "[]");
            continue;
        }
        expect_one(result, &(expectation){"layout_dependent_result", "layout-dependent-result",
                                          "[]", "0", "div", "expected 1, got 2"});
    }
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_result_that_depends_on_the_layout_is_found_by_diff);
    tcase_add_loop_test(tests, each_program_is_diagnosed_and_its_twin_is_not, 0,
                        2 * WEIR_LENGTH(programs));
    tcase_add_loop_test(tests, each_plan_is_diagnosed_and_its_twin_is_not, 0, WEIR_LENGTH(plans));
}
