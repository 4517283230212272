// Ops that slide a window over the last two axes of [N,C,H,W]: convolution and pooling.
#include <inttypes.h>
#include <string.h>

#include "core/ops/rules.h"

// Bounds a window's attributes, so that arithmetic on them cannot overflow.
#define LARGEST_SETTING (1 << 20)

static weir_error *check_range(weir_attrs attrs, const char *name, int64_t least) {
    const weir_attr *attr = weir_attrs_find(attrs, name);
    for (int32_t i = 0; i < attr->count; i++)
        if (attr->ints[i] < least || attr->ints[i] > LARGEST_SETTING)
            return weir_fail(WEIR_INVALID, "`%s` must be from %" PRId64 " to %d, not %" PRId64,
                             name, least, LARGEST_SETTING, attr->ints[i]);
    return NULL;
}

// Sets the output's height and width.
static weir_error *slide(const weir_op_args *args, const int64_t *kernel, bool round_up,
                         weir_meta *output) {
    WEIR_TRY(check_range(args->attrs, "strides", 1));
    WEIR_TRY(check_range(args->attrs, "dilations", 1));
    WEIR_TRY(check_range(args->attrs, "pads", 0));
    const int64_t *pads = weir_attrs_ints(args->attrs, "pads");
    for (int32_t i = 0; i < 2; i++) {
        int64_t extent = args->inputs[0].dims[2 + i], padded = extent + pads[i] + pads[2 + i];
        int64_t stride = weir_attrs_ints(args->attrs, "strides")[i];
        int64_t reach = (kernel[i] - 1) * weir_attrs_ints(args->attrs, "dilations")[i] + 1;
        int64_t room = padded - reach + (round_up ? stride - 1 : 0);
        if (kernel[i] < 1 || extent < 1 || room < 0)
            return weir_fail(WEIR_INVALID,
                             "a window of %" PRId64 " does not fit axis %d, which is %" PRId64
                             " with its padding",
                             reach, 2 + i, padded);
        int64_t count = room / stride + 1;
        if (round_up && (count - 1) * stride >= extent + pads[i]) // it would start in the padding
            count--;
        output->dims[2 + i] = count;
    }
    return NULL;
}

static weir_error *infer_conv(const weir_op_args *args, weir_meta *outputs) {
    const weir_meta *x = &args->inputs[0], *weights = &args->inputs[1];
    WEIR_TRY(weir_need_floats(args));
    if (x->ndim != 4 || weights->ndim != 4)
        return weir_fail(WEIR_INVALID,
                         "it needs an input [N,C,H,W] and weights [O,C/groups,KH,KW]");
    int64_t groups = weir_attrs_int(args->attrs, "groups");
    if (groups < 1 || x->dims[1] % groups != 0 || weights->dims[0] % groups != 0)
        return weir_fail(WEIR_INVALID, "%" PRId64 " groups do not divide the channels", groups);
    if (x->dims[1] / groups != weights->dims[1])
        return weir_fail(WEIR_INVALID,
                         "the input has %" PRId64 " channel%s%s, and the weights take %" PRId64,
                         x->dims[1] / groups, weir_plural(x->dims[1] / groups),
                         groups > 1 ? " a group" : "", weights->dims[1]);
    WEIR_TRY(weir_need_vector(args, 2, "bias", weights->dims[0]));
    outputs[0] = (weir_meta){x->dtype, 4, {x->dims[0], weights->dims[0]}};
    return slide(args, &weights->dims[2], false, outputs);
}

static weir_error *conv_signatures(const weir_op_args *args, const weir_meta *outputs,
                                   weir_signatures *list) {
    (void)outputs;
    WEIR_SIGNATURE(list, WEIR_SPLIT(0), WEIR_SPLIT(0), WEIR_BROADCAST, WEIR_BROADCAST);
    if (weir_attrs_int(args->attrs, "groups") == 1) {
        WEIR_SIGNATURE(list, WEIR_SPLIT(1), WEIR_BROADCAST, WEIR_SPLIT(0), WEIR_SPLIT(0));
        WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_SPLIT(1), WEIR_SPLIT(1), WEIR_PARTIAL);
    }
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_PARTIAL, WEIR_BROADCAST, WEIR_PARTIAL);
    return NULL;
}

