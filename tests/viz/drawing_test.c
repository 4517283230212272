#include <errno.h>
#include <glib.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "core/base/clock.h"
#include "tests/store/simulation.h"
#include "tests/viz/fixture.h"

static weir_rect with_tags(const weir_drawing *drawing, weir_id box) {
    weir_rect rect = drawing->boxes.at[box].rect;
    WEIR_EACH (const weir_id, tag, drawing->boxes.at[box].tags)
        rect = weir_rect_union(rect, drawing->tags.at[*tag].rect);
    return rect;
}

static void check_boxes(const weir_drawing *drawing) {
    WEIR_EACH (const weir_box, frame, drawing->boxes) {
        WEIR_EACH (const weir_id, child, frame->children) {
            weir_rect rect = with_tags(drawing, *child);
            REQUIRE(weir_rect_holds(frame->rect, (weir_point){rect.x, rect.y}));
            REQUIRE(weir_rect_holds(frame->rect,
                                    (weir_point){weir_rect_right(rect), weir_rect_bottom(rect)}));
            for (const weir_id *other = frame->children.at; other < child; other++)
                REQUIRE(!weir_rects_overlap(rect, with_tags(drawing, *other)));
        }
    }
}

// An edge runs down from its tag to the top of the real node, and crosses no box on the way.
static void check_flow(const weir_drawing *drawing, const weir_flow *flow) {
    const weir_point *points = flow->points.at, *end = &points[flow->points.count - 1];
    const weir_box *target = &drawing->boxes.at[flow->target];
    REQUIRE(weir_rect_holds(drawing->tags.at[flow->tag].rect, points[0]));
    REQUIRE(!target->open && end->y == target->rect.y && weir_rect_holds(target->rect, *end));
    for (const weir_point *at = points; !flow->stub && at < end; at++) {
        REQUIRE(at[1].y >= at->y);
        weir_rect swept = {fmin(at->x, at[1].x), at->y, fabs(at[1].x - at->x), at[1].y - at->y};
        WEIR_EACH (const weir_box, box, drawing->boxes)
            REQUIRE(box->open || !weir_rects_overlap(swept, box->rect));
    }
}

static void check_no_wire_is_lost(const weir_drawing *drawing) {
    const weir_diagram *diagram = drawing->fold->diagram;
    for (weir_id id = 0; id < diagram->wires.count; id++) {
        const weir_wire *wire = &diagram->wires.at[id];
        WEIR_EACH (const weir_id, to, wire->to) {
            bool found =
                wire->from == WEIR_NONE || drawing->box_of[wire->from] == drawing->box_of[*to];
            WEIR_EACH (const weir_flow, flow, drawing->flows)
                found |= flow->tag == drawing->tag_of[id] && flow->target == drawing->box_of[*to];
            REQUIRE(found);
        }
    }
}

static void check(const weir_drawing *drawing) {
    check_boxes(drawing);
    WEIR_EACH (const weir_flow, flow, drawing->flows)
        check_flow(drawing, flow);
    check_no_wire_is_lost(drawing);
}

static bool has_graphviz(void) {
    char *path = g_find_program_in_path("dot");
    bool found = path != NULL;
    g_free(path);
    if (!found)
        report_skipped("layout by Graphviz: dot is not installed");
    return found;
}

static weir_picture *opened(const weir_job *job, const weir_plan *plan) {
    weir_picture *picture = picture_of(job, plan);
    weir_fold_open_to(&picture->fold, INT32_MAX, picture->open);
    return picture;
}

START_TEST(random_graphs_are_drawn_soundly_with_and_without_graphviz) {
    weir_random random = {.seed = 7};
    weir_arranger simple = {.program = scratch_path("no-such-program")};
    for (int32_t round = 0; round < 60; round++) {
        weir_plan *plan = round % 3 == 2 ? random_plan(&random) : NULL;
        weir_picture *picture = picture_of(plan ? plan->job : random_job(&random, 5 + round), plan);
        for (weir_id id = 0; id < picture->fold.items.count; id++)
            picture->open[id] = weir_random_below(&random, 4) != 0;
        check(draw(picture, &simple));
        if (round % 4 == 0)
            check(draw(picture, NULL));
        if (plan)
            destroy_plan(plan);
    }
    weir_arranger_free(&simple);
}

