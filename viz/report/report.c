#include "viz/report/report.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "viz/figure.h"
#include "viz/picture.h"
#include "viz/ranks/words.h"
#include "viz/report/html.h"

enum {
    MOST_LISTED = 100,
};

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\"/>\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"/>\n"
    "<meta http-equiv=\"Content-Security-Policy\""
    " content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\"/>\n"
    "<style>\n"
    "body { font: 15px/1.5 Cantarell, system-ui, sans-serif; color: #26262b; background: #fff;"
    " max-width: 1100px; margin: 32px auto; padding: 0 20px; overflow-wrap: anywhere }\n"
    "h1 { margin: 0; font-size: 26px } h2 { margin: 32px 0 8px; font-size: 18px }\n"
    "h3, section > p { margin: 0 0 6px } h3 { font-size: 15px }\n"
    ".dim, dt { color: #606069 }\n"
    "section { border-left: 4px solid; border-radius: 6px; padding: 12px 18px; margin: 16px 0 }\n"
    ".finding { border-color: #c01c28; background: #fbf1f2 }\n"
    ".warning { border-color: #b36b00; background: #fbf6ee }\n"
    ".healthy { border-color: #1b8553; background: #f0f8f4 }\n"
    ".verdict { font-size: 17px }\n"
    "dl { display: grid; grid-template-columns: max-content 1fr; gap: 2px 18px; margin: 8px 0 }\n"
    "dd { margin: 0 } ol, ul { margin: 6px 0 } code, pre { font-size: 0.9em }\n"
    "pre { background: #f4f4f6; padding: 12px 16px; border-radius: 6px; white-space: pre-wrap }\n"
    "img { max-width: 100%; border: 1px solid #deddda; border-radius: 6px }\n"
    "</style>\n";

bool weir_is_report_path(const char *path) {
    return strcasecmp(weir_path_extension(path), ".html") == 0;
}

static void write_finding(weir_text *html, const weir_finding *finding) {
    weir_text_printf(html, "<section class=\"%s\">\n", finding->warning ? "warning" : "finding");
    weir_html_element(
        html, "h3",
        weir_label_printf("%s%s", finding->warning ? "Warning: " : "", finding->kind).chars);
    weir_html_sentence(html, "p class=\"verdict\"", finding->summary);
    weir_text_printf(html, "<dl>\n");
    if (finding->culprit_ranks.count > 0)
        weir_html_fact(html, "At fault", weir_ranks_label(&finding->culprit_ranks).chars);
    if (finding->step >= 0)
        weir_html_fact(html, "Step", weir_label_printf("%" PRId64, finding->step).chars);
    weir_html_fact(html, "Op", finding->op);
    weir_html_fact(html, "Tensor", finding->tensor);
    weir_html_fact(html, "Group", finding->group);
    weir_html_fact(html, "Source", finding->source);
    weir_html_fact(html, "Expected", finding->expected);
    weir_html_fact(html, "Actual", finding->actual);
    weir_html_fact(html, "Fix", finding->fix);
    weir_text_printf(html, "</dl>\n<ol>\n");
    for (int32_t i = 0; i < MIN(finding->waits.count, MOST_LISTED); i++)
        weir_html_sentence(html, "li", finding->waits.at[i].text);
    weir_text_printf(html, "</ol>\n<ul class=\"dim\">\n");
    for (int32_t i = 0; i < MIN(finding->consequences.count, MOST_LISTED); i++)
        weir_html_sentence(html, "li", finding->consequences.at[i]);
    weir_text_printf(html, "</ul>\n</section>\n");
}

static void write_verdict(weir_text *html, const weir_findings *findings) {
    if (findings->count == 0 || findings->at[0].warning)
        weir_text_printf(html, "<section class=\"healthy\"><h3>No findings</h3></section>\n");
    WEIR_EACH (const weir_finding, finding, *findings)
        write_finding(html, finding);
}

