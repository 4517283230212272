#include <math.h>

#include "kernels/reference/kernels.h"

// The window behind one output element.
typedef struct {
    int64_t image, channel;
    int64_t top, left; // negative within the padding
    int64_t height, width;
    const int64_t *dilations;
} window;

// `in` and `out` are the extents of the forward op's input and result.
static window window_of(const weir_reference_call *call, const int64_t *in, const int64_t *out,
                        int64_t index) {
    const int64_t *strides = weir_attrs_ints(call->attrs, "strides");
    const int64_t *pads = weir_attrs_ints(call->attrs, "pads");
    return (window){
        .image = index / out[3] / out[2] / out[1],
        .channel = index / out[3] / out[2] % out[1],
        .top = index / out[3] % out[2] * strides[0] - pads[0],
        .left = index % out[3] * strides[1] - pads[1],
        .height = in[2],
        .width = in[3],
        .dilations = weir_attrs_ints(call->attrs, "dilations"),
    };
}

// Where a tap of the window falls within one channel, or -1 if it is outside.
static int64_t tap_pixel(const window *at, int64_t row, int64_t column) {
    int64_t y = at->top + row * at->dilations[0], x = at->left + column * at->dilations[1];
    return y < 0 || y >= at->height || x < 0 || x >= at->width ? -1 : y * at->width + x;
}

// The three tensors of a convolution. Each kernel has two as inputs, and adds up the third.
typedef enum {
    X,
    WEIGHTS,
    Y,
} conv_part;

static void convolve(const weir_reference_call *call, conv_part first, conv_part second,
                     conv_part result) {
    const weir_meta *metas[3];
    metas[first] = &call->inputs[0].meta;
    metas[second] = &call->inputs[1].meta;
    metas[result] = &call->output->meta;
    const int64_t *in = metas[X]->dims, *weights = metas[WEIGHTS]->dims;
    int64_t group_outputs = weights[0] / weir_attrs_int(call->attrs, "groups");
    int64_t taps = weights[2] * weights[3];
    for (int64_t i = 0, count = weir_meta_elements(metas[Y]); i < count; i++) {
        window at = window_of(call, in, metas[Y]->dims, i);
        int64_t first_plane = at.image * in[1] + at.channel / group_outputs * weights[1];
        if (call->input_count > 2)
            call->sums[i] = weir_call_get(call, 2, at.channel);
        for (int64_t tap = 0; tap < taps; tap++) {
            int64_t pixel = tap_pixel(&at, tap / weights[3], tap % weights[3]);
            for (int64_t c = 0; pixel >= 0 && c < weights[1]; c++) {
                int64_t index[] = {[X] = (first_plane + c) * in[2] * in[3] + pixel,
                                   [WEIGHTS] = (at.channel * weights[1] + c) * taps + tap,
                                   [Y] = i};
                call->sums[index[result]] +=
                    weir_call_get(call, 0, index[first]) * weir_call_get(call, 1, index[second]);
            }
        }
    }
}

static void run_conv(const weir_reference_call *call) {
    convolve(call, X, WEIGHTS, Y);
}

static void run_conv_input_grad(const weir_reference_call *call) {
    convolve(call, Y, WEIGHTS, X);
}

static void run_conv_weight_grad(const weir_reference_call *call) {
    convolve(call, Y, X, WEIGHTS);
}

// Rounding the output up can take a window past even the padding; those taps never count.
static bool tap_in_padding(const window *at, const int64_t *pads, int64_t row, int64_t column) {
    return at->top + row * at->dilations[0] < at->height + pads[2] &&
           at->left + column * at->dilations[1] < at->width + pads[3];
}

static int64_t plane_of(const weir_reference_call *call, const window *at) {
    return (at->image * call->output->meta.dims[1] + at->channel) * at->height * at->width;
}

