// Turns a program's definition of an op into a record like those of Weir's own.
#include <string.h>

#include "api/handles.h"
#include "core/ops/gradient.h"
#include "core/plan/host.h"

// So that a firing's views fit on the stack, and it allocates nothing.
#define MOST_OPERANDS 32

typedef struct {
    weir_op record;
    weir_op_definition definition;
} custom_op;

struct weir_piece_view {
    const weir_operand *operand;
    void *data;
    int32_t micro_batch;
};

struct weir_signature_list {
    weir_signatures *rows;
};

weir_error *weir_error_create(weir_code code, const char *format, ...) {
    weir_arena arena = {0};
    va_list values;
    va_start(values, format);
    const char *message = format ? weir_arena_vprintf(&arena, format, values) : "it failed";
    va_end(values);
    // A finding cannot be made of a message.
    code = code == WEIR_OK || code == WEIR_FINDING ? WEIR_INVALID : code;
    weir_error *error = message ? weir_fail(code, "%s", message) : weir_out_of_memory();
    weir_arena_free(&arena);
    return error;
}

void *weir_piece_data(const weir_piece_view *piece) {
    return piece->data;
}

weir_meta weir_piece_meta(const weir_piece_view *piece) {
    return piece->operand->meta;
}

weir_meta weir_piece_logical_meta(const weir_piece_view *piece) {
    return *weir_operand_whole(piece->operand);
}

int64_t weir_piece_position(const weir_piece_view *piece, int32_t axis, int64_t index) {
    if (axis < 0 || axis >= piece->operand->meta.ndim)
        return -1;
    return weir_share_position(&piece->operand->share, axis, index, piece->micro_batch);
}

static const weir_op_definition *definition_of(const weir_op *record) {
    return &((const custom_op *)record)->definition;
}

static weir_custom_op describe(const weir_op *record, weir_attrs attrs) {
    return (weir_custom_op){attrs.at, attrs.count, record->min_inputs, record->outputs,
                            definition_of(record)->data};
}

static weir_error *infer(const weir_op_args *args, weir_meta *outputs) {
    weir_custom_op op = describe(args->op, args->attrs);
    return definition_of(args->op)->infer(&op, args->inputs, outputs);
}

weir_error *weir_signature_list_add(weir_signature_list *list, const weir_spread *spreads) {
    WEIR_REQUIRE(list && spreads, "a list and a spread for each input and output");
    for (int32_t i = 0; i < list->rows->input_count + list->rows->output_count; i++)
        if (spreads[i] < WEIR_PARTIAL || spreads[i] > WEIR_SPLIT(WEIR_MAX_AXES - 1))
            return weir_fail(WEIR_INVALID,
                             "entry %d of a signature is not a split, broadcast or partial", i);
    return weir_signature_add_row(list->rows, spreads, spreads + list->rows->input_count);
}

static weir_error *list_signatures(const weir_op_args *args, const weir_meta *outputs,
                                   weir_signatures *list) {
    (void)outputs;
    weir_custom_op op = describe(args->op, args->attrs);
    return definition_of(args->op)->signatures(&op, args->inputs, &(weir_signature_list){list});
}

static weir_error *run_kernel(const weir_op *record, const weir_host_call *call) {
    const weir_kernel_spec *spec = call->spec;
    weir_piece_view views[MOST_OPERANDS];
    const weir_piece_view *pointers[MOST_OPERANDS];
    for (int32_t i = 0; i < spec->input_count + spec->output_count; i++) {
        views[i] = (weir_piece_view){i < spec->input_count ? &spec->inputs[i]
                                                           : &spec->outputs[i - spec->input_count],
                                     call->data[i], call->micro_batch};
        pointers[i] = &views[i];
    }
    weir_custom_op op = describe(record, spec->stages[0].attrs);
    return definition_of(record)->kernel(
        &op, &(weir_custom_call){pointers, pointers + spec->input_count, call->step,
                                 call->micro_batch, call->rank});
}

static weir_error *make_lazies(weir_graph *graph, const weir_id *values, int32_t count,
                               weir_tensor **out) {
    for (int32_t i = 0; i < count; i++)
        if (values[i] != WEIR_NONE)
            WEIR_TRY(weir_graph_lazy(graph, values[i], &out[i]));
    return NULL;
}

