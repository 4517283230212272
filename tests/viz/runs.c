#include "tests/viz/runs.h"

#include <weir/weir.h>

#include "tests/support/test.h"

#define IMAGES WEIR_META(WEIR_F32, 16, 1, 28, 28)

static weir_tensor *zeros(weir_context *context, weir_meta meta) {
    weir_tensor *tensor = NULL;
    OK(weir_tensor_create(context, meta, NULL, &tensor));
    return tensor;
}

static weir_context *start(void) {
    weir_context *context = NULL;
    OK(weir_context_create(
        &(weir_context_params){.device = "reference", .trace = scratch_path("run.weir")},
        &context));
    return context;
}

static weir_graph *run_graph(weir_context *context, const char *name, int steps) {
    weir_graph *graph = NULL;
    weir_tensor *images = zeros(context, IMAGES), *x = NULL, *scores = NULL;
    OK(weir_graph_create(context, name, &graph));
    OK(weir_graph_input(graph, "image", images, &x));
    OK(weir_reshape(graph, x, WEIR_LIST(16, 784), &x));
    OK(weir_linear(graph, x, zeros(context, WEIR_META(WEIR_F32, 10, 784)), NULL, &x));
    OK(weir_relu(graph, x, &x));
    OK(weir_graph_output(graph, "scores", x));
    OK(weir_graph_compile(graph, NULL));
    for (int step = 0; step < steps; step++) {
        OK(weir_graph_call(graph, &images, 1, &scores, 1));
        OK(weir_context_wait(context));
    }
    return graph;
}

const char *record_run(int good_inputs, bool then_a_wrong_one) {
    weir_context *context = start();
    weir_graph *graph = run_graph(context, "classifier", good_inputs);
    weir_tensor *flat = zeros(context, WEIR_META(WEIR_F32, 16, 784)), *scores = NULL;
    if (then_a_wrong_one)
        FAILS(weir_graph_call(graph, &flat, 1, &scores, 1), WEIR_FINDING, "[16,784]");
    OK(weir_context_close(context));
    return scratch_path("run.weir");
}

const char *record_two_graphs(void) {
    weir_context *context = start();
    run_graph(context, "train", 2);
    run_graph(context, "evaluate", 1);
    OK(weir_context_close(context));
    return scratch_path("run.weir");
}

static weir_error *run_two_stages(weir_context *context, void *data) {
    (void)data;
    static const float values[4] = {0};
    weir_graph *graph = NULL;
    weir_tensor *batch = NULL, *x = NULL, *y = NULL;
    WEIR_TRY(weir_tensor_create_global(context, WEIR_META(WEIR_F32, 4),
                                       &(weir_distribution){WEIR_ON(0)}, values, &batch));
    WEIR_TRY(weir_graph_create(context, "pipeline", &graph));
    WEIR_TRY(weir_graph_input(graph, "x", batch, &x));
    WEIR_TRY(weir_to_global(graph, x, &(weir_distribution){WEIR_ON(1)}, &x));
    WEIR_TRY(weir_relu(graph, x, &x));
    WEIR_TRY(weir_graph_output(graph, "y", x));
    WEIR_TRY(weir_graph_compile(graph,
                                &(weir_graph_options){.no_check = true, .queue_everywhere = true}));
    for (int step = 0; step < 200; step++)
        WEIR_TRY(weir_graph_call(graph, &batch, 1, &y, 1));
    return NULL;
}

const char *record_deadlock(void) {
    weir_context_params params = {
        .device = "reference", .trace = scratch_path("run.weir"), .ranks = 2};
    FAILS(weir_launch(&params, run_two_stages, NULL), WEIR_FINDING, "128");
    return params.trace;
}
