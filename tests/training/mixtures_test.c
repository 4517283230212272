// Random networks on random placements, in random numbers of micro-batches, train as they do on one
// rank. Placements come back to earlier ranks, shortcuts skip stages, and weights are tied.
#include "core/base/hash.h"
#include "tests/api/fixture.h"

enum {
    NETWORKS = 25, // for each number of ranks
    BATCH = 144,   // every mesh and number of micro-batches here divides it
    WIDTH = 6,
    LAYERS = 5,
    MOST_RANKS = 4,
    MOST_TENSORS = 4 * LAYERS,
};

typedef struct {
    weir_context *context;
    weir_graph *graph;
    bool global;
    weir_random choices; // the same are drawn with and without ranks
    int32_t ranks[MOST_RANKS];
    weir_distribution place;
    weir_tensor *inputs[2], *outputs[2], *tensors[MOST_TENSORS];
    int32_t tensor_count;
} network;

static int32_t draw(network *net, int32_t bound) {
    return weir_random_below(&net->choices, bound);
}

static void draw_place(network *net) {
    int32_t all = weir_context_rank_count(net->context), mask = 1 + draw(net, (1 << all) - 1);
    mask = draw(net, 3) == 0 ? (1 << all) - 1 : mask;
    net->place = (weir_distribution){net->ranks};
    for (int32_t rank = 0; rank < all; rank++)
        if (mask >> rank & 1)
            net->ranks[net->place.rank_count++] = rank;
    if (net->place.rank_count == 4 && draw(net, 2))
        net->place.mesh[0] = net->place.mesh[1] = 2;
}

// Any split or broadcast, on the place in hand.
static const weir_distribution *draw_sbp(network *net, int32_t ndim) {
    for (int32_t axis = 0; axis < (net->place.mesh[1] ? 2 : 1); axis++)
        net->place.sbp.along[axis] = (weir_spread)draw(net, ndim + 1);
    return net->global ? &net->place : NULL;
}

static weir_tensor *moved(network *net, weir_tensor *x) {
    const weir_distribution *where = draw_sbp(net, weir_tensor_meta(x).ndim);
    if (where)
        OK(weir_to_global(net->graph, x, where, &x));
    return x;
}

static weir_tensor *variable(network *net, weir_meta meta) {
    int32_t index = net->tensor_count++;
    weir_tensor *lazy = NULL;
    net->tensors[index] =
        random_tensor(net->context, meta, draw_sbp(net, meta.ndim), (uint64_t)index, false);
    OK(weir_graph_variable(net->graph, weir_label_printf("v%d", index).chars, net->tensors[index],
                           &lazy));
    return lazy;
}

static weir_tensor *input(network *net, int32_t index) {
    weir_tensor *lazy = NULL;
    net->inputs[index] = random_tensor(net->context, WEIR_META(WEIR_F64, BATCH, WIDTH),
                                       draw_sbp(net, 2), 100 + (uint64_t)index, false);
    OK(weir_graph_input(net->graph, index ? "target" : "x", net->inputs[index], &lazy));
    return lazy;
}

static void decorate(network *net, weir_tensor *const *earlier, int32_t layer, weir_tensor **x) {
    weir_meta vector = WEIR_META(WEIR_F64, WIDTH);
    weir_tensor *scale = NULL;
    switch (draw(net, 5)) {
    case 0: OK(weir_dropout(net->graph, *x, 0.3, 1, x)); break;
    case 1: OK(weir_add(net->graph, *x, moved(net, earlier[draw(net, layer + 1)]), x)); break;
    case 2:
        scale = variable(net, vector);
        OK(weir_layer_norm(net->graph, *x, scale, variable(net, vector), 0, x));
        break;
    case 3: OK(weir_mul(net->graph, *x, variable(net, vector), x)); break;
    default: OK(weir_softmax(net->graph, *x, x));
    }
}

