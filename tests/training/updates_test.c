// What a step does to variables, and what is refused.
#include <math.h>

#include "tests/api/fixture.h"

typedef struct {
    weir_context *context;
    weir_graph *graph;
    weir_tensor *w, *lazy, *loss;
} rig;

// The loss is w^2 / 2 at w = 1, so the gradient is w.
static rig start(void) {
    rig r = {0};
    OK(weir_context_create(&(weir_context_params){"reference"}, &r.context));
    OK(weir_tensor_create(r.context, WEIR_META(WEIR_F64, 1), &(double){1}, &r.w));
    OK(weir_graph_create(r.context, "g", &r.graph));
    OK(weir_scope_push(r.graph, "layer"));
    OK(weir_graph_variable(r.graph, "w", r.w, &r.lazy));
    OK(weir_mul(r.graph, r.lazy, r.lazy, &r.loss));
    OK(weir_scope_pop(r.graph));
    OK(weir_scale(r.graph, r.loss, 0.5, &r.loss));
    return r;
}

static double value_of(weir_tensor *tensor) {
    double value = 0;
    OK(weir_tensor_read(tensor, &value, sizeof value));
    return value;
}

static const struct {
    weir_optimizer optimizer;
    double after[3];
} histories[] = {
    {{WEIR_SGD, 0.5}, {0.5, 0.25, 0.125}},
    {{WEIR_SGD, 0.25, .weight_decay = 1}, {0.5, 0.25, 0.125}},
    {{WEIR_SGD, 0.5, .weight_decay = 1, .decay_matrices_only = true}, {0.5, 0.25, 0.125}},
    {{WEIR_SGD, 0.5, .momentum = 0.5}, {0.5, 0, -0.25}},
    {{WEIR_SGD, 0.5, .momentum = 0.5, .nesterov = true}, {0.25, -0.0625, -0.109375}},
    {{WEIR_SGD, 1, .clip_norm = 0.4}, {0.6, 0.2, 0}},
    {{WEIR_SGD, 0.5, {.warmup_steps = 2}}, {0.75, 0.375, 0.1875}},
    {{WEIR_SGD, 0.5, {WEIR_LINEAR_DECAY, .total_steps = 2, .final_rate = 0.1}}, {0.5, 0.35, 0.315}},
    {{WEIR_SGD, 0.5, {WEIR_COSINE_DECAY, .total_steps = 2}}, {0.5, 0.375, 0.375}},
    {{WEIR_SGD, 0.5, {WEIR_STEP_DECAY, .step_size = 2}}, {0.5, 0.25, 0.2375}},
    {{WEIR_ADAMW, 0.1, .weight_decay = 1, .beta1 = 1e-30, .beta2 = 1e-30}, {0.8, 0.62, 0.458}},
};

START_TEST(optimizers_follow_their_formulas) {
    rig r = start();
    weir_tensor *before = NULL;
    OK(weir_graph_minimize(r.graph, r.loss, &histories[_i].optimizer));
    OK(weir_graph_output(r.graph, "before", r.lazy));
    OK(weir_graph_compile(r.graph, NULL));
    for (int32_t step = 0; step < 3; step++) {
        ck_assert_int_eq(weir_graph_step(r.graph), step);
        OK(weir_graph_call(r.graph, NULL, 0, &before, 1));
        ck_assert_double_eq_tol(value_of(r.w), histories[_i].after[step], 1e-5);
        ck_assert_double_eq_tol(value_of(before), step ? histories[_i].after[step - 1] : 1, 1e-5);
    }
    OK(weir_context_close(r.context));
}

START_TEST(derived_ops_keep_the_scope_and_line_they_came_from) {
    rig r = start();
    OK(weir_graph_minimize(r.graph, r.loss, &(weir_optimizer){WEIR_ADAMW, 1}));
    const weir_job *job = r.graph->job;
    const weir_node *product = &job->nodes.at[weir_job_find_node(job, "layer/mul")];
    const weir_node *gradient =
        &job->nodes.at[job->values.at[weir_job_find_value(job, "layer/w.grad")].producer];
    const weir_node *update = &job->nodes.at[weir_job_find_node(job, "layer/w.update")];
    REQUIRE(gradient->pass == WEIR_PASS_BACKWARD && gradient->source.line == product->source.line);
    REQUIRE(update->pass == WEIR_PASS_UPDATE && update->source.line == product->source.line - 1);
    ck_assert_str_eq(gradient->scope, "layer");
    ck_assert_str_eq(update->scope, "layer");
    OK(weir_context_close(r.context));
}

