#include "kernels/cuda/tuning.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/job/element.h"
#include "core/job/meta.h"

#define TIMED_RUNS 4
// Bytes of all ones are a NaN in every float dtype.
#define NAN_BYTE 0xff

typedef struct {
    weir_cuda_product *product; // its method and variant are those on trial
    const weir_cuda_lane *lane;
    const char *description;
    weir_arena arena;
    char *scratch;
    weir_launch_args args;
    cudaEvent_t start, end;
    weir_id best; // recipe * WEIR_CUDA_MAX_VARIANTS + variant
    float best_milliseconds;
    weir_error *refusal; // the latest
} trial;

// All that the choice depends on.
static const char *describe(weir_arena *arena, const weir_kernel_spec *spec) {
    weir_text text = {0};
    for (int32_t i = 0; i < spec->stage_count; i++) {
        const weir_stage *stage = &spec->stages[i];
        weir_text_printf(&text, "%s%s(", i ? " " : "", stage->op->name);
        for (int32_t j = 0; j < stage->input_count; j++) {
            weir_text_printf(&text, "%s", j ? ", " : "");
            const weir_operand *input =
                stage->inputs[j] < 0 ? NULL : spec->inputs + stage->inputs[j];
            weir_text_printf(&text, "%s%s", input ? weir_meta_label(&input->meta).chars : "_",
                             input && input->layout != WEIR_LAYOUT_PLAIN ? " NHWC" : "");
        }
        for (int32_t j = 0; j < stage->attrs.count; j++) {
            weir_text_printf(&text, ", %s=", stage->attrs.at[j].name);
            weir_attr_print(&text, &stage->attrs.at[j]);
        }
        weir_text_printf(&text, ")");
    }
    return weir_text_finish(&text, arena);
}

static size_t aligned_bytes(const weir_operand *operand) {
    return weir_cuda_aligned(weir_meta_bytes(&operand->meta));
}

static weir_error *set_up(trial *t, const weir_kernel_spec *spec) {
    const weir_cuda_problem *problem = &t->product->problem;
    size_t input_bytes = 0, output_bytes = aligned_bytes(&problem->y);
    for (int32_t i = 0; i < spec->input_count; i++)
        input_bytes += aligned_bytes(&spec->inputs[i]);
    WEIR_TRY(weir_cuda_alloc(&problem->device->base,
                             input_bytes + output_bytes + problem->workspace_limit,
                             (void **)&t->scratch));
    weir_view *views;
    WEIR_ALLOC(&t->arena, views, spec->input_count + 1);
    views[0].data = t->scratch;
    for (int32_t i = 0; i < spec->input_count; i++)
        views[i + 1].data = (char *)views[i].data + aligned_bytes(&spec->inputs[i]);
    t->args = (weir_launch_args){views, views + spec->input_count,
                                 t->scratch + input_bytes + output_bytes};
    WEIR_TRY(WEIR_CUDA(cudaEventCreate, &t->start));
    WEIR_TRY(WEIR_CUDA(cudaEventCreate, &t->end));
    return WEIR_CUDA(cudaMemsetAsync, t->scratch, NAN_BYTE, input_bytes, t->lane->stream);
}

static void tear_down(trial *t) {
    cudaStreamSynchronize(t->lane->stream);
    weir_cuda_release(&t->product->problem.device->base, t->scratch);
    // No step runs while a plan loads, and the next shape's scratch has another size.
    weir_cuda_free_released(t->product->problem.device);
    if (t->start)
        cudaEventDestroy(t->start);
    if (t->end)
        cudaEventDestroy(t->end);
    weir_error_free(t->refusal);
}

// Loads the method's code before it is timed. The rest of the chain is left out, since its operands
// would bring back a NaN that the method lost.
static weir_error *try_once(trial *t, bool fused) {
    const weir_cuda_problem *problem = &t->product->problem;
    void *y = t->args.outputs[0].data;
    size_t size = weir_dtype_size(problem->y.meta.dtype);
    uint64_t first = 0;
    WEIR_TRY(WEIR_CUDA(cudaMemsetAsync, y, 0, size, t->lane->stream));
    weir_cuda_method *method = t->product->method;
    weir_cuda_factors factors = {t->args.inputs[0].data, t->args.inputs[1].data};
    WEIR_TRY(method->run(method, t->product->variant, t->lane, &t->args, factors));
    WEIR_TRY(WEIR_CUDA(cudaMemcpyAsync, &first, y, size, cudaMemcpyDeviceToHost, t->lane->stream));
    WEIR_TRY(WEIR_CUDA(cudaStreamSynchronize, t->lane->stream));
    if (fused && !isnan(weir_load_real(problem->y.meta.dtype, &first, 0)))
        return weir_fail(WEIR_UNSUPPORTED, "it turns a NaN into a number");
    return NULL;
}

