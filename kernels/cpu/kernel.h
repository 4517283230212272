// What the cpu backend's kernel families share. docs/cpu.md gives the overview.
#ifndef WEIR_KERNELS_CPU_KERNEL_H
#define WEIR_KERNELS_CPU_KERNEL_H

#include <dnnl_types.h>

#include "core/plan/backend.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/simd/simd.h"
#include "kernels/cpu/threads.h"

// OpenMP ends the process when it cannot start a thread, so an absurd count is refused first.
#define CPU_MAX_THREADS 4096

typedef struct {
    weir_device base;
    dnnl_engine_t engine;
    int32_t threads;
    cpu_simd simd;
    int64_t cache_floats; // how many a core's second-level cache holds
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

// A family sees only specs in which every operand has elements, and is plain or channels-last.
typedef struct {
    size_t kernel_bytes;
    bool any_dtype; // otherwise it sees only specs whose first input is f32
    // Sets the layouts and `choice`, or returns false with the layouts in any state. Given its own
    // result, it must choose the same again: that is how a loaded plan is checked.
    bool (*select)(const cpu_device *device, weir_kernel_spec *spec, weir_kernel_choice *choice);
    // Fills in a zeroed kernel, for a spec that `select` gave.
    weir_error *(*prepare)(const cpu_device *device, const weir_kernel_spec *spec,
                           cpu_kernel *kernel);
} cpu_family;

// What a kernel's threads are given.
typedef struct {
    const cpu_kernel *kernel;
    const weir_launch_args *args;
} cpu_launch;

static inline size_t cpu_aligned(size_t bytes) {
    return (bytes + WEIR_ALIGNMENT - 1) / WEIR_ALIGNMENT * WEIR_ALIGNMENT;
}

// Adds room to the kernel's workspace, and returns its offset.
static inline size_t cpu_reserve(cpu_kernel *kernel, size_t bytes) {
    size_t offset = kernel->workspace_bytes;
    kernel->workspace_bytes += cpu_aligned(bytes);
    return offset;
}

// For a kernel that has reserved at least a byte.
static inline void *cpu_workspace_at(const weir_launch_args *args, size_t offset) {
    return (char *)args->workspace + offset;
}

// Asks for the plain layout for inputs `first` to `end` - 1.
static inline void cpu_want_plain(weir_kernel_spec *spec, int32_t first, int32_t end) {
    for (int32_t i = first; i < end; i++)
        spec->inputs[i].layout = WEIR_LAYOUT_PLAIN;
}

static inline bool cpu_stage_is(const weir_stage *stage, const char *op) {
    return strcmp(stage->op->name, op) == 0;
}

// An attribute that is an integer or a real; 0 if the op has none of that name.
static inline double cpu_setting(const weir_stage *stage, const char *name) {
    const weir_attr *attr = weir_attrs_find(stage->attrs, name);
    return attr ? attr->real + (double)attr->integer : 0;
}

// The stage's attribute "axis", counted from the front of a tensor.
static inline int32_t cpu_axis_of(const weir_stage *stage, const weir_meta *meta) {
    int32_t axis = (int32_t)weir_attrs_int(stage->attrs, "axis");
    return axis < 0 ? axis + meta->ndim : axis;
}

// Aligned host memory, in huge pages where it is large. Freed by `free`; NULL if there is none.
void *cpu_allocate(size_t bytes);

#endif
