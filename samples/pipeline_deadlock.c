// Two pipeline stages, with the input on rank 0 and the output on rank 1. It runs 500 steps.
//
// With --queue-everywhere each call also queues the input on rank 1 and the output on rank 0, as
// early OneFlow did. Nothing pops those two queues, so short tests pass and the 129th call blocks.
#include <stdio.h>

#include "common.h"

enum {
    BATCH = 8,
    WIDTH = 32,
    STEPS = 500,
};

typedef struct {
    weir_graph_options options;
    const char *plan_path;
} settings;

static weir_error *stage(weir_context *context, weir_graph *graph, int32_t rank, weir_tensor **x) {
    weir_distribution here = {WEIR_ON(rank)};
    weir_tensor *weights = NULL;
    WEIR_TRY(weir_scope_push(graph, rank == 0 ? "stage0" : "stage1"));
    if (rank > 0)
        WEIR_TRY(weir_to_global(graph, *x, &here, x));
    WEIR_TRY(sample_tensor(context, WEIR_META(WEIR_F32, WIDTH, WIDTH), &here, 1 + (unsigned)rank,
                           0.3F, &weights));
    WEIR_TRY(weir_graph_variable(graph, "weights", weights, &weights));
    WEIR_TRY(weir_linear(graph, *x, weights, NULL, x));
    WEIR_TRY(weir_relu(graph, *x, x));
    return weir_scope_pop(graph);
}

static weir_error *rank_main(weir_context *context, void *data) {
    const settings *chosen = data;
    weir_tensor *batch = NULL, *x = NULL, *y = NULL;
    weir_graph *graph = NULL;
    WEIR_TRY(sample_tensor(context, WEIR_META(WEIR_F32, BATCH, WIDTH),
                           &(weir_distribution){WEIR_ON(0)}, 0, 1, &batch));
    WEIR_TRY(weir_graph_create(context, "pipeline", &graph));
    WEIR_TRY(weir_graph_input(graph, "x", batch, &x));
    WEIR_TRY(stage(context, graph, 0, &x));
    WEIR_TRY(stage(context, graph, 1, &x));
    WEIR_TRY(weir_graph_output(graph, "y", x));
    if (chosen->plan_path)
        return weir_graph_save_plan(graph, &chosen->options, chosen->plan_path);
    WEIR_TRY(weir_graph_compile(graph, &chosen->options));

    for (int step = 0; step < STEPS; step++) {
        WEIR_TRY(weir_graph_call(graph, &batch, 1, &y, 1));
        if (!weir_tensor_piece(y, NULL, NULL) || (step + 1) % 100 != 0)
            continue;
        float values[BATCH * WIDTH], sum = 0;
        WEIR_TRY(weir_tensor_read(y, values, sizeof values));
        for (int i = 0; i < BATCH * WIDTH; i++)
            sum += values[i];
        printf("step %d: y adds up to %.3f\n", step, sum);
        fflush(stdout);
    }
    return NULL;
}

int main(int argc, char **argv) {
    weir_context_params params = {.ranks = 2};
    settings chosen = {0};
    sample_parse(
        argc, argv,
        (sample_flag[]){
            {"--trace", "record into the file named next", .value = &params.trace},
            {"--save-plan", "only save the plan, as the file named next",
             .value = &chosen.plan_path},
            {"--queue-everywhere", "make the mistake", .on = &chosen.options.queue_everywhere},
            {"--no-check", "run even if the check finds it", .on = &chosen.options.no_check},
            {0},
        });
    return sample_exit(weir_launch(&params, rank_main, &chosen));
}
