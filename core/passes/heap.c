#include "core/passes/heap.h"

#define CANDIDATES_PER_BIN 16

static int32_t bin_of(int64_t size) {
    return 63 - __builtin_clzll((unsigned long long)size);
}

static void put_in_bin(weir_heap *heap, weir_stretch *stretch) {
    weir_stretch **bin = &heap->bins[bin_of(stretch->size)];
    stretch->free = true;
    stretch->previous_free = NULL;
    stretch->next_free = *bin;
    if (*bin)
        (*bin)->previous_free = stretch;
    *bin = stretch;
}

static void take_from_bin(weir_heap *heap, weir_stretch *stretch) {
    stretch->free = false;
    if (stretch->next_free)
        stretch->next_free->previous_free = stretch->previous_free;
    if (stretch->previous_free)
        stretch->previous_free->next_free = stretch->next_free;
    else
        heap->bins[bin_of(stretch->size)] = stretch->next_free;
}

static weir_stretch *best_fit(const weir_heap *heap, int64_t size) {
    weir_stretch *best = NULL;
    for (int32_t bin = bin_of(size); !best && bin < WEIR_LENGTH(heap->bins); bin++) {
        weir_stretch *candidate = heap->bins[bin];
        for (int32_t i = 0; candidate && i < CANDIDATES_PER_BIN;
             i++, candidate = candidate->next_free)
            if (candidate->size >= size && (!best || candidate->size < best->size))
                best = candidate;
    }
    return best;
}

// `below` is NULL for the first.
static weir_error *insert_above(weir_heap *heap, weir_stretch *below, int64_t size,
                                weir_stretch **out) {
    weir_stretch *added = NULL;
    WEIR_ALLOC(heap->arena, added, 1);
    *added = (weir_stretch){.size = size, .below = below};
    if (below) {
        added->offset = below->offset + below->size;
        added->above = below->above;
        below->above = added;
    }
    *(added->above ? &added->above->below : &heap->top) = added;
    *out = added;
    return NULL;
}

weir_error *weir_heap_take(weir_heap *heap, int64_t size, weir_stretch **out) {
    weir_stretch *chosen = best_fit(heap, size), *rest = NULL;
    if (!chosen && !(heap->top && heap->top->free))
        return insert_above(heap, heap->top, size, out);
    *out = chosen = chosen ? chosen : heap->top;
    take_from_bin(heap, chosen);
    int64_t spare = chosen->size - size;
    chosen->size = size;
    if (spare > 0) {
        WEIR_TRY(insert_above(heap, chosen, spare, &rest));
        put_in_bin(heap, rest);
    }
    return NULL;
}

static void absorb_above(weir_heap *heap, weir_stretch *stretch) {
    stretch->size += stretch->above->size;
    stretch->above = stretch->above->above;
    *(stretch->above ? &stretch->above->below : &heap->top) = stretch;
}

void weir_heap_give(weir_heap *heap, weir_stretch *stretch) {
    if (stretch->above && stretch->above->free) {
        take_from_bin(heap, stretch->above);
        absorb_above(heap, stretch);
    }
    if (stretch->below && stretch->below->free) {
        stretch = stretch->below;
        take_from_bin(heap, stretch);
        absorb_above(heap, stretch);
    }
    put_in_bin(heap, stretch);
}

int64_t weir_heap_extent(const weir_heap *heap) {
    return heap->top ? heap->top->offset + heap->top->size : 0;
}
