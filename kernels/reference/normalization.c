#include <math.h>

#include "core/ops/dropout.h"
#include "kernels/reference/kernels.h"

weir_exp_sum weir_call_exp_sum(const weir_reference_call *call, int32_t input, weir_line at) {
    double largest = -INFINITY, sum = 0;
    WEIR_ALONG (i, at)
        largest = fmax(largest, weir_call_get(call, input, i));
    WEIR_ALONG (i, at)
        sum += exp(weir_call_get(call, input, i) - largest);
    return (weir_exp_sum){largest, sum};
}

static void softmax_line(const weir_reference_call *call, weir_line at) {
    weir_exp_sum total = weir_call_exp_sum(call, 0, at);
    WEIR_ALONG (i, at)
        weir_call_put(call, i, exp(weir_call_get(call, 0, i) - total.largest) / total.sum);
}

static void log_softmax_line(const weir_reference_call *call, weir_line at) {
    weir_exp_sum total = weir_call_exp_sum(call, 0, at);
    WEIR_ALONG (i, at)
        weir_call_put(call, i, weir_call_get(call, 0, i) - total.largest - log(total.sum));
}

static void softmax_grad_line(const weir_reference_call *call, weir_line at) {
    double dot = 0;
    WEIR_ALONG (i, at)
        dot += weir_call_get(call, 0, i) * weir_call_get(call, 1, i);
    WEIR_ALONG (i, at)
        weir_call_put(call, i, (weir_call_get(call, 0, i) - dot) * weir_call_get(call, 1, i));
}

static void log_softmax_grad_line(const weir_reference_call *call, weir_line at) {
    double sum = 0;
    WEIR_ALONG (i, at)
        sum += weir_call_get(call, 0, i);
    WEIR_ALONG (i, at)
        weir_call_put(call, i, weir_call_get(call, 0, i) - sum * exp(weir_call_get(call, 1, i)));
}

#define BY_LINE(op)                                                                                \
    static void run_##op(const weir_reference_call *call) {                                        \
        weir_call_each_line(call, op##_line);                                                      \
    }

BY_LINE(softmax)
BY_LINE(log_softmax)
BY_LINE(softmax_grad)
BY_LINE(log_softmax_grad)

// x is normalized by (x - mean) * gain.
typedef struct {
    double mean, gain;
} moments;

static moments moments_from(const weir_reference_call *call, double mean, double variance) {
    return (moments){mean, 1 / sqrt(variance + weir_attrs_real(call->attrs, "epsilon"))};
}

static double normal(const weir_reference_call *call, int32_t input, int64_t index, moments of) {
    return (weir_call_get(call, input, index) - of.mean) * of.gain;
}

static moments row_moments(const weir_reference_call *call, int32_t input, weir_line row) {
    double sum = 0, squares = 0, count = (double)row.length;
    WEIR_ALONG (i, row)
        sum += weir_call_get(call, input, i);
    WEIR_ALONG (i, row)
        squares += pow(weir_call_get(call, input, i) - sum / count, 2);
    return moments_from(call, sum / count, squares / count);
}

static void run_layer_norm(const weir_reference_call *call) {
    weir_line row = {0, weir_meta_elements(&call->inputs[2].meta), 1};
    for (int64_t count = weir_meta_elements(&call->output->meta); row.first < count;
         row.first += row.length) {
        moments of = row_moments(call, 0, row);
        WEIR_ALONG (i, row)
            weir_call_put(call, i,
                          normal(call, 0, i, of) * weir_call_get(call, 1, i - row.first) +
                              weir_call_get(call, 2, i - row.first));
    }
}

static void run_layer_norm_grad(const weir_reference_call *call) {
    weir_line row = {0, weir_meta_elements(&call->inputs[2].meta), 1};
    double *dscale = call->sums, *dbias = call->sums + row.length;
    for (int64_t count = weir_meta_elements(&call->output->meta); row.first < count;
         row.first += row.length) {
        moments of = row_moments(call, 1, row);
        double sum = 0, dot = 0;
        WEIR_ALONG (i, row) {
            double dy = weir_call_get(call, 0, i), x = normal(call, 1, i, of);
            double scale = weir_call_get(call, 2, i - row.first);
            dscale[i - row.first] += dy * x;
            dbias[i - row.first] += dy;
            sum += dy * scale;
            dot += dy * scale * x;
        }
        WEIR_ALONG (i, row) {
            double scaled = weir_call_get(call, 0, i) * weir_call_get(call, 2, i - row.first);
            weir_call_put(call, i,
                          (scaled - (sum + dot * normal(call, 1, i, of)) / (double)row.length) *
                              of.gain);
        }
    }
}

static int64_t channel_of(const weir_reference_call *call, int64_t index) {
    const weir_meta *meta = &call->inputs[0].meta;
    return index / weir_meta_span(meta, 2, meta->ndim) % meta->dims[1];
}

static void run_batch_norm(const weir_reference_call *call) {
    for (int64_t i = 0, count = weir_meta_elements(&call->output->meta); i < count; i++) {
        int64_t c = channel_of(call, i);
        moments of = moments_from(call, weir_call_get(call, 3, c), weir_call_get(call, 4, c));
        weir_call_put(call, i,
                      normal(call, 0, i, of) * weir_call_get(call, 1, c) +
                          weir_call_get(call, 2, c));
    }
}

