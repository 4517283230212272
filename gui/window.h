// The main window: it opens files and holds the panes, which share its state.
#ifndef WEIR_GUI_WINDOW_H
#define WEIR_GUI_WINDOW_H

#include "gui/canvas.h"

#define WEIR_TYPE_WINDOW (weir_window_get_type())
G_DECLARE_FINAL_TYPE(WeirWindow, weir_window, WEIR, WINDOW, AdwApplicationWindow)

WeirWindow *weir_window_new(GtkApplication *application);
// Returns at once; the window shows the file, or why it cannot, when that is known.
void weir_window_open(WeirWindow *window, const char *path);
WeirState *weir_window_state(WeirWindow *window);
// Of the view on show.
WeirCanvas *weir_window_canvas(WeirWindow *window);

// NULL if there is no such page.
GtkWidget *weir_window_page(WeirWindow *window, weir_page_id page);
// Whether the page on show is still working on what it will show.
bool weir_window_is_busy(WeirWindow *window);
void weir_window_toggle_pane(WeirWindow *window, bool inspector);
void weir_window_focus_page(WeirWindow *window);
GtkWidget *weir_window_search_box(WeirWindow *window);
GtkWidget *weir_window_setup_bar(WeirWindow *window);
GtkWidget *weir_window_inspector(WeirWindow *window);
// Writes the page on show as a file, on another thread.
void weir_window_export(WeirWindow *window, const char *path);
// A short message that fades.
void weir_window_tell(WeirWindow *window, const char *message);

// Asks for a file or a folder to open, or for a file to save, and calls `chosen` if one is given.
// `name` is the name to suggest when saving.
void weir_window_choose(WeirWindow *window, GtkFileChooserAction action, const char *title,
                        const char *name, void (*chosen)(WeirWindow *window, const char *path));

#endif
