// Stats against a plain loop, in every layout, and what a trace shows of them.
#include <sqlite3.h>

#include "core/base/hash.h"
#include "core/job/element.h"
#include "kernels/devices.h"
#include "tests/values/fixture.h"

static void *random_values(const weir_meta *meta, weir_random *random) {
    static const double odd[] = {0, NAN, INFINITY, -INFINITY};
    void *data = weir_arena_alloc(test_arena(), 1, weir_meta_bytes(meta));
    REQUIRE(data);
    weir_fill_random(meta, data, weir_random_next(random));
    for (int32_t i = weir_random_below(random, 6); i > 0 && weir_dtype_is_float(meta->dtype); i--)
        weir_store_real(meta->dtype, data,
                        weir_random_below(random, (int32_t)weir_meta_elements(meta)),
                        odd[weir_random_below(random, 4)]);
    return data;
}

static weir_stats by_plain_loop(const weir_meta *meta, const void *data) {
    weir_stats stats = WEIR_EMPTY_STATS;
    for (; stats.elements < weir_meta_elements(meta); stats.elements++) {
        double x = weir_load_real(meta->dtype, data, stats.elements);
        stats.zeros += x == 0;
        if (isnan(x))
            stats.nans++;
        else if (isinf(x))
            ++*(x > 0 ? &stats.positive_infinities : &stats.negative_infinities);
        else
            stats = (weir_stats){fmin(stats.min, x),
                                 fmax(stats.max, x),
                                 stats.sum + x,
                                 stats.elements,
                                 stats.zeros,
                                 stats.nans,
                                 stats.positive_infinities,
                                 stats.negative_infinities};
    }
    return stats;
}

static void expect_stats(weir_stats actual, weir_stats expected) {
    ck_assert_double_eq_tol(actual.sum, expected.sum, 1e-5 * (double)expected.elements);
    actual.sum = expected.sum;
    ck_assert_mem_eq(&actual, &expected, sizeof actual);
}

static const void *laid_out(const weir_meta *meta, weir_layout layout, const char *plain) {
    size_t bytes = weir_meta_bytes(meta), size = weir_dtype_size(meta->dtype);
    char *data = weir_arena_alloc(test_arena(), 1, bytes);
    REQUIRE(data);
    for (int64_t i = 0; i < weir_meta_elements(meta); i++)
        memcpy(data + (size_t)weir_layout_position(layout, meta, i) * size,
               plain + (size_t)i * size, size);
    return data;
}

START_TEST(stats_are_the_same_in_every_layout) {
    static const int64_t channels[] = {1, 3, 8, 16, 21, 48, 2100};
    weir_random random = {(uint64_t)_i};
    weir_meta meta = {_i % 2 ? WEIR_F32 : (weir_dtype)(WEIR_F32 + _i / 2 % 8),
                      4,
                      {1 + weir_random_below(&random, 3), channels[_i % 7]}};
    for (int32_t axis = 2; axis < 4; axis++)
        meta.dims[axis] = 1 + weir_random_below(&random, meta.dims[1] > 100 ? 3 : 40);
    const void *plain = random_values(&meta, &random);
    weir_stats expected = by_plain_loop(&meta, plain);
    expected.checksum = weir_stats_of(&meta, WEIR_LAYOUT_PLAIN, plain).checksum;
    for (weir_layout layout = 0; layout < WEIR_LAYOUT_COUNT; layout++)
        expect_stats(weir_stats_of(&meta, layout, laid_out(&meta, layout, plain)), expected);
}
END_TEST

// Traces store it, so it may not change. The number was worked out from the definition in
// docs/values.md.
START_TEST(the_checksum_is_as_documented) {
    ck_assert_uint_eq(
        weir_stats_of(&WEIR_META(WEIR_F32, 4), WEIR_LAYOUT_PLAIN, (float[]){1, -2.5F, 0.1F, 4})
            .checksum,
        0xDDB01694EF67F813U);
}
END_TEST

