// What the files of op records share.
#ifndef WEIR_CORE_OPS_RULES_H
#define WEIR_CORE_OPS_RULES_H

#include "core/ops/gradient.h"

typedef struct {
    const weir_op *at;
    int32_t count;
} weir_op_table;

extern const weir_op_table weir_port_ops, weir_window_ops, weir_matrix_ops, weir_elementwise_ops,
    weir_normalization_ops, weir_reduction_ops, weir_movement_ops, weir_global_ops,
    weir_activation_ops, weir_batch_norm_ops, weir_slicing_ops, weir_lookup_ops, weir_update_ops,
    weir_math_ops, weir_logic_ops, weir_indexing_ops, weir_scan_ops;

// For records and their examples.
// clang-format off
#define WEIR_TABLE(records) {(records), WEIR_LENGTH(records)}
#define WEIR_TAKES(least, most) .min_inputs = (least), .max_inputs = (most), .outputs = 1
#define WEIR_WITH_ATTRS(rules) .attrs = (rules), .attr_count = WEIR_LENGTH(rules)
#define WEIR_WITH_EXAMPLES(cases) .examples = (cases), .example_count = WEIR_LENGTH(cases)
#define WEIR_REQUIRED(key, its_kind, its_length) {{.name = (key), .kind = (its_kind)}, true, (its_length)}
#define WEIR_OF(dtype, ...) {(dtype), WEIR_COUNT_INTS(__VA_ARGS__), {__VA_ARGS__}}
#define WEIR_FLOATS(...) WEIR_OF(WEIR_F32, __VA_ARGS__)
#define WEIR_ONE(dtype) {(dtype), 0, {0}}
// clang-format on

WEIR_MUST_USE weir_error *weir_need_one_dtype(const weir_op_args *args);
// One dtype, and a floating-point one.
WEIR_MUST_USE weir_error *weir_need_floats(const weir_op_args *args);
// One dtype, which is not bool.
WEIR_MUST_USE weir_error *weir_need_numbers(const weir_op_args *args);
// Input `index`, if given, must be [length].
WEIR_MUST_USE weir_error *weir_need_vector(const weir_op_args *args, int32_t index,
                                           const char *role, int64_t length);
// Input `index` must have this meta.
WEIR_MUST_USE weir_error *weir_need_meta(const weir_op_args *args, int32_t index, const char *role,
                                         weir_meta meta);
// Input `index` must be of i64 or i32.
WEIR_MUST_USE weir_error *weir_need_indices(const weir_op_args *args, int32_t index,
                                            const char *role);
// The list `name` must hold `each` numbers for each axis of input 0.
WEIR_MUST_USE weir_error *weir_need_for_each_axis(const weir_op_args *args, const char *name,
                                                  int32_t each);
// The same arguments with only the first `count` inputs.
static inline weir_op_args weir_first_inputs(const weir_op_args *args, int32_t count) {
    return (weir_op_args){args->inputs, count, args->attrs, args->op};
}
// These read the attributes "dtype" and "shape".
WEIR_MUST_USE weir_error *weir_dtype_attr(const weir_op_args *args, weir_dtype *out);
WEIR_MUST_USE weir_error *weir_shape_attr(const weir_op_args *args, weir_dtype dtype,
                                          weir_meta *out);
// Counts a negative axis from the end.
WEIR_MUST_USE weir_error *weir_resolve_axis(int64_t axis, int32_t ndim, int32_t *out);
// The same for the attribute "axis", among the axes of input 0.
WEIR_MUST_USE weir_error *weir_axis_attr(const weir_op_args *args, int32_t *out);
// NumPy's rule, over all but the last `skipped` axes of each. Sets those axes and ndim in `out`.
WEIR_MUST_USE weir_error *weir_broadcast(const weir_meta *a, const weir_meta *b, int32_t skipped,
                                         weir_meta *out);
// How a broadcast input lies when the output is split along `axis`.
weir_spread weir_broadcast_spread(const weir_meta *input, const weir_meta *output, int32_t axis);

// The output has the meta of input 0.
WEIR_MUST_USE weir_error *weir_infer_same(const weir_op_args *args, weir_meta *outputs);
// The same, where all the inputs must be floats of that meta.
WEIR_MUST_USE weir_error *weir_infer_same_floats(const weir_op_args *args, weir_meta *outputs);
// For an op that works element by element: any split of the output, with the inputs broadcast.
WEIR_MUST_USE weir_error *weir_split_any_axis(const weir_op_args *args, const weir_meta *outputs,
                                              weir_signatures *list);
// The same for one that is linear in all its inputs together, so that partial sums pass too.
WEIR_MUST_USE weir_error *weir_split_or_sum(const weir_op_args *args, const weir_meta *outputs,
                                            weir_signatures *list);
// For an op that adds up one input into a scalar: any split gives a partial sum.
WEIR_MUST_USE weir_error *weir_split_to_sum(const weir_op_args *args, const weir_meta *outputs,
                                            weir_signatures *list);
// All inputs and the output split alike, along each axis that is not in the bit mask.
WEIR_MUST_USE weir_error *weir_split_except(weir_signatures *list, int32_t ndim, unsigned mask);

// The rule of an op that multiplies each element by a factor of its own: the same op again.
WEIR_MUST_USE weir_error *weir_own_gradient(weir_backward *backward);

#endif
