#include "core/plan/stats.h"

#include <float.h>
#include <string.h>

#include "core/job/element.h"
#include "core/job/meta.h"
#include "core/plan/checksum.h"

#define CHUNK 2048
#define LINE 16 // floats in a cache line

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) &&                            \
    !defined(__SANITIZE_THREAD__)
#define VECTORIZED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORIZED
#endif

// Channels-last images are planes [pixels, width], whose rows hold the channels of one pixel. A
// plain tensor is one plane of one channel.
typedef struct {
    int64_t images, pixels, width;
    int64_t chunk_rows, plane_chunks; // a chunk is whole rows of one plane
} planes;

static planes planes_of(const weir_meta *meta, weir_layout layout) {
    planes shape = {1, weir_meta_elements(meta), 1};
    if (layout != WEIR_LAYOUT_PLAIN && shape.pixels > 0)
        shape = (planes){meta->dims[0], weir_meta_span(meta, 2, meta->ndim), meta->dims[1]};
    shape.chunk_rows = shape.width < CHUNK ? CHUNK / shape.width : 1;
    shape.plane_chunks = (shape.pixels + shape.chunk_rows - 1) / shape.chunk_rows;
    return shape;
}

static void add_element(weir_stats *stats, weir_dtype dtype, const char *data, uint32_t seed) {
    uint64_t bits = 0;
    memcpy(&bits, data, weir_dtype_size(dtype));
    stats->checksum = weir_checksum_with(stats->checksum, bits, seed);
    double x = weir_load_real(dtype, data, 0);
    stats->elements++;
    stats->zeros += x == 0;
    stats->nans += isnan(x) != 0;
    stats->positive_infinities += x == INFINITY;
    stats->negative_infinities += x == -INFINITY;
    if (!isfinite(x))
        return;
    stats->min = x < stats->min ? x : stats->min;
    stats->max = x > stats->max ? x : stats->max;
    stats->sum += x;
}

// What of_finite_floats has found so far in each lane of a cache line.
typedef struct {
    float min[LINE], max[LINE], sum[LINE];
    int32_t zeros[LINE];
    uint32_t lower[LINE], upper[LINE];
} lane_stats;

static inline __attribute__((always_inline)) void add_line(lane_stats *lanes, const float *data,
                                                           const uint32_t *seeds, uint32_t base,
                                                           int32_t count) {
#pragma omp simd
    for (int32_t i = 0; i < count; i++) {
        union {
            float real;
            uint32_t bits;
        } x = {data[i]};
        float min = lanes->min[i], max = lanes->max[i];
        lanes->min[i] = x.real < min ? x.real : min;
        lanes->max[i] = x.real > max ? x.real : max;
        lanes->sum[i] += x.real;
        lanes->zeros[i] += x.real == 0;
        uint32_t weight = weir_checksum_weight(base + seeds[i]);
        lanes->lower[i] += x.bits * weight;
        lanes->upper[i] += (x.bits >> 16) * weight;
    }
}

// Right only if its sum is finite, which shows that every element is. A line is too much work for
// the processor to look far enough ahead by itself, so the next chunk is fetched meanwhile.
VECTORIZED static weir_stats of_finite_floats(const float *data, const uint32_t *seeds,
                                              uint32_t base, int32_t count) {
    lane_stats lanes = {0};
    for (int32_t i = 0; i < LINE; i++) {
        lanes.min[i] = INFINITY;
        lanes.max[i] = -INFINITY;
    }
    int32_t done = 0;
    for (; done + LINE <= count; done += LINE) {
        __builtin_prefetch(data + done + CHUNK, 0, 2);
        add_line(&lanes, data + done, seeds + done, base, LINE);
    }
    add_line(&lanes, data + done, seeds + done, base, count - done);
    float min = INFINITY, max = -INFINITY, sum = 0;
    int32_t zeros = 0;
    uint32_t lower = 0, upper = 0;
    for (int32_t i = 0; i < LINE; i++) {
        min = lanes.min[i] < min ? lanes.min[i] : min;
        max = lanes.max[i] > max ? lanes.max[i] : max;
        sum += lanes.sum[i];
        zeros += lanes.zeros[i];
        lower += lanes.lower[i];
        upper += lanes.upper[i];
    }
    return (weir_stats){min,   max,   sum,
                        count, zeros, .checksum = weir_checksum_add(0, lower, upper)};
}

