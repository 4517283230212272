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
#include <string.h>

#include "api/handles.h"
#include "core/job/element.h"
#include "core/passes/backward.h"
#include "formats/safetensors/safetensors.h"
#include "samples/models/gpt.h"
#include "samples/models/resnet.h"

#define FIRST_LOSS_TOLERANCE 1e-4
#define LATER_LOSS_TOLERANCE 1e-3
#define STATISTICS_TOLERANCE 1e-4
#define GRADIENT_FACTOR 3

typedef struct {
    weir_arena arena;
    const char *path;
    double floor;
    weir_arrays file;
    model_weights weights;
    const weir_array *data[2]; // inputs and labels, with an axis for the steps in front
    weir_tensor *inputs[2], **outputs;
    int32_t failures;
} comparison;

static const weir_array *find(const comparison *work, const char *prefix, const char *name) {
    WEIR_EACH (const weir_array, array, work->file)
        if (strncmp(array->name, prefix, strlen(prefix)) == 0 &&
            strcmp(array->name + strlen(prefix), name) == 0)
            return array;
    return NULL;
}

static weir_error *need(const comparison *work, const char *prefix, const char *name,
                        const weir_array **out) {
    *out = find(work, prefix, name);
    return *out ? NULL : weir_fail(WEIR_BAD_FILE, "%s has no `%s%s`", work->path, prefix, name);
}

static double element(const weir_array *array, int64_t index) {
    double aligned = 0;
    size_t size = weir_dtype_size(array->meta.dtype);
    memcpy(&aligned, (const char *)array->data + (size_t)index * size, size);
    return weir_load_real(array->meta.dtype, &aligned, 0);
}

// Zero if the file lacks it.
static double setting(const comparison *work, const char *name) {
    const weir_array *array = find(work, "setting.", name);
    return array && weir_meta_elements(&array->meta) == 1 ? element(array, 0) : 0;
}

static int32_t count(const comparison *work, const char *name) {
    return (int32_t)setting(work, name);
}

static weir_error *add_model(comparison *work, weir_tensor *x, weir_tensor **logits,
                             weir_optimizer *optimizer) {
    *optimizer = (weir_optimizer){.learning_rate = setting(work, "lr"),
                                  .weight_decay = setting(work, "weight_decay")};
    if (count(work, "heads") == 0) {
        optimizer->momentum = setting(work, "momentum");
        resnet_config config = {{count(work, "blocks0"), count(work, "blocks1"),
                                 count(work, "blocks2"), count(work, "blocks3")},
                                count(work, "width"),
                                count(work, "classes"),
                                .training = true};
        return resnet_forward(&work->weights, &config, x, logits);
    }
    optimizer->kind = WEIR_ADAMW;
    optimizer->decay_matrices_only = true;
    optimizer->clip_norm = setting(work, "clip_norm");
    optimizer->schedule =
        (weir_schedule){WEIR_COSINE_DECAY, count(work, "warmup"), work->data[0]->meta.dims[0]};
    gpt_config config = {count(work, "vocabulary"),
                         count(work, "context"),
                         count(work, "width"),
                         count(work, "heads"),
                         count(work, "layers"),
                         .data = 1,
                         .tensor = 1,
                         .stages = 1};
    return gpt_forward(&work->weights, &config, x, logits);
}

static weir_error *add_inputs(comparison *work, weir_tensor **lazy) {
    static const char *const names[] = {"x", "labels"};
    for (int32_t i = 0; i < 2; i++) {
        WEIR_TRY(need(work, "data.", names[i], &work->data[i]));
        weir_meta meta = work->data[i]->meta;
        memmove(meta.dims, meta.dims + 1, (WEIR_MAX_AXES - 1) * sizeof *meta.dims);
        meta.ndim--;
        WEIR_TRY(weir_tensor_create(work->weights.context, meta, NULL, &work->inputs[i]));
        WEIR_TRY(weir_graph_input(work->weights.graph, names[i], work->inputs[i], &lazy[i]));
    }
    return NULL;
}

