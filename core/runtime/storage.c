#include "core/runtime/storage.h"

#include <stdlib.h>

weir_error *weir_storage_create(weir_device *device, const weir_meta *meta, weir_storage **out) {
    weir_storage *storage = calloc(1, sizeof *storage);
    WEIR_NEED(storage);
    size_t bytes = weir_meta_bytes(meta);
    weir_error *error = bytes ? device->backend->alloc(device, bytes, &storage->data) : NULL;
    if (error) {
        free(storage);
        return error;
    }
    atomic_init(&storage->references, 1);
    storage->device = device;
    storage->header = *meta;
    *out = storage;
    return NULL;
}

weir_storage *weir_storage_retain(weir_storage *storage) {
    if (storage)
        atomic_fetch_add(&storage->references, 1);
    return storage;
}

void weir_storage_release(weir_storage *storage) {
    if (!storage || atomic_fetch_sub(&storage->references, 1) > 1)
        return;
    if (storage->data)
        storage->device->backend->release(storage->device, storage->data);
    free(storage);
}

void weir_storage_touch(weir_rank *rank, weir_storage *storage) {
    atomic_store(&storage->version, atomic_fetch_add(&rank->versions, 1) + 1);
}

weir_error *weir_queue_finish(const weir_backend *backend, weir_queue *queue) {
    if (!backend->fence)
        return NULL;
    weir_fence fence = 0;
    WEIR_TRY(backend->fence(queue, &fence));
    for (int64_t reached = -1; reached < 0;)
        WEIR_TRY(backend->wait(queue, fence, weir_now() + WEIR_SECOND, &reached));
    return NULL;
}

static weir_error *copy_now(const weir_storage *storage, weir_queue *queue, void *to,
                            const void *from, weir_copy_direction direction) {
    const weir_backend *backend = storage->device->backend;
    if (!storage->data)
        return NULL;
    WEIR_TRY(backend->copy(queue, to, from, weir_meta_bytes(&storage->header), direction));
    return weir_queue_finish(backend, queue);
}

weir_error *weir_storage_read(weir_rank *rank, weir_storage *storage, weir_queue *queue, void *to) {
    WEIR_TRY(weir_rank_wait(rank, storage->last_write));
    return copy_now(storage, queue, to, storage->data, WEIR_DEVICE_TO_HOST);
}

weir_error *weir_storage_write(weir_rank *rank, weir_storage *storage, weir_queue *queue,
                               const void *from) {
    WEIR_TRY(weir_rank_wait(rank, storage->last_use));
    weir_storage_touch(rank, storage);
    return copy_now(storage, queue, storage->data, from, WEIR_HOST_TO_DEVICE);
}
