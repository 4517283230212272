// What each rank was doing when its record ends.
#ifndef WEIR_ANALYSIS_FINDINGS_LAST_RECORD_H
#define WEIR_ANALYSIS_FINDINGS_LAST_RECORD_H

#include "store/trace.h"

typedef struct {
    const weir_plan *plan; // NULL if the rank recorded no firing
    const weir_task *task;
    int32_t rank;
    int64_t step;
    bool unfinished;
    int64_t time_ns; // of its end, or else of its start
} weir_last_record;

// Fills an array in the arena that has one entry for each rank.
WEIR_MUST_USE weir_error *weir_last_records(weir_trace *trace, weir_arena *arena,
                                            weir_last_record **out);
// The one that says most about where a run was, among the ranks of processes with this status.
weir_last_record weir_most_telling_record(const weir_trace_contents *contents,
                                          const weir_last_record *records, weir_run_status status);

// Appends "was running `conv1` at step 3", or the like.
void weir_last_record_explain(weir_text *text, const weir_last_record *record);
// Sets the finding's step, graph, op and source. The strings are in the arena.
WEIR_MUST_USE weir_error *weir_last_record_locate(weir_arena *arena, const weir_last_record *record,
                                                  weir_finding *finding);

#endif
