#include "tests/support/test.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/file.h"

// Check runs each test in a process of its own.
static weir_arena arena;
static char *scratch;

void fail_at(const char *file, int line, const char *format, ...) {
    va_list values;
    va_start(values, format);
    const char *message = weir_arena_vprintf(&arena, format, values);
    va_end(values);
    // A process that went on to its next test would leave the others of its MPI job waiting.
    if (getenv("OMPI_COMM_WORLD_SIZE")) {
        fprintf(stderr, "%s:%d: %s\n", file, line, message);
        _Exit(EXIT_FAILURE);
    }
    ck_abort_msg("%s:%d: %.3000s", file, line, message);
    abort();
}

void expect_error(const char *file, int line, weir_error *error, weir_code code, const char *text) {
    if (weir_error_code(error) != code || !strstr(weir_error_message(error), text))
        fail_at(file, line, "wanted error %d with \"%s\", got %d: %s", code, text,
                weir_error_code(error), weir_error_message(error));
    weir_error_free(error);
}

void expect_text(const char *file, int line, const char *whole, const char *part) {
    if (!whole || !strstr(whole, part))
        fail_at(file, line, "\"%s\" is not in: %s", part, whole ? whole : "NULL");
}

weir_arena *test_arena(void) {
    return &arena;
}

static char *join(const char *folder, const char *name) {
    char *path = weir_arena_printf(&arena, "%s/%s", folder, name);
    REQUIRE(path);
    return path;
}

const char *scratch_path(const char *name) {
    if (!scratch) {
        const char *temporary = getenv("TMPDIR");
        scratch = mkdtemp(join(temporary ? temporary : "/tmp", "weir test XXXXXX"));
        REQUIRE(scratch);
    }
    return join(scratch, name);
}

const char *source_path(const char *relative) {
    return join(WEIR_SOURCE_ROOT, relative);
}

// Test programs lie in tests/ of the build tree, which may have been moved to another machine.
const char *build_path(const char *relative) {
    char *program = realpath("/proc/self/exe", NULL);
    REQUIRE(program);
    const char *root = weir_path_folder(&arena, weir_path_folder(&arena, program));
    free(program);
    return join(root, relative);
}

void report_skipped(const char *format, ...) {
    va_list values;
    va_start(values, format);
    printf("SKIPPED: %s\n", weir_arena_vprintf(&arena, format, values));
    va_end(values);
    fflush(stdout);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void clean_up(void) {
    if (scratch)
        nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    scratch = NULL;
    weir_arena_free(&arena);
}

int main(int argc, char **argv) {
    (void)argc;
    TCase *tests = tcase_create("all");
    tcase_add_checked_fixture(tests, NULL, clean_up);
    tcase_set_timeout(tests, 180); // a guard against hangs, not a measure of speed
    add_tests(tests);
    Suite *suite = suite_create(weir_path_name(argv[0]));
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_failed(runner) == 0 && srunner_ntests_run(runner) > 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
