// The machine's float32 peak: independent multiply-adds in the widest vectors, on every core at
// once. It is built for the build machine's own processor.
#include <omp.h>
#include <stdio.h>

#ifdef __AVX512F__
#define LANES 16
#else
#define LANES 8
#endif
#define CHAINS 12
#define ROUNDS 50000000
#define TRIES 7

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));

static float spin(float start) {
    vector sums[CHAINS], factor = (vector){0} + start, total = {0};
    for (int i = 0; i < CHAINS; i++)
        sums[i] = factor * (float)i;
    for (int round = 0; round < ROUNDS; round++)
#pragma GCC unroll 12
        for (int i = 0; i < CHAINS; i++)
            sums[i] = sums[i] * factor + factor;
    for (int i = 0; i < CHAINS; i++)
        total += sums[i];
    return total[0];
}

int main(void) {
    volatile float start = 0.5F;
    double best = 0, sum = 0;
    for (int try = 0; try < TRIES; try++) {
        double began = omp_get_wtime();
#pragma omp parallel reduction(+ : sum)
        sum += spin(start);
        double rate =
            2e-9 * LANES * CHAINS * ROUNDS * omp_get_max_threads() / (omp_get_wtime() - began);
        best = rate > best ? rate : best;
    }
    printf("%.0f GFLOP/s on %d threads\n", best, omp_get_max_threads());
    return sum > 0 ? 0 : 1;
}