// For a short kernel this measures the cost of launching it, which is then what a step pays.
static weir_error *measure(trial *t, float *milliseconds) {
    WEIR_TRY(WEIR_CUDA(cudaEventRecord, t->start, t->lane->stream));
    for (int32_t run = 0; run < TIMED_RUNS; run++)
        WEIR_TRY(weir_cuda_product_launch(t->product, t->lane, &t->args));
    WEIR_TRY(WEIR_CUDA(cudaEventRecord, t->end, t->lane->stream));
    WEIR_TRY(WEIR_CUDA(cudaEventSynchronize, t->end));
    WEIR_TRY(WEIR_CUDA(cudaEventElapsedTime, milliseconds, t->start, t->end));
    *milliseconds /= TIMED_RUNS;
    return NULL;
}

// Keeps a refusal, which is no failure while other ways remain, and returns any other error.
static weir_error *note_refusal(trial *t, const weir_cuda_recipe *recipe, weir_error *error) {
    if (weir_error_code(error) != WEIR_UNSUPPORTED)
        return error;
    if (t->product->problem.device->log_tuning)
        fprintf(stderr, "  %s: %s\n", recipe->name, weir_error_message(error));
    weir_error_free(t->refusal);
    t->refusal = error;
    return NULL;
}

static bool settled(const trial *t) {
    return t->best != WEIR_NONE && t->product->problem.device->deterministic;
}

static weir_error *try_variant(trial *t, const weir_cuda_recipe *recipe, weir_id choice) {
    float milliseconds = 0;
    WEIR_TRY(try_once(t, recipe->fused));
    WEIR_TRY(measure(t, &milliseconds));
    if (t->product->problem.device->log_tuning)
        fprintf(stderr, "  %s, variant %d: %.1f us\n", recipe->name, t->product->variant,
                milliseconds * 1e3);
    if (t->best == WEIR_NONE || milliseconds < t->best_milliseconds) {
        t->best = choice;
        t->best_milliseconds = milliseconds;
    }
    return NULL;
}

static weir_error *try_recipe(trial *t, const weir_cuda_recipe *recipe, int32_t index) {
    weir_cuda_product *product = t->product;
    WEIR_TRY(recipe->make(&product->problem, recipe, WEIR_CUDA_MAX_VARIANTS, &product->method));
    for (int32_t i = 0; i < product->method->variant_count && !settled(t); i++) {
        product->variant = i;
        weir_error *error =
            note_refusal(t, recipe, try_variant(t, recipe, index * WEIR_CUDA_MAX_VARIANTS + i));
        if (error)
            return weir_wrap(error, "trying %s, variant %d, for %s", recipe->name, i,
                             t->description);
    }
    return NULL;
}

static weir_error *try_all(trial *t, const weir_kernel_spec *spec, const weir_cuda_recipe *recipes,
                           int32_t count) {
    weir_cuda_product *product = t->product;
    WEIR_TRY(set_up(t, spec));
    if (product->problem.device->log_tuning)
        fprintf(stderr, "tuning %s\n", t->description);
    for (int32_t i = 0; i < count && !settled(t); i++) {
        if ((recipes[i].fused && product->problem.epilogue.steps == 0) ||
            (recipes[i].last_resort && t->best != WEIR_NONE))
            continue;
        weir_error *error = try_recipe(t, &recipes[i], i);
        if (product->method)
            product->method->destroy(product->method);
        product->method = NULL;
        WEIR_TRY(note_refusal(t, &recipes[i], error));
    }
    if (t->best != WEIR_NONE)
        return NULL;
    return weir_fail(WEIR_UNSUPPORTED, "the cuda device has no way to compute %s: %s",
                     t->description, weir_error_message(t->refusal));
}

