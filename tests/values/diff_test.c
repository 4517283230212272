// Differences between jobs and between runs.
#include "api/diff.h"

#include "tests/values/fixture.h"

// It must have one finding of that kind, or with NULL none. Closes the traces.
static weir_difference diff(weir_trace *first, weir_trace *second, double tolerance,
                            const char *kind) {
    weir_difference found;
    OK(weir_diff(test_arena(), first, second, &(weir_diff_params){.tolerance = tolerance}, &found));
    const weir_findings *findings = &found.diagnosis.findings;
    ck_assert_msg(findings->count == (kind != NULL), "%s",
                  findings->count ? findings->at[0].summary : "no finding");
    if (kind)
        ck_assert_str_eq(findings->at[0].kind, kind);
    weir_trace_close(first);
    weir_trace_close(second);
    return found;
}

static void expect(weir_difference found, int64_t step, const char *op, const char *text) {
    ck_assert_int_eq(found.diagnosis.findings.at[0].step, step);
    ck_assert_str_eq(found.diagnosis.findings.at[0].op, op);
    CONTAINS(found.diagnosis.findings.at[0].summary, text);
}

typedef struct {
    bool early_constant, mean_of_means;
    float last, ten; // the last element at step 2, and the constant
} sums;

// The sum of x plus 10, and the sum of x over the sum of `valid`.
static weir_error *add_up(weir_context *context, void *data) {
    const sums *run = data;
    bool spread = weir_context_rank_count(context) > 1;
    weir_meta meta = WEIR_META(WEIR_F32, 4);
    weir_tensor *inputs[] = {
        tensor_of(context, meta, spread ? SPREAD(S(0)) : NULL, (float[]){1, 2, 3, 4}),
        tensor_of(context, meta, spread ? SPREAD(S(0)) : NULL, (float[]){1, 0, 1, 1})};
    weir_tensor *x = NULL, *valid = NULL, *ten = NULL, *outputs[2] = {0};
    weir_graph *graph = NULL;
    OK(weir_graph_create(context, "sums", &graph));
    OK(weir_graph_input(graph, "x", inputs[0], &x));
    OK(weir_graph_input(graph, "valid", inputs[1], &valid));
    if (run->mean_of_means) {
        x = apply(graph, NULL, "to_local", x, NULL);
        valid = apply(graph, NULL, "to_local", valid, NULL);
    }
    OK(weir_reduce_sum(graph, x, (int64_t[]){0}, 1, &x));
    OK(weir_reduce_sum(graph, valid, (int64_t[]){0}, 1, &valid));
    OK(weir_graph_variable(graph, "ten",
                           tensor_of(context, weir_tensor_meta(x),
                                     spread && !run->early_constant ? SPREAD(B) : NULL, &run->ten),
                           &ten));
    weir_tensor *total = x;
    if (run->mean_of_means)
        OK(weir_to_global(graph, x, SPREAD(P), &total));
    if (run->early_constant)
        total = apply(graph, NULL, "to_local", total, NULL);
    total = apply(graph, "add_const", "add", total, ten);
    if (run->early_constant)
        OK(weir_to_global(graph, total, SPREAD(P), &total));

    weir_tensor *mean = apply(graph, "mean", "div", x, valid);
    if (run->mean_of_means) {
        OK(weir_to_global(graph, mean, SPREAD(P), &mean));
        OK(weir_scale(graph, mean, 0.5, &mean));
    }
    OK(weir_graph_output(graph, "total_out", total));
    OK(weir_graph_output(graph, "mean_out", mean));
    OK(weir_graph_compile(graph, NULL));
    for (int32_t step = 0; step < 4; step++) {
        inputs[0] = tensor_of(context, meta, spread ? SPREAD(S(0)) : NULL,
                              (float[]){1, 2, 3, step == 2 ? run->last : 4});
        OK(weir_graph_call(graph, inputs, 2, outputs, 2));
    }
    return NULL;
}

static weir_trace *run_sums(int32_t ranks, const char *level, sums run) {
    run.last = run.last != 0 ? run.last : 4;
    run.ten = run.ten != 0 ? run.ten : 10;
    return record((weir_context_params){.ranks = ranks, .record = level}, add_up, &run);
}

static weir_difference against_one_rank(int32_t ranks, sums run, double tolerance,
                                        const char *kind) {
    return diff(run_sums(1, "values", (sums){0}), run_sums(ranks, "values", run), tolerance, kind);
}

START_TEST(an_op_whose_result_depends_on_the_layout_is_named) {
    const char *kind = "layout-dependent-result";
    ck_assert_int_eq(against_one_rank(2, (sums){0}, 0, NULL).steps, 4);
    weir_difference found = against_one_rank(2, (sums){.early_constant = true}, 0, kind);
    expect(found, 0, "add_const",
           "expected 20, got 30, though its inputs agree; it works on the terms of a partial sum");
    expect(against_one_rank(2, (sums){.mean_of_means = true}, 0, kind), 0, "mean",
           "expected 3.333333, got 3.25");
}
END_TEST

