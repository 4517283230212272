// The commands for files, panes and pages, and those that go to the page on show.
#include "gui/actions.h"
#include "gui/page.h"
#include "gui/search_box.h"

#define ZOOM_STEP 1.25

enum {
    PAN_PIXELS = 120,
};

static const weir_page_class *page_class(const WeirState *state) {
    return weir_pages[state->page];
}

static void open_file(weir_invocation r) {
    weir_window_choose(r.window, GTK_FILE_CHOOSER_ACTION_OPEN, "Open a Trace, a Job or a Model",
                       NULL, weir_window_open);
}

static void open_folder(weir_invocation r) {
    weir_window_choose(r.window, GTK_FILE_CHOOSER_ACTION_SELECT_FOLDER, "Open a Folder of Dumps",
                       NULL, weir_window_open);
}

static void reload(weir_invocation r) {
    weir_state_reopen(r.state, NULL);
}

static void show_welcome(weir_invocation r) {
    weir_state_close(r.state);
}

static void cancel(weir_invocation r) {
    if (weir_state_activity(r.state))
        weir_state_cancel_activity(r.state);
    else if (r.state->document && weir_page_is_graph(r.state->page))
        weir_canvas_cancel_layout(weir_window_canvas(r.window));
}

static void search(weir_invocation r) {
    weir_search_box_show(weir_window_search_box(r.window), r.x ? ">" : NULL);
}

static void next_match(weir_invocation r) {
    weir_search_box_go_on(weir_window_search_box(r.window), r.x > 0);
}

static bool has_been_elsewhere(const WeirState *state) {
    return state->past->len > 0;
}

static bool has_gone_back(const WeirState *state) {
    return state->future->len > 0;
}

static void retrace(weir_invocation r) {
    weir_state_retrace(r.state, r.x > 0);
}

static bool can_export(const WeirState *state) {
    return state->document && page_class(state)->take_still;
}

void weir_window_export(WeirWindow *window, const char *path) {
    WeirState *state = weir_window_state(window);
    if (can_export(state))
        weir_state_write(state, page_class(state)->take_still,
                         weir_window_page(window, state->page), path);
}

static void export_view(weir_invocation r) {
    const weir_page_class *page = page_class(r.state);
    weir_window_choose(
        r.window, GTK_FILE_CHOOSER_ACTION_SAVE, "Export This View",
        weir_label_printf("%s.%s", page->name, page->export_type ? page->export_type : "svg").chars,
        weir_window_export);
}

static void toggle_pane(weir_invocation r) {
    weir_window_toggle_pane(r.window, r.x);
}

static void show_shortcuts(weir_invocation r) {
    GtkWindow *shortcuts = weir_shortcuts_window_new();
    g_object_set(shortcuts, "transient-for", r.window, "destroy-with-parent", TRUE, NULL);
    gtk_window_present(shortcuts);
}

static void show_about(weir_invocation r) {
    adw_show_about_window(GTK_WINDOW(r.window), "application-name", "Weir", "application-icon",
                          "app.weir.Weir", "version", weir_version(), "comments",
                          "A visual debugger for tensor graphs, with its own execution engine",
                          NULL);
}

static void close_window(weir_invocation r) {
    gtk_window_close(GTK_WINDOW(r.window));
}

static void set_page(weir_invocation r) {
    if (weir_page_applies(r.state, r.x))
        weir_state_set_page(r.state, r.x);
}

static void next_graph(weir_invocation r) {
    weir_state_set_graph(r.state,
                         (r.state->graph_index + 1) % r.state->document->contents->graphs.count);
}

static bool has_findings(const WeirState *state) {
    return state->document && state->document->findings.count > 0;
}

static void show_finding(weir_invocation r) {
    weir_state_show_finding(r.state, r.x);
}

static void next_finding(weir_invocation r) {
    const weir_findings *findings = &r.state->document->findings;
    int32_t next = r.state->finding ? (int32_t)(r.state->finding - findings->at) + 1 : 0;
    weir_state_show_finding(r.state, next % findings->count);
}

static bool can_zoom(const WeirState *state) {
    return state->document && page_class(state)->zoom;
}

static void zoom(weir_invocation r) {
    page_class(r.state)->zoom(r.page, r.x ? pow(ZOOM_STEP, r.x) : 0);
}

static bool can_fit(const WeirState *state) {
    return state->document && page_class(state)->fit;
}

static void fit(weir_invocation r) {
    page_class(r.state)->fit(r.page);
}

static bool can_pan(const WeirState *state) {
    return state->document && page_class(state)->pan;
}

static void pan(weir_invocation r) {
    page_class(r.state)->pan(r.page,
                             (weir_point){(double)r.x * PAN_PIXELS, (double)r.y * PAN_PIXELS});
}

static bool can_walk(const WeirState *state) {
    return state->document && page_class(state)->walk;
}

