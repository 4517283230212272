// A job paused in a child process, and stepping through its trace.
#include "api/live.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "analysis/diagnose.h"
#include "tests/values/fixture.h"

// On two ranks: w = w * w each step, from 2, summed over the ranks. It overflows at step 6.
static weir_error *save_job(weir_context *context, void *data) {
    weir_graph *graph = NULL;
    weir_tensor *w = NULL, *sum = NULL;
    OK(weir_graph_create(context, "squares", &graph));
    OK(weir_graph_variable(
        graph, "w", tensor_of(context, WEIR_META(WEIR_F32, 2), SPREAD(S(0)), (float[]){1, 2}), &w));
    weir_tensor *square = apply(graph, "square", "mul", w, w);
    apply(graph, "update", "assign", w, square);
    OK(weir_reduce_sum(graph, square, (int64_t[]){0}, 1, &sum));
    OK(weir_to_global(graph, sum, SPREAD(B), &sum));
    OK(weir_graph_output(graph, "y", sum));
    return weir_graph_save(graph, data);
}

typedef struct {
    weir_live *live;
    weir_trace *trace;
    weir_replay *replay;
    const weir_plan *plan;
} paused;

static const weir_live_state *await(const paused *run) {
    const weir_live_state *state = weir_live_await(run->live, WEIR_FOREVER);
    bool changed = false;
    OK(weir_trace_refresh(run->trace, &changed));
    OK(weir_replay_refresh(run->replay));
    OK(weir_replay_seek(run->replay, INT64_MAX, INT32_MAX));
    return state;
}

static paused start(const char *steps, const char *trace) {
    const char *job = scratch_path("squares.pb");
    paused run = {0};
    OK(launch(2, save_job, (void *)job));
    // A stall would be reported almost at once, if a pause were taken for one.
    OK(weir_live_start(
        &(weir_live_params){(const char *[]){job, "--steps", steps, "--stall-after", "0.01", NULL},
                            trace},
        &run.live));
    const weir_live_state *state = weir_live_await(run.live, WEIR_FOREVER);
    ck_assert_msg(state->phase == WEIR_LIVE_PAUSED, "%s", state->report);
    OK(weir_trace_open(weir_live_trace(run.live), &run.trace));
    OK(weir_replay_open(run.trace, 0, &run.replay));
    run.plan = weir_replay_machine(run.replay)->plan;
    return run;
}

static void finish(paused run) {
    const char *folder = weir_path_folder(test_arena(), weir_live_trace(run.live));
    weir_replay_close(run.replay);
    weir_trace_close(run.trace);
    weir_live_close(run.live);
    REQUIRE(access(folder, F_OK) != 0 || strstr(scratch_path(""), folder));
}

static int64_t firings_begun(const paused *run) {
    int64_t count = 0;
    for (weir_id task = 0; task < run->plan->tasks.count; task++)
        count += weir_replay_machine(run->replay)->begun[task];
    return count;
}

static weir_stop run_to(const paused *run, weir_breakpoint point, bool backwards) {
    weir_stop stop;
    OK(weir_replay_run_to(run->replay, run->trace, 0, (weir_breakpoints){&point, 1}, backwards,
                          &stop));
    return stop;
}

START_TEST(a_step_is_one_firing_and_going_back_retraces_it) {
    paused run = start("2", NULL);
    weir_ids order = {0};
    const weir_live_state *state = await(&run);
    for (; state->phase == WEIR_LIVE_PAUSED; state = await(&run)) {
        ck_assert_int_eq(firings_begun(&run), order.count);
        order.at = realloc(order.at, (size_t)(order.count + 1) * sizeof *order.at);
        REQUIRE(order.at);
        order.at[order.count++] = state->task;
        // The watchdog looks while one rank waits in the all-reduce.
        if (state->step == 0 && run.plan->tasks.at[state->task].kind == WEIR_TASK_COLLECTIVE)
            weir_sleep(350 * WEIR_MILLISECOND);
        weir_live_step(run.live);
    }
    ck_assert_msg(state->succeeded, "%s", state->report);
    ck_assert_int_eq(order.count, 2 * (int64_t)run.plan->tasks.count);
    while (order.count > 0)
        ck_assert_int_eq(run_to(&run, WEIR_BREAK_ANYWHERE(WEIR_BREAK_BEFORE), true).task,
                         order.at[--order.count]);
    ck_assert_int_eq(run_to(&run, WEIR_BREAK_ANYWHERE(WEIR_BREAK_BEFORE), true).breakpoint,
                     WEIR_NONE);
    weir_diagnosis diagnosis;
    OK(weir_diagnose(run.trace, test_arena(), &diagnosis));
    ck_assert_int_eq(diagnosis.findings.count + diagnosis.warnings.count, 0);
    free(order.at);
    finish(run);
}
END_TEST

