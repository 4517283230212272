// Each operator's meaning, against results worked out from the ONNX specification. The input x
// holds 1, 2, 3 and so on, and the output is y.
#include "core/base/hash.h"
#include "core/job/element.h"
#include "core/proto/files.h"
#include "tests/formats/onnx/models.h"

#define X4 INPUT("x", DIM(4))
#define X23 INPUT("x", DIM(2) DIM(3))
#define IMAGE INPUT("x", DIM(1) DIM(1) DIM(3) DIM(3))
#define SIGNAL INPUT("x", DIM(1) DIM(1) DIM(3))
#define BRANCH(side, node)                                                                         \
    "attribute { name: '" side "_branch' kind: GRAPH graph { " node OUTPUT("r") "} }"
#define ONES FLOATS("w", "1, 1, 2, 2", "1, 1, 1, 1")
#define CENTRED X4 FLOATS("c", "", "3") NODE("Sub", "'x', 'c'", "t", "")
#define KERNEL INTS_ATTR("kernel_shape", "2, 2")
#define BY_TWO INTS_ATTR("strides", "2, 2")
#define TRIALS 12
#define INT64_LEAST "-9223372036854775808"

typedef struct {
    int32_t opset;
    const char *graph;
    const char *expected;
} operator_case;

// clang-format off
static const operator_case results[] = {
    {11, IMAGE ONES FLOATS("b", "1", "100") NODE("Conv", "'x', 'w', 'b'", "y", ""),
     "f32 [1,1,2,2] 112 116 124 128"},
    {11, IMAGE ONES NODE("Conv", "'x', 'w'", "y", BY_TWO TEXT_ATTR("auto_pad", "SAME_UPPER")),
     "f32 [1,1,2,2] 12 9 15 9"},
    {11, IMAGE ONES NODE("Conv", "'x', 'w'", "y", BY_TWO TEXT_ATTR("auto_pad", "SAME_LOWER")),
     "f32 [1,1,2,2] 1 5 11 28"},
    {11, IMAGE ONES NODE("Conv", "'x', 'w', ''", "y",
                         INTS_ATTR("dilations", "2, 2") INTS_ATTR("pads", "0, 1, 0, 0")),
     "f32 [1,1,1,2] 10 20"},
    {12, IMAGE NODE("MaxPool", "'x'", "y", KERNEL BY_TWO INT_ATTR("ceil_mode", 1) "output: 'unused'"),
     "f32 [1,1,2,2] 5 6 8 9"},
    {11, IMAGE NODE("AveragePool", "'x'", "y", KERNEL BY_TWO INTS_ATTR("pads", "1, 1, 0, 0")),
     "f32 [1,1,2,2] 1 2.5 5.5 7"},
    {11, IMAGE NODE("AveragePool", "'x'", "y",
                    KERNEL BY_TWO INTS_ATTR("pads", "1, 1, 0, 0") INT_ATTR("count_include_pad", 1)),
     "f32 [1,1,2,2] 0.25 1.25 2.75 7"},
    {9, IMAGE NODE("GlobalAveragePool", "'x'", "y", ""), "f32 [1,1,1,1] 5"},

    {13, X23 FLOATS("w", "1, 3", "1, 0, 2") FLOATS("b", "1", "10")
         NODE("Gemm", "'x', 'w', 'b'", "y", INT_ATTR("transB", 1)), "f32 [2,1] 17 26"},
    {13, X23 FLOATS("w", "2, 1", "1, 1") FLOATS("b", "3, 1", "2, 4, 6")
         NODE("Gemm", "'x', 'w', 'b'", "y",
              INT_ATTR("transA", 1) REAL_ATTR("alpha", 2) REAL_ATTR("beta", 0.5)),
     "f32 [3,1] 11 16 21"},
    {13, X23 FLOATS("v", "3", "1, 1, 1") NODE("MatMul", "'x', 'v'", "y", ""), "f32 [2] 6 15"},
    {13, X23 FLOATS("v", "2", "1, 1") NODE("MatMul", "'v', 'x'", "y", ""), "f32 [3] 5 7 9"},
    {13, X4 NODE("MatMul", "'x', 'x'", "y", ""), "f32 [] 30"},

    {13, X23 NODE("ReduceMean", "'x'", "y", INTS_ATTR("axes", "-1") INT_ATTR("keepdims", 0)),
     "f32 [2] 2 5"},
    {18, X23 INTS("a", "1", "0") NODE("ReduceMean", "'x', 'a'", "y", ""), "f32 [1,3] 2.5 3.5 4.5"},
    {13, X23 NODE("ReduceSum", "'x'", "y", ""), "f32 [1,1] 21"},
    {13, X4 NODE("ReduceSum", "'x'", "y", INT_ATTR("noop_with_empty_axes", 1)), "f32 [4] 1 2 3 4"},

    {15, INPUT("x", DIM(2) DIM(1)) FLOATS("s", "1", "4") FLOATS("b", "1", "10")
         FLOATS("m", "1", "1") FLOATS("v", "1", "3")
         NODE("BatchNormalization", "'x', 's', 'b', 'm', 'v'", "y", REAL_ATTR("epsilon", 1)),
     "f32 [2,1] 10 12"},
    {11, INPUT("x", DIM(1) DIM(2) DIM(2)) NODE("Softmax", "'x'", "y", ""),
     "f32 [1,2,2] 0.03206 0.08714 0.2369 0.6439"},
    {13, INPUT("x", DIM(1) DIM(2) DIM(2)) NODE("Softmax", "'x'", "y", INT_ATTR("axis", 1)),
     "f32 [1,2,2] 0.1192 0.1192 0.8808 0.8808"},

    {13, X4 NODE("Mul", "'x', 'x'", "t", "") NODE("Add", "'t', 'x'", "u", "")
         NODE("Div", "'u', 'x'", "y", ""), "f32 [4] 2 3 4 5"},
    {13, X4 NODE("Sum", "'x', 'x', 'x'", "y", ""), "f32 [4] 3 6 9 12"},
    {13, CENTRED NODE("Relu", "'t'", "y", ""), "f32 [4] 0 0 0 1"},
    {13, CENTRED NODE("Sigmoid", "'t'", "y", ""), "f32 [4] 0.1192 0.2689 0.5 0.7311"},
    {13, CENTRED NODE("Tanh", "'t'", "y", ""), "f32 [4] -0.964 -0.7616 0 0.7616"},
    {13, CENTRED NODE("LeakyRelu", "'t'", "y", ""), "f32 [4] -0.02 -0.01 0 1"},
    {13, CENTRED NODE("HardSigmoid", "'t'", "y", ""), "f32 [4] 0.1 0.3 0.5 0.7"},
    {14, CENTRED NODE("HardSwish", "'t'", "y", ""), "f32 [4] -0.3333 -0.3333 0 0.6667"},
    {9, X4 NODE("Clip", "'x'", "y", REAL_ATTR("min", 2)), "f32 [4] 2 2 3 4"},
    {13, X4 FLOATS("m", "", "3") NODE("Clip", "'x', '', 'm'", "y", ""), "f32 [4] 1 2 3 3"},
    {13, X4 FLOATS("a", "", "3") FLOATS("b", "", "2") NODE("Clip", "'x', 'a', 'b'", "y", ""),
     "f32 [4] 2 2 2 2"},
    {13, X4 NODE("Dropout", "'x'", "t", "output: 'mask'") NODE("Identity", "'t'", "y", ""),
     "f32 [4] 1 2 3 4"},
    {13, CENTRED NODE("Cast", "'t'", "y", INT_ATTR("to", 9)), "bool [4] 1 1 0 1"},
    {15, X4 INTS("i", "", "0") NODE("CastLike", "'x', 'i'", "y", ""), "i64 [4] 1 2 3 4"},

    {13, X23 NODE("Flatten", "'x'", "y", INT_ATTR("axis", 2)), "f32 [6,1] 1 2 3 4 5 6"},
    {13, X23 INTS("s", "3", "0, -1, 1") NODE("Reshape", "'x', 's'", "y", ""),
     "f32 [2,3,1] 1 2 3 4 5 6"},
    {14, INPUT("x", DIM(3) DIM(0)) INTS("s", "2", "0, 5")
         NODE("Reshape", "'x', 's'", "y", INT_ATTR("allowzero", 1)), "f32 [0,5]"},
    {11, X4 NODE("Unsqueeze", "'x'", "t", INTS_ATTR("axes", "-1, 0"))
         NODE("Squeeze", "'t'", "y", INTS_ATTR("axes", "2")), "f32 [1,4] 1 2 3 4"},
    {13, INPUT("x", DIM(1) DIM(2) DIM(1)) NODE("Squeeze", "'x'", "y", ""), "f32 [2] 1 2"},
    {13, X23 NODE("Transpose", "'x'", "y", ""), "f32 [3,2] 1 4 2 5 3 6"},
    {13, X23 FLOATS("c", "2, 1", "8, 9") NODE("Concat", "'x', 'c'", "y", INT_ATTR("axis", -1)),
     "f32 [2,4] 1 2 3 8 4 5 6 9"},
    {9, X4 NODE("Pad", "'x'", "y", INTS_ATTR("pads", "1, 0") REAL_ATTR("value", 7)),
     "f32 [5] 7 1 2 3 4"},
    {18, X23 INTS("p", "2", "0, 1") INTS("a", "1", "-1") NODE("Pad", "'x', 'p', '', 'a'", "y", ""),
     "f32 [2,4] 1 2 3 0 4 5 6 0"},
    {9, X23 NODE("Slice", "'x'", "y", INTS_ATTR("starts", "-1") INTS_ATTR("ends", "99")),
     "f32 [1,3] 4 5 6"},
    {13, X23 INTS("s", "1", "0") INTS("e", "1", "9223372036854775807") INTS("a", "1", "1")
         INTS("k", "1", "2") NODE("Slice", "'x', 's', 'e', 'a', 'k'", "y", ""), "f32 [2,2] 1 3 4 6"},
    {13, X4 INTS("s", "1", "3") INTS("e", "1", "1") NODE("Slice", "'x', 's', 'e'", "y", ""),
     "f32 [0]"},
    {13, X23 INTS("s", "2", "-1, 1") INTS("e", "2", INT64_LEAST ", 3") INTS("k", "2", "-1, 1")
         NODE("Slice", "'x', 's', 'e', '', 'k'", "y", ""), "f32 [2,2] 5 6 2 3"},
    {19, X4 INTS("p", "2", "5, -1") NODE("Pad", "'x', 'p'", "y", TEXT_ATTR("mode", "reflect")),
     "f32 [8] 2 1 2 3 2 1 2 3"},
    {19, X4 INTS("p", "2", "1, 2") NODE("Pad", "'x', 'p'", "y", TEXT_ATTR("mode", "wrap")),
     "f32 [7] 4 1 2 3 4 1 2"},
    {18, INPUT("x", DIM(5)) NODE("Split", "'x'", "a", "output: 'y'" INT_ATTR("num_outputs", 2)), "f32 [2] 4 5"},
    {11, X4 NODE("Split", "'x'", "a", "output: 'y'" INTS_ATTR("split", "1, 3")), "f32 [3] 2 3 4"},
    {11, X4 INTS("s", "", "3") INTS("i", "", "-1") NODE("SplitToSequence", "'x', 's'", "q", "")
         NODE("SequenceAt", "'q', 'i'", "y", ""), "f32 [1] 4"},
    {11, X4 INTS("s", "3", "1, 2, 1") INTS("i", "", "1") NODE("SplitToSequence", "'x', 's'", "q", "")
         NODE("SequenceAt", "'q', 'i'", "y", ""), "f32 [2] 2 3"},
    {11, X23 INTS("i", "", "1") NODE("SplitToSequence", "'x'", "q", INT_ATTR("axis", 1) INT_ATTR("keepdims", 0))
         NODE("SequenceAt", "'q', 'i'", "y", ""), "f32 [2] 2 5"},
    {13, INPUT("x", DIM(2) DIM(1)) INTS("r", "2", "2, 2") NODE("Tile", "'x', 'r'", "y", ""),
     "f32 [4,2] 1 1 2 2 1 1 2 2"},
    {13, INPUT("x", DIM(2) DIM(1)) INTS("s", "1", "2") NODE("Expand", "'x', 's'", "y", ""), "f32 [2,2] 1 1 2 2"},
    {13, INPUT("x", DIM(1) DIM(4) DIM(1) DIM(2)) NODE("DepthToSpace", "'x'", "y", INT_ATTR("blocksize", 2)),
     "f32 [1,1,2,4] 1 3 2 4 5 7 6 8"},

    {13, X23 INTS("i", "", "-1") NODE("Gather", "'x', 'i'", "y", INT_ATTR("axis", 1)), "f32 [2] 3 6"},
    {13, X23 INTS("i", "2, 2", "1, -1, 0, 1") NODE("GatherND", "'x', 'i'", "y", ""), "f32 [2] 6 2"},
    {13, X23 INTS("i", "1, 2", "-1, 0") FLOATS("u", "1", "9") NODE("ScatterND", "'x', 'i', 'u'", "y", ""),
     "f32 [2,3] 1 2 3 9 5 6"},
    {14, X23 INTS("k", "", "1") NODE("Trilu", "'x', 'k'", "y", ""), "f32 [2,3] 0 2 3 0 0 6"},
    {13, X23 NODE("ArgMax", "'x'", "y", INT_ATTR("axis", 1) INT_ATTR("keepdims", 0)), "i64 [2] 2 2"},
    {13, X23 NODE("Einsum", "'x', 'x', 'x'", "y", TEXT_ATTR("equation", "ij, kj, kl -> i")), "f32 [2] 564 1347"},
    {13, X23 INTS("l", "2", "2, 0") NODE("NegativeLogLikelihoodLoss", "'x', 'l'", "y", INT_ATTR("ignore_index", 0)),
     "f32 [] -3"},

    {11, SIGNAL FLOATS("w", "1, 1, 2", "1, 10") NODE("Conv", "'x', 'w'", "y", INTS_ATTR("pads", "1, 0")),
     "f32 [1,1,3] 10 21 32"},
    {11, SIGNAL FLOATS("w", "1, 1, 2", "1, 10") FLOATS("b", "1", "100")
         NODE("ConvTranspose", "'x', 'w', 'b'", "y", INTS_ATTR("strides", "2") INTS_ATTR("output_padding", "1")),
     "f32 [1,1,7] 101 110 102 120 103 130 100"},
    {13, SIGNAL INTS("s", "3", "1, 1, 5") NODE("Resize", "'x', '', '', 's'", "y",
         TEXT_ATTR("mode", "linear") TEXT_ATTR("coordinate_transformation_mode", "align_corners")),
     "f32 [1,1,5] 1 1.5 2 2.5 3"},
    {9, SIGNAL FLOATS("s", "3", "1, 1, 2") NODE("Upsample", "'x', 's'", "y", ""), "f32 [1,1,6] 1 1 2 2 3 3"},
    {21, INPUT("x", DIM(1) DIM(4)) FLOATS("s", "4", "1, 2, 3, 4")
         NODE("GroupNormalization", "'x', 's', 's'", "y", INT_ATTR("num_groups", 2) REAL_ATTR("epsilon", 0.75)),
     "f32 [1,4] 0.5 3 1.5 6"},
    {23, X4 FLOATS("s", "1", "3") NODE("RMSNormalization", "'x', 's'", "y", REAL_ATTR("epsilon", 1.5)), "f32 [4] 1 2 3 4"},
    {15, INPUT("x", DIM(1) DIM(2)) NODE("Cast", "'x'", "h", INT_ATTR("to", 10)) INTS("k", "", "400")
         NODE("CastLike", "'k', 'h'", "c", "") NODE("Mul", "'h', 'c'", "t", "") NODE("ReduceL2", "'t'", "y", ""),
     "f16 [1,1] 894.5"},
    {23, INPUT("x", DIM(1) DIM(2) DIM(1)) NODE("Attention", "'x', 'x', 'x'", "y",
         INT_ATTR("q_num_heads", 1) INT_ATTR("kv_num_heads", 1) INT_ATTR("is_causal", 1)), "f32 [1,2,1] 1 1.881"},
    {23, INPUT("x", DIM(1) DIM(1) DIM(1) DIM(4)) FLOATS("c", "1, 1, 1", "0") FLOATS("s", "1, 1, 1", "1")
         NODE("RotaryEmbedding", "'x', 'c', 's'", "y", INT_ATTR("rotary_embedding_dim", 2)), "f32 [1,1,1,4] -2 1 3 4"},
    {13, X4 NODE("Size", "'x'", "n", "") INTS("k", "", "4") NODE("Equal", "'n', 'k'", "c", "")
         NODE("If", "'c'", "y", BRANCH("then", NODE("Neg", "'x'", "r", "")) BRANCH("else", NODE("NonZero", "'x'", "r", ""))),
     "f32 [4] -1 -2 -3 -4"},
};

