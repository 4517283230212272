// What ranks do together: starting, calling, refusing, stalling and hanging.
#include <stdlib.h>

#include "analysis/diagnose.h"
#include "core/runtime/actors.h"
#include "tests/api/fixture.h"

static int32_t last_rank(const weir_context *context) {
    return weir_context_rank_count(context) - 1;
}

static bool is_last(const weir_context *context) {
    return weir_context_rank(context) == last_rank(context);
}

typedef struct {
    weir_graph *graph;
    weir_tensor *x, *sum;
} summer;

// The sum over the split axis of x [8,4], all-reduced, after `depth` activations.
static weir_error *build_summer(weir_context *context, const char *name, int32_t depth,
                                summer *out) {
    weir_tensor *y = NULL;
    *out = (summer){.x = random_tensor(context, WEIR_META(WEIR_F32, 8, 4),
                                       &(weir_distribution){.sbp = {{S(0)}}}, 1, false)};
    OK(weir_graph_create(context, name, &out->graph));
    OK(weir_graph_input(out->graph, "x", out->x, &y));
    for (int32_t i = 0; i < depth; i++)
        OK(weir_tanh(out->graph, y, &y));
    OK(weir_reduce_sum(out->graph, y, WEIR_LIST(0), &y));
    REQUIRE(weir_tensor_sbp(y).along[0] == P);
    OK(weir_to_global(out->graph, y, &(weir_distribution){0}, &y));
    OK(weir_graph_output(out->graph, "sum", y));
    return weir_graph_compile(out->graph, NULL);
}

static weir_error *call(summer *net) {
    return weir_graph_call(net->graph, &net->x, 1, &net->sum, 1);
}

static void expect_culprit(const weir_finding *finding, int32_t rank) {
    REQUIRE(finding->culprit_ranks.count == 1 && finding->culprit_ranks.at[0] == rank);
}

static weir_error *last_rank_builds_deeper(weir_context *context, void *data) {
    (void)data;
    summer net;
    weir_error *error = build_summer(context, "net", is_last(context) ? 2 : 1, &net);
    REQUIRE(weir_same_text(weir_finding_kind(weir_error_finding(error)), "plan-divergence"));
    return error;
}

START_TEST(ranks_that_built_different_jobs_all_stop) {
    const weir_finding *finding = expect_finding(launch(_i, last_rank_builds_deeper, NULL),
                                                 "plan-divergence", -1, "after `tanh`");
    CONTAINS(finding->summary, "`tanh_1` = tanh(tanh)");
    CONTAINS(finding->summary, "`reduce_sum` = reduce_sum(tanh");
    CONTAINS(finding->source, "ranks_test.c");
    if (_i > 2)
        expect_culprit(finding, _i - 1);
    else
        ck_assert_int_eq(finding->culprit_ranks.count, 0);
}

// Source lines, and the order in which placements came up, are not part of a job.
static weir_error *build_at_different_lines(weir_context *context, void *data) {
    (void)data;
    weir_graph *graph = NULL;
    weir_tensor *x = random_tensor(context, WEIR_META(WEIR_F32, 4), &(weir_distribution){0}, 1,
                                   false),
                *y = NULL;
    weir_source own = {is_last(context) ? "/another/checkout.c" : "here.c",
                       weir_context_rank(context)};
    OK(weir_graph_create(context, "net", &graph));
    weir_id unused = WEIR_NONE;
    if (is_last(context))
        OK(weir_job_add_placement(
            graph->own_job, &(weir_placement){"reference", false, {(weir_id[]){0}, 1}, 1, {1}},
            &unused));
    OK(weir_unary_at(own, "relu", graph, x, &y));
    OK(weir_graph_output(graph, "y", y));
    OK(weir_graph_compile(graph, NULL));
    WEIR_EACH (const weir_task, task, graph->part.plan->tasks)
        REQUIRE(task->rank == weir_context_rank(context));
    REQUIRE((graph->own_plan != NULL) == (weir_context_rank(context) == 0));
    return NULL;
}

START_TEST(each_rank_gets_its_own_part_of_one_plan) {
    OK(launch(_i, build_at_different_lines, NULL));
}

