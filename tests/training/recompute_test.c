// A large activation of a normalization is worked out again for the backward pass.
#include <math.h>

#include "core/ops/recompute.h"
#include "tests/api/fixture.h"

#define CHANNELS 4
#define SIDE 128
#define PERIOD 4
#define LARGE_BATCH ((int64_t)WEIR_RECOMPUTED_BYTES / CHANNELS / SIDE / SIDE / 8)

typedef struct {
    int64_t side;
    int32_t micro_batches;
    double gradient[CHANNELS * CHANNELS];
    bool recomputed, kept;
} trial;

// Every image repeats one pattern, so neither the loss nor its gradient depends on the size.
static weir_tensor *make_images(weir_context *context, int64_t side, double phase) {
    weir_meta meta = WEIR_META(WEIR_F64, LARGE_BATCH, CHANNELS, side, side);
    double *values = weir_arena_alloc(test_arena(), (size_t)weir_meta_elements(&meta), 8);
    REQUIRE(values);
    for (int64_t i = 0; i < weir_meta_elements(&meta); i++) {
        int64_t channel = i / side / side % CHANNELS;
        values[i] = sin(phase + (double)((i % PERIOD + 1) * (channel + 2)));
    }
    weir_tensor *tensor = NULL;
    weir_distribution by_rows = {.sbp = {{S(0)}}};
    OK(weir_tensor_create_global(context, meta, &by_rows, values, &tensor));
    return tensor;
}

static weir_tensor *add_variable(weir_context *context, weir_graph *graph, const char *name,
                                 weir_meta meta) {
    weir_tensor *real =
        random_tensor(context, meta, &(weir_distribution){0}, (uint64_t)*name, false);
    weir_tensor *lazy = NULL;
    OK(weir_graph_variable(graph, name, real, &lazy));
    return lazy;
}

static void inspect(const weir_job *job, weir_id activation, trial *out) {
    out->recomputed = weir_job_find_node(job, "relu.recomputed") != WEIR_NONE;
    WEIR_EACH (const weir_node, node, job->nodes)
        WEIR_EACH (const weir_id, input, node->inputs)
            out->kept |= node->pass == WEIR_PASS_BACKWARD && *input == activation;
}

// `data` is two trials: what is asked, and what is found.
static weir_error *find_gradient(weir_context *context, void *data) {
    trial *asked = data, found = *asked;
    weir_meta filter = WEIR_META(WEIR_F64, CHANNELS, CHANNELS, 1, 1);
    weir_meta each = WEIR_META(WEIR_F64, CHANNELS);
    weir_tensor *given[] = {make_images(context, found.side, 0),
                            make_images(context, found.side, 1)};
    weir_tensor *x = NULL, *target = NULL, *activation = NULL, *result = NULL;
    weir_graph *graph = NULL;
    OK(weir_graph_create(context, "g", &graph));
    OK(weir_graph_input(graph, "x", given[0], &x));
    OK(weir_graph_input(graph, "target", given[1], &target));
    weir_tensor *first = add_variable(context, graph, "first", filter);
    weir_batch_norm_params norm = {add_variable(context, graph, "gain", each),
                                   add_variable(context, graph, "bias", each), .training = true};
    OK(weir_conv2d(graph, x, first, NULL, NULL, &x));
    OK(weir_batch_norm(graph, x, &norm, &x));
    OK(weir_relu(graph, x, &activation));
    OK(weir_conv2d(graph, activation, add_variable(context, graph, "last", filter), NULL, NULL,
                   &x));
    OK(weir_mse(graph, x, target, &x));
    OK(weir_graph_minimize(graph, x, &(weir_optimizer){WEIR_SGD, 1}));
    OK(weir_graph_gradient(graph, first, &x));
    OK(weir_graph_output(graph, "gradient", x));
    inspect(graph->job, weir_graph_find_value(graph, activation), &found);
    OK(weir_graph_compile(graph, &(weir_graph_options){.micro_batches = found.micro_batches}));
    OK(weir_graph_call(graph, given, 2, &result, 1));
    OK(weir_tensor_gather(result, found.gradient, sizeof found.gradient));
    if (weir_context_rank(context) == 0)
        asked[1] = found;
    return NULL;
}

static trial run_trial(int32_t ranks, int64_t side, int32_t micro_batches) {
    trial asked_and_found[2] = {{side, micro_batches}};
    OK(launch(ranks, find_gradient, asked_and_found));
    return asked_and_found[1];
}

START_TEST(only_a_large_activation_is_recomputed_and_the_gradient_is_the_same) {
    trial small = run_trial(1, PERIOD, 1), large = run_trial(_i + 1, SIDE, _i + 1);
    REQUIRE(small.kept && !small.recomputed);
    REQUIRE(large.recomputed && !large.kept);
    double size = 0;
    for (int32_t i = 0; i < WEIR_LENGTH(small.gradient); i++) {
        ck_assert_double_eq_tol(large.gradient[i], small.gradient[i], 1e-9);
        size += fabs(small.gradient[i]);
    }
    REQUIRE(size > 1e-3);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, only_a_large_activation_is_recomputed_and_the_gradient_is_the_same,
                        0, 2);
}
