// What the cpu backend's kernel families share. docs/cpu.md gives the overview.
#ifndef WEIR_KERNELS_CPU_KERNEL_H
#define WEIR_KERNELS_CPU_KERNEL_H

#include <dnnl_types.h>

#include "core/plan/backend.h"

// OpenMP ends the process when it cannot start a thread, so an absurd count is refused first.
#define CPU_MAX_THREADS 4096

typedef struct {
    weir_device base;
    dnnl_engine_t engine;
    int32_t threads;
    weir_layout image_layout; // what oneDNN's convolutions prefer on this processor
} cpu_device;

typedef struct {
    dnnl_stream_t stream;
    int32_t threads;
} cpu_queue;

typedef struct cpu_kernel cpu_kernel;

// The first member of a family's own kernel struct.
struct cpu_kernel {
    weir_error *(*run)(const cpu_queue *queue, cpu_kernel *kernel, const weir_launch_args *args);
    // For what lies outside the arena; may be NULL. Also called after `prepare` has failed.
    void (*release)(cpu_kernel *kernel);
    weir_arena arena;
    size_t workspace_bytes;
};

// A family sees only specs in which every operand has elements.
typedef struct {
    size_t kernel_bytes;
    bool any_dtype; // otherwise it sees only f32
    // Sets the layouts and `choice`, or returns false with the layouts in any state. Given its own
    // result, it must choose the same again: that is how a loaded plan is checked.
    bool (*select)(const cpu_device *device, weir_kernel_spec *spec, weir_kernel_choice *choice);
    // Fills in a zeroed kernel, for a spec that `select` gave.
    weir_error *(*prepare)(const cpu_device *device, const weir_kernel_spec *spec,
                           cpu_kernel *kernel);
} cpu_family;

extern const cpu_family cpu_convolution, cpu_linear, cpu_matmul;
extern const cpu_family cpu_elementwise;
extern const cpu_family cpu_batch_norm, cpu_softmax;
extern const cpu_family cpu_max_pool, cpu_avg_pool, cpu_reduce_mean, cpu_reduce_sum;
extern const cpu_family cpu_identity, cpu_reshape, cpu_concat, cpu_transpose;
// An identity between two layouts. The plan adds these itself, so it has no `select`.
extern const cpu_family cpu_relayout;

// Asks oneDNN which layout it would choose for an ordinary convolution.
WEIR_MUST_USE weir_error *cpu_find_image_layout(cpu_device *device);

static inline int64_t cpu_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t cpu_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t cpu_ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline size_t cpu_aligned(size_t bytes) {
    return (bytes + WEIR_ALIGNMENT - 1) / WEIR_ALIGNMENT * WEIR_ALIGNMENT;
}

#endif
