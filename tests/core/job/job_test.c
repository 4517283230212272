#include <math.h>

#include "core/job/element.h"
#include "core/job/piece.h"
#include "tests/core/jobs.h"

static uint16_t half_of(weir_dtype dtype, double value) {
    uint16_t bits = 0;
    weir_store_real(dtype, &bits, 0, value);
    return bits;
}

START_TEST(halves_round_to_nearest_even) {
    for (uint32_t bits = 0; bits <= UINT16_MAX; bits++)
        for (weir_dtype dtype = WEIR_F16; dtype <= WEIR_BF16; dtype++) {
            double value = weir_load_real(dtype, &(uint16_t){(uint16_t)bits}, 0);
            REQUIRE(isnan(value) || half_of(dtype, value) == bits);
        }
    ck_assert_uint_eq(half_of(WEIR_F16, 1), 0x3c00);
    ck_assert_uint_eq(half_of(WEIR_F16, 2049), 0x6800);
    ck_assert_uint_eq(half_of(WEIR_F16, 2051), 0x6802);
    ck_assert_uint_eq(half_of(WEIR_F16, 65519), 0x7bff);
    ck_assert_uint_eq(half_of(WEIR_F16, 65520), 0x7c00);
    ck_assert_uint_eq(half_of(WEIR_F16, 0x1p-25), 0);
    ck_assert_uint_eq(half_of(WEIR_F16, -0x1.8p-25), 0x8001);
    ck_assert_uint_eq(half_of(WEIR_BF16, 3.14159), 0x4049);
    REQUIRE(isnan(weir_load_real(WEIR_BF16, &(uint16_t){half_of(WEIR_BF16, NAN)}, 0)));
}

START_TEST(integers_stay_exact_and_reals_truncate) {
    int64_t wide = 0;
    weir_store_int(WEIR_I64, &wide, 0, INT64_MAX - 1);
    ck_assert_int_eq(weir_load_int(WEIR_I64, &wide, 0), INT64_MAX - 1);
    const double reals[] = {-2.9, NAN, 1e300};
    const int64_t integers[] = {-2, 0, INT64_MAX};
    for (int32_t i = 0; i < WEIR_LENGTH(reals); i++)
        ck_assert_int_eq(weir_load_int(WEIR_F64, reals, i), integers[i]);
}

START_TEST(uneven_splits_give_the_first_pieces_more) {
    weir_meta meta = WEIR_META(WEIR_F32, 10, 3);
    weir_placement line = {.mesh_ndim = 1, .mesh = {4}}, square = {.mesh_ndim = 2, .mesh = {2, 2}};
    const int64_t in_line[][2] = {{0, 3}, {3, 3}, {6, 2}, {8, 2}},
                  nested[][2] = {{0, 3}, {3, 2}, {5, 3}, {8, 2}};
    for (int32_t i = 0; i < 4; i++) {
        weir_region a = weir_piece(&meta, &line, WEIR_SBP(S(0)), i);
        weir_region b = weir_piece(&meta, &square, WEIR_SBP(S(0), S(0)), i);
        REQUIRE(a.start[0] == in_line[i][0] && a.meta.dims[0] == in_line[i][1] &&
                a.meta.dims[1] == 3);
        REQUIRE(b.start[0] == nested[i][0] && b.meta.dims[0] == nested[i][1]);
    }
    REQUIRE(!weir_sbp_fits(&meta, &line, WEIR_SBP(S(1))) &&
            weir_sbp_fits(&meta, &square, WEIR_SBP(P, S(1))));
}

START_TEST(placements_and_sbps_have_labels) {
    weir_placement placement = {"cpu", false, {(weir_id[]){0, 1, 2, 5}, 4}, 2, {2, 2}};
    weir_label where = weir_placement_label(&placement), how = weir_sbp_label(WEIR_SBP(S(3), P), 2);
    ck_assert_str_eq(where.chars, "cpu:0-2,5 as 2x2");
    ck_assert_str_eq(how.chars, "S(3),P");
    weir_sbp sbp;
    OK(weir_sbp_parse("S(3), P", &sbp));
    REQUIRE(weir_same_sbp(sbp, WEIR_SBP(S(3), P)));
    const char *wrong[] = {"", "S(8)", "S(0", "B,", "BP", "B,B,B,B,B"};
    for (int32_t i = 0; i < WEIR_LENGTH(wrong); i++)
        FAILS(weir_sbp_parse(wrong[i], &sbp), WEIR_INVALID, "is not an SBP");
}