static weir_error *run_local_graphs(weir_context *context, void *data) {
    (void)data;
    int32_t rank = weir_context_rank(context);
    int64_t conferences = context->rank->conferences;
    if (rank == 0)
        return NULL;
    weir_graph *graph = NULL;
    weir_tensor *x = NULL, *y = NULL, *output = NULL;
    float values[4] = {1, 2, 3, 4}, sum = 0;
    OK(weir_tensor_create(context, WEIR_META(WEIR_F32, rank + 1), values, &x));
    OK(weir_graph_create(context, "own", &graph));
    OK(weir_reduce_sum(graph, x, WEIR_LIST(0), &y));
    REQUIRE(!weir_tensor_is_global(y));
    OK(weir_graph_output(graph, "y", y));
    OK(weir_graph_compile(graph, NULL));
    OK(weir_graph_call(graph, NULL, 0, &output, 1));
    OK(weir_tensor_read(output, &sum, sizeof sum));
    REQUIRE(sum == (float)((rank + 1) * (rank + 2)) / 2 &&
            context->rank->conferences == conferences);
    return NULL;
}

START_TEST(a_local_graph_is_its_ranks_own_business) {
    OK(launch(_i, run_local_graphs, NULL));
}

static weir_error *cross_between_local_and_global(weir_context *context, void *data) {
    (void)data;
    int32_t rank = weir_context_rank(context), count = weir_context_rank_count(context);
    weir_distribution split = {.sbp = {{S(0)}}};
    weir_graph *graph = NULL;
    weir_tensor *own = NULL, *x = NULL, *joined = NULL, *y = NULL, *outputs[2] = {0};
    OK(weir_tensor_create(context, WEIR_META(WEIR_F32, 1), &(float){(float)rank + 1}, &own));
    OK(weir_graph_create(context, "net", &graph));
    OK(weir_graph_input(graph, "x", own, &x));
    OK(weir_to_global(graph, x, &split, &joined));
    REQUIRE(weir_tensor_meta(joined).dims[0] == count);
    FAILS(weir_add(graph, x, joined, &y), WEIR_FINDING, "`x` is local and `from_local` is global");
    FAILS(weir_add(graph, joined, x, &y), WEIR_FINDING, "convert the first with to_global");
    OK(weir_reduce_sum(graph, joined, WEIR_LIST(0), &y));
    OK(weir_to_global(graph, y, &(weir_distribution){0}, &y));
    OK(weir_to_local(graph, y, &y));
    OK(weir_mul(graph, y, x, &y));
    OK(weir_graph_output(graph, "scaled", y));
    OK(weir_graph_output(graph, "joined", joined));
    OK(weir_graph_compile(graph, NULL));
    OK(weir_graph_call(graph, &own, 1, outputs, 2));
    float scaled = 0, all[4] = {0};
    OK(weir_tensor_read(outputs[0], &scaled, sizeof scaled));
    REQUIRE(scaled == (float)((rank + 1) * count * (count + 1)) / 2 &&
            !weir_tensor_is_global(outputs[0]));

    // Real tensors cross without a copy.
    weir_tensor *piece = NULL, *again = NULL;
    OK(weir_tensor_to_local(outputs[1], &piece));
    FAILS(weir_tensor_to_global(context, piece, WEIR_META(WEIR_F32, 2 * (int64_t)count), &split,
                                &again),
          WEIR_INVALID, "is f32 [2], not f32 [1]");
    OK(weir_tensor_to_global(context, piece, WEIR_META(WEIR_F32, count), &split, &again));
    OK(weir_tensor_write(piece, &(float){(float)rank * 10}, sizeof(float)));
    OK(weir_tensor_gather(again, all, (size_t)count * sizeof *all));
    REQUIRE(all[count - 1] == (float)(count - 1) * 10);
    return NULL;
}

START_TEST(tensors_cross_between_local_and_global) {
    OK(launch(_i, cross_between_local_and_global, NULL));
}

