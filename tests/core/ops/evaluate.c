#include "tests/core/ops/evaluate.h"

#include "kernels/reference/reference.h"
#include "tests/support/test.h"

static void *zeros(weir_arena *arena, size_t count, size_t size) {
    void *memory = weir_arena_alloc(arena, count + 1, size);
    REQUIRE(memory);
    return memory;
}

void **new_values(const weir_job *job) {
    void **values = zeros(test_arena(), (size_t)job->values.count, sizeof *values);
    for (weir_id i = 0; i < job->values.count; i++)
        values[i] = zeros(test_arena(), weir_meta_bytes(&job->values.at[i].meta), 1);
    return values;
}

static weir_view *views_of(weir_arena *arena, const weir_job *job, weir_ids ids,
                           void *const *values) {
    weir_view *views = zeros(arena, (size_t)ids.count, sizeof *views);
    for (int32_t i = 0; i < ids.count; i++)
        views[i] = (weir_view){values[ids.at[i]], &job->values.at[ids.at[i]].meta};
    return views;
}

void evaluate(const weir_job *job, int32_t nodes, void *const *values, int64_t step) {
    weir_arena arena = {0};
    for (const weir_node *node = job->nodes.at; node < job->nodes.at + nodes; node++)
        if (node->op->infer)
            OK(weir_reference_compute(&(weir_reference_task){
                node->op, node->attrs, views_of(&arena, job, node->inputs, values),
                views_of(&arena, job, node->outputs, values), node->inputs.count, step}));
    weir_arena_free(&arena);
}
