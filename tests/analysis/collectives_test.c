// The diagnosis of collectives on native traces. Imported ones are in tests/formats/flight.
#include <inttypes.h>

#include "analysis/collectives/findings.h"
#include "analysis/collectives/grid.h"
#include "core/plan/liveness.h"
#include "tests/store/fixture.h"

static weir_findings found_in_trace(weir_findings earlier) {
    weir_trace *trace = open_trace();
    weir_diagnosis diagnosis = {earlier};
    OK(weir_find_collective_faults(trace, test_arena(), &diagnosis));
    ck_assert_int_eq(diagnosis.warnings.count, 0);
    weir_trace_close(trace);
    return diagnosis.findings;
}

START_TEST(the_rows_are_those_of_the_view) {
    recording made = start_recording(pipeline_plan(), (weir_recorder_params){0});
    simulation_run(&made.run, 9);
    stop_recording(&made);
    weir_trace *trace = open_trace();
    weir_collectives table;
    OK(weir_trace_collectives(trace, test_arena(), 2, 4, &table));
    weir_text text = {0};
    WEIR_EACH (const weir_collective, row, table.rows)
        weir_text_printf(&text, "%s%d|%s|%" PRId64 "|%s|%s", text.length ? " " : "", row->rank,
                         table.groups.at[row->group].name, row->sequence, row->request->type,
                         weir_part_state_name(row->state));
    ck_assert_int_eq(table.rows.count, 8);
    SQL_GIVES("select rank, group_name, sequence, type, state from collectives"
              " where step in (2, 3) order by rank, sequence",
              weir_text_finish(&text, test_arena()));
    OK(weir_trace_collectives(trace, test_arena(), WEIR_LAST_STEPS, 0, &table));
    REQUIRE(table.rows.at[0].step == 5 && table.rows.at[table.rows.count - 1].step == 8);
    weir_trace_close(trace);
}
END_TEST

START_TEST(the_grid_shows_who_is_awaited) {
    recording made = start_recording(sample_plan("x", 2), (weir_recorder_params){0});
    hang_at_step_3(&made.run);
    stop_recording(&made);
    weir_trace *trace = open_trace();
    weir_collectives table;
    weir_grid grid;
    OK(weir_trace_collectives(trace, test_arena(), WEIR_LAST_STEPS, 0, &table));
    OK(weir_grid_build(test_arena(), &table, &grid));
    REQUIRE(grid.waits.count == 1 && grid.waits.at[0].waiting.at[0] == 0 && grid.bad_rank == 1);
    ck_assert_int_eq(weir_grid_cell_at(&grid, 1, grid.bad_column).state, WEIR_CELL_ABSENT);
    ck_assert_int_eq(grid.columns.at[grid.bad_column].sequence, 3);
    weir_trace_close(trace);
    // Rank 1 may be about to enter.
    ck_assert_int_eq(found_in_trace((weir_findings){0}).count, 0);
}
END_TEST

// A plan that the check proves live, read while it runs and after it was stopped at any moment.
START_TEST(a_sound_run_raises_no_alarm) {
    weir_random random = {(uint64_t)_i};
    weir_liveness liveness = {WEIR_DEADLOCKS};
    weir_plan *plan = NULL;
    while (liveness.fate != WEIR_LIVE || plan->meetings.count < 2) {
        if (plan)
            destroy_plan(plan);
        plan = random_plan(&random);
        OK(weir_plan_liveness(test_arena(), plan, &liveness));
    }
    recording made = start_recording(plan, (weir_recorder_params){0});
    for (int32_t events = weir_random_below(&random, 400); events > 0; events--)
        simulation_advance(&made.run, 100);
    ck_assert_int_eq(found_in_trace((weir_findings){0}).count, 0);
    stop_recording(&made);
    ck_assert_int_eq(found_in_trace((weir_findings){0}).count, 0);
}
END_TEST

// Each of three ranks reduces `a` and `b`, and the last takes them the other way round.
static weir_error *add_swapped_reductions(weir_plan *plan) {
    WEIR_PUSH(&plan->arena, plan->meetings, (weir_meeting){"b", WEIR_ALL_REDUCE});
    WEIR_EACH (weir_stream, stream, plan->streams) {
        if (strcmp(stream->name, "compute") != 0)
            continue;
        weir_firing added = {plan->tasks.count}, *last;
        WEIR_PUSH(&plan->arena, plan->tasks,
                  (weir_task){"b", WEIR_TASK_COLLECTIVE, stream->rank,
                              .meeting = plan->meetings.count - 1});
        WEIR_PUSH(&plan->arena, stream->firings, added);
        last = &stream->firings.at[stream->firings.count - 1];
        if (stream->rank == 2) {
            *last = last[-1];
            last[-1] = added;
        }
    }
    return weir_plan_link(plan);
}

START_TEST(a_wrong_order_is_found_once) {
    weir_plan *plan = sample_plan("x", 3);
    OK(add_swapped_reductions(plan));
    recording made = start_recording(plan, (weir_recorder_params){0});
    while (simulation_advance(&made.run, 2)) {
    }
    stop_recording(&made);
    weir_findings found = found_in_trace((weir_findings){0});
    REQUIRE(found.count == 1 && found.at[0].step == 0);
    ck_assert_str_eq(found.at[0].kind, "collective-order");
    REQUIRE(found.at[0].culprit_ranks.count == 1 && found.at[0].culprit_ranks.at[0] == 2);
    ck_assert_int_eq(found_in_trace(found).count, 1);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_rows_are_those_of_the_view);
    tcase_add_test(tests, the_grid_shows_who_is_awaited);
    tcase_add_loop_test(tests, a_sound_run_raises_no_alarm, 0, 40);
    tcase_add_test(tests, a_wrong_order_is_found_once);
}
