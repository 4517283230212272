// The GPU's memory.
#include "kernels/cuda/device.h"

void weir_cuda_keep_released(weir_cuda_device *device) {
    pthread_mutex_lock(&device->store.lock);
    device->store.keeps_blocks = true;
    pthread_mutex_unlock(&device->store.lock);
}

static void free_released_locked(weir_cuda_store *store) {
    for (int32_t i = store->blocks.count - 1; i >= 0; i--) {
        if (!store->blocks.at[i].released)
            continue;
        cudaFree(store->blocks.at[i].memory);
        store->blocks.at[i] = store->blocks.at[--store->blocks.count];
    }
}

void weir_cuda_free_released(weir_cuda_device *device) {
    pthread_mutex_lock(&device->store.lock);
    free_released_locked(&device->store);
    pthread_mutex_unlock(&device->store.lock);
}

static bool reuse(weir_cuda_store *store, size_t bytes, void **out) {
    pthread_mutex_lock(&store->lock);
    *out = NULL;
    for (int32_t i = store->blocks.count - 1; store->keeps_blocks && i >= 0 && !*out; i--) {
        weir_cuda_block *block = &store->blocks.at[i];
        if (block->released && block->bytes == bytes) {
            block->released = false;
            *out = block->memory;
        }
    }
    pthread_mutex_unlock(&store->lock);
    return *out != NULL;
}

static weir_error *remember_locked(weir_cuda_store *store, weir_cuda_block block) {
    WEIR_PUSH(&store->arena, store->blocks, block);
    return NULL;
}

static weir_error *allocate(weir_cuda_device *device, size_t bytes, void **out) {
    WEIR_TRY(WEIR_CUDA(cudaMalloc, out, bytes));
    pthread_mutex_lock(&device->store.lock);
    weir_error *error = remember_locked(&device->store, (weir_cuda_block){*out, bytes});
    pthread_mutex_unlock(&device->store.lock);
    if (error)
        cudaFree(*out);
    return error;
}

weir_error *weir_cuda_alloc(weir_device *base, size_t bytes, void **out) {
    weir_cuda_device *device = (weir_cuda_device *)base;
    WEIR_TRY(weir_cuda_enter(device));
    weir_error *error = reuse(&device->store, bytes, out) ? NULL : allocate(device, bytes, out);
    if (weir_error_code(error) == WEIR_NO_MEMORY && device->store.keeps_blocks) {
        weir_error_free(error);
        weir_cuda_free_released(device);
        error = allocate(device, bytes, out);
    }
    size_t available = 0, total = 0;
    if (weir_error_code(error) != WEIR_NO_MEMORY ||
        cudaMemGetInfo(&available, &total) != cudaSuccess)
        return error;
    return weir_wrap(error, "%zu bytes are needed on the %s, which has %zu of %zu free", bytes,
                     base->description, available, total);
}

void weir_cuda_release(weir_device *base, void *memory) {
    weir_cuda_device *device = (weir_cuda_device *)base;
    weir_cuda_store *store = &device->store;
    cudaSetDevice(device->ordinal);
    pthread_mutex_lock(&store->lock);
    WEIR_EACH (weir_cuda_block, block, store->blocks)
        block->released |= block->memory == memory;
    if (!store->keeps_blocks)
        free_released_locked(store);
    pthread_mutex_unlock(&store->lock);
}
