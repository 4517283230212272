// Every action's name, keys and effect, in tables from which come the window's actions, the
// shortcuts, the tooltips, the accessible names, the shortcuts window and the search box's
// commands.
#ifndef WEIR_GUI_COMMANDS_H
#define WEIR_GUI_COMMANDS_H

#include "gui/window.h"

// What a command is given. `x`, `y` and `z` are its parameter's numbers, or else its entry's.
typedef struct {
    WeirWindow *window;
    WeirState *state;
    GtkWidget *page; // the one on show
    int x, y, z;
} weir_invocation;

// A table ends with a zeroed entry. One with a title alone is a heading for those that follow.
typedef struct {
    const char *name;  // of the action, after "win."
    const char *title; // NULL for one that only widgets use
    const char *keys;  // with spaces between them
    void (*run)(weir_invocation request);
    bool (*when)(const WeirState *state); // NULL is always
    int x, y;
    const char *parameter; // its GVariant type: "i", or a tuple of two or three
    bool of_picture;       // its keys work only while a picture has the focus
    bool in_menu;
} weir_command;

// Each list of tables ends with NULL.
extern const weir_command *const weir_window_commands[], *const weir_page_commands[];

// All the entries, headings included, in order. Free the array with g_ptr_array_unref.
GPtrArray *weir_commands_list(void);
void weir_commands_install(WeirWindow *window, GMenu *menu);
// Gives a picture the keys that are a picture's, or the window all the rest.
void weir_commands_bind(GtkWidget *widget, bool is_picture);
// Makes the button activate the action, such as "win.fit", and names it.
void weir_command_attach(GtkWidget *button, const char *action);
// Its first key, as people read it. Free it with g_free.
char *weir_command_key_label(const weir_command *command);
// Makes Escape close a window.
void weir_close_on_escape(GtkWidget *window);

GtkWindow *weir_shortcuts_window_new(void);

#endif
