#include <sys/stat.h>
#include <unistd.h>

#include "core/base/hash.h"
#include "core/job/element.h"
#include "formats/npy/npy.h"
#include "tests/formats/onnx/models.h"

static const char *const exports[] = {"tiny-torchscript.onnx", "tiny-dynamo.onnx"};

static const char *data_path(const char *name) {
    return source_path(weir_arena_printf(test_arena(), "tests/formats/onnx/data/%s", name));
}

static weir_onnx_params with_shape(const char *input, weir_meta meta) {
    return (weir_onnx_params){
        {weir_arena_copy(test_arena(), &(weir_array){input, meta}, 1, sizeof(weir_array)), 1}};
}

START_TEST(a_real_export_gives_onnx_runtimes_logits) {
    weir_array image, expected;
    OK(weir_npy_read(test_arena(), data_path("image.npy"), &image));
    OK(weir_npy_read(test_arena(), data_path("logits.npy"), &expected));
    weir_onnx_params params = with_shape("image", image.meta);
    weir_onnx_model model = import_file(data_path(exports[_i]), &params);
    weir_array logits = evaluate(&model, image.data);
    REQUIRE(weir_same_meta(&logits.meta, &expected.meta) && model.notes.count == 0);
    for (int64_t i = 0; i < weir_meta_elements(&logits.meta); i++)
        ck_assert_double_eq_tol(weir_load_real(WEIR_F32, logits.data, i),
                                weir_load_real(WEIR_F32, expected.data, i), 1e-5);
    weir_job_destroy(model.job);
}

START_TEST(both_exporters_give_the_same_ops_and_scopes) {
    weir_onnx_model model =
        import_file(data_path(exports[_i]), &(weir_onnx_params){.skip_weights = true});
    weir_text text = {0};
    WEIR_EACH (const weir_node, node, model.job->nodes)
        if (node->inputs.count > 0)
            weir_text_printf(&text, "%s@%s ", node->type, node->scope);
    ck_assert_str_eq(weir_text_finish(&text, test_arena()),
                     "conv2d@stem/0 clip@stem/1 max_pool2d@stem/2 "
                     "conv2d@layer1/0/conv add@layer1/0 relu@layer1/0/relu "
                     "conv2d@layer1/1/conv add@layer1/1 relu@layer1/1/relu "
                     "reduce_mean@pool reshape@ linear@head output@ ");
    ck_assert_str_eq(maker_of(model.job, "head.weight")->scope, "head");
    ck_assert_str_eq(meta_of(model.job, "logits"), "f32 [1,5]");
    REQUIRE(model.weights.count == 0 && model.notes.count == 1);
    CONTAINS(model.notes.at[0], "`batch` of input `image` is taken as 1");
    weir_job_destroy(model.job);
}

START_TEST(the_source_is_the_users_innermost_line) {
    weir_onnx_model model = import_file(data_path("tiny-dynamo.onnx"), NULL);
    const weir_node *relu = maker_of(model.job, "relu");
    ck_assert_str_eq(relu->name, "node_relu");
    ck_assert_str_eq(weir_source_text(test_arena(), relu->source), "make.py:26");
    weir_job_destroy(model.job);
}

START_TEST(a_node_with_no_scope_joins_its_neighbours) {
    // clang-format off
    weir_onnx_model model = import_graph(13,
        INPUT("x", DIM(2)) FLOATS("net.blocks.12.weight", "2", "1, 1")
        NODE("Relu", "'x'", "a", "name: '/net/blocks.1/Relu'")
        NODE("Relu", "'a'", "b", "")
        NODE("Mul", "'b', 'net.blocks.12.weight'", "c", "")
        NODE("Relu", "'c'", "d", ""));
    // clang-format on
    ck_assert_str_eq(maker_of(model.job, "a")->scope, "net/blocks/1");
    ck_assert_str_eq(maker_of(model.job, "b")->scope, "net/blocks");
    ck_assert_str_eq(maker_of(model.job, "c")->scope, "net/blocks/12");
    ck_assert_str_eq(maker_of(model.job, "d")->scope, "");
    weir_job_destroy(model.job);
}

