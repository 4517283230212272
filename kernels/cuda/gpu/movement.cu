// Copies that reorder elements, which move bits and so serve every dtype; and one that adds.
#include "kernels/cuda/gpu/common.cuh"

template <typename T, int W> KERNEL move(PARAMS(weir_cuda_move_params) p) {
    uint32_t index = thread_index() * W;
    if (index >= p.count)
        return;
    Pack<T, W> pack;
    EACH_LANE(lane, W)
    pack.at[lane] = T(p.fill);
    if (p.x.data)
        pack = static_cast<const Pack<T, W> *>(p.x.data)[place(p.x.walk, index) / W];
    static_cast<Pack<T, W> *>(p.y)[place(p.to, index) / W] = pack;
}

const void *weir_cuda_move_entry(size_t element_bytes, bool wide) {
    return BITS_ENTRY(move, element_bytes, wide);
}

template <typename T, int W> KERNEL add_into(PARAMS(weir_cuda_move_params) p) {
    uint32_t index = thread_index() * W;
    if (index >= p.count)
        return;
    Pack<T, W> *sum = static_cast<Pack<T, W> *>(p.y) + place(p.to, index) / W;
    Pack<T, W> term = static_cast<const Pack<T, W> *>(p.x.data)[place(p.x.walk, index) / W],
               result = *sum;
    EACH_LANE(lane, W)
    result.at[lane] = T(result.at[lane] + term.at[lane]);
    *sum = result;
}

const void *weir_cuda_add_into_entry(weir_dtype dtype, bool wide) {
    return dtype == WEIR_I64                        ? entry(add_into<uint64_t, 1>)
           : dtype == WEIR_I32                      ? entry(add_into<uint32_t, 1>)
           : dtype == WEIR_U8 || dtype == WEIR_BOOL ? entry(add_into<uint8_t, 1>)
                                                    : FLOAT_ENTRY(add_into, dtype, wide);
}

// Through shared memory, so that both the reads and the writes of a warp are contiguous.
template <typename T> KERNEL transpose(PARAMS(weir_cuda_transpose_params) p) {
    constexpr uint32_t side = WEIR_CUDA_TILE, rows_at_once = WEIR_CUDA_BLOCK / side;
    __shared__ T tile[side][side + 1]; // the extra column spreads a column over the banks
    uint32_t across = (p.columns + side - 1) / side, down = (p.rows + side - 1) / side;
    uint32_t left = blockIdx.x % across * side, top = blockIdx.x / across % down * side;
    uint32_t matrix = blockIdx.x / across / down * p.rows * p.columns;
    uint32_t fast = threadIdx.x % side, first = threadIdx.x / side;
    const T *x = static_cast<const T *>(p.x) + matrix;
    T *y = static_cast<T *>(p.y) + matrix;
    EACH_LANE(pass, int(side / rows_at_once)) {
        uint32_t slow = first + pass * rows_at_once;
        if (top + slow < p.rows && left + fast < p.columns)
            tile[slow][fast] = x[(top + slow) * p.columns + left + fast];
    }
    __syncthreads();
    EACH_LANE(pass, int(side / rows_at_once)) {
        uint32_t slow = first + pass * rows_at_once;
        if (left + slow < p.columns && top + fast < p.rows)
            y[(left + slow) * p.rows + top + fast] = tile[fast][slow];
    }
}

const void *weir_cuda_transpose_entry(size_t element_bytes) {
    return element_bytes == 8   ? entry(transpose<uint64_t>)
           : element_bytes == 4 ? entry(transpose<uint32_t>)
           : element_bytes == 2 ? entry(transpose<uint16_t>)
                                : entry(transpose<uint8_t>);
}
