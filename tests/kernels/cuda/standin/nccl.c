// NCCL, among the threads of one process, with non-blocking communicators. A group's operations are
// one piece of work, which ends when each has found its partners at the heads of their streams.
#include <nccl.h>
#include <stdlib.h>
#include <string.h>

#include "core/job/piece.h"
#include "tests/kernels/cuda/standin/gpu.h"

#define MOST_MEMBERS 16
#define MOST_GROUPED 512
#define ALL (-1) // the peer of an all-reduce

typedef struct group group;

typedef struct clique {
    int32_t size, joined, left;
    bool has_duplicate;
    ncclComm_t members[MOST_MEMBERS];
} clique;

struct ncclComm {
    clique *clique;
    int32_t rank, references;
    int gpu;
    ncclResult_t state;
    bool initializing, finalized, aborted;
    group *pending; // ended but not yet on its stream
    group *at_head; // of its stream
};

typedef struct {
    const void *from;
    void *to;
    size_t count;
    weir_dtype dtype;
    int peer;
    bool done;
} operation;

struct group {
    standin_work work;
    ncclComm_t comm;
    cudaStream_t stream;
    bool fails;
    int32_t count;
    operation operations[];
};

static _Thread_local group *open_group;

const char *ncclGetErrorString(ncclResult_t result) {
    return result == ncclRemoteError          ? "remote process exited or there was a network error"
           : result == ncclInvalidUsage       ? "invalid usage"
           : result == ncclUnhandledCudaError ? "unhandled cuda error"
           : result == ncclSystemError        ? "unhandled system error"
                                              : "invalid argument";
}

const char *ncclGetLastError(ncclComm_t comm) {
    (void)comm;
    return "";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId) {
    STANDIN_CALL;
    if (planted)
        return ncclSystemError;
    // The id keeps the clique alive, for a leak checker too, until a member joins.
    static clique *newest[MOST_GROUPED];
    static size_t count;
    clique **kept = &newest[count++ % MOST_GROUPED];
    *kept = standin_new(sizeof(clique));
    *uniqueId = (ncclUniqueId){0};
    memcpy(uniqueId, kept, sizeof(clique *));
    return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank,
                                    ncclConfig_t *config) {
    STANDIN_CALL;
    clique *all = NULL;
    memcpy(&all, &commId, sizeof(clique *));
    if (config->size != sizeof *config || config->blocking != 0)
        standin_misuse("a blocking communicator could hang for good");
    if (!all || nranks > MOST_MEMBERS || rank < 0 || rank >= nranks || all->members[rank] ||
        (all->size && all->size != nranks))
        return ncclInvalidArgument;
    if (planted)
        return ncclSystemError;
    *comm = standin_new(sizeof **comm);
    **comm = (struct ncclComm){all, rank, 1, standin_current_gpu(), ncclInProgress, true};
    for (int32_t i = 0; i < nranks; i++)
        all->has_duplicate |= all->members[i] && all->members[i]->gpu == (*comm)->gpu;
    all->size = nranks;
    all->members[rank] = *comm;
    all->joined++;
    return ncclInProgress;
}

static void release_comm(ncclComm_t comm) {
    if (--comm->references > 0)
        return;
    clique *all = comm->clique;
    all->members[comm->rank] = NULL;
    if (++all->left == all->size)
        free(all);
    free(comm);
}

// An operation gets on its stream only when a poll happens to say so.
ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError) {
    STANDIN_CALL;
    const clique *all = comm->clique;
    if (comm->state == ncclInProgress && standin_draw(2) && all->joined == all->size) {
        comm->state = comm->initializing && all->has_duplicate ? ncclInvalidUsage : ncclSuccess;
        comm->initializing = false;
        if (comm->pending && standin_enqueue(comm->pending->stream, &comm->pending->work))
            comm->state = ncclUnhandledCudaError;
        comm->pending = NULL;
    }
    *asyncError = comm->state;
    return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
    STANDIN_CALL;
    if (comm->state != ncclSuccess || comm->finalized)
        return ncclInvalidUsage;
    comm->finalized = true;
    return comm->state = ncclInProgress;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    STANDIN_CALL;
    if (!comm->finalized || comm->state != ncclSuccess || comm->references > 1)
        standin_misuse("a communicator is destroyed before it is quiet");
    release_comm(comm);
    return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    STANDIN_CALL;
    comm->aborted = true;
    comm->at_head = NULL;
    if (comm->pending) {
        comm->pending->work.references++;
        standin_release(&comm->pending->work);
    }
    release_comm(comm);
    return ncclSuccess;
}

// A member's first unfinished operation with that peer that sends, or that does not.
static operation *first_open(const clique *all, int member, int peer, bool sends) {
    group *head = all->members[member] ? all->members[member]->at_head : NULL;
    for (int32_t i = 0; head && i < head->count; i++) {
        operation *each = &head->operations[i];
        if (!each->done && each->peer == peer && (peer == ALL || (each->from != NULL) == sends))
            return each;
    }
    return NULL;
}

static void need_alike(const operation *a, const operation *b) {
    if (a->count != b->count || a->dtype != b->dtype)
        standin_misuse("operations of %zu and %zu elements, or of two types, are matched", a->count,
                       b->count);
}

