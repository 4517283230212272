#include "core/base/hash.h"
#include "tests/kernels/trial.h"
#include "tests/support/test.h"

static int64_t between(weir_random *random, int32_t low, int32_t high) {
    return low + weir_random_below(random, high - low + 1);
}

static bool one_in(weir_random *random, int32_t chances) {
    return weir_random_below(random, chances) == 0;
}

static void draw_list(weir_random *random, int64_t *list, int32_t count, int32_t low,
                      int32_t high) {
    for (int32_t i = 0; i < count; i++)
        list[i] = between(random, low, high);
}

static weir_attrs kept(weir_arena *arena, const char *op, const weir_attr *given, int32_t count) {
    weir_attrs attrs;
    OK(weir_op_complete_attrs(arena, weir_op_find(op), (weir_attrs){given, count}, &attrs));
    return attrs;
}

typedef struct {
    int64_t taps[2], strides[2], dilations[2], pads[4], extents[2];
} window;

static window draw_window(weir_random *random, bool padding_within_window) {
    window drawn;
    draw_list(random, drawn.taps, 2, 1, one_in(random, 4) ? 1 : 4);
    draw_list(random, drawn.strides, 2, 1, one_in(random, 2) ? 1 : 3);
    draw_list(random, drawn.dilations, 2, 1, one_in(random, 4) ? 3 : 1);
    for (int32_t side = 0; side < 4; side++)
        drawn.pads[side] = between(random, 0, (int32_t)drawn.taps[side % 2] / 2);
    if (!padding_within_window && one_in(random, 4))
        draw_list(random, drawn.pads, 4, 0, 5);
    for (int32_t axis = 0; axis < 2; axis++)
        drawn.extents[axis] =
            (drawn.taps[axis] - 1) * drawn.dilations[axis] + between(random, 1, 7);
    return drawn;
}

static void draw_convolution(weir_arena *arena, weir_random *random, kernel_case *out) {
    window at = draw_window(random, false);
    int64_t groups = one_in(random, 2) ? 1 : between(random, 2, 10);
    int64_t channels[2]; // of a group, in and out
    draw_list(random, channels, 2, 1, groups == 1 ? 20 : one_in(random, 2) ? 1 : 8);
    out->inputs[0] = WEIR_META(WEIR_F32, between(random, 1, 2), groups * channels[0], at.extents[0],
                               at.extents[1]);
    out->inputs[1] = WEIR_META(WEIR_F32, groups * channels[1], channels[0], at.taps[0], at.taps[1]);
    bool biased = one_in(random, 2);
    if (biased)
        out->inputs[2] = WEIR_META(WEIR_F32, groups * channels[1]);
    const weir_attr attrs[] = {WEIR_INT_LIST("strides", at.strides, 2),
                               WEIR_INT_LIST("dilations", at.dilations, 2),
                               WEIR_INT_LIST("pads", at.pads, 4), WEIR_INT("groups", groups)};
    out->stages[0] = (case_stage){"conv2d", 2 + biased,
                                  .attrs = kept(arena, "conv2d", attrs, WEIR_LENGTH(attrs))};
}

static void draw_pooling(weir_arena *arena, weir_random *random, kernel_case *out) {
    window at = draw_window(random, true);
    bool average = one_in(random, 2), rounded_up = one_in(random, 2),
         count_pads = one_in(random, 2);
    out->inputs[0] = WEIR_META(WEIR_F32, 2, between(random, 1, 20), at.extents[0], at.extents[1]);
    const weir_attr attrs[] = {
        WEIR_INT_LIST("kernel", at.taps, 2),         WEIR_INT_LIST("strides", at.strides, 2),
        WEIR_INT_LIST("dilations", at.dilations, 2), WEIR_INT_LIST("pads", at.pads, 4),
        WEIR_INT("ceil_mode", rounded_up),           WEIR_INT("count_pads", count_pads)};
    const char *op = average ? "avg_pool2d" : "max_pool2d";
    out->stages[0] =
        (case_stage){op, 1, .attrs = kept(arena, op, attrs, WEIR_LENGTH(attrs) - !average)};
}

// A shape that broadcasts to `whole`, and keeps its last `fixed` axes.
static weir_meta draw_part(weir_random *random, const weir_meta *whole, int32_t fixed) {
    int32_t dropped = one_in(random, 2) ? 0 : (int32_t)between(random, 0, whole->ndim - fixed);
    weir_meta part = {WEIR_F32, whole->ndim - dropped, {0}};
    for (int32_t axis = 0; axis < part.ndim; axis++)
        part.dims[axis] =
            axis < part.ndim - fixed && one_in(random, 3) ? 1 : whole->dims[dropped + axis];
    return part;
}

static void draw_pair(weir_random *random, const char *op, int32_t fixed, kernel_case *out) {
    weir_meta whole = {WEIR_F32, 4, {0}};
    draw_list(random, whole.dims, whole.ndim, 1, 9);
    out->inputs[0] = draw_part(random, &whole, fixed);
    whole.dims[2] = fixed ? whole.dims[3] : whole.dims[2];
    whole.dims[3] = fixed ? between(random, 1, 20) : whole.dims[3];
    out->inputs[1] = draw_part(random, &whole, fixed);
    out->stages[0] = (case_stage){op, 2};
}

kernel_case random_case(weir_arena *arena, uint64_t seed) {
    weir_random random = {seed, 0};
    kernel_case drawn = {weir_arena_printf(arena, "seed %llu", (unsigned long long)seed)};
    REQUIRE(drawn.name);
    switch (seed % 6) {
    case 0: draw_pooling(arena, &random, &drawn); break;
    case 1: draw_pair(&random, "sub", 0, &drawn); break;
    case 2: draw_pair(&random, "matmul", 2, &drawn); break;
    default: draw_convolution(arena, &random, &drawn);
    }
    weir_meta result = spec_of_case(arena, &drawn, WEIR_LAYOUT_PLAIN).outputs->meta;
    case_stage *next = &drawn.stages[1];
    if (one_in(&random, 3)) {
        int32_t input = drawn.stages[0].input_count;
        drawn.inputs[input] = one_in(&random, 2) ? result : draw_part(&random, &result, 0);
        *next++ = (case_stage){"add", 2, {WEIR_CHAINED, input}};
    }
    if (one_in(&random, 3))
        *next = (case_stage){"relu", 1, {WEIR_CHAINED}};
    return drawn;
}
