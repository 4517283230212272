// The training loop of docs/tutorial.md. It has a mistake, which the tutorial finds.
#include <stdio.h>
#include <stdlib.h>
#include <weir/weir.h>

enum {
    BATCH = 16,
    SIDE = 12,
    CLASSES = 4,
    EPOCHS = 3,
    STEPS_PER_EPOCH = 40
};

// Writes this rank's rows of a batch: stripes that run across, down or along a diagonal.
static weir_error *load_batch(weir_tensor *images, weir_tensor *labels, unsigned *seed) {
    static const int slopes[CLASSES][2] = {{1, 0}, {0, 1}, {1, 1}, {1, 3}};
    float pixels[BATCH][SIDE][SIDE];
    int64_t classes[BATCH];
    weir_meta piece;
    weir_tensor_piece(images, &piece, NULL);
    size_t rows = (size_t)piece.dims[0];
    for (size_t row = 0; row < rows; row++) {
        classes[row] = rand_r(seed) % CLASSES;
        const int *slope = slopes[classes[row]];
        int phase = rand_r(seed) % 4;
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                pixels[row][y][x] = (slope[0] * y + slope[1] * x + phase) % 4 < 2 ? 1 : -1;
    }
    WEIR_TRY(weir_tensor_write(images, pixels, rows * sizeof pixels[0]));
    return weir_tensor_write(labels, classes, rows * sizeof classes[0]);
}

static weir_error *train(weir_context *context, void *job_path) {
    int rank = weir_context_rank(context);
    unsigned seed = (unsigned)rank;
    weir_graph *graph;
    weir_tensor *inputs[2], *outputs[2] = {NULL}; // image and target; logits and loss
    WEIR_TRY(weir_graph_load(context, job_path, &graph));
    WEIR_TRY(weir_graph_compile(graph, NULL));
    WEIR_TRY(weir_graph_make_input(graph, 0, &inputs[0]));
    WEIR_TRY(weir_graph_make_input(graph, 1, &inputs[1]));

    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        for (int step = 0; step < STEPS_PER_EPOCH; step++) {
            WEIR_TRY(load_batch(inputs[0], inputs[1], &seed));
            WEIR_TRY(weir_graph_call(graph, inputs, 2, outputs, 2));
        }
        float loss;
        WEIR_TRY(weir_tensor_gather(outputs[1], &loss, sizeof loss));
        if (rank == 0) {
            printf("epoch %d: loss %.2f\n", epoch, loss);
            WEIR_TRY(weir_checkpoint_save(graph, "checkpoint.safetensors"));
        }
    }
    return NULL;
}

int main(void) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    weir_error *error = weir_launch(NULL, train, "job.pb");
    if (error)
        fprintf(stderr, "%s\n", weir_error_message(error));
    int status = error != NULL;
    weir_error_free(error);
    return status;
}