START_TEST(the_checksum_sees_a_bit_a_swap_and_two_signs) {
    weir_meta meta = WEIR_META(_i ? WEIR_F64 : WEIR_F32, 3000);
    weir_random random = {5};
    size_t size = weir_dtype_size(meta.dtype);
    uint8_t *data = weir_arena_alloc(test_arena(), 3000, size);
    REQUIRE(data);
    weir_fill_random(&meta, data, 1);
    for (int32_t trial = 0; trial < 300; trial++) {
        uint64_t before = weir_stats_of(&meta, WEIR_LAYOUT_PLAIN, data).checksum;
        int32_t a = weir_random_below(&random, 1500), b = 1500 + weir_random_below(&random, 1500);
        double x = weir_load_real(meta.dtype, data, a), y = weir_load_real(meta.dtype, data, b);
        if (trial % 3 == 0) {
            data[(size_t)a * size + (size_t)trial / 3 % size] ^= (uint8_t)(1 << trial % 8);
        } else {
            weir_store_real(meta.dtype, data, a, trial % 3 == 1 ? y : -x);
            weir_store_real(meta.dtype, data, b, trial % 3 == 1 ? x : -y);
        }
        ck_assert_uint_ne(weir_stats_of(&meta, WEIR_LAYOUT_PLAIN, data).checksum, before);
    }
}
END_TEST

START_TEST(the_cpu_backend_measures_alike_with_several_threads) {
    weir_device *device = NULL;
    weir_queue *queue = NULL;
    weir_error *absent = weir_device_open("cpu", &(weir_device_params){3}, &device);
    if (absent) {
        report_skipped("%s", weir_error_message(absent));
        weir_error_free(absent);
        return;
    }
    weir_meta meta = WEIR_META(WEIR_F32, 3, 40, 50, 50);
    const void *plain = random_values(&meta, &(weir_random){3});
    weir_stats stats;
    OK(device->backend->open_queue(device, &queue));
    OK(device->backend->measure(queue, &meta, WEIR_LAYOUT_CHANNELS_LAST,
                                laid_out(&meta, WEIR_LAYOUT_CHANNELS_LAST, plain), &stats));
    expect_stats(stats, weir_stats_of(&meta, WEIR_LAYOUT_PLAIN, plain));
    device->backend->close_queue(queue);
    device->backend->close(device);
}
END_TEST

// On a device whose memory the host cannot read, and whose work is done late.
static weir_error *halve(weir_context *context, void *data) {
    (void)data;
    weir_graph *graph = NULL;
    weir_tensor *x = NULL, *output = NULL;
    use_late_device(context, (late_params){1});
    weir_tensor *input =
        tensor_of(context, WEIR_META(WEIR_F32, 5), NULL, (float[]){2, -6, 0, 16, -INFINITY});
    OK(weir_graph_create(context, "halve", &graph));
    OK(weir_graph_input(graph, "x", input, &x));
    OK(weir_scale(graph, x, 0.5, &x));
    OK(weir_graph_output(graph, "y", x));
    OK(weir_graph_compile(graph, NULL));
    for (int32_t step = 0; step < 3; step++)
        OK(weir_graph_call(graph, &input, 1, &output, 1));
    return NULL;
}

START_TEST(stats_are_in_a_public_table) {
    const char *path = scratch_path("halve.weir");
    sqlite3 *db = NULL;
    sqlite3_stmt *query = NULL;
    OK(weir_launch(&(weir_context_params){"reference", path, .record = "stats"}, halve, NULL));
    REQUIRE(sqlite3_open(path, &db) == SQLITE_OK);
    REQUIRE(sqlite3_prepare_v2(db,
                               "SELECT group_concat(printf('%s %d %g %g %g %d %d', job, step, min, "
                               "max, mean, non_finite, zeros), '; ')"
                               " FROM tensor_stats WHERE tensor = 'scale' AND step > 0",
                               -1, &query, NULL) == SQLITE_OK &&
            sqlite3_step(query) == SQLITE_ROW);
    ck_assert_str_eq((const char *)sqlite3_column_text(query, 0),
                     "halve 1 -3 8 1.5 1 1; halve 2 -3 8 1.5 1 1");
    sqlite3_finalize(query);
    sqlite3_close(db);
}
END_TEST

START_TEST(wrong_settings_are_refused) {
    FAILS(weir_launch(&(weir_context_params){"reference", .record = "stats"}, halve, NULL),
          WEIR_INVALID, "needs a trace");
    FAILS(weir_launch(&(weir_context_params){"reference", scratch_path("t"), .record = "all"},
                      halve, NULL),
          WEIR_INVALID, "not \"all\"");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, stats_are_the_same_in_every_layout, 0, 56);
    tcase_add_test(tests, the_checksum_is_as_documented);
    tcase_add_loop_test(tests, the_checksum_sees_a_bit_a_swap_and_two_signs, 0, 2);
    tcase_add_test(tests, the_cpu_backend_measures_alike_with_several_threads);
    tcase_add_test(tests, stats_are_in_a_public_table);
    tcase_add_test(tests, wrong_settings_are_refused);
}
