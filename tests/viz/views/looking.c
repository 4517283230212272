#include "tests/viz/views/looking.h"

#include <glib.h>

#include "api/inspect.h"

static GSList *traces;
static weir_ink ink;

weir_trace *opened(const char *path) {
    weir_trace *trace;
    OK(weir_inspect(path, NULL, &trace));
    traces = g_slist_prepend(traces, trace);
    return trace;
}

weir_findings findings_of(weir_trace *trace) {
    weir_diagnosis diagnosis = {0};
    OK(weir_diagnose(trace, test_arena(), &diagnosis));
    return diagnosis.findings;
}

const weir_ink *fresh_ink(int width, int height) {
    cairo_surface_t *image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    g_clear_pointer(&ink.cr, cairo_destroy);
    ink =
        (weir_ink){cairo_create(image), ink.typesetter ? ink.typesetter : weir_typesetter_create(),
                   weir_palette_of(false)};
    cairo_surface_destroy(image);
    weir_pen_colour(ink.cr, ink.palette->ground);
    cairo_paint(ink.cr);
    return &ink;
}

int32_t pixels_in(weir_rect rect, weir_colour colour) {
    cairo_surface_t *image = cairo_get_target(ink.cr);
    REQUIRE(cairo_status(ink.cr) == CAIRO_STATUS_SUCCESS);
    cairo_surface_flush(image);
    const uint32_t *pixels = (const uint32_t *)cairo_image_surface_get_data(image);
    int width = cairo_image_surface_get_width(image), count = 0;
    for (int i = 0; i < width * cairo_image_surface_get_height(image); i++)
        count += weir_rect_holds(rect, (weir_point){i % width, floor((double)i / width)}) &&
                 (pixels[i] & 0xffffff) == colour;
    return count;
}

void stop_looking(void) {
    g_slist_free_full(g_steal_pointer(&traces), (GDestroyNotify)weir_trace_close);
    g_clear_pointer(&ink.cr, cairo_destroy);
    g_clear_pointer(&ink.typesetter, weir_typesetter_destroy);
}
