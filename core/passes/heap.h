// Hands out and takes back stretches of an address range that grows as needed. It only counts; no
// memory lies behind it. Each call takes constant time.
#ifndef WEIR_CORE_PASSES_HEAP_H
#define WEIR_CORE_PASSES_HEAP_H

#include "core/base/arena.h"

typedef struct weir_stretch {
    int64_t offset, size;
    bool free;
    struct weir_stretch *below, *above;             // neighbours by address
    struct weir_stretch *previous_free, *next_free; // within its bin
} weir_stretch;

// Zeroed, with an arena, is empty.
typedef struct {
    weir_arena *arena;
    weir_stretch *top;
    weir_stretch *bins[64]; // free stretches, by the highest bit of their size
} weir_heap;

// Takes the best fit among the first few candidates. `size` is positive.
WEIR_MUST_USE weir_error *weir_heap_take(weir_heap *heap, int64_t size, weir_stretch **out);
void weir_heap_give(weir_heap *heap, weir_stretch *stretch);
// How far the range has grown.
int64_t weir_heap_extent(const weir_heap *heap);

#endif
