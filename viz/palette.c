#include "viz/palette.h"

static const weir_palette light_palette = {
    .ground = 0xffffff,
    .card = 0xffffff,
    .text = 0x26262b,
    .dim_text = 0x606069,
    .wire = 0x8d8d97,
    .accent = 0x1c71d8,
    .alarm = 0xc01c28,
    .tint = 0.19,
    .looks =
        {
            [WEIR_LOOK_PORT] = 0x77767b,
            [WEIR_LOOK_VARIABLE] = 0x986a44,
            [WEIR_LOOK_LINEAR] = 0x3584e4,
            [WEIR_LOOK_ACTIVATION] = 0xed7b1c,
            [WEIR_LOOK_ARITHMETIC] = 0xd9a400,
            [WEIR_LOOK_NORMALIZATION] = 0x2ea868,
            [WEIR_LOOK_REDUCTION] = 0x1a9db4,
            [WEIR_LOOK_MOVEMENT] = 0x6f8396,
            [WEIR_LOOK_OPAQUE] = 0x77767b,
            [WEIR_LOOK_CALLER] = 0x3d3846,
            [WEIR_LOOK_RELAYOUT] = 0x6f8396,
            [WEIR_LOOK_BOXING] = 0x9141ac,
        },
    .states =
        {
            [WEIR_STATE_PENDING] = 0x9a9aa2,
            [WEIR_STATE_READY] = 0x1c71d8,
            [WEIR_STATE_BLOCKED] = 0xb36b00,
            [WEIR_STATE_RUNNING] = 0x1c71d8,
            [WEIR_STATE_DONE] = 0x1b8553,
        },
};

static const weir_palette dark_palette = {
    .ground = 0x1e1e1e,
    .card = 0x2d2d30,
    .text = 0xf4f4f6,
    .dim_text = 0xb4b4bc,
    .wire = 0x808089,
    .accent = 0x78aeed,
    .alarm = 0xff7b63,
    .tint = 0.26,
    .looks =
        {
            [WEIR_LOOK_PORT] = 0x9a9996,
            [WEIR_LOOK_VARIABLE] = 0xcdab8f,
            [WEIR_LOOK_LINEAR] = 0x5a9ff0,
            [WEIR_LOOK_ACTIVATION] = 0xf5973f,
            [WEIR_LOOK_ARITHMETIC] = 0xe5c22e,
            [WEIR_LOOK_NORMALIZATION] = 0x46c481,
            [WEIR_LOOK_REDUCTION] = 0x3cbcd2,
            [WEIR_LOOK_MOVEMENT] = 0x8fa3b8,
            [WEIR_LOOK_OPAQUE] = 0x9a9996,
            [WEIR_LOOK_CALLER] = 0xdeddda,
            [WEIR_LOOK_RELAYOUT] = 0x8fa3b8,
            [WEIR_LOOK_BOXING] = 0xcb7fdb,
        },
    .states =
        {
            [WEIR_STATE_PENDING] = 0x85858d,
            [WEIR_STATE_READY] = 0x78aeed,
            [WEIR_STATE_BLOCKED] = 0xf8c045,
            [WEIR_STATE_RUNNING] = 0x78aeed,
            [WEIR_STATE_DONE] = 0x72dc9a,
        },
};

const weir_palette *weir_palette_of(bool dark) {
    return dark ? &dark_palette : &light_palette;
}

weir_colour weir_mix(weir_colour from, weir_colour to, double share) {
    weir_colour mixed = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        double a = (from >> shift) & 0xff, b = (to >> shift) & 0xff;
        mixed |= (weir_colour)lround(a + (b - a) * share) << shift;
    }
    return mixed;
}
