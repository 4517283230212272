// What the cpu backend promises beyond right values.
#include <dirent.h>
#include <float.h>
#include <math.h>
#include <pthread.h>

#include "kernels/devices.h"
#include "tests/kernels/trial.h"
#include "tests/support/test.h"

#define IMAGE WEIR_META(WEIR_F32, 1, 32, 40, 40)
#define FILTER WEIR_META(WEIR_F32, 32, 32, 1, 1)

static test_rig open_cpu(int32_t threads) {
    test_rig rig;
    REQUIRE(rig_open("cpu", threads, &rig));
    rig.doing = weir_label_printf("on cpu");
    return rig;
}

static weir_kernel_choice choose(test_rig *rig, weir_kernel_spec *spec) {
    weir_kernel_choice choice = {false, -1, 0};
    OK(rig->backend->select(rig->device, spec, &choice));
    REQUIRE(choice.supported);
    return choice;
}

static float *filled(const weir_meta *meta, float value) {
    int64_t count = weir_meta_elements(meta);
    float *data = weir_arena_alloc(test_arena(), (size_t)count, sizeof *data);
    REQUIRE(data);
    for (int64_t i = 0; i < count; i++)
        data[i] = value;
    return data;
}

static weir_kernel_spec chosen_convolution(test_rig *rig) {
    const kernel_case conv = {
        "conv", {IMAGE, FILTER}, {{"conv2d", 2}, {"relu", 1, {WEIR_CHAINED}}}};
    weir_kernel_spec spec = spec_of_case(test_arena(), &conv, WEIR_LAYOUT_PLAIN);
    spec.inputs[1].variable = true;
    choose(rig, &spec);
    return spec;
}

static float convolve(loaded_kernel *loaded, float pixel, float weight, uint64_t version) {
    void *inputs[] = {filled(&IMAGE, pixel), filled(&FILTER, weight)};
    return *(float *)rig_launch(test_arena(), loaded, inputs, version);
}

START_TEST(a_residual_network_stays_in_one_layout) {
    test_rig rig = open_cpu(1);
    weir_layout layout = chosen_convolution(&rig).outputs->layout;
    const kernel_case cases[] = {
        {"residual",
         {IMAGE, FILTER, IMAGE},
         {{"conv2d", 2}, {"add", 2, {WEIR_CHAINED, 2}}, {"relu", 1, {WEIR_CHAINED}}}},
        {"depthwise",
         {IMAGE, WEIR_META(WEIR_F32, 32, 1, 3, 3)},
         {{"conv2d", 2, .attrs = WEIR_ATTRS(WEIR_INT("groups", 32))}}},
        {"pool", {IMAGE}, {{"max_pool2d", 1, .attrs = WEIR_ATTRS(WEIR_INTS("kernel", 2, 2))}}},
        {"sum", {IMAGE, IMAGE}, {{"add", 2}}},
        {"concat", {IMAGE, IMAGE}, {{"concat", 2, .attrs = WEIR_ATTRS(WEIR_INT("axis", 1))}}},
        {"mean", {IMAGE}, {{"reduce_mean", 1, .attrs = WEIR_ATTRS(WEIR_INTS("axes", 2, 3))}}},
    };
    for (int32_t i = 0; i < WEIR_LENGTH(cases); i++) {
        weir_kernel_spec spec = spec_of_case(test_arena(), &cases[i], layout);
        weir_kernel_choice choice = choose(&rig, &spec);
        ck_assert_int_eq(spec.inputs->layout, layout);
        ck_assert_int_eq(spec.outputs->layout,
                         spec.outputs->meta.ndim == 4 ? layout : WEIR_LAYOUT_PLAIN);
        if (spec.stage_count > 1)
            ck_assert_int_eq(choice.in_place, 2);
    }
    rig_close(&rig);
}

START_TEST(a_copy_of_steady_weights_is_kept_until_their_version_changes) {
    test_rig rig = open_cpu(1);
    weir_kernel_spec spec = chosen_convolution(&rig);
    loaded_kernel loaded = rig_load(&rig, &spec, -1);
    ck_assert_float_eq(convolve(&loaded, 1, 1, 7), 32);
    ck_assert_float_eq(convolve(&loaded, 1, 1, 7), 32);
    ck_assert_float_eq(convolve(&loaded, 2, 100, 7), 64);
    ck_assert_float_eq(convolve(&loaded, 1, 2, 8), 64);
    ck_assert_float_eq(convolve(&loaded, 1, 3, 5), 96);
    ck_assert_float_eq(convolve(&loaded, 1, 3, 5), 96);
    rig_unload(&loaded);
    rig_close(&rig);
}

