#include <glib.h>

#include "analysis/step.h"
#include "tests/store/fixture.h"
#include "tests/viz/runs.h"
#include "tests/viz/views/dumps.h"
#include "tests/viz/views/looking.h"
#include "viz/picture.h"
#include "viz/timeline/view.h"

enum {
    WIDTH = 1000,
    HEIGHT = 500,
    LONG_RUN_STEPS = 2000,
};

static weir_trace *trace;
static weir_timeline timeline;
static weir_timeline_view view;
static weir_scene scene;

static void look_at(weir_period period) {
    weir_timeline_show(&view, period);
    weir_scene_request request = weir_timeline_request(&view, 0);
    OK(weir_scene_read(test_arena(), &timeline, trace, &request, &scene));
    REQUIRE(weir_scene_suits(&scene, &view));
}

static void look_at_all(const char *path) {
    trace = opened(path);
    OK(weir_timeline_create(test_arena(), trace, 0, WEIR_STREAMS_ALL, &timeline));
    view = (weir_timeline_view){&timeline, WIDTH, HEIGHT};
    look_at(weir_timeline_whole(&timeline));
}

static const weir_spans *spans_of(int32_t rank, weir_layer layer) {
    return &scene.rows[timeline.ranks.at[rank].main_row].layers[layer];
}

// The labels of a rank's main row, with '|' between them.
static const char *labels(int32_t rank, weir_layer layer) {
    weir_text text = {0};
    WEIR_EACH (const weir_span, span, *spans_of(rank, layer))
        weir_text_printf(&text, "%s%s%s", text.length ? "|" : "",
                         weir_span_label(&timeline,
                                         &timeline.rows.at[timeline.ranks.at[rank].main_row], span,
                                         false)
                             .chars,
                         span->end_ns == WEIR_NEVER ? "..." : "");
    return weir_text_finish(&text, test_arena());
}

static const weir_ink *painted(const weir_finding *finding) {
    const weir_ink *ink = fresh_ink(WIDTH, HEIGHT);
    weir_timeline_painting painting = weir_timeline_painting_of(view, &scene);
    painting.finding = finding;
    weir_timeline_paint(&painting, ink);
    return ink;
}

static weir_rect area_of(int32_t rank, weir_layer layer, int32_t index) {
    return weir_timeline_span_area(&view, timeline.ranks.at[rank].main_row,
                                   &spans_of(rank, layer)->at[index]);
}

START_TEST(a_schedule_shows_its_cells_bubbles_arrows_and_critical_path) {
    look_at_all(write_schedule(false));
    ck_assert_str_eq(labels(0, WEIR_LAYER_WORK), "0F0|0F1|0B0|0B1");
    ck_assert_str_eq(labels(0, WEIR_LAYER_WAITS), "waits for rank 1");
    ck_assert_int_eq(spans_of(0, WEIR_LAYER_WORK)->at[2].start_ns, 5 * WEIR_ESTIMATED_FIRING_NS);
    ck_assert_str_eq(weir_scene_caveat(&scene).chars, "Not run: an ideal step, 33% idle");
    ck_assert_int_eq(scene.arrows.count, 4);
    ck_assert_int_eq(scene.critical_path.at[scene.critical_path.count - 1].end_ns, timeline.end_ns);

    // A micro-batch has one hue, which is stronger in the backward pass.
    const weir_ink *ink = painted(NULL);
    for (int32_t i = 0; i < 4; i++) {
        weir_rect area = area_of(1, WEIR_LAYER_WORK, i);
        weir_colour fill = weir_ink_wash(ink, weir_ink_hue(ink, i % 2),
                                         ink->palette->tint + (i < 2 ? 0.08 : 0.34));
        ck_assert_double_gt(pixels_in(area, fill), area.width * area.height / 2);
    }
}

START_TEST(a_deadlocked_schedule_ends_in_waits_and_unmatched_arrows) {
    look_at_all(write_schedule(true));
    ck_assert_str_eq(labels(0, WEIR_LAYER_WORK), "0F0");
    ck_assert_str_eq(labels(0, WEIR_LAYER_WAITS), "waits for rank 1...");
    CONTAINS(labels(1, WEIR_LAYER_WAITS), "waits for rank 0...");
    int32_t unmatched = 0;
    WEIR_EACH (const weir_arrow, arrow, scene.arrows)
        unmatched += arrow->from.time_ns == WEIR_NEVER;
    ck_assert_int_eq(unmatched, 2);
    weir_colour alarm = painted(findings_of(trace).at)->palette->alarm;
    ck_assert_int_gt(pixels_in(area_of(0, WEIR_LAYER_WAITS, 0), alarm), 500);
}

