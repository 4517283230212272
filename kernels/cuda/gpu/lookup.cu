#include "kernels/cuda/gpu/indices.cuh"
#include "kernels/cuda/gpu/lookup.h"
#include "kernels/cuda/gpu/number.cuh"

constexpr uint32_t FIRST = 1U << 31, NO_SLOT = FIRST - 1;

// An element of the slices.
struct Picked {
    uint32_t outer, slot, column;

    __device__ Picked(const weir_cuda_lookup_params &p, uint32_t index) {
        column = take(index, p.inner);
        slot = take(index, p.slots);
        outer = index;
    }

    __device__ uint32_t in_table(const weir_cuda_lookup_params &p, int32_t row) const {
        return (outer * uint32_t(p.indices.extent) + row) * p.inner.extent + column;
    }
};

template <typename T, int W> KERNEL gather(PARAMS(weir_cuda_lookup_params) p) {
    uint32_t index = thread_index() * W;
    if (index >= p.count)
        return;
    Picked at(p, index);
    int32_t row = read_index(p.indices, at.slot);
    Pack<T, W> pack = {};
    if (row >= 0)
        pack = element<Pack<T, W>>(p.x, at.in_table(p, row) / W);
    element<Pack<T, W>>(p.y, index / W) = pack;
}

const void *weir_cuda_gather_entry(size_t element_bytes, bool wide) {
    return BITS_ENTRY(gather, element_bytes, wide);
}

KERNEL link_slots(PARAMS(weir_cuda_lookup_params) p) {
    uint32_t slot = thread_index(), slots = p.slots.extent, next = slot + 1, earlier = slot;
    if (slot >= slots)
        return;
    int32_t row = read_index(p.indices, slot);
    while (next < slots && read_index(p.indices, next) != row)
        next++;
    while (earlier > 0 && read_index(p.indices, earlier - 1) != row)
        earlier--;
    p.links[slot] = (earlier == 0 ? FIRST : 0) | (next < slots ? next : NO_SLOT);
}

const void *weir_cuda_link_entry(void) {
    return entry(link_slots);
}

template <typename T, int W> KERNEL scatter_sum(PARAMS(weir_cuda_lookup_params) p) {
    uint32_t index = thread_index() * W;
    if (index >= p.count)
        return;
    Picked at(p, index);
    int32_t row = read_index(p.indices, at.slot);
    if (row < 0 || !(p.links[at.slot] & FIRST))
        return;
    Values<T, W> sums = splat<T, W>(0);
    for (uint32_t slot = at.slot; slot != NO_SLOT; slot = p.links[slot] & NO_SLOT) {
        Values<T, W> terms = load<T, W>(p.x, index + (slot - at.slot) * p.inner.extent);
        EACH_LANE(lane, W)
        sums.at[lane] += terms.at[lane];
    }
    store<T, W>(p.y, at.in_table(p, row), sums);
}

const void *weir_cuda_scatter_sum_entry(weir_dtype dtype, bool wide) {
    return FLOAT_ENTRY(scatter_sum, dtype, wide);
}

template <typename T, int W> KERNEL scatter(PARAMS(weir_cuda_lookup_params) p) {
    uint32_t index = thread_index() * W;
    if (index >= p.count)
        return;
    Picked at(p, index);
    int32_t row = read_index(p.indices, at.slot);
    if (row >= 0 && (p.links[at.slot] & NO_SLOT) == NO_SLOT)
        element<Pack<T, W>>(p.y, at.in_table(p, row) / W) = element<Pack<T, W>>(p.x, index / W);
}

const void *weir_cuda_scatter_entry(size_t element_bytes, bool wide) {
    return BITS_ENTRY(scatter, element_bytes, wide);
}

KERNEL gather_elements(PARAMS(weir_cuda_elements_params) p) {
    const weir_cuda_lookup_params &lookup = p.lookup;
    uint32_t index = thread_index();
    if (index >= lookup.count)
        return;
    Picked at(lookup, index);
    int32_t row = read_index(lookup.indices, index);
    uint32_t start = place(p.lines, at.outer * lookup.inner.extent + at.column);
    store_number(p.dtype, lookup.y, index,
                 row < 0 ? of_integer(0) : load_number(p.dtype, lookup.x, start + row * p.stride));
}

const void *weir_cuda_gather_elements_entry(void) {
    return entry(gather_elements);
}

KERNEL add_elements(PARAMS(weir_cuda_elements_params) p) {
    const weir_cuda_lookup_params &lookup = p.lookup;
    uint32_t line = thread_index(), outer = line, column = take(outer, lookup.inner);
    if (line >= lookup.count / lookup.slots.extent)
        return;
    uint32_t start = place(p.lines, line);
    for (uint32_t slot = 0; slot < lookup.slots.extent; slot++) {
        uint32_t index = (outer * lookup.slots.extent + slot) * lookup.inner.extent + column;
        int32_t row = read_index(lookup.indices, index);
        if (row < 0)
            continue;
        uint32_t to = start + row * p.stride;
        double sum =
            load_number(p.dtype, lookup.y, to).real + load_number(p.dtype, lookup.x, index).real;
        store_number(p.dtype, lookup.y, to, of_real(sum));
    }
}

const void *weir_cuda_add_elements_entry(void) {
    return entry(add_elements);
}
