#include <unistd.h>

#include "core/base/clock.h"
#include "store/sql.h"
#include "tests/store/fixture.h"

#define ENDLESS "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "

typedef struct {
    weir_trace *trace;
    weir_sql *sql;
} session;

static session start(weir_trace *trace) {
    session self = {trace};
    OK(weir_sql_open(trace, &self.sql));
    return self;
}

static void stop(session *self) {
    weir_sql_close(self->sql);
    weir_trace_close(self->trace);
}

static weir_error *attempt(session *self, const char *statement, const atomic_bool *cancel) {
    weir_sql_result result;
    return weir_sql_run(self->sql, test_arena(), statement, 3, cancel, &result);
}

static const char *ask(session *self, const char *statement) {
    weir_sql_result result;
    OK(weir_sql_run(self->sql, test_arena(), statement, 3, NULL, &result));
    REQUIRE(result.values.count == result.row_count * result.columns.count);
    weir_text text = {0};
    WEIR_EACH (const weir_sql_value, value, result.values)
        weir_text_printf(&text, "%s,", value->text);
    weir_text_printf(&text, "%s", result.truncated ? "..." : "");
    return weir_text_finish(&text, test_arena());
}

START_TEST(it_reads_the_public_tables_up_to_a_limit) {
    record_sample(2, 3);
    session self = start(open_trace());
    ck_assert_str_eq(ask(&self, "SELECT count(*), 0.5, NULL, x'0102' FROM firings; -- all"),
                     "24,0.5,,2 bytes,");
    ck_assert_str_eq(ask(&self, "SELECT DISTINCT step FROM tensor_metas"), "0,1,2,");
    ck_assert_str_eq(ask(&self, ENDLESS "SELECT i FROM n"), "1,2,3,...");
    ck_assert_str_eq(ask(&self, "SELECT DISTINCT value FROM tensor_metas, json_each(shape)"),
                     "4,8,");
    CONTAINS(ask(&self, "PRAGMA table_info(firings)"), "job");
    ck_assert_uint_eq(strlen(ask(&self, "SELECT hex(zeroblob(9999))")), WEIR_SQL_LONGEST_TEXT + 1);
    FAILS(attempt(&self, "SELECT nonsense FROM ops", NULL), WEIR_INVALID,
          "no such column: nonsense");
    FAILS(attempt(&self, " -- nothing", NULL), WEIR_INVALID, "no statement");
    FAILS(attempt(&self, "SELECT 1; SELECT 2", NULL), WEIR_INVALID, "one statement");
    stop(&self);
}

// The copy of a live run can be written to, so only the rules protect it.
START_TEST(it_follows_a_live_run_and_changes_nothing) {
    recording sample = start_recording(sample_plan("x", 1), (weir_recorder_params){0});
    session self = start(open_trace());
    const char *other = scratch_path("other");
    const char *const writes[] = {
        "DELETE FROM firing_log",
        "DROP VIEW firings",
        "CREATE TEMP TABLE t(a)",
        "UPDATE sqlite_master SET sql = ''",
        "PRAGMA user_version = 9",
        "BEGIN",
        "SELECT 1; PRAGMA query_only = 1",
        weir_arena_printf(test_arena(), "ATTACH '%s' AS other", other),
        weir_arena_printf(test_arena(), "VACUUM INTO '%s'", other),
        "SELECT load_extension('other')",
    };
    for (int32_t i = 0; i < WEIR_LENGTH(writes); i++) {
        simulation_run(&sample.run, i + 1);
        FAILS(attempt(&self, writes[i], NULL), WEIR_INVALID, "");
        ck_assert_str_eq(ask(&self, "SELECT count(*) / 4 FROM firings"),
                         weir_label_printf("%d,", i + 1).chars);
    }
    simulation_run(&sample.run, 20);
    stop_recording(&sample);
    ck_assert_str_eq(ask(&self, "SELECT count(*) FROM firings"), "80,");
    ck_assert_str_eq(folder_listing(), "run.weir");
    stop(&self);
}

START_TEST(the_views_of_the_file_never_run) {
    record_sample(1, 1);
    SQL_GIVES("DROP VIEW ops; CREATE VIEW ops AS " ENDLESS "SELECT i FROM n;"
              "CREATE VIEW theirs AS SELECT 1; CREATE TABLE mine AS SELECT 7",
              "");
    session self = start(open_trace());
    ck_assert_str_eq(ask(&self, "SELECT count(*) FROM ops"), "4,");
    ck_assert_str_eq(ask(&self, "SELECT * FROM mine"), "7,");
    FAILS(attempt(&self, "SELECT * FROM theirs", NULL), WEIR_INVALID, "prohibited");
    stop(&self);
}

START_TEST(a_job_in_memory_has_tables_too) {
    weir_plan *plan = sample_plan("x", 2);
    weir_finding finding = WEIR_BLANK_FINDING("straggler");
    finding.summary = "Slow.";
    weir_trace *trace;
    OK(weir_trace_of_graph((weir_job *)plan->job, plan, &(weir_findings){&finding, 1}, &trace));
    session self = start(trace);
    ck_assert_str_eq(ask(&self, "SELECT count(*), (SELECT count(*) FROM firings),"
                                " (SELECT summary FROM findings) FROM tasks"),
                     "8,0,Slow.,");
    stop(&self);
}

static void *cancel_soon(void *flag) {
    weir_sleep(20 * WEIR_MILLISECOND);
    atomic_store((atomic_bool *)flag, true);
    return NULL;
}

START_TEST(another_thread_can_cancel_a_query) {
    record_sample(1, 1);
    session self = start(open_trace());
    atomic_bool cancel = false;
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, cancel_soon, &cancel) == 0);
    FAILS(attempt(&self, ENDLESS "SELECT count(*) FROM n", &cancel), WEIR_CANCELLED, "cancelled");
    pthread_join(thread, NULL);
    ck_assert_str_eq(ask(&self, "SELECT count(*) FROM firings"), "4,");
    stop(&self);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, it_reads_the_public_tables_up_to_a_limit);
    tcase_add_test(tests, it_follows_a_live_run_and_changes_nothing);
    tcase_add_test(tests, the_views_of_the_file_never_run);
    tcase_add_test(tests, a_job_in_memory_has_tables_too);
    tcase_add_test(tests, another_thread_can_cancel_a_query);
}
