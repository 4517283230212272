#include "gui/commands.h"

#include "gui/widgets.h"

typedef struct {
    const char *group; // in the shortcuts window; NULL: the same as the one before
    const char *action, *title;
    const char *keys; // with spaces between them
    bool of_graph;
} command;

static const command commands[] = {
    {"General", "win.open", "Open a File", "<Control>o"},
    {NULL, "win.reload", "Reload", "<Control>r F5"},
    {NULL, "win.export", "Export the Picture", "<Control>e"},
    {NULL, "win.sidebar", "Findings and Scopes", "F9"},
    {NULL, "win.inspector", "Inspector", "<Shift>F9"},
    {NULL, "win.show-help-overlay", "Keyboard Shortcuts", "question <Control>question"},
    {NULL, "window.close", "Close", "<Control>w <Control>q"},
    {"Views", "win.view(0)", "Job", "1"},
    {NULL, "win.view(1)", "Plan", "2"},
    {NULL, "win.twin", "Between an Op and Its Task", "t"},
    {NULL, "win.next-graph", "Next Graph", "g"},
    {NULL, "win.next-finding", "Go to the Next Finding", "n"},
    {"Time", "win.forward", "Forward One Event", "period"},
    {NULL, "win.back", "Back One Event", "comma"},
    {NULL, "win.next-step", "Next Step", "bracketright"},
    {NULL, "win.previous-step", "Previous Step", "bracketleft"},
    {NULL, "win.start", "Start of the Run", "Home"},
    {NULL, "win.end", "End of the Run", "End"},
    {NULL, "win.play", "Play or Pause", "space p"},
    {"Zoom and Pan", "win.zoom-in", "Zoom In", "plus equal <Control>plus"},
    {NULL, "win.zoom-out", "Zoom Out", "minus <Control>minus"},
    {NULL, "win.zoom-reset", "Actual Size", "0 <Control>0"},
    {NULL, "win.fit", "Fit", "f"},
    {NULL, "win.pan((0, -1))", "Pan Up", "w"},
    {NULL, "win.pan((-1, 0))", "Pan Left", "a"},
    {NULL, "win.pan((0, 1))", "Pan Down", "s"},
    {NULL, "win.pan((1, 0))", "Pan Right", "d"},
    {"Selection", "win.walk((0, -1))", "Select Above", "Up", true},
    {NULL, "win.walk((0, 1))", "Select Below", "Down", true},
    {NULL, "win.walk((-1, 0))", "Select to the Left", "Left", true},
    {NULL, "win.walk((1, 0))", "Select to the Right", "Right", true},
    {NULL, "win.select-output", "Select What It Produces", "o"},
    {NULL, "win.deselect", "Select Nothing", "Escape"},
    {"Groups", "win.toggle", "Open or Close the Selected Group", "Return", true},
    {NULL, "win.leave", "Close the Enclosing Group", "BackSpace"},
    {NULL, "win.expand", "Open One Level", "e"},
    {NULL, "win.collapse", "Close One Level", "c"},
};

static void add_shortcuts(GtkShortcutController *controller, const command *entry) {
    g_autofree char *name = NULL;
    g_autoptr(GVariant) target = NULL;
    g_action_parse_detailed_name(entry->action, &name, &target, NULL);
    g_auto(GStrv) keys = g_strsplit(entry->keys, " ", -1);
    // Menus show the last one added.
    for (guint i = g_strv_length(keys); i-- > 0;) {
        GtkShortcut *shortcut = gtk_shortcut_new(gtk_shortcut_trigger_parse_string(keys[i]),
                                                 gtk_named_action_new(name));
        gtk_shortcut_set_arguments(shortcut, target);
        gtk_shortcut_controller_add_shortcut(controller, shortcut);
    }
}

// These are not the application's accelerators, which would take letters away from a text field.
void weir_commands_bind(GtkWidget *widget, bool is_graph) {
    GtkEventController *controller = gtk_shortcut_controller_new();
    for (int32_t i = 0; i < WEIR_LENGTH(commands); i++)
        if (commands[i].of_graph == is_graph)
            add_shortcuts(GTK_SHORTCUT_CONTROLLER(controller), &commands[i]);
    gtk_widget_add_controller(widget, controller);
}

void weir_command_attach(GtkWidget *button, const char *action) {
    gtk_actionable_set_detailed_action_name(GTK_ACTIONABLE(button), action);
    for (int32_t i = 0; i < WEIR_LENGTH(commands); i++) {
        if (!g_str_equal(commands[i].action, action))
            continue;
        g_auto(GStrv) keys = g_strsplit(commands[i].keys, " ", 2);
        guint key = 0;
        GdkModifierType modifiers = 0;
        gtk_accelerator_parse(keys[0], &key, &modifiers);
        g_autofree char *shown = gtk_accelerator_get_label(key, modifiers);
        g_autofree char *tooltip = g_strdup_printf("%s ( %s )", commands[i].title, shown);
        gtk_widget_set_tooltip_text(button, tooltip);
        gtk_accessible_update_property(GTK_ACCESSIBLE(button), GTK_ACCESSIBLE_PROPERTY_LABEL,
                                       commands[i].title, -1);
    }
}

static GtkWidget *shortcut_row_new(const command *entry) {
    GtkWidget *row = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 18, "fact");
    g_auto(GStrv) keys = g_strsplit(entry->keys, " ", 2);
    weir_append(row, g_object_new(GTK_TYPE_LABEL, "label", entry->title, "xalign", 0.0, "hexpand",
                                  TRUE, NULL));
    weir_append(row, gtk_shortcut_label_new(keys[0]));
    return row;
}

// GtkShortcutsWindow would need pages for this many, and is deprecated from GTK 4.18.
GtkWindow *weir_shortcuts_window_new(void) {
    GtkWidget *columns = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 6, "shortcuts");
    GtkWidget *column = NULL, *card = NULL;
    for (int32_t i = 0, groups = 0; i < WEIR_LENGTH(commands); i++) {
        if (commands[i].group) {
            if (groups++ % 2 == 0)
                column = weir_append(columns, weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "sheet"));
            weir_append(column, weir_line_new(commands[i].group, "section-title"));
            card = weir_append(column, weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "card"));
        }
        weir_append(card, shortcut_row_new(&commands[i]));
    }
    GtkWidget *content = weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "");
    weir_append(content, weir_styled(adw_header_bar_new(), "flat"));
    weir_append(content, g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", columns, "vexpand", TRUE,
                                      "hscrollbar-policy", GTK_POLICY_NEVER,
                                      "propagate-natural-height", TRUE, NULL));
    GtkWidget *window = g_object_new(ADW_TYPE_WINDOW, "title", "Keyboard Shortcuts", "modal", TRUE,
                                     "content", content, NULL);
    GtkEventController *keys = gtk_shortcut_controller_new();
    add_shortcuts(GTK_SHORTCUT_CONTROLLER(keys),
                  &(command){.action = "window.close", .keys = "Escape"});
    gtk_widget_add_controller(window, keys);
    return GTK_WINDOW(window);
}
