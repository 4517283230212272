// Values of traces that were trimmed, killed or damaged.
#include <signal.h>
#include <sqlite3.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/diagnose.h"
#include "tests/values/fixture.h"

static int64_t run_sql(const char *path, const char *sql) {
    sqlite3 *db = NULL;
    sqlite3_stmt *query = NULL;
    REQUIRE(sqlite3_open(path, &db) == SQLITE_OK &&
            sqlite3_prepare_v2(db, sql, -1, &query, NULL) == SQLITE_OK);
    int status = sqlite3_step(query);
    REQUIRE(status == SQLITE_ROW || status == SQLITE_DONE);
    int64_t result = status == SQLITE_ROW ? sqlite3_column_int64(query, 0) : sqlite3_changes(db);
    sqlite3_finalize(query);
    sqlite3_close(db);
    return result;
}

typedef struct {
    weir_trace *trace;
    weir_rerun *rerun;
} opened;

static opened open_both(const char *path) {
    opened both = {0};
    OK(weir_trace_open(path, &both.trace));
    OK(weir_rerun_open(both.trace, &both.rerun));
    return both;
}

static void close_both(opened both) {
    weir_rerun_close(both.rerun);
    weir_trace_close(both.trace);
}

static weir_fetched get(opened both, int64_t step, const char *name) {
    return fetch(both.rerun, 0, step, whole(both.trace, 0, name));
}

START_TEST(a_trimmed_trace_keeps_a_snapshot_to_start_from) {
    const char *path = scratch_path("last.weir");
    gpt_run run = {1, 1, 2, .steps = 100, .watched_step = 96};
    OK(weir_launch(&(weir_context_params){"reference", path, .ranks = 2, .record = "values",
                                          .snapshot_every = 7, .trace_last = 4},
                   train_gpt, &run));
    ck_assert_int_eq(run_sql(path, "SELECT min(step) FROM tensor_stats"), 96);
    ck_assert_int_eq(run_sql(path, "SELECT min(step) FROM call_log"), 91);
    // Only the masks, which never change, and what describes the graph are older.
    ck_assert_int_eq(run_sql(path, "SELECT min(step) FROM kept_log WHERE step > 0"), 91);
    opened both = open_both(path);
    expect_bits(get(both, 96, "logits"), run.logits, sizeof run.logits);
    weir_value_request loss = whole(both.trace, 0, "loss");
    FAILS(weir_rerun_fetch(both.rerun, test_arena(), 0, 95, &loss, 1, &(weir_fetched){0}),
          WEIR_INVALID, "steps 96 to 99");
    close_both(both);
}
END_TEST

static weir_error *infer_same(const weir_custom_op *op, const weir_meta *inputs,
                              weir_meta *outputs) {
    (void)op;
    *outputs = *inputs;
    return NULL;
}

static weir_error *copy_or_die(const weir_custom_op *op, const weir_custom_call *call) {
    if (call->step == *(const int64_t *)op->data)
        raise(SIGKILL);
    memcpy(weir_piece_data(call->outputs[0]), weir_piece_data(call->inputs[0]), sizeof(float));
    return NULL;
}

// Rank 0 doubles `w` each step and sends it to rank 1, whose op ends the process at the step given.
static weir_error *double_until(weir_context *context, void *data) {
    weir_graph *graph = NULL;
    weir_tensor *w = NULL, *x = NULL, *output = NULL;
    OK(weir_register_op(context,
                        &(weir_op_definition){"fragile", 1, 1, .data = data, .infer = infer_same,
                                              .kernel = copy_or_die}));
    OK(weir_graph_create(context, "double", &graph));
    OK(weir_graph_variable(
        graph, "w",
        tensor_of(context, WEIR_META(WEIR_F32, 1), &(weir_distribution){WEIR_ON(0)}, &(float){1}),
        &w));
    weir_tensor *twice = apply(graph, "twice", "add", w, w);
    apply(graph, "update", "assign", w, twice);
    OK(weir_to_global(graph, twice, &(weir_distribution){WEIR_ON(1)}, &x));
    x = apply(graph, "copied", "fragile", apply(graph, "square", "mul", x, x), NULL);
    OK(weir_graph_output(graph, "y", apply(graph, "last", "relu", x, NULL)));
    OK(weir_graph_compile(graph, NULL));
    for (int32_t step = 0; step < 12; step++)
        WEIR_TRY(weir_graph_call(graph, NULL, 0, &output, 1));
    return NULL;
}

