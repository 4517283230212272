// dead-rank: at step 2 rank 1 is killed inside an op, with no chance to clean up. As threads, all
// the ranks die with it; under mpirun the others are left waiting.
#include <signal.h>

#include "harness.h"

static void be_killed(weir_context *context, int32_t rank, int64_t step) {
    (void)context;
    if (rank == 1 && step == 2)
        raise(SIGKILL); // as the kernel does when memory runs out
}

static weir_error *run(weir_context *context, int32_t rank, bool healthy) {
    (void)rank;
    model net;
    hooked_op decode = {healthy ? NULL : be_killed, context};
    WEIR_TRY(register_hooked_op("decode", &decode));
    WEIR_TRY(model_compile(context, (model_settings){.first_op = "decode"}, &net));
    return model_train(context, &net);
}

int main(int argc, char **argv) {
    return fault_main(argc, argv, (weir_context_params){.ranks = 3}, run);
}
