#include "gui/application.h"

#include "gui/window.h"

enum {
    CARRY_ON = -1,
    WRONG_USAGE = 2,
};

static const char *const themes[] = {"system", "light", "dark", NULL};

static void apply_theme(GActionGroup *application) {
    g_autoptr(GVariant) chosen = g_action_group_get_action_state(application, "theme");
    const char *theme = g_variant_get_string(chosen, NULL);
    adw_style_manager_set_color_scheme(adw_style_manager_get_default(),
                                       g_str_equal(theme, "dark")    ? ADW_COLOR_SCHEME_FORCE_DARK
                                       : g_str_equal(theme, "light") ? ADW_COLOR_SCHEME_FORCE_LIGHT
                                                                     : ADW_COLOR_SCHEME_DEFAULT);
}

static void on_startup(GApplication *application) {
    gtk_window_set_default_icon_name("app.weir.Weir");
    apply_theme(G_ACTION_GROUP(application));
    g_signal_connect(application, "action-state-changed::theme", G_CALLBACK(apply_theme), NULL);
}

static void on_activate(GtkApplication *application) {
    gtk_window_present(GTK_WINDOW(weir_window_new(application)));
}

static void on_open(GtkApplication *application, GFile **files, int count) {
    for (int i = 0; i < count; i++) {
        WeirWindow *window = weir_window_new(application);
        g_autofree char *path = g_file_get_path(files[i]);
        g_autofree char *uri = g_file_get_uri(files[i]);
        weir_window_open(window, path ? path : uri);
        gtk_window_present(GTK_WINDOW(window));
    }
}

static int on_options(GApplication *application, GVariantDict *options) {
    if (g_variant_dict_contains(options, "version")) {
        g_print("weir-gui %s\n", weir_version());
        return 0;
    }
    const char *theme = themes[0];
    g_variant_dict_lookup(options, "theme", "&s", &theme);
    if (!g_strv_contains(themes, theme)) {
        g_printerr("weir-gui: --theme takes system, light or dark, not %s\n", theme);
        return WRONG_USAGE;
    }
    if (!gtk_init_check()) {
        g_printerr("weir-gui: cannot open a display; `weir render` draws to a file without one\n");
        return WRONG_USAGE;
    }
    g_action_change_state(g_action_map_lookup_action(G_ACTION_MAP(application), "theme"),
                          g_variant_new_string(theme));
    return CARRY_ON;
}

AdwApplication *weir_application_new(void) {
    static const GOptionEntry options[] = {
        {"theme", 0, 0, G_OPTION_ARG_STRING, NULL, "system, light or dark", "THEME"},
        {"version", 0, 0, G_OPTION_ARG_NONE, NULL, "Print the version", NULL},
        {NULL},
    };
    static const GActionEntry actions[] = {{"theme", .parameter_type = "s", .state = "'system'"}};
    g_set_application_name("Weir");
    AdwApplication *self =
        adw_application_new("app.weir.Weir", G_APPLICATION_HANDLES_OPEN | G_APPLICATION_NON_UNIQUE);
    g_action_map_add_action_entries(G_ACTION_MAP(self), actions, WEIR_LENGTH(actions), NULL);
    g_application_add_main_option_entries(G_APPLICATION(self), options);
    g_application_set_option_context_parameter_string(G_APPLICATION(self), "[PATH]");
    g_application_set_option_context_summary(
        G_APPLICATION(self), "Shows a trace, a saved job or plan, or an ONNX model.");
    g_signal_connect(self, "handle-local-options", G_CALLBACK(on_options), NULL);
    g_signal_connect_after(self, "startup", G_CALLBACK(on_startup), NULL);
    g_signal_connect(self, "activate", G_CALLBACK(on_activate), NULL);
    g_signal_connect(self, "open", G_CALLBACK(on_open), NULL);
    return self;
}
