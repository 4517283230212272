#include "tests/kernels/cuda/training.h"

#include <math.h>
#include <unistd.h>

#include "api/handles.h"
#include "core/base/hash.h"
#include "samples/models/gpt.h"
#include "samples/models/resnet.h"
#include "tests/support/test.h"

enum {
    BATCH = 8,
    CONTEXT = 4,
    SIDE = 40,
    CLASSES = 11,
};

static weir_error *add_input(model_weights *weights, const char *name, weir_meta meta,
                             const weir_distribution *where, weir_tensor **real,
                             weir_tensor **lazy) {
    WEIR_TRY(where ? weir_tensor_create_global(weights->context, meta, where, NULL, real)
                   : weir_tensor_create(weights->context, meta, NULL, real));
    return weir_graph_input(weights->graph, name, *real, lazy);
}

static weir_error *build_gpt(model_weights *weights, training_layout how, weir_tensor **batch,
                             weir_tensor **logits, weir_tensor **labels) {
    gpt_config config = {CLASSES, CONTEXT, 8, 2, 2, 0.2, how.data, how.tensor, how.stages};
    weir_meta meta = WEIR_META(WEIR_I64, BATCH, CONTEXT);
    weir_tensor *tokens = NULL;
    gpt_place place;
    WEIR_TRY(
        add_input(weights, "tokens", meta, gpt_batch_on(&config, 0, &place), &batch[0], &tokens));
    WEIR_TRY(add_input(weights, "labels", meta, gpt_batch_on(&config, how.stages - 1, &place),
                       &batch[1], labels));
    return gpt_forward(weights, &config, tokens, logits);
}

static weir_error *build_resnet(model_weights *weights, training_layout how, weir_tensor **batch,
                                weir_tensor **logits, weir_tensor **labels) {
    weir_distribution copies = {0}, rows = {.sbp = {{WEIR_SPLIT(0)}}};
    resnet_config config = {{1, 1, 1, 1}, 2, CLASSES, true, true, how.data > 1 ? &copies : NULL};
    const weir_distribution *where = how.data > 1 ? &rows : NULL;
    weir_tensor *images = NULL;
    WEIR_TRY(add_input(weights, "images", WEIR_META(WEIR_F32, BATCH, 3, SIDE, SIDE), where,
                       &batch[0], &images));
    WEIR_TRY(add_input(weights, "labels", WEIR_META(WEIR_I64, BATCH), where, &batch[1], labels));
    return resnet_forward(weights, &config, images, logits);
}

static weir_error *write_batch(const training *run, weir_tensor **batch, int64_t step) {
    weir_random random = {(uint64_t)step};
    int64_t tokens[BATCH * CONTEXT];
    float pixels[BATCH * 3 * SIDE * SIDE];
    for (int32_t i = 0; i < WEIR_LENGTH(tokens); i++)
        tokens[i] = weir_random_below(&random, CLASSES);
    for (int32_t i = 0; i < WEIR_LENGTH(pixels); i++)
        pixels[i] = (float)weir_random_unit(&random);
    WEIR_TRY(weir_tensor_fill(batch[0], run->layout.resnet ? (void *)pixels : tokens));
    tokens[1] = step > 0 && step == run->bad_label_at ? CLASSES + 2 : -1;
    return weir_tensor_fill(batch[1], tokens);
}

static weir_error *train(weir_context *context, void *data) {
    static const weir_optimizer adamw = {WEIR_ADAMW,
                                         0.01,
                                         {WEIR_COSINE_DECAY, 2, MOST_STEPS},
                                         .weight_decay = 0.1,
                                         .clip_norm = 0.5};
    static const weir_optimizer sgd = {WEIR_SGD, 0.0003, .momentum = 0.9, .weight_decay = 0.01};
    training *run = data;
    model_weights weights = {context, 1};
    weir_tensor *batch[2], *logits = NULL, *labels = NULL, *loss = NULL;
    WEIR_TRY(model_begin_graph(&weights, "model"));
    weir_graph *graph = weights.graph;
    WEIR_TRY((run->layout.resnet ? build_resnet : build_gpt)(&weights, run->layout, batch, &logits,
                                                             &labels));
    WEIR_TRY(weir_cross_entropy(graph, logits, labels, &loss));
    WEIR_TRY(weir_graph_output(graph, "loss", loss));
    WEIR_TRY(weir_graph_minimize(graph, loss, run->layout.resnet ? &sgd : &adamw));
    WEIR_TRY(
        weir_graph_compile(graph, &(weir_graph_options){.micro_batches = run->layout.micro_batches,
                                                        .bucket_bytes = 2000,
                                                        .memory_limit = run->memory_limit}));
    loss = NULL;
    for (int32_t step = 0; step < run->steps; step++) {
        float value = 0;
        WEIR_TRY(write_batch(run, batch, step));
        WEIR_TRY(weir_graph_call(graph, batch, 2, &loss, 1));
        WEIR_TRY(weir_tensor_gather(loss, &value, sizeof value));
        if (weir_context_rank(context) > 0)
            continue;
        run->losses[step] = value;
        if (run->after_step) {
            WEIR_TRY(weir_context_wait(context));
            run->after_step(run, step);
        }
    }
    return NULL;
}

weir_error *train_model(training *run) {
    training_layout how = run->layout;
    weir_context_params params = {run->device, run->trace, 1, how.data * how.tensor * how.stages,
                                  .record = run->record};
    return weir_launch(&params, train, run);
}

void expect_host_losses(const training *run) {
    bool has_cpu = access(build_path("kernels/cpu/weir-cpu.so"), F_OK) == 0;
    training host = {run->layout, has_cpu ? "cpu" : "reference", .steps = run->steps};
    OK(train_model(&host));
    for (int32_t step = 0; step < run->steps; step++)
        ck_assert_msg(
            host.losses[step] > 1 && fabsf(run->losses[step] - host.losses[step]) <= 2e-5F,
            "at step %d the loss is %.8f, not %.8f", step, run->losses[step], host.losses[step]);
}
