#include "gui/camera.h"
#include "tests/support/test.h"

static const weir_camera screen = {.zoom = 1, .width = 800, .height = 600};

static bool sees(weir_camera camera, weir_rect rect) {
    weir_rect view = weir_rect_grown(weir_camera_view(camera), 1e-6);
    return weir_rect_holds(view, (weir_point){rect.x, rect.y}) &&
           weir_rect_holds(view, (weir_point){weir_rect_right(rect), weir_rect_bottom(rect)});
}

START_TEST(zooming_keeps_the_point_under_the_pointer) {
    weir_point pointer = {123, 456};
    weir_point after = weir_camera_to_drawing(weir_camera_zoomed(screen, 2.5, pointer), pointer);
    ck_assert_double_eq_tol(after.x, pointer.x, 1e-9);
    ck_assert_double_eq_tol(after.y, pointer.y, 1e-9);
}

START_TEST(a_tall_graph_opens_readable_and_a_small_one_whole) {
    weir_rect tall = {0, 0, 300, 20000}, small = {0, 0, 300, 650}, focus = {100, 9000, 100, 30};
    weir_camera camera = weir_camera_opening(screen, tall, focus);
    REQUIRE(camera.zoom == 1 && sees(camera, focus));
    ck_assert_double_eq(weir_camera_opening(screen, tall, (weir_rect){100, 30, 100, 30}).origin.y,
                        0);
    REQUIRE(sees(weir_camera_opening(screen, small, focus), small));
    REQUIRE(sees(weir_camera_fitted(screen, tall), tall));
    weir_rect snug = {0, 0, 900, 730};
    REQUIRE(sees(weir_camera_opening(screen, snug, focus), snug));
}

START_TEST(a_fitted_graph_is_clear_of_the_tools) {
    weir_rect square = {0, 0, 1000, 800};
    weir_rect shown = weir_camera_to_canvas(weir_camera_fitted(screen, square), square);
    REQUIRE(shown.y > -1e-6 && weir_rect_bottom(shown) <= screen.height - 39 && shown.height > 500);
}

START_TEST(it_moves_only_for_what_is_out_of_sight) {
    weir_rect near = {300, 300, 100, 30}, far = {300, 5000, 100, 30};
    ck_assert_double_eq(weir_camera_showing(screen, near).origin.y, 0);
    weir_camera moved = weir_camera_showing(screen, far);
    REQUIRE(sees(moved, far) && moved.origin.x == 0);
    weir_rect in_corner = {screen.width - 130, screen.height - 100, 100, 30};
    ck_assert_double_gt(weir_camera_showing(screen, in_corner).origin.y, 0);
}

START_TEST(the_graph_cannot_be_lost) {
    weir_rect bounds = {0, 0, 300, 2000};
    weir_camera astray = screen;
    astray.origin = (weir_point){1e6, -1e6};
    REQUIRE(weir_rects_overlap(weir_camera_view(weir_camera_confined(astray, bounds)), bounds));
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, zooming_keeps_the_point_under_the_pointer);
    tcase_add_test(tests, a_tall_graph_opens_readable_and_a_small_one_whole);
    tcase_add_test(tests, a_fitted_graph_is_clear_of_the_tools);
    tcase_add_test(tests, it_moves_only_for_what_is_out_of_sight);
    tcase_add_test(tests, the_graph_cannot_be_lost);
}
