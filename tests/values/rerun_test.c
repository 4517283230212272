// Tensors come back from a trace as the live run had them.
#include "api/diff/comparison.h"
#include "core/base/clock.h"
#include "kernels/devices.h"
#include "tests/values/fixture.h"

static const char *best_device(void) {
    weir_device *device = NULL;
    weir_error *absent = weir_device_open("cpu", &(weir_device_params){1}, &device);
    if (absent)
        report_skipped("%s", weir_error_message(absent));
    else
        device->backend->close(device);
    weir_error_free(absent);
    return device ? "cpu" : "reference";
}

static weir_rerun *open_rerun(weir_trace *trace) {
    weir_rerun *rerun = NULL;
    OK(weir_rerun_open(trace, &rerun));
    return rerun;
}

static void close_both(weir_rerun *rerun, weir_trace *trace) {
    weir_rerun_close(rerun);
    weir_trace_close(trace);
}

START_TEST(the_middle_of_200_steps_of_gpt_comes_back_bit_for_bit) {
    gpt_run run = {ranks_for(1), 1, 1, .steps = 200, .watched_step = 137};
    weir_trace *trace =
        record((weir_context_params){best_device(), .record = "values"}, train_gpt, &run);
    if (!trace)
        return;
    weir_rerun *rerun = open_rerun(trace);
    expect_bits(fetch(rerun, 0, 137, whole(trace, 0, "logits")), run.logits, sizeof run.logits);
    expect_bits(fetch(rerun, 0, 137, whole(trace, 0, "embed/tokens")), run.embedding,
                sizeof run.embedding);
    // The next step, a snapshot's, one further back and the same again.
    static const int64_t steps[] = {138, 150, 49, 199, 0};
    for (int32_t i = 0; i < WEIR_LENGTH(steps); i++)
        ck_assert_int_eq(fetch(rerun, 0, steps[i], whole(trace, 0, "embed/tokens.grad")).fidelity,
                         WEIR_VERIFIED);
    expect_bits(fetch(rerun, 0, 137, whole(trace, 0, "logits")), run.logits, sizeof run.logits);
    weir_value_request loss = whole(trace, 0, "loss");
    FAILS(weir_rerun_fetch(rerun, test_arena(), 0, 200, &loss, 1, &(weir_fetched){0}), WEIR_INVALID,
          "steps 0 to 199");
    ck_assert_int_eq(fetch(rerun, 0, 3, loss).fidelity, WEIR_VERIFIED);
    close_both(rerun, trace);
}
END_TEST

START_TEST(every_tensor_comes_back_from_ranks_and_micro_batches) {
    int32_t ranks = ranks_for(8);
    gpt_run run = {ranks > 2 ? 2 : 1, ranks > 4 ? 2 : 1, 2, 2, .steps = 7, .watched_step = 5};
    weir_trace *trace = record((weir_context_params){best_device(), .ranks = ranks,
                                                     .record = "values", .snapshot_every = 3},
                               train_gpt, &run);
    if (!trace)
        return;
    weir_rerun *rerun = open_rerun(trace);
    const weir_job *job = weir_trace_describe(trace)->graphs.at[0].job;
    weir_value_request *requests =
        weir_arena_alloc(test_arena(), (size_t)job->values.count, sizeof *requests);
    weir_fetched *all = weir_arena_alloc(test_arena(), (size_t)job->values.count, sizeof *all);
    REQUIRE(requests && all);
    for (weir_id value = 0; value < job->values.count; value++)
        requests[value] = WEIR_WHOLE_VALUE(value);
    OK(weir_rerun_fetch(rerun, test_arena(), 0, 5, requests, job->values.count, all));
    for (weir_id value = 0; value < job->values.count; value++) {
        ck_assert_msg(all[value].fidelity <= WEIR_RECOMPUTED, "%s: %s", job->values.at[value].name,
                      all[value].note);
        REQUIRE(weir_same_meta(&all[value].array.meta, &job->values.at[value].meta));
    }
    expect_bits(all[whole(trace, 0, "embed/tokens").value], run.embedding, sizeof run.embedding);

    // The logits as the micro-batches made them, before they were packed for the output.
    weir_value_request logits = whole(trace, 0, "logits");
    logits.value = job->nodes.at[job->values.at[logits.value].producer].inputs.at[0];
    REQUIRE(job->values.at[logits.value].micro == S(0));
    expect_bits(all[logits.value], run.logits, sizeof run.logits);
    logits.rank = ranks - 1;
    logits.micro_batch = 1;
    weir_fetched piece = fetch(rerun, 0, 5, logits);
    int64_t columns = piece.array.meta.dims[2], count = weir_meta_elements(&piece.array.meta);
    ck_assert_int_eq(piece.array.meta.dims[0], 2 / run.data);
    ck_assert_mem_eq((const float *)piece.array.data + count - columns,
                     run.logits + WEIR_LENGTH(run.logits) - columns,
                     (size_t)columns * sizeof(float));
    logits.rank = 0;
    CONTAINS(fetch(rerun, 0, 5, logits).note, "rank 0 holds no piece");
    close_both(rerun, trace);
}
END_TEST