// These leave nothing to run.
static const operator_case folded[] = {
    {15, IMAGE NODE("Shape", "'x'", "y", INT_ATTR("start", 1) INT_ATTR("end", -1)), "i64 [2] 1 3"},
    {13, NODE("Constant", "", "y", INTS_ATTR("value_ints", "4, 5")), "i64 [2] 4 5"},
    {13, NODE("Constant", "", "y", REAL_ATTR("value_float", 1.5)), "f32 [] 1.5"},
    {13, NODE("Constant", "", "y", "attribute { name: 'value' kind: TENSOR tensor { "
                                   "element_type: 10 dims: [2] int32s: [0x3c00, 0xc000] } }"),
     "f16 [2] 1 -2"},
    {13, INTS("s", "1", "3") NODE("ConstantOfShape", "'s'", "y", "attribute { name: 'value' "
         "kind: TENSOR tensor { element_type: 6 dims: 1 raw: '\\7\\0\\0\\0' } }"), "i32 [3] 7 7 7"},
    {13, INTS("m", "2, 3", "1, 2, 3, 4, 5, 6") INTS("i", "2", "-1, 0")
         NODE("Gather", "'m', 'i'", "y", INT_ATTR("axis", 1)), "i64 [2,2] 3 1 6 4"},
    {13, INTS("m", "2, 2", "1, 2, 3, 4") NODE("Transpose", "'m'", "t", "")
         NODE("Concat", "'m', 't'", "y", INT_ATTR("axis", 1)), "i64 [2,4] 1 2 1 3 3 4 2 4"},
    {13, INTS("m", "3, 2", "1, 2, 3, 4, 5, 6") INTS("s", "1", "-1") INTS("e", "1", INT64_LEAST)
         NODE("Slice", "'m', 's', 'e', '', 's'", "y", ""), "i64 [3,2] 5 6 3 4 1 2"},
    {13, INTS("a", "2, 1", "-7, 7") INTS("b", "2", "2, -1") NODE("Div", "'a', 'b'", "t", "")
         NODE("Mul", "'t', 'b'", "u", "") NODE("Sub", "'a', 'u'", "y", ""), "i64 [2,2] -1 0 1 0"},
    {13, X23 NODE("Shape", "'x'", "s", "") NODE("Cast", "'s'", "f", INT_ATTR("to", 1))
         FLOATS("h", "", "0.5") NODE("Add", "'f', 'h'", "y", ""), "f32 [2] 2.5 3.5"},
    {13, INTS("a", "", "7") INTS("b", "", "0") INTS("k", "", "-3") NODE("Range", "'a', 'b', 'k'", "r", "")
         NODE("Mod", "'r', 'k'", "m", "") NODE("Greater", "'a', 'r'", "g", "") NODE("Where", "'g', 'm', 'r'", "y", ""),
     "i64 [3] 7 -2 -2"},
};

