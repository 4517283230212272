#include "kernels/cuda/boxing.h"

#include <nccl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"

// A call that is still in progress after this long is setting something up, so the thread naps.
#define EAGER_POLLING WEIR_MILLISECOND
// A rank that is done waits this long for its last messages to leave.
#define FINALIZING (10 * WEIR_SECOND)

typedef struct weir_cuda_circle {
    weir_cuda_device *device;
    ncclComm_t comm;
    const atomic_bool *stop;
    weir_cuda_queue *queue; // that uses it, and then `next` is that queue's next
    struct weir_cuda_circle *next;
    int32_t member_count;
    int32_t members[];
} circle;

static weir_error *status_of(ncclResult_t result, const circle *own, const char *call) {
    if (result == ncclSuccess || result == ncclInProgress)
        return NULL;
    const char *detail = ncclGetLastError(own ? own->comm : NULL);
    return weir_fail(WEIR_DEVICE, "%s failed: %s%s%.*s", call, ncclGetErrorString(result),
                     *detail ? ": " : "", (int)strcspn(detail, "\n"), detail);
}

#define NCCL(own, call, ...) status_of(call(__VA_ARGS__), (own), #call)

// Returns once the communicator has done what it was last asked to, which for an operation is to
// put it on its stream.
static weir_error *settle(const circle *own, const char *call, int64_t deadline) {
    for (int64_t began = weir_now();;) {
        ncclResult_t state = ncclSuccess;
        WEIR_TRY(NCCL(own, ncclCommGetAsyncError, own->comm, &state));
        if (state != ncclInProgress)
            return status_of(state, own, call);
        if (atomic_load(own->stop) || weir_now() > deadline)
            return weir_fail(WEIR_CANCELLED, "the run was stopped during %s", call);
        if (weir_now() - began < EAGER_POLLING)
            sched_yield();
        else
            weir_sleep(EAGER_POLLING);
    }
}

weir_error *weir_cuda_check_circles(const weir_cuda_queue *queue) {
    for (const circle *each = queue->circles; each; each = each->next) {
        ncclResult_t state = ncclSuccess;
        WEIR_TRY(NCCL(each, ncclCommGetAsyncError, each->comm, &state));
        WEIR_TRY(status_of(state, each, "an NCCL operation"));
    }
    return NULL;
}

static weir_error *introduce(weir_device *base, bool invites, weir_introduction *out) {
    const weir_cuda_device *device = (const weir_cuda_device *)base;
    ncclUniqueId id;
    _Static_assert(sizeof id == sizeof out->invitation, "an invitation is NCCL's unique id");
    memcpy(out->device, device->uuid, sizeof out->device);
    if (!invites)
        return NULL;
    WEIR_TRY(weir_cuda_enter(device));
    WEIR_TRY(NCCL(NULL, ncclGetUniqueId, &id));
    memcpy(out->invitation, &id, sizeof id);
    return NULL;
}

static int compare_ranks(const void *a, const void *b) {
    return (*(const int32_t *)a > *(const int32_t *)b) -
           (*(const int32_t *)a < *(const int32_t *)b);
}

// NCCL numbers the members from 0. It refuses the -1 of a rank that is not one.
static int member_of(const circle *own, int32_t rank) {
    const int32_t *found =
        bsearch(&rank, own->members, (size_t)own->member_count, sizeof rank, compare_ranks);
    return found ? (int)(found - own->members) : -1;
}

static void disconnect(weir_circle *handle, bool abandon) {
    circle *own = (circle *)handle;
    cudaSetDevice(own->device->ordinal);
    for (circle **link = own->queue ? &own->queue->circles : NULL; link && *link;
         link = &(*link)->next)
        if (*link == own) {
            *link = own->next;
            break;
        }
    weir_error *error = NULL;
    if (own->comm && !abandon) {
        error = NCCL(own, ncclCommFinalize, own->comm);
        error = error ? error : settle(own, "ncclCommFinalize", weir_now() + FINALIZING);
    }
    if (own->comm)
        (void)(abandon || error ? ncclCommAbort(own->comm) : ncclCommDestroy(own->comm));
    weir_error_free(error);
    free(own);
}

