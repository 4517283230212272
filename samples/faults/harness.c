#include "harness.h"

#include <string.h>

const weir_distribution by_rows = {.sbp = {{WEIR_SPLIT(0)}}}, copied = {0};

typedef struct {
    fault_program *program;
    bool healthy;
} choice;

static weir_error *run_rank(weir_context *context, void *data) {
    const choice *chosen = data;
    return chosen->program(context, weir_context_rank(context), chosen->healthy);
}

int fault_main(int argc, char **argv, weir_context_params params, fault_program *program) {
    choice chosen = {program, false};
    sample_parse(argc, argv,
                 (sample_flag[]){
                     {"--trace", "record into the file named next", .value = &params.trace},
                     {"--healthy", "leave the mistake out", .on = &chosen.healthy},
                     {0},
                 });
    return sample_exit(weir_launch(&params, run_rank, &chosen));
}

weir_error *model_compile(weir_context *context, model_settings settings, model *out) {
    weir_tensor *x = NULL, *w = NULL;
    *out = (model){0};
    WEIR_TRY(sample_tensor(context, WEIR_META(WEIR_F32, ROWS, WIDTH), &by_rows, 1, 1, &out->batch));
    WEIR_TRY(
        sample_tensor(context, WEIR_META(WEIR_F32, WIDTH, WIDTH), &copied, settings.seed, 1, &w));
    WEIR_TRY(weir_graph_create(context, settings.name ? settings.name : "train", &out->graph));
    weir_graph *graph = out->graph;
    WEIR_TRY(weir_graph_input(graph, "x", out->batch, &x));
    WEIR_TRY(weir_graph_variable(graph, "w", w, &w));
    if (settings.first_op)
        WEIR_TRY(weir_apply(graph, &(weir_application){settings.first_op, &x, 1}, &x, 1));
    WEIR_TRY(weir_linear(graph, x, w, NULL, &x));
    for (int32_t layer = 0; layer < settings.extra_layers; layer++)
        WEIR_TRY(weir_tanh(graph, x, &x));
    WEIR_TRY(weir_reduce_mean(graph, x, WEIR_LIST(0, 1), &x));
    WEIR_TRY(weir_graph_output(graph, "loss", x));
    WEIR_TRY(weir_graph_minimize(graph, x, &(weir_optimizer){.learning_rate = 0.1}));
    return weir_graph_compile(graph, &settings.options);
}

weir_error *model_train(weir_context *context, model *net) {
    for (int step = 0; step < STEPS; step++)
        WEIR_TRY(weir_graph_call_step(net->graph, step, &net->batch, 1, &net->loss, 1));
    return weir_context_wait(context);
}

static weir_error *keep_meta(const weir_custom_op *op, const weir_meta *inputs,
                             weir_meta *outputs) {
    (void)op;
    outputs[0] = inputs[0];
    return NULL;
}

static weir_error *row_by_row(const weir_custom_op *op, const weir_meta *inputs,
                              weir_signature_list *list) {
    (void)op, (void)inputs;
    return weir_signature_list_add(list, (weir_spread[]){WEIR_SPLIT(0), WEIR_SPLIT(0)});
}

static weir_error *call_hook(const weir_custom_op *op, const weir_custom_call *call) {
    const hooked_op *hooked = op->data;
    if (hooked->hook)
        hooked->hook(hooked->context, call->rank, call->step);
    weir_meta meta = weir_piece_meta(call->inputs[0]);
    memmove(weir_piece_data(call->outputs[0]), weir_piece_data(call->inputs[0]),
            weir_meta_bytes(&meta));
    return NULL;
}

weir_error *register_hooked_op(const char *name, hooked_op *op) {
    return weir_register_op(op->context,
                            &(weir_op_definition){name, 1, 1, .data = op, .infer = keep_meta,
                                                  .signatures = row_by_row, .kernel = call_hook});
}
