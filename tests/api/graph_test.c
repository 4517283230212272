// The API on one rank.
#include <sqlite3.h>
#include <stdlib.h>

#include "tests/api/fixture.h"

static weir_context *open_context(const char *trace) {
    weir_context *context = NULL;
    OK(weir_context_create(&(weir_context_params){"reference", trace}, &context));
    return context;
}

static weir_tensor *floats(weir_context *context, weir_meta meta, const float *values) {
    weir_tensor *tensor = NULL;
    OK(weir_tensor_create(context, meta, values, &tensor));
    return tensor;
}

static float read_one(weir_tensor *tensor) {
    float value = 0;
    OK(weir_tensor_read(tensor, &value, sizeof value));
    return value;
}

// y = x * w
static weir_graph *scaler(weir_context *context, const char *name, weir_tensor *like,
                          weir_tensor *w) {
    weir_graph *graph = NULL;
    weir_tensor *x = NULL;
    OK(weir_graph_create(context, name, &graph));
    OK(weir_graph_input(graph, "x", like, &x));
    OK(weir_graph_variable(graph, "w", w, &w));
    OK(weir_mul(graph, x, w, &x));
    OK(weir_graph_output(graph, "y", x));
    OK(weir_graph_compile(graph, NULL));
    return graph;
}

START_TEST(a_shape_error_comes_from_the_call_that_made_it) {
    weir_context *context = open_context(NULL);
    weir_graph *graph = NULL;
    weir_tensor *a = NULL, *b = NULL, *y = NULL;
    OK(weir_graph_create(context, "net", &graph));
    OK(weir_graph_input(graph, "a", floats(context, WEIR_META(WEIR_F32, 2, 3), NULL), &a));
    OK(weir_graph_input(graph, "b", floats(context, WEIR_META(WEIR_F32, 4, 5), NULL), &b));
    weir_error *error = weir_matmul(graph, a, b, &y);
    ck_assert_int_eq(weir_error_source(error).line, __LINE__ - 1);
    CONTAINS(weir_error_message(error), "graph_test.c:");
    FAILS(error, WEIR_INVALID,
          "matmul of f32 [2,3] and f32 [4,5]: the inner extents 3 and 4 differ");
    ck_assert_int_eq(graph->job->nodes.count, 2);
    OK(weir_reshape(graph, b, WEIR_LIST(-1, 2), &b));
    OK(weir_matmul(graph, b, a, &y));
    weir_meta meta = weir_tensor_meta(y);
    REQUIRE(weir_same_meta(&meta, &WEIR_META(WEIR_F32, 10, 3)));
    OK(weir_context_close(context));
}

START_TEST(scopes_nest_and_name_things) {
    weir_context *context = open_context(NULL);
    weir_graph *graph = NULL;
    weir_tensor *real = floats(context, WEIR_META(WEIR_F32, 2), NULL), *x = NULL;
    OK(weir_graph_create(context, "net", &graph));
    OK(weir_scope_push(graph, "outer"));
    OK(weir_scope_push(graph, "inner"));
    OK(weir_relu(graph, real, &x));
    OK(weir_add(graph, x, real, &x));
    OK(weir_scope_pop(graph));
    OK(weir_relu(graph, x, &x));
    OK(weir_relu(graph, x, &x));
    OK(weir_apply(graph, &(weir_application){"tanh", &x, 1, .name = "gate"}, &x, 1));
    OK(weir_scope_pop(graph));
    FAILS(weir_scope_pop(graph), WEIR_INVALID, "an open scope");
    const char *names[] = {"outer/inner/constant_0", "outer/inner/relu",
                           "outer/inner/add",        "outer/relu",
                           "outer/relu_1",           "outer/gate"};
    ck_assert_int_eq(graph->job->nodes.count, WEIR_LENGTH(names));
    for (int32_t i = 0; i < WEIR_LENGTH(names); i++)
        ck_assert_str_eq(graph->job->nodes.at[i].name, names[i]);
    ck_assert_str_eq(graph->job->nodes.at[2].scope, "outer/inner");
    ck_assert_int_eq(weir_attrs_int(graph->job->nodes.at[0].attrs, "trainable"), 0);
    OK(weir_context_close(context));
}

