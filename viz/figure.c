#include "viz/figure.h"

#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <strings.h>

#include "core/base/file.h"
#include "viz/pen.h"

// A PNG is drawn at twice the size, or as near to that as these allow.
#define LONGEST_PNG_SIDE 32000.0
#define MOST_PNG_PIXELS 64e6
#define SMALLEST_PNG_ZOOM 0.3

enum {
    PAGE_MARGIN = 24,
    NARROWEST_PAGE = 360,
    NARROWEST_PAGE_WITH_FINDING = 620,
    MOST_LISTED_WAITS = 24,
};

typedef enum {
    SVG,
    PNG,
    PDF,
    UNKNOWN_FORMAT,
} format;

typedef struct {
    const weir_figure *figure;
    double width, height, caption_height;
} page;

static format format_of(const char *path) {
    static const char *const extensions[] = {[SVG] = ".svg", [PNG] = ".png", [PDF] = ".pdf"};
    format found = SVG;
    while (found < UNKNOWN_FORMAT && strcasecmp(weir_path_extension(path), extensions[found]) != 0)
        found++;
    return found;
}

bool weir_is_figure_path(const char *path) {
    return format_of(path) != UNKNOWN_FORMAT;
}

// With no `cr` these only measure. They return where the next line goes.
static double write_paragraph(const page *p, cairo_t *cr, weir_font font, weir_colour colour,
                              const char *text, weir_point at) {
    if (cr)
        weir_pen_colour(cr, colour);
    weir_rect area = {at.x, at.y, p->width - at.x - PAGE_MARGIN, 0};
    return weir_rect_bottom(weir_type_paragraph(p->figure->typesetter, cr, font, text, area)) + 5;
}

static double write_caption(const page *p, cairo_t *cr) {
    const weir_palette *palette = p->figure->palette;
    const weir_finding *finding = p->figure->finding;
    weir_point at = {PAGE_MARGIN, PAGE_MARGIN - 4};
    if (!p->figure->title)
        return 0;
    at.y = write_paragraph(p, cr, WEIR_FONT_TITLE, palette->text, p->figure->title, at);
    if (!finding)
        return at.y - 16;
    at.y = write_paragraph(p, cr, WEIR_FONT_TITLE, palette->alarm, finding->summary, at);
    for (int32_t i = 0; i < finding->waits.count && i < MOST_LISTED_WAITS; i++) {
        const char *text = finding->waits.at[i].text;
        write_paragraph(p, cr, WEIR_FONT_TITLE, palette->alarm,
                        weir_label_printf("%d", i + 1).chars, at);
        at.y = write_paragraph(p, cr, WEIR_FONT_BODY, palette->text, text ? text : "",
                               (weir_point){at.x + 22, at.y});
    }
    if (finding->fix)
        at.y = write_paragraph(p, cr, WEIR_FONT_BODY, palette->dim_text, finding->fix, at);
    return at.y - 8;
}

static void measure(page *p) {
    p->width = ceil(fmax(p->figure->bounds.width,
                         p->figure->finding ? NARROWEST_PAGE_WITH_FINDING : NARROWEST_PAGE));
    p->caption_height = ceil(write_caption(p, NULL));
    p->height = ceil(p->caption_height + p->figure->bounds.height);
}

static cairo_status_t draw(const page *p, cairo_surface_t *surface, double zoom) {
    cairo_t *cr = cairo_create(surface);
    cairo_scale(cr, zoom, zoom);
    weir_pen_colour(cr, p->figure->palette->ground);
    cairo_paint(cr);
    write_caption(p, cr);
    cairo_translate(cr, round((p->width - p->figure->bounds.width) / 2 - p->figure->bounds.x),
                    p->caption_height - p->figure->bounds.y);
    p->figure->paint(p->figure->subject, cr);
    cairo_status_t status = cairo_status(cr);
    cairo_destroy(cr);
    return status;
}

static cairo_status_t gather(void *bytes, const unsigned char *data, unsigned int length) {
    weir_text_append(bytes, (const char *)data, length);
    return CAIRO_STATUS_SUCCESS;
}

static weir_error *render(const page *p, format kind, weir_text *bytes) {
    double zoom = 1;
    cairo_surface_t *surface = NULL;
    if (kind == PNG) {
        zoom = fmin(fmin(2, LONGEST_PNG_SIDE / fmax(p->width, p->height)),
                    sqrt(MOST_PNG_PIXELS / (p->width * p->height)));
        if (zoom < SMALLEST_PNG_ZOOM)
            return weir_fail(WEIR_LIMIT,
                             "at %.0f by %.0f the picture is too large for a PNG that can be read; "
                             "write SVG, or open fewer groups",
                             p->width, p->height);
        surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)(p->width * zoom),
                                             (int)(p->height * zoom));
    } else if (kind == PDF) {
        surface = cairo_pdf_surface_create_for_stream(gather, bytes, p->width, p->height);
    } else {
        surface = cairo_svg_surface_create_for_stream(gather, bytes, p->width, p->height);
        cairo_svg_surface_set_document_unit(surface, CAIRO_SVG_UNIT_PX);
    }
    cairo_status_t status = draw(p, surface, zoom);
    if (!status && kind == PNG)
        status = cairo_surface_write_to_png_stream(surface, gather, bytes);
    cairo_surface_finish(surface);
    if (!status)
        status = cairo_surface_status(surface);
    cairo_surface_destroy(surface);
    return status ? weir_fail(WEIR_IO, "cannot draw: %s", cairo_status_to_string(status)) : NULL;
}

weir_error *weir_figure_render(const weir_figure *figure, const char *name, weir_text *bytes) {
    if (!weir_is_figure_path(name))
        return weir_fail(WEIR_INVALID, "%s must end with .svg, .png or .pdf", name);
    page p = {.figure = figure};
    measure(&p);
    return render(&p, format_of(name), bytes);
}

weir_error *weir_write_and_free(weir_error *error, weir_text *bytes, const char *path) {
    if (!error && bytes->failed)
        error = weir_out_of_memory();
    if (!error)
        error =
            weir_file_write(path, &(weir_bytes){(const uint8_t *)bytes->chars, bytes->length}, 1);
    weir_text_free(bytes);
    return error;
}
