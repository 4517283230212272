// The plans of training steps: their order, their slots and their memory.
#include "core/plan/check.h"
#include "core/proto/files.h"
#include "tests/api/fixture.h"

enum {
    LAYERS = 8,
    WIDTH = 64,
};

static weir_id add(weir_job *job, weir_node_request request) {
    OK(weir_job_add(job, &request, NULL));
    return job->values.count - 1;
}

static weir_job *network(int64_t batch, const char *middle) {
    weir_job *job = NULL;
    OK(weir_job_create("net", "reference", &job));
    weir_id x = add(job, (weir_node_request){"input", .name = "x",
                                             .output_metas = &WEIR_META(WEIR_F32, batch, WIDTH)});
    for (int32_t layer = 0; layer < LAYERS; layer++) {
        weir_id inputs[] = {
            x, add(job, (weir_node_request){"variable", .name = "w",
                                            .output_metas = &WEIR_META(WEIR_F32, WIDTH, WIDTH)})};
        x = add(job, (weir_node_request){"linear", .inputs = inputs, .input_count = 2});
        x = add(job, (weir_node_request){"tanh", .inputs = &x, .input_count = 1});
        if (middle && layer == 2)
            x = add(job, (weir_node_request){middle, .inputs = &x, .input_count = 1,
                                             .attrs = WEIR_ATTRS(WEIR_INT("axis", 0))});
    }
    add(job, (weir_node_request){"output", .inputs = &x, .input_count = 1,
                                 .attrs = WEIR_ATTRS(WEIR_TEXT("name", "y"))});
    OK(weir_job_add_loss(job, WEIR_LOSS_MSE));
    return job;
}

static weir_shaping training(weir_parallelism parallel, int32_t ranks, int32_t micro_batches) {
    return (weir_shaping){.ranks = ranks,
                          .parallel = parallel,
                          .options = {.micro_batches = micro_batches},
                          .train = true,
                          .optimizer = {.learning_rate = 0.1}};
}

// The plan has been through a file, and passes the check. Free it with `discard`.
static weir_plan *plan_of(int64_t batch, weir_shaping shaping) {
    weir_job *forward = network(batch, NULL), *job = NULL, *read = NULL;
    weir_plan *compiled = NULL, *plan = NULL;
    weir_findings findings = {0};
    weir_bytes bytes;
    OK(weir_job_reshape(forward, &shaping, shaping.ranks, &job));
    OK(weir_plan_job(job, NULL, shaping.ranks, 0, &shaping.options, shaping.slots, &compiled));
    OK(weir_graph_encode(test_arena(), job, compiled, WEIR_PROTO_TEXT, &bytes));
    OK(weir_graph_decode(bytes, &read, &plan));
    OK(weir_plan_check(test_arena(), plan, &findings));
    ck_assert_msg(findings.count == 0, "%s", findings.at[0].summary);
    weir_plan_destroy(compiled);
    weir_job_destroy(job);
    weir_job_destroy(forward);
    return plan;
}

static void discard(weir_plan *plan) {
    weir_job *job = (weir_job *)plan->job;
    weir_plan_destroy(plan);
    weir_job_destroy(job);
}

static const weir_stream *stream_of(const weir_plan *plan, int32_t rank, const char *name) {
    WEIR_EACH (const weir_stream, stream, plan->streams)
        if (stream->rank == rank && strcmp(stream->name, name) == 0)
            return stream;
    fail_at(__FILE__, __LINE__, "rank %d has no stream `%s`", rank, name);
}

static const char *type_of(const weir_plan *plan, const weir_task *task) {
    return task->kind == WEIR_TASK_COMPUTE ? plan->job->nodes.at[task->nodes.at[0]].type : "";
}