static int32_t count_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    REQUIRE(tasks);
    int32_t count = 0;
    for (const struct dirent *task = readdir(tasks); task; task = readdir(tasks))
        count += task->d_name[0] != '.';
    closedir(tasks);
    return count;
}

typedef struct {
    loaded_kernel loaded;
    int32_t started;
} launcher;

static void *launch_and_count(void *data) {
    launcher *job = data;
    int32_t before = count_threads();
    ck_assert_float_eq(convolve(&job->loaded, 1, 1, 1), 32);
    job->started = count_threads() - before;
    return NULL;
}

START_TEST(a_queue_uses_the_threads_asked_for_wherever_it_runs) {
    test_rig rig = open_cpu(_i ? 5 : 1);
    weir_kernel_spec spec = chosen_convolution(&rig);
    launcher job = {rig_load(&rig, &spec, -1), -1};
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, launch_and_count, &job) == 0);
    pthread_join(thread, NULL);
    ck_assert_int_eq(job.started, _i ? 4 : 0);
    rig_unload(&job.loaded);
    rig_close(&rig);
}

START_TEST(a_small_op_starts_no_threads) {
    test_rig rig = open_cpu(4);
    int32_t before = count_threads();
    REQUIRE(try_case(&rig, &(kernel_case){"small", {WEIR_META(WEIR_F32, 64, 64)}, {{"tanh", 1}}}));
    ck_assert_int_eq(count_threads(), before);
    rig_close(&rig);
}

static double exact_sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double exact_gelu(double x) {
    return x * erfc(-x / sqrt(2)) / 2;
}

static const struct {
    const char *op;
    double (*exact)(double);
    double ulps;
    double tail_ulps; // more for each unit of x * x below zero, whose rounding is exponentiated
} activations[] = {{"sigmoid", exact_sigmoid, 3}, {"tanh", tanh, 3}, {"gelu", exact_gelu, 4, 0.25}};

START_TEST(activations_are_accurate_at_every_size) {
    const kernel_case sweep = {"sweep", {WEIR_META(WEIR_F32, 4000)}, {{activations[_i].op, 1}}};
    float *x = filled(sweep.inputs, INFINITY);
    x[1] = -INFINITY;
    for (int32_t i = 2; i < 4000; i++)
        x[i] = (i % 2 ? -1.0F : 1.0F) * exp2f((float)i / 100 - 30);
    test_rig rig = open_cpu(1);
    weir_kernel_spec spec = spec_of_case(test_arena(), &sweep, WEIR_LAYOUT_PLAIN);
    loaded_kernel loaded = rig_load(&rig, &spec, -1);
    const float *y = rig_launch(test_arena(), &loaded, (void *[]){x}, 0);
    for (int32_t i = 0; i < 4000; i++) {
        double exact = activations[_i].exact(x[i]);
        double ulps =
            activations[_i].ulps + activations[_i].tail_ulps * pow(fmax(fmin(x[i], 0), -20), 2);
        bool same = y[i] == exact || (isnan(y[i]) && isnan(exact));
        if (!same && !(fabs(y[i] - exact) <= ulps * FLT_EPSILON * fabs(exact) + FLT_MIN))
            rig_fail(&rig, "%s(%g) is %.9g, not %.9g", sweep.stages->op, x[i], y[i], exact);
    }
    rig_unload(&loaded);
    rig_close(&rig);
}

START_TEST(layouts_from_an_edited_plan_are_refused) {
    test_rig rig = open_cpu(1);
    const kernel_case relu = {"relu", {IMAGE}, {{"relu", 1}}};
    weir_kernel_spec spec = spec_of_case(test_arena(), &relu, WEIR_LAYOUT_PLAIN);
    spec.outputs->layout = WEIR_LAYOUT_CHANNELS_LAST;
    weir_kernel *kernel;
    size_t bytes;
    FAILS(rig.backend->prepare(rig.device, &spec, &kernel, &bytes), WEIR_UNSUPPORTED, "layouts");
    rig_close(&rig);
}

START_TEST(an_absurd_thread_count_is_refused) {
    weir_device *device;
    FAILS(weir_device_open("cpu", &(weir_device_params){.threads = 1 << 20}, &device), WEIR_INVALID,
          "threads");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_residual_network_stays_in_one_layout);
    tcase_add_test(tests, a_copy_of_steady_weights_is_kept_until_their_version_changes);
    tcase_add_loop_test(tests, a_queue_uses_the_threads_asked_for_wherever_it_runs, 0, 2);
    tcase_add_test(tests, a_small_op_starts_no_threads);
    tcase_add_loop_test(tests, activations_are_accurate_at_every_size, 0, WEIR_LENGTH(activations));
    tcase_add_test(tests, layouts_from_an_edited_plan_are_refused);
    tcase_add_test(tests, an_absurd_thread_count_is_refused);
}
