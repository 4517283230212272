// stuck-rank: rank 1 keeps a lock after step 1, and waits for it for ever at step 2. The run hangs:
// use `weir diagnose` on its trace from another terminal, then end it with Ctrl-C.
#include <semaphore.h>

#include "harness.h"

static weir_error *run(weir_context *context, int32_t rank, bool healthy) {
    model net;
    sem_t loader_lock;
    sem_init(&loader_lock, 0, 1);
    WEIR_TRY(model_compile(context, (model_settings){0}, &net));
    for (int step = 0; step < STEPS; step++) {
        sem_wait(&loader_lock);
        bool leaves_early = rank == 1 && step == 1;
        if (healthy || !leaves_early) // the mistake
            sem_post(&loader_lock);
        WEIR_TRY(weir_graph_call(net.graph, &net.batch, 1, &net.loss, 1));
        WEIR_TRY(weir_context_wait(context));
    }
    return NULL;
}

int main(int argc, char **argv) {
    return fault_main(argc, argv, (weir_context_params){.ranks = 3}, run);
}
