// Small pieces that the panes are built from. Text given to these may hold any bytes, and is never
// read as markup.
#ifndef WEIR_GUI_WIDGETS_H
#define WEIR_GUI_WIDGETS_H

#include <adwaita.h>

#include "gui/state.h"

// `classes` are CSS classes, with spaces between them.
GtkWidget *weir_styled(GtkWidget *widget, const char *classes);
// One line, shortened to fit.
GtkWidget *weir_line_new(const char *text, const char *classes);
// Wrapped to fit.
GtkWidget *weir_paragraph_new(const char *text, const char *classes);
// The same for one of Weir's sentences, with the names that it has in `backquotes` in bold.
GtkWidget *weir_sentence_new(const char *text, const char *classes);
GtkWidget *weir_selectable(GtkWidget *label);
void weir_label_show(GtkWidget *label, const char *text);

GtkWidget *weir_box_new(GtkOrientation orientation, int spacing, const char *classes);
// Returns the child.
GtkWidget *weir_append(GtkWidget *box, GtkWidget *child);
GtkWidget *weir_icon_button_new(const char *icon, const char *action);
// Shows a button whose command is a switch as pressed or not.
void weir_button_set_on(GtkWidget *button, bool on);
// Gives it a name for screen readers.
GtkWidget *weir_name(GtkWidget *widget, const char *name);
void weir_redraw_with_theme(GtkWidget *widget);
// One that is painted again when the theme changes. With no name it is decoration.
GtkWidget *weir_drawing_area_new(const char *name);
// A spinner, a text and a button that cancels. It shows only once a text has stayed for a moment.
GtkWidget *weir_busy_new(void);
void weir_busy_show(GtkWidget *busy, const char *text); // NULL hides it
// A flat button that activates an action.
GtkWidget *weir_jump_new(GtkWidget *child, const char *action, GVariant *target);
// For "win.go-to".
GVariant *weir_pick_target(weir_view view, weir_pick pick);
// A small shape in a look's colour.
GtkWidget *weir_swatch_new(weir_look look);
void weir_swatch_set_look(GtkWidget *swatch, weir_look look);
// The shape that stands for the state in the graph.
GtkWidget *weir_state_icon_new(weir_task_state state);

// Keeps the state alive with the widget, and calls `changed(widget, changes)` while it lives.
void weir_follow_state(gpointer widget, WeirState *state, GCallback changed);
// Its name, after its scope where an exporter's name does not say where it is. Free it with g_free.
char *weir_task_title(const weir_document_graph *graph, weir_id task);
// The text with a capital first letter. Free it with g_free.
char *weir_capitalized(const char *text);
bool weir_is_dark(void);

#endif