static int64_t conv_terms(const weir_meta *x, const weir_meta *weights) {
    (void)x;
    return weir_meta_span(weights, 1, weights->ndim);
}

static weir_error *infer_pool(const weir_op_args *args, weir_meta *outputs) {
    WEIR_TRY(weir_need_floats(args));
    if (args->inputs[0].ndim != 4)
        return weir_fail(WEIR_INVALID, "it needs an input [N,C,H,W]");
    WEIR_TRY(check_range(args->attrs, "kernel", 1));
    const int64_t *kernel = weir_attrs_ints(args->attrs, "kernel");
    outputs[0] = args->inputs[0];
    WEIR_TRY(slide(args, kernel, weir_attrs_int(args->attrs, "ceil_mode"), outputs));
    for (int32_t i = 0; i < 4; i++)
        if (weir_attrs_ints(args->attrs, "pads")[i] >= kernel[i % 2])
            return weir_fail(WEIR_INVALID, "the padding must be smaller than the window");
    return NULL;
}

static weir_error *pool_signatures(const weir_op_args *args, const weir_meta *outputs,
                                   weir_signatures *list) {
    (void)args, (void)outputs;
    return weir_split_except(list, 2, 0);
}

static weir_error *avg_pool_signatures(const weir_op_args *args, const weir_meta *outputs,
                                       weir_signatures *list) {
    WEIR_TRY(pool_signatures(args, outputs, list));
    return weir_signature_add_uniform(list, WEIR_PARTIAL, WEIR_PARTIAL);
}

// A gradient op is sound if the forward op on `inputs` makes a result like its dy.
static weir_error *check_forward(const weir_op_args *args, const weir_meta *inputs, int32_t count,
                                 weir_error *(*infer)(const weir_op_args *, weir_meta *)) {
    weir_meta result;
    for (int32_t i = 0; i < count; i++)
        WEIR_TRY(weir_meta_check(&inputs[i]));
    WEIR_TRY(infer(&(weir_op_args){inputs, count, args->attrs}, &result));
    return weir_need_meta(args, 0, "result's gradient", result);
}

static weir_error *check_groups(const weir_op_args *args, int64_t *groups) {
    *groups = weir_attrs_int(args->attrs, "groups");
    if (*groups < 1 || args->inputs[0].dims[1] % *groups != 0 || *groups > LARGEST_SETTING)
        return weir_fail(WEIR_INVALID, "%" PRId64 " groups do not divide the channels", *groups);
    return NULL;
}

static weir_error *infer_input_grad(const weir_op_args *args, weir_meta *outputs) {
    const weir_meta *dy = &args->inputs[0], *weights = &args->inputs[1];
    const int64_t *size = weir_attrs_ints(args->attrs, "size");
    int64_t groups = 1;
    WEIR_TRY(check_groups(args, &groups));
    outputs[0] = WEIR_META(dy->dtype, dy->dims[0], weights->dims[1] * groups, size[0], size[1]);
    return check_forward(args, (weir_meta[]){outputs[0], *weights}, 2, infer_conv);
}

static weir_error *infer_weight_grad(const weir_op_args *args, weir_meta *outputs) {
    const weir_meta *dy = &args->inputs[0], *x = &args->inputs[1];
    const int64_t *kernel = weir_attrs_ints(args->attrs, "kernel");
    int64_t groups = 1;
    WEIR_TRY(check_groups(args, &groups));
    outputs[0] = WEIR_META(dy->dtype, dy->dims[1], x->dims[1] / groups, kernel[0], kernel[1]);
    return check_forward(args, (weir_meta[]){*x, outputs[0]}, 2, infer_conv);
}

