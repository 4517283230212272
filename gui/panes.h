// The parts of the window around the graph. Each follows the state by itself.
#ifndef WEIR_GUI_PANES_H
#define WEIR_GUI_PANES_H

#include "gui/canvas.h"

GtkWidget *weir_findings_pane_new(WeirState *state);
// The chosen finding's sentence, above the graph.
GtkWidget *weir_verdict_bar_new(WeirState *state);
GtkWidget *weir_scope_tree_new(WeirState *state);
// `pages` has the widget of each page, and must outlive it.
GtkWidget *weir_inspector_new(WeirState *state, GtkWidget *const *pages);
GtkWidget *weir_transport_bar_new(WeirState *state);
// The whole drawing, small, with the part in sight marked. It hides itself when all is in sight.
GtkWidget *weir_minimap_new(WeirState *state, WeirCanvas *canvas);
// Of the job's page or the plan's.
WeirCanvas *weir_graph_page_canvas(GtkWidget *page);

#endif
