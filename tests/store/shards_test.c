// Runs of several processes. A recorder stands for a process unless it has to be killed.
#include <stdio.h>
#include <unistd.h>

#include "tests/store/fixture.h"

static recording start_process(int32_t process) {
    return start_recording(sample_plan("x", 2),
                           (weir_recorder_params){.process = process, .process_count = 2});
}

static void require_both_ranks(weir_run_status status, int64_t steps) {
    weir_trace *trace = open_trace();
    const weir_trace_contents *contents = weir_trace_describe(trace);
    ck_assert_int_eq(contents->status, status);
    ck_assert_str_eq(summaries(&contents->findings), "");
    ck_assert_int_eq(contents->graphs.at[0].steps_completed, steps);
    weir_recorded_metas metas;
    OK(weir_trace_metas(trace, test_arena(), 0, SAMPLE_Y, steps - 1, &metas));
    REQUIRE(metas.count == 2 && metas.at[1].rank == 1);
    weir_trace_close(trace);
}

START_TEST(shards_are_overlaid_while_live_and_merged_at_the_close) {
    recording first = start_process(0), second = start_process(1);
    simulation_run(&first.run, 4);
    simulation_run(&second.run, 2);
    OK(weir_recorder_flush(second.recorder));
    simulation_run(&second.run, 4);
    require_both_ranks(WEIR_RUN_LIVE, 4);
    stop_recording(&second);
    require_both_ranks(WEIR_RUN_LIVE, 4);
    stop_recording(&first);
    ck_assert_str_eq(folder_listing(), "run.weir");
    require_both_ranks(WEIR_RUN_CLOSED, 4);
    SQL_GIVES("SELECT rank, count(*) FROM firings GROUP BY rank", "0|16 1|16");
    SQL_GIVES("SELECT rank, count(*) FROM tensor_metas GROUP BY rank", "0|16 1|16");
    SQL_GIVES("SELECT rank, max(sequence) FROM collectives GROUP BY rank", "0|3 1|3");
}

START_TEST(a_shard_brings_its_own_graphs_findings_and_start) {
    recording first = start_process(0), second = start_process(1);
    weir_plan *own = sample_plan("own", 2);
    OK(second.sink->add_graph(second.sink, 3, own->job, own));
    simulation run = simulation_start(own, 3, (weir_sink *[]){NULL, second.sink}, 2);
    simulation_run(&run, 2);
    simulation_stop(&run);
    destroy_plan(own);
    weir_finding finding = WEIR_BLANK_FINDING("straggler");
    finding.summary = "Slow.";
    second.sink->found(second.sink, &finding);
    second.sink->note(second.sink, "device", "cuda");
    stop_recording(&second);
    // As if process 0 had opened the trace an hour before.
    SQL_GIVES("PRAGMA busy_timeout = 9999; UPDATE processes SET opened_unix_ns = opened_unix_ns"
              " - 3600000000000",
              "9999");
    stop_recording(&first);
    SQL_GIVES("SELECT job, rank, count(*), min(start_ns) / 3600000000000 FROM firings",
              "own|1|8|1");
    SQL_GIVES("SELECT summary FROM findings; SELECT value FROM notes", "Slow. cuda");
}

static void hang_in_process_1(void) {
    recording second = start_process(1);
    hang_at_step_3(&second.run);
}

static void hang_in_both(void) {
    recording first = start_process(0);
    hang_at_step_3(&first.run);
    hang_in_process_1();
}

START_TEST(the_next_reader_merges_what_dead_processes_left) {
    run_and_kill(hang_in_both);
    require_both_ranks(WEIR_RUN_INTERRUPTED, 3);
    ck_assert_str_eq(folder_listing(), "run.weir");
    SQL_GIVES("SELECT rank, task_name FROM firings WHERE end_ns IS NULL", "0|reduce 1|fused");
}

START_TEST(a_shard_that_outlives_process_0_is_merged_later) {
    recording first = start_process(0), second = start_process(1);
    simulation_run(&first.run, 2);
    stop_recording(&first);
    simulation_run(&second.run, 2);
    require_both_ranks(WEIR_RUN_LIVE, 2);
    stop_recording(&second);
    require_both_ranks(WEIR_RUN_CLOSED, 2);
    ck_assert_str_eq(folder_listing(), "run.weir");
}

static void require_shard_left_out(const char *why) {
    weir_trace *trace = open_trace();
    const weir_trace_contents *contents = weir_trace_describe(trace);
    CONTAINS(summaries(&contents->findings), why);
    REQUIRE(contents->processes.at[1].status == WEIR_RUN_NONE);
    REQUIRE(contents->graphs.at[0].steps_begun == 2 && contents->graphs.at[0].steps_completed == 0);
    weir_trace_close(trace);
}

START_TEST(a_missing_or_foreign_shard_is_named) {
    recording first = start_process(0);
    simulation_run(&first.run, 2);
    stop_recording(&first);
    require_shard_left_out("run.weir-shard1 is missing");

    recording foreign = start_recording(
        sample_plan("x", 2), (weir_recorder_params){.process = 1, .process_count = 2, .run_id = 9});
    simulation_run(&foreign.run, 2);
    stop_recording(&foreign);
    require_shard_left_out("run.weir-shard1: it does not belong to this run");
    ck_assert_str_eq(folder_listing(), "run.weir run.weir-shard1");
    weir_trace *trace;
    FAILS(weir_trace_open(trace_path("-shard1"), &trace), WEIR_BAD_FILE, "shard of process 1");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, shards_are_overlaid_while_live_and_merged_at_the_close);
    tcase_add_test(tests, a_shard_brings_its_own_graphs_findings_and_start);
    tcase_add_test(tests, the_next_reader_merges_what_dead_processes_left);
    tcase_add_test(tests, a_shard_that_outlives_process_0_is_merged_later);
    tcase_add_test(tests, a_missing_or_foreign_shard_is_named);
}
