// What a user's SQL, and the reader, see of a closed trace.
#include "tests/store/fixture.h"

START_TEST(the_graph_is_in_the_public_tables) {
    record_sample(2, 1);
    SQL_GIVES("PRAGMA application_id; PRAGMA user_version; PRAGMA journal_mode",
              "1466263922 1 delete");
    SQL_GIVES("SELECT id, name, length(protobuf) > 0 FROM jobs", "0|x|1");
    SQL_GIVES("SELECT id, name, device, ranks FROM plans", "0|x|reference|2");
    SQL_GIVES("SELECT job, name, type, scope, source FROM ops WHERE type = 'relu'",
              "x|hidden|relu|net|model.c:11");
    SQL_GIVES("SELECT id, device, ranks, mesh FROM placements", "0|reference|[]|[1]");
    SQL_GIVES("SELECT id, plan, rank, name, kind, stream, op FROM tasks WHERE id IN (0, 6)",
              "0|x|0|call|call|caller|NULL 6|x|1|fused|compute|compute|hidden");
    SQL_GIVES("SELECT id, plan, rank, slots, tensor, producer FROM registers WHERE id IN (3, 4)",
              "3|x|0|1|w|NULL 4|x|1|128|x|4");
    ck_assert_str_eq(folder_listing(), "run.weir");
}

START_TEST(firings_have_their_task_step_and_times) {
    record_sample(2, 5);
    SQL_GIVES("SELECT count(*), count(DISTINCT task || '/' || step), min(end_ns >= start_ns)"
              " FROM firings",
              "40|40|1");
    SQL_GIVES("SELECT name, task_name, f.rank, micro_batch FROM firings f JOIN tasks t"
              " ON t.id = f.task WHERE step = 4 AND f.rank = 1 ORDER BY start_ns",
              "call|call|1|0 input|input|1|0 fused|fused|1|0 reduce|reduce|1|0");

    weir_trace *trace = open_trace();
    const weir_trace_contents *contents = weir_trace_describe(trace);
    REQUIRE(contents->status == WEIR_RUN_CLOSED && contents->rank_count == 2);
    REQUIRE(contents->graphs.count == 1 && contents->findings.count == 0);
    REQUIRE(contents->graphs.at[0].steps_begun == 5 && contents->graphs.at[0].steps_completed == 5);
    weir_recorded_firings firings;
    OK(weir_trace_firings(trace, test_arena(), 0, 3, 13, INT64_MAX, &firings));
    REQUIRE(firings.count == 2 && firings.at[0].sequence == 13);
    SQL_GIVES("SELECT start_ns, end_ns FROM firings WHERE task = 6 AND step = 4",
              weir_arena_printf(test_arena(), "%lld|%lld", (long long)firings.at[0].start_ns,
                                (long long)firings.at[0].end_ns));
    weir_task_time *times;
    OK(weir_trace_task_times(trace, test_arena(), 0, &times));
    SQL_GIVES("SELECT count(*), sum(end_ns - start_ns), max(end_ns - start_ns) FROM firings"
              " WHERE task = 6",
              weir_arena_printf(test_arena(), "%lld|%lld|%lld", (long long)times[6].firings,
                                (long long)times[6].total_ns, (long long)times[6].longest_ns));
    FAILS(weir_trace_firings(trace, test_arena(), 0, 4, 0, 1, &firings), WEIR_INVALID, "stream 4");
    FAILS(weir_trace_firings(trace, test_arena(), 1, 0, 0, 1, &firings), WEIR_INVALID, "graph 1");
    weir_trace_close(trace);
}

START_TEST(a_meta_holds_until_it_changes) {
    recording sample = start_recording(sample_plan("x", 1), (weir_recorder_params){0});
    simulation_run(&sample.run, 2);
    sample.sink->saw_meta(
        sample.run.lanes[0],
        &(weir_meta_event){SAMPLE_X, 0, 2, WEIR_SCALAR(WEIR_F64), "reference:self", "B", true});
    sample.run.meta = WEIR_META(WEIR_F32, 3, 2, 5);
    simulation_run(&sample.run, 4);
    stop_recording(&sample);

    SQL_GIVES("SELECT step, count(*) FROM tensor_metas WHERE NOT rejected GROUP BY step",
              "0|4 1|4 2|4 3|4");
    SQL_GIVES("SELECT * FROM tensor_metas WHERE tensor = 'hidden' AND step IN (1, 3)",
              "x|0|1|0|hidden|[4,8]|f32|reference:self|B|16|128|1|0 "
              "x|0|3|0|hidden|[3,2,5]|f32|reference:self|B|24|120|1|0");
    SQL_GIVES("SELECT step, shape, header_bytes, body_bytes FROM tensor_metas WHERE rejected",
              "2|[]|0|8");

    weir_trace *trace = open_trace();
    weir_recorded_metas metas;
    OK(weir_trace_metas(trace, test_arena(), 0, SAMPLE_X, 2, &metas));
    REQUIRE(metas.count == 2 && metas.at[0].rejected && !metas.at[1].rejected);
    ck_assert_str_eq(weir_meta_label(&metas.at[0].meta).chars, "f64 []");
    ck_assert_str_eq(weir_meta_label(&metas.at[1].meta).chars, "f32 [3,2,5]");
    ck_assert_str_eq(metas.at[1].placement, "reference:self");
    OK(weir_trace_metas(trace, test_arena(), 0, SAMPLE_HIDDEN, 1, &metas));
    REQUIRE(metas.count == 1 && metas.at[0].derived && metas.at[0].meta.ndim == 2);
    OK(weir_trace_metas(trace, test_arena(), 0, SAMPLE_X, 4, &metas));
    REQUIRE(metas.count == 0);
    weir_trace_close(trace);
}

