#include <stdlib.h>

#include "core/base/arena.h"
#include "core/base/module.h"
#include "core/comm/comm.h"

bool weir_under_launcher(void) {
    // Open MPI; MPICH and its kin; a step of srun, as opposed to a batch script.
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (int32_t i = 0; i < WEIR_LENGTH(sizes); i++) {
        const char *size = getenv(sizes[i]);
        if (size)
            return strtol(size, NULL, 10) > 1;
    }
    return false;
}

weir_error *weir_mpi_comm(weir_comm **out) {
    const void *symbol = NULL;
    WEIR_TRY(weir_wrap(weir_module_load("mpi", "core/comm", WEIR_TRANSPORT_SYMBOL, &symbol),
                       "this process is one of an MPI job"));
    const weir_transport *transport = symbol;
    if (transport->abi != WEIR_COMM_ABI)
        return weir_fail(WEIR_UNSUPPORTED,
                         "the mpi module has interface %d and this Weir needs %d: rebuild it",
                         transport->abi, WEIR_COMM_ABI);
    return transport->open(out);
}
