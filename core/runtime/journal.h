// Keeps a rank's standstill note in the trace true. Only the monitor's thread uses it.
#ifndef WEIR_CORE_RUNTIME_JOURNAL_H
#define WEIR_CORE_RUNTIME_JOURNAL_H

#include "core/runtime/rank.h"

// Zeroed is new. Free `status` at the end.
typedef struct {
    weir_letter *status; // at the last look
    int64_t still_ns, noted_ns;
} weir_journal;

// `elapsed_ns` is the time since the last look.
void weir_journal_look(weir_journal *journal, weir_rank *rank, int64_t elapsed_ns);
// Any thread: notes that the rank's program has finished.
void weir_journal_close_locked(weir_rank *rank);

#endif
