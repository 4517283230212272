// skipped-collective: rank 1 finds its batch of step 2 corrupt, and goes on to the next. The calls
// carry step numbers, so that is found at step 2 and not at the end of the run.
#include "harness.h"

static weir_error *run(weir_context *context, int32_t rank, bool healthy) {
    model net;
    WEIR_TRY(model_compile(context, (model_settings){0}, &net));
    for (int step = 0; step < STEPS; step++) {
        bool corrupt = rank == 1 && step == 2;
        if (corrupt && !healthy)
            continue; // the mistake
        if (corrupt) {
            float zeros[ROWS / 3][WIDTH] = {0};
            WEIR_TRY(weir_tensor_write(net.batch, zeros, sizeof zeros));
        }
        WEIR_TRY(weir_graph_call_step(net.graph, step, &net.batch, 1, &net.loss, 1));
    }
    return NULL;
}

int main(int argc, char **argv) {
    return fault_main(argc, argv, (weir_context_params){.ranks = 3}, run);
}
