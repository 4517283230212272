#include <glib.h>
#include <sys/wait.h>

#include "tests/viz/runs.h"
#include "tests/viz/views/dumps.h"
#include "tests/viz/views/looking.h"
#include "viz/report/report.h"

#define ODD_TEXT "</p><script>alert(\"x\")</script> & `\xff"

static const char *text_of(const char *path) {
    weir_bytes bytes;
    OK(weir_file_read(test_arena(), path, &bytes));
    return (const char *)bytes.data;
}

// Any tag that came from a file would be an element of its own.
static void on_element(G_GNUC_UNUSED GMarkupParseContext *parser, const char *name,
                       const char **attributes, const char **values, gpointer pictures,
                       G_GNUC_UNUSED GError **error) {
    REQUIRE(!g_str_equal(name, "script") && !g_str_equal(name, "b"));
    for (int i = 0; attributes[i]; i++) {
        REQUIRE(!g_str_equal(attributes[i], "href"));
        if (!g_str_equal(attributes[i], "src"))
            continue;
        REQUIRE(g_str_has_prefix(values[i], "data:image/svg+xml;base64,"));
        gsize size = 0;
        g_autofree guchar *svg = g_base64_decode(strchr(values[i], ',') + 1, &size);
        REQUIRE(g_strstr_len((char *)svg, (gssize)size, "</svg>"));
        ++*(int *)pictures;
    }
}

static int pictures_in(const char *html) {
    static const GMarkupParser checking = {on_element};
    int pictures = 0;
    g_autoptr(GMarkupParseContext) parser =
        g_markup_parse_context_new(&checking, 0, &pictures, NULL);
    REQUIRE(g_markup_parse_context_parse(parser, html, -1, NULL) &&
            g_markup_parse_context_end_parse(parser, NULL));
    return pictures;
}

START_TEST(a_report_has_the_verdict_the_pictures_and_the_command) {
    weir_trace *trace = opened(record_deadlock());
    OK(weir_trace_set_note(trace, "command", "./train --name '<b>'"));
    OK(weir_trace_set_note(trace, "directory", "/my work"));
    weir_exhibit marks[] = {{WEIR_EXHIBIT_JOB, ODD_TEXT, ODD_TEXT, 0, 5, 2, 1},
                            {WEIR_EXHIBIT_PLAN, "Of a graph that is gone", NULL, 9}};
    weir_report_params params = {"-a; rm.weir", findings_of(trace), {marks, 2}};
    OK(weir_report_write(trace, &params, scratch_path("report.html")));
    const char *html = text_of(scratch_path("report.html"));
    ck_assert_int_eq(pictures_in(html), 4);
    CONTAINS(html, "rank 0 is stuck on <code>y queue</code>");
    CONTAINS(html, "cd &apos;/my work&apos;\n./train --name &apos;&lt;b&gt;&apos;");
    CONTAINS(html, "weir diagnose &apos;./-a; rm.weir&apos;");
    CONTAINS(html, "&lt;script&gt;");
    CONTAINS(html, "No picture: there is no such graph.");
    FAILS(weir_report_write(trace, &params, scratch_path("report.pdf")), WEIR_INVALID, ".html");
}

// Returns what the command says.
static const char *render(int status, const char *path, const char *output, const char *view) {
    const char *arguments[] = {build_path("cli/weir"),  "render", path, "-o", scratch_path(output),
                               view ? "--graph" : NULL, view,     NULL};
    g_autofree char *said = NULL;
    int ended = 0;
    REQUIRE(g_spawn_sync(NULL, (char **)arguments, NULL, 0, NULL, NULL, NULL, &said, &ended, NULL));
    ck_assert_msg(WIFEXITED(ended) && WEXITSTATUS(ended) == status, "%d: %s", ended, said);
    return weir_arena_strdup(test_arena(), said);
}

START_TEST(weir_render_draws_the_same_views_and_reports) {
    const char *dumps = write_dumps(4, ONE_MISCASTS, 1);
    CONTAINS(render(1, dumps, "ranks.svg", NULL), "collective-args");
    render(1, dumps, "timeline.pdf", "timeline");
    render(0, write_schedule(false), "schedule.png", NULL);
    render(1, dumps, "report.html", NULL);
    CONTAINS(text_of(scratch_path("ranks.svg")), "</svg>");
    CONTAINS(text_of(scratch_path("timeline.pdf")), "%PDF-");
    CONTAINS(text_of(scratch_path("schedule.png")), "\x89PNG");
    const char *html = text_of(scratch_path("report.html"));
    ck_assert_int_eq(pictures_in(html), 2);
    CONTAINS(html, "&lt;b&gt;a&amp;b&lt;/b&gt;");
    CONTAINS(render(2, dumps, "ranks.dot", "ranks"), "must end with .svg, .png or .pdf");
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, stop_looking);
    tcase_add_test(tests, a_report_has_the_verdict_the_pictures_and_the_command);
    tcase_add_test(tests, weir_render_draws_the_same_views_and_reports);
}
