// The shape rules, and the reference kernels against sums done by hand.
#include <math.h>

#include "core/base/file.h"
#include "core/job/element.h"
#include "core/ops/rules.h"
#include "tests/core/jobs.h"
#include "tests/core/ops/evaluate.h"

#define F WEIR_FLOATS
#define I64(...) WEIR_OF(WEIR_I64, __VA_ARGS__)
#define NUMBER WEIR_ONE(WEIR_F64)
#define MOST_VALUES 12

typedef struct {
    const char *type;
    weir_meta inputs[WEIR_EXAMPLE_INPUTS];
    weir_attrs attrs;
} application;

static weir_error *apply(weir_job *job, const application *what) {
    weir_id inputs[WEIR_EXAMPLE_INPUTS];
    int32_t count = 0;
    for (; count < WEIR_EXAMPLE_INPUTS && what->inputs[count].dtype; count++)
        inputs[count] = add_source(job, "variable", what->inputs[count], WEIR_SELF, WEIR_SBP(B));
    return weir_job_add(job,
                        &(weir_node_request){what->type, .inputs = inputs, .input_count = count,
                                             .attrs = what->attrs},
                        NULL);
}

static const struct {
    application what;
    const char *reason;
} refusals[] = {
    {{"add", {F(2, 3), F(4)}}, "add of f32 [2,3] and f32 [4]: the shapes do not broadcast"},
    {{"add", {F(2), WEIR_OF(WEIR_F64, 2)}}, "the dtypes f32 and f64 differ"},
    {{"add", {F(2)}}, "it takes 2 inputs, not 1"},
    {{"relu", {WEIR_OF(WEIR_I32, 2)}}, "floating-point dtype, not i32"},
    {{"relu", {F(2)}, WEIR_ATTRS(WEIR_INT("slope", 1))}, "no attribute `slope`"},
    {{"clip", {F(2)}, WEIR_ATTRS(WEIR_TEXT("min", "0"))}, "`min` must be a number"},
    {{"conv2d", {F(1, 3, 8, 8), F(4, 2, 3, 3)}}, "has 3 channels, and the weights take 2"},
    {{"conv2d", {F(1, 3, 2, 8), F(4, 3, 3, 3)}}, "a window of 3 does not fit axis 2"},
    {{"conv2d", {F(1, 3, 8, 8), F(4, 3, 3, 3), F(3)}}, "the bias must be [4]"},
    {{"conv2d", {F(1, 3, 8, 8), F(4, 3, 3, 3)}, WEIR_ATTRS(WEIR_INT("groups", 0))}, "0 groups"},
    {{"conv2d", {F(1, 3, 8, 8), F(4, 3, 3, 3)}, WEIR_ATTRS(WEIR_INTS("strides", 1, 0))},
     "`strides` must be from 1"},
    {{"conv2d", {F(1, 3, 8, 8), F(4, 3, 3, 3)}, WEIR_ATTRS(WEIR_INTS("pads", 1, 1))},
     "hold 4 numbers, not 2"},
    {{"max_pool2d", {F(1, 3, 8, 8)}}, "needs the attribute `kernel`"},
    {{"linear", {F(2, 3), F(3, 4)}}, "inner extents 3 and 4"},
    {{"matmul", {F(2, 3, 4), F(3, 4, 5)}}, "do not broadcast"},
    {{"reshape", {F(2, 3)}, WEIR_ATTRS(WEIR_INTS("shape", 4, -1))},
     "6 elements do not make [4,-1]"},
    {{"reshape", {F(2, 3)}, WEIR_ATTRS(WEIR_INTS("shape", -1, -1))}, "negative extent"},
    {{"transpose", {F(2, 3)}, WEIR_ATTRS(WEIR_INTS("perm", 1, 1))}, "each axis from 0 to 1 once"},
    {{"concat", {F(2, 3), F(3, 3)}, WEIR_ATTRS(WEIR_INT("axis", 1))}, "input 1 differs"},
    {{"reduce_sum", {F(2, 3)}, WEIR_ATTRS(WEIR_INTS("axes", 1, -1))}, "listed twice"},
    {{"softmax", {F(2, 3)}, WEIR_ATTRS(WEIR_INT("axis", 2))}, "there is no axis 2"},
    {{"cast", {F(2)}, WEIR_ATTRS(WEIR_TEXT("dtype", "float"))}, "no dtype \"float\""},
    {{"slice",
      {F(4)},
      WEIR_ATTRS(WEIR_INTS("starts", 0), WEIR_INTS("ends", 5), WEIR_INTS("steps", 1))},
     "not a forward range"},
    {{"embedding", {F(4, 3), F(2)}}, "the ids must be i64 or i32, not f32"},
    {{"cross_entropy", {F(4, 3), I64(3)}}, "the labels must have the shape of [4,3] without"},
    {{"layer_norm", {F(4, 3), F(4), F(3)}}, "the scale must be f32 [3]"},
    {{"dropout", {F(4)}, WEIR_ATTRS(WEIR_REAL("rate", NAN))}, "`rate` must be from 0 to 1"},
    {{"expand", {F(4, 3)}, WEIR_ATTRS(WEIR_INTS("shape", 1, 3))}, "does not broadcast to [1,3]"},
    {{"batch_norm_train", {F(4, 3), F(3, 3), F(3), F(3)}}, "the sums must be f64 [3,3]"},
    {{"conv2d_input_grad", {F(1, 2, 4, 4), F(2, 3, 3, 3)}, WEIR_ATTRS(WEIR_INTS("size", 7, 6))},
     "must be f32 [1,2,5,4]"},
    {{"sgd_update", {F(3), F(3), F(1), NUMBER}}, "the learning rate must be f64 []"},
    {{"learning_rate", .attrs = WEIR_ATTRS(WEIR_REAL("base", 1), WEIR_TEXT("schedule", "cosine"))},
     "needs more `total_steps`"},
};

