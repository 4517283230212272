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
    int32_t awaited; // a rank that has not entered the meeting that it is in, or WEIR_NONE
} weir_last_record;

// Fills an array in the arena that has one entry for each rank.
WEIR_MUST_USE weir_error *weir_last_records(weir_trace *trace, weir_arena *arena,
                                            weir_last_record **out);
// Replaces `best` with a record of the stream, if one says more. Its `awaited` is not worked out.
WEIR_MUST_USE weir_error *weir_last_record_of_stream(weir_trace *trace, weir_arena *arena,
                                                     int32_t graph, weir_id stream,
                                                     weir_last_record *best);
// The one that says most about where a run was, among these ranks.
weir_last_record weir_most_telling_record(const weir_last_record *records, const weir_ids *ranks);

// Appends "was running `conv1` at step 3", or the like, said of this many ranks.
void weir_last_record_explain(weir_text *text, const weir_last_record *record, int32_t ranks);
// Sets the finding's step, graph, op and source. The strings are in the arena.
WEIR_MUST_USE weir_error *weir_last_record_locate(weir_arena *arena, const weir_last_record *record,
                                                  weir_finding *finding);

#endif
