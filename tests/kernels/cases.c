#include "tests/kernels/cases.h"

// clang-format off
#define F32(...) {WEIR_F32, WEIR_COUNT_INTS(__VA_ARGS__), {__VA_ARGS__}}
#define I64(...) {WEIR_I64, WEIR_COUNT_INTS(__VA_ARGS__), {__VA_ARGS__}}
#define MICRO_PIECE {F32(36, 9, 50), {6, 4, 29}, 3, 0, 2}
#define SCALAR {WEIR_F32, 0, {0}}
#define FIRST(op, count, ...) {(op), (count), {0}, WEIR_ATTRS(__VA_ARGS__)}
#define THEN(op) {(op), 1, {WEIR_CHAINED}}
#define THEN_SET(op, ...) {(op), 1, {WEIR_CHAINED}, WEIR_ATTRS(__VA_ARGS__)}
#define THEN_WITH(op, input) {(op), 2, {WEIR_CHAINED, (input)}}
#define THEN_UNDER(op, input) {(op), 2, {(input), WEIR_CHAINED}}
#define PADS(n) WEIR_INTS("pads", n, n, n, n)
#define STRIDES(n) WEIR_INTS("strides", n, n)
#define DILATIONS(n) WEIR_INTS("dilations", n, n)
#define WINDOW(n) WEIR_INTS("kernel", n, n)
#define GROUPS(n) WEIR_INT("groups", n)
#define CLIP THEN_SET("clip", WEIR_REAL("min", 0), WEIR_REAL("max", 0.75))
#define NORM_INPUTS(c) F32(c), F32(c), F32(c), F32(c)
#define VARIANCE (1U << 4)

