// The window that lists the keys. GtkShortcutsWindow would need pages for this many, and is
// deprecated from GTK 4.18.
#include "gui/commands.h"
#include "gui/widgets.h"

enum {
    COLUMNS = 3,
};

static GtkWidget *row_new(const weir_command *entry) {
    GtkWidget *row = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 18, "fact");
    g_auto(GStrv) keys = g_strsplit(entry->keys, " ", 2);
    weir_append(row, g_object_new(GTK_TYPE_LABEL, "label", entry->title, "xalign", 0.0, "hexpand",
                                  TRUE, NULL));
    weir_append(row, gtk_shortcut_label_new(keys[0]));
    return row;
}

GtkWindow *weir_shortcuts_window_new(void) {
    GtkWidget *columns = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 6, "shortcuts");
    GtkWidget *column = NULL, *card = NULL;
    g_autoptr(GPtrArray) list = weir_commands_list();
    for (guint i = 0, begun = 0; i < list->len; i++) {
        const weir_command *entry = list->pdata[i];
        if (!entry->name) {
            if (begun < COLUMNS && (i + 4) * COLUMNS >= begun * list->len) {
                column = weir_append(columns, weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "sheet"));
                begun++;
            }
            weir_append(column, weir_line_new(entry->title, "section-title"));
            card = weir_append(column, weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "card"));
        } else if (entry->keys) {
            weir_append(card, row_new(entry));
        }
    }
    GtkWidget *content = weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "");
    weir_append(content, weir_styled(adw_header_bar_new(), "flat"));
    weir_append(content, g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", columns, "vexpand", TRUE,
                                      "hscrollbar-policy", GTK_POLICY_NEVER, "max-content-height",
                                      620, "propagate-natural-height", TRUE, NULL));
    GtkWidget *window = g_object_new(ADW_TYPE_WINDOW, "title", "Keyboard Shortcuts", "modal", TRUE,
                                     "content", content, NULL);
    weir_close_on_escape(window);
    return GTK_WINDOW(window);
}
