#include "kernels/cuda/family.h"

void weir_cuda_follow_input(const weir_cuda_device *device, weir_kernel_spec *spec,
                            weir_kernel_choice *choice) {
    (void)device;
    (void)choice;
    spec->outputs[0].layout = spec->inputs[0].layout;
}

void weir_cuda_make_plain(const weir_cuda_device *device, weir_kernel_spec *spec,
                          weir_kernel_choice *choice) {
    (void)device;
    (void)choice;
    for (int32_t i = 0; i < spec->input_count; i++)
        spec->inputs[i].layout = WEIR_LAYOUT_PLAIN;
}

void weir_cuda_plain_in_place(const weir_cuda_device *device, weir_kernel_spec *spec,
                              weir_kernel_choice *choice) {
    weir_cuda_make_plain(device, spec, choice);
    choice->in_place = 0;
}

void weir_cuda_follow_twin(const weir_cuda_device *device, weir_kernel_spec *spec,
                           weir_kernel_choice *choice) {
    (void)device;
    for (int32_t i = 0; i < spec->input_count && choice->in_place < 0; i++) {
        if (weir_same_meta(&spec->inputs[i].meta, &spec->outputs[0].meta)) {
            spec->outputs[0].layout = spec->inputs[i].layout;
            choice->in_place = i;
        }
    }
}

bool weir_cuda_keeps_layout(const weir_kernel_spec *spec) {
    return spec->inputs[0].layout == spec->outputs[0].layout;
}

bool weir_cuda_is_plain(const weir_kernel_spec *spec) {
    bool plain = true;
    for (int32_t i = 0; i < spec->input_count; i++)
        plain &= spec->inputs[i].layout == WEIR_LAYOUT_PLAIN;
    for (int32_t i = 0; i < spec->output_count; i++)
        plain &= spec->outputs[i].layout == WEIR_LAYOUT_PLAIN;
    return plain;
}

bool weir_cuda_is_float(const weir_kernel_spec *spec) {
    weir_dtype dtype = spec->outputs[0].meta.dtype;
    for (int32_t i = 0; i < spec->input_count; i++)
        if (spec->inputs[i].meta.dtype != dtype)
            return false;
    return weir_dtype_is_float(dtype);
}
