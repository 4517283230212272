#include "gui/widgets.h"

#include "gui/commands.h"
#include "viz/pen.h"
#include "viz/type.h"

enum {
    LONGEST_TEXT = 2000,
    NARROWEST_PARAGRAPH = 12, // letters
    ICON_SIZE = 14,
    BUSY_DELAY_MS = 300,
};

GtkWidget *weir_styled(GtkWidget *widget, const char *classes) {
    g_auto(GStrv) names = g_strsplit(classes, " ", -1);
    for (char **name = names; *name; name++)
        gtk_widget_add_css_class(widget, *name);
    return widget;
}

// A hyphen at a break would look like a part of a name, and "--record" or "train.c:12" is one word.
static PangoAttrList *breaking_of(const char *text) {
    PangoAttrList *attributes = pango_attr_list_new();
    pango_attr_list_insert(attributes, pango_attr_insert_hyphens_new(FALSE));
    for (const char *at = text; *at; at++) {
        if (!(at[0] == '-' && at[1] == '-' && g_ascii_isalpha(at[2])) &&
            !(at[0] == ':' && g_ascii_isdigit(at[1])))
            continue;
        PangoAttribute *whole = pango_attr_allow_breaks_new(FALSE);
        whole->start_index = (guint)(at - text);
        whole->end_index = whole->start_index + (*at == '-' ? 3 : 2);
        pango_attr_list_insert(attributes, whole);
    }
    return attributes;
}

void weir_label_show(GtkWidget *label, const char *text) {
    g_autofree char *shown = weir_printable(text ? text : "", LONGEST_TEXT);
    gtk_label_set_text(GTK_LABEL(label), shown);
    if (gtk_label_get_wrap(GTK_LABEL(label))) {
        g_autoptr(PangoAttrList) attributes = breaking_of(shown);
        gtk_label_set_attributes(GTK_LABEL(label), attributes);
    }
}

GtkWidget *weir_line_new(const char *text, const char *classes) {
    GtkWidget *label =
        g_object_new(GTK_TYPE_LABEL, "xalign", 0.0, "ellipsize", PANGO_ELLIPSIZE_MIDDLE, NULL);
    weir_label_show(label, text);
    return weir_styled(label, classes);
}

GtkWidget *weir_paragraph_new(const char *text, const char *classes) {
    GtkWidget *label = g_object_new(GTK_TYPE_LABEL, "xalign", 0.0, "yalign", 0.0, "wrap", TRUE,
                                    "wrap-mode", PANGO_WRAP_WORD_CHAR, NULL);
    // With no least width it would be measured with each letter on a line of its own.
    gtk_label_set_width_chars(GTK_LABEL(label), NARROWEST_PARAGRAPH);
    weir_label_show(label, text);
    return weir_styled(label, classes);
}

GtkWidget *weir_sentence_new(const char *text, const char *classes) {
    GtkWidget *label = weir_paragraph_new(text, classes);
    g_auto(GStrv) parts = g_strsplit(gtk_label_get_text(GTK_LABEL(label)), "`", -1);
    if (g_strv_length(parts) % 2 == 0)
        return label;
    g_autofree char *plain = g_strjoinv("", parts);
    g_autoptr(PangoAttrList) attributes = breaking_of(plain);
    for (guint i = 0, start = 0; parts[i]; i++) {
        PangoAttribute *weight =
            pango_attr_weight_new(i % 2 ? PANGO_WEIGHT_BOLD : PANGO_WEIGHT_NORMAL);
        weight->start_index = start;
        weight->end_index = start += (guint)strlen(parts[i]);
        pango_attr_list_insert(attributes, weight);
    }
    gtk_label_set_text(GTK_LABEL(label), plain);
    gtk_label_set_attributes(GTK_LABEL(label), attributes);
    return label;
}

GtkWidget *weir_selectable(GtkWidget *label) {
    g_object_set(label, "selectable", TRUE, "focusable", FALSE, NULL);
    return label;
}

GtkWidget *weir_name(GtkWidget *widget, const char *name) {
    gtk_accessible_update_property(GTK_ACCESSIBLE(widget), GTK_ACCESSIBLE_PROPERTY_LABEL, name, -1);
    return widget;
}

GtkWidget *weir_box_new(GtkOrientation orientation, int spacing, const char *classes) {
    return weir_styled(gtk_box_new(orientation, spacing), classes);
}

GtkWidget *weir_append(GtkWidget *box, GtkWidget *child) {
    gtk_box_append(GTK_BOX(box), child);
    return child;
}

GtkWidget *weir_icon_button_new(const char *icon, const char *action) {
    GtkWidget *button = g_object_new(GTK_TYPE_BUTTON, "icon-name", icon, "focus-on-click", FALSE,
                                     "valign", GTK_ALIGN_CENTER, NULL);
    weir_command_attach(button, action);
    return weir_styled(button, "flat");
}

void weir_button_set_on(GtkWidget *button, bool on) {
    (on ? gtk_widget_add_css_class : gtk_widget_remove_css_class)(button, "on");
    gtk_accessible_update_state(GTK_ACCESSIBLE(button), GTK_ACCESSIBLE_STATE_PRESSED,
                                on ? GTK_ACCESSIBLE_TRISTATE_TRUE : GTK_ACCESSIBLE_TRISTATE_FALSE,
                                -1);
}

