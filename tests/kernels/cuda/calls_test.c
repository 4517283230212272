// What the backend asks of NVIDIA's libraries, and what it makes of their failures. Only the
// stand-ins can show either.
#include <stdio.h>
#include <stdlib.h>

#include "analysis/diagnose.h"
#include "core/base/file.h"
#include "tests/kernels/cuda/training.h"
#include "tests/support/test.h"

// By then every slot has come round, and so every capture has been made.
#define LAST_UNSTEADY_STEP 7

static void log_steady_steps(const training *run, int32_t step) {
    FILE *log = fopen(getenv("WEIR_STANDIN_LOG"), "ae");
    REQUIRE(log);
    fputs(step == LAST_UNSTEADY_STEP ? "STEADY\n" : step == run->steps - 2 ? "ENDING\n" : "", log);
    fclose(log);
}

static int32_t count_calls(const char *calls, const char *function) {
    int32_t count = 0;
    for (; (calls = strstr(calls, function)); calls++)
        count++;
    return count;
}

static char *calls_of(training *run, weir_error **error) {
    const char *path = scratch_path("calls");
    remove(path);
    setenv("WEIR_STANDIN_LOG", path, 1);
    *error = train_model(run);
    weir_bytes log;
    OK(weir_file_read(test_arena(), path, &log));
    return weir_arena_printf(test_arena(), "%.*s", (int)log.size, (const char *)log.data);
}

static const char *steady_calls(training run) {
    weir_error *error = NULL;
    run.steps = MOST_STEPS;
    run.after_step = log_steady_steps;
    char *calls = strstr(calls_of(&run, &error), "STEADY");
    OK(error);
    REQUIRE(calls && strstr(calls, "ENDING"));
    *strstr(calls, "ENDING") = 0;
    return calls;
}

START_TEST(steady_steps_are_replayed_and_neither_allocate_nor_synchronize) {
    int32_t ranks = _i / 2 + 1;
    setenv("WEIR_STANDIN_GPUS", "2", 1);
    const char *calls = steady_calls(
        (training){{false, ranks, 1, 1, 1}, "cuda", _i % 2 ? scratch_path("run.weir") : NULL});
    const char *never[] = {"Malloc",      "Free",    "Synchronize", "Create",
                           "Instantiate", "Capture", "CommInit",    "Heuristic"};
    for (int32_t i = 0; i < WEIR_LENGTH(never); i++)
        ck_assert_msg(count_calls(calls, never[i]) == 0, "a steady step calls %s", never[i]);
    ck_assert_int_gt(count_calls(calls, "cudaGraphLaunch"), 0);
    ck_assert_int_eq(count_calls(calls, "ncclAllReduce") > 0, ranks > 1);
    if (ranks == 1) // the others set the step and divide the loss
        ck_assert_int_lt(count_calls(calls, "cudaLaunchKernel"),
                         10L * (MOST_STEPS - LAST_UNSTEADY_STEP));
}

START_TEST(all_updates_are_one_launch) {
    setenv("WEIR_CUDA_NO_GRAPHS", "1", 1);
    setenv("WEIR_CUDA_DETERMINISTIC", "1", 1); // or the two runs may be tuned to different kernels
    // A traced step has a fence after each update, so there each is launched alone.
    int32_t alone =
        count_calls(steady_calls((training){{false, 1, 1, 1, 1}, "cuda", scratch_path("run.weir")}),
                    "cudaLaunchKernel");
    int32_t together =
        count_calls(steady_calls((training){{false, 1, 1, 1, 1}, "cuda"}), "cudaLaunchKernel");
    int64_t steps = MOST_STEPS - 2 - LAST_UNSTEADY_STEP, variables = 2 + 2 * 16 + 2;
    ck_assert_int_eq(alone - together, steps * (variables - 1));
}

static const struct {
    const char *planted, *says;
    bool resnet, in_a_task;
} failures[] = {
    {"cudaLaunchKernel:200", "illegal memory access", .in_a_task = true},
    {"cublasLtMatmul:250", "cublasLtMatmul", .in_a_task = true},
    {"cudnnBackendExecute:1", "cudnnBackendExecute", .resnet = true},
    {"cudaGraphInstantiate:1", "WEIR_CUDA_NO_GRAPHS", .in_a_task = true},
    {"cudaGraphLaunch:9", "cudaGraphLaunch", .in_a_task = true},
    {"ncclAllReduce:200", "NCCL", .in_a_task = true},
    {"ncclCommInitRankConfig:2", "nccl"},
    {"cudaMalloc:9", "cudaMalloc"},
};