// "F0 F1 B0 ...", by the layers' products.
static const char *row_of(const weir_plan *plan, int32_t rank) {
    weir_text row = {0};
    weir_label last = {""};
    WEIR_EACH (const weir_firing, firing, stream_of(plan, rank, "compute")->firings) {
        const char *type = type_of(plan, &plan->tasks.at[firing->task]);
        weir_label cell = weir_label_printf("%c%d ", strcmp(type, "linear") == 0 ? 'F' : 'B',
                                            firing->micro_batch);
        if (strncmp(type, "linear", strlen("linear")) == 0 && strcmp(cell.chars, last.chars) != 0) {
            weir_text_printf(&row, "%s", cell.chars);
            last = cell;
        }
    }
    return weir_text_finish(&row, test_arena());
}

START_TEST(stages_run_one_forward_one_backward) {
    static const char *const rows[] = {
        "F0 F1 F2 F3 B0 F4 B1 F5 B2 B3 B4 B5 ", "F0 F1 F2 B0 F3 B1 F4 B2 F5 B3 B4 B5 ",
        "F0 F1 B0 F2 B1 F3 B2 F4 B3 F5 B4 B5 ", "F0 B0 F1 B1 F2 B2 F3 B3 F4 B4 F5 B5 "};
    weir_plan *plan = plan_of(24, training(WEIR_PIPELINE_PARALLEL, 4, 6));
    int32_t most[4] = {0};
    WEIR_EACH (const weir_register, reg, plan->registers)
        if (weir_register_is_transient(plan, reg) && reg->slots > most[reg->rank])
            most[reg->rank] = reg->slots;
    for (int32_t rank = 0; rank < 4; rank++) {
        ck_assert_str_eq(row_of(plan, rank), rows[rank]);
        ck_assert_int_eq(most[rank], 4 - rank);
    }
    discard(plan);
}

START_TEST(activations_take_memory_by_the_micro_batch_and_not_by_their_number) {
    weir_plan *few = plan_of(8L * 256, training(WEIR_PIPELINE_PARALLEL, 4, 8));
    weir_plan *many = plan_of(32L * 256, training(WEIR_PIPELINE_PARALLEL, 4, 32));
    ck_assert_int_eq(few->memory_bytes[1], many->memory_bytes[1]);
    weir_plan *whole = plan_of(4096, training(WEIR_NOT_PARALLEL, 1, 1));
    weir_plan *accumulated = plan_of(4096, training(WEIR_NOT_PARALLEL, 1, 16));
    ck_assert_int_lt(accumulated->memory_bytes[0], whole->memory_bytes[0] / 2);
    discard(few);
    discard(many);
    discard(whole);
    discard(accumulated);
}

START_TEST(too_few_slots_for_the_schedule_are_found_and_mended) {
    weir_plan *plan = plan_of(24, training(WEIR_PIPELINE_PARALLEL, 4, 6));
    weir_findings findings = {0};
    OK(weir_plan_set_slots(plan, "tanh", 2));
    OK(weir_plan_check(test_arena(), plan, &findings));
    REQUIRE(findings.count == 1 && findings.at);
    ck_assert_str_eq(findings.at[0].kind, "bounded-buffer");
    CONTAINS(findings.at[0].fix, "`tanh` 4 slots instead of 2 on rank 0");
    discard(plan);
}

static int32_t last_firing(const weir_stream *stream, weir_id task) {
    int32_t position = stream->firings.count - 1;
    while (position >= 0 && stream->firings.at[position].task != task)
        position--;
    return position;
}

// A bucket can start once its last gradient is made. All but the last do so before the pass ends.
START_TEST(gradients_are_reduced_in_buckets_during_the_backward_pass) {
    weir_shaping shaping = training(WEIR_DATA_PARALLEL, 2, _i);
    shaping.options.bucket_bytes = 2 * (int64_t)sizeof(float) * WIDTH * WIDTH;
    weir_plan *plan = plan_of(24, shaping);
    const weir_stream *compute = stream_of(plan, 1, "compute"),
                      *reduce = stream_of(plan, 1, "reduce");
    ck_assert_int_eq(reduce->firings.count, LAYERS / 2);
    for (int32_t i = 0; i < LAYERS / 2; i++) {
        const weir_task *bucket = &plan->tasks.at[reduce->firings.at[i].task];
        ck_assert_int_eq(plan->registers.at[bucket->inputs.at[1].reg].kind, WEIR_REGISTER_DATA);
        int32_t ready = last_firing(compute,
                                    plan->registers.at[bucket->inputs.at[1].reg].producer.task),
                to_come = 0;
        for (int32_t k = 0; k < compute->firings.count; k++) {
            const char *type = type_of(plan, &plan->tasks.at[compute->firings.at[k].task]);
            to_come += k > ready && strcmp(type, "linear_weight_grad") == 0;
            REQUIRE(k > ready || strcmp(type, "sgd_update") != 0);
        }
        ck_assert_int_eq(to_come, LAYERS - 2 * (i + 1));
    }
    discard(plan);
}

