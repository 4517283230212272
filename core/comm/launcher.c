#include <stdio.h>
#include <stdlib.h>

#include "core/base/arena.h"
#include "core/base/module.h"
#include "core/comm/comm.h"

// The environment variables that a launcher sets.
typedef struct {
    const char *size, *rank;
} launcher;

static int32_t number_in(const char *variable) {
    const char *text = getenv(variable);
    return text ? (int32_t)strtol(text, NULL, 10) : 0;
}

// NULL unless this process is one of several.
static const launcher *find_launcher(void) {
    // Open MPI; MPICH and its kin; a step of srun, as opposed to a batch script.
    static const launcher known[] = {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
                                     {"PMI_SIZE", "PMI_RANK"},
                                     {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}};
    for (const launcher *each = known; each < known + WEIR_LENGTH(known); each++)
        if (getenv(each->size))
            return number_in(each->size) > 1 ? each : NULL;
    return NULL;
}

bool weir_under_launcher(void) {
    return find_launcher() != NULL;
}

int32_t weir_launcher_rank(void) {
    const launcher *found = find_launcher();
    return found ? number_in(found->rank) : 0;
}

void weir_comm_abandon(weir_comm *comm, const weir_error *reason) {
    if (comm->own_process)
        fprintf(stderr, "weir: rank %d cannot start, and aborts the job: %s\n", comm->rank,
                weir_error_message(reason));
    comm->close(comm, false);
}

// Under another MPI's launcher, MPI starts each process as a job of its own, and says nothing.
static weir_error *require_company(weir_comm *comm) {
    const launcher *found = find_launcher();
    if (!found || comm->size > 1)
        return NULL;
    comm->close(comm, true);
    return weir_fail(WEIR_UNSUPPORTED,
                     "%s says that %d processes were started, but MPI sees only this one: the mpi "
                     "module is for another MPI than the launcher's (weir-build-mpi rebuilds it), "
                     "or srun needs another --mpi",
                     found->size, number_in(found->size));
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
    WEIR_TRY(transport->open(out));
    return require_company(*out);
}
