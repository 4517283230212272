// Operators that put elements in other places.
#include <string.h>

#include "core/ops/rules.h"
#include "formats/onnx/converter.h"

#define LARGEST_BLOCK 1024

static weir_error *convert_transpose(weir_onnx_node *node) {
    weir_onnx_list perm;
    WEIR_TRY(weir_onnx_ints(node, "perm", WEIR_NONE, &perm));
    if (!perm.given) {
        WEIR_TRY(weir_onnx_need_metas(node));
        weir_meta x = weir_onnx_meta(node, 0);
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

// Which of an axis's n elements lies at `position`, which may be outside it.
typedef int64_t border_rule(int64_t position, int64_t n);

static int64_t wrap(int64_t position, int64_t n) {
    return (position % n + n) % n;
}

static int64_t reflect(int64_t position, int64_t n) {
    position = n == 1 ? 0 : wrap(position, 2 * n - 2);
    return position < n ? position : 2 * n - 2 - position;
}

static int64_t edge(int64_t position, int64_t n) {
    return position < 0 ? 0 : position < n ? position : n - 1;
}

static weir_error *extend(weir_onnx_node *node, border_rule *rule, int32_t axis, int64_t before,
                          int64_t after, weir_onnx_tensor **x) {
    int64_t extent = (*x)->meta.dims[axis];
    if (before == 0 && after == 0)
        return NULL;
    if (extent == 0)
        return weir_fail(WEIR_INVALID, "axis %d has no elements to repeat", axis);
    weir_onnx_tensor *indices = NULL;
    void *data = NULL;
    WEIR_TRY(weir_onnx_emit_constant(node, &WEIR_META(WEIR_I64, before + extent + after), &data,
                                     &indices));
    for (int64_t i = 0; i < before + extent + after; i++)
        ((int64_t *)data)[i] = rule(i - before, extent);
    return weir_onnx_emit_gather(node, *x, axis, indices, x);
}

// Gives the pads before each axis and then those after, once negative ones have cropped x.
static weir_error *read_pads(weir_onnx_node *node, weir_onnx_tensor **x, int64_t *pads) {
    int32_t ndim = (*x)->meta.ndim;
    weir_onnx_list given, axes;
    WEIR_TRY(weir_onnx_ints(node, "pads", 1, &given));
    WEIR_TRY(weir_onnx_axes_or_first(node, 3, ndim, ndim, &axes));
    if (given.count != 2 * axes.count)
        return weir_fail(WEIR_INVALID, "it has %d pads for %d axes", given.count, axes.count);
    for (int32_t i = 0; i < given.count; i++)
        if (given.at[i] < -INT32_MAX || given.at[i] > INT32_MAX)
            return weir_fail(WEIR_INVALID, "its pads are out of range");
    for (int32_t i = 0; i < axes.count; i++) {
        int32_t axis = (int32_t)axes.at[i];
        int64_t before = given.at[i], after = given.at[axes.count + i];
        pads[axis] = before > 0 ? before : 0;
        pads[ndim + axis] = after > 0 ? after : 0;
        if (before < 0 || after < 0)
            WEIR_TRY(weir_onnx_emit_part(node, *x, axis, pads[axis] - before,
                                         (*x)->meta.dims[axis] + after - pads[ndim + axis], x));
    }
    return NULL;
}

static weir_error *convert_pad(weir_onnx_node *node) {
    const char *mode = weir_onnx_text(node, "mode", "constant");
    border_rule *rule = strcmp(mode, "reflect") == 0 ? reflect
                        : strcmp(mode, "edge") == 0  ? edge
                        : strcmp(mode, "wrap") == 0  ? wrap
                                                     : NULL;
    if (!rule && strcmp(mode, "constant") != 0)
        return weir_fail(WEIR_UNSUPPORTED, "its mode `%s` is not supported", mode);
    weir_onnx_tensor *x = node->inputs.at[0];
    int32_t ndim = x->meta.ndim;
    int64_t pads[2 * WEIR_MAX_AXES] = {0};
    double value = 0;
    WEIR_TRY(weir_onnx_scalar(node, "value", 2, &value));
    WEIR_TRY(read_pads(node, &x, pads));
    if (!rule) {
        WEIR_EMIT_WITH(node, NULL, "pad", x, WEIR_INT_LIST("pads", pads, 2 * ndim),
                       WEIR_REAL("value", value));
        return NULL;
    }
    for (int32_t axis = 0; axis < ndim; axis++)
        WEIR_TRY(extend(node, rule, axis, pads[axis], pads[ndim + axis], &x));
    return weir_onnx_answer(node, x);
}

static weir_error *convert_tile(weir_onnx_node *node) {
    weir_onnx_tensor *x = node->inputs.at[0];
    weir_onnx_list repeats;
    WEIR_TRY(weir_onnx_ints(node, "repeats", 1, &repeats));
    if (repeats.count != x->meta.ndim)
        return weir_fail(WEIR_INVALID, "it has %d repeats for %d axes", repeats.count,
                         x->meta.ndim);
    for (int32_t axis = 0; axis < repeats.count; axis++) {
        weir_meta tiled = x->meta;
        weir_meta rows = WEIR_META(tiled.dtype, weir_meta_span(&tiled, 0, axis), 1,
                                   weir_meta_span(&tiled, axis, tiled.ndim));
        if (repeats.at[axis] == 1)
            continue;
        WEIR_TRY(weir_onnx_emit_reshape(node, x, &rows, &x));
        rows.dims[1] = repeats.at[axis];
        WEIR_TRY(weir_onnx_emit_expand(node, x, &rows, &x));
        if (__builtin_mul_overflow(tiled.dims[axis], repeats.at[axis], &tiled.dims[axis]))
            return weir_fail(WEIR_INVALID, "its repeats are out of range");
        WEIR_TRY(weir_onnx_emit_reshape(node, x, &tiled, &x));
    }
    return weir_onnx_answer(node, x);
}

static weir_error *convert_expand(weir_onnx_node *node) {
    weir_meta x = weir_onnx_meta(node, 0), given, shape;
    weir_onnx_list extents;
    WEIR_TRY(weir_onnx_ints(node, "shape", 1, &extents));
    WEIR_TRY(weir_onnx_list_as_shape(&extents, &given));
    WEIR_TRY(weir_broadcast(&x, &given, 0, &shape));
    return weir_onnx_emit_expand(node, node->inputs.at[0], &shape, NULL);
}

// Between [N,C,H,W] and [N,C b b,H/b,W/b], through six axes.
static weir_error *move_blocks(weir_onnx_node *node, bool to_space) {
    weir_onnx_tensor *x = node->inputs.at[0];
    const char *mode = weir_onnx_text(node, "mode", "DCR");
    int64_t b = weir_onnx_int(node, "blocksize", 0), n = x->meta.dims[0], c = x->meta.dims[1],
            h = x->meta.dims[2], w = x->meta.dims[3];
    bool blocks_first = strcmp(mode, "DCR") == 0;
    if (!blocks_first && strcmp(mode, "CRD") != 0)
        return weir_fail(WEIR_UNSUPPORTED, "its mode `%s` is not supported", mode);
    if (x->meta.ndim != 4 || b < 1 || b > LARGEST_BLOCK ||
        (to_space ? c % (b * b) : h % b + w % b) != 0)
        return weir_fail(WEIR_INVALID, "its blocksize does not fit %s",
                         weir_shape_label(&x->meta).chars);
    static const int64_t perms[2][2][6] = {{{0, 1, 3, 5, 2, 4}, {0, 3, 5, 1, 2, 4}},
                                           {{0, 1, 4, 2, 5, 3}, {0, 3, 4, 1, 5, 2}}};
    weir_meta parts = !to_space      ? WEIR_META(0, n, c, h / b, b, w / b, b)
                      : blocks_first ? WEIR_META(0, n, b, b, c / b / b, h, w)
                                     : WEIR_META(0, n, c / b / b, b, b, h, w);
    weir_meta result = to_space ? WEIR_META(0, n, c / b / b, h * b, w * b)
                                : WEIR_META(0, n, c * b * b, h / b, w / b);
    WEIR_TRY(weir_onnx_emit_reshape(node, x, &parts, &x));
    WEIR_TRY(weir_onnx_emit_transpose(node, x, perms[to_space][blocks_first], &x));
    return weir_onnx_emit_reshape(node, x, &result, NULL);
}

static weir_error *convert_depth_to_space(weir_onnx_node *node) {
    return move_blocks(node, true);
}

static weir_error *convert_space_to_depth(weir_onnx_node *node) {
    return move_blocks(node, false);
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

// A backward step is a gather, after which the slice leaves that axis alone.
static weir_error *convert_slice(weir_onnx_node *node) {
    weir_onnx_tensor *x = node->inputs.at[0], *indices = NULL;
    int32_t ndim = x->meta.ndim;
    cut c = {0};
    WEIR_TRY(read_cut(node, &x->meta, &c));
    int64_t ends[WEIR_MAX_AXES] = {0};
    for (int32_t axis = 0; axis < ndim; axis++) {
        if (c.steps[axis] < 0) {
            WEIR_TRY(weir_onnx_emit_range(node, WEIR_META(WEIR_I64, c.result.dims[axis]),
                                          c.starts[axis], c.steps[axis], &indices));
            WEIR_TRY(weir_onnx_emit_gather(node, x, axis, indices, &x));
            c.starts[axis] = 0;
            c.steps[axis] = 1;
        }
        ends[axis] = c.starts[axis] + (c.result.dims[axis] - 1) * c.steps[axis] + 1;
    }
    if (indices && weir_same_shape(&x->meta, &c.result))
        return weir_onnx_answer(node, x);
    WEIR_EMIT_WITH(node, NULL, "slice", x, WEIR_INT_LIST("starts", c.starts, ndim),
                   WEIR_INT_LIST("ends", ends, ndim), WEIR_INT_LIST("steps", c.steps, ndim));
    return NULL;
}

const weir_onnx_converter weir_onnx_movement_ops[] = {
    {"Transpose", 1, 1, 1, "perm:I", convert_transpose, .any_meta = true},
    {"Concat", 4, 1, INT32_MAX, "axis:i", convert_concat, .any_meta = true},
    {"Pad", 2, 1, 1, "mode:s pads:I value:f", convert_pad},
    {"Pad", 11, 2, 4, "mode:s", convert_pad},
    {"Slice", 1, 1, 1, "starts:I ends:I axes:I", convert_slice},
    {"Slice", 10, 3, 5, "", convert_slice},
    {"Expand", 8, 2, 2, "", convert_expand},
    {"Tile", 6, 2, 2, "", convert_tile},
    {"DepthToSpace", 1, 1, 1, "blocksize:i mode:s", convert_depth_to_space},
    {"SpaceToDepth", 1, 1, 1, "blocksize:i mode:s", convert_space_to_depth},
    {0},
};