START_TEST(on_one_rank_each_update_follows_its_gradient) {
    weir_plan *plan = plan_of(24, training(WEIR_NOT_PARALLEL, 1, 1));
    int32_t waiting = 0;
    WEIR_EACH (const weir_firing, firing, stream_of(plan, 0, "compute")->firings) {
        const char *type = type_of(plan, &plan->tasks.at[firing->task]);
        waiting += (strcmp(type, "linear_weight_grad") == 0) - (strcmp(type, "sgd_update") == 0);
        ck_assert_int_le(waiting, 1);
    }
    discard(plan);
}

START_TEST(what_cannot_be_cut_is_refused_with_its_reason) {
    weir_job *job = network(10, NULL), *across = network(8, "softmax"), *out = NULL;
    weir_shaping three = training(WEIR_NOT_PARALLEL, 1, 3),
                 two = training(WEIR_DATA_PARALLEL, 2, 2);
    FAILS(weir_job_reshape(job, &three, 1, &out), WEIR_INVALID,
          "the 10 rows of `x` cannot be shared out equally");
    FAILS(weir_job_reshape(job, &two, 2, &out), WEIR_INVALID,
          "split over 2 ranks, so its batch of 10 must be a multiple of 4");
    FAILS(weir_job_reshape(across, &two, 2, &out), WEIR_INVALID,
          "`softmax`, a softmax, needs the whole batch at once");
    weir_job_destroy(job);
    weir_job_destroy(across);
}

START_TEST(a_file_that_lies_about_micro_batches_is_refused) {
    static const char *const edits[][3] = {
        {"micro: \"S(0)\"", "micro: \"S(1)\"", "has no batch of 24 along axis 1"},
        {"micro: \"P\"", "micro: \"B\"", "cannot take micro-batches so"},
        {"micro_batches: 2", "micro_batches: 5", "does not make 5 micro-batches"},
        {"micro_batches: 2", "micro_batches: 1", "cannot lie over micro-batches"},
    };
    weir_plan *plan = plan_of(24, training(WEIR_NOT_PARALLEL, 1, 2)), *read_plan = NULL;
    weir_job *read = NULL;
    weir_bytes bytes;
    OK(weir_graph_encode(test_arena(), plan->job, NULL, WEIR_PROTO_TEXT, &bytes));
    char *place = memmem(bytes.data, bytes.size, edits[_i][0], strlen(edits[_i][0]));
    REQUIRE(place);
    for (const char *next = edits[_i][1]; *next; next++)
        *place++ = *next;
    FAILS(weir_graph_decode(bytes, &read, &read_plan), WEIR_BAD_FILE, edits[_i][2]);
    discard(plan);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, stages_run_one_forward_one_backward);
    tcase_add_test(tests, activations_take_memory_by_the_micro_batch_and_not_by_their_number);
    tcase_add_test(tests, too_few_slots_for_the_schedule_are_found_and_mended);
    tcase_add_loop_test(tests, gradients_are_reduced_in_buckets_during_the_backward_pass, 1, 3);
    tcase_add_test(tests, on_one_rank_each_update_follows_its_gradient);
    tcase_add_test(tests, what_cannot_be_cut_is_refused_with_its_reason);
    tcase_add_loop_test(tests, a_file_that_lies_about_micro_batches_is_refused, 0, 4);
}