static const operator_case refusals[] = {
    {13, X4 NODE("NonZero", "'x'", "y", ""), "the operator is not supported"},
    {13, X4 NODE("Relu", "'x'", "y", "domain: 'com.example'"), "the operator is not supported"},
    {6, X4 NODE("Add", "'x', 'x'", "y", ""), "from opset 7, not in opset 6"},
    {13, X4 NODE("Relu", "'x'", "y", INT_ATTR("mode", 1)), "attribute `mode`"},
    {13, X4 NODE("Softmax", "'x'", "y", REAL_ATTR("axis", 0)), "attribute `axis`"},
    {13, X4 NODE("Clip", "'x'", "y", REAL_ATTR("min", 0)), "attribute `min`"},
    {13, X4 NODE("Add", "'x'", "y", ""), "input 1 is missing"},
    {13, X4 NODE("Sum", "'x', '', 'x'", "y", ""), "input 1 is missing"},
    {13, X4 NODE("Relu", "'x', 'x'", "y", ""), "at most 1"},
    {13, X4 NODE("Cast", "'x'", "y", INT_ATTR("to", 3)), "the dtype int8"},
    {13, X4 NODE("Reshape", "'x', 'x'", "y", ""), "`shape` must be a constant"},
    {13, X4 FLOATS("c", "3", "1, 2, 3") NODE("Add", "'x', 'c'", "y", ""), "f32 [4] and f32 [3]"},
    {13, IMAGE NODE("MaxPool", "'x'", "p", KERNEL "output: 'y'"), "its output 1 is not"},
    {13, X23 NODE("MaxPool", "'x'", "y", INTS_ATTR("kernel_shape", "2")), "over 1 or 2 axes"},
    {13, IMAGE NODE("MaxPool", "'x'", "y", KERNEL INTS_ATTR("strides", "0, 1")), "out of range"},
    {13, IMAGE NODE("AveragePool", "'x'", "y", INTS_ATTR("kernel_shape", "1, 1")
                    INTS_ATTR("strides", "3, 3") TEXT_ATTR("auto_pad", "SAME_UPPER")), "crop"},
    {13, X4 NODE("Split", "'x'", "y", "output: 'z'" INTS_ATTR("split", "1, 3")), "attribute `split`"},
    {11, X4 NODE("Split", "'x'", "y", "output: 'z'" INTS_ATTR("split", "1, 2")), "do not add up"},
    {11, X4 NODE("SplitToSequence", "'x'", "y", ""), "only by SequenceAt"},
    {13, X23 NODE("Einsum", "'x'", "y", TEXT_ATTR("equation", "ij->k")), "does not fit"},
    {13, INTS("z", "", "0") INTS("n", "", "1000000000") INTS("k", "", "1") NODE("Range", "'z', 'n', 'k'", "y", ""),
     "limited to 256"},
    {11, X4 NODE("Unsqueeze", "'x'", "y", INTS_ATTR("axes", "0, 1, 2, 3, 4, 5, 6, 7")), "limit is 8"},
    {11, X4 NODE("Squeeze", "'x'", "y", INTS_ATTR("axes", "0")), "extent 4, not 1"},
    {13, INTS("i", "1", "1") NODE("Gather", "'i', 'i'", "y", ""), "no index 1"},
};
// clang-format on

