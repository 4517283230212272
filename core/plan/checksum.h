// The checksum of a tensor's stats, which docs/values.md defines. It is a sum, so any order of the
// elements gives the same.
#ifndef WEIR_CORE_PLAN_CHECKSUM_H
#define WEIR_CORE_PLAN_CHECKSUM_H

#include <stdint.h>

#include "core/base/everywhere.h"

// An element's is that of its row-major position, from 1. It is linear in the position, so that a
// chunk's seeds are one table plus a constant.
WEIR_EVERYWHERE uint32_t weir_checksum_seed(int64_t position) {
    return (uint32_t)position * 0x9E3779B1U;
}

// Odd, so that a change in one element always changes the checksum.
WEIR_EVERYWHERE uint32_t weir_checksum_weight(uint32_t seed) {
    return (seed ^ seed >> 15) | 1;
}

// A checksum is two sums of 32 bits. The upper one gives signs and exponents more effect.
WEIR_EVERYWHERE uint64_t weir_checksum_add(uint64_t checksum, uint32_t lower, uint32_t upper) {
    return (uint32_t)(checksum + lower) | ((checksum >> 32) + upper) << 32;
}

WEIR_EVERYWHERE uint64_t weir_checksum_with_word(uint64_t checksum, uint32_t bits, uint32_t seed) {
    uint32_t weight = weir_checksum_weight(seed);
    return weir_checksum_add(checksum, bits * weight, (bits >> 16) * weight);
}

// Adds an element, whose bits are extended with zeros.
WEIR_EVERYWHERE uint64_t weir_checksum_with(uint64_t checksum, uint64_t bits, uint32_t seed) {
    checksum = weir_checksum_with_word(checksum, (uint32_t)bits, seed);
    return weir_checksum_with_word(checksum, (uint32_t)(bits >> 32), weir_checksum_seed(~seed));
}

#endif
