#include <unistd.h>

#include "core/base/file.h"
#include "core/base/finding.h"
#include "core/base/map.h"
#include "core/base/module.h"
#include "core/base/text.h"
#include "tests/support/test.h"

static weir_error *push_interleaved(weir_ids *even, weir_ids *odd) {
    for (weir_id i = 0; i < 20000; i++)
        WEIR_PUSH(test_arena(), *(i % 2 ? odd : even), i);
    return NULL;
}

START_TEST(vectors_keep_their_items_as_they_grow) {
    weir_ids even = {0}, odd = {0};
    OK(push_interleaved(&even, &odd));
    REQUIRE(even.at && odd.at);
    for (int32_t i = 0; i < 10000; i++)
        REQUIRE(even.at[i] == 2 * i && odd.at[i] == 2 * i + 1);
    REQUIRE(weir_arena_alloc(test_arena(), SIZE_MAX / 2, 4) == NULL);
}

START_TEST(a_map_finds_what_was_put) {
    weir_map map = {0};
    ck_assert_int_eq(weir_map_get(&map, "a"), WEIR_NONE);
    for (weir_id i = 0; i < 1000; i++)
        OK(weir_map_put(test_arena(), &map, weir_arena_printf(test_arena(), "k%d", i), i));
    OK(weir_map_put(test_arena(), &map, "k7", 70));
    ck_assert_int_eq(weir_map_get(&map, "k999"), 999);
    ck_assert_int_eq(weir_map_get(&map, "k7"), 70);
    ck_assert_int_eq(weir_map_get(&map, "k1000"), WEIR_NONE);
    ck_assert_int_eq(map.count, 1000);
}

START_TEST(an_error_gathers_context_and_keeps_its_first_source) {
    weir_error *error = weir_wrap(weir_fail(WEIR_INVALID, "bad %d", 3), "op %s", "add");
    error = weir_error_at(weir_error_at(error, (weir_source){"a.c", 7}), (weir_source){"b.c", 9});
    weir_error *copy = weir_error_copy(error);
    weir_error_free(error);
    ck_assert_str_eq(weir_error_message(copy), "a.c:7: op add: bad 3");
    ck_assert_int_eq(weir_error_source(copy).line, 7);
    weir_error_free(copy);
    FAILS(weir_wrap(weir_out_of_memory(), "more"), WEIR_NO_MEMORY, "out of memory");
}

START_TEST(an_error_owns_its_finding) {
    char summary[] = "It drifted.";
    weir_finding finding = WEIR_BLANK_FINDING("input-meta-drift");
    finding.summary = summary;
    weir_error *error = weir_fail_finding(&finding);
    summary[0] = '?';
    ck_assert_str_eq(weir_finding_summary(weir_error_finding(error)), "It drifted.");
    FAILS(weir_error_as(error, WEIR_IO), WEIR_FINDING, "It drifted.");
}

static const char *ranks_text(const int32_t *ranks, int32_t count) {
    weir_text text = {0};
    weir_text_ranks(&text, ranks, count);
    return weir_text_finish(&text, test_arena());
}

START_TEST(numbers_read_well) {
    ck_assert_str_eq(ranks_text((int32_t[]){3}, 1), "rank 3");
    ck_assert_str_eq(ranks_text((int32_t[]){0, 1}, 2), "ranks 0 and 1");
    ck_assert_str_eq(ranks_text((int32_t[]){0, 1, 2, 7, 9}, 5), "ranks 0-2, 7 and 9");
    weir_label bytes = weir_bytes_label(1536), time = weir_duration_label(12340000);
    ck_assert_str_eq(bytes.chars, "1.50 KiB");
    ck_assert_str_eq(time.chars, "12.3 ms");
}

START_TEST(a_file_is_replaced_through_a_link) {
    OK(weir_make_folder(scratch_path("a/b")));
    const char *path = scratch_path("a/b/file"), *link = scratch_path("link");
    weir_bytes parts[] = {{(const uint8_t *)"one ", 4}, {(const uint8_t *)"two", 3}}, read;
    OK(weir_file_write(path, parts, 1));
    REQUIRE(symlink(path, link) == 0);
    OK(weir_file_write(link, parts, 2));
    OK(weir_file_read(test_arena(), path, &read));
    ck_assert_str_eq((const char *)read.data, "one two");
    FAILS(weir_file_read(test_arena(), scratch_path("a"), &read), WEIR_IO, "a folder");
    FAILS(weir_file_write(scratch_path("none/file"), parts, 1), WEIR_IO, "No such file");
    FAILS(weir_file_write("/dev/full", parts, 1), WEIR_IO, "No space");
}

START_TEST(paths_come_apart) {
    ck_assert_str_eq(weir_path_with_extension(test_arena(), "a.b/c.pb", ".x"), "a.b/c.x");
    ck_assert_str_eq(weir_path_with_extension(test_arena(), "a.b/.c", ".x"), "a.b/.c.x");
    ck_assert_str_eq(weir_path_folder(test_arena(), "/a"), "/");
    ck_assert_str_eq(weir_path_folder(test_arena(), "a"), ".");
}

START_TEST(a_missing_module_is_named) {
    const void *symbol = NULL;
    FAILS(weir_module_load("absent", "kernels", "x", &symbol), WEIR_UNSUPPORTED, "weir-absent.so");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, vectors_keep_their_items_as_they_grow);
    tcase_add_test(tests, a_map_finds_what_was_put);
    tcase_add_test(tests, an_error_gathers_context_and_keeps_its_first_source);
    tcase_add_test(tests, an_error_owns_its_finding);
    tcase_add_test(tests, numbers_read_well);
    tcase_add_test(tests, a_file_is_replaced_through_a_link);
    tcase_add_test(tests, paths_come_apart);
    tcase_add_test(tests, a_missing_module_is_named);
}
