// The commands. Each sets `status`, which starts as WEIR_EXIT_GOOD, or returns an error for main
// to print.
#ifndef WEIR_CLI_COMMANDS_H
#define WEIR_CLI_COMMANDS_H

#include "cli/args.h"

typedef struct {
    const char *name;
    const char *usage;
    const char *help;
    unsigned flags;
    weir_error *(*run)(weir_args *args, int *status);
} weir_command;

typedef struct {
    const weir_command *at;
    int32_t count;
} weir_command_list;

WEIR_MUST_USE weir_error *weir_run_command(weir_args *args, int *status);
WEIR_MUST_USE weir_error *weir_check_command(weir_args *args, int *status);
WEIR_MUST_USE weir_error *weir_show_command(weir_args *args, int *status);
WEIR_MUST_USE weir_error *weir_diagnose_command(weir_args *args, int *status);
WEIR_MUST_USE weir_error *weir_debug_command(weir_args *args, int *status);
WEIR_MUST_USE weir_error *weir_tensor_command(weir_args *args, int *status);
WEIR_MUST_USE weir_error *weir_diff_command(weir_args *args, int *status);
WEIR_MUST_USE weir_error *weir_render_command(weir_args *args, int *status);
WEIR_MUST_USE weir_error *weir_convert_command(weir_args *args, int *status);

#endif