START_TEST(other_data_is_not_blamed_on_an_op) {
    expect(against_one_rank(2, (sums){.last = 5}, 0, "different-input"), 2, "x",
           "expected 4, got 5 at [3]");
    expect(against_one_rank(1, (sums){.ten = 11}, 0, "different-input"), 0, "ten",
           "different values for this variable");
    expect(against_one_rank(2, (sums){.last = 4.01F}, 0, "different-input"), 2, "x", "got 4.01");
    against_one_rank(2, (sums){.last = 4.01F}, 0.01, NULL);
}
END_TEST

START_TEST(stats_compare_runs_of_one_layout) {
    weir_difference found;
    diff(run_sums(2, "stats", (sums){0}), run_sums(2, "stats", (sums){0}), 0, NULL);
    expect(diff(run_sums(2, "stats", (sums){0}), run_sums(2, "stats", (sums){.last = 5}), 0,
                "different-input"),
           2, "x", "on rank 1");
    weir_trace *one = run_sums(1, "stats", (sums){0}), *two = run_sums(2, "stats", (sums){0});
    FAILS(weir_diff(test_arena(), one, two, &(weir_diff_params){0}, &found), WEIR_UNSUPPORTED,
          "needs --record values");
    weir_trace_close(one);
    weir_trace_close(two);
}
END_TEST

// The gradient of the keys' bias is zero but for rounding, which AdamW then magnifies.
START_TEST(rounding_in_training_is_no_finding) {
    weir_trace *alone = record((weir_context_params){.record = "values"}, train_gpt,
                               &(gpt_run){1, 1, 1, .steps = 4});
    weir_trace *spread = record((weir_context_params){.ranks = 8, .record = "values"}, train_gpt,
                                &(gpt_run){2, 2, 2, 2, .steps = 4});
    weir_difference found = diff(alone, spread, 0, NULL);
    ck_assert_int_eq(found.steps, 4);
    REQUIRE(found.diagnosis.warnings.count == 1);
    ck_assert_str_eq(found.diagnosis.warnings.at[0].kind, "rounding-drift");
}
END_TEST

// A chain with an op for each letter: r is relu, t tanh, and a digit scales by that much.
static weir_error *chain(weir_context *context, void *data) {
    const char *letters = data;
    weir_graph *graph = NULL;
    weir_tensor *x = NULL;
    OK(weir_graph_create(context, "chain", &graph));
    OK(weir_graph_input(graph, "x",
                        tensor_of(context, WEIR_META(WEIR_F32, *letters - '0'), NULL, NULL), &x));
    while (*++letters)
        OK(*letters == 'r'   ? weir_relu(graph, x, &x)
           : *letters == 't' ? weir_tanh(graph, x, &x)
                             : weir_scale(graph, x, *letters - '0', &x));
    OK(weir_graph_output(graph, "y", x));
    OK(weir_graph_compile(graph, NULL));
    weir_tensor *input = NULL, *output = NULL;
    OK(weir_graph_make_input(graph, 0, &input));
    return weir_graph_call(graph, &input, 1, &output, 1);
}

START_TEST(runs_with_nothing_in_common_are_not_said_to_agree) {
    weir_context_params params = {.record = _i ? "values" : "stats"};
    weir_trace *first = record(params, chain, "4rt"), *second = record(params, chain, "8rt");
    FAILS(weir_diff(test_arena(), first, second, &(weir_diff_params){0}, &(weir_difference){0}),
          WEIR_INVALID, "no tensor of the same op and shape");
    weir_trace_close(first);
    weir_trace_close(second);
}
END_TEST

START_TEST(jobs_differ_in_as_few_ops_as_were_edited) {
    // The first character is the input's length.
    static const char *const cases[][3] = {
        {"4rt2r", "4rt2r", ""},
        {"4t2r", "4rt2r", "+relu "},
        {"4r2t3r", "4r23r", "-tanh "},
        {"4r2t", "4r3t", "factor 2 -> 3 "},
        {"4rt", "8rt", "f32 [4] -> f32 [8] follows follows "},
    };
    weir_trace *first = record((weir_context_params){0}, chain, (void *)cases[_i][0]);
    weir_trace *second = record((weir_context_params){0}, chain, (void *)cases[_i][1]);
    weir_job_diff found;
    weir_text text = {0};
    OK(weir_diff_jobs(test_arena(), weir_trace_describe(first)->graphs.at[0].job,
                      weir_trace_describe(second)->graphs.at[0].job, &found));
    WEIR_EACH (const weir_job_change, change, found.changes)
        weir_text_printf(&text, "%s%s ",
                         change->kind == WEIR_OP_ADDED     ? "+"
                         : change->kind == WEIR_OP_REMOVED ? "-"
                                                           : "",
                         change->follows ? "follows" : change->detail);
    const char *changes = weir_text_finish(&text, test_arena());
    ck_assert_str_eq(changes, cases[_i][2]);
    diff(first, second, 0, _i ? "different-job" : NULL);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, an_op_whose_result_depends_on_the_layout_is_named);
    tcase_add_test(tests, other_data_is_not_blamed_on_an_op);
    tcase_add_test(tests, stats_compare_runs_of_one_layout);
    tcase_add_loop_test(tests, runs_with_nothing_in_common_are_not_said_to_agree, 0, 2);
    tcase_add_test(tests, rounding_in_training_is_no_finding);
    tcase_add_loop_test(tests, jobs_differ_in_as_few_ops_as_were_edited, 0, 5);
}
