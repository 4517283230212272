// Drives the real window and reads what it shows. GTK's warnings are fatal.
#ifndef WEIR_TESTS_GUI_DRIVER_H
#define WEIR_TESTS_GUI_DRIVER_H

#include "gui/window.h"
#include "tests/support/test.h"

// A checked fixture.
void start_window(void);
void close_window(void);

WeirWindow *window(void); // NULL once it is closed
WeirState *state(void);
const weir_drawing *drawing(void);

// Returns when the file is loaded, or refused, and all is painted.
void open_file(const char *path);
// Runs the main loop until nothing is left to lay out or paint.
void settle(void);
// Activates an action, such as "win.plan", and settles.
void act(const char *action);

// These go through the X server. The keys are as xdotool names them, with spaces between.
void press(const char *keys);
void type(const char *text);
// Sets the drop-down list whose label is this.
void set_choice(const char *label, guint index);
// Activates an action that opens a file chooser, and types the path into that.
void choose(const char *action, const char *path);
// In the window's coordinates. `options` are for xdotool's click.
void click(weir_point at, const char *options);
void drag(weir_point from, weir_point to);
weir_point in_window(GtkWidget *widget, weir_point at);
// Where the middle of a pick, or of the first label with this text, is in the window.
weir_point place_of(weir_pick pick);
weir_point place_of_label(const char *text);

// The first item of the view on show with this title.
weir_pick titled(const char *title);
bool is_open(const char *title);
// The title of the selected item, or "".
const char *selected(void);
// Every label that is on show, a line each.
const char *shown(void);
// How many of the canvas's pixels, as the window paints it, have this colour.
int32_t canvas_pixels(uint32_t colour);

// Waits for what the X server has yet to deliver.
#define EVENTUALLY(condition)                                                                      \
    do {                                                                                           \
        for (int tries = 0; !(condition); tries++)                                                 \
            keep_waiting(__FILE__, __LINE__, #condition, tries);                                   \
        settle();                                                                                  \
    } while (0)
#define SHOWS(text) EVENTUALLY(strstr(shown(), (text)))
void keep_waiting(const char *file, int line, const char *condition, int tries);

#endif
