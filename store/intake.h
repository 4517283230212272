// Takes what one process left, in its database and its rings, into the trace or a private copy of
// it.
#ifndef WEIR_STORE_INTAKE_H
#define WEIR_STORE_INTAKE_H

#include "store/files.h"
#include "store/rings.h"
#include "store/shard.h"

// How much of one process a private copy has.
typedef struct {
    weir_shard_marks marks; // in the process's database
    // The copy's rows with ids after the first, up to the second, came from its rings. They have no
    // key to be known by, so they make way when the database has them.
    weir_shard_marks before_tails, after_tails;
} weir_followed;

typedef struct {
    weir_arena arena;
    weir_rows rows;
    weir_run_facts run; // as the process's own files must state it
    weir_process_files files;
    weir_ring_tails tails;
    weir_db *shard;
    weir_followed followed;
    // The first reason for which records are missing, though the rest can be used.
    weir_error *loss;
} weir_intake;

typedef enum {
    WEIR_TAKE_FOR_GOOD, // any loss undoes it: the files may yet be completed or repaired
    WEIR_TAKE_ALL,
    WEIR_TAKE_NEWS, // what has come since `followed` was set
} weir_intake_kind;

// Reads the rings. Call weir_intake_end, even after an error.
WEIR_MUST_USE weir_error *weir_intake_start(weir_intake *self, const char *trace,
                                            const weir_run_facts *run, int32_t process);
// All or nothing.
WEIR_MUST_USE weir_error *weir_intake_run(weir_intake *self, weir_db *db, weir_intake_kind kind);
// Keeps a fault of the side files as a loss, and passes any other error on.
WEIR_MUST_USE weir_error *weir_intake_tolerate(weir_intake *self, weir_error *error);
void weir_intake_end(weir_intake *self);

// Whether the database has all that the process recorded.
WEIR_MUST_USE weir_error *weir_process_is_whole(weir_db *db, int32_t process, bool *out);
// Opens its database to read, whether or not it is alive.
WEIR_MUST_USE weir_error *weir_process_open(const weir_process_files *files, weir_db **out);

#endif
