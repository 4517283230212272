// Times the training steps of a sample model, for compare.py. Threads and the trace are set by the
// environment (WEIR_THREADS, WEIR_TRACE, WEIR_RECORD), and ranks by mpirun.
//
//   train CASE WEIGHTS STEPS
//
// The first rank prints a line of JSON for each step.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench/case.h"
#include "core/base/clock.h"

typedef struct {
    const char *case_path, *weights_path;
    int64_t steps;
} request;

// Of all the process's threads, the trace's writer among them.
static double cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// Unlike getrusage's figure, this owes nothing to the process that started this one.
static long peak_kib(void) {
    long kib = 0;
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            kib = strtol(line + 6, NULL, 10);
    if (status)
        fclose(status);
    return kib;
}

static weir_error *train(weir_context *context, training_case *work, const request *asked) {
    WEIR_TRY(case_open(work, context));
    WEIR_TRY(case_build(work));
    weir_graph *graph = work->weights.graph;
    WEIR_TRY(weir_checkpoint_load(graph, asked->weights_path,
                                  &(weir_checkpoint_options){.partial = true}));
    WEIR_TRY(weir_graph_compile(graph, NULL));
    weir_tensor *loss = NULL;
    for (int64_t step = 0; step < asked->steps; step++) {
        WEIR_TRY(case_feed(work, step));
        int64_t start = weir_now();
        WEIR_TRY(weir_graph_call(graph, work->inputs, 2, &loss, 1));
        WEIR_TRY(weir_context_wait(context));
        double ms = (double)(weir_now() - start) / 1e6;
        float value = 0;
        WEIR_TRY(weir_tensor_gather(loss, &value, sizeof value));
        // The loss is text, since JSON has no NaN.
        if (weir_context_rank(context) == 0)
            printf("{\"ms\": %.4f, \"loss\": \"%.9g\", \"cpu_ms\": %.4f, \"peak_kib\": %ld}\n", ms,
                   (double)value, cpu_ms(), peak_kib());
    }
    return NULL;
}

static weir_error *rank_main(weir_context *context, void *data) {
    training_case work = {.path = ((const request *)data)->case_path};
    weir_error *error = train(context, &work, data);
    weir_arena_free(&work.arena);
    return error;
}

int main(int argc, char **argv) {
    if (argc != 4 || strtol(argv[3], NULL, 10) < 1) {
        fprintf(stderr, "Usage: %s CASE WEIGHTS STEPS\n", argv[0]);
        return 2;
    }
    request asked = {argv[1], argv[2], strtol(argv[3], NULL, 10)};
    weir_error *error = weir_launch(NULL, rank_main, &asked);
    if (error)
        fprintf(stderr, "train: %s\n", weir_error_message(error));
    int status = error ? 2 : 0;
    weir_error_free(error);
    return status;
}
