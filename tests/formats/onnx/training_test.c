// What an import gives training: which tensors are weights, the ops of training mode, and the
// operators that exporters spell out.
#include "core/job/element.h"
#include "core/passes/backward.h"
#include "tests/formats/onnx/models.h"

// clang-format off
#define ROWS INPUT("x", DIM(2) DIM(2))
#define NUMBER(name, value) FLOATS(name, "", #value)
#define OF(type, a, b, output) NODE(type, "'" a "', '" b "'", output, "")
#define MEAN(input, output, axis) NODE("ReduceMean", "'" input "'", output, INTS_ATTR("axes", axis))

#define GELU(root_two) \
    ROWS NUMBER("r", root_two) NUMBER("one", 1) NUMBER("half", 0.5) \
    OF("Div", "x", "r", "a") NODE("Erf", "'a'", "e", "") OF("Add", "one", "e", "s") \
    OF("Mul", "x", "s", "t") OF("Mul", "half", "t", "y")
#define GELU_TANH \
    ROWS NUMBER("half", 0.5) NUMBER("three", 3) NUMBER("k", 0.044715) NUMBER("c", 0.7978846) NUMBER("one", 1) \
    OF("Mul", "x", "half", "h") OF("Pow", "x", "three", "p") OF("Mul", "p", "k", "q") OF("Add", "x", "q", "s") \
    OF("Mul", "s", "c", "u") NODE("Tanh", "'u'", "t", "") OF("Add", "t", "one", "e") OF("Mul", "h", "e", "y")
#define LAYER_NORM(axis) \
    ROWS NUMBER("two", 2) NUMBER("eps", 0.75) FLOATS("g", "2", "2, 4") FLOATS("b", "2", "10, 20") \
    MEAN("x", "m", axis) OF("Sub", "x", "m", "e") OF("Pow", "e", "two", "p") MEAN("p", "v", axis) \
    OF("Add", "v", "eps", "w") NODE("Sqrt", "'w'", "d", "") OF("Div", "e", "d", "n") \
    OF("Mul", "n", "g", "s") OF("Add", "s", "b", "y")

static const struct {
    const char *graph, *last_op;
    double first_value;
} spelt_out[] = {
    {GELU(1.4142135) OUTPUT("y"), "gelu", 0.8413447},
    {GELU_TANH OUTPUT("y"), "gelu", 0.8411920},
    {LAYER_NORM("-1") OUTPUT("y"), "layer_norm", 9},
    {GELU(1.414) OUTPUT("y"), "mul", 0.8413813},
    {LAYER_NORM("0") OUTPUT("y"), "add", 8.4881421},
    {GELU(1.4142135) OUTPUT("y") OUTPUT("e"), "mul", 0.8413447},
};
// clang-format on

START_TEST(an_operator_that_is_spelt_out_is_one_op_unless_it_differs_or_is_looked_into) {
    weir_onnx_model model = import_graph(11, spelt_out[_i].graph);
    ck_assert_str_eq(maker_of(model.job, "y")->type, spelt_out[_i].last_op);
    ck_assert_double_eq_tol(weir_load_real(WEIR_F32, evaluate(&model, NULL).data, 0),
                            spelt_out[_i].first_value, 1e-6);
    weir_job_destroy(model.job);
}

// The names of the variables that train, with spaces after them.
static const char *weights_of(const char *graph) {
    weir_onnx_model model = import_graph(15, graph);
    weir_text names = {0};
    WEIR_EACH (const weir_port, variable, model.job->variables)
        if (weir_value_trains(model.job, variable->value))
            weir_text_printf(&names, "%s ", variable->name);
    weir_job_destroy(model.job);
    return weir_text_finish(&names, test_arena());
}

#define SUM_OF(names) NODE("Sum", "'x', " names, "y", "") OUTPUT("y")
#define FOLDED(name, sources)                                                                      \
    "value_info { name: '" name                                                                    \
    "' metadata { key: 'pkg.onnxscript.optimizer.folded_from' value: \"" sources "\" } } "

START_TEST(masks_and_literals_do_not_train) {
    // clang-format off
    ck_assert_str_eq(weights_of(
        ROWS FLOATS("position", "2", "1, 2") FLOATS("mask", "2", "0, -10000") FLOATS("factor", "1", "2")
        FLOATS("head.bias", "1", "2") FLOATS("onnx::Add_7", "2", "1, 2") FLOATS("onnx::MatMul_8", "2, 2", "1, 2, 3, 4")
        OF("MatMul", "x", "onnx::MatMul_8", "t")
        SUM_OF("'t', 'position', 'mask', 'factor', 'head.bias', 'onnx::Add_7'")),
        "onnx::MatMul_8 position head.bias ");
    ck_assert_str_eq(weights_of(
        ROWS NUMBER("gain", 1) FLOATS("table", "2", "1, 2") FLOATS("a", "2", "1, 2") FLOATS("b", "2", "1, 2")
        "metadata { key: 'pkg.torch.export.ExportedProgram.graph_signature' value: "
        "\"p: PARAMETER target='gain' p: PARAMETER target='token' b: BUFFER target='table'\" } "
        FOLDED("a", "['shape', 'token']") FOLDED("b", "['table']") SUM_OF("'gain', 'table', 'a', 'b'")),
        "gain a ");
    // clang-format on
}

#define TRAINING INT_ATTR("training_mode", 1) REAL_ATTR("momentum", 0.75) "output: ['', '']"

START_TEST(training_mode_gives_the_ops_of_training) {
    // clang-format off
    weir_onnx_model model = import_graph(15,
        ROWS FLOATS("g", "2", "1, 1") FLOATS("m", "2", "0, 0") FLOATS("v", "2", "1, 1")
        NUMBER("rate", 0.5) "initializer { name: 'on' element_type: 9 int32s: 1 } "
        NODE("BatchNormalization", "'x', 'g', 'g', 'm', 'v'", "a", TRAINING)
        NODE("BatchNormalization", "'a', 'g', 'g', 'm', 'v'", "b", TRAINING)
        NODE("Dropout", "'b', 'rate', 'on'", "c", "") NODE("Dropout", "'c', 'rate', 'on'", "y", "") OUTPUT("y"));
    // clang-format on
    const weir_job *job = model.job;
    OK(weir_job_check_runnable(job));
    ck_assert_str_eq(maker_of(job, "b")->type, "batch_norm_train");
    int32_t updated = 0;
    WEIR_EACH (const weir_port, variable, job->variables) {
        weir_id next = job->values.at[variable->value].replaced_by;
        REQUIRE(weir_value_trains(job, variable->value) == (next == WEIR_NONE));
        updated +=
            next != WEIR_NONE &&
            weir_attrs_real(job->nodes.at[job->values.at[next].producer].attrs, "momentum") == 0.25;
    }
    ck_assert_int_eq(updated, 4);
    ck_assert_double_eq(weir_attrs_real(maker_of(job, "y")->attrs, "rate"), 0.5);
    REQUIRE(weir_attrs_int(maker_of(job, "c")->attrs, "seed") !=
            weir_attrs_int(maker_of(job, "y")->attrs, "seed"));
    weir_job_destroy(model.job);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests,
                        an_operator_that_is_spelt_out_is_one_op_unless_it_differs_or_is_looked_into,
                        0, WEIR_LENGTH(spelt_out));
    tcase_add_test(tests, masks_and_literals_do_not_train);
    tcase_add_test(tests, training_mode_gives_the_ops_of_training);
}