START_TEST(bad_arguments_are_errors) {
    weir_context *context = open_context(NULL), *other = open_context(NULL);
    weir_graph *graph = NULL, *second = NULL;
    weir_tensor *real = floats(context, WEIR_META(WEIR_F32, 2), NULL), *x = NULL, *y = NULL,
                *output = NULL;
    float buffer[3];
    FAILS(weir_context_create(&(weir_context_params){"tpu"}, &other), WEIR_INVALID,
          "no device \"tpu\"");
    FAILS(weir_tensor_create(context, WEIR_META(WEIR_F32, -1), NULL, &x), WEIR_INVALID, "negative");
    FAILS(weir_tensor_create(context, WEIR_META(WEIR_F32, 1L << 40, 1L << 40), NULL, &x),
          WEIR_LIMIT, "limit");
    FAILS(weir_tensor_create(context, (weir_meta){WEIR_F32, 9}, NULL, &x), WEIR_LIMIT, "9 axes");
    FAILS(weir_tensor_create(context, WEIR_META(99, 1), NULL, &x), WEIR_INVALID,
          "dtype is unknown");
    FAILS(weir_tensor_read(real, buffer, sizeof buffer), WEIR_INVALID,
          "has 8 bytes, but the buffer has 12");
    REQUIRE(!weir_finding_kind(NULL) && !weir_finding_fix(NULL) && weir_finding_step(NULL) == -1 &&
            weir_finding_culprit_ranks(NULL, NULL) == 0);
    FAILS(weir_relu(NULL, real, &y), WEIR_INVALID, "graph is NULL");
    OK(weir_graph_create(context, "net", &graph));
    FAILS(weir_graph_create(context, "net", &second), WEIR_INVALID, "already a graph");
    OK(weir_graph_create(context, "second", &second));
    OK(weir_graph_input(graph, "x", real, &x));
    FAILS(weir_graph_input(graph, "x", real, &y), WEIR_INVALID, "already has a tensor named `x`");
    FAILS(weir_graph_input(graph, "z", x, &y), WEIR_INVALID, "needs a real tensor");
    FAILS(weir_relu(graph, NULL, &y), WEIR_INVALID, "input 0 of relu is NULL");
    FAILS(weir_relu(graph, x, NULL), WEIR_INVALID, "a place for its 1 result");
    FAILS(weir_relu(second, x, &y), WEIR_INVALID, "of the graph `net`, not of `second`");
    FAILS(weir_relu(graph, floats(other, WEIR_META(WEIR_F32, 2), NULL), &y), WEIR_INVALID,
          "graph's context");
    FAILS(weir_apply(graph, &(weir_application){"gelu?", &x, 1}, &y, 1), WEIR_INVALID,
          "no op \"gelu?\"");
    FAILS(weir_apply(graph, &(weir_application){"variable"}, &y, 1), WEIR_INVALID,
          "a function of its own");
    FAILS(weir_tensor_read(x, buffer, 8), WEIR_INVALID, "lazy and has no values");
    FAILS(weir_graph_output(graph, NULL, x), WEIR_INVALID, "`name`");
    FAILS(weir_graph_call(graph, &real, 1, NULL, 0), WEIR_INVALID, "has not been compiled");
    OK(weir_graph_output(graph, "y", x));
    OK(weir_graph_compile(graph, NULL));
    FAILS(weir_graph_compile(graph, NULL), WEIR_INVALID, "compiled already");
    FAILS(weir_relu(graph, x, &y), WEIR_INVALID, "nothing can be added");
    FAILS(weir_graph_call(graph, &real, 1, NULL, 1), WEIR_INVALID, "was given 1 and 0");
    FAILS(weir_graph_call(graph, &x, 1, &output, 1), WEIR_INVALID, "not a lazy one");
    output = floats(context, WEIR_META(WEIR_F32, 3), NULL);
    FAILS(weir_graph_call(graph, &real, 1, &output, 1), WEIR_INVALID,
          "the tensor given for it is f32 [3]");
    OK(weir_context_close(other));
    OK(weir_context_close(context));
}

