// The window on what the fault samples leave.
#include "tests/gui/driver.h"
#include "tests/support/process.h"
#include "viz/timeline/timeline.h"

static void open_run_of(const char *sample, int status) {
    const char *trace = scratch_path("run.weir");
    PROGRAM(status, weir_label_printf("samples/faults/%s", sample).chars, "--trace", trace);
    open_file(trace);
}

static const weir_task *selected_task(void) {
    weir_id task = state()->selection[WEIR_VIEW_PLAN].item;
    ck_assert_int_ne(task, WEIR_NONE);
    return &state()->graph->plan->tasks.at[task];
}

START_TEST(keys_still_work_on_a_page_that_has_no_graph) {
    open_file(source_path("samples/faults/plans/too_few_slots.pbtxt"));
    press("1");
    SHOWS("The file holds a plan alone");
    REQUIRE(!strstr(shown(), "Scopes"));
    press("2");
    EVENTUALLY(state()->page == WEIR_PAGE_PLAN);
    SHOWS("Scopes");
    ck_assert_str_eq(selected(), "src");
}

START_TEST(a_call_behind_another_graphs_is_blocked) {
    open_run_of("collective_order", 1);
    act("win.plan");
    SHOWS("Blocked at step 1 on rank 2\nIt is behind an earlier call of another graph");
    const weir_overlay *overlay = &weir_state_picture(state())->overlay;
    ck_assert_int_eq(overlay->tallies[overlay->fold->root].in[WEIR_STATE_RUNNING], 0);
    act("win.job");
    SHOWS("rank 2 · blocked\nThat call is behind an earlier one");
    act("win.ranks");
    SHOWS("Inputs\nf32 [4,4]\n");
}

START_TEST(the_culprits_task_is_selected_and_not_a_victims) {
    open_run_of("uneven_input", 1);
    REQUIRE(selected_task()->rank == 1 && selected_task()->kind == WEIR_TASK_CALL);
}

START_TEST(of_the_ranks_of_a_dead_process_the_one_that_is_named_is_selected) {
    open_run_of("dead_rank", ANY_FAILURE);
    ck_assert_int_eq(state()->finding->culprit_ranks.count, 3);
    int32_t rank = selected_task()->rank;
    CONTAINS(state()->finding->summary, weir_label_printf("; rank %d ", rank).chars);
    ck_assert_int_eq(state()->focus.rank, rank);
}

START_TEST(a_variable_is_shown_by_the_task_that_reads_it) {
    open_run_of("replica_divergence", 0);
    ck_assert_int_eq(selected_task()->rank, 2);
    ck_assert_str_eq(selected_task()->name, "linear");
    SHOWS("\nx times the transposed weights");
}

START_TEST(a_run_that_the_check_refused_has_only_a_forecast) {
    open_run_of("bounded_buffer", 1);
    act("win.ranks");
    SHOWS("1 of 2 ranks would be deadlocked\n");
    act("win.timeline");
    SHOWS("The run ended before any task fired");
}

START_TEST(a_stall_that_passed_leaves_nothing_unfinished) {
    REQUIRE(g_setenv("WEIR_STALL_AFTER", "1", TRUE));
    open_run_of("straggler", 0);
    ck_assert_str_eq(state()->finding->kind, "straggler");
    weir_timeline timeline;
    OK(weir_timeline_create(test_arena(), state()->document->trace, 0, WEIR_STREAMS_ALL,
                            &timeline));
    REQUIRE(!timeline.unfinished);
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, start_window, close_window);
    tcase_add_test(tests, keys_still_work_on_a_page_that_has_no_graph);
    tcase_add_test(tests, a_call_behind_another_graphs_is_blocked);
    tcase_add_test(tests, the_culprits_task_is_selected_and_not_a_victims);
    tcase_add_test(tests, of_the_ranks_of_a_dead_process_the_one_that_is_named_is_selected);
    tcase_add_test(tests, a_variable_is_shown_by_the_task_that_reads_it);
    tcase_add_test(tests, a_run_that_the_check_refused_has_only_a_forecast);
    tcase_add_test(tests, a_stall_that_passed_leaves_nothing_unfinished);
}