// Each kernel gets a method of its own, since kernels run at the same time.
static weir_error *make_best(const trial *t, const weir_cuda_recipe *recipes) {
    weir_cuda_product *product = t->product;
    const weir_cuda_recipe *recipe = &recipes[t->best / WEIR_CUDA_MAX_VARIANTS];
    int32_t variant = t->best % WEIR_CUDA_MAX_VARIANTS;
    WEIR_TRY(recipe->make(&product->problem, recipe, variant + 1, &product->method));
    if (product->method->variant_count <= variant)
        return weir_fail(WEIR_DEVICE, "%s no longer offers its fastest way to compute %s",
                         recipe->name, t->description);
    product->variant = variant;
    return NULL;
}

static bool make_adopted(trial *t, const weir_cuda_recipe *recipes, int32_t count) {
    weir_cuda_product *product = t->product;
    t->best = weir_map_get(&product->problem.device->adopted, t->description);
    if (t->best == WEIR_NONE || t->best / WEIR_CUDA_MAX_VARIANTS >= count ||
        (recipes[t->best / WEIR_CUDA_MAX_VARIANTS].fused && product->problem.epilogue.steps == 0))
        return false;
    weir_error *error = make_best(t, recipes);
    if (!error)
        return true;
    weir_error_free(error);
    if (product->method)
        product->method->destroy(product->method);
    product->method = NULL;
    return false;
}

static weir_error *tune(trial *t, const weir_kernel_spec *spec, const weir_cuda_recipe *recipes,
                        int32_t count) {
    weir_cuda_device *device = t->product->problem.device;
    WEIR_NEED(t->description = describe(&t->arena, spec));
    if (make_adopted(t, recipes, count))
        return NULL;
    t->best = weir_map_get(&device->tuned, t->description);
    if (t->best == WEIR_NONE) {
        weir_error *error = try_all(t, spec, recipes, count);
        tear_down(t);
        WEIR_TRY(error);
        const char *key = weir_arena_strdup(&device->arena, t->description);
        WEIR_NEED(key);
        WEIR_TRY(weir_map_put(&device->arena, &device->tuned, key, t->best));
        WEIR_PUSH(&device->arena, device->descriptions, key);
    }
    return make_best(t, recipes);
}

// A line for each product: its way as a number, a space, and its description.
weir_error *weir_cuda_list_choices(weir_device *base, weir_arena *arena, const char **out) {
    weir_cuda_device *device = (weir_cuda_device *)base;
    weir_text text = {0};
    pthread_mutex_lock(&device->lock);
    WEIR_EACH (const char *const, description, device->descriptions)
        weir_text_printf(&text, "%d %s\n", weir_map_get(&device->tuned, *description),
                         *description);
    pthread_mutex_unlock(&device->lock);
    WEIR_NEED(*out = weir_text_finish(&text, arena));
    return NULL;
}

static weir_error *adopt(weir_cuda_device *device, const char *choices) {
    char *rest = weir_arena_strdup(&device->arena, choices);
    WEIR_NEED(rest);
    for (char *line = strsep(&rest, "\n"), *end = NULL; line; line = strsep(&rest, "\n")) {
        long way = strtol(line, &end, 10);
        if (*end == ' ' && way >= 0 && way < INT32_MAX)
            WEIR_TRY(weir_map_put(&device->arena, &device->adopted, end + 1, (weir_id)way));
    }
    return NULL;
}

weir_error *weir_cuda_adopt_choices(weir_device *base, const char *choices) {
    weir_cuda_device *device = (weir_cuda_device *)base;
    pthread_mutex_lock(&device->lock);
    weir_error *error = adopt(device, choices);
    pthread_mutex_unlock(&device->lock);
    return error;
}

weir_error *weir_cuda_tune(weir_cuda_product *product, const weir_kernel_spec *spec,
                           const weir_cuda_recipe *recipes, int32_t count) {
    weir_cuda_device *device = product->problem.device;
    trial t = {.product = product, .lane = &device->lane};
    pthread_mutex_lock(&device->lock);
    weir_error *error = tune(&t, spec, recipes, count);
    pthread_mutex_unlock(&device->lock);
    weir_arena_free(&t.arena);
    return error;
}