START_TEST(a_drifting_input_is_refused_and_the_graph_stays_usable) {
    const struct {
        weir_meta meta;
        const char *summary, *fix;
    } cases[] = {
        {WEIR_META(WEIR_F32, 16, 784), "its header is 16 bytes instead of 32",
         "Reshape it to [16,1,28,28]"},
        {WEIR_META(WEIR_F32, 5, 1, 28, 28), "axis 0 is 5 instead of 16.", "short last batch"},
        {WEIR_META(WEIR_F32, 16, 28, 28, 1), "axis 1 is 28 instead of 1, among others",
         "Transpose"},
        {WEIR_META(WEIR_I32, 16, 1, 28, 28), "its dtype is i32 instead of f32", "Cast it to f32"},
        {WEIR_SCALAR(WEIR_F64), "0 bytes instead of 32, and its dtype", "this shape. Cast"},
    };
    weir_context *context = open_context(NULL);
    weir_tensor *good = floats(context, WEIR_META(WEIR_F32, 16, 1, 28, 28), NULL), *y = NULL;
    weir_graph *graph = scaler(context, "net", good, floats(context, WEIR_SCALAR(WEIR_F32), NULL));
    for (int32_t step = 0; step < WEIR_LENGTH(cases); step++) {
        weir_tensor *bad = floats(context, cases[step].meta, NULL);
        const weir_finding *finding = expect_finding(weir_graph_call(graph, &bad, 1, &y, 1),
                                                     "input-meta-drift", step, cases[step].summary);
        CONTAINS(weir_finding_fix(finding), cases[step].fix);
        ck_assert_str_eq(weir_finding_tensor(finding), "x");
        ck_assert_str_eq(weir_finding_expected(finding), "f32 [16,1,28,28] on reference");
        ck_assert_int_eq(weir_finding_step(weir_context_finding(context, step)), step);
        OK(weir_graph_call(graph, &good, 1, &y, 1));
    }
    weir_tensor *elsewhere = NULL;
    weir_error *absent = weir_tensor_create_on(context, "cpu", good->meta, NULL, &elsewhere);
    if (absent)
        report_skipped("%s", weir_error_message(absent));
    else
        FAILS(weir_graph_call(graph, &elsewhere, 1, &y, 1), WEIR_FINDING,
              "its device is cpu instead of reference");
    weir_error_free(absent);
    OK(weir_context_close(context));
}

START_TEST(calls_return_before_they_run_and_keep_their_tensors) {
    weir_context *context = open_context(NULL);
    atomic_bool held = true;
    use_late_device(context, (late_params){.troubled_op = "mul", .held = &held});
    weir_meta meta = WEIR_META(WEIR_F32, 1);
    weir_graph *graph =
        scaler(context, "net", floats(context, meta, NULL), floats(context, meta, &(float){2}));
    weir_tensor *results[300] = {0};
    for (int32_t step = 0; step < WEIR_LENGTH(results); step++) {
        if (step == WEIR_CALL_QUEUE_SLOTS)
            held = false; // so far none can have finished
        weir_tensor *x = floats(context, meta, &(float){(float)step});
        OK(weir_graph_call(graph, &x, 1, &results[step], 1));
        weir_tensor_release(x);
    }
    for (int32_t step = 0; step < WEIR_LENGTH(results); step++)
        REQUIRE(read_one(results[step]) == 2.0F * (float)step);
    OK(weir_context_close(context));
}

