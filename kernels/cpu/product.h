// What convolution, linear and matmul share: a oneDNN primitive of a source, weights and perhaps a
// bias, which may add to a residual in place, and the elementwise stages after it.
#ifndef WEIR_KERNELS_CPU_PRODUCT_H
#define WEIR_KERNELS_CPU_PRODUCT_H

#include "kernels/cpu/chain.h"
#include "kernels/cpu/primitive.h"

typedef struct {
    const char *action;            // completes "oneDNN cannot ..."
    cpu_tensor tensors[CPU_ROLES]; // as they lie in the plan's memory
    bool reorder_weights;          // let oneDNN choose their format
    weir_attrs attrs;
    dnnl_status_t (*describe)(dnnl_primitive_desc_t *out, dnnl_engine_t engine,
                              const onednn_format formats[CPU_ROLES], weir_attrs attrs,
                              const_dnnl_primitive_attr_t attributes);
} cpu_product_problem;

// A copy of an argument in the format that the primitive wants.
typedef struct {
    cpu_primitive fill; // empty if the primitive takes the argument as it is
    size_t offset;      // in the workspace
} cpu_staging;

typedef struct {
    cpu_kernel base;
    cpu_primitive primitive;
    int32_t input_count; // of the first stage
    int32_t residual;    // the input that the primitive adds to, or -1
    cpu_staging staged[CPU_ROLES];
    cpu_primitive unstage_result;
    size_t scratch_offset;
    void *kept_weights; // a variable's staged copy, which outlives the launch
    uint64_t kept_version;
    cpu_chain rest;
} cpu_product;

// For a spec whose output, and first stage's inputs, have their layouts.
bool cpu_product_select(weir_kernel_spec *spec, weir_kernel_choice *choice);
WEIR_MUST_USE weir_error *cpu_product_prepare(const cpu_device *device,
                                              const weir_kernel_spec *spec,
                                              const cpu_product_problem *problem,
                                              cpu_kernel *kernel);

// Finds oneDNN's best implementation, which chooses the format of each tensor whose bit is set in
// `free_roles`. With `accumulate` it adds to the result. The caller destroys `out`.
WEIR_MUST_USE weir_error *cpu_product_describe(const cpu_device *device,
                                               const cpu_product_problem *problem,
                                               unsigned free_roles, bool accumulate,
                                               dnnl_primitive_desc_t *out);

#endif
