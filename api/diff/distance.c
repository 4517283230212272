// How far apart two tensors are, and how far rounding alone can take them.
#include <float.h>
#include <string.h>

#include "api/diff/comparison.h"
#include "api/rerun/evaluate.h"
#include "core/base/hash.h"
#include "core/job/element.h"

weir_distance weir_distance_between(const weir_meta *meta, const void *a, const void *b) {
    weir_distance distance = {0};
    if (weir_meta_bytes(meta) == 0 || memcmp(a, b, weir_meta_bytes(meta)) == 0)
        return distance;
    bool exact = !weir_dtype_is_float(meta->dtype);
    for (int64_t i = 0, count = weir_meta_elements(meta); i < count; i++) {
        double x = weir_load_real(meta->dtype, a, i), y = weir_load_real(meta->dtype, b, i);
        bool finite = isfinite(x) && isfinite(y);
        double difference = finite ? fabs(x - y) : x == y || (isnan(x) && isnan(y)) ? 0 : INFINITY;
        if (exact && difference == 0)
            difference = weir_load_int(meta->dtype, a, i) != weir_load_int(meta->dtype, b, i);
        if (finite && (fabs(x) > distance.scale || fabs(y) > distance.scale))
            distance.scale = fmax(fabs(x), fabs(y));
        if (difference > distance.largest) {
            distance.largest = difference;
            distance.where = i;
        }
    }
    return distance;
}

weir_label weir_index_label(const weir_meta *meta, int64_t element) {
    weir_meta index = *meta;
    for (int32_t axis = meta->ndim - 1; axis >= 0; element /= meta->dims[axis--])
        index.dims[axis] = element % meta->dims[axis];
    return weir_shape_label(&index);
}

// Moves each element by a unit or two in its last place.
static const void *jitter(weir_arena *arena, const weir_meta *meta, const void *data,
                          weir_random *random) {
    if (!weir_dtype_is_float(meta->dtype))
        return data;
    double unit = meta->dtype == WEIR_F64   ? DBL_EPSILON
                  : meta->dtype == WEIR_F32 ? FLT_EPSILON
                  : meta->dtype == WEIR_F16 ? 0x1p-10
                                            : 0x1p-7;
    void *copy = weir_arena_alloc(arena, 1, weir_meta_bytes(meta));
    for (int64_t i = 0, count = copy ? weir_meta_elements(meta) : 0; i < count; i++)
        weir_store_real(meta->dtype, copy, i,
                        weir_load_real(meta->dtype, data, i) *
                            (weir_random_next(random) & 1 ? 1 + unit : 1 - unit));
    return copy;
}

static weir_error *evaluate_whole(weir_arena *arena, weir_device *host, const weir_job *job,
                                  weir_id value, int64_t training_step, const void *const *inputs,
                                  const void **out) {
    weir_id id = job->values.at[value].producer;
    const weir_node *node = &job->nodes.at[id];
    weir_node_kernel kernel;
    const void **data = NULL;
    WEIR_TRY(weir_node_kernel_init(arena, job, (weir_ids){&id, 1}, &kernel));
    WEIR_ALLOC(arena, data, node->inputs.count + node->outputs.count);
    for (int32_t i = 0; i < node->inputs.count; i++) {
        kernel.spec.inputs[i].meta = job->values.at[node->inputs.at[i]].meta;
        data[i] = inputs[i];
    }
    for (int32_t i = 0; i < node->outputs.count; i++)
        kernel.spec.outputs[i].meta = job->values.at[node->outputs.at[i]].meta;
    WEIR_TRY(weir_evaluate(arena, host, &kernel.spec, training_step, 0, data));
    for (int32_t i = 0; i < node->outputs.count; i++)
        *out = node->outputs.at[i] == value ? data[node->inputs.count + i] : *out;
    return NULL;
}

weir_error *weir_expected_distance(weir_arena *arena, weir_device *host, const weir_job *job,
                                   weir_id value, int64_t training_step, const void *const *inputs,
                                   double *out) {
    const weir_ids *sources = &job->nodes.at[job->values.at[value].producer].inputs;
    const void **jittered = NULL, *results[3] = {0};
    weir_random random = {0};
    WEIR_ALLOC(arena, jittered, sources->count);
    for (int32_t i = 0; i < sources->count; i++)
        WEIR_NEED(jittered[i] =
                      jitter(arena, &job->values.at[sources->at[i]].meta, inputs[i], &random));
    const void *const *trials[] = {inputs, inputs + sources->count, jittered};
    for (int32_t i = 0; i < WEIR_LENGTH(trials); i++)
        WEIR_TRY(evaluate_whole(arena, host, job, value, training_step, trials[i], &results[i]));
    const weir_meta *meta = &job->values.at[value].meta;
    *out = fmax(weir_distance_between(meta, results[0], results[1]).largest,
                weir_distance_between(meta, results[0], results[2]).largest);
    return NULL;
}
