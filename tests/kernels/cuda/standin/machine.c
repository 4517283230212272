// The lock, the settings, devices and errors.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/hash.h"
#include "tests/kernels/cuda/standin/gpu.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int current_gpu;
static _Thread_local cudaError_t last_error;
static cudaError_t fault;
static weir_random chance;
static int64_t calls_of_the_planted;

static long number_from(const char *name, long fallback) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : fallback;
}

static void log_call(const char *function) {
    const char *path = getenv("WEIR_STANDIN_LOG");
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (log) {
        fprintf(log, "%s\n", function);
        fclose(log);
    }
}

bool standin_enter(const char *function) {
    pthread_mutex_lock(&lock);
    log_call(function);
    const char *planted = getenv("WEIR_STANDIN_FAIL");
    size_t length = strlen(function);
    return planted && strncmp(planted, function, length) == 0 && planted[length] == ':' &&
           ++calls_of_the_planted == strtol(planted + length + 1, NULL, 10);
}

void standin_leave(const bool *planted) {
    (void)planted;
    standin_close_memory();
    pthread_mutex_unlock(&lock);
}

void standin_pause(void) {
    standin_leave(NULL);
    weir_sleep(WEIR_MILLISECOND / 20);
    pthread_mutex_lock(&lock);
}

void standin_misuse(const char *format, ...) {
    va_list values;
    va_start(values, format);
    fputs("CUDA stand-in: ", stderr);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    va_end(values);
    abort();
}

void *standin_new(size_t bytes) {
    void *memory = calloc(1, bytes);
    if (!memory)
        standin_misuse("there is no memory for %zu bytes", bytes);
    return memory;
}

int32_t standin_draw(int32_t bound) {
    if (chance.counter == 0)
        chance.seed = (uint64_t)number_from("WEIR_STANDIN_SEED", 0);
    return weir_random_below(&chance, bound);
}

int standin_gpu_count(void) {
    return (int)number_from("WEIR_STANDIN_GPUS", 1);
}

int standin_current_gpu(void) {
    return current_gpu;
}

cudaError_t standin_fail(cudaError_t status) {
    return status == cudaSuccess ? status : (last_error = status);
}

cudaError_t standin_fault(void) {
    return standin_fail(fault);
}

void standin_set_fault(cudaError_t status) {
    fault = status;
}

cudaError_t cudaGetLastError(void) {
    cudaError_t status = last_error;
    last_error = cudaSuccess;
    return status;
}

static const struct {
    cudaError_t status;
    const char *name, *text;
} errors[] = {
#define ERROR(status, text)                                                                        \
    { status, #status, text }
    ERROR(cudaErrorInvalidValue, "invalid argument"),
    ERROR(cudaErrorMemoryAllocation, "out of memory"),
    ERROR(cudaErrorInvalidConfiguration, "invalid configuration argument"),
    ERROR(cudaErrorInvalidDeviceFunction, "invalid device function"),
    ERROR(cudaErrorInvalidDevice, "invalid device ordinal"),
    ERROR(cudaErrorInvalidResourceHandle, "invalid resource handle"),
    ERROR(cudaErrorIllegalAddress, "an illegal memory access was encountered"),
    ERROR(cudaErrorStreamCaptureUnsupported, "operation not permitted when stream is capturing"),
    ERROR(cudaErrorStreamCaptureInvalidated,
          "operation failed due to a previous error during capture"),
    ERROR(cudaErrorUnknown, "unknown error"),
};

static int32_t find_error(cudaError_t status) {
    int32_t index = 0;
    while (index + 1 < WEIR_LENGTH(errors) && errors[index].status != status)
        index++;
    return index;
}

const char *cudaGetErrorName(cudaError_t error) {
    return errors[find_error(error)].name;
}

const char *cudaGetErrorString(cudaError_t error) {
    return errors[find_error(error)].text;
}

cudaError_t cudaDriverGetVersion(int *driverVersion) {
    *driverVersion = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = standin_gpu_count();
    return standin_fail(*count > 0 ? cudaSuccess : cudaErrorNoDevice);
}

cudaError_t cudaSetDevice(int device) {
    if (device < 0 || device >= standin_gpu_count())
        return standin_fail(cudaErrorInvalidDevice);
    current_gpu = device;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device) {
    size_t available = 0;
    if (device < 0 || device >= standin_gpu_count())
        return standin_fail(cudaErrorInvalidDevice);
    *prop = (struct cudaDeviceProp){
        .name = "stand-in GPU", .major = 9, .multiProcessorCount = 4, .warpSize = 32};
    prop->uuid.bytes[0] = (char)(device + 1);
    return cudaMemGetInfo(&available, &prop->totalGlobalMem);
}
