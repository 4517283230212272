// Runs programs as a user does, in the test's folder and on the reference device.
#ifndef WEIR_TESTS_SUPPORT_PROCESS_H
#define WEIR_TESTS_SUPPORT_PROCESS_H

#include <sys/types.h>

#include "core/base/text.h"
#include "tests/support/test.h"

// In place of an exit status.
#define ANY_STATUS (-1)
#define ANY_FAILURE (-2) // a signal, or a status other than 0

typedef struct {
    const char *out, *err;
} printed;

// Its output goes to the files NAME.out and NAME.err. The arguments end with NULL.
pid_t start_program(const char *const *arguments, const char *name);
// It must end with `status`.
printed finish_program(pid_t child, const char *name, int status);
// Both at once.
printed execute(int status, const char *const *arguments);

#define PROGRAM(status, path, ...)                                                                 \
    execute((status), (const char *[]){build_path(path), __VA_ARGS__, NULL})
#define WEIR(status, ...) PROGRAM(status, "cli/weir", __VA_ARGS__)

const char *contents(const char *path);
// What a JSON pointer such as "/findings/0/kind" leads to in the output, as text.
const char *at(printed result, const char *pointer);

#define IS(result, pointer, text) REQUIRE(weir_same_text(at((result), (pointer)), (text)))

#endif
