// The machine behind the stand-ins for the CUDA runtime, cuBLASLt, cuDNN and NCCL. It is as awkward
// as their documentation allows:
//
// - Device memory faults when host code touches it, starts as NaNs, and has ASan's red zones.
// - Queued work runs as late as it can, when somebody waits for it, and streams take turns at
// random.
// - What a library would refuse is refused with its status. What would be undefined ends the
// process.
//
// | WEIR_STANDIN_GPUS   | How many GPUs there are; by default 1                                   |
// | WEIR_STANDIN_SEED   | Of the streams' order                                                   |
// | WEIR_STANDIN_FAIL   | "NAME:N": the Nth call of that function fails, or its work does         |
// | WEIR_STANDIN_LOG    | A file to which each call's name is appended                            |
#ifndef WEIR_TESTS_KERNELS_CUDA_STANDIN_GPU_H
#define WEIR_TESTS_KERNELS_CUDA_STANDIN_GPU_H

#include <cuda_runtime_api.h>

#include "core/base/arena.h"

// machine.c. One lock guards everything; a function that starts with STANDIN_CALL holds it until it
// returns. `planted` tells whether this is the call that is to fail.
bool standin_enter(const char *function);
void standin_leave(const bool *planted);
#define STANDIN_CALL                                                                               \
    __attribute__((cleanup(standin_leave), unused)) const bool planted = standin_enter(__func__)
// Lets other threads in for a moment.
void standin_pause(void);

_Noreturn WEIR_PRINTF(1, 2) void standin_misuse(const char *format, ...);
// Zeroed; it ends the process if there is no memory.
void *standin_new(size_t bytes);
int32_t standin_draw(int32_t bound);
int standin_gpu_count(void);
int standin_current_gpu(void);
// Sets the calling thread's last error, and returns it.
cudaError_t standin_fail(cudaError_t status);
// Once work has failed, every later call does.
cudaError_t standin_fault(void);
void standin_set_fault(cudaError_t status);

// memory.c
// Between these two, device memory may be touched.
void standin_open_memory(void);
void standin_close_memory(void);
// Whether the bytes lie within one allocation on the GPU, or within one of pinned memory.
bool standin_on_gpu(const void *start, size_t bytes, int gpu);
bool standin_is_pinned(const void *start, size_t bytes);
// Ends the process unless they do; `role` names them.
void standin_need_on_gpu(const void *start, size_t bytes, int gpu, const char *role);

// streams.c. A piece of queued work is the first member of a struct from standin_new, which the
// queue frees. A graph may run it many times.
typedef struct standin_work standin_work;
struct standin_work {
    // Returns false if it must wait for other work, and is then tried again.
    bool (*run)(standin_work *work);
    void (*release)(standin_work *work); // may be NULL
    int32_t references;
};

// The stream must be of the current GPU.
cudaError_t standin_enqueue(cudaStream_t stream, standin_work *work);
void standin_release(standin_work *work);
// Runs all that can run.
void standin_catch_up(void);
// For a call that no capture on this thread survives. Returns the error that it must give, if any.
cudaError_t standin_forbid_capture(void);
bool standin_is_capturing(cudaStream_t stream);

#endif
