// The file chooser, which GTK 4.10 replaces, is used in this file alone.
#include "gui/widgets.h"
#include "gui/window.h"
#include "viz/export.h"

static void export_to(WeirWindow *window, const char *path) {
    WeirState *state = weir_window_state(window);
    const weir_drawing *drawing = weir_canvas_drawing(weir_window_canvas(window));
    if (!drawing)
        return;
    weir_export_params params = {.drawing = drawing,
                                 .overlay = &weir_state_picture(state)->overlay,
                                 .palette = weir_palette_of(weir_is_dark()),
                                 .title = state->graph->job->name};
    weir_error *error = weir_export(&params, path);
    if (error)
        g_signal_emit_by_name(state, "failed", weir_error_message(error));
    weir_error_free(error);
}

static void on_response(WeirWindow *window, int response, GtkFileChooser *chooser) {
    g_autoptr(GFile) file = gtk_file_chooser_get_file(chooser);
    g_autofree char *path = file && response == GTK_RESPONSE_ACCEPT ? g_file_get_path(file) : NULL;
    if (path && gtk_file_chooser_get_action(chooser) == GTK_FILE_CHOOSER_ACTION_SAVE)
        export_to(window, path);
    else if (path)
        weir_window_open(window, path);
    g_object_set_data(G_OBJECT(window), "weir-chooser", NULL);
}

static GtkFileChooser *chooser_new(WeirWindow *window, const char *title,
                                   GtkFileChooserAction action) {
    GtkFileChooserNative *chooser =
        gtk_file_chooser_native_new(title, GTK_WINDOW(window), action, NULL, NULL);
    gtk_native_dialog_set_modal(GTK_NATIVE_DIALOG(chooser), TRUE);
    g_object_set_data_full(G_OBJECT(window), "weir-chooser", chooser, g_object_unref);
    g_signal_connect_swapped(chooser, "response", G_CALLBACK(on_response), window);
    return GTK_FILE_CHOOSER(chooser);
}

// There is no filter, since the content decides what a file is.
void weir_window_choose_file(WeirWindow *window) {
    gtk_native_dialog_show(GTK_NATIVE_DIALOG(
        chooser_new(window, "Open a Trace, a Job or a Model", GTK_FILE_CHOOSER_ACTION_OPEN)));
}

void weir_window_choose_export(WeirWindow *window) {
    GtkFileChooser *chooser =
        chooser_new(window, "Export as SVG, PNG, PDF or DOT", GTK_FILE_CHOOSER_ACTION_SAVE);
    gtk_file_chooser_set_current_name(
        chooser, weir_window_state(window)->view == WEIR_VIEW_JOB ? "job.svg" : "plan.svg");
    gtk_native_dialog_show(GTK_NATIVE_DIALOG(chooser));
}
