// Reads an ONNX model into a job.
#ifndef WEIR_FORMATS_ONNX_ONNX_H
#define WEIR_FORMATS_ONNX_ONNX_H

#include "core/base/file.h"
#include "core/job/array.h"
#include "core/job/job.h"

typedef struct {
    // Shapes for inputs, by name, that fix their symbolic dimensions. Only `meta`'s extents are
    // read. Extents that the model fixes stay as they are, so that a call can show the difference.
    weir_arrays shapes;
    bool skip_weights; // for drawing: large tensors are not read, and `weights` is left empty
} weir_onnx_params;

typedef struct {
    weir_job *job;                // the caller's to destroy
    weir_arrays weights;          // one for each variable, by name
    WEIR_VEC(const char *) notes; // sentences for the user, such as that a dimension was taken as 1
} weir_onnx_model;

// Whether the first bytes of a file could be those of an ONNX model.
bool weir_onnx_recognize(weir_bytes start);
// The file is untrusted. A node that Weir cannot run becomes an opaque one. The weights and the
// notes are in the arena.
WEIR_MUST_USE weir_error *weir_onnx_import(weir_arena *arena, const char *path,
                                           const weir_onnx_params *params, weir_onnx_model *out);

#endif
