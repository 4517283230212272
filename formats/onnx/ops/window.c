// Operators that slide a window over a signal or an image: convolution and pooling. A signal
// [N,C,L] is taken as an image of one row.
#include <string.h>

#include "formats/onnx/converter.h"

enum {
    SPATIAL = 2
};

typedef struct {
    int32_t axes;                  // as the model has them: 1 or 2
    weir_onnx_tensor *operands[3]; // as images
    int64_t kernel[SPATIAL], strides[SPATIAL], dilations[SPATIAL], pads[2 * SPATIAL];
    bool same, extra_at_end; // auto_pad chooses the pads, and with them the output's extents
} window;

// Reads `lists` numbers for each of the model's axes. Leaves `out` alone if the attribute is
// absent. The bound keeps arithmetic from overflowing.
static weir_error *read_sizes(const weir_onnx_node *node, const window *w, const char *name,
                              int32_t lists, int64_t least, int64_t *out) {
    weir_onnx_list list;
    WEIR_TRY(weir_onnx_ints(node, name, WEIR_NONE, &list));
    if (list.count != 0 && list.count != lists * w->axes)
        return weir_fail(WEIR_UNSUPPORTED, "its %s are not for %d axes", name, w->axes);
    for (int32_t i = 0; i < list.count; i++) {
        if (list.at[i] < least || list.at[i] > INT32_MAX)
            return weir_fail(WEIR_INVALID, "its %s are out of range", name);
        out[w->axes == SPATIAL ? i : i * SPATIAL + 1] = list.at[i];
    }
    return NULL;
}

static void share_padding(window *w, int32_t axis, int64_t total) {
    w->pads[axis] = w->extra_at_end ? total / 2 : total - total / 2;
    w->pads[SPATIAL + axis] = total - w->pads[axis];
}

// How far the window reaches.
static weir_error *reach_of(const window *w, int32_t axis, int64_t *out) {
    if (w->kernel[axis] < 1 || w->kernel[axis] > INT32_MAX)
        return weir_fail(WEIR_INVALID, "its kernel's shape is missing or out of range");
    *out = (w->kernel[axis] - 1) * w->dilations[axis] + 1;
    return NULL;
}

// Pads so that each output extent is the input's over the stride, rounded up.
static weir_error *pad_to_same(const weir_onnx_node *node, window *w) {
    WEIR_TRY(weir_onnx_need_metas(node));
    for (int32_t i = 0; i < SPATIAL; i++) {
        int64_t extent = w->operands[0]->meta.dims[2 + i], stride = w->strides[i], reach = 0;
        WEIR_TRY(reach_of(w, i, &reach));
        int64_t total = ((extent + stride - 1) / stride - 1) * stride + reach - extent;
        // Some runtimes would start at the edge and others further in; at -1 they still agree.
        if (total < -1)
            return weir_fail(WEIR_UNSUPPORTED,
                             "its auto_pad would crop, and runtimes differ on how");
        share_padding(w, i, total < 0 ? 0 : total);
    }
    return NULL;
}

static weir_error *take_operands(weir_onnx_node *node, window *w) {
    int32_t ndim = weir_onnx_meta(node, node->inputs.count > 1).ndim;
    w->axes = ndim < 0 ? SPATIAL : ndim - 2;
    if (w->axes != 1 && w->axes != SPATIAL)
        return weir_fail(WEIR_UNSUPPORTED, "only windows over 1 or 2 axes are supported");
    if (w->axes == 1)
        WEIR_TRY(weir_onnx_need_metas(node));
    w->operands[0] = node->inputs.at[0];
    for (int32_t i = 0; i < node->inputs.count; i++) {
        weir_meta meta = weir_onnx_meta(node, i);
        w->operands[i] = node->inputs.at[i];
        if (i < 2 && meta.ndim >= 0 && meta.ndim != 2 + w->axes)
            return weir_fail(WEIR_INVALID,
                             "its input and its weight differ in their number of axes");
        if (i < 2 && w->axes == 1)
            WEIR_TRY(weir_onnx_emit_reshape(
                node, w->operands[i], &WEIR_META(0, meta.dims[0], meta.dims[1], 1, meta.dims[2]),
                &w->operands[i]));
    }
    return NULL;
}

// A convolution's weight gives the kernel's shape.
static weir_error *read_window(weir_onnx_node *node, window *w) {
    *w = (window){.strides = {1, 1}, .dilations = {1, 1}};
    WEIR_TRY(take_operands(node, w));
    w->kernel[0] = w->axes == 1;
    WEIR_TRY(read_sizes(node, w, "kernel_shape", 1, 1, w->kernel));
    WEIR_TRY(read_sizes(node, w, "strides", 1, 1, w->strides));
    WEIR_TRY(read_sizes(node, w, "dilations", 1, 1, w->dilations));
    const weir_onnx_tensor *filter = w->operands[1];
    for (int32_t i = 0; filter && filter->meta.ndim >= 0 && i < SPATIAL; i++) {
        if (w->kernel[i] != 0 && w->kernel[i] != filter->meta.dims[2 + i])
            return weir_fail(WEIR_INVALID, "its kernel_shape is not its weight's");
        w->kernel[i] = filter->meta.dims[2 + i];
    }
    const char *mode = weir_onnx_text(node, "auto_pad", "NOTSET");
    w->extra_at_end = strcmp(mode, "SAME_UPPER") == 0;
    w->same = w->extra_at_end || strcmp(mode, "SAME_LOWER") == 0;
    if (strcmp(mode, "NOTSET") == 0 || !mode[0])
        return read_sizes(node, w, "pads", 2, 0, w->pads);
    return w->same || strcmp(mode, "VALID") == 0
               ? NULL
               : weir_fail(WEIR_INVALID, "there is no auto_pad `%s`", mode);
}