static weir_error *connect_devices(weir_device *base, const weir_introduction *first,
                                   weir_ids members, int32_t rank, const atomic_bool *stop,
                                   weir_circle **out) {
    WEIR_TRY(weir_cuda_enter((weir_cuda_device *)base));
    circle *own = calloc(1, sizeof *own + (size_t)members.count * sizeof *own->members);
    WEIR_NEED(own);
    *own = (circle){(weir_cuda_device *)base, .stop = stop, .member_count = members.count};
    memcpy(own->members, members.at, (size_t)members.count * sizeof *own->members);
    ncclUniqueId id;
    memcpy(&id, first->invitation, sizeof id);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    weir_error *error = NCCL(own, ncclCommInitRankConfig, &own->comm, members.count, id,
                             member_of(own, rank), &config);
    error = error ? error : settle(own, "ncclCommInitRankConfig", WEIR_FOREVER);
    if (error)
        disconnect((weir_circle *)own, true);
    else
        *out = (weir_circle *)own;
    return error;
}

static weir_error *start_group(weir_cuda_queue *queue, circle *own) {
    WEIR_TRY(weir_cuda_queue_enter(queue));
    if (!own->queue) {
        own->queue = queue;
        own->next = queue->circles;
        queue->circles = own;
    }
    return status_of(ncclGroupStart(), own, "ncclGroupStart");
}

// A group must be ended whatever became of its calls.
static weir_error *end_group(const circle *own, weir_error *error, const char *call) {
    WEIR_TRY(weir_first_error(error, status_of(ncclGroupEnd(), own, "ncclGroupEnd")));
    return settle(own, call, WEIR_FOREVER);
}

static weir_error *exchange(weir_queue *handle, weir_circle *among, const weir_message *ends,
                            int32_t count) {
    weir_cuda_queue *queue = (weir_cuda_queue *)handle;
    circle *own = (circle *)among;
    weir_error *error = NULL;
    WEIR_TRY(start_group(queue, own));
    for (const weir_message *end = ends; !error && end < ends + count; end++)
        error = end->sending ? NCCL(own, ncclSend, end->data, end->bytes, ncclUint8,
                                    member_of(own, end->peer), own->comm, queue->lane.stream)
                             : NCCL(own, ncclRecv, end->data, end->bytes, ncclUint8,
                                    member_of(own, end->peer), own->comm, queue->lane.stream);
    return end_group(own, error, "ncclSend or ncclRecv");
}

static weir_error *all_reduce(weir_queue *handle, weir_circle *among, const weir_view *inputs,
                              const weir_view *outputs, int32_t count) {
    static const ncclDataType_t types[] = {
        [WEIR_F32] = ncclFloat32,   [WEIR_F64] = ncclFloat64, [WEIR_F16] = ncclFloat16,
        [WEIR_BF16] = ncclBfloat16, [WEIR_I64] = ncclInt64,   [WEIR_I32] = ncclInt32,
        [WEIR_U8] = ncclUint8,      [WEIR_BOOL] = ncclUint8,
    };
    weir_cuda_queue *queue = (weir_cuda_queue *)handle;
    circle *own = (circle *)among;
    weir_error *error = NULL;
    WEIR_TRY(start_group(queue, own));
    for (int32_t i = 0; !error && i < count; i++) {
        const weir_meta *meta = outputs[i].header;
        if (weir_meta_elements(meta) > 0)
            error = NCCL(own, ncclAllReduce, inputs[i].data, outputs[i].data,
                         (size_t)weir_meta_elements(meta), types[meta->dtype], ncclSum, own->comm,
                         queue->lane.stream);
    }
    return end_group(own, error, "ncclAllReduce");
}

const weir_device_boxing weir_cuda_boxing = {
    weir_cuda_move_region, introduce, connect_devices, disconnect, exchange, all_reduce};
