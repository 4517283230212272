// Finding one's way: search, history, causes, lenses, values and sources.
#include <unistd.h>
#include <weir/weir.h>

#include "core/base/file.h"
#include "gui/commands.h"
#include "gui/panes.h"
#include "tests/gui/driver.h"
#include "tests/viz/runs.h"

#define SECRET "the_line_that_was_asked_for"

// x -> tanh, and x / scale, added. From step 2 on an element of x and of scale is 0. Its inputs say
// that they were built at line 2 of `source`.
static const char *record_nan(const char *source) {
    weir_context *context = NULL;
    weir_graph *graph = NULL;
    weir_tensor *real[2] = {NULL}, *lazy[2], *side = NULL, *y = NULL, *result = NULL;
    const char *path = scratch_path("run.weir");
    OK(weir_context_create(
        &(weir_context_params){.device = "reference", .trace = path, .record = "values"},
        &context));
    OK(weir_graph_create(context, "ratio", &graph));
    for (int i = 0; i < 2; i++) {
        OK(weir_tensor_create(context, WEIR_META(WEIR_F32, 2, 2), NULL, &real[i]));
        OK(weir_graph_input_at((weir_source){source, 2}, graph, i ? "scale" : "x", real[i],
                               &lazy[i]));
    }
    OK(weir_tanh(graph, lazy[0], &side));
    OK(weir_div(graph, lazy[0], lazy[1], &y));
    OK(weir_add(graph, y, side, &y));
    OK(weir_graph_output(graph, "y", y));
    OK(weir_graph_compile(graph, &(weir_graph_options){.no_fusion = true}));
    for (int step = 0; step < 4; step++) {
        float values[] = {1, 2, 3, step < 2 ? 4 : 0};
        for (int i = 0; i < 2; i++)
            OK(weir_tensor_write(real[i], values, sizeof values));
        OK(weir_graph_call(graph, real, 2, &result, 1));
        OK(weir_context_wait(context));
    }
    OK(weir_context_close(context));
    return path;
}

START_TEST(search_filters_commands_and_history_work_by_keyboard) {
    open_file(record_deadlock());
    press("ctrl+f");
    SHOWS("state:blocked\nPending, ready");
    type("rank:1 state:asleep");
    SHOWS("state: takes pending");
    press("ctrl+a");
    type("rank:1 type:call");
    SHOWS("1 match in the plan");
    press("Return");
    SHOWS("Blocked at step 128 on rank 1");
    press("alt+Left");
    SHOWS("Blocked at step 128 on rank 0");
    press("alt+Right");
    SHOWS("Blocked at step 128 on rank 1");

    press("ctrl+f");
    type("step:7");
    press("Return");
    SHOWS("Step 7\n");
    press("ctrl+shift+p");
    type("start of");
    press("Return");
    SHOWS("Step 0\nevent 0 of");
    press("ctrl+f");
    type("type:pull");
    press("Return");
    EVENTUALLY(g_str_equal(selected(), "pull") && state()->focus.rank == 0);
    press("F3");
    EVENTUALLY(state()->focus.rank == 1);
}

START_TEST(why_leads_across_ranks_to_the_full_queue) {
    open_file(record_deadlock());
    weir_state_go_to(state(), WEIR_VIEW_JOB, titled("relu"));
    SHOWS("Why It Waits");
    SHOWS("No task pops that queue");
    for (int hops = 0; state()->selection[WEIR_VIEW_PLAN].wire == WEIR_NONE; hops++) {
        REQUIRE(hops < 10);
        act("win.why");
    }
    SHOWS("The waits end here: no task pops this queue");
    SHOWS("128 of 128 slots in use");

    // Stepping back shows the queue filling.
    weir_state_seek(state(), 3, INT32_MAX);
    SHOWS("Slots\n4 of 128 slots in use");
}

static int32_t rank_of_event(void) {
    return state()->graph->plan->tasks.at[weir_state_event(state())->task].rank;
}

START_TEST(stepping_follows_a_receive_to_its_send_and_keeps_to_one_rank) {
    open_file(record_deadlock());
    weir_state_seek(state(), 1, INT32_MAX);
    weir_state_select(state(), titled("receive"));
    press("less");
    EVENTUALLY(g_str_equal(selected(), "send") && rank_of_event() == 0);
    press("greater");
    EVENTUALLY(g_str_equal(selected(), "receive") && rank_of_event() == 1);
    press("r");
    SHOWS("Rank 1\n");
    for (int i = 0; i < 20; i++) {
        weir_state_move_by_event(state(), true);
        ck_assert_int_eq(rank_of_event(), 1);
    }
    weir_state_seek(state(), 0, 3);
    press("shift+space");
    EVENTUALLY(!weir_state_can_move(state(), false) && !state()->player);
}

