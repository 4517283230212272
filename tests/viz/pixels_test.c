// Shapes that are written straight into pixels, against cairo's own drawing of them.
#include "core/base/hash.h"
#include "tests/support/test.h"
#include "viz/ink.h"

enum {
    SIDE = 120,
    SHAPES = 400,
    // Out of 255. Cairo measures areas and we distances, which differ most at corners.
    MOST_DIFFERENCE = 72,
};

static double between(weir_random *random, double low, double high) {
    return low + (high - low) * weir_random_below(random, 1000) / 1000;
}

static void draw_shape(cairo_t *cr, weir_random random) {
    weir_ink ink = {cr};
    weir_ink_block(&ink, (weir_rect){0, 0, SIDE, SIDE}, 0xffffff);
    weir_ink_clip(&ink, (weir_rect){7, 9, SIDE - 20, SIDE - 15});
    int32_t kind = weir_random_below(&random, 6);
    weir_rect rect;
    rect.x = between(&random, -20, 60);
    rect.y = between(&random, -20, 60);
    rect.width = between(&random, 24, 120);
    rect.height = between(&random, 24, 120);
    if (kind == 0) {
        weir_ink_block(&ink, rect, 0x123456);
        weir_ink_hatch(&ink, weir_rect_grown(rect, 5), 0);
        return;
    }
    double zoom = between(&random, 0.3, 1.5), width = between(&random, 1, 2.5);
    cairo_translate(cr, 10, 12);
    cairo_scale(cr, zoom, zoom);
    if (kind <= 3) {
        weir_coat coat = {kind == 1 ? WEIR_NO_COLOUR : 0x80c040, 0x000080, kind == 2 ? 0 : width};
        weir_pen_box(cr, rect, between(&random, 1.5, 30), coat);
        return;
    }
    cairo_move_to(cr, rect.x, rect.y);
    if (kind == 4)
        cairo_curve_to(cr, rect.x, rect.y + 30, weir_rect_right(rect), weir_rect_bottom(rect) - 30,
                       weir_rect_right(rect), weir_rect_bottom(rect));
    else
        weir_pen_chamfered(cr, rect, 7);
    weir_pen_stroke(cr, 0, width, WEIR_SOLID);
}

static cairo_surface_t *drawn(cairo_format_t format, int density, weir_random random) {
    cairo_surface_t *image = cairo_image_surface_create(format, SIDE * density, SIDE * density);
    cairo_surface_set_device_scale(image, density, density);
    cairo_t *cr = cairo_create(image);
    draw_shape(cr, random);
    cairo_destroy(cr);
    cairo_surface_flush(image);
    return image;
}

// An image with transparency is left to cairo.
START_TEST(shapes_look_as_cairo_draws_them) {
    int32_t not_identical = 0;
    for (uint64_t seed = 1; seed <= SHAPES; seed++) {
        int density = 1 + (int)(seed % 2), worst = 0;
        cairo_surface_t *own = drawn(CAIRO_FORMAT_RGB24, density, (weir_random){seed});
        cairo_surface_t *usual = drawn(CAIRO_FORMAT_ARGB32, density, (weir_random){seed});
        const uint32_t *a = (const uint32_t *)cairo_image_surface_get_data(own);
        const uint32_t *b = (const uint32_t *)cairo_image_surface_get_data(usual);
        for (int i = 0; i < SIDE * SIDE * density * density; i++)
            for (int shift = 0; a[i] != b[i] && shift < 24; shift += 8) {
                int difference = abs((int)(a[i] >> shift & 0xff) - (int)(b[i] >> shift & 0xff));
                worst = difference > worst ? difference : worst;
            }
        ck_assert_msg(worst <= MOST_DIFFERENCE, "shape %d is off by %d", (int)seed, worst);
        not_identical += worst > 0;
        cairo_surface_destroy(own);
        cairo_surface_destroy(usual);
    }
    ck_assert_int_gt(not_identical, SHAPES / 2);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, shapes_look_as_cairo_draws_them);
}