static void build(network *net, uint64_t seed) {
    weir_tensor *earlier[LAYERS], *weights = NULL, *loss = NULL;
    net->choices = (weir_random){seed};
    OK(weir_graph_create(net->context, net->global ? "global" : "local", &net->graph));
    draw_place(net);
    weir_tensor *x = input(net, 0);
    for (int32_t layer = 0; layer < LAYERS; layer++) {
        earlier[layer] = x;
        if (draw(net, 2)) {
            draw_place(net);
            x = moved(net, x);
        }
        weights = weights && draw(net, 4) == 0 ? moved(net, weights)
                                               : variable(net, WEIR_META(WEIR_F64, WIDTH, WIDTH));
        OK(weir_linear(net->graph, x, weights,
                       draw(net, 2) ? variable(net, WEIR_META(WEIR_F64, WIDTH)) : NULL, &x));
        OK(weir_tanh(net->graph, x, &x));
        decorate(net, earlier, layer, &x);
    }
    OK(weir_mse(net->graph, x, input(net, 1), &loss));
    OK(weir_graph_output(net->graph, "loss", loss));
    OK(weir_graph_output(net->graph, "y", x));
    OK(weir_graph_minimize(net->graph, loss,
                           &(weir_optimizer){WEIR_SGD, 0.1, .momentum = draw(net, 2) * 0.5,
                                             .clip_norm = draw(net, 2) * 0.1}));
    weir_graph_options options = {.micro_batches = 1 + draw(net, 4),
                                  .bucket_bytes = 1 + draw(net, 600)};
    OK(weir_wrap(weir_graph_compile(net->graph, net->global ? &options : NULL), "network %d",
                 (int)seed));
    for (int32_t step = 0; step < 3; step++)
        OK(weir_graph_call(net->graph, net->inputs, 2, net->outputs, 2));
}

static weir_error *compare_networks(weir_context *context, void *data) {
    uint64_t first = *(const uint64_t *)data;
    if (first % 2)
        use_late_device(context, (late_params){.seed = (uint64_t)weir_context_rank(context)});
    for (uint64_t seed = first * NETWORKS; seed < first * NETWORKS + NETWORKS; seed++) {
        network spread = {context, .global = true}, alone = {context};
        weir_label what = weir_label_printf("network %d", (int)seed);
        build(&spread, seed);
        build(&alone, seed);
        for (int32_t i = 0; i < 2; i++)
            expect_same_values(spread.outputs[i], alone.outputs[i], what.chars);
        for (int32_t i = 0; i < alone.tensor_count; i++)
            expect_same_values(spread.tensors[i], alone.tensors[i], what.chars);
        weir_graph_destroy(spread.graph);
        weir_graph_destroy(alone.graph);
    }
    return NULL;
}

START_TEST(any_mixture_trains_as_one_rank_does) {
    uint64_t round = (uint64_t)_i;
    OK(launch(_i, compare_networks, &round));
}

// Trains a batch norm for one step, and returns its output. Its variables are left in `tensors`.
static weir_tensor *normalize(weir_context *context, weir_tensor *x, bool synchronized,
                              int32_t micro_batches, weir_tensor **tensors) {
    weir_distribution copies = {0};
    weir_graph *graph = NULL;
    weir_tensor *lazy[5], *y = NULL, *loss = NULL, *result = NULL;
    OK(weir_graph_create(context, "norm", &graph));
    OK(weir_graph_input(graph, "x", x, &lazy[4]));
    for (int32_t i = 0; i < 4; i++) {
        weir_label name = weir_label_printf("v%d", i);
        tensors[i] = random_tensor(context, WEIR_META(WEIR_F64, 3),
                                   weir_tensor_is_global(x) ? &copies : NULL, (uint64_t)i, true);
        OK(i < 2 ? weir_graph_variable(graph, name.chars, tensors[i], &lazy[i])
                 : weir_graph_buffer(graph, name.chars, tensors[i], &lazy[i]));
    }
    // The scale comes in before the norm as well, so that the gradient has to pass through it.
    OK(weir_reshape(graph, lazy[0], WEIR_LIST(3, 1), &y));
    OK(weir_mul(graph, lazy[4], y, &y));
    OK(weir_tanh(graph, y, &y));
    OK(weir_batch_norm(graph, y,
                       (&(weir_batch_norm_params){lazy[0], lazy[1], lazy[2], lazy[3],
                                                  .training = true, .synchronized = synchronized}),
                       &y));
    OK(weir_mse(graph, y, lazy[4], &loss));
    OK(weir_graph_output(graph, "y", y));
    OK(weir_graph_minimize(graph, loss, &(weir_optimizer){.learning_rate = 0.5}));
    OK(weir_graph_compile(graph, &(weir_graph_options){.micro_batches = micro_batches}));
    OK(weir_graph_call(graph, &x, 1, &result, 1));
    weir_graph_destroy(graph);
    return result;
}

