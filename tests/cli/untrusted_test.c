// What the commands do with a file from a stranger, by docs/untrusted.md.
#include <unistd.h>

#include "core/base/file.h"
#include "tests/support/process.h"

#define SECRET "hunter2"

static void write_text(const char *name, const char *text) {
    OK(weir_file_write(scratch_path(name), &(weir_bytes){(const uint8_t *)text, strlen(text)}, 1));
}

static void write_job(const char *name, const char *body) {
    write_text(name, weir_arena_printf(test_arena(), "format: 'weir' version: 1 job { %s }", body));
}

static void require_no_secret(printed result) {
    REQUIRE(!strstr(result.out, SECRET) && !strstr(result.err, SECRET));
}

START_TEST(a_file_that_a_trace_names_as_a_source_is_not_shown) {
    write_text("private", SECRET "\n");
    write_job("job",
              weir_arena_printf(
                  test_arena(),
                  "node { name: 'x' type: 'input' source: '%s:1'"
                  "       output { name: 'x' dtype: 'f32' shape: 2 } }"
                  "node { name: 'y' type: 'log' input: 'x' source: 'private:1'"
                  "       output { name: 'y' } }"
                  "node { name: 'v' type: 'sqrt' input: 'y' source: 'private:1'"
                  "       output { name: 'v' } }"
                  "node { name: 'o' type: 'output' input: 'v' attr { name: 'name' text: 'v' } }",
                  scratch_path("private")));
    WEIR(1, "run", "job", "--steps", "8", "--record", "values", "--trace", "run.weir");
    printed diagnosis = WEIR(1, "diagnose", "run.weir");
    CONTAINS(diagnosis.out, "private:1");
    require_no_secret(diagnosis);
    require_no_secret(WEIR(0, "show", "run.weir", "--step", "0"));
    write_text("script", "step\nwhere\nbreak y\ncontinue\nwhere\nprint x\nfindings\nquit\n");
    require_no_secret(WEIR(ANY_STATUS, "debug", "run.weir", "-x", "script"));
#ifdef WEIR_HAS_PICTURES
    WEIR(1, "render", "run.weir", "-o", "report.html");
    CONTAINS(contents("report.html"), "private:1");
    REQUIRE(!strstr(contents("report.html"), SECRET));
#endif
}

#define PASSES_X_ON_AS(name)                                                                       \
    "node { name: 'x' type: 'input' output { name: 'x' dtype: 'f32' shape: 2 } }"                  \
    "node { name: 'o' type: 'output' input: 'x' attr { name: 'name' text: '" name "' } }"

START_TEST(a_job_cannot_name_a_module) {
    write_job("job", "device: '../../evil'" PASSES_X_ON_AS("y"));
    CONTAINS(WEIR(0, "check", "job").out, "there is no device \"../../evil\"");
}

START_TEST(an_output_s_name_does_not_lead_out_of_the_folder) {
    write_job("job", PASSES_X_ON_AS("../y"));
    WEIR(0, "run", "job", "--output-dir", "out");
    REQUIRE(access(scratch_path("y.npy"), F_OK) != 0);
    REQUIRE(access(scratch_path("out/_._y.npy"), F_OK) == 0);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_file_that_a_trace_names_as_a_source_is_not_shown);
    tcase_add_test(tests, a_job_cannot_name_a_module);
    tcase_add_test(tests, an_output_s_name_does_not_lead_out_of_the_folder);
}
