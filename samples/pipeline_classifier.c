// A classifier in two pipeline stages. It learns which arm of a spiral a point lies on.
//
// The points go in on rank 0 and the labels on rank 1. Each step runs as four micro-batches, so
// both ranks work at once. A second graph, with the same weights, measures the accuracy.
#include <math.h>
#include <stdio.h>

#include "models/weights.h"
#include "training.h"

enum {
    BATCH = 128,
    WIDTH = 64,
    ARMS = 3,
};

static weir_error *feed(weir_tensor *const *inputs, int64_t step, uint32_t seed) {
    float points[BATCH][2];
    int64_t labels[BATCH];
    for (int64_t row = 0; row < BATCH; row++) {
        labels[row] = (int64_t)(training_draw(seed, step, 3 * row) % ARMS);
        float radius = 0.1F + training_fraction(seed, step, 3 * row + 1);
        float angle = 6.2831853F * (float)labels[row] / ARMS + 5 * radius +
                      training_fraction(seed, step, 3 * row + 2);
        points[row][0] = radius * cosf(angle);
        points[row][1] = radius * sinf(angle);
    }
    if (weir_tensor_piece(inputs[0], NULL, NULL))
        return weir_tensor_write(inputs[0], points, sizeof points);
    return weir_tensor_write(inputs[1], labels, sizeof labels);
}

static weir_error *dense(model_weights *weights, const char *name, int64_t outputs,
                         const weir_distribution *where, weir_tensor **x) {
    int64_t inputs = weir_tensor_meta(*x).dims[1];
    weir_tensor *w = NULL, *b = NULL;
    WEIR_TRY(weir_scope_push(weights->graph, name));
    WEIR_TRY(model_weight(weights, &w, "weight", WEIR_META(WEIR_F32, outputs, inputs),
                          .spread = sqrtf(6 / (float)inputs), .where = where));
    WEIR_TRY(model_weight(weights, &b, "bias", WEIR_META(WEIR_F32, outputs), .where = where));
    WEIR_TRY(weir_linear(weights->graph, *x, w, b, x));
    return weir_scope_pop(weights->graph);
}

static weir_error *stage(model_weights *weights, int32_t rank, weir_tensor **x) {
    weir_distribution here = {WEIR_ON(rank)};
    weir_graph *graph = weights->graph;
    WEIR_TRY(model_push_numbered(graph, "stage", rank));
    if (rank > 0)
        WEIR_TRY(weir_to_global(graph, *x, &here, x));
    WEIR_TRY(dense(weights, "fc1", WIDTH, &here, x));
    WEIR_TRY(weir_relu(graph, *x, x));
    WEIR_TRY(dense(weights, "fc2", rank == 0 ? WIDTH : ARMS, &here, x));
    if (rank == 0)
        WEIR_TRY(weir_relu(graph, *x, x));
    return weir_scope_pop(graph);
}

static weir_error *build(model_weights *weights, const char *name, weir_tensor *points,
                         weir_tensor **logits) {
    WEIR_TRY(model_begin_graph(weights, name));
    WEIR_TRY(weir_graph_input(weights->graph, "points", points, logits));
    WEIR_TRY(stage(weights, 0, logits));
    return stage(weights, 1, logits);
}

static weir_error *evaluate(model_weights *weights, weir_tensor *const *batch, uint32_t seed) {
    weir_tensor *lazy = NULL, *logits = NULL;
    WEIR_TRY(build(weights, "evaluate", batch[0], &lazy));
    WEIR_TRY(weir_graph_output(weights->graph, "logits", lazy));
    WEIR_TRY(weir_graph_compile(weights->graph, NULL));
    WEIR_TRY(feed(batch, -1, seed));
    WEIR_TRY(weir_graph_call(weights->graph, batch, 1, &logits, 1));
    if (!weir_tensor_piece(logits, NULL, NULL))
        return NULL;
    float scores[BATCH][ARMS];
    int64_t labels[BATCH];
    int right = 0;
    WEIR_TRY(weir_tensor_read(logits, scores, sizeof scores));
    WEIR_TRY(weir_tensor_read(batch[1], labels, sizeof labels));
    for (int row = 0; row < BATCH; row++) {
        int best = 0;
        for (int arm = 1; arm < ARMS; arm++)
            best = scores[row][arm] > scores[row][best] ? arm : best;
        right += best == labels[row];
    }
    printf("%d of %d new points are classified rightly\n", right, BATCH);
    return NULL;
}

static weir_error *rank_main(weir_context *context, void *data) {
    const training_settings *chosen = data;
    model_weights weights = {context, (unsigned)chosen->seed};
    weir_tensor *batch[2], *labels = NULL, *logits = NULL, *loss = NULL;
    WEIR_TRY(weir_tensor_create_global(context, WEIR_META(WEIR_F32, BATCH, 2),
                                       &(weir_distribution){WEIR_ON(0)}, NULL, &batch[0]));
    WEIR_TRY(weir_tensor_create_global(context, WEIR_META(WEIR_I64, BATCH),
                                       &(weir_distribution){WEIR_ON(1)}, NULL, &batch[1]));

    WEIR_TRY(build(&weights, "train", batch[0], &logits));
    weir_graph *graph = weights.graph;
    WEIR_TRY(weir_graph_input(graph, "labels", batch[1], &labels));
    WEIR_TRY(weir_scope_push(graph, "loss"));
    WEIR_TRY(weir_cross_entropy(graph, logits, labels, &loss));
    WEIR_TRY(weir_scope_pop(graph));
    WEIR_TRY(weir_graph_output(graph, "loss", loss));
    WEIR_TRY(weir_graph_minimize(
        graph, loss, &(weir_optimizer){WEIR_SGD, chosen->learning_rate, .momentum = 0.9}));
    WEIR_TRY(training_run(context, graph, chosen, batch, feed));
    return evaluate(&weights, batch, (uint32_t)chosen->seed);
}

int main(int argc, char **argv) {
    training_settings chosen = {{.ranks = 2},
                                {.micro_batches = 4},
                                .steps = 300,
                                .report_every = 50,
                                .learning_rate = 0.05};
    sample_parse(argc, argv, (sample_flag[]){TRAINING_FLAGS(chosen), {0}});
    return sample_exit(weir_launch(&chosen.params, rank_main, &chosen));
}
