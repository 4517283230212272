// Measures and draws text with Pango. Any bytes may be given: they are never read as markup, and
// what cannot be shown is replaced. Widths do not depend on the zoom or on the surface.
#ifndef WEIR_VIZ_TYPE_H
#define WEIR_VIZ_TYPE_H

#include <cairo.h>

#include "viz/geometry.h"

typedef enum {
    WEIR_FONT_TITLE,
    WEIR_FONT_BODY,
    WEIR_FONT_SMALL,
    WEIR_FONT_COUNT,
} weir_font;

// Use it only on the thread that made it. Like all of GLib, these abort when memory runs out.
typedef struct weir_typesetter weir_typesetter;

weir_typesetter *weir_typesetter_create(void);
void weir_typesetter_destroy(weir_typesetter *typesetter);

// One line, shortened in the middle if it is very long.
double weir_type_width(weir_typesetter *typesetter, weir_font font, const char *text);
// `at` is the middle of the line's left end. Returns the width.
double weir_type_line(weir_typesetter *typesetter, cairo_t *cr, weir_font font, const char *text,
                      weir_point at);
// Wraps the text to the width of `area`, from its top left corner. Returns the area that it takes.
// With no `cr` it only measures.
weir_rect weir_type_paragraph(weir_typesetter *typesetter, cairo_t *cr, weir_font font,
                              const char *text, weir_rect area);

// Valid UTF-8 with no control characters, of at most `limit` characters and an ellipsis. Free it
// with g_free.
char *weir_printable(const char *text, long limit);

#endif