GtkWidget *weir_busy_new(void) {
    GtkWidget *busy = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 10, "graph-tools busy floating");
    g_object_set(busy, "halign", GTK_ALIGN_CENTER, "valign", GTK_ALIGN_END, "visible", FALSE, NULL);
    weir_name(weir_append(busy, g_object_new(GTK_TYPE_SPINNER, "spinning", TRUE, NULL)), "Working");
    weir_append(busy, gtk_label_new(NULL));
    weir_append(busy, weir_icon_button_new("window-close-symbolic", "win.cancel"));
    return busy;
}

static gboolean reveal(gpointer busy) {
    g_object_steal_data(busy, "weir-timer");
    gtk_widget_set_visible(busy, TRUE);
    return G_SOURCE_REMOVE;
}

static void remove_timer(gpointer timer) {
    g_source_remove(GPOINTER_TO_UINT(timer));
}

void weir_busy_show(GtkWidget *busy, const char *text) {
    if (!text) {
        g_object_set_data(G_OBJECT(busy), "weir-timer", NULL);
        gtk_widget_set_visible(busy, FALSE);
        return;
    }
    weir_label_show(gtk_widget_get_next_sibling(gtk_widget_get_first_child(busy)),
                    weir_label_printf("%s…", text).chars);
    if (!g_object_get_data(G_OBJECT(busy), "weir-timer"))
        g_object_set_data_full(G_OBJECT(busy), "weir-timer",
                               GUINT_TO_POINTER(g_timeout_add(BUSY_DELAY_MS, reveal, busy)),
                               remove_timer);
}

GVariant *weir_pick_target(weir_view view, weir_pick pick) {
    return g_variant_new("(iii)", view, pick.item, pick.wire);
}

GtkWidget *weir_jump_new(GtkWidget *child, const char *action, GVariant *target) {
    GtkWidget *button =
        g_object_new(GTK_TYPE_BUTTON, "child", child, "focus-on-click", FALSE, NULL);
    gtk_actionable_set_action_target_value(GTK_ACTIONABLE(button), target);
    gtk_actionable_set_action_name(GTK_ACTIONABLE(button), action);
    return weir_styled(button, "flat jump");
}

static void draw_swatch(G_GNUC_UNUSED GtkDrawingArea *area, cairo_t *cr, int width, int height,
                        gpointer data) {
    const weir_palette *palette = weir_palette_of(weir_is_dark());
    weir_colour colour = palette->looks[GPOINTER_TO_INT(data)];
    weir_pen_box(cr, (weir_rect){width / 2.0 - 5.5, round(height / 2.0) - 5.5, 11, 11}, 3,
                 (weir_coat){weir_mix(palette->card, colour, 0.5), colour, 1});
}

static void draw_state(G_GNUC_UNUSED GtkDrawingArea *area, cairo_t *cr, int width, int height,
                       gpointer data) {
    weir_task_state state = GPOINTER_TO_INT(data);
    weir_pen_state(cr, (weir_point){width / 2.0, round(height / 2.0)}, state,
                   weir_palette_of(weir_is_dark())->states[state]);
}

void weir_redraw_with_theme(GtkWidget *widget) {
    g_signal_connect_object(adw_style_manager_get_default(), "notify::dark",
                            G_CALLBACK(gtk_widget_queue_draw), widget, G_CONNECT_SWAPPED);
}

GtkWidget *weir_drawing_area_new(const char *name) {
    GtkWidget *area =
        g_object_new(GTK_TYPE_DRAWING_AREA, "accessible-role",
                     name ? GTK_ACCESSIBLE_ROLE_IMG : GTK_ACCESSIBLE_ROLE_PRESENTATION, NULL);
    weir_redraw_with_theme(area);
    return name ? weir_name(area, name) : area;
}

static GtkWidget *icon_new(GtkDrawingAreaDrawFunc draw, int which) {
    GtkWidget *area = weir_drawing_area_new(NULL);
    g_object_set(area, "content-width", ICON_SIZE, "content-height", ICON_SIZE, NULL);
    gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(area), draw, GINT_TO_POINTER(which), NULL);
    return area;
}

GtkWidget *weir_swatch_new(weir_look look) {
    return icon_new(draw_swatch, look);
}

void weir_swatch_set_look(GtkWidget *swatch, weir_look look) {
    gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(swatch), draw_swatch, GINT_TO_POINTER(look),
                                   NULL);
}

GtkWidget *weir_state_icon_new(weir_task_state state) {
    return icon_new(draw_state, state);
}

void weir_follow_state(gpointer widget, WeirState *state, GCallback changed) {
    g_object_set_data_full(widget, "weir-state", g_object_ref(state), g_object_unref);
    g_signal_connect_object(state, "changed", changed, widget, G_CONNECT_SWAPPED);
}

char *weir_task_title(const weir_document_graph *graph, weir_id task) {
    const weir_diagram_node *node = &graph->pictures[WEIR_VIEW_PLAN]->diagram.nodes.at[task];
    if (!*node->home || strchr(node->name, '/'))
        return g_strdup(node->name);
    return g_strdup_printf("%s · %s", node->home, node->name);
}

char *weir_capitalized(const char *text) {
    char *copy = weir_printable(text, LONGEST_TEXT);
    copy[0] = g_ascii_toupper(copy[0]);
    return copy;
}

bool weir_is_dark(void) {
    return adw_style_manager_get_dark(adw_style_manager_get_default());
}
