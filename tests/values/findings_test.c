// The findings that come from stats, each beside a healthy twin.
#include "analysis/diagnose.h"
#include "tests/values/fixture.h"

// NULL in a process that cannot look; and if `kind` is NULL, when there must be nothing to find.
static const weir_finding *diagnose(int32_t ranks, weir_rank_main body, void *data,
                                    const char *kind) {
    weir_trace *trace =
        record((weir_context_params){.ranks = ranks_for(ranks), .record = "stats"}, body, data);
    weir_diagnosis diagnosis = {0};
    if (!trace)
        return NULL;
    OK(weir_diagnose(trace, test_arena(), &diagnosis));
    weir_trace_close(trace);
    ck_assert_msg(diagnosis.findings.count == (kind != NULL), "%d findings: %s",
                  diagnosis.findings.count,
                  diagnosis.findings.count ? diagnosis.findings.at[0].summary : "");
    if (kind)
        ck_assert_str_eq(diagnosis.findings.at[0].kind, kind);
    return diagnosis.findings.at;
}

static void expect(const weir_finding *finding, int64_t step, const char *op, int32_t culprit,
                   const char *text) {
    if (!finding)
        return;
    ck_assert_int_eq(finding->step, step);
    ck_assert_str_eq(finding->op, op);
    ck_assert_int_eq(finding->culprit_ranks.count, culprit >= 0);
    if (culprit >= 0)
        ck_assert_int_eq(finding->culprit_ranks.at[0], culprit);
    CONTAINS(finding->summary, text);
}

// Rank 1 has no valid tokens at the step, so its own mean is 0 / 0.
static weir_error *mean_loss(weir_context *context, void *data) {
    weir_tensor *inputs[] = {tensor_of(context, WEIR_META(WEIR_F32, 1), NULL, NULL),
                             tensor_of(context, WEIR_META(WEIR_F32, 1), NULL, NULL)};
    weir_tensor *sum = NULL, *count = NULL, *x = NULL, *output = NULL;
    weir_graph *graph = NULL;
    OK(weir_graph_create(context, "loss", &graph));
    OK(weir_graph_input(graph, "sum", inputs[0], &sum));
    OK(weir_graph_input(graph, "count", inputs[1], &count));
    OK(weir_to_global(graph, apply(graph, "mean_loss", "div", sum, count), SPREAD(P), &x));
    OK(weir_to_global(graph, x, SPREAD(B), &x));
    OK(weir_graph_output(graph, "y", x));
    OK(weir_graph_compile(graph, NULL));
    for (int64_t step = 0; step < 6; step++) {
        float tokens = step == *(int64_t *)data && weir_context_rank(context) == 1 ? 0 : 4;
        OK(weir_tensor_write(inputs[0], &tokens, sizeof tokens));
        OK(weir_tensor_write(inputs[1], &tokens, sizeof tokens));
        OK(weir_graph_call(graph, inputs, 2, &output, 1));
    }
    return NULL;
}

START_TEST(a_nan_is_followed_back_across_ranks) {
    const weir_finding *finding = diagnose(2, mean_loss, &(int64_t){3}, "non-finite-origin");
    expect(finding, 3, "mean_loss", 1, "0 divided by 0");
    if (finding)
        CONTAINS(finding->consequences.at[0], "through the all_reduce");
    diagnose(2, mean_loss, &(int64_t){-1}, NULL);
}
END_TEST

static weir_error *half_precision_sum(weir_context *context, void *data) {
    weir_tensor *input = tensor_of(context, WEIR_META(WEIR_F32, 1), NULL, data), *x = NULL,
                *output = NULL;
    weir_graph *graph = NULL;
    OK(weir_graph_create(context, "sum", &graph));
    OK(weir_graph_input(graph, "x", input, &x));
    OK(weir_cast(graph, x, WEIR_F16, &x));
    OK(weir_to_global(graph, x, SPREAD(P), &x));
    OK(weir_to_global(graph, x, SPREAD(B), &x));
    OK(weir_graph_output(graph, "y", x));
    OK(weir_graph_compile(graph, NULL));
    return weir_graph_call(graph, &input, 1, &output, 1);
}

START_TEST(a_reduction_that_overflows_blames_no_rank) {
    expect(diagnose(4, half_precision_sum, &(float){40000}, "non-finite-origin"), 0, "to_global",
           -1, "itself overflowed");
    diagnose(4, half_precision_sum, &(float){10000}, NULL);
}
END_TEST

typedef struct {
    float mask[4], scores[4]; // the scores are those of rank 0 at step 2
} attention;

static weir_error *attend(weir_context *context, void *data) {
    const attention *given = data;
    weir_meta meta = WEIR_META(WEIR_F32, 2, 2);
    weir_tensor *input = tensor_of(context, meta, NULL, NULL), *x = NULL, *mask = NULL,
                *outputs[2] = {0};
    weir_graph *graph = NULL;
    if (weir_context_rank(context) > 0)
        return NULL;
    OK(weir_graph_create(context, "attend", &graph));
    OK(weir_graph_input(graph, "scores", input, &x));
    OK(weir_graph_variable(graph, "mask", tensor_of(context, meta, NULL, given->mask), &mask));
    x = apply(graph, "masked", "add", apply(graph, "square", "mul", x, x), mask);
    OK(weir_graph_output(graph, "logits", x));
    OK(weir_graph_output(graph, "y", apply(graph, "weights", "softmax", x, NULL)));
    OK(weir_graph_compile(graph, NULL));
    for (int64_t step = 0; step < 4; step++) {
        if (step == 2)
            OK(weir_tensor_write(input, given->scores, sizeof given->scores));
        OK(weir_graph_call(graph, &input, 1, outputs, 2));
    }
    return NULL;
}

