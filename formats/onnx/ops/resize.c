// Resizing works on one axis at a time. Each result is a weighted sum of a few elements whose
// places and weights are known beforehand, so it is made of gathers and products, and has their
// gradients.
#include <math.h>
#include <string.h>

#include "core/job/element.h"
#include "formats/onnx/converter.h"

// These follow the lists of names in read_method.
typedef enum {
    NEAREST,
    LINEAR,
    CUBIC
} interpolation;
typedef enum {
    HALF_PIXEL,
    SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC
} mapping;
typedef enum {
    HALF_DOWN,
    HALF_UP,
    DOWN,
    UP
} rounding;

typedef struct {
    int32_t interpolation, mapping, rounding;
    double sharpness; // the cubic's coefficient
    bool inside_only;
} method;

typedef struct {
    int64_t from, to;
    double scale;
    double length; // `to`, before it was rounded down
} stretch;

// `names` ends with NULL.
static weir_error *read_choice(const weir_onnx_node *node, const char *attr,
                               const char *const *names, int32_t *choice) {
    const char *given = weir_onnx_text(node, attr, names[*choice]);
    for (*choice = 0; names[*choice]; ++*choice)
        if (strcmp(names[*choice], given) == 0)
            return NULL;
    return weir_fail(WEIR_UNSUPPORTED, "its %s `%s` is not supported", attr, given);
}

static weir_error *read_method(const weir_onnx_node *node, method *out) {
    static const char *const modes[] = {"nearest", "linear", "cubic", NULL};
    static const char *const mappings[] = {"half_pixel",         "half_pixel_symmetric",
                                           "pytorch_half_pixel", "align_corners",
                                           "asymmetric",         NULL};
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                            "ceil", NULL};
    static const char *const policies[] = {"stretch", NULL};
    bool early = node->converter->since < 11;
    *out = (method){NEAREST, early ? ASYMMETRIC : HALF_PIXEL, early ? DOWN : HALF_DOWN,
                    weir_onnx_real(node, "cubic_coeff_a", -0.75),
                    weir_onnx_int(node, "exclude_outside", 0) != 0};
    if (weir_onnx_int(node, "antialias", 0) != 0)
        return weir_fail(WEIR_UNSUPPORTED, "its attribute `antialias` is supported only as 0");
    WEIR_TRY(read_choice(node, "keep_aspect_ratio_policy", policies, &(int32_t){0}));
    WEIR_TRY(read_choice(node, "mode", modes, &out->interpolation));
    WEIR_TRY(read_choice(node, "coordinate_transformation_mode", mappings, &out->mapping));
    return read_choice(node, "nearest_mode", roundings, &out->rounding);
}

// Where position i of the result lies in the input.
static double source_of(const method *how, const stretch *by, double i) {
    double centred = (i + 0.5) / by->scale - 0.5;
    switch (how->mapping) {
    case SYMMETRIC: return centred + (double)by->from / 2 * (1 - (double)by->to / by->length);
    case PYTORCH_HALF_PIXEL: return by->to > 1 ? centred : 0;
    case ALIGN_CORNERS: return by->to > 1 ? i * (double)(by->from - 1) / (double)(by->to - 1) : 0;
    case ASYMMETRIC: return i / by->scale;
    default: return centred;
    }
}

static double first_tap(const method *how, double source) {
    if (how->interpolation != NEAREST)
        return floor(source) - (how->interpolation == CUBIC);
    switch (how->rounding) {
    case HALF_DOWN: return ceil(source - 0.5);
    case HALF_UP: return floor(source + 0.5);
    default: return how->rounding == DOWN ? floor(source) : ceil(source);
    }
}

static double weight_of(const method *how, const stretch *by, double source, double place) {
    double d = fabs(source - place), a = how->sharpness;
    if (how->inside_only && (place < 0 || place >= (double)by->from))
        return 0;
    if (how->interpolation == LINEAR)
        return 1 - d;
    return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : ((d - 5) * d + 8) * d * a - 4 * a;
}

static int32_t tap_count(const method *how) {
    return how->interpolation == NEAREST ? 1 : how->interpolation == LINEAR ? 2 : 4;
}

