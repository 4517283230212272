#include "formats/safetensors/safetensors.h"

#include "core/base/file.h"
#include "core/job/element.h"
#include "core/job/meta.h"
#include "tests/support/test.h"

static weir_error *read_made(const char *header, size_t size, weir_arrays *out) {
    uint64_t length = strlen(header);
    weir_bytes parts[] = {{(const uint8_t *)&length, 8},
                          {(const uint8_t *)header, length},
                          {(const uint8_t *)"abcdefgh", size}};
    OK(weir_file_write(scratch_path("made.safetensors"), parts, 3));
    return weir_safetensors_read(test_arena(), scratch_path("made.safetensors"), out);
}

START_TEST(tensors_come_back_aligned) {
    weir_array given[] = {
        {"flags", WEIR_META(WEIR_BOOL, 3)},         {"a/\"b\"\\\n", WEIR_META(WEIR_F16, 3)},
        {"größe", WEIR_SCALAR(WEIR_F64)},           {"empty", WEIR_META(WEIR_F32, 0, 2)},
        {"conv.weight", WEIR_META(WEIR_F32, 1, 3)}, {"steps", WEIR_META(WEIR_I64, 2)},
    };
    int64_t data[WEIR_LENGTH(given)][3];
    for (int32_t i = 0; i < WEIR_LENGTH(given); i++) {
        weir_fill_random(&given[i].meta, data[i], (uint64_t)i);
        given[i].data = data[i];
    }
    const char *path = scratch_path("w.safetensors");
    weir_arrays read;
    OK(weir_safetensors_write(path, &(weir_arrays){given, WEIR_LENGTH(given)}));
    OK(weir_safetensors_read(test_arena(), path, &read));
    int32_t matched = 0;
    WEIR_EACH (const weir_array, array, read)
        for (int32_t i = 0; i < WEIR_LENGTH(given); i++)
            if (strcmp(array->name, given[i].name) == 0) {
                REQUIRE(weir_same_meta(&array->meta, &given[i].meta));
                REQUIRE(memcmp(array->data, data[i], weir_meta_bytes(&array->meta)) == 0);
                REQUIRE((uintptr_t)array->data % weir_dtype_size(array->meta.dtype) == 0);
                matched++;
            }
    REQUIRE(matched == WEIR_LENGTH(given) && read.count == matched);

    OK(weir_safetensors_write(path, &(weir_arrays){0}));
    OK(weir_safetensors_read(test_arena(), path, &read));
    ck_assert_int_eq(read.count, 0);
}

START_TEST(metadata_and_any_order_are_accepted) {
    weir_arrays read;
    OK(read_made("{\"__metadata__\": {\"format\": \"pt\", \"note\": \"größer\"},"
                 " \"b\": {\"dtype\": \"U8\", \"shape\": [2], \"data_offsets\": [1, 3]},"
                 " \"a\": {\"data_offsets\": [0, 1], \"dtype\": \"U8\", \"shape\": []}}  ",
                 3, &read));
    REQUIRE(read.count == 2 && strcmp(read.at[0].name, "b") == 0);
    ck_assert_mem_eq(read.at[0].data, "bc", 2);
}

static weir_error *read_second(const char *dtype, const char *shape, const char *offsets,
                               size_t size) {
    const char *header =
        weir_arena_printf(test_arena(),
                          "{\"a\": {\"dtype\": \"U8\", \"shape\": [2], \"data_offsets\": [0, 2]},"
                          " \"b\": {\"dtype\": \"%s\", \"shape\": %s, \"data_offsets\": %s}}",
                          dtype, shape, offsets);
    return read_made(header, size, &(weir_arrays){0});
}

START_TEST(a_header_must_agree_with_the_file) {
    OK(read_second("F32", "[1]", "[2, 6]", 6));
    FAILS(read_second("F32", "[1]", "[2, 6]", 5), WEIR_BAD_FILE, "`b`: it ends at byte 6");
    FAILS(read_second("F32", "[1]", "[2, 6]", 8), WEIR_BAD_FILE, "2 bytes follow");
    FAILS(read_second("F32", "[1]", "[1, 5]", 5), WEIR_BAD_FILE, "`b` overlaps");
    FAILS(read_second("F32", "[1]", "[3, 7]", 7), WEIR_BAD_FILE, "`b` follows a gap");
    FAILS(read_second("F32", "[2]", "[2, 6]", 6), WEIR_BAD_FILE, "the 8 bytes of f32 [2]");
    FAILS(read_second("F32", "[1]", "[-2, 2]", 6), WEIR_BAD_FILE, "not a size");
    FAILS(read_second("F32", "[1.5]", "[2, 6]", 6), WEIR_BAD_FILE, "not a size");
    FAILS(read_second("F32", "null", "[2, 6]", 6), WEIR_BAD_FILE, "no shape");
    FAILS(read_second("F32", "[1,1,1,1,1,1,1,1,1]", "[2, 6]", 6), WEIR_LIMIT, "limit is 8");
    FAILS(read_second("F32", "[4294967296, 4294967296]", "[2, 2]", 2), WEIR_LIMIT, "`b`");
    FAILS(read_second("I8", "[4]", "[2, 6]", 6), WEIR_UNSUPPORTED, "no dtype I8");
    FAILS(read_made("{\"a\": 3}", 0, &(weir_arrays){0}), WEIR_BAD_FILE, "no dtype");
    FAILS(read_made("{\"a\": ", 0, &(weir_arrays){0}), WEIR_BAD_FILE, "not valid JSON");
    FAILS(read_made("hello", 0, &(weir_arrays){0}), WEIR_BAD_FILE, "not a safetensors file");
}

START_TEST(a_refused_write_keeps_the_old_file) {
    const char *path = scratch_path("w.safetensors");
    weir_array twins[] = {{"w", WEIR_SCALAR(WEIR_U8), "a"}, {"w", WEIR_SCALAR(WEIR_U8), "b"}};
    OK(weir_safetensors_write(path, &(weir_arrays){twins, 1}));
    FAILS(weir_safetensors_write(path, &(weir_arrays){twins, 2}), WEIR_INVALID, "`w` is taken");
    weir_arrays read;
    OK(weir_safetensors_read(test_arena(), path, &read));
    REQUIRE(read.count == 1 && *(const char *)read.at[0].data == 'a');
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, tensors_come_back_aligned);
    tcase_add_test(tests, metadata_and_any_order_are_accepted);
    tcase_add_test(tests, a_header_must_agree_with_the_file);
    tcase_add_test(tests, a_refused_write_keeps_the_old_file);
}
