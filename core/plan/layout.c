#include "core/plan/layout.h"

#include "core/job/meta.h"

const char *weir_layout_name(weir_layout layout) {
    static const char *const names[] = {"plain", "channels_last"};
    return (uint32_t)layout < WEIR_LAYOUT_COUNT ? names[layout] : "?";
}

bool weir_layout_fits(weir_layout layout, const weir_meta *meta) {
    return layout == WEIR_LAYOUT_PLAIN || ((uint32_t)layout < WEIR_LAYOUT_COUNT && meta->ndim == 4);
}

int64_t weir_layout_position(weir_layout layout, const weir_meta *meta, int64_t index) {
    if (layout == WEIR_LAYOUT_PLAIN)
        return index;
    int64_t pixels = meta->dims[2] * meta->dims[3], channels = meta->dims[1];
    int64_t pixel = index % pixels, channel = index / pixels % channels;
    int64_t image = index / pixels / channels;
    return (image * pixels + pixel) * channels + channel;
}
