// States, causes, lenses, narrowing, searching and plots, with no window.
#include "analysis/why.h"
#include "tests/store/fixture.h"
#include "tests/viz/fixture.h"
#include "viz/search.h"
#include "viz/tensor_facts.h"

static weir_id task_on(int32_t rank, weir_id task) {
    return rank * SAMPLE_TASKS + task;
}

static weir_replay *replay_of(weir_trace *trace, int64_t step, int32_t applied) {
    weir_replay *replay = NULL;
    OK(weir_replay_open(trace, 0, &replay));
    OK(weir_replay_seek(replay, step, applied));
    return replay;
}

static void check_against_fresh(weir_picture *moved, const weir_machine *machine, int64_t step) {
    weir_arena arena = {0};
    weir_overlay fresh;
    weir_overlay_show_state(&moved->overlay, machine, step);
    OK(weir_overlay_init(&arena, &moved->fold, machine->plan->tasks.count, &fresh));
    weir_overlay_show_state(&fresh, machine, step);
    REQUIRE(memcmp(fresh.tallies, moved->overlay.tallies,
                   (size_t)moved->fold.items.count * sizeof(weir_tally)) == 0);
    for (weir_id id = 0; id < machine->plan->registers.count; id++)
        REQUIRE(machine->plan->registers.at[id].kind == WEIR_REGISTER_VARIABLE ||
                moved->overlay.slots_in_use[id] == weir_machine_slots_in_use(machine, id));
    for (weir_id id = 0; id < machine->plan->tasks.count; id++)
        REQUIRE(moved->overlay.tallies[id].in[weir_machine_task_state(machine, id, step, NULL)] ==
                1);
    weir_arena_free(&arena);
}

START_TEST(states_shown_move_by_move_are_those_worked_out_afresh) {
    for (uint64_t seed = 0; seed < 60; seed++) {
        weir_random random = {seed};
        weir_plan *plan = random_plan(&random);
        weir_picture *picture = picture_of(plan->job, plan);
        simulation run = simulation_start(plan, SAMPLE_KEY, (weir_sink *[]){NULL}, 1);
        for (int32_t event = 0; simulation_advance(&run, 3); event++)
            if (weir_random_below(&random, 3) > 0)
                check_against_fresh(picture, &run.machine, event / 16);
        simulation_stop(&run);
        free_pictures();
        destroy_plan(plan);
    }
}

START_TEST(why_crosses_ranks_to_the_task_that_is_running) {
    recording hung = start_recording(sample_plan("x", 2), (weir_recorder_params){0});
    hang_at_step_3(&hung.run);
    stop_recording(&hung);
    weir_trace *trace = open_trace();
    weir_replay *replay = replay_of(trace, 3, INT32_MAX);
    weir_why why;
    OK(weir_ask_why(test_arena(), replay, task_on(0, SAMPLE_REDUCE), &why));
    ck_assert_int_eq(why.reasons.count, 3);
    ck_assert_int_eq(why.reasons.at[0].need.kind, WEIR_NEEDS_PEER);
    ck_assert_int_eq(why.reasons.at[1].task, task_on(1, SAMPLE_REDUCE));
    ck_assert_int_eq(why.reasons.at[2].task, task_on(1, SAMPLE_FUSED));
    ck_assert_int_eq(why.reasons.at[2].state, WEIR_STATE_RUNNING);
    ck_assert_int_eq(why.cycle_start, WEIR_NONE);
    weir_replay_close(replay);
    weir_trace_close(trace);
}

// The task of the event that is reached, which the cursor is then just after.
static weir_id follow(weir_replay *replay, weir_id task, bool forwards) {
    int32_t applied = WEIR_NONE;
    OK(weir_follow_cause(replay, task, forwards, &applied));
    if (applied == WEIR_NONE)
        return WEIR_NONE;
    OK(weir_replay_seek(replay, weir_replay_where(replay).step, applied));
    return weir_replay_where(replay).events[applied - 1].task;
}

START_TEST(causes_lead_back_to_the_call_and_effects_on_to_the_collective) {
    record_sample(2, 1);
    weir_trace *trace = open_trace();
    weir_replay *replay = replay_of(trace, 0, INT32_MAX);
    ck_assert_int_eq(follow(replay, task_on(1, SAMPLE_FUSED), false), task_on(1, SAMPLE_INPUT));
    ck_assert_int_eq(follow(replay, task_on(1, SAMPLE_INPUT), false), task_on(1, SAMPLE_CALL));
    ck_assert_int_eq(follow(replay, task_on(1, SAMPLE_CALL), false), WEIR_NONE);
    for (weir_id task = SAMPLE_CALL; task < SAMPLE_REDUCE; task++)
        ck_assert_int_eq(follow(replay, task_on(1, task), true), task_on(1, task + 1));

    // The first to enter the collective was held by the last.
    OK(weir_replay_seek(replay, 0, INT32_MAX));
    const weir_replay_event *first = weir_replay_where(replay).events;
    while (first->task % SAMPLE_TASKS != SAMPLE_REDUCE)
        first++;
    weir_id last = (first->task + SAMPLE_TASKS) % (2 * SAMPLE_TASKS);
    ck_assert_int_eq(follow(replay, first->task, false), last);
    weir_replay_close(replay);
    weir_trace_close(trace);
}

