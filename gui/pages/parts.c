#include "gui/pages/parts.h"

weir_arena *weir_shared_arena_new(void) {
    return g_atomic_rc_box_new0(weir_arena);
}

weir_arena *weir_shared_arena_adopt(weir_arena *arena) {
    weir_arena *shared = g_atomic_rc_box_dup(sizeof *arena, arena);
    *arena = (weir_arena){0};
    return shared;
}

void weir_shared_arena_unref(weir_arena *shared) {
    g_atomic_rc_box_release_full(shared, (GDestroyNotify)weir_arena_free);
}

// The query's task keeps its cancellable.
void weir_query_holds(GCancellable *pending, weir_arena *shared) {
    g_object_set_data_full(G_OBJECT(pending), "weir-held", g_atomic_rc_box_acquire(shared),
                           (GDestroyNotify)weir_shared_arena_unref);
}

void weir_still_hold_arena(weir_still *still, weir_arena *shared) {
    weir_still_hold(still, g_atomic_rc_box_acquire(shared),
                    (GDestroyNotify)weir_shared_arena_unref);
}

weir_error *weir_copy_findings(weir_arena *arena, const weir_document *document,
                               weir_findings *out) {
    *out = (weir_findings){0};
    WEIR_EACH (const weir_finding, finding, document->findings)
        WEIR_TRY(weir_findings_add(arena, out, finding));
    return NULL;
}

static gpointer part_of(GtkWidget *holder, const char *name) {
    return gtk_stack_get_child_by_name(GTK_STACK(holder), name);
}

GtkWidget *weir_holder_new(GtkWidget *content, const char *icon) {
    GtkWidget *holder = g_object_new(GTK_TYPE_STACK, "hhomogeneous", FALSE, "vhomogeneous", FALSE,
                                     "hexpand", TRUE, "vexpand", TRUE, NULL);
    GtkWidget *words = weir_box_new(GTK_ORIENTATION_VERTICAL, 24, "");
    g_object_set(weir_append(words, weir_paragraph_new("", "")), "xalign", 0.5, "justify",
                 GTK_JUSTIFY_CENTER, NULL);
    gtk_stack_add_named(GTK_STACK(holder), content, "content");
    gtk_stack_add_named(
        GTK_STACK(holder),
        weir_named(g_object_new(GTK_TYPE_SPINNER, "halign", GTK_ALIGN_CENTER, "valign",
                                GTK_ALIGN_CENTER, "width-request", 32, "height-request", 32, NULL),
                   "Reading the trace"),
        "waiting");
    gtk_stack_add_named(GTK_STACK(holder),
                        weir_styled(g_object_new(ADW_TYPE_STATUS_PAGE, "icon-name", icon, "child",
                                                 g_object_new(ADW_TYPE_CLAMP, "child", words,
                                                              "maximum-size", 480, NULL),
                                                 NULL),
                                    "compact"),
                        "hint");
    g_object_set_data(G_OBJECT(holder), "weir-words", words);
    return weir_styled(holder, "view");
}

static void show_part(GtkWidget *holder, const char *name) {
    gtk_spinner_set_spinning(part_of(holder, "waiting"), g_str_equal(name, "waiting"));
    gtk_stack_set_visible_child_name(GTK_STACK(holder), name);
}

void weir_holder_show_content(GtkWidget *holder) {
    GtkRoot *root = gtk_widget_get_root(holder);
    bool was_hidden = gtk_stack_get_visible_child(GTK_STACK(holder)) != part_of(holder, "content");
    show_part(holder, "content");
    // The page was given the focus while it had nothing to take it with.
    if (was_hidden && gtk_widget_get_mapped(holder) && !gtk_root_get_focus(root))
        weir_window_focus_page(WEIR_WINDOW(root));
}

void weir_holder_show_waiting(GtkWidget *holder) {
    show_part(holder, "waiting");
}

void weir_holder_show_hint(GtkWidget *holder, const char *title, const char *hint) {
    g_autofree char *sentence = weir_capitalized(hint);
    adw_status_page_set_title(part_of(holder, "hint"), title);
    weir_label_show(gtk_widget_get_first_child(g_object_get_data(G_OBJECT(holder), "weir-words")),
                    sentence);
    show_part(holder, "hint");
}

void weir_holder_offer(GtkWidget *holder, GtkWidget *button) {
    gtk_widget_set_halign(button, GTK_ALIGN_CENTER);
    weir_append(g_object_get_data(G_OBJECT(holder), "weir-words"), button);
}

GtkWidget *weir_page_bar_new(void) {
    return g_object_new(GTK_TYPE_BOX, "spacing", 10, "margin-start", 14, "margin-end", 8,
                        "margin-top", 6, "height-request", 34, NULL);
}

GtkWidget *weir_named(GtkWidget *widget, const char *name) {
    gtk_widget_set_tooltip_text(widget, name);
    return weir_name(widget, name);
}

GtkWidget *weir_command_button_new(const char *text, const char *action, const char *classes) {
    GtkWidget *button = g_object_new(GTK_TYPE_BUTTON, "label", text, "focus-on-click", FALSE,
                                     "valign", GTK_ALIGN_CENTER, NULL);
    weir_command_attach(button, action);
    return weir_styled(button, classes);
}
