// ONNX does not say which initializers are weights, and exporters put masks, tables and literals
// among them. docs/onnx.md states the rules by which they are told apart.
#include <string.h>

#include "core/job/element.h"
#include "formats/onnx/importer.h"

// Masks are -10000 or less where they hide a score, which no weight is.
#define LEAST_WEIGHT (-9999.0)

// The inputs of operators that are weights by their place: bit i for input i.
static const struct {
    const char *type;
    unsigned inputs;
} weighted[] = {
    {"Conv", 6},
    {"ConvTranspose", 6},
    {"Gemm", 7},
    {"MatMul", 3},
    {"PRelu", 2},
    {"BatchNormalization", 6},
    {"LayerNormalization", 6},
    {"InstanceNormalization", 6},
    {"GroupNormalization", 6},
    {"RMSNormalization", 2},
};

typedef struct {
    weir_onnx_importer *im;
    weir_map placed; // initializers in such a place: 1 if it is a convolution's, and otherwise 0
    weir_map parameters; // as PyTorch's newer exporter lists them
    bool listed;
} survey;

static weir_error *find_placed(survey *found, const Onnx__Node *node) {
    for (int32_t i = 0; i < WEIR_LENGTH(weighted); i++)
        for (size_t k = 0; k < node->n_input && k < 3; k++)
            if (weighted[i].inputs >> k & 1 && strcmp(weighted[i].type, node->op_type) == 0)
                WEIR_TRY(weir_map_put(found->im->scratch, &found->placed, node->input[k],
                                      strncmp(node->op_type, "Conv", 4) == 0));
    return NULL;
}

// The next name between `mark` and a single quote, or NULL. It is in the scratch arena.
static weir_error *next_quoted(const survey *found, const char **at, const char *mark,
                               const char **name) {
    const char *start = *at ? strstr(*at, mark) : NULL;
    const char *end = start ? strchr(start += strlen(mark), '\'') : NULL;
    *name = NULL;
    if (!end)
        return NULL;
    *at = end + 1;
    WEIR_NEED(*name = weir_arena_printf(found->im->scratch, "%.*s", (int)(end - start), start));
    return NULL;
}

static weir_error *list_parameters(survey *found) {
    const Onnx__Graph *graph = found->im->graph;
    const char *at = weir_onnx_entry(graph->metadata, graph->n_metadata,
                                     "pkg.torch.export.ExportedProgram.graph_signature");
    found->listed = at != NULL;
    for (const char *name = ""; name;) {
        WEIR_TRY(next_quoted(found, &at, "PARAMETER target='", &name));
        if (name)
            WEIR_TRY(weir_map_put(found->im->scratch, &found->parameters, name, 0));
    }
    return NULL;
}

// The exporter's optimizer transposes and expands parameters, and notes what it made each from. It
// says nothing of the bias that it makes when it merges a batch norm into a convolution.
static weir_error *is_listed(const survey *found, const char *name, bool *out) {
    const weir_onnx_importer *im = found->im;
    weir_id id = weir_map_get(&im->declaration_ids, name);
    const Onnx__ValueInfo *info = id == WEIR_NONE ? NULL : im->declarations.at[id];
    const char *at = info ? weir_onnx_entry(info->metadata, info->n_metadata,
                                            "pkg.onnxscript.optimizer.folded_from")
                          : NULL;
    bool has_kind = info && weir_onnx_entry(info->metadata, info->n_metadata,
                                            "pkg.torch.export.graph_signature.InputSpec.kind");
    *out = !at && !has_kind && weir_map_get(&found->placed, name) == 1;
    while (name && !*out) {
        *out = weir_map_get(&found->parameters, name) != WEIR_NONE;
        WEIR_TRY(next_quoted(found, &at, "'", &name));
    }
    return NULL;
}

static bool is_exporters_name(const char *name) {
    return strncmp(name, "onnx::", 6) == 0 || strncmp(name, "val_", 4) == 0 ||
           strstr(name, "_output_");
}

static bool looks_like_weight(const survey *found, const weir_onnx_tensor *tensor) {
    const char *name = tensor->name;
    int64_t count = weir_meta_elements(&tensor->meta);
    if (tensor->meta.ndim > 0 && weir_map_get(&found->placed, name) != WEIR_NONE)
        return true;
    if (is_exporters_name(name) || (count == 1 && !strstr(name, "weight") && !strstr(name, "bias")))
        return false;
    // A tensor that cannot be read is reported if a node needs it.
    const void *data = NULL;
    if (!found->im->params->skip_weights || !tensor->storage->stored->is_external)
        weir_error_free(weir_onnx_load(found->im, tensor, &data));
    for (int64_t i = 0; data && i < count; i++)
        if (weir_load_real(tensor->meta.dtype, data, i) < LEAST_WEIGHT)
            return false;
    return true;
}

weir_error *weir_onnx_mark_weights(weir_onnx_importer *im) {
    survey found = {im};
    WEIR_TRY(list_parameters(&found));
    for (size_t i = 0; i < im->graph->n_node; i++)
        WEIR_TRY(find_placed(&found, im->graph->node[i]));
    for (size_t i = 0; i < im->graph->n_initializer; i++) {
        weir_onnx_tensor *tensor = weir_onnx_find(im, im->graph->initializer[i]->name);
        if (!weir_dtype_is_float(tensor->meta.dtype))
            continue;
        if (found.listed)
            WEIR_TRY(is_listed(&found, tensor->name, &tensor->trainable));
        else
            tensor->trainable = looks_like_weight(&found, tensor);
    }
    return NULL;
}
