// The file chooser, which GTK 4.10 replaces, is used in this file alone.
#include "gui/window.h"

typedef struct {
    WeirWindow *window;
    GtkFileChooserNative *chooser;
    void (*chosen)(WeirWindow *window, const char *path);
} choice;

static void free_choice(gpointer data) {
    g_object_unref(((choice *)data)->chooser);
    g_free(data);
}

static void on_response(choice *asked, int response) {
    g_autoptr(GFile) file = gtk_file_chooser_get_file(GTK_FILE_CHOOSER(asked->chooser));
    g_autofree char *path = file && response == GTK_RESPONSE_ACCEPT ? g_file_get_path(file) : NULL;
    choice made = *asked;
    g_object_set_data(G_OBJECT(made.window), "weir-choice", NULL);
    if (path)
        made.chosen(made.window, path);
}

// There is no filter, since the content decides what a file is.
void weir_window_choose(WeirWindow *window, GtkFileChooserAction action, const char *title,
                        const char *name, void (*chosen)(WeirWindow *window, const char *path)) {
    choice *asked = g_new(choice, 1);
    *asked = (choice){
        window, gtk_file_chooser_native_new(title, GTK_WINDOW(window), action, NULL, NULL), chosen};
    g_object_set_data_full(G_OBJECT(window), "weir-choice", asked, free_choice);
    if (name)
        gtk_file_chooser_set_current_name(GTK_FILE_CHOOSER(asked->chooser), name);
    g_signal_connect_swapped(asked->chooser, "response", G_CALLBACK(on_response), asked);
    gtk_native_dialog_set_modal(GTK_NATIVE_DIALOG(asked->chooser), TRUE);
    gtk_native_dialog_show(GTK_NATIVE_DIALOG(asked->chooser));
}
