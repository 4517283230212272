#include "gui/commands.h"

static void list_tables(GPtrArray *list, const weir_command *const *tables) {
    for (; *tables; tables++)
        for (const weir_command *entry = *tables; entry->name || entry->title; entry++)
            g_ptr_array_add(list, (gpointer)entry);
}

GPtrArray *weir_commands_list(void) {
    GPtrArray *list = g_ptr_array_new();
    list_tables(list, weir_window_commands);
    list_tables(list, weir_page_commands);
    return list;
}

static void on_activate(GSimpleAction *action, GVariant *parameter, WeirWindow *window) {
    const weir_command *entry = g_object_get_data(G_OBJECT(action), "weir-command");
    WeirState *state = weir_window_state(window);
    weir_invocation request = {window, state, weir_window_page(window, state->page), entry->x,
                               entry->y};
    if (parameter)
        g_variant_get(parameter, entry->parameter, &request.x, &request.y, &request.z);
    entry->run(request);
}

static void update_enabled(GSimpleAction *action, G_GNUC_UNUSED guint changes, WeirState *state) {
    const weir_command *entry = g_object_get_data(G_OBJECT(action), "weir-command");
    g_simple_action_set_enabled(action, entry->when(state));
}

void weir_commands_install(WeirWindow *window, GMenu *menu) {
    g_autoptr(GPtrArray) list = weir_commands_list();
    for (guint i = 0; i < list->len; i++) {
        const weir_command *entry = list->pdata[i];
        if (!entry->name)
            continue;
        g_autoptr(GSimpleAction) action = g_simple_action_new(
            entry->name, entry->parameter ? G_VARIANT_TYPE(entry->parameter) : NULL);
        g_object_set_data(G_OBJECT(action), "weir-command", (gpointer)entry);
        g_signal_connect(action, "activate", G_CALLBACK(on_activate), window);
        g_action_map_add_action(G_ACTION_MAP(window), G_ACTION(action));
        if (entry->when)
            g_signal_connect_object(weir_window_state(window), "changed",
                                    G_CALLBACK(update_enabled), action,
                                    G_CONNECT_SWAPPED | G_CONNECT_AFTER);
        if (entry->in_menu)
            g_menu_append(menu, entry->title, weir_label_printf("win.%s", entry->name).chars);
    }
}

static void add_shortcuts(GtkEventController *controller, const char *action, const char *keys) {
    g_auto(GStrv) each = g_strsplit(keys, " ", -1);
    // Menus show the last one added.
    for (guint i = g_strv_length(each); i-- > 0;)
        gtk_shortcut_controller_add_shortcut(
            GTK_SHORTCUT_CONTROLLER(controller),
            gtk_shortcut_new(gtk_shortcut_trigger_parse_string(each[i]),
                             gtk_named_action_new(action)));
}

// These are not the application's accelerators, which would take letters away from a text field.
void weir_commands_bind(GtkWidget *widget, bool is_picture) {
    GtkEventController *controller = gtk_shortcut_controller_new();
    g_autoptr(GPtrArray) list = weir_commands_list();
    for (guint i = 0; i < list->len; i++) {
        const weir_command *entry = list->pdata[i];
        if (entry->keys && entry->of_picture == is_picture)
            add_shortcuts(controller, weir_label_printf("win.%s", entry->name).chars, entry->keys);
    }
    gtk_widget_add_controller(widget, controller);
}

void weir_close_on_escape(GtkWidget *window) {
    GtkEventController *controller = gtk_shortcut_controller_new();
    add_shortcuts(controller, "window.close", "Escape");
    gtk_widget_add_controller(window, controller);
}

char *weir_command_key_label(const weir_command *command) {
    g_auto(GStrv) keys = g_strsplit(command->keys, " ", 2);
    guint key = 0;
    GdkModifierType modifiers = 0;
    gtk_accelerator_parse(keys[0], &key, &modifiers);
    return gtk_accelerator_get_label(key, modifiers);
}

void weir_command_attach(GtkWidget *button, const char *action) {
    gtk_actionable_set_detailed_action_name(GTK_ACTIONABLE(button), action);
    g_autoptr(GPtrArray) list = weir_commands_list();
    for (guint i = 0; i < list->len; i++) {
        const weir_command *entry = list->pdata[i];
        if (!entry->keys || !g_str_equal(entry->name, action + strlen("win.")))
            continue;
        g_autofree char *key = weir_command_key_label(entry);
        gtk_widget_set_tooltip_text(button,
                                    weir_label_printf("%s ( %s )", entry->title, key).chars);
        gtk_accessible_update_property(GTK_ACCESSIBLE(button), GTK_ACCESSIBLE_PROPERTY_LABEL,
                                       entry->title, -1);
    }
}
