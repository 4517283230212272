// plan-memory: four ranks with 20 MiB each hold 4 MiB of `x`. One op needs it whole, so the planner
// adds a gather.
#include "harness.h"

static weir_error *run(weir_context *context, int32_t rank, bool healthy) {
    (void)rank;
    weir_graph *graph = NULL;
    weir_tensor *batch = NULL, *x = NULL, *y = NULL;
    WEIR_TRY(weir_tensor_create_global(context, WEIR_META(WEIR_F32, 2048, 2048), &by_rows, NULL,
                                       &batch));
    WEIR_TRY(weir_graph_create(context, "net", &graph));
    WEIR_TRY(weir_graph_input(graph, "x", batch, &x));
    // The mistake: flattened, it has no axis left to split that the softmax does not run along.
    if (!healthy)
        WEIR_TRY(weir_reshape(graph, x, WEIR_LIST(-1), &x));
    WEIR_TRY(weir_softmax(graph, x, &x));
    WEIR_TRY(weir_reduce_sum(graph, x, WEIR_LIST(0), &x));
    WEIR_TRY(weir_graph_output(graph, "y", x));
    WEIR_TRY(weir_graph_compile(graph, &(weir_graph_options){.memory_limit = 20 << 20}));
    return weir_graph_call(graph, &batch, 1, &y, 1);
}

int main(int argc, char **argv) {
    return fault_main(argc, argv, (weir_context_params){.ranks = 4}, run);
}
