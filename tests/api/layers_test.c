// The layers and losses of weir/ops.h, and how they behave over ranks.
#include <math.h>

#include "core/passes/backward.h"
#include "tests/api/fixture.h"

#define ROWS 12
#define WIDTH 50
#define RATE 0.25

typedef struct {
    weir_context *context;
    weir_graph *graph;
} builder;

static builder begin(weir_context *context) {
    builder made = {context};
    OK(weir_graph_create(context, "layers", &made.graph));
    return made;
}

static weir_tensor *real_tensor(const builder *b, weir_meta meta, const weir_distribution *where,
                                const void *values) {
    weir_tensor *tensor = NULL;
    OK(where ? weir_tensor_create_global(b->context, meta, where, values, &tensor)
             : weir_tensor_create(b->context, meta, values, &tensor));
    return tensor;
}

// Runs one step, and gathers an f64 tensor.
static void step(const builder *b, double *values, size_t bytes) {
    weir_tensor *output = NULL;
    OK(weir_graph_call(b->graph, NULL, 0, &output, 1));
    OK(output->placement.self ? weir_tensor_read(output, values, bytes)
                              : weir_tensor_gather(output, values, bytes));
}

static void finish(const builder *b, weir_tensor *result) {
    OK(weir_graph_output(b->graph, "y", result));
    OK(weir_graph_compile(b->graph, NULL));
}

typedef struct {
    double at[2][2 * ROWS * WIDTH]; // two steps of two dropouts
} masks;

static void drop_ones(weir_context *context, const weir_distribution *where, masks *out) {
    builder b = begin(context);
    double ones[ROWS * WIDTH];
    for (int32_t i = 0; i < ROWS * WIDTH; i++)
        ones[i] = 1;
    weir_tensor *x = real_tensor(&b, WEIR_META(WEIR_F64, ROWS, WIDTH), where, ones),
                *parts[2] = {0};
    OK(weir_dropout(b.graph, x, RATE, 7, &parts[0]));
    OK(weir_dropout(b.graph, x, RATE, 7, &parts[1]));
    OK(weir_concat(b.graph, parts, 2, 0, &x));
    finish(&b, x);
    for (int32_t i = 0; i < 2; i++)
        step(&b, out->at[i], sizeof out->at[i]);
    weir_graph_destroy(b.graph);
}

static double share_of_both_dropped(const double *a, const double *b) {
    double both = 0;
    for (int32_t i = 0; i < ROWS * WIDTH; i++)
        both += a[i] == 0 && b[i] == 0;
    return both / (ROWS * WIDTH);
}

static weir_error *compare_masks(weir_context *context, void *data) {
    (void)data;
    masks local, global;
    drop_ones(context, NULL, &local);
    const double *first = local.at[0];
    for (int32_t i = 0; i < ROWS * WIDTH; i++)
        REQUIRE(first[i] == 0 || first[i] == 1 / (1 - RATE));
    REQUIRE(fabs(share_of_both_dropped(first, first) - RATE) < 0.06);
    REQUIRE(fabs(share_of_both_dropped(first, &first[(ptrdiff_t)ROWS * WIDTH]) - RATE * RATE) <
            0.04);
    REQUIRE(fabs(share_of_both_dropped(first, local.at[1]) - RATE * RATE) < 0.04);
    const weir_distribution layouts[] = {{.sbp = {{S(0)}}},
                                         {.sbp = {{S(1)}}},
                                         {.sbp = {{P}}},
                                         {.mesh = {2, 2}, .sbp = {{S(1), S(0)}}},
                                         {.mesh = {2, 2}, .sbp = {{S(1), S(1)}}}};
    for (int32_t i = 0; i < (weir_context_rank_count(context) == 4 ? 5 : 3); i++) {
        drop_ones(context, &layouts[i], &global);
        for (int32_t k = 0; k < 2 * ROWS * WIDTH; k++)
            REQUIRE(global.at[0][k] == local.at[0][k] && global.at[1][k] == local.at[1][k]);
    }
    return NULL;
}

START_TEST(dropout_varies_with_the_op_and_the_step_but_not_the_layout) {
    OK(launch(4, compare_masks, NULL));
}

