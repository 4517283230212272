#include "core/base/hash.h"
#include "core/passes/compile.h"
#include "core/passes/heap.h"
#include "core/passes/parallel.h"
#include "kernels/reference/reference.h"
#include "tests/core/jobs.h"

static weir_plan *compile(const weir_job *job, const weir_backend *backend) {
    weir_plan *plan = NULL;
    OK(weir_compile(job, &(weir_compile_params){&(weir_device){backend}}, &plan));
    return plan;
}

static int32_t count_tasks(const weir_plan *plan, weir_task_kind kind) {
    int32_t count = 0;
    WEIR_EACH (const weir_task, task, plan->tasks)
        count += task->kind == kind;
    return count;
}

// Each placement is a first rank, rows and columns.
static const struct {
    int32_t from[3], to[3];
    weir_sbp before, after;
    const char *type;
    int32_t meetings, members;
} boxings[] = {
    {{0, 4}, {0, 4}, {{P}}, {{B}}, WEIR_ALL_REDUCE, 1, 4},
    {{0, 4}, {0, 4}, {{P}}, {{S(1)}}, WEIR_REDUCE_SCATTER, 1, 4},
    {{0, 4}, {0, 4}, {{S(0)}}, {{B}}, WEIR_ALL_GATHER, 1, 4},
    {{0, 4}, {0, 4}, {{S(0)}}, {{S(1)}}, WEIR_ALL_TO_ALL, 1, 4},
    {{0, 4}, {0, 4}, {{B}}, {{S(0)}}, NULL, 0, 0},
    {{0, 4}, {0, 4}, {{S(0)}}, {{P}}, NULL, 0, 0},
    {{0, 2, 3}, {0, 2, 3}, {{S(0), P}}, {{S(0), B}}, WEIR_ALL_REDUCE, 2, 3},
    {{0, 2, 3}, {0, 2, 3}, {{S(0), S(1)}}, {{B, S(1)}}, WEIR_ALL_GATHER, 3, 2},
    {{0, 1}, {0, 4}, {{B}}, {{B}}, WEIR_BROADCAST_MEETING, 1, 4},
    {{0, 4}, {4, 4}, {{S(0)}}, {{S(0)}}, WEIR_TRANSFER, 4, 2},
    {{0, 4}, {4, 4}, {{B}}, {{B}}, WEIR_TRANSFER, 4, 2},
    {{0, 2}, {2, 3}, {{P}}, {{S(0)}}, WEIR_TRANSFER, 6, 2},
    {{0, 4}, {1, 2}, {{B}}, {{S(0)}}, NULL, 0, 0},
};

START_TEST(boxing_takes_the_collective_that_fits) {
    weir_job *job = new_job();
    const int32_t *from = boxings[_i].from, *to = boxings[_i].to;
    weir_id x = add_source(job, "input", WEIR_META(WEIR_F32, 7, 9),
                           ranks_from(job, from[0], from[1], from[2]), boxings[_i].before);
    // The second reader shares the first one's boxing.
    for (int32_t reader = 0; reader < 2; reader++)
        add_output(job, add_move(job, x, ranks_from(job, to[0], to[1], to[2]), boxings[_i].after));
    weir_plan *plan = compile(job, &weir_reference_backend);
    ck_assert_int_eq(plan->meetings.count, boxings[_i].meetings);
    WEIR_EACH (const weir_meeting, meeting, plan->meetings)
        REQUIRE(weir_same_text(meeting->type, boxings[_i].type) &&
                meeting->members.count == boxings[_i].members);
    weir_plan_destroy(plan);
    weir_job_destroy(job);
}

// Fuses anything after a matmul, and wants that in channels-last.
static weir_error *select_eagerly(weir_device *device, weir_kernel_spec *spec,
                                  weir_kernel_choice *choice) {
    if (strcmp(spec->stages[0].op->name, "matmul") != 0)
        return weir_reference_backend.select(device, spec, choice);
    spec->inputs[0].layout = spec->outputs[0].layout = WEIR_LAYOUT_CHANNELS_LAST;
    choice->supported = true;
    return NULL;
}

START_TEST(fusion_stops_at_a_tensor_that_others_read) {
    weir_job *job = new_job();
    weir_meta meta = WEIR_META(WEIR_F32, 1, 2, 4, 4);
    weir_id x = add_source(job, "input", meta, WEIR_SELF, WEIR_SBP(B));
    weir_id w = add_source(job, "variable", meta, WEIR_SELF, WEIR_SBP(B));
    weir_id first = add_op(job, "matmul", x, w), second = add_op(job, "matmul", x, w);
    weir_id shared = add_op(job, "relu", add_op(job, "add", first, second), WEIR_NONE);
    add_output(job, add_op(job, "tanh", shared, WEIR_NONE));
    add_output(job, shared);
    weir_plan *plan = compile(job, &(weir_backend){.select = select_eagerly});
    weir_text order = {0};
    WEIR_EACH (const weir_task, task, plan->tasks)
        weir_text_printf(&order, "%s%s; ", task->name, task->nodes.count > 1 ? " fused" : "");
    const char *tasks = weir_text_finish(&order, test_arena());
    ck_assert_str_eq(tasks, "call; input; input as channels_last; matmul_1; matmul fused; "
                            "relu as plain; tanh; y0; y1; pull; ");
    weir_plan_destroy(plan);
    weir_job_destroy(job);
}

