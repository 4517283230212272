// Writes a drawing to a file.
#ifndef WEIR_VIZ_EXPORT_H
#define WEIR_VIZ_EXPORT_H

#include "viz/palette.h"

typedef struct {
    const weir_drawing *drawing;
    const weir_overlay *overlay; // its finding is stated under the title
    const weir_palette *palette;
    const char *title;
} weir_export_params;

// Refuses a path that does not end with .svg, .png, .pdf or .dot.
WEIR_MUST_USE weir_error *weir_export_check(const char *path);
// Appends the bytes of a file in the format that the name's extension gives.
WEIR_MUST_USE weir_error *weir_export_render(const weir_export_params *params, const char *name,
                                             weir_text *bytes);
// The file appears whole or not at all.
WEIR_MUST_USE weir_error *weir_export(const weir_export_params *params, const char *path);

// The visible boxes and every edge between them, in Graphviz's language.
void weir_write_dot(const weir_export_params *params, weir_text *out);

#endif