START_TEST(only_tensors_become_variables) {
    weir_onnx_model model = import_graph(
        15,
        INPUT("x", DIM(1) DIM(2)) FLOATS("w", "2", "1, 2") FLOATS("unused", "1", "0")
            INTS("shape", "1", "-1") NODE("Identity", "'w'", "b", "")
                NODE("Identity", "'w'", "mean", "") NODE("Identity", "'mean'", "var", "")
                    NODE("BatchNormalization", "'x', 'w', 'b', 'mean', 'var'", "t", "")
                        NODE("Reshape", "'t', 'shape'", "y", "") OUTPUT("y") INPUT("w", DIM(2)));
    ck_assert_str_eq(types_of(model.job),
                     "input variable variable variable variable batch_norm reshape output");
    const char *const names[] = {"w", "b", "mean", "var"};
    for (int32_t i = 0; i < WEIR_LENGTH(names); i++) {
        ck_assert_str_eq(model.weights.at[i].name, names[i]);
        REQUIRE(model.weights.at[i].data == model.weights.at[0].data);
        ck_assert_int_eq(weir_attrs_int(maker_of(model.job, names[i])->attrs, "trainable"), i < 2);
    }
    weir_job_destroy(model.job);
}

START_TEST(given_shapes_fix_symbols_and_nothing_else) {
    const char *path = write_model("m.onnx", 13,
                                   INPUT("a", SYMBOL("n") DIM(3) DIM(-1))
                                       INPUT("b", SYMBOL("n") DIM(3)) OUTPUT("a"));
    const struct {
        weir_meta b;
        const char *a_meta, *last_note;
    } cases[] = {
        {WEIR_META(0, 4, 3), "f32 [4,3,1]", "axis 2 of input `a` is taken as 1"},
        {WEIR_META(0, 0, 9), "f32 [0,3,1]", "the model makes input `b` [0,3], not [0,9]"},
        {WEIR_META(0, 5), "f32 [5,3,1]", "the model makes input `b` [5,3], not [5]"},
    };
    for (int32_t i = 0; i < WEIR_LENGTH(cases); i++) {
        weir_onnx_params params = with_shape("b", cases[i].b);
        weir_onnx_model model = import_file(path, &params);
        ck_assert_str_eq(meta_of(model.job, "a"), cases[i].a_meta);
        ck_assert_str_eq(model.notes.at[model.notes.count - 1], cases[i].last_note);
        weir_job_destroy(model.job);
    }
    weir_onnx_params params = with_shape("c", WEIR_META(0, 1));
    FAILS(try_import(path, &params), WEIR_INVALID, "no input `c`; the model has `a`, `b`");
}

START_TEST(a_model_that_cannot_run_keeps_its_edges_and_shapes) {
    // clang-format off
    weir_onnx_model model = import_graph(13,
        INPUT("x", SYMBOL("n") DIM(4))
        "input " TYPED("q", 3, DIM(2))
        "value_info " TYPED("e", 1, SYMBOL("n") DIM(4))
        NODE("Atan", "'x'", "e", INT_ATTR("k", 3))
        NODE("Flatten", "'e'", "f", INT_ATTR("axis", 0))
        NODE("If", "'q'", "i", "attribute { name: 'then_branch' kind: GRAPH graph { "
                               NODE("Add", "'f', 'f'", "inner", "") OUTPUT("inner") "} }")
        NODE("Relu", "'i'", "y", "")
        "output " TYPED("y", 1, DIM(7)));
    // clang-format on
    const weir_job *job = model.job;
    ck_assert_str_eq(types_of(job), "input input Atan reshape If relu output");
    CONTAINS(maker_of(job, "q")->refusal, "int8");
    ck_assert_int_eq(weir_attrs_int(maker_of(job, "e")->attrs, "k"), 3);
    const weir_node *branch = maker_of(job, "i");
    REQUIRE(branch->inputs.count == 2 && branch->inputs.at[1] == weir_job_find_value(job, "f"));
    ck_assert_str_eq(meta_of(job, "q"), "? [2]");
    ck_assert_str_eq(meta_of(job, "f"), "f32 [1,4]");
    ck_assert_str_eq(meta_of(job, "i"), "? ?");
    ck_assert_str_eq(meta_of(job, "y"), "f32 [7]");
    weir_job_destroy(model.job);
}

