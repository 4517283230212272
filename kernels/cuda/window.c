#include "kernels/cuda/window.h"

#include "kernels/cuda/walk.h"

static bool read_window(weir_attrs attrs, int32_t axis, int64_t input, int64_t output,
                        int64_t kernel, weir_cuda_window *window) {
    int64_t stride = weir_attrs_ints(attrs, "strides")[axis];
    int64_t dilation = weir_attrs_ints(attrs, "dilations")[axis];
    int64_t before = weir_attrs_ints(attrs, "pads")[axis];
    int64_t after = weir_attrs_ints(attrs, "pads")[2 + axis];
    *window = (weir_cuda_window){
        .input = (int32_t)input,
        .outputs = weir_cuda_axis_of(output),
        .inputs = weir_cuda_axis_of(input),
        .taps = weir_cuda_axis_of(kernel),
        .stride = (int32_t)stride,
        .dilation = (int32_t)dilation,
        .before = (int32_t)before,
        .after = (int32_t)after,
    };
    double padded = (double)input + (double)before + (double)after;
    return padded + (double)stride + (double)kernel * (double)dilation <= INT32_MAX;
}

bool weir_cuda_read_windows(const weir_kernel_spec *spec, const weir_meta *x, const weir_meta *y,
                            const int64_t *kernel, weir_cuda_window *rows,
                            weir_cuda_window *columns) {
    weir_attrs attrs = spec->stages[0].attrs;
    return read_window(attrs, 0, x->dims[2], y->dims[2], kernel[0], rows) &&
           read_window(attrs, 1, x->dims[3], y->dims[3], kernel[1], columns);
}

static bool takes_each_pixel(const weir_cuda_window *window) {
    return window->taps.extent == 1 && window->stride == 1 && window->before == 0 &&
           window->after == 0;
}

bool weir_cuda_is_pointwise(const weir_cuda_window *rows, const weir_cuda_window *columns) {
    return takes_each_pixel(rows) && takes_each_pixel(columns);
}
