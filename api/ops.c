// weir_apply and its shorthands.
#include "api/handles.h"
#include "core/ops/rules.h"

static weir_error *apply(weir_source source, weir_graph *graph, const weir_application *what,
                         weir_tensor **outputs, int32_t output_count) {
    WEIR_TRY(weir_graph_check_building(graph));
    if (!what || !what->type || what->input_count < 0 || (what->input_count > 0 && !what->inputs))
        return weir_fail(WEIR_INVALID, "an op needs a type and its inputs");
    const weir_op *op = weir_op_set_find(&graph->context->ops, what->type);
    if (op && (!op->infer || op->placing == WEIR_PLACED || op->placing == WEIR_JOINS_LOCAL))
        return weir_fail(WEIR_INVALID, "%s has a function of its own, and cannot be applied",
                         op->name);
    weir_node_request request = {what->type, .name = what->name, .source = source,
                                 .input_count = what->input_count,
                                 .attrs = {what->attrs, what->attr_count}};
    return weir_graph_add(graph, &request, what->inputs, outputs, output_count);
}

weir_error *weir_apply_at(weir_source source, weir_graph *graph,
                          const weir_application *application, weir_tensor **outputs,
                          int32_t output_count) {
    return weir_error_at(apply(source, graph, application, outputs, output_count), source);
}

static weir_error *apply_to_one(weir_source source, const char *type, weir_graph *graph,
                                weir_tensor *x, weir_attrs attrs, weir_tensor **out) {
    return weir_apply_at(source, graph, &(weir_application){type, &x, 1, attrs.at, attrs.count},
                         out, 1);
}

weir_error *weir_unary_at(weir_source source, const char *type, weir_graph *graph, weir_tensor *x,
                          weir_tensor **out) {
    return apply_to_one(source, type, graph, x, (weir_attrs){0}, out);
}

weir_error *weir_binary_at(weir_source source, const char *type, weir_graph *graph, weir_tensor *a,
                           weir_tensor *b, weir_tensor **out) {
    return weir_apply_at(source, graph, &(weir_application){type, (weir_tensor *[]){a, b}, 2}, out,
                         1);
}

weir_error *weir_linear_at(weir_source source, weir_graph *graph, weir_tensor *x,
                           weir_tensor *weights, weir_tensor *bias, weir_tensor **out) {
    weir_tensor *inputs[] = {x, weights, bias};
    return weir_apply_at(source, graph, &(weir_application){"linear", inputs, bias ? 3 : 2}, out,
                         1);
}

// `own` is the one attribute that convolution and pooling do not share.
static weir_error *apply_window(weir_source source, weir_graph *graph, weir_application what,
                                const weir_window *window, weir_attr own, weir_tensor **out) {
    int64_t stride = window->stride, padding = window->padding;
    int64_t dilation = window->dilation ? window->dilation : 1;
    weir_attr attrs[] = {WEIR_INTS("strides", stride, stride),
                         WEIR_INTS("pads", padding, padding, padding, padding),
                         WEIR_INTS("dilations", dilation, dilation), own};
    what.attrs = attrs;
    what.attr_count = WEIR_LENGTH(attrs);
    return weir_apply_at(source, graph, &what, out, 1);
}

weir_error *weir_conv2d_at(weir_source source, weir_graph *graph, weir_tensor *x,
                           weir_tensor *weights, weir_tensor *bias, const weir_window *window,
                           weir_tensor **out) {
    weir_window full = window ? *window : (weir_window){0};
    weir_tensor *inputs[] = {x, weights, bias};
    full.stride = full.stride ? full.stride : 1;
    return apply_window(source, graph, (weir_application){"conv2d", inputs, bias ? 3 : 2}, &full,
                        (weir_attr)WEIR_INT("groups", full.groups ? full.groups : 1), out);
}

