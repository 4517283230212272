// input-meta-drift: 22 samples in batches of 6, so the fourth batch is short.
#include "harness.h"

static weir_error *run(weir_context *context, int32_t rank, bool healthy) {
    const weir_distribution loader = {WEIR_ON(0)};
    weir_graph *graph = NULL;
    weir_tensor *batch = NULL, *x = NULL, *y = NULL;
    WEIR_TRY(sample_tensor(context, WEIR_META(WEIR_F32, ROWS, WIDTH), &loader, 0, 1, &batch));
    WEIR_TRY(weir_graph_create(context, "net", &graph));
    WEIR_TRY(weir_graph_input(graph, "x", batch, &x));
    WEIR_TRY(weir_to_global(graph, x, &by_rows, &x));
    WEIR_TRY(weir_relu(graph, x, &x));
    WEIR_TRY(weir_graph_output(graph, "y", x));
    WEIR_TRY(weir_graph_compile(graph, NULL));

    int fewest_rows = healthy ? ROWS : 1; // the mistake: the short batch is not dropped
    for (int left = 22; left >= fewest_rows; left -= ROWS) {
        weir_meta meta = WEIR_META(WEIR_F32, left < ROWS ? left : ROWS, WIDTH);
        WEIR_TRY(sample_tensor(context, meta, &loader, (unsigned)left, 1, &batch));
        WEIR_TRY(weir_graph_call(graph, &(weir_tensor *){rank == 0 ? batch : NULL}, 1, &y, 1));
    }
    return NULL;
}

int main(int argc, char **argv) {
    return fault_main(argc, argv, (weir_context_params){.ranks = 2}, run);
}
