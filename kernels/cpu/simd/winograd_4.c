// Winograd's F(4x4, 3x3). The interpolation points are 0, infinity and plus and minus P and Q,
// which lose far less precision than the textbook's 1 and 2.
#define TILE 4
#include "kernels/cpu/simd/winograd.h"

#define P 0.625F
#define Q 1.5F
#define PP (P * P)
#define QQ (Q * Q)
// One over the product of a point's distances from the other finite ones.
#define AT_0 (1 / (PP * QQ))
#define AT_P (1 / (2 * PP * (PP - QQ)))
#define AT_Q (1 / (2 * QQ * (QQ - PP)))

CPU_INLINE void patch_to_points(const vector *in, int64_t stride, vector *out) {
    vector d1 = in[stride], d2 = in[2 * stride], d3 = in[3 * stride], d4 = in[4 * stride];
    vector even_p = d4 - QQ * d2, odd_p = d3 - QQ * d1;
    vector even_q = d4 - PP * d2, odd_q = d3 - PP * d1;
    out[0] = d4 + PP * QQ * in[0] - (PP + QQ) * d2;
    out[1] = even_p + P * odd_p;
    out[2] = even_p - P * odd_p;
    out[3] = even_q + Q * odd_q;
    out[4] = even_q - Q * odd_q;
    out[5] = in[5 * stride] + PP * QQ * d1 - (PP + QQ) * d3;
}

CPU_INLINE void filter_to_points(const vector *in, int64_t stride, vector *out) {
    vector g0 = in[0], g1 = in[stride], g2 = in[2 * stride];
    vector even_p = AT_P * g0 + AT_P * PP * g2, even_q = AT_Q * g0 + AT_Q * QQ * g2;
    out[0] = AT_0 * g0;
    out[1] = even_p + AT_P * P * g1;
    out[2] = even_p - AT_P * P * g1;
    out[3] = even_q + AT_Q * Q * g1;
    out[4] = even_q - AT_Q * Q * g1;
    out[5] = g2;
}

CPU_INLINE void points_to_result(const vector *in, int64_t stride, vector *out) {
    vector even_p = in[stride] + in[2 * stride], odd_p = in[stride] - in[2 * stride];
    vector even_q = in[3 * stride] + in[4 * stride], odd_q = in[3 * stride] - in[4 * stride];
    out[0] = in[0] + even_p + even_q;
    out[1] = P * odd_p + Q * odd_q;
    out[2] = PP * even_p + QQ * even_q;
    out[3] = in[5 * stride] + PP * P * odd_p + QQ * Q * odd_q;
}

CPU_INLINE void result_to_points(const vector *in, int64_t stride, vector *out) {
    vector y0 = in[0], y1 = in[stride], y2 = in[2 * stride], y3 = in[3 * stride];
    vector even_p = y0 + PP * y2, odd_p = y1 + PP * y3;
    vector even_q = y0 + QQ * y2, odd_q = y1 + QQ * y3;
    out[0] = y0;
    out[1] = even_p + P * odd_p;
    out[2] = even_p - P * odd_p;
    out[3] = even_q + Q * odd_q;
    out[4] = even_q - Q * odd_q;
    out[5] = y3;
}

CPU_INLINE void points_to_filter(const vector *in, int64_t stride, vector *out) {
    vector even_p = in[stride] + in[2 * stride], odd_p = in[stride] - in[2 * stride];
    vector even_q = in[3 * stride] + in[4 * stride], odd_q = in[3 * stride] - in[4 * stride];
    out[0] = AT_0 * in[0] + AT_P * even_p + AT_Q * even_q;
    out[1] = AT_P * P * odd_p + AT_Q * Q * odd_q;
    out[2] = in[5 * stride] + AT_P * PP * even_p + AT_Q * QQ * even_q;
}
