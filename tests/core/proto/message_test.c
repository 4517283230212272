#include <locale.h>
#include <math.h>

#include "core/base/hash.h"
#include "core/base/limits.h"
#include "core/proto/message.h"
#include "tests/core/proto/sample.pb-c.h"
#include "tests/support/test.h"

static const weir_read_params strict = {0}, lenient = {.skip_unknown = true};

static weir_error *parse(const char *text, const weir_read_params *params, Sample **out) {
    ProtobufCMessage *message = NULL;
    weir_bytes bytes = {(const uint8_t *)text, strlen(text)};
    WEIR_TRY(weir_message_parse(test_arena(), &sample__descriptor, bytes, params, &message));
    *out = (Sample *)message;
    return NULL;
}

static weir_error *try_parse(const char *text, const weir_read_params *params) {
    return parse(text, params, &(Sample *){NULL});
}

static weir_error *try_unpack(weir_bytes bytes, const weir_read_params *params) {
    return weir_message_unpack(test_arena(), &sample__descriptor, bytes, params,
                               &(ProtobufCMessage *){NULL});
}

static const char *print(const Sample *sample) {
    weir_bytes text;
    OK(weir_message_print(test_arena(), &sample->base, &(weir_print_params){0}, &text));
    return (const char *)text.data;
}

static weir_bytes pack(const Sample *sample) {
    weir_bytes bytes;
    OK(weir_message_pack(test_arena(), &sample->base, &bytes));
    return bytes;
}

static const char *tidy(const char *text, const weir_read_params *params) {
    Sample *sample = NULL;
    OK(parse(text, params, &sample));
    return print(sample);
}

static const char everything[] = "small: -2147483648\n"
                                 "big: [9223372036854775807, -9223372036854775808, 0]\n"
                                 "count: 4294967295\n"
                                 "bits: 18446744073709551615\n"
                                 "single: [0.1, -inf]\n"
                                 "real: [0.1, 1e-05, -0, inf, nan, 0.30000000000000004]\n"
                                 "flag: false\n"
                                 "color: [BLUE, RED, 7]\n"
                                 "name: \"größe 名 \\\"a\\\"\\n\\033\\302\\233\"\n"
                                 "blob: \"\\000\\377\\\\\"\n"
                                 "inner {\n"
                                 "  item { }\n"
                                 "  item { small: 1 right: \"\" }\n"
                                 "}\n"
                                 "left: 0\n";

START_TEST(text_survives_both_forms) {
    Sample *sample = NULL;
    OK(parse(everything, &strict, &sample));
    REQUIRE(sample->small == INT32_MIN && sample->big[0] == INT64_MAX && sample->blob.len == 3);
    ProtobufCMessage *unpacked = NULL;
    OK(weir_message_unpack(test_arena(), &sample__descriptor, pack(sample), &strict, &unpacked));
    ck_assert_str_eq(print((const Sample *)unpacked), everything);
}

START_TEST(other_spellings_mean_the_same) {
    const char *const pairs[][2] = {
        {"# a comment {\r\nsmall : 0x10 # more\r\n", "small: 16\n"},
        {"big: 1, big: [2, 010,]; big: []", "big: [1, 2, 8]\n"},
        {"single: [1.5f, 2, .5e+1, -Infinity]", "single: [1.5, 2, 5, -inf]\n"},
        {"flag: True color: 2", "flag: true\ncolor: [BLUE]\n"},
        {"name: 'a\"#' \"\\x41\\101\\u00e9\\ud83d\\ude00\"", "name: \"a\\\"#AAé😀\"\n"},
        {"inner: <small: 1> item: [{}, {left: 2}]",
         "inner { small: 1 }\nitem { }\nitem { left: 2 }\n"},
    };
    for (int32_t i = 0; i < WEIR_LENGTH(pairs); i++)
        ck_assert_str_eq(tidy(pairs[i][0], &strict), pairs[i][1]);
}

START_TEST(an_error_gives_the_line_and_the_cause) {
    const char *const pairs[][2] = {
        {"small: 1\r\n\r\nsmal: 2", "line 3: Sample has no field `smal`; it has small, big"},
        {"small: 1\rsmall: 2", "line 2: Sample already has its small"},
        {"left: 1 right: ''", "already has an alternative to right"},
        {"\nsmall: 2147483648", "line 2: small: expected an integer of 32 bits"},
        {"big: 9223372036854775808", "expected an integer of 64 bits"},
        {"count: -1", "expected an unsigned integer"},
        {"small: 1.5", "found `1.5`"},
        {"small 1", "small: expected ':'"},
        {"small: [1]", "takes one value"},
        {"big: [1 2]", "expected ',' or ']'"},
        {"real: one", "expected a number"},
        {"flag: yes", "expected true or false"},
        {"color: GREEN", "found `GREEN`"},
        {"name: bare", "expected a string in quotes"},
        {"name: “curly”", "found `“`"},
        {"name: \"open\nsmall: 1",
         "line 1: name: expected a string in quotes, found a string with"},
        {"name: \"C:\\data\"", "invalid escape"},
        {"name: \"\\400\"", "invalid escape"},
        {"name: \"\\ud83d\"", "invalid escape"},
        {"name: \"a\\0\"", "NUL"},
        {"inner: 3", "inner: expected '{'"},
        {"\ninner {\nitem {}\n", "ends inside the '{' of line 2"},
        {"inner { >", "expected the name of a field, found `>`"},
        {"\x1b[2J", "the byte 0x1b"},
    };
    for (int32_t i = 0; i < WEIR_LENGTH(pairs); i++)
        FAILS(try_parse(pairs[i][0], &strict), WEIR_BAD_FILE, pairs[i][1]);
}

