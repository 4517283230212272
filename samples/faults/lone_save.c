// skipped-collective: only rank 0 saves, but the other ranks hold pieces that a save gathers.
#include "harness.h"

static weir_error *run(weir_context *context, int32_t rank, bool healthy) {
    model net;
    WEIR_TRY(model_compile(context, (model_settings){0}, &net));
    for (int step = 0; step < STEPS; step++) {
        WEIR_TRY(weir_graph_call(net.graph, &net.batch, 1, &net.loss, 1));
        bool saves = healthy || rank == 0; // the mistake
        if (step == 2 && saves)
            WEIR_TRY(weir_checkpoint_save(net.graph, "lone_save.safetensors"));
    }
    return NULL;
}

int main(int argc, char **argv) {
    return fault_main(argc, argv, (weir_context_params){.ranks = 3}, run);
}
