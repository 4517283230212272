#include <glib.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "tests/store/simulation.h"
#include "tests/viz/fixture.h"
#include "viz/child.h"
#include "viz/export.h"
#include "viz/type.h"

#define ODD_NAME "<b>\"a\" & \\N\\\" ];} %s\xff\n\x01&lt;"

static const char *exported(const weir_picture *picture, bool dark, const char *name) {
    weir_export_params params = {draw(picture, NULL), &picture->overlay, weir_palette_of(dark),
                                 picture->diagram.job->name};
    weir_bytes bytes;
    OK(weir_export(&params, scratch_path(name)));
    OK(weir_file_read(test_arena(), scratch_path(name), &bytes));
    return (const char *)bytes.data;
}

static int32_t pixels_of(const char *name, weir_colour colour) {
    cairo_surface_t *image = cairo_image_surface_create_from_png(scratch_path(name));
    REQUIRE(cairo_surface_status(image) == CAIRO_STATUS_SUCCESS);
    const uint32_t *pixels = (const uint32_t *)cairo_image_surface_get_data(image);
    int32_t count = 0;
    for (int i = 0;
         i < cairo_image_surface_get_width(image) * cairo_image_surface_get_height(image); i++)
        count += (pixels[i] & 0xffffff) == colour;
    cairo_surface_destroy(image);
    return count;
}

static void check_xml(const char *text) {
    static const GMarkupParser ignoring = {0};
    GMarkupParseContext *parser = g_markup_parse_context_new(&ignoring, 0, NULL, NULL);
    REQUIRE(g_markup_parse_context_parse(parser, text, -1, NULL));
    REQUIRE(g_markup_parse_context_end_parse(parser, NULL));
    g_markup_parse_context_free(parser);
}

START_TEST(every_format_is_written_whatever_the_names) {
    weir_job *job = new_job(ODD_NAME);
    weir_id x = add_op(job, ODD_NAME, ODD_NAME, add_input(job, ODD_NAME), WEIR_NONE);
    char *endless = g_strnfill(100000, 'w');
    add_op(job, endless, ODD_NAME, x, WEIR_NONE);
    g_free(endless);
    weir_picture *picture = picture_of(job, NULL);
    ck_assert_double_lt(draw(picture, NULL)->boxes.at[0].rect.width, 1000);
    const char *svg = exported(picture, false, "odd.svg"),
               *dot = exported(picture, false, "odd.dot");
    CONTAINS(svg, "<svg");
    check_xml(svg);
    CONTAINS(exported(picture, false, "odd.pdf"), "%PDF-");
    CONTAINS(exported(picture, false, "odd.PNG"), "\x89PNG");
    REQUIRE(g_utf8_validate(dot, -1, NULL));

    weir_text redrawn = {0};
    weir_error *error =
        weir_child_filter((const char *[]){"dot", "-Tsvg", NULL}, dot, 600 * WEIR_SECOND, &redrawn);
    if (error && strstr(weir_error_message(error), "cannot start"))
        report_skipped("reading DOT back: dot is not installed");
    else
        CONTAINS(redrawn.chars, ">&lt;b&gt;&quot;a&quot; &amp; \\N\\&quot; ];} %s� �&amp;");
    weir_error_free(error);
    weir_text_free(&redrawn);
}

START_TEST(text_is_made_printable) {
    char *shown = weir_printable("a\xff\xc3\tb\xe2\x82", 100), *cut = weir_printable("äöü", 2);
    ck_assert_str_eq(shown, "a�� b��");
    ck_assert_str_eq(cut, "äö…");
    g_free(shown);
    g_free(cut);
}

START_TEST(a_finding_is_marked_in_both_themes_and_nothing_else_is) {
    weir_picture *picture = picture_of(residual_job(1, 1), NULL);
    weir_finding finding = WEIR_BLANK_FINDING("input-meta-drift");
    finding.summary = "";
    finding.tensor = "x";
    for (int dark = 0; dark < 2; dark++) {
        const weir_palette *palette = weir_palette_of(dark);
        weir_overlay_mark(&picture->overlay, NULL);
        exported(picture, dark, "job.png");
        ck_assert_int_gt(pixels_of("job.png", palette->ground), 100000);
        ck_assert_int_eq(pixels_of("job.png", palette->alarm), 0);
        weir_overlay_mark(&picture->overlay, &finding);
        exported(picture, dark, "job.png");
        ck_assert_int_gt(pixels_of("job.png", palette->alarm), 500);
    }
    ck_assert_int_eq(picture->overlay.subject.item, item_titled(&picture->fold, "x"));
}

