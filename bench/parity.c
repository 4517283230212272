// Trains a sample model from the weights and data in a file that parity.py wrote, and compares the
// losses and the first step's gradients with PyTorch's, which are there too.
//
//   parity FILE [FLOOR]
//
// A gradient passes if it is no further from PyTorch's float64 one than 3 times PyTorch's own
// float32 is, or than FLOOR times its norm. The floor is for tiny models, where single roundings
// decide.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/handles.h"
#include "bench/case.h"
#include "core/passes/backward.h"

#define FIRST_LOSS_TOLERANCE 1e-4
#define LATER_LOSS_TOLERANCE 1e-3
#define STATISTICS_TOLERANCE 1e-4
#define GRADIENT_FACTOR 3

typedef struct {
    training_case given;
    double floor;
    weir_tensor **outputs;
    int32_t failures;
} comparison;

// The outputs are the loss, and then each gradient under its variable's name.
static weir_error *build(comparison *work) {
    weir_tensor *grad = NULL;
    WEIR_TRY(case_build(&work->given));
    weir_graph *graph = work->given.weights.graph;
    for (int32_t i = 0; i < work->given.weights.count; i++) {
        weir_id value = weir_graph_find_value(graph, work->given.weights.tensors[i]);
        if (!weir_value_trains(graph->job, value))
            continue;
        WEIR_TRY(weir_graph_gradient(graph, work->given.weights.tensors[i], &grad));
        WEIR_TRY(weir_graph_output(graph, graph->job->values.at[value].name, grad));
    }
    WEIR_TRY(
        weir_checkpoint_load(graph, work->given.path, &(weir_checkpoint_options){.partial = true}));
    WEIR_ALLOC(&work->given.arena, work->outputs, weir_graph_output_count(graph));
    return weir_graph_compile(graph, NULL);
}

// The 2-norms of the difference and of what is expected.
static weir_error *measure(weir_tensor *tensor, const weir_array *expected, double *distance,
                           double *norm) {
    weir_meta meta = weir_tensor_meta(tensor);
    if (!weir_same_shape(&meta, &expected->meta))
        return weir_fail(WEIR_BAD_FILE, "`%s` has the wrong shape", expected->name);
    float *values = malloc(weir_meta_bytes(&meta));
    WEIR_NEED(values);
    weir_error *error = weir_tensor_read(tensor, values, weir_meta_bytes(&meta));
    double apart = 0, own = 0;
    for (int64_t i = 0, elements = weir_meta_elements(&meta); !error && i < elements; i++) {
        double wanted = case_element(expected, i);
        apart += (values[i] - wanted) * (values[i] - wanted);
        own += wanted * wanted;
    }
    free(values);
    *distance = sqrt(apart);
    *norm = sqrt(own);
    return error;
}

