// The shape rules, and the reference kernels against sums done by hand.
#include <math.h>

#include "core/base/file.h"
#include "core/ops/rules.h"
#include "core/plan/spec.h"
#include "kernels/reference/reference.h"
#include "tests/core/jobs.h"

#define F WEIR_FLOATS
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
        inputs[count] = add_source(job, "input", what->inputs[count], WEIR_SELF, WEIR_SBP(B));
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
};

START_TEST(a_wrong_application_is_refused_with_its_reason) {
    weir_job *job = new_job();
    FAILS(apply(job, &refusals[_i].what), WEIR_INVALID, refusals[_i].reason);
    ck_assert_int_eq(job->nodes.count, job->inputs.count);
    weir_job_destroy(job);
}

// Every input is 1, 2, 3 and so on.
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
};

START_TEST(the_reference_agrees_with_arithmetic) {
    weir_job *job = new_job();
    OK(apply(job, &sums[_i].what));
    weir_id node = job->nodes.count - 1;
    weir_node_kernel kernel;
    OK(weir_node_kernel_init(test_arena(), job, (weir_ids){&node, 1}, &kernel));
    REQUIRE(weir_node_kernel_fit(&kernel, job, 0) &&
            weir_same_meta(&kernel.spec.outputs[0].meta, &sums[_i].meta));
    float counting[MOST_VALUES], result[MOST_VALUES] = {0};
    weir_view inputs[WEIR_EXAMPLE_INPUTS];
    for (int32_t i = 0; i < MOST_VALUES; i++)
        counting[i] = (float)i + 1;
    for (int32_t i = 0; i < WEIR_EXAMPLE_INPUTS; i++)
        inputs[i] = (weir_view){counting};
    weir_kernel *prepared = NULL;
    size_t workspace = 0;
    OK(weir_reference_backend.prepare(NULL, &kernel.spec, &prepared, &workspace));
    OK(weir_reference_backend.launch(NULL, prepared,
                                     &(weir_launch_args){inputs, &(weir_view){result}, NULL}));
    for (int32_t i = 0; i < MOST_VALUES; i++)
        ck_assert_msg(fabsf(result[i] - sums[_i].values[i]) < 1e-6F, "%s: element %d is %g",
                      sums[_i].what.type, i, result[i]);
    weir_reference_backend.discard(NULL, prepared);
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