START_TEST(states_and_slots_follow_the_machine) {
    weir_plan *plan = sample_plan("x", 1);
    weir_picture *tasks = picture_of(plan->job, plan), *ops = job_picture_of(plan);
    weir_machine machine;
    OK(weir_machine_init(test_arena(), plan, &machine));
    weir_machine_set_stream(&machine, 0, 5, 5);
    weir_machine_set_stream(&machine, 1, 2, 1);
    weir_overlay_show_state(&tasks->overlay, &machine, 0);
    weir_overlay_show_state(&ops->overlay, &machine, 0);
    const char *dot = exported(tasks, false, "plan.dot");
    CONTAINS(dot, "r0 (4/128)");
    CONTAINS(dot, "relu + tanh\\nfused\\n(running)");
    CONTAINS(dot, "all_reduce\\n1 rank\\n(pending)");
    const weir_tally *all = &ops->overlay.tallies[ops->fold.root];
    REQUIRE(all->in[WEIR_STATE_RUNNING] == 2 && all->in[WEIR_STATE_DONE] == 1);
    destroy_plan(plan);
}

START_TEST(waits_are_numbered_and_their_ids_are_not_trusted) {
    weir_plan *plan = sample_plan("x", 2);
    weir_picture *picture = picture_of(plan->job, plan);
    weir_wait waits[] = {{"other", 0, SAMPLE_CALL, 1, 1},
                         {"x", 0, 1000, 1000, -7},
                         {"x", 1, SAMPLE_TASKS + SAMPLE_REDUCE, 0, SAMPLE_REDUCE}};
    weir_finding finding = WEIR_BLANK_FINDING("deadlock");
    finding.summary = "It hangs.";
    finding.waits.at = waits;
    finding.waits.count = WEIR_LENGTH(waits);
    weir_overlay_mark(&picture->overlay, &finding);
    const weir_overlay *overlay = &picture->overlay;
    ck_assert_int_eq(overlay->subject.item, SAMPLE_TASKS + SAMPLE_REDUCE);
    ck_assert_int_eq(overlay->item_marks[item_titled(&picture->fold, "rank 1")], 3);
    ck_assert_int_eq(overlay->item_marks[item_titled(&picture->fold, "rank 0")], 0);
    REQUIRE(overlay->wire_marks[0] && !overlay->wire_marks[1]);
    check_xml(exported(picture, false, "plan.svg"));
    destroy_plan(plan);
}

START_TEST(what_cannot_be_written_is_refused_with_the_reason) {
    weir_picture *picture = picture_of(residual_job(20, 20), NULL);
    weir_fold_open_to(&picture->fold, INT32_MAX, picture->open);
    weir_export_params params = {draw(picture, NULL), &picture->overlay, weir_palette_of(false),
                                 ""};
    FAILS(weir_export(&params, scratch_path("a.gif")), WEIR_INVALID, ".svg, .png, .pdf or .dot");
    FAILS(weir_export(&params, scratch_path("a.png")), WEIR_LIMIT, "too large for a PNG");
    FAILS(weir_export(&params, scratch_path("none/a.dot")), WEIR_IO, "none/a.dot");
    REQUIRE(access(scratch_path("a.png"), F_OK) != 0);
}

START_TEST(an_empty_job_can_be_drawn) {
    check_xml(exported(picture_of(new_job("empty"), NULL), false, "empty.svg"));
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, free_pictures);
    tcase_add_test(tests, every_format_is_written_whatever_the_names);
    tcase_add_test(tests, text_is_made_printable);
    tcase_add_test(tests, a_finding_is_marked_in_both_themes_and_nothing_else_is);
    tcase_add_test(tests, states_and_slots_follow_the_machine);
    tcase_add_test(tests, waits_are_numbered_and_their_ids_are_not_trusted);
    tcase_add_test(tests, what_cannot_be_written_is_refused_with_the_reason);
    tcase_add_test(tests, an_empty_job_can_be_drawn);
}
