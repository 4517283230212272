#include "core/ops/rules.h"

#include <inttypes.h>

weir_error *weir_need_one_dtype(const weir_op_args *args) {
    for (int32_t i = 1; i < args->input_count; i++)
        if (args->inputs[i].dtype != args->inputs[0].dtype)
            return weir_fail(WEIR_INVALID, "the dtypes %s and %s differ; cast one of them",
                             weir_dtype_name(args->inputs[0].dtype),
                             weir_dtype_name(args->inputs[i].dtype));
    return NULL;
}

weir_error *weir_need_floats(const weir_op_args *args) {
    WEIR_TRY(weir_need_one_dtype(args));
    if (!weir_dtype_is_float(args->inputs[0].dtype))
        return weir_fail(WEIR_INVALID, "it needs a floating-point dtype, not %s",
                         weir_dtype_name(args->inputs[0].dtype));
    return NULL;
}

weir_error *weir_need_numbers(const weir_op_args *args) {
    WEIR_TRY(weir_need_one_dtype(args));
    if (args->inputs[0].dtype == WEIR_BOOL)
        return weir_fail(WEIR_INVALID, "there is no arithmetic on bool; cast first");
    return NULL;
}

weir_error *weir_need_vector(const weir_op_args *args, int32_t index, const char *role,
                             int64_t length) {
    if (index >= args->input_count ||
        (args->inputs[index].ndim == 1 && args->inputs[index].dims[0] == length))
        return NULL;
    return weir_fail(WEIR_INVALID, "the %s must be [%" PRId64 "]", role, length);
}

weir_error *weir_resolve_axis(int64_t axis, int32_t ndim, int32_t *out) {
    if (axis < -ndim || axis >= ndim)
        return weir_fail(WEIR_INVALID, "there is no axis %" PRId64, axis);
    *out = (int32_t)(axis < 0 ? axis + ndim : axis);
    return NULL;
}

weir_error *weir_axis_attr(const weir_op_args *args, int32_t *out) {
    return weir_resolve_axis(weir_attrs_int(args->attrs, "axis"), args->inputs[0].ndim, out);
}

weir_error *weir_broadcast(const weir_meta *a, const weir_meta *b, int32_t skipped,
                           weir_meta *out) {
    *out = (weir_meta){a->dtype, a->ndim > b->ndim ? a->ndim : b->ndim, {0}};
    for (int32_t back = skipped + 1; back <= out->ndim; back++) {
        int64_t left = back <= a->ndim ? a->dims[a->ndim - back] : 1;
        int64_t right = back <= b->ndim ? b->dims[b->ndim - back] : 1;
        if (left != right && left != 1 && right != 1)
            return weir_fail(WEIR_INVALID,
                             "the shapes do not broadcast: axis %d is %" PRId64
                             " in one and %" PRId64 " in the other",
                             -back, left, right);
        out->dims[out->ndim - back] = left == 1 ? right : left;
    }
    return NULL;
}

weir_spread weir_broadcast_spread(const weir_meta *input, const weir_meta *output, int32_t axis) {
    int32_t own = axis - (output->ndim - input->ndim);
    if (own < 0 || input->dims[own] != output->dims[axis])
        return WEIR_BROADCAST;
    return WEIR_SPLIT(own);
}

weir_error *weir_infer_same(const weir_op_args *args, weir_meta *outputs) {
    outputs[0] = args->inputs[0];
    return NULL;
}

weir_error *weir_split_except(weir_signatures *list, int32_t ndim, unsigned mask) {
    for (int32_t axis = 0; axis < ndim; axis++)
        if (!(mask >> axis & 1))
            WEIR_TRY(weir_signature_add_uniform(list, WEIR_SPLIT(axis), WEIR_SPLIT(axis)));
    return NULL;
}

weir_error *weir_need_for_each_axis(const weir_op_args *args, const char *name, int32_t each) {
    int32_t wanted = args->inputs[0].ndim * each, given = weir_attrs_find(args->attrs, name)->count;
    if (given == wanted)
        return NULL;
    return weir_fail(WEIR_INVALID, "`%s` must hold %d numbers, not %d", name, wanted, given);
}

weir_error *weir_need_meta(const weir_op_args *args, int32_t index, const char *role,
                           weir_meta meta) {
    if (weir_same_meta(&args->inputs[index], &meta))
        return NULL;
    return weir_fail(WEIR_INVALID, "the %s must be %s", role, weir_meta_label(&meta).chars);
}

weir_error *weir_need_indices(const weir_op_args *args, int32_t index, const char *role) {
    weir_dtype dtype = args->inputs[index].dtype;
    if (dtype == WEIR_I64 || dtype == WEIR_I32)
        return NULL;
    return weir_fail(WEIR_INVALID, "the %s must be i64 or i32, not %s", role,
                     weir_dtype_name(dtype));
}

weir_error *weir_dtype_attr(const weir_op_args *args, weir_dtype *out) {
    const char *name = weir_attrs_find(args->attrs, "dtype")->text;
    *out = weir_dtype_from_name(name);
    if (*out == WEIR_DTYPE_UNKNOWN)
        return weir_fail(WEIR_INVALID, "there is no dtype \"%s\"", name);
    return NULL;
}

weir_error *weir_shape_attr(const weir_op_args *args, weir_dtype dtype, weir_meta *out) {
    const weir_attr *shape = weir_attrs_find(args->attrs, "shape");
    *out = (weir_meta){dtype, shape->count, {0}};
    for (int32_t axis = 0; axis < shape->count && axis < WEIR_MAX_AXES; axis++)
        out->dims[axis] = shape->ints[axis];
    return weir_meta_check(out);
}

weir_error *weir_infer_same_floats(const weir_op_args *args, weir_meta *outputs) {
    WEIR_TRY(weir_need_floats(args));
    for (int32_t i = 1; i < args->input_count; i++)
        if (!weir_same_shape(&args->inputs[i], args->inputs))
            return weir_fail(WEIR_INVALID, "the shapes differ");
    return weir_infer_same(args, outputs);
}

weir_error *weir_split_any_axis(const weir_op_args *args, const weir_meta *outputs,
                                weir_signatures *list) {
    for (int32_t axis = 0; axis < outputs->ndim; axis++) {
        WEIR_TRY(weir_signature_add_uniform(list, WEIR_BROADCAST, WEIR_SPLIT(axis)));
        for (int32_t i = 0; i < args->input_count; i++)
            list->rows.at[list->rows.count - 1].spreads[i] =
                weir_broadcast_spread(&args->inputs[i], outputs, axis);
    }
    return NULL;
}

weir_error *weir_split_or_sum(const weir_op_args *args, const weir_meta *outputs,
                              weir_signatures *list) {
    WEIR_TRY(weir_split_any_axis(args, outputs, list));
    return weir_signature_add_uniform(list, WEIR_PARTIAL, WEIR_PARTIAL);
}

weir_error *weir_split_to_sum(const weir_op_args *args, const weir_meta *outputs,
                              weir_signatures *list) {
    (void)outputs;
    for (int32_t axis = 0; axis < args->inputs[0].ndim; axis++)
        WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_SPLIT(axis));
    return NULL;
}

weir_error *weir_own_gradient(weir_backward *backward) {
    WEIR_DERIVE(backward, backward->input_grads, backward->node.type, backward->node.attrs,
                backward->output_grads[0]);
    return NULL;
}