weir_error *weir_pool2d_at(weir_source source, const char *type, weir_graph *graph, weir_tensor *x,
                           const weir_window *window, weir_tensor **out) {
    weir_window full = window ? *window : (weir_window){0};
    full.stride = full.stride ? full.stride : full.size;
    return apply_window(source, graph, (weir_application){type, &x, 1}, &full,
                        (weir_attr)WEIR_INTS("kernel", full.size, full.size), out);
}

weir_error *weir_listed_at(weir_source source, const char *type, const char *attr,
                           weir_graph *graph, weir_tensor *x, const int64_t *list, int32_t count,
                           weir_tensor **out) {
    return apply_to_one(source, type, graph, x,
                        (weir_attrs)WEIR_ATTRS(WEIR_INT_LIST(attr, list, count)), out);
}

weir_error *weir_cast_at(weir_source source, weir_graph *graph, weir_tensor *x, weir_dtype dtype,
                         weir_tensor **out) {
    const char *name = weir_dtype_name(dtype);
    return apply_to_one(source, "cast", graph, x, (weir_attrs)WEIR_ATTRS(WEIR_TEXT("dtype", name)),
                        out);
}

weir_error *weir_gelu_tanh_at(weir_source source, weir_graph *graph, weir_tensor *x,
                              weir_tensor **out) {
    return apply_to_one(source, "gelu", graph, x,
                        (weir_attrs)WEIR_ATTRS(WEIR_INT("approximate", 1)), out);
}

weir_error *weir_scale_at(weir_source source, weir_graph *graph, weir_tensor *x, double factor,
                          weir_tensor **out) {
    return apply_to_one(source, "scale", graph, x,
                        (weir_attrs)WEIR_ATTRS(WEIR_REAL("factor", factor)), out);
}

weir_error *weir_slice_at(weir_source source, weir_graph *graph, weir_tensor *x, int32_t axis,
                          int64_t start, int64_t end, weir_tensor **out) {
    weir_meta meta = x ? x->meta : (weir_meta){0};
    int64_t starts[WEIR_MAX_AXES] = {0}, steps[WEIR_MAX_AXES] = {1, 1, 1, 1, 1, 1, 1, 1};
    if (x) {
        WEIR_TRY(weir_error_at(weir_wrap(weir_resolve_axis(axis, meta.ndim, &axis), "slice of %s",
                                         weir_meta_label(&meta).chars),
                               source));
        starts[axis] = start;
        meta.dims[axis] = end;
    }
    weir_attrs attrs = WEIR_ATTRS(WEIR_INT_LIST("starts", starts, meta.ndim),
                                  WEIR_INT_LIST("ends", meta.dims, meta.ndim),
                                  WEIR_INT_LIST("steps", steps, meta.ndim));
    return apply_to_one(source, "slice", graph, x, attrs, out);
}

weir_error *weir_concat_at(weir_source source, weir_graph *graph, weir_tensor *const *parts,
                           int32_t count, int32_t axis, weir_tensor **out) {
    weir_attr attr = WEIR_INT("axis", axis);
    return weir_apply_at(source, graph, &(weir_application){"concat", parts, count, &attr, 1}, out,
                         1);
}

static weir_error *to_global(weir_source source, weir_graph *graph, weir_tensor *x,
                             const weir_distribution *distribution, weir_tensor **out) {
    WEIR_TRY(weir_graph_check_building(graph));
    WEIR_REQUIRE(x && distribution, "a tensor and a distribution");
    weir_placement placement;
    weir_node_request request = {x->placement.self ? "from_local" : "to_global", .source = source,
                                 .input_count = 1, .sbp = distribution->sbp};
    WEIR_TRY(weir_placement_from(&graph->arena, graph->context, x->placement.device, distribution,
                                 &placement));
    WEIR_TRY(weir_job_add_placement(graph->own_job, &placement, &request.placement));
    return weir_graph_add(graph, &request, &x, out, 1);
}

weir_error *weir_to_global_at(weir_source source, weir_graph *graph, weir_tensor *x,
                              const weir_distribution *distribution, weir_tensor **out) {
    return weir_error_at(to_global(source, graph, x, distribution, out), source);
}
