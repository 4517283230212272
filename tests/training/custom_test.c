// A program's own ops.
#include <math.h>

#include "tests/api/fixture.h"

enum {
    ROWS = 8,
    COLUMNS = 3,
};

static weir_error *infer_power(const weir_custom_op *op, const weir_meta *inputs,
                               weir_meta *outputs) {
    (void)op;
    outputs[0] = inputs[0];
    return inputs[0].dtype == WEIR_F64 ? NULL
                                       : weir_error_create(WEIR_INVALID, "it takes %s", "f64");
}

static weir_error *split_rows(const weir_custom_op *op, const weir_meta *inputs,
                              weir_signature_list *list) {
    (void)op, (void)inputs;
    return weir_signature_list_add(list, (weir_spread[]){S(0), S(0)});
}

static weir_error *run_power(const weir_custom_op *op, const weir_custom_call *call) {
    const double *x = weir_piece_data(call->inputs[0]);
    double *y = weir_piece_data(call->outputs[0]);
    weir_meta meta = weir_piece_meta(call->outputs[0]);
    if (op->data && call->step == 2 && call->rank == 0)
        return weir_error_create(WEIR_IO, "the disk is gone");
    for (int64_t i = 0; i < weir_meta_elements(&meta); i++)
        y[i] = pow(x[i], op->attrs[0].real);
    return NULL;
}

static weir_error *power(weir_graph *graph, weir_tensor *x, double exponent, weir_tensor **y) {
    return weir_apply(
        graph,
        (&(weir_application){"raise", &x, 1, &(weir_attr)WEIR_REAL("exponent", exponent), 1}), y,
        1);
}

static weir_error *derive_power(const weir_custom_op *op, const weir_custom_backward *backward) {
    weir_tensor *slope = NULL;
    WEIR_TRY(power(backward->graph, backward->inputs[0], op->attrs[0].real - 1, &slope));
    WEIR_TRY(weir_scale(backward->graph, slope, op->attrs[0].real, &slope));
    return weir_mul(backward->graph, backward->output_gradients[0], slope,
                    backward->input_gradients);
}

static weir_op_definition power_op(void) {
    static const weir_attr exponent = WEIR_REAL("exponent", 2);
    return (weir_op_definition){"raise", 1,           1,          &exponent, 1,
                                NULL,    infer_power, split_rows, run_power, derive_power};
}

static weir_error *infer_loader(const weir_custom_op *op, const weir_meta *inputs,
                                weir_meta *outputs) {
    (void)op, (void)inputs;
    outputs[0] = outputs[1] = WEIR_META(WEIR_F64, ROWS, COLUMNS);
    return NULL;
}

static weir_error *run_loader(const weir_custom_op *op, const weir_custom_call *call) {
    for (int32_t k = 0; k < op->output_count; k++) {
        double *values = weir_piece_data(call->outputs[k]);
        REQUIRE(weir_piece_logical_meta(call->outputs[k]).dims[0] == ROWS);
        for (int64_t i = 0; i < weir_piece_meta(call->outputs[k]).dims[0] * COLUMNS; i++)
            values[i] = cos((double)(call->step + k +
                                     7 * weir_piece_position(call->outputs[k], 0, i / COLUMNS) +
                                     i % COLUMNS));
    }
    return NULL;
}

static void register_ops(weir_context *context, void *trouble) {
    weir_op_definition definition = power_op();
    definition.data = trouble;
    OK(weir_register_op(context, &definition));
    OK(weir_register_op(context, &(weir_op_definition){"loader", 0, 2, .infer = infer_loader,
                                                       .kernel = run_loader}));
}

// Fits (x w)^3 to the loader's second output.
static weir_graph *build(weir_context *context, const char *name, bool global, bool own_op,
                         weir_tensor **w) {
    weir_graph *graph = NULL;
    weir_tensor *batch[2], *y = NULL, *square = NULL;
    *w = random_tensor(context, WEIR_META(WEIR_F64, COLUMNS),
                       global ? &(weir_distribution){0} : NULL, 1, false);
    OK(weir_graph_create(context, name, &graph));
    OK(weir_apply_source(graph, &(weir_application){"loader"},
                         global ? &(weir_distribution){.sbp = {{S(0)}}} : NULL, batch, 2));
    OK(weir_graph_variable(graph, "w", *w, &y));
    OK(weir_mul(graph, batch[0], y, &y));
    OK(weir_scope_push(graph, "cube"));
    if (!own_op)
        OK(weir_mul(graph, y, y, &square));
    OK(own_op ? power(graph, y, 3, &y) : weir_mul(graph, square, y, &y));
    OK(weir_scope_pop(graph));
    OK(weir_mse(graph, y, batch[1], &y));
    OK(weir_graph_minimize(graph, y, &(weir_optimizer){.learning_rate = 0.3}));
    return graph;
}

