#include "tests/formats/onnx/models.h"

#include "core/job/element.h"
#include "core/ops/op.h"
#include "core/proto/message.h"
#include "formats/onnx/onnx.pb-c.h"
#include "kernels/reference/reference.h"

const char *write_model(const char *name, int32_t opset, const char *graph) {
    const char *text = weir_arena_printf(
        test_arena(), "ir_version: 8 opset { version: %d } graph { %s }", opset, graph);
    ProtobufCMessage *model = NULL;
    weir_bytes bytes = {(const uint8_t *)text, strlen(text)};
    OK(weir_message_parse(test_arena(), &onnx__model__descriptor, bytes, &(weir_read_params){0},
                          &model));
    OK(weir_message_pack(test_arena(), model, &bytes));
    OK(weir_file_write(scratch_path(name), &bytes, 1));
    return scratch_path(name);
}

weir_onnx_model import_file(const char *path, const weir_onnx_params *params) {
    weir_onnx_model model;
    OK(weir_onnx_import(test_arena(), path, params, &model));
    return model;
}

weir_onnx_model import_graph(int32_t opset, const char *graph) {
    return import_file(write_model("model.onnx", opset, graph), NULL);
}

weir_error *try_import(const char *path, const weir_onnx_params *params) {
    weir_onnx_model model;
    WEIR_TRY(weir_onnx_import(test_arena(), path, params, &model));
    weir_job_destroy(model.job);
    return NULL;
}

static const weir_value *value_named(const weir_job *job, const char *name) {
    weir_id id = weir_job_find_value(job, name);
    if (id == WEIR_NONE)
        fail_at(__FILE__, __LINE__, "the job has no value %s", name);
    return &job->values.at[id];
}

const weir_node *maker_of(const weir_job *job, const char *value) {
    return &job->nodes.at[value_named(job, value)->producer];
}

const char *meta_of(const weir_job *job, const char *value) {
    return weir_arena_strdup(test_arena(), weir_meta_label(&value_named(job, value)->meta).chars);
}

const char *types_of(const weir_job *job) {
    weir_text text = {0};
    WEIR_EACH (const weir_node, node, job->nodes)
        weir_text_printf(&text, "%s%s", text.length ? " " : "", node->type);
    return weir_text_finish(&text, test_arena());
}

static void compute(const weir_node *node, const weir_view *values) {
    weir_view inputs[WEIR_EXAMPLE_INPUTS];
    REQUIRE(node->inputs.count <= WEIR_EXAMPLE_INPUTS);
    for (int32_t i = 0; i < node->inputs.count; i++)
        inputs[i] = values[node->inputs.at[i]];
    OK(weir_reference_compute(&(weir_reference_task){
        node->op, node->attrs, inputs, &values[node->outputs.at[0]], node->inputs.count}));
}

weir_array evaluate(const weir_onnx_model *model, const void *input) {
    const weir_job *job = model->job;
    OK(weir_job_check_runnable(job));
    REQUIRE(job->inputs.count <= 1 && job->variables.count == model->weights.count);
    weir_view *values = weir_arena_alloc(test_arena(), (size_t)job->values.count, sizeof *values);
    for (weir_id id = 0; id < job->values.count; id++) {
        weir_meta *meta = &job->values.at[id].meta;
        values[id] = (weir_view){weir_arena_alloc(test_arena(), weir_meta_bytes(meta), 1), meta};
    }
    WEIR_EACH (const weir_port, port, job->inputs) {
        const weir_view *view = &values[port->value];
        for (int64_t i = 0; i < weir_meta_elements(view->header); i++)
            weir_store_real(view->header->dtype, view->data, i,
                            input ? weir_load_real(view->header->dtype, input, i) : (double)i + 1);
    }
    WEIR_EACH (const weir_array, weight, model->weights) {
        const weir_view *view = &values[value_named(job, weight->name) - job->values.at];
        REQUIRE(weir_same_meta(view->header, &weight->meta));
        memcpy(view->data, weight->data, weir_meta_bytes(&weight->meta));
    }
    WEIR_EACH (const weir_node, node, job->nodes)
        if (node->op->infer)
            compute(node, values);
    const weir_view *output = &values[job->outputs.at[0].value];
    return (weir_array){.meta = *output->header, .data = output->data};
}
