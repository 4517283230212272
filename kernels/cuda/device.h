// One GPU, as one rank opened it. Ranks that open the same GPU share only its primary context.
#ifndef WEIR_KERNELS_CUDA_DEVICE_H
#define WEIR_KERNELS_CUDA_DEVICE_H

#include <cublasLt.h>
#include <cuda_runtime_api.h>
#include <cudnn_graph.h>
#include <pthread.h>
#include <stdatomic.h>

#include "core/base/map.h"
#include "core/plan/backend.h"
#include "kernels/cuda/gpu/indices.h"

// Where work is launched: a non-blocking stream, and the cuDNN handle bound to it.
typedef struct {
    cudaStream_t stream;
    cudnnHandle_t cudnn;
    // The training step. Kernels read it on the GPU, so that a replay can be given a new one.
    int64_t *step;
    struct weir_cuda_waiting_updates *updates; // of a queue's lane
} weir_cuda_lane;

// The device's NCCL communicators. They last until it closes.
typedef struct {
    pthread_mutex_t lock; // held during any call on one
    struct weir_cuda_circle *first;
    const atomic_bool *stop; // NULL until there is a guard, which aborts them all once it is set
    pthread_t guard;
    atomic_bool closing;
} weir_cuda_circles;

typedef struct {
    void *memory;
    size_t bytes;
    bool released;
} weir_cuda_block;

// Freeing memory or a stream waits for the whole GPU. That can deadlock with NCCL's kernels and
// spoils another thread's capture, so what is given back is kept for use again.
typedef struct {
    pthread_mutex_t lock;
    weir_arena arena;
    WEIR_VEC(weir_cuda_block) blocks;
    bool keeps_blocks;
    struct weir_cuda_queue *idle_queues;
} weir_cuda_store;

typedef struct {
    weir_device base;
    int ordinal;
    uint8_t uuid[16];
    bool tf32, deterministic, log_tuning;
    cublasLtHandle_t cublas;
    weir_cuda_circles circles;
    weir_cuda_store store;

    weir_cuda_bad_index *reported; // pinned, for kernels to write
    pthread_mutex_t report_lock;   // guards the next three: the latest report, and how many came
    weir_cuda_bad_index bad_index;
    weir_label bad_task;
    int64_t bad_indices;

    pthread_mutex_t lock; // held while a kernel is tuned; guards the rest
    weir_cuda_lane lane;
    weir_arena arena;
    weir_map tuned;   // from a product's description to the way that it ran fastest
    weir_map adopted; // the same, as a recorded run found
    WEIR_VEC(const char *) descriptions; // the keys of `tuned`
} weir_cuda_device;

// These turn a status into an error that names the call, or into NULL. A library's refusal of a
// problem is WEIR_UNSUPPORTED, and a full device is WEIR_NO_MEMORY.
WEIR_MUST_USE weir_error *weir_cuda_status(cudaError_t status, const char *call);
WEIR_MUST_USE weir_error *weir_cublas_status(cublasStatus_t status, const char *call);
WEIR_MUST_USE weir_error *weir_cudnn_status(cudnnStatus_t status, const char *call);
// A kernel's fault fails every later call, but the libraries do not pass its reason on. This asks
// CUDA for it, and returns NULL if there was none.
WEIR_MUST_USE weir_error *weir_cuda_fault_behind(const char *call);

#define WEIR_CUDA(call, ...) weir_cuda_status(call(__VA_ARGS__), #call)
#define WEIR_CUBLAS(call, ...) weir_cublas_status(call(__VA_ARGS__), #call)
#define WEIR_CUDNN(call, ...) weir_cudnn_status(call(__VA_ARGS__), #call)

// Makes the GPU the calling thread's current one. Every entry into the backend starts with it.
WEIR_MUST_USE weir_error *weir_cuda_enter(const weir_cuda_device *device);

// Close a lane even if opening it failed.
WEIR_MUST_USE weir_error *weir_cuda_lane_open(weir_cuda_lane *lane);
void weir_cuda_lane_close(weir_cuda_lane *lane);

// As in weir_backend.
weir_error *weir_cuda_open(const weir_device_params *params, weir_device **out);
void weir_cuda_close(weir_device *base);
// memory.c
weir_error *weir_cuda_alloc(weir_device *base, size_t bytes, void **out);
void weir_cuda_release(weir_device *base, void *memory);
// From now on, released blocks are freed only when memory runs out or the device closes.
void weir_cuda_keep_released(weir_cuda_device *device);
void weir_cuda_free_released(weir_cuda_device *device);

extern WEIR_API const weir_backend weir_backend_module;

#endif
