// What several pages are made with.
#ifndef WEIR_GUI_PAGES_PARTS_H
#define WEIR_GUI_PAGES_PARTS_H

#include "gui/commands.h"
#include "gui/page.h"
#include "viz/figure.h"

extern const weir_page_class weir_timeline_page, weir_ranks_page, weir_compare_page, weir_sql_page;
extern const weir_command weir_timeline_commands[], weir_ranks_commands[], weir_compare_commands[],
    weir_sql_commands[], weir_report_commands[];

// These return at once, and work on other threads.
void weir_window_compare_with(WeirWindow *window, const char *path);
void weir_window_write_report(WeirWindow *window, const char *path);

// An arena that lasts while the main loop or any query still reads it.
weir_arena *weir_shared_arena_new(void);
// Takes over what the arena holds, and empties it.
weir_arena *weir_shared_arena_adopt(weir_arena *arena);
void weir_shared_arena_unref(weir_arena *shared);
// Keeps it until the query that was just started is over, cancelled or not.
void weir_query_holds(GCancellable *pending, weir_arena *shared);
void weir_still_hold_arena(weir_still *still, weir_arena *shared);
// The document's may be replaced while a query runs, so a query is given a copy.
WEIR_MUST_USE weir_error *weir_copy_findings(weir_arena *arena, const weir_document *document,
                                             weir_findings *out);

// Shows its content, or a spinner, or why there is nothing to show.
GtkWidget *weir_holder_new(GtkWidget *content, const char *icon);
void weir_holder_show_content(GtkWidget *holder);
void weir_holder_show_waiting(GtkWidget *holder);
void weir_holder_show_hint(GtkWidget *holder, const char *title, const char *hint);
// Puts a button under the hint.
void weir_holder_offer(GtkWidget *holder, GtkWidget *button);

// A row of titles and controls, above a picture.
GtkWidget *weir_page_bar_new(void);
// For assistive tools and as a tooltip. Returns the widget.
GtkWidget *weir_named(GtkWidget *widget, const char *name);
// A button with a text, for a command.
GtkWidget *weir_command_button_new(const char *text, const char *action, const char *classes);

#endif
