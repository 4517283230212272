// A run of elementwise stages, computed in one pass over memory, a cache-sized tile at a time. It
// is a whole kernel when it starts at stage 0. Otherwise it finishes another kernel's work, and
// finds the result so far in the output.
#ifndef WEIR_KERNELS_CPU_CHAIN_H
#define WEIR_KERNELS_CPU_CHAIN_H

#include "kernels/cpu/blocks.h"

typedef struct {
    struct cpu_chain_step *steps;
    int32_t step_count;
    int64_t elements;  // of the output, with its padding
    cpu_blocks padded; // zeroed if the output has no padding
} cpu_chain;

// How many times the stages read one of the inputs.
int32_t cpu_count_uses(const weir_kernel_spec *spec, int32_t input);

// Chooses layouts for what the stages from `first` read, to suit the output's. When `first` is not
// 0, the inputs of stage 0 keep theirs. False if a stage is not elementwise or no layout serves.
bool cpu_chain_select(weir_kernel_spec *spec, int32_t first);
WEIR_MUST_USE weir_error *cpu_chain_prepare(weir_arena *arena, const weir_kernel_spec *spec,
                                            int32_t first, cpu_chain *out);
// Leaves the output's padding zero, even with no stages. The output may be any input of its shape.
void cpu_chain_run(const cpu_chain *chain, int32_t threads, const weir_launch_args *args);

#endif
