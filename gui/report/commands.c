// Marking places, and writing the report.
#include "gui/pages/parts.h"

#include "gui/actions.h"
#include "gui/report/bookmarks.h"
#include "viz/report/report.h"

static void mark(weir_invocation r) {
    g_autoptr(GArray) bookmarks = weir_bookmarks_load(r.state);
    if (!bookmarks)
        return;
    weir_place here = weir_state_place(r.state);
    for (guint i = 0; i < bookmarks->len; i++)
        if (weir_same_place(&g_array_index(bookmarks, weir_bookmark, i).place, &here)) {
            weir_window_tell(r.window, "this place has a bookmark already");
            return;
        }
    weir_bookmark bookmark = weir_bookmark_here(r.state);
    g_array_append_val(bookmarks, bookmark);
    if (weir_bookmarks_save(r.state, bookmarks))
        weir_window_tell(r.window, "bookmarked; Ctrl+B lists the bookmarks");
}

static void list(weir_invocation r) {
    GtkWindow *window = weir_bookmarks_window_new(r.window);
    if (window)
        gtk_window_present(window);
}

typedef struct {
    weir_report_params params;
    const char *output;
} report_request;

static weir_error *write_report(weir_trace *trace, G_GNUC_UNUSED weir_arena *arena, void *data,
                                G_GNUC_UNUSED GCancellable *cancellable) {
    const report_request *request = data;
    return weir_report_write(trace, &request->params, request->output);
}

static void on_written(void *window, void *data, G_GNUC_UNUSED weir_arena *arena,
                       const weir_error *error) {
    const report_request *request = data;
    weir_window_tell(window,
                     error ? weir_error_message(error)
                           : weir_label_printf("wrote %s", weir_path_name(request->output)).chars);
}

static weir_error *add_bookmark(weir_arena *arena, weir_exhibits *exhibits,
                                const weir_bookmark *bookmark) {
    static const weir_exhibit_kind kinds[WEIR_PAGE_COUNT] = {
        [WEIR_PAGE_JOB] = WEIR_EXHIBIT_JOB,           [WEIR_PAGE_PLAN] = WEIR_EXHIBIT_PLAN,
        [WEIR_PAGE_TIMELINE] = WEIR_EXHIBIT_TIMELINE, [WEIR_PAGE_RANKS] = WEIR_EXHIBIT_RANKS,
        [WEIR_PAGE_COMPARE] = WEIR_EXHIBIT_NOTHING,   [WEIR_PAGE_SQL] = WEIR_EXHIBIT_NOTHING,
    };
    const weir_place *place = &bookmark->place;
    weir_exhibit exhibit = {kinds[place->page],
                            weir_arena_printf(arena, "Bookmark: %s", bookmark->title),
                            weir_arena_strdup(arena, bookmark->note),
                            place->graph,
                            place->step,
                            place->applied,
                            place->selection.item};
    WEIR_NEED(exhibit.title && exhibit.note);
    WEIR_PUSH(arena, *exhibits, exhibit);
    return NULL;
}

static weir_error *prepare(WeirState *state, weir_arena *arena, const char *output,
                           report_request *out) {
    *out = (report_request){{state->document->path}, weir_arena_strdup(arena, output)};
    WEIR_NEED(out->output);
    g_autoptr(GArray) bookmarks = weir_bookmarks_load(state);
    for (guint i = 0; bookmarks && i < bookmarks->len; i++)
        WEIR_TRY(add_bookmark(arena, &out->params.bookmarks,
                              &g_array_index(bookmarks, weir_bookmark, i)));
    return weir_copy_findings(arena, state->document, &out->params.findings);
}

// The window's handle on the report that is being written.
static GCancellable **handle_of(WeirWindow *window) {
    GCancellable **handle = g_object_get_data(G_OBJECT(window), "weir-report");
    if (!handle) {
        g_object_set_data_full(G_OBJECT(window), "weir-report", handle = g_new0(GCancellable *, 1),
                               g_free);
        g_signal_connect_swapped(window, "destroy", G_CALLBACK(weir_cancel), handle);
    }
    return handle;
}

void weir_window_write_report(WeirWindow *window, const char *path) {
    WeirState *state = weir_window_state(window);
    weir_arena *shared = weir_shared_arena_new();
    report_request request;
    if (state->document && weir_state_report(state, prepare(state, shared, path, &request))) {
        weir_document_query(state->document, write_report, &request, sizeof request, on_written,
                            window, handle_of(window));
        weir_query_holds(*handle_of(window), shared);
    }
    weir_shared_arena_unref(shared);
}

static void export_report(weir_invocation r) {
    weir_window_choose(r.window, GTK_FILE_CHOOSER_ACTION_SAVE, "Export a Report", "report.html",
                       weir_window_write_report);
}

const weir_command weir_report_commands[] = {
    {.title = "Bookmarks and Reports"},
    {"bookmark", "Bookmark This Place", "b", mark, weir_has_document},
    {"bookmarks", "Bookmarks", "<Control>b", list, weir_has_document, .in_menu = true},
    {"report", "Export a Report…", "<Control><Shift>e", export_report, weir_has_document,
     .in_menu = true},
    {0},
};
