// Jobs and plans from files: edited by hand, shaped by flags, and saved beside other files.
#include "api/inspect.h"
#include "tests/api/fixture.h"

static const char *write_text(const char *name, const char *text) {
    const char *path = scratch_path(name);
    OK(weir_file_write(path, &(weir_bytes){(const uint8_t *)text, strlen(text)}, 1));
    return path;
}

// y = relu(x w'), with `terms` products in each sum.
static const char *write_job(int32_t terms) {
    const char *text = weir_arena_printf(
        test_arena(),
        "format: 'weir' version: 1 job { name: 'net' device: 'reference'\n"
        "node { name: 'x' type: 'input' output { name: 'x' dtype: 'f32' shape: [100, %d] } }\n"
        "node { name: 'w' type: 'input' output { name: 'w' dtype: 'f32' shape: [4, %d] } }\n"
        "node { name: 'h' type: 'linear' input: ['x', 'w'] output { name: 'h' } }\n"
        "node { name: 'r' type: 'relu' input: ['h'] output { name: 'r' } }\n"
        "node { name: 's' type: 'tanh' input: ['r'] output { name: 's' } }\n"
        "node { name: 'y' type: 'output' input: ['s'] attr { name: 'name' text: 'y' } } }\n",
        terms, terms);
    REQUIRE(text);
    return write_text("net.pbtxt", text);
}

static weir_model *two_stages(int32_t terms) {
    weir_shaping shaping = {.ranks = 2, .parallel = WEIR_PIPELINE_PARALLEL};
    weir_model *model = NULL;
    OK(weir_model_open(write_job(terms), &shaping, WEIR_WITH_WEIGHTS, &model));
    OK(weir_model_spread(model, &shaping));
    OK(weir_model_plan(model, &shaping));
    return model;
}

static weir_error *run_one_step(weir_context *context, void *model) {
    weir_graph *graph = NULL;
    weir_tensor *inputs[2], *output = NULL;
    WEIR_TRY(weir_graph_adopt(context, model, &(weir_shaping){0}, &graph));
    WEIR_TRY(weir_graph_compile(graph, &(weir_graph_options){.no_check = true}));
    for (int32_t i = 0; i < 2; i++)
        OK(weir_graph_make_input(graph, i, &inputs[i]));
    return weir_graph_call(graph, inputs, 2, &output, 1);
}

static weir_register *find_register(const weir_plan *plan, const char *name) {
    WEIR_EACH (weir_register, reg, plan->registers)
        if (strcmp(reg->name, name) == 0)
            return reg;
    fail_at(__FILE__, __LINE__, "there is no register `%s`", name);
}

START_TEST(an_op_with_no_work_still_gets_a_stage) {
    weir_model *model = two_stages(0);
    OK(launch(2, run_one_step, model));
    weir_model_close(model);
}

START_TEST(a_task_cannot_write_across_its_input) {
    weir_model *model = two_stages(4);
    find_register(model->plan, "h")->offset =
        find_register(model->plan, "x")->offset + WEIR_ALIGNMENT;
    OK(weir_plan_link(model->plan));
    expect_finding(launch(2, run_one_step, model), "invalid-plan", -1,
                   "writes `h`, whose memory overlaps `x`");
    weir_model_close(model);
}

// Makes both ends of the transfer sends that only write.
static weir_error *starve_transfer(weir_plan *plan) {
    const weir_ids *members = &plan->meetings.at[0].members;
    weir_task *send = &plan->tasks.at[members->at[0]];
    weir_register unfed = plan->registers.at[send->inputs.at[0].reg];
    unfed.offset = plan->memory_bytes[0];
    memset(&unfed.consumers, 0, sizeof unfed.consumers);
    WEIR_PUSH(&plan->arena, send->outputs, (weir_edge){plan->registers.count, 1});
    WEIR_PUSH(&plan->arena, plan->registers, unfed);
    send->inputs.at[0] = send->inputs.at[1];
    plan->tasks.at[members->at[1]].kind = WEIR_TASK_SEND;
    return weir_plan_link(plan);
}

START_TEST(a_transfer_that_nobody_feeds_is_reported) {
    weir_model *model = two_stages(4);
    OK(starve_transfer(model->plan));
    expect_finding(launch(2, run_one_step, model), "stage-boundary-meta", 0, "brings nothing");
    weir_model_close(model);
}

START_TEST(shaping_is_never_passed_over) {
    const char *path = scratch_path("run.weir");
    weir_model *model = two_stages(4);
    OK(weir_launch(&(weir_context_params){"reference", path, .ranks = 2}, run_one_step, model));
    weir_model_close(model);
    weir_trace *trace = NULL;
    OK(weir_inspect(path, &(weir_shaping){.slots = {&(weir_slot_override){"x", 3}, 1}}, &trace));
    ck_assert_int_eq(find_register(weir_trace_describe(trace)->graphs.at[0].plan, "x")->slots, 3);
    weir_trace_close(trace);
    FAILS(weir_inspect(path, &(weir_shaping){.ranks = 3}, &trace), WEIR_INVALID, "for 2 ranks");
    weir_shaping smaller = {.shapes = {&(weir_array){"x", WEIR_META(WEIR_F32, 1, 4)}, 1}};
    FAILS(weir_inspect(write_job(4), &smaller, &trace), WEIR_INVALID, "is fixed at [100,4]");
    atomic_bool cancelled = true;
    FAILS(weir_inspect(write_job(4), &(weir_shaping){.cancel = &cancelled}, &trace), WEIR_CANCELLED,
          "cancelled");
    OK(weir_model_open(write_job(4), &(weir_shaping){0}, WEIR_WITH_WEIGHTS, &model));
    FAILS(weir_model_plan(model, &(weir_shaping){.cancel = &cancelled}), WEIR_CANCELLED,
          "cancelled");
    weir_model_close(model);
}

static weir_error *save_variable(const char *name, const char *file) {
    weir_context *context = NULL;
    weir_graph *graph = NULL;
    weir_tensor *w = NULL;
    OK(weir_context_create(&(weir_context_params){"reference"}, &context));
    OK(weir_tensor_create(context, WEIR_META(WEIR_F32, 2), NULL, &w));
    OK(weir_graph_create(context, "net", &graph));
    OK(weir_graph_variable(graph, name, w, &w));
    weir_error *error = weir_graph_save(graph, scratch_path(file));
    OK(weir_context_close(context));
    return error;
}

START_TEST(saving_spares_weights_that_are_not_the_jobs) {
    OK(save_variable("w", "model.pb"));
    FAILS(save_variable("v", "model.pbtxt"), WEIR_INVALID, "holds something else");
    OK(save_variable("w", "model.pbtxt"));
    OK(save_variable("v", "model.pb"));
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, an_op_with_no_work_still_gets_a_stage);
    tcase_add_test(tests, a_task_cannot_write_across_its_input);
    tcase_add_test(tests, a_transfer_that_nobody_feeds_is_reported);
    tcase_add_test(tests, shaping_is_never_passed_over);
    tcase_add_test(tests, saving_spares_weights_that_are_not_the_jobs);
}