// Where the window's first NaN or else its first maximum lies in the input; -1 if it is all
// padding.
static int64_t find_largest(const weir_reference_call *call, int32_t input, const window *at) {
    const int64_t *kernel = weir_attrs_ints(call->attrs, "kernel");
    int64_t best = -1, plane = plane_of(call, at);
    double largest = 0;
    for (int64_t tap = 0; tap < kernel[0] * kernel[1] && !isnan(largest); tap++) {
        int64_t pixel = tap_pixel(at, tap / kernel[1], tap % kernel[1]);
        if (pixel >= 0 && (best < 0 || !(weir_call_get(call, input, plane + pixel) <= largest))) {
            best = plane + pixel;
            largest = weir_call_get(call, input, best);
        }
    }
    return best;
}

static void run_max_pool(const weir_reference_call *call) {
    for (int64_t i = 0, count = weir_meta_elements(&call->output->meta); i < count; i++) {
        window at = window_of(call, call->inputs[0].meta.dims, call->output->meta.dims, i);
        int64_t best = find_largest(call, 0, &at);
        weir_call_put(call, i, best < 0 ? -INFINITY : weir_call_get(call, 0, best));
    }
}

static void run_max_pool_grad(const weir_reference_call *call) {
    for (int64_t i = 0, count = weir_meta_elements(&call->inputs[0].meta); i < count; i++) {
        window at = window_of(call, call->output->meta.dims, call->inputs[0].meta.dims, i);
        int64_t best = find_largest(call, 1, &at);
        if (best >= 0)
            call->sums[best] += weir_call_get(call, 0, i);
    }
}

static double divisor_of(const weir_reference_call *call, const window *at) {
    const int64_t *kernel = weir_attrs_ints(call->attrs, "kernel");
    const int64_t *pads = weir_attrs_ints(call->attrs, "pads");
    bool count_pads = weir_attrs_int(call->attrs, "count_pads");
    double counted = 0;
    for (int64_t row = 0; row < kernel[0]; row++)
        for (int64_t column = 0; column < kernel[1]; column++)
            counted += tap_pixel(at, row, column) >= 0 ||
                       (count_pads && tap_in_padding(at, pads, row, column));
    return counted;
}

static void average(const weir_reference_call *call, bool backward) {
    const weir_meta *x = backward ? &call->output->meta : &call->inputs[0].meta;
    const weir_meta *y = backward ? &call->inputs[0].meta : &call->output->meta;
    const int64_t *kernel = weir_attrs_ints(call->attrs, "kernel");
    for (int64_t i = 0, count = weir_meta_elements(y); i < count; i++) {
        window at = window_of(call, x->dims, y->dims, i);
        int64_t plane = plane_of(call, &at);
        double divisor = divisor_of(call, &at), sum = 0;
        for (int64_t tap = 0; tap < kernel[0] * kernel[1]; tap++) {
            int64_t pixel = tap_pixel(&at, tap / kernel[1], tap % kernel[1]);
            if (pixel >= 0 && backward)
                call->sums[plane + pixel] += weir_call_get(call, 0, i) / divisor;
            else if (pixel >= 0)
                sum += weir_call_get(call, 0, plane + pixel);
        }
        if (!backward)
            weir_call_put(call, i, sum / divisor);
    }
}

static void run_avg_pool(const weir_reference_call *call) {
    average(call, false);
}

static void run_avg_pool_grad(const weir_reference_call *call) {
    average(call, true);
}

const weir_reference_kernel weir_reference_window[] = {
    {"conv2d", run_conv, .summed = 1},
    {"conv2d_input_grad", run_conv_input_grad, .summed = 1},
    {"conv2d_weight_grad", run_conv_weight_grad, .summed = 1},
    {"max_pool2d", run_max_pool},
    {"max_pool2d_grad", run_max_pool_grad, .summed = 1},
    {"avg_pool2d", run_avg_pool},
    {"avg_pool2d_grad", run_avg_pool_grad, .summed = 1},
    {0},
};
