#include "kernels/cuda/queue.h"

#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>

#include "core/base/clock.h"
#include "kernels/cuda/boxing.h"
#include "kernels/cuda/indices.h"

// CUDA has no wait with a deadline, so a wait polls: eagerly at first, then between naps.
#define EAGER_POLLING (2 * WEIR_MILLISECOND)
#define NAP (WEIR_MILLISECOND / 20)

// Fence -1 is recorded when the queue opens, to tie the GPU's clock to the host's.
static weir_cuda_mark *mark_of(weir_cuda_queue *queue, weir_fence fence) {
    return &queue->marks[(fence + 1) % WEIR_LENGTH(queue->marks)];
}

static weir_error *equip(weir_cuda_queue *queue) {
    WEIR_TRY(weir_cuda_lane_open(&queue->lane));
    WEIR_TRY(weir_cuda_staging_open(&queue->staging, queue->lane.stream));
    for (int32_t i = 0; i < WEIR_LENGTH(queue->marks); i++)
        WEIR_TRY(WEIR_CUDA(cudaEventCreate, &queue->marks[i].event));
    WEIR_TRY(weir_cuda_fill_init(&queue->set_step, &WEIR_SCALAR(WEIR_I64), 0));
    return WEIR_CUDA(cudaMallocHost, (void **)&queue->stats,
                     WEIR_CUDA_STATS_BLOCKS * sizeof *queue->stats);
}

static weir_error *start(weir_cuda_queue *queue) {
    weir_error_free(weir_cuda_check_indices(queue)); // those before it are not its own
    queue->next = 0;
    queue->reached = -1;
    WEIR_TRY(WEIR_CUDA(cudaEventRecord, mark_of(queue, -1)->event, queue->lane.stream));
    WEIR_TRY(WEIR_CUDA(cudaStreamSynchronize, queue->lane.stream));
    queue->reached_at = weir_now();
    return NULL;
}

static void free_queue(weir_cuda_queue *queue) {
    for (int32_t i = 0; i < WEIR_LENGTH(queue->marks) && queue->marks[i].event; i++)
        cudaEventDestroy(queue->marks[i].event);
    if (queue->stats)
        cudaFreeHost(queue->stats);
    weir_cuda_staging_close(&queue->staging);
    weir_cuda_lane_close(&queue->lane);
    free(queue);
}

static weir_cuda_queue *take_idle(weir_cuda_store *store) {
    pthread_mutex_lock(&store->lock);
    weir_cuda_queue *queue = store->idle_queues;
    store->idle_queues = queue ? queue->next_idle : NULL;
    pthread_mutex_unlock(&store->lock);
    return queue;
}

void weir_cuda_free_idle_queues(weir_cuda_device *device) {
    for (weir_cuda_queue *queue; (queue = take_idle(&device->store));)
        free_queue(queue);
}

weir_error *weir_cuda_open_queue(weir_device *base, weir_queue **out) {
    weir_cuda_device *device = (weir_cuda_device *)base;
    WEIR_TRY(weir_cuda_enter(device));
    weir_cuda_queue *queue = take_idle(&device->store);
    weir_error *error = NULL;
    if (!queue) {
        WEIR_NEED(queue = calloc(1, sizeof *queue));
        queue->device = device;
        queue->lane.updates = &queue->updates;
        error = equip(queue);
    }
    error = error ? error : start(queue);
    if (error)
        free_queue(queue);
    else
        *out = (weir_queue *)queue;
    return error;
}

void weir_cuda_close_queue(weir_queue *handle) {
    weir_cuda_queue *queue = (weir_cuda_queue *)handle;
    weir_cuda_store *store = &queue->device->store;
    weir_error_free(weir_cuda_queue_enter(queue));
    if (cudaStreamSynchronize(queue->lane.stream) == cudaSuccess)
        weir_cuda_staging_retire(&queue->staging, queue->staging.issued);
    queue->staging.retired = queue->staging.issued;
    weir_error_free(weir_cuda_check_indices(queue)); // a report points at its task's name
    pthread_mutex_lock(&store->lock);
    queue->next_idle = store->idle_queues;
    store->idle_queues = queue;
    pthread_mutex_unlock(&store->lock);
}

weir_error *weir_cuda_queue_enter(weir_cuda_queue *queue) {
    WEIR_TRY(weir_cuda_enter(queue->device));
    return weir_cuda_launch_updates(&queue->lane);
}

