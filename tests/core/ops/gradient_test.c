// Every op's gradient rule against finite differences, on the examples of its record, in f64.
#include "core/passes/backward.h"
#include "tests/core/jobs.h"
#include "tests/core/ops/evaluate.h"
#include "tests/support/values.h"

#define NUDGE 1e-6
#define STEP 7
// Each input is nudged in this many random directions, each of which weighs all its elements.
#define DIRECTIONS 3

typedef struct {
    const weir_op *op;
    const weir_op_example *example;
    weir_job *job;
    weir_id inputs[WEIR_EXAMPLE_INPUTS], loss;
    int32_t forward_nodes;
    void **values;
} trial;

static bool is_derived(const weir_op_example *example, int32_t input) {
    return example->derived.op && example->derived.input == input;
}

// False unless it takes floats to f64. The loss weighs each of its elements at random.
static bool build_forward(trial *test) {
    const weir_op_example *example = test->example;
    weir_job *job = test->job = new_job();
    int32_t count = count_inputs(example);
    bool floats = false;
    for (int32_t i = 0; i < count; i++) {
        weir_meta meta = example->inputs[i];
        meta.dtype = weir_dtype_is_float(meta.dtype) ? WEIR_F64 : meta.dtype;
        floats |= meta.dtype == WEIR_F64;
        test->inputs[i] =
            is_derived(example, i)
                ? add_op(job, example->derived.op, test->inputs[example->derived.from], WEIR_NONE)
                : add_source(job, "variable", meta, WEIR_SELF, WEIR_SBP(B));
    }
    OK(weir_job_add(job,
                    &(weir_node_request){test->op->name, .inputs = test->inputs,
                                         .input_count = count, .attrs = example->attrs},
                    NULL));
    weir_id result = job->values.count - 1;
    weir_meta meta = job->values.at[result].meta;
    if (meta.dtype != WEIR_F64 || !floats)
        return false;
    result = add_op(job, "mul", result, add_source(job, "input", meta, WEIR_SELF, WEIR_SBP(B)));
    static const int64_t axes[] = {0, 1, 2, 3, 4, 5, 6, 7};
    OK(weir_job_add(
        job,
        &(weir_node_request){"reduce_sum", .inputs = &result, .input_count = 1,
                             .attrs = WEIR_ATTRS(WEIR_INT_LIST("axes", axes, meta.ndim))},
        NULL));
    test->loss = job->values.count - 1;
    test->forward_nodes = job->nodes.count;
    return true;
}

static void draw_sources(trial *test) {
    const weir_op_example *example = test->example;
    test->values = new_values(test->job);
    for (weir_id value = 0; value <= test->loss; value++)
        draw_values(&test->job->values.at[value].meta, test->values[value], (uint64_t)value + 1,
                    value < WEIR_EXAMPLE_INPUTS && example->positive >> value & 1,
                    example->integers);
}

static double loss_when_nudged(const trial *test, weir_id input, const double *direction,
                               double by) {
    const weir_meta *meta = &test->job->values.at[input].meta;
    double *data = test->values[input];
    double *kept =
        weir_arena_copy(test_arena(), data, (int32_t)weir_meta_elements(meta), sizeof *data);
    REQUIRE(kept);
    for (int64_t i = 0; i < weir_meta_elements(meta); i++)
        data[i] += by * direction[i];
    evaluate(test->job, test->forward_nodes, test->values, STEP);
    memcpy(data, kept, weir_meta_bytes(meta));
    return *(double *)test->values[test->loss];
}

static void check_input(const trial *test, int32_t index, weir_id grad) {
    weir_id input = test->inputs[index];
    const weir_meta *meta = &test->job->values.at[input].meta;
    double *direction = weir_arena_alloc(test_arena(), weir_meta_bytes(meta), 1);
    REQUIRE(direction && grad != WEIR_NONE);
    for (uint64_t seed = 0; seed < DIRECTIONS; seed++) {
        weir_fill_random(meta, direction, 100 + seed);
        double claimed = 0;
        for (int64_t i = 0; i < weir_meta_elements(meta); i++)
            claimed += direction[i] * ((const double *)test->values[grad])[i];
        double measured = (loss_when_nudged(test, input, direction, NUDGE) -
                           loss_when_nudged(test, input, direction, -NUDGE)) /
                          (2 * NUDGE);
        if (!(fabs(claimed - measured) <= 1e-6 * (1 + fabs(measured))))
            fail_at(__FILE__, __LINE__, "%s, example %d, input %d: the rule gives %.9g, not %.9g",
                    test->op->name, (int)(test->example - test->op->examples), index, claimed,
                    measured);
    }
}

// Returns a bit for each input that it checked.
static unsigned check_example(const weir_op *op, const weir_op_example *example) {
    trial test = {op, example};
    unsigned checked = 0;
    if (build_forward(&test)) {
        weir_ids grads;
        OK(weir_differentiate(test_arena(), test.job, test.loss, NULL, &grads));
        draw_sources(&test);
        evaluate(test.job, test.job->nodes.count, test.values, STEP);
        for (int32_t i = 0; i < count_inputs(example); i++)
            if (weir_dtype_is_float(example->inputs[i].dtype) && !(op->no_gradient >> i & 1)) {
                check_input(&test, i, grads.at[test.inputs[i]]);
                checked |= 1U << i;
            }
    }
    weir_job_destroy(test.job);
    return checked;
}

START_TEST(every_rule_agrees_with_finite_differences) {
    const weir_op *op = NULL;
    for (int32_t i = 0; (op = weir_op_at(i)); i++) {
        // Those that move tensors between ranks are tested on many ranks.
        if (!op->gradient || op->placing != WEIR_FOLLOWS_INPUTS)
            continue;
        unsigned checked = 0;
        for (int32_t k = 0; k < op->example_count; k++)
            checked |= check_example(op, &op->examples[k]);
        if (!checked)
            fail_at(__FILE__, __LINE__, "no example of %s checks its gradient", op->name);
    }
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_rule_agrees_with_finite_differences);
}
