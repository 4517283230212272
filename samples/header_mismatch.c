// A small image classifier whose fourth batch arrives flattened: [16,784] instead of [16,1,28,28].
// The call is refused, and the trace shows why.
#include <stdio.h>

#include "common.h"

enum {
    BATCH = 16,
    CLASSES = 10,
    STEPS = 5,
};

typedef struct {
    weir_context *context;
    weir_graph *graph;
    unsigned seed;
} model;

static weir_error *parameter(model *net, const char *name, weir_meta meta, weir_tensor **lazy) {
    weir_tensor *values = NULL;
    WEIR_TRY(sample_tensor(net->context, meta, NULL, ++net->seed, 0.1F, &values));
    return weir_graph_variable(net->graph, name, values, lazy);
}

static weir_error *conv_block(model *net, const char *name, int channels, weir_tensor **x) {
    weir_tensor *weights = NULL, *bias = NULL;
    int64_t inputs = weir_tensor_meta(*x).dims[1];
    WEIR_TRY(weir_scope_push(net->graph, name));
    WEIR_TRY(parameter(net, "weights", WEIR_META(WEIR_F32, channels, inputs, 3, 3), &weights));
    WEIR_TRY(parameter(net, "bias", WEIR_META(WEIR_F32, channels), &bias));
    WEIR_TRY(weir_conv2d(net->graph, *x, weights, bias, &(weir_window){.padding = 1}, x));
    WEIR_TRY(weir_relu(net->graph, *x, x));
    WEIR_TRY(weir_max_pool2d(net->graph, *x, &(weir_window){.size = 2}, x));
    return weir_scope_pop(net->graph);
}

static weir_error *head(model *net, weir_tensor **x) {
    weir_tensor *weights = NULL, *bias = NULL;
    WEIR_TRY(weir_scope_push(net->graph, "head"));
    WEIR_TRY(weir_reshape(net->graph, *x, WEIR_LIST(BATCH, -1), x));
    int64_t features = weir_tensor_meta(*x).dims[1];
    WEIR_TRY(parameter(net, "weights", WEIR_META(WEIR_F32, CLASSES, features), &weights));
    WEIR_TRY(parameter(net, "bias", WEIR_META(WEIR_F32, CLASSES), &bias));
    WEIR_TRY(weir_linear(net->graph, *x, weights, bias, x));
    WEIR_TRY(weir_softmax(net->graph, *x, x));
    return weir_scope_pop(net->graph);
}

static weir_error *build(model *net, const weir_tensor *first_batch) {
    weir_tensor *x = NULL;
    WEIR_TRY(weir_graph_create(net->context, "classifier", &net->graph));
    WEIR_TRY(weir_graph_input(net->graph, "x", first_batch, &x));
    WEIR_TRY(weir_scope_push(net->graph, "features"));
    WEIR_TRY(conv_block(net, "block1", 16, &x));
    WEIR_TRY(conv_block(net, "block2", 32, &x));
    WEIR_TRY(weir_scope_pop(net->graph));
    WEIR_TRY(head(net, &x));
    WEIR_TRY(weir_graph_output(net->graph, "probabilities", x));
    return weir_graph_compile(net->graph, NULL);
}

static weir_error *run(weir_context *context, bool healthy, const char *job_path) {
    model net = {.context = context};
    weir_tensor *probabilities = NULL;
    for (int step = 0; step < STEPS; step++) {
        weir_meta meta = WEIR_META(WEIR_F32, BATCH, 1, 28, 28);
        if (step == 3 && !healthy)
            meta = WEIR_META(WEIR_F32, BATCH, 784); // the mistake
        weir_tensor *batch = NULL;
        WEIR_TRY(sample_tensor(context, meta, NULL, 100 + (unsigned)step, 1, &batch));
        if (step == 0)
            WEIR_TRY(build(&net, batch));
        if (step == 0 && job_path)
            WEIR_TRY(weir_graph_save(net.graph, job_path));
        WEIR_TRY(weir_graph_call(net.graph, &batch, 1, &probabilities, 1));
        weir_tensor_release(batch);

        float values[BATCH][CLASSES];
        WEIR_TRY(weir_tensor_read(probabilities, values, sizeof values));
        printf("step %d: image 0 is class 0 with probability %.3f\n", step, values[0][0]);
        fflush(stdout);
    }
    return NULL;
}

int main(int argc, char **argv) {
    weir_context_params params = {0};
    const char *job_path = NULL;
    bool healthy = false;
    sample_parse(argc, argv,
                 (sample_flag[]){
                     {"--trace", "record into the file named next", .value = &params.trace},
                     {"--save", "save the job as the file named next", .value = &job_path},
                     {"--healthy", "leave the mistake out", .on = &healthy},
                     {0},
                 });
    weir_context *context = NULL;
    weir_error *error = weir_context_create(&params, &context);
    int status = sample_exit(error ? error : run(context, healthy, job_path));
    int closing = sample_exit(weir_context_close(context));
    return status ? status : closing;
}