START_TEST(groups_that_are_alike_are_arranged_once) {
    if (!has_graphviz())
        return;
    weir_arranger arranger = {.patience_ns = 600 * WEIR_SECOND};
    weir_picture *picture = opened(residual_job(3, 4), NULL);
    const weir_drawing *drawing = draw(picture, &arranger);
    ck_assert_pstr_eq(drawing->trouble, NULL);
    check(drawing);
    draw(picture, &arranger);
    ck_assert_int_eq(arranger.launches, 1);
    weir_arranger_free(&arranger);
}

START_TEST(a_graphviz_that_fails_gives_the_simpler_layout) {
    static const char *const cases[][2] = {
        {"exit 3", "exited with status 3"},
        {"kill -KILL $$", "was ended by signal 9"},
        {"echo graph; echo node 0 nan; echo node 99 1", "gave no layout"},
        {"exec sleep 600", "took longer than"},
    };
    weir_picture *picture = opened(residual_job(1, 1), NULL);
    for (int32_t i = 0; i < WEIR_LENGTH(cases); i++) {
        const char *script = scratch_path("dot");
        REQUIRE(g_file_set_contents(script, weir_label_printf("#!/bin/sh\n%s\n", cases[i][0]).chars,
                                    -1, NULL));
        REQUIRE(chmod(script, 0700) == 0);
        bool hangs = i == WEIR_LENGTH(cases) - 1;
        weir_arranger arranger = {script, hangs ? 50 * WEIR_MILLISECOND : 600 * WEIR_SECOND};
        const weir_drawing *drawing = draw(picture, &arranger);
        weir_arranger_free(&arranger);
        CONTAINS(drawing->trouble, cases[i][1]);
        check(drawing);
        REQUIRE(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    }
}

static bool gives_up(void *groups_left) {
    return --*(int *)groups_left < 0;
}

START_TEST(a_layout_stops_when_it_is_no_longer_wanted) {
    weir_picture *picture = opened(residual_job(3, 4), NULL);
    int groups_left = 2;
    weir_arranger arranger = {.is_unwanted = gives_up, .asker = &groups_left};
    weir_drawing *drawing = NULL;
    FAILS(weir_drawing_create(&picture->fold, picture->open, &arranger, &drawing), WEIR_CANCELLED,
          "cancelled");
    REQUIRE(!drawing && groups_left == -1);
    weir_arranger_free(&arranger);
}

START_TEST(only_a_long_edge_becomes_a_stub) {
    for (int32_t span = WEIR_LONGEST_EDGE; span <= WEIR_LONGEST_EDGE + 1; span++) {
        weir_job *job = new_job("skip");
        weir_id x = add_input(job, "x"), y = x;
        for (int32_t i = 1; i < span; i++)
            y = add_op(job, "relu", "", y, WEIR_NONE);
        add_op(job, "add", "", x, y);
        const weir_drawing *drawing = draw(picture_of(job, NULL), NULL);
        int32_t stubs = 0;
        WEIR_EACH (const weir_flow, flow, drawing->flows)
            stubs += flow->stub;
        ck_assert_int_eq(stubs, span > WEIR_LONGEST_EDGE);
    }
}

START_TEST(a_group_in_a_cycle_stays_below_what_feeds_it) {
    weir_job *job = new_job("recomputed");
    weir_id x = add_input(job, "x"), main_line = add_op(job, "tanh", "pass", x, WEIR_NONE);
    weir_id early = add_op(job, "neg", "pass/norm", x, WEIR_NONE);
    weir_id joined =
        add_op(job, "mul", "pass", main_line, add_op(job, "relu", "pass", early, WEIR_NONE));
    add_op(job, "exp", "pass/norm", add_op(job, "abs", "pass/norm", joined, WEIR_NONE), WEIR_NONE);
    weir_picture *picture = opened(job, NULL);
    weir_id norm = item_titled(&picture->fold, "norm"), mul = item_titled(&picture->fold, "mul");
    picture->open[norm] = false;
    const weir_drawing *drawing = draw(picture, NULL);
    check(drawing);
    ck_assert_double_gt(drawing->boxes.at[drawing->box_of[norm]].rect.y,
                        drawing->boxes.at[drawing->box_of[mul]].rect.y);
}

START_TEST(meetings_join_ranks_that_stand_side_by_side) {
    weir_plan *plan = sample_plan("x", 2);
    const weir_drawing *drawing = draw(opened(plan->job, plan), NULL);
    ck_assert_int_eq(drawing->bridges.count, 1);
    WEIR_EACH (const weir_bridge, bridge, drawing->bridges) {
        const weir_box *left = &drawing->boxes.at[bridge->first];
        const weir_box *right = &drawing->boxes.at[bridge->second];
        ck_assert_int_eq(plan->tasks.at[left->item].kind, WEIR_TASK_COLLECTIVE);
        REQUIRE(left->rect.y == right->rect.y && left->rect.x < right->rect.x);
    }
    destroy_plan(plan);
}

START_TEST(a_queue_that_nothing_pops_is_seen_even_on_a_closed_rank) {
    weir_plan *plan = sample_plan("x", 2);
    plan->tasks.at[SAMPLE_INPUT].inputs.count = 0;
    OK(weir_plan_link(plan));
    weir_picture *picture = picture_of(plan->job, plan);
    weir_fold_open_to(&picture->fold, 0, picture->open);
    const weir_drawing *drawing = draw(picture, NULL);
    ck_assert_int_eq(drawing->tags.count, 1);
    ck_assert_int_eq(drawing->tag_of[plan->tasks.at[SAMPLE_CALL].outputs.at[0].reg], 0);
    destroy_plan(plan);
}

START_TEST(what_is_drawn_can_be_picked_and_walked_to) {
    weir_picture *picture = opened(residual_job(1, 1), NULL);
    const weir_drawing *drawing = draw(picture, NULL);
    weir_id x = item_titled(&picture->fold, "x"), stem = item_titled(&picture->fold, "conv2d");
    weir_id block = item_titled(&picture->fold, "net/stage0/block0");
    weir_rect rect;
    bool on_expander = true;
    REQUIRE(weir_drawing_locate(drawing, (weir_pick){WEIR_NONE, 0}, &rect));
    ck_assert_int_eq(weir_drawing_pick(drawing, weir_rect_centre(rect), &on_expander).wire, 0);
    REQUIRE(!on_expander && weir_drawing_locate(drawing, (weir_pick){block, WEIR_NONE}, &rect));
    ck_assert_int_eq(
        weir_drawing_pick(drawing, (weir_point){rect.x + 9, rect.y + 9}, &on_expander).item, block);
    REQUIRE(on_expander);
    ck_assert_int_eq(weir_drawing_neighbour(drawing, x, (weir_point){0, 1}), stem);
    ck_assert_int_eq(weir_drawing_neighbour(drawing, stem, (weir_point){0, 1}), block);
    ck_assert_int_eq(weir_drawing_neighbour(drawing, x, (weir_point){0, -1}), WEIR_NONE);
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, free_pictures);
    tcase_add_test(tests, random_graphs_are_drawn_soundly_with_and_without_graphviz);
    tcase_add_test(tests, groups_that_are_alike_are_arranged_once);
    tcase_add_test(tests, a_graphviz_that_fails_gives_the_simpler_layout);
    tcase_add_test(tests, a_layout_stops_when_it_is_no_longer_wanted);
    tcase_add_test(tests, only_a_long_edge_becomes_a_stub);
    tcase_add_test(tests, a_group_in_a_cycle_stays_below_what_feeds_it);
    tcase_add_test(tests, meetings_join_ranks_that_stand_side_by_side);
    tcase_add_test(tests, a_queue_that_nothing_pops_is_seen_even_on_a_closed_rank);
    tcase_add_test(tests, what_is_drawn_can_be_picked_and_walked_to);
}
