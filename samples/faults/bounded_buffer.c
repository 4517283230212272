// bounded-buffer: every rank queues every input and output, even one that it holds no piece of.
// Nothing pops such a queue, so the 129th call would block.
#include "harness.h"

static weir_error *run(weir_context *context, int32_t rank, bool healthy) {
    (void)rank;
    weir_graph *graph = NULL;
    weir_tensor *batch = NULL, *x = NULL, *y = NULL;
    WEIR_TRY(sample_tensor(context, WEIR_META(WEIR_F32, ROWS, WIDTH),
                           &(weir_distribution){WEIR_ON(0)}, 0, 1, &batch));
    WEIR_TRY(weir_graph_create(context, "net", &graph));
    WEIR_TRY(weir_graph_input(graph, "x", batch, &x));
    WEIR_TRY(weir_to_global(graph, x, &by_rows, &x));
    WEIR_TRY(weir_graph_output(graph, "y", x));
    weir_graph_options options = {.queue_everywhere = !healthy}; // the mistake
    WEIR_TRY(weir_graph_compile(graph, &options));
    for (int step = 0; step < 200; step++)
        WEIR_TRY(weir_graph_call(graph, &batch, 1, &y, 1));
    return NULL;
}

int main(int argc, char **argv) {
    return fault_main(argc, argv, (weir_context_params){.ranks = 2}, run);
}
