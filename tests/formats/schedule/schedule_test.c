#include <ctype.h>
#include <json-c/json.h>

#include "analysis/step.h"
#include "core/base/hash.h"
#include "tests/formats/foreign/fixture.h"

static const char *data_path(const char *name) {
    return source_path(weir_label_printf("tests/formats/schedule/data/%s.csv", name).chars);
}

static weir_findings findings_of(const char *text) {
    return diagnosed(written("schedule.csv", text, strlen(text))).findings;
}

static const char *const files[][3] = {
    {"DualPipeV_2rank_comms", ""},
    {"DualPipeV_2rank_compute", ""},
    {"GPipe_4rank_compute", ""},
    {"ZBVZeroBubble_2rank_compute", ""},
    {"1F1B_2rank_compute", "invalid-plan 1", "1B0"},
    {"broken_early_backward_compute", "send-recv-order 1", "1B0"},
    {"broken_late_send_comms", "send-recv-order 0", "4SEND_F7"},
};

static void expect_verdict(const char *path, int32_t file) {
    weir_findings found = diagnosed(path).findings;
    ck_assert_str_eq(verdicts(&found), files[file][1]);
    REQUIRE(weir_same_text(found.count ? found.at[0].op : NULL, files[file][2]));
}

START_TEST(schedules_get_their_verdicts) {
    expect_verdict(data_path(files[_i][0]), _i);
}
END_TEST

START_TEST(a_deadlock_names_the_cycle_and_the_cells) {
    weir_finding found = diagnosed(data_path("broken_late_send_comms")).findings.at[0];
    CONTAINS(found.summary, "rank 0 stops at `0B3` (column 60), which needs `1SEND_B3`");
    CONTAINS(found.summary, "rank 1 stops at `5F7` (column 70), which needs `4SEND_F7`");
    CONTAINS(found.consequences.at[1], "Rank 3 stops at `7F7` (column 68)");
    ck_assert_str_eq(found.fix, "On rank 0, move `4SEND_F7` (column 63) before `0B3` (column 60).");
}
END_TEST

static const struct {
    const char *start, *separator, *line_end;
    bool lower, wide;
} styles[] = {
    {"\xef\xbb\xbf", ";", ";;;\r\n", true},
    {"sep=;\r\n\"", "\";\"", "\"\r\n\""},
    {"", " , ", "\r\r\n"},
    {"", ",", ",,\r,,,\r"},
    {"\xff\xfe", "\t", "\r\n", .wide = true},
};

START_TEST(a_spreadsheet_changes_nothing) {
    weir_bytes original = contents_of(data_path(files[_i][0]));
    for (int32_t style = 0; style < WEIR_LENGTH(styles); style++) {
        weir_text text = {0};
        weir_text_printf(&text, "%s", styles[style].start);
        for (const uint8_t *at = original.data; *at; at++) {
            char same[] = {(char)(styles[style].lower ? tolower(*at) : *at), 0};
            const char *piece = *at == ','    ? styles[style].separator
                                : *at == '\n' ? styles[style].line_end
                                : *at == '\r' ? ""
                                              : same;
            for (; *piece; piece++)
                weir_text_append(&text, (char[]){*piece, 0}, 1 + styles[style].wide);
        }
        expect_verdict(written("saved", text.chars, text.length), _i);
        weir_text_free(&text);
    }
}
END_TEST

static const char *const malformed[][3] = {
    {"0F0,0F0,0B0", "invalid-plan 0", "`0F0` repeats column 0"},
    {"0B0,0F0", "invalid-plan 0", "`0B0` needs `0F0`, which comes only in column 1"},
    {"0F0,0I0", "invalid-plan 0", "must be followed by `0W0`"},
    {"0F0,0B0,0I0,0W0", "invalid-plan 0", "repeats half"},
    {"0F0,0F2", "invalid-plan 0", "`0F2` implies `0F1`"},
    {"0F0,1F0\n0F1,1F1", "invalid-plan 1", "a stage that rank 0 has"},
    {"0F0,0F1\n1F0", "invalid-plan 1", "must be followed by `1F1`"},
    {"0F0\n2F0", "invalid-plan", "`1F0`, which no row has"},
    {"0F0,0SEND_F0\n1F0,1RECV_F0", "invalid-plan 1", "needs `1RECV_F0`, which comes only"},
    {"0F0\n1RECV_F0,1F0", "invalid-plan 0", "must be followed by `0SEND_F0`"},
    {"0F0,0SEND_F0,1F0", "invalid-plan 0", "no neighbouring stage on another rank"},
    {"0F0,0F1,0SEND_F1,0SEND_F0\n1RECV_F0,1RECV_F1,1F0,1F1", "send-recv-order", "are swapped"},
    {"0F0,0B0,0F1,0B1\n1F0,1F1,1B0,1B1", "send-recv-order", "rank 0 stops at `0B0`"},
};

