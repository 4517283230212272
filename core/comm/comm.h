// How one rank reaches the others, whether they are threads or MPI processes.
//
// A transport moves bytes between pairs of ranks and nothing more. Collectives are built on it in
// the runtime, so they add in the same order, and can be interrupted, on every transport.
#ifndef WEIR_CORE_COMM_COMM_H
#define WEIR_CORE_COMM_COMM_H

#include "core/base/error.h"
#include "core/comm/mailbox.h"

#define WEIR_COMM_ABI 1
#define WEIR_MAX_MESSAGE ((size_t)1 << 30)

// One end of a message. Ends match by peer and channel, in the order posted, and have equal sizes.
typedef struct weir_message {
    int32_t peer, channel;
    bool sending;
    void *data;
    size_t bytes; // at most WEIR_MAX_MESSAGE

    // The transport's own, during an exchange:
    struct weir_message *next;
    void *batch;
    _Alignas(8) char request[8];
} weir_message;

typedef struct weir_comm weir_comm;

// Any thread may call these, also at the same time.
struct weir_comm {
    int32_t rank, size;
    int32_t local_rank, local_size; // among the ranks on this machine
    bool own_process;               // each rank is a process
    int32_t channels;               // how many there are
    weir_mailbox inbox;

    // Posts all the ends and returns when all are complete. After any return, errors included,
    // the transport is done with their memory.
    weir_error *(*exchange)(weir_comm *comm, weir_message *ends, int32_t count);
    // From now on this rank's exchanges do not wait: they fail with WEIR_CANCELLED. Letters still
    // travel.
    void (*interrupt)(weir_comm *comm);
    // Takes the letter over and delivers it to letter->to, after earlier ones. It does not wait.
    void (*post)(weir_comm *comm, weir_letter *letter);
    // A process waits for the others to close. With `clean` false it aborts the MPI job instead.
    void (*close)(weir_comm *comm, bool clean);
};

// Fills `out` with the comms of `size` ranks of this process. Each must be closed.
WEIR_MUST_USE weir_error *weir_thread_comms(int32_t size, weir_comm **out);

// Closes the comm of a rank that could not start. Since that aborts an MPI job, a process prints
// the reason first.
void weir_comm_abandon(weir_comm *comm, const weir_error *reason);

// What weir-mpi.so exports.
typedef struct {
    int32_t abi;
    weir_error *(*open)(weir_comm **out);
} weir_transport;

#define WEIR_TRANSPORT_SYMBOL "weir_transport_module"

// Whether mpirun or srun started this process as one of several.
bool weir_under_launcher(void);
// This process's rank as the launcher gave it, known before MPI starts; 0 without a launcher.
int32_t weir_launcher_rank(void);
WEIR_MUST_USE weir_error *weir_mpi_comm(weir_comm **out);

#endif
