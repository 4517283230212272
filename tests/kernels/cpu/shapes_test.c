// Shapes that reach the edges of the cpu backend's tiles, blocks and threads' shares, against the
// reference backend, with each instruction set that the processor has.
#include <stdio.h>
#include <stdlib.h>

#include "core/base/hash.h"
#include "core/job/element.h"
#include "tests/kernels/notation.h"
#include "tests/kernels/trial.h"
#include "tests/support/test.h"

// clang-format off
#define SIZE(height, width) WEIR_INTS("size", height, width)
#define INPUT_GRAD(...) FIRST("conv2d_input_grad", 2, __VA_ARGS__)
#define WEIGHT_GRAD(...) FIRST("conv2d_weight_grad", 2, __VA_ARGS__)
#define GATE(input) THEN_WITH("relu_grad", input)
#define UNEVEN WEIR_INTS("pads", 0, 3, 2, 1)

// These run in code that is compiled for each instruction set.
static const kernel_case products[] = {
    {"blocks both ways", {F32(13, 530), F32(150, 530), F32(150), F32(13, 150)},
     {{"linear", 3}, THEN_WITH("add", 3), THEN("relu")}},
    {"more rows than stay in the cache", {F32(1300, 90), F32(9, 90)}, {{"linear", 2}, THEN("gelu")}},
    {"blocks both ways, gated", {F32(11, 300), F32(300, 230), F32(230), F32(11, 230)},
     {{"matmul", 2}, THEN_WITH("add", 2), GATE(3)}},
    {"three vectors, clipped", {F32(8, 9), F32(48, 9)}, {{"linear", 2}, CLIP}},
    {"the gate's gradient", {F32(7, 9), F32(9, 20), F32(7, 20)}, {{"matmul", 2}, THEN_UNDER("relu_grad", 2)}},
    {"a long sum, shared out", {F32(2, 1100, 13), F32(2, 1100, 35), F32(13, 35)},
     {{"linear_weight_grad", 2}, THEN_WITH("add", 2)}},
    {"many packed rows", {F32(40, 215), F32(40, 70)}, {{"linear_weight_grad", 2}}},
    {"heads", {F32(2, 3, 33, 48), F32(2, 3, 70, 48), F32(33, 70)},
     {{"matmul_nt", 2}, THEN_SET("scale", WEIR_REAL("factor", 0.25)), THEN_WITH("add", 2)}},
    {"heads, broadcast", {F32(2, 1, 50, 33), F32(5, 50, 40)}, {{"matmul_tn", 2}}},

    {"pointwise, residual, gate", {F32(2, 40, 5, 7), F32(40, 70, 1, 1), F32(2, 70, 5, 7), F32(2, 70, 5, 7)},
     {INPUT_GRAD(SIZE(5, 7)), THEN_UNDER("add", 2), GATE(3)}},
    {"pointwise, strided, residual", {F32(2, 9, 14, 11), F32(9, 37, 1, 1), F32(2, 37, 28, 21)},
     {INPUT_GRAD(SIZE(28, 21), STRIDES(2)), THEN_WITH("add", 2)}},
    {"pointwise, strided", {F32(2, 19, 4, 5), F32(2, 37, 8, 9)}, {WEIGHT_GRAD(WINDOW(1), STRIDES(2))}},

    {"Winograd, blocks both ways", {F32(2, 70, 5, 5), F32(67, 70, 3, 3), F32(67), F32(2, 67, 5, 5)},
     {FIRST("conv2d", 3, PADS(1)), THEN_WITH("add", 3), THEN("relu")}},
    {"Winograd, unevenly padded", {F32(2, 33, 5, 3), F32(32, 33, 3, 3)}, {FIRST("conv2d", 2, UNEVEN)}},
    {"Winograd, blocks both ways", {F32(2, 70, 5, 5), F32(70, 67, 3, 3), F32(2, 67, 5, 5)},
     {INPUT_GRAD(SIZE(5, 5), PADS(1)), GATE(2)}},
    {"Winograd, unevenly padded", {F32(2, 33, 5, 5), F32(33, 32, 3, 3)}, {INPUT_GRAD(SIZE(5, 3), UNEVEN)}},
    {"Winograd, blocks both ways", {F32(2, 70, 5, 5), F32(2, 67, 5, 5)}, {WEIGHT_GRAD(WINDOW(3), PADS(1))}},
    {"Winograd, unevenly padded", {F32(2, 33, 5, 5), F32(2, 32, 5, 3)}, {WEIGHT_GRAD(WINDOW(3), UNEVEN)}},

    {"Winograd, large tiles", {F32(4, 33, 7, 7), F32(35, 33, 3, 3), F32(35), F32(4, 35, 7, 7)},
     {FIRST("conv2d", 3, PADS(1)), THEN_WITH("add", 3), THEN("relu")}},
    {"Winograd, large tiles", {F32(4, 33, 7, 9), F32(33, 35, 3, 3)}, {INPUT_GRAD(SIZE(7, 7), UNEVEN)}},
    {"Winograd, large tiles", {F32(4, 33, 7, 7), F32(4, 35, 7, 5)}, {WEIGHT_GRAD(WINDOW(3), UNEVEN)}},

    {"gathered", {F32(2, 19, 5, 4), F32(131, 19, 3, 3), F32(131), F32(2, 131, 3, 2)},
     {FIRST("conv2d", 3, PADS(1), STRIDES(2)), THEN_WITH("add", 3), THEN("relu")}},
    {"gathered, dilated", {F32(1, 17, 8, 7), F32(128, 17, 4, 5)}, {FIRST("conv2d", 2, UNEVEN, DILATIONS(2)), THEN("gelu")}},

    {"unfolded, blocks both ways", {F32(1, 140, 2, 3), F32(140, 70, 3, 3), F32(1, 70, 4, 5)},
     {INPUT_GRAD(SIZE(4, 5), PADS(1), STRIDES(2)), GATE(2)}},
    {"unfolded, blocks both ways", {F32(1, 270, 2, 3), F32(1, 37, 4, 5)}, {WEIGHT_GRAD(WINDOW(3), PADS(1), STRIDES(2))}},
};