const kernel_case shape_cases[] = {
    {"stem", {F32(1, 3, 23, 21), F32(16, 3, 7, 7), F32(16)}, {FIRST("conv2d", 3, STRIDES(2), PADS(3))}},
    {"one channel to five", {F32(2, 1, 9, 9), F32(5, 1, 3, 3)}, {{"conv2d", 2}}},
    {"pointwise", {F32(2, 32, 7, 7), F32(48, 32, 1, 1), F32(48)}, {{"conv2d", 3}}},
    {"pointwise, few channels", {F32(1, 3, 5, 5), F32(2, 3, 1, 1), F32(2)}, {{"conv2d", 3}}},
    {"pointwise, strided", {F32(1, 32, 8, 8), F32(16, 32, 1, 1)}, {FIRST("conv2d", 2, STRIDES(2))}},
    {"pointwise, strided, odd", {F32(2, 19, 7, 9), F32(21, 19, 1, 1)}, {FIRST("conv2d", 2, STRIDES(2))}},
    {"pointwise on one pixel", {F32(3, 24, 1, 1), F32(6, 24, 1, 1), F32(6)}, {{"conv2d", 3}}},
    {"3x3", {F32(2, 32, 13, 10), F32(32, 32, 3, 3), F32(32)}, {FIRST("conv2d", 3, PADS(1))}},
    {"3x3, odd channels", {F32(2, 13, 6, 7), F32(19, 13, 3, 3), F32(19)}, {FIRST("conv2d", 3, PADS(1))}},
    {"uneven padding", {F32(1, 16, 8, 9), F32(8, 16, 3, 2)},
     {FIRST("conv2d", 2, WEIR_INTS("pads", 0, 1, 2, 0), WEIR_INTS("strides", 2, 1))}},
    {"padding wider than the filter", {F32(1, 9, 4, 4), F32(9, 9, 2, 2), F32(9)}, {FIRST("conv2d", 3, PADS(5))}},
    {"widely dilated", {F32(1, 16, 14, 14), F32(12, 16, 3, 3)}, {FIRST("conv2d", 2, DILATIONS(12), PADS(12))}},
    {"depthwise", {F32(2, 32, 9, 9), F32(32, 1, 3, 3), F32(32)}, {FIRST("conv2d", 3, GROUPS(32), PADS(1))}},
    {"depthwise, odd channels", {F32(1, 19, 10, 10), F32(19, 1, 5, 5), F32(19)},
     {FIRST("conv2d", 3, GROUPS(19), PADS(2), STRIDES(2))}},
    {"depthwise with a multiplier", {F32(1, 8, 6, 6), F32(24, 1, 3, 3)}, {FIRST("conv2d", 2, GROUPS(8))}},
    {"groups of whole blocks", {F32(1, 32, 6, 6), F32(64, 16, 3, 3), F32(64)}, {FIRST("conv2d", 3, GROUPS(2))}},
    {"groups of four", {F32(2, 32, 6, 6), F32(32, 4, 3, 3)}, {FIRST("conv2d", 2, GROUPS(8), PADS(1))}},

    {"one row", {F32(1, 200), F32(37, 200), F32(37)}, {{"linear", 3}}},
    {"a vector", {F32(9), F32(4, 9)}, {{"linear", 2}}},
    {"rows in batches", {F32(3, 17, 33), F32(70, 33), F32(70)}, {{"linear", 3}}},
    {"rows of an image", {F32(2, 9, 3, 5), F32(4, 5)}, {{"linear", 2}}},
    {"nothing to sum", {F32(2, 0), F32(3, 0), F32(3)}, {{"linear", 3}}},
    {"a batch against one matrix", {F32(2, 3, 5, 7), F32(1, 7, 9)}, {{"matmul", 2}}},
    {"one matrix against a batch", {F32(5, 7), F32(3, 7, 9)}, {{"matmul", 2}}},
    {"batches broadcast both ways", {F32(2, 1, 5, 7), F32(3, 7, 4)}, {{"matmul", 2}}},
    {"an outer product", {F32(2, 6, 1), F32(2, 1, 5)}, {{"matmul", 2}}},

    {"after a stem", {F32(1, 32, 40, 40)}, {FIRST("max_pool2d", 1, WINDOW(3), STRIDES(2), PADS(1))}},
    {"dilated, rounded up", {F32(2, 11, 9, 8)},
     {FIRST("max_pool2d", 1, WINDOW(3), STRIDES(2), PADS(1), DILATIONS(2), WEIR_INT("ceil_mode", 1))}},
    {"padding left out", {F32(2, 11, 8, 7)},
     {FIRST("avg_pool2d", 1, WINDOW(3), STRIDES(2), PADS(1), WEIR_INT("ceil_mode", 1))}},
    {"padding counted", {F32(2, 19, 8, 7)},
     {FIRST("avg_pool2d", 1, WINDOW(3), STRIDES(2), PADS(1), WEIR_INT("ceil_mode", 1), WEIR_INT("count_pads", 1))}},
    {"over the pixels", {F32(2, 75, 16, 16)}, {FIRST("reduce_mean", 1, WEIR_INTS("axes", -1, -2), WEIR_INT("keep_axes", 1))}},
    {"over the channels", {F32(2, 5, 9, 9)}, {FIRST("reduce_sum", 1, WEIR_INTS("axes", 1))}},
    {"over separate axes", {F32(2, 5, 3, 4)}, {FIRST("reduce_sum", 1, WEIR_INTS("axes", 0, 2, 3))}},
    {"over everything", {F32(30, 70)}, {FIRST("reduce_mean", 1, WEIR_INTS("axes", 0, 1))}},

    {"images", {F32(2, 75, 16, 16), NORM_INPUTS(75)}, {{"batch_norm", 5}}, VARIANCE},
    {"rows", {F32(4, 6), NORM_INPUTS(6)}, {{"batch_norm", 5}}, VARIANCE},
    {"long rows of large values", {F32(40, 1000)}, {{"softmax", 1}}, .spread = 200},
    {"over the channels", {F32(2, 11, 3, 3)}, {FIRST("softmax", 1, WEIR_INT("axis", 1))}},

    {"two images", {F32(2, 19, 31, 33), F32(2, 19, 31, 33)}, {{"add", 2}}},
    {"by channel", {F32(2, 16, 35, 33), F32(16, 1, 1)}, {{"mul", 2}}},
    {"by odd channel", {F32(2, 11, 5, 3), F32(11, 1, 1)}, {{"sub", 2}}},
    {"by image and channel", {F32(2, 11, 1, 1), F32(2, 11, 13, 9)}, {{"sub", 2}}},
    {"by pixel", {F32(2, 11, 5, 3), F32(2, 1, 5, 3)}, {{"div", 2}}, 1U << 1},
    {"by row", {F32(2, 16, 5, 3), F32(16, 5, 1)}, {{"add", 2}}},
    {"by a scalar", {SCALAR, F32(1, 3, 4, 5)}, {{"div", 2}}, 1U << 1},
    {"two scalars", {SCALAR, SCALAR}, {{"mul", 2}}},
    {"eight axes, both broadcast", {F32(2, 1, 3, 1, 2, 1, 5, 1), F32(3, 1, 2, 1, 3, 1, 4)}, {{"sub", 2}}},
    {"nonzero at zero", {F32(2, 5, 7, 7)}, {{"sigmoid", 1}}, .spread = 8},
    {"saturated", {F32(500)}, {{"sigmoid", 1}}, .spread = 200},
    {"near zero", {F32(500)}, {{"tanh", 1}}, .spread = 1e-3},
    {"saturated", {F32(500)}, {{"tanh", 1}}, .spread = 60},
    {"both knees", {F32(1, 5, 9, 9)}, {{"hard_swish", 1}}, .spread = 5},
    {"both knees", {F32(1, 5, 9, 9)}, {{"hard_sigmoid", 1}}, .spread = 5},
    {"a range above zero", {F32(1, 5, 9, 9)}, {FIRST("clip", 1, WEIR_REAL("min", 0.25))}},

    {"whole blocks", {F32(2, 16, 3, 3), F32(2, 32, 3, 3)}, {FIRST("concat", 2, WEIR_INT("axis", 1))}},
    {"parts of blocks", {F32(2, 5, 3, 3), F32(2, 8, 3, 3), F32(2, 1, 3, 3)}, {FIRST("concat", 3, WEIR_INT("axis", -3))}},
    {"side by side", {F32(2, 8, 3, 3), F32(2, 8, 3, 2)}, {FIRST("concat", 2, WEIR_INT("axis", 3))}},
    {"with an empty part", {F32(2, 0), F32(2, 3)}, {FIRST("concat", 2, WEIR_INT("axis", 1))}},
    {"an image", {F32(2, 11, 3, 2)}, {FIRST("reshape", 1, WEIR_INTS("shape", 2, -1))}},
    {"an image", {F32(2, 11, 3, 2)}, {{"identity", 1}}},
    {"heads", {F32(2, 17, 3, 20)}, {FIRST("transpose", 1, WEIR_INTS("perm", 0, 2, 3, 1))}},
    {"axes of one", {F32(1, 5, 1, 3)}, {FIRST("transpose", 1, WEIR_INTS("perm", 3, 0, 1, 2))}},

    {"a piece of a micro-batch", {F32(6, 5, 21)}, {FIRST("dropout", 1, WEIR_REAL("rate", 0.5))},
     .input_share = MICRO_PIECE, .output_share = MICRO_PIECE},
    {"a piece of the rows", {F32(4, 19), I64(30)}, {{"embedding", 2}}, .integers = {0, 10},
     .input_share = {F32(11, 19), {4}}},
    {"a piece of the rows", {F32(30, 19), I64(30)}, {FIRST("embedding_grad", 2, WEIR_INT("rows", 4))},
     .integers = {0, 10}, .output_share = {F32(11, 19), {4}}},
    {"an id past the table", {F32(4, 3), I64(5)}, {{"embedding", 2}}, .integers = {4, 4}, .failure = "the id 4 "},
    {"a negative id", {F32(5, 3), I64(5)}, {FIRST("embedding_grad", 2, WEIR_INT("rows", 4))},
     .integers = {-1, -1}, .failure = "the id -1 "},
    {"large logits", {F32(9, 300), I64(9)}, {{"cross_entropy", 2}}, .spread = 200, .integers = {0, 299}},
    {"a label past the classes", {F32(5, 3), I64(5)}, {{"cross_entropy", 2}}, .integers = {3, 3}, .failure = "the label 3 "},
    {"a label past the classes", {F32(5), F32(5, 3), I64(5)}, {{"cross_entropy_grad", 3}}, .integers = {3, 3},
     .failure = "the label 3 "},
};
const int32_t shape_case_count = WEIR_LENGTH(shape_cases);

