// The main window: it opens files and holds the panes, which share its state.
#ifndef WEIR_GUI_WINDOW_H
#define WEIR_GUI_WINDOW_H

#include "gui/canvas.h"

#define WEIR_TYPE_WINDOW (weir_window_get_type())
G_DECLARE_FINAL_TYPE(WeirWindow, weir_window, WEIR, WINDOW, AdwApplicationWindow)

WeirWindow *weir_window_new(GtkApplication *application);
// Returns at once; the window shows the file, or why it cannot, when that is known.
void weir_window_open(WeirWindow *window, const char *path);
// The file last asked for, or NULL.
const char *weir_window_path(WeirWindow *window);
WeirState *weir_window_state(WeirWindow *window);
// Of the view on show.
WeirCanvas *weir_window_canvas(WeirWindow *window);

// In actions.c and choosers.c.
void weir_window_add_actions(WeirWindow *window);
void weir_window_choose_file(WeirWindow *window);
void weir_window_choose_export(WeirWindow *window);

#endif