static void walk(weir_invocation r) {
    page_class(r.state)->walk(r.page, (weir_point){r.x, r.y});
}

static bool can_toggle(const WeirState *state) {
    return state->document && page_class(state)->toggle;
}

static void toggle(weir_invocation r) {
    page_class(r.state)->toggle(r.page);
}

static void deselect(weir_invocation r) {
    if (weir_state_activity(r.state) ||
        (weir_page_is_graph(r.state->page) && weir_window_is_busy(r.window)))
        cancel(r);
    else
        weir_state_select(r.state, WEIR_NO_PICK);
    weir_window_focus_page(r.window);
}

bool weir_has_document(const WeirState *state) {
    return state->document != NULL;
}

bool weir_has_graph(const WeirState *state) {
    return state->graph != NULL;
}

bool weir_has_plan(const WeirState *state) {
    return state->graph && state->graph->plan;
}

static const weir_command general[] = {
    {.title = "General"},
    {"open", "Open a File", "<Control>o", open_file},
    {"open-folder", "Open a Folder", "<Control><Shift>o", open_folder},
    {"reload", "Reload", "<Control>r", reload},
    {"welcome", "Samples and Recent Files", "<Alt>Home", show_welcome},
    {"cancel", "Cancel What Is Under Way", "<Control>period", cancel},
    {"export", "Export This View", "<Control>e", export_view, can_export},
    {"sidebar", "Findings and Scopes", "F9", toggle_pane, weir_has_document, false},
    {"inspector", "Inspector", "<Shift>F9", toggle_pane, weir_has_document, true},
    {"show-help-overlay", "Keyboard Shortcuts", "question <Control>question", show_shortcuts},
    {"about", "About Weir", "<Shift>F1", show_about},
    {"close", "Close", "<Control>w <Control>q", close_window},

    {.title = "Finding Your Way"},
    {"search", "Search", "<Control>f slash", search, weir_has_document},
    {"commands", "All Commands", "<Control><Shift>p <Control>p", search, NULL, true},
    {"next-match", "Next Match", "F3", next_match, weir_has_graph, 1},
    {"previous-match", "Previous Match", "<Shift>F3", next_match, weir_has_graph, -1},
    {"history-back", "Go Back", "<Alt>Left", retrace, has_been_elsewhere, -1},
    {"history-forward", "Go Forward", "<Alt>Right", retrace, has_gone_back, 1},

    {.title = "Views"},
    {"job", "Job", "1", set_page, weir_has_graph, WEIR_PAGE_JOB},
    {"plan", "Plan", "2", set_page, weir_has_graph, WEIR_PAGE_PLAN},
    {"timeline", "Timeline", "3", set_page, weir_has_document, WEIR_PAGE_TIMELINE},
    {"ranks", "Ranks", "4", set_page, weir_has_document, WEIR_PAGE_RANKS},
    {"compare", "Comparison", "5", set_page, weir_has_document, WEIR_PAGE_COMPARE},
    {"sql", "SQL", "6 colon", set_page, weir_has_document, WEIR_PAGE_SQL},
    {"next-graph", "Next Graph", "g", next_graph, weir_has_graph},
    {"next-finding", "Go to the Next Finding", "n", next_finding, has_findings},
    {"finding", .run = show_finding, .when = has_findings, .parameter = "i"},

    {.title = "Zoom and Pan"},
    {"zoom-in", "Zoom In", "plus equal <Control>plus", zoom, can_zoom, 1},
    {"zoom-out", "Zoom Out", "minus <Control>minus", zoom, can_zoom, -1},
    {"zoom-reset", "Actual Size", "0 <Control>0", zoom, can_zoom, 0},
    {"fit", "Fit", "f", fit, can_fit},
    {"pan-up", "Pan Up", "w", pan, can_pan, 0, -1},
    {"pan-left", "Pan Left", "a", pan, can_pan, -1, 0},
    {"pan-down", "Pan Down", "s", pan, can_pan, 0, 1},
    {"pan-right", "Pan Right", "d", pan, can_pan, 1, 0},

    {.title = "Selection"},
    {"walk-up", "Select Above", "Up", walk, can_walk, 0, -1, .of_picture = true},
    {"walk-down", "Select Below", "Down", walk, can_walk, 0, 1, .of_picture = true},
    {"walk-left", "Select to the Left", "Left", walk, can_walk, -1, 0, .of_picture = true},
    {"walk-right", "Select to the Right", "Right", walk, can_walk, 1, 0, .of_picture = true},
    {"toggle", "Open or Close the Selection", "Return", toggle, can_toggle, .of_picture = true},
    {"deselect", "Cancel, or Select Nothing", "Escape", deselect},
    {0},
};

const weir_command *const weir_window_commands[] = {general, weir_graph_commands,
                                                    weir_time_commands, NULL};
