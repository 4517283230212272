// The inspector's section on the line that built an op.
#include "gui/commands.h"
#include "gui/sheet.h"

static size_t common_indent(char *const *lines) {
    size_t indent = SIZE_MAX;
    for (; *lines; lines++)
        if (**lines)
            indent = MIN(indent, strspn(*lines, " "));
    return indent;
}

static void add_lines(weir_sheet *sheet, const weir_sources *sources) {
    GtkWidget *box = weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "source monospace");
    size_t indent = common_indent(sources->lines);
    for (int32_t i = 0; sources->lines[i]; i++) {
        int32_t line = sources->first_line + i;
        bool chosen = line == sources->line;
        GtkWidget *row =
            weir_append(box, weir_box_new(GTK_ORIENTATION_HORIZONTAL, 6, chosen ? "chosen" : ""));
        GtkWidget *number =
            weir_append(row, weir_line_new(weir_label_printf("%s%d", chosen ? "▸" : "", line).chars,
                                           "dim-label"));
        g_object_set(number, "xalign", 1.0, "width-chars", 5, "valign", GTK_ALIGN_START, NULL);
        const char *text = sources->lines[i] + (*sources->lines[i] ? indent : 0);
        GtkWidget *label =
            weir_append(row, (chosen ? weir_paragraph_new : weir_line_new)(text, ""));
        g_object_set(label, "hexpand", TRUE, "ellipsize",
                     chosen ? PANGO_ELLIPSIZE_NONE : PANGO_ELLIPSIZE_END, NULL);
    }
    weir_sheet_add(sheet, box);
}

static void add_button(GtkWidget *row, const char *label, const char *action) {
    GtkWidget *button = g_object_new(GTK_TYPE_BUTTON, "label", label, "hexpand", TRUE,
                                     "focus-on-click", FALSE, NULL);
    weir_command_attach(weir_append(row, button), action);
}

void weir_sheet_source(weir_sheet *sheet, weir_id node) {
    weir_source source = sheet->job->nodes.at[node].source;
    weir_sheet_section(sheet, "Source");
    if (!source.file || source.line < 1) {
        weir_sheet_note(sheet, "not recorded");
        return;
    }
    // In full, since it is what the user is asked to allow.
    weir_sheet_add(sheet, weir_selectable(weir_paragraph_new(
                              weir_source_text(&sheet->arena, source), "detail fact")));
    weir_sources *sources = sheet->sources;
    bool shown = weir_sources_show(sources, source);
    if (shown && sources->lines)
        add_lines(sheet, sources);
    if (shown && !sources->trouble)
        return;
    if (shown)
        weir_sheet_note(sheet, sources->trouble);
    GtkWidget *row = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 6, "inset");
    add_button(row, "Show File", "win.show-source");
    add_button(row, "Find in Folder…", "win.source-folder");
    weir_sheet_add(sheet, row);
}
