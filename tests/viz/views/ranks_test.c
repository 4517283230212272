#include <glib.h>

#include "tests/store/fixture.h"
#include "tests/viz/runs.h"
#include "tests/viz/views/dumps.h"
#include "tests/viz/views/looking.h"
#include "viz/ranks/matrix.h"
#include "viz/ranks/pairing.h"

static const weir_wait_graph *graph_of(const char *path) {
    static weir_standings standings;
    static weir_wait_graph graph;
    weir_trace *trace = opened(path);
    weir_findings findings = findings_of(trace);
    OK(weir_standings_read(test_arena(), trace, &findings, &standings));
    OK(weir_wait_graph_create(test_arena(), &standings, &graph));
    return &graph;
}

// Its cards and then its edges, a line each. It also checks that nothing overlaps.
static const char *told(const weir_wait_graph *graph) {
    weir_text text = {0};
    WEIR_EACH (const weir_card, card, graph->cards) {
        weir_text_printf(&text, "%s: %s%s\n", card->title, card->state, card->blamed ? "!" : "");
        REQUIRE(weir_rect_right(card->rect) < graph->width &&
                weir_rect_bottom(card->rect) < graph->height);
        WEIR_EACH (const weir_card, other, graph->cards)
            REQUIRE(other == card || !weir_rects_overlap(card->rect, other->rect));
        WEIR_EACH (const weir_wait_edge, edge, graph->edges)
            REQUIRE(edge->label.width == 0 || !weir_rects_overlap(card->rect, edge->label));
    }
    WEIR_EACH (const weir_wait_edge, edge, graph->edges)
        weir_text_printf(&text, "%s %s %s: %s\n", graph->cards.at[edge->from].title,
                         edge->in_cycle ? "=>" : "->", graph->cards.at[edge->to].title, edge->what);
    return weir_text_finish(&text, test_arena());
}

START_TEST(a_thousand_ranks_fold_into_a_chain_that_ends_at_the_culprit) {
    const weir_wait_graph *graph = graph_of(write_dumps(1024, ONE_STOPS, 701));
    ck_assert_str_eq(told(graph), "Rank 701: Absent!\n"
                                  "Rank 700: Waiting\n"
                                  "Ranks 0-699 and 702-1023: Waiting\n"
                                  "Rank 700 -> Rank 701: all_gather #3\n"
                                  "Ranks 0-699 and 702-1023 -> Rank 700: all_reduce #3\n"
                                  "Ranks 0-699 and 702-1023 -> Rank 701: all_reduce #3\n");
    ck_assert_str_eq(weir_wait_graph_summary(graph).chars,
                     "1023 of 1024 ranks are held up at the end");

    weir_matrix matrix;
    const weir_grid *grid = graph->standings->grid;
    OK(weir_matrix_create(grid, graph, WEIR_NONE, NULL, &matrix));
    ck_assert_int_eq(matrix.rows.count, 3);
    weir_arena_free(&matrix.arena);
    OK(weir_matrix_create(grid, graph, WEIR_NONE, (bool[]){true, true, true}, &matrix));
    ck_assert_int_eq(matrix.rows.count, 1025);
    ck_assert_str_eq(matrix.rows.at[weir_matrix_find(&matrix, 900, WEIR_NONE).row].title,
                     "Rank 900");
    weir_arena_free(&matrix.arena);
}

START_TEST(a_cycle_is_marked_and_those_behind_it_are_not) {
    const weir_wait_graph *graph = graph_of(write_dumps(6, TWO_CROSS, 3));
    const char *text = told(graph);
    CONTAINS(text, "Rank 2 => Rank 3: all_gather #3\n");
    CONTAINS(text, "Rank 3 => Rank 2: all_reduce #3\n");
    CONTAINS(text, "Ranks 0, 1, 4 and 5: Waiting\n");
    CONTAINS(text, "Ranks 0, 1, 4 and 5 -> Rank 2");
    const weir_ink *ink = fresh_ink(900, 400);
    weir_wait_graph_paint(graph, WEIR_NO_WAIT, WEIR_NO_WAIT, ink);
    WEIR_EACH (const weir_wait_edge, edge, graph->edges) {
        weir_rect start = weir_rect_grown((weir_rect){edge->start.x, edge->start.y}, 8);
        ck_assert_int_eq(pixels_in(start, ink->palette->alarm) > 0, edge->in_cycle);
    }
    weir_id behind = graph->card_of[0];
    ck_assert_int_eq(
        weir_wait_graph_pick(graph, weir_rect_centre(graph->cards.at[behind].rect)).card, behind);
    ck_assert_int_eq(weir_wait_graph_neighbour(graph, 0, (weir_point){0, 1}), behind);
}

START_TEST(two_ranks_that_disagree_both_wait_for_the_collective) {
    const char *text = told(graph_of(write_dumps(2, ONE_MISCASTS, 1)));
    CONTAINS(text, "Rank 1: Differs");
    CONTAINS(text, "Rank 0 -> ");
    ck_assert_str_eq(told(graph_of(write_dumps(2, HEALTHY, 0))), "Ranks 0 and 1: Up to date\n");
    CONTAINS(told(graph_of(write_dumps(4, ONE_LEAVES_NO_DUMP, 2))), "Rank 2: No record!");
}

