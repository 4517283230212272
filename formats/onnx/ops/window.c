// Operators that slide a window over an image: convolution and pooling.
#include <string.h>

#include "formats/onnx/converter.h"

enum {
    SPATIAL = 2
};

typedef struct {
    int64_t kernel[SPATIAL], strides[SPATIAL], dilations[SPATIAL], pads[2 * SPATIAL];
    bool same; // auto_pad has chosen the pads, and with them the output's extents
} window;

// Leaves `out` alone if the attribute is absent. The bound keeps arithmetic from overflowing.
static weir_error *read_sizes(const weir_onnx_node *node, const char *name, int32_t count,
                              int64_t least, int64_t *out) {
    weir_onnx_list list;
    WEIR_TRY(weir_onnx_ints(node, name, WEIR_NONE, &list));
    if (list.count != 0 && list.count != count)
        return weir_fail(WEIR_UNSUPPORTED, "only windows over 2 axes are supported");
    for (int32_t i = 0; i < list.count; i++) {
        if (list.at[i] < least || list.at[i] > INT32_MAX)
            return weir_fail(WEIR_INVALID, "its %s are out of range", name);
        out[i] = list.at[i];
    }
    return NULL;
}

// Pads so that each output extent is the input's over the stride, rounded up.
static weir_error *pad_to_same(const weir_onnx_node *node, bool extra_at_end, window *w) {
    weir_meta x;
    WEIR_TRY(weir_onnx_meta(node, 0, &x));
    for (int32_t i = 0; i < SPATIAL; i++) {
        if (w->kernel[i] < 1 || w->kernel[i] > INT32_MAX)
            return weir_fail(WEIR_INVALID, "its kernel's shape is missing or out of range");
        int64_t extent = x.dims[2 + i], stride = w->strides[i];
        int64_t last_start = ((extent + stride - 1) / stride - 1) * stride;
        int64_t total = last_start + (w->kernel[i] - 1) * w->dilations[i] + 1 - extent;
        // Some runtimes would start at the edge and others further in; at -1 they still agree.
        if (total < -1)
            return weir_fail(WEIR_UNSUPPORTED,
                             "its auto_pad would crop, and runtimes differ on how");
        total = total < 0 ? 0 : total;
        w->pads[i] = extra_at_end ? total / 2 : total - total / 2;
        w->pads[SPATIAL + i] = total - w->pads[i];
    }
    w->same = true;
    return NULL;
}

// `filter` is a convolution's weight, whose shape gives the kernel's; otherwise NULL.
static weir_error *read_window(const weir_onnx_node *node, const weir_meta *filter, window *out) {
    int32_t ndim = filter && filter->ndim >= 0 ? filter->ndim : node->inputs.at[0]->meta.ndim;
    if (ndim >= 0 && ndim != 2 + SPATIAL)
        return weir_fail(WEIR_UNSUPPORTED, "only windows over 2 axes are supported");
    *out = (window){.strides = {1, 1}, .dilations = {1, 1}};
    WEIR_TRY(read_sizes(node, "kernel_shape", SPATIAL, 1, out->kernel));
    WEIR_TRY(read_sizes(node, "strides", SPATIAL, 1, out->strides));
    WEIR_TRY(read_sizes(node, "dilations", SPATIAL, 1, out->dilations));
    for (int32_t i = 0; filter && filter->ndim >= 0 && i < SPATIAL; i++) {
        if (out->kernel[i] != 0 && out->kernel[i] != filter->dims[2 + i])
            return weir_fail(WEIR_INVALID, "its kernel_shape is not its weight's");
        out->kernel[i] = filter->dims[2 + i];
    }
    const char *mode = weir_onnx_text(node, "auto_pad", "NOTSET");
    if (strcmp(mode, "NOTSET") == 0 || !mode[0])
        return read_sizes(node, "pads", 2 * SPATIAL, 0, out->pads);
    if (strcmp(mode, "VALID") == 0)
        return NULL;
    if (strcmp(mode, "SAME_UPPER") == 0 || strcmp(mode, "SAME_LOWER") == 0)
        return pad_to_same(node, strcmp(mode, "SAME_UPPER") == 0, out);
    return weir_fail(WEIR_INVALID, "there is no auto_pad `%s`", mode);
}

static weir_error *convert_conv(weir_onnx_node *node) {
    window w = {0};
    WEIR_TRY(read_window(node, &node->inputs.at[1]->meta, &w));
    weir_attrs attrs = WEIR_ATTRS(WEIR_INT_LIST("strides", w.strides, SPATIAL),
                                  WEIR_INT_LIST("pads", w.pads, 2 * SPATIAL),
                                  WEIR_INT_LIST("dilations", w.dilations, SPATIAL),
                                  WEIR_INT("groups", weir_onnx_int(node, "group", 1)));
    return weir_onnx_emit(node, "conv2d", node->inputs, attrs, NULL);
}

static weir_error *convert_pool(weir_onnx_node *node) {
    window w = {0};
    WEIR_TRY(read_window(node, NULL, &w));
    bool count_pads = weir_onnx_int(node, "count_include_pad", 0) != 0;
    weir_attrs attrs = WEIR_ATTRS(
        WEIR_INT_LIST("kernel", w.kernel, SPATIAL), WEIR_INT_LIST("strides", w.strides, SPATIAL),
        WEIR_INT_LIST("pads", w.pads, 2 * SPATIAL),
        WEIR_INT_LIST("dilations", w.dilations, SPATIAL),
        WEIR_INT("ceil_mode", !w.same && weir_onnx_int(node, "ceil_mode", 0) != 0),
        WEIR_INT("count_pads", 1));
    attrs.count -= !count_pads; // the last is for the average alone
    return weir_onnx_emit(node, node->converter->op, node->inputs, attrs, NULL);
}

#define WINDOW "auto_pad:s dilations:I kernel_shape:I pads:I strides:I "

// MaxPool's storage_order concerns only its second output.
const weir_onnx_converter weir_onnx_window_ops[] = {
    {"Conv", 1, 2, 3, WINDOW "group:i", convert_conv},
    {"MaxPool", 1, 1, 1, WINDOW "ceil_mode:i storage_order:i", convert_pool, "max_pool2d"},
    {"AveragePool", 1, 1, 1, WINDOW "ceil_mode:i count_include_pad:i", convert_pool, "avg_pool2d"},
    {0},
};