static weir_onnx_model import_case(const operator_case *c) {
    return import_graph(c->opset, weir_arena_printf(test_arena(), "%s" OUTPUT("y"), c->graph));
}

static void expect_result(const weir_onnx_model *model, const char *expected) {
    weir_array y = evaluate(model, NULL);
    weir_text text = {0};
    weir_text_printf(&text, "%s", weir_meta_label(&y.meta).chars);
    for (int64_t i = 0; i < weir_meta_elements(&y.meta); i++)
        weir_text_printf(&text, " %.4g", weir_load_real(y.meta.dtype, y.data, i));
    ck_assert_str_eq(weir_text_finish(&text, test_arena()), expected);
}

START_TEST(an_operator_gives_its_result) {
    weir_onnx_model model = import_case(&results[_i]);
    expect_result(&model, results[_i].expected);
    weir_job_destroy(model.job);
}

START_TEST(arithmetic_on_constants_is_done_at_once) {
    weir_onnx_model model = import_case(&folded[_i]);
    expect_result(&model, folded[_i].expected);
    ck_assert_str_eq(types_of(model.job),
                     model.job->inputs.count ? "input variable output" : "variable output");
    ck_assert_int_eq(weir_attrs_int(maker_of(model.job, "y")->attrs, "trainable"), 0);
    weir_job_destroy(model.job);
}