START_TEST(the_cheapest_signature_is_chosen) {
    const struct {
        weir_spread left, right, takes_left, takes_right, gives;
    } cases[] = {
        {S(0), B, S(0), B, S(0)},    {B, S(1), B, S(1), S(1)},
        {S(1), S(0), S(1), S(0), P}, {B, B, B, B, B},
        {S(1), B, S(1), S(0), P},    // slicing a copy moves nothing
        {S(0), S(0), S(0), B, S(0)}, // the small one is gathered
    };
    weir_job *job = new_job();
    weir_id four = ranks_from(job, 0, 4, 0);
    for (int32_t i = 0; i < WEIR_LENGTH(cases); i++) {
        weir_id a =
            add_source(job, "input", WEIR_META(WEIR_F32, 1024, 16), four, WEIR_SBP(cases[i].left));
        weir_id b =
            add_source(job, "input", WEIR_META(WEIR_F32, 16, 8), four, WEIR_SBP(cases[i].right));
        weir_id product = add_op(job, "matmul", a, b);
        const weir_sbp *takes = job->nodes.at[job->nodes.count - 1].input_sbps;
        ck_assert_msg(takes[0].along[0] == cases[i].takes_left &&
                          takes[1].along[0] == cases[i].takes_right &&
                          job->values.at[product].sbp.along[0] == cases[i].gives,
                      "case %d", i);
    }
    weir_job_destroy(job);
}

START_TEST(a_reshape_keeps_a_split_only_on_a_boundary) {
    weir_job *job = new_job();
    weir_id x = add_source(job, "input", WEIR_META(WEIR_F32, 1, 12), ranks_from(job, 0, 2, 0),
                           WEIR_SBP(S(1)));
    for (int64_t rows = 3; rows <= 4; rows++) {
        OK(weir_job_add(job,
                        &(weir_node_request){"reshape", .inputs = &x, .input_count = 1,
                                             .attrs = WEIR_ATTRS(WEIR_INTS("shape", 1, rows, -1))},
                        NULL));
        ck_assert_int_eq(job->values.at[job->values.count - 1].sbp.along[0], rows == 4 ? S(1) : B);
    }
    weir_job_destroy(job);
}

START_TEST(an_unknown_op_is_kept_and_refused_by_name) {
    weir_job *job = new_job();
    weir_id x = add_source(job, "input", WEIR_META(WEIR_F32, 4), WEIR_SELF, WEIR_SBP(B));
    OK(weir_job_check_runnable(job));
    for (int32_t i = 0; i < 2; i++)
        OK(weir_job_add(
            job, &(weir_node_request){"Einsum", .inputs = &x, .input_count = 1, .output_count = 1},
            NULL));
    weir_id after = add_op(job, "relu", job->values.count - 1, WEIR_NONE);
    REQUIRE(!weir_meta_known(&job->values.at[after].meta));
    FAILS(weir_job_check_runnable(job), WEIR_UNSUPPORTED, "Einsum (`Einsum` and 1 more)");
    weir_job_destroy(job);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, halves_round_to_nearest_even);
    tcase_add_test(tests, integers_stay_exact_and_reals_truncate);
    tcase_add_test(tests, uneven_splits_give_the_first_pieces_more);
    tcase_add_test(tests, placements_and_sbps_have_labels);
    tcase_add_test(tests, the_cheapest_signature_is_chosen);
    tcase_add_test(tests, a_reshape_keeps_a_split_only_on_a_boundary);
    tcase_add_test(tests, an_unknown_op_is_kept_and_refused_by_name);
}
