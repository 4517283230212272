// However tensors lie over the ranks, the result is that of one rank.
#include <math.h>
#include <stdlib.h>

#include "tests/api/random_graph.h"

#define STEPS 4

static void compare_random_graph(weir_context *context, uint64_t seed, weir_dtype dtype) {
    random_graph local, global;
    weir_tensor *expected[STEPS][RANDOM_OUTPUTS] = {0}, *actual[STEPS][RANDOM_OUTPUTS] = {0};
    build_random_graph(context, seed, dtype, false, &local);
    build_random_graph(context, seed, dtype, true, &global);
    OK(weir_graph_compile(local.graph, &(weir_graph_options){.no_fusion = true}));
    OK(weir_graph_compile(global.graph, NULL));
    // All the steps are queued before any is read, so that they overlap.
    for (uint64_t step = 0; step < STEPS; step++)
        OK(call_random_graph(&global, step, actual[step]));
    for (uint64_t step = 0; step < STEPS; step++)
        OK(call_random_graph(&local, step, expected[step]));
    for (int32_t step = 0; step < STEPS; step++)
        for (int32_t i = 0; i < RANDOM_OUTPUTS; i++)
            expect_same_values(actual[step][i], expected[step][i],
                               weir_label_printf("seed %d on %d ranks, step %d, output %d",
                                                 (int)seed, weir_context_rank_count(context), step,
                                                 i)
                                   .chars);
    weir_graph_destroy(local.graph);
    weir_graph_destroy(global.graph);
}

typedef struct {
    uint64_t first_seed, count;
    weir_dtype dtype;
    bool late;
} batch;

static weir_error *compare_random_graphs(weir_context *context, void *data) {
    const batch *seeds = data;
    if (seeds->late)
        use_late_device(context, (late_params){.seed = seeds->first_seed});
    for (uint64_t i = 0; i < seeds->count; i++)
        compare_random_graph(context, seeds->first_seed + i, seeds->dtype);
    return NULL;
}

START_TEST(random_graphs_give_the_one_rank_result) {
    OK(launch(_i, compare_random_graphs, &(batch){(uint64_t)_i * 1000, 40, WEIR_F64}));
}

START_TEST(so_they_do_on_an_asynchronous_device) {
    OK(launch(_i, compare_random_graphs, &(batch){(uint64_t)_i * 1000 + 100, 15, WEIR_F64, true}));
}

// WEIR_TEST_DEVICES=cuda takes the GPU instead.
START_TEST(so_they_do_with_fusion_and_layouts) {
    const char *device = getenv("WEIR_TEST_DEVICES");
    weir_error *error = weir_launch(
        &(weir_context_params){device ? device : "cpu", .threads = 1, .ranks = ranks_for(_i)},
        compare_random_graphs, &(batch){(uint64_t)_i * 1000 + 200, 25, WEIR_F32});
    if (!device && strstr(weir_error_message(error), "no cpu module")) {
        report_skipped("%s", weir_error_message(error));
        weir_error_free(error);
        return;
    }
    OK(error);
}

#define MOST_DISTRIBUTIONS 64

static int32_t list_distributions(int32_t ranks, weir_distribution *out) {
    static const int32_t numbers[] = {0, 1, 2, 3};
    const weir_spread spreads[] = {B, P, S(0), S(1)};
    int32_t count = 0;
    for (int32_t i = 0; i < WEIR_LENGTH(spreads); i++) {
        out[count++] = (weir_distribution){.sbp = {{spreads[i]}}};
        out[count++] = (weir_distribution){numbers, ranks - 1, .sbp = {{spreads[i]}}};
        out[count++] =
            (weir_distribution){numbers + ranks / 2, ranks - ranks / 2, .sbp = {{spreads[i]}}};
        for (int32_t k = 0; ranks == 4 && k < WEIR_LENGTH(spreads); k++)
            out[count++] = (weir_distribution){.mesh = {2, 2}, .sbp = {{spreads[i], spreads[k]}}};
    }
    out[count++] = (weir_distribution){numbers + 1, 1};
    return count;
}

// Each rank's own piece is compared too, since a gather reads only one of several copies.
static void expect_own_piece(weir_tensor *actual, weir_tensor *whole) {
    weir_region piece = {0}, all = weir_whole(&whole->meta);
    double values[7 * 9], expected[7 * 9], got[7 * 9];
    if (weir_sbp_has(actual->sbp, P) || !weir_tensor_piece(actual, &piece.meta, piece.start))
        return;
    OK(weir_tensor_read(whole, values, sizeof values));
    OK(weir_tensor_read(actual, got, weir_meta_bytes(&piece.meta)));
    weir_region_move(expected, &piece, values, &all, &piece, false);
    for (int64_t i = 0; i < weir_meta_elements(&piece.meta); i++)
        REQUIRE(fabs(got[i] - expected[i]) < 1e-12);
}

static weir_error *box_every_pair(weir_context *context, void *data) {
    (void)data;
    weir_distribution all[MOST_DISTRIBUTIONS];
    int32_t count = list_distributions(weir_context_rank_count(context), all);
    weir_meta meta = WEIR_META(WEIR_F64, 7, 9);
    weir_tensor *expected = random_tensor(context, meta, NULL, 1, false);
    for (int32_t from = 0; from < count; from++) {
        weir_graph *graph = NULL;
        weir_tensor *input = random_tensor(context, meta, &all[from], 1, false), *x = NULL,
                    *y = NULL;
        weir_tensor *outputs[MOST_DISTRIBUTIONS] = {0};
        OK(weir_graph_create(context, "boxing", &graph));
        OK(weir_graph_input(graph, "x", input, &x));
        for (int32_t to = 0; to < count; to++) {
            OK(weir_to_global(graph, x, &all[to], &y));
            OK(weir_graph_output(graph, weir_label_printf("y%d", to).chars, y));
        }
        OK(weir_graph_compile(graph, NULL));
        OK(weir_graph_call(graph, &input, 1, outputs, count));
        for (int32_t to = 0; to < count; to++) {
            REQUIRE(weir_same_sbp(weir_tensor_sbp(outputs[to]), all[to].sbp));
            expect_same_values(outputs[to], expected,
                               weir_label_printf("from %d to %d", from, to).chars);
            expect_own_piece(outputs[to], expected);
        }
        weir_graph_destroy(graph);
    }
    return NULL;
}

START_TEST(every_layout_boxes_into_every_other) {
    OK(launch(_i, box_every_pair, NULL));
}

void add_tests(TCase *tests) {
    // Under a launcher the number of ranks is fixed, so one round of each is enough.
    int first = ranks_for(1), least = ranks_for(2), end = ranks_for(MOST_TEST_RANKS) + 1;
    tcase_add_loop_test(tests, random_graphs_give_the_one_rank_result, first, end);
    tcase_add_loop_test(tests, so_they_do_on_an_asynchronous_device, first, end);
    tcase_add_loop_test(tests, so_they_do_with_fusion_and_layouts, first, end);
    tcase_add_loop_test(tests, every_layout_boxes_into_every_other, least, end);
}
