// Copies between the GPU and ordinary host memory, through a ring of pinned chunks. Given pageable
// memory, CUDA's own asynchronous copies would hold up the caller until the stream had drained.
#ifndef WEIR_KERNELS_CUDA_STAGING_H
#define WEIR_KERNELS_CUDA_STAGING_H

#include "kernels/cuda/device.h"

#define WEIR_CUDA_CHUNKS 32
#define WEIR_CUDA_CHUNK_BYTES ((size_t)1 << 20)

typedef struct {
    cudaEvent_t copied;
    char *destination; // of a download; NULL for an upload
    size_t bytes;
} weir_cuda_chunk;

typedef struct {
    cudaStream_t stream;
    char *pinned;
    weir_cuda_chunk chunks[WEIR_CUDA_CHUNKS];
    int64_t issued, retired; // chunks since the start
} weir_cuda_staging;

// Close it even if opening failed, and only when its stream is idle.
WEIR_MUST_USE weir_error *weir_cuda_staging_open(weir_cuda_staging *staging, cudaStream_t stream);
void weir_cuda_staging_close(weir_cuda_staging *staging);

// These wait for the stream only when the ring is full, or for a download that an upload reads.
WEIR_MUST_USE weir_error *weir_cuda_upload(weir_cuda_staging *staging, void *to, const void *from,
                                           size_t bytes);
WEIR_MUST_USE weir_error *weir_cuda_download(weir_cuda_staging *staging, void *to, const void *from,
                                             size_t bytes);
// Hands over what was downloaded in the first `issued` chunks, which the stream has passed.
void weir_cuda_staging_retire(weir_cuda_staging *staging, int64_t issued);

#endif
