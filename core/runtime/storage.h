// The memory behind one rank's piece of a caller's tensor, always in the plain layout.
#ifndef WEIR_CORE_RUNTIME_STORAGE_H
#define WEIR_CORE_RUNTIME_STORAGE_H

#include "core/plan/backend.h"
#include "core/runtime/rank.h"
#include "core/runtime/recording.h"

typedef struct {
    atomic_int references;
    weir_device *device;
    void *data; // NULL if it has no elements
    weir_meta header;
    _Atomic uint64_t version;
    // The numbers of the rank's latest calls that use it and that write it; the program's own.
    int64_t last_use, last_write;
    weir_storage_history history;
} weir_storage;

// Its values are undefined until it is written.
WEIR_MUST_USE weir_error *weir_storage_create(weir_device *device, const weir_meta *meta,
                                              weir_storage **out);
// Both accept NULL.
weir_storage *weir_storage_retain(weir_storage *storage);
void weir_storage_release(weir_storage *storage);

// These first wait for the queued calls that they would race with.
WEIR_MUST_USE weir_error *weir_storage_read(weir_rank *rank, weir_storage *storage,
                                            weir_queue *queue, void *to);
WEIR_MUST_USE weir_error *weir_storage_write(weir_rank *rank, weir_storage *storage,
                                             weir_queue *queue, const void *from);
// Gives it a version that no other values have had.
void weir_storage_touch(weir_rank *rank, weir_storage *storage);

// Returns when the device has done all the work on the queue.
WEIR_MUST_USE weir_error *weir_queue_finish(const weir_backend *backend, weir_queue *queue);

#endif
