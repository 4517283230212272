// A pixel is covered by as much as its centre lies within half a pixel of the shape's outline.
#include "viz/pixels.h"

#include <wchar.h>

_Static_assert(sizeof(wchar_t) == sizeof(uint32_t), "wmemset fills rows of pixels");

typedef struct {
    cairo_surface_t *surface;
    unsigned char *data;
    ptrdiff_t stride;
    double scale;
    weir_point shift;
    int left, top, right, bottom; // of the clip
} image;

// The pixels from `first` up to `end`.
typedef struct {
    int first, end;
} range;

// Unlike fmin and fmax, these are inlined.
static double least(double a, double b) {
    return a < b ? a : b;
}

static double most(double a, double b) {
    return a > b ? a : b;
}

static weir_point on_image(const image *im, double x, double y) {
    return (weir_point){x * im->scale + im->shift.x, y * im->scale + im->shift.y};
}

// Those whose centres are between `from` and `to`, and which are from `low` up to `high`.
static range pixels_between(double from, double to, int low, int high) {
    return (range){(int)weir_clamp(from + 0.5, low, high), (int)weir_clamp(to + 0.5, low, high)};
}

static bool open_image(cairo_t *cr, image *im) {
    cairo_surface_t *surface = cairo_get_group_target(cr);
    cairo_matrix_t matrix;
    cairo_get_matrix(cr, &matrix);
    if (cairo_surface_get_type(surface) != CAIRO_SURFACE_TYPE_IMAGE || cairo_status(cr) ||
        cairo_image_surface_get_format(surface) != CAIRO_FORMAT_RGB24 || matrix.xy != 0 ||
        matrix.yx != 0 || matrix.xx != matrix.yy || matrix.xx <= 0)
        return false;
    weir_point density, offset, from, to;
    cairo_surface_get_device_scale(surface, &density.x, &density.y);
    cairo_surface_get_device_offset(surface, &offset.x, &offset.y);
    cairo_clip_extents(cr, &from.x, &from.y, &to.x, &to.y);
    cairo_surface_flush(surface);
    *im = (image){surface,
                  cairo_image_surface_get_data(surface),
                  cairo_image_surface_get_stride(surface),
                  matrix.xx * density.x,
                  {matrix.x0 * density.x + offset.x, matrix.y0 * density.y + offset.y}};
    from = on_image(im, from.x, from.y);
    to = on_image(im, to.x, to.y);
    range across = pixels_between(from.x, to.x, 0, cairo_image_surface_get_width(surface));
    range down = pixels_between(from.y, to.y, 0, cairo_image_surface_get_height(surface));
    im->left = across.first;
    im->right = across.end;
    im->top = down.first;
    im->bottom = down.end;
    return density.x == density.y;
}

static bool close_image(const image *im) {
    cairo_surface_mark_dirty(im->surface);
    return true;
}

static uint32_t *row_of(const image *im, int y) {
    return (uint32_t *)(im->data + y * im->stride);
}

// Shares are out of 256.
static uint32_t share_of(double coverage) {
    return (uint32_t)(weir_clamp(coverage, 0, 1) * 256 + 0.5);
}

static uint32_t blend(uint32_t under, uint32_t a, uint32_t of_a, uint32_t b, uint32_t of_b) {
    const uint32_t outer = 0xff00ff, green = 0x00ff00, rest = 256 - of_a - of_b;
    uint32_t red_blue = (under & outer) * rest + (a & outer) * of_a + (b & outer) * of_b;
    uint32_t middle = (under & green) * rest + (a & green) * of_a + (b & green) * of_b;
    return 0xff000000 | ((red_blue + 0x800080) >> 8 & outer) | ((middle + 0x8000) >> 8 & green);
}

static void fill(uint32_t *row, range span, weir_colour colour) {
    if (span.end > span.first)
        wmemset((wchar_t *)row + span.first, (wchar_t)(0xff000000 | colour),
                (size_t)(span.end - span.first));
}

static bool is_whole(double value) {
    return fabs(value) < 1e9 && value == (double)(int64_t)value;
}