START_TEST(what_did_not_end_shows_as_such) {
    recording sample = start_recording(sample_plan("x", 2), (weir_recorder_params){0});
    hang_at_step_3(&sample.run);
    stop_recording(&sample);
    SQL_GIVES("SELECT rank, task_name, step FROM firings WHERE end_ns IS NULL",
              "0|reduce|3 1|fused|3");
    SQL_GIVES("SELECT rank FROM tensor_metas WHERE tensor = 'y' AND step = 3", "0");
    SQL_GIVES("SELECT rank, group_name, sequence, type, shapes, dtype, state, source,"
              " entered_ns > 0, done_ns > 0 FROM collectives WHERE sequence >= 2 AND rank = 0",
              "0|0-1|2|all_reduce|[[4,8]]|f32|completed|model.c:12|1|1 "
              "0|0-1|3|all_reduce|[[4,8]]|f32|started|model.c:12|1|NULL");
    weir_trace *trace = open_trace();
    const weir_trace_graph *graph = &weir_trace_describe(trace)->graphs.at[0];
    REQUIRE(graph->steps_begun == 6 && graph->steps_completed == 3);
    weir_trace_close(trace);
}

START_TEST(a_transfer_has_a_direction) {
    weir_plan *plan = sample_plan("x", 2);
    plan->tasks.at[SAMPLE_REDUCE].kind = WEIR_TASK_RECEIVE;
    plan->tasks.at[SAMPLE_TASKS + SAMPLE_REDUCE].kind = WEIR_TASK_SEND;
    recording sample = start_recording(plan, (weir_recorder_params){0});
    simulation_run(&sample.run, 1);
    stop_recording(&sample);
    SQL_GIVES("SELECT rank, group_name, sequence, type FROM collectives",
              "0|1->0|0|recv 1|1->0|0|send");
}

// A scan in an inner loop, or an index built for one query, would make it quadratic or wasteful.
START_TEST(one_step_of_a_view_is_found_by_keys_alone) {
    record_sample(1, 1);
    const char *views[] = {"firings", "tensor_metas", "collectives"};
    const char *plan = sql(weir_arena_printf(
        test_arena(), "EXPLAIN QUERY PLAN SELECT * FROM %s WHERE step = 7", views[_i]));
    CONTAINS(plan, "graph=? AND step=?");
    REQUIRE(!strstr(plan, "AUTOMATIC") && !strstr(plan, "TEMP B-TREE"));
    REQUIRE(!strstr(plan, "SCAN f") && !strstr(plan, "SCAN y") && !strstr(plan, "SCAN x"));
}

START_TEST(one_tensor_is_found_by_its_name) {
    record_sample(1, 1);
    CONTAINS(sql("EXPLAIN QUERY PLAN SELECT * FROM tensor_metas WHERE tensor = 'y'"),
             "SEARCH v USING COVERING INDEX value_names");
}

START_TEST(names_stay_text) {
    const char *name = "x'); DROP TABLE firing_log; --\n\"%s\" \xe2\x82\xac";
    const char *path = scratch_path("file:a?b#c%41 '.weir");
    recording sample = start_recording(sample_plan(name, 1), (weir_recorder_params){path});
    simulation_run(&sample.run, 1);
    weir_finding finding = WEIR_BLANK_FINDING(name);
    finding.summary = finding.op = name;
    sample.sink->found(sample.sink, &finding);
    sample.sink->note(sample.sink, name, "first");
    sample.sink->note(sample.sink, name, name);
    stop_recording(&sample);

    weir_trace *trace;
    OK(weir_trace_open(path, &trace));
    ck_assert_str_eq(weir_trace_note(trace, name), name);
    REQUIRE(!weir_trace_note(trace, "other"));
    ck_assert_str_eq(weir_trace_describe(trace)->findings.at[0].op, name);
    weir_trace_close(trace);
    copy_file(path, trace_path(""));
    SQL_GIVES("SELECT tensor FROM tensor_metas WHERE tensor = job", name);
    SQL_GIVES("SELECT summary FROM findings WHERE step IS NULL AND kind = op", name);
}

