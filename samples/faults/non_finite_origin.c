// non-finite-origin: each rank divides its summed loss by its own count of valid tokens, and at
// step 3 rank 1 has none. The sum over the ranks spreads the NaN. It needs --trace.
#include "harness.h"

static weir_error *run(weir_context *context, int32_t rank, bool healthy) {
    const weir_distribution terms = {.sbp = {{WEIR_PARTIAL}}};
    weir_graph *graph = NULL;
    weir_tensor *losses = NULL, *valid = NULL, *mask = NULL, *sum = NULL, *count = NULL;
    weir_tensor *mean = NULL, *loss = NULL;
    WEIR_TRY(sample_tensor(context, WEIR_META(WEIR_F32, 4), NULL, (unsigned)rank, 1, &losses));
    WEIR_TRY(weir_tensor_create(context, WEIR_META(WEIR_F32, 4), NULL, &valid));
    WEIR_TRY(weir_graph_create(context, "loss", &graph));
    WEIR_TRY(weir_graph_input(graph, "mask", valid, &mask));
    WEIR_TRY(weir_mul(graph, losses, mask, &sum));
    WEIR_TRY(weir_reduce_sum(graph, sum, WEIR_LIST(0), &sum));
    WEIR_TRY(weir_reduce_sum(graph, mask, WEIR_LIST(0), &count));
    if (healthy) { // divide by the count of all the ranks
        WEIR_TRY(weir_to_global(graph, sum, &terms, &sum));
        WEIR_TRY(weir_to_global(graph, count, &terms, &count));
    }
    WEIR_TRY(weir_div(graph, sum, count, &mean));
    if (!healthy)
        WEIR_TRY(weir_to_global(graph, mean, &terms, &mean));
    WEIR_TRY(weir_to_global(graph, mean, &copied, &mean));
    WEIR_TRY(weir_graph_output(graph, "loss", mean));
    WEIR_TRY(weir_graph_compile(graph, NULL));

    for (int step = 0; step < STEPS; step++) {
        float tokens[4] = {rank == 1 && step == 3 ? 0 : 1};
        WEIR_TRY(weir_tensor_write(valid, tokens, sizeof tokens));
        WEIR_TRY(weir_graph_call(graph, &valid, 1, &loss, 1));
    }
    return NULL;
}

int main(int argc, char **argv) {
    return fault_main(argc, argv, (weir_context_params){.ranks = 2, .record = "stats"}, run);
}
