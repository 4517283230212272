// What a page gives the window. Any function but `create` may be NULL, and its action is then off.
#ifndef WEIR_GUI_PAGE_H
#define WEIR_GUI_PAGE_H

#include "gui/sheet.h"
#include "gui/still.h"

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
    weir_error *(*take_still)(GtkWidget *page, weir_still *still); // for an export
    const char *export_type; // the extension to suggest; NULL is "svg"
    // Adds to the inspector. If it returns false, what is selected in the graph is described next.
    bool (*describe)(GtkWidget *page, weir_sheet *sheet);
    bool (*is_busy)(GtkWidget *page);
} weir_page_class;

// These fill a page's class from its file's functions of the same names. Its icon follows its name.
#define WEIR_PAGE(name, title)                                                                     \
    name, title, "weir-" name "-symbolic", .take_focus = take_focus, .take_still = take_still,     \
                                           .is_busy = is_busy
#define WEIR_PAGE_MOVES .zoom = zoom, .fit = fit, .pan = pan, .walk = walk, .toggle = toggle

extern const weir_page_class *const weir_pages[WEIR_PAGE_COUNT];
extern const weir_page_class weir_job_page, weir_plan_page;

// Gives a page's widget its own data, which is zeroed but for the state, its first member. `clear`
// empties it before it is freed, and `changed(page, changes)` follows the state.
void *weir_page_data_new(GtkWidget *page, WeirState *state, size_t size, GDestroyNotify clear,
                         void (*changed)(GtkWidget *page, guint changes));
void *weir_page_data(GtkWidget *page);

bool weir_page_applies(const WeirState *state, weir_page_id page);
// Where the state's finding, or else its document, is best seen.
weir_page_id weir_page_for(const WeirState *state);

#endif
