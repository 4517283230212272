// A widget for a picture that its owner paints and lays out. It turns the pointer, the wheel, touch
// and scroll bars into a few calls. Points are in pixels from its top left corner.
#ifndef WEIR_GUI_PAGES_BOARD_H
#define WEIR_GUI_PAGES_BOARD_H

#include "gui/widgets.h"
#include "viz/ink.h"

// Those from `zoom` on may be NULL.
typedef struct {
    const char *name; // for assistive tools
    void (*paint)(void *owner, const weir_ink *ink);
    void (*resize)(void *owner, double width, double height);
    // Brings this many more pixels into sight from the right and from below.
    void (*move)(void *owner, weir_point by);
    void (*click)(void *owner, weir_point at, int presses);
    void (*zoom)(void *owner, double factor, weir_point about);
    // The pointer is at {-1, -1} when it has left.
    void (*hover)(void *owner, weir_point at);
    void (*explain)(void *owner, weir_point at, weir_text *tooltip);
    // Returns whether it takes a drag that began at `from`, which otherwise moves the picture.
    bool (*drag)(void *owner, weir_point from, weir_point to);
    // For scroll bars: the part that is in sight, and the size of the whole.
    weir_rect (*sight)(void *owner, weir_point *whole);
} weir_board_class;

// The owner must last as long as the widget.
GtkWidget *weir_board_new(const weir_board_class *class, void *owner);
void weir_board_redraw(GtkWidget *widget);
// It must be in a holder (parts.h).
void weir_board_take_focus(GtkWidget *widget);
// Where the pointer is, or else the middle.
weir_point weir_board_pointer(GtkWidget *widget);

#endif
