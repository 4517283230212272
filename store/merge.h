// Brings a run's shards and ring tails together: into the trace itself where that is safe, and
// otherwise into a private copy of it.
#ifndef WEIR_STORE_MERGE_H
#define WEIR_STORE_MERGE_H

#include "store/intake.h"

// Zeroed is empty. The caller releases it, even after an error.
typedef struct {
    weir_arena arena;
    weir_db *db;
    weir_run_facts run;
    bool *alive;             // for each process
    const char **problems;   // for each process: why some of its records are not there, or NULL
    weir_followed *followed; // for each process; NULL unless `db` is a private copy
} weir_gathered;

// Opens a trace, given by its located path, with all that its side files hold. If no writer is
// alive, it first folds them in for good where it can.
WEIR_MUST_USE weir_error *weir_gather(const char *trace, weir_gathered *out);
// The same for one that was open before, which must still be of that run.
WEIR_MUST_USE weir_error *weir_gather_again(const char *trace, uint64_t run_id, weir_gathered *out);
void weir_gathered_release(weir_gathered *gathered);
// Whether any writer was alive.
bool weir_gathered_is_live(const weir_gathered *gathered);
// Adds what live writers have recorded since, at a cost that follows that alone. If the run has
// ended, or its files are in flux, it gathers into `fresh` instead, which is otherwise left empty.
WEIR_MUST_USE weir_error *weir_gather_more(const char *trace, weir_gathered *gathered,
                                           weir_gathered *fresh);

// Moves all that dead or finished processes left into the trace, whose database is open for
// writing, seals it, and removes their side files. One that is alive, or whose files are damaged
// or incomplete, is left as it is; the first such damage is returned after the rest is done.
WEIR_MUST_USE weir_error *weir_fold(weir_db *db, const char *trace, const weir_run_facts *run);

#endif
