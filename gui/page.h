// What a page gives the window. Any function but `create` may be NULL, and its action is then off.
#ifndef WEIR_GUI_PAGE_H
#define WEIR_GUI_PAGE_H

#include "gui/sheet.h"

typedef struct {
    const char *name, *title, *icon;
    // The page follows the state by itself, and puts work off while it is not `state->page`.
    GtkWidget *(*create)(WeirState *state);

    // These two are asked only while there is a document.
    // Whether the switcher offers it; NULL is always.
    bool (*applies)(const WeirState *state);
    // Whether the window should open on it for `state->finding`, or with none for the document.
    bool (*is_best)(const WeirState *state);

    void (*take_focus)(GtkWidget *page);
    void (*zoom)(GtkWidget *page, double factor); // 0 is the usual scale
    void (*fit)(GtkWidget *page);
    void (*pan)(GtkWidget *page, weir_point pixels);
    // The arrow keys and Enter, in a widget that was given to weir_commands_bind.
    void (*walk)(GtkWidget *page, weir_point direction);
    void (*toggle)(GtkWidget *page);
    weir_error *(*export_to)(GtkWidget *page, const char *path);
    const char *export_type; // the extension to suggest; NULL is "svg"
    // Adds to the inspector. If it returns false, what is selected in the graph is described next.
    bool (*describe)(GtkWidget *page, weir_sheet *sheet);
    bool (*is_busy)(GtkWidget *page);
} weir_page_class;

extern const weir_page_class *const weir_pages[WEIR_PAGE_COUNT];
extern const weir_page_class weir_job_page, weir_plan_page;

bool weir_page_applies(const WeirState *state, weir_page_id page);
// Where the state's finding, or else its document, is best seen.
weir_page_id weir_page_for(const WeirState *state);

#endif
