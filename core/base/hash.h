// Hashing and seeded random numbers. Both give the same values on every machine; neither is
// cryptographic.
#ifndef WEIR_CORE_BASE_HASH_H
#define WEIR_CORE_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

#include "core/base/everywhere.h"

// The constants are those of the SplitMix64 generator.
WEIR_EVERYWHERE uint64_t weir_scramble(uint64_t bits) {
    bits += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

// Each folds more data into the hash so far, which starts as any seed.
WEIR_EVERYWHERE uint64_t weir_hash_int(uint64_t hash, int64_t value) {
    return weir_scramble(weir_scramble(hash) ^ (uint64_t)value);
}
uint64_t weir_hash_bytes(uint64_t hash, const void *bytes, size_t length);
// NULL hashes as the empty string.
uint64_t weir_hash_text(uint64_t hash, const char *text);

// Counter-based: the nth number depends only on the seed and n.
typedef struct {
    uint64_t seed, counter;
} weir_random;

uint64_t weir_random_next(weir_random *random);
// In [0, bound), for a positive bound.
int32_t weir_random_below(weir_random *random, int32_t bound);
// In [0, 1).
double weir_random_unit(weir_random *random);

#endif