START_TEST(a_wrong_application_is_refused_with_its_reason) {
    weir_job *job = new_job();
    FAILS(apply(job, &refusals[_i].what), WEIR_INVALID, refusals[_i].reason);
    ck_assert_int_eq(job->nodes.count, job->variables.count);
    weir_job_destroy(job);
}

#define RATE(...) {"learning_rate", .attrs = WEIR_ATTRS(WEIR_REAL("base", 2), __VA_ARGS__)}, NUMBER

// Every input is 1, 2, 3 and so on, and the step is 3. The values are those of output 0.
static const struct {
    application what;
    weir_meta meta;
    float values[MOST_VALUES];
} sums[] = {
    {{"conv2d", {F(1, 1, 3, 3), F(1, 1, 2, 2), F(1)}}, F(1, 1, 2, 2), {38, 48, 68, 78}},
    {{"conv2d",
      {F(1, 2, 1, 3), F(2, 1, 1, 2)},
      WEIR_ATTRS(WEIR_INT("groups", 2), WEIR_INTS("dilations", 1, 2),
                 WEIR_INTS("pads", 0, 1, 0, 0))},
     F(1, 2, 1, 2),
     {4, 7, 20, 36}},
    {{"max_pool2d",
      {F(1, 1, 3, 3)},
      WEIR_ATTRS(WEIR_INTS("kernel", 2, 2), WEIR_INTS("strides", 2, 2), WEIR_INT("ceil_mode", 1))},
     F(1, 1, 2, 2),
     {5, 6, 8, 9}},
    {{"avg_pool2d",
      {F(1, 1, 1, 2)},
      WEIR_ATTRS(WEIR_INTS("kernel", 1, 2), WEIR_INTS("pads", 0, 1, 0, 0))},
     F(1, 1, 1, 2),
     {1, 1.5F}},
    {{"avg_pool2d",
      {F(1, 1, 1, 2)},
      WEIR_ATTRS(WEIR_INTS("kernel", 1, 2), WEIR_INTS("pads", 0, 1, 0, 0),
                 WEIR_INT("count_pads", 1))},
     F(1, 1, 1, 2),
     {0.5F, 1.5F}},
    {{"linear", {F(1, 3), F(2, 3), F(2)}}, F(1, 2), {15, 34}},
    {{"matmul", {F(2, 1, 2), F(2, 2)}}, F(2, 1, 2), {7, 10, 15, 22}},
    {{"sub", {F(2, 1), F(3)}}, F(2, 3), {0, -1, -2, 1, 0, -1}},
    {{"div", {F(2, 2), F(2)}}, F(2, 2), {1, 1, 3, 2}},
    {{"batch_norm", {F(2, 2), F(2), F(2), F(2), F(2)}, WEIR_ATTRS(WEIR_REAL("epsilon", 2))},
     F(2, 2),
     {1, 2, 2.1547005F, 4}},
    {{"softmax", {F(1, 2)}}, F(1, 2), {0.26894142F, 0.73105858F}},
    {{"hard_swish", {F(4)}}, F(4), {0.6666667F, 1.6666667F, 3, 4}},
    {{"reduce_mean", {F(2, 3)}, WEIR_ATTRS(WEIR_INTS("axes", 0), WEIR_INT("keep_axes", 1))},
     F(1, 3),
     {2.5F, 3.5F, 4.5F}},
    {{"reduce_sum", {F(2, 2, 2)}, WEIR_ATTRS(WEIR_INTS("axes", 0, -1))}, F(2), {14, 22}},
    {{"transpose", {F(2, 3)}, WEIR_ATTRS(WEIR_INTS("perm", 1, 0))}, F(3, 2), {1, 4, 2, 5, 3, 6}},
    {{"concat", {F(2, 1), F(2, 2)}, WEIR_ATTRS(WEIR_INT("axis", -1))}, F(2, 3), {1, 1, 2, 2, 3, 4}},
    {{"pad", {F(1, 2)}, WEIR_ATTRS(WEIR_INTS("pads", 1, 0, 0, 1), WEIR_REAL("value", 9))},
     F(2, 3),
     {9, 9, 9, 1, 2, 9}},
    {{"slice",
      {F(2, 5)},
      WEIR_ATTRS(WEIR_INTS("starts", 1, 1), WEIR_INTS("ends", 2, 5), WEIR_INTS("steps", 1, 3))},
     F(1, 2),
     {7, 10}},
    {{"gelu", {F(2)}}, F(2), {0.84134475F, 1.9544997F}},
    {{"gelu", {F(2)}, WEIR_ATTRS(WEIR_INT("approximate", 1))}, F(2), {0.84119199F, 1.9545977F}},
    {{"matmul_nt", {F(1, 2), F(2, 2)}}, F(1, 2), {5, 11}},
    {{"matmul_tn", {F(2, 1), F(2, 2)}}, F(1, 2), {7, 10}},
    {{"log_softmax", {F(2)}}, F(2), {-1.3132617F, -0.31326169F}},
    {{"layer_norm", {F(2, 2), F(2), F(2)}, WEIR_ATTRS(WEIR_REAL("epsilon", 0.75))},
     F(2, 2),
     {0.5F, 3, 0.5F, 3}},
    {{"channel_sums", {F(2, 2)}}, WEIR_OF(WEIR_F64, 3, 2), {2, 2, 4, 6, 10, 20}},
    {{"batch_norm_update", {F(1), F(1), WEIR_OF(WEIR_F64, 3, 1)}}, F(1), {1.1F}},
    {{"embedding", {F(3, 2), I64(2)}}, F(2, 2), {3, 4, 5, 6}},
    {{"cross_entropy", {F(2, 3), I64(2)}}, F(2), {1.407606F, 0.40760596F}},
    {{"sum_squares", {F(3)}}, NUMBER, {14}},
    {{"clip_factor", {NUMBER}, WEIR_ATTRS(WEIR_REAL("max_norm", 0.5))}, NUMBER, {0.4999995F}},
    {{"sgd_update", {F(2), F(2), NUMBER, NUMBER}, WEIR_ATTRS(WEIR_REAL("weight_decay", 0.5))},
     F(2),
     {-0.5F, -1}},
    {{"momentum_update", {F(1), F(1), F(1), NUMBER, NUMBER}, WEIR_ATTRS(WEIR_INT("nesterov", 1))},
     F(1),
     {-1.71F}},
    {{"adamw_update", {F(1), F(1), F(1), F(1), NUMBER, NUMBER}}, F(1), {0.80623118F}},
    {RATE(WEIR_INT("warmup_steps", 8)), {1}},
    {RATE(WEIR_TEXT("schedule", "linear"), WEIR_INT("warmup_steps", 2), WEIR_INT("total_steps", 6),
          WEIR_REAL("final", 1)),
     {1.75F}},
    {RATE(WEIR_TEXT("schedule", "cosine"), WEIR_INT("total_steps", 9)), {1.5F}},
    {RATE(WEIR_TEXT("schedule", "step"), WEIR_INT("step_size", 2)), {0.2F}},
};

