// Every action's name and keys, in one table, from which come the shortcuts, the tooltips, the
// accessible names and the shortcuts window.
#ifndef WEIR_GUI_COMMANDS_H
#define WEIR_GUI_COMMANDS_H

#include <gtk/gtk.h>

// Keys that move the selection are the graph's; the rest work wherever the focus is.
void weir_commands_bind(GtkWidget *widget, bool is_graph);
// Makes the button activate the action, such as "win.fit", and names it.
void weir_command_attach(GtkWidget *button, const char *action);
GtkWindow *weir_shortcuts_window_new(void);

#endif
