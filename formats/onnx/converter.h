// A converter turns one ONNX operator into Weir's ops. Each family has a file in ops/.
#ifndef WEIR_FORMATS_ONNX_CONVERTER_H
#define WEIR_FORMATS_ONNX_CONVERTER_H

#include "core/ops/op.h"
#include "formats/onnx/importer.h"

typedef struct {
    weir_onnx_tensor **at; // NULL for an optional one that is left out
    int32_t count;
} weir_onnx_operands;

// clang-format off
#define WEIR_OPERANDS(...) \
    ((weir_onnx_operands){(weir_onnx_tensor *[]){__VA_ARGS__}, \
                          WEIR_LENGTH(((weir_onnx_tensor *[]){__VA_ARGS__}))})
// clang-format on

typedef struct weir_onnx_converter weir_onnx_converter;

// The node being converted.
typedef struct weir_onnx_node {
    weir_onnx_importer *im;
    const Onnx__Node *proto;
    const weir_onnx_converter *converter;
    const weir_onnx_origin *origin;
    weir_onnx_operands inputs;  // the last is not one that is left out
    weir_onnx_tensor **results; // the converter's answers, one for each output
    int32_t output;             // the one that is being made
    int32_t constants;          // how many it has made on the way
    weir_dtype narrow;   // if the input was widened: what weir_onnx_emit casts the result back to
    weir_id first_value; // of those that it adds to the job
} weir_onnx_node;

// A row holds for opsets from `since` until a later row of the same type. Before `convert` is
// called, the inputs and attributes have been checked against the row, and the inputs' metas are
// known.
struct weir_onnx_converter {
    const char *type;
    int32_t since;
    int32_t min_inputs, max_inputs;
    // Every attribute that `convert` understands, each with a letter for its kind, as in
    // "axis:i pads:I": f float, i integer, s string, t tensor, g graph, F floats, I integers.
    const char *attrs;
    weir_error *(*convert)(weir_onnx_node *node);
    const char *op;       // for a `convert` that serves several of Weir's ops: which
    int32_t more_outputs; // how many it can make after the first
    bool widens;   // its steps could overflow 16-bit floats, so its first input is taken as f32
    bool any_meta; // it can do without its inputs' metas, so it draws as an op after an opaque node
};

// Each ends with a row that has no type.
extern const weir_onnx_converter weir_onnx_constant_ops[], weir_onnx_elementwise_ops[],
    weir_onnx_matrix_ops[], weir_onnx_movement_ops[], weir_onnx_normalization_ops[],
    weir_onnx_reduction_ops[], weir_onnx_shape_ops[], weir_onnx_window_ops[],
    weir_onnx_activation_ops[], weir_onnx_attention_ops[], weir_onnx_control_ops[],
    weir_onnx_einsum_ops[], weir_onnx_indexing_ops[], weir_onnx_loss_ops[], weir_onnx_resize_ops[],
    weir_onnx_split_ops[];

// operands.c: reading the node.

// NULL if the node lacks it.
const Onnx__Attribute *weir_onnx_attr(const weir_onnx_node *node, const char *name);
int64_t weir_onnx_int(const weir_onnx_node *node, const char *name, int64_t fallback);
double weir_onnx_real(const weir_onnx_node *node, const char *name, double fallback);
const char *weir_onnx_text(const weir_onnx_node *node, const char *name, const char *fallback);
weir_onnx_tensor *weir_onnx_input(const weir_onnx_node *node, int32_t index);

static inline weir_meta weir_onnx_meta(const weir_onnx_node *node, int32_t index) {
    return node->inputs.at[index]->meta;
}

// Whether anything reads that output. If so, it is the one being made from now on.
bool weir_onnx_wants(weir_onnx_node *node, int32_t output);
// Refuses a node that has an input whose meta is unknown.
WEIR_MUST_USE weir_error *weir_onnx_need_metas(const weir_onnx_node *node);
// The elements of an input that must be a small constant; `role` names it in a refusal.
WEIR_MUST_USE weir_error *weir_onnx_small(const weir_onnx_node *node, int32_t index,
                                          const char *role, weir_array *out);

// Enough for two numbers an axis.
typedef struct {
    int64_t at[2 * WEIR_MAX_AXES];
    int32_t count;
    bool given;
} weir_onnx_list;

// Many operands were attributes in early opsets and are inputs in later ones. These read the
// attribute `name` or else the constant input `index`; WEIR_NONE is no input.
WEIR_MUST_USE weir_error *weir_onnx_ints(const weir_onnx_node *node, const char *name,
                                         int32_t index, weir_onnx_list *out);
// Leaves `out` alone if there is neither.
WEIR_MUST_USE weir_error *weir_onnx_scalar(const weir_onnx_node *node, const char *name,
                                           int32_t index, double *out);
// Makes a negative axis count from the end, and refuses one that is out of range.
WEIR_MUST_USE weir_error *weir_onnx_axis(int64_t *axis, int32_t ndim);
// The same for the attribute "axis".
WEIR_MUST_USE weir_error *weir_onnx_axis_attr(const weir_onnx_node *node, int64_t fallback,
                                              int32_t ndim, int32_t *out);