static weir_error *infer_max_pool_grad(const weir_op_args *args, weir_meta *outputs) {
    outputs[0] = args->inputs[1];
    return check_forward(args, outputs, 1, infer_pool);
}

static weir_error *infer_avg_pool_grad(const weir_op_args *args, weir_meta *outputs) {
    const weir_meta *dy = &args->inputs[0];
    const int64_t *size = weir_attrs_ints(args->attrs, "size");
    outputs[0] = WEIR_META(dy->dtype, dy->dims[0], dy->dims[1], size[0], size[1]);
    return check_forward(args, outputs, 1, infer_pool);
}

static weir_error *input_grad_signatures(const weir_op_args *args, const weir_meta *outputs,
                                         weir_signatures *list) {
    (void)outputs;
    WEIR_SIGNATURE(list, WEIR_SPLIT(0), WEIR_SPLIT(0), WEIR_BROADCAST);
    if (weir_attrs_int(args->attrs, "groups") == 1) {
        WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_SPLIT(1), WEIR_SPLIT(0));
        WEIR_SIGNATURE(list, WEIR_SPLIT(1), WEIR_BROADCAST, WEIR_SPLIT(1));
    }
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_PARTIAL, WEIR_BROADCAST);
    return NULL;
}

static weir_error *weight_grad_signatures(const weir_op_args *args, const weir_meta *outputs,
                                          weir_signatures *list) {
    (void)outputs;
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_SPLIT(0), WEIR_SPLIT(0));
    if (weir_attrs_int(args->attrs, "groups") == 1) {
        WEIR_SIGNATURE(list, WEIR_SPLIT(0), WEIR_SPLIT(1), WEIR_BROADCAST);
        WEIR_SIGNATURE(list, WEIR_SPLIT(1), WEIR_BROADCAST, WEIR_SPLIT(1));
    }
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_PARTIAL, WEIR_BROADCAST);
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_BROADCAST, WEIR_PARTIAL);
    return NULL;
}

static int64_t weight_grad_terms(const weir_meta *dy, const weir_meta *x) {
    (void)x;
    return dy->dims[0] * dy->dims[2] * dy->dims[3];
}

// The gradient of an input. Its op takes the forward attributes, and the input's last two extents
// under the name `extents`.
static weir_error *derive_sized(weir_backward *backward, int32_t input, const char *type,
                                const char *extents) {
    if (!backward->wanted[input])
        return NULL;
    weir_meta meta = weir_backward_meta(backward, backward->inputs[input]);
    weir_attr *attrs = NULL;
    int32_t count = backward->node.attrs.count;
    WEIR_ALLOC(backward->scratch, attrs, count + 1);
    memcpy(attrs, backward->node.attrs.at, (size_t)count * sizeof *attrs);
    attrs[count] = (weir_attr)WEIR_INT_LIST(extents, &meta.dims[2], 2);
    bool product = backward->node.inputs.count > 1;
    weir_id inputs[] = {backward->output_grads[0], backward->inputs[product ? 1 - input : 0]};
    weir_node_request request = {type, .inputs = inputs, .input_count = 1 + product,
                                 .attrs = {attrs, count + 1}};
    return weir_backward_add(backward, request, &backward->input_grads[input]);
}

static weir_error *conv_gradient(weir_backward *backward) {
    WEIR_TRY(derive_sized(backward, 0, "conv2d_input_grad", "size"));
    WEIR_TRY(derive_sized(backward, 1, "conv2d_weight_grad", "kernel"));
    if (backward->node.inputs.count > 2 && backward->wanted[2])
        return weir_backward_sum_except(backward, backward->output_grads[0], 1,
                                        &backward->input_grads[2]);
    return NULL;
}