static void hang(void) {
    recording sample = start_recording(sample_plan("x", 2), (weir_recorder_params){0});
    hang_at_step_3(&sample.run);
}

START_TEST(the_cursor_passes_behind_a_label) {
    look_at_all(record_deadlock());
    weir_id row = timeline.ranks.at[0].first_row;
    const weir_spans *waits = &scene.rows[row].layers[WEIR_LAYER_WAITS];
    weir_rect wait = weir_timeline_span_area(&view, row, &waits->at[waits->count - 1]);
    weir_timeline_painting painting = weir_timeline_painting_of(view, &scene);
    painting.cursor_ns = (int64_t)weir_timeline_time(&view, wait.x + 30);
    const weir_ink *ink = fresh_ink(WIDTH, HEIGHT);
    weir_timeline_paint(&painting, ink);
    weir_rect text = {wait.x, weir_rect_centre(wait).y - 5, 60, 10};
    ck_assert_int_eq(pixels_in(text, ink->palette->accent), 0);
    ck_assert_int_gt(pixels_in((weir_rect){wait.x, 0, 60, HEIGHT}, ink->palette->accent), 200);
}

START_TEST(what_never_ended_runs_to_the_edge) {
    run_and_kill(hang);
    look_at_all(trace_path(""));
    REQUIRE(g_str_has_suffix(labels(0, WEIR_LAYER_WAITS), "waits for rank 1..."));
    const weir_spans *work = spans_of(1, WEIR_LAYER_WORK);
    weir_rect last = area_of(1, WEIR_LAYER_WORK, work->count - 1);
    REQUIRE(weir_rect_right(last) >= WIDTH && last.width > WIDTH / 5.0);
    weir_span_pick pick = weir_timeline_pick(&view, &scene, weir_rect_centre(last));
    REQUIRE(pick.span.task == SAMPLE_TASKS + SAMPLE_FUSED && pick.span.step == 3);
    weir_text text = {0};
    weir_span_explain(&text, &timeline, &timeline.rows.at[pick.row], &pick.span);
    CONTAINS(weir_text_finish(&text, test_arena()), "never ended");
    REQUIRE(scene.rows[timeline.ranks.at[0].memory_row].peak_bytes > 0);

    look_at_all(record_deadlock());
    const weir_spans *waits = &scene.rows[timeline.ranks.at[0].first_row].layers[WEIR_LAYER_WAITS];
    ck_assert_str_eq(
        weir_span_label(&timeline, timeline.rows.at, &waits->at[waits->count - 1], false).chars,
        "waits for a slot in y queue");
}

// One firing of step 1234 takes longer than all before it.
static void record_long_run(void) {
    recording sample = start_recording(sample_plan("x", 1), (weir_recorder_params){0});
    gint64 start = g_get_monotonic_time();
    simulation_run(&sample.run, 1234);
    simulation_begin(&sample.run, 0);
    simulation_end(&sample.run, SAMPLE_CALL);
    simulation_begin(&sample.run, 1);
    g_usleep((gulong)(g_get_monotonic_time() - start) + 100000);
    simulation_end(&sample.run, SAMPLE_INPUT);
    simulation_run(&sample.run, LONG_RUN_STEPS);
    stop_recording(&sample);
}

START_TEST(from_afar_every_firing_is_counted_and_a_slow_one_stands_out) {
    record_long_run();
    look_at_all(trace_path(""));
    REQUIRE(!scene.detailed && spans_of(0, WEIR_LAYER_WORK)->count < WIDTH);
    CONTAINS(weir_scene_caveat(&scene).chars, "Zoom in");
    int64_t firings = 0;
    const weir_span *slow = NULL;
    WEIR_EACH (const weir_span, span, *spans_of(0, WEIR_LAYER_WORK)) {
        firings += span->count;
        slow = span->count == 1 && span->step == 1234 && span->task == SAMPLE_INPUT ? span : slow;
    }
    ck_assert_int_eq(firings, 3 * (int64_t)LONG_RUN_STEPS);
    REQUIRE(slow && slow->end_ns - slow->start_ns >= 100000000);

    weir_period step;
    OK(weir_timeline_step(&timeline, trace, 0, 1234, &step));
    look_at(step);
    ck_assert_int_eq(weir_scene_step_at(&scene, 0, slow->start_ns), 1234);
    look_at((weir_period){slow->start_ns + 1000, slow->start_ns + 2000});
    REQUIRE(scene.detailed);
    ck_assert_str_eq(labels(0, WEIR_LAYER_WORK), "x");
}

