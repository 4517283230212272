#include "core/base/file.h"
#include "core/proto/files.h"
#include "gui/widgets.h"
#include "tests/gui/driver.h"
#include "tests/store/fixture.h"
#include "tests/viz/fixture.h"
#include "tests/viz/runs.h"
#include "viz/palette.h"

#define ODD_NAME "<b>&amp;\"x\xff"
#define ODD_NAME_SHOWN "<b>&amp;\"x�"

enum {
    LONG_STEP_BATCHES = 300,
};

static const char *write_file(const char *name, weir_bytes bytes) {
    OK(weir_file_write(scratch_path(name), &bytes, 1));
    return scratch_path(name);
}

static const char *saved(const weir_job *job) {
    weir_bytes bytes;
    OK(weir_graph_encode(test_arena(), job, NULL, WEIR_PROTO_BINARY, &bytes));
    return write_file("job.pb", bytes);
}

static weir_replay_position cursor(void) {
    return weir_replay_where(weir_state_replay(state()));
}

static int32_t alarm_pixels(void) {
    return canvas_pixels(weir_palette_of(weir_is_dark())->alarm);
}

START_TEST(it_welcomes_and_names_the_cause_for_a_bad_file) {
    SHOWS("Open a File…");
    open_file(scratch_path("absent.weir"));
    SHOWS("Cannot Open This File");
    SHOWS("No such file");
    open_file(write_file("<i>notes", (weir_bytes){(const uint8_t *)"no graph here", 13}));
    SHOWS("Cannot Open This File");
    SHOWS("/<i>notes");
    open_file(saved(residual_job(1, 1)));
    SHOWS("The check finds no deadlock");
    act("win.show-help-overlay");
    SHOWS("Forward One Event");
}

START_TEST(a_saved_job_is_explored_with_the_pointer) {
    open_file(saved(residual_job(5, 1)));
    SHOWS("Select something in the graph");

    weir_point before = place_of(titled("conv2d"));
    REQUIRE(!is_open("stage0/block0"));
    click(place_of(titled("stage0/block0")), "--repeat 2 --delay 20 1");
    EVENTUALLY(is_open("stage0/block0"));
    SHOWS("add\n");
    weir_point after = place_of(titled("conv2d"));
    REQUIRE(fabs(after.x - before.x) < 1 && fabs(after.y - before.y) < 1);

    click(place_of(titled("conv2d")), "1");
    SHOWS("strides\n[1,1]");
    SHOWS("model.c:13");

    drag((weir_point){before.x + 250, 300}, (weir_point){before.x + 200, 340});
    EVENTUALLY(fabs(place_of(titled("conv2d")).y - (before.y + 40)) < 1);
    ck_assert_str_eq(selected(), "conv2d");

    click(place_of_label("stage3/block0"), "1");
    EVENTUALLY(g_str_equal(selected(), "stage3/block0"));
    place_of(titled("stage3/block0"));
    click(place_of_label("Plan"), "1");
    EVENTUALLY(state()->view == WEIR_VIEW_PLAN);
    SHOWS("call\n");
}

START_TEST(an_onnx_model_is_explored_with_the_keys) {
    open_file(source_path("tests/formats/onnx/data/tiny-dynamo.onnx"));
    act("win.collapse");
    act("win.collapse");
    press("Down Down Down");
    EVENTUALLY(g_str_equal(selected(), "layer1"));
    press("Return");
    EVENTUALLY(is_open("layer1"));
    press("Down Return");
    EVENTUALLY(is_open("layer1/0"));
    press("Down");
    SHOWS("Scope\nlayer1/0/conv");
    SHOWS("make.py:");
    press("t");
    SHOWS("Compute task");
    CONTAINS(selected(), "conv2d");
    press("t BackSpace");
    EVENTUALLY(state()->view == WEIR_VIEW_JOB && !is_open("layer1/0"));
    press("0 plus");
    SHOWS("125%");
    place_of(state()->selection[WEIR_VIEW_JOB]);
    press("o");
    SHOWS("A tensor of");
}

START_TEST(a_trace_is_stepped_forwards_and_backwards) {
    open_file(record_run(3, false));
    SHOWS("Recorded run · 3 steps · 1 rank");
    SHOWS("Nothing went wrong");
    SHOWS("Step 2\n");
    const weir_drawing *laid_out = drawing();
    weir_state_select(state(), titled("linear"));
    SHOWS("Done at step 2");
    press("Home");
    SHOWS("Pending at step 0");
    int32_t idle = canvas_pixels(weir_palette_of(false)->accent), moves = 0;
    const weir_overlay *overlay = &weir_state_picture(state())->overlay;
    for (; !overlay->tallies[titled("linear").item].in[WEIR_STATE_RUNNING]; moves++) {
        REQUIRE(moves < 20);
        act("win.forward");
    }
    SHOWS("Running at step 0");
    ck_assert_int_gt(canvas_pixels(weir_palette_of(false)->accent), idle + 1000);
    press("period");
    SHOWS("Done at step 0");
    press("comma comma");
    SHOWS("Ready at step 0");
    ck_assert_int_eq(cursor().applied, moves - 1);
    press("bracketright");
    SHOWS("Step 1\nevent 0 of");
    press("comma");
    SHOWS("Step 0\n");
    press("End");
    EVENTUALLY(!weir_state_can_move(state(), true));
    weir_state_seek(state(), 2, cursor().event_count - 2);
    press("space");
    EVENTUALLY(!state()->player && !weir_state_can_move(state(), true));
    ck_assert_ptr_eq(drawing(), laid_out);
}