static weir_error *try_illegal_layouts(weir_context *context, void *data) {
    (void)data;
    weir_graph *graph = NULL;
    weir_tensor *w = random_tensor(context, WEIR_META(WEIR_F32, 5, 1),
                                   &(weir_distribution){WEIR_ON(0)}, 1, false);
    weir_tensor *b = random_tensor(context, WEIR_META(WEIR_F32, 1),
                                   &(weir_distribution){WEIR_ON(1)}, 1, false),
                *y = NULL;
    OK(weir_graph_create(context, "net", &graph));
    OK(weir_graph_variable(graph, "w", w, &w));
    OK(weir_graph_variable(graph, "b", b, &b));
    weir_error *error = weir_add(graph, w, b, &y);
    int line = __LINE__ - 1;
    const weir_finding *finding = weir_error_finding(error);
    REQUIRE(finding && strcmp(finding->kind, "illegal-layout") == 0 &&
            strcmp(finding->op, "add") == 0);
    CONTAINS(finding->source, weir_label_printf("ranks_test.c:%d", line).chars);
    CONTAINS(finding->summary, "`b` is on reference:1 (placed at ");
    FAILS(error, WEIR_FINDING, "`w` is on reference:0");
    FAILS(weir_to_global(graph, w, &(weir_distribution){.sbp = {{S(1)}}}, &y), WEIR_FINDING,
          "too short to split");
    FAILS(weir_to_global(graph, w, &(weir_distribution){.sbp = {{S(2)}}}, &y), WEIR_FINDING,
          "no axis 2");
    FAILS(weir_to_global(graph, w, &(weir_distribution){.sbp = {{B, P}}}, &y), WEIR_FINDING,
          "more entries");
    FAILS(weir_to_global(graph, w, &(weir_distribution){WEIR_ON(0, 9)}, &y), WEIR_INVALID,
          "names rank 9");
    FAILS(weir_to_global(graph, w, &(weir_distribution){WEIR_ON(1, 0)}, &y), WEIR_INVALID,
          "out of order");
    FAILS(weir_to_global(graph, w, &(weir_distribution){.mesh = {5}}, &y), WEIR_INVALID,
          "its mesh holds 5");
    OK(weir_to_global(graph, w, &(weir_distribution){.sbp = {{S(0)}}}, &y));
    FAILS(weir_to_local(graph, y, &y), WEIR_FINDING, "does not divide");
    OK(weir_to_local(graph, w, &y));
    return weir_graph_compile(graph, NULL);
}

START_TEST(illegal_layouts_name_the_op_and_its_line) {
    expect_finding(launch(_i, try_illegal_layouts, NULL), "illegal-layout", -1,
                   "rank 1 has no piece to make local");
}

static weir_error *all_refuse_one_call(weir_context *context, void *data) {
    (void)data;
    summer net;
    OK(build_summer(context, "net", 1, &net));
    const struct {
        weir_meta meta;
        const weir_distribution *where;
        const char *difference;
    } wrong[] = {
        {WEIR_META(WEIR_F32, 5, 4), &(weir_distribution){.sbp = {{S(0)}}},
         "axis 0 is 5 instead of 8"},
        {WEIR_META(WEIR_F32, 8, 4), &(weir_distribution){.sbp = {{S(1)}}}, "its SBP differs"},
        {WEIR_META(WEIR_F32, 8, 4), &(weir_distribution){WEIR_ON(0), .sbp = {{S(0)}}},
         "its placement differs"},
        {WEIR_META(WEIR_F32, 8, 4), NULL, "it is local instead of global"},
    };
    for (int32_t i = 0; i < WEIR_LENGTH(wrong); i++) {
        weir_tensor *x = random_tensor(context, wrong[i].meta, wrong[i].where, 1, false);
        OK(call(&net));
        FAILS(weir_graph_call(net.graph, &x, 1, &net.sum, 1), WEIR_FINDING, wrong[i].difference);
    }
    return call(&net);
}

static weir_diagnosis diagnose(const char *path) {
    weir_trace *trace = NULL;
    weir_diagnosis diagnosis;
    OK(weir_trace_open(path, &trace));
    OK(weir_diagnose(trace, test_arena(), &diagnosis));
    weir_trace_close(trace);
    return diagnosis;
}

static weir_error *launch_traced(int32_t ranks, const char *path, weir_rank_main body, void *data) {
    return weir_launch(&(weir_context_params){"reference", path, .ranks = ranks}, body, data);
}

START_TEST(a_call_that_all_refuse_leaves_the_graph_usable) {
    const char *path = shared_path("refused.weir");
    OK(launch_traced(_i, path, all_refuse_one_call, NULL));
    if (!has_rank_0())
        return;
    weir_diagnosis diagnosis = diagnose(path);
    ck_assert_int_eq(diagnosis.findings.count, 4);
    ck_assert_int_eq(diagnosis.findings.at[0].step, 1);
    CONTAINS(diagnosis.findings.at[0].summary, "Rank 0, step 1");
    CONTAINS(diagnosis.findings.at[0].consequences.at[0], "The same happened on rank");
    ck_assert_int_eq(diagnosis.findings.at[0].culprit_ranks.count, _i);
}

