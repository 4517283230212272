#include "bench/case.h"

#include <string.h>

#include "core/job/element.h"
#include "samples/models/gpt.h"
#include "samples/models/resnet.h"

weir_error *case_open(training_case *work, weir_context *context) {
    work->weights.context = context;
    return weir_safetensors_read(&work->arena, work->path, &work->file);
}

const weir_array *case_find(const training_case *work, const char *prefix, const char *name) {
    WEIR_EACH (const weir_array, array, work->file)
        if (strncmp(array->name, prefix, strlen(prefix)) == 0 &&
            strcmp(array->name + strlen(prefix), name) == 0)
            return array;
    return NULL;
}

weir_error *case_need(const training_case *work, const char *prefix, const char *name,
                      const weir_array **out) {
    *out = case_find(work, prefix, name);
    return *out ? NULL : weir_fail(WEIR_BAD_FILE, "%s has no `%s%s`", work->path, prefix, name);
}

double case_element(const weir_array *array, int64_t index) {
    double aligned = 0;
    size_t size = weir_dtype_size(array->meta.dtype);
    memcpy(&aligned, (const char *)array->data + (size_t)index * size, size);
    return weir_load_real(array->meta.dtype, &aligned, 0);
}

// Zero if the file lacks it.
static double setting(const training_case *work, const char *name) {
    const weir_array *array = case_find(work, "setting.", name);
    return array && weir_meta_elements(&array->meta) == 1 ? case_element(array, 0) : 0;
}

static int32_t count(const training_case *work, const char *name) {
    return (int32_t)setting(work, name);
}

static int32_t count_ranks(const training_case *work) {
    return weir_context_rank_count(work->weights.context);
}

static weir_error *add_model(training_case *work, weir_tensor *x, weir_tensor **logits,
                             weir_optimizer *optimizer) {
    *optimizer = (weir_optimizer){.learning_rate = setting(work, "lr"),
                                  .weight_decay = setting(work, "weight_decay")};
    if (count(work, "heads") == 0) {
        optimizer->momentum = setting(work, "momentum");
        resnet_config config = {{count(work, "blocks0"), count(work, "blocks1"),
                                 count(work, "blocks2"), count(work, "blocks3")},
                                count(work, "width"),
                                count(work, "classes"),
                                .training = true,
                                .copies = count_ranks(work) > 1 ? &(weir_distribution){0} : NULL};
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

static weir_error *add_inputs(training_case *work, weir_tensor **lazy) {
    static const char *const names[] = {"x", "labels"};
    for (int32_t i = 0; i < 2; i++) {
        WEIR_TRY(case_need(work, "data.", names[i], &work->data[i]));
        weir_meta meta = work->data[i]->meta;
        if (meta.ndim < 2 || weir_meta_elements(&meta) == 0)
            return weir_fail(WEIR_BAD_FILE, "%s has no batches in `data.%s`", work->path, names[i]);
        memmove(meta.dims, meta.dims + 1, (WEIR_MAX_AXES - 1) * sizeof *meta.dims);
        meta.ndim--;
        weir_context *context = work->weights.context;
        weir_distribution by_rows = {.sbp = {{WEIR_SPLIT(0)}}};
        WEIR_TRY(count_ranks(work) == 1
                     ? weir_tensor_create(context, meta, NULL, &work->inputs[i])
                     : weir_tensor_create_global(context, meta, &by_rows, NULL, &work->inputs[i]));
        WEIR_TRY(weir_graph_input(work->weights.graph, names[i], work->inputs[i], &lazy[i]));
    }
    return NULL;
}

weir_error *case_build(training_case *work) {
    weir_tensor *lazy[2], *logits = NULL, *loss = NULL;
    weir_optimizer optimizer;
    WEIR_TRY(model_begin_graph(&work->weights, "train"));
    weir_graph *graph = work->weights.graph;
    WEIR_TRY(add_inputs(work, lazy));
    WEIR_TRY(add_model(work, lazy[0], &logits, &optimizer));
    WEIR_TRY(weir_cross_entropy(graph, logits, lazy[1], &loss));
    WEIR_TRY(weir_graph_output(graph, "loss", loss));
    return weir_graph_minimize(graph, loss, &optimizer);
}

weir_error *case_feed(training_case *work, int64_t step) {
    for (int32_t i = 0; i < 2; i++) {
        const weir_meta *all = &work->data[i]->meta;
        weir_meta piece;
        int64_t start[WEIR_MAX_AXES];
        weir_tensor_piece(work->inputs[i], &piece, start);
        size_t row = (size_t)(step % all->dims[0] * all->dims[1] + start[0]);
        size_t row_bytes = weir_meta_bytes(&piece) / (size_t)piece.dims[0];
        WEIR_TRY(weir_tensor_write(work->inputs[i],
                                   (const char *)work->data[i]->data + row * row_bytes,
                                   weir_meta_bytes(&piece)));
    }
    return NULL;
}