static weir_error *repeat_firings(weir_plan *plan, weir_stream *stream, int32_t micro_batch) {
    for (int32_t i = 0; i < stream->firings.count && stream->firings.at[i].micro_batch == 0; i++)
        WEIR_PUSH(&plan->arena, stream->firings,
                  (weir_firing){stream->firings.at[i].task, micro_batch});
    return NULL;
}

// The sample, with so many micro-batches that a step is read on another thread.
static const char *record_long_steps(void) {
    weir_plan *plan = sample_plan("x", 1);
    for (int32_t i = 1; i < LONG_STEP_BATCHES; i++)
        WEIR_EACH (weir_stream, stream, plan->streams)
            OK(repeat_firings(plan, stream, i));
    OK(weir_plan_link(plan));
    recording sample = start_recording(plan, (weir_recorder_params){0});
    simulation_run(&sample.run, 4);
    stop_recording(&sample);
    return trace_path("");
}

START_TEST(a_long_step_is_read_in_the_background_and_keys_add_up_meanwhile) {
    open_file(record_long_steps());
    int32_t events = cursor().event_count;
    for (int i = 0; i < 3; i++)
        weir_state_move_by_step(state(), false);
    weir_state_move_by_event(state(), false);
    REQUIRE(state()->travelling && cursor().step == 3);
    ck_assert_str_eq(weir_state_activity(state()), "Reading the step");
    SHOWS(weir_label_printf("Step 0\nevent %d of %d", events - 1, events).chars);

    weir_state_select(state(), titled("relu"));
    weir_state_seek(state(), 2, 0);
    SHOWS("Pending at step 2");
    const weir_overlay *overlay = &weir_state_picture(state())->overlay;
    ck_assert_int_eq(overlay->tallies[titled("relu").item].in[WEIR_STATE_PENDING], 1);

    weir_state_seek(state(), 1, 0);
    weir_state_cancel_activity(state());
    settle();
    ck_assert_int_eq(cursor().step, 2);
    weir_state_seek(state(), 1, 0);
    weir_state_close(state());
}

START_TEST(after_a_hang_the_bar_names_the_step_that_hung) {
    recording sample = start_recording(sample_plan("x", 2), (weir_recorder_params){0});
    hang_at_step_3(&sample.run);
    stop_recording(&sample);
    open_file(trace_path(""));
    SHOWS("Step 3\ncalls queued to 5");
}

START_TEST(an_export_shows_the_moment_at_which_it_was_asked_for) {
    const char *paths[] = {scratch_path("calm.png"), scratch_path("hurried.png")};
    weir_bytes files[2];
    open_file(record_run(1, true));
    weir_window_export(window(), paths[0]);
    SHOWS("Wrote calm.png");
    weir_window_export(window(), paths[1]);
    weir_window_export(window(), paths[0]);
    CONTAINS(shown(), "Another file is still being written");
    weir_state_seek(state(), 0, 0);
    weir_state_close(state());
    SHOWS("Wrote hurried.png");
    for (int i = 0; i < 2; i++)
        OK(weir_file_read(test_arena(), paths[i], &files[i]));
    REQUIRE(files[0].size == files[1].size && !memcmp(files[0].data, files[1].data, files[0].size));
}

START_TEST(a_dropped_file_is_opened) {
    g_autoptr(GListModel) controllers = gtk_widget_observe_controllers(GTK_WIDGET(window()));
    g_auto(GValue) file = G_VALUE_INIT;
    g_value_take_object(g_value_init(&file, G_TYPE_FILE),
                        g_file_new_for_path(record_run(1, false)));
    gboolean taken = FALSE;
    for (guint i = 0; i < g_list_model_get_n_items(controllers); i++) {
        g_autoptr(GObject) controller = g_list_model_get_item(controllers, i);
        if (GTK_IS_DROP_TARGET(controller))
            g_signal_emit_by_name(controller, "drop", &file, 0.0, 0.0, &taken);
    }
    REQUIRE(taken);
    SHOWS("Recorded run · 1 step");
}