bool weir_pixels_block(cairo_t *cr, weir_rect rect, weir_colour colour) {
    image im;
    if (!open_image(cr, &im))
        return false;
    weir_point from = on_image(&im, rect.x, rect.y);
    weir_point to = on_image(&im, weir_rect_right(rect), weir_rect_bottom(rect));
    if (!is_whole(from.x) || !is_whole(from.y) || !is_whole(to.x) || !is_whole(to.y))
        return false;
    range across = pixels_between(from.x, to.x, im.left, im.right);
    range down = pixels_between(from.y, to.y, im.top, im.bottom);
    for (int y = down.first; y < down.end; y++)
        fill(row_of(&im, y), across, colour);
    return close_image(&im);
}

bool weir_pixels_hatch(cairo_t *cr, weir_rect rect, int period, weir_colour colour) {
    image im;
    if (!open_image(cr, &im) || im.scale != 1)
        return false;
    weir_point from = on_image(&im, rect.x, rect.y);
    range across = pixels_between(from.x, from.x + rect.width, im.left, im.right);
    range down = pixels_between(from.y, from.y + rect.height, im.top, im.bottom);
    for (int y = down.first; y < down.end; y++) {
        int phase = (int)fmod(across.first - im.shift.x + y - from.y, period);
        for (int x = across.first + (period - phase) % period; x < across.end; x += period)
            row_of(&im, y)[x] = 0xff000000 | colour;
    }
    return close_image(&im);
}

typedef struct {
    weir_point centre, core; // the core is half the size of what the corners are rounded about
    double radius, half_edge;
    weir_coat coat;
} box;

// `distance` is from the outline, and negative inside it.
static void coat_span(const box *shape, uint32_t *row, range span, double distance) {
    uint32_t inner = share_of(0.5 - distance - shape->half_edge);
    uint32_t edge = share_of(0.5 - distance + shape->half_edge) - inner;
    inner = shape->coat.fill == WEIR_NO_COLOUR ? 0 : inner;
    if (inner == 256 || edge == 256)
        fill(row, span, edge ? shape->coat.edge : shape->coat.fill);
    else if (inner || edge)
        for (int x = span.first; x < span.end; x++)
            row[x] = blend(row[x], shape->coat.fill, inner, shape->coat.edge, edge);
}

// `down` is how far the row is above or below the core.
static void coat_side(const box *shape, uint32_t *row, range span, double down) {
    for (int x = span.first; x < span.end; x++) {
        double across = fabs(x + 0.5 - shape->centre.x) - shape->core.x;
        double distance =
            across > 0 && down > 0 ? sqrt(across * across + down * down) : most(across, down);
        coat_span(shape, row, (range){x, x + 1}, distance - shape->radius);
    }
}

bool weir_pixels_box(cairo_t *cr, weir_rect rect, double radius, weir_coat coat) {
    image im;
    if (!open_image(cr, &im))
        return false;
    weir_point half = {rect.width * im.scale / 2, rect.height * im.scale / 2};
    radius = least(radius * im.scale, least(half.x, half.y));
    box shape = {on_image(&im, weir_rect_centre(rect).x, weir_rect_centre(rect).y),
                 {half.x - radius, half.y - radius},
                 radius,
                 coat.edge_width * im.scale / 2,
                 coat};
    weir_point centre = shape.centre;
    double reach = shape.half_edge + 0.5;
    range rows =
        pixels_between(centre.y - half.y - reach, centre.y + half.y + reach, im.top, im.bottom);
    range all =
        pixels_between(centre.x - half.x - reach, centre.x + half.x + reach, im.left, im.right);
    for (int y = rows.first; y < rows.end; y++) {
        double down = fabs(y + 0.5 - centre.y) - shape.core.y;
        // Between the sides all of a row is alike.
        double inset = down > least(0, radius - reach) ? most(radius, reach) : reach;
        double plain = most(half.x - inset, 0);
        range middle = pixels_between(centre.x - plain, centre.x + plain, all.first, all.end);
        coat_side(&shape, row_of(&im, y), (range){all.first, middle.first}, down);
        coat_span(&shape, row_of(&im, y), middle, down - radius);
        coat_side(&shape, row_of(&im, y), (range){middle.end, all.end}, down);
    }
    return close_image(&im);
}

typedef struct {
    weir_point from, to;
    weir_point way; // of length 1; {0, 0} if there is no such segment
    double length;
} segment;

typedef struct {
    image im;
    weir_colour colour;
    double width;
    segment first, second, before, current; // of this part of the path
} stroker;

