// replica-divergence: rank 2 draws its copy of the weights from a seed of its own. Nothing fails,
// and the loss still falls. It needs --trace.
#include "harness.h"

static weir_error *run(weir_context *context, int32_t rank, bool healthy) {
    unsigned seed = rank == 2 && !healthy ? 7 : 0; // the mistake
    model net;
    WEIR_TRY(model_compile(context, (model_settings){.seed = seed}, &net));
    return model_train(context, &net);
}

int main(int argc, char **argv) {
    return fault_main(argc, argv, (weir_context_params){.ranks = 3, .record = "stats"}, run);
}
