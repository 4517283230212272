// straggler: at step 3 rank 2's `load` takes 2 s instead of 10 ms. With WEIR_STALL_AFTER=1 that is
// a stall, and since the op reports progress it is known to be slow and not stuck while the others
// still wait. Below the threshold it is a warning.
#include <time.h>

#include "harness.h"

static void read_records(weir_context *context, int32_t rank, int64_t step) {
    int records = rank == 2 && step == 3 ? 200 : 1; // the mistake: a cache is refilled in the step
    for (int i = 0; i < records; i++) {
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
        weir_context_progress(context, "reading records");
    }
}

static weir_error *run(weir_context *context, int32_t rank, bool healthy) {
    (void)rank;
    model net;
    hooked_op load = {healthy ? NULL : read_records, context};
    WEIR_TRY(register_hooked_op("load", &load));
    WEIR_TRY(model_compile(context, (model_settings){.first_op = "load"}, &net));
    return model_train(context, &net);
}

int main(int argc, char **argv) {
    return fault_main(argc, argv, (weir_context_params){.ranks = 3}, run);
}
