// Real dumps, and what may happen to their files.
#include <json-c/json.h>
#include <unistd.h>

#include "analysis/collectives/grid.h"
#include "core/base/hash.h"
#include "tests/formats/foreign/fixture.h"

#define DDP "ddp_short_input"

static const char *data_path(const char *name) {
    return source_path(weir_label_printf("tests/formats/flight/data/%s", name).chars);
}

static const char *const cases[][2] = {
    {DDP, "uneven-input 1"},
    {"healthy_grid", ""},
    {"last_rank_dead", "dead-rank 3"},
    {"middle_rank_dead", "dead-rank 2"},
    {"pair_skips", "skipped-collective 0"},
    {"short_input", "uneven-input 2"},
    {"stuck_at_first_step", "stuck-rank 2"},
    {"stuck_in_small_buffer", "stuck-rank 6"},
    {"three_groups", "collective-order 0"},
    {"timed_out", "stuck-rank 4"},
    {"two_stuck", "stuck-rank 1; stuck-rank 5"},
};

START_TEST(real_runs_get_their_culprits) {
    weir_diagnosis found = diagnosed(data_path(cases[_i][0]));
    ck_assert_str_eq(verdicts(&found.findings), cases[_i][1]);
}
END_TEST

START_TEST(a_finding_has_the_users_line_and_the_waits) {
    weir_finding found = diagnosed(data_path(DDP)).findings.at[0];
    ck_assert_str_eq(found.expected, "all_reduce of f32 [676] at train.py:88");
    ck_assert_str_eq(found.source, "train.py:90");
    ck_assert_str_eq(found.group, "0");
    ck_assert_int_eq(found.sequence, 11);
    CONTAINS(found.waits.at[0].text, "Ranks 0, 2 and 3 wait for rank 1 in collective 11");
}
END_TEST

START_TEST(the_grid_marks_the_bad_cell_and_folds_ranks) {
    weir_trace *trace = inspected(data_path(DDP));
    weir_collectives table;
    weir_grid grid;
    OK(weir_trace_collectives(trace, test_arena(), WEIR_LAST_STEPS, 0, &table));
    OK(weir_grid_build(test_arena(), &table, &grid));
    REQUIRE(grid.columns.count == 11 && grid.bad_column == 10 && grid.bad_rank == 1);
    ck_assert_int_eq(grid.columns.at[10].field, WEIR_DIFFERS_IN_TYPE);
    REQUIRE(grid.folds.count == 2 && grid.ranks[1].fold == 0 && grid.folds.at[1].ranks.count == 3);
    ck_assert_int_eq(weir_grid_cell_at(&grid, 1, 10).state, WEIR_CELL_ODD);
    ck_assert_int_eq(weir_grid_cell_at(&grid, 2, 10).state, WEIR_CELL_WAITING);
    ck_assert_int_eq(weir_grid_cell_at(&grid, 2, 9).state, WEIR_CELL_DONE);
    weir_trace_close(trace);
}
END_TEST

static weir_bytes ddp_dump(int32_t rank) {
    return contents_of(data_path(weir_label_printf(DDP "/trace_rank_%d", rank).chars));
}

// The pattern has %d once or twice, for the rank.
static void copy_ddp(const char *pattern) {
    for (int32_t rank = 3; rank >= 0; rank--)
        written(weir_label_printf(pattern, rank, rank).chars, ddp_dump(rank).data,
                ddp_dump(rank).size);
}

static const char *verdicts_in(const char *name) {
    weir_diagnosis found = diagnosed(scratch_path(name));
    return verdicts(&found.findings);
}

START_TEST(any_prefix_will_do_among_other_files) {
    copy_ddp("a/job77_host%d_rank00%d.pkl");
    written("a/metrics_0.json", "{\"loss\": 1}", 11);
    written("a/log_1.txt", "pg_config", 9);
    written("a/weights_0.pkl",
            "\x80\x02"
            "ctorch\nTensor\n.",
            18);
    written("a/job77_host1_rank001.pkl.bak", ddp_dump(0).data, ddp_dump(0).size);
    ck_assert_str_eq(verdicts_in("a"), "uneven-input 1");
    copy_ddp("b/host%d/_dump_%d");
    ck_assert_str_eq(verdicts_in("b"), "uneven-input 1");
}
END_TEST

START_TEST(two_runs_in_a_folder_are_not_mixed) {
    copy_ddp("a/first_%d");
    copy_ddp("a/second_%d");
    weir_trace *trace;
    FAILS(weir_inspect(scratch_path("a"), NULL, &trace), WEIR_INVALID, "both dumps of rank 0");
    ck_assert_str_eq(verdicts_in("a/second_2"), "uneven-input 1");
}
END_TEST

START_TEST(what_is_no_dump_is_refused) {
    weir_trace *trace;
    written("none/log_1.txt", "text", 4);
    FAILS(weir_inspect(scratch_path("none"), NULL, &trace), WEIR_BAD_FILE, "no Flight Recorder");
    FAILS(weir_inspect(written("plain_0", "\x80\x02}.", 4), NULL, &trace), WEIR_BAD_FILE,
          "has no `entries`");
    FAILS(weir_inspect(written("unnumbered", ddp_dump(0).data, ddp_dump(0).size), NULL, &trace),
          WEIR_BAD_FILE, "rank in its name");
    copy_ddp("code/rank_%d");
    written("code/rank_2",
            "\x80\x02"
            "ccollections\nOrderedDict\n)R.",
            30);
    FAILS(weir_inspect(scratch_path("code"), NULL, &trace), WEIR_UNSUPPORTED,
          "rank_2: the pickle would call code");
}
END_TEST

