// The sample GPT, with dropout, clipping and a schedule, in every kind of layout.
#include <math.h>
#include <stdlib.h>

#include "core/base/file.h"
#include "core/base/hash.h"
#include "samples/models/gpt.h"
#include "tests/api/fixture.h"

enum {
    STEPS = 6,
    BATCH = 8,
    CONTEXT = 4,
    VOCABULARY = 11,
};

typedef struct {
    int32_t data, tensor, stages, micro_batches;
} layout;

typedef struct {
    layout layout;
    const char *resume, *save;
    int32_t steps;
    bool late; // on the awkward device
    float losses[STEPS];
} run;

static void write_batch(weir_tensor *tensor, int64_t step, int64_t shift) {
    int64_t tokens[BATCH][CONTEXT];
    for (int64_t row = 0; row < BATCH; row++)
        for (int64_t i = 0; i < CONTEXT; i++)
            tokens[row][i] =
                (int64_t)(weir_hash_int((uint64_t)step, row) % VOCABULARY + i + shift) % VOCABULARY;
    // Padding makes the ranks' and the micro-batches' counts of labels differ.
    for (int64_t i = 0; shift && i < CONTEXT - 1; i++)
        tokens[step][i] = -100;
    OK(weir_tensor_fill(tensor, tokens));
}

static weir_error *build(model_weights *weights, const layout *how, weir_tensor **batch) {
    gpt_config config = {VOCABULARY, CONTEXT, 8, 4, 4, 0.2, how->data, how->tensor, how->stages};
    weir_tensor *lazy[2], *logits = NULL, *loss = NULL;
    WEIR_TRY(model_begin_graph(weights, "gpt"));
    for (int32_t i = 0; i < 2; i++) {
        gpt_place place;
        const weir_distribution *where = gpt_batch_on(&config, i ? how->stages - 1 : 0, &place);
        weir_meta meta = WEIR_META(WEIR_I64, BATCH, CONTEXT);
        WEIR_TRY(where ? weir_tensor_create_global(weights->context, meta, where, NULL, &batch[i])
                       : weir_tensor_create(weights->context, meta, NULL, &batch[i]));
        WEIR_TRY(weir_graph_input(weights->graph, i ? "targets" : "tokens", batch[i], &lazy[i]));
    }
    WEIR_TRY(gpt_forward(weights, &config, lazy[0], &logits));
    WEIR_TRY(weir_cross_entropy(weights->graph, logits, lazy[1], &loss));
    WEIR_TRY(weir_graph_output(weights->graph, "loss", loss));
    return weir_graph_minimize(weights->graph, loss,
                               &(weir_optimizer){WEIR_ADAMW,
                                                 0.03,
                                                 {WEIR_COSINE_DECAY, 2, STEPS},
                                                 .weight_decay = 0.1,
                                                 .clip_norm = 0.5});
}

static weir_error *train(weir_context *context, void *data) {
    run *all = data;
    model_weights weights = {context, 1};
    weir_tensor *batch[2], *loss = NULL;
    if (all->late)
        use_late_device(context, (late_params){.seed = (uint64_t)weir_context_rank(context)});
    WEIR_TRY(build(&weights, &all->layout, batch));
    weir_graph *graph = weights.graph;
    WEIR_TRY(
        weir_graph_compile(graph, &(weir_graph_options){.micro_batches = all->layout.micro_batches,
                                                        .bucket_bytes = 700}));
    if (all->resume)
        WEIR_TRY(weir_checkpoint_load(graph, all->resume, NULL));
    for (int64_t step = weir_graph_step(graph); step < all->steps; step++) {
        float value = 0;
        write_batch(batch[0], step, 0);
        write_batch(batch[1], step, 1);
        WEIR_TRY(weir_graph_call(graph, batch, 2, &loss, 1));
        WEIR_TRY(weir_tensor_gather(loss, &value, sizeof value));
        if (weir_context_rank(context) == 0 || weir_under_launcher())
            all->losses[step] = value;
    }
    return all->save ? weir_checkpoint_save(graph, all->save) : NULL;
}

static int32_t ranks_of(layout how) {
    return how.data * how.tensor * how.stages;
}

// A layout of one rank has local tensors, so under mpirun each process runs all of it.
static run trained(run what) {
    what.steps = what.steps ? what.steps : STEPS;
    OK(launch(ranks_of(what.layout), train, &what));
    return what;
}

static void expect_losses(const run *actual, const run *expected, int32_t first, double tolerance) {
    for (int32_t step = first; step < STEPS; step++)
        ck_assert_msg(fabsf(actual->losses[step] - expected->losses[step]) <= tolerance,
                      "%dx%dx%d in %d, step %d: %.8f, not %.8f", actual->layout.data,
                      actual->layout.tensor, actual->layout.stages, actual->layout.micro_batches,
                      step, actual->losses[step], expected->losses[step]);
}

static const layout alone = {1, 1, 1, 1};
static const layout layouts[] = {
    {1, 1, 1, 4}, {2, 1, 1, 1}, {3, 1, 1, 1}, {2, 1, 1, 2}, {1, 2, 1, 1},
    {1, 4, 1, 2}, {1, 1, 2, 1}, {1, 1, 2, 4}, {1, 1, 4, 8}, {2, 2, 1, 1},
    {2, 1, 2, 2}, {1, 2, 2, 4}, {2, 2, 2, 1}, {2, 2, 2, 4},
};

START_TEST(the_loss_is_the_same_in_every_layout) {
    run expected = trained((run){alone});
    ck_assert(expected.losses[STEPS - 1] < expected.losses[0] - 0.05F);
    for (int32_t i = 0; i < WEIR_LENGTH(layouts); i++) {
        if (ranks_of(layouts[i]) > ranks_for(ranks_of(layouts[i])))
            continue;
        run actual = trained((run){layouts[i], .late = i % 2});
        expect_losses(&actual, &expected, 0, 1e-5);
    }
}

static layout widest(void) {
    return ranks_for(8) >= 8 ? (layout){2, 2, 2, 2} : (layout){ranks_for(8) / 2, 1, 2, 2};
}

static void expect_same_file(const char *a, const char *b) {
    weir_bytes left, right;
    OK(weir_file_read(test_arena(), a, &left));
    OK(weir_file_read(test_arena(), b, &right));
    REQUIRE(left.size == right.size && memcmp(left.data, right.data, left.size) == 0);
}

START_TEST(a_second_run_and_a_resumed_one_have_the_same_bits) {
    const char *middle = shared_path("middle.safetensors");
    run first = trained((run){widest(), .save = shared_path("first.safetensors")});
    run second = trained((run){widest(), .save = shared_path("second.safetensors"), .late = true});
    trained((run){widest(), .save = middle, .steps = STEPS / 2});
    run resumed = trained((run){widest(), middle, shared_path("resumed.safetensors")});
    expect_losses(&second, &first, 0, 0);
    expect_losses(&resumed, &first, STEPS / 2, 0);
    ck_assert(resumed.losses[STEPS / 2 - 1] == 0);
    expect_same_file(first.save, second.save);
    expect_same_file(first.save, resumed.save);

    run regrouped = trained((run){{1, 2, 1, 4}, middle});
    run single = trained((run){alone, middle});
    expect_losses(&regrouped, &first, STEPS / 2, 1e-5);
    expect_losses(&single, &first, STEPS / 2, 1e-5);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_loss_is_the_same_in_every_layout);
    tcase_add_test(tests, a_second_run_and_a_resumed_one_have_the_same_bits);
}