START_TEST(the_first_nan_is_found_plotted_and_traced_to_its_ancestors) {
    open_file(record_nan("model.c"));
    press("Escape Home i");
    EVENTUALLY(g_str_equal(selected(), "div") && state()->lens == WEIR_LENS_NON_FINITE);
    SHOWS("1 NaN, 0 +inf and 0 −inf, of 4");
    SHOWS("non-finite in step 2");
    SHOWS("Mean and range at each step; × is non-finite");
    SHOWS("Heat map of [:,:]");
    press("u");
    SHOWS("Ancestors of div");
    SHOWS("all the rest\n3 ops");
    REQUIRE(drawing()->box_of[weir_job_find_node(state()->graph->job, "tanh")] ==
            drawing()->box_of[titled("all the rest").item]);
    press("u bracketleft bracketleft");
    SHOWS("All finite in step 1");
    SHOWS("Range\n1 to 1");
    REQUIRE(!strstr(shown(), "all the rest"));
}

START_TEST(lenses_say_what_they_measure) {
    open_file(record_run(2, false));
    press("l l");
    SHOWS("s in step 1");
    REQUIRE(state()->lens == WEIR_LENS_TIME &&
            weir_state_picture(state())->overlay.lens.amounts[titled("linear").item] > 0);
    press("l l k");
    SHOWS("at the peak of step 1 · Critical path: ");
    SHOWS("Largest at the Peak");
    REQUIRE(weir_state_picture(state())->overlay.lens.critical[titled("linear").item]);
    press("l i");
    SHOWS("To see these, record the run with --record stats");
    SHOWS("To find a NaN, record");
}

static void write_source(const char *name) {
    static const char text[] = "first\n    " SECRET " <b>\nthird\n";
    OK(weir_file_write(scratch_path(name), &(weir_bytes){(const uint8_t *)text, sizeof text - 1},
                       1));
}

static void open_naming(const char *source) {
    unlink(scratch_path("run.weir"));
    open_file(record_nan(source));
    weir_state_go_to(state(), WEIR_VIEW_JOB, titled("scale"));
    SHOWS(source);
    SHOWS("Histogram");
}

START_TEST(a_source_file_is_shown_only_once_it_is_allowed) {
    OK(weir_make_folder(scratch_path("src")));
    write_source("private");
    write_source("src/model.c");
    write_source("src/.hidden");
    REQUIRE(symlink("../private", scratch_path("src/link")) == 0);
    weir_sources_allow_folder(weir_inspector_sources(weir_window_inspector(window())),
                              scratch_path("src"));
    open_naming("/built/elsewhere/model.c");
    SHOWS("▸2\n    " SECRET " <b>\n3\nthird");
    const char *outside[] = {"../private", "link", ".hidden", scratch_path("private")};
    for (int32_t i = 0; i < WEIR_LENGTH(outside); i++) {
        open_naming(outside[i]);
        SHOWS("The file was not found");
        REQUIRE(!strstr(shown(), SECRET));
    }
    press("v");
    SHOWS(SECRET);
}

START_TEST(every_command_has_a_key_of_its_own) {
    g_autoptr(GPtrArray) commands = weir_commands_list();
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < commands->len; i++) {
        const weir_command *command = commands->pdata[i];
        if (!command->name || !command->title)
            continue;
        ck_assert_msg(command->keys, "%s has no key", command->name);
        g_auto(GStrv) keys = g_strsplit(command->keys, " ", -1);
        for (char **key = keys; *key; key++)
            ck_assert_msg(g_hash_table_add(taken, g_ascii_strdown(*key, -1)), "%s is taken twice",
                          *key);
    }
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, start_window, close_window);
    tcase_add_test(tests, search_filters_commands_and_history_work_by_keyboard);
    tcase_add_test(tests, why_leads_across_ranks_to_the_full_queue);
    tcase_add_test(tests, stepping_follows_a_receive_to_its_send_and_keeps_to_one_rank);
    tcase_add_test(tests, the_first_nan_is_found_plotted_and_traced_to_its_ancestors);
    tcase_add_test(tests, lenses_say_what_they_measure);
    tcase_add_test(tests, a_source_file_is_shown_only_once_it_is_allowed);
    tcase_add_test(tests, every_command_has_a_key_of_its_own);
}
