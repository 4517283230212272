// Reads a PyTorch pipeline schedule, a CSV with a row of actions for each rank, as a plan.
//
// Each cell is an op and a task of the same name, and each row a stream. An op's source is the file
// and its row, from 1, and its attribute "column" counts from 0.
#ifndef WEIR_FORMATS_SCHEDULE_SCHEDULE_H
#define WEIR_FORMATS_SCHEDULE_SCHEDULE_H

#include "formats/import.h"

bool weir_schedule_recognize(weir_bytes start);
// A schedule that lacks an action, or repeats one, still opens, with `invalid-plan` findings.
WEIR_MUST_USE weir_error *weir_schedule_import(weir_arena *arena, const char *path,
                                               weir_import *out);

#endif
