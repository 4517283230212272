// Files as people save and name them give the clean file's result, or the line and the cause.
#include <iconv.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/file.h"
#include "formats/npy/npy.h"
#include "tests/support/process.h"

#define NAME "größe 層 🙂"

static const char job[] =
    "# Noë's job\n"
    "format: 'weir' version: 1\n"
    "job { name: '" NAME "' device: 'reference' # it doubles\n"
    "  node { name: 'x' type: 'input' output { name: 'x' dtype: 'f32' shape: [2] } }\n"
    "  node { name: '" NAME "' type: 'add' input: ['x', 'x'] output { name: 'sum' } }\n"
    "  node { type: 'output' input: 'sum' attr { name: 'name' text: 'y' } }\n"
    "}\n";

static const struct {
    const char *text, *pointer, *expected;
} documents[] = {
    {job, "/jobs/0/name", NAME},
    {"# OneFlow's\nnet {\n op { name: 'a' }\n}\njob_conf { job_name: '" NAME "' }\n",
     "/jobs/0/name", NAME},
    {"0F0,0B0\n1F0,1B0\n", "/ranks", "2"},
    {"{\"pg_config\": {\"0\": {\"name\": \"0\", \"desc\": \"" NAME
     "\", \"ranks\": \"[0, 1, 2]\"}},\n"
     " \"entries\": []}\n",
     "/ranks", "3"},
};

static const struct {
    const char *encoding, *mark, *line_end;
} styles[] = {
    {"UTF-8", "", "\n"},
    {"UTF-8", "", "\r"},
    {"UTF-8", "\xef\xbb\xbf", "\r\n"},
    {"UTF-16LE", "\xef\xbb\xbf", "\r\n"},
    {"UTF-16BE", "\xef\xbb\xbf", " \n"},
};

static void save(const char *name, const char *text, int32_t style) {
    weir_text edited = {0};
    weir_text_printf(&edited, "%s", styles[style].mark);
    for (; *text; text++)
        weir_text_printf(&edited, "%s",
                         *text == '\n' ? styles[style].line_end : (char[]){*text, 0});
    char saved[4096], *in = edited.chars, *out = saved;
    size_t left = edited.length, room = sizeof saved;
    iconv_t converter = iconv_open(styles[style].encoding, "UTF-8");
    REQUIRE(iconv(converter, &in, &left, &out, &room) == 0);
    iconv_close(converter);
    weir_text_free(&edited);
    OK(weir_file_write(scratch_path(name), &(weir_bytes){(uint8_t *)saved, sizeof saved - room},
                       1));
}

// The digit is what a dump's name needs.
START_TEST(every_text_format_reads_the_same_in_every_style) {
    for (int32_t i = 0; i < WEIR_LENGTH(documents); i++) {
        save("saved0", documents[i].text, _i);
        IS(WEIR(0, "show", "saved0", "--json"), documents[i].pointer, documents[i].expected);
    }
}

START_TEST(a_script_runs_each_line_and_names_a_wrong_one) {
    save("job", job, 0);
    WEIR(0, "run", "job", "--trace", "run.weir");
    save("script", "# Noë's\nbreak '" NAME "'\ncontinue\nfrob\n", _i);
    printed result = WEIR(2, "debug", "run.weir", "-x", "script");
    CONTAINS(result.out, "before `" NAME "`");
    CONTAINS(result.err, "script:4: there is no command \"frob\"");
}

static const char *const mistakes[][2] = {
    {"# mine\nformat: 'weir'\nversion: 1\njob { nmae: 'a' }\n", "line 4: Job has no field `nmae`"},
    {"\n// mine\nformat: 'weir' version: 1\n", "line 2: it is not a job or a plan"},
    {"format: \u201cweir\u201d version: 1\n", "found `\u201c`"},
    {"net {\n op {\n name: 'a }\n}\n", "line 3: "},
    {"{\"pg_config\": {},\n\n \"entries\": [}\n", "line 3: the JSON is malformed"},
};

START_TEST(a_mistake_has_its_line_in_every_style) {
    for (int32_t i = 0; i < WEIR_LENGTH(mistakes); i++) {
        save("saved0", mistakes[i][0], _i);
        printed result = WEIR(2, "show", "saved0");
        CONTAINS(result.err, "saved0: line ");
        CONTAINS(result.err, mistakes[i][1]);
    }
}

START_TEST(utf_16_that_is_cut_in_a_character_is_refused) {
    save("job", job, 3);
    REQUIRE(truncate(scratch_path("job"), 131) == 0);
    CONTAINS(WEIR(2, "show", "job").err, "job: line 3: it begins as UTF-16LE, but is not valid");
}

#define ODD "a b'c\"d?mode=ro#e%41%s\\f&é;$x*[1]"
#define ODD_PATH(suffix) ODD "/" ODD suffix

START_TEST(any_character_of_a_path_is_only_that) {
    OK(weir_make_folder(scratch_path(ODD)));
    const char *saved = ODD_PATH(".pbtxt"), *trace = ODD_PATH(".weir"),
               *input = "x=" ODD_PATH("=.npy");
    const char *earlier = ODD_PATH(".1.weir"), *output = ODD_PATH(".npy");
    save(saved, job, 0);
    OK(weir_npy_write(scratch_path(ODD_PATH("=.npy")),
                      &(weir_array){.meta = WEIR_META(WEIR_F32, 2), .data = (float[]){1.5F, -2}}));
    for (int32_t run = 0; run < 2; run++) // the second moves the first's trace aside
        WEIR(0, "run", saved, "--input", input, "--trace", trace, "--record", "values", "--ranks",
             "2", "--parallel", "data");
    IS(WEIR(0, "diff", trace, earlier, "--json"), "/findings", "[]");
    WEIR(0, "tensor", trace, "sum", "--step", "0", "-o", output);
    weir_array sum;
    OK(weir_npy_read(test_arena(), scratch_path(output), &sum));
    REQUIRE(((const float *)sum.data)[0] == 3 && ((const float *)sum.data)[1] == -4);
    WEIR(0, "convert", ODD_PATH(".weir"), "-o", ODD_PATH(".json"));
    at((printed){contents(ODD_PATH(".json"))}, "/traceEvents/0");

    // SQLite gives these a meaning of its own.
    const char *const special[] = {":memory:", "file:run?mode=memory"};
    for (int32_t i = 0; i < WEIR_LENGTH(special); i++) {
        WEIR(0, "run", saved, "--trace", special[i], "--steps", "3");
        IS(WEIR(0, "show", special[i], "--json"), "/steps", "3");
    }
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_text_format_reads_the_same_in_every_style, 0,
                        WEIR_LENGTH(styles));
    tcase_add_loop_test(tests, a_script_runs_each_line_and_names_a_wrong_one, 0,
                        WEIR_LENGTH(styles));
    tcase_add_loop_test(tests, a_mistake_has_its_line_in_every_style, 0, WEIR_LENGTH(styles));
    tcase_add_test(tests, utf_16_that_is_cut_in_a_character_is_refused);
    tcase_add_test(tests, any_character_of_a_path_is_only_that);
}
