// Following a run as it goes on, and keeping only its last steps.
#include <stdlib.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "store/reader.h"
#include "tests/store/fixture.h"

static bool refresh(weir_trace *trace) {
    bool changed;
    OK(weir_trace_refresh(trace, &changed));
    return changed;
}

static const weir_trace_graph *graph_of(const weir_trace *trace) {
    return &weir_trace_describe(trace)->graphs.at[0];
}

static int64_t count_rows(weir_trace *trace, const char *statement) {
    int64_t count;
    OK(weir_query_run(weir_db_query(trace->db, statement, NULL, 0), &count));
    return count;
}

// All that a reader can learn of the sample's run.
static uint64_t digest(weir_trace *trace) {
    const weir_trace_graph *graph = graph_of(trace);
    uint64_t hash = weir_hash_int(weir_hash_int(0, graph->steps_completed), graph->first_step);
    hash = weir_hash_int(hash, weir_trace_describe(trace)->findings.count);
    weir_arena arena = {0};
    for (weir_id stream = 0; stream < graph->plan->streams.count; stream++) {
        weir_recorded_firings firings;
        OK(weir_trace_firings(trace, &arena, 0, stream, 0, INT64_MAX, &firings));
        hash = weir_hash_bytes(hash, firings.at, (size_t)firings.count * sizeof *firings.at);
    }
    for (int64_t step = graph->first_step; step < graph->steps_begun; step++) {
        weir_recorded_metas metas;
        OK(weir_trace_metas(trace, &arena, 0, SAMPLE_Y, step, &metas));
        WEIR_EACH (const weir_recorded_meta, meta, metas)
            hash = weir_hash_int(weir_hash_int(hash, meta->rank), meta->meta.dims[0]);
    }
    weir_arena_free(&arena);
    return weir_hash_int(hash, count_rows(trace, "SELECT count(*) FROM meta_log"));
}

static void require_as_if_opened_now(weir_trace *trace) {
    weir_trace *fresh = open_trace();
    REQUIRE(digest(trace) == digest(fresh));
    weir_trace_close(fresh);
}

START_TEST(a_refresh_gives_what_opening_again_would) {
    recording runs[2];
    for (int32_t process = 0; process < 2; process++)
        runs[process] = start_recording(
            sample_plan("x", 2), (weir_recorder_params){.process = process, .process_count = 2});
    weir_trace *trace = open_trace();
    const weir_plan *plan = graph_of(trace)->plan;
    weir_db *copy = trace->db;
    weir_random random = {(uint64_t)_i};
    for (int32_t round = 0; round < 25; round++) {
        recording *run = &runs[weir_random_below(&random, 2)];
        run->run.meta = WEIR_META(WEIR_F32, round);
        for (int32_t events = weir_random_below(&random, 200); events > 0; events--)
            simulation_advance(&run->run, INT32_MAX);
        weir_finding finding = WEIR_BLANK_FINDING("straggler");
        finding.summary = "Slow.";
        run->sink->found(run->sink, &finding);
        if (weir_random_below(&random, 2))
            OK(weir_recorder_flush(runs[weir_random_below(&random, 2)].recorder));
        REQUIRE(refresh(trace) && !refresh(trace));
        ck_assert_int_eq(weir_trace_describe(trace)->findings.count, round + 1);
        require_as_if_opened_now(trace);
    }
    REQUIRE(trace->db == copy);
    for (int32_t process = 1; process >= 0; process--) {
        stop_recording(&runs[process]);
        REQUIRE(refresh(trace));
        require_as_if_opened_now(trace);
    }
    REQUIRE(weir_trace_describe(trace)->status == WEIR_RUN_CLOSED && !refresh(trace));
    REQUIRE(graph_of(trace)->plan == plan);
    weir_trace_close(trace);
}

START_TEST(a_refresh_finds_new_graphs_and_late_processes) {
    recording first =
        start_recording(sample_plan("x", 2), (weir_recorder_params){.process_count = 2});
    weir_trace *trace = open_trace(), *again = open_trace();
    CONTAINS(summaries(&weir_trace_describe(trace)->findings), "shard1 is missing");
    REQUIRE(!refresh(trace));
    recording second = start_recording(sample_plan("z", 2),
                                       (weir_recorder_params){.process = 1, .process_count = 2});
    OK(second.sink->add_graph(second.sink, 5, second.plan->job, second.plan));
    for (weir_trace **handle = (weir_trace *[]){trace, again, NULL}; *handle; handle++) {
        REQUIRE(refresh(*handle));
        const weir_trace_contents *contents = weir_trace_describe(*handle);
        REQUIRE(contents->findings.count == 0 && contents->graphs.count == 2);
        ck_assert_str_eq(contents->graphs.at[1].job->name, "z");
    }
    weir_trace_close(again);
    weir_trace_close(trace);
    stop_recording(&second);
    stop_recording(&first);
}

START_TEST(a_refresh_never_slips_into_another_run) {
    recording sample = start_recording(sample_plan("x", 1), (weir_recorder_params){.run_id = 7});
    simulation_run(&sample.run, 2);
    weir_trace *trace = open_trace();
    stop_recording(&sample);
    REQUIRE(unlink(trace_path("")) == 0);
    record_sample(1, 5);
    bool changed;
    FAILS(weir_trace_refresh(trace, &changed), WEIR_IO, "another run");
    REQUIRE(!changed && graph_of(trace)->steps_completed == 2);
    weir_trace_close(trace);
}