START_TEST(a_lens_sums_a_groups_amounts_and_gives_an_op_its_tasks) {
    weir_plan *plan = sample_plan("x", 2);
    double tasks[2 * SAMPLE_TASKS] = {
        [SAMPLE_FUSED] = 5, [SAMPLE_TASKS + SAMPLE_FUSED] = 7, [SAMPLE_INPUT] = 1};
    bool critical[2 * SAMPLE_TASKS] = {[SAMPLE_TASKS + SAMPLE_FUSED] = true};
    weir_measures measures = {plan, WEIR_LENS_TIME, .tasks = tasks, .critical = critical};
    weir_picture *job = job_picture_of(plan), *ranks = picture_of(plan->job, plan);
    weir_lens_show(&job->overlay.lens, &measures);
    weir_lens_show(&ranks->overlay.lens, &measures);
    REQUIRE(job->overlay.lens.amounts[item_titled(&job->fold, "relu")] == 12);
    REQUIRE(job->overlay.lens.amounts[job->fold.root] == 13);
    REQUIRE(job->overlay.lens.critical[item_titled(&job->fold, "tanh")]);
    REQUIRE(ranks->overlay.lens.amounts[item_titled(&ranks->fold, "rank 0")] == 6);
    REQUIRE(ranks->overlay.lens.critical[item_titled(&ranks->fold, "rank 1")]);
    REQUIRE(!ranks->overlay.lens.critical[item_titled(&ranks->fold, "rank 0")]);
    destroy_plan(plan);
}

START_TEST(a_finding_is_marked_on_its_culprits_rank) {
    weir_plan *plan = sample_plan("x", 2);
    weir_finding finding = WEIR_BLANK_FINDING("non-finite-origin");
    finding.op = plan->job->nodes.at[plan->tasks.at[SAMPLE_FUSED].nodes.at[0]].name;
    finding.culprit_ranks = (weir_ids){(weir_id[]){1}, 1};
    ck_assert_int_eq(weir_finding_subject(&picture_of(plan->job, plan)->diagram, &finding).item,
                     task_on(1, SAMPLE_FUSED));
    destroy_plan(plan);
}

START_TEST(a_narrowed_picture_has_the_ancestors_and_no_edge_to_the_rest) {
    weir_job *job = new_job("fork");
    weir_id x = add_input(job, "x"), left = add_op(job, "relu", "", x, WEIR_NONE);
    add_op(job, "add", "", left, add_op(job, "tanh", "", x, WEIR_NONE));
    weir_picture *picture = NULL;
    OK(weir_picture_narrow(test_arena(), picture_of(job, NULL), job->values.at[left].producer,
                           &picture));
    ck_assert_str_eq(children_of(&picture->fold, picture->fold.root), "x relu all the rest");
    ck_assert_str_eq(children_of(&picture->fold, item_titled(&picture->fold, "all the rest")),
                     "tanh add");
    ck_assert_int_eq(draw(picture, NULL)->flows.count, 1);
}

static weir_id add_in_pass(weir_job *job, weir_pass pass, weir_id a, weir_id b) {
    weir_id value = add_op(job, b == WEIR_NONE ? "relu" : "add", "", a, b);
    job->nodes.at[job->values.at[value].producer].pass = pass;
    return value;
}

START_TEST(passes_stand_side_by_side_with_stubs_between_them) {
    weir_job *job = new_job("step");
    weir_id first = add_in_pass(job, WEIR_PASS_FORWARD, add_input(job, "x"), WEIR_NONE);
    weir_id loss = add_in_pass(job, WEIR_PASS_FORWARD, first, WEIR_NONE);
    weir_id grad = add_in_pass(job, WEIR_PASS_BACKWARD, loss, WEIR_NONE);
    add_in_pass(job, WEIR_PASS_UPDATE, add_in_pass(job, WEIR_PASS_BACKWARD, grad, first),
                WEIR_NONE);
    weir_picture *picture = picture_of(job, NULL);
    ck_assert_str_eq(children_of(&picture->fold, picture->fold.root), "x forward backward update");
    // With Graphviz, and without.
    for (int simple = 0; simple < 2; simple++) {
        weir_arranger arranger = {.program = simple ? "false" : NULL};
        const weir_drawing *drawing = draw(picture, &arranger);
        const weir_ids *top = &drawing->boxes.at[0].children;
        for (int32_t i = 2; i < top->count; i++) {
            weir_rect left = drawing->boxes.at[top->at[i - 1]].rect,
                      right = drawing->boxes.at[top->at[i]].rect;
            REQUIRE(left.y == right.y && weir_rect_right(left) < right.x);
        }
        int32_t stubs = 0;
        WEIR_EACH (const weir_flow, flow, drawing->flows)
            stubs += flow->stub;
        ck_assert_int_eq(stubs, 3);
        weir_arranger_free(&arranger);
    }
}

