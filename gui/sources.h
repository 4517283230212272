// Source lines in context. A trace is untrusted and may name any file, so nothing is read until the
// user has allowed that file, or a folder that holds it. That lasts as long as the window.
#ifndef WEIR_GUI_SOURCES_H
#define WEIR_GUI_SOURCES_H

#include "gui/state.h"

// Zeroed, with the first three set, is ready.
typedef struct {
    WeirState *state;
    void (*arrived)(void *owner);
    void *owner;

    GPtrArray *files; // allowed, as traces name them
    char *folder;     // allowed, with all that is not hidden below it
    char *file;       // with `line`: what was last asked for
    int32_t line;
    int32_t first_line;
    GStrv lines;   // NULL until they come
    char *trouble; // why they will not
    GCancellable *reading;
} weir_sources;

// Whether the file is being shown, or is on its way; it is asked for if it may be.
bool weir_sources_show(weir_sources *sources, weir_source source);
void weir_sources_allow_file(weir_sources *sources, const char *file);
void weir_sources_allow_folder(weir_sources *sources, const char *folder);
void weir_sources_free(weir_sources *sources);

#endif
