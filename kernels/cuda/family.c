#include "kernels/cuda/family.h"

void weir_cuda_follow_input(const weir_cuda_device *device, weir_kernel_spec *spec,
                            weir_kernel_choice *choice) {
    (void)device;
    (void)choice;
    spec->outputs[0].layout = spec->inputs[0].layout;
}

void weir_cuda_plain_in_place(const weir_cuda_device *device, weir_kernel_spec *spec,
                              weir_kernel_choice *choice) {
    (void)device;
    spec->inputs[0].layout = WEIR_LAYOUT_PLAIN;
    choice->in_place = 0;
}

bool weir_cuda_keeps_layout(const weir_kernel_spec *spec) {
    return spec->inputs[0].layout == spec->outputs[0].layout;
}

bool weir_cuda_is_plain(const weir_kernel_spec *spec) {
    return spec->inputs[0].layout == WEIR_LAYOUT_PLAIN && weir_cuda_keeps_layout(spec);
}

bool weir_cuda_is_float(const weir_kernel_spec *spec) {
    weir_dtype dtype = spec->outputs[0].meta.dtype;
    for (int32_t i = 0; i < spec->input_count; i++)
        if (spec->inputs[i].meta.dtype != dtype)
            return false;
    return weir_dtype_is_float(dtype);
}
