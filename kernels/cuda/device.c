#include "kernels/cuda/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cuda/boxing.h"

#define OLDEST_CAPABILITY 8

weir_error *weir_cuda_status(cudaError_t status, const char *call) {
    if (status == cudaSuccess)
        return NULL;
    cudaGetLastError(); // or the libraries would take it for a failure of their next launch
    return weir_fail(status == cudaErrorMemoryAllocation ? WEIR_NO_MEMORY : WEIR_DEVICE,
                     "%s failed: %s (%s)", call, cudaGetErrorString(status),
                     cudaGetErrorName(status));
}

weir_error *weir_cuda_fault_behind(const char *call) {
    size_t available = 0, total = 0;
    cudaError_t status = cudaMemGetInfo(&available, &total);
    return weir_cuda_status(status, weir_label_printf("work queued before %s", call).chars);
}

weir_error *weir_cublas_status(cublasStatus_t status, const char *call) {
    if (status == CUBLAS_STATUS_SUCCESS)
        return NULL;
    if (status == CUBLAS_STATUS_EXECUTION_FAILED || status == CUBLAS_STATUS_INTERNAL_ERROR)
        WEIR_TRY(weir_cuda_fault_behind(call));
    weir_code code = status == CUBLAS_STATUS_NOT_SUPPORTED  ? WEIR_UNSUPPORTED
                     : status == CUBLAS_STATUS_ALLOC_FAILED ? WEIR_NO_MEMORY
                                                            : WEIR_DEVICE;
    return weir_fail(code, "%s failed: %s (%s)", call, cublasLtGetStatusString(status),
                     cublasLtGetStatusName(status));
}

weir_error *weir_cudnn_status(cudnnStatus_t status, const char *call) {
    if (status == CUDNN_STATUS_SUCCESS)
        return NULL;
    char reason[256] = "";
    cudnnGetLastErrorString(reason, sizeof reason);
    cudnnStatus_t category = CUDNN_STATUS_CATEGORY(status);
    if (category == CUDNN_STATUS_EXECUTION_FAILED)
        WEIR_TRY(weir_cuda_fault_behind(call));
    bool refused = category == CUDNN_STATUS_NOT_SUPPORTED || category == CUDNN_STATUS_BAD_PARAM;
    return weir_fail(refused ? WEIR_UNSUPPORTED : WEIR_DEVICE, "%s failed: %.*s (%s)", call,
                     (int)strcspn(reason, "\n"), *reason ? reason : "no reason given",
                     cudnnGetErrorString(status));
}

weir_error *weir_cuda_enter(const weir_cuda_device *device) {
    return WEIR_CUDA(cudaSetDevice, device->ordinal);
}

weir_error *weir_cuda_lane_open(weir_cuda_lane *lane) {
    WEIR_TRY(WEIR_CUDA(cudaStreamCreateWithFlags, &lane->stream, cudaStreamNonBlocking));
    WEIR_TRY(WEIR_CUDA(cudaMalloc, (void **)&lane->step, sizeof *lane->step));
    WEIR_TRY(WEIR_CUDA(cudaMemsetAsync, lane->step, 0, sizeof *lane->step, lane->stream));
    WEIR_TRY(WEIR_CUDNN(cudnnCreate, &lane->cudnn));
    return WEIR_CUDNN(cudnnSetStream, lane->cudnn, lane->stream);
}

void weir_cuda_lane_close(weir_cuda_lane *lane) {
    if (lane->cudnn)
        cudnnDestroy(lane->cudnn);
    if (lane->step)
        cudaFree(lane->step);
    if (lane->stream)
        cudaStreamDestroy(lane->stream);
}

static weir_error *read_switch(const char *name, bool *out) {
    const char *value = getenv(name);
    *out = value && strcmp(value, "1") == 0;
    if (!value || !*value || *out || strcmp(value, "0") == 0)
        return NULL;
    return weir_fail(WEIR_INVALID, "%s must be 0 or 1, not '%s'", name, value);
}

