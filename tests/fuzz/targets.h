// A target is a sort of input, and the `weir` commands that are run on it, in this process.
#ifndef WEIR_TESTS_FUZZ_TARGETS_H
#define WEIR_TESTS_FUZZ_TARGETS_H

#include "core/base/file.h"

typedef struct {
    const char *name;
    const char *focus;           // only files whose names hold this are mutated
    const char *const *commands; // ends with NULL
} fuzz_target;

// NULL if there is none of that name.
const fuzz_target *find_target(const char *name);
// Writes the input's files into the working folder, which it empties first, and runs one of the
// commands, which the bytes choose.
WEIR_MUST_USE weir_error *run_target(const fuzz_target *target, weir_bytes input);
// The same for every command, each on fresh files.
WEIR_MUST_USE weir_error *run_every_command(const fuzz_target *target, weir_bytes input);

#endif
