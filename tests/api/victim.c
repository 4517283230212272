// A program for survival_test.c to kill, written as a user writes one. It takes its settings from
// the environment and runs for ever, unless it is told to end in some way at a step.
//
// Usage: victim PROGRESS [segfault|abort|exit|kill RANK STEP]
// PROGRESS is a file of zeros, in which rank 0 counts the steps that it has seen complete.
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "weir/weir.h"

#define LENGTH 12

typedef struct {
    _Atomic int64_t *completed;
    const char *fault;
    int32_t rank;
    int64_t step;
} settings;

static weir_error *infer(const weir_custom_op *op, const weir_meta *inputs, weir_meta *outputs) {
    (void)op;
    outputs[0] = inputs[0];
    return NULL;
}

static void touch_forbidden_memory(void) {
    volatile char *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = 1;
}

static weir_error *risk(const weir_custom_op *op, const weir_custom_call *call) {
    const settings *given = op->data;
    memcpy(weir_piece_data(call->outputs[0]), weir_piece_data(call->inputs[0]),
           sizeof(float[LENGTH]));
    if (!given->fault || call->rank != given->rank || call->step != given->step)
        return NULL;
    usleep(200000); // so that the others get as far as they can
    if (strcmp(given->fault, "segfault") == 0)
        touch_forbidden_memory();
    if (strcmp(given->fault, "exit") == 0)
        exit(0);
    raise(strcmp(given->fault, "abort") == 0 ? SIGABRT : SIGKILL);
    return NULL;
}

static weir_error *build(weir_graph *graph, weir_tensor *real) {
    weir_tensor *x, *y;
    WEIR_TRY(weir_graph_input(graph, "x", real, &x));
    WEIR_TRY(weir_to_global(graph, x, &(weir_distribution){0}, &x));
    WEIR_TRY(
        weir_apply(graph, &(weir_application){"risky", .inputs = &x, .input_count = 1}, &x, 1));
    WEIR_TRY(weir_to_global(graph, x, &(weir_distribution){.sbp = {{WEIR_SPLIT(0)}}}, &x));
    WEIR_TRY(weir_relu(graph, x, &x));
    WEIR_TRY(weir_to_global(graph, x, &(weir_distribution){0}, &y));
    WEIR_TRY(weir_graph_output(graph, "y", y));
    return weir_graph_compile(graph, NULL);
}

static weir_error *rank_main(weir_context *context, void *data) {
    const settings *given = data;
    weir_graph *graph;
    weir_tensor *x, *y = NULL;
    WEIR_TRY(weir_register_op(context, &(weir_op_definition){"risky", 1, 1, .data = data,
                                                             .infer = infer, .kernel = risk}));
    WEIR_TRY(weir_tensor_create_global(context, WEIR_META(WEIR_F32, LENGTH),
                                       &(weir_distribution){.sbp = {{WEIR_SPLIT(0)}}}, NULL, &x));
    WEIR_TRY(weir_graph_create(context, "loop", &graph));
    WEIR_TRY(build(graph, x));
    for (int64_t step = 0;; step++) {
        WEIR_TRY(weir_graph_call(graph, &x, 1, &y, 1));
        WEIR_TRY(weir_context_wait(context));
        if (weir_context_rank(context) == 0)
            atomic_store(given->completed, step + 1);
    }
}

int main(int argc, char **argv) {
    int file = argc == 2 || argc == 5 ? open(argv[1], O_RDWR) : -1;
    settings given = {mmap(NULL, sizeof(int64_t), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)};
    if (given.completed == MAP_FAILED)
        return 2;
    if (argc == 5)
        given = (settings){given.completed, argv[2], (int32_t)strtol(argv[3], NULL, 10),
                           strtol(argv[4], NULL, 10)};
    weir_error *error = weir_launch(NULL, rank_main, &given);
    fprintf(stderr, "%s\n", weir_error_message(error));
    weir_error_free(error);
    return 1;
}
