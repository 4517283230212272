// A drawing area for a large picture. GTK's own records cairo's calls, plays them back, and redraws
// all of itself. This one is painted straight into pixels, and hands on only the tiles that
// changed.
#ifndef WEIR_GUI_EASEL_H
#define WEIR_GUI_EASEL_H

#include <gtk/gtk.h>

#define WEIR_TYPE_EASEL (weir_easel_get_type())
G_DECLARE_DERIVABLE_TYPE(WeirEasel, weir_easel, WEIR, EASEL, GtkDrawingArea)

struct _WeirEaselClass { // NOLINT(bugprone-reserved-identifier): GObject's macros choose the name
    GtkDrawingAreaClass parent;
};

// `paint` draws on the palette's ground, and is called again when the theme changes. The name is
// for assistive tools.
void weir_easel_set_up(WeirEasel *easel, const char *name, void (*paint)(void *owner, cairo_t *cr),
                       void *owner);

#endif