// The same for a list, with no repeats. Bit i of `mask` is set for axis i.
WEIR_MUST_USE weir_error *weir_onnx_axes(weir_onnx_list *axes, int32_t ndim, unsigned *mask);
// Reads "axes" or the input `index`; if there is neither, the first `count` axes.
WEIR_MUST_USE weir_error *weir_onnx_axes_or_first(const weir_onnx_node *node, int32_t index,
                                                  int32_t count, int32_t ndim, weir_onnx_list *out);
// Refuses too many axes, and sets no dtype.
WEIR_MUST_USE weir_error *weir_onnx_list_as_shape(const weir_onnx_list *extents, weir_meta *out);
weir_meta weir_onnx_without_axis(weir_meta meta, int32_t axis);
// Makes a negative index count from `extent`, and then brings it into [low, high].
int64_t weir_onnx_clamp_index(int64_t index, int64_t extent, int64_t low, int64_t high);

// emit.c: making the answer.

// Applies one of Weir's ops, at once if the operands are small constants. With `out` NULL this is
// the output's last step, which takes the names of the node and the output, and sets the result.
// `out` means the same for all of the functions below.
WEIR_MUST_USE weir_error *weir_onnx_emit(weir_onnx_node *node, const char *op,
                                         weir_onnx_operands operands, weir_attrs attrs,
                                         weir_onnx_tensor **out);
// These return any error: WEIR_EMIT(node, &sum, "add", a, b), and for one operand and attributes
// WEIR_EMIT_WITH(node, &y, "clip", x, WEIR_REAL("min", 0)).
#define WEIR_EMIT(node, out, op, ...)                                                              \
    WEIR_TRY(weir_onnx_emit((node), (op), WEIR_OPERANDS(__VA_ARGS__), WEIR_NO_ATTRS, (out)))
#define WEIR_EMIT_WITH(node, out, op, x, ...)                                                      \
    WEIR_TRY(weir_onnx_emit((node), (op), WEIR_OPERANDS(x), (weir_attrs)WEIR_ATTRS(__VA_ARGS__),   \
                            (out)))

// An op of the tensor and a number of its dtype.
WEIR_MUST_USE weir_error *weir_onnx_emit_by(weir_onnx_node *node, const char *op,
                                            weir_onnx_tensor *tensor, double number,
                                            weir_onnx_tensor **out);
// These four add no step before the last that would change nothing. Only `shape`'s extents are
// read.
WEIR_MUST_USE weir_error *weir_onnx_emit_reshape(weir_onnx_node *node, weir_onnx_tensor *tensor,
                                                 const weir_meta *shape, weir_onnx_tensor **out);
WEIR_MUST_USE weir_error *weir_onnx_emit_expand(weir_onnx_node *node, weir_onnx_tensor *tensor,
                                                const weir_meta *shape, weir_onnx_tensor **out);
WEIR_MUST_USE weir_error *weir_onnx_emit_transpose(weir_onnx_node *node, weir_onnx_tensor *tensor,
                                                   const int64_t *perm, weir_onnx_tensor **out);
WEIR_MUST_USE weir_error *weir_onnx_emit_cast(weir_onnx_node *node, weir_onnx_tensor *tensor,
                                              weir_dtype dtype, weir_onnx_tensor **out);
// Positions `start` to `end` - 1 of one axis.
WEIR_MUST_USE weir_error *weir_onnx_emit_part(weir_onnx_node *node, weir_onnx_tensor *tensor,
                                              int32_t axis, int64_t start, int64_t end,
                                              weir_onnx_tensor **out);
WEIR_MUST_USE weir_error *weir_onnx_emit_gather(weir_onnx_node *node, weir_onnx_tensor *tensor,
                                                int32_t axis, weir_onnx_tensor *indices,
                                                weir_onnx_tensor **out);
// Over the axes in the bit mask.
WEIR_MUST_USE weir_error *weir_onnx_emit_reduce(weir_onnx_node *node, const char *op,
                                                weir_onnx_tensor *tensor, unsigned axes, bool keep,
                                                weir_onnx_tensor **out);

// A constant, zeroed, for the caller to fill through `data`.
WEIR_MUST_USE weir_error *weir_onnx_emit_constant(weir_onnx_node *node, const weir_meta *meta,
                                                  void **data, weir_onnx_tensor **out);
WEIR_MUST_USE weir_error *weir_onnx_emit_number(weir_onnx_node *node, weir_dtype dtype,
                                                double value, weir_onnx_tensor **out);
// Integers of that meta: `first`, `first` + `step`, and so on. They wrap around.
WEIR_MUST_USE weir_error *weir_onnx_emit_range(weir_onnx_node *node, weir_meta meta, int64_t first,
                                               int64_t step, weir_onnx_tensor **out);

// The output is this tensor: one of the node's inputs, or a step that it has made.
WEIR_MUST_USE weir_error *weir_onnx_answer(weir_onnx_node *node, weir_onnx_tensor *tensor);
// Applies the row's op to all of the inputs.
WEIR_MUST_USE weir_error *weir_onnx_convert_plainly(weir_onnx_node *node);
// Whether the tensor is a small constant that training does not change.
bool weir_onnx_is_known(const weir_onnx_tensor *tensor);
// The node's name, or NULL if it has none.
const char *weir_onnx_node_name(const Onnx__Node *proto);

// opaque.c: adds the node as it is, and defines its outputs.
WEIR_MUST_USE weir_error *weir_onnx_add_opaque(const weir_onnx_node *node, const char *refusal);

#endif