START_TEST(a_wrong_fourth_input_opens_on_the_difference) {
    open_file(record_run(3, true));
    SHOWS("input-meta-drift\nStep 3 · image");
    SHOWS("step 3, input image: expected f32 [16,1,28,28]");
    SHOWS("Step 3\nno events");
    ck_assert_str_eq(selected(), "image");
    SHOWS("Compiled\nStep 3, refused\n"
          "Dtype\nf32\nf32\n"
          "Shape\n[16,1,28,28]\n≠\u00a0[16,784]\n"
          "Header\n32 bytes\n≠\u00a016 bytes\n");
    ck_assert_int_gt(alarm_pixels(), 100);

    act("win.previous-step");
    SHOWS("Shape\n[16,1,28,28]\n[16,1,28,28]\n");
    ck_assert_int_eq(alarm_pixels(), 0);
    act("app.theme('dark')");
    click(place_of_label("Show"), "1");
    SHOWS("Step 3, refused");
    REQUIRE(weir_is_dark() && alarm_pixels() > 100);
}

START_TEST(a_deadlock_opens_on_the_plan_with_the_full_queue) {
    open_file(record_deadlock());
    SHOWS("Blocked at step 128");
    ck_assert_int_eq(state()->view, WEIR_VIEW_PLAN);
    const weir_wait *wait = &state()->finding->waits.at[0];
    SHOWS("Deadlock at step 128");
    SHOWS("2\nRank 1, step 128");
    place_of((weir_pick){WEIR_NONE, state()->finding->waits.at[1].reg});
    ck_assert_int_gt(alarm_pixels(), 100);
    // The finding's op has its own task's state, and not that of the call which the plan selects.
    act("win.job");
    ck_assert_int_ne(state()->graph->plan->tasks.at[weir_state_task(state())].kind, WEIR_TASK_CALL);
    act("win.plan");
    settle();
    click(place_of((weir_pick){WEIR_NONE, wait->reg}), "1");
    SHOWS("128 of 128 slots in use");
    SHOWS("Popped By\nNo task");
    act("win.start");
    SHOWS("Slots\n0 of 128 slots in use");
}

START_TEST(each_of_several_graphs_can_be_chosen) {
    open_file(record_two_graphs());
    SHOWS("2 begun, 2 completed");
    press("g");
    SHOWS("1 begun, 1 completed");
    ck_assert_str_eq(drawing()->fold->diagram->job->name, "evaluate");
}

START_TEST(names_stay_text_and_a_job_with_no_plan_says_why) {
    weir_job *job = new_job(ODD_NAME);
    add_op(job, "<i>Odd", ODD_NAME, add_input(job, ODD_NAME), WEIR_NONE);
    open_file(saved(job));
    weir_state_select(state(), titled("<i>Odd"));
    SHOWS("Scope\n" ODD_NAME_SHOWN "\n");
    act("win.plan");
    SHOWS("No Plan");
    SHOWS("There is no plan: the op <i>Odd is not Weir's");
    act("win.go-to((0, 99999, -1))");
    ck_assert_int_eq(state()->view, WEIR_VIEW_PLAN);
}

START_TEST(without_graphviz_it_still_draws_and_says_so) {
    g_setenv("WEIR_DOT", scratch_path("<no>&dot"), TRUE);
    open_file(saved(residual_job(1, 1)));
    SHOWS("Using a simpler layout: cannot start");
    SHOWS("<no>&dot");
    REQUIRE(is_open("net/stage0/block0"));
    g_unsetenv("WEIR_DOT");
}

START_TEST(a_window_can_be_closed_while_it_loads) {
    const char *path = saved(residual_job(8, 8));
    open_file(path);
    weir_state_open_level(state(), true);
    weir_window_open(window(), path);
    ck_assert_ptr_null(state()->document);
    close_window();
    ck_assert_ptr_null(window());
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, start_window, close_window);
    tcase_add_checked_fixture(tests, NULL, free_pictures);
    tcase_add_test(tests, it_welcomes_and_names_the_cause_for_a_bad_file);
    tcase_add_test(tests, a_saved_job_is_explored_with_the_pointer);
    tcase_add_test(tests, an_onnx_model_is_explored_with_the_keys);
    tcase_add_test(tests, a_trace_is_stepped_forwards_and_backwards);
    tcase_add_test(tests, a_long_step_is_read_in_the_background_and_keys_add_up_meanwhile);
    tcase_add_test(tests, after_a_hang_the_bar_names_the_step_that_hung);
    tcase_add_test(tests, an_export_shows_the_moment_at_which_it_was_asked_for);
    tcase_add_test(tests, a_dropped_file_is_opened);
    tcase_add_test(tests, a_wrong_fourth_input_opens_on_the_difference);
    tcase_add_test(tests, a_deadlock_opens_on_the_plan_with_the_full_queue);
    tcase_add_test(tests, each_of_several_graphs_can_be_chosen);
    tcase_add_test(tests, names_stay_text_and_a_job_with_no_plan_says_why);
    tcase_add_test(tests, without_graphviz_it_still_draws_and_says_so);
    tcase_add_test(tests, a_window_can_be_closed_while_it_loads);
}
