// What a debugger and its paused child say to each other: one struct in each packet of a socket
// pair. The child answers each resumption with one pause, or by exiting.
#ifndef WEIR_API_LIVE_PROTOCOL_H
#define WEIR_API_LIVE_PROTOCOL_H

#include "api/live.h"
#include "core/runtime/gate.h"

#define WEIR_LIVE_PROTOCOL 1

typedef enum {
    WEIR_LIVE_STEP,
    WEIR_LIVE_CONTINUE,
    WEIR_LIVE_INTERRUPT,
    WEIR_LIVE_SCRATCH, // the trace is temporary, so the child removes it if it outlives its parent
} weir_live_order;

// The packet ends after the breakpoints that are in use.
typedef struct {
    int32_t protocol, order;
    weir_breakpoint breakpoints[WEIR_MOST_BREAKPOINTS];
} weir_live_command;

typedef struct {
    int64_t protocol;
    weir_pause pause;
} weir_live_answer;

#endif