static weir_error *compare_norms(weir_context *context, void *data) {
    (void)data;
    int64_t ranks = weir_context_rank_count(context);
    weir_meta meta = WEIR_META(WEIR_F64, 2 * ranks, 3, 5);
    weir_tensor *split =
        random_tensor(context, meta, &(weir_distribution){.sbp = {{S(0)}}}, 7, false);
    weir_tensor *whole = random_tensor(context, meta, NULL, 7, false), *piece = NULL;
    weir_tensor *expected[4], *actual[4], *own[4];
    weir_tensor *y = normalize(context, whole, false, 1, expected);
    expect_same_values(normalize(context, split, true, 1, actual), y, "synchronized");
    for (int32_t i = 0; i < 4; i++)
        expect_same_values(actual[i], expected[i], "a variable, synchronized");

    // By default each rank's output is what it would get alone, and the running statistics are of
    // all.
    OK(weir_tensor_to_local(split, &piece));
    y = normalize(context, piece, false, 1, own);
    OK(weir_tensor_to_local(normalize(context, split, false, 1, actual), &piece));
    expect_same_values(piece, y, "a rank's own statistics");
    for (int32_t i = 2; i < 4; i++)
        expect_same_values(actual[i], expected[i], "running statistics");

    // Micro-batches of the same rows give the same gradients as those ranks.
    double rows[2 * MOST_RANKS][15], dealt[2 * MOST_RANKS][15];
    OK(weir_tensor_read(whole, rows, weir_meta_bytes(&meta)));
    for (int64_t row = 0; row < 2 * ranks; row++)
        memcpy(dealt[row % 2 * ranks + row / 2], rows[row], sizeof *rows);
    OK(weir_tensor_write(whole, dealt, weir_meta_bytes(&meta)));
    normalize(context, whole, true, (int32_t)ranks, own);
    for (int32_t i = 0; i < 4; i++)
        expect_same_values(actual[i], own[i], "a variable, by micro-batches");
    return NULL;
}

START_TEST(batch_norm_takes_the_statistics_that_it_is_asked_to) {
    OK(launch(2, compare_norms, NULL));
}

// Each rank's local loss counts once, so a weight that all of them use gets the sum of their
// gradients.
static weir_error *through_local_tensors(weir_context *context, void *data) {
    (void)data;
    weir_distribution copies = {0}, rows = {.sbp = {{S(0)}}};
    weir_graph *graph = NULL;
    weir_tensor *w = NULL, *x = NULL, *lazy = NULL, *y = NULL;
    float two = 2, own = (float)weir_context_rank(context) + 1,
          all = (float)weir_context_rank_count(context);
    OK(weir_tensor_create_global(context, WEIR_META(WEIR_F32, 1), &copies, &two, &w));
    OK(weir_tensor_create(context, WEIR_META(WEIR_F32, 1), &own, &x));
    OK(weir_graph_create(context, "local", &graph));
    OK(weir_graph_variable(graph, "w", w, &lazy));
    OK(weir_to_local(graph, lazy, &y));
    OK(weir_mul(graph, y, x, &y));
    OK(weir_to_global(graph, y, &rows, &y));
    OK(weir_reduce_sum(graph, y, WEIR_LIST(0), &y));
    OK(weir_graph_minimize(graph, y, &(weir_optimizer){.learning_rate = 1}));
    OK(weir_graph_compile(graph, NULL));
    OK(weir_graph_call(graph, NULL, 0, NULL, 0));
    OK(weir_tensor_read(w, &own, sizeof own));
    REQUIRE(own == 2 - all * (all + 1) / 2);
    return NULL;
}

START_TEST(gradients_pass_through_local_tensors) {
    OK(launch(3, through_local_tensors, NULL));
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, any_mixture_trains_as_one_rank_does, ranks_for(2),
                        ranks_for(MOST_RANKS) + 1);
    tcase_add_test(tests, batch_norm_takes_the_statistics_that_it_is_asked_to);
    tcase_add_test(tests, gradients_pass_through_local_tensors);
}
