#include "formats/onnx/onnx.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/limits.h"
#include "core/proto/wire.h"
#include "formats/onnx/importer.h"

enum {
    NEWEST_OPSET = 29, // that the converters were written against
    IR_VERSION_BOUND = 100,
};

// ONNX has no signature. A model begins with its small IR version, and well-formed fields follow.
bool weir_onnx_recognize(weir_bytes start) {
    weir_wire_field found;
    if (weir_wire_next(&start, &found) != WEIR_WIRE_FIELD || found.number != 1 ||
        found.type != PROTOBUF_C_WIRE_TYPE_VARINT || found.value == 0 ||
        found.value > IR_VERSION_BOUND || start.size == 0)
        return false;
    while (start.size > 0) {
        if (weir_wire_next(&start, &found) == WEIR_WIRE_MALFORMED)
            return false;
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(&onnx__model__descriptor, found.number);
        if (field && !weir_wire_fits(field, found.type))
            return false;
    }
    return true;
}

weir_error *weir_onnx_note(weir_onnx_importer *im, const char *format, ...) {
    va_list values;
    va_start(values, format);
    const char *note = weir_arena_vprintf(im->kept, format, values);
    va_end(values);
    WEIR_NEED(note);
    WEIR_PUSH(im->kept, im->model->notes, note);
    return NULL;
}

bool weir_onnx_is_standard_domain(const char *domain) {
    return !domain[0] || strcmp(domain, "ai.onnx") == 0;
}

static weir_error *find_opset(weir_onnx_importer *im, const Onnx__Model *model) {
    im->opset = model->n_opset == 0; // models from before opsets mean the first
    for (size_t i = 0; i < model->n_opset; i++)
        if (weir_onnx_is_standard_domain(model->opset[i]->domain))
            im->opset = model->opset[i]->version;
    if (im->opset <= NEWEST_OPSET)
        return NULL;
    return weir_onnx_note(im, "the model has opset %" PRId64 "; its ops are read as in opset %d",
                          im->opset, NEWEST_OPSET);
}

static weir_error *count_read(weir_onnx_importer *im, weir_map *counts, const char *name) {
    weir_id count = weir_map_get(counts, name);
    return weir_map_put(im->scratch, counts, name, count == WEIR_NONE ? 1 : count + 1);
}

static weir_error *count_reads(weir_onnx_importer *im, const Onnx__Graph *graph) {
    for (size_t i = 0; i < graph->n_node; i++) {
        const Onnx__Node *node = graph->node[i];
        for (size_t k = 0; k < node->n_input; k++)
            WEIR_TRY(count_read(im, &im->read_counts, node->input[k]));
        if (strcmp(node->op_type, "SequenceAt") == 0 && node->n_input > 0)
            WEIR_TRY(count_read(im, &im->item_reads, node->input[0]));
        for (size_t k = 0; k < node->n_attribute; k++)
            if (node->attribute[k]->graph)
                WEIR_TRY(count_reads(im, node->attribute[k]->graph));
    }
    for (size_t i = 0; i < graph->n_output; i++)
        WEIR_TRY(count_read(im, &im->read_counts, graph->output[i]->name));
    return NULL;
}

static weir_error *find_makers(weir_onnx_importer *im) {
    for (size_t i = 0; i < im->graph->n_node; i++)
        for (size_t k = 0; k < im->graph->node[i]->n_output; k++)
            if (im->graph->node[i]->output[k][0])
                WEIR_TRY(weir_map_put(im->scratch, &im->makers, im->graph->node[i]->output[k],
                                      (weir_id)i));
    return NULL;
}

static weir_error *define_initializers(weir_onnx_importer *im) {
    weir_onnx_tensor *tensor = NULL;
    for (size_t i = 0; i < im->graph->n_initializer; i++) {
        const Onnx__Tensor *stored = im->graph->initializer[i];
        WEIR_TRY(weir_onnx_stored(im, stored->name, stored, &tensor));
        WEIR_TRY(weir_onnx_define(im, tensor));
    }
    for (size_t i = 0; i < im->graph->n_sparse_initializer; i++) {
        const Onnx__Tensor *values = im->graph->sparse_initializer[i]->values;
        WEIR_TRY(
            weir_onnx_constant(im, values ? values->name : "", &WEIR_UNKNOWN_META, NULL, &tensor));
        tensor->refusal = "sparse tensors are not supported";
        WEIR_TRY(weir_onnx_define(im, tensor));
    }
    return NULL;
}