#define IMAGES F32(3, 75, 15, 16)
#define SUMS {WEIR_F64, 2, {3, 75}}
#define ROWS F32(3, 70, 300)

static const kernel_case others[] = {
    {"Winograd, large tiles, kept in blocks", {F32(1, 65, 7, 61), F32(65, 65, 3, 3)}, {FIRST("conv2d", 2, PADS(1))}},
    {"Winograd, several chunks", {F32(1, 32, 5, 200), F32(32, 32, 3, 3)}, {FIRST("conv2d", 2, PADS(1))}},
    {"Winograd, several chunks", {F32(1, 32, 5, 300), F32(1, 32, 5, 300)}, {WEIGHT_GRAD(WINDOW(3), PADS(1))}},
    {"gathered, an image at a time", {F32(2, 64, 1, 2), F32(128, 64, 8, 8), F32(2, 128, 12, 11)},
     {FIRST("conv2d", 2, WEIR_INTS("pads", 9, 8, 9, 8)), THEN_WITH("add", 2)}},
    {"unfolded, several chunks", {F32(2, 32, 21, 17), F32(2, 3, 41, 33)}, {WEIGHT_GRAD(WINDOW(7), PADS(3), STRIDES(2))}},
    {"unfolded, dilated", {F32(2, 33, 7, 8), F32(2, 5, 9, 8)}, {WEIGHT_GRAD(WINDOW(3), UNEVEN, DILATIONS(2))}},
    {"unfolded, dilated, in bands", {F32(2, 5, 14, 67), F32(5, 33, 3, 2)},
     {INPUT_GRAD(SIZE(29, 200), PADS(2), DILATIONS(3), WEIR_INTS("strides", 2, 3))}},
    {"strided, gated", {F32(2, 16, 5, 4), F32(16, 19, 3, 3), F32(2, 19, 10, 7)},
     {INPUT_GRAD(SIZE(10, 7), PADS(1), STRIDES(2)), GATE(2)}},
    {"stem", {F32(2, 16, 12, 11), F32(2, 3, 23, 21)}, {WEIGHT_GRAD(WINDOW(7), PADS(3), STRIDES(2))}},
    {"depthwise", {F32(2, 20, 5, 5), F32(20, 1, 3, 3)}, {INPUT_GRAD(SIZE(9, 10), PADS(1), STRIDES(2), GROUPS(20))}},
    {"depthwise", {F32(2, 20, 5, 5), F32(2, 20, 9, 10)}, {WEIGHT_GRAD(WINDOW(3), PADS(1), STRIDES(2), GROUPS(20))}},

    {"shared out", {IMAGES}, {{"channel_sums", 1}}},
    {"residual, relu", {IMAGES, SUMS, F32(75), F32(75), IMAGES},
     {{"batch_norm_train", 4}, THEN_WITH("add", 4), THEN("relu")}, .derived = {"channel_sums", 1, 0}},
    {"shared out", {IMAGES, IMAGES, SUMS}, {{"batch_norm_sums", 3}}, .derived = {"channel_sums", 2, 1}},
    {"shared out", {IMAGES, IMAGES, SUMS, F32(75), F32(75), F32(75)}, {{"batch_norm_grad", 6}},
     .derived = {"channel_sums", 2, 1}},
    {"far from zero", {IMAGES, SUMS, F32(75), F32(75)}, {FIRST("batch_norm_train", 4, WEIR_REAL("epsilon", 0))},
     1U << 0, 1e-3, .derived = {"channel_sums", 1, 0}},
    {"far from zero", {ROWS, F32(300), F32(300)}, {FIRST("layer_norm", 3, WEIR_REAL("epsilon", 0))}, 1U << 0, 1e-3},
    {"a convolution's bias", {IMAGES}, {FIRST("reduce_sum", 1, WEIR_INTS("axes", 0, 2, 3))}},
    {"a linear layer's bias", {F32(3, 100, 170)}, {FIRST("reduce_sum", 1, WEIR_INTS("axes", 0, 1))}},
    {"over the batch", {IMAGES}, {FIRST("reduce_mean", 1, WEIR_INTS("axes", 0))}},
    {"shared out", {IMAGES}, {{"sum_squares", 1}}},

    {"bands, gated", {F32(2, 20, 21, 16), F32(2, 20, 41, 32)},
     {FIRST("max_pool2d_grad", 2, WINDOW(3), STRIDES(2), PADS(1)), GATE(1)}},
    {"strips, dilated", {F32(1, 140, 9, 3), F32(1, 140, 20, 7)},
     {FIRST("max_pool2d_grad", 2, WINDOW(3), STRIDES(2), PADS(1), DILATIONS(2))}},
    {"bands", {F32(2, 20, 21, 17), F32(2, 20, 41, 32)},
     {FIRST("avg_pool2d_grad", 1, WINDOW(3), STRIDES(2), PADS(1), SIZE(41, 32), WEIR_INT("ceil_mode", 1)), GATE(1)}},
    {"a mean's gradient", {F32(3, 75, 1, 1), IMAGES},
     {FIRST("expand", 1, WEIR_INTS("shape", 3, 75, 15, 16)), THEN_SET("scale", WEIR_REAL("factor", 0.5)), GATE(1)}},

    {"shared out", {ROWS, F32(300), F32(300)}, {{"layer_norm", 3}}},
    {"shared out", {ROWS, ROWS, F32(300)}, {{"layer_norm_grad", 3}}},
    {"scaled", {ROWS, ROWS}, {{"softmax_grad", 2}, THEN_SET("scale", WEIR_REAL("factor", 0.5))}},
    {"shared out", {ROWS, I64(3, 70)}, {{"cross_entropy", 2}}, .spread = 20, .integers = {-9, 299}},
    {"shared out", {F32(3, 70), ROWS, I64(3, 70)}, {{"cross_entropy_grad", 3}}, .spread = 5, .integers = {-9, 299}},
    {"plus positions", {F32(40, 300), I64(3, 70), F32(70, 300)}, {{"embedding", 2}, THEN_WITH("add", 2)},
     .integers = {0, 39}},
    {"shared out", {ROWS, I64(3, 70)}, {FIRST("embedding_grad", 2, WEIR_INT("rows", 40))}, .integers = {0, 39}},
    {"residual", {ROWS, ROWS}, {FIRST("dropout", 1, WEIR_REAL("rate", 0.3), WEIR_INT("seed", 5)), THEN_WITH("add", 1)}},
    {"a mask", {{WEIR_BOOL, 2, {70, 300}}, SCALAR, ROWS}, {{"where", 3}, THEN("exp")}},
    {"by row", {{WEIR_BOOL, 4, {3, 75, 15, 1}}, IMAGES, IMAGES}, {{"where", 3}}},
    {"shared out", {ROWS}, {{"is_nan", 1}}},
    {"from either end", {ROWS, I64(5, 9)}, {FIRST("gather", 2, WEIR_INT("axis", -2))}, .integers = {-70, 69}},
    {"single elements", {ROWS, I64(200)}, {FIRST("gather", 2, WEIR_INT("axis", 2))}, .integers = {-300, 299}},
    {"shared out", {F32(2, 70, 300), I64(70)}, {FIRST("gather_grad", 2, WEIR_INT("axis", 1), WEIR_INTS("shape", 2, 11, 300))},
     .integers = {-11, 10}},
    {"far into both tails", {F32(999), F32(999)}, {{"gelu_grad", 2}}, .spread = 20},

    {"heads", {F32(3, 70, 6, 50)}, {FIRST("transpose", 1, WEIR_INTS("perm", 0, 2, 1, 3))}},
    {"a third", {F32(3, 170, 300)},
     {FIRST("slice", 1, WEIR_INTS("starts", 0, 0, 100), WEIR_INTS("ends", 3, 170, 200), WEIR_INTS("steps", 1, 1, 1))}},
    {"shared out", {ROWS}, {FIRST("reshape", 1, WEIR_INTS("shape", -1))}},
};
// clang-format on