// The sum goes down the ranks, so that nothing can count on the order in which the host adds.
static bool reduce(const clique *all) {
    operation *parts[MOST_MEMBERS] = {0};
    int32_t size = all->size;
    for (int32_t i = 0; i < size; i++)
        if (!(parts[i] = first_open(all, i, ALL, false)))
            return false;
    if (size < 1)
        return false;
    size_t bytes = parts[0]->count * weir_dtype_size(parts[0]->dtype);
    void *sum = standin_new(bytes);
    for (int32_t i = size - 1; i >= 0; i--) {
        need_alike(parts[0], parts[i]);
        weir_add_elements(parts[i]->dtype, sum, parts[i]->from, (int64_t)parts[i]->count);
    }
    for (int32_t i = 0; i < size; i++) {
        memcpy(parts[i]->to, sum, bytes);
        parts[i]->done = true;
    }
    free(sum);
    return true;
}

static bool deliver(const clique *all, int sender, int receiver) {
    operation *send = first_open(all, sender, receiver, true),
              *receive = first_open(all, receiver, sender, false);
    if (!send || !receive)
        return false;
    need_alike(send, receive);
    memcpy(receive->to, send->from, send->count * weir_dtype_size(send->dtype));
    return send->done = receive->done = true;
}

// One that fails, or whose partner has gone, waits until its own communicator is aborted.
static bool run(standin_work *work) {
    group *own = (group *)work;
    ncclComm_t comm = own->comm;
    if (own->fails && !comm->aborted)
        comm->state = ncclRemoteError;
    if (own->fails || comm->aborted)
        return comm->aborted;
    comm->at_head = own;
    bool finished = true;
    for (operation *each = own->operations; each < own->operations + own->count; each++)
        if (!each->done && !(each->peer == ALL ? reduce(comm->clique)
                             : each->from      ? deliver(comm->clique, comm->rank, each->peer)
                                               : deliver(comm->clique, each->peer, comm->rank)))
            finished = false;
    comm->at_head = finished ? NULL : own;
    return finished;
}

static void release_group(standin_work *work) {
    ncclComm_t comm = ((group *)work)->comm;
    comm->at_head = comm->at_head == (group *)work ? NULL : comm->at_head;
    release_comm(comm);
}

// The header declares these two without prototypes.
ncclResult_t ncclGroupStart(void); // NOLINT(readability-redundant-declaration)
ncclResult_t ncclGroupEnd(void);   // NOLINT(readability-redundant-declaration)

ncclResult_t ncclGroupStart(void) {
    STANDIN_CALL;
    if (open_group)
        standin_misuse("a group was not ended");
    open_group = standin_new(sizeof(group) + MOST_GROUPED * sizeof(operation));
    return ncclSuccess;
}

static ncclResult_t add(operation added, ncclDataType_t type, ncclComm_t comm, cudaStream_t stream,
                        bool fails) {
    static const weir_dtype dtypes[ncclNumTypes] = {
        [ncclFloat32] = WEIR_F32,   [ncclFloat64] = WEIR_F64, [ncclFloat16] = WEIR_F16,
        [ncclBfloat16] = WEIR_BF16, [ncclInt64] = WEIR_I64,   [ncclInt32] = WEIR_I32,
        [ncclUint8] = WEIR_U8,
    };
    group *own = open_group;
    if (!own || own->count == MOST_GROUPED ||
        (own->count > 0 && (own->comm != comm || own->stream != stream)))
        standin_misuse("the stand-in takes groups of one communicator and one stream");
    if (standin_is_capturing(stream))
        standin_misuse("NCCL is captured, which all the ranks would have to do alike");
    if (comm->state != ncclSuccess || comm->finalized)
        return ncclInvalidUsage;
    added.dtype = dtypes[type];
    if (!added.dtype || added.peer >= comm->clique->size || added.peer == comm->rank ||
        comm->gpu != standin_current_gpu())
        return ncclInvalidArgument;
    size_t bytes = added.count * weir_dtype_size(added.dtype);
    standin_need_on_gpu(added.from, added.from ? bytes : 0, comm->gpu, "what NCCL sends");
    standin_need_on_gpu(added.to, added.to ? bytes : 0, comm->gpu, "what NCCL receives");
    own->comm = comm;
    own->stream = stream;
    own->fails |= fails;
    own->operations[own->count++] = added;
    return ncclSuccess;
}

ncclResult_t ncclSend(const void *sendbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
    STANDIN_CALL;
    return peer < 0 ? ncclInvalidArgument
                    : add((operation){sendbuff, NULL, count, .peer = peer}, datatype, comm, stream,
                          planted);
}

ncclResult_t ncclRecv(void *recvbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
    STANDIN_CALL;
    return peer < 0 ? ncclInvalidArgument
                    : add((operation){NULL, recvbuff, count, .peer = peer}, datatype, comm, stream,
                          planted);
}

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
    STANDIN_CALL;
    if (op != ncclSum)
        standin_misuse("only sums have a stand-in");
    return add((operation){sendbuff, recvbuff, count, .peer = ALL}, datatype, comm, stream,
               planted);
}

ncclResult_t ncclGroupEnd(void) {
    STANDIN_CALL;
    group *own = open_group;
    open_group = NULL;
    if (!own || own->count == 0) {
        free(own);
        return own ? ncclSuccess : ncclInvalidUsage;
    }
    own->work = (standin_work){run, release_group};
    own->comm->references++;
    own->comm->pending = own;
    return own->comm->state = ncclInProgress;
}
