// Brings a run's shards and ring tails together: into the trace itself where that is safe, and
// otherwise into a private copy of it.
#ifndef WEIR_STORE_MERGE_H
#define WEIR_STORE_MERGE_H

#include "store/schema.h"

typedef struct {
    weir_db *db; // the caller closes it, even after an error
    weir_run_facts run;
    bool *alive;           // for each process
    const char **problems; // for each process: why some of its records are not there, or NULL
} weir_gathered;

// Opens a trace, given by its located path, with all that its side files hold. If no writer is
// alive, it first folds them in for good where it can. The arrays are in the arena.
WEIR_MUST_USE weir_error *weir_gather(weir_arena *arena, const char *trace, weir_gathered *out);

// Moves all that dead or finished processes left into the trace, whose database is open for
// writing, seals it, and removes their side files. One that is alive, or whose files are damaged
// or incomplete, is left as it is; the first such damage is returned after the rest is done.
WEIR_MUST_USE weir_error *weir_fold(weir_db *db, const char *trace, const weir_run_facts *run);

#endif