// As a forward op it is a transposed convolution. Its last attribute is `size`.
static weir_error *input_grad_gradient(weir_backward *backward) {
    weir_attrs window = {backward->node.attrs.at, backward->node.attrs.count - 1};
    weir_meta weights = weir_backward_meta(backward, backward->inputs[1]);
    weir_id dx = backward->output_grads[0], *grads = backward->input_grads;
    weir_attrs sized = WEIR_ATTRS(window.at[0], window.at[1], window.at[2], window.at[3],
                                  WEIR_INT_LIST("kernel", &weights.dims[2], 2));
    if (backward->wanted[0])
        WEIR_DERIVE(backward, &grads[0], "conv2d", window, dx, backward->inputs[1]);
    if (backward->wanted[1])
        WEIR_DERIVE(backward, &grads[1], "conv2d_weight_grad", sized, backward->inputs[0], dx);
    return NULL;
}

static weir_error *max_pool_gradient(weir_backward *backward) {
    WEIR_DERIVE(backward, backward->input_grads, "max_pool2d_grad", backward->node.attrs,
                backward->output_grads[0], backward->inputs[0]);
    return NULL;
}

static weir_error *avg_pool_gradient(weir_backward *backward) {
    return derive_sized(backward, 0, "avg_pool2d_grad", "size");
}

// clang-format off
#define WINDOW_ATTRS \
    {WEIR_INTS("strides", 1, 1), false, 2}, \
    {WEIR_INTS("pads", 0, 0, 0, 0), false, 4}, \
    {WEIR_INTS("dilations", 1, 1), false, 2}
#define POOL_ATTRS WEIR_REQUIRED("kernel", WEIR_ATTR_INTS, 2), WINDOW_ATTRS, {WEIR_INT("ceil_mode", 0)}
// clang-format on

static const weir_attr_rule conv_attrs[] = {WINDOW_ATTRS, {WEIR_INT("groups", 1)}};
static const weir_attr_rule max_pool_attrs[] = {POOL_ATTRS};
static const weir_attr_rule avg_pool_attrs[] = {POOL_ATTRS, {WEIR_INT("count_pads", 0)}};
static const weir_attr_rule input_grad_attrs[] = {
    WINDOW_ATTRS, {WEIR_INT("groups", 1)}, WEIR_REQUIRED("size", WEIR_ATTR_INTS, 2)};
static const weir_attr_rule weight_grad_attrs[] = {
    WINDOW_ATTRS, {WEIR_INT("groups", 1)}, WEIR_REQUIRED("kernel", WEIR_ATTR_INTS, 2)};
static const weir_attr_rule avg_pool_grad_attrs[] = {
    POOL_ATTRS, {WEIR_INT("count_pads", 0)}, WEIR_REQUIRED("size", WEIR_ATTR_INTS, 2)};

static const weir_op_example conv_examples[] = {
    {{WEIR_FLOATS(2, 16, 9, 9), WEIR_FLOATS(32, 16, 3, 3), WEIR_FLOATS(32)},
     WEIR_ATTRS(WEIR_INTS("pads", 1, 1, 1, 1))},
    {{WEIR_FLOATS(3, 3, 17, 15), WEIR_FLOATS(10, 3, 7, 7)},
     WEIR_ATTRS(WEIR_INTS("strides", 2, 2), WEIR_INTS("pads", 3, 3, 3, 3))},
    {{WEIR_FLOATS(1, 24, 7, 7), WEIR_FLOATS(20, 24, 1, 1), WEIR_FLOATS(20)},
     WEIR_ATTRS(WEIR_INTS("strides", 2, 2))},
    {{WEIR_FLOATS(2, 16, 8, 8), WEIR_FLOATS(16, 1, 3, 3), WEIR_FLOATS(16)},
     WEIR_ATTRS(WEIR_INT("groups", 16), WEIR_INTS("strides", 2, 2), WEIR_INTS("pads", 0, 0, 1, 1))},
    {{WEIR_FLOATS(2, 6, 9, 8), WEIR_FLOATS(4, 3, 2, 3)},
     WEIR_ATTRS(WEIR_INT("groups", 2), WEIR_INTS("dilations", 2, 1),
                WEIR_INTS("pads", 1, 0, 2, 1))},
    {{WEIR_OF(WEIR_F64, 2, 4, 5, 5), WEIR_OF(WEIR_F64, 4, 4, 3, 3)}},
};

