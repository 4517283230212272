// A small GPT learns a text file, byte by byte, and then writes some more like it.
//
//   gpt --text FILE
//   gpt --text FILE --layout 2x2x2 --micro-batches 4      data x tensor x pipeline, as 8 threads
//   mpirun -np 8 gpt --text FILE --layout 2x2x2 --micro-batches 4
//
// The loss is the same in all three. The batches come from an op of the program's own.
#include "models/gpt.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "training.h"

#define BUILT_IN_TEXT                                                                              \
    "A weir is a low wall across a river. The water rises behind it and runs over the top, and "   \
    "the depth of that sheet of water tells how much is flowing. So a weir does not stop the "     \
    "river; it lets the river be measured. When the flow fails, the keeper walks upstream from "   \
    "weir to weir, until the place is found where the water is held back.\n"

typedef struct {
    training_settings training;
    gpt_config model;
    int32_t batch, written;
    unsigned char *text;
    int64_t length;
} settings;

static weir_error *infer_batch(const weir_custom_op *op, const weir_meta *inputs,
                               weir_meta *outputs) {
    (void)inputs;
    const settings *chosen = op->data;
    outputs[0] = WEIR_META(WEIR_I64, chosen->batch, chosen->model.context);
    return NULL;
}

// Each row is a stretch of the text chosen by the step and the row's place in the whole batch. So
// the first stage and the last agree on it without a word, and so does a resumed run.
static weir_error *load_batch(const weir_custom_op *op, const weir_custom_call *call) {
    const settings *chosen = op->data;
    const weir_piece_view *piece = call->outputs[0];
    int64_t *tokens = weir_piece_data(piece), shift = op->attrs[0].integer,
            context = chosen->model.context;
    for (int64_t row = 0; row < weir_piece_meta(piece).dims[0]; row++) {
        uint64_t start = training_draw((uint32_t)chosen->training.seed, call->step,
                                       weir_piece_position(piece, 0, row)) %
                         (uint64_t)chosen->length;
        for (int64_t i = 0; i < context; i++)
            tokens[row * context + i] = chosen->text[((int64_t)start + shift + i) % chosen->length];
    }
    return NULL;
}

static weir_error *load(weir_graph *graph, const gpt_config *model, const char *name, int32_t stage,
                        int64_t shift, weir_tensor **out) {
    gpt_place place;
    weir_attr attr = WEIR_INT("shift", shift);
    return weir_apply_source(
        graph, (&(weir_application){"text_batch", .attrs = &attr, .attr_count = 1, .name = name}),
        gpt_batch_on(model, stage, &place), out, 1);
}

static weir_error *train(model_weights *weights, const settings *chosen) {
    const gpt_config *model = &chosen->model;
    weir_tensor *tokens = NULL, *targets = NULL, *logits = NULL, *loss = NULL;
    WEIR_TRY(model_begin_graph(weights, "train"));
    weir_graph *graph = weights->graph;
    WEIR_TRY(load(graph, model, "tokens", 0, 0, &tokens));
    WEIR_TRY(gpt_forward(weights, model, tokens, &logits));
    WEIR_TRY(weir_scope_push(graph, "loss"));
    WEIR_TRY(load(graph, model, "targets", model->stages - 1, 1, &targets));
    WEIR_TRY(weir_cross_entropy(graph, logits, targets, &loss));
    WEIR_TRY(weir_scope_pop(graph));
    WEIR_TRY(weir_graph_output(graph, "loss", loss));
    weir_optimizer adamw = {
        WEIR_ADAMW,          chosen->training.learning_rate, .schedule = {.warmup_steps = 10},
        .weight_decay = 0.1, .decay_matrices_only = true,    .clip_norm = 1,
        .beta2 = 0.99};
    WEIR_TRY(weir_graph_minimize(graph, loss, &adamw));
    return training_run(weights->context, graph, &chosen->training, NULL, NULL);
}

// Every rank follows the text, and so can write its own piece of the next window.
static weir_error *continue_text(weir_context *context, weir_graph *graph, const settings *chosen,
                                 weir_tensor *input, int64_t *window, float *scores) {
    const gpt_config *model = &chosen->model;
    weir_tensor *logits = NULL;
    for (int32_t i = 0; i < model->context; i++)
        window[i] = chosen->text[i % chosen->length];
    for (int32_t i = 0; i < chosen->written; i++) {
        if (weir_tensor_piece(input, NULL, NULL))
            WEIR_TRY(weir_tensor_write(input, window, (size_t)model->context * sizeof *window));
        WEIR_TRY(weir_graph_call(graph, &input, 1, &logits, 1));
        WEIR_TRY(weir_tensor_gather(
            logits, scores, (size_t)model->data * (size_t)model->vocabulary * sizeof *scores));
        int best = 0;
        for (int byte = 1; byte < model->vocabulary; byte++)
            best = scores[byte] > scores[best] ? byte : best;
        memmove(window, window + 1, (size_t)(model->context - 1) * sizeof *window);
        window[model->context - 1] = best;
        if (weir_context_rank(context) == 0)
            putchar(best == '\n' || (best >= ' ' && best != 0x7f) ? best : '?');
    }
    if (weir_context_rank(context) == 0)
        putchar('\n');
    return NULL;
}

