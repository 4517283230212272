// Operators that put elements in other places.
#include <string.h>

#include "formats/onnx/converter.h"

static weir_error *convert_transpose(weir_onnx_node *node) {
    weir_onnx_list perm;
    WEIR_TRY(weir_onnx_ints(node, "perm", WEIR_NONE, &perm));
    if (!perm.given) {
        weir_meta x;
        WEIR_TRY(weir_onnx_meta(node, 0, &x));
        for (; perm.count < x.ndim; perm.count++)
            perm.at[perm.count] = x.ndim - 1 - perm.count;
    }
    WEIR_TRY(weir_onnx_axes(&perm, perm.count, &(unsigned){0}));
    weir_attrs attrs = WEIR_ATTRS(WEIR_INT_LIST("perm", perm.at, perm.count));
    return weir_onnx_emit(node, "transpose", node->inputs, attrs, NULL);
}

static weir_error *convert_concat(weir_onnx_node *node) {
    if (!weir_onnx_attr(node, "axis"))
        return weir_fail(WEIR_INVALID, "its axis is missing");
    weir_attrs attrs = WEIR_ATTRS(WEIR_INT("axis", weir_onnx_int(node, "axis", 0)));
    return weir_onnx_emit(node, "concat", node->inputs, attrs, NULL);
}

static weir_error *convert_pad(weir_onnx_node *node) {
    const char *mode = weir_onnx_text(node, "mode", "constant");
    if (strcmp(mode, "constant") != 0)
        return weir_fail(WEIR_UNSUPPORTED, "its mode `%s` is not supported", mode);
    weir_meta x;
    weir_onnx_list given, axes;
    double value = 0;
    WEIR_TRY(weir_onnx_meta(node, 0, &x));
    WEIR_TRY(weir_onnx_ints(node, "pads", 1, &given));
    WEIR_TRY(weir_onnx_scalar(node, "value", 2, &value));
    WEIR_TRY(weir_onnx_axes_or_first(node, 3, x.ndim, x.ndim, &axes));
    if (given.count != 2 * axes.count)
        return weir_fail(WEIR_INVALID, "it has %d pads for %d axes", given.count, axes.count);
    int64_t pads[2 * WEIR_MAX_AXES] = {0};
    for (int32_t i = 0; i < axes.count; i++) {
        if (given.at[i] < 0 || given.at[axes.count + i] < 0)
            return weir_fail(WEIR_UNSUPPORTED, "negative pads are not supported");
        pads[axes.at[i]] = given.at[i];
        pads[x.ndim + axes.at[i]] = given.at[axes.count + i];
    }
    weir_attrs attrs =
        WEIR_ATTRS(WEIR_INT_LIST("pads", pads, 2 * x.ndim), WEIR_REAL("value", value));
    return weir_onnx_emit(node, "pad", WEIR_OPERANDS(node->inputs.at[0]), attrs, NULL);
}

// What a slice takes along each axis, within range.
typedef struct {
    int64_t starts[WEIR_MAX_AXES], steps[WEIR_MAX_AXES];
    weir_meta result;
} cut;

static void cut_axis(cut *c, int64_t axis, int64_t start, int64_t end, int64_t step) {
    int64_t extent = c->result.dims[axis], backward = step < 0;
    start = weir_onnx_clamp_index(start, extent, 0, extent - backward);
    end = weir_onnx_clamp_index(end, extent, -backward, extent - backward);
    int64_t distance = backward ? start - end : end - start;
    int64_t count = 0;
    if (extent > 0 && distance > 0)
        count = 1 + (backward ? 1 - distance : distance - 1) / step;
    c->result.dims[axis] = count;
    c->starts[axis] = count > 0 ? start : 0;
    c->steps[axis] = count > 1 ? step : 1;
}

static weir_error *read_cut(const weir_onnx_node *node, const weir_meta *x, cut *out) {
    weir_onnx_list starts, ends, axes, steps;
    WEIR_TRY(weir_onnx_ints(node, "starts", 1, &starts));
    WEIR_TRY(weir_onnx_ints(node, "ends", 2, &ends));
    WEIR_TRY(weir_onnx_axes_or_first(node, 3, starts.count, x->ndim, &axes));
    WEIR_TRY(weir_onnx_ints(node, "steps", 4, &steps));
    if (starts.count != axes.count || ends.count != axes.count ||
        (steps.given && steps.count != axes.count))
        return weir_fail(WEIR_INVALID, "its starts, ends, axes and steps differ in length");
    *out = (cut){.result = *x};
    for (int32_t axis = 0; axis < x->ndim; axis++)
        out->steps[axis] = 1;
    for (int32_t i = 0; i < axes.count; i++) {
        if (steps.given && steps.at[i] == 0)
            return weir_fail(WEIR_INVALID, "it has a step of 0");
        cut_axis(out, axes.at[i], starts.at[i], ends.at[i], steps.given ? steps.at[i] : 1);
    }
    return NULL;
}

static weir_error *slice_constant(weir_onnx_node *node, const cut *c) {
    weir_array x;
    void *data = NULL;
    WEIR_TRY(weir_onnx_small(node, 0, "data", &x));
    WEIR_TRY(weir_onnx_emit_constant(node, &c->result, &data, NULL));
    int64_t first = 0, strides[WEIR_MAX_AXES] = {0};
    for (int32_t axis = 0; axis < x.meta.ndim; axis++) {
        int64_t stride = weir_meta_span(&x.meta, axis + 1, x.meta.ndim);
        first += c->starts[axis] * stride;
        strides[axis] = c->steps[axis] * stride;
    }
    weir_onnx_copy_strided(&c->result, data, x.data, first, strides);
    return NULL;
}

static weir_error *convert_slice(weir_onnx_node *node) {
    weir_meta x;
    cut c = {0};
    WEIR_TRY(weir_onnx_meta(node, 0, &x));
    WEIR_TRY(read_cut(node, &x, &c));
    weir_onnx_operands operands = WEIR_OPERANDS(node->inputs.at[0]);
    if (weir_onnx_foldable(operands))
        return slice_constant(node, &c);
    int64_t ends[WEIR_MAX_AXES] = {0};
    for (int32_t axis = 0; axis < x.ndim; axis++) {
        if (c.steps[axis] < 0)
            return weir_fail(WEIR_UNSUPPORTED, "negative steps are not supported");
        ends[axis] = c.starts[axis] + (c.result.dims[axis] - 1) * c.steps[axis] + 1;
    }
    weir_attrs attrs =
        WEIR_ATTRS(WEIR_INT_LIST("starts", c.starts, x.ndim), WEIR_INT_LIST("ends", ends, x.ndim),
                   WEIR_INT_LIST("steps", c.steps, x.ndim));
    return weir_onnx_emit(node, "slice", operands, attrs, NULL);
}

const weir_onnx_converter weir_onnx_movement_ops[] = {
    {"Transpose", 1, 1, 1, "perm:I", convert_transpose},
    {"Concat", 4, 1, INT32_MAX, "axis:i", convert_concat},
    {"Pad", 2, 1, 1, "mode:s pads:I value:f", convert_pad},
    {"Pad", 11, 2, 4, "mode:s", convert_pad},
    {"Slice", 1, 1, 1, "starts:I ends:I axes:I", convert_slice},
    {"Slice", 10, 3, 5, "", convert_slice},
    {0},
};