START_TEST(what_cannot_run_is_opaque_and_says_why) {
    weir_onnx_model model = import_case(&refusals[_i]);
    REQUIRE(maker_of(model.job, "y")->op == NULL);
    FAILS(weir_job_check_runnable(model.job), WEIR_UNSUPPORTED, refusals[_i].expected);
    weir_job_destroy(model.job);
}

// Replaces one of the text's 64-bit integers; it must have at least one.
static const char *with_extreme_number(const char *graph, weir_random *random) {
    static const char *const fields[] = {"extent:", "integer:", "ints:", "int64s:", "dims:"};
    static const char *const numbers[] = {
        "0", "-1", "-2", "9", "2147483647", "4294967297", "9223372036854775807", INT64_LEAST};
    for (;;) {
        const char *from = graph + weir_random_below(random, (int32_t)strlen(graph));
        const char *at = strstr(from, fields[weir_random_below(random, WEIR_LENGTH(fields))]);
        if (!at)
            continue;
        at = strchr(at, ':') + 1;
        at += weir_random_below(random, (int32_t)strcspn(at, "]}"));
        if (!strchr(" [", at[-1]) || !strchr("-0123456789", *at))
            continue;
        return weir_arena_printf(test_arena(), "%.*s%s%s", (int)(at - graph), graph,
                                 numbers[weir_random_below(random, WEIR_LENGTH(numbers))],
                                 at + strspn(at, "-0123456789"));
    }
}

