// A table of text, of which only the rows in sight have widgets.
#ifndef WEIR_GUI_PAGES_ROWS_H
#define WEIR_GUI_PAGES_ROWS_H

#include "gui/still.h"

typedef struct {
    const char *name; // for assistive tools
    // Any bytes, to be freed with g_free. It may set the CSS classes.
    char *(*text)(void *owner, int32_t row, int32_t column, const char **classes);
    // `activated` is for Enter or a double click.
    void (*choose)(void *owner, int32_t row, bool activated);
} weir_rows_class;

typedef struct {
    const char *title;
    int width; // in pixels; 0 shares what is left
} weir_rows_column;

// The owner must last as long as the widget.
GtkWidget *weir_rows_new(const weir_rows_class *class, void *owner);
// Replaces all that it shows. The titles are copied.
void weir_rows_show(GtkWidget *rows, const weir_rows_column *columns, int32_t column_count,
                    int32_t row_count);
// Selects a row and scrolls to it.
void weir_rows_go_to(GtkWidget *rows, int32_t row);

// For a CSV file. The class's `text` is then called on another thread, with a copy of the owner.
WEIR_MUST_USE weir_error *weir_rows_take_still(GtkWidget *rows, size_t owner_size,
                                               weir_still *still);

#endif
