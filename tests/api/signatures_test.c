// Each SBP signature of each op gives what one rank does, and so does the op's gradient under it.
#include <stdlib.h>

#include "core/passes/backward.h"
#include "tests/api/fixture.h"
#include "tests/support/values.h"

#define MOST_RESULTS (WEIR_EXAMPLE_OUTPUTS + WEIR_EXAMPLE_INPUTS)

typedef struct {
    weir_context *context;
    const weir_op *op;
    const weir_op_example *example;
    int32_t input_count;
    weir_meta metas[MOST_RESULTS]; // the inputs', then the outputs'
    const weir_signature *row;     // NULL: on local tensors
    weir_graph *graph;
} trial;

static weir_tensor *make_input(const trial *test, int32_t index) {
    const weir_op_example *example = test->example;
    const weir_meta *meta = &example->inputs[index];
    weir_distribution spread = {
        .sbp = {{(weir_spread)(test->row ? test->row->spreads[index] : B)}}};
    const weir_distribution *where = test->row ? &spread : NULL;
    if (weir_dtype_is_float(meta->dtype) || example->integers[1] == 0)
        return random_tensor(test->context, *meta, where, (uint64_t)index,
                             example->positive >> index & 1);
    weir_tensor *tensor = NULL;
    void *values = malloc(weir_meta_bytes(meta));
    REQUIRE(values);
    draw_values(meta, values, (uint64_t)index, example->positive >> index & 1, example->integers);
    OK(where ? weir_tensor_create_global(test->context, *meta, where, values, &tensor)
             : weir_tensor_create(test->context, *meta, values, &tensor));
    free(values);
    return tensor;
}

static void apply_op(const trial *test, weir_tensor **inputs, weir_tensor **results) {
    const weir_derived_input *derived = &test->example->derived;
    weir_sbp sbps[MOST_RESULTS] = {0};
    for (int32_t i = 0; i < test->input_count; i++)
        if (derived->op && i == derived->input)
            OK(weir_apply(test->graph, &(weir_application){derived->op, &inputs[derived->from], 1},
                          &inputs[i], 1));
        else
            OK(weir_graph_variable(test->graph, weir_label_printf("x%d", i).chars,
                                   make_input(test, i), &inputs[i]));
    for (int32_t i = 0; test->row && i < test->input_count + test->op->outputs; i++)
        sbps[i] = WEIR_SBP(test->row->spreads[i]);
    weir_node_request request = {test->op->name, .input_count = test->input_count,
                                 .attrs = test->example->attrs, .input_sbps = sbps,
                                 .output_sbps = sbps + test->input_count};
    OK(weir_graph_add(test->graph, &request, inputs, results, test->op->outputs));
}

static void add_output(weir_graph *graph, weir_id value) {
    weir_label name = weir_label_printf("y%d", graph->job->outputs.count);
    weir_node_request request = {"output", .inputs = &value, .input_count = 1,
                                 .attrs = WEIR_ATTRS(WEIR_TEXT("name", name.chars))};
    OK(weir_job_add(graph->own_job, &request, NULL));
}

// Of the sum of the result's squares.
static void add_gradients(const trial *test, weir_tensor *const *inputs, weir_tensor *result) {
    static const int64_t axes[] = {0, 1, 2, 3, 4, 5, 6, 7};
    weir_tensor *loss = NULL;
    weir_ids grads = {0};
    weir_arena arena = {0};
    OK(weir_mul(test->graph, result, result, &loss));
    OK(weir_reduce_sum(test->graph, loss, axes, loss->meta.ndim, &loss));
    OK(weir_differentiate(&arena, test->graph->own_job, loss->value, NULL, &grads));
    for (int32_t i = 0; i < test->input_count; i++)
        if (grads.at[inputs[i]->value] != WEIR_NONE)
            add_output(test->graph, grads.at[inputs[i]->value]);
    weir_arena_free(&arena);
}

