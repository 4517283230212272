// uneven-input: five batches are dealt out to two ranks, so rank 1 has one fewer.
#include "harness.h"

static weir_error *run(weir_context *context, int32_t rank, bool healthy) {
    model net;
    WEIR_TRY(model_compile(context, (model_settings){0}, &net));
    int batches = healthy ? 4 : 5; // the mistake: the odd batch is not dropped
    for (int batch = rank; batch < batches; batch += 2)
        WEIR_TRY(weir_graph_call_step(net.graph, batch / 2, &net.batch, 1, &net.loss, 1));
    return NULL;
}

int main(int argc, char **argv) {
    return fault_main(argc, argv, (weir_context_params){.ranks = 2}, run);
}
