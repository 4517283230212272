// plan-divergence: rank 1 has a stale setting, and builds one layer more than the others.
#include <stdio.h>

#include "harness.h"

static weir_error *run(weir_context *context, int32_t rank, bool healthy) {
    int32_t depth = rank == 1 && !healthy ? 3 : 2; // the mistake
    char words[64];
    snprintf(words, sizeof words, "width=%d depth=%d", WIDTH, depth);
    model net;
    WEIR_TRY(model_compile(
        context, (model_settings){.extra_layers = depth - 1, .options.settings = words}, &net));
    return weir_graph_call(net.graph, &net.batch, 1, &net.loss, 1);
}

int main(int argc, char **argv) {
    return fault_main(argc, argv, (weir_context_params){.ranks = 3}, run);
}