START_TEST(a_refusal_lists_the_causes_and_not_their_consequences) {
    weir_onnx_model model = import_graph(13, INPUT("x", DIM(4)) NODE("NonZero", "'x'", "a", "")
                                                 NODE("Flatten", "'a'", "b", "")
                                                     NODE("Det", "'b'", "y", "") OUTPUT("y"));
    FAILS(weir_job_check_runnable(model.job), WEIR_UNSUPPORTED,
          "NonZero (`NonZero`: the operator is not supported), Det (");
    weir_job_destroy(model.job);
}

static const char *external_model(const char *location, const char *offset, const char *length) {
    const char *graph = weir_arena_printf(
        test_arena(),
        "initializer { name: 'w' element_type: 2 dims: 3 is_external: true external_data: ["
        "{key: 'location' value: '%s'}, {key: 'offset' value: '%s'}, {key: 'length' value: '%s'}"
        "] }" OUTPUT("w"),
        location, offset, length);
    return write_model("in/m.onnx", 13, graph);
}

START_TEST(external_data_stays_inside_the_folder_and_the_file) {
    weir_bytes data = {(const uint8_t *)"abcde", 5};
    OK(weir_make_folder(scratch_path("in/sub")));
    OK(weir_make_folder(scratch_path("inner")));
    OK(weir_file_write(scratch_path("in/sub/data"), &data, 1));
    OK(weir_file_write(scratch_path("inner/data"), &data, 1));
    OK(weir_file_write(scratch_path("in/sub/.key"), &data, 1));
    REQUIRE(symlink("sub/data", scratch_path("in/near")) == 0);
    REQUIRE(symlink("../inner/data", scratch_path("in/far")) == 0);
    REQUIRE(mkfifo(scratch_path("in/pipe"), 0600) == 0);

    weir_onnx_model model = import_file(external_model("near", "2", "3"), NULL);
    ck_assert_mem_eq(model.weights.at[0].data, "cde", 3);
    weir_job_destroy(model.job);
    const char *const cases[][4] = {
        {"far", "0", "3", "outside the model's folder"},
        {"../inner/data", "0", "3", "outside the model's folder"},
        {scratch_path("in/sub/data"), "0", "3", "outside the model's folder"},
        {"sub/.key", "0", "3", "is hidden"},
        {"pipe", "0", "3", "not a regular file"},
        {"sub/data", "3", "3", "tensor `w`: it needs 3 bytes at offset 3 of sub/data"},
        {"sub/data", "9223372036854775807", "3", "which has only 5"},
        {"sub/data", "-1", "3", "not a number of bytes"},
        {"sub/data", "0", "4", "needs 3 bytes, but its length is 4"},
    };
    for (int32_t i = 0; i < WEIR_LENGTH(cases); i++)
        FAILS(try_import(external_model(cases[i][0], cases[i][1], cases[i][2]), NULL),
              WEIR_BAD_FILE, cases[i][3]);
    FAILS(try_import(external_model("gone", "0", "3"), NULL), WEIR_IO, "in/gone: No such file");
    OK(try_import(external_model("gone", "0", "3"), &(weir_onnx_params){.skip_weights = true}));
}

