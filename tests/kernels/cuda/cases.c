#include "tests/kernels/cuda/cases.h"

// clang-format off
#define F32(...) {WEIR_F32, WEIR_COUNT_INTS(__VA_ARGS__), {__VA_ARGS__}}
#define OP(op, count, ...) {(op), (count), {0}, WEIR_ATTRS(__VA_ARGS__)}
#define RELU {"relu", 1, {WEIR_CHAINED}}
#define ADD(input) {"add", 2, {WEIR_CHAINED, (input)}}
#define SAME WEIR_INTS("pads", 1, 1, 1, 1)

const kernel_case cuda_cases[] = {
    {"tensor-core sizes", {F32(2, 64, 14, 14), F32(64, 64, 3, 3), F32(64), F32(2, 64, 14, 14)},
     {OP("conv2d", 3, SAME), ADD(3), RELU}},
    {"a deep product", {F32(1, 1024, 7, 7), F32(64, 1024, 1, 1), F32(64), F32(1, 64, 7, 7)},
     {{"conv2d", 3}, ADD(3)}},
    {"depthwise, strided", {F32(2, 24, 15, 14), F32(24, 1, 3, 3), F32(24)},
     {OP("conv2d", 3, SAME, WEIR_INT("groups", 24), WEIR_INTS("strides", 2, 2)), RELU}},
    {"padded after only", {F32(1, 8, 10, 10), F32(8, 8, 3, 3)},
     {OP("conv2d", 2, WEIR_INTS("pads", 0, 0, 1, 1), WEIR_INTS("strides", 2, 2))}},
    {"no channels", {F32(1, 0, 3, 3), F32(4, 0, 2, 2), F32(4)}, {{"conv2d", 3}}},
    {"tensor-core sizes", {F32(64, 256), F32(128, 256), F32(128)}, {{"linear", 3}, RELU}},
    {"runs of unaligned matrices", {F32(3, 1, 2, 5, 7), F32(2, 2, 7, 3), F32(3, 2, 2, 5, 3)}, {{"matmul", 2}, ADD(2)}},
    {"more matrices than a grid is high", {F32(70000, 1, 2), F32(70000, 2, 2)}, {{"matmul", 2}}},

    {"wide", {F32(2, 8, 9, 7)}, {OP("avg_pool2d", 1, WEIR_INTS("kernel", 3, 2), SAME, WEIR_INT("count_pads", 1))}},
    {"wide", {F32(2, 8, 9, 7)}, {OP("max_pool2d", 1, WEIR_INTS("kernel", 2, 3), SAME)}},
    {"over the pixels", {F32(3, 160, 6, 6)}, {OP("reduce_mean", 1, WEIR_INTS("axes", 2, 3))}},
    {"over the channels", {F32(3, 12, 5, 8)}, {OP("reduce_sum", 1, WEIR_INTS("axes", 1))}},
    {"short rows", {F32(300, 4)}, {OP("reduce_sum", 1, WEIR_INTS("axes", 1))}},
    {"long rows", {F32(3, 100001)}, {OP("reduce_mean", 1, WEIR_INTS("axes", 1))}, 1U},
    {"nothing to sum", {F32(3, 0)}, {OP("reduce_sum", 1, WEIR_INTS("axes", 1))}},
    {"short rows", {F32(300, 3)}, {{"softmax", 1}}},
    {"long rows", {F32(3, 5000)}, {{"softmax", 1}}},
    {"many columns", {F32(2, 21, 40)}, {OP("softmax", 1, WEIR_INT("axis", 1))}},

    {"wide", {F32(2, 8, 4, 5), F32(8), F32(8), F32(8), F32(8), F32(2, 8, 4, 5)},
     {{"batch_norm", 5}, ADD(5), RELU}, 1U << 4},
    {"wide, both broadcast", {F32(5, 1, 8), F32(3, 1)}, {{"mul", 2}, {"tanh", 1, {WEIR_CHAINED}}}},
    {"ragged tiles", {F32(3, 45, 70)}, {OP("transpose", 1, WEIR_INTS("perm", 0, 2, 1))}},
    {"whole rows", {F32(2, 5, 3, 8)}, {OP("transpose", 1, WEIR_INTS("perm", 0, 2, 1, 3))}},
    {"aligned", {F32(2, 8, 3, 8)}, {OP("pad", 1, WEIR_INTS("pads", 0, 4, 1, 0, 1, 0, 2, 4), WEIR_REAL("value", -2.5))}},
    {"unaligned", {F32(3, 8)}, {OP("pad", 1, WEIR_INTS("pads", 0, 1, 0, 3))}},
    {"unaligned", {F32(2, 8, 6, 12)},
     {OP("slice", 1, WEIR_INTS("starts", 0, 1, 1, 2), WEIR_INTS("ends", 2, 5, 6, 10), WEIR_INTS("steps", 1, 1, 2, 1))}},
    {"to half", {F32(2, 3, 4, 5)}, {OP("cast", 1, WEIR_TEXT("dtype", "f16"))}, .spread = 100},
    {"to bytes", {F32(300)}, {OP("cast", 1, WEIR_TEXT("dtype", "u8"))}, .spread = 1000},
};
// clang-format on
const int32_t cuda_case_count = WEIR_LENGTH(cuda_cases);