START_TEST(a_run_and_its_replay_stop_at_the_same_breakpoints) {
    paused run = start("10", NULL);
    weir_id square = weir_job_find_node(run.plan->job, "square");
    weir_breakpoint points[] = {{WEIR_BREAK_BEFORE, WEIR_NONE, WEIR_NONE, WEIR_NONE, 2},
                                {WEIR_BREAK_BEFORE, square, WEIR_NONE, 1, 4},
                                {WEIR_BREAK_NON_FINITE, square, WEIR_NONE, WEIR_NONE, -1}};
    weir_stop stops[3];
    weir_rerun *rerun = NULL;
    OK(weir_rerun_open(run.trace, &rerun));
    for (int32_t i = 0; i < 3; i++) {
        weir_live_continue(run.live, (weir_breakpoints){points, 3});
        stops[i] = await(&run)->stop;
        ck_assert_int_eq(stops[i].breakpoint, i);
        ck_assert_int_eq(stops[i].step, 2 + 2 * i);
        if (i == 1) {
            ck_assert_int_eq(fetch(rerun, 0, 4, whole(run.trace, 0, "square")).fidelity,
                             WEIR_MISSING);
            weir_live_step(run.live);
            await(&run);
            weir_value_request piece = whole(run.trace, 0, "square");
            piece.rank = 1;
            expect_bits(fetch(rerun, 0, 4, piece), &(float){0x1p32F}, sizeof(float));
        }
    }
    ck_assert_int_eq(run.plan->tasks.at[stops[2].task].rank, 1);
    expect_bits(fetch(rerun, 0, 5, whole(run.trace, 0, "square")), (float[]){1, 0x1p64F},
                sizeof(float[2]));
    weir_rerun_close(rerun);
    OK(weir_replay_seek(run.replay, 0, 0));
    for (int32_t i = 0; i < 3; i++) {
        weir_stop stop = run_to(&run, points[i], false);
        ck_assert_int_eq(stop.step, stops[i].step);
        REQUIRE(i == 0 || stop.task == stops[i].task);
    }
    ck_assert_int_eq(run_to(&run, points[1], true).task, stops[1].task);
    weir_live_continue(run.live, (weir_breakpoints){0});
    const weir_live_state *state = await(&run);
    REQUIRE(state->phase == WEIR_LIVE_ENDED && !state->succeeded);
    CONTAINS(state->report, "First infinity: rank 1, step 6, op `square`");
    finish(run);
}
END_TEST

START_TEST(a_run_can_be_interrupted_and_its_crash_is_survived) {
    paused run = start("1000000000", NULL);
    weir_live_continue(run.live, (weir_breakpoints){0});
    weir_live_interrupt(run.live);
    REQUIRE(await(&run)->phase == WEIR_LIVE_PAUSED && firings_begun(&run) > 0);
    REQUIRE(kill((pid_t)weir_trace_describe(run.trace)->processes.at[0].pid, SIGKILL) == 0);
    weir_live_continue(run.live, (weir_breakpoints){0});
    const weir_live_state *state = await(&run);
    REQUIRE(state->phase == WEIR_LIVE_ENDED && !state->succeeded);
    CONTAINS(state->report, "died from signal 9");
    finish(run);
}
END_TEST

START_TEST(a_trace_that_was_asked_for_is_completed_on_leaving) {
    const char *path = scratch_path("kept.weir");
    paused run = start("10", path);
    weir_live_continue(run.live, (weir_breakpoints){&(weir_breakpoint){WEIR_BREAK_BEFORE, WEIR_NONE,
                                                                       WEIR_NONE, WEIR_NONE, 3},
                                                    1});
    await(&run);
    finish(run);
    OK(weir_trace_open(path, &run.trace));
    ck_assert_int_eq(weir_trace_describe(run.trace)->status, WEIR_RUN_CLOSED);
    ck_assert_int_eq(weir_trace_describe(run.trace)->graphs.at[0].steps_completed, 3);
    weir_trace_close(run.trace);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_step_is_one_firing_and_going_back_retraces_it);
    tcase_add_test(tests, a_run_and_its_replay_stop_at_the_same_breakpoints);
    tcase_add_test(tests, a_run_can_be_interrupted_and_its_crash_is_survived);
    tcase_add_test(tests, a_trace_that_was_asked_for_is_completed_on_leaving);
}
