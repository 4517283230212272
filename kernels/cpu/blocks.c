#include "kernels/cpu/blocks.h"

#include <string.h>

#include "kernels/cpu/kernel.h"

cpu_blocks cpu_blocks_of(const weir_meta *meta, weir_layout layout) {
    int64_t channels = meta->dims[1];
    const int64_t lanes[WEIR_LAYOUT_COUNT] = {
        [WEIR_LAYOUT_PLAIN] = 1,
        [WEIR_LAYOUT_CHANNELS_LAST] = channels,
        [WEIR_LAYOUT_CHANNELS_8] = 8,
        [WEIR_LAYOUT_CHANNELS_16] = 16,
    };
    return (cpu_blocks){
        .images = meta->dims[0],
        .blocks = cpu_ceil_div(channels, lanes[layout]),
        .pixels = weir_meta_span(meta, 2, meta->ndim),
        .lanes = lanes[layout],
        .channels = channels,
    };
}

bool cpu_is_padded(const weir_meta *meta, weir_layout layout) {
    return layout != WEIR_LAYOUT_PLAIN && meta->dims[1] % cpu_blocks_of(meta, layout).lanes != 0;
}

void cpu_clear_padding(const cpu_blocks *shape, float *data) {
    int64_t spare = shape->blocks * shape->lanes - shape->channels;
    if (spare == 0)
        return;
    for (int64_t image = 0; image < shape->images; image++) {
        float *last = data + ((image + 1) * shape->blocks - 1) * shape->pixels * shape->lanes;
        for (int64_t pixel = 0; pixel < shape->pixels; pixel++)
            memset(last + (pixel + 1) * shape->lanes - spare, 0, (size_t)spare * sizeof *data);
    }
}

void cpu_want_plain(weir_kernel_spec *spec, int32_t first, int32_t end) {
    for (int32_t i = first; i < end; i++)
        spec->inputs[i].layout = WEIR_LAYOUT_PLAIN;
}