static weir_error *count_gpus(int *count) {
    int driver = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
        return weir_fail(WEIR_UNSUPPORTED,
                         "the cuda device needs an NVIDIA driver, and this machine has none");
    cudaError_t status = cudaGetDeviceCount(count);
    if (status == cudaErrorInsufficientDriver)
        return weir_fail(WEIR_UNSUPPORTED,
                         "the cuda device needs an NVIDIA driver for CUDA %d, and this machine's "
                         "is for CUDA %d.%d",
                         CUDART_VERSION / 1000, driver / 1000, driver % 1000 / 10);
    if (status == cudaErrorNoDevice || (status == cudaSuccess && *count == 0))
        return weir_fail(WEIR_UNSUPPORTED,
                         "the cuda device needs an NVIDIA GPU, and the driver shows none%s",
                         getenv("CUDA_VISIBLE_DEVICES") ? " under CUDA_VISIBLE_DEVICES" : "");
    if (status != cudaSuccess)
        return weir_fail(WEIR_UNSUPPORTED, "the cuda device cannot use the NVIDIA driver: %s",
                         cudaGetErrorString(status));
    return NULL;
}

static weir_error *start(weir_cuda_device *device, const weir_device_params *params) {
    WEIR_TRY(read_switch("WEIR_CUDA_TF32", &device->tf32));
    WEIR_TRY(read_switch("WEIR_CUDA_DETERMINISTIC", &device->deterministic));
    WEIR_TRY(read_switch("WEIR_CUDA_LOG_TUNING", &device->log_tuning));
    bool no_graphs = false;
    WEIR_TRY(read_switch("WEIR_CUDA_NO_GRAPHS", &no_graphs));
    device->base.captures = !no_graphs;
    int count = 1;
    WEIR_TRY(count_gpus(&count));
    device->ordinal = params && params->local_rank > 0 ? params->local_rank % count : 0;
    struct cudaDeviceProp gpu;
    WEIR_TRY(WEIR_CUDA(cudaGetDeviceProperties, &gpu, device->ordinal));
    if (gpu.major < OLDEST_CAPABILITY)
        return weir_fail(WEIR_UNSUPPORTED,
                         "the cuda device needs compute capability %d.0 or later, and the %s has "
                         "%d.%d",
                         OLDEST_CAPABILITY, gpu.name, gpu.major, gpu.minor);
    memcpy(device->uuid, gpu.uuid.bytes, sizeof device->uuid);
    device->base.memory_bytes = (int64_t)gpu.totalGlobalMem;
    snprintf(device->base.description, sizeof device->base.description, "%.96s%s%s", gpu.name,
             device->tf32 ? ", TF32" : "", device->deterministic ? ", deterministic" : "");
    WEIR_TRY(weir_cuda_enter(device));
    WEIR_TRY(WEIR_CUBLAS(cublasLtCreate, &device->cublas));
    WEIR_TRY(WEIR_CUDA(cudaMallocHost, (void **)&device->reported, sizeof *device->reported));
    *device->reported = (weir_cuda_bad_index){0};
    WEIR_TRY(weir_cuda_load_unprepared());
    return weir_cuda_lane_open(&device->lane);
}

weir_error *weir_cuda_open(const weir_device_params *params, weir_device **out) {
    weir_cuda_device *device = calloc(1, sizeof *device);
    WEIR_NEED(device);
    device->base.backend = &weir_backend_module;
    pthread_mutex_init(&device->lock, NULL);
    pthread_mutex_init(&device->report_lock, NULL);
    pthread_mutex_init(&device->circles.lock, NULL);
    pthread_mutex_init(&device->store.lock, NULL);
    weir_error *error = start(device, params);
    if (error)
        weir_cuda_close(&device->base);
    else
        *out = &device->base;
    return error;
}

void weir_cuda_close(weir_device *base) {
    weir_cuda_device *device = (weir_cuda_device *)base;
    if (device->cublas) {
        cudaSetDevice(device->ordinal);
        weir_cuda_close_circles(device);
        weir_cuda_free_idle_queues(device);
        weir_cuda_free_released(device);
        weir_cuda_lane_close(&device->lane);
        if (device->reported)
            cudaFreeHost(device->reported);
        cublasLtDestroy(device->cublas);
    }
    weir_arena_free(&device->arena);
    pthread_mutex_destroy(&device->lock);
    pthread_mutex_destroy(&device->report_lock);
    pthread_mutex_destroy(&device->circles.lock);
    pthread_mutex_destroy(&device->store.lock);
    weir_arena_free(&device->store.arena);
    free(device);
}
