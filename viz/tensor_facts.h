// What a trace says of one tensor, and its values reduced to what can be plotted.
#ifndef WEIR_VIZ_TENSOR_FACTS_H
#define WEIR_VIZ_TENSOR_FACTS_H

#include "core/job/array.h"
#include "core/plan/stats.h"
#include "store/trace.h"

enum {
    WEIR_HISTORY_POINTS = 100,
    WEIR_HISTOGRAM_BINS = 48,
    WEIR_HEAT_SIDE = 96,
};

typedef struct {
    int64_t step;
    double low, middle, high;
    bool flagged; // it held a non-finite value; or without stats, a call was refused for it
} weir_history_point;

// The steps that have any record of it: all, or in a long run an even sample and the cursor's.
typedef struct {
    bool of_values; // the minimum, mean and maximum; otherwise all three are the number of elements
    int32_t count;
    weir_history_point points[WEIR_HISTORY_POINTS];
} weir_history;

typedef struct {
    weir_recorded_metas metas;
    weir_stats stats; // merged
    int32_t pieces;   // that went into them, over ranks and micro-batches
    weir_history history;
} weir_tensor_facts;

// `rank` is -1 for all.
WEIR_MUST_USE weir_error *weir_tensor_facts_read(weir_trace *trace, weir_arena *arena,
                                                 int32_t graph, weir_id value, int32_t rank,
                                                 int64_t step, weir_tensor_facts *out);

typedef struct {
    double min, max; // of the finite elements
    int64_t bins[WEIR_HISTOGRAM_BINS];
} weir_histogram;

// One matrix of the last two axes: the first with a non-finite element, or else the first. A cell
// has its element of greatest magnitude, or NaN if any is not finite. A vector is wrapped.
typedef struct {
    int32_t rows, columns;
    double largest;   // finite magnitude
    weir_label slice; // "[0,3,:,:]"
    float cells[WEIR_HEAT_SIDE * WEIR_HEAT_SIDE];
} weir_heat_map;

// The array's data is aligned.
void weir_histogram_of(const weir_array *array, weir_histogram *out);
void weir_heat_map_of(const weir_array *array, weir_heat_map *out);

#endif
