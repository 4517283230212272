// Which family runs a spec.
#ifndef WEIR_KERNELS_CPU_FAMILIES_H
#define WEIR_KERNELS_CPU_FAMILIES_H

#include "kernels/cpu/kernel.h"

extern const cpu_family cpu_pointwise_convolution, cpu_winograd_convolution;
extern const cpu_family cpu_gathered_convolution, cpu_unfolded_convolution, cpu_direct_convolution;
extern const cpu_family cpu_linear, cpu_linear_weight_grad, cpu_matmul;
extern const cpu_family cpu_elementwise, cpu_expand, cpu_dropout, cpu_where, cpu_is_nan;
extern const cpu_family cpu_batch_norm, cpu_batch_norm_sums, cpu_batch_norm_update;
extern const cpu_family cpu_rows, cpu_embedding, cpu_pool, cpu_optimizer;
extern const cpu_family cpu_reduce_to_channels, cpu_reduce_middle, cpu_sum_squares;
extern const cpu_family cpu_identity, cpu_reshape, cpu_concat, cpu_slice, cpu_slice_grad;
extern const cpu_family cpu_row_transpose, cpu_transpose;
// An identity between two layouts. The plan adds these itself, so it has no `select`.
extern const cpu_family cpu_relayout;

// As a backend's `select`, but `choice->supported` stays false, and the spec as it was, for what
// is not tuned here.
WEIR_MUST_USE weir_error *cpu_select_tuned(const cpu_device *device, weir_kernel_spec *spec,
                                           weir_kernel_choice *choice);
// Sets `out` to the family that runs the spec in exactly its layouts, or to NULL.
WEIR_MUST_USE weir_error *cpu_find_family(const cpu_device *device, const weir_kernel_spec *spec,
                                          const cpu_family **out);

// The `select` of a family that reads plain tensors and fuses nothing.
bool cpu_select_plain(const cpu_device *device, weir_kernel_spec *spec, weir_kernel_choice *choice);

#endif
