// What a page shows, held still so that another thread can make a file of it.
#ifndef WEIR_GUI_STILL_H
#define WEIR_GUI_STILL_H

#include "gui/widgets.h"
#include "viz/figure.h"

// The document is held with it.
typedef struct weir_still {
    weir_arena arena; // for copies of what may change
    GArray *held;
    const char *path;  // of the file to make; its extension gives the format
    weir_figure style; // the document's name as the title, the finding, and the palette
    bool needs_trace;
    weir_trace *trace; // if so, while it is rendered

    const void *subject;
    weir_error *(*render)(const struct weir_still *still, weir_text *bytes);
} weir_still;

// Takes over a reference, and releases it with the still, on any thread.
void weir_still_hold(weir_still *still, void *reference, GDestroyNotify release);
// The drawing then lasts as long as the still.
void weir_still_hold_drawing(weir_still *still, weir_drawing *drawing);
// Makes a copy of it the subject.
WEIR_MUST_USE weir_error *weir_still_copy(weir_still *still, const void *subject, size_t size);

// `take` gives the still its subject and its renderer. This then returns, and says later how it
// went. One file is written at a time, and is finished even if the window closes.
void weir_state_write(WeirState *state, weir_error *(*take)(GtkWidget *from, weir_still *still),
                      GtkWidget *from, const char *path);
// Leaves the file as it was, unless it has been written already.
void weir_state_stop_writing(WeirState *state);

#endif
