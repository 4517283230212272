#include "core/base/hash.h"

#include <string.h>

uint64_t weir_hash_bytes(uint64_t hash, const void *bytes, size_t length) {
    const unsigned char *next = bytes;
    hash = weir_hash_int(hash, (int64_t)length);
    for (size_t start = 0; start < length; start += 8) {
        uint64_t word = 0;
        for (size_t i = start; i < length && i < start + 8; i++)
            word = word << 8 | next[i];
        hash = weir_scramble(hash ^ word);
    }
    return hash;
}

uint64_t weir_hash_text(uint64_t hash, const char *text) {
    return weir_hash_bytes(hash, text, text ? strlen(text) : 0);
}

uint64_t weir_random_next(weir_random *random) {
    return weir_hash_int(random->seed, (int64_t)random->counter++);
}

int32_t weir_random_below(weir_random *random, int32_t bound) {
    return (int32_t)(weir_random_next(random) % (uint64_t)bound);
}

double weir_random_unit(weir_random *random) {
    return (double)(weir_random_next(random) >> 11) * 0x1p-53;
}
