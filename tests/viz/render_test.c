// `weir render`, as a user runs it.
#include <glib.h>
#include <sys/wait.h>

#include "core/base/file.h"
#include "tests/support/test.h"
#include "tests/viz/runs.h"

#define MODEL source_path("tests/formats/onnx/data/tiny-dynamo.onnx")

// Returns the file if the status is below 2, and otherwise the complaint.
static const char *render(int status, const char *path, const char *name, const char *flags) {
    g_autofree char *command = g_strdup_printf(
        "'%s' render '%s' -o '%s' %s", build_path("cli/weir"), path, scratch_path(name), flags);
    g_autofree char *complaint = NULL;
    int result = 0;
    REQUIRE(g_spawn_command_line_sync(command, NULL, &complaint, &result, NULL));
    if (!WIFEXITED(result) || WEXITSTATUS(result) != status)
        fail_at(__FILE__, __LINE__, "%s did not exit with %d: %s", command, status, complaint);
    if (status == 2)
        return weir_arena_strdup(test_arena(), complaint);
    weir_bytes bytes;
    OK(weir_file_read(test_arena(), scratch_path(name), &bytes));
    return (const char *)bytes.data;
}

START_TEST(a_model_is_drawn_as_the_flags_say) {
    CONTAINS(render(0, MODEL, "a.svg", "--graph job"), "<svg");
    const char *folded = render(0, MODEL, "a.dot", "--depth 0 --theme dark");
    CONTAINS(folded, "layer1\\n6 ops");
    CONTAINS(folded, "bgcolor=\"#1e1e1e\"");
    REQUIRE(!strstr(folded, "subgraph"));
    CONTAINS(render(0, MODEL, "a.dot", "--depth all"), "label=\"layer1/1\"");
    const char *spread =
        render(0, MODEL, "a.dot", "--graph plan --ranks 2 --parallel data --shape image=4x3x8x8");
    CONTAINS(spread, "rank 1\\nops as on rank 0");
    CONTAINS(spread, "2×3×8×8 · S(0)");
}

START_TEST(a_failed_run_is_drawn_with_its_finding) {
    const char *trace = record_run(3, true), *failed = render(1, trace, "a.dot", "");
    CONTAINS(failed, "job · step 3");
    CONTAINS(failed, "[16,784]");
    CONTAINS(failed, "penwidth=3");
    const char *earlier = render(1, trace, "a.dot", "--graph plan --step 1 --event 1");
    CONTAINS(earlier, "call\\n(running)");
    REQUIRE(!strstr(earlier, "penwidth=3"));
}

START_TEST(a_deadlock_is_drawn_on_the_plan_with_its_full_queues) {
    const char *dot = render(1, record_deadlock(), "a.dot", "");
    CONTAINS(dot, "plan · step 128");
    CONTAINS(strstr(dot, "-> unread"), "(128/128)");
    CONTAINS(dot, "send\\nto rank 1");
    CONTAINS(dot, "dir=none");
}

START_TEST(what_cannot_be_drawn_is_refused_with_the_reason) {
    const char *trace = record_two_graphs();
    CONTAINS(render(0, trace, "a.dot", "--name evaluate"), "evaluate · job");
    CONTAINS(render(2, trace, "a.dot", "--name test"), "only train, evaluate");
    CONTAINS(render(2, trace, "a.jpg", ""), ".svg, .png, .pdf or .dot");
    CONTAINS(render(2, trace, "a.dot", "--graph both"), "not job, plan, timeline or ranks");
    CONTAINS(render(2, trace, "a.dot", "--depth deep"), "neither a whole number nor all");
    CONTAINS(render(2, trace, "a.dot", "--step 2"), "the last step is 1");
    CONTAINS(render(2, trace, "a.dot", "--step 1 --event 999"), "step 1 has");
    CONTAINS(render(2, MODEL, "a.dot", "--step 0"), "--step needs a run");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_model_is_drawn_as_the_flags_say);
    tcase_add_test(tests, a_failed_run_is_drawn_with_its_finding);
    tcase_add_test(tests, a_deadlock_is_drawn_on_the_plan_with_its_full_queues);
    tcase_add_test(tests, what_cannot_be_drawn_is_refused_with_the_reason);
}
