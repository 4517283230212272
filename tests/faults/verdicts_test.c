// The finer points of verdicts, which no sample and no planted fault reaches.
#include <sys/stat.h>

#include "analysis/diagnose.h"
#include "api/fit.h"
#include "tests/api/fixture.h"

typedef struct {
    weir_graph *graph;
    weir_tensor *x;
} summer;

static weir_error *build(weir_context *context, const char *name, const weir_graph_options *options,
                         summer *out) {
    weir_tensor *x = NULL;
    out->x = random_tensor(context, WEIR_META(WEIR_F32, 1024), &(weir_distribution){.sbp = {{P}}},
                           0, false);
    OK(weir_graph_create(context, name, &out->graph));
    OK(weir_graph_input(out->graph, "x", out->x, &x));
    OK(weir_tanh(out->graph, x, &x));
    return weir_graph_compile(out->graph, options);
}

static weir_error *call(summer *net, int64_t step) {
    return weir_graph_call_step(net->graph, step, &net->x, 1, NULL, 0);
}

static void expect_rank_1(const weir_finding *finding) {
    REQUIRE(finding->culprit_ranks.count == 1 && finding->culprit_ranks.at[0] == 1);
}

// Rank 1 numbers its calls as the digits say, with '-' for none. The others count 0 to 3.
static weir_error *call_by_digits(weir_context *context, void *data) {
    summer net;
    OK(build(context, "net", NULL, &net));
    for (const char *digit = weir_context_rank(context) == 1 ? data : "0123"; *digit; digit++)
        WEIR_TRY(call(&net, *digit == '-' ? WEIR_UNNUMBERED : *digit - '0'));
    return NULL;
}

START_TEST(step_numbers_tell_what_a_rank_did) {
    OK(launch(3, call_by_digits, "0-2-"));
    expect_rank_1(expect_finding(launch(3, call_by_digits, "0112"), "skipped-collective", 2,
                                 "the call for step 1 a second time"));
    expect_rank_1(expect_finding(launch(3, call_by_digits, "0120"), "uneven-input", 3,
                                 "started again at step 0, after step 2"));
    expect_rank_1(expect_finding(launch(3, call_by_digits, "1234"), "skipped-collective", 0,
                                 "its value of step 1"));
    expect_rank_1(expect_finding(launch(3, call_by_digits, "---"), "uneven-input", 3,
                                 "a call skipped on the way would look the same"));
    REQUIRE(
        !strstr(expect_finding(launch(3, call_by_digits, "012"), "uneven-input", 3, "after 3 calls")
                    ->summary,
                "skipped"));
}

static weir_error *evaluate_early(weir_context *context, void *destroys) {
    summer train, evaluate;
    OK(build(context, "train", NULL, &train));
    OK(build(context, "evaluate", NULL, &evaluate));
    for (int64_t step = 0; step < (weir_context_rank(context) == 1 ? 2 : 3); step++)
        WEIR_TRY(call(&train, step));
    if (destroys)
        weir_graph_destroy(train.graph);
    WEIR_TRY(call(&evaluate, 0));
    return weir_context_wait(context);
}

START_TEST(short_input_looks_like_another_order_until_the_graph_is_destroyed) {
    expect_rank_1(expect_finding(launch(3, evaluate_early, NULL), "collective-order", 2,
                                 "may instead have skipped it or run out of input"));
    expect_rank_1(expect_finding(launch(3, evaluate_early, ""), "uneven-input", 2,
                                 "destroyed the graph, after 2 calls of `train`"));
}

static weir_error *compile_otherwise(weir_context *context, void *data) {
    (void)data;
    return build(context, "net",
                 &(weir_graph_options){.no_fusion = weir_context_rank(context) == 1}, &(summer){0});
}

START_TEST(an_option_that_differs_is_named) {
    expect_rank_1(expect_finding(launch(3, compile_otherwise, NULL), "plan-divergence", -1,
                                 "`no_fusion=0` on rank 0 and `no_fusion=1` on rank 1"));
}

// The ranks hear of each other's refusals in any order, and long after their own.
static weir_error *refuse_often(weir_context *context, void *data) {
    (void)data;
    summer net;
    OK(build(context, "net", NULL, &net));
    summer wrong = {net.graph, random_tensor(context, WEIR_META(WEIR_F32, 1), NULL, 0, false)};
    for (int64_t step = 0; step < 300; step++) {
        FAILS(call(&wrong, step), WEIR_FINDING, "input `x`");
        WEIR_TRY(call(&net, step));
    }
    return NULL;
}

START_TEST(calls_that_all_refuse_never_stop_the_run) {
    OK(launch(3, refuse_often, NULL));
}