#define SLIDING(w)                                                                                 \
    WEIR_INT_LIST("strides", (w).strides, SPATIAL), WEIR_INT_LIST("pads", (w).pads, 2 * SPATIAL),  \
        WEIR_INT_LIST("dilations", (w).dilations, SPATIAL)

// The last step, after which a signal loses its row again.
static weir_error *finish(weir_onnx_node *node, const window *w, const char *op,
                          weir_onnx_operands operands, weir_attrs attrs) {
    weir_onnx_tensor *y = NULL;
    WEIR_TRY(weir_onnx_emit(node, op, operands, attrs, w->axes == 1 ? &y : NULL));
    return y ? weir_onnx_emit_reshape(
                   node, y, &WEIR_META(0, y->meta.dims[0], y->meta.dims[1], y->meta.dims[3]), NULL)
             : NULL;
}

static weir_error *convert_conv(weir_onnx_node *node) {
    window w;
    WEIR_TRY(read_window(node, &w));
    if (w.same)
        WEIR_TRY(pad_to_same(node, &w));
    weir_attrs attrs = WEIR_ATTRS(SLIDING(w), WEIR_INT("groups", weir_onnx_int(node, "group", 1)));
    return finish(node, &w, "conv2d", (weir_onnx_operands){w.operands, node->inputs.count}, attrs);
}

static weir_error *convert_pool(weir_onnx_node *node) {
    window w;
    WEIR_TRY(read_window(node, &w));
    if (w.same)
        WEIR_TRY(pad_to_same(node, &w));
    bool count_pads = weir_onnx_int(node, "count_include_pad", 0) != 0;
    weir_attrs attrs =
        WEIR_ATTRS(WEIR_INT_LIST("kernel", w.kernel, SPATIAL), SLIDING(w),
                   WEIR_INT("ceil_mode", !w.same && weir_onnx_int(node, "ceil_mode", 0) != 0),
                   WEIR_INT("count_pads", 1));
    attrs.count -= !count_pads; // the last is for the average alone
    return finish(node, &w, node->converter->op, (weir_onnx_operands){w.operands, 1}, attrs);
}

// Gives the result's height and width, and sets the pads where they follow from those.
static weir_error *transposed_size(const weir_onnx_node *node, window *w, int64_t *size) {
    int64_t extra[SPATIAL] = {0};
    WEIR_TRY(read_sizes(node, w, "output_padding", 1, 0, extra));
    WEIR_TRY(read_sizes(node, w, "output_shape", 1, 1, size));
    for (int32_t i = 0; i < SPATIAL; i++) {
        int64_t extent = w->operands[0]->meta.dims[2 + i], reach = 0;
        WEIR_TRY(reach_of(w, i, &reach));
        if (extent > INT32_MAX / w->strides[i])
            return weir_fail(WEIR_LIMIT, "its result is too large");
        int64_t full = (extent - 1) * w->strides[i] + reach + extra[i];
        if (size[i] == 0 && w->same)
            size[i] = extent * w->strides[i];
        if (size[i] == 0)
            size[i] = full - w->pads[i] - w->pads[SPATIAL + i];
        else
            share_padding(w, i, full > size[i] ? full - size[i] : 0);
    }
    return NULL;
}

static weir_error *convert_conv_transpose(weir_onnx_node *node) {
    window w;
    int64_t size[SPATIAL] = {0};
    WEIR_TRY(read_window(node, &w));
    WEIR_TRY(transposed_size(node, &w, size));
    weir_attrs attrs = WEIR_ATTRS(SLIDING(w), WEIR_INT("groups", weir_onnx_int(node, "group", 1)),
                                  WEIR_INT_LIST("size", size, SPATIAL));
    weir_onnx_tensor *y = NULL, *bias = w.operands[2];
    if (!bias)
        return finish(node, &w, "conv2d_input_grad", (weir_onnx_operands){w.operands, 2}, attrs);
    WEIR_TRY(
        weir_onnx_emit(node, "conv2d_input_grad", (weir_onnx_operands){w.operands, 2}, attrs, &y));
    WEIR_TRY(weir_onnx_emit_reshape(node, bias, &WEIR_META(0, y->meta.dims[1], 1, 1), &bias));
    return finish(node, &w, "add", WEIR_OPERANDS(y, bias), WEIR_NO_ATTRS);
}

#define WINDOW "auto_pad:s dilations:I kernel_shape:I pads:I strides:I "

// MaxPool's storage_order concerns only its second output.
const weir_onnx_converter weir_onnx_window_ops[] = {
    {"Conv", 1, 2, 3, WINDOW "group:i", convert_conv, .any_meta = true},
    {"ConvTranspose", 1, 2, 3, WINDOW "group:i output_padding:I output_shape:I",
     convert_conv_transpose},
    {"MaxPool", 1, 1, 1, WINDOW "ceil_mode:i storage_order:i", convert_pool, "max_pool2d",
     .any_meta = true},
    {"AveragePool", 1, 1, 1, WINDOW "ceil_mode:i count_include_pad:i", convert_pool, "avg_pool2d",
     .any_meta = true},
    {0},
};
