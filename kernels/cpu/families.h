// Which family runs a spec.
#ifndef WEIR_KERNELS_CPU_FAMILIES_H
#define WEIR_KERNELS_CPU_FAMILIES_H

#include "kernels/cpu/kernel.h"

// As a backend's `select`, but `choice->supported` stays false, and the spec as it was, for what
// is not tuned here.
WEIR_MUST_USE weir_error *cpu_select_tuned(const cpu_device *device, weir_kernel_spec *spec,
                                           weir_kernel_choice *choice);
// Sets `out` to the family that runs the spec in exactly its layouts, or to NULL.
WEIR_MUST_USE weir_error *cpu_find_family(const cpu_device *device, const weir_kernel_spec *spec,
                                          const cpu_family **out);

#endif