START_TEST(graphs_share_variables_and_run_in_call_order) {
    weir_context *context = open_context(NULL);
    if (_i)
        use_late_device(context, (late_params){.seed = 7});
    weir_meta meta = WEIR_META(WEIR_F32, 1);
    weir_tensor *w = floats(context, meta, &(float){1}), *two = floats(context, meta, &(float){2});
    weir_graph *reader = scaler(context, "reader", two, w),
               *doubler = scaler(context, "doubler", w, two);
    weir_tensor *seen[20] = {0};
    for (int32_t step = 0; step < WEIR_LENGTH(seen); step++) {
        OK(weir_graph_call(reader, &two, 1, &seen[step], 1));
        OK(weir_graph_call(doubler, &w, 1, &w, 1));
    }
    // A write waits for the calls before it.
    OK(weir_tensor_write(w, &(float){-5}, sizeof(float)));
    for (int32_t step = 0; step < WEIR_LENGTH(seen); step++)
        REQUIRE(read_one(seen[step]) == (float)(2 << step));
    OK(weir_graph_call(reader, &two, 1, &seen[0], 1));
    REQUIRE(read_one(seen[0]) == -10);
    FAILS(weir_graph_call(reader, &two, 1, &w, 1), WEIR_INVALID,
          "cannot be written into a variable");
    OK(weir_context_close(context));
}

START_TEST(reordered_weights_follow_their_variable) {
    weir_context *context = NULL;
    weir_error *absent = weir_context_create(&(weir_context_params){"cpu", .threads = 1}, &context);
    if (absent) {
        report_skipped("%s", weir_error_message(absent));
        weir_error_free(absent);
        return;
    }
    float ones[16 * 16], values[16];
    for (int32_t i = 0; i < WEIR_LENGTH(ones); i++)
        ones[i] = 1;
    weir_graph *graph = NULL;
    weir_tensor *w = floats(context, WEIR_META(WEIR_F32, 16, 16, 1, 1), NULL), *y = NULL,
                *output = NULL;
    OK(weir_graph_create(context, "net", &graph));
    OK(weir_conv2d(graph, floats(context, WEIR_META(WEIR_F32, 1, 16, 1, 1), ones), w, NULL, NULL,
                   &y));
    OK(weir_graph_output(graph, "y", y));
    OK(weir_graph_compile(graph, NULL));
    for (int32_t round = 0; round < 2; round++) {
        OK(weir_graph_call(graph, NULL, 0, &output, 1));
        OK(weir_tensor_write(w, ones, sizeof ones));
        OK(weir_tensor_read(output, values, sizeof values));
        REQUIRE(values[15] == (round ? 16.0F : 0.0F));
    }
    OK(weir_context_close(context));
}

START_TEST(a_saved_graph_runs_without_its_program) {
    const char *path =
        scratch_path((const char *[]){"net.pb", "net.pbtxt", "plan.pb", "plan.pbtxt"}[_i]);
    weir_context *context = open_context(NULL);
    weir_meta meta = WEIR_META(WEIR_F32, 1);
    weir_graph *graph =
        scaler(context, "net", floats(context, meta, NULL), floats(context, meta, &(float){7}));
    OK(_i < 2 ? weir_graph_save(graph, path) : weir_graph_save_plan(graph, NULL, path));
    OK(weir_context_close(context));

    context = open_context(NULL);
    weir_tensor *x = NULL, *y = NULL;
    OK(weir_graph_load(context, path, &graph));
    REQUIRE(weir_graph_input_count(graph) == 1 &&
            weir_same_text(weir_graph_output_name(graph, 0), "y"));
    REQUIRE((graph->given_plan != NULL) == (_i >= 2));
    OK(weir_graph_compile(graph, NULL));
    OK(weir_graph_make_input(graph, 0, &x));
    OK(weir_tensor_write(x, &(float){6}, sizeof(float)));
    OK(weir_graph_call(graph, &x, 1, &y, 1));
    REQUIRE(read_one(y) == 42);
    OK(weir_context_close(context));
}

