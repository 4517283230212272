// oneDNN primitives, ready to run on any memory: their handles are made once, and their scratch
// space is part of the kernel's workspace.
#ifndef WEIR_KERNELS_CPU_PRIMITIVE_H
#define WEIR_KERNELS_CPU_PRIMITIVE_H

#include "kernels/cpu/kernel.h"
#include "kernels/cpu/onednn.h"

// An f32 tensor as oneDNN is told of it. With no tag, the strides describe it.
typedef struct {
    int32_t ndim; // 0: absent
    dnnl_dims_t dims, strides;
    dnnl_format_tag_t tag;
} cpu_tensor;

cpu_tensor cpu_tensor_of(const weir_meta *meta, weir_layout layout);
// Sets `out` to NULL for an absent tensor. The caller destroys it, also after a failure.
WEIR_MUST_USE weir_error *cpu_format_create(const cpu_tensor *tensor, onednn_format *out);

// The tensors that a primitive may have: its kernel's inputs in order, then its result.
enum {
    CPU_FIRST,
    CPU_SECOND,
    CPU_BIAS,
    CPU_RESULT,
    CPU_ROLES
};

// Zeroed is empty.
typedef struct {
    dnnl_primitive_t handle;
    dnnl_exec_arg_t args[CPU_ROLES + 1]; // the scratchpad too
    int32_t roles[CPU_ROLES + 1];
    int32_t arg_count;
    size_t scratch_bytes;
} cpu_primitive;

// Attributes that take the scratchpad from the workspace. The caller destroys them, also after a
// failure.
WEIR_MUST_USE weir_error *cpu_attributes_create(dnnl_primitive_attr_t *out);
// Of a DNNL_ARG_...; NULL if the primitive has no such argument.
onednn_format_ref cpu_format_of(const_dnnl_primitive_desc_t description, int argument);

// `arguments` has each role's DNNL_ARG_..., or 0. After a failure, too, `out` needs releasing.
WEIR_MUST_USE weir_error *cpu_primitive_create(const cpu_device *device,
                                               const_dnnl_primitive_desc_t description,
                                               const int arguments[CPU_ROLES], cpu_primitive *out);
WEIR_MUST_USE weir_error *cpu_reorder_create(const cpu_device *device, onednn_format_ref from,
                                             onednn_format_ref to, cpu_primitive *out);
void cpu_primitive_release(cpu_primitive *primitive);

WEIR_MUST_USE weir_error *cpu_primitive_run(const cpu_queue *queue, const cpu_primitive *primitive,
                                            void *const data[CPU_ROLES], void *scratch);
WEIR_MUST_USE weir_error *cpu_reorder_run(const cpu_queue *queue, const cpu_primitive *reorder,
                                          void *from, void *to, void *scratch);

// Sets how many threads oneDNN plans for and uses on the calling thread, which may be the user's,
// and returns the number to put back.
int32_t cpu_swap_threads(int32_t threads);

#endif