START_TEST(the_grid_opens_on_the_first_bad_cell_and_marks_it_alone) {
    const weir_wait_graph *graph = graph_of(write_dumps(4, ONE_MISCASTS, 2));
    weir_matrix matrix;
    OK(weir_matrix_create(graph->standings->grid, graph, WEIR_NONE, NULL, &matrix));
    weir_matrix_painting painting = {{&matrix, 520, 300}, WEIR_NO_SPOT, WEIR_NO_SPOT, -1};
    weir_matrix_open(&painting.view);
    const weir_ink *ink = fresh_ink(520, 300);
    weir_matrix_paint(&painting, ink);
    for (int32_t row = 0; row < 4; row++) {
        weir_spot spot = {row, matrix.bad};
        weir_rect cell = weir_matrix_area(&painting.view, spot);
        REQUIRE(cell.x >= WEIR_MATRIX_GUTTER && weir_rect_right(cell) <= 520);
        ck_assert_int_eq(pixels_in(weir_rect_grown(cell, -3), ink->palette->alarm) > 0, row == 2);
        weir_spot picked = weir_matrix_pick(&painting.view, weir_rect_centre(cell));
        REQUIRE(picked.row == spot.row && picked.column == spot.column);
    }
    weir_text text = {0};
    weir_matrix_explain(&text, &matrix, (weir_spot){2, matrix.bad});
    CONTAINS(weir_text_finish(&text, test_arena()), "Rank 2: differs\nall_reduce of f16 [8,4]");
    weir_arena_free(&matrix.arena);
}

static void hang(void) {
    recording sample = start_recording(sample_plan("x", 2), (weir_recorder_params){0});
    hang_at_step_3(&sample.run);
}

START_TEST(dead_and_deadlocked_are_told_apart) {
    run_and_kill(hang);
    const weir_wait_graph *graph = graph_of(trace_path(""));
    CONTAINS(told(graph), "Rank 1: Dead!");
    ck_assert_str_eq(graph->standings->ranks.at[1].doing, "in fused");
    REQUIRE(graph->standings->ranks.at[1].heartbeat_ns >= 0 &&
            graph->standings->ranks.at[1].progress_ns >= 0);

    graph = graph_of(record_deadlock());
    CONTAINS(told(graph), "Rank 0: Deadlocked");
    ck_assert_str_eq(graph->standings->ranks.at[0].doing, "on y queue");

    const char *text = told(graph_of(write_schedule(true)));
    CONTAINS(text, "Rank 0 => Rank 1: 0B0\n");
    CONTAINS(text, "Rank 1 => Rank 0: 1F1\n");
}

static weir_caller caller_of(const char *path, int32_t rank) {
    weir_grid *grid;
    OK(weir_grid_read(test_arena(), opened(path), WEIR_LAST_STEPS, &grid));
    return (weir_caller){grid, rank};
}

START_TEST(two_ranks_calls_are_lined_up_to_their_first_difference) {
    weir_pairing pairing;
    weir_caller odd = caller_of(write_dumps(4, ONE_MISCASTS, 2), 2);
    // Their pairs differ, which is no difference in what they do.
    OK(weir_pair_calls(test_arena(), (weir_caller[]){odd, {odd.grid, 0}}, &pairing));
    ck_assert_int_eq(pairing.first_difference, 5);
    ck_assert_str_eq(pairing.pairs.at[5].difference, "dtype");
    OK(weir_pair_calls(test_arena(), (weir_caller[]){{odd.grid, 3}, {odd.grid, 0}}, &pairing));
    ck_assert_int_eq(pairing.first_difference, WEIR_NONE);
    ck_assert_int_ne(weir_usual_peer(odd.grid, 2), 2);

    weir_caller runs[] = {caller_of(write_dumps(4, HEALTHY, 0), 3),
                          caller_of(write_dumps(4, TWO_CROSS, 3), 3)};
    OK(weir_pair_calls(test_arena(), runs, &pairing));
    ck_assert_int_eq(pairing.first_difference, 4);
    REQUIRE(!pairing.pairs.at[4].rows[1] && !pairing.pairs.at[5].difference);
    runs[1].rank = 4;
    FAILS(weir_pair_calls(test_arena(), runs, &pairing), WEIR_INVALID, "no rank 4");
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, stop_looking);
    tcase_add_test(tests, a_thousand_ranks_fold_into_a_chain_that_ends_at_the_culprit);
    tcase_add_test(tests, a_cycle_is_marked_and_those_behind_it_are_not);
    tcase_add_test(tests, two_ranks_that_disagree_both_wait_for_the_collective);
    tcase_add_test(tests, the_grid_opens_on_the_first_bad_cell_and_marks_it_alone);
    tcase_add_test(tests, dead_and_deadlocked_are_told_apart);
    tcase_add_test(tests, two_ranks_calls_are_lined_up_to_their_first_difference);
}