START_TEST(the_reference_agrees_with_arithmetic) {
    weir_job *job = new_job();
    OK(apply(job, &sums[_i].what));
    void **values = new_values(job);
    WEIR_EACH (const weir_port, port, job->variables) {
        const weir_meta *meta = &job->values.at[port->value].meta;
        for (int64_t i = 0; i < weir_meta_elements(meta); i++)
            weir_store_int(meta->dtype, values[port->value], i, i + 1);
    }
    evaluate(job, job->nodes.count, values, 3);
    weir_id result = job->nodes.at[job->nodes.count - 1].outputs.at[0];
    const weir_meta *meta = &job->values.at[result].meta;
    REQUIRE(weir_same_meta(meta, &sums[_i].meta));
    for (int32_t i = 0; i < weir_meta_elements(meta); i++) {
        double got = weir_load_real(meta->dtype, values[result], i);
        ck_assert_msg(fabs(got - sums[_i].values[i]) < 1e-6, "%s: element %d is %.9g",
                      sums[_i].what.type, i, got);
    }
    weir_job_destroy(job);
}

START_TEST(the_manual_lists_every_op_and_attribute) {
    weir_bytes page;
    OK(weir_file_read(test_arena(), source_path("docs/ops.md"), &page));
    const weir_op *op = NULL;
    for (int32_t i = 0; (op = weir_op_at(i)); i++) {
        CONTAINS((const char *)page.data, weir_label_printf("`%s`", op->name).chars);
        for (int32_t k = 0; k < op->attr_count; k++)
            CONTAINS((const char *)page.data,
                     weir_label_printf("`%s`", op->attrs[k].fallback.name).chars);
    }
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_wrong_application_is_refused_with_its_reason, 0,
                        WEIR_LENGTH(refusals));
    tcase_add_loop_test(tests, the_reference_agrees_with_arithmetic, 0, WEIR_LENGTH(sums));
    tcase_add_test(tests, the_manual_lists_every_op_and_attribute);
}