static const weir_op_example max_pool_examples[] = {
    {{WEIR_FLOATS(2, 16, 12, 12)},
     WEIR_ATTRS(WEIR_INTS("kernel", 3, 3), WEIR_INTS("strides", 2, 2),
                WEIR_INTS("pads", 1, 1, 1, 1))},
    {{WEIR_FLOATS(3, 5, 8, 9)},
     WEIR_ATTRS(WEIR_INTS("kernel", 3, 2), WEIR_INTS("strides", 2, 2), WEIR_INT("ceil_mode", 1))},
    {{WEIR_FLOATS(1, 4, 7, 7)},
     WEIR_ATTRS(WEIR_INTS("kernel", 2, 2), WEIR_INTS("dilations", 2, 3))},
};

static const weir_op_example avg_pool_examples[] = {
    {{WEIR_FLOATS(2, 16, 8, 8)}, WEIR_ATTRS(WEIR_INTS("kernel", 2, 2), WEIR_INTS("strides", 2, 2))},
    {{WEIR_FLOATS(3, 5, 7, 6)},
     WEIR_ATTRS(WEIR_INTS("kernel", 3, 3), WEIR_INTS("pads", 1, 1, 0, 1))},
    {{WEIR_FLOATS(2, 4, 8, 8)},
     WEIR_ATTRS(WEIR_INTS("kernel", 3, 3), WEIR_INTS("strides", 2, 2),
                WEIR_INTS("pads", 1, 1, 1, 1), WEIR_INT("ceil_mode", 1),
                WEIR_INT("count_pads", 1))},
};

static const weir_op_example input_grad_examples[] = {
    {{WEIR_FLOATS(2, 32, 9, 9), WEIR_FLOATS(32, 16, 3, 3)},
     WEIR_ATTRS(WEIR_INTS("pads", 1, 1, 1, 1), WEIR_INTS("size", 9, 9))},
    {{WEIR_FLOATS(3, 20, 4, 4), WEIR_FLOATS(20, 24, 1, 1)},
     WEIR_ATTRS(WEIR_INTS("strides", 2, 2), WEIR_INTS("size", 8, 7))},
    {{WEIR_FLOATS(2, 4, 10, 7), WEIR_FLOATS(4, 3, 2, 3)},
     WEIR_ATTRS(WEIR_INT("groups", 2), WEIR_INTS("dilations", 2, 1), WEIR_INTS("pads", 1, 0, 2, 1),
                WEIR_INTS("size", 9, 8))},
};

static const weir_op_example weight_grad_examples[] = {
    {{WEIR_FLOATS(2, 32, 9, 9), WEIR_FLOATS(2, 16, 9, 9)},
     WEIR_ATTRS(WEIR_INTS("pads", 1, 1, 1, 1), WEIR_INTS("kernel", 3, 3))},
    {{WEIR_FLOATS(3, 10, 9, 8), WEIR_FLOATS(3, 3, 17, 15)},
     WEIR_ATTRS(WEIR_INTS("strides", 2, 2), WEIR_INTS("pads", 3, 3, 3, 3),
                WEIR_INTS("kernel", 7, 7))},
    {{WEIR_FLOATS(2, 4, 10, 7), WEIR_FLOATS(2, 6, 9, 8)},
     WEIR_ATTRS(WEIR_INT("groups", 2), WEIR_INTS("dilations", 2, 1), WEIR_INTS("pads", 1, 0, 2, 1),
                WEIR_INTS("kernel", 2, 3))},
};

