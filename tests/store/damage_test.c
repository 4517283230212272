// Files that are not what they should be give an error or a warning, and never a crash or a hang.
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/rings.h"
#include "tests/store/fixture.h"

static weir_error *read_graph(weir_trace *trace, weir_arena *arena, int32_t id) {
    const weir_trace_graph *graph = &weir_trace_describe(trace)->graphs.at[id];
    weir_task_time *times;
    weir_recorded_metas metas;
    WEIR_TRY(weir_trace_task_times(trace, arena, id, &times));
    for (weir_id value = 0; value < graph->job->values.count; value++)
        WEIR_TRY(weir_trace_metas(trace, arena, id, value, 1, &metas));
    return NULL;
}

// `warnings` may be NULL.
static weir_error *read_everything(const char **warnings) {
    weir_trace *trace;
    WEIR_TRY(weir_trace_open(trace_path(""), &trace));
    weir_error *error = NULL;
    for (int32_t id = 0; id < weir_trace_describe(trace)->graphs.count && !error; id++)
        error = read_graph(trace, test_arena(), id);
    if (warnings)
        *warnings = summaries(&weir_trace_describe(trace)->findings);
    weir_trace_close(trace);
    return error;
}

START_TEST(other_files_are_refused) {
    FAILS(read_everything(NULL), WEIR_IO, "run.weir");
    OK(weir_file_write(trace_path(""), &(weir_bytes){(const uint8_t *)"SQLite", 6}, 1));
    FAILS(read_everything(NULL), WEIR_BAD_FILE, "is not a trace");
    REQUIRE(unlink(trace_path("")) == 0);
    SQL_GIVES("CREATE TABLE firings(rank)", "");
    FAILS(read_everything(NULL), WEIR_BAD_FILE, "not a Weir trace");
}

START_TEST(a_newer_format_is_refused_with_both_versions) {
    record_sample(1, 1);
    SQL_GIVES("PRAGMA user_version = 41", "");
    FAILS(read_everything(NULL), WEIR_UNSUPPORTED, "format 41, and this Weir reads up to format 1");
}

static const char *const edits[] = {
    "UPDATE run SET ranks = 4294967297",
    "UPDATE run SET process_count = 2000000000",
    "DELETE FROM run",
    "DELETE FROM processes",
    "UPDATE lanes SET stream = 4294967296 WHERE stream = 0",
    "UPDATE lanes SET rank = -1",
    "UPDATE lanes SET process = 1",
    "UPDATE lanes SET id = id + (1 << 40)",
    "UPDATE firing_log SET s1 = 9223372036854775807",
    "UPDATE firing_log SET d1 = -5",
    "UPDATE meta_log SET shape = '[1,2,3,4,5,6,7,8,9]'",
    "UPDATE meta_log SET shape = '[9223372036854775807,9223372036854775807]'",
    "UPDATE meta_log SET shape = '['",
    "UPDATE graph_protobufs SET protobuf = substr(protobuf, 1, 100)",
    "INSERT INTO findings(protobuf) VALUES (x'ffffffff')",
    ("DROP TABLE notes; CREATE VIEW notes AS WITH RECURSIVE endless(key, value) AS"
     " (SELECT 1, 1 UNION ALL SELECT key + 1, 1 FROM endless) SELECT * FROM endless"),
    "ALTER TABLE run ADD COLUMN costly AS (zeroblob(900000000))",
};

START_TEST(a_wrong_row_or_table_is_an_error) {
    record_sample(2, 2);
    SQL_GIVES(edits[_i], "");
    FAILS(read_everything(NULL), WEIR_BAD_FILE, "");
}

static void hang_in_two_processes(void) {
    for (int32_t process = 0; process < 2; process++) {
        weir_recorder_params params = {.process = process, .process_count = 2, .ring_bytes = 1};
        recording sample = start_recording(sample_plan("x", 2), params);
        hang_at_step_3(&sample.run);
        sample.sink->note(sample.sink, "device", "reference");
    }
}

START_TEST(a_trace_s_triggers_do_not_run_when_it_is_folded) {
    run_and_kill(hang_in_two_processes);
    SQL_GIVES("CREATE TRIGGER trap AFTER INSERT ON firing_log BEGIN DELETE FROM graph_ops; END",
              "");
    OK(read_everything(NULL));
    SQL_GIVES("SELECT count(*) FROM ops; SELECT count(*) FROM firings", "4 35");
}

START_TEST(side_files_that_are_links_or_pipes_are_not_followed) {
    run_and_kill(hang_in_two_processes);
    REQUIRE(unlink(trace_path("-rings")) == 0 && mkfifo(trace_path("-rings"), 0600) == 0);
    REQUIRE(rename(trace_path("-shard1"), scratch_path("elsewhere")) == 0);
    REQUIRE(symlink(scratch_path("elsewhere"), trace_path("-shard1")) == 0);
    const char *warnings = NULL;
    OK(read_everything(&warnings));
    CONTAINS(warnings, "cannot read run.weir-rings");
    CONTAINS(warnings, "run.weir-shard1 is missing");
}

static const char *const computed[] = {
    "CREATE INDEX added ON firing_log(zeroblob(key))",
    "CREATE INDEX added ON firing_log(key)WHERE zeroblob(key)",
    "CREATE TABLE added(a, b AS (zeroblob(a)))",
    "CREATE VIRTUAL TABLE added USING dbstat",
    ("CREATE TABLE pragma_index_xinfo(cid); CREATE INDEX added ON notes(length(value));"
     "PRAGMA writable_schema = ON; UPDATE sqlite_master SET type = 'INDEX' WHERE name = 'added'"),
};