// The last rank passes over the error and goes on, so its later steps would pair with the wrong
// data.
static weir_error *one_refuses_a_call(weir_context *context, void *data) {
    (void)data;
    summer net;
    OK(build_summer(context, "net", 1, &net));
    weir_tensor *local = random_tensor(context, WEIR_META(WEIR_F32, 8, 4), NULL, 1, false);
    for (int32_t step = 0; step < 6; step++) {
        if (step == 3 && is_last(context)) {
            FAILS(weir_graph_call(net.graph, &local, 1, &net.sum, 1), WEIR_FINDING,
                  "local instead of global");
            continue;
        }
        WEIR_TRY(call(&net));
        WEIR_TRY(weir_context_wait(context));
        REQUIRE(step < 3);
    }
    return NULL;
}

START_TEST(when_one_rank_refuses_a_call_the_others_are_told) {
    expect_culprit(
        expect_finding(launch(_i, one_refuses_a_call, NULL), "input-meta-drift", 3, "input `x`"),
        _i - 1);
}

static weir_error *last_rank_runs_out(weir_context *context, void *data) {
    (void)data;
    summer net;
    OK(build_summer(context, "net", 1, &net));
    for (int32_t step = 0; step < (is_last(context) ? 2 : 3); step++)
        WEIR_TRY(call(&net));
    weir_graph_destroy(net.graph);
    return NULL;
}

START_TEST(a_rank_that_ends_early_is_named) {
    expect_culprit(expect_finding(launch(_i, last_rank_runs_out, NULL), "uneven-input", 2,
                                  "after 2 calls of `net`"),
                   _i - 1);
}

static weir_error *call_two_graphs(weir_context *context, void *swap) {
    summer train, evaluate;
    OK(build_summer(context, "train", 1, &train));
    OK(build_summer(context, "evaluate", 2, &evaluate));
    for (int32_t step = 0; step < 3; step++) {
        bool swapped = swap && step == 1 && is_last(context);
        WEIR_TRY(call(swapped ? &evaluate : &train));
        WEIR_TRY(call(swapped ? &train : &evaluate));
    }
    return NULL;
}

START_TEST(graphs_called_in_opposite_orders_form_a_cycle) {
    OK(launch(_i, call_two_graphs, NULL));
    const weir_finding *finding =
        expect_finding(launch(_i, call_two_graphs, ""), "collective-order", 1, "cycle");
    CONTAINS(finding->fix, "same order");
    bool train = false, evaluate = false;
    WEIR_EACH (const weir_wait, wait, finding->waits) {
        train |= weir_same_text(wait->graph, "train");
        evaluate |= weir_same_text(wait->graph, "evaluate");
    }
    REQUIRE(train && evaluate);
}

static weir_error *only_rank_0_gathers(weir_context *context, void *data) {
    (void)data;
    float values[8];
    weir_tensor *x = random_tensor(context, WEIR_META(WEIR_F32, 8),
                                   &(weir_distribution){.sbp = {{S(0)}}}, 1, false);
    return weir_context_rank(context) == 0 ? weir_tensor_gather(x, values, sizeof values) : NULL;
}

START_TEST(a_gather_that_others_skip_does_not_hang) {
    expect_finding(launch(_i, only_rank_0_gathers, NULL), "skipped-collective", -1,
                   "gathering f32 [8]");
}

static weir_error *last_rank_fails(weir_context *context, void *data) {
    (void)data;
    summer net;
    use_late_device(context,
                    (late_params){.troubled_op = "tanh", .fails_at = is_last(context) ? 3 : 0});
    OK(build_summer(context, "net", 1, &net));
    for (;;)
        WEIR_TRY(call(&net));
}

START_TEST(a_failure_on_one_rank_stops_all_and_stays_the_cause) {
    const char *path = shared_path("failed.weir");
    weir_error *error = launch_traced(_i, path, last_rank_fails, NULL);
    CONTAINS(weir_error_message(error), "the device fell over");
    weir_error_free(error);
    if (!has_rank_0())
        return;
    weir_diagnosis diagnosis = diagnose(path);
    REQUIRE(diagnosis.findings.count == 1 &&
            strcmp(diagnosis.findings.at[0].kind, "dead-rank") == 0);
    CONTAINS(diagnosis.findings.at[0].summary, "step 2 of `net`, in `tanh`: the device fell over");
    expect_culprit(&diagnosis.findings.at[0], _i - 1);
    REQUIRE(diagnosis.findings.at[0].step == 2 &&
            weir_same_text(diagnosis.findings.at[0].op, "tanh"));
}