START_TEST(a_chain_reuses_its_memory) {
    weir_job *job = new_job();
    weir_meta meta = WEIR_META(WEIR_F32, 16, 16);
    weir_id x = add_source(job, "input", meta, WEIR_SELF, WEIR_SBP(B));
    weir_id w = add_source(job, "variable", meta, WEIR_SELF, WEIR_SBP(B));
    for (int32_t i = 0; i < 50; i++)
        x = add_op(job, "relu", _i ? add_op(job, "matmul", x, w) : x, WEIR_NONE);
    add_output(job, x);
    weir_plan *plan = compile(job, &weir_reference_backend);
    // An activation works in place, and a product needs a second buffer.
    ck_assert_int_eq(plan->memory_bytes[0], (_i + 1) * weir_meta_bytes(&meta));
    OK(weir_plan_set_slots(plan, "relu_7", 3));
    REQUIRE(plan->memory_bytes[0] >= 4 * (int64_t)weir_meta_bytes(&meta));
    FAILS(weir_plan_set_slots(plan, "relu_70", 3), WEIR_INVALID, "no register named `relu_70`");
    weir_plan_destroy(plan);
    weir_job_destroy(job);
}

START_TEST(the_heap_never_hands_out_the_same_bytes_twice) {
    weir_heap heap = {.arena = test_arena()};
    weir_stretch *held[40] = {0};
    weir_random random = {5, 0};
    for (int32_t round = 0; round < 20000; round++) {
        weir_stretch **slot = &held[weir_random_below(&random, WEIR_LENGTH(held))];
        if (*slot) {
            weir_heap_give(&heap, *slot);
            *slot = NULL;
            continue;
        }
        int64_t size = 1 + weir_random_below(&random, 1 << weir_random_below(&random, 11));
        OK(weir_heap_take(&heap, size, slot));
        REQUIRE(*slot && (*slot)->size == size &&
                (*slot)->offset + size <= weir_heap_extent(&heap));
        for (weir_stretch **other = held; other < held + WEIR_LENGTH(held); other++)
            REQUIRE(!*other || other == slot || (*other)->offset >= (*slot)->offset + size ||
                    (*other)->offset + (*other)->size <= (*slot)->offset);
    }
    REQUIRE(weir_heap_extent(&heap) < 20000);
}

// Eight residual blocks, so a cut inside one would send two tensors.
static weir_job *residual_job(void) {
    weir_job *job = new_job();
    weir_id x = add_source(job, "input", WEIR_META(WEIR_F32, 3, 64), WEIR_SELF, WEIR_SBP(B));
    for (int32_t block = 0; block < 8; block++) {
        weir_id w =
            add_source(job, "variable", WEIR_META(WEIR_F32, 64, 64), WEIR_SELF, WEIR_SBP(B));
        x = add_op(job, "add", add_op(job, "linear", add_op(job, "linear", x, w), w), x);
    }
    add_output(job, x);
    return job;
}

START_TEST(a_pipeline_is_balanced_and_cut_between_blocks) {
    weir_job *job = residual_job(), *spread = NULL;
    OK(weir_parallelize(job, WEIR_PIPELINE_PARALLEL, 4, &spread));
    int32_t products[4] = {0};
    WEIR_EACH (const weir_node, node, spread->nodes)
        products[spread->placements.at[node->placement].ranks.at[0]] +=
            strcmp(node->type, "linear") == 0;
    REQUIRE(products[0] == 4 && products[1] == 4 && products[2] == 4 && products[3] == 4);
    weir_plan *plan = compile(spread, &weir_reference_backend);
    ck_assert_int_eq(count_tasks(plan, WEIR_TASK_SEND), 3);
    weir_plan_destroy(plan);
    FAILS(weir_parallelize(spread, WEIR_DATA_PARALLEL, 2, &job), WEIR_INVALID,
          "placements of its own");
    weir_job_destroy(spread);
    FAILS(weir_parallelize(job, WEIR_PIPELINE_PARALLEL, 25, &spread), WEIR_INVALID,
          "24 ops cannot fill 25 stages");
    weir_job_destroy(job);
}

START_TEST(data_parallel_inference_needs_no_exchange) {
    weir_job *job = residual_job(), *spread = NULL;
    FAILS(weir_parallelize(job, WEIR_DATA_PARALLEL, 4, &spread), WEIR_INVALID,
          "a batch of at least 4");
    OK(weir_parallelize(job, WEIR_DATA_PARALLEL, 2, &spread));
    weir_plan *plan = compile(spread, &weir_reference_backend), *small = NULL;
    REQUIRE(plan->meetings.count == 0 && count_tasks(plan, WEIR_TASK_COMPUTE) == 2 * 24);
    ck_assert_int_eq(spread->values.at[spread->outputs.at[0].value].sbp.along[0], S(0));
    FAILS(weir_compile(spread, &(weir_compile_params){.rank_count = 1}, &small), WEIR_FINDING,
          "the run has 1 rank");
    weir_plan_destroy(plan);
    weir_job_destroy(spread);
    weir_job_destroy(job);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, boxing_takes_the_collective_that_fits, 0, WEIR_LENGTH(boxings));
    tcase_add_test(tests, fusion_stops_at_a_tensor_that_others_read);
    tcase_add_loop_test(tests, a_chain_reuses_its_memory, 0, 2);
    tcase_add_test(tests, the_heap_never_hands_out_the_same_bytes_twice);
    tcase_add_test(tests, a_pipeline_is_balanced_and_cut_between_blocks);
    tcase_add_test(tests, data_parallel_inference_needs_no_exchange);
}