START_TEST(a_malformed_model_is_an_error) {
    const char *const cases[][2] = {
        {NODE("Relu", "'x'", "y", "name: 'r'"), "node `r`: nothing before it makes its input `x`"},
        {INPUT("x", "") NODE("Relu", "'x'", "x", ""), "`x` is defined twice"},
        {OUTPUT("y"), "nothing makes the output `y`"},
        {FLOATS("w", "1000000000", "1") OUTPUT("w"), "f32 [1000000000], but holds 1 elements"},
        {"initializer { name: 'w' element_type: 1 raw: 'abc' }" OUTPUT("w"), "holds 3 bytes"},
    };
    for (int32_t i = 0; i < WEIR_LENGTH(cases); i++)
        FAILS(try_import(write_model("m.onnx", 13, cases[i][0]), NULL), WEIR_BAD_FILE, cases[i][1]);
}

START_TEST(a_file_that_is_no_model_is_named_for_what_it_is) {
    const char *path = scratch_path("m.onnx"),
               *text = "version https://git-lfs.github.com/spec/v1\n";
    OK(weir_file_write(path, &(weir_bytes){(const uint8_t *)text, strlen(text)}, 1));
    FAILS(try_import(path, NULL), WEIR_BAD_FILE, "Git LFS pointer");
    REQUIRE(truncate(path, 0) == 0);
    FAILS(try_import(path, NULL), WEIR_BAD_FILE, "holds no graph");
    REQUIRE(truncate(path, (off_t)1 << 31) == 0);
    FAILS(try_import(path, NULL), WEIR_LIMIT, "limited to 2 GiB");
}

START_TEST(a_model_is_recognised_from_its_start) {
    weir_bytes file;
    OK(weir_file_read_start(test_arena(), data_path(exports[_i]), 64, &file));
    REQUIRE(weir_onnx_recognize(file));
    const char *const others[] = {
        "", "\x0a\x04weir", "\x93NUMPY", "SQLite format 3", "\x08\x01\x07", "\x08\x01\x38\x01"};
    for (int32_t i = 0; i < WEIR_LENGTH(others); i++)
        REQUIRE(!weir_onnx_recognize((weir_bytes){(const uint8_t *)others[i], strlen(others[i])}));
}

START_TEST(a_damaged_model_opens_or_names_its_file) {
    weir_bytes good;
    OK(weir_file_read(test_arena(), data_path(exports[0]), &good));
    weir_random random = {5};
    const char *path = scratch_path("damaged.onnx");
    int32_t opened = 0;
    for (int32_t trial = 0; trial < 300; trial++) {
        uint8_t *bad = weir_arena_copy(test_arena(), good.data, good.size, 1);
        bad[weir_random_below(&random, (int32_t)good.size)] = (uint8_t)weir_random_next(&random);
        OK(weir_file_write(path, &(weir_bytes){bad, good.size}, 1));
        weir_error *error = try_import(path, NULL);
        opened += !error;
        if (error)
            FAILS(error, WEIR_BAD_FILE, "damaged.onnx: ");
    }
    REQUIRE(opened > 0 && opened < 300);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_real_export_gives_onnx_runtimes_logits, 0, WEIR_LENGTH(exports));
    tcase_add_loop_test(tests, both_exporters_give_the_same_ops_and_scopes, 0,
                        WEIR_LENGTH(exports));
    tcase_add_test(tests, the_source_is_the_users_innermost_line);
    tcase_add_test(tests, a_node_with_no_scope_joins_its_neighbours);
    tcase_add_test(tests, only_tensors_become_variables);
    tcase_add_test(tests, given_shapes_fix_symbols_and_nothing_else);
    tcase_add_test(tests, a_model_that_cannot_run_keeps_its_edges_and_shapes);
    tcase_add_test(tests, a_refusal_lists_the_causes_and_not_their_consequences);
    tcase_add_test(tests, external_data_stays_inside_the_folder_and_the_file);
    tcase_add_test(tests, a_malformed_model_is_an_error);
    tcase_add_test(tests, a_file_that_is_no_model_is_named_for_what_it_is);
    tcase_add_loop_test(tests, a_model_is_recognised_from_its_start, 0, WEIR_LENGTH(exports));
    tcase_add_test(tests, a_damaged_model_opens_or_names_its_file);
}