// The outputs are the loss, and then each gradient under its variable's name.
static weir_error *build(comparison *work) {
    weir_tensor *lazy[2], *logits = NULL, *loss = NULL, *grad = NULL;
    weir_optimizer optimizer;
    WEIR_TRY(model_begin_graph(&work->weights, "parity"));
    weir_graph *graph = work->weights.graph;
    WEIR_TRY(add_inputs(work, lazy));
    WEIR_TRY(add_model(work, lazy[0], &logits, &optimizer));
    WEIR_TRY(weir_cross_entropy(graph, logits, lazy[1], &loss));
    WEIR_TRY(weir_graph_output(graph, "loss", loss));
    WEIR_TRY(weir_graph_minimize(graph, loss, &optimizer));
    for (int32_t i = 0; i < work->weights.count; i++) {
        weir_id value = weir_graph_find_value(graph, work->weights.tensors[i]);
        if (!weir_value_trains(graph->job, value))
            continue;
        WEIR_TRY(weir_graph_gradient(graph, work->weights.tensors[i], &grad));
        WEIR_TRY(weir_graph_output(graph, graph->job->values.at[value].name, grad));
    }
    WEIR_TRY(weir_checkpoint_load(graph, work->path, &(weir_checkpoint_options){.partial = true}));
    WEIR_ALLOC(&work->arena, work->outputs, weir_graph_output_count(graph));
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
        double wanted = element(expected, i);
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
    const weir_graph *graph = work->weights.graph;
    WEIR_VEC(double) ratios = {0};
    for (int32_t i = 1; i < weir_graph_output_count(graph); i++) {
        const char *name = weir_graph_output_name(graph, i);
        const weir_array *exact = NULL, *theirs = NULL;
        double distance = 0, norm = 0;
        WEIR_TRY(need(work, "grad.", name, &exact));
        WEIR_TRY(need(work, "float32_error.", name, &theirs));
        WEIR_TRY(measure(work->outputs[i], exact, &distance, &norm));
        WEIR_PUSH(&work->arena, ratios, distance == 0 ? 0 : distance / element(theirs, 0));
        if (distance <= GRADIENT_FACTOR * element(theirs, 0) || distance <= work->floor * norm)
            continue;
        work->failures++;
        printf(
            "FAILED: the gradient of %s, of norm %.3g, is off by %.3g; PyTorch's float32 by %.3g\n",
            name, norm, distance, element(theirs, 0));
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
    const weir_graph *graph = work->weights.graph;
    double worst = -1;
    for (int32_t i = 0; i < work->weights.count; i++) {
        weir_tensor *tensor = work->weights.tensors[i];
        const weir_array *expected =
            find(work, "after.", graph->job->values.at[weir_graph_find_value(graph, tensor)].name);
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
    weir_graph *graph = work->weights.graph;
    for (int32_t i = 0; i < 2; i++) {
        weir_meta meta = weir_tensor_meta(work->inputs[i]);
        size_t bytes = weir_meta_bytes(&meta);
        WEIR_TRY(weir_tensor_write(
            work->inputs[i], (const char *)work->data[i]->data + (size_t)step * bytes, bytes));
    }
    WEIR_TRY(
        weir_graph_call(graph, work->inputs, 2, work->outputs, weir_graph_output_count(graph)));
    return weir_tensor_read(work->outputs[0], loss, sizeof *loss);
}

static weir_error *compare(weir_context *context, void *data) {
    comparison *work = data;
    const weir_array *losses = NULL;
    work->weights.context = context;
    WEIR_TRY(weir_safetensors_read(&work->arena, work->path, &work->file));
    WEIR_TRY(need(work, "", "losses", &losses));
    WEIR_TRY(build(work));
    int64_t steps = weir_meta_elements(&losses->meta);
    if (steps < 1 || steps != work->data[0]->meta.dims[0] || steps != work->data[1]->meta.dims[0])
        return weir_fail(WEIR_BAD_FILE, "%s must have data and a loss for each step", work->path);
    double worst = 0;
    for (int64_t step = 0; step < steps; step++) {
        float loss = 0;
        WEIR_TRY(run_step(work, step, &loss));
        double miss = fabs(loss - element(losses, step));
        bool good = miss <= (step == 0 ? FIRST_LOSS_TOLERANCE : LATER_LOSS_TOLERANCE);
        work->failures += !good;
        worst = miss > worst ? miss : worst;
        if (step == 0 || step + 1 == steps || !good)
            printf("%sstep %d: loss %.7f, PyTorch's %.7f\n", good ? "" : "FAILED: ", (int)step,
                   (double)loss, element(losses, step));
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
    comparison work = {.path = argv[1], .floor = argc > 2 ? strtod(argv[2], NULL) : 0};
    weir_error *error = weir_launch(&(weir_context_params){.ranks = 1}, compare, &work);
    if (error)
        fprintf(stderr, "parity: %s\n", weir_error_message(error));
    int status = error ? 2 : work.failures > 0;
    weir_error_free(error);
    weir_arena_free(&work.arena);
    return status;
}
