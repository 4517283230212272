// `weir --generate`: the man page and the shells' completion, written from the tables of commands
// and flags so that they cannot fall behind them.
#ifndef WEIR_CLI_GENERATE_GENERATE_H
#define WEIR_CLI_GENERATE_GENERATE_H

#include "cli/commands.h"

// Each prints a whole file on standard output.
void weir_generate_man(weir_command_list commands);
void weir_generate_bash(weir_command_list commands);
void weir_generate_zsh(weir_command_list commands);
void weir_generate_fish(weir_command_list commands);

// `kind` is man, bash, zsh or fish. Returns the exit status.
int weir_generate(const char *kind, weir_command_list commands);

#endif
