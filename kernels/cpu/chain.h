// A run of elementwise stages, computed in one pass over memory, a cache-sized tile at a time. It
// is a whole kernel when it starts at stage 0. Otherwise it finishes another kernel's work.
#ifndef WEIR_KERNELS_CPU_CHAIN_H
#define WEIR_KERNELS_CPU_CHAIN_H

#include "kernels/cpu/kernel.h"

// Elements. The three tiles that a step may touch fit in the first-level cache.
#define CPU_CHAIN_TILE 1024

typedef struct {
    struct cpu_chain_step *steps;
    int32_t step_count;
    int64_t elements; // of the output
} cpu_chain;

// How many times the stages read one of the inputs.
int32_t cpu_count_uses(const weir_kernel_spec *spec, int32_t input);

// Chooses layouts for what the stages from `first` read, to suit the output's. When `first` is not
// 0, the inputs of stage 0 keep theirs. False if a stage has no formula.
bool cpu_chain_select(weir_kernel_spec *spec, int32_t first);
WEIR_MUST_USE weir_error *cpu_chain_prepare(weir_arena *arena, const weir_kernel_spec *spec,
                                            int32_t first, cpu_chain *out);
// Finds the result so far in the output, which may be any input of its shape.
void cpu_chain_run(const cpu_chain *chain, int32_t threads, const weir_launch_args *args);
// The same for elements `first` to `end` - 1, on the calling thread.
void cpu_chain_run_range(const cpu_chain *chain, const weir_launch_args *args, int64_t first,
                         int64_t end);

// Writes `count` elements, at most a tile, of the result so far, from position `first`. `out` may
// be that part of the output.
typedef void cpu_tile_source(const void *context, int64_t first, int64_t count, float *out);
// Takes the result so far from `source` a tile at a time, so that it never goes to memory.
void cpu_chain_run_from(const cpu_chain *chain, int32_t threads, const weir_launch_args *args,
                        cpu_tile_source *source, const void *context);

// For a kernel that can write either layout. The output and the inputs of its meta become
// channels-last if any input of its shape is, and one of them is offered to be overwritten.
void cpu_follow_inputs(weir_kernel_spec *spec, weir_kernel_choice *choice);

#endif
