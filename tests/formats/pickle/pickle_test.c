#include "formats/pickle/pickle.h"
#include "tests/support/test.h"

#define BYTES(literal) ((weir_bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

// pickle.dumps({"n": [1, -2, 70000, -2**40, 2**70], "t": (1.5, None, True), "s": s, "again": s}, 4)
// with s = ["é"].
static const char sample[] =
    "\x80\x04\x95\x58\x00\x00\x00\x00\x00\x00\x00}\x94(\x8c\x01n\x94]\x94(K\x01J\xfe\xff\xff\xffJp"
    "\x11\x01\x00\x8a\x06\x00\x00\x00\x00\x00\xff\x8a\t\x00\x00\x00\x00\x00\x00\x00\x00@e\x8c\x01t"
    "\x94G?\xf8\x00\x00\x00\x00\x00\x00N\x88\x87\x94\x8c\x01s\x94]\x94\x8c\x02\xc3\xa9\x94"
    "a\x8c\x05"
    "again\x94h\x06u.";

static weir_error *read_pickle(weir_bytes bytes) {
    return weir_pickle_read(test_arena(), bytes, &(weir_datum){0}, &(bool){0});
}

static weir_data list_at(weir_datum dict, const char *key) {
    return weir_datum_items(weir_datum_get(dict, key), WEIR_DATUM_LIST);
}

START_TEST(reads_plain_data) {
    weir_datum top;
    bool cut_off;
    OK(weir_pickle_read(test_arena(), BYTES(sample), &top, &cut_off));
    weir_data numbers = list_at(top, "n"), tuple = list_at(top, "t");
    REQUIRE(!cut_off && numbers.count == 5 && tuple.count == 3);
    const int64_t expected[] = {1, -2, 70000, -((int64_t)1 << 40), 99};
    for (int32_t i = 0; i < numbers.count; i++)
        ck_assert_int_eq(weir_datum_int(numbers.at[i], 99), expected[i]);
    REQUIRE(tuple.at[0].real == 1.5 && tuple.at[1].kind == WEIR_DATUM_NONE);
    ck_assert_int_eq(weir_datum_int(tuple.at[2], 0), 1);
    // It was remembered while still empty.
    ck_assert_str_eq(weir_datum_text(list_at(top, "again").at[0], ""), "é");
}
END_TEST

START_TEST(keeps_what_comes_before_a_cut) {
    int32_t most = 0;
    for (size_t size = 0; size < sizeof sample - 1; size++) {
        weir_datum top;
        bool cut_off;
        OK(weir_pickle_read(test_arena(), (weir_bytes){BYTES(sample).data, size}, &top, &cut_off));
        REQUIRE(cut_off && list_at(top, "n").count >= most);
        most = list_at(top, "n").count;
    }
    ck_assert_int_eq(most, 5);
}
END_TEST

START_TEST(refuses_code) {
    // pickle.dumps(collections.OrderedDict()), in protocols 2 and 4.
    FAILS(read_pickle(BYTES("\x80\x02"
                            "ccollections\nOrderedDict\nq\x00)Rq\x01.")),
          WEIR_UNSUPPORTED, "would call code (GLOBAL at byte 2)");
    FAILS(read_pickle(BYTES("\x80\x04\x8c\x0b"
                            "collections\x8c\x0bOrderedDict\x93)R.")),
          WEIR_UNSUPPORTED, "STACK_GLOBAL");
    for (const char *code = "Rbio\x81\x92\x82\x83\x84PQ"; *code; code++)
        FAILS(read_pickle((weir_bytes){(const uint8_t[]){0x80, 2, (uint8_t)*code}, 3}),
              WEIR_UNSUPPORTED, "would call code");
}
END_TEST

START_TEST(refuses_malformed_pickles) {
    FAILS(read_pickle(BYTES("\x80\x02h\x05.")), WEIR_BAD_FILE, "never remembered");
    FAILS(read_pickle(BYTES("\x80\x02Nr\xff\xff\xff\x7f.")), WEIR_BAD_FILE, "absurd number");
    FAILS(read_pickle(BYTES("\x80\x02N(Ne.")), WEIR_BAD_FILE, "no list or dict");
    FAILS(read_pickle(BYTES("\x80\x02N(\x85.")), WEIR_BAD_FILE, "not there");
    FAILS(read_pickle(BYTES("\x80\x02NN.")), WEIR_BAD_FILE, "single result");
    FAILS(read_pickle(BYTES("\x80\x02\x01")), WEIR_BAD_FILE, "at byte 2");
    uint8_t deep[128];
    memset(deep, '(', sizeof deep);
    FAILS(read_pickle((weir_bytes){deep, sizeof deep}), WEIR_LIMIT, "100 deep");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, reads_plain_data);
    tcase_add_test(tests, keeps_what_comes_before_a_cut);
    tcase_add_test(tests, refuses_code);
    tcase_add_test(tests, refuses_malformed_pickles);
}
