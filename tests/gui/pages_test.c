// The timeline, the ranks, comparing, SQL, bookmarks and the report, in the real window.
#include <weir/weir.h>

#include "core/proto/files.h"
#include "gui/compare/compare.h"
#include "gui/ranks/page.h"
#include "gui/sql/sql.h"
#include "gui/timeline/page.h"
#include "tests/gui/driver.h"
#include "tests/store/fixture.h"
#include "tests/viz/fixture.h"
#include "tests/viz/runs.h"
#include "tests/viz/views/dumps.h"

static void *page_data(weir_page_id page) {
    return weir_page_data(weir_window_page(window(), page));
}

// Work that ends may start more.
static void rest(void) {
    for (int turn = 0; turn < 2; turn++)
        settle();
}

static const char *text_of(const char *path) {
    weir_bytes bytes;
    SHOWS(weir_label_printf("Wrote %s", weir_path_name(path)).chars);
    OK(weir_file_read(test_arena(), path, &bytes));
    return (const char *)bytes.data;
}

static const char *exported(const char *name) {
    weir_window_export(window(), scratch_path(name));
    return text_of(scratch_path(name));
}

START_TEST(dumps_open_on_the_ranks_with_the_culprit_selected) {
    open_file(write_dumps(16, ONE_STOPS, 5));
    ck_assert_int_eq(state()->page, WEIR_PAGE_RANKS);
    SHOWS("15 of 16 ranks are held up");
    SHOWS("Others wait for a call that it has not made");
    weir_ranks_pane *pane = page_data(WEIR_PAGE_RANKS);
    ck_assert_int_eq(pane->selected.column, pane->matrix.bad);
    ck_assert_str_eq(pane->matrix.rows.at[pane->selected.row].title, "Rank 5");

    // Down goes to who waits for it, and Enter back to whom that waits for.
    press("Down");
    EVENTUALLY(state()->focus.rank != 5);
    SHOWS("Waiting In");
    act("win.rank(0)");
    SHOWS("<b>a&b</b>");
    act("win.toggle");
    ck_assert_int_eq(state()->focus.rank, 4);
    act("win.rank(0)");
    ck_assert_int_eq(pane->matrix.rows.count, 3);
    weir_rect name = weir_matrix_area(&pane->view, (weir_spot){2, WEIR_NONE});
    click(in_window(pane->grid_board, (weir_point){24, weir_rect_centre(name).y}), "1");
    EVENTUALLY(pane->matrix.rows.count == 17);
    CONTAINS(exported("ranks.svg"), "</svg>");

    // The timeline has the same selection.
    press("3");
    weir_timeline_pane *timeline = page_data(WEIR_PAGE_TIMELINE);
    EVENTUALLY(timeline->scene);
    ck_assert_int_eq(timeline->selected.span.kind, WEIR_SPAN_WAIT);
    ck_assert_int_eq(timeline->selected.row, 0);

    press("ctrl+shift+d");
    SHOWS("They part after 5 recorded calls");
    SHOWS("≠ only one made it");
    act("win.end-comparison");
    SHOWS("Find the First Difference");

    open_file(write_schedule(false));
    ck_assert_int_eq(state()->page, WEIR_PAGE_TIMELINE);
    SHOWS("an ideal step, 33% idle");
    SHOWS("works 67% · waits 33%");
}

// Its times do not depend on this machine.
static const char *record_evenly(int64_t steps, int64_t last_steps) {
    recording sample =
        start_recording(sample_plan("x", 1), (weir_recorder_params){.last_steps = last_steps});
    sample.run.tick_ns = 1000;
    for (int64_t step = 1; step <= steps; step++)
        simulation_run(&sample.run, step);
    stop_recording(&sample);
    return trace_path("");
}