// Mends what of_finite_floats gave for other elements. Attention masks make this a common case.
VECTORIZED static void mend_floats(weir_stats *stats, const float *data, int32_t count) {
    float min = INFINITY, max = -INFINITY;
    double sum = 0;
    int32_t nans = 0, positive = 0, negative = 0;
#pragma omp simd reduction(min : min) reduction(max : max) reduction(+ : sum, nans, positive, negative)
    for (int32_t i = 0; i < count; i++) {
        float x = data[i];
        bool finite = fabsf(x) <= FLT_MAX;
        float low = finite ? x : INFINITY, high = finite ? x : -INFINITY;
        min = low < min ? low : min;
        max = high > max ? high : max;
        sum += finite ? x : 0;
        nans += isnan(x) != 0;
        positive += x == INFINITY;
        negative += x == -INFINITY;
    }
    *stats =
        (weir_stats){min, max, sum, count, stats->zeros, nans, positive, negative, stats->checksum};
}

int64_t weir_stats_chunks(const weir_meta *meta, weir_layout layout) {
    planes shape = planes_of(meta, layout);
    return shape.images * shape.plane_chunks;
}

static void fill_seeds(const planes *shape, uint32_t *seeds) {
    int64_t rows = shape->chunk_rows < shape->pixels ? shape->chunk_rows : shape->pixels;
    for (int64_t lane = 0; lane < shape->width; lane++)
        for (int64_t row = 0; row < rows; row++)
            seeds[row * shape->width + lane] = weir_checksum_seed(lane * shape->pixels + row);
}

weir_stats weir_stats_of_chunks(const weir_meta *meta, weir_layout layout, const void *data,
                                int64_t first, int64_t end) {
    planes shape = planes_of(meta, layout);
    int64_t size = (int64_t)weir_dtype_size(meta->dtype);
    bool tuned = meta->dtype == WEIR_F32 && shape.width <= CHUNK;
    uint32_t seeds[CHUNK];
    if (tuned)
        fill_seeds(&shape, seeds);
    weir_stats total = WEIR_EMPTY_STATS;
    for (int64_t chunk = first; chunk < end; chunk++) {
        int64_t plane = chunk / shape.plane_chunks;
        int64_t pixel = chunk % shape.plane_chunks * shape.chunk_rows;
        int64_t rows =
            shape.pixels - pixel < shape.chunk_rows ? shape.pixels - pixel : shape.chunk_rows;
        const char *start =
            (const char *)data + (plane * shape.pixels + pixel) * shape.width * size;
        uint32_t base = weir_checksum_seed(plane * shape.width * shape.pixels + pixel + 1);
        if (tuned) {
            int32_t count = (int32_t)(rows * shape.width);
            weir_stats part = of_finite_floats((const float *)start, seeds, base, count);
            if (!isfinite(part.sum))
                mend_floats(&part, (const float *)start, count);
            weir_stats_merge(&total, &part);
            continue;
        }
        for (int64_t row = 0; row < rows; row++)
            for (int64_t lane = 0; lane < shape.width; lane++)
                add_element(&total, meta->dtype, start + (row * shape.width + lane) * size,
                            base + weir_checksum_seed(lane * shape.pixels + row));
    }
    return total;
}

weir_stats weir_stats_of(const weir_meta *meta, weir_layout layout, const void *data) {
    return weir_stats_of_chunks(meta, layout, data, 0, weir_stats_chunks(meta, layout));
}

double weir_stats_mean(const weir_stats *stats) {
    int64_t finite = stats->elements - weir_stats_non_finite(stats);
    return finite > 0 ? stats->sum / (double)finite : NAN;
}

void weir_stats_merge(weir_stats *into, const weir_stats *part) {
    into->min = part->min < into->min ? part->min : into->min;
    into->max = part->max > into->max ? part->max : into->max;
    into->sum += part->sum;
    into->elements += part->elements;
    into->zeros += part->zeros;
    into->nans += part->nans;
    into->positive_infinities += part->positive_infinities;
    into->negative_infinities += part->negative_infinities;
    into->checksum = weir_checksum_add(into->checksum, (uint32_t)part->checksum,
                                       (uint32_t)(part->checksum >> 32));
}
