// A queue is a CUDA stream, and a fence is an event from a ring that was made with it.
#ifndef WEIR_KERNELS_CUDA_QUEUE_H
#define WEIR_KERNELS_CUDA_QUEUE_H

#include "kernels/cuda/gpu/stats.h"
#include "kernels/cuda/move.h"
#include "kernels/cuda/staging.h"
#include "kernels/cuda/update.h"

// The most blocks that share one tensor's stats.
#define WEIR_CUDA_STATS_BLOCKS 512

typedef struct {
    cudaEvent_t event;
    int64_t recorded_at;
    int64_t chunks; // that the staging ring had issued by then
} weir_cuda_mark;

typedef struct weir_cuda_queue {
    weir_cuda_device *device;
    weir_cuda_lane lane;
    weir_cuda_staging staging;
    // The outstanding fences, and the last one reached, from which their times are measured.
    weir_cuda_mark marks[WEIR_MAX_FENCES + 1];
    weir_fence next, reached;
    int64_t reached_at;

    int64_t step; // what the lane's step will hold, once the work so far is done
    weir_cuda_move set_step;
    bool capturing;
    weir_cuda_waiting_updates updates;
    int64_t bad_indices;          // how many of the device's it has reported
    weir_cuda_block_stats *stats; // pinned
    struct weir_cuda_queue *next_idle;
} weir_cuda_queue;

// A closed queue stays with its device, to be opened again.
void weir_cuda_free_idle_queues(weir_cuda_device *device);

// Has later kernels see this step. In a capture it does nothing; the replay sets it.
WEIR_MUST_USE weir_error *weir_cuda_queue_set_step(weir_cuda_queue *queue, int64_t step);
// Comes before anything is put on the queue's stream: makes its GPU current, and launches the
// updates that wait.
WEIR_MUST_USE weir_error *weir_cuda_queue_enter(weir_cuda_queue *queue);

// As in weir_backend.
weir_error *weir_cuda_open_queue(weir_device *base, weir_queue **out);
void weir_cuda_close_queue(weir_queue *handle);
weir_error *weir_cuda_copy(weir_queue *handle, void *to, const void *from, size_t bytes,
                           weir_copy_direction direction);
weir_error *weir_cuda_fence(weir_queue *handle, weir_fence *out);
weir_error *weir_cuda_follow(weir_queue *handle, weir_queue *other, weir_fence fence);
weir_error *weir_cuda_wait(weir_queue *handle, weir_fence fence, int64_t deadline,
                           int64_t *reached_at);
// stats.c
weir_error *weir_cuda_measure(weir_queue *handle, const weir_meta *meta, weir_layout layout,
                              const void *data, weir_stats *out);
// graphs.c
weir_error *weir_cuda_begin_capture(weir_queue *handle);
weir_error *weir_cuda_end_capture(weir_queue *handle, weir_capture **out);
weir_error *weir_cuda_replay(weir_queue *handle, weir_capture *capture, int64_t step);
void weir_cuda_discard_capture(weir_device *device, weir_capture *capture);

#endif