// Rank r has the rows 10 r and 10 r + 2.
static void normalize_pairs(weir_context *context, bool synchronized) {
    builder b = begin(context);
    int32_t ranks = weir_context_rank_count(context), count = 2 * ranks;
    double rows[8], y[8], mean = 5.0 * (ranks - 1) + 1, squares = 0;
    for (int32_t i = 0; i < count; i++) {
        rows[i] = 5 * i - 3 * (i % 2);
        squares += pow(rows[i] - mean, 2);
    }
    const weir_distribution all = {0};
    weir_meta one = WEIR_META(WEIR_F64, 1);
    weir_batch_norm_params params = {real_tensor(&b, one, &all, &(double){3}),
                                     real_tensor(&b, one, &all, &(double){1}),
                                     real_tensor(&b, one, &all, &(double){0}),
                                     real_tensor(&b, one, &all, &(double){1}),
                                     .training = true,
                                     .synchronized = synchronized};
    weir_tensor *x =
        real_tensor(&b, WEIR_META(WEIR_F64, count, 1), &(weir_distribution){.sbp = {{S(0)}}}, rows);
    OK(weir_batch_norm(b.graph, x, &params, &x));
    finish(&b, x);
    step(&b, y, (size_t)count * sizeof *y);
    for (int32_t i = 0; i < count; i++) {
        double normal = synchronized ? (rows[i] - mean) / sqrt(squares / count) : i % 2 * 2 - 1;
        REQUIRE(fabs(y[i] - (3 * normal + 1)) < 1e-4);
    }
    OK(weir_tensor_read(params.mean, &y[0], sizeof *y));
    OK(weir_tensor_read(params.variance, &y[1], sizeof *y));
    REQUIRE(fabs(y[0] - 0.1 * mean) < 1e-12 &&
            fabs(y[1] - (0.9 + 0.1 * squares / (count - 1))) < 1e-12);
    weir_graph_destroy(b.graph);
}

static weir_error *normalize_both_ways(weir_context *context, void *data) {
    (void)data;
    normalize_pairs(context, false);
    normalize_pairs(context, true);
    return NULL;
}

START_TEST(batch_norm_uses_each_ranks_rows_unless_it_is_synchronized) {
    OK(launch(3, normalize_both_ways, NULL));
}

static double loss_of(weir_context *context, bool classes) {
    static const double logits[] = {0, 0, 9, 9, 1, 1, 0, 1, 2, 2};
    static const int64_t labels[] = {0, -1, -100, 1, -1};
    const weir_distribution rows = {.sbp = {{S(0)}}};
    builder b = begin(context);
    weir_meta meta = WEIR_META(WEIR_F64, 5, 2);
    weir_tensor *x = real_tensor(&b, meta, &rows, logits), *loss = NULL;
    OK(classes ? weir_cross_entropy(b.graph, x,
                                    real_tensor(&b, WEIR_META(WEIR_I64, 5), &rows, labels), &loss)
               : weir_mse(b.graph, x, real_tensor(&b, meta, &rows, NULL), &loss));
    finish(&b, loss);
    double value = 0;
    step(&b, &value, sizeof value);
    weir_graph_destroy(b.graph);
    return value;
}

static weir_error *check_losses(weir_context *context, void *data) {
    (void)data;
    REQUIRE(fabs(loss_of(context, true) - (log(2) + log(1 + exp(-1))) / 2) < 1e-12);
    REQUIRE(fabs(loss_of(context, false) - 17.3) < 1e-12);
    return NULL;
}

START_TEST(a_loss_is_the_mean_over_all_ranks_however_uneven_their_shares) {
    OK(launch(3, check_losses, NULL));
}

static weir_tensor *weights(const builder *b, weir_meta meta, weir_spread spread) {
    weir_tensor *lazy = NULL;
    weir_distribution where = {.mesh = {2, 2}, .sbp = {{B, spread}}};
    OK(weir_graph_variable(b->graph, weir_label_printf("w%d", b->graph->job->variables.count).chars,
                           real_tensor(b, meta, &where, NULL), &lazy));
    return lazy;
}