static weir_error *add_output(weir_onnx_importer *im, const char *name) {
    weir_job *job = im->model->job;
    weir_onnx_tensor *tensor = weir_onnx_find(im, name);
    if (!tensor)
        return weir_fail(WEIR_BAD_FILE, "nothing makes the output `%s`", name);
    if (weir_map_get(&job->output_ids, name) != WEIR_NONE)
        return NULL;
    weir_id value = WEIR_NONE, node = WEIR_NONE;
    WEIR_TRY(weir_onnx_value(im, tensor, &(weir_onnx_origin){0}, &value));
    weir_node_request request = {
        .type = "output",
        .inputs = &value,
        .input_count = 1,
        .attrs = WEIR_ATTRS(WEIR_TEXT("name", name)),
    };
    return weir_job_add(job, &request, &node);
}

static weir_error *build_job(weir_onnx_importer *im, const Onnx__Model *model) {
    const Onnx__Graph *graph = im->graph = model ? model->graph : NULL;
    if (!graph)
        return weir_fail(WEIR_BAD_FILE, "it holds no graph");
    const char *name = weir_path_with_extension(im->scratch, weir_path_name(im->path), "");
    WEIR_NEED(name);
    WEIR_TRY(weir_job_create(name, "cpu", &im->model->job));
    WEIR_TRY(find_opset(im, model));
    WEIR_TRY(count_reads(im, graph));
    WEIR_TRY(find_makers(im));
    WEIR_TRY(define_initializers(im));
    WEIR_TRY(weir_onnx_add_inputs(im));
    WEIR_TRY(weir_onnx_mark_weights(im));
    const Onnx__Node **nodes = NULL;
    WEIR_TRY(weir_onnx_find_patterns(im, &nodes));
    weir_onnx_origin *origins = NULL;
    WEIR_TRY(weir_onnx_find_origins(im, &origins));
    for (size_t i = 0; i < graph->n_node; i++) {
        const Onnx__Node *node = nodes[i];
        if (!node)
            continue;
        weir_error *error = weir_onnx_add_node(im, node, &origins[i]);
        if (error && node->name[0])
            return weir_wrap(error, "node `%s`", node->name);
        WEIR_TRY(weir_wrap(error, "node %zu (%s)", i, node->op_type));
    }
    for (size_t i = 0; i < graph->n_output; i++)
        WEIR_TRY(add_output(im, graph->output[i]->name));
    return NULL;
}

static weir_error *unpack(weir_arena *arena, weir_bytes file, ProtobufCMessage **out) {
    static const weir_read_params params = {
        .limits = {{&onnx__node__descriptor, WEIR_MAX_OPS, "ops"}}};
    static const char pointer[] = "version https://git-lfs";
    if (strncmp((const char *)file.data, pointer, sizeof pointer - 1) == 0)
        return weir_fail(WEIR_BAD_FILE,
                         "it is a Git LFS pointer; `git lfs pull` fetches the model");
    return weir_message_unpack(arena, &onnx__model__descriptor, file, &params, out);
}

static weir_error *import(weir_onnx_importer *im) {
    struct stat status;
    if (stat(im->path, &status) == 0)
        WEIR_TRY(weir_wrap(weir_check_message_size((size_t)status.st_size), "%s", im->path));
    // The message has its own copy of the weights, so the file's bytes go as soon as it is made.
    weir_arena bytes = {0};
    weir_bytes file;
    ProtobufCMessage *model = NULL;
    weir_error *error = weir_file_read(&bytes, im->path, &file);
    if (!error)
        error = weir_wrap(unpack(im->params->skip_weights ? im->scratch : im->kept, file, &model),
                          "%s", im->path);
    weir_arena_free(&bytes);
    WEIR_TRY(error);
    return weir_wrap(build_job(im, (const Onnx__Model *)model), "%s", im->path);
}

weir_error *weir_onnx_import(weir_arena *arena, const char *path, const weir_onnx_params *params,
                             weir_onnx_model *out) {
    static const weir_onnx_params defaults = {0};
    weir_arena scratch = {0};
    *out = (weir_onnx_model){0};
    weir_onnx_importer im = {arena, &scratch, path, params ? params : &defaults, .model = out};
    weir_error *error = import(&im);
    weir_arena_free(&scratch);
    if (error) {
        weir_job_destroy(out->job);
        *out = (weir_onnx_model){0};
    }
    return error;
}
