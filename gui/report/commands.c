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

static weir_error *render(const weir_still *still, weir_text *bytes) {
    return weir_report_render(still->trace, still->subject, still->path, bytes);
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

static weir_error *take_report(GtkWidget *window, weir_still *still) {
    WeirState *state = weir_window_state(WEIR_WINDOW(window));
    weir_report_params params = {state->document->path};
    g_autoptr(GArray) bookmarks = weir_bookmarks_load(state);
    for (guint i = 0; bookmarks && i < bookmarks->len; i++)
        WEIR_TRY(add_bookmark(&still->arena, &params.bookmarks,
                              &g_array_index(bookmarks, weir_bookmark, i)));
    WEIR_TRY(weir_copy_findings(&still->arena, state->document, &params.findings));
    still->needs_trace = true;
    still->render = render;
    return weir_still_copy(still, &params, sizeof params);
}

void weir_window_write_report(WeirWindow *window, const char *path) {
    if (weir_window_state(window)->document)
        weir_state_write(weir_window_state(window), take_report, GTK_WIDGET(window), path);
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