static weir_context_params doubling(const char *path) {
    return (weir_context_params){"reference", path, .ranks = 2, .record = "values",
                                 .snapshot_every = 4};
}

START_TEST(the_step_that_was_killed_comes_back_as_far_as_it_got) {
    weir_context_params params = doubling(scratch_path("killed.weir"));
    pid_t child = fork();
    if (child == 0)
        _exit(weir_launch(&params, double_until, &(int64_t){6}) != NULL);
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
    opened both = open_both(params.trace);
    expect_bits(get(both, 6, "square"), &(float){16384}, sizeof(float));
    weir_fetched never = get(both, 6, "last");
    ck_assert_int_eq(never.fidelity, WEIR_MISSING);
    CONTAINS(never.note, "rank 1 did not get that far");
    expect_bits(get(both, 5, "last"), &(float){4096}, sizeof(float));
    close_both(both);
}
END_TEST

START_TEST(damage_is_never_passed_off_as_a_value) {
    weir_context_params params = doubling(scratch_path("damaged.weir"));
    OK(weir_launch(&params, double_until, &(int64_t){-1}));
    ck_assert_int_eq(run_sql(params.trace,
                             "UPDATE kept_log SET bytes = x'00004040' WHERE kind = 0 AND step = 4"),
                     1);
    ck_assert_int_eq(
        run_sql(params.trace, "UPDATE kept_log SET bytes = x'00' WHERE kind = 0 AND step = 8"), 1);
    ck_assert_int_eq(run_sql(params.trace, "UPDATE stats_log SET task = 9999 WHERE step = 1 AND "
                                           "task = (SELECT max(task) FROM stats_log)"),
                     1);
    opened both = open_both(params.trace);
    weir_value_request twice = whole(both.trace, 0, "twice");
    ck_assert_int_eq(get(both, 5, "twice").fidelity, WEIR_APPROXIMATE);
    ck_assert_int_eq(get(both, 4, "w").fidelity, WEIR_APPROXIMATE);
    FAILS(weir_rerun_fetch(both.rerun, test_arena(), 0, 9, &twice, 1, &(weir_fetched){0}),
          WEIR_BAD_FILE, "lacks part of `w`");
    FAILS(weir_rerun_fetch(both.rerun, test_arena(), 0, 1, &twice, 1, &(weir_fetched){0}),
          WEIR_BAD_FILE, "damaged");
    expect_bits(get(both, 3, "twice"), &(float){16}, sizeof(float));
    close_both(both);
}
END_TEST

// A race cannot be had on demand, so this changes the checksum as one would.
START_TEST(a_tensor_that_changes_on_its_way_is_a_race) {
    weir_context_params params = doubling(scratch_path("race.weir"));
    weir_diagnosis diagnosis;
    OK(weir_launch(&params, double_until, &(int64_t){-1}));
    ck_assert_int_eq(run_sql(params.trace, "UPDATE stats_log SET checksum = 1 WHERE step = 7 AND "
                                           "task IN (SELECT id FROM tasks WHERE kind = 'receive')"),
                     1);
    opened both = open_both(params.trace);
    OK(weir_diagnose(both.trace, test_arena(), &diagnosis));
    REQUIRE(diagnosis.findings.count == 1);
    ck_assert_str_eq(diagnosis.findings.at[0].kind, "buffer-reuse-race");
    CONTAINS(diagnosis.findings.at[0].summary,
             "Step 7, micro-batch 0: `twice` was overwritten on rank 0");
    close_both(both);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_trimmed_trace_keeps_a_snapshot_to_start_from);
    tcase_add_test(tests, the_step_that_was_killed_comes_back_as_far_as_it_got);
    tcase_add_test(tests, damage_is_never_passed_off_as_a_value);
    tcase_add_test(tests, a_tensor_that_changes_on_its_way_is_a_race);
}
