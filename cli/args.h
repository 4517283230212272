// The command line, parsed. docs/commands.md describes it.
#ifndef WEIR_CLI_ARGS_H
#define WEIR_CLI_ARGS_H

#include <stdio.h>

#include "api/shaping.h"

enum {
    WEIR_EXIT_GOOD = 0,
    WEIR_EXIT_FINDING = 1,  // the run failed, or something is wrong with it
    WEIR_EXIT_UNUSABLE = 2, // wrong usage, or input that cannot be read or run
};

// Which flags a command takes.
enum {
    WEIR_FLAGS_SHAPING = 1 << 0,
    WEIR_FLAGS_RUN = 1 << 1,
    WEIR_FLAGS_JSON = 1 << 2,
    WEIR_FLAGS_OUTPUT = 1 << 3,
    WEIR_FLAGS_CONVERT = 1 << 4,
    WEIR_FLAGS_RENDER = 1 << 5,
    WEIR_FLAGS_STEP = 1 << 6,
    WEIR_FLAGS_TENSOR = 1 << 7, // these two take a second word after the path
    WEIR_FLAGS_DIFF = 1 << 8,
    WEIR_FLAGS_DEBUG = 1 << 9,
};

typedef struct {
    const char *name, *path;
    weir_array array; // set by weir_shapes_from_inputs
} weir_input_file;

typedef struct {
    weir_arena arena;
    const char *path, *second;
    bool help, json;
    weir_shaping shaping;
    bool sets_training; // a flag was given that only --train reads
    WEIR_VEC(weir_input_file) inputs;
    const char *output;

    const char *trace, *output_dir, *resume, *checkpoint;
    int64_t steps, seed;
    double stall_after;
    int32_t trace_last;

    bool plan;

    const char *graph, *name, *depth, *theme;
    int64_t step, event; // -1 if not given
    const char *record;
    int32_t snapshot_every;
    int64_t control, rank, micro_batch; // -1 if not given
    double tolerance;
    const char *script;
    WEIR_VEC(const char *) run_flags; // those given that `run` takes too
} weir_args;

// `argv` starts with the command's name. Free out->arena, even after an error.
WEIR_MUST_USE weir_error *weir_args_parse(int argc, char **argv, unsigned groups, weir_args *out);
void weir_args_print_flags(FILE *to, unsigned groups);

typedef struct {
    const char *name, *value, *help; // `value` is NULL if it takes none
    char letter;                     // 0 if it has no short form
} weir_flag_text;

// Walks the flags of these groups. `at` starts from 0.
bool weir_args_next_flag(unsigned groups, int32_t *at, weir_flag_text *out);

#endif