static double dot(weir_point a, weir_point b) {
    return a.x * b.x + a.y * b.y;
}

// The normal of the line that halves the corner between two segments, or {0, 0} if there is none.
static weir_point mitre(const segment *a, const segment *b) {
    weir_point sum = {a->way.x + b->way.x, a->way.y + b->way.y};
    return a->length > 0 && b->length > 0 && dot(sum, sum) > 1e-3 ? sum : (weir_point){0};
}

// A pixel near a corner is left to the nearer segment, so that none is painted twice.
static void stroke_segment(const stroker *pen, const segment *before, const segment *own,
                           const segment *after) {
    const weir_point from = own->from, to = own->to, way = own->way;
    const weir_point start = mitre(before, own), end = mitre(own, after);
    const double reach = pen->width / 2 + 0.5, fullest = least(pen->width, 1);
    const double limit = dot(end, end) > 0 ? own->length * dot(way, end) : INFINITY;
    const bool level = fabs(way.y) < 1e-3;
    const double slope = level ? 0 : way.x / way.y, spread = level ? INFINITY : reach / fabs(way.y);
    range rows = pixels_between(least(from.y, to.y) - reach, most(from.y, to.y) + reach,
                                pen->im.top, pen->im.bottom);
    range all = pixels_between(least(from.x, to.x) - reach, most(from.x, to.x) + reach,
                               pen->im.left, pen->im.right);
    for (int y = rows.first; y < rows.end && all.first < all.end; y++) {
        uint32_t *row = row_of(&pen->im, y);
        double crossing = from.x + (y + 0.5 - from.y) * slope;
        range span = pixels_between(crossing - spread, crossing + spread, all.first, all.end);
        for (int x = span.first; x < span.end; x++) {
            weir_point at = {x + 0.5 - from.x, y + 0.5 - from.y};
            if (dot(at, start) < 0 || dot(at, end) >= limit)
                continue;
            double along = dot(at, way), distance = fabs(at.x * way.y - at.y * way.x);
            double beyond = most(-along, along - own->length);
            if (beyond > 0)
                distance = sqrt(distance * distance + beyond * beyond);
            row[x] = blend(row[x], pen->colour, share_of(least(reach - distance, fullest)), 0, 0);
        }
    }
}

// A segment is drawn once the next is known, and the first when it is known whether the path
// closes.
static void add_segment(stroker *pen, weir_point from, weir_point to) {
    weir_point run = {to.x - from.x, to.y - from.y};
    double length = sqrt(dot(run, run));
    if (!(length > 0))
        return;
    segment next = {from, to, {run.x / length, run.y / length}, length};
    if (pen->first.length == 0)
        pen->first = next;
    else if (pen->second.length == 0)
        pen->second = next;
    else
        stroke_segment(pen, &pen->before, &pen->current, &next);
    pen->before = pen->current;
    pen->current = next;
}

static void end_part(stroker *pen, bool closed) {
    const segment none = {0};
    if (pen->first.length > 0)
        stroke_segment(pen, closed ? &pen->current : &none, &pen->first, &pen->second);
    if (pen->second.length > 0)
        stroke_segment(pen, &pen->before, &pen->current, closed ? &pen->first : &none);
    pen->first = pen->second = pen->before = pen->current = none;
}

bool weir_pixels_stroke(cairo_t *cr, weir_colour colour, double width) {
    stroker pen = {.colour = colour};
    if (!open_image(cr, &pen.im))
        return false;
    pen.width = width * pen.im.scale;
    cairo_path_t *path = cairo_copy_path_flat(cr);
    weir_point start = {0}, at = {0};
    for (int i = 0; i < path->num_data; i += path->data[i].header.length) {
        const cairo_path_data_t *part = &path->data[i];
        bool closes = part->header.type == CAIRO_PATH_CLOSE_PATH;
        weir_point to = closes ? start : on_image(&pen.im, part[1].point.x, part[1].point.y);
        if (part->header.type == CAIRO_PATH_MOVE_TO)
            start = to;
        else
            add_segment(&pen, at, to);
        if (part->header.type != CAIRO_PATH_LINE_TO)
            end_part(&pen, closes);
        at = to;
    }
    end_part(&pen, false);
    cairo_path_destroy(path);
    return close_image(&pen.im);
}
