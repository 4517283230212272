// The stages that follow a product. The first few may be done as it stores its sums, and the rest
// are a pass over the result.
#ifndef WEIR_KERNELS_CPU_EPILOGUE_H
#define WEIR_KERNELS_CPU_EPILOGUE_H

#include "kernels/cpu/chain.h"

// Which of a cpu_finish's parts a kernel can apply.
enum {
    CPU_ADDS_BIAS = 1,
    CPU_ADDS_TENSOR = 2,
    CPU_RECTIFIES = 4, // the gate and the clamp
    CPU_FINISHES_ALL = 7,
};

typedef struct {
    int32_t bias, addend, gate; // inputs, or -1
    bool clamps;
    float low, high;
    cpu_chain rest;
} cpu_epilogue;

// For a spec whose output, and first stage's inputs, have their layouts.
bool cpu_epilogue_select(weir_kernel_spec *spec, unsigned abilities, weir_kernel_choice *choice);
// A third input of the first stage is a bias.
WEIR_MUST_USE weir_error *cpu_epilogue_prepare(weir_arena *arena, const weir_kernel_spec *spec,
                                               unsigned abilities, cpu_epilogue *out);
static inline bool cpu_epilogue_is_linear(const cpu_epilogue *epilogue) {
    return !epilogue->clamps && epilogue->gate < 0;
}

cpu_finish cpu_epilogue_finish(const cpu_epilogue *epilogue, const weir_launch_args *args);

#endif
