// Device memory, pinned memory, and copies between them.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "core/passes/heap.h"
#include "tests/kernels/cuda/standin/gpu.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) ((void)0)
#endif

#define CAPACITY ((size_t)4 << 30)
#define ALIGNMENT 256 // which is also the red zone after each allocation
#define PINNED (-1)
// Of a larger allocation only the start is filled, so that unused workspaces cost nothing.
#define MOST_FILLED ((size_t)1 << 20)

typedef struct allocation {
    char *start;
    size_t bytes;
    int gpu;
    weir_stretch *stretch;
    struct allocation *next;
} allocation;

// All the GPUs' memory is one mapping, so that one call opens or closes it.
static char *base;
static bool is_open;
static weir_arena stretches;
static weir_heap heap = {.arena = &stretches};
static allocation *allocations;

void standin_open_memory(void) {
    if (base && !is_open && mprotect(base, CAPACITY, PROT_READ | PROT_WRITE) != 0)
        standin_misuse("cannot open device memory");
    is_open = base != NULL;
}

void standin_close_memory(void) {
    if (is_open && mprotect(base, CAPACITY, PROT_NONE) != 0)
        standin_misuse("cannot close device memory");
    is_open = false;
}

bool standin_on_gpu(const void *start, size_t bytes, int gpu) {
    for (const allocation *each = allocations; each; each = each->next) {
        size_t offset = (uintptr_t)start - (uintptr_t)each->start;
        if (each->gpu == gpu && offset <= each->bytes && bytes <= each->bytes - offset)
            return true;
    }
    return false;
}

bool standin_is_pinned(const void *start, size_t bytes) {
    return standin_on_gpu(start, bytes, PINNED);
}

void standin_need_on_gpu(const void *start, size_t bytes, int gpu, const char *role) {
    if (bytes > 0 && !standin_on_gpu(start, bytes, gpu))
        standin_misuse("%s, %zu bytes at %p, is not within memory of GPU %d", role, bytes, start,
                       gpu);
}

static void *remember(char *start, size_t bytes, int gpu, weir_stretch *stretch) {
    allocation *added = standin_new(sizeof *added);
    *added = (allocation){start, bytes, gpu, stretch, allocations};
    allocations = added;
    return start;
}

cudaError_t cudaMalloc(void **devPtr, size_t size) {
    STANDIN_CALL;
    cudaError_t status = standin_fault() ? standin_fault() : standin_forbid_capture();
    if (status)
        return status;
    if (!base)
        base = mmap(NULL, CAPACITY, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED)
        standin_misuse("cannot map device memory");
    size_t padded = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT + ALIGNMENT;
    weir_stretch *stretch = NULL;
    if (planted || size > CAPACITY / 2 || padded + (size_t)weir_heap_extent(&heap) > CAPACITY ||
        weir_heap_take(&heap, (int64_t)padded, &stretch))
        return standin_fail(cudaErrorMemoryAllocation);
    *devPtr = remember(base + stretch->offset, size, standin_current_gpu(), stretch);
    ASAN_POISON_MEMORY_REGION((char *)*devPtr + padded - 2 * ALIGNMENT * (size > 0),
                              2 * ALIGNMENT * (size > 0));
    ASAN_UNPOISON_MEMORY_REGION(*devPtr, size);
    standin_open_memory();
    memset(*devPtr, 0xff, size < MOST_FILLED ? size : MOST_FILLED);
    return cudaSuccess;
}

cudaError_t cudaMallocHost(void **ptr, size_t size) {
    STANDIN_CALL;
    if (standin_forbid_capture())
        return cudaErrorStreamCaptureUnsupported;
    char *start = planted ? NULL : malloc(size);
    if (!start)
        return standin_fail(cudaErrorMemoryAllocation);
    *ptr = remember(start, size, PINNED, NULL);
    return cudaSuccess;
}

// Freeing waits for the device.
static cudaError_t forget(const void *start, bool pinned) {
    if (!start || standin_forbid_capture())
        return start ? cudaErrorStreamCaptureUnsupported : cudaSuccess;
    standin_catch_up();
    allocation **link = &allocations;
    while (*link && ((*link)->start != start || ((*link)->gpu == PINNED) != pinned))
        link = &(*link)->next;
    allocation *found = *link;
    if (!found)
        standin_misuse("%p was not allocated, or has been freed", start);
    *link = found->next;
    if (pinned) {
        free(found->start);
    } else {
        ASAN_POISON_MEMORY_REGION(found->start,
                                  found->bytes < MOST_FILLED ? found->bytes : MOST_FILLED);
        weir_heap_give(&heap, found->stretch);
    }
    free(found);
    return standin_fault();
}

cudaError_t cudaFree(void *devPtr) {
    STANDIN_CALL;
    return forget(devPtr, false);
}

cudaError_t cudaFreeHost(void *ptr) {
    STANDIN_CALL;
    return forget(ptr, true);
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    STANDIN_CALL;
    *total = CAPACITY;
    *free = CAPACITY - (size_t)weir_heap_extent(&heap);
    return standin_fault();
}

typedef struct {
    standin_work work;
    void *to;
    const void *from; // NULL: it fills with `byte`
    size_t bytes;
    int byte;
    char staged[];
} copy;

static bool run_copy(standin_work *work) {
    const copy *own = (const copy *)work;
    if (own->from)
        memcpy(own->to, own->from, own->bytes);
    else
        memset(own->to, own->byte, own->bytes);
    return true;
}

static cudaError_t enqueue_copy(cudaStream_t stream, copy what, bool stages) {
    copy *queued = standin_new(sizeof *queued + (stages ? what.bytes : 0));
    *queued = what;
    queued->work.run = run_copy;
    if (stages)
        queued->from = memcpy(queued->staged, what.from, what.bytes);
    return standin_enqueue(stream, &queued->work);
}

static cudaError_t start_copy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                              cudaStream_t stream, bool *blocks) {
    STANDIN_CALL;
    bool up = kind == cudaMemcpyHostToDevice, down = kind == cudaMemcpyDeviceToHost;
    int gpu = standin_current_gpu();
    if (planted || (!up && !down && kind != cudaMemcpyDeviceToDevice) ||
        standin_on_gpu(dst, count, gpu) == down || standin_on_gpu(src, count, gpu) == up)
        return standin_fail(cudaErrorInvalidValue);
    if (!up && !down && (uintptr_t)dst < (uintptr_t)src + count &&
        (uintptr_t)src < (uintptr_t)dst + count)
        standin_misuse("a copy's source and destination overlap");
    bool pageable = (up || down) && !standin_is_pinned(up ? src : dst, count);
    if (pageable && standin_is_capturing(stream))
        standin_misuse("a graph would keep the address of pageable memory");
    *blocks = pageable && down;
    return enqueue_copy(stream, (copy){.to = dst, .from = src, .bytes = count}, pageable && up);
}

// Pageable memory is read before this returns, and written before it returns too.
cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    bool blocks = false;
    cudaError_t status = count ? start_copy(dst, src, count, kind, stream, &blocks) : cudaSuccess;
    return status || !blocks ? status : cudaStreamSynchronize(stream);
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream) {
    STANDIN_CALL;
    if (planted || !standin_on_gpu(devPtr, count, standin_current_gpu()))
        return standin_fail(cudaErrorInvalidValue);
    return enqueue_copy(stream, (copy){.to = devPtr, .bytes = count, .byte = value}, false);
}
