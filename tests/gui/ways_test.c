// The three ways in: shaping a model, running it paused, and following a trace.
#include <signal.h>
#include <weir/weir.h>

#include "tests/gui/driver.h"

#define MODEL source_path("tests/formats/onnx/data/tiny-dynamo.onnx")

static void await_pause(void) {
    EVENTUALLY(weir_state_leads_live(state()) && !state()->catching_up && !state()->catch_up_again);
}

static void start_run(void) {
    open_file(MODEL);
    act("win.run");
    SHOWS("Paused before");
    await_pause();
}

START_TEST(a_model_is_spread_over_ranks_and_trained_with_the_keys) {
    open_file(MODEL);
    SHOWS("The check finds no deadlock");
    SHOWS("tasks on 1 rank");
    press("2 alt+r Up");
    SHOWS("on 2 ranks");
    SHOWS("ops as on rank 0");
    SHOWS("2×3×8×8 · S(0)");
    ck_assert_int_eq(state()->page, WEIR_PAGE_PLAN);

    press("alt+m Up");
    SHOWS("4×3×8×8 · S(0)");
    ck_assert_int_eq(state()->graph->job->micro_batches, 2);
    set_choice("_Training", 1);
    SHOWS("backward");
    SHOWS("target");
    set_choice("_Layout", WEIR_PIPELINE_PARALLEL);
    EVENTUALLY(state()->document->shaping.parallel == WEIR_PIPELINE_PARALLEL);
    SHOWS("send\n");

    // Five rows cannot be cut in two. The plan on show stays, and so do the choices that made it.
    const weir_document *before = state()->document;
    press("alt+b Up");
    SHOWS("cannot be shared out equally");
    ck_assert_ptr_eq(state()->document, before);
}

START_TEST(a_plan_that_would_deadlock_opens_on_the_checks_verdict) {
    weir_shaping shaping = {
        .ranks = 2, .parallel = WEIR_PIPELINE_PARALLEL, .options.queue_everywhere = true};
    open_file(MODEL);
    weir_state_reopen(state(), &shaping);
    SHOWS("bounded-buffer");
    SHOWS("step 128");
    ck_assert_int_eq(state()->page, WEIR_PAGE_PLAN);
}

START_TEST(a_model_runs_a_firing_at_a_time_and_stops_at_breakpoints) {
    start_run();
    SHOWS("Live run · 0 steps");
    ck_assert_int_eq(weir_replay_where(weir_state_replay(state())).event_count, 0);
    for (int32_t firing = 1; firing <= 3; firing++) {
        press("period");
        EVENTUALLY(weir_replay_where(weir_state_replay(state())).applied == 2 * firing);
        await_pause();
    }

    weir_state_go_to(state(), WEIR_VIEW_JOB, titled("linear"));
    press("x F5");
    SHOWS("Paused at a breakpoint before");
    SHOWS("in step 0");
    SHOWS("Ready at step 0");
    await_pause();
    ck_assert_str_eq(selected(), "linear");
    press("F5");
    SHOWS("in step 1");
    await_pause();

    // Behind the end it is a recording, with values.
    press("shift+F5");
    SHOWS("Ready at step 0");
    weir_state_go_to(state(), WEIR_VIEW_JOB, titled("max_pool2d"));
    SHOWS("Heat map of [0,0,:,:]");
    weir_state_go_to(state(), WEIR_VIEW_JOB, titled("linear"));
    press("x F5");
    SHOWS("The run has finished");
    SHOWS("Live run · 10 steps");
    press("shift+F7");
    SHOWS("Not run");
    SHOWS("Run Paused");
}

START_TEST(a_micro_batch_is_compared_with_its_own_share_of_the_batch) {
    open_file(MODEL);
    press("alt+m Up");
    SHOWS("2×3×8×8");
    act("win.run");
    await_pause();
    act("win.run");
    SHOWS("The run has finished");
    weir_state_go_to(state(), WEIR_VIEW_JOB, titled("max_pool2d"));
    SHOWS("Shape\n[1,4,4,4]\n[1,4,4,4]\n");
}

START_TEST(the_window_outlives_a_child_that_is_killed) {
    start_run();
    act("win.forward");
    await_pause();
    REQUIRE(kill((pid_t)state()->document->contents->processes.at[0].pid, SIGKILL) == 0);
    SHOWS("dead-rank");
    act("win.back");
    SHOWS("event 1 of 2");
    act("win.stop");
    SHOWS("Run Paused");
}

START_TEST(a_trace_is_followed_while_it_is_written) {
    weir_context *context = NULL;
    weir_graph *graph = NULL;
    weir_tensor *image = NULL, *flat = NULL, *logits = NULL;
    const char *path = scratch_path("run.weir");
    OK(weir_context_create(&(weir_context_params){.device = "reference", .trace = path}, &context));
    open_file(path);
    SHOWS("Still running · 0 steps");
    OK(weir_graph_load(context, MODEL, &graph));
    OK(weir_graph_compile(graph, NULL));
    OK(weir_graph_make_input(graph, 0, &image));
    OK(weir_graph_call(graph, &image, 1, &logits, 1));
    SHOWS("Still running · 1 step");
    const weir_drawing *laid_out = drawing();
    OK(weir_graph_call(graph, &image, 1, &logits, 1));
    SHOWS("Step 1\nevent 32 of 32");

    // A cursor that was moved back stays.
    press("Home period");
    SHOWS("Step 0\nevent 1 of");
    OK(weir_graph_call(graph, &image, 1, &logits, 1));
    SHOWS("Still running · 3 steps");
    SHOWS("Step 0\nevent 1 of");
    ck_assert_ptr_eq(drawing(), laid_out);

    act("win.end");
    OK(weir_tensor_create(context, WEIR_META(WEIR_F32, 1, 192), NULL, &flat));
    FAILS(weir_graph_call(graph, &flat, 1, &logits, 1), WEIR_FINDING, "[1,192]");
    SHOWS("Step 3, refused");
    OK(weir_context_close(context));
    SHOWS("Recorded run · 3 steps");
    SHOWS("input-meta-drift");
}

START_TEST(a_sample_is_run_from_the_welcome_page_and_is_then_recent) {
    click(place_of_label("A Deadlock at Step 128"), "1");
    SHOWS("Deadlock at step 128");
    press("alt+Home");
    SHOWS("Recent Files\npipeline_deadlock.weir");
    click(place_of_label("pipeline_deadlock.weir"), "1");
    SHOWS("Recorded run");
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, start_window, close_window);
    tcase_add_test(tests, a_model_is_spread_over_ranks_and_trained_with_the_keys);
    tcase_add_test(tests, a_plan_that_would_deadlock_opens_on_the_checks_verdict);
    tcase_add_test(tests, a_model_runs_a_firing_at_a_time_and_stops_at_breakpoints);
    tcase_add_test(tests, a_micro_batch_is_compared_with_its_own_share_of_the_batch);
    tcase_add_test(tests, the_window_outlives_a_child_that_is_killed);
    tcase_add_test(tests, a_trace_is_followed_while_it_is_written);
    tcase_add_test(tests, a_sample_is_run_from_the_welcome_page_and_is_then_recent);
}
