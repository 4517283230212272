// illegal-layout: an op takes one tensor from rank 0 and another from rank 1.
#include "harness.h"

static weir_error *run(weir_context *context, int32_t rank, bool healthy) {
    (void)rank;
    const weir_distribution first = {WEIR_ON(0)}, second = {WEIR_ON(1)};
    weir_graph *graph = NULL;
    weir_tensor *w = NULL, *b = NULL, *sum = NULL, *y = NULL;
    WEIR_TRY(sample_tensor(context, WEIR_META(WEIR_F32, WIDTH, WIDTH), &first, 0, 1, &w));
    WEIR_TRY(sample_tensor(context, WEIR_META(WEIR_F32, WIDTH), &second, 1, 1, &b));
    WEIR_TRY(weir_graph_create(context, "net", &graph));
    WEIR_TRY(weir_graph_variable(graph, "w", w, &w));
    WEIR_TRY(weir_graph_variable(graph, "b", b, &b));
    if (healthy) // the mistake is to leave this out
        WEIR_TRY(weir_to_global(graph, b, &first, &b));
    WEIR_TRY(weir_add(graph, w, b, &sum));
    WEIR_TRY(weir_graph_output(graph, "y", sum));
    WEIR_TRY(weir_graph_compile(graph, NULL));
    return weir_graph_call(graph, NULL, 0, &y, 1);
}

int main(int argc, char **argv) {
    return fault_main(argc, argv, (weir_context_params){.ranks = 2}, run);
}