static void try_all(int32_t threads, const kernel_case *cases, int32_t count) {
    test_rig rig;
    REQUIRE(rig_open("cpu", threads, &rig));
    for (int32_t i = 0; i < count; i++)
        if (!try_case(&rig, &cases[i]))
            rig_fail(&rig, "it is declined");
    printf("%d cases on %s\n", count, rig.device->description);
    rig_close(&rig);
}

// oneDNN reads the limit once, and each test has a process of its own.
START_TEST(products_are_right_with_each_instruction_set) {
    static const char *const limits[] = {"ALL", "ALL", "AVX2", "SSE41"};
    setenv("DNNL_MAX_CPU_ISA", limits[_i], 1);
    try_all(_i == 0 ? 1 : 3, products, WEIR_LENGTH(products));
}

START_TEST(large_tensors_are_shared_out_rightly) {
    try_all(3, others, WEIR_LENGTH(others));
}

#define RANDOM_CONVOLUTIONS 27

static int64_t between(weir_random *random, int32_t low, int32_t high) {
    return low + weir_random_below(random, high - low + 1);
}

// With enough channels for Weir's own methods, a third of them 1x1 and a third Winograd's.
static void try_random_convolution(test_rig *rig, uint64_t seed) {
    weir_random random = {seed};
    bool pointwise = seed / 3 % 3 == 0, winograd = seed / 3 % 3 == 1;
    int64_t batch = between(&random, 2, 3);
    weir_meta x = WEIR_META(WEIR_F32, batch, between(&random, 32, 36), 0, 0);
    weir_meta y = WEIR_META(WEIR_F32, batch, between(&random, 32, 36), 0, 0);
    weir_meta weights = WEIR_META(WEIR_F32, y.dims[1], x.dims[1], 0, 0);
    int64_t strides[2], dilations[2], pads[4];
    for (int32_t axis = 0; axis < 2; axis++) {
        int64_t taps = pointwise ? 1 : winograd ? 3 : between(&random, 1, 3);
        strides[axis] = winograd ? 1 : between(&random, 1, 3);
        dilations[axis] = winograd ? 1 : between(&random, 1, 2);
        pads[axis] = pointwise ? 0 : between(&random, 0, 3);
        pads[2 + axis] = pointwise ? 0 : between(&random, 0, 1);
        weights.dims[2 + axis] = taps;
        x.dims[2 + axis] = between(&random, 5, 8);
        int64_t room =
            x.dims[2 + axis] + pads[axis] + pads[2 + axis] - (taps - 1) * dilations[axis];
        y.dims[2 + axis] = (room - 1) / strides[axis] + 1;
    }
    const weir_attr window[] = {
        WEIR_INT_LIST("size", x.dims + 2, 2), WEIR_INT_LIST("strides", strides, 2),
        WEIR_INT_LIST("dilations", dilations, 2), WEIR_INT_LIST("pads", pads, 4),
        WEIR_INT_LIST("kernel", weights.dims + 2, 2)};
    weir_label name = weir_label_printf("seed %d", (int)seed);
    const kernel_case directions[] = {
        {name.chars, {x, weights}, {{"conv2d", 2, .attrs = {window + 1, 3}}}},
        {name.chars, {y, weights}, {{"conv2d_input_grad", 2, .attrs = {window, 4}}}},
        {name.chars, {y, x}, {{"conv2d_weight_grad", 2, .attrs = {window + 1, 4}}}},
    };
    REQUIRE(try_case(rig, &directions[seed % 3]));
}