// Rank 0 holds the others up, by its own code or by a kernel, until the watchdog has said so.
static weir_error *rank_0_dawdles(weir_context *context, void *in_kernel) {
    bool dawdles = weir_context_rank(context) == 0;
    atomic_bool held = dawdles && in_kernel;
    summer net;
    use_late_device(context, (late_params){.troubled_op = "tanh", .held = &held});
    OK(build_summer(context, "net", 1, &net));
    if (!dawdles || in_kernel)
        OK(call(&net));
    const weir_finding *finding = NULL;
    for (int32_t seen = 0; dawdles && !(finding && finding->step == 0 && finding->op);) {
        weir_sleep(10 * WEIR_MILLISECOND);
        finding = weir_context_finding(context, seen);
        seen += finding != NULL;
    }
    if (dawdles) {
        REQUIRE(strcmp(finding->kind, in_kernel ? "straggler" : "stuck-rank") == 0);
        CONTAINS(finding->summary,
                 in_kernel ? "rank 0 has been in `tanh`" : "rank 0 has been in its own code");
        expect_culprit(finding, 0);
    }
    held = false;
    if (dawdles && !in_kernel)
        OK(call(&net));
    return weir_context_wait(context);
}

START_TEST(a_stall_names_the_awaited_rank_and_the_run_goes_on) {
    weir_context_params params = {"reference", .ranks = _i, .stall_after = 0.6};
    OK(weir_launch(&params, rank_0_dawdles, NULL));
    OK(weir_launch(&params, rank_0_dawdles, ""));
}

typedef struct {
    weir_graph_options options;
    const char *save_as, *load_from;
} pipeline;

// The input is on the first rank alone, and the output on the last.
static weir_error *run_pipeline(weir_context *context, void *data) {
    const pipeline *settings = data;
    weir_graph *graph = NULL;
    weir_tensor *input = NULL, *x = NULL, *y = NULL;
    weir_distribution last = {WEIR_ON(last_rank(context))};
    OK(weir_tensor_create_global(context, WEIR_META(WEIR_F32, 1), &(weir_distribution){WEIR_ON(0)},
                                 NULL, &input));
    if (settings->load_from) {
        OK(weir_graph_load(context, settings->load_from, &graph));
    } else {
        OK(weir_tensor_create_global(context, WEIR_META(WEIR_F32, 1), &last, &(float){3}, &y));
        OK(weir_graph_create(context, "pipeline", &graph));
        OK(weir_graph_input(graph, "x", input, &x));
        OK(weir_to_global(graph, x, &last, &x));
        OK(weir_mul(graph, x, y, &x));
        OK(weir_graph_output(graph, "y", x));
    }
    if (settings->save_as)
        return weir_graph_save_plan(graph, &settings->options, settings->save_as);
    WEIR_TRY(weir_graph_compile(graph, &settings->options));
    bool feeds = weir_tensor_piece(input, NULL, NULL);
    y = NULL;
    for (int32_t step = 0; step < 300; step++) {
        float value = (float)step;
        if (feeds)
            WEIR_TRY(weir_tensor_write(input, &value, sizeof value));
        WEIR_TRY(weir_graph_call(graph, &(weir_tensor *){feeds ? input : NULL}, 1, &y, 1));
        REQUIRE(weir_tensor_piece(y, NULL, NULL) == is_last(context));
        if (!is_last(context) || step % 7 != 0)
            continue;
        WEIR_TRY(weir_tensor_read(y, &value, sizeof value));
        REQUIRE(value == 3.0F * (float)step);
    }
    return NULL;
}

START_TEST(ranks_queue_only_what_they_hold) {
    const char *path = shared_path("pipeline.pbtxt");
    OK(launch(_i, run_pipeline, &(pipeline){0}));
    OK(launch(_i, run_pipeline, &(pipeline){.save_as = path}));
    OK(launch(_i, run_pipeline, &(pipeline){.load_from = path}));
}