START_TEST(the_timeline_shares_the_selection_and_the_cursor) {
    open_file(record_evenly(6, 0));
    press("3");
    weir_timeline_pane *pane = page_data(WEIR_PAGE_TIMELINE);
    EVENTUALLY(pane->scene);
    SHOWS("Longest on the Critical Path");
    act("win.start");
    act("win.next-step");
    act("win.zoom-reset");
    rest();
    ck_assert_int_eq(
        weir_scene_step_at(pane->scene, 0, (int64_t)(pane->view.from_ns + pane->view.to_ns) / 2),
        1);

    weir_id row = pane->view.timeline->ranks.at[0].main_row;
    weir_span widest = {0};
    WEIR_EACH (const weir_span, span, pane->scene->rows[row].layers[WEIR_LAYER_WORK])
        if (span->step == 1 && span->count == 1 &&
            span->end_ns - span->start_ns > widest.end_ns - widest.start_ns)
            widest = *span;
    weir_point middle = weir_rect_centre(weir_timeline_span_area(&pane->view, row, &widest));
    click(in_window(pane->board, middle), "1");
    SHOWS("This Firing");
    ck_assert_int_eq(state()->selection[WEIR_VIEW_PLAN].item, widest.task);
    ck_assert_int_eq(weir_state_time(state()), widest.start_ns);

    double length = pane->view.to_ns - pane->view.from_ns;
    double held = weir_timeline_time(&pane->view, weir_board_pointer(pane->board).x);
    press("w");
    EVENTUALLY(pane->view.to_ns - pane->view.from_ns < length);
    ck_assert_double_eq_tol(weir_timeline_time(&pane->view, weir_board_pointer(pane->board).x),
                            held, 1);
    act("win.fit");
    REQUIRE(pane->view.from_ns < widest.start_ns && pane->view.to_ns > widest.end_ns);
    act("win.fit");
    rest();
    REQUIRE(pane->view.to_ns > pane->view.timeline->end_ns && pane->scene->steps.count > 1);
    CONTAINS(exported("timeline.pdf"), "%PDF-");

    click(in_window(pane->board, (weir_point){pane->view.width - 16, 10}), "1");
    EVENTUALLY(weir_replay_where(weir_state_replay(state())).step > 1);
    int32_t rows = pane->view.timeline->rows.count;
    press("m");
    EVENTUALLY(pane->view.timeline->rows.count < rows);
}

START_TEST(a_trace_of_its_last_steps_starts_where_they_do) {
    open_file(record_evenly(300, 20));
    int64_t first = weir_replay_first_step(weir_state_replay(state()));
    REQUIRE(first > 0 && first <= 280);
    act("win.timeline");
    act("win.start");
    SHOWS(weir_label_printf("Step %d\nevent 0 of", (int)first).chars);
    act("win.fit");
    rest();
    const weir_timeline_pane *pane = page_data(WEIR_PAGE_TIMELINE);
    ck_assert_int_eq(pane->scene->steps.at[0].step, first);
    ck_assert_int_eq(pane->view.timeline->start_ns, pane->scene->steps.at[0].time_ns);
}

static void ask(const char *statement) {
    REQUIRE(gtk_widget_activate_action(GTK_WIDGET(window()), "win.run-sql", "s", statement));
}

START_TEST(sql_only_reads_and_its_rows_select) {
    open_file(record_run(4, false));
    press("6");
    SHOWS("total_ms");
    press("Escape Down Down");
    EVENTUALLY(state()->focus.task != WEIR_NONE);
    ask("select '<i>' || task_name as \"<b>\", task_name, rank, step from firings where step = 2 "
        "and task_name = 'image'");
    SHOWS("<i>image");
    SHOWS("1 row in");
    CONTAINS(exported("rows.csv"), "<b>,task_name,rank,step\r\n<i>image,image,0,2\r\n");
    click(place_of_label("2"), "--repeat 2 1");
    EVENTUALLY(state()->page == WEIR_PAGE_TIMELINE);
    ck_assert_int_eq(weir_replay_where(weir_state_replay(state())).step, 2);
    ck_assert_str_eq(state()->graph->plan->tasks.at[weir_state_event(state())->task].name, "image");
    SHOWS("This Firing");

    ask("delete from findings");
    SHOWS("The Query Failed");
    ask("with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n");
    press("ctrl+Return");
    SHOWS("Stopped");
    act("win.sql-example(2)");
    SHOWS("No Rows");
    press("Escape 1");
    EVENTUALLY(state()->page == WEIR_PAGE_JOB);
}

START_TEST(every_example_query_runs) {
    open_file(record_deadlock());
    act("win.sql");
    for (int i = 0; weir_sql_examples[i].title; i++) {
        act(weir_label_printf("win.sql-example(%d)", i).chars);
        ck_assert_msg(!strstr(shown(), "The Query Failed"), "%s", shown());
    }
    SHOWS("bounded-buffer");
}

static const char *save_job(const char *name, const char *middle) {
    weir_job *job = new_job("model");
    weir_id value = add_op(job, "relu", "stem", add_input(job, "x"), WEIR_NONE);
    add_op(job, "relu", "tail", middle ? add_op(job, middle, "body", value, WEIR_NONE) : value,
           WEIR_NONE);
    weir_bytes bytes;
    OK(weir_graph_encode(test_arena(), job, NULL, WEIR_PROTO_BINARY, &bytes));
    OK(weir_file_write(scratch_path(name), &bytes, 1));
    return scratch_path(name);
}

