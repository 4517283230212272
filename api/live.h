// Runs a job in a child process, paused between firings. The child records values into a trace, so
// at each pause a client reads the run as it reads any other: it refreshes the trace, whose last
// event is where the run stands. A step begins only when the one before has ended on every rank.
#ifndef WEIR_API_LIVE_H
#define WEIR_API_LIVE_H

#include "analysis/stepping.h"

#define WEIR_MOST_BREAKPOINTS 1024

typedef struct weir_live weir_live;

typedef struct {
    // The path and the flags, as `weir run` takes them, up to a NULL; but for `--trace`.
    const char *const *arguments;
    const char *trace;   // NULL: a temporary file, which weir_live_close removes
    const char *program; // NULL: the `weir` that belongs with this program
} weir_live_params;

typedef enum {
    WEIR_LIVE_RUNNING,
    WEIR_LIVE_PAUSED,
    WEIR_LIVE_ENDED
} weir_live_phase;

typedef struct {
    weir_live_phase phase;
    // Paused: the firing that comes next, and the breakpoint that paused it, if one did.
    weir_id task;
    int32_t micro_batch;
    int64_t step;
    weir_stop stop;
    // Ended: whether all went well, and what the run printed or the signal that killed it.
    bool succeeded;
    const char *report;
} weir_live_state;

// It starts as running, and pauses before the first firing; the trace exists from then on.
WEIR_MUST_USE weir_error *weir_live_start(const weir_live_params *params, weir_live **out);
// Ends the child. Accepts NULL.
void weir_live_close(weir_live *live);
const char *weir_live_trace(const weir_live *live);

// These return at once, and do nothing unless the run is paused. The first begins one firing. The
// second takes up to WEIR_MOST_BREAKPOINTS.
void weir_live_step(weir_live *live);
void weir_live_continue(weir_live *live, weir_breakpoints list);
// Pauses a running child as soon as its firings in hand have ended. A signal handler may call it.
void weir_live_interrupt(const weir_live *live);

// While the run is running, this becomes readable when it no longer is.
int weir_live_descriptor(const weir_live *live);
// Waits for that until the deadline or a signal; 0 polls. The state lives as long as `live`.
const weir_live_state *weir_live_await(weir_live *live, int64_t deadline);

#endif
