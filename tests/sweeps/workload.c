#include "tests/sweeps/workload.h"

static const float numbers[] = {0.5F, -1, 0.25F, 2, 1, -0.75F, 1.5F, 0.125F};

// The first layer is on rank 0 and the second on both, so there are transfers and collectives.
static weir_error *build(weir_context *context, weir_graph *graph, weir_tensor *batch) {
    const weir_distribution rows = {.sbp = {{WEIR_SPLIT(0)}}}, all = {0};
    weir_tensor *x, *y, *weights, *loss;
    WEIR_TRY(weir_graph_input(graph, "x", batch, &x));
    WEIR_TRY(weir_relu(graph, x, &x));
    WEIR_TRY(weir_to_global(graph, x, &rows, &x));
    WEIR_TRY(weir_scope_push(graph, "head"));
    WEIR_TRY(
        weir_tensor_create_global(context, WEIR_META(WEIR_F32, 2, 2), &all, numbers, &weights));
    WEIR_TRY(weir_graph_variable(graph, "weights", weights, &weights));
    WEIR_TRY(weir_linear(graph, x, weights, NULL, &y));
    WEIR_TRY(weir_scope_pop(graph));
    WEIR_TRY(weir_mse(graph, y, x, &loss));
    WEIR_TRY(
        weir_graph_minimize(graph, loss, &(weir_optimizer){.learning_rate = 0.1, .momentum = 0.9}));
    WEIR_TRY(weir_graph_output(graph, "loss", loss));
    return weir_graph_compile(graph, &(weir_graph_options){.micro_batches = 2});
}

static weir_error *rank_main(weir_context *context, void *data) {
    workload *work = data;
    weir_graph *graph;
    weir_tensor *batch, *loss = NULL;
    WEIR_TRY(weir_tensor_create_global(context, WEIR_META(WEIR_F32, 4, 2),
                                       &(weir_distribution){WEIR_ON(0)}, numbers, &batch));
    WEIR_TRY(weir_graph_create(context, "train", &graph));
    WEIR_TRY(build(context, graph, batch));
    for (int32_t step = 0; step < WORKLOAD_STEPS; step++) {
        WEIR_TRY(weir_graph_call(graph, &batch, 1, &loss, 1));
        WEIR_TRY(weir_tensor_gather(loss, weir_context_rank(context) ? NULL : &work->losses[step],
                                    sizeof(float)));
    }
    return weir_checkpoint_save(graph, work->checkpoint);
}

weir_error *run_workload(workload *work) {
    return weir_launch(&(weir_context_params){"reference", work->trace, .threads = 1, .ranks = 2,
                                              .stall_after = -1, .record = "values"},
                       rank_main, work);
}
