#include "gui/sheet.h"

enum {
    MOST_ROWS = 32,
};

#define CONTENT "weir-content"

// Notes all that the row shows and does, so that one which is on show already can be kept.
WEIR_PRINTF(2, 3) static GtkWidget *known_as(GtkWidget *row, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_object_set_data_full(G_OBJECT(row), CONTENT, g_strdup_vprintf(format, values), g_free);
    va_end(values);
    return row;
}

static bool is_alike(GtkWidget *a, GtkWidget *b) {
    const char *content = g_object_get_data(G_OBJECT(a), CONTENT);
    return content && g_strcmp0(content, g_object_get_data(G_OBJECT(b), CONTENT)) == 0;
}

void weir_sheet_merge(GtkWidget *shown, GtkWidget *page) {
    GtkWidget *last = NULL;
    for (GtkWidget *row = gtk_widget_get_first_child(page), *next; row; row = next) {
        next = gtk_widget_get_next_sibling(row);
        GtkWidget *was =
            last ? gtk_widget_get_next_sibling(last) : gtk_widget_get_first_child(shown);
        if (was && is_alike(was, row)) {
            if (gtk_widget_has_css_class(row, "card"))
                weir_sheet_merge(was, row);
            last = was;
            continue;
        }
        if (was)
            gtk_box_remove(GTK_BOX(shown), was);
        g_object_ref(row);
        gtk_box_remove(GTK_BOX(page), row);
        gtk_box_insert_child_after(GTK_BOX(shown), row, last);
        g_object_unref(last = row);
    }
    while (gtk_widget_get_last_child(shown) != last)
        gtk_box_remove(GTK_BOX(shown), gtk_widget_get_last_child(shown));
}

void weir_sheet_heading(weir_sheet *sheet, GtkWidget *swatch, const char *title,
                        const char *subtitle, const char *about) {
    GtkWidget *box = weir_append(sheet->page, weir_box_new(GTK_ORIENTATION_VERTICAL, 3, "lead"));
    GtkWidget *row = weir_append(box, weir_box_new(GTK_ORIENTATION_HORIZONTAL, 8, ""));
    if (swatch)
        weir_append(row, swatch);
    weir_append(row, weir_paragraph_new(title, "title-4"));
    if (subtitle && !weir_same_text(subtitle, title))
        weir_append(box, weir_selectable(weir_paragraph_new(subtitle, "detail")));
    if (about)
        weir_append(box, weir_paragraph_new(about, "detail dim-label"));
}

void weir_sheet_finish(weir_sheet *sheet) {
    if (sheet->rows > MOST_ROWS)
        weir_append(sheet->section,
                    weir_line_new(weir_label_printf("and %d more", sheet->rows - MOST_ROWS).chars,
                                  "dim-label detail fact"));
    sheet->section = NULL;
    sheet->rows = 0;
}

void weir_sheet_section(weir_sheet *sheet, const char *title) {
    weir_sheet_finish(sheet);
    sheet->next_title = title;
}

bool weir_sheet_has_room(weir_sheet *sheet) {
    sheet->rows += sheet->rows >= MOST_ROWS;
    return sheet->rows < MOST_ROWS;
}

void weir_sheet_add(weir_sheet *sheet, GtkWidget *row) {
    if (!sheet->section) {
        weir_append(sheet->page, known_as(weir_line_new(sheet->next_title, "section-title"),
                                          "title %s", sheet->next_title ? sheet->next_title : ""));
        sheet->section = weir_append(
            sheet->page, known_as(weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "card"), "section"));
    }
    weir_append(sheet->section, row);
    sheet->rows++;
}

static void add_fact(weir_sheet *sheet, const char *key, const char *value,
                     GtkWidget *(*label_new)(const char *text, const char *classes)) {
    if (!weir_sheet_has_room(sheet))
        return;
    GtkWidget *row = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 10, "fact");
    GtkWidget *name = weir_append(row, weir_line_new(key, "detail dim-label"));
    g_object_set(name, "valign", GTK_ALIGN_START, "width-chars", 10, "max-width-chars", 14, NULL);
    gtk_size_group_add_widget(sheet->keys, name);
    gtk_widget_set_hexpand(weir_append(row, weir_selectable(label_new(value, "detail numeric"))),
                           TRUE);
    weir_sheet_add(sheet, known_as(row, "fact %zu %s%s", strlen(key), key, value));
}

void weir_sheet_fact(weir_sheet *sheet, const char *key, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_autofree char *value = g_strdup_vprintf(format, values);
    va_end(values);
    add_fact(sheet, key, value, weir_paragraph_new);
}

void weir_sheet_sentence(weir_sheet *sheet, const char *key, const char *sentence) {
    add_fact(sheet, key, sentence, weir_sentence_new);
}

void weir_sheet_note(weir_sheet *sheet, const char *text) {
    g_autofree char *sentence = weir_capitalized(text);
    weir_sheet_add(sheet, weir_sentence_new(sentence, "caption dim-label fact"));
}

static void add_button(weir_sheet *sheet, const char *action, GVariant *target, const char *title,
                       const char *detail) {
    g_autoptr(GVariant) held = g_variant_ref_sink(target);
    if (!weir_sheet_has_room(sheet))
        return;
    GtkWidget *row = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 6, "");
    GtkWidget *words = weir_append(row, weir_box_new(GTK_ORIENTATION_VERTICAL, 0, ""));
    gtk_widget_set_hexpand(words, TRUE);
    weir_append(words, weir_line_new(title, "detail"));
    weir_append(words, weir_line_new(detail, "caption dim-label numeric"));
    weir_append(row, weir_styled(gtk_image_new_from_icon_name("go-next-symbolic"), "dim-label"));
    g_autofree char *command = g_action_print_detailed_name(action + strlen("win."), held);
    weir_sheet_add(sheet, known_as(weir_jump_new(row, action, held), "button %s %zu %s%s", command,
                                   strlen(title), title, detail ? detail : ""));
}

void weir_sheet_link(weir_sheet *sheet, weir_view view, weir_pick pick, const char *title,
                     const char *detail) {
    add_button(sheet, "win.go-to", weir_pick_target(view, pick), title, detail);
}

void weir_sheet_action(weir_sheet *sheet, const char *action, int number, const char *title,
                       const char *detail) {
    add_button(sheet, action, g_variant_new_int32(number), title, detail);
}

void weir_sheet_state(weir_sheet *sheet, weir_task_state state, const char *title,
                      const char *detail) {
    if (!weir_sheet_has_room(sheet))
        return;
    GtkWidget *box = weir_box_new(GTK_ORIENTATION_VERTICAL, 2, "fact");
    GtkWidget *row = weir_append(box, weir_box_new(GTK_ORIENTATION_HORIZONTAL, 6, ""));
    g_autofree char *shown = weir_capitalized(title);
    weir_append(row, weir_state_icon_new(state));
    weir_append(row, weir_line_new(shown, detail ? "detail heading" : "detail"));
    if (detail && *detail)
        weir_append(box, weir_selectable(weir_sentence_new(detail, "detail")));
    weir_sheet_add(sheet, box);
}
