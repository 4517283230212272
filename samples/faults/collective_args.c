// collective-args: the ranks sum a metric, which rank 2 keeps in double precision.
#include "harness.h"

static weir_error *run(weir_context *context, int32_t rank, bool healthy) {
    weir_meta meta = WEIR_META(WEIR_F32, 8);
    if (rank == 2 && !healthy)
        meta.dtype = WEIR_F64; // the mistake
    weir_tensor *own = NULL, *metric = NULL;
    WEIR_TRY(weir_tensor_create(context, meta, NULL, &own));
    WEIR_TRY(weir_tensor_to_global(context, own, meta,
                                   &(weir_distribution){.sbp = {{WEIR_PARTIAL}}}, &metric));
    double sums[8];
    return weir_tensor_gather(metric, sums, weir_meta_bytes(&meta));
}

int main(int argc, char **argv) {
    return fault_main(argc, argv, (weir_context_params){.ranks = 3}, run);
}
