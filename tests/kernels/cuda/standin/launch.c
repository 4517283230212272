// Launching kernels, which the emulator then runs.
#include <string.h>

#include "tests/kernels/cuda/standin/emulator.h"
#include "tests/kernels/cuda/standin/gpu.h"

#define MOST_PARAMS_BYTES 32764
#define MOST_THREADS 1024

typedef struct {
    standin_work work;
    const void *kernel;
    uint32_t blocks, threads;
    bool faults;
    max_align_t params[];
} launch;

// CUDA loads a kernel at its first use, and waits for the whole device to do so.
static weir_arena arena;
static WEIR_VEC(const void *) loaded;

static weir_error *load(const void *kernel) {
    WEIR_PUSH(&arena, loaded, kernel);
    return NULL;
}

static bool is_loaded(const void *kernel) {
    WEIR_EACH (const void *, each, loaded)
        if (*each == kernel)
            return true;
    return false;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func) {
    STANDIN_CALL;
    if (planted || emulator_params_bytes(func) == 0 || (!is_loaded(func) && load(func)))
        return standin_fail(cudaErrorInvalidDeviceFunction);
    *attr = (struct cudaFuncAttributes){.maxThreadsPerBlock = MOST_THREADS};
    return cudaSuccess;
}

static bool run(standin_work *work) {
    const launch *own = (const launch *)work;
    if (own->faults) {
        standin_set_fault(cudaErrorIllegalAddress);
        return true;
    }
    const char *fault =
        emulator_run(own->kernel, own->params, own->blocks, own->threads, standin_draw(2));
    if (fault)
        standin_misuse("in a kernel, %s", fault);
    return true;
}

// A planted failure shows only when the kernel runs, as a real fault does.
cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream) {
    STANDIN_CALL;
    size_t bytes = emulator_params_bytes(func);
    if (bytes == 0 || bytes > MOST_PARAMS_BYTES)
        return standin_fail(cudaErrorInvalidDeviceFunction);
    if (!is_loaded(func))
        standin_misuse("a kernel is launched before cudaFuncGetAttributes has loaded it");
    if (gridDim.y * gridDim.z * blockDim.y * blockDim.z != 1 || sharedMem != 0)
        standin_misuse("the emulator has one dimension, and static shared memory only");
    if (gridDim.x < 1 || gridDim.x > INT32_MAX || blockDim.x < 1 || blockDim.x > MOST_THREADS)
        return standin_fail(cudaErrorInvalidConfiguration);
    launch *queued = standin_new(sizeof *queued + bytes);
    *queued = (launch){{run}, func, gridDim.x, blockDim.x, planted};
    memcpy(queued->params, args[0], bytes);
    return standin_enqueue(stream, &queued->work);
}
