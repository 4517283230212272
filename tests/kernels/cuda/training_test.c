// Training on the cuda device, real or not, gives the host's losses.
#include <stdlib.h>

#include "api/values.h"
#include "core/job/element.h"
#include "tests/kernels/cuda/training.h"
#include "tests/kernels/rig.h"
#include "tests/support/test.h"
#include "tests/support/values.h"

// `gpus` is for the stand-ins: with enough the ranks use NCCL, and otherwise host memory.
static const struct {
    training_layout layout;
    char gpus[2];
    bool no_graphs, traced;
} trials[] = {
    {{false, 1, 1, 1, 1}, "1"},
    {{false, 2, 1, 1, 1}, "1"},
    {{false, 2, 1, 1, 2}, "2", .traced = true},
    {{false, 1, 2, 1, 1}, "2", .no_graphs = true},
    {{false, 1, 1, 2, 4}, "2"},
    {{false, 1, 1, 2, 2}, "1", .traced = true},
    {{false, 2, 1, 2, 2}, "4"},
    {{false, 2, 2, 1, 1}, "4"},
    {{true, 1, 1, 1, 2}, "1", .traced = true},
    {{true, 2, 1, 1, 1}, "2"},
    {{true, 2, 1, 1, 1}, "1", .no_graphs = true},
};

static bool has_cuda(void) {
    test_rig rig;
    if (!rig_open("cuda", 1, &rig))
        return false;
    rig_close(&rig);
    return true;
}

START_TEST(the_losses_are_the_hosts) {
    setenv("WEIR_STANDIN_GPUS", trials[_i].gpus, 1);
    setenv("WEIR_STANDIN_SEED", weir_label_printf("%d", _i).chars, 1);
    setenv("WEIR_CUDA_NO_GRAPHS", trials[_i].no_graphs ? "1" : "0", 1);
    if (!has_cuda())
        return;
    training run = {trials[_i].layout, "cuda", trials[_i].traced ? scratch_path("run.weir") : NULL,
                    .steps = trials[_i].layout.resnet ? 5 : 7};
    OK(train_model(&run));
    expect_host_losses(&run);
}

START_TEST(a_bad_label_fails_its_own_step) {
    if (!has_cuda())
        return;
    training run = {{false, 1, 1, 1, 1}, "cuda", .steps = 8, .bad_label_at = 5};
    weir_error *error = train_model(&run);
    CONTAINS(weir_error_message(error), "the label 13 is outside the 11 classes");
    CONTAINS(weir_error_message(error), "cross_entropy");
    weir_error_free(error);
    ck_assert(run.losses[4] > 0 && run.losses[5] == 0);
}

START_TEST(a_tensor_of_two_ranks_comes_back_from_the_trace) {
    setenv("WEIR_STANDIN_GPUS", "2", 1);
    if (!has_cuda())
        return;
    training run = {{false, 2, 1, 1, 1}, "cuda", scratch_path("run.weir"), "values", .steps = 3};
    OK(train_model(&run));
    weir_trace *trace = NULL;
    const weir_plan *plan = NULL;
    weir_rerun *rerun = NULL;
    weir_fetched loss;
    OK(weir_trace_open(run.trace, &trace));
    OK(weir_trace_plan(trace, 0, &plan));
    OK(weir_rerun_open(trace, &rerun));
    OK(weir_rerun_fetch(rerun, test_arena(), 0, 2,
                        &WEIR_WHOLE_VALUE(plan->job->outputs.at[0].value), 1, &loss));
    ck_assert_msg(loss.fidelity == WEIR_VERIFIED, "%s", loss.note);
    ck_assert(*(const float *)loss.array.data == run.losses[2]);
    weir_rerun_close(rerun);
    weir_trace_close(trace);
}

START_TEST(stats_are_the_hosts) {
    test_rig rig;
    if (!rig_open("cuda", 1, &rig))
        return;
    for (weir_dtype dtype = WEIR_F32; weir_dtype_size(dtype) > 0; dtype++) {
        weir_meta meta = WEIR_META(dtype, 3, 7, 19, 23);
        size_t bytes = weir_meta_bytes(&meta);
        void *host = weir_arena_alloc(test_arena(), bytes, 1), *data = NULL;
        REQUIRE(host);
        draw_values(&meta, host, dtype, false, (int32_t[]){0, 0});
        const double odd[] = {0, NAN, INFINITY, -INFINITY, -INFINITY};
        for (int32_t i = 0; weir_dtype_is_float(dtype) && i < WEIR_LENGTH(odd); i++)
            weir_store_real(dtype, host, 2000 * (int64_t)i, odd[i]);
        OK(rig.backend->alloc(rig.device, bytes, &data));
        OK(rig.backend->copy(rig.queue, data, host, bytes, WEIR_HOST_TO_DEVICE));
        for (weir_layout layout = WEIR_LAYOUT_PLAIN; layout <= WEIR_LAYOUT_CHANNELS_LAST;
             layout++) {
            weir_stats got, want = weir_stats_of(&meta, layout, host);
            OK(rig.backend->measure(rig.queue, &meta, layout, data, &got));
            ck_assert(got.min == want.min && got.max == want.max && got.checksum == want.checksum);
            ck_assert(got.elements == want.elements && got.zeros == want.zeros &&
                      got.nans == want.nans);
            ck_assert(got.positive_infinities == want.positive_infinities &&
                      got.negative_infinities == want.negative_infinities);
            ck_assert_double_eq_tol(got.sum, want.sum, 1e-3);
        }
        rig.backend->release(rig.device, data);
    }
    rig_close(&rig);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_losses_are_the_hosts, 0, WEIR_LENGTH(trials));
    tcase_add_test(tests, a_bad_label_fails_its_own_step);
    tcase_add_test(tests, a_tensor_of_two_ranks_comes_back_from_the_trace);
    tcase_add_test(tests, stats_are_the_hosts);
}
