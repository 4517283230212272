// ONNX's own node tests, from Debian's libonnx-testdata or the folder in WEIR_ONNX_NODE_TESTS, run
// as a program runs a model. Each case gives its expected result, or is refused with a reason.
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/handles.h"
#include "core/job/element.h"
#include "core/proto/message.h"
#include "formats/onnx/importer.h"
#include "tests/support/test.h"

#define FOLDER "/usr/share/libonnx-testdata/data/node"
// Of the 932 cases of ONNX 1.12: as they are, and with their later inputs made constants if need
// be.
#define LEAST_PASSED 606
#define LEAST_WITH_CONSTANTS 695
#define MOST_TENSORS 16

typedef struct {
    weir_arena arena;
    const char *folder;
    Onnx__Model *model;
    Onnx__Tensor *inputs[MOST_TENSORS]; // those made constants
} node_case;

static void *read_message(node_case *test, const ProtobufCMessageDescriptor *type,
                          const char *name) {
    weir_bytes bytes;
    ProtobufCMessage *message = NULL;
    OK(weir_file_read(&test->arena, weir_arena_printf(&test->arena, "%s/%s", test->folder, name),
                      &bytes));
    OK(weir_message_unpack(&test->arena, type, bytes, &(weir_read_params){0}, &message));
    return message;
}

// The files keep bfloat16 as uint16, so the dtype is the model's.
static Onnx__Tensor *read_tensor(node_case *test, const char *kind, size_t index,
                                 const Onnx__ValueInfo *declared) {
    REQUIRE(index < MOST_TENSORS && declared->type->tensor);
    Onnx__Tensor *tensor =
        read_message(test, &onnx__tensor__descriptor,
                     weir_label_printf("test_data_set_0/%s_%zu.pb", kind, index).chars);
    tensor->name = declared->name;
    tensor->element_type = declared->type->tensor->element_type;
    return tensor;
}

static weir_meta meta_of(const Onnx__Tensor *tensor) {
    weir_meta meta = {.ndim = (int32_t)tensor->n_dims};
    OK(weir_onnx_dtype(tensor->element_type, &meta.dtype));
    for (int32_t axis = 0; axis < meta.ndim; axis++)
        meta.dims[axis] = tensor->dims[axis];
    REQUIRE(tensor->raw.len == weir_meta_bytes(&meta));
    return meta;
}

// ONNX's tolerance, but for bfloat16, whose expected values were truncated where Weir rounds.
static bool matches(node_case *test, weir_tensor *actual, const Onnx__Tensor *expected) {
    weir_meta meta = meta_of(expected);
    void *values = weir_arena_alloc(&test->arena, weir_meta_bytes(&meta), 1);
    if (!weir_same_meta(&actual->meta, &meta))
        return false;
    OK(weir_tensor_read(actual, values, weir_meta_bytes(&meta)));
    double tolerance = meta.dtype == WEIR_BF16           ? 0x1p-6
                       : weir_dtype_is_float(meta.dtype) ? 1e-3
                                                         : 0;
    for (int64_t i = 0; i < weir_meta_elements(&meta); i++) {
        double got = weir_load_real(meta.dtype, values, i),
               want = weir_load_real(meta.dtype, expected->raw.data, i);
        if (got != want && !(isnan(got) && isnan(want)) &&
            !(isfinite(want) && fabs(got - want) <= 1e-7 + tolerance * fabs(want)))
            return false;
    }
    return true;
}

typedef enum {
    PASSED,
    REFUSED,
    WRONG,
} outcome;

// Its expected values are those of NumPy's generator.
static bool is_random(const weir_job *job) {
    WEIR_EACH (const weir_node, node, job->nodes)
        if (strcmp(node->type, "dropout") == 0)
            return true;
    return false;
}

static outcome call(node_case *test, weir_context *context, weir_graph *graph) {
    const Onnx__Graph *declared = test->model->graph;
    weir_tensor *inputs[MOST_TENSORS] = {0}, *outputs[MOST_TENSORS] = {0};
    int32_t input_count = graph->job->inputs.count, output_count = (int32_t)declared->n_output;
    for (int32_t i = 0; i < input_count; i++) {
        const Onnx__Tensor *tensor = read_tensor(test, "input", (size_t)i, declared->input[i]);
        OK(weir_tensor_create(context, meta_of(tensor), tensor->raw.data, &inputs[i]));
        // A few cases' data contradict their models, and a call refuses such an input.
        if (!weir_same_meta(&inputs[i]->meta,
                            &graph->job->values.at[graph->job->inputs.at[i].value].meta))
            return REFUSED;
    }
    OK(weir_wrap(weir_graph_compile(graph, NULL), "%s", test->folder));
    OK(weir_wrap(weir_graph_call(graph, inputs, input_count, outputs, output_count), "%s",
                 test->folder));
    outcome result = PASSED;
    for (int32_t i = 0; i < output_count; i++)
        if (!matches(test, outputs[i], read_tensor(test, "output", (size_t)i, declared->output[i])))
            result = WRONG;
    return result;
}