static bool is_differentiable(const trial *test) {
    bool floats = false;
    for (int32_t i = 0; i < test->input_count; i++)
        floats |= weir_dtype_is_float(test->metas[i].dtype);
    return test->op->gradient && floats &&
           weir_dtype_is_float(test->metas[test->input_count].dtype);
}

static int32_t run(trial *test, weir_tensor **outputs) {
    weir_tensor *inputs[WEIR_EXAMPLE_INPUTS] = {0}, *results[WEIR_EXAMPLE_OUTPUTS] = {0};
    OK(weir_graph_create(test->context, test->op->name, &test->graph));
    apply_op(test, inputs, results);
    for (int32_t i = 0; i < test->op->outputs; i++)
        add_output(test->graph, results[i]->value);
    if (is_differentiable(test))
        add_gradients(test, inputs, results[0]);
    int32_t count = test->graph->job->outputs.count;
    OK(weir_graph_compile(test->graph, NULL));
    OK(weir_graph_call(test->graph, NULL, 0, outputs, count));
    weir_graph_destroy(test->graph);
    return count;
}

static bool can_try(const trial *test) {
    int32_t ranks = weir_context_rank_count(test->context);
    weir_placement line = {.mesh_ndim = 1, .mesh = {ranks}};
    for (int32_t i = 0; i < test->input_count + test->op->outputs; i++) {
        int32_t axis = weir_spread_axis(test->row->spreads[i]);
        if (!weir_sbp_fits(&test->metas[i], &line, WEIR_SBP(test->row->spreads[i])) ||
            (test->row->even && axis >= 0 && test->metas[i].dims[axis] % ranks != 0))
            return false;
    }
    // Statistics that are taken as a partial sum are each rank's own, and meant to differ.
    return !test->example->derived.op || test->row->spreads[test->example->derived.input] != P;
}

static int32_t try_example(weir_context *context, const weir_op *op, int32_t index) {
    weir_arena arena = {0};
    const weir_op_example *example = &op->examples[index];
    trial test = {context, op, example, count_inputs(example)};
    weir_op_args args = {example->inputs, test.input_count, .op = op};
    weir_signatures list = {&arena, test.input_count, op->outputs};
    memcpy(test.metas, example->inputs, sizeof example->inputs);
    OK(weir_op_complete_attrs(&arena, op, example->attrs, &args.attrs));
    OK(op->infer(&args, test.metas + test.input_count));
    OK(op->signatures(&args, test.metas + test.input_count, &list));
    weir_tensor *expected[MOST_RESULTS] = {0};
    int32_t count = run(&test, expected), tried = 0;
    for (int32_t row = 0; row < list.rows.count; row++) {
        test.row = &list.rows.at[row];
        if (!can_try(&test))
            continue;
        weir_tensor *actual[MOST_RESULTS] = {0};
        REQUIRE(run(&test, actual) == count);
        for (int32_t i = 0; i < count; i++)
            expect_same_values(actual[i], expected[i],
                               weir_label_printf("%s, example %d, signature %d, result %d",
                                                 op->name, index, row, i)
                                   .chars);
        tried++;
    }
    weir_arena_free(&arena);
    return tried;
}

static weir_error *try_all_signatures(weir_context *context, void *data) {
    (void)data;
    const weir_op *op = NULL;
    for (int32_t i = 0; (op = weir_op_at(i)); i++) {
        // An op of scalars has nothing to split.
        if (op->placing != WEIR_FOLLOWS_INPUTS || !op->infer ||
            (!op->signatures && op->examples->inputs->ndim == 0))
            continue;
        int32_t tried = 0;
        REQUIRE(op->signatures);
        for (int32_t k = 0; k < op->example_count; k++)
            tried += try_example(context, op, k);
        if (tried == 0)
            fail_at(__FILE__, __LINE__, "no example of %s fits any of its signatures", op->name);
    }
    return NULL;
}

START_TEST(every_signature_of_every_op_is_true) {
    OK(launch(_i, try_all_signatures, NULL));
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_signature_of_every_op_is_true, ranks_for(2), ranks_for(3) + 1);
}
