// Rank 0 asks every rank for its status ten times a second. When two rounds in a row agree, those
// statuses held together at one moment, and the firing rule says whether anything could still move.
// So a deadlock is found from the state and never from a timeout, however loaded the machine is.
#ifndef WEIR_CORE_RUNTIME_WATCHDOG_H
#define WEIR_CORE_RUNTIME_WATCHDOG_H

#include "core/runtime/rank.h"

// The rank that watches rank 0, which sends it a letter on every tick.
#define WEIR_DEPUTY 1

// Only the monitor's thread calls these, apart from the first two. An error is to stop the run.
WEIR_MUST_USE weir_error *weir_watchdog_create(weir_rank *rank, weir_watchdog **out);
void weir_watchdog_destroy(weir_watchdog *watchdog);
// Starts a round unless one is still open, and says when to call again.
WEIR_MUST_USE weir_error *weir_watchdog_tick(weir_watchdog *watchdog, int64_t *next);
// Takes a status letter over.
WEIR_MUST_USE weir_error *weir_watchdog_hear(weir_watchdog *watchdog, weir_letter *letter);
// Every rank has left, so whatever held the run up is over.
WEIR_MUST_USE weir_error *weir_watchdog_finish(weir_watchdog *watchdog);

#endif
