// The tables of the window's own commands, and the conditions that they share.
#ifndef WEIR_GUI_ACTIONS_H
#define WEIR_GUI_ACTIONS_H

#include "gui/commands.h"

extern const weir_command weir_graph_commands[], weir_time_commands[];

bool weir_has_document(const WeirState *state);
bool weir_has_graph(const WeirState *state);
bool weir_has_plan(const WeirState *state);

#endif