START_TEST(misuse_is_refused_and_leaves_the_graph_usable) {
    rig r = start();
    weir_tensor *y = NULL, *pair = random_tensor(r.context, WEIR_META(WEIR_F64, 2), NULL, 0, false);
    weir_optimizer sgd = {.learning_rate = 1};
    FAILS(weir_graph_gradient(r.graph, r.w, &y), WEIR_INVALID, "no backward pass yet");
    OK(weir_mul(r.graph, pair, r.lazy, &y));
    FAILS(weir_graph_minimize(r.graph, y, &sgd), WEIR_INVALID,
          "one floating-point number, but `mul` is f64 [2]");
    FAILS(weir_assign(r.graph, y, y, &y), WEIR_INVALID, "not a variable");
    OK(weir_reduce_sum(r.graph, pair, WEIR_LIST(0), &y));
    FAILS(weir_graph_minimize(r.graph, y, &sgd), WEIR_INVALID,
          "depends on no variable that trains");
    FAILS(weir_graph_minimize(r.graph, r.loss, &(weir_optimizer){.learning_rate = NAN}),
          WEIR_INVALID, "learning rate");
    FAILS(weir_graph_minimize(r.graph, r.loss, &(weir_optimizer){.schedule = {WEIR_COSINE_DECAY}}),
          WEIR_INVALID, "total_steps");
    OK(weir_graph_backward(r.graph, r.loss));
    FAILS(weir_graph_minimize(r.graph, y, &sgd), WEIR_INVALID, "has a backward pass already");
    FAILS(weir_graph_gradient(r.graph, pair, &y), WEIR_INVALID, "has no gradient");
    OK(weir_graph_minimize(r.graph, r.loss, &sgd));
    FAILS(weir_graph_minimize(r.graph, r.loss, &sgd), WEIR_INVALID, "has an optimizer already");
    FAILS(weir_relu(r.graph, r.lazy, &y), WEIR_INVALID, "has been updated by `layer/w.update`");
    OK(weir_graph_compile(r.graph, NULL));
    OK(weir_graph_call(r.graph, NULL, 0, NULL, 0));
    ck_assert(value_of(r.w) == 0);
    OK(weir_context_close(r.context));
}

START_TEST(one_tensor_cannot_be_two_variables_that_change) {
    rig r = start();
    weir_tensor *twin = NULL;
    OK(weir_graph_variable(r.graph, "twin", r.w, &twin));
    OK(weir_graph_minimize(r.graph, r.loss, &(weir_optimizer){.learning_rate = 1}));
    FAILS(weir_graph_compile(r.graph, NULL), WEIR_INVALID, "another has the same memory");
    OK(weir_context_close(r.context));
}

START_TEST(another_graph_sees_each_update_in_call_order) {
    rig r = start();
    weir_graph *reader = NULL;
    weir_tensor *y = NULL, *seen[3] = {0};
    OK(weir_graph_minimize(r.graph, r.loss, &(weir_optimizer){.learning_rate = 0.5}));
    OK(weir_graph_compile(r.graph, NULL));
    OK(weir_graph_create(r.context, "reader", &reader));
    OK(weir_scale(reader, r.w, 8, &y));
    OK(weir_graph_output(reader, "y", y));
    OK(weir_graph_compile(reader, NULL));
    for (int32_t i = 0; i < 3; i++) {
        OK(weir_graph_call(r.graph, NULL, 0, NULL, 0));
        OK(weir_graph_call(reader, NULL, 0, &seen[i], 1));
    }
    ck_assert(value_of(seen[0]) == 4 && value_of(seen[1]) == 2 && value_of(seen[2]) == 1);
    OK(weir_context_close(r.context));
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, optimizers_follow_their_formulas, 0, WEIR_LENGTH(histories));
    tcase_add_test(tests, derived_ops_keep_the_scope_and_line_they_came_from);
    tcase_add_test(tests, misuse_is_refused_and_leaves_the_graph_usable);
    tcase_add_test(tests, one_tensor_cannot_be_two_variables_that_change);
    tcase_add_test(tests, another_graph_sees_each_update_in_call_order);
}
