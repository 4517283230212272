#include "kernels/cuda/staging.h"

#include <string.h>

static weir_cuda_chunk *chunk_at(weir_cuda_staging *staging, int64_t number) {
    return &staging->chunks[number % WEIR_CUDA_CHUNKS];
}

static char *memory_at(const weir_cuda_staging *staging, int64_t number) {
    return staging->pinned + (size_t)(number % WEIR_CUDA_CHUNKS) * WEIR_CUDA_CHUNK_BYTES;
}

weir_error *weir_cuda_staging_open(weir_cuda_staging *staging, cudaStream_t stream) {
    staging->stream = stream;
    for (int32_t i = 0; i < WEIR_CUDA_CHUNKS; i++)
        WEIR_TRY(WEIR_CUDA(cudaEventCreateWithFlags, &staging->chunks[i].copied,
                           cudaEventDisableTiming));
    return WEIR_CUDA(cudaMallocHost, (void **)&staging->pinned,
                     WEIR_CUDA_CHUNKS * WEIR_CUDA_CHUNK_BYTES);
}

void weir_cuda_staging_close(weir_cuda_staging *staging) {
    for (int32_t i = 0; i < WEIR_CUDA_CHUNKS && staging->chunks[i].copied; i++)
        cudaEventDestroy(staging->chunks[i].copied);
    if (staging->pinned)
        cudaFreeHost(staging->pinned);
}

void weir_cuda_staging_retire(weir_cuda_staging *staging, int64_t issued) {
    for (; staging->retired < issued; staging->retired++) {
        const weir_cuda_chunk *chunk = chunk_at(staging, staging->retired);
        if (chunk->destination)
            memcpy(chunk->destination, memory_at(staging, staging->retired), chunk->bytes);
    }
}

static weir_error *finish_through(weir_cuda_staging *staging, int64_t number) {
    WEIR_TRY(WEIR_CUDA(cudaEventSynchronize, chunk_at(staging, number)->copied));
    weir_cuda_staging_retire(staging, number + 1);
    return NULL;
}

static weir_error *copy_in_chunks(weir_cuda_staging *staging, char *to, const char *from,
                                  size_t bytes, enum cudaMemcpyKind kind) {
    bool upload = kind == cudaMemcpyHostToDevice;
    for (size_t done = 0; done < bytes; done += WEIR_CUDA_CHUNK_BYTES) {
        if (staging->issued - staging->retired == WEIR_CUDA_CHUNKS)
            WEIR_TRY(finish_through(staging, staging->retired));
        weir_cuda_chunk *chunk = chunk_at(staging, staging->issued);
        char *pinned = memory_at(staging, staging->issued);
        chunk->bytes = bytes - done < WEIR_CUDA_CHUNK_BYTES ? bytes - done : WEIR_CUDA_CHUNK_BYTES;
        chunk->destination = upload ? NULL : to + done;
        if (upload)
            memcpy(pinned, from + done, chunk->bytes);
        WEIR_TRY(WEIR_CUDA(cudaMemcpyAsync, upload ? to + done : pinned,
                           upload ? pinned : from + done, chunk->bytes, kind, staging->stream));
        WEIR_TRY(WEIR_CUDA(cudaEventRecord, chunk->copied, staging->stream));
        staging->issued++;
    }
    return NULL;
}

static bool writes_to(const weir_cuda_chunk *chunk, uintptr_t start, size_t bytes) {
    uintptr_t destination = (uintptr_t)chunk->destination;
    return destination && destination < start + bytes && start < destination + chunk->bytes;
}

weir_error *weir_cuda_upload(weir_cuda_staging *staging, void *to, const void *from, size_t bytes) {
    for (int64_t number = staging->issued - 1; number >= staging->retired; number--)
        if (writes_to(chunk_at(staging, number), (uintptr_t)from, bytes))
            WEIR_TRY(finish_through(staging, number));
    return copy_in_chunks(staging, to, from, bytes, cudaMemcpyHostToDevice);
}

weir_error *weir_cuda_download(weir_cuda_staging *staging, void *to, const void *from,
                               size_t bytes) {
    return copy_in_chunks(staging, to, from, bytes, cudaMemcpyDeviceToHost);
}
