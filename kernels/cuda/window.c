#include "kernels/cuda/window.h"

#include "kernels/cuda/walk.h"

static bool read_window(const weir_kernel_spec *spec, int32_t axis, int64_t kernel,
                        weir_cuda_window *window) {
    weir_attrs attrs = spec->stages[0].attrs;
    int64_t input = spec->inputs[0].meta.dims[2 + axis];
    int64_t stride = weir_attrs_ints(attrs, "strides")[axis];
    int64_t dilation = weir_attrs_ints(attrs, "dilations")[axis];
    int64_t before = weir_attrs_ints(attrs, "pads")[axis];
    int64_t after = weir_attrs_ints(attrs, "pads")[2 + axis];
    *window = (weir_cuda_window){
        .input = (int32_t)input,
        .outputs = weir_cuda_axis_of(spec->outputs[0].meta.dims[2 + axis]),
        .taps = weir_cuda_axis_of(kernel),
        .stride = (int32_t)stride,
        .dilation = (int32_t)dilation,
        .before = (int32_t)before,
        .after = (int32_t)after,
    };
    double padded = (double)input + (double)before + (double)after;
    return padded + (double)stride + (double)kernel * (double)dilation <= INT32_MAX;
}

bool weir_cuda_read_windows(const weir_kernel_spec *spec, const int64_t *kernel,
                            weir_cuda_window *rows, weir_cuda_window *columns) {
    return read_window(spec, 0, kernel[0], rows) && read_window(spec, 1, kernel[1], columns);
}

static bool takes_each_pixel(const weir_cuda_window *window) {
    return window->taps.extent == 1 && window->stride == 1 && window->before == 0 &&
           window->after == 0;
}

bool weir_cuda_is_pointwise(const weir_cuda_window *rows, const weir_cuda_window *columns) {
    return takes_each_pixel(rows) && takes_each_pixel(columns);
}