START_TEST(empty_tensors_flow_through) {
    weir_context *context = open_context(NULL);
    weir_graph *graph = NULL;
    weir_tensor *empty = floats(context, WEIR_META(WEIR_F32, 0, 1), NULL), *x = NULL, *y = NULL;
    OK(weir_graph_create(context, "net", &graph));
    OK(weir_graph_input(graph, "x", empty, &x));
    OK(weir_relu(graph, x, &x));
    OK(weir_reduce_sum(graph, x, WEIR_LIST(0), &x));
    OK(weir_graph_output(graph, "y", x));
    OK(weir_graph_compile(graph, NULL));
    y = floats(context, WEIR_META(WEIR_F32, 1), &(float){9});
    OK(weir_graph_call(graph, &empty, 1, &y, 1));
    REQUIRE(read_one(y) == 0);
    OK(weir_context_close(context));
}

static const char *query(const char *path, const char *sql) {
    sqlite3 *db = NULL;
    sqlite3_stmt *statement = NULL;
    REQUIRE(sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK);
    REQUIRE(sqlite3_prepare_v2(db, sql, -1, &statement, NULL) == SQLITE_OK &&
            sqlite3_step(statement) == SQLITE_ROW);
    const char *answer = weir_arena_printf(test_arena(), "%s", sqlite3_column_text(statement, 0));
    sqlite3_finalize(statement);
    sqlite3_close(db);
    return answer;
}

START_TEST(the_environment_turns_the_trace_on) {
    const char *path = scratch_path("run.weir");
    REQUIRE(setenv("WEIR_TRACE", path, 1) == 0);
    weir_context *context = open_context(NULL);
    if (_i)
        use_late_device(context, (late_params){.seed = 3});
    weir_tensor *x = floats(context, WEIR_META(WEIR_F32, 2, 3), NULL), *y = NULL;
    weir_tensor *flat = floats(context, WEIR_META(WEIR_F32, 6), NULL);
    weir_graph *graph = scaler(context, "net", x, floats(context, WEIR_META(WEIR_F32, 3), NULL));
    for (int32_t step = 0; step < 3; step++)
        OK(weir_graph_call(graph, &x, 1, &y, 1));
    FAILS(weir_graph_call(graph, &flat, 1, &y, 1), WEIR_FINDING, "step 3");
    OK(weir_context_close(context));
    ck_assert_str_eq(query(path,
                           "select group_concat(step || tensor || shape, ' ') from "
                           "(select * from tensor_metas where step > 1 order by step, tensor)"),
                     "2mul[2,3] 2w[3] 2x[2,3] 3x[6]");
    ck_assert_str_eq(query(path, "select count(*) from tensor_metas"), "10");
    ck_assert_str_eq(query(path, "select count(*) from firings where end_ns >= start_ns"), "15");
    ck_assert_str_eq(query(path, "select kind || step from findings"), "input-meta-drift3");
    REQUIRE(setenv("WEIR_THREADS", "many", 1) == 0);
    FAILS(weir_context_create(NULL, &context), WEIR_INVALID,
          "WEIR_THREADS must be a positive whole number");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_shape_error_comes_from_the_call_that_made_it);
    tcase_add_test(tests, scopes_nest_and_name_things);
    tcase_add_test(tests, bad_arguments_are_errors);
    tcase_add_test(tests, a_drifting_input_is_refused_and_the_graph_stays_usable);
    tcase_add_test(tests, calls_return_before_they_run_and_keep_their_tensors);
    tcase_add_loop_test(tests, graphs_share_variables_and_run_in_call_order, 0, 2);
    tcase_add_test(tests, reordered_weights_follow_their_variable);
    tcase_add_loop_test(tests, a_saved_graph_runs_without_its_program, 0, 4);
    tcase_add_test(tests, empty_tensors_flow_through);
    tcase_add_loop_test(tests, the_environment_turns_the_trace_on, 0, 2);
}
