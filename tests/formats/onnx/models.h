// Builds tiny ONNX models from protobuf text, and evaluates what they import as.
#ifndef WEIR_TESTS_FORMATS_ONNX_MODELS_H
#define WEIR_TESTS_FORMATS_ONNX_MODELS_H

#include "formats/onnx/onnx.h"
#include "tests/support/test.h"

// Pieces of a graph's text. `dims` and `values` are lists in quotes, such as "2, 3".
#define DIM(extent) "dim { extent: " #extent " } "
#define SYMBOL(name) "dim { symbol: '" name "' } "
#define TYPED(name, element_type, dims)                                                            \
    "{ name: '" name "' type { tensor { element_type: " #element_type " shape { " dims "} } } } "
#define INPUT(name, dims) "input " TYPED(name, 1, dims)
#define OUTPUT(name) "output { name: '" name "' } "
#define FLOATS(name, dims, values)                                                                 \
    "initializer { name: '" name "' element_type: 1 dims: [" dims "] floats: [" values "] } "
#define INTS(name, dims, values)                                                                   \
    "initializer { name: '" name "' element_type: 7 dims: [" dims "] int64s: [" values "] } "
// `inputs` is a list such as "'a', 'b'"; `rest` holds attributes and any other fields.
#define NODE(type, inputs, output, rest)                                                           \
    "node { op_type: '" type "' input: [" inputs "] output: '" output "' " rest "} "
#define INT_ATTR(name, value) "attribute { name: '" name "' kind: INT integer: " #value " } "
#define REAL_ATTR(name, value) "attribute { name: '" name "' kind: FLOAT real: " #value " } "
#define TEXT_ATTR(name, value) "attribute { name: '" name "' kind: STRING text: '" value "' } "
#define INTS_ATTR(name, values) "attribute { name: '" name "' kind: INTS ints: [" values "] } "

// Writes the model as scratch_path(name) and returns that path.
const char *write_model(const char *name, int32_t opset, const char *graph);
// These must succeed. The job is the caller's to destroy.
weir_onnx_model import_file(const char *path, const weir_onnx_params *params);
weir_onnx_model import_graph(int32_t opset, const char *graph);
// Imports and discards.
weir_error *try_import(const char *path, const weir_onnx_params *params);

// The node that makes a value.
const weir_node *maker_of(const weir_job *job, const char *value);
const char *meta_of(const weir_job *job, const char *value);
// The types of all the nodes, in order, with spaces between.
const char *types_of(const weir_job *job);

// The first output, from the reference backend. The job has at most one input, which is `input`
// or, if that is NULL, 1, 2, 3 and so on.
weir_array evaluate(const weir_onnx_model *model, const void *input);

#endif
