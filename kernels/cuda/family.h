// How one kind of op runs on the GPU. families.c has the table from op names to these. module.c has
// made sure that every operand is plain or channels last, and has fewer than 2^31 elements.
#ifndef WEIR_KERNELS_CUDA_FAMILY_H
#define WEIR_KERNELS_CUDA_FAMILY_H

#include <string.h>

#include "core/job/meta.h"
#include "kernels/cuda/device.h"

typedef struct {
    bool fuses;      // takes further stages
    bool reads_step; // from the lane, never from the launch's arguments
    bool gathers;    // its launches join the lane's waiting updates
    // Sets the layouts that it wants, `in_place` and `workspace_bytes`. NULL: all stay as they are.
    void (*choose)(const weir_cuda_device *device, weir_kernel_spec *spec,
                   weir_kernel_choice *choice);
    // Whether it computes the spec as it stands. NULL: always.
    bool (*accepts)(const weir_kernel_spec *spec);

    size_t state_bytes; // zeroed before `prepare`
    weir_error *(*prepare)(weir_cuda_device *device, const weir_kernel_spec *spec, void *state);
    size_t (*workspace_bytes)(const void *state); // NULL: none
    weir_error *(*launch)(void *state, const weir_cuda_lane *lane, const weir_launch_args *args);
    void (*discard)(void *state); // may be NULL; also called when `prepare` has failed
} weir_cuda_family;

// The family that computes the spec's first op on its dtype, or NULL.
const weir_cuda_family *weir_cuda_family_for(const weir_kernel_spec *spec);

extern const weir_cuda_family weir_cuda_conv, weir_cuda_conv_weight_grad, weir_cuda_matmul;
extern const weir_cuda_family weir_cuda_elementwise, weir_cuda_dropout, weir_cuda_any_formula;
extern const weir_cuda_family weir_cuda_pool, weir_cuda_pool_grad;
extern const weir_cuda_family weir_cuda_reduce, weir_cuda_combine, weir_cuda_scan, weir_cuda_rows;
extern const weir_cuda_family weir_cuda_channel_sums, weir_cuda_normalize, weir_cuda_running;
extern const weir_cuda_family weir_cuda_lookup, weir_cuda_update, weir_cuda_rate;
extern const weir_cuda_family weir_cuda_identity, weir_cuda_reshape, weir_cuda_transpose,
    weir_cuda_regions, weir_cuda_plain_regions, weir_cuda_micro;

// Whether these families have a formula for the op.
bool weir_cuda_is_step(const char *op);
bool weir_cuda_is_formula(const char *op);

static inline double weir_cuda_real(const weir_kernel_spec *spec, const char *attribute) {
    return weir_attrs_real(spec->stages[0].attrs, attribute);
}

static inline int64_t weir_cuda_int(const weir_kernel_spec *spec, const char *attribute) {
    return weir_attrs_int(spec->stages[0].attrs, attribute);
}

// A numeric attribute of either type.
static inline double weir_cuda_number(weir_attrs attrs, const char *name) {
    const weir_attr *attr = weir_attrs_find(attrs, name);
    return attr->real + (double)attr->integer;
}

static inline uint32_t weir_cuda_count(const weir_operand *operand) {
    return (uint32_t)weir_meta_elements(&operand->meta);
}

static inline bool weir_cuda_op_is(const weir_kernel_spec *spec, const char *name) {
    return strcmp(spec->stages[0].op->name, name) == 0;
}

static inline int32_t weir_cuda_axis_from(int64_t axis, const weir_meta *meta) {
    return (int32_t)(axis < 0 ? axis + meta->ndim : axis);
}

// For `choose`: output 0 takes the layout of input 0.
void weir_cuda_follow_input(const weir_cuda_device *device, weir_kernel_spec *spec,
                            weir_kernel_choice *choice);
// For `choose`: every input is plain. With the second, output 0 may take the memory of input 0.
void weir_cuda_make_plain(const weir_cuda_device *device, weir_kernel_spec *spec,
                          weir_kernel_choice *choice);
void weir_cuda_plain_in_place(const weir_cuda_device *device, weir_kernel_spec *spec,
                              weir_kernel_choice *choice);
// For `choose`: output 0 follows the first input with its meta, and may take its memory.
void weir_cuda_follow_twin(const weir_cuda_device *device, weir_kernel_spec *spec,
                           weir_kernel_choice *choice);
// For `accepts`: input 0 and output 0 have one layout; all operands are plain; the inputs have
// output 0's float dtype.
bool weir_cuda_keeps_layout(const weir_kernel_spec *spec);
bool weir_cuda_is_plain(const weir_kernel_spec *spec);
bool weir_cuda_is_float(const weir_kernel_spec *spec);

#endif