static void run_channel_sums(const weir_reference_call *call) {
    int64_t channels = call->output->meta.dims[1];
    for (int64_t i = 0, count = weir_meta_elements(&call->inputs[0].meta); i < count; i++) {
        double x = weir_call_get(call, 0, i), *sums = call->sums + channel_of(call, i);
        sums[0] += 1;
        sums[channels] += x;
        sums[2 * channels] += x * x;
    }
}

typedef struct {
    double count, mean, variance;
} statistics;

static statistics statistics_of(const weir_reference_call *call, int32_t sums, int64_t channel) {
    int64_t channels = call->inputs[sums].meta.dims[1];
    double count = weir_call_get(call, sums, channel);
    double mean = weir_call_get(call, sums, channels + channel) / count;
    double variance = weir_call_get(call, sums, 2 * channels + channel) / count - mean * mean;
    return (statistics){count, mean, variance < 0 ? 0 : variance};
}

static moments channel_moments(const weir_reference_call *call, int32_t sums, int64_t channel) {
    statistics found = statistics_of(call, sums, channel);
    return moments_from(call, found.mean, found.variance);
}

static void run_batch_norm_train(const weir_reference_call *call) {
    for (int64_t i = 0, count = weir_meta_elements(&call->output->meta); i < count; i++) {
        int64_t c = channel_of(call, i);
        weir_call_put(call, i,
                      normal(call, 0, i, channel_moments(call, 1, c)) * weir_call_get(call, 2, c) +
                          weir_call_get(call, 3, c));
    }
}

static void run_batch_norm_sums(const weir_reference_call *call) {
    double *dscale = call->sums, *dbias = call->sums + call->output->meta.dims[0];
    for (int64_t i = 0, count = weir_meta_elements(&call->inputs[0].meta); i < count; i++) {
        int64_t c = channel_of(call, i);
        dscale[c] += weir_call_get(call, 0, i) * normal(call, 1, i, channel_moments(call, 2, c));
        dbias[c] += weir_call_get(call, 0, i);
    }
}

static void run_batch_norm_grad(const weir_reference_call *call) {
    for (int64_t i = 0, count = weir_meta_elements(&call->output->meta); i < count; i++) {
        int64_t c = channel_of(call, i);
        moments of = channel_moments(call, 2, c);
        double shared =
            weir_call_get(call, 5, c) + weir_call_get(call, 4, c) * normal(call, 1, i, of);
        weir_call_put(call, i,
                      (weir_call_get(call, 0, i) - shared / weir_call_get(call, 2, c)) *
                          weir_call_get(call, 3, c) * of.gain);
    }
}

static void run_batch_norm_update(const weir_reference_call *call) {
    double momentum = weir_attrs_real(call->attrs, "momentum");
    for (int64_t c = 0; c < call->output->meta.dims[0]; c++) {
        statistics found = statistics_of(call, 2, c);
        double unbiased =
            found.count > 1 ? found.variance * found.count / (found.count - 1) : found.variance;
        weir_call_put_in(call, 0, c,
                         (1 - momentum) * weir_call_get(call, 0, c) + momentum * found.mean);
        weir_call_put_in(call, 1, c,
                         (1 - momentum) * weir_call_get(call, 1, c) + momentum * unbiased);
    }
}

static int64_t logical_index(const weir_reference_call *call, int64_t index) {
    const weir_meta *piece = &call->output->meta, *whole = weir_operand_whole(call->output);
    int64_t logical = 0, stride = 1;
    for (int32_t axis = piece->ndim - 1; axis >= 0; axis--) {
        logical += stride * weir_share_position(&call->output->share, axis,
                                                index % piece->dims[axis], call->micro_batch);
        index /= piece->dims[axis];
        stride *= whole->dims[axis];
    }
    return logical;
}

static void run_dropout(const weir_reference_call *call) {
    weir_dropout_mask mask = weir_dropout_mask_at(weir_attrs_int(call->attrs, "seed"),
                                                  weir_attrs_real(call->attrs, "rate"), call->step);
    for (int64_t i = 0, count = weir_meta_elements(&call->output->meta); i < count; i++)
        weir_call_put(call, i,
                      weir_call_get(call, 0, i) *
                          (weir_dropout_keeps(&mask, logical_index(call, i)) ? mask.gain : 0));
}

const weir_reference_kernel weir_reference_normalization[] = {
    {"softmax", run_softmax, true},
    {"softmax_grad", run_softmax_grad, true},
    {"log_softmax", run_log_softmax, true},
    {"log_softmax_grad", run_log_softmax_grad, true},
    {"layer_norm", run_layer_norm, true},
    {"layer_norm_grad", run_layer_norm_grad, .summed = 2},
    {"batch_norm", run_batch_norm, true},
    {"channel_sums", run_channel_sums, .summed = 1},
    {"batch_norm_train", run_batch_norm_train, true},
    {"batch_norm_sums", run_batch_norm_sums, .summed = 2},
    {"batch_norm_grad", run_batch_norm_grad, true},
    {"batch_norm_update", run_batch_norm_update},
    {"dropout", run_dropout, true},
    {0},
};
