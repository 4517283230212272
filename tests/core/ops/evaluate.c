#include "tests/core/ops/evaluate.h"

#include "core/plan/spec.h"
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

static weir_view *views_of(weir_arena *arena, const weir_use *uses, int32_t count,
                           void *const *values) {
    weir_view *views = zeros(arena, (size_t)count, sizeof *views);
    for (int32_t i = 0; i < count; i++)
        views[i].data = values[uses[i].value];
    return views;
}

void evaluate(const weir_job *job, int32_t nodes, void *const *values, int64_t step) {
    weir_arena arena = {0};
    for (weir_id node = 0; node < nodes; node++) {
        if (!job->nodes.at[node].op->infer)
            continue;
        weir_node_kernel kernel;
        OK(weir_node_kernel_init(&arena, job, (weir_ids){&node, 1}, &kernel));
        REQUIRE(weir_node_kernel_fit(&kernel, job, 0));
        weir_kernel *prepared = NULL;
        size_t workspace = 0;
        OK(weir_reference_backend.prepare(NULL, &kernel.spec, &prepared, &workspace));
        weir_launch_args args = {views_of(&arena, kernel.inputs, kernel.spec.input_count, values),
                                 views_of(&arena, kernel.outputs, kernel.spec.output_count, values),
                                 zeros(&arena, workspace, 1), step};
        OK(weir_reference_backend.launch(NULL, prepared, &args));
        weir_reference_backend.discard(NULL, prepared);
    }
    weir_arena_free(&arena);
}