// A second graph, with the same weights and no dropout. It has a row for each data-parallel group.
static weir_error *write_text(model_weights *weights, const settings *chosen) {
    gpt_config model = chosen->model;
    model.dropout = 0;
    gpt_place place;
    const weir_distribution *where = gpt_batch_on(&model, 0, &place);
    weir_meta meta = WEIR_META(WEIR_I64, model.data, model.context);
    weir_tensor *input = NULL, *x = NULL;
    WEIR_TRY(where ? weir_tensor_create_global(weights->context, meta, where, NULL, &input)
                   : weir_tensor_create(weights->context, meta, NULL, &input));
    WEIR_TRY(model_begin_graph(weights, "write"));
    weir_graph *graph = weights->graph;
    WEIR_TRY(weir_graph_input(graph, "tokens", input, &x));
    WEIR_TRY(gpt_forward(weights, &model, x, &x));
    WEIR_TRY(weir_slice(graph, x, 1, model.context - 1, model.context, &x));
    WEIR_TRY(weir_graph_output(graph, "next", x));
    WEIR_TRY(weir_graph_compile(graph, NULL));

    int64_t *window = calloc((size_t)model.context, sizeof *window);
    float *scores = calloc((size_t)model.data * (size_t)model.vocabulary, sizeof *scores);
    weir_error *error = window && scores
                            ? continue_text(weights->context, graph, chosen, input, window, scores)
                            : weir_error_create(WEIR_NO_MEMORY, "there is no memory to write in");
    free(window);
    free(scores);
    return error;
}

static weir_error *rank_main(weir_context *context, void *data) {
    const settings *chosen = data;
    model_weights weights = {context, (unsigned)chosen->training.seed};
    weir_attr shift = WEIR_INT("shift", 0);
    WEIR_TRY(weir_register_op(context,
                              &(weir_op_definition){"text_batch", 0, 1, &shift, 1, data,
                                                    .infer = infer_batch, .kernel = load_batch}));
    WEIR_TRY(train(&weights, chosen));
    return chosen->written > 0 ? write_text(&weights, chosen) : NULL;
}

static weir_error *read_text(const char *path, settings *chosen) {
    static char built_in[] = BUILT_IN_TEXT;
    FILE *file = path ? fopen(path, "rb") : fmemopen(built_in, strlen(built_in), "rb");
    if (!file)
        return weir_error_create(WEIR_IO, "cannot open %s: %s", path, strerror(errno));
    chosen->length = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    chosen->text = chosen->length > 0 ? malloc((size_t)chosen->length) : NULL;
    bool whole = chosen->text && fseek(file, 0, SEEK_SET) == 0 &&
                 fread(chosen->text, (size_t)chosen->length, 1, file) == 1;
    fclose(file);
    return whole ? NULL : weir_error_create(WEIR_IO, "%s is empty, or cannot be read whole", path);
}

static weir_error *read_layout(const char *layout, settings *chosen) {
    int32_t *extents[] = {&chosen->model.data, &chosen->model.tensor, &chosen->model.stages};
    const char *next = layout;
    for (int i = 0; i < 3; i++) {
        char *end = NULL;
        long extent = strtol(next, &end, 10);
        if (extent < 1 || extent > 16 || *end != (i < 2 ? 'x' : '\0'))
            return weir_error_create(
                WEIR_INVALID, "a layout is like 2x2x2, with each from 1 to 16, not \"%s\"", layout);
        *extents[i] = (int32_t)extent;
        next = end + 1;
    }
    chosen->training.params.ranks = *extents[0] * *extents[1] * *extents[2];
    return NULL;
}

int main(int argc, char **argv) {
    settings chosen = {{.steps = 200, .report_every = 20, .learning_rate = 0.003},
                       {.vocabulary = 256, .context = 64, .width = 64, .heads = 4, .layers = 2},
                       .batch = 16,
                       .written = 200};
    const char *path = NULL, *layout = "1x1x1";
    sample_parse(
        argc, argv,
        (sample_flag[]){
            {"--text", "the file to learn; by default a built-in paragraph", .value = &path},
            {"--layout", "DATAxTENSORxPIPELINE ranks, such as 2x2x2", .value = &layout},
            TRAINING_FLAGS(chosen.training),
            {"--batch", "rows in a step, over all ranks", .count = &chosen.batch},
            {"--context", "bytes in a row", .count = &chosen.model.context},
            {"--width", "of the model", .count = &chosen.model.width},
            {"--heads", "of attention", .count = &chosen.model.heads},
            {"--layers", "how many blocks", .count = &chosen.model.layers},
            {"--dropout", "its rate", .amount = &chosen.model.dropout},
            {"--write", "how many bytes to write at the end", .count = &chosen.written},
            {0},
        });
    weir_error *error = read_layout(layout, &chosen);
    error = error ? error : read_text(path, &chosen);
    error = error ? error : weir_launch(&chosen.training.params, rank_main, &chosen);
    free(chosen.text);
    return sample_exit(error);
}
