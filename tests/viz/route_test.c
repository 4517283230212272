#include "tests/viz/fixture.h"
#include "viz/paint.h"
#include "viz/route.h"

enum {
    SAMPLES = 200,
};

static weir_arranger simple;

static const weir_drawing *random_drawing(weir_random *random, int32_t ops, weir_picture **out) {
    weir_picture *picture = *out = picture_of(random_job(random, ops), NULL);
    weir_fold_open_to(&picture->fold, INT32_MAX, picture->open);
    simple.program = scratch_path("no-such-program");
    return draw(picture, &simple);
}

static const weir_box *random_box(weir_random *random, const weir_drawing *drawing) {
    for (;;) {
        const weir_box *box = &drawing->boxes.at[weir_random_below(random, drawing->boxes.count)];
        if (!box->open)
            return box;
    }
}

static bool covers_anything(const weir_drawing *drawing, weir_rect rect) {
    bool covers = false;
    WEIR_EACH (const weir_box, box, drawing->boxes)
        covers |= !box->open && weir_rects_overlap(box->rect, rect);
    WEIR_EACH (const weir_tag, tag, drawing->tags)
        covers |= weir_rects_overlap(tag->rect, rect);
    return covers;
}

// By points along it, and not by the router's own arithmetic.
static bool crosses_anything(const weir_drawing *drawing, const weir_route *route) {
    for (const weir_point *at = route->at; at + 1 < route->at + route->count; at++)
        for (int i = 1; i < SAMPLES; i++)
            if (covers_anything(drawing, (weir_rect){at->x + (at[1].x - at->x) * i / SAMPLES,
                                                     at->y + (at[1].y - at->y) * i / SAMPLES}))
                return true;
    return false;
}

static bool is_on_side_of(weir_point point, weir_rect rect) {
    return (point.x == rect.x || point.x == weir_rect_right(rect)) && point.y == rect.y + 14;
}

START_TEST(a_route_joins_its_boxes_and_crosses_nothing) {
    weir_random random = {.seed = 11};
    int32_t detours = 0;
    for (int32_t round = 0; round < 30; round++) {
        weir_picture *picture;
        const weir_drawing *drawing = random_drawing(&random, 8 + round, &picture);
        for (int32_t pair = 0; pair < 8; pair++) {
            weir_rect a = random_box(&random, drawing)->rect,
                      b = random_box(&random, drawing)->rect;
            weir_doors from = weir_side_doors(a, 14), to = weir_side_doors(b, 14);
            weir_route around = weir_route_around(drawing, from, to);
            weir_route across = weir_route_across(from, to);
            REQUIRE(is_on_side_of(around.at[0], a) &&
                    is_on_side_of(around.at[around.count - 1], b));
            REQUIRE(!crosses_anything(drawing, &around));
            detours += crosses_anything(drawing, &across);
            ck_assert_int_eq(weir_route_around(drawing, from, to).count, around.count);
        }
    }
    ck_assert_int_gt(detours, 100);
    weir_arranger_free(&simple);
}

START_TEST(a_note_is_near_its_subject_and_hides_nothing) {
    weir_random random = {.seed = 12};
    weir_typesetter *typesetter = weir_typesetter_create();
    weir_finding finding = WEIR_BLANK_FINDING("input-meta-drift");
    finding.expected = "f32 [16,1,28,28]";
    finding.actual = "f32 [16,784]";
    for (int32_t round = 0; round < 30; round++) {
        weir_picture *picture;
        const weir_drawing *drawing = random_drawing(&random, 8 + round, &picture);
        const weir_box *subject = random_box(&random, drawing);
        finding.op = picture->diagram.job->nodes.at[subject->item].name;
        weir_overlay_mark(&picture->overlay, &finding);
        weir_rect note;
        REQUIRE(weir_paint_note_area(
            &(weir_painting){drawing, &picture->overlay, .typesetter = typesetter}, &note));
        REQUIRE(!covers_anything(drawing, note));
        REQUIRE(weir_rects_overlap(note, weir_rect_grown(subject->rect, 200)));
    }
    weir_typesetter_destroy(typesetter);
    weir_arranger_free(&simple);
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, free_pictures);
    tcase_add_test(tests, a_route_joins_its_boxes_and_crosses_nothing);
    tcase_add_test(tests, a_note_is_near_its_subject_and_hides_nothing);
}
