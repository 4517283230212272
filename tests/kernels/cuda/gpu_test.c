// What the cuda backend promises beyond the op table. It needs a GPU.
#include <stdlib.h>

#include "core/base/clock.h"
#include "core/job/element.h"
#include "tests/kernels/cuda/cases.h"
#include "tests/kernels/trial.h"
#include "tests/support/test.h"

#define RANKS 3

static void require_case(test_rig *rig, kernel_case which, weir_dtype dtype) {
    for (int32_t i = 0; i < CASE_INPUTS && which.inputs[i].dtype; i++)
        which.inputs[i].dtype = dtype;
    if (!try_case(rig, &which))
        rig_fail(rig, "it is declined in %s", weir_dtype_name(dtype));
}

START_TEST(every_float_dtype_agrees_with_the_reference) {
    static const weir_dtype dtypes[] = {WEIR_F32, WEIR_F64, WEIR_F16, WEIR_BF16};
    test_rig rig;
    if (!rig_open("cuda", 1, &rig))
        return;
    for (int32_t d = 0; d < WEIR_LENGTH(dtypes); d++)
        for (int32_t i = 0; i < cuda_case_count; i++)
            require_case(&rig, cuda_cases[i], dtypes[d]);
    rig_close(&rig);
}

static void *run_as_a_rank(void *unused) {
    test_rig rig;
    REQUIRE(rig_open("cuda", 1, &rig));
    for (int32_t i = 0; i < cuda_case_count; i++)
        require_case(&rig, cuda_cases[i], WEIR_F32);
    rig_close(&rig);
    return unused;
}

START_TEST(ranks_share_a_gpu) {
    test_rig rig;
    if (!rig_open("cuda", 1, &rig))
        return;
    pthread_t ranks[RANKS];
    for (int32_t i = 0; i < RANKS; i++)
        REQUIRE(pthread_create(&ranks[i], NULL, run_as_a_rank, NULL) == 0);
    for (int32_t i = 0; i < RANKS; i++)
        pthread_join(ranks[i], NULL);
    rig_close(&rig);
}

static int64_t finish(test_rig *rig) {
    weir_fence fence;
    int64_t reached_at;
    OK(rig->backend->fence(rig->queue, &fence));
    OK(rig->backend->wait(rig->queue, fence, WEIR_FOREVER, &reached_at));
    return reached_at;
}

// The second upload reads what a download has yet to deliver.
START_TEST(copies_keep_their_order_at_any_size) {
    static const int64_t lengths[] = {1, 300000, 10000001};
    test_rig rig;
    if (!rig_open("cuda", 1, &rig))
        return;
    for (int32_t i = 0; i < WEIR_LENGTH(lengths); i++) {
        weir_meta meta = WEIR_META(WEIR_F32, lengths[i]);
        size_t bytes = weir_meta_bytes(&meta);
        char *host = weir_arena_alloc(test_arena(), 3, bytes), *gpu;
        REQUIRE(host);
        weir_fill_random(&meta, host, (uint64_t)i);
        OK(rig.backend->alloc(rig.device, 3 * bytes, (void **)&gpu));
        OK(rig.backend->copy(rig.queue, gpu, host, bytes, WEIR_HOST_TO_DEVICE));
        OK(rig.backend->copy(rig.queue, host + bytes, gpu, bytes, WEIR_DEVICE_TO_HOST));
        OK(rig.backend->copy(rig.queue, gpu + bytes, host + bytes, bytes, WEIR_HOST_TO_DEVICE));
        OK(rig.backend->copy(rig.queue, gpu + 2 * bytes, gpu + bytes, bytes, WEIR_WITHIN_DEVICE));
        OK(rig.backend->copy(rig.queue, host + 2 * bytes, gpu + 2 * bytes, bytes,
                             WEIR_DEVICE_TO_HOST));
        finish(&rig);
        REQUIRE(memcmp(host, host + 2 * bytes, bytes) == 0);
        rig.backend->release(rig.device, gpu);
    }
    rig_close(&rig);
}

START_TEST(fences_are_reused_and_their_times_are_in_order) {
    test_rig rig;
    if (!rig_open("cuda", 1, &rig))
        return;
    int64_t earlier = weir_now(), reached_at;
    for (weir_fence first = 0, fence; first < (weir_fence)3 * WEIR_MAX_FENCES;
         first += WEIR_MAX_FENCES) {
        for (int32_t i = 0; i < WEIR_MAX_FENCES; i++) {
            OK(rig.backend->fence(rig.queue, &fence));
            REQUIRE(fence == first + i);
        }
        FAILS(rig.backend->fence(rig.queue, &fence), WEIR_LIMIT, "1024 fences");
        for (int32_t i = 0; i < WEIR_MAX_FENCES; i++) {
            OK(rig.backend->wait(rig.queue, first + i, WEIR_FOREVER, &reached_at));
            REQUIRE(earlier <= reached_at && reached_at <= weir_now());
            earlier = reached_at;
        }
    }
    rig_close(&rig);
}

// The queue is given more work until a poll finds it busy, so no speed is assumed.
START_TEST(a_wait_gives_up_at_its_deadline) {
    const size_t bytes = (size_t)1 << 28;
    test_rig rig;
    if (!rig_open("cuda", 1, &rig))
        return;
    char *gpu;
    OK(rig.backend->alloc(rig.device, 2 * bytes, (void **)&gpu));
    int64_t reached_at = 0;
    for (int32_t copies = 1; copies <= 256 && reached_at >= 0; copies *= 2) {
        weir_fence fence;
        for (int32_t i = 0; i < copies; i++)
            OK(rig.backend->copy(rig.queue, gpu + bytes, gpu, bytes, WEIR_WITHIN_DEVICE));
        OK(rig.backend->fence(rig.queue, &fence));
        OK(rig.backend->wait(rig.queue, fence, 0, &reached_at));
    }
    REQUIRE(reached_at == -1 && finish(&rig) > 0);
    rig.backend->release(rig.device, gpu);
    rig_close(&rig);
}

START_TEST(too_much_memory_is_refused_and_the_device_goes_on) {
    test_rig rig;
    if (!rig_open("cuda", 1, &rig))
        return;
    void *memory;
    FAILS(rig.backend->alloc(rig.device, (size_t)1 << 42, &memory), WEIR_NO_MEMORY,
          "4398046511104 bytes are needed");
    require_case(&rig, cuda_cases[0], WEIR_F32);
    rig_close(&rig);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_float_dtype_agrees_with_the_reference);
    tcase_add_test(tests, ranks_share_a_gpu);
    tcase_add_test(tests, copies_keep_their_order_at_any_size);
    tcase_add_test(tests, fences_are_reused_and_their_times_are_in_order);
    tcase_add_test(tests, a_wait_gives_up_at_its_deadline);
    tcase_add_test(tests, too_much_memory_is_refused_and_the_device_goes_on);
}
