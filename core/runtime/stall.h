// Reports of ranks that hold the run up. Each is made while the wait lasts, and again if it ends.
// Only the monitor's thread calls these.
#ifndef WEIR_CORE_RUNTIME_STALL_H
#define WEIR_CORE_RUNTIME_STALL_H

#include "core/runtime/status.h"

// How far an awaited stream or program had got.
typedef struct {
    int32_t rank;
    weir_graph_key graph; // 0 for the program
    int64_t stream, position;
} weir_stall_mark;

// Zeroed, there is none. Free the arena at the end.
typedef struct {
    weir_arena arena;
    WEIR_VEC(weir_stall_mark) marks;
    weir_finding ending;
    bool advancing;   // the report said that the awaited rank was
    int64_t since_ns; // on the watchdog's count of time
} weir_stall;

// What the watchdog has heard, all at one moment.
typedef struct {
    weir_letter *const *statuses; // one for each rank
    weir_scene scene;
    const weir_graph_key *keys; // of the scene's machines
} weir_census;

// Prints a finding that does not stop the run, and keeps it.
void weir_announce_locked(weir_rank *rank, const weir_finding *finding);

// Makes `stall` that of these waits.
WEIR_MUST_USE weir_error *weir_stall_open(weir_stall *stall, const weir_census *census,
                                          const weir_waits *waits, int64_t since_ns);
// Whether there is one, and all that it waited for has moved.
bool weir_stall_is_over(const weir_stall *stall, weir_letter *const *statuses);
// Whether there is one, whose rank was advancing and no longer is.
bool weir_stall_has_worsened(const weir_stall *stall, weir_letter *const *statuses);
// Reports its end, if there is one and the run has not failed.
WEIR_MUST_USE weir_error *weir_stall_close(weir_stall *stall, weir_rank *rank, int64_t now_ns);

// How long a rank may go without answering; WEIR_FOREVER if stalls are not reported.
int64_t weir_silence_limit(const weir_rank *rank);
// `over`: they have answered since.
WEIR_MUST_USE weir_error *weir_report_silence(weir_rank *rank, weir_ids silent, int64_t silence_ns,
                                              bool over);

#endif
