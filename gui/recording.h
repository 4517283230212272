// A trace with its diagnosis and its replays. A document that follows a run has two: one is on show
// while the other is brought up to date on another thread.
#ifndef WEIR_GUI_RECORDING_H
#define WEIR_GUI_RECORDING_H

#include "analysis/replay.h"

// Both are NULL for a graph that was not run.
typedef struct {
    weir_replay *replay;
    weir_task_time *times;
} weir_graph_run;

// Zeroed is closed.
typedef struct {
    weir_trace *trace;
    weir_arena arena;
    weir_findings findings;        // root causes, and then warnings
    WEIR_VEC(weir_graph_run) runs; // for each graph
} weir_recording;

// Works the rest out from the trace, as it now is. Each replay is left at the end.
WEIR_MUST_USE weir_error *weir_recording_read(weir_recording *recording);
void weir_recording_close(weir_recording *recording);

#endif
