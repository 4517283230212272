// Dropout's mask, the same in every backend. It depends on nothing but the seed, the step and an
// element's index in the logical tensor, so neither layouts nor timing can change it.
#ifndef WEIR_CORE_OPS_DROPOUT_H
#define WEIR_CORE_OPS_DROPOUT_H

#include <stdbool.h>

#include "core/base/hash.h"

typedef struct {
    uint32_t keys[2];
    uint32_t threshold; // an element is dropped if its hash is below
    double gain;        // of those that are kept
} weir_dropout_mask;

WEIR_EVERYWHERE weir_dropout_mask weir_dropout_mask_at(int64_t seed, double rate, int64_t step) {
    uint64_t key = weir_hash_int(weir_hash_int(0, seed), step);
    weir_dropout_mask mask = {{(uint32_t)key, (uint32_t)(key >> 32)}, 0, 0};
    if (rate < 1) {
        mask.threshold = (uint32_t)(rate * 0x1p32);
        mask.gain = 1 / (1 - rate);
    }
    return mask;
}

// MurmurHash3's finalizer. In 32 bits, so that a loop over elements vectorizes.
WEIR_EVERYWHERE uint32_t weir_dropout_mix(uint32_t bits) {
    bits = (bits ^ bits >> 16) * 0x85ebca6bU;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35U;
    return bits ^ bits >> 16;
}

// `index` counts through the logical tensor in row-major order. The result is x times the gain if
// this is true, and otherwise x times 0.
WEIR_EVERYWHERE bool weir_dropout_keeps(const weir_dropout_mask *mask, int64_t index) {
    uint32_t low = weir_dropout_mix((uint32_t)index + mask->keys[0]);
    return weir_dropout_mix(low ^ (mask->keys[1] + (uint32_t)(index >> 32))) >= mask->threshold;
}

#endif