static weir_error *derive(weir_backward *backward) {
    weir_graph *graph = backward->owner;
    const weir_node *node = &backward->node;
    if (!graph)
        return weir_fail(WEIR_UNSUPPORTED,
                         "a program's own op has a gradient only in a graph that it builds");
    weir_tensor *inputs[MOST_OPERANDS] = {0}, *outputs[MOST_OPERANDS] = {0};
    weir_tensor *output_grads[MOST_OPERANDS] = {0}, *input_grads[MOST_OPERANDS] = {0};
    WEIR_TRY(make_lazies(graph, backward->inputs, node->inputs.count, inputs));
    WEIR_TRY(make_lazies(graph, backward->outputs, node->outputs.count, outputs));
    WEIR_TRY(make_lazies(graph, backward->output_grads, node->outputs.count, output_grads));
    weir_custom_op op = describe(node->op, node->attrs);
    graph->deriving = backward;
    weir_error *error = definition_of(node->op)->gradient(
        &op, &(weir_custom_backward){graph, inputs, outputs, output_grads, backward->wanted,
                                     input_grads});
    graph->deriving = NULL;
    WEIR_TRY(error);
    for (int32_t i = 0; i < node->inputs.count; i++) {
        if (input_grads[i] && input_grads[i]->graph != graph)
            return weir_fail(WEIR_INVALID, "its rule must give lazy tensors of `%s`",
                             graph->job->name);
        backward->input_grads[i] = input_grads[i] ? input_grads[i]->value : WEIR_NONE;
    }
    return NULL;
}

// Of the ops that later versions add, so that none takes the name of a program's own.
#define KEPT_PREFIX "weir_"

static weir_error *check_definition(const weir_context *context, const weir_op_definition *given) {
    if (weir_op_set_find(&context->ops, given->name))
        return weir_fail(WEIR_INVALID, "there is an op of that name already");
    if (strncmp(given->name, KEPT_PREFIX, strlen(KEPT_PREFIX)) == 0)
        return weir_fail(WEIR_INVALID, "names that start with " KEPT_PREFIX " are kept for Weir");
    if (!given->infer || !given->kernel)
        return weir_fail(WEIR_INVALID, "it needs a shape rule and a kernel");
    if (given->input_count < 0 || given->output_count < 1 ||
        given->input_count > MOST_OPERANDS - given->output_count)
        return weir_fail(WEIR_INVALID, "it must have an output, and at most %d inputs and outputs",
                         MOST_OPERANDS);
    if (given->attr_count < 0 || (given->attr_count > 0 && !given->attrs))
        return weir_fail(WEIR_INVALID, "its attributes are missing, or their count is negative");
    return NULL;
}

static weir_error *register_op(weir_context *context, const weir_op_definition *given) {
    weir_arena *arena = &context->arena;
    custom_op *op = NULL;
    weir_attr_rule *rules = NULL;
    WEIR_TRY(check_definition(context, given));
    WEIR_ALLOC(arena, op, 1);
    WEIR_ALLOC(arena, rules, given->attr_count);
    for (int32_t i = 0; i < given->attr_count; i++)
        WEIR_TRY(weir_attr_copy(arena, &given->attrs[i], &rules[i].fallback));
    op->definition = *given;
    op->record = (weir_op){
        .summary = "One of the program's own ops.",
        .family = WEIR_FAMILY_MOVEMENT,
        .min_inputs = given->input_count,
        .max_inputs = given->input_count,
        .outputs = given->output_count,
        .attrs = rules,
        .attr_count = given->attr_count,
        .infer = infer,
        .signatures = given->signatures ? list_signatures : NULL,
        .gradient = given->gradient ? derive : NULL,
        .host_kernel = run_kernel,
    };
    WEIR_NEED(op->record.name = weir_arena_strdup(arena, given->name));
    WEIR_PUSH(arena, context->ops, &op->record);
    return NULL;
}

weir_error *weir_register_op(weir_context *context, const weir_op_definition *definition) {
    WEIR_REQUIRE(context && definition && definition->name && *definition->name,
                 "a context and a definition with a name");
    return weir_wrap(register_op(context, definition), "cannot register the op `%s`",
                     definition->name);
}

static weir_error *apply_source(weir_source source, weir_graph *graph, const weir_application *what,
                                const weir_distribution *distribution, weir_tensor **outputs,
                                int32_t output_count) {
    WEIR_TRY(weir_graph_check_building(graph));
    if (!what || !what->type || what->input_count != 0)
        return weir_fail(WEIR_INVALID, "a source needs a type, and takes no inputs");
    const weir_op *op = weir_op_set_find(&graph->context->ops, what->type);
    if (op && !op->infer)
        return weir_fail(WEIR_INVALID, "%s has a function of its own, and cannot be applied",
                         op->name);
    weir_node_request request = {what->type, .name = what->name, .source = source,
                                 .attrs = {what->attrs, what->attr_count}};
    if (distribution) {
        weir_placement placement;
        request.sbp = distribution->sbp;
        WEIR_TRY(weir_placement_from(&graph->arena, graph->context,
                                     graph->job->placements.at[WEIR_SELF].device, distribution,
                                     &placement));
        WEIR_TRY(weir_job_add_placement(graph->own_job, &placement, &request.placement));
    }
    return weir_graph_add(graph, &request, NULL, outputs, output_count);
}

weir_error *weir_apply_source_at(weir_source source, weir_graph *graph,
                                 const weir_application *application,
                                 const weir_distribution *distribution, weir_tensor **outputs,
                                 int32_t output_count) {
    return weir_error_at(
        apply_source(source, graph, application, distribution, outputs, output_count), source);
}