static weir_error *search(weir_search_params params, const char *text, weir_matches *out) {
    params.text = text;
    params.limit = 3;
    return weir_search(test_arena(), &params, out);
}

START_TEST(a_search_takes_words_and_filters) {
    weir_job *job = residual_job(2, 2);
    const weir_fold *fold = &picture_of(job, NULL)->fold;
    weir_search_params in_job = {.folds = {fold}};
    weir_matches found;
    OK(search(in_job, "type:conv2d  scope:STAGE1", &found));
    REQUIRE(found.total == 4 && found.picks.count == 3);
    CONTAINS(job->nodes.at[found.picks.at[0].item].scope, "stage1/block0/conv1");
    OK(search(in_job, "block1", &found));
    ck_assert_str_eq(fold->items.at[found.picks.at[0].item].title, "block1");
    OK(search(in_job, "shape:8x1x1 stem", &found));
    REQUIRE(found.total == 1 && found.picks.at[0].wire == weir_job_find_value(job, "stem.weight"));
    OK(search(in_job, "onnx::nothing", &found));
    ck_assert_int_eq(found.total, 0);
    FAILS(search(in_job, "state:asleep", &found), WEIR_INVALID, "takes pending");
    FAILS(search(in_job, "state:done", &found), WEIR_INVALID, "nothing was run");
    FAILS(search(in_job, "rank:x", &found), WEIR_INVALID, "a number");
    FAILS(search(in_job, "rank:1", &found), WEIR_INVALID, "no plan");

    weir_plan *plan = sample_plan("x", 2);
    weir_picture *ranks = picture_of(plan->job, plan);
    simulation run = simulation_start(plan, SAMPLE_KEY, (weir_sink *[]){NULL}, 1);
    hang_at_step_3(&run);
    weir_overlay_show_state(&ranks->overlay, &run.machine, 3);
    weir_search_params both = {.folds = {fold, &ranks->fold},
                               .tallies = {NULL, ranks->overlay.tallies}};
    OK(search(both, "rank:0 state:bl", &found));
    REQUIRE(found.view == WEIR_VIEW_PLAN && found.total == 1);
    ck_assert_int_eq(found.picks.at[0].item, task_on(0, SAMPLE_REDUCE));
    simulation_stop(&run);
    destroy_plan(plan);
}

START_TEST(a_heat_map_shows_the_matrix_with_the_nan) {
    float data[2][2][3] = {{{0, 1, 1}, {1, 1, 8}}, {{-4, 0, 0}, {0, NAN, INFINITY}}};
    weir_array array = {"t", WEIR_META(WEIR_F32, 2, 2, 3), data};
    weir_histogram histogram;
    weir_heat_map map;
    weir_histogram_of(&array, &histogram);
    REQUIRE(histogram.min == -4 && histogram.max == 8);
    REQUIRE(histogram.bins[0] == 1 && histogram.bins[16] == 4 && histogram.bins[20] == 4 &&
            histogram.bins[WEIR_HISTOGRAM_BINS - 1] == 1);
    weir_heat_map_of(&array, &map);
    ck_assert_str_eq(map.slice.chars, "[1,:,:]");
    REQUIRE(map.rows == 2 && map.columns == 3 && map.largest == 4);
    REQUIRE(map.cells[0] == -4 && isnan(map.cells[4]) && isnan(map.cells[5]));

    static float wide[3][1000];
    wide[2][999] = -9;
    weir_heat_map_of(&(weir_array){"t", WEIR_META(WEIR_F32, 3, 1000), wide}, &map);
    REQUIRE(map.columns == WEIR_HEAT_SIDE && map.cells[3 * WEIR_HEAT_SIDE - 1] == -9);
    weir_heat_map_of(&(weir_array){"t", WEIR_META(WEIR_F32, 3, 0), wide}, &map);
    ck_assert_int_eq(map.rows, 0);
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, free_pictures);
    tcase_add_test(tests, states_shown_move_by_move_are_those_worked_out_afresh);
    tcase_add_test(tests, why_crosses_ranks_to_the_task_that_is_running);
    tcase_add_test(tests, causes_lead_back_to_the_call_and_effects_on_to_the_collective);
    tcase_add_test(tests, a_lens_sums_a_groups_amounts_and_gives_an_op_its_tasks);
    tcase_add_test(tests, a_finding_is_marked_on_its_culprits_rank);
    tcase_add_test(tests, a_narrowed_picture_has_the_ancestors_and_no_edge_to_the_rest);
    tcase_add_test(tests, passes_stand_side_by_side_with_stubs_between_them);
    tcase_add_test(tests, a_search_takes_words_and_filters);
    tcase_add_test(tests, a_heat_map_shows_the_matrix_with_the_nan);
}