static void await_stall(weir_context *context, const char *words, bool reports_progress) {
    for (int32_t index = 0;;) {
        if (reports_progress)
            weir_context_progress(context, "indexing");
        const weir_finding *finding = weir_context_finding(context, index);
        if (finding && finding->step == 0 && strstr(finding->summary, words))
            return;
        index = finding ? index + 1 : 0;
        weir_sleep(10 * WEIR_MILLISECOND);
    }
}

static weir_error *advance_then_stop(weir_context *context, void *data) {
    (void)data;
    summer net;
    OK(build(context, "net", NULL, &net));
    if (weir_context_rank(context) > 0)
        return call(&net, 0);
    await_stall(context, "in its own code, at `indexing`; it still reports progress", true);
    await_stall(context, "at `indexing`; whether it is slow or stuck cannot be told", false);
    WEIR_TRY(call(&net, 0));
    await_stall(context, "then it went on", false);
    return NULL;
}

START_TEST(the_report_of_a_stall_follows_the_evidence) {
    OK(weir_launch(&(weir_context_params){"reference", .ranks = 2, .stall_after = 0.2},
                   advance_then_stop, NULL));
}

// Each graph has 6 KiB of registers and a 4 KiB input.
static weir_error *fill_memory(weir_context *context, void *data) {
    (void)data;
    weir_graph_options options = {.memory_limit = 15 << 10};
    OK(build(context, "first", &options, &(summer){0}));
    return build(context, "second", &options, &(summer){0});
}

START_TEST(other_graphs_count_against_the_memory_limit) {
    expect_finding(launch(2, fill_memory, NULL), "plan-memory", -1,
                   "10.0 KiB of 15.0 KiB, of which other graphs or ranks take 6.00 KiB");
}