START_TEST(lost_firings_are_drawn_as_a_gap) {
    recording sample = start_recording(sample_plan("x", 1), (weir_recorder_params){0});
    sample.run.tick_ns = 1000;
    for (int64_t step = 1; step <= 12; step++)
        simulation_run(&sample.run, step);
    stop_recording(&sample);
    SQL_GIVES("DELETE FROM firing_log WHERE key % (1 << 38) = 1;"
              "INSERT INTO gaps(process, ring, graph, step, records) VALUES (0, 1, 0, 5, 32)",
              "");
    look_at_all(trace_path(""));
    REQUIRE(!timeline.unfinished);
    CONTAINS(weir_scene_caveat(&scene).chars, "Firings were lost here");
    CONTAINS(labels(0, WEIR_LAYER_WORK), "|16 not recorded|");
    weir_colour dashes = painted(NULL)->palette->states[WEIR_STATE_BLOCKED];
    ck_assert_int_gt(pixels_in(area_of(0, WEIR_LAYER_WORK, 16), dashes), 100);

    look_at((weir_period){timeline.start_ns, timeline.start_ns + 10000});
    REQUIRE(scene.detailed);
}

START_TEST(clocks_that_disagree_are_measured_and_drawn_as_whiskers) {
    recording sample = start_recording(pipeline_plan(), (weir_recorder_params){0});
    sample.run.tick_ns = 1000;
    sample.run.clock_error_ns = 20000;
    simulation_run(&sample.run, 4);
    stop_recording(&sample);
    look_at_all(trace_path(""));
    weir_rect all = {0, 0, WIDTH, HEIGHT};
    weir_colour colour = weir_ink_wash(painted(NULL), weir_palette_of(false)->dim_text, 0.8);
    int32_t on_one_host = pixels_in(all, colour);
    ck_assert_int_eq(scene.skew_ns, 0);

    timeline.ranks.at[1].host = timeline.host_count++;
    look_at(weir_timeline_whole(&timeline));
    REQUIRE(scene.skew_ns > 0 && scene.skew_ns < 20000);
    CONTAINS(weir_scene_caveat(&scene).chars, "clocks differ by");
    painted(NULL);
    ck_assert_int_gt(pixels_in(all, colour), on_one_host + 100);
}

START_TEST(a_critical_path_has_no_more_pieces_than_pixels) {
    look_at_all(write_schedule(false));
    ck_assert_int_gt(scene.critical_path.count, 2);
    weir_scene_request request = scene.request;
    request.pixel_ns = (double)timeline.end_ns;
    OK(weir_scene_read(test_arena(), &timeline, trace, &request, &scene));
    ck_assert_int_eq(scene.critical_path.count, 2);
}

START_TEST(a_stall_that_ended_is_shown_at_its_step_on_the_slow_task) {
    look_at_all(record_deadlock());
    weir_finding stall = *findings_of(trace).at;
    const weir_diagram *plan = &timeline.graphs.at[0].diagram;
    ck_assert_int_eq(weir_finding_moment(&stall), INT64_MAX);
    ck_assert_int_eq(weir_finding_subject(plan, &stall).item, stall.waits.at[0].task);
    stall.kind = "straggler";
    stall.actual = "2.00 s";
    ck_assert_int_eq(weir_finding_moment(&stall), stall.step);
    ck_assert_int_eq(weir_finding_subject(plan, &stall).item, stall.waits.at[1].task);
}

static bool at_once(G_GNUC_UNUSED void *asker) {
    return true;
}