START_TEST(a_mask_is_never_blamed) {
    const char *kind = "non-finite-origin";
    diagnose(1, attend, &(attention){{0, -INFINITY, 0, 0}, {1, 2, 3, 4}}, NULL);
    expect(diagnose(1, attend, &(attention){{-INFINITY, -INFINITY, 0, 0}}, kind), 0, "weights", 0,
           "a row that is all -inf");
    expect(diagnose(1, attend, &(attention){{0, -INFINITY, 0, 0}, {1, 2, 3e30F, 4}}, kind), 2,
           "square", 0, "an overflow");
    expect(diagnose(1, attend, &(attention){{0, -INFINITY, 0, 0}, {1, 2, NAN, 4}}, kind), 2,
           "scores", 0, "when the program passed it in");
    expect(diagnose(1, attend, &(attention){{0, NAN, 0, 0}}, kind), 0, "mask", 0,
           "the variable `mask`");
}
END_TEST

typedef enum {
    HEALTHY,
    NO_REDUCTION,
    OTHER_SEED,
    LONE_WRITE,
    OTHER_INPUT
} mistake;

// w -= rate * the sum of the ranks' gradients.
static weir_error *descend(weir_context *context, void *data) {
    mistake made = *(const mistake *)data;
    int32_t rank = weir_context_rank(context);
    weir_meta meta = WEIR_META(WEIR_F32, 4);
    float start[] = {1, 2, 3, made == OTHER_SEED && rank == 1 ? 5 : 4};
    weir_tensor *weights = tensor_of(context, meta, SPREAD(B), start), *w = NULL, *gradient = NULL,
                *rate = NULL, *output = NULL;
    weir_tensor *inputs[] = {tensor_of(context, meta, NULL, (float[]){(float)rank, 1, 1, 1}),
                             tensor_of(context, meta, SPREAD(B), start)};
    weir_graph *graph = NULL;
    OK(weir_graph_create(context, "descend", &graph));
    OK(weir_graph_variable(graph, "w", weights, &w));
    OK(weir_graph_input(graph, "own", inputs[0], &gradient));
    OK(weir_graph_input(graph, "rate", inputs[1], &rate));
    OK(weir_to_global(graph, gradient, SPREAD(made == NO_REDUCTION ? B : P), &gradient));
    OK(weir_to_global(graph, gradient, SPREAD(B), &gradient));
    weir_tensor *next =
        apply(graph, "next", "sub", w, apply(graph, "change", "mul", gradient, rate));
    OK(weir_graph_output(graph, "y", next));
    apply(graph, "update", "assign", w, next);
    OK(weir_graph_compile(graph, NULL));
    for (int64_t step = 0; step < 20; step++) {
        float rates[] = {1, 1, made == OTHER_INPUT && step == 13 && rank == 1 ? 2 : 1, 1};
        if (step == 7 && (made != LONE_WRITE || rank == 1))
            OK(weir_tensor_write(weights, (float[]){0, 0, 0, 0}, sizeof start));
        if (step == 17 && rank == 1) { // what it holds already, which is no fault
            OK(weir_tensor_read(weights, start, sizeof start));
            OK(weir_tensor_write(weights, start, sizeof start));
        }
        OK(weir_tensor_write(inputs[1], rates, sizeof rates));
        OK(weir_graph_call(graph, inputs, 2, &output, 1));
    }
    return NULL;
}

START_TEST(copies_that_drift_apart_are_found) {
    const char *kind = "replica-divergence";
    int32_t odd_one = ranks_for(3) > 2 ? 1 : -1;
    diagnose(3, descend, &(mistake){HEALTHY}, NULL);
    const weir_finding *finding = diagnose(3, descend, &(mistake){NO_REDUCTION}, kind);
    expect(finding, 0, "from_local", -1, "declares the ranks' own `own` to be equal");
    if (finding)
        CONTAINS(finding->consequences.at[0], "The copies of `w` differ after `update`");
    expect(diagnose(3, descend, &(mistake){OTHER_SEED}, kind), 0, "w", odd_one,
           "wrote different values");
    expect(diagnose(3, descend, &(mistake){LONE_WRITE}, kind), 7, "w", odd_one,
           "wrote different values");
    expect(diagnose(3, descend, &(mistake){OTHER_INPUT}, kind), 13, "rate", odd_one,
           "passed different values");
}
END_TEST

START_TEST(training_in_a_mixed_layout_has_no_findings) {
    int32_t ranks = ranks_for(8);
    diagnose(ranks, train_gpt, &(gpt_run){ranks > 4 ? 2 : 1, ranks > 2 ? 2 : 1, 2, 2, .steps = 8},
             NULL);
    diagnose(2, train_gpt, &(gpt_run){ranks_for(2), 1, 1, .steps = 8}, NULL);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_nan_is_followed_back_across_ranks);
    tcase_add_test(tests, a_reduction_that_overflows_blames_no_rank);
    tcase_add_test(tests, a_mask_is_never_blamed);
    tcase_add_test(tests, copies_that_drift_apart_are_found);
    tcase_add_test(tests, training_in_a_mixed_layout_has_no_findings);
}
