// Any painting under a caption, as SVG, PNG or PDF.
#ifndef WEIR_VIZ_FIGURE_H
#define WEIR_VIZ_FIGURE_H

#include "viz/palette.h"
#include "viz/type.h"

typedef struct {
    const char *title;           // NULL for no caption
    const weir_finding *finding; // stated under the title; may be NULL
    const weir_palette *palette;
    weir_typesetter *typesetter;
    weir_rect bounds; // of all that `paint` draws
    void (*paint)(const void *subject, cairo_t *cr);
    const void *subject;
} weir_figure;

// Whether the path ends with .svg, .png or .pdf.
bool weir_is_figure_path(const char *path);
// Appends the bytes of a file in the format that the name's extension gives.
WEIR_MUST_USE weir_error *weir_figure_render(const weir_figure *figure, const char *name,
                                             weir_text *bytes);
// Writes the text as the whole file, unless `error` is set, and frees it either way. The file
// appears whole or not at all.
WEIR_MUST_USE weir_error *weir_write_and_free(weir_error *error, weir_text *bytes,
                                              const char *path);

#endif
