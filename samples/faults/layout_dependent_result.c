// layout-dependent-result: the mean of the ranks' mean losses is not the mean loss, since they have
// different numbers of tokens. Record a run with WEIR_RANKS=1 and one with WEIR_RANKS=2, and give
// both to `weir diff`.
#include "harness.h"

static weir_error *run(weir_context *context, int32_t rank, bool healthy) {
    (void)rank;
    weir_meta meta = WEIR_META(WEIR_F32, 6);
    weir_graph *graph = NULL;
    weir_tensor *given[2], *losses = NULL, *mask = NULL, *mean = NULL, *loss = NULL;
    WEIR_TRY(
        weir_tensor_create_global(context, meta, &by_rows, (float[]){4, 0, 0, 0, 0, 0}, &given[0]));
    WEIR_TRY(
        weir_tensor_create_global(context, meta, &by_rows, (float[]){1, 0, 0, 1, 1, 1}, &given[1]));
    WEIR_TRY(weir_graph_create(context, "loss", &graph));
    WEIR_TRY(weir_graph_input(graph, "losses", given[0], &losses));
    WEIR_TRY(weir_graph_input(graph, "mask", given[1], &mask));
    if (!healthy) { // the mistake: each rank takes the mean of its own piece
        WEIR_TRY(weir_to_local(graph, losses, &losses));
        WEIR_TRY(weir_to_local(graph, mask, &mask));
    }
    WEIR_TRY(weir_reduce_sum(graph, losses, WEIR_LIST(0), &losses));
    WEIR_TRY(weir_reduce_sum(graph, mask, WEIR_LIST(0), &mask));
    WEIR_TRY(weir_div(graph, losses, mask, &mean));
    if (!healthy) {
        weir_attr share = WEIR_REAL("factor", 1.0 / weir_context_rank_count(context));
        WEIR_TRY(weir_apply(graph, &(weir_application){"scale", &mean, 1, &share, 1}, &mean, 1));
        WEIR_TRY(weir_to_global(graph, mean, &(weir_distribution){.sbp = {{WEIR_PARTIAL}}}, &mean));
    }
    WEIR_TRY(weir_graph_output(graph, "loss", mean));
    WEIR_TRY(weir_graph_compile(graph, NULL));
    return weir_graph_call(graph, given, 2, &loss, 1);
}

int main(int argc, char **argv) {
    return fault_main(argc, argv, (weir_context_params){.record = "values"}, run);
}