START_TEST(a_lost_or_cut_dump_of_a_bystander_changes_nothing) {
    copy_ddp("a/rank_%d");
    for (size_t size = 0; size < ddp_dump(2).size; size += 97) {
        written("a/rank_2", ddp_dump(2).data, size);
        weir_diagnosis found = diagnosed(scratch_path("a"));
        ck_assert_str_eq(verdicts(&found.findings), "uneven-input 1");
        CONTAINS(found.warnings.at[0].summary, "cut off or damaged for rank 2");
    }
    written("a/rank_2", "rubbish", 7);
    CONTAINS(diagnosed(scratch_path("a")).warnings.at[0].summary, "dump of rank 2 is left out");
    REQUIRE(unlink(scratch_path("a/rank_2")) == 0);
    ck_assert_str_eq(verdicts_in("a"), "uneven-input 1");
}
END_TEST

START_TEST(damaged_dumps_are_read_or_refused) {
    weir_random random = {1};
    copy_ddp("a/rank_%d");
    weir_bytes whole = ddp_dump(1);
    for (int32_t round = 0; round < 400; round++) {
        uint8_t *bytes = weir_arena_copy(test_arena(), whole.data, whole.size, 1);
        for (int i = 0; i < 2; i++)
            bytes[weir_random_below(&random, (int32_t)whole.size)] ^=
                (uint8_t)(1 << weir_random_below(&random, 8));
        written("a/rank_1", bytes, whole.size);
        weir_trace *trace = NULL;
        weir_error *error = weir_inspect(scratch_path("a"), NULL, &trace);
        if (error)
            CONTAINS(weir_error_message(error), "rank_1");
        else
            OK(weir_diagnose(trace, test_arena(), &(weir_diagnosis){0}));
        weir_error_free(error);
        weir_trace_close(error ? NULL : trace);
    }
}
END_TEST

static const char *const gloo_cases[] = {
    "dead_rank",      "dtype_mismatch",     "group_order_cycle", "healthy_all_collectives",
    "healthy_ddp",    "healthy_deep_stack", "healthy_subgroups", "send_recv_cycle_unrecorded",
    "size_mismatch",  "skip_all_reduce",    "stuck_in_python",   "type_mismatch",
    "uneven_batches", "wrapped_buffer",
};

static void check_gloo_case(const char *folder, const char *format) {
    json_object *expected =
        json_object_from_file(weir_arena_printf(test_arena(), "%s/expected.json", folder));
    json_object *ranks = json_object_object_get(expected, "culprit_ranks");
    weir_diagnosis found = diagnosed(weir_arena_printf(test_arena(), "%s/%s", folder, format));
    if (json_object_object_get(expected, "visible_in_dumps")) {
        REQUIRE(found.findings.count == 0);
        CONTAINS(found.warnings.at[0].summary, "op_id");
    } else {
        ck_assert_int_eq(found.findings.count, json_object_array_length(ranks));
    }
    WEIR_EACH (const weir_finding, finding, found.findings) {
        ck_assert_str_eq(culprits(&found.findings),
                         json_object_get_string(json_object_array_get_idx(ranks, 0)));
        ck_assert_str_eq(finding->group,
                         json_object_get_string(json_object_object_get(expected, "group")));
        ck_assert_int_eq(finding->sequence, json_object_get_int64(json_object_object_get(
                                                expected, "collective_seq_id")));
    }
    json_object_put(expected);
}

START_TEST(outside_cases_get_their_culprits) {
    const char *root = outside_data("flight-recorder");
    for (int32_t i = 0; root && i < WEIR_LENGTH(gloo_cases); i++) {
        const char *folder = weir_arena_printf(test_arena(), "%s/gloo/%s", root, gloo_cases[i]);
        check_gloo_case(folder, "pickle");
        check_gloo_case(folder, "json");
    }
    const char *const nccl_cases[] = {"gpu_error_2nd", "lock_gil_1st"};
    for (int32_t i = 0; root && i < WEIR_LENGTH(nccl_cases); i++) {
        weir_diagnosis found =
            diagnosed(weir_arena_printf(test_arena(), "%s/nccl/%s", root, nccl_cases[i]));
        ck_assert_str_eq(verdicts(&found.findings), "stuck-rank 9 14");
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, real_runs_get_their_culprits, 0, WEIR_LENGTH(cases));
    tcase_add_test(tests, a_finding_has_the_users_line_and_the_waits);
    tcase_add_test(tests, the_grid_marks_the_bad_cell_and_folds_ranks);
    tcase_add_test(tests, any_prefix_will_do_among_other_files);
    tcase_add_test(tests, two_runs_in_a_folder_are_not_mixed);
    tcase_add_test(tests, what_is_no_dump_is_refused);
    tcase_add_test(tests, a_lost_or_cut_dump_of_a_bystander_changes_nothing);
    tcase_add_test(tests, damaged_dumps_are_read_or_refused);
    tcase_add_test(tests, outside_cases_get_their_culprits);
}
