// Checkpoints that do not fit, and places that cannot be written. gpt_test.c resumes from good
// ones.
#include "formats/safetensors/safetensors.h"
#include "tests/api/fixture.h"

static const float ones[] = {1, 1}, twos[] = {2, 2, 2};
static const int64_t five = 5, below_zero = -1;

#define PAIR(name)                                                                                 \
    { (name), {WEIR_F32, 1, {2}}, twos }
#define NUMBER(name, value)                                                                        \
    { (name), {WEIR_I64}, &(value) }

static const struct {
    weir_array arrays[4];
    bool partial;
    weir_code code;
    const char *reason;
    float a, b;
    int64_t step;
} files[] = {
    {{PAIR("a"), PAIR("b"), PAIR("unknown"), NUMBER("weir.step", five)}, .a = 2, .b = 2, .step = 5},
    {{PAIR("b")}, true, .a = 1, .b = 2},
    {{PAIR("a")}, false, WEIR_BAD_FILE, "nothing for the variable `b`", 1, 1},
    {{PAIR("c")}, true, WEIR_BAD_FILE, "none of the variables", 1, 1},
    {{PAIR("a"), {"b", {WEIR_F32, 1, {3}}, twos}},
     true,
     WEIR_BAD_FILE,
     "its `b` is f32 [3], but the variable is f32 [2]",
     1,
     1},
    {{PAIR("a"), PAIR("b"), NUMBER("weir.step", below_zero)},
     false,
     WEIR_BAD_FILE,
     "cannot be -1",
     1,
     1},
    {{PAIR("a"), PAIR("b"), PAIR("weir.step")}, false, WEIR_BAD_FILE, "must be one i64", 1, 1},
    {{PAIR("a"), PAIR("b"), NUMBER("weir.checkpoint_version", five)},
     false,
     WEIR_UNSUPPORTED,
     "version 5, and this Weir reads up to version 1",
     1,
     1},
};

static weir_graph *two_variables(weir_context *context, const weir_distribution *where,
                                 weir_tensor **tensors) {
    weir_graph *graph = NULL;
    weir_tensor *lazy = NULL;
    OK(weir_graph_create(context, "g", &graph));
    for (int32_t i = 0; i < 2; i++) {
        weir_meta meta = WEIR_META(WEIR_F32, 2);
        OK(where ? weir_tensor_create_global(context, meta, where, ones, &tensors[i])
                 : weir_tensor_create(context, meta, ones, &tensors[i]));
        OK(weir_graph_variable(graph, i ? "b" : "a", tensors[i], &lazy));
    }
    return graph;
}

START_TEST(a_file_is_taken_whole_or_not_at_all) {
    weir_context *context = NULL;
    weir_tensor *tensors[2];
    weir_arrays arrays = {(weir_array *)files[_i].arrays};
    while (arrays.count < 4 && arrays.at[arrays.count].name)
        arrays.count++;
    const char *path = scratch_path("file.safetensors");
    OK(weir_safetensors_write(path, &arrays));
    OK(weir_context_create(&(weir_context_params){"reference"}, &context));
    weir_graph *graph = two_variables(context, NULL, tensors);
    weir_error *error =
        weir_checkpoint_load(graph, path, &(weir_checkpoint_options){files[_i].partial});
    if (files[_i].reason)
        FAILS(error, files[_i].code, files[_i].reason);
    else
        OK(error);
    float a[2], b[2];
    OK(weir_tensor_read(tensors[0], a, sizeof a));
    OK(weir_tensor_read(tensors[1], b, sizeof b));
    ck_assert(a[1] == files[_i].a && b[1] == files[_i].b);
    OK(weir_graph_compile(graph, NULL));
    ck_assert_int_eq(weir_graph_step(graph), files[_i].step);
    OK(weir_context_close(context));
}

static weir_error *save_twice(weir_context *context, void *data) {
    const char **paths = data;
    weir_tensor *tensors[2];
    weir_graph *graph = two_variables(context, &(weir_distribution){.sbp = {{S(0)}}}, tensors);
    FAILS(weir_checkpoint_save(graph, paths[0]), WEIR_IO, "missing/file");
    return weir_checkpoint_save(graph, paths[1]);
}

START_TEST(every_rank_learns_of_a_failed_save_and_the_run_goes_on) {
    const char *paths[] = {scratch_path("missing/file"), scratch_path("file")};
    weir_arrays saved = {0};
    OK(launch(2, save_twice, paths));
    OK(weir_safetensors_read(test_arena(), paths[1], &saved));
    ck_assert_int_eq(saved.count, 4);
    WEIR_EACH (const weir_array, array, saved)
        REQUIRE(array->meta.dtype == WEIR_I64 ||
                (array->meta.dims[0] == 2 &&
                 memcmp(array->data, (const char *)ones, sizeof ones) == 0));
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_file_is_taken_whole_or_not_at_all, 0, WEIR_LENGTH(files));
    tcase_add_test(tests, every_rank_learns_of_a_failed_save_and_the_run_goes_on);
}