START_TEST(only_the_last_steps_are_kept_with_the_metas_that_held_in_them) {
    int32_t processes = 1 + _i;
    recording runs[2];
    for (int32_t process = 0; process < processes; process++)
        runs[process] =
            start_recording(sample_plan("x", 2), (weir_recorder_params){.process = process,
                                                                        .process_count = processes,
                                                                        .last_steps = 5});
    for (int32_t process = processes - 1; process >= 0; process--) {
        for (int64_t step = 0; step < 100; step++) {
            runs[process].run.meta = WEIR_META(WEIR_F32, step / 7);
            simulation_run(&runs[process].run, step + 1);
        }
        stop_recording(&runs[process]);
    }
    SQL_GIVES("SELECT min(step), max(step), count(*) FROM firings", "95|99|40");
    SQL_GIVES("SELECT count(*) FROM tensor_metas WHERE shape = '[' || (step / 7) || ']'", "40");
    SQL_GIVES("SELECT DISTINCT step FROM meta_log ORDER BY 1; SELECT count(*) FROM step_log",
              "91 98 5");
    SQL_GIVES("SELECT min(sequence) FROM collectives", "95");
    weir_trace *trace = open_trace();
    REQUIRE(graph_of(trace)->first_step == 95 && graph_of(trace)->steps_completed == 100);
    REQUIRE(weir_trace_progress(trace, 0)[1].first == (int64_t)3 * 95);
    weir_task_time *times;
    OK(weir_trace_task_times(trace, test_arena(), 0, &times));
    REQUIRE(times[SAMPLE_FUSED].firings == 5 && !times[SAMPLE_FUSED].sampled);
    weir_trace_close(trace);
}

START_TEST(a_trimmed_trace_and_its_reader_stop_growing) {
    recording sample =
        start_recording(sample_plan("x", 1), (weir_recorder_params){.last_steps = 10});
    weir_trace *trace = open_trace();
    int64_t pages[4];
    for (int64_t round = 0; round < WEIR_LENGTH(pages); round++) {
        int64_t steps = 5000 * (round + 1);
        simulation_run(&sample.run, steps);
        do {
            weir_sleep(50 * WEIR_MILLISECOND);
            refresh(trace);
        } while (graph_of(trace)->first_step < steps - 10);
        ck_assert_int_le(count_rows(trace, "SELECT count(*) FROM firing_log"), 6);
        pages[round] = strtoll(sql("PRAGMA page_count"), NULL, 10);
    }
    // Untrimmed, each round would add about 70 pages.
    ck_assert_int_lt(pages[3], pages[0] + 100);
    weir_trace_close(trace);
    stop_recording(&sample);
}

static void hang_with_one_step_kept(void) {
    recording sample =
        start_recording(sample_plan("x", 2), (weir_recorder_params){.last_steps = 1});
    hang_at_step_3(&sample.run);
    for (int64_t first = 0; first < 2; weir_sleep(50 * WEIR_MILLISECOND)) {
        weir_trace *trace = open_trace();
        first = graph_of(trace)->first_step;
        weir_trace_close(trace);
    }
}

START_TEST(calls_that_run_ahead_do_not_trim_the_step_that_hangs) {
    run_and_kill(hang_with_one_step_kept);
    weir_trace_close(open_trace());
    SQL_GIVES("SELECT step, count(*) FROM firings GROUP BY step", "2|8 3|7 4|2 5|2");
}

START_TEST(the_times_of_a_long_trace_come_from_a_sample_of_its_steps) {
    recording sample = start_recording(sample_plan("x", 1), (weir_recorder_params){0});
    int64_t steps = WEIR_MOST_FIRINGS_TIMED / 2, now = weir_now();
    for (int64_t sequence = 0; sequence < 3 * steps; sequence++) {
        weir_firing_event firing = {.step = sequence / 3, .sequence = sequence, .start_ns = now};
        sample.sink->ended(sample.run.lanes[1], &firing, now + (firing.step < steps / 2 ? 10 : 30));
    }
    stop_recording(&sample);
    weir_trace *trace = open_trace();
    weir_task_time *times;
    OK(weir_trace_task_times(trace, test_arena(), 0, &times));
    const weir_task_time *fused = &times[SAMPLE_FUSED];
    REQUIRE(fused->sampled && fused->firings == steps && fused->longest_ns == 30);
    ck_assert_double_eq_tol((double)fused->total_ns / (double)steps, 20, 0.1);
    weir_trace_close(trace);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_refresh_gives_what_opening_again_would, 0, 2);
    tcase_add_test(tests, a_refresh_finds_new_graphs_and_late_processes);
    tcase_add_test(tests, a_refresh_never_slips_into_another_run);
    tcase_add_loop_test(tests, only_the_last_steps_are_kept_with_the_metas_that_held_in_them, 0, 2);
    tcase_add_test(tests, a_trimmed_trace_and_its_reader_stop_growing);
    tcase_add_test(tests, calls_that_run_ahead_do_not_trim_the_step_that_hangs);
    tcase_add_test(tests, the_times_of_a_long_trace_come_from_a_sample_of_its_steps);
}
