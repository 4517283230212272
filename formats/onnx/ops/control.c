// Exporters branch on shapes, as for squeezing an axis that may not be 1. With the shapes fixed,
// the condition is known and the branch that it takes is read in its place.
#include "formats/onnx/converter.h"

static weir_error *need_free(const weir_onnx_importer *im, const char *name) {
    if (!weir_onnx_find(im, name) && weir_map_get(&im->makers, name) == WEIR_NONE)
        return NULL;
    return weir_fail(WEIR_UNSUPPORTED, "its branch has a tensor `%s`, and so has another graph",
                     name);
}

static weir_error *add_branch(weir_onnx_node *node, const Onnx__Graph *branch) {
    weir_onnx_importer *im = node->im;
    for (size_t i = 0; i < branch->n_initializer; i++) {
        weir_onnx_tensor *tensor = NULL;
        WEIR_TRY(need_free(im, branch->initializer[i]->name));
        WEIR_TRY(
            weir_onnx_stored(im, branch->initializer[i]->name, branch->initializer[i], &tensor));
        WEIR_TRY(weir_onnx_define(im, tensor));
    }
    for (size_t i = 0; i < branch->n_node; i++) {
        for (size_t k = 0; k < branch->node[i]->n_output; k++)
            WEIR_TRY(need_free(im, branch->node[i]->output[k]));
        WEIR_TRY(weir_onnx_add_node(im, branch->node[i], node->origin));
    }
    return NULL;
}

static weir_error *convert_if(weir_onnx_node *node) {
    double condition = 0;
    WEIR_TRY(weir_onnx_scalar(node, "cond", 0, &condition));
    const Onnx__Attribute *attr =
        weir_onnx_attr(node, condition != 0 ? "then_branch" : "else_branch");
    const Onnx__Graph *branch = attr ? attr->graph : NULL;
    if (!branch || branch->n_output != node->proto->n_output || branch->n_sparse_initializer > 0)
        return weir_fail(WEIR_INVALID, "its branch is missing, or does not fit it");
    WEIR_TRY(add_branch(node, branch));
    node->first_value = node->im->model->job->values.count; // the branch's tensors keep their names
    for (int32_t i = 0; i < (int32_t)branch->n_output; i++) {
        weir_onnx_tensor *result = weir_onnx_find(node->im, branch->output[i]->name);
        if (!result)
            return weir_fail(WEIR_BAD_FILE, "nothing makes the output `%s`",
                             branch->output[i]->name);
        if (weir_onnx_wants(node, i))
            WEIR_TRY(weir_onnx_answer(node, result));
    }
    return NULL;
}

const weir_onnx_converter weir_onnx_control_ops[] = {
    {"If", 1, 1, 1, "else_branch:g then_branch:g", convert_if, .more_outputs = INT32_MAX},
    {0},
};
