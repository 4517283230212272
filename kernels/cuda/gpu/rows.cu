#include "kernels/cuda/gpu/indices.cuh"
#include "kernels/cuda/gpu/rows.h"
#include "kernels/cuda/gpu/team.cuh"

// One thread's view of its team's row. The functions that it takes get a pack's place in the row.
template <typename T, int W> struct Row {
    using R = Real<T>;
    const weir_cuda_rows_params &p;
    uint32_t index, base;

    __device__ explicit Row(const weir_cuda_rows_params &params)
        : p(params), index(team_index(p.team)),
          base(index / p.inner * p.length * p.inner + index % p.inner) {}

    __device__ bool leads() const {
        return threadIdx.x % p.team == 0;
    }

    __device__ Values<T, W> read(const void *data, uint32_t j) const {
        return load<T, W>(data, base + j * p.inner);
    }

    template <typename Visit> __device__ void each(Visit visit) const {
        for (uint32_t j = threadIdx.x % p.team * W; j < p.length; j += p.team * W)
            visit(j);
    }

    // These two take a function of an element of x, one of another tensor, and the element's place.
    template <typename Function> __device__ R sum(const void *other, Function function) const {
        R total = 0;
        each([&](uint32_t j) {
            Values<T, W> x = read(p.x, j), o = other ? read(other, j) : x;
            EACH_LANE(lane, W)
            total += function(x.at[lane], o.at[lane], j + lane);
        });
        return team_sum(total, p.team);
    }

    template <typename Function> __device__ void write(const void *other, Function function) const {
        each([&](uint32_t j) {
            Values<T, W> x = read(p.x, j), o = other ? read(other, j) : x;
            store<T, W>(p.y, base + j * p.inner, by_lane<T, W>([&](int lane) {
                            return function(x.at[lane], o.at[lane], j + lane);
                        }));
        });
    }

    __device__ R largest() const {
        R top = -INFINITY;
        each([&](uint32_t j) {
            Values<T, W> x = read(p.x, j);
            EACH_LANE(lane, W)
            top = larger(top, x.at[lane]);
        });
        return across_team(top, p.team, [](R a, R b) { return larger(a, b); });
    }

    __device__ R exp_sum(R top) const {
        return sum(nullptr, [&](R x, R, uint32_t) { return exp(x - top); });
    }

    __device__ R mean() const {
        return sum(nullptr, [](R x, R, uint32_t) { return x; }) / R(p.length);
    }

    __device__ R gain(R mean) const {
        R squares = sum(nullptr, [&](R x, R, uint32_t) { return (x - mean) * (x - mean); });
        return 1 / sqrt(squares / R(p.length) + R(p.epsilon));
    }

    __device__ static R at(const void *vector, uint32_t j) {
        return load<T, 1>(vector, j).at[0];
    }
};

#define ROW_KERNEL(name)                                                                           \
    template <typename T, int W, typename R>                                                       \
    INLINE void name##_row(const weir_cuda_rows_params &p, const Row<T, W> &row);                  \
    template <typename T, int W> KERNEL name(PARAMS(weir_cuda_rows_params) p) {                    \
        Row<T, W> row(p);                                                                          \
        if (row.index < p.count)                                                                   \
            name##_row<T, W, Real<T>>(p, row);                                                     \
    }                                                                                              \
    template <typename T, int W, typename R>                                                       \
    INLINE void name##_row([[maybe_unused]] const weir_cuda_rows_params &p, const Row<T, W> &row)

ROW_KERNEL(softmax) {
    R top = row.largest(), sum = row.exp_sum(top);
    row.write(nullptr, [&](R x, R, uint32_t) { return exp(x - top) / sum; });
}

ROW_KERNEL(log_softmax) {
    R top = row.largest(), log_sum = log(row.exp_sum(top));
    row.write(nullptr, [&](R x, R, uint32_t) { return x - top - log_sum; });
}

ROW_KERNEL(softmax_grad) {
    R dot = row.sum(p.dy, [](R y, R dy, uint32_t) { return y * dy; });
    row.write(p.dy, [&](R y, R dy, uint32_t) { return (dy - dot) * y; });
}

ROW_KERNEL(log_softmax_grad) {
    R sum = row.sum(p.dy, [](R, R dy, uint32_t) { return dy; });
    row.write(p.dy, [&](R y, R dy, uint32_t) { return dy - sum * exp(y); });
}

ROW_KERNEL(cross_entropy) {
    R top = row.largest(), sum = row.exp_sum(top);
    if (!row.leads())
        return;
    int32_t label = read_index(p.labels, row.index);
    store<T, 1>(p.y, row.index,
                splat<T, 1>(label < 0 ? 0 : top - row.at(p.x, row.base + label) + log(sum)));
}

ROW_KERNEL(cross_entropy_grad) {
    R top = row.largest(), sum = row.exp_sum(top), dy = row.at(p.dy, row.index);
    int32_t label = read_index(p.labels, row.index);
    row.write(nullptr, [&](R x, R, uint32_t j) {
        return label < 0 ? 0 : (exp(x - top) / sum - R(j == uint32_t(label))) * dy;
    });
}

ROW_KERNEL(layer_norm) {
    R mean = row.mean(), gain = row.gain(mean);
    row.write(nullptr, [&](R x, R, uint32_t j) {
        return (x - mean) * gain * row.at(p.scale, j) + row.at(p.bias, j);
    });
}

ROW_KERNEL(layer_norm_grad) {
    R mean = row.mean(), gain = row.gain(mean);
    R sum = row.sum(p.dy, [&](R, R dy, uint32_t j) { return dy * row.at(p.scale, j); });
    R dot = row.sum(
        p.dy, [&](R x, R dy, uint32_t j) { return dy * row.at(p.scale, j) * (x - mean) * gain; });
    row.write(p.dy, [&](R x, R dy, uint32_t j) {
        return (dy * row.at(p.scale, j) - (sum + dot * (x - mean) * gain) / R(p.length)) * gain;
    });
    if (row.leads()) {
        p.moments[2 * size_t(row.index)] = mean;
        p.moments[2 * size_t(row.index) + 1] = gain;
    }
}

const void *weir_cuda_rows_entry(weir_cuda_rows_kind kind, weir_dtype dtype, bool wide) {
    switch (kind) {
    case WEIR_ROWS_SOFTMAX: return FLOAT_ENTRY(softmax, dtype, wide);
    case WEIR_ROWS_LOG_SOFTMAX: return FLOAT_ENTRY(log_softmax, dtype, wide);
    case WEIR_ROWS_SOFTMAX_GRAD: return FLOAT_ENTRY(softmax_grad, dtype, wide);
    case WEIR_ROWS_LOG_SOFTMAX_GRAD: return FLOAT_ENTRY(log_softmax_grad, dtype, wide);
    case WEIR_ROWS_CROSS_ENTROPY: return FLOAT_ENTRY(cross_entropy, dtype, wide);
    case WEIR_ROWS_CROSS_ENTROPY_GRAD: return FLOAT_ENTRY(cross_entropy_grad, dtype, wide);
    case WEIR_ROWS_LAYER_NORM: return FLOAT_ENTRY(layer_norm, dtype, wide);
    default: return FLOAT_ENTRY(layer_norm_grad, dtype, wide);
    }
}