START_TEST(a_failure_stops_every_rank_and_is_named) {
    setenv("WEIR_STANDIN_GPUS", "2", 1);
    // Without tuning, the first calls are a step's. With it, cuDNN is among those tried.
    setenv("WEIR_CUDA_DETERMINISTIC", failures[_i].in_a_task ? "1" : "0", 1);
    setenv("WEIR_STANDIN_FAIL", failures[_i].planted, 1);
    training run = {
        {failures[_i].resnet, 2, 1, 1, 1}, "cuda", scratch_path("run.weir"), .steps = 6};
    weir_error *error = train_model(&run);
    CONTAINS(weir_error_message(error), failures[_i].says);
    weir_error_free(error);
    if (!failures[_i].in_a_task)
        return;
    weir_trace *trace = NULL;
    weir_diagnosis diagnosis;
    OK(weir_trace_open(run.trace, &trace));
    OK(weir_diagnose(trace, test_arena(), &diagnosis));
    weir_trace_close(trace);
    const weir_finding *finding = diagnosis.findings.at;
    // The stand-ins' GPUs fault together, so both ranks may be blamed for a kernel.
    REQUIRE(diagnosis.findings.count > 0 && finding->op);
    ck_assert_str_eq(finding->kind, "dead-rank");
    CONTAINS(finding->summary, failures[_i].says);
}

// Whichever of CUDA, cuBLAS, cuDNN and NCCL is the first to meet it.
START_TEST(a_kernels_fault_is_named_by_any_later_call) {
    setenv("WEIR_STANDIN_GPUS", "2", 1);
    setenv("WEIR_CUDA_DETERMINISTIC", "1", 1);
    setenv("WEIR_STANDIN_FAIL", weir_label_printf("cudaLaunchKernel:%d", 60 + 9 * _i).chars, 1);
    weir_error *error = train_model(&(training){{_i % 4 == 0, 2, 1, 1, 1}, "cuda", .steps = 6});
    CONTAINS(weir_error_message(error), "illegal memory access");
    weir_error_free(error);
}

START_TEST(ranks_that_share_a_gpu_never_connect) {
    weir_error *error = NULL;
    setenv("WEIR_STANDIN_GPUS", "2", 1);
    const char *calls = calls_of(&(training){{false, 1, 2, 2, 1}, "cuda", .steps = 1}, &error);
    OK(error);
    ck_assert_int_eq(count_calls(calls, "nccl"), 0);
}

START_TEST(a_failed_collective_ends_a_wait_for_stats) {
    setenv("WEIR_STANDIN_GPUS", "2", 1);
    setenv("WEIR_STANDIN_FAIL", "ncclAllReduce:200", 1);
    FAILS(train_model(&(training){
              {false, 2, 1, 1, 1}, "cuda", scratch_path("run.weir"), "stats", .steps = 6}),
          WEIR_DEVICE, "NCCL");
}

START_TEST(a_plan_too_big_is_refused_before_its_memory_is_taken) {
    weir_error *error = NULL;
    const char *calls = calls_of(
        &(training){{false, 1, 1, 1, 1}, "cuda", .steps = 1, .memory_limit = 1000}, &error);
    REQUIRE(weir_error_finding(error));
    ck_assert_str_eq(weir_error_finding(error)->kind, "plan-memory");
    ck_assert_int_eq(count_calls(calls, "Heuristic") + count_calls(calls, "cudaLaunchKernel"), 0);
    weir_error_free(error);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, steady_steps_are_replayed_and_neither_allocate_nor_synchronize, 0,
                        4);
    tcase_add_test(tests, all_updates_are_one_launch);
    tcase_add_loop_test(tests, a_failure_stops_every_rank_and_is_named, 0, WEIR_LENGTH(failures));
    tcase_add_loop_test(tests, a_kernels_fault_is_named_by_any_later_call, 0, 16);
    tcase_add_test(tests, ranks_that_share_a_gpu_never_connect);
    tcase_add_test(tests, a_failed_collective_ends_a_wait_for_stats);
    tcase_add_test(tests, a_plan_too_big_is_refused_before_its_memory_is_taken);
}