static double distance(weir_fetched a, const void *b) {
    return weir_distance_between(&a.array.meta, a.array.data, b).largest;
}

START_TEST(what_cannot_be_checked_says_so) {
    if (strcmp(best_device(), "cpu") != 0)
        return;
    gpt_run run = {ranks_for(1), 1, 1, .steps = 4, .watched_step = 3}, unfused = run;
    unfused.no_fusion = true;
    weir_trace *trace = record((weir_context_params){"cpu", .record = "values"}, train_gpt, &run);
    weir_trace *twin =
        record((weir_context_params){"cpu", .record = "values"}, train_gpt, &unfused);
    if (!trace)
        return;
    weir_rerun *rerun = open_rerun(trace), *second = open_rerun(twin);
    weir_fetched fused = fetch(rerun, 0, 0, whole(trace, 0, "block1/attn/scale"));
    weir_fetched kept = fetch(second, 0, 0, whole(twin, 0, "block1/attn/scale"));
    ck_assert_int_eq(fused.fidelity, WEIR_RECOMPUTED);
    ck_assert_int_eq(kept.fidelity, WEIR_VERIFIED);
    ck_assert_double_lt(distance(fused, kept.array.data), 1e-7);
    weir_rerun_close(rerun);

    rerun = open_rerun(trace);
    OK(weir_rerun_use_device(rerun, "reference"));
    weir_fetched elsewhere = fetch(rerun, 0, 3, whole(trace, 0, "logits"));
    ck_assert_int_eq(elsewhere.fidelity, WEIR_APPROXIMATE);
    CONTAINS(elsewhere.note, "ran on cpu and was repeated on reference");
    ck_assert_double_lt(distance(elsewhere, run.logits), 1e-3);
    close_both(rerun, trace);
    close_both(second, twin);
}
END_TEST

enum {
    ROUNDS = 24
};

// What rank 0 saw of each call of the three graphs.
typedef struct {
    bool late;
    float seen[3][ROUNDS][2];
} tangle;

static weir_error *infer_noise(const weir_custom_op *op, const weir_meta *inputs,
                               weir_meta *outputs) {
    (void)op;
    *outputs = *inputs;
    return NULL;
}

// Nothing but the trace can give its results again.
static weir_error *add_noise(const weir_custom_op *op, const weir_custom_call *call) {
    (void)op;
    const float *from = weir_piece_data(call->inputs[0]);
    float *to = weir_piece_data(call->outputs[0]);
    for (int32_t i = 0; i < 2; i++)
        to[i] = from[i] + (float)(weir_now() % 997) / 997;
    return NULL;
}

