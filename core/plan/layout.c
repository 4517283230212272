#include "core/plan/layout.h"

#include "core/job/meta.h"

const char *weir_layout_name(weir_layout layout) {
    static const char *const names[] = {"plain", "channels_last", "channels_8", "channels_16"};
    return (uint32_t)layout < WEIR_LAYOUT_COUNT ? names[layout] : "?";
}

bool weir_layout_fits(weir_layout layout, const weir_meta *meta) {
    return layout == WEIR_LAYOUT_PLAIN || ((uint32_t)layout < WEIR_LAYOUT_COUNT && meta->ndim == 4);
}

// How many channels lie side by side.
static int64_t block_of(weir_layout layout, const weir_meta *meta) {
    return layout == WEIR_LAYOUT_CHANNELS_8    ? 8
           : layout == WEIR_LAYOUT_CHANNELS_16 ? 16
                                               : meta->dims[1];
}

int64_t weir_layout_bytes(weir_layout layout, const weir_meta *meta) {
    if (layout == WEIR_LAYOUT_PLAIN || layout == WEIR_LAYOUT_CHANNELS_LAST)
        return (int64_t)weir_meta_bytes(meta);
    int64_t block = block_of(layout, meta);
    weir_meta padded = *meta;
    padded.dims[1] = (meta->dims[1] + block - 1) / block * block;
    return (int64_t)weir_meta_bytes(&padded);
}

int64_t weir_layout_position(weir_layout layout, const weir_meta *meta, int64_t index) {
    if (layout == WEIR_LAYOUT_PLAIN)
        return index;
    int64_t pixels = meta->dims[2] * meta->dims[3], channels = meta->dims[1];
    int64_t block = block_of(layout, meta), blocks = (channels + block - 1) / block;
    int64_t pixel = index % pixels, channel = index / pixels % channels;
    int64_t image = index / pixels / channels;
    return ((image * blocks + channel / block) * pixels + pixel) * block + channel % block;
}