#define CONV(c, o) F32(2, c, 7, 6), F32(o, c, 3, 3), F32(o)
#define CONV_STAGE FIRST("conv2d", 3, PADS(1))

const kernel_case fusion_cases[] = {
    {"relu", {CONV(16, 32)}, {CONV_STAGE, THEN("relu")}},
    {"clip", {CONV(3, 13)}, {CONV_STAGE, CLIP}},
    {"residual", {CONV(16, 16), F32(2, 16, 7, 6)}, {CONV_STAGE, THEN_WITH("add", 3)}},
    {"residual, relu", {CONV(11, 19), F32(2, 19, 7, 6)}, {CONV_STAGE, THEN_UNDER("add", 3), THEN("relu")}},
    {"pointwise, residual, relu", {F32(1, 16, 28, 28), F32(48, 16, 1, 1), F32(48), F32(1, 48, 28, 28)},
     {{"conv2d", 3}, THEN_WITH("add", 3), THEN("relu")}},
    {"pointwise, relu", {F32(1, 16, 28, 28), F32(48, 16, 1, 1), F32(48)}, {{"conv2d", 3}, THEN("relu")}},
    {"depthwise, clip", {F32(1, 20, 9, 9), F32(20, 1, 3, 3), F32(20)}, {FIRST("conv2d", 3, GROUPS(20), PADS(1)), CLIP}},
    {"dilated, residual, relu", {F32(1, 16, 14, 14), F32(12, 16, 3, 3), F32(1, 12, 14, 14)},
     {FIRST("conv2d", 2, DILATIONS(12), PADS(12)), THEN_WITH("add", 2), THEN("relu")}},
    {"dilated, relu", {F32(1, 16, 14, 14), F32(12, 16, 3, 3)},
     {FIRST("conv2d", 2, DILATIONS(12), PADS(12)), THEN("relu")}},
    {"relu, residual", {CONV(8, 8), F32(2, 8, 7, 6)}, {CONV_STAGE, THEN("relu"), THEN_WITH("add", 3)}},
    {"its own input as residual", {CONV(16, 16)}, {CONV_STAGE, THEN_WITH("add", 0), THEN("relu")}},
    {"its own thin input as residual", {CONV(3, 3)}, {CONV_STAGE, THEN_WITH("add", 0)}},
    {"residual read twice", {CONV(8, 8), F32(2, 8, 7, 6)}, {CONV_STAGE, THEN_WITH("add", 3), THEN_WITH("mul", 3)}},
    {"doubled", {CONV(8, 8)}, {CONV_STAGE, THEN_WITH("add", WEIR_CHAINED)}},
    {"separate bias, residual, relu", {F32(2, 8, 7, 6), F32(16, 8, 1, 1), F32(16, 1, 1), F32(2, 16, 7, 6)},
     {{"conv2d", 2}, THEN_WITH("add", 2), THEN_WITH("add", 3), THEN("relu")}},
    {"scaled by odd channel, sigmoid", {CONV(8, 11), F32(1, 11, 1, 1)}, {CONV_STAGE, THEN_WITH("mul", 3), THEN("sigmoid")}},
    {"subtracted from a scalar", {CONV(8, 11), SCALAR}, {CONV_STAGE, THEN_UNDER("sub", 3), THEN("hard_swish")}},

    {"relu", {F32(5, 20), F32(9, 20), F32(9)}, {{"linear", 3}, THEN("relu")}},
    {"residual, clip", {F32(2, 5, 20), F32(9, 20), F32(9), F32(2, 5, 9)}, {{"linear", 3}, THEN_WITH("add", 3), CLIP}},
    {"bias, tanh", {F32(5, 20), F32(20, 9), F32(9)}, {{"matmul", 2}, THEN_WITH("add", 2), THEN("tanh")}},
    {"residual", {F32(3, 5, 20), F32(3, 20, 9), F32(3, 5, 9)}, {{"matmul", 2}, THEN_WITH("add", 2)}},

    {"residual, relu", {F32(2, 11, 4, 4), NORM_INPUTS(11), F32(2, 11, 4, 4)},
     {{"batch_norm", 5}, THEN_WITH("add", 5), THEN("relu")}, VARIANCE},
    {"its own input", {F32(2, 8, 4, 4), NORM_INPUTS(8)}, {{"batch_norm", 5}, THEN_WITH("mul", 0)}, VARIANCE},
    {"relu", {F32(2, 11, 6, 6)}, {FIRST("max_pool2d", 1, WINDOW(2)), THEN("relu")}},
    {"by odd channel", {F32(2, 11, 6, 6), F32(11, 1, 1)}, {FIRST("avg_pool2d", 1, WINDOW(2)), THEN_WITH("mul", 1)}},
    {"relu", {F32(2, 11, 5, 5), F32(2, 11, 5, 5)}, {{"add", 2}, THEN("relu")}},
    {"times its input", {F32(2, 11, 40, 41)}, {{"sigmoid", 1}, THEN_WITH("mul", 0)}},
    {"a long chain", {F32(7, 300), F32(300), F32(7, 1), F32(7, 300)},
     {{"mul", 2}, THEN_WITH("add", 2), THEN_SET("leaky_relu", WEIR_REAL("slope", 0.2)),
      THEN_UNDER("sub", 3), THEN_WITH("div", 1)}, 1U << 1},
};
const int32_t fusion_case_count = WEIR_LENGTH(fusion_cases);
// clang-format on
