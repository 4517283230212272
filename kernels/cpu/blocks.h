// One view of every layout: [images, blocks, pixels, lanes], where channel c is lane c % lanes of
// block c / lanes. Plain has one lane and channels-last one block.
#ifndef WEIR_KERNELS_CPU_BLOCKS_H
#define WEIR_KERNELS_CPU_BLOCKS_H

#include "core/plan/backend.h"

typedef struct {
    int64_t images, blocks, pixels, lanes;
    int64_t channels; // fewer than blocks * lanes when the last block is padded
} cpu_blocks;

// For a tensor of two axes or more, with channels on the second.
cpu_blocks cpu_blocks_of(const weir_meta *meta, weir_layout layout);
bool cpu_is_padded(const weir_meta *meta, weir_layout layout);
// Zeroes the lanes past the last channel.
void cpu_clear_padding(const cpu_blocks *shape, float *data);

// Asks for the plain layout for inputs `first` to `end` - 1.
void cpu_want_plain(weir_kernel_spec *spec, int32_t first, int32_t end);

#endif
