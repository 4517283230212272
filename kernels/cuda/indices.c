#include "kernels/cuda/indices.h"

#include <inttypes.h>

weir_cuda_indices weir_cuda_indices_into(const weir_cuda_device *device, weir_cuda_index_kind kind,
                                         const weir_operand *indices, const weir_operand *table,
                                         int32_t axis) {
    // Only an embedding's table is ever split along the indexed axis.
    bool piece = kind == WEIR_INDEX_ID;
    return (weir_cuda_indices){
        .narrow = indices->meta.dtype == WEIR_I32,
        .kind = kind,
        .bound = (piece ? weir_operand_whole(table) : &table->meta)->dims[axis],
        .start = piece ? table->share.start[axis] : 0,
        .extent = table->meta.dims[axis],
        .report = device->reported,
    };
}

static weir_error *describe(const weir_cuda_bad_index *bad) {
    return weir_fail(
        WEIR_INVALID,
        bad->kind == WEIR_INDEX_ID ? "the id %" PRId64 " is outside the table's %" PRId64 " rows"
        : bad->kind == WEIR_INDEX_LABEL ? "the label %" PRId64 " is outside the %" PRId64 " classes"
                                        : "there is no index %" PRId64 " among %" PRId64,
        bad->index, bad->bound);
}

weir_error *weir_cuda_check_indices(weir_cuda_queue *queue) {
    weir_cuda_device *device = queue->device;
    pthread_mutex_lock(&device->report_lock);
    if (__atomic_load_n(&device->reported->kind, __ATOMIC_ACQUIRE) != WEIR_INDEX_NONE) {
        device->bad_index = *device->reported;
        device->bad_task =
            weir_label_printf("%s", device->bad_index.task ? device->bad_index.task : "a kernel");
        device->bad_indices++;
        __atomic_store_n(&device->reported->kind, WEIR_INDEX_NONE, __ATOMIC_RELEASE);
    }
    weir_error *error =
        queue->bad_indices == device->bad_indices
            ? NULL
            : weir_wrap(describe(&device->bad_index), "in %s", device->bad_task.chars);
    queue->bad_indices = device->bad_indices;
    pthread_mutex_unlock(&device->report_lock);
    return error;
}
