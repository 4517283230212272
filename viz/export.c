#include "viz/export.h"

#include <strings.h>

#include "core/base/file.h"
#include "viz/figure.h"
#include "viz/paint.h"

static bool is_dot(const char *path) {
    return strcasecmp(weir_path_extension(path), ".dot") == 0;
}

weir_error *weir_export_check(const char *path) {
    if (!weir_is_figure_path(path) && !is_dot(path))
        return weir_fail(WEIR_INVALID, "%s must end with .svg, .png, .pdf or .dot", path);
    return NULL;
}

static void paint(const void *painting, cairo_t *cr) {
    weir_paint(painting, cr);
}

weir_error *weir_export_render(const weir_export_params *params, const char *name,
                               weir_text *bytes) {
    WEIR_TRY(weir_export_check(name));
    if (is_dot(name)) {
        weir_write_dot(params, bytes);
        return NULL;
    }
    weir_painting painting = {.drawing = params->drawing,
                              .overlay = params->overlay,
                              .palette = params->palette,
                              .typesetter = weir_typesetter_create(),
                              .selected = WEIR_NO_PICK,
                              .hovered = WEIR_NO_PICK,
                              .zoom = 1};
    weir_figure figure = {.title = params->title,
                          .finding = params->overlay->finding,
                          .palette = params->palette,
                          .typesetter = painting.typesetter,
                          .bounds = weir_paint_bounds(&painting),
                          .paint = paint,
                          .subject = &painting};
    weir_error *error = weir_figure_render(&figure, name, bytes);
    weir_typesetter_destroy(painting.typesetter);
    return error;
}

weir_error *weir_export(const weir_export_params *params, const char *path) {
    weir_text bytes = {0};
    return weir_write_and_free(weir_export_render(params, path, &bytes), &bytes, path);
}
