#include "formats/npy/npy.h"

#include "core/base/file.h"
#include "core/job/element.h"
#include "core/job/meta.h"
#include "tests/support/test.h"

static weir_error *read_made(uint8_t version, const char *dict, const void *body, size_t size,
                             weir_array *out) {
    uint8_t start[12] = {0x93, 'N', 'U', 'M', 'P', 'Y', version, 0, (uint8_t)strlen(dict)};
    weir_bytes parts[] = {
        {start, version == 1 ? 10 : 12}, {(const uint8_t *)dict, strlen(dict)}, {body, size}};
    const char *path = scratch_path("made by hand.npy");
    OK(weir_file_write(path, parts, 3));
    return weir_npy_read(test_arena(), path, out);
}

START_TEST(every_dtype_and_shape_comes_back) {
    const weir_meta shapes[] = {WEIR_SCALAR(0), WEIR_META(0, 5), WEIR_META(0, 2, 0, 3),
                                WEIR_META(0, 1, 2, 1, 2, 1, 2, 1, 3)};
    for (int32_t dtype = WEIR_F32; dtype <= WEIR_BOOL; dtype++)
        for (int32_t i = 0; i < WEIR_LENGTH(shapes); i++) {
            int64_t data[24];
            weir_array given = {.meta = shapes[i], .data = data}, read;
            given.meta.dtype = (weir_dtype)dtype;
            weir_fill_random(&given.meta, data, 7);
            OK(weir_npy_write(scratch_path("a.npy"), &given));
            OK(weir_npy_read(test_arena(), scratch_path("a.npy"), &read));
            REQUIRE(weir_same_shape(&read.meta, &given.meta));
            ck_assert_int_eq(read.meta.dtype, dtype == WEIR_BF16 ? WEIR_F32 : dtype);
            for (int64_t k = 0; k < weir_meta_elements(&given.meta); k++)
                REQUIRE(weir_load_real(read.meta.dtype, read.data, k) ==
                        weir_load_real(given.meta.dtype, data, k));
        }
}

START_TEST(the_header_is_laid_out_as_numpy_does) {
    weir_array array = {.meta = WEIR_META(WEIR_U8, 3), .data = "abc"};
    weir_bytes file;
    OK(weir_npy_write(scratch_path("a.npy"), &array));
    OK(weir_file_read(test_arena(), scratch_path("a.npy"), &file));
    ck_assert_uint_eq(file.size, 128 + 3);
    ck_assert_mem_eq(file.data, "\x93NUMPY\1\0\x76\0", 10);
    CONTAINS((const char *)file.data + 10,
             "{'descr': '|u1', 'fortran_order': False, 'shape': (3,), }  ");
    ck_assert_mem_eq(file.data + 126, " \nabc", 5);
}

START_TEST(every_version_and_spelling_is_read) {
    const char *const dicts[] = {
        "{'descr': '|u1', 'fortran_order': False, 'shape': (1, 2), }   \n",
        "{\"shape\":(1L,2L,),\"descr\":\"u1\",\"fortran_order\":False}",
    };
    for (uint8_t version = 1; version <= 3; version++)
        for (int32_t i = 0; i < WEIR_LENGTH(dicts); i++) {
            weir_array array;
            OK(read_made(version, dicts[i], "xy", 2, &array));
            ck_assert_str_eq(weir_meta_label(&array.meta).chars, "u8 [1,2]");
            ck_assert_mem_eq(array.data, "xy", 2);
        }
}

START_TEST(big_endian_fortran_order_becomes_native) {
    uint8_t body[24 * 4] = {0};
    for (size_t position = 0; position < 24; position++) {
        body[position * 4 + 2] = 1;
        body[position * 4 + 3] = (uint8_t)(position % 2 * 12 + position / 2 % 3 * 4 + position / 6);
    }
    weir_array array;
    OK(read_made(1, "{'descr': '>i4', 'fortran_order': True, 'shape': (2, 3, 4)}", body,
                 sizeof body, &array));
    for (int64_t i = 0; i < 24; i++)
        ck_assert_int_eq(weir_load_int(WEIR_I32, array.data, i), 256 + i);
}

static weir_error *read_with(const char *descr, const char *shape, size_t size) {
    const char *dict = weir_arena_printf(
        test_arena(), "{'descr': %s, 'fortran_order': False, 'shape': %s}", descr, shape);
    return read_made(1, dict, (uint8_t[16]){0}, size, &(weir_array){0});
}

START_TEST(a_refusal_names_the_cause) {
    FAILS(read_with("'<i2'", "(2,)", 4), WEIR_UNSUPPORTED, "by hand.npy: its dtype is `<i2`");
    FAILS(read_with("'|O'", "(2,)", 4), WEIR_UNSUPPORTED, "`|O`");
    FAILS(read_with("[('a', '<f4')]", "(1,)", 4), WEIR_UNSUPPORTED, "structured");
    FAILS(read_with("'<f4'", "(2,)", 7), WEIR_BAD_FILE, "f32 [2], which is 8 bytes, but 7 follow");
    FAILS(read_with("'<f4'", "(2,)", 9), WEIR_BAD_FILE, "but 9 follow");
    FAILS(read_with("'<f4'", "(-2,)", 8), WEIR_BAD_FILE, "expected an extent");
    FAILS(read_with("'<f4'", "(99999999999999999999,)", 8), WEIR_BAD_FILE, "64 bits");
    FAILS(read_with("'<f4'", "(4294967296, 4294967296)", 0), WEIR_LIMIT, "");
    FAILS(read_with("'<f4'", "(1,1,1,1,1,1,1,1,1)", 4), WEIR_LIMIT, "8 axes");
    FAILS(read_made(1, "{'descr': '<f4'}", "", 0, &(weir_array){0}), WEIR_BAD_FILE, "lacks");
    FAILS(read_made(4, "{}", "", 0, &(weir_array){0}), WEIR_UNSUPPORTED, "version 4.0");
}

START_TEST(a_file_cut_off_anywhere_is_refused) {
    weir_array array = {.meta = WEIR_META(WEIR_U8, 3), .data = "abc"};
    const char *path = scratch_path("a.npy");
    weir_bytes file;
    OK(weir_npy_write(path, &array));
    OK(weir_file_read(test_arena(), path, &file));
    while (file.size-- > 0) {
        OK(weir_file_write(path, &file, 1));
        FAILS(weir_npy_read(test_arena(), path, &array), WEIR_BAD_FILE, "a.npy");
    }
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_dtype_and_shape_comes_back);
    tcase_add_test(tests, the_header_is_laid_out_as_numpy_does);
    tcase_add_test(tests, every_version_and_spelling_is_read);
    tcase_add_test(tests, big_endian_fortran_order_becomes_native);
    tcase_add_test(tests, a_refusal_names_the_cause);
    tcase_add_test(tests, a_file_cut_off_anywhere_is_refused);
}