static int compare_numbers(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static weir_error *compare_gradients(comparison *work) {
    const weir_graph *graph = work->given.weights.graph;
    WEIR_VEC(double) ratios = {0};
    for (int32_t i = 1; i < weir_graph_output_count(graph); i++) {
        const char *name = weir_graph_output_name(graph, i);
        const weir_array *exact = NULL, *theirs = NULL;
        double distance = 0, norm = 0;
        WEIR_TRY(case_need(&work->given, "grad.", name, &exact));
        WEIR_TRY(case_need(&work->given, "float32_error.", name, &theirs));
        WEIR_TRY(measure(work->outputs[i], exact, &distance, &norm));
        WEIR_PUSH(&work->given.arena, ratios,
                  distance == 0 ? 0 : distance / case_element(theirs, 0));
        if (distance <= GRADIENT_FACTOR * case_element(theirs, 0) || distance <= work->floor * norm)
            continue;
        work->failures++;
        printf(
            "FAILED: the gradient of %s, of norm %.3g, is off by %.3g; PyTorch's float32 by %.3g\n",
            name, norm, distance, case_element(theirs, 0));
    }
    if (!ratios.at)
        return weir_fail(WEIR_INVALID, "the model has no gradients");
    qsort(ratios.at, (size_t)ratios.count, sizeof *ratios.at, compare_numbers);
    printf("%d gradients: their error against float64 is %.2f of PyTorch's float32's at the "
           "median, and %.2f at most\n",
           ratios.count, ratios.at[ratios.count / 2], ratios.at[ratios.count - 1]);
    return NULL;
}

// Batch norm's running statistics, after the first step.
static weir_error *compare_statistics(comparison *work) {
    const weir_graph *graph = work->given.weights.graph;
    double worst = -1;
    for (int32_t i = 0; i < work->given.weights.count; i++) {
        weir_tensor *tensor = work->given.weights.tensors[i];
        const weir_array *expected =
            case_find(&work->given, "after.",
                      graph->job->values.at[weir_graph_find_value(graph, tensor)].name);
        double distance = 0, norm = 0;
        if (!expected)
            continue;
        WEIR_TRY(measure(tensor, expected, &distance, &norm));
        worst = distance / norm <= worst ? worst : distance / norm;
    }
    work->failures += !(worst <= STATISTICS_TOLERANCE);
    if (!(worst < 0))
        printf("%srunning statistics: off by %.2g at most\n",
               worst <= STATISTICS_TOLERANCE ? "" : "FAILED: ", worst);
    return NULL;
}

static weir_error *run_step(comparison *work, int64_t step, float *loss) {
    weir_graph *graph = work->given.weights.graph;
    WEIR_TRY(case_feed(&work->given, step));
    WEIR_TRY(weir_graph_call(graph, work->given.inputs, 2, work->outputs,
                             weir_graph_output_count(graph)));
    return weir_tensor_read(work->outputs[0], loss, sizeof *loss);
}

static weir_error *compare(weir_context *context, void *data) {
    comparison *work = data;
    const weir_array *losses = NULL;
    WEIR_TRY(case_open(&work->given, context));
    WEIR_TRY(case_need(&work->given, "", "losses", &losses));
    WEIR_TRY(build(work));
    int64_t steps = weir_meta_elements(&losses->meta);
    if (steps < 1 || steps != work->given.data[0]->meta.dims[0] ||
        steps != work->given.data[1]->meta.dims[0])
        return weir_fail(WEIR_BAD_FILE, "%s must have data and a loss for each step",
                         work->given.path);
    double worst = 0;
    for (int64_t step = 0; step < steps; step++) {
        float loss = 0;
        WEIR_TRY(run_step(work, step, &loss));
        double miss = fabs(loss - case_element(losses, step));
        bool good = miss <= (step == 0 ? FIRST_LOSS_TOLERANCE : LATER_LOSS_TOLERANCE);
        work->failures += !good;
        worst = miss > worst ? miss : worst;
        if (step == 0 || step + 1 == steps || !good)
            printf("%sstep %d: loss %.7f, PyTorch's %.7f\n", good ? "" : "FAILED: ", (int)step,
                   (double)loss, case_element(losses, step));
        if (step == 0) {
            WEIR_TRY(compare_gradients(work));
            WEIR_TRY(compare_statistics(work));
        }
    }
    printf("over %d step%s the losses differ by %.2g at most\n", (int)steps, weir_plural(steps),
           worst);
    return NULL;
}

int main(int argc, char **argv) {
    if (argc < 2 || argc > 3) {
        fprintf(stderr, "Usage: %s FILE [FLOOR]\n", argv[0]);
        return 2;
    }
    comparison work = {.given.path = argv[1], .floor = argc > 2 ? strtod(argv[2], NULL) : 0};
    weir_error *error = weir_launch(&(weir_context_params){.ranks = 1}, compare, &work);
    if (error)
        fprintf(stderr, "parity: %s\n", weir_error_message(error));
    int status = error ? 2 : work.failures > 0;
    weir_error_free(error);
    weir_arena_free(&work.given.arena);
    return status;
}
