// A fuzzer's input is a few files in one. Each but the first follows a line "==weir NAME==". The
// first is named "input" and left out if it is empty, so any ordinary file is an input as it is.
#ifndef WEIR_TESTS_FUZZ_INPUT_H
#define WEIR_TESTS_FUZZ_INPUT_H

#include "core/base/file.h"

typedef struct {
    const char *name; // has no slash
    weir_bytes bytes;
} input_file;

typedef WEIR_VEC(input_file) input_files;

// The files borrow the input's bytes.
WEIR_MUST_USE weir_error *input_split(weir_arena *arena, weir_bytes input, input_files *out);
WEIR_MUST_USE weir_error *input_join(weir_arena *arena, input_files files, weir_bytes *out);
// Leaves the working folder with these files and no others.
WEIR_MUST_USE weir_error *input_unpack(input_files files);

#endif
