// A converter turns one ONNX operator into Weir's ops. Each family has a file in ops/.
#ifndef WEIR_FORMATS_ONNX_CONVERTER_H
#define WEIR_FORMATS_ONNX_CONVERTER_H

#include "formats/onnx/importer.h"

typedef struct {
    weir_onnx_tensor *const *at; // NULL for an optional one that is left out
    int32_t count;
} weir_onnx_operands;

// clang-format off
#define WEIR_OPERANDS(...) \
    ((weir_onnx_operands){(weir_onnx_tensor *[]){__VA_ARGS__}, \
                          WEIR_LENGTH(((weir_onnx_tensor *[]){__VA_ARGS__}))})
// clang-format on
#define WEIR_NO_ATTRS ((weir_attrs){0})

typedef struct weir_onnx_converter weir_onnx_converter;

// The node being converted.
typedef struct {
    weir_onnx_importer *im;
    const Onnx__Node *proto;
    const weir_onnx_converter *converter;
    const weir_onnx_origin *origin;
    weir_onnx_operands inputs; // the last is not one that is left out
    weir_onnx_tensor *result;  // the converter's answer: the node's first output
    int32_t constants;         // how many it has made on the way
} weir_onnx_node;

// A row holds for opsets from `since` until a later row of the same type. Before `convert` is
// called, the inputs and attributes have been checked against the row, and no output but the first
// is used.
struct weir_onnx_converter {
    const char *type;
    int32_t since;
    int32_t min_inputs, max_inputs;
    // Every attribute that `convert` understands, each with a letter for its kind, as in
    // "axis:i pads:I": f float, i integer, s string, t tensor, F floats, I integers.
    const char *attrs;
    weir_error *(*convert)(weir_onnx_node *node);
    const char *op; // for a `convert` that serves several of Weir's ops: which
};

// Each ends with a row that has no type.
extern const weir_onnx_converter weir_onnx_constant_ops[], weir_onnx_elementwise_ops[],
    weir_onnx_matrix_ops[], weir_onnx_movement_ops[], weir_onnx_normalization_ops[],
    weir_onnx_reduction_ops[], weir_onnx_shape_ops[], weir_onnx_window_ops[];

// operands.c: reading the node.

// NULL if the node lacks it.
const Onnx__Attribute *weir_onnx_attr(const weir_onnx_node *node, const char *name);
int64_t weir_onnx_int(const weir_onnx_node *node, const char *name, int64_t fallback);
double weir_onnx_real(const weir_onnx_node *node, const char *name, double fallback);
const char *weir_onnx_text(const weir_onnx_node *node, const char *name, const char *fallback);
weir_onnx_tensor *weir_onnx_input(const weir_onnx_node *node, int32_t index);

// Refuses an input whose meta is unknown.
WEIR_MUST_USE weir_error *weir_onnx_meta(const weir_onnx_node *node, int32_t index, weir_meta *out);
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
// The same for a list, with no repeats. Bit i of `mask` is set for axis i.
WEIR_MUST_USE weir_error *weir_onnx_axes(weir_onnx_list *axes, int32_t ndim, unsigned *mask);
// Reads "axes" or the input `index`; if there is neither, the first `count` axes.
WEIR_MUST_USE weir_error *weir_onnx_axes_or_first(const weir_onnx_node *node, int32_t index,
                                                  int32_t count, int32_t ndim, weir_onnx_list *out);
// Refuses too many axes, and sets no dtype.
WEIR_MUST_USE weir_error *weir_onnx_list_as_shape(const weir_onnx_list *extents, weir_meta *out);
// Makes a negative index count from `extent`, and then brings it into [low, high].
int64_t weir_onnx_clamp_index(int64_t index, int64_t extent, int64_t low, int64_t high);

// emit.c: making the answer.

// Applies one of Weir's ops, at once if the operands are small constants. With `out` NULL this is
// the node's last step, which takes the names of the node and its output and sets the result.
WEIR_MUST_USE weir_error *weir_onnx_emit(weir_onnx_node *node, const char *op,
                                         weir_onnx_operands operands, weir_attrs attrs,
                                         weir_onnx_tensor **out);
WEIR_MUST_USE weir_error *weir_onnx_emit_reshape(weir_onnx_node *node, weir_onnx_tensor *tensor,
                                                 const weir_meta *shape, weir_onnx_tensor **out);
// A small constant, zeroed, for the caller to fill through `data`. `out` is as above.
WEIR_MUST_USE weir_error *weir_onnx_emit_constant(weir_onnx_node *node, const weir_meta *meta,
                                                  void **data, weir_onnx_tensor **out);
// The node's result is its first input.
WEIR_MUST_USE weir_error *weir_onnx_pass_through(weir_onnx_node *node);
// The node's name, or NULL if it has none.
const char *weir_onnx_node_name(const Onnx__Node *proto);

// opaque.c: adds the node as it is, and defines its outputs.
WEIR_MUST_USE weir_error *weir_onnx_add_opaque(const weir_onnx_node *node, const char *refusal);

// fold.c: the shape arithmetic that exporters leave in a graph.

// Whether the operands are all small constants that training does not change.
bool weir_onnx_foldable(weir_onnx_operands operands);
// Computes the op on foldable operands. Sets `done` unless the op or its result's size rules it
// out.
WEIR_MUST_USE weir_error *weir_onnx_fold(weir_onnx_node *node, const char *op,
                                         weir_onnx_operands operands, weir_attrs attrs,
                                         weir_onnx_tensor **out, bool *done);
// Fills `to`, of `meta`, from the elements of `from` at first + the sum of index * stride.
void weir_onnx_copy_strided(const weir_meta *meta, void *to, const void *from, int64_t first,
                            const int64_t *strides);

#endif