START_TEST(an_addition_that_would_be_computed_is_refused) {
    run_and_kill(hang_in_two_processes);
    SQL_GIVES(computed[_i], "");
    FAILS(read_everything(NULL), WEIR_BAD_FILE, "`added`, which was added to the trace");
    REQUIRE(access(trace_path("-rings"), F_OK) == 0);
}

START_TEST(plain_additions_are_kept) {
    run_and_kill(hang_in_two_processes);
    SQL_GIVES("CREATE TABLE \"my 'notes'\"(a UNIQUE, b); CREATE INDEX elsewhere ON notes(value);"
              "ANALYZE",
              "");
    OK(read_everything(NULL));
    SQL_GIVES("SELECT count(*) FROM firings; SELECT count(*) FROM notes INDEXED BY elsewhere",
              "35 1");
}

static const char *const files_of_sqlite[] = {"-wal", "-shm", "-journal"};

START_TEST(no_other_file_is_written_through_a_side_file) {
    const char *side = trace_path(files_of_sqlite[_i / 3]), *other = scratch_path("other");
    weir_bytes before = {(const uint8_t *)"the user's own", 14}, after;
    run_and_kill(hang_in_two_processes);
    OK(weir_file_write(other, &before, 1));
    unlink(side);
    REQUIRE((_i % 3 == 0   ? link(other, side)
             : _i % 3 == 1 ? symlink(other, side)
                           : mkfifo(side, 0600)) == 0);
    if (_i == 6)
        FAILS(read_everything(NULL), WEIR_IO, "another program is changing it");
    else if (_i % 3 == 0)
        OK(read_everything(NULL));
    else
        FAILS(read_everything(NULL), WEIR_BAD_FILE, "is a link or not a regular file");
    OK(weir_file_read(test_arena(), other, &after));
    ck_assert_str_eq((const char *)after.data, (const char *)before.data);
}

START_TEST(rings_that_are_cut_short_are_a_warning_and_are_kept) {
    run_and_kill(hang_in_two_processes);
    REQUIRE(truncate(trace_path("-rings"), 3 * WEIR_RING_UNIT - 1) == 0);
    const char *warnings = NULL;
    OK(read_everything(&warnings));
    CONTAINS(warnings, "run.weir-rings: it is cut short");
    REQUIRE(access(trace_path("-rings"), F_OK) == 0);
}

// Most of a file is padding, so it picks among the bytes that are not zero.
static void damage(weir_random *random, weir_bytes file) {
    uint8_t *bytes = (uint8_t *)file.data;
    for (int32_t flips = 1 + weir_random_below(random, 8); flips > 0;) {
        int32_t at = weir_random_below(random, (int32_t)file.size - 8);
        if (bytes[at]) {
            bytes[at + weir_random_below(random, 8)] = (uint8_t)weir_random_next(random);
            flips--;
        }
    }
}

static void write_plainly(const char *path, weir_bytes bytes) {
    FILE *file = fopen(path, "w");
    REQUIRE(file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size && fclose(file) == 0);
}

START_TEST(random_damage_is_survived) {
    static const char *const suffixes[] = {"", "-rings", "-shard1", "-shard1-rings"};
    weir_bytes originals[WEIR_LENGTH(suffixes)];
    run_and_kill(hang_in_two_processes);
    // Empties the logs into the databases.
    SQL_GIVES(weir_arena_printf(test_arena(), "ATTACH '%s' AS shard; SELECT process FROM shard.run",
                                trace_path("-shard1")),
              "1");
    for (int32_t i = 0; i < WEIR_LENGTH(suffixes); i++)
        OK(weir_file_read(test_arena(), trace_path(suffixes[i]), &originals[i]));

    weir_random random = {(uint64_t)_i};
    int32_t noticed = 0;
    for (int32_t round = 0; round < 40; round++) {
        weir_arena arena = {0};
        weir_bytes damaged = originals[_i];
        REQUIRE(damaged.data = weir_arena_copy(&arena, damaged.data, damaged.size, 1));
        damage(&random, damaged);
        for (int32_t i = 0; i < WEIR_LENGTH(suffixes); i++)
            write_plainly(trace_path(suffixes[i]), i == _i ? damaged : originals[i]);
        weir_arena_free(&arena);
        const char *warnings = "";
        weir_error *error = read_everything(&warnings);
        noticed += error || *warnings;
        weir_error_free(error);
        unlink(trace_path("-wal"));
    }
    ck_assert_int_gt(noticed, 5);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, other_files_are_refused);
    tcase_add_test(tests, a_newer_format_is_refused_with_both_versions);
    tcase_add_loop_test(tests, a_wrong_row_or_table_is_an_error, 0, WEIR_LENGTH(edits));
    tcase_add_test(tests, a_trace_s_triggers_do_not_run_when_it_is_folded);
    tcase_add_test(tests, side_files_that_are_links_or_pipes_are_not_followed);
    tcase_add_loop_test(tests, an_addition_that_would_be_computed_is_refused, 0,
                        WEIR_LENGTH(computed));
    tcase_add_test(tests, plain_additions_are_kept);
    tcase_add_loop_test(tests, no_other_file_is_written_through_a_side_file, 0,
                        3 * WEIR_LENGTH(files_of_sqlite));
    tcase_add_test(tests, rings_that_are_cut_short_are_a_warning_and_are_kept);
    tcase_add_loop_test(tests, random_damage_is_survived, 0, 4);
}
