// The search box, which floats over the window while it is in use.
#ifndef WEIR_GUI_SEARCH_BOX_H
#define WEIR_GUI_SEARCH_BOX_H

#include "gui/window.h"

GtkWidget *weir_search_box_new(WeirWindow *window);
// With this text in it, or with NULL the last search's.
void weir_search_box_show(GtkWidget *panel, const char *text);
// Goes to the last search's next match, or to the one before.
void weir_search_box_go_on(GtkWidget *panel, bool forwards);

#endif