// One tap's term of every result.
static weir_error *add_tap(weir_onnx_node *node, const method *how, const stretch *by, int32_t axis,
                           int32_t tap, weir_onnx_tensor *x, weir_onnx_tensor **out) {
    weir_meta column = {x->meta.dtype, x->meta.ndim - axis, {by->to, 1, 1, 1, 1, 1, 1, 1}};
    weir_onnx_tensor *indices = NULL, *weights = NULL;
    void *places = NULL, *factors = NULL;
    WEIR_TRY(weir_onnx_emit_constant(node, &WEIR_META(WEIR_I64, by->to), &places, &indices));
    if (how->interpolation != NEAREST)
        WEIR_TRY(weir_onnx_emit_constant(node, &column, &factors, &weights));
    for (int64_t i = 0; i < by->to; i++) {
        double source = source_of(how, by, (double)i), first = first_tap(how, source), total = 0;
        weir_store_real(WEIR_I64, places, i, fmax(0, fmin(first + tap, (double)by->from - 1)));
        for (int32_t k = 0; weights && k < tap_count(how); k++)
            total += weight_of(how, by, source, first + k);
        if (weights)
            weir_store_real(column.dtype, factors, i,
                            weight_of(how, by, source, first + tap) / total);
    }
    WEIR_TRY(weir_onnx_emit_gather(node, x, axis, indices, out));
    if (weights)
        WEIR_EMIT(node, out, "mul", *out, weights);
    return NULL;
}

static weir_error *resize_axis(weir_onnx_node *node, const method *how, const stretch *by,
                               int32_t axis, weir_onnx_tensor **x) {
    weir_onnx_tensor *sum = NULL, *term = NULL;
    if (by->to == by->from && by->scale == 1)
        return NULL;
    for (int32_t tap = 0; tap < tap_count(how); tap++) {
        WEIR_TRY(add_tap(node, how, by, axis, tap, *x, tap == 0 ? &sum : &term));
        if (tap > 0)
            WEIR_EMIT(node, &sum, "add", sum, term);
    }
    *x = sum;
    return NULL;
}

static weir_error *convert_resize(weir_onnx_node *node) {
    weir_onnx_tensor *x = node->inputs.at[0], *sizes = weir_onnx_input(node, 3);
    bool sized = sizes && weir_meta_elements(&sizes->meta) > 0;
    int32_t input = sized ? 3 : node->converter->since < 11 ? 1 : 2;
    method how;
    weir_array numbers;
    weir_onnx_list axes;
    WEIR_TRY(read_method(node, &how));
    if (how.interpolation != NEAREST && !weir_dtype_is_float(x->meta.dtype))
        return weir_fail(WEIR_UNSUPPORTED, "only floats are interpolated");
    if (!weir_onnx_input(node, input))
        return weir_fail(WEIR_INVALID, "it needs scales or sizes");
    WEIR_TRY(weir_onnx_small(node, input, sized ? "sizes" : "scales", &numbers));
    WEIR_TRY(weir_onnx_axes_or_first(node, WEIR_NONE, x->meta.ndim, x->meta.ndim, &axes));
    if (weir_meta_elements(&numbers.meta) != axes.count)
        return weir_fail(WEIR_INVALID, "it needs a scale or a size for each of %d axes",
                         axes.count);
    for (int32_t i = 0; i < axes.count; i++) {
        double number = weir_load_real(numbers.meta.dtype, numbers.data, i);
        stretch by = {x->meta.dims[axes.at[i]]};
        by.scale = sized ? number / (double)by.from : number;
        by.length = sized ? number : number * (double)by.from;
        if (!(by.scale > 0 && isfinite(by.scale) && by.length < INT32_MAX))
            return weir_fail(WEIR_INVALID, "its scales or sizes are out of range");
        // Runtimes multiply in float32, where 0.7 * 10 is 7.
        by.to = (int64_t)(sized ? number : (float)by.length);
        if (how.mapping == ALIGN_CORNERS && (float)by.length != (float)by.to &&
            node->im->opset < 19)
            return weir_fail(
                WEIR_UNSUPPORTED,
                "runtimes differ on aligning corners when a scale gives a fraction of an element");
        WEIR_TRY(resize_axis(node, &how, &by, (int32_t)axes.at[i], &x));
    }
    return weir_onnx_answer(node, x);
}

// The region and the extrapolation value concern only tf_crop_and_resize, which is refused.
const weir_onnx_converter weir_onnx_resize_ops[] = {
    {"Upsample", 9, 2, 2, "mode:s", convert_resize},
    {"Resize", 10, 2, 2, "mode:s", convert_resize},
    {"Resize", 11, 1, 4,
     "antialias:i axes:I coordinate_transformation_mode:s cubic_coeff_a:f exclude_outside:i "
     "extrapolation_value:f keep_aspect_ratio_policy:s mode:s nearest_mode:s",
     convert_resize},
    {0},
};