START_TEST(several_graphs_keep_their_own_ids) {
    recording train = start_recording(sample_plan("train", 1), (weir_recorder_params){0});
    weir_plan *plan = sample_plan("test", 1);
    OK(train.sink->add_graph(train.sink, UINT64_MAX, plan->job, plan));
    OK(train.sink->add_graph(train.sink, 5, plan->job, NULL));
    FAILS(train.sink->add_graph(train.sink, 5, plan->job, plan), WEIR_INVALID, "has the key");
    simulation test = simulation_start(plan, UINT64_MAX, &train.sink, 1);
    simulation_run(&train.run, 3);
    simulation_run(&test, 2);
    simulation_stop(&test);
    stop_recording(&train);
    destroy_plan(plan);
    SQL_GIVES("SELECT job, min(task), count(*) FROM firings JOIN tasks ON id = task AND plan = job"
              " GROUP BY job",
              "test|4|8 train|0|12");
    SQL_GIVES("SELECT count(*) FROM jobs; SELECT count(*) FROM plans", "3 2");
    weir_trace *trace = open_trace();
    const weir_trace_graph *graphs = weir_trace_describe(trace)->graphs.at;
    REQUIRE(graphs[1].steps_completed == 2 && !graphs[2].plan && graphs[2].steps_begun == 0);
    weir_trace_close(trace);
}

START_TEST(a_graph_alone_is_a_trace_of_no_run) {
    weir_plan *plan = sample_plan("x", 2);
    weir_finding finding = WEIR_BLANK_FINDING("invalid-plan");
    finding.summary = "Wrong.";
    weir_trace *trace;
    OK(weir_trace_of_graph((weir_job *)plan->job, plan, &(weir_findings){&finding, 1}, &trace));
    const weir_trace_contents *contents = weir_trace_describe(trace);
    REQUIRE(contents->status == WEIR_RUN_NONE && contents->rank_count == 2);
    ck_assert_str_eq(summaries(&contents->findings), "Wrong.\n");
    weir_recorded_firings firings;
    weir_recorded_metas metas;
    weir_task_time *times;
    OK(weir_trace_firings(trace, test_arena(), 0, 1, 0, 10, &firings));
    OK(weir_trace_metas(trace, test_arena(), 0, SAMPLE_X, 0, &metas));
    OK(weir_trace_task_times(trace, test_arena(), 0, &times));
    REQUIRE(firings.count == 0 && metas.count == 0 && times[0].firings == 0);
    OK(weir_trace_set_note(trace, "no_plan", "because"));
    ck_assert_str_eq(weir_trace_note(trace, "no_plan"), "because");
    weir_trace_close(trace);
}

START_TEST(a_task_that_fires_twice_a_step_has_a_row_for_each_micro_batch) {
    recording run = start_recording(pipeline_plan(), (weir_recorder_params){0});
    simulation_run(&run.run, 9);
    stop_recording(&run);
    SQL_GIVES(
        "SELECT task_name, micro_batch FROM firings WHERE step = 8 AND rank = 1 ORDER BY start_ns",
        "receive|0 receive|1 back|0 back|1");
    SQL_GIVES("SELECT type, sequence, micro_batch FROM collectives WHERE step = 8 ORDER BY rank, "
              "sequence",
              "send|16|0 send|17|1 recv|16|0 recv|17|1");
    SQL_GIVES("SELECT DISTINCT pass FROM ops; SELECT DISTINCT grain FROM registers", "forward 1");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_task_that_fires_twice_a_step_has_a_row_for_each_micro_batch);
    tcase_add_test(tests, the_graph_is_in_the_public_tables);
    tcase_add_test(tests, firings_have_their_task_step_and_times);
    tcase_add_test(tests, a_meta_holds_until_it_changes);
    tcase_add_test(tests, what_did_not_end_shows_as_such);
    tcase_add_test(tests, a_transfer_has_a_direction);
    tcase_add_loop_test(tests, one_step_of_a_view_is_found_by_keys_alone, 0, 3);
    tcase_add_test(tests, one_tensor_is_found_by_its_name);
    tcase_add_test(tests, names_stay_text);
    tcase_add_test(tests, several_graphs_keep_their_own_ids);
    tcase_add_test(tests, a_graph_alone_is_a_trace_of_no_run);
}
