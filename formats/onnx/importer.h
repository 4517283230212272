// The state of one import, and the parts of the importer that know no operator.
//
// An error with the code WEIR_UNSUPPORTED, WEIR_INVALID or WEIR_LIMIT, met while converting a node,
// makes that node opaque with the message as its reason. Any other ends the import.
#ifndef WEIR_FORMATS_ONNX_IMPORTER_H
#define WEIR_FORMATS_ONNX_IMPORTER_H

#include "formats/onnx/onnx.h"
#include "formats/onnx/onnx.pb-c.h"

// The most elements of a constant that the import computes with.
#define WEIR_ONNX_SMALL 1024
// The most bytes of constants that one import makes, such as ranges and tables of indices.
#define WEIR_ONNX_MADE_BYTES ((int64_t)256 << 20)

// A constant's elements, which several tensors may share.
typedef struct {
    const Onnx__Tensor *stored;
    const void *data; // NULL until `stored` has been loaded
} weir_onnx_storage;

// A tensor of the model. A constant enters the job only when a node of the job reads it.
typedef struct {
    const char *name;
    weir_meta meta;
    weir_id value;              // WEIR_NONE until it is in the job
    weir_onnx_storage *storage; // NULL unless it is a constant
    const char *refusal;        // for a constant that Weir cannot hold: why
    bool trainable;
    const struct weir_onnx_node *split; // for a sequence, which never enters the job: what cuts it
} weir_onnx_tensor;

// Where in the user's program a node came from.
typedef struct {
    const char *scope;
    weir_source source;
} weir_onnx_origin;

typedef struct {
    weir_arena *kept;    // the caller's: for the notes and all that weights may point into
    weir_arena *scratch; // for the rest
    const char *path;
    const weir_onnx_params *params;
    const Onnx__Graph *graph;
    int64_t opset;
    weir_onnx_model *model;

    WEIR_VEC(weir_onnx_tensor *) tensors;
    weir_map tensor_ids;
    weir_map read_counts; // by name: of nodes' inputs and graphs' outputs, in any branch too
    weir_map item_reads;  // how many of those only take an item of a sequence
    weir_map makers;      // by name: the index of the graph's node that makes it
    int64_t made_bytes;

    WEIR_VEC(const Onnx__ValueInfo *) declarations;
    weir_map declaration_ids;
    WEIR_VEC(int64_t) symbol_extents;
    weir_map symbol_ids;
} weir_onnx_importer;

// tensors.c: the table of tensors.

// NULL if nothing has defined the name so far.
weir_onnx_tensor *weir_onnx_find(const weir_onnx_importer *im, const char *name);
WEIR_MUST_USE weir_error *weir_onnx_define(weir_onnx_importer *im, weir_onnx_tensor *tensor);
// These make a tensor without defining its name. `data` is in the kept arena.
WEIR_MUST_USE weir_error *weir_onnx_constant(weir_onnx_importer *im, const char *name,
                                             const weir_meta *meta, const void *data,
                                             weir_onnx_tensor **out);
WEIR_MUST_USE weir_error *weir_onnx_stored(weir_onnx_importer *im, const char *name,
                                           const Onnx__Tensor *stored, weir_onnx_tensor **out);
WEIR_MUST_USE weir_error *weir_onnx_computed(weir_onnx_importer *im, const char *name,
                                             weir_id value, weir_onnx_tensor **out);
// The tensor's value in the job. A constant becomes a variable, beside its first reader.
WEIR_MUST_USE weir_error *weir_onnx_value(weir_onnx_importer *im, weir_onnx_tensor *tensor,
                                          const weir_onnx_origin *reader, weir_id *out);
// Adds an "input" or a "variable" for the tensor, which is opaque if the tensor has a refusal.
WEIR_MUST_USE weir_error *weir_onnx_add_leaf(weir_onnx_importer *im, const char *type,
                                             weir_onnx_tensor *tensor,
                                             const weir_onnx_origin *origin);

// storage.c: elements.

// Sets the dtype that ONNX's number stands for, or gives a WEIR_UNSUPPORTED error that names it.
WEIR_MUST_USE weir_error *weir_onnx_dtype(int64_t element_type, weir_dtype *out);
// The elements of a constant, in the kept arena and not necessarily aligned.
WEIR_MUST_USE weir_error *weir_onnx_load(weir_onnx_importer *im, const weir_onnx_tensor *tensor,
                                         const void **out);

// external.c: `size` bytes from the data file beside the model.
WEIR_MUST_USE weir_error *weir_onnx_read_external(weir_onnx_importer *im,
                                                  const Onnx__Tensor *stored, size_t size,
                                                  const void **out);
// The value of a key, or NULL.
const char *weir_onnx_entry(Onnx__Entry *const *entries, size_t count, const char *key);

// inputs.c: declared shapes and their symbolic dimensions.

WEIR_MUST_USE weir_error *weir_onnx_add_inputs(weir_onnx_importer *im);
// As much as the model declares of a tensor, once the inputs have fixed the symbols.
weir_meta weir_onnx_declared_meta(const weir_onnx_importer *im, const char *name);

// origin.c: one for each of the graph's nodes.
WEIR_MUST_USE weir_error *weir_onnx_find_origins(weir_onnx_importer *im, weir_onnx_origin **out);

// trainable.c: tells the weights among the initializers from the constants.
WEIR_MUST_USE weir_error *weir_onnx_mark_weights(weir_onnx_importer *im);

// patterns.c: exporters spell some operators out in several nodes. This gives, for each of the
// graph's nodes, the node itself, the one operator that it completes, or NULL if it is part of
// that.
WEIR_MUST_USE weir_error *weir_onnx_find_patterns(weir_onnx_importer *im, const Onnx__Node ***out);
// By its address, this domain marks such an operator, which is read as in the newest opset.
extern const char weir_onnx_pattern_domain[];

// node.c: converts a node, or adds it as an opaque one.
WEIR_MUST_USE weir_error *weir_onnx_add_node(weir_onnx_importer *im, const Onnx__Node *proto,
                                             const weir_onnx_origin *origin);
bool weir_onnx_is_standard_domain(const char *domain);

// Adds a sentence to the model's notes.
WEIR_MUST_USE WEIR_PRINTF(2, 3) weir_error *weir_onnx_note(weir_onnx_importer *im,
                                                           const char *format, ...);
// If the error is a reason for being opaque, moves its message to `refusal` and returns NULL.
WEIR_MUST_USE weir_error *weir_onnx_excuse(weir_onnx_importer *im, weir_error *error,
                                           const char **refusal);

#endif
