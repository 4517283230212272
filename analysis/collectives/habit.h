// What a rank would do next if it kept to its own past. This breaks ties between ranks.
#ifndef WEIR_ANALYSIS_COLLECTIVES_HABIT_H
#define WEIR_ANALYSIS_COLLECTIVES_HABIT_H

#include "store/collectives.h"

// Only this many of a rank's rows are looked at.
#define WEIR_HABIT_ROWS 4096

// The earlier row that followed the longest run of rows like those before the rank's row
// `position`, which may be one past its last. WEIR_NONE if its past gives no clear answer.
weir_id weir_habit(const weir_collectives *table, int32_t rank, weir_id position);

// Whether the rank departed from its past less than a round before the row.
bool weir_has_just_changed(const weir_collectives *table, weir_id id);

// The same step of the program in the rank's previous round, or WEIR_NONE.
weir_id weir_previous_round(const weir_collectives *table, weir_id id);
// Whether the one row is past a loop that the other is still in. Without frames, a barrier that is
// no part of the loop is taken for its end.
bool weir_has_left_loop(const weir_collectives *table, weir_id left, weir_id looping);

// The same type of call, in the same group, from the same place.
bool weir_same_step_of_program(const weir_collective *a, const weir_collective *b);
// That, and with the same tensors.
bool weir_same_call(const weir_collective *a, const weir_collective *b);

#endif