// A refusal must name a node's type, and give a reason of its own.
static outcome run(node_case *test, const char *device, const char *path, bool *needs_constants) {
    weir_context *context = NULL;
    weir_graph *graph = NULL;
    OK(weir_context_create(&(weir_context_params){device, .threads = 1}, &context));
    weir_error *error = weir_graph_load(context, path, &graph);
    const char *message = weir_error_message(error);
    *needs_constants = strstr(message, "must be a constant") != NULL;
    if (error && (weir_error_code(error) != WEIR_UNSUPPORTED ||
                  !strstr(message, "Weir cannot run: ") || strstr(message, WEIR_REFUSED_UPSTREAM)))
        fail_at(__FILE__, __LINE__, "%s: %s", test->folder, message);
    if (error && getenv("WEIR_ONNX_NODE_TESTS"))
        printf("%s: %s\n", weir_path_name(test->folder), strstr(message, "cannot run"));
    outcome result = error || is_random(graph->job) ? REFUSED : call(test, context, graph);
    if (result == WRONG)
        printf("%s is wrong on %s\n", test->folder, device);
    weir_error_free(error);
    OK(weir_context_close(context));
    return result;
}

// The cases pass shapes, axes and the like as inputs, where real models have constants.
static const char *with_constants(node_case *test, size_t first) {
    Onnx__Graph *graph = test->model->graph;
    graph->n_initializer = 0;
    graph->initializer = test->inputs;
    for (size_t i = first; i < graph->n_input; i++)
        test->inputs[graph->n_initializer++] = read_tensor(test, "input", i, graph->input[i]);
    weir_bytes bytes;
    OK(weir_message_pack(&test->arena, &test->model->base, &bytes));
    OK(weir_file_write(scratch_path("model.onnx"), &bytes, 1));
    return scratch_path("model.onnx");
}

static bool has_only_tensor_inputs(const Onnx__Graph *graph) {
    bool only = graph->n_initializer == 0;
    for (size_t i = 0; i < graph->n_input; i++)
        only &= graph->input[i]->type->tensor != NULL;
    return only;
}

static void try_case(const char *folder, const char *device, int32_t *plain, int32_t *helped) {
    node_case test = {.folder = folder};
    test.model = read_message(&test, &onnx__model__descriptor, "model.onnx");
    bool needs_constants = false, can_help = has_only_tensor_inputs(test.model->graph);
    outcome result = run(&test, device, weir_arena_printf(&test.arena, "%s/model.onnx", folder),
                         &needs_constants);
    plain[result]++;
    for (int32_t first = 1; needs_constants && can_help && first >= 0; first--)
        result = run(&test, device, with_constants(&test, (size_t)first), &needs_constants);
    helped[result]++;
    weir_arena_free(&test.arena);
}

START_TEST(each_node_test_passes_or_is_refused) {
    const char *device = _i == 0 ? "reference" : "cpu", *folder = getenv("WEIR_ONNX_NODE_TESTS");
    bool no_cpu = access(build_path("kernels/cpu/weir-cpu.so"), F_OK) != 0;
    glob_t found;
    if ((_i == 1 && no_cpu) ||
        glob(weir_arena_printf(test_arena(), "%s/test_*", folder ? folder : FOLDER), 0, NULL,
             &found) != 0) {
        report_skipped("ONNX's node tests on %s: the backend or libonnx-testdata is missing",
                       device);
        return;
    }
    int32_t plain[3] = {0}, helped[3] = {0};
    for (size_t i = 0; i < found.gl_pathc; i++)
        try_case(found.gl_pathv[i], device, plain, helped);
    printf("%s: of %zu cases %d pass, and %d once shapes and the like are constants\n", device,
           found.gl_pathc, plain[PASSED], helped[PASSED]);
    fflush(stdout); // a failed assertion would lose it
    globfree(&found);
    ck_assert_int_eq(helped[WRONG], 0);
    ck_assert_int_ge(plain[PASSED], LEAST_PASSED);
    ck_assert_int_ge(helped[PASSED], LEAST_WITH_CONSTANTS);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_node_test_passes_or_is_refused, 0, 2);
}