static const weir_op_example max_pool_grad_examples[] = {
    {{WEIR_FLOATS(2, 16, 6, 6), WEIR_FLOATS(2, 16, 12, 12)},
     WEIR_ATTRS(WEIR_INTS("kernel", 3, 3), WEIR_INTS("strides", 2, 2),
                WEIR_INTS("pads", 1, 1, 1, 1))},
    {{WEIR_FLOATS(3, 5, 4, 5), WEIR_FLOATS(3, 5, 8, 9)},
     WEIR_ATTRS(WEIR_INTS("kernel", 3, 2), WEIR_INTS("strides", 2, 2), WEIR_INT("ceil_mode", 1))},
};

static const weir_op_example avg_pool_grad_examples[] = {
    {{WEIR_FLOATS(2, 16, 4, 4)},
     WEIR_ATTRS(WEIR_INTS("kernel", 2, 2), WEIR_INTS("strides", 2, 2), WEIR_INTS("size", 8, 9))},
    {{WEIR_FLOATS(3, 5, 6, 6)},
     WEIR_ATTRS(WEIR_INTS("kernel", 3, 3), WEIR_INTS("pads", 1, 1, 0, 1), WEIR_INTS("size", 7, 6))},
};

#define CONVOLUTION(op, its_terms)                                                                 \
    WEIR_FAMILY_LINEAR, WEIR_WITH_ATTRS(op##_attrs),                                               \
        .infer = infer_##op, .signatures = op##_signatures, .terms = (its_terms),                  \
        WEIR_WITH_EXAMPLES(op##_examples)

static const weir_op records[] = {
    {"conv2d", "Two-dimensional convolution, with an optional bias.", CONVOLUTION(conv, conv_terms),
     WEIR_TAKES(2, 3), .gradient = conv_gradient},
    {"conv2d_input_grad", "The gradient of a convolution's input, from dy and the weights.",
     CONVOLUTION(input_grad, conv_terms), WEIR_TAKES(2, 2), .gradient = input_grad_gradient},
    {"conv2d_weight_grad", "The gradient of a convolution's weights, from dy and x.",
     CONVOLUTION(weight_grad, weight_grad_terms), WEIR_TAKES(2, 2)},
    {"max_pool2d", "The largest element of each window.", WEIR_FAMILY_REDUCTION, WEIR_TAKES(1, 1),
     WEIR_WITH_ATTRS(max_pool_attrs), .infer = infer_pool, .signatures = pool_signatures,
     .gradient = max_pool_gradient, WEIR_WITH_EXAMPLES(max_pool_examples)},
    {"max_pool2d_grad", "dy, given to the first largest element of each window of x.",
     WEIR_FAMILY_REDUCTION, WEIR_TAKES(2, 2), WEIR_WITH_ATTRS(max_pool_attrs),
     .infer = infer_max_pool_grad, .signatures = pool_signatures,
     WEIR_WITH_EXAMPLES(max_pool_grad_examples)},
    {"avg_pool2d", "The mean of each window.", WEIR_FAMILY_REDUCTION, WEIR_TAKES(1, 1),
     WEIR_WITH_ATTRS(avg_pool_attrs), .infer = infer_pool, .signatures = avg_pool_signatures,
     .gradient = avg_pool_gradient, WEIR_WITH_EXAMPLES(avg_pool_examples)},
    {"avg_pool2d_grad", "dy, shared out over each window.", WEIR_FAMILY_REDUCTION, WEIR_TAKES(1, 1),
     WEIR_WITH_ATTRS(avg_pool_grad_attrs), .infer = infer_avg_pool_grad,
     .signatures = avg_pool_signatures, WEIR_WITH_EXAMPLES(avg_pool_grad_examples)},
};

const weir_op_table weir_window_ops = WEIR_TABLE(records);
