// What can be tested of the cuda backend without a GPU: its refusals, and its index arithmetic.
#include <stdlib.h>
#include <unistd.h>

#include "core/base/hash.h"
#include "kernels/cuda/walk.h"
#include "kernels/devices.h"
#include "tests/support/test.h"

static bool module_is_built(void) {
    if (access(build_path("kernels/cuda/weir-cuda.so"), F_OK) == 0)
        return true;
    report_skipped("opening cuda: this build has no cuda module");
    return false;
}

START_TEST(without_a_gpu_opening_fails_in_one_sentence) {
    if (!module_is_built())
        return;
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    weir_device *device = NULL;
    weir_error *error = weir_device_open("cuda", &(weir_device_params){0}, &device);
    REQUIRE(!device && !strchr(weir_error_message(error), '\n'));
    FAILS(error, WEIR_UNSUPPORTED, "the cuda device needs an NVIDIA");
}

START_TEST(a_mistyped_option_is_refused) {
    if (!module_is_built())
        return;
    setenv("WEIR_CUDA_TF32", "yes", 1);
    weir_device *device = NULL;
    FAILS(weir_device_open("cuda", &(weir_device_params){0}, &device), WEIR_INVALID,
          "WEIR_CUDA_TF32 must be 0 or 1, not 'yes'");
    unsetenv("WEIR_CUDA_TF32");
}

START_TEST(a_walk_finds_what_the_layout_holds) {
    weir_random random = {1, 0};
    for (int32_t round = 0; round < 200; round++) {
        weir_operand image = {WEIR_META(WEIR_F32, 0, 0, 0, 0), WEIR_LAYOUT_CHANNELS_LAST};
        for (int32_t axis = 0; axis < 4; axis++)
            image.meta.dims[axis] = 1 + weir_random_below(&random, 4);
        weir_cuda_box box = weir_cuda_box_of(&image);
        weir_cuda_box plain = weir_cuda_box_of(&(weir_operand){image.meta});
        weir_cuda_walk walk = weir_cuda_walk_of(&box, &plain), own = weir_cuda_walk_of(&box, &box);
        REQUIRE(weir_cuda_walk_is_dense(&own));
        for (int64_t i = 0; i < weir_meta_elements(&image.meta); i++)
            REQUIRE(weir_cuda_walk_place(&walk, i) ==
                    weir_layout_position(image.layout, &image.meta, i));
    }
}

START_TEST(a_broadcast_walk_repeats_its_operand) {
    weir_operand image = {WEIR_META(WEIR_F32, 2, 8, 3, 5), WEIR_LAYOUT_CHANNELS_LAST};
    weir_cuda_box order = weir_cuda_box_of(&image);
    weir_cuda_box bias = weir_cuda_box_of(&(weir_operand){WEIR_META(WEIR_F32, 8, 1, 1)});
    bias = weir_cuda_broadcast(&bias, &image.meta);
    weir_cuda_walk walk = weir_cuda_walk_of(&bias, &order);
    REQUIRE(walk.count == 2 && weir_cuda_walk_is_wide(&walk));
    for (int64_t i = 0; i < weir_meta_elements(&image.meta); i++)
        REQUIRE(weir_cuda_walk_place(&walk, i) == i % 8);
}

START_TEST(an_axis_divides_exactly_up_to_the_largest_index) {
    weir_random random = {2, 0};
    for (int32_t round = 0; round < 20000; round++) {
        uint32_t extent = 1 + (uint32_t)weir_random_below(&random, INT32_MAX >> round % 31);
        weir_cuda_box box = {1, {extent}, {1}};
        weir_cuda_axis axis = weir_cuda_walk_of(&box, &box).axes[0];
        uint32_t multiple = INT32_MAX / extent * extent;
        const uint32_t indices[] = {0, extent - 1, extent, multiple - 1, multiple, INT32_MAX};
        for (int32_t i = 0; i < WEIR_LENGTH(indices); i++)
            REQUIRE(weir_cuda_divide(&axis, indices[i]) == indices[i] / extent);
    }
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, without_a_gpu_opening_fails_in_one_sentence);
    tcase_add_test(tests, a_mistyped_option_is_refused);
    tcase_add_test(tests, a_walk_finds_what_the_layout_holds);
    tcase_add_test(tests, a_broadcast_walk_repeats_its_operand);
    tcase_add_test(tests, an_axis_divides_exactly_up_to_the_largest_index);
}
