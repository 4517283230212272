// collective-order: at step 1, rank 2 trains the discriminator before the generator.
#include "harness.h"

static weir_error *run(weir_context *context, int32_t rank, bool healthy) {
    model generator, critic;
    WEIR_TRY(model_compile(context, (model_settings){.name = "generator"}, &generator));
    WEIR_TRY(model_compile(context, (model_settings){.name = "discriminator"}, &critic));
    for (int step = 0; step < STEPS; step++) {
        bool critic_first = !healthy && rank == 2 && step == 1; // the mistake
        if (critic_first)
            WEIR_TRY(weir_graph_call(critic.graph, &critic.batch, 1, &critic.loss, 1));
        WEIR_TRY(weir_graph_call(generator.graph, &generator.batch, 1, &generator.loss, 1));
        if (!critic_first)
            WEIR_TRY(weir_graph_call(critic.graph, &critic.batch, 1, &critic.loss, 1));
    }
    return NULL;
}

int main(int argc, char **argv) {
    return fault_main(argc, argv, (weir_context_params){.ranks = 3}, run);
}