// A name that starts with a dash would be taken for a flag.
static char *quoted(const char *path) {
    g_autofree char *plain = g_strconcat(*path == '-' ? "./" : "", path, NULL);
    bool safe = *plain && !plain[strspn(plain, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._-")];
    return safe ? g_strdup(plain) : g_shell_quote(plain);
}

static void write_commands(weir_text *html, const weir_trace *trace, const char *path) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    const char *command = weir_trace_note(trace, "command");
    const char *directory = weir_trace_note(trace, "directory");
    g_autoptr(GString) lines = g_string_new(NULL);
    weir_html_element(html, "h2", "To reproduce it");
    if (command) {
        g_autofree char *folder = directory ? quoted(directory) : NULL;
        if (folder)
            g_string_append_printf(lines, "cd %s\n", folder);
        if (contents->processes.count > 1)
            g_string_append_printf(lines, "mpirun -n %d ", contents->processes.count);
        weir_html_element(html, "p", "The trace says that the run was started like this:");
        weir_html_element(html, "pre", g_string_append(lines, command)->str);
    } else if (contents->status != WEIR_RUN_NONE) {
        weir_html_element(html, "p", "The command that started the run was not recorded.");
    }
    g_autofree char *file = quoted(path);
    g_string_printf(lines, "weir %s %s\nweir-gui %s",
                    contents->status == WEIR_RUN_NONE ? "check" : "diagnose", file, file);
    weir_html_element(html, "p", "These give the same verdict, and open it in the window:");
    weir_html_element(html, "pre", lines->str);
}

// A picture that cannot be drawn does not cost the reader the rest.
static weir_error *write_exhibit(weir_text *html, weir_trace *trace, const weir_findings *findings,
                                 const weir_exhibit *exhibit) {
    weir_html_element(html, "h2", exhibit->title);
    weir_html_element(html, "p", exhibit->note);
    if (exhibit->kind == WEIR_EXHIBIT_NOTHING)
        return NULL;
    weir_text svg = {0};
    weir_error *error = weir_exhibit_render(trace, findings, exhibit, &svg);
    if (error)
        weir_html_element(html, "p class=\"dim\"",
                          weir_label_printf("No picture: %s.", weir_error_message(error)).chars);
    else if (!svg.failed)
        weir_html_svg(html, &svg, exhibit->title);
    weir_error_free(error);
    error = svg.failed ? weir_out_of_memory() : NULL;
    weir_text_free(&svg);
    return error;
}

static weir_error *write_pictures(weir_text *html, weir_trace *trace,
                                  const weir_report_params *params) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    const weir_findings *findings = &params->findings;
    const weir_finding *finding = findings->count > 0 ? &findings->at[0] : NULL;
    int32_t index = finding ? weir_finding_graph(contents, finding) : 0;
    const weir_trace_graph *graph = contents->graphs.count ? &contents->graphs.at[index] : NULL;
    bool in_plan = graph && finding && weir_finding_view(graph, finding) == WEIR_VIEW_PLAN;
    const struct {
        bool applies;
        weir_exhibit_kind kind;
        const char *title;
    } usual[] = {
        {weir_ranks_in(contents) > 1 && (finding || contents->status != WEIR_RUN_NONE),
         WEIR_EXHIBIT_RANKS, "Ranks"},
        {!graph || graph->plan, WEIR_EXHIBIT_TIMELINE, "Timeline"},
        {graph, in_plan ? WEIR_EXHIBIT_PLAN : WEIR_EXHIBIT_JOB, in_plan ? "Plan" : "Job"},
    };
    for (int32_t i = 0; i < WEIR_LENGTH(usual); i++)
        if (usual[i].applies)
            WEIR_TRY(write_exhibit(
                html, trace, findings,
                &(weir_exhibit){usual[i].kind, usual[i].title, NULL, index, -1, 0, WEIR_NONE}));
    WEIR_EACH (const weir_exhibit, bookmark, params->bookmarks)
        WEIR_TRY(write_exhibit(html, trace, findings, bookmark));
    return NULL;
}

weir_error *weir_report_render(weir_trace *trace, const weir_report_params *params,
                               const char *path, weir_text *html) {
    if (!weir_is_report_path(path))
        return weir_fail(WEIR_INVALID, "%s must end with .html", path);
    g_autofree char *name = g_path_get_basename(params->path);
    int32_t ranks = weir_ranks_in(weir_trace_describe(trace));
    weir_text_printf(html, "%s", head);
    weir_html_element(html, "title", name);
    weir_text_printf(html, "</head>\n<body>\n");
    weir_html_element(html, "h1", name);
    weir_html_element(
        html, "p class=\"dim\"",
        weir_label_printf("%d rank%s · reported by Weir", ranks, weir_plural(ranks)).chars);
    write_verdict(html, &params->findings);
    write_commands(html, trace, params->path);
    weir_error *error = write_pictures(html, trace, params);
    weir_text_printf(html, "</body>\n</html>\n");
    return error;
}

weir_error *weir_report_write(weir_trace *trace, const weir_report_params *params,
                              const char *path) {
    weir_text html = {0};
    return weir_write_and_free(weir_report_render(trace, params, path, &html), &html, path);
}
