// Runs the source of Weir's CUDA kernels on the host: blocks, threads, shared memory, barriers and
// shuffles. One thread at a time may run a kernel.
#ifndef WEIR_TESTS_KERNELS_CUDA_STANDIN_EMULATOR_H
#define WEIR_TESTS_KERNELS_CUDA_STANDIN_EMULATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The size of a kernel's one parameter; 0 for an address that is not a kernel's.
size_t emulator_params_bytes(const void *kernel);
// `backwards` reverses the order of blocks and of threads, so that a missing barrier shows one way
// or the other. Returns NULL, or what the kernel did that a GPU leaves undefined.
const char *emulator_run(const void *kernel, const void *params, uint32_t blocks, uint32_t threads,
                         bool backwards);

#ifdef __cplusplus
}
#endif

#endif