static weir_error *steps(weir_graph *graph, int32_t micro_batches) {
    WEIR_TRY(weir_graph_compile(graph, &(weir_graph_options){.micro_batches = micro_batches}));
    for (int32_t step = 0; step < 4; step++)
        WEIR_TRY(weir_graph_call(graph, NULL, 0, NULL, 0));
    return weir_context_wait(graph->context);
}

static weir_error *train_three_ways(weir_context *context, void *path) {
    weir_tensor *expected = NULL, *actual = NULL;
    use_late_device(context, (late_params){0});
    register_ops(context, NULL);
    OK(steps(build(context, "built in", false, false, &expected), 1));
    weir_graph *graph = build(context, "own", true, true, &actual);
    const weir_job *job = graph->job;
    const weir_node *forward = &job->nodes.at[weir_job_find_node(job, "cube/raise")];
    weir_id derived = weir_job_find_node(job, "cube/raise.raise");
    REQUIRE(derived != WEIR_NONE && job->nodes.at[derived].pass == WEIR_PASS_BACKWARD);
    ck_assert_str_eq(job->nodes.at[derived].scope, "cube");
    REQUIRE(weir_same_sbp(forward->input_sbps[0], WEIR_SBP(S(0))));
    OK(weir_graph_save(graph, path));
    OK(steps(graph, 2));
    expect_same_values(actual, expected, "with the program's own op");

    weir_graph_destroy(graph);
    OK(weir_graph_load(context, path, &graph));
    OK(steps(graph, 1));
    weir_tensor loaded = weir_tensor_of_variable(graph, 0);
    expect_same_values(&loaded, expected, "from a file");
    return NULL;
}

START_TEST(an_op_and_a_loader_train_as_built_in_ones_do) {
    OK(launch(2, train_three_ways, (void *)shared_path("own.pbtxt")));
}

static weir_error *meet_trouble(weir_context *context, void *data) {
    weir_tensor *w = NULL;
    register_ops(context, data);
    return steps(build(context, "own", true, true, &w), 1);
}

START_TEST(a_kernel_that_fails_stops_the_run_and_is_named) {
    bool trouble = true;
    weir_error *error = launch(2, meet_trouble, &trouble);
    CONTAINS(weir_error_message(error), "step 2 of `own`, in `cube/raise`: the disk is gone");
    CONTAINS(weir_error_message(error), "custom_test.c:");
    weir_error_free(error);
}

static weir_error *misuse(weir_context *context, void *data) {
    (void)data;
    weir_op_definition definition = power_op();
    definition.name = "relu";
    FAILS(weir_register_op(context, &definition), WEIR_INVALID, "of that name already");
    definition.name = "weir_later";
    FAILS(weir_register_op(context, &definition), WEIR_INVALID, "kept for Weir");
    FAILS(weir_register_op(context, &(weir_op_definition){"empty", 1, 1}), WEIR_INVALID,
          "a shape rule and a kernel");
    definition = power_op();
    definition.gradient = NULL;
    OK(weir_register_op(context, &definition));
    weir_graph *graph = NULL;
    weir_tensor *y = NULL;
    OK(weir_graph_create(context, "misuse", &graph));
    FAILS(power(graph, random_tensor(context, WEIR_META(WEIR_F32, 1), NULL, 0, false), 2, &y),
          WEIR_INVALID, "raise of f32 [1]: it takes f64");
    OK(weir_graph_variable(graph, "w",
                           random_tensor(context, WEIR_META(WEIR_F64, 1), NULL, 0, false), &y));
    OK(power(graph, y, 2, &y));
    FAILS(weir_graph_backward(graph, y), WEIR_UNSUPPORTED, "raise has no gradient");
    FAILS(weir_graph_compile(graph, NULL), WEIR_INVALID, "training it failed");
    return NULL;
}

START_TEST(misuse_is_refused_with_its_reason) {
    OK(launch(1, misuse, NULL));
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, an_op_and_a_loader_train_as_built_in_ones_do);
    tcase_add_test(tests, a_kernel_that_fails_stops_the_run_and_is_named);
    tcase_add_test(tests, misuse_is_refused_with_its_reason);
}