START_TEST(two_jobs_are_side_by_side_at_their_first_difference) {
    open_file(save_job("before.pb", NULL));
    weir_window_compare_with(window(), save_job("after.pb", "sigmoid"));
    SHOWS("Difference 1 of");
    SHOWS("Added");
    rest();
    weir_compare_pane *pane = page_data(WEIR_PAGE_COMPARE);
    const weir_compare_side *after = &pane->sides[1];
    weir_rect box;
    ck_assert_str_eq(pane->comparison->pictures[1]->diagram.nodes.at[after->selected].title,
                     "sigmoid");
    REQUIRE(weir_drawing_locate(after->drawing, (weir_pick){after->selected, WEIR_NONE}, &box));
    REQUIRE(weir_rect_holds(weir_camera_view(after->camera), weir_rect_centre(box)));
    act("win.zoom-in");
    REQUIRE(after->camera.zoom > 1 && after->camera.zoom == pane->sides[0].camera.zoom);
    CONTAINS(exported("both.svg"), "</svg>");
}

// x -> tanh -> y, whose input differs from `odd_step` on.
static const char *record_values(const char *name, int odd_step) {
    weir_context *context = NULL;
    weir_graph *graph = NULL;
    weir_tensor *input = NULL, *x = NULL, *y = NULL;
    const char *path = scratch_path(name);
    OK(weir_context_create(&(weir_context_params){"reference", path, .record = "stats"}, &context));
    OK(weir_tensor_create(context, WEIR_META(WEIR_F32, 2), NULL, &input));
    OK(weir_graph_create(context, "model", &graph));
    OK(weir_graph_input(graph, "x", input, &x));
    OK(weir_tanh(graph, x, &x));
    OK(weir_graph_output(graph, "y", x));
    OK(weir_graph_compile(graph, NULL));
    for (int step = 0; step < 5; step++) {
        float values[] = {1, step < odd_step ? 2 : -2};
        OK(weir_tensor_write(input, values, sizeof values));
        OK(weir_graph_call(graph, &input, 1, &y, 1));
        OK(weir_context_wait(context));
    }
    OK(weir_context_close(context));
    return path;
}

START_TEST(two_runs_are_compared_at_the_step_where_they_part) {
    open_file(record_values("good.weir", 5));
    weir_window_compare_with(window(), record_values("bad.weir", 2));
    SHOWS("its result differs");
    SHOWS("Step 2\nevent");
    ck_assert_str_eq(selected(), "x");
}

START_TEST(a_bookmark_outlasts_the_file_being_closed_and_goes_into_the_report) {
    const char *trace = record_deadlock();
    open_file(trace);
    act("win.start");
    act("win.next-step");
    act("win.ranks");
    act("win.rank(1)");
    press("b");
    SHOWS("Bookmarked");
    open_file(trace);
    REQUIRE(state()->page != WEIR_PAGE_RANKS);
    act("win.bookmarks");
    SHOWS("Ranks · rank 1 · step 1");
    press("Return");
    EVENTUALLY(state()->page == WEIR_PAGE_RANKS);
    REQUIRE(state()->focus.rank == 1 && weir_replay_where(weir_state_replay(state())).step == 1);
    weir_window_write_report(window(), scratch_path("report.html"));
    const char *html = text_of(scratch_path("report.html"));
    CONTAINS(html, "Bookmark: Ranks · rank 1 · step 1");
    CONTAINS(html, "bounded-buffer");
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, start_window, close_window);
    tcase_add_checked_fixture(tests, NULL, free_pictures);
    tcase_add_test(tests, dumps_open_on_the_ranks_with_the_culprit_selected);
    tcase_add_test(tests, the_timeline_shares_the_selection_and_the_cursor);
    tcase_add_test(tests, a_trace_of_its_last_steps_starts_where_they_do);
    tcase_add_test(tests, sql_only_reads_and_its_rows_select);
    tcase_add_test(tests, every_example_query_runs);
    tcase_add_test(tests, two_jobs_are_side_by_side_at_their_first_difference);
    tcase_add_test(tests, two_runs_are_compared_at_the_step_where_they_part);
    tcase_add_test(tests, a_bookmark_outlasts_the_file_being_closed_and_goes_into_the_report);
}
