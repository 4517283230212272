// Trains ResNet-50 with SGD, on one rank or data-parallel on several.
//
// The images are made up: noisy stripes, whose direction is the class. To train on your own, change
// `feed`.
#include <math.h>
#include <stdlib.h>

#include "models/resnet.h"
#include "training.h"

enum {
    DIRECTIONS = 8,
};

typedef struct {
    training_settings training;
    int32_t batch, size;
    bool synchronized;
} settings;

static void draw_image(float *pixels, const weir_meta *meta, int64_t label, uint32_t seed,
                       int64_t step, int64_t row) {
    int64_t width = meta->dims[3], area = meta->dims[2] * width, count = meta->dims[1] * area;
    float angle = 3.14159265F * (float)label / DIRECTIONS, across = cosf(angle), down = sinf(angle);
    for (int64_t i = 0; i < count; i++) {
        int64_t x = i % width, y = i % area / width;
        pixels[i] = sinf(0.5F * (across * (float)x + down * (float)y)) +
                    training_fraction(seed, step, row * count + i) - 0.5F;
    }
}

static weir_error *feed(weir_tensor *const *inputs, int64_t step, uint32_t seed) {
    weir_meta images, labels;
    int64_t start[WEIR_MAX_AXES];
    weir_tensor_piece(inputs[0], &images, start);
    weir_tensor_piece(inputs[1], &labels, NULL);
    float *pixels = malloc(weir_meta_bytes(&images));
    int64_t *classes = malloc(weir_meta_bytes(&labels));
    weir_error *error = pixels && classes
                            ? NULL
                            : weir_error_create(WEIR_NO_MEMORY, "there is no memory for a batch");
    for (int64_t row = 0; pixels && classes && row < images.dims[0]; row++) {
        classes[row] = (int64_t)(training_draw(~seed, step, start[0] + row) % DIRECTIONS);
        draw_image(pixels + row * weir_meta_elements(&images) / images.dims[0], &images,
                   classes[row], seed, step, start[0] + row);
    }
    error = error ? error : weir_tensor_write(inputs[0], pixels, weir_meta_bytes(&images));
    error = error ? error : weir_tensor_write(inputs[1], classes, weir_meta_bytes(&labels));
    free(pixels);
    free(classes);
    return error;
}

static weir_error *make_batch(weir_context *context, weir_meta meta, weir_tensor **out) {
    if (weir_context_rank_count(context) == 1)
        return weir_tensor_create(context, meta, NULL, out);
    return weir_tensor_create_global(context, meta, &(weir_distribution){.sbp = {{WEIR_SPLIT(0)}}},
                                     NULL, out);
}

static weir_error *rank_main(weir_context *context, void *data) {
    const settings *chosen = data;
    weir_distribution everywhere = {0};
    resnet_config config = {RESNET50, .training = true, .synchronized = chosen->synchronized,
                            .copies = weir_context_rank_count(context) > 1 ? &everywhere : NULL};
    model_weights weights = {context, (unsigned)chosen->training.seed};
    weir_tensor *batch[2], *images = NULL, *labels = NULL, *logits = NULL, *loss = NULL;
    WEIR_TRY(make_batch(context, WEIR_META(WEIR_F32, chosen->batch, 3, chosen->size, chosen->size),
                        &batch[0]));
    WEIR_TRY(make_batch(context, WEIR_META(WEIR_I64, chosen->batch), &batch[1]));

    WEIR_TRY(model_begin_graph(&weights, "resnet50"));
    weir_graph *graph = weights.graph;
    WEIR_TRY(weir_graph_input(graph, "images", batch[0], &images));
    WEIR_TRY(weir_graph_input(graph, "labels", batch[1], &labels));
    WEIR_TRY(resnet_forward(&weights, &config, images, &logits));
    WEIR_TRY(weir_scope_push(graph, "loss"));
    WEIR_TRY(weir_cross_entropy(graph, logits, labels, &loss));
    WEIR_TRY(weir_scope_pop(graph));
    WEIR_TRY(weir_graph_output(graph, "loss", loss));
    weir_optimizer sgd = {WEIR_SGD, chosen->training.learning_rate, .momentum = 0.9,
                          .weight_decay = 1e-4};
    WEIR_TRY(weir_graph_minimize(graph, loss, &sgd));
    return training_run(context, graph, &chosen->training, batch, feed);
}

int main(int argc, char **argv) {
    settings chosen = {
        {.steps = 10, .report_every = 1, .learning_rate = 0.001}, .batch = 8, .size = 224};
    sample_parse(
        argc, argv,
        (sample_flag[]){
            TRAINING_FLAGS(chosen.training),
            {"--batch", "images in a step, over all ranks", .count = &chosen.batch},
            {"--size", "an image's side", .count = &chosen.size},
            {"--ranks", "that share the batch", .count = &chosen.training.params.ranks},
            {"--sync-batch-norm", "take statistics over all ranks", .on = &chosen.synchronized},
            {0},
        });
    return sample_exit(weir_launch(&chosen.training.params, rank_main, &chosen));
}