START_TEST(zooming_holds_the_time_under_the_pointer_and_stays_on_the_run) {
    look_at_all(write_schedule(false));
    double held = weir_timeline_time(&view, 700);
    weir_timeline_zoom(&view, 40, 700);
    ck_assert_double_eq_tol(weir_timeline_time(&view, 700), held, 1);
    REQUIRE(!weir_scene_suits(&scene, &view));
    weir_timeline_zoom(&view, 1e30, 700);
    REQUIRE(view.to_ns > view.from_ns);
    painted(NULL);
    weir_timeline_zoom(&view, 1e-30, 700);
    weir_timeline_move(&view, (weir_point){1e9, 1e9});
    REQUIRE(weir_scene_suits(&scene, &view) && view.scroll == 0);

    weir_span_pick pick =
        weir_timeline_pick(&view, &scene, weir_rect_centre(area_of(1, WEIR_LAYER_WORK, 0)));
    pick = weir_timeline_neighbour(&view, &scene, pick, (weir_point){1, 0});
    ck_assert_str_eq(timeline.graphs.at[0].plan->tasks.at[pick.span.task].name, "1F1");
    ck_assert_int_eq(weir_timeline_neighbour(&view, &scene, pick, (weir_point){0, -1}).span.kind,
                     WEIR_SPAN_WAIT);

    weir_scene_request request = scene.request;
    request.is_unwanted = at_once;
    FAILS(weir_scene_read(test_arena(), &timeline, trace, &request, &scene), WEIR_CANCELLED,
          "no longer");
}

START_TEST(an_imported_run_shows_its_calls_and_whom_each_rank_waits_for) {
    look_at_all(write_dumps(4, ONE_STOPS, 3));
    ck_assert_str_eq(labels(3, WEIR_LAYER_WORK),
                     "all_gather #1|all_reduce #1|all_gather #2|all_reduce #2");
    ck_assert_str_eq(labels(3, WEIR_LAYER_WAITS), "");
    ck_assert_str_eq(labels(2, WEIR_LAYER_WAITS), "all_gather #3 waits for rank 3...");
    CONTAINS(weir_scene_caveat(&scene).chars, "clock");
    ck_assert_int_eq(weir_timeline_find_collective(&timeline, 0, "0", 3).span.kind, WEIR_SPAN_WAIT);
}

START_TEST(any_run_of_any_plan_is_drawn_with_every_firing_once) {
    weir_random random = {(uint64_t)_i + 1};
    recording sample = start_recording(random_plan(&random), (weir_recorder_params){0});
    simulation_run(&sample.run, 3);
    int64_t begun = 0, drawn = 0;
    for (weir_id stream = 0; stream < sample.plan->streams.count; stream++)
        begun += sample.run.machine.position[stream];
    stop_recording(&sample);
    trace = opened(trace_path(""));
    OK(weir_timeline_create(test_arena(), trace, 0, WEIR_STREAMS_ALL, &timeline));
    view = (weir_timeline_view){&timeline, WIDTH, 5000};
    if (begun > 0) {
        look_at(weir_timeline_whole(&timeline));
        painted(NULL);
    }
    for (weir_id row = 0; row < timeline.rows.count; row++)
        WEIR_EACH (const weir_span, span, scene.rows[row].layers[WEIR_LAYER_WORK])
            drawn += span->kind == WEIR_SPAN_FIRING ? span->count : 0;
    ck_assert_int_eq(drawn, begun);
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, stop_looking);
    tcase_add_test(tests, a_schedule_shows_its_cells_bubbles_arrows_and_critical_path);
    tcase_add_test(tests, a_deadlocked_schedule_ends_in_waits_and_unmatched_arrows);
    tcase_add_test(tests, the_cursor_passes_behind_a_label);
    tcase_add_test(tests, what_never_ended_runs_to_the_edge);
    tcase_add_test(tests, from_afar_every_firing_is_counted_and_a_slow_one_stands_out);
    tcase_add_test(tests, lost_firings_are_drawn_as_a_gap);
    tcase_add_test(tests, clocks_that_disagree_are_measured_and_drawn_as_whiskers);
    tcase_add_test(tests, a_critical_path_has_no_more_pieces_than_pixels);
    tcase_add_test(tests, a_stall_that_ended_is_shown_at_its_step_on_the_slow_task);
    tcase_add_test(tests, zooming_holds_the_time_under_the_pointer_and_stays_on_the_run);
    tcase_add_test(tests, an_imported_run_shows_its_calls_and_whom_each_rank_waits_for);
    tcase_add_loop_test(tests, any_run_of_any_plan_is_drawn_with_every_firing_once, 0, 16);
}
