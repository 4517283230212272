#include "kernels/cuda/boxing.h"

#include <nccl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/thread.h"

// A call that is still in progress after this long is setting something up, so the thread naps.
#define EAGER_POLLING WEIR_MILLISECOND
// A rank that is done waits this long for its last messages to leave.
#define FINALIZING (10 * WEIR_SECOND)
#define GUARD_INTERVAL (10 * WEIR_MILLISECOND)

typedef struct weir_cuda_circle {
    weir_cuda_device *device;
    ncclComm_t comm;              // NULL once aborted
    const weir_cuda_queue *queue; // that uses it
    struct weir_cuda_circle *next;
    int32_t member_count;
    int32_t members[];
} circle;

static weir_error *status_of(ncclResult_t result, const circle *own, const char *call) {
    if (result == ncclSuccess || result == ncclInProgress)
        return NULL;
    if (result == ncclUnhandledCudaError)
        WEIR_TRY(weir_cuda_fault_behind(call));
    const char *detail = ncclGetLastError(own ? own->comm : NULL);
    return weir_fail(WEIR_DEVICE, "%s failed: %s%s%.*s", call, ncclGetErrorString(result),
                     *detail ? ": " : "", (int)strcspn(detail, "\n"), detail);
}

#define NCCL(own, call, ...) status_of(call(__VA_ARGS__), (own), #call)

static weir_error *stopped(const char *call) {
    return weir_fail(WEIR_CANCELLED, "the run was stopped during %s", call);
}

static weir_error *poll_locked(const circle *own, const char *call, bool *busy) {
    ncclResult_t state = ncclSuccess;
    if (!own->comm)
        return stopped(call);
    WEIR_TRY(NCCL(own, ncclCommGetAsyncError, own->comm, &state));
    *busy = state == ncclInProgress;
    return status_of(state, own, call);
}

// Returns once the communicator has done what it was last asked to, which for an operation is to
// put it on its stream.
static weir_error *settle(const circle *own, const char *call, int64_t deadline) {
    for (int64_t began = weir_now();;) {
        bool busy = false;
        pthread_mutex_lock(&own->device->circles.lock);
        weir_error *error = poll_locked(own, call, &busy);
        pthread_mutex_unlock(&own->device->circles.lock);
        if (error || !busy)
            return error;
        if (weir_now() > deadline)
            return stopped(call);
        if (weir_now() - began < EAGER_POLLING)
            sched_yield();
        else
            weir_sleep(EAGER_POLLING);
    }
}

weir_error *weir_cuda_check_circles(const weir_cuda_queue *queue) {
    weir_cuda_circles *all = &queue->device->circles;
    weir_error *error = NULL;
    bool busy = false;
    pthread_mutex_lock(&all->lock);
    for (const circle *each = all->first; each && !error; each = each->next)
        if (each->queue == queue)
            error = poll_locked(each, "an NCCL operation", &busy);
    pthread_mutex_unlock(&all->lock);
    return error;
}

// In one group, since an abort frees memory, which waits for any other communicator's stuck kernel.
static void abort_all(weir_cuda_device *device) {
    cudaSetDevice(device->ordinal);
    pthread_mutex_lock(&device->circles.lock);
    (void)ncclGroupStart();
    for (circle *each = device->circles.first; each; each = each->next) {
        if (each->comm)
            (void)ncclCommAbort(each->comm);
        each->comm = NULL;
    }
    (void)ncclGroupEnd();
    pthread_mutex_unlock(&device->circles.lock);
}

// A kernel that waits for a rank that has stopped never ends by itself, and any of this rank's
// threads may be inside a CUDA call that waits for it.
static void *guard(void *data) {
    weir_cuda_device *device = data;
    while (!atomic_load(&device->circles.closing) && !atomic_load(device->circles.stop))
        weir_sleep(GUARD_INTERVAL);
    if (atomic_load(device->circles.stop))
        abort_all(device);
    return NULL;
}

// Finalizing is collective, so it waits until every rank has left the run.
void weir_cuda_close_circles(weir_cuda_device *device) {
    weir_cuda_circles *all = &device->circles;
    if (!all->stop)
        return;
    atomic_store(&all->closing, true);
    pthread_join(all->guard, NULL);
    weir_error *error = NULL;
    for (circle *each = all->first; each && each->comm && !error; each = each->next)
        error = NCCL(each, ncclCommFinalize, each->comm);
    int64_t deadline = weir_now() + FINALIZING;
    for (circle *each = all->first; each && !error; each = each->next)
        error = settle(each, "ncclCommFinalize", deadline);
    if (error)
        abort_all(device);
    weir_error_free(error);
    for (circle *each = all->first, *next = NULL; each; each = next) {
        next = each->next;
        if (each->comm)
            (void)ncclCommDestroy(each->comm);
        free(each);
    }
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
    if (abandon)
        abort_all(own->device);
    pthread_mutex_lock(&own->device->circles.lock);
    own->queue = NULL;
    pthread_mutex_unlock(&own->device->circles.lock);
}

static weir_error *start_guard(weir_cuda_device *device, const atomic_bool *stop) {
    if (device->circles.stop)
        return NULL;
    device->circles.stop = stop;
    weir_cuda_keep_released(device);
    weir_error *error = weir_thread_start_deaf("weir nccl", guard, device, &device->circles.guard);
    if (error)
        device->circles.stop = NULL;
    return error;
}

static weir_error *connect_devices(weir_device *base, const weir_introduction *first,
                                   weir_ids members, int32_t rank, const atomic_bool *stop,
                                   weir_circle **out) {
    weir_cuda_device *device = (weir_cuda_device *)base;
    WEIR_TRY(weir_cuda_enter(device));
    WEIR_TRY(start_guard(device, stop));
    circle *own = calloc(1, sizeof *own + (size_t)members.count * sizeof *own->members);
    WEIR_NEED(own);
    *own = (circle){device, .next = device->circles.first, .member_count = members.count};
    memcpy(own->members, members.at, (size_t)members.count * sizeof *own->members);
    ncclUniqueId id;
    memcpy(&id, first->invitation, sizeof id);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    pthread_mutex_lock(&device->circles.lock);
    device->circles.first = own;
    weir_error *error = atomic_load(stop) ? stopped("ncclCommInitRankConfig")
                                          : NCCL(own, ncclCommInitRankConfig, &own->comm,
                                                 members.count, id, member_of(own, rank), &config);
    pthread_mutex_unlock(&device->circles.lock);
    error = error ? error : settle(own, "ncclCommInitRankConfig", WEIR_FOREVER);
    if (error)
        abort_all(device);
    else
        *out = (weir_circle *)own;
    return error;
}

// Unless it fails, it holds the lock until the group ends.
static weir_error *start_group(weir_cuda_queue *queue, circle *own) {
    WEIR_TRY(weir_cuda_queue_enter(queue));
    pthread_mutex_lock(&own->device->circles.lock);
    own->queue = queue;
    weir_error *error =
        own->comm ? status_of(ncclGroupStart(), own, "ncclGroupStart") : stopped("ncclGroupStart");
    if (error)
        pthread_mutex_unlock(&own->device->circles.lock);
    return error;
}

// A group must be ended whatever became of its calls.
static weir_error *end_group(const circle *own, weir_error *error, const char *call) {
    error = weir_first_error(error, status_of(ncclGroupEnd(), own, "ncclGroupEnd"));
    pthread_mutex_unlock(&own->device->circles.lock);
    return error ? error : settle(own, call, WEIR_FOREVER);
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