START_TEST(queueing_everywhere_blocks_the_129th_call) {
    const char *path = shared_path("stuck.weir");
    const weir_finding *predicted =
        expect_finding(launch(_i, run_pipeline, &(pipeline){{.queue_everywhere = true}}),
                       "bounded-buffer", 128, "rank 0 is stuck on `y queue`");
    const weir_finding *seen =
        expect_finding(launch_traced(_i, path, run_pipeline,
                                     &(pipeline){{.no_check = true, .queue_everywhere = true}}),
                       "bounded-buffer", 128, "rank 1 is stuck on `x queue`");
    ck_assert_int_eq(seen->culprit_ranks.count, _i);
    ck_assert_str_eq(seen->summary, predicted->summary);
    ck_assert_str_eq(seen->fix, predicted->fix);
    if (has_rank_0())
        ck_assert_str_eq(diagnose(path).findings.at[0].summary, predicted->summary);
}

static weir_error *save_and_load_at_once(weir_context *context, void *path) {
    summer net;
    OK(build_summer(context, "net", 1, &net));
    if (weir_context_rank(context) == 0)
        weir_sleep(50 * WEIR_MILLISECOND);
    OK(weir_graph_save(net.graph, path));
    weir_graph_destroy(net.graph);
    OK(weir_graph_load(context, path, &net.graph));
    OK(weir_graph_compile(net.graph, NULL));
    return call(&net);
}

START_TEST(a_saved_graph_is_there_for_every_rank) {
    OK(launch(_i, save_and_load_at_once, (void *)shared_path("net.pb")));
}

static weir_error *last_rank_brings_another_micro_batch(weir_context *context, void *data) {
    (void)data;
    summer net;
    OK(build_summer(context, "net", 1, &net));
    weir_runner *runner = net.graph->runner;
    for (weir_id id = 0; is_last(context) && id < runner->plan->streams.count; id++)
        WEIR_EACH (weir_turn, turn, runner->workers[id].turns)
            turn->micro_batch = 1;
    return call(&net);
}

START_TEST(a_swap_in_a_collective_is_one_finding) {
    const char *path = shared_path("swapped.weir");
    expect_finding(launch_traced(_i, path, last_rank_brings_another_micro_batch, NULL),
                   "collective-order", 0, "brings `reduce_sum` of micro-batch 1");
    if (has_rank_0())
        ck_assert_int_eq(diagnose(path).findings.count, 1);
}

static weir_error *decide_after_a_stall(weir_rank *rank, const weir_bytes *offers, void *context) {
    (void)offers;
    const weir_finding *finding = NULL;
    while (!(finding = weir_context_finding(context, 0)))
        weir_sleep(10 * WEIR_MILLISECOND);
    CONTAINS(finding->summary, "rank 0 has been in work of its own");
    expect_culprit(finding, 0);
    for (int32_t to = 0; to < rank->count; to++)
        WEIR_TRY(weir_rank_answer(rank, to, (weir_bytes){0}));
    return NULL;
}

static weir_error *confer_slowly(weir_context *context, void *data) {
    (void)data;
    return weir_rank_confer(context->rank, "compiling", (weir_bytes){0}, decide_after_a_stall,
                            context, NULL);
}

START_TEST(a_slow_compile_blames_only_the_rank_that_compiles) {
    OK(weir_launch(&(weir_context_params){"reference", .ranks = _i, .stall_after = 0.6},
                   confer_slowly, NULL));
}

void add_tests(TCase *tests) {
    const TTest *all[] = {
        ranks_that_built_different_jobs_all_stop,
        each_rank_gets_its_own_part_of_one_plan,
        a_local_graph_is_its_ranks_own_business,
        tensors_cross_between_local_and_global,
        illegal_layouts_name_the_op_and_its_line,
        a_call_that_all_refuse_leaves_the_graph_usable,
        when_one_rank_refuses_a_call_the_others_are_told,
        a_rank_that_ends_early_is_named,
        graphs_called_in_opposite_orders_form_a_cycle,
        a_gather_that_others_skip_does_not_hang,
        a_failure_on_one_rank_stops_all_and_stays_the_cause,
        a_stall_names_the_awaited_rank_and_the_run_goes_on,
        ranks_queue_only_what_they_hold,
        queueing_everywhere_blocks_the_129th_call,
        a_saved_graph_is_there_for_every_rank,
        a_swap_in_a_collective_is_one_finding,
        a_slow_compile_blames_only_the_rank_that_compiles,
    };
    for (int32_t i = 0; i < WEIR_LENGTH(all); i++)
        tcase_add_loop_test(tests, all[i], ranks_for(2), ranks_for(3) + 1);
}
