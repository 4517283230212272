#include <math.h>

#include "kernels/reference/kernels.h"

// The window behind one output element.
typedef struct {
    int64_t image, channel;
    int64_t top, left; // negative within the padding
    int64_t height, width;
    const int64_t *dilations;
} window;

static window window_of(const weir_reference_call *call, int64_t index) {
    const int64_t *out = call->output->meta.dims, *in = call->inputs[0].meta.dims;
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

static void run_conv(const weir_reference_call *call) {
    const int64_t *in = call->inputs[0].meta.dims, *weights = call->inputs[1].meta.dims;
    int64_t group_outputs = weights[0] / weir_attrs_int(call->attrs, "groups");
    int64_t taps = weights[2] * weights[3];
    for (int64_t i = 0, count = weir_meta_elements(&call->output->meta); i < count; i++) {
        window at = window_of(call, i);
        int64_t first_plane = at.image * in[1] + at.channel / group_outputs * weights[1];
        double sum = call->input_count > 2 ? weir_call_get(call, 2, at.channel) : 0;
        for (int64_t tap = 0; tap < taps; tap++) {
            int64_t pixel = tap_pixel(&at, tap / weights[3], tap % weights[3]);
            for (int64_t c = 0; pixel >= 0 && c < weights[1]; c++)
                sum += weir_call_get(call, 0, (first_plane + c) * in[2] * in[3] + pixel) *
                       weir_call_get(call, 1, (at.channel * weights[1] + c) * taps + tap);
        }
        weir_call_put(call, i, sum);
    }
}

// Rounding the output up can take a window past even the padding; those taps never count.
static bool tap_in_padding(const window *at, const int64_t *pads, int64_t row, int64_t column) {
    return at->top + row * at->dilations[0] < at->height + pads[2] &&
           at->left + column * at->dilations[1] < at->width + pads[3];
}

static void pool(const weir_reference_call *call, bool average) {
    const int64_t *kernel = weir_attrs_ints(call->attrs, "kernel");
    const int64_t *pads = weir_attrs_ints(call->attrs, "pads");
    bool count_pads = weir_attrs_int(call->attrs, "count_pads");
    for (int64_t i = 0, count = weir_meta_elements(&call->output->meta); i < count; i++) {
        window at = window_of(call, i);
        int64_t plane = (at.image * call->output->meta.dims[1] + at.channel) * at.height * at.width;
        double largest = -INFINITY, sum = 0, counted = 0;
        for (int64_t tap = 0; tap < kernel[0] * kernel[1]; tap++) {
            int64_t row = tap / kernel[1], column = tap % kernel[1];
            int64_t pixel = tap_pixel(&at, row, column);
            counted += pixel >= 0 || (count_pads && tap_in_padding(&at, pads, row, column));
            if (pixel < 0)
                continue;
            double x = weir_call_get(call, 0, plane + pixel);
            largest = x > largest || isnan(x) ? x : largest;
            sum += x;
        }
        weir_call_put(call, i, average ? sum / counted : largest);
    }
}

static void run_max_pool(const weir_reference_call *call) {
    pool(call, false);
}

static void run_avg_pool(const weir_reference_call *call) {
    pool(call, true);
}

const weir_reference_kernel weir_reference_window[] = {
    {"conv2d", run_conv},
    {"max_pool2d", run_max_pool},
    {"avg_pool2d", run_avg_pool},
    {0},
};