// own = tanh(own - dropout(other))
static weir_graph *mixer(weir_context *context, const char *name, weir_tensor *own,
                         weir_tensor *other) {
    weir_graph *graph = NULL;
    weir_tensor *a = NULL, *b = NULL;
    OK(weir_graph_create(context, name, &graph));
    OK(weir_graph_variable(graph, "own", own, &a));
    OK(weir_graph_variable(graph, "other", other, &b));
    if (weir_tensor_is_global(own)) {
        b = apply(graph, "piece", "to_local", b, NULL);
        OK(weir_to_global(graph, apply(graph, "noisy", "noise", b, NULL), SPREAD(P), &b));
        OK(weir_to_global(graph, b, SPREAD(B), &b));
    }
    OK(weir_dropout(graph, b, 0.5, 3, &b));
    weir_tensor *next = apply(graph, "next", "tanh", apply(graph, "sum", "sub", a, b), NULL);
    OK(weir_graph_output(graph, "y", next));
    apply(graph, "update", "assign", a, next);
    OK(weir_graph_compile(graph, NULL));
    return graph;
}

// Three graphs feed each other through variables: one of all the ranks, and two of each rank's own,
// which the ranks call at different rates. The program writes them too.
static weir_error *run_tangle(weir_context *context, void *data) {
    tangle *run = data;
    int32_t rank = weir_context_rank(context), calls[3] = {0};
    weir_meta meta = WEIR_META(WEIR_F32, 2);
    weir_tensor *u = NULL, *v = NULL, *outputs[3] = {0};
    if (run->late)
        use_late_device(context, (late_params){(uint64_t)rank});
    OK(weir_register_op(
        context, &(weir_op_definition){"noise", 1, 1, .infer = infer_noise, .kernel = add_noise}));
    weir_tensor *shared = tensor_of(context, meta, SPREAD(B), (float[]){0.5F, -1}),
                *other = tensor_of(context, meta, SPREAD(B), (float[]){2, 3});
    weir_tensor *own = tensor_of(context, meta, NULL, (float[]){(float)rank, 1});
    OK(weir_tensor_to_local(shared, &u));
    OK(weir_tensor_to_local(other, &v));
    weir_graph *graphs[] = {mixer(context, "shared", shared, other),
                            mixer(context, rank ? "theirs" : "first", own, u),
                            mixer(context, rank ? "theirs too" : "second", v, own)};
    for (int32_t round = 0; round < ROUNDS; round++)
        for (int32_t i = 0; i < 3; i++) {
            if (i > 0 && round % (2 + rank) == i % 2 && round > 10)
                continue;
            if (round % 7 == 6 && i == 1)
                OK(weir_tensor_write(own, (float[]){(float)round, -1}, sizeof(float[2])));
            OK(weir_graph_call(graphs[i], NULL, 0, &outputs[i], 1));
            if (rank == 0)
                OK(weir_tensor_read(outputs[i], run->seen[i][calls[i]++], sizeof(float[2])));
        }
    return NULL;
}

START_TEST(calls_writes_and_own_ops_are_repeated_in_their_order) {
    static const char *const names[] = {"shared", "first", "second"};
    tangle run = {.late = _i % 2};
    weir_trace *trace = record(
        (weir_context_params){.ranks = ranks_for(1 + _i), .record = "values", .snapshot_every = 4},
        run_tangle, &run);
    if (!trace)
        return;
    weir_rerun *rerun = open_rerun(trace);
    for (int32_t i = 0; i < 3 * ROUNDS; i++) {
        int32_t graph = graph_named(trace, names[i % 3]);
        // Forwards in the first half, and then backwards.
        int64_t steps = weir_trace_describe(trace)->graphs.at[graph].steps_completed;
        int64_t step = (i < 3 * ROUNDS / 2 ? i / 3 : 3 * ROUNDS / 2 - 1 - i / 3) % steps;
        expect_bits(fetch(rerun, graph, step, whole(trace, graph, "y")), run.seen[i % 3][step],
                    sizeof(float[2]));
    }
    close_both(rerun, trace);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_middle_of_200_steps_of_gpt_comes_back_bit_for_bit);
    tcase_add_test(tests, every_tensor_comes_back_from_ranks_and_micro_batches);
    tcase_add_test(tests, what_cannot_be_checked_says_so);
    tcase_add_loop_test(tests, calls_writes_and_own_ops_are_repeated_in_their_order, 0, 3);
}
