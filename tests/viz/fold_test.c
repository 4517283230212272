#include "tests/store/simulation.h"
#include "tests/viz/fixture.h"

START_TEST(scopes_of_one_op_and_reused_modules_are_not_groups) {
    const weir_fold *fold = &picture_of(residual_job(2, 2), NULL)->fold;
    ck_assert_str_eq(children_of(fold, fold->root), "x conv2d net y");
    ck_assert_str_eq(children_of(fold, item_titled(fold, "net")), "stage0 stage1");
    ck_assert_str_eq(children_of(fold, item_titled(fold, "block0")), "conv2d relu relu conv2d add");
    ck_assert_str_eq(fold->items.at[item_titled(fold, "conv2d")].caption, "stem");
    ck_assert_str_eq(fold->items.at[item_titled(fold, "relu")].caption, "act");
    ck_assert_str_eq(fold->items.at[item_titled(fold, "stage1")].caption, "10 ops");
}

START_TEST(a_chain_of_single_scopes_is_one_group) {
    const weir_fold *fold = &picture_of(residual_job(1, 1), NULL)->fold;
    ck_assert_str_eq(children_of(fold, fold->root), "x conv2d net/stage0/block0 y");
}

START_TEST(a_numbered_group_is_titled_with_what_it_numbers) {
    weir_job *job = new_job("numbered");
    weir_id x = add_input(job, "x");
    for (int32_t i = 0; i < 4; i++)
        x = add_op(job, "relu", i < 2 ? "net/blocks/3/0" : "net/blocks/3/1", x, WEIR_NONE);
    const weir_fold *fold = &picture_of(job, NULL)->fold;
    ck_assert_str_eq(children_of(fold, item_titled(fold, "net/blocks/3")), "blocks/3/0 blocks/3/1");
}

START_TEST(variables_are_lines_of_their_consumer) {
    weir_job *job = residual_job(1, 1);
    weir_picture *picture = picture_of(job, NULL);
    weir_id stem = item_titled(&picture->fold, "conv2d");
    const weir_diagram_node *node = &picture->diagram.nodes.at[stem];
    ck_assert_int_eq(node->lines.count, 2);
    ck_assert_str_eq(node->lines.at[0], "weight  8×8×1×1");
    ck_assert_str_eq(node->lines.at[1], "bias  8");
    ck_assert_int_eq(weir_wire_owner(&picture->diagram, weir_job_find_value(job, "stem.bias")),
                     stem);
    ck_assert_str_eq(picture->diagram.wires.at[weir_job_find_value(job, "x")].label,
                     "f32  1×8×4×4");
}

START_TEST(a_global_tensor_shows_its_sbp_and_placement) {
    weir_job *job = new_job("global");
    weir_placement pair = {"cpu", .ranks = {(weir_id[]){0, 1}, 2}, .mesh_ndim = 1, .mesh = {2}};
    weir_id placement, node;
    OK(weir_job_add_placement(job, &pair, &placement));
    OK(weir_job_add(job,
                    &(weir_node_request){.type = "input",
                                         .output_names = (const char *[]){"x"},
                                         .output_metas = &WEIR_META(WEIR_F32, 4, 8),
                                         .placement = placement,
                                         .sbp = WEIR_SBP(WEIR_SPLIT(0))},
                    &node));
    const weir_diagram *diagram = &picture_of(job, NULL)->diagram;
    ck_assert_str_eq(diagram->wires.at[0].label, "f32  4×8 · S(0)");
    ck_assert_str_eq(diagram->nodes.at[0].lines.at[0],
                     weir_label_printf("on %s", weir_placement_label(&pair).chars).chars);
}

START_TEST(a_job_without_scopes_is_cut_into_parts) {
    weir_job *job = new_job("flat");
    weir_id x = add_input(job, "x");
    for (int32_t i = 0; i < 50000; i++)
        x = add_op(job, "relu", "", x, WEIR_NONE);
    weir_picture *picture = picture_of(job, NULL);
    WEIR_EACH (const weir_id, id, picture->fold.order)
        REQUIRE(picture->fold.items.at[*id].children.count <= WEIR_MOST_CHILDREN);
    ck_assert_int_eq(picture->fold.items.at[picture->fold.root].node_count, 50001);
    CONTAINS(children_of(&picture->fold, picture->fold.root), "1 to 7200 7201 to 14400");
    ck_assert_int_le(draw(picture, NULL)->boxes.count, 2 * WEIR_MOST_CHILDREN + 8);
}

START_TEST(the_first_picture_opens_until_it_tells_something) {
    ck_assert_int_eq(weir_fold_first_depth(&picture_of(residual_job(1, 1), NULL)->fold), 1);
    // Four boxes, then seven, then the stages' blocks.
    ck_assert_int_eq(weir_fold_first_depth(&picture_of(residual_job(4, 3), NULL)->fold), 2);
    ck_assert_int_eq(weir_fold_first_depth(&picture_of(residual_job(8, 3), NULL)->fold), 1);
}

START_TEST(a_very_deep_scope_is_followed_only_so_far) {
    weir_job *job = new_job("deep");
    weir_text scope = {0};
    weir_id x = add_input(job, "x");
    for (int32_t i = 0; i < 100; i++) {
        weir_text_printf(&scope, "%ss", i ? "/" : "");
        x = add_op(job, "relu", scope.chars, x, WEIR_NONE);
    }
    weir_text_free(&scope);
    weir_picture *picture = picture_of(job, NULL);
    weir_fold_open_to(&picture->fold, INT32_MAX, picture->open);
    ck_assert_int_eq(draw(picture, NULL)->flows.count, 100);
}

START_TEST(a_plan_is_folded_by_rank_first) {
    weir_plan *plan = sample_plan("x", 2), *wide = sample_plan("x", 1000);
    const weir_fold *fold = &picture_of(plan->job, plan)->fold;
    ck_assert_str_eq(children_of(fold, fold->root), "rank 0 rank 1");
    ck_assert_str_eq(children_of(fold, item_titled(fold, "rank 1")), "call x net");
    ck_assert_str_eq(children_of(fold, item_titled(fold, "net")), "relu + tanh all_reduce");
    fold = &picture_of(wide->job, wide)->fold;
    ck_assert_str_eq(children_of(fold, item_titled(fold, "ranks 0-999")), "rank 0 ranks 1-999");
    CONTAINS(children_of(fold, item_titled(fold, "ranks 1-999")), "rank 1 to rank 40 rank 41");
    destroy_plan(plan);
    destroy_plan(wide);
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, free_pictures);
    tcase_add_test(tests, scopes_of_one_op_and_reused_modules_are_not_groups);
    tcase_add_test(tests, a_chain_of_single_scopes_is_one_group);
    tcase_add_test(tests, a_numbered_group_is_titled_with_what_it_numbers);
    tcase_add_test(tests, variables_are_lines_of_their_consumer);
    tcase_add_test(tests, a_global_tensor_shows_its_sbp_and_placement);
    tcase_add_test(tests, a_job_without_scopes_is_cut_into_parts);
    tcase_add_test(tests, the_first_picture_opens_until_it_tells_something);
    tcase_add_test(tests, a_very_deep_scope_is_followed_only_so_far);
    tcase_add_test(tests, a_plan_is_folded_by_rank_first);
}
