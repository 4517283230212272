#include "viz/tensor_facts.h"

#include <inttypes.h>

#include "core/job/element.h"
#include "store/tensors.h"

typedef struct {
    weir_trace *trace;
    int32_t graph, rank;
    weir_id value;
    const weir_plan *plan;
} subject;

// Boxing writes the same elements again, so only the pieces as they were made are counted.
static weir_error *merge_stats(const subject *of, weir_arena *arena, int64_t step,
                               weir_stats *stats, int32_t *pieces) {
    weir_step_stats rows = {0};
    *stats = WEIR_EMPTY_STATS;
    *pieces = 0;
    if (weir_trace_has_stats(of->trace))
        WEIR_TRY(weir_trace_stats(of->trace, arena, of->graph, of->value, step, &rows));
    for (int copies_too = 0; copies_too <= 1 && *pieces == 0; copies_too++)
        WEIR_EACH (const weir_recorded_stats, row, rows) {
            weir_task_kind kind = of->plan->tasks.at[row->task].kind;
            bool made = row->read || kind == WEIR_TASK_COMPUTE || kind == WEIR_TASK_INPUT;
            if ((of->rank < 0 || row->rank == of->rank) && (made || copies_too)) {
                weir_stats_merge(stats, &row->stats);
                ++*pieces;
            }
        }
    return NULL;
}

static weir_error *add_point(const subject *of, weir_arena *scratch, int64_t step,
                             weir_history *history) {
    weir_history_point point = {step};
    bool known = false;
    if (history->of_values) {
        weir_stats stats;
        int32_t pieces = 0;
        WEIR_TRY(merge_stats(of, scratch, step, &stats, &pieces));
        point = (weir_history_point){step, stats.min, weir_stats_mean(&stats), stats.max,
                                     weir_stats_non_finite(&stats) > 0};
        known = pieces > 0;
    } else {
        weir_recorded_metas metas = {0};
        WEIR_TRY(weir_trace_metas(of->trace, scratch, of->graph, of->value, step, &metas));
        WEIR_EACH (const weir_recorded_meta, seen, metas)
            if ((of->rank < 0 || seen->rank == of->rank) && weir_meta_known(&seen->meta) &&
                (!known || (seen->rejected && !point.flagged))) {
                point.low = point.middle = point.high = (double)weir_meta_elements(&seen->meta);
                point.flagged = seen->rejected;
                known = true;
            }
    }
    if (known)
        history->points[history->count++] = point;
    return NULL;
}

static weir_error *read_history(const subject *of, int64_t cursor, weir_history *history) {
    const weir_trace_graph *graph = &weir_trace_describe(of->trace)->graphs.at[of->graph];
    // A call that was refused is of the step after those begun.
    int64_t first = graph->first_step, steps = graph->steps_begun - first + 1;
    int32_t count = steps < WEIR_HISTORY_POINTS ? (int32_t)steps : WEIR_HISTORY_POINTS;
    double stride = count > 1 ? (double)(steps - 1) / (count - 1) : 1;
    for (int32_t i = 0; i < count; i++) {
        int64_t step =
            llround((double)(cursor - first) / stride) == i ? cursor : first + llround(i * stride);
        weir_arena scratch = {0};
        weir_error *error = add_point(of, &scratch, step, history);
        weir_arena_free(&scratch);
        WEIR_TRY(error);
    }
    return NULL;
}

weir_error *weir_tensor_facts_read(weir_trace *trace, weir_arena *arena, int32_t graph,
                                   weir_id value, int32_t rank, int64_t step,
                                   weir_tensor_facts *out) {
    subject of = {trace, graph, rank, value};
    *out = (weir_tensor_facts){.history.of_values = weir_trace_has_stats(trace)};
    WEIR_TRY(weir_trace_plan(trace, graph, &of.plan));
    WEIR_TRY(weir_trace_metas(trace, arena, graph, value, step, &out->metas));
    WEIR_TRY(merge_stats(&of, arena, step, &out->stats, &out->pieces));
    WEIR_TRY(read_history(&of, step, &out->history));
    if (out->history.count > 0 || !out->history.of_values)
        return NULL;
    // It was fused away, and has no stats.
    out->history.of_values = false;
    return read_history(&of, step, &out->history);
}

void weir_histogram_of(const weir_array *array, weir_histogram *out) {
    int64_t count = weir_meta_elements(&array->meta);
    *out = (weir_histogram){INFINITY, -INFINITY};
    for (int64_t i = 0; i < count; i++) {
        double x = weir_load_real(array->meta.dtype, array->data, i);
        out->min = isfinite(x) && x < out->min ? x : out->min;
        out->max = isfinite(x) && x > out->max ? x : out->max;
    }
    // In halves, since the whole range may be too wide for a double.
    double half = out->max / 2 - out->min / 2;
    for (int64_t i = 0; i < count; i++) {
        double x = weir_load_real(array->meta.dtype, array->data, i);
        double share = half > 0 ? (x / 2 - out->min / 2) / half : 0.5;
        if (isfinite(x))
            out->bins[(int)fmin(share * WEIR_HISTOGRAM_BINS, WEIR_HISTOGRAM_BINS - 1)]++;
    }
}

static int64_t first_non_finite(const weir_array *array) {
    int64_t count = weir_meta_elements(&array->meta);
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(weir_load_real(array->meta.dtype, array->data, i)))
            return i;
    return 0;
}

static weir_label slice_label(const weir_meta *meta, int64_t matrix) {
    weir_label label = weir_label_printf("%s]", meta->ndim > 1 ? ":,:" : ":");
    for (int32_t axis = meta->ndim - 3; axis >= 0; axis--) {
        label = weir_label_printf("%" PRId64 ",%s", matrix % meta->dims[axis], label.chars);
        matrix /= meta->dims[axis];
    }
    return weir_label_printf("[%s", label.chars);
}

void weir_heat_map_of(const weir_array *array, weir_heat_map *out) {
    const weir_meta *meta = &array->meta;
    int64_t count = weir_meta_elements(meta);
    *out = (weir_heat_map){0};
    if (count == 0)
        return;
    int64_t width = meta->ndim > 1 ? meta->dims[meta->ndim - 1]
                                   : (int64_t)fmin(ceil(sqrt(8.0 * (double)count)), (double)count);
    int64_t size = meta->ndim > 1 ? meta->dims[meta->ndim - 2] * width : count;
    int64_t height = (size + width - 1) / width, matrix = first_non_finite(array) / size;
    out->rows = height < WEIR_HEAT_SIDE ? (int32_t)height : WEIR_HEAT_SIDE;
    out->columns = width < WEIR_HEAT_SIDE ? (int32_t)width : WEIR_HEAT_SIDE;
    out->slice = slice_label(meta, matrix);
    for (int64_t i = 0; i < size; i++) {
        double x = weir_load_real(meta->dtype, array->data, matrix * size + i);
        float *cell = &out->cells[i / width * out->rows / height * out->columns +
                                  i % width * out->columns / width];
        if (!isfinite(x))
            *cell = NAN;
        else if (fabs(x) > fabsf(*cell))
            *cell = (float)fmax(fmin(x, 0x1p127), -0x1p127);
        out->largest = isfinite(x) ? fmax(out->largest, fabs(x)) : out->largest;
    }
}