START_TEST(extreme_numbers_give_a_sound_job_or_an_error) {
    weir_random random = {(uint64_t)_i};
    const operator_case *c =
        _i < WEIR_LENGTH(results) ? &results[_i] : &folded[_i - WEIR_LENGTH(results)];
    const char *graph =
        weir_arena_printf(test_arena(), "%s" INPUT("z", DIM(1)) OUTPUT("y"), c->graph);
    for (int32_t trial = 0; trial < TRIALS; trial++) {
        const char *changed = with_extreme_number(graph, &random);
        changed = trial % 2 ? with_extreme_number(changed, &random) : changed;
        weir_onnx_model model;
        weir_error *error =
            weir_onnx_import(test_arena(), write_model("m.onnx", c->opset, changed), NULL, &model);
        if (error) {
            FAILS(error, WEIR_BAD_FILE, "but holds");
            continue;
        }
        weir_bytes saved;
        weir_job *again = NULL;
        OK(weir_graph_encode(test_arena(), model.job, NULL, WEIR_PROTO_BINARY, &saved));
        OK(weir_graph_decode(saved, &again, &(weir_plan *){NULL}));
        weir_job_destroy(again);
        weir_job_destroy(model.job);
    }
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, an_operator_gives_its_result, 0, WEIR_LENGTH(results));
    tcase_add_loop_test(tests, arithmetic_on_constants_is_done_at_once, 0, WEIR_LENGTH(folded));
    tcase_add_loop_test(tests, what_cannot_run_is_opaque_and_says_why, 0, WEIR_LENGTH(refusals));
    tcase_add_loop_test(tests, extreme_numbers_give_a_sound_job_or_an_error, 0,
                        WEIR_LENGTH(results) + WEIR_LENGTH(folded));
}