weir_error *weir_cuda_queue_set_step(weir_cuda_queue *queue, int64_t step) {
    if (queue->capturing || queue->step == step)
        return NULL;
    WEIR_TRY(weir_cuda_queue_enter(queue));
    queue->step = step;
    queue->set_step.strided.fill = (uint64_t)step;
    return weir_cuda_move_launch(&queue->set_step, &queue->lane, queue->lane.step, NULL);
}

weir_error *weir_cuda_copy(weir_queue *handle, void *to, const void *from, size_t bytes,
                           weir_copy_direction direction) {
    weir_cuda_queue *queue = (weir_cuda_queue *)handle;
    if (bytes == 0)
        return NULL;
    WEIR_TRY(weir_cuda_queue_enter(queue));
    if (direction == WEIR_HOST_TO_DEVICE)
        return weir_cuda_upload(&queue->staging, to, from, bytes);
    if (direction == WEIR_DEVICE_TO_HOST)
        return weir_cuda_download(&queue->staging, to, from, bytes);
    return WEIR_CUDA(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDeviceToDevice,
                     queue->lane.stream);
}

weir_error *weir_cuda_fence(weir_queue *handle, weir_fence *out) {
    weir_cuda_queue *queue = (weir_cuda_queue *)handle;
    if (queue->next - queue->reached > WEIR_MAX_FENCES)
        return weir_fail(WEIR_LIMIT, "a queue may have at most %d fences outstanding",
                         WEIR_MAX_FENCES);
    WEIR_TRY(weir_cuda_queue_enter(queue));
    weir_cuda_mark *mark = mark_of(queue, queue->next);
    mark->recorded_at = weir_now();
    mark->chunks = queue->staging.issued;
    WEIR_TRY(WEIR_CUDA(cudaEventRecord, mark->event, queue->lane.stream));
    *out = queue->next++;
    return NULL;
}

// If the other queue has come round to the event again, this only waits for later work.
weir_error *weir_cuda_follow(weir_queue *handle, weir_queue *other, weir_fence fence) {
    weir_cuda_queue *queue = (weir_cuda_queue *)handle;
    WEIR_TRY(weir_cuda_queue_enter(queue));
    return WEIR_CUDA(cudaStreamWaitEvent, queue->lane.stream,
                     mark_of((weir_cuda_queue *)other, fence)->event, 0);
}

static cudaError_t poll_until(cudaEvent_t event, int64_t deadline) {
    for (int64_t began = weir_now();;) {
        cudaError_t status = cudaEventQuery(event);
        int64_t now = weir_now();
        if (status != cudaErrorNotReady || now >= deadline)
            return status;
        if (now - began < EAGER_POLLING)
            sched_yield();
        else
            weir_sleep(deadline - now < NAP ? deadline - now : NAP);
    }
}

// The GPU gives only the time between two events. That is added to the time of the fence before,
// and the sum is held between the host's recording the fence and its seeing it reached, which
// takes out the drift between the two clocks without ever stalling the stream.
static weir_error *reach(weir_cuda_queue *queue, weir_fence fence) {
    const weir_cuda_mark *mark = mark_of(queue, fence);
    int64_t seen_at = weir_now();
    float milliseconds = 0;
    WEIR_TRY(WEIR_CUDA(cudaEventElapsedTime, &milliseconds, mark_of(queue, queue->reached)->event,
                       mark->event));
    int64_t time = queue->reached_at + (int64_t)((double)milliseconds * WEIR_MILLISECOND);
    time = time < mark->recorded_at ? mark->recorded_at : time;
    queue->reached_at = time > seen_at ? seen_at : time;
    queue->reached = fence;
    weir_cuda_staging_retire(&queue->staging, mark->chunks);
    return NULL;
}

weir_error *weir_cuda_wait(weir_queue *handle, weir_fence fence, int64_t deadline,
                           int64_t *reached_at) {
    weir_cuda_queue *queue = (weir_cuda_queue *)handle;
    *reached_at = -1;
    if (fence >= queue->next)
        return weir_fail(WEIR_INVALID, "the queue has no fence %" PRId64 " yet", fence);
    if (fence > queue->reached) {
        WEIR_TRY(weir_cuda_enter(queue->device));
        cudaError_t status = poll_until(mark_of(queue, fence)->event, deadline);
        if (status == cudaErrorNotReady)
            return weir_cuda_check_circles(queue);
        WEIR_TRY(weir_cuda_status(status, "work queued before cudaEventQuery"));
        WEIR_TRY(reach(queue, fence));
        WEIR_TRY(weir_cuda_check_indices(queue));
    }
    *reached_at = queue->reached_at;
    return NULL;
}
