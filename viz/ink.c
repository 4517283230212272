#include "viz/ink.h"

#include <glib.h>
#include <string.h>

#include "viz/pixels.h"

enum {
    FEWEST_LETTERS = 3,
    MOST_LETTERS = 80,
    HATCH_PERIOD = 6,
    BADGE_RADIUS = 9,
};

double weir_ink_width(const weir_ink *ink, weir_font font, const char *text) {
    return weir_type_width(ink->typesetter, font, text);
}

static double write_line(const weir_ink *ink, weir_lettering how, const char *text,
                         weir_rect room) {
    double spare = room.width - weir_ink_width(ink, how.font, text);
    weir_pen_colour(ink->cr, how.colour);
    return weir_type_line(
        ink->typesetter, ink->cr, how.font, text,
        (weir_point){round(room.x + spare * how.align / 2), round(weir_rect_centre(room).y)});
}

double weir_ink_text(const weir_ink *ink, weir_lettering how, const char *text, weir_rect room) {
    if (room.width < 5 || !*text)
        return 0;
    double width = weir_ink_width(ink, how.font, text);
    if (width <= room.width)
        return write_line(ink, how, text, room);
    double length = (double)strnlen(text, MOST_LETTERS);
    for (long letters = (long)(length * room.width / width); letters >= FEWEST_LETTERS; letters--) {
        g_autofree char *start = weir_printable(text, letters);
        if (weir_ink_width(ink, how.font, start) <= room.width)
            return write_line(ink, how, start, room);
    }
    return 0;
}

static weir_rect snapped(weir_rect rect) {
    double x = round(rect.x), y = round(rect.y);
    return (weir_rect){x, y, fmax(1, round(weir_rect_right(rect)) - x),
                       fmax(1, round(weir_rect_bottom(rect)) - y)};
}

static void add_block(cairo_t *cr, weir_rect rect) {
    rect = snapped(rect);
    cairo_rectangle(cr, rect.x, rect.y, rect.width, rect.height);
}

void weir_ink_block(const weir_ink *ink, weir_rect rect, weir_colour colour) {
    if (weir_pixels_block(ink->cr, snapped(rect), colour))
        return;
    add_block(ink->cr, rect);
    weir_pen_fill(ink->cr, colour);
}

// A tile, since stroking thousands of slanting lines would take most of a frame.
void weir_ink_hatch(const weir_ink *ink, weir_rect rect, weir_colour colour) {
    enum {
        SIDE = HATCH_PERIOD * 4
    };
    if (weir_pixels_hatch(ink->cr, snapped(rect), HATCH_PERIOD, colour))
        return;
    cairo_surface_t *tile = cairo_image_surface_create(CAIRO_FORMAT_ARGB32, SIDE, SIDE);
    uint32_t *pixels = (uint32_t *)cairo_image_surface_get_data(tile);
    for (int i = 0; pixels && i < SIDE * SIDE; i++)
        pixels[i] = (i / SIDE + i % SIDE) % HATCH_PERIOD == 0 ? 0xff000000 | colour : 0;
    cairo_surface_mark_dirty(tile);
    cairo_set_source_surface(ink->cr, tile, 0, round(rect.y));
    cairo_pattern_set_extend(cairo_get_source(ink->cr), CAIRO_EXTEND_REPEAT);
    add_block(ink->cr, rect);
    cairo_fill(ink->cr);
    cairo_surface_destroy(tile);
}

void weir_ink_badge(const weir_ink *ink, weir_point centre, weir_colour colour, const char *text) {
    double width = fmax(2 * BADGE_RADIUS, weir_ink_width(ink, WEIR_FONT_TITLE, text) + 8);
    weir_rect disc = {centre.x - width / 2, centre.y - BADGE_RADIUS, width, 2 * BADGE_RADIUS};
    weir_pen_box(ink->cr, disc, BADGE_RADIUS, (weir_coat){colour, ink->palette->ground, 1});
    weir_ink_text(ink, (weir_lettering){WEIR_FONT_TITLE, ink->palette->ground, WEIR_ALIGN_CENTRE},
                  text, disc);
}

void weir_ink_clip(const weir_ink *ink, weir_rect rect) {
    cairo_save(ink->cr);
    add_block(ink->cr, rect);
    cairo_clip(ink->cr);
}

weir_colour weir_ink_wash(const weir_ink *ink, weir_colour colour, double share) {
    return weir_mix(ink->palette->ground, colour, share);
}

weir_colour weir_ink_hue(const weir_ink *ink, int64_t number) {
    // Neighbours are far apart in hue.
    static const weir_colour hues[][8] = {
        {0x3584e4, 0x2ea868, 0xed7b1c, 0x9141ac, 0x1a9db4, 0xd9a400, 0xd56199, 0x7a9a1f},
        {0x5a9ff0, 0x46c481, 0xf5973f, 0xcb7fdb, 0x3cbcd2, 0xe5c22e, 0xea86b8, 0xa3c44a},
    };
    return hues[ink->palette == weir_palette_of(true)][(uint64_t)number % 8];
}

typedef struct {
    weir_ink ink;
    void (*paint)(const void *subject, const weir_ink *ink);
    const void *subject;
} inked_subject;

static void paint_inked(const void *data, cairo_t *cr) {
    inked_subject inked = *(const inked_subject *)data;
    inked.ink.cr = cr;
    inked.paint(inked.subject, &inked.ink);
}

weir_error *weir_ink_render(weir_figure style,
                            void (*paint)(const void *subject, const weir_ink *ink),
                            const void *subject, const char *name, weir_text *bytes) {
    inked_subject inked = {{NULL, weir_typesetter_create(), style.palette}, paint, subject};
    style.typesetter = inked.ink.typesetter;
    style.paint = paint_inked;
    style.subject = &inked;
    weir_error *error = weir_figure_render(&style, name, bytes);
    weir_typesetter_destroy(style.typesetter);
    return error;
}