static void write_file(const char *name, const char *text) {
    char *path = weir_arena_strdup(test_arena(), scratch_path(name));
    for (char *slash = strchr(path + strlen(scratch_path("")), '/'); slash;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    OK(weir_file_write(path, &(weir_bytes){(const uint8_t *)text, strlen(text)}, 1));
}

START_TEST(the_host_has_what_its_control_groups_allow) {
    const char *root = scratch_path("");
    REQUIRE(weir_host_memory(root) > 9000);
    write_file("proc/self/cgroup", "0::/job/step\n");
    write_file("sys/fs/cgroup/job/step/memory.max", "max\n");
    write_file("sys/fs/cgroup/job/memory.max", "9000\n");
    ck_assert_int_eq(weir_host_memory(root), 9000);
    write_file("proc/self/cgroup", "5:cpu:/job\n4:memory:/elsewhere\nnonsense\n");
    write_file("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n");
    ck_assert_int_eq(weir_host_memory(root), 7000);
}

static weir_model *open_plan(const char *name) {
    weir_model *model = NULL;
    OK(weir_model_open(
        source_path(weir_label_printf("samples/faults/plans/healthy/%s.pbtxt", name).chars),
        &(weir_shaping){0}, WEIR_WITHOUT_WEIGHTS, &model));
    return model;
}

START_TEST(ranks_of_one_process_share_its_memory) {
    weir_model *model = open_plan("reduce");
    weir_memory_limit limits[2] = {{2000}, {2000}};
    weir_findings findings = {0};
    OK(weir_plan_check_memory(test_arena(), model->plan, limits, false, &findings));
    ck_assert_int_eq(findings.count, 0);
    OK(weir_plan_check_memory(test_arena(), model->plan, limits, true, &findings));
    REQUIRE(findings.count == 1 && findings.at[0].culprit_ranks.count == 2);
    weir_model_close(model);
}

static weir_error *read_after_update(weir_context *context, void *data) {
    (void)data;
    weir_graph *graph = NULL;
    weir_tensor *pair[2] = {random_tensor(context, WEIR_META(WEIR_F32, 4), NULL, 0, false)},
                *y = NULL;
    OK(weir_graph_create(context, "net", &graph));
    OK(weir_graph_variable(graph, "w", pair[0], &pair[0]));
    OK(weir_relu(graph, pair[0], &pair[1]));
    OK(weir_tanh(graph, pair[0], &y));
    OK(weir_apply(graph, &(weir_application){"assign", pair, 2}, &y, 1));
    OK(weir_compile(graph->job, &(weir_compile_params){0}, &graph->own_plan));
    weir_plan *plan = graph->own_plan;
    WEIR_EACH (weir_stream, stream, plan->streams)
        WEIR_EACH (weir_firing, firing, stream->firings)
            if (strcmp(plan->tasks.at[firing->task].name, "assign") == 0) {
                weir_firing update = firing[0];
                firing[0] = firing[-1];
                firing[-1] = update;
            }
    graph->given_plan = plan;
    return weir_graph_compile(graph, NULL);
}

START_TEST(a_variable_is_read_before_it_is_updated) {
    expect_finding(launch(1, read_after_update, NULL), "buffer-reuse-race", 0,
                   "`assign` updates `w`, whose old value `tanh` has yet to read");
}

// How long the task `a` takes on a rank at a step, in milliseconds.
typedef int64_t pace(int32_t rank, int64_t step);

// Records the plan `reduce` with made-up times: the first all-reduce ends when both have come.
static void record_rank(weir_sink *sink, const weir_plan *plan, weir_id id, pace *of, int64_t now) {
    const weir_stream *stream = &plan->streams.at[id];
    weir_lane *lane = NULL;
    OK(sink->open_lane(sink, 1, stream->rank, id, &lane));
    for (int64_t step = 0, sequence = 0; step < 20; step++) {
        int64_t own = of(stream->rank, step), other = of(!stream->rank, step), start = now;
        int64_t both = (own > other ? own : other) * WEIR_MILLISECOND;
        WEIR_EACH (const weir_firing, firing, stream->firings) {
            const char *name = plan->tasks.at[firing->task].name;
            weir_firing_event event = {firing->task, 0, step, sequence++, now};
            now = strcmp(name, "a") == 0       ? start + own * WEIR_MILLISECOND
                  : strcmp(name, "sum a") == 0 ? start + both
                                               : now;
            sink->began(lane, &event);
            sink->ended(lane, &event, now);
        }
        now = start + both;
    }
    sink->close_lane(lane);
}

// The one warning, or NULL.
static const weir_finding *warning_at(pace *of) {
    weir_model *model = open_plan("reduce");
    weir_recorder *recorder = NULL;
    OK(weir_recorder_open(&(weir_recorder_params){scratch_path("run.weir"), 2}, &recorder));
    weir_sink *sink = weir_recorder_sink(recorder);
    OK(sink->add_graph(sink, 1, model->job, model->plan));
    int64_t start = weir_now();
    for (weir_id id = 0; id < model->plan->streams.count; id++)
        record_rank(sink, model->plan, id, of, start);
    OK(weir_recorder_close(recorder));
    weir_model_close(model);
    weir_trace *trace = NULL;
    weir_diagnosis diagnosis;
    OK(weir_trace_open(scratch_path("run.weir"), &trace));
    OK(weir_diagnose(trace, test_arena(), &diagnosis));
    weir_trace_close(trace);
    REQUIRE(diagnosis.findings.count == 0 && diagnosis.warnings.count <= 1);
    return diagnosis.warnings.count ? diagnosis.warnings.at : NULL;
}

static int64_t all_pause_together(int32_t rank, int64_t step) {
    return step % 7 == 0 ? 4000 : 300 + (rank + step) % 2 * 100;
}

static int64_t ranks_pause_in_turn(int32_t rank, int64_t step) {
    return step % 5 == 3 + rank ? 2000 + step * 10 : 10;
}

static int64_t rank_1_lags(int32_t rank, int64_t step) {
    (void)step;
    return rank ? 400 : 300;
}

START_TEST(slowness_below_the_threshold_is_a_warning) {
    REQUIRE(!warning_at(all_pause_together));
    const weir_finding *pauses = warning_at(ranks_pause_in_turn), *lag = warning_at(rank_1_lags);
    REQUIRE(pauses && lag && pauses->culprit_ranks.count == 2 && pauses->consequences.count == 7);
    ck_assert_str_eq(
        pauses->summary,
        "At step 19, rank 0 waited while rank 1 was in `a`, for 2.19 s (usually 10.0 ms).");
    ck_assert_str_eq(
        lag->summary,
        "Rank 1 comes last in 20 of 20 steps, and the others wait 100 ms a step for it: "
        "it spends 400 ms in `a`, where rank 0 spends 300 ms.");
    expect_rank_1(lag);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, step_numbers_tell_what_a_rank_did);
    tcase_add_test(tests, short_input_looks_like_another_order_until_the_graph_is_destroyed);
    tcase_add_test(tests, an_option_that_differs_is_named);
    tcase_add_test(tests, calls_that_all_refuse_never_stop_the_run);
    tcase_add_test(tests, the_report_of_a_stall_follows_the_evidence);
    tcase_add_test(tests, other_graphs_count_against_the_memory_limit);
    tcase_add_test(tests, the_host_has_what_its_control_groups_allow);
    tcase_add_test(tests, ranks_of_one_process_share_its_memory);
    tcase_add_test(tests, a_variable_is_read_before_it_is_updated);
    tcase_add_test(tests, slowness_below_the_threshold_is_a_warning);
}