static weir_tensor *project(const builder *b, weir_tensor *x, weir_spread spread) {
    OK(weir_linear(b->graph, x, weights(b, WEIR_META(WEIR_F32, 8, 8), spread),
                   weights(b, WEIR_META(WEIR_F32, 8), spread == S(0) ? S(0) : P), &x));
    return x;
}

static weir_tensor *heads(const builder *b, weir_tensor *x) {
    OK(weir_reshape(b->graph, project(b, x, S(0)), WEIR_LIST(4, 6, 2, 4), &x));
    OK(weir_transpose(b->graph, x, WEIR_LIST(0, 2, 1, 3), &x));
    return x;
}

// Data parallelism along one mesh axis, and Megatron's split of attention along the other.
static weir_tensor *attention_loss(const builder *b) {
    weir_graph *graph = b->graph;
    const weir_distribution rows = {.mesh = {2, 2}, .sbp = {{S(0), B}}};
    weir_tensor *ids = real_tensor(b, WEIR_META(WEIR_I64, 4, 6), &rows, NULL);
    weir_tensor *x = NULL, *normal = NULL, *y = NULL;
    weir_meta vector = WEIR_META(WEIR_F32, 8);
    OK(weir_embedding(graph, weights(b, WEIR_META(WEIR_F32, 9, 8), B), ids, &x));
    OK(weir_layer_norm(graph, x, weights(b, vector, B), weights(b, vector, B), 0, &normal));
    OK(weir_matmul_nt(graph, heads(b, normal), heads(b, normal), &y));
    OK(weir_scale(graph, y, 0.5, &y));
    OK(weir_softmax(graph, y, &y));
    OK(weir_dropout(graph, y, RATE, 0, &y));
    OK(weir_matmul(graph, y, heads(b, normal), &y));
    OK(weir_transpose(graph, y, WEIR_LIST(0, 2, 1, 3), &y));
    OK(weir_reshape(graph, y, WEIR_LIST(4, 6, 8), &y));
    OK(weir_gelu_tanh(graph, y, &y));
    OK(weir_to_global(graph, project(b, y, S(1)), &rows, &y));
    OK(weir_add(graph, x, y, &x));
    OK(weir_slice(graph, x, -1, 1, 6, &x));
    OK(weir_cross_entropy(graph, x, ids, &y));
    return y;
}

static weir_error *count_exchanges(weir_context *context, void *data) {
    (void)data;
    builder b = begin(context);
    weir_arena arena = {0};
    weir_ids grads;
    OK(weir_differentiate(&arena, b.graph->own_job, attention_loss(&b)->value, NULL, &grads));
    const weir_job *job = b.graph->job;
    int32_t exchanges = 0;
    WEIR_EACH (const weir_node, node, job->nodes)
        for (int32_t i = 0; node->pass == WEIR_PASS_BACKWARD && i < node->inputs.count; i++) {
            const weir_value *value = &job->values.at[node->inputs.at[i]];
            for (int32_t axis = 0;
                 job->nodes.at[value->producer].pass == WEIR_PASS_BACKWARD && axis < 2; axis++)
                exchanges += value->sbp.along[axis] != B &&
                             value->sbp.along[axis] != node->input_sbps[i].along[axis];
        }
    REQUIRE(exchanges == 1);
    WEIR_EACH (const weir_port, variable, job->variables)
        if (grads.at[variable->value] != WEIR_NONE) {
            weir_spread own = job->values.at[variable->value].sbp.along[1];
            REQUIRE(weir_same_sbp(job->values.at[grads.at[variable->value]].sbp,
                                  WEIR_SBP(P, own == P ? B : own)));
        }
    weir_arena_free(&arena);
    weir_graph_destroy(b.graph);
    return NULL;
}

START_TEST(the_backward_pass_of_split_attention_has_one_all_reduce) {
    OK(launch(4, count_exchanges, NULL));
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, dropout_varies_with_the_op_and_the_step_but_not_the_layout);
    tcase_add_test(tests, batch_norm_uses_each_ranks_rows_unless_it_is_synchronized);
    tcase_add_test(tests, a_loss_is_the_mean_over_all_ranks_however_uneven_their_shares);
    tcase_add_test(tests, the_backward_pass_of_split_attention_has_one_all_reduce);
}