START_TEST(unknown_fields_can_be_skipped) {
    ck_assert_str_eq(
        tidy("a: 1 b { small: 5 c: [{}, {d: '}'}] } color: [GREEN, RED] small: 2", &lenient),
        "small: 2\ncolor: [RED]\n");
    FAILS(try_parse("a { b: }", &lenient), WEIR_BAD_FILE, "expected a value");
}

START_TEST(reals_come_back_exactly_in_any_locale) {
    if (!setlocale(LC_ALL, "de_DE.UTF-8"))
        report_skipped("reals with a decimal comma: the de_DE.UTF-8 locale is not installed");
    enum {
        COUNT = 2000
    };
    static double reals[COUNT];
    static float singles[COUNT];
    weir_random random = {11};
    for (int32_t i = 0; i < COUNT; i++) {
        uint64_t bits = weir_random_next(&random);
        memcpy(&reals[i], &bits, sizeof *reals);
        memcpy(&singles[i], &bits, sizeof *singles);
    }
    Sample sample = SAMPLE__INIT, *read = NULL;
    sample.real = reals;
    sample.single = singles;
    sample.n_real = sample.n_single = COUNT;
    OK(parse(print(&sample), &strict, &read));
    setlocale(LC_ALL, "C");
    REQUIRE(read->n_real == COUNT && read->n_single == COUNT);
    for (int32_t i = 0; i < COUNT; i++) {
        REQUIRE(isnan(reals[i]) ? isnan(read->real[i]) : read->real[i] == reals[i]);
        REQUIRE(isnan(singles[i]) ? isnan(read->single[i]) : read->single[i] == singles[i]);
    }
}

START_TEST(nesting_is_bounded_in_both_forms) {
    Sample chain[WEIR_MAX_NESTING + 2];
    for (int32_t i = 0; i < WEIR_LENGTH(chain); i++) {
        sample__init(&chain[i]);
        chain[i].inner = i > 0 ? &chain[i - 1] : NULL;
    }
    const Sample *deepest = &chain[WEIR_MAX_NESTING];
    OK(try_unpack(pack(deepest), &strict));
    OK(try_parse(print(deepest), &strict));
    FAILS(try_unpack(pack(deepest + 1), &strict), WEIR_LIMIT, "more than 100 deep");
    FAILS(try_parse(print(deepest + 1), &strict), WEIR_LIMIT, "more than 100 deep");
    const char *unknown = weir_arena_printf(test_arena(), "other { %s }", print(deepest));
    FAILS(try_parse(unknown, &lenient), WEIR_LIMIT, "more than 100 deep");
}

START_TEST(counts_and_sizes_are_bounded) {
    weir_read_params params = {.limits = {{&sample__descriptor, 2, "samples"}}};
    const char *text = "item {} item { inner {} }";
    Sample *sample = NULL;
    OK(parse(text, &strict, &sample));
    FAILS(try_parse(text, &params), WEIR_LIMIT, "more than 2 samples");
    FAILS(try_unpack(pack(sample), &params), WEIR_LIMIT, "more than 2 samples");
    FAILS(try_unpack((weir_bytes){NULL, (size_t)1 << 31}, &strict), WEIR_LIMIT, "2 GiB");
}

START_TEST(the_guard_says_what_is_wrong) {
    const char *const pairs[][2] = {
        {"\x08\x01\x4a\x05name", "cut off, in the field at byte 2"},
        {"\x5a\x02\x4a\x05", "byte 2: the Sample message is malformed"},
        {"\x48\x01", "Sample.name has the wrong type"},
        {"\x5a\x02\x08\x01\x5a\x02\x08\x01", "Sample.inner is given twice"},
        {"\x0b\x0c", "malformed"},
        {"\x32\x01\x01", "a list of numbers is malformed"},
    };
    for (int32_t i = 0; i < WEIR_LENGTH(pairs); i++) {
        weir_bytes bytes = {(const uint8_t *)pairs[i][0], strlen(pairs[i][0])};
        FAILS(try_unpack(bytes, &strict), WEIR_BAD_FILE, pairs[i][1]);
    }
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, text_survives_both_forms);
    tcase_add_test(tests, other_spellings_mean_the_same);
    tcase_add_test(tests, an_error_gives_the_line_and_the_cause);
    tcase_add_test(tests, unknown_fields_can_be_skipped);
    tcase_add_test(tests, reals_come_back_exactly_in_any_locale);
    tcase_add_test(tests, nesting_is_bounded_in_both_forms);
    tcase_add_test(tests, counts_and_sizes_are_bounded);
    tcase_add_test(tests, the_guard_says_what_is_wrong);
}