START_TEST(each_mistake_is_named) {
    weir_findings found = findings_of(malformed[_i][0]);
    ck_assert_str_eq(verdicts(&found), malformed[_i][1]);
    CONTAINS(found.at[0].summary, malformed[_i][2]);
}
END_TEST

START_TEST(a_cell_that_is_no_action_is_refused) {
    weir_trace *trace;
    FAILS(weir_inspect(written("a", "0F0,0B0\n1F0,1X0", 15), NULL, &trace), WEIR_BAD_FILE,
          "line 2, column 1: `1X0` is no action");
}
END_TEST

static int64_t units_of(const char *path) {
    weir_trace *trace = inspected(path);
    weir_step step;
    OK(weir_step_estimate(test_arena(), weir_trace_describe(trace)->graphs.at[0].plan, &step));
    int64_t end = 0;
    WEIR_EACH (const weir_replay_event, firing, step.firings)
        end = firing->end_ns > end ? firing->end_ns : end;
    weir_trace_close(trace);
    return end / WEIR_ESTIMATED_FIRING_NS;
}

// GPipe on p stages takes 3 (m + p - 1) units for m micro-batches.
START_TEST(the_estimate_has_the_known_bubble) {
    ck_assert_int_eq(units_of(data_path("GPipe_4rank_compute")), 33);
    ck_assert_int_eq(units_of(written("a", "0UNSHARD,0F0,0I0,0W0,0RESHARD", 29)), 3);
}
END_TEST

// Whatever cells are moved, lost or repeated, the schedule opens, and a finding names a cell.
START_TEST(shuffled_schedules_open) {
    weir_random random = {(uint64_t)_i};
    weir_bytes original = contents_of(data_path(files[_i][0]));
    for (int32_t round = 0; round < 150; round++) {
        char *copy = weir_arena_strdup(test_arena(), (const char *)original.data), *cells[256];
        int32_t count = 0;
        for (char *cell; (cell = strsep(&copy, ","));)
            cells[count++] = cell;
        REQUIRE(count > 0);
        for (int32_t swaps = 1 + weir_random_below(&random, 2); swaps > 0; swaps--) {
            int32_t from = weir_random_below(&random, count);
            int32_t to = (from + 1 + weir_random_below(&random, round % 3 ? 3 : count)) % count;
            char *moved = cells[from];
            cells[from] = cells[to];
            cells[to] = round % 5 ? moved : cells[to];
        }
        weir_text text = {0};
        for (int32_t i = 0; i < count; i++)
            weir_text_printf(&text, "%s,", cells[i]);
        weir_findings found = findings_of(weir_text_finish(&text, test_arena()));
        WEIR_EACH (const weir_finding, finding, found)
            REQUIRE(finding->op && finding->source && finding->fix);
    }
}
END_TEST

static void check_outside_file(const char *path, json_object *expected) {
    const char *kind = json_object_get_string(json_object_object_get(expected, "kind"));
    weir_findings found = diagnosed(path).findings;
    ck_assert_int_eq(found.count, strcmp(kind, "healthy") != 0);
    if (found.count == 0)
        return;
    json_object *ranks = json_object_object_get(expected, "culprit_ranks");
    ck_assert_str_eq(culprits(&found), json_object_get_string(json_object_array_get_idx(ranks, 0)));
    bool invalid = strcmp(kind, "invalid") == 0;
    ck_assert_str_eq(found.at[0].kind, invalid ? "invalid-plan" : "send-recv-order");
    if (!invalid)
        ck_assert_str_eq(found.at[0].op, json_object_get_string(
                                             json_object_object_get(expected, "culprit_action")));
}

START_TEST(outside_schedules_get_their_verdicts) {
    const char *folder = outside_data("schedules");
    if (!folder)
        return;
    json_object *all =
        json_object_from_file(weir_arena_printf(test_arena(), "%s/expected.json", folder));
    REQUIRE(all && json_object_object_length(all) > 0);
    json_object_iter each;
    json_object_object_foreachC(all, each) {
        check_outside_file(weir_arena_printf(test_arena(), "%s/%s", folder, each.key), each.val);
    }
    json_object_put(all);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, schedules_get_their_verdicts, 0, WEIR_LENGTH(files));
    tcase_add_test(tests, a_deadlock_names_the_cycle_and_the_cells);
    tcase_add_loop_test(tests, a_spreadsheet_changes_nothing, 0, WEIR_LENGTH(files));
    tcase_add_loop_test(tests, each_mistake_is_named, 0, WEIR_LENGTH(malformed));
    tcase_add_test(tests, a_cell_that_is_no_action_is_refused);
    tcase_add_test(tests, the_estimate_has_the_known_bubble);
    tcase_add_loop_test(tests, shuffled_schedules_open, 0, 4);
    tcase_add_test(tests, outside_schedules_get_their_verdicts);
}
