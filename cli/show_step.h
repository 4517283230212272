// The part of `weir show` that is about one step: its critical path, waiting and memory.
#ifndef WEIR_CLI_SHOW_STEP_H
#define WEIR_CLI_SHOW_STEP_H

#include <json.h>

#include "analysis/memory.h"
#include "analysis/timing.h"

typedef struct {
    weir_timing timing;
    weir_rank_memory *memory; // NULL if the graph has no such step
    int32_t fullest;          // the rank with the highest peak
    weir_id *longest_waiter;  // for each rank: the meeting it waits in most, or WEIR_NONE
} weir_step_report;

// Of a typical step, if `step` is negative. The results are in the arena.
WEIR_MUST_USE weir_error *weir_report_step(weir_trace *trace, weir_arena *arena, int32_t graph,
                                           int64_t step, weir_step_report *out);
WEIR_MUST_USE weir_error *weir_print_step(weir_arena *arena, const weir_step_report *report);
void weir_add_step_json(json_object *plan, const weir_step_report *report);

// These return what they added. An item has no name if that is NULL.
void weir_json_add_int(json_object *object, const char *key, int64_t number);
json_object *weir_json_add_list(json_object *object, const char *key);
json_object *weir_json_add_named(json_object *list, const char *name);

#endif
