// Places that the user has marked in a file. They are kept among the user's own data, by the file's
// path, so the file itself is never written.
#ifndef WEIR_GUI_REPORT_BOOKMARKS_H
#define WEIR_GUI_REPORT_BOOKMARKS_H

#include "gui/window.h"

typedef struct {
    char *title, *note;
    weir_place place;
} weir_bookmark;

// Of the state's document, as they are on disk now: an array of weir_bookmark, to be unreffed. A
// file that cannot be read is reported, and gives NULL.
GArray *weir_bookmarks_load(WeirState *state);
// Returns whether it could, and reports why not.
bool weir_bookmarks_save(WeirState *state, const GArray *bookmarks);
// One for where the user is, to be added to such an array.
weir_bookmark weir_bookmark_here(WeirState *state);
bool weir_same_place(const weir_place *a, const weir_place *b);

// Lists them, to go to, annotate or remove. NULL if they cannot be read.
GtkWindow *weir_bookmarks_window_new(WeirWindow *parent);

#endif