START_TEST(random_convolutions_are_right_on_many_threads) {
    test_rig rig;
    REQUIRE(rig_open("cpu", 7, &rig));
    for (uint64_t seed = 0; seed < RANDOM_CONVOLUTIONS; seed++)
        try_random_convolution(&rig, seed);
    rig_close(&rig);
}

static void *seeded_values(const weir_meta *meta, uint64_t seed) {
    void *data = weir_arena_alloc(test_arena(), weir_meta_bytes(meta), 1);
    REQUIRE(data);
    weir_fill_random(meta, data, seed);
    return data;
}

// The later launches use whatever the kernel has kept of its variable.
static void expect_same_bits(test_rig *rig, const kernel_case *which) {
    weir_kernel_spec spec = spec_of_case(test_arena(), which, WEIR_LAYOUT_CHANNELS_LAST);
    void *inputs[CASE_INPUTS];
    for (int32_t i = 0; i < spec.input_count; i++)
        inputs[i] = seeded_values(&spec.inputs[i].meta, (uint64_t)i);
    spec.inputs[spec.stages->input_count - 1].variable =
        strstr(which->stages->op, "weight") == NULL;
    OK(rig->backend->select(rig->device, &spec, &(weir_kernel_choice){false, -1, 0}));
    loaded_kernel loaded = rig_load(rig, &spec, -1);
    const void *first = rig_launch(test_arena(), &loaded, inputs, 1);
    for (int32_t again = 0; again < 3; again++)
        if (memcmp(rig_launch(test_arena(), &loaded, inputs, 1), first,
                   weir_meta_bytes(&spec.outputs->meta)) != 0)
            rig_fail(rig, "%s, %s, gives other bits in a later launch", which->stages->op,
                     which->name);
    rig_unload(&loaded);
}

// Left out are the cases whose inputs cannot be arbitrary.
START_TEST(every_launch_gives_the_same_bits) {
    test_rig rig;
    REQUIRE(rig_open("cpu", 4, &rig));
    for (int32_t i = 0; i < WEIR_LENGTH(products); i++)
        expect_same_bits(&rig, &products[i]);
    for (int32_t i = 0; i < WEIR_LENGTH(others); i++)
        if (others[i].integers[1] == 0 && !others[i].derived.op)
            expect_same_bits(&rig, &others[i]);
    rig_close(&rig);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, random_convolutions_are_right_on_many_threads);
    tcase_add_test(tests, every_launch_gives_the_same_bits);
    tcase_add_loop_test(tests, products_are_right_with_each_instruction_set, 0, 4);
    tcase_add_test(tests, large_tensors_are_shared_out_rightly);
}
