// What a process leaves in its rings file about its own health and its end, for the day it is gone.
// Times count from when it opened the trace.
#ifndef WEIR_STORE_VITALS_H
#define WEIR_STORE_VITALS_H

#include <stdint.h>

#include "core/base/error.h"

typedef struct {
    int64_t at_ns;
    int64_t resident_bytes; // 0 if unknown
} weir_heartbeat;

// Zeroed if the process left no word.
typedef struct {
    int64_t at_ns;
    int32_t signal;  // 0 if it called exit
    int32_t sender;  // a process id; 0 for the kernel, the terminal or the process itself
    uint64_t thread; // that took the signal
} weir_ending;

typedef struct weir_pulse weir_pulse;

// Writes a weir_heartbeat at the offset of the file, now and five times a second. It has a thread
// of its own, since a busy disk can hold up the trace's writer for seconds.
WEIR_MUST_USE weir_error *weir_pulse_start(int descriptor, int64_t offset, int64_t epoch_ns,
                                           weir_pulse **out);
weir_heartbeat weir_pulse_last(weir_pulse *pulse);
// Accepts NULL.
void weir_pulse_stop(weir_pulse *pulse);

// A process that goes on for this long after a signal has survived it.
#define WEIR_SIGNAL_SURVIVED_NS ((int64_t)2000000000)

// While any watch lasts, a fatal signal or an exit writes a weir_ending at the offset of the file,
// and then takes its course. A signal that the program ignores, or handles to stop in its own way,
// is left alone; its handler for a crash is called as before. Returns a watch, or -1 if there are
// too many. WEIR_NO_SIGNALS leaves all signals alone.
int weir_watch_ending(int descriptor, int64_t offset, int64_t epoch_ns);
// Accepts -1. The last one puts the handlers back, except where the program has replaced ours.
void weir_unwatch_ending(int watch);

#endif
