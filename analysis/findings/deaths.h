// Which of the processes that are gone went first. A launcher kills the rest of a job when one of
// its processes dies, so most deaths are consequences.
#ifndef WEIR_ANALYSIS_FINDINGS_DEATHS_H
#define WEIR_ANALYSIS_FINDINGS_DEATHS_H

#include "store/trace.h"

typedef WEIR_VEC(const weir_trace_process *) weir_processes;

typedef struct {
    weir_processes first; // nothing shows that any of these went before another
    weir_processes later;
    bool inferred;  // the first left no word: they fell silent earlier, or alone got no SIGTERM
    bool by_ctrl_c; // all that left word were interrupted from the keyboard, together
    bool all_told;  // the run has several processes, and all were told to stop, together
} weir_deaths;

// Both lists are empty if no process is gone. They are in the arena.
WEIR_MUST_USE weir_error *weir_order_deaths(weir_arena *arena, const weir_trace_contents *contents,
                                            weir_deaths *out);

// Whether it ended by a fault of its own, or by abort.
bool weir_process_crashed(const weir_trace_process *process);
// "signal 11 (SIGSEGV)"
weir_label weir_signal_label(int32_t signal);

#endif
