// The parts of the window around the graph. Each follows the state by itself.
#ifndef WEIR_GUI_PANES_H
#define WEIR_GUI_PANES_H

#include "gui/canvas.h"
#include "gui/sources.h"

GtkWidget *weir_findings_pane_new(WeirState *state);
// The chosen finding's sentence, above the graph.
GtkWidget *weir_verdict_bar_new(WeirState *state);
GtkWidget *weir_scope_tree_new(WeirState *state);
// `pages` has the widget of each page, and must outlive it.
GtkWidget *weir_inspector_new(WeirState *state, GtkWidget *const *pages);
weir_sources *weir_inspector_sources(GtkWidget *widget);
GtkWidget *weir_transport_bar_new(WeirState *state);
GtkWidget *weir_scrubber_new(WeirState *state);
GtkWidget *weir_setup_bar_new(WeirState *state);
// How many the user has asked to run.
int64_t weir_setup_bar_steps(GtkWidget *bar);
GtkWidget *weir_lens_bar_new(WeirState *state, weir_view view);
GtkWidget *weir_welcome_new(WeirState *state);
// Puts it among the recent files.
void weir_remember_file(const char *path);
// The whole drawing, small, with the part in sight marked. It hides itself when all is in sight.
GtkWidget *weir_minimap_new(WeirState *state, WeirCanvas *canvas);
// To the drawing's shape. Not while widgets are being sized.
void weir_minimap_resize(GtkWidget *area);
// Of the job's page or the plan's.
WeirCanvas *weir_graph_page_canvas(GtkWidget *page);

#endif
