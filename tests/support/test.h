// What all tests share. Each test file defines add_tests; support/test.c has main.
#ifndef WEIR_TESTS_SUPPORT_TEST_H
#define WEIR_TESTS_SUPPORT_TEST_H

#include <check.h>
#include <string.h>

#include "core/base/arena.h"

void add_tests(TCase *tests);

// Ends the test as failed. Unlike Check's own macros, static analysis knows that it stops.
_Noreturn WEIR_PRINTF(3, 4) void fail_at(const char *file, int line, const char *format, ...);

#define REQUIRE(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, "%s", #condition))

// The expression must give no error.
#define OK(expression)                                                                             \
    do {                                                                                           \
        weir_error *unexpected = (expression);                                                     \
        if (unexpected)                                                                            \
            fail_at(__FILE__, __LINE__, "%s", weir_error_message(unexpected));                     \
    } while (0)

// The expression must give an error with this code whose message holds the text.
#define FAILS(expression, code, text) expect_error(__FILE__, __LINE__, (expression), (code), (text))
void expect_error(const char *file, int line, weir_error *error, weir_code code, const char *text);

#define CONTAINS(whole, part) expect_text(__FILE__, __LINE__, (whole), (part))
void expect_text(const char *file, int line, const char *whole, const char *part);

// Both last until the test ends.
weir_arena *test_arena(void);
// A path in the test's own, fresh folder.
const char *scratch_path(const char *name);

// A path in the source tree, and one in the build tree.
const char *source_path(const char *relative);
const char *build_path(const char *relative);

// Prints why something cannot be tested here; scripts/test counts these lines.
WEIR_PRINTF(1, 2) void report_skipped(const char *format, ...);

#endif
