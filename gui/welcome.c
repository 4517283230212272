// What an empty window shows: the ways in, the samples and the recent files.
#include "gui/commands.h"
#include "gui/panes.h"
#include "gui/widgets.h"

#define RECENT_GROUP "weir"

enum {
    MOST_RECENT = 6,
    WIDEST = 860,
};

void weir_remember_file(const char *path) {
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *uri = g_filename_to_uri(absolute, NULL, NULL);
    GtkRecentData data = {.mime_type = "application/octet-stream",
                          .app_name = "Weir",
                          .app_exec = "weir-gui %f",
                          .groups = (char *[]){RECENT_GROUP, NULL}};
    if (uri)
        gtk_recent_manager_add_full(gtk_recent_manager_get_default(), uri, &data);
}

static GtkWidget *add_list(GtkWidget *columns, const char *title) {
    GtkWidget *column = weir_append(columns, weir_box_new(GTK_ORIENTATION_VERTICAL, 8, ""));
    weir_append(column, weir_line_new(title, "heading"));
    GtkWidget *list = g_object_new(GTK_TYPE_LIST_BOX, "selection-mode", GTK_SELECTION_NONE, NULL);
    return weir_append(column, weir_styled(weir_name(list, title), "boxed-list"));
}

// Without an action it is a hint.
static GtkWidget *add_row(GtkWidget *list, const char *title, const char *detail,
                          const char *icon) {
    GtkWidget *content = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 12, "welcome-row");
    GtkWidget *words = weir_append(content, weir_box_new(GTK_ORIENTATION_VERTICAL, 1, ""));
    gtk_widget_set_hexpand(words, TRUE);
    weir_append(words, weir_line_new(title, icon ? "" : "dim-label"));
    weir_append(words, weir_line_new(detail, "caption dim-label"));
    if (icon)
        weir_append(content, gtk_image_new_from_icon_name(icon));
    GtkWidget *row =
        g_object_new(GTK_TYPE_LIST_BOX_ROW, "child", content, "activatable", icon != NULL, NULL);
    gtk_list_box_append(GTK_LIST_BOX(list), row);
    return row;
}

static void on_sample_chosen(WeirState *state, GObject *row) {
    weir_state_open_sample(state, g_object_get_data(row, "weir-sample"));
}

static void add_samples(GtkWidget *list, WeirState *state) {
    for (const weir_sample *sample = weir_samples; sample->program; sample++) {
        g_autofree char *program = weir_sample_program(sample);
        if (program)
            g_object_set_data(G_OBJECT(add_row(list, sample->title, sample->about,
                                               "media-playback-start-symbolic")),
                              "weir-sample", (gpointer)sample);
    }
    if (!gtk_widget_get_first_child(list))
        add_row(list, "None Were Found", "This Weir was installed without its samples", NULL);
    g_signal_connect_swapped(list, "row-activated", G_CALLBACK(on_sample_chosen), state);
}

static int newest_first(gconstpointer left, gconstpointer right) {
    return g_date_time_compare(gtk_recent_info_get_modified((GtkRecentInfo *)right),
                               gtk_recent_info_get_modified((GtkRecentInfo *)left));
}

static void refill_recent(GtkWidget *list) {
    for (GtkWidget *row; (row = gtk_widget_get_first_child(list));)
        gtk_list_box_remove(GTK_LIST_BOX(list), row);
    GList *items =
        g_list_sort(gtk_recent_manager_get_items(gtk_recent_manager_get_default()), newest_first);
    int count = 0;
    for (GList *item = items; item && count < MOST_RECENT; item = item->next) {
        char *path = gtk_recent_info_has_group(item->data, RECENT_GROUP)
                         ? g_filename_from_uri(gtk_recent_info_get_uri(item->data), NULL, NULL)
                         : NULL;
        if (!path)
            continue;
        g_autofree char *name = g_path_get_basename(path), *folder = g_path_get_dirname(path);
        g_object_set_data_full(G_OBJECT(add_row(list, name, folder, "go-next-symbolic")),
                               "weir-path", path, g_free);
        count++;
    }
    g_list_free_full(items, (GDestroyNotify)gtk_recent_info_unref);
    if (count == 0)
        add_row(list, "None Yet", "Files that you open will be listed here", NULL);
}

static void on_recent_chosen(WeirState *state, GObject *row) {
    weir_state_open(state, g_object_get_data(row, "weir-path"));
}

static void add_button(GtkWidget *row, const char *label, const char *action, const char *classes) {
    weir_command_attach(weir_append(row, weir_styled(gtk_button_new_with_label(label), classes)),
                        action);
}

static GtkWidget *centred(GtkWidget *label) {
    g_object_set(label, "xalign", 0.5, "justify", GTK_JUSTIFY_CENTER, NULL);
    return label;
}

GtkWidget *weir_welcome_new(WeirState *state) {
    GtkWidget *page = weir_box_new(GTK_ORIENTATION_VERTICAL, 10, "welcome");
    weir_append(page,
                g_object_new(GTK_TYPE_IMAGE, "icon-name", "app.weir.Weir", "pixel-size", 64, NULL));
    weir_append(page, centred(weir_line_new("See What Your Graph Did", "title-1")));
    weir_append(page,
                centred(weir_paragraph_new(
                    "Open a trace to learn why a run failed or hung, even while it is running. "
                    "Open a job or an ONNX model to see its plan and step through it. "
                    "Or drop a file, or a folder of PyTorch's dumps, here.",
                    "")));
    GtkWidget *buttons = weir_append(page, weir_box_new(GTK_ORIENTATION_HORIZONTAL, 12, "ways-in"));
    gtk_widget_set_halign(buttons, GTK_ALIGN_CENTER);
    add_button(buttons, "Open a File…", "win.open", "pill suggested-action");
    add_button(buttons, "Open a Folder…", "win.open-folder", "pill");

    GtkWidget *columns = weir_append(page, weir_box_new(GTK_ORIENTATION_HORIZONTAL, 24, ""));
    gtk_box_set_homogeneous(GTK_BOX(columns), TRUE);
    add_samples(add_list(columns, "Samples"), state);
    GtkWidget *recent = add_list(columns, "Recent Files");
    g_signal_connect(recent, "map", G_CALLBACK(refill_recent), NULL);
    g_signal_connect_swapped(recent, "row-activated", G_CALLBACK(on_recent_chosen), state);
    weir_append(page, weir_selectable(centred(weir_line_new(
                          "To record any program that uses Weir, set WEIR_TRACE=run.weir",
                          "dim-label detail"))));
    GtkWidget *clamp =
        g_object_new(ADW_TYPE_CLAMP, "child", page, "maximum-size", WIDEST, "tightening-threshold",
                     WIDEST, "valign", GTK_ALIGN_CENTER, NULL);
    return g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", clamp, "hscrollbar-policy",
                        GTK_POLICY_NEVER, NULL);
}
