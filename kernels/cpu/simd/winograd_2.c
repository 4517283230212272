// Winograd's F(2x2, 3x3). The interpolation points are 0, infinity and plus and minus 1.
#define TILE 2
#include "kernels/cpu/simd/winograd.h"

CPU_INLINE void patch_to_points(const vector *in, int64_t stride, vector *out) {
    vector d1 = in[stride], d2 = in[2 * stride];
    out[0] = in[0] - d2;
    out[1] = d2 + d1;
    out[2] = d2 - d1;
    out[3] = in[3 * stride] - d1;
}

CPU_INLINE void filter_to_points(const vector *in, int64_t stride, vector *out) {
    vector even = 0.5F * (in[0] + in[2 * stride]);
    out[0] = in[0];
    out[1] = even + 0.5F * in[stride];
    out[2] = even - 0.5F * in[stride];
    out[3] = in[2 * stride];
}

CPU_INLINE void points_to_result(const vector *in, int64_t stride, vector *out) {
    out[0] = in[0] + (in[stride] + in[2 * stride]);
    out[1] = in[3 * stride] + (in[stride] - in[2 * stride]);
}

CPU_INLINE void result_to_points(const vector *in, int64_t stride, vector *out) {
    out[0] = in[0];
    out[1] = in[0] + in[stride];
    out[2] = in[0] - in[stride];
    out[3] = in[stride];
}

CPU_INLINE void points_to_filter(const vector *in, int64_t stride, vector *out) {
    vector even = in[stride] + in[2 * stride];
    out[0] = in[0] + 0.5F * even;
    out[1] = 0.5F * (in[stride] - in[2 * stride]);
    out[2] = in[3 * stride] + 0.5F * even;
}
