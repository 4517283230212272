#include "kernels/cpu/convolution.h"

cpu_window_axis cpu_window_axis_of(weir_attrs attrs, int32_t axis, const weir_meta *x,
                                   const weir_meta *y, int64_t taps) {
    const int64_t *pads = weir_attrs_ints(attrs, "pads");
    return (cpu_window_axis){
        .in = x->dims[2 + axis],
        .out = y->dims[2 + axis],
        .taps = taps,
        .stride = weir_attrs_ints(attrs, "strides")[axis],
        .dilation = weir_attrs_ints(attrs, "dilations")[axis],
        .before = pads[axis],
        .after = pads[2 + axis],
    };
}

static cpu_direction direction_of(const weir_kernel_spec *spec) {
    return cpu_stage_is(spec->stages, "conv2d")              ? CPU_FORWARD
           : cpu_stage_is(spec->stages, "conv2d_input_grad") ? CPU_INPUT_GRAD
                                                             : CPU_WEIGHT_GRAD;
}

cpu_convolution cpu_convolution_of(const weir_kernel_spec *spec) {
    cpu_direction direction = direction_of(spec);
    const weir_meta *first = &spec->inputs[0].meta, *second = &spec->inputs[1].meta;
    const weir_meta *result = &spec->outputs->meta;
    const weir_meta *x = direction == CPU_FORWARD      ? first
                         : direction == CPU_INPUT_GRAD ? result
                                                       : second;
    const weir_meta *y = direction == CPU_FORWARD ? result : first;
    const weir_meta *weights = direction == CPU_WEIGHT_GRAD ? result : second;
    weir_attrs attrs = spec->stages->attrs;
    return (cpu_convolution){
        .direction = direction,
        .images = x->dims[0],
        .in_channels = x->dims[1],
        .out_channels = y->dims[1],
        .groups = weir_attrs_int(attrs, "groups"),
        .down = cpu_window_axis_of(attrs, 0, x, y, weights->dims[2]),
        .across = cpu_window_axis_of(attrs, 1, x, y, weights->dims[3]),
    };
}

bool cpu_convolution_select(weir_kernel_spec *spec, unsigned abilities,
                            weir_kernel_choice *choice) {
    cpu_want_plain(spec, 1, spec->stages->input_count);
    spec->inputs[0].layout = WEIR_LAYOUT_CHANNELS_LAST;
    if (direction_of(spec) == CPU_WEIGHT_GRAD)
        spec->inputs[1].layout = WEIR_LAYOUT_CHANNELS_LAST;
    else
        spec->outputs->layout = WEIR_LAYOUT_CHANNELS_LAST;
    return cpu_epilogue_select(spec, abilities, choice);
}
