// What all the graphs of one rank share: its link to the other ranks, the order of its calls, what
// its program is waiting for, and the first error.
//
// One thread at a time acts as the rank's program. The rank's own threads are one for each stream
// and a monitor, which answers the other ranks whatever the program is doing.
#ifndef WEIR_CORE_RUNTIME_RANK_H
#define WEIR_CORE_RUNTIME_RANK_H

#include <stdatomic.h>

#include "core/base/file.h"
#include "core/base/map.h"
#include "core/comm/comm.h"
#include "core/plan/waits.h"
#include "core/runtime/sink.h"

typedef struct weir_runner weir_runner;
typedef struct weir_watchdog weir_watchdog;

typedef enum {
    WEIR_LETTER_FAILURE,   // to all: the run stops
    WEIR_LETTER_REJECTION, // to all: the sender refused a call
    WEIR_LETTER_PROBE,     // from the watchdog
    WEIR_LETTER_STATUS,    // and the answer
    WEIR_LETTER_ALIVE,     // from the watchdog, while it waits for other answers
    WEIR_LETTER_CONFER,    // to rank 0
    WEIR_LETTER_DECISION,  // and the answer
    WEIR_LETTER_LEAVING,   // to rank 0
    WEIR_LETTER_ALL_LEFT,  // and the answer
} weir_letter_kind;

// Something that all ranks do together.
typedef struct {
    weir_label purpose; // "compiling `train`"
    weir_label source;  // the program's line, or empty
} weir_conference;

typedef struct weir_rank {
    weir_comm *comm;
    int32_t id, count;
    int64_t stall_after_ns;
    _Atomic uint64_t versions; // the last one given to a tensor's values
    atomic_bool stopped;       // `failure` is set
    pthread_t monitor;
    weir_watchdog *watchdog; // rank 0's; only the monitor touches it

    pthread_mutex_t lock; // guards all that follows
    pthread_cond_t changed;
    weir_arena arena;
    weir_sink *sink; // NULL without a trace
    weir_error *failure;
    bool failure_recorded; // by some rank
    bool failure_relayed;  // by rank 0, for a rank that had no memory to tell the others
    weir_letter *spares;   // set aside at the start, so that ending a run needs no memory
    weir_findings findings;
    weir_map causes; // the index of each of those
    weir_runner *runners;
    int32_t channels_used;

    // Calls are numbered from 1 across all graphs, and finish in that order.
    int64_t calls_made, calls_finished;
    const weir_runner *last_called;
    int64_t last_switch; // the latest call that was not of `last_called`

    weir_caller_state caller;
    weir_runner *calling;       // while it is blocked in a call
    int64_t awaited_call;       // while it is waiting
    int64_t progress_ns;        // when it last reported progress, or 0
    weir_label activity;        // in that report; empty from its next call on
    int64_t conferences;        // how many it has entered
    weir_conference conference; // the latest
    weir_letter **offers;       // on rank 0, from each rank, for the conference in hand
    int32_t offer_count;
    weir_letter *decision;
    int32_t leavers; // on rank 0
    bool all_left;
} weir_rank;

// Takes the comm over, even if it fails. `stall_after_ns` of 0 or less turns stall reports off.
WEIR_MUST_USE weir_error *weir_rank_open(weir_comm *comm, int64_t stall_after_ns, weir_rank **out);
void weir_rank_set_sink(weir_rank *rank, weir_sink *sink);

// Returns when the rank's first `calls` calls have finished, or with the run's failure.
WEIR_MUST_USE weir_error *weir_rank_wait(weir_rank *rank, int64_t calls);
// A copy of the run's failure, or NULL.
WEIR_MUST_USE weir_error *weir_rank_status(weir_rank *rank);

// Any thread: the program is getting on with `activity`.
void weir_rank_progress(weir_rank *rank, const char *activity);

// Keeps the finding and records it, unless it repeats one. A stall replaces its earlier report.
void weir_rank_report(weir_rank *rank, const weir_finding *finding);
// Stops every rank, unless the run has already failed: the first error stays the root cause.
// Takes the error over, and records it as a finding.
void weir_rank_fail(weir_rank *rank, weir_error *error);
// The same with a copy, for an error that leaves the ranks out of step. Returns it; accepts NULL.
WEIR_MUST_USE weir_error *weir_rank_fail_with(weir_rank *rank, weir_error *error);
// weir_rank_fail for a failure within a step. `where` has the graph, the op and the step.
void weir_rank_fail_at(weir_rank *rank, weir_error *error, const weir_finding *where);

// What rank 0 does with every rank's offer. It answers each rank with weir_rank_answer, or none.
typedef weir_error *(*weir_decider)(weir_rank *rank, const weir_bytes *offers, void *data);
// Something that all ranks do together, in the same order. `purpose` reads "compiling `train`".
// An error stops the run. The caller frees `decision`, if it asks for it.
WEIR_MUST_USE weir_error *weir_rank_confer_at(weir_source source, weir_rank *rank,
                                              const char *purpose, weir_bytes offer,
                                              weir_decider decide, void *data,
                                              weir_letter **decision);
#define weir_rank_confer(...) weir_rank_confer_at((weir_source){0}, __VA_ARGS__)
WEIR_MUST_USE weir_error *weir_rank_answer(weir_rank *rank, int32_t to, weir_bytes decision);

// Tells the others that this rank is done, and waits until all are. Returns false if, after a
// failure, some process did not answer in time.
bool weir_rank_leave(weir_rank *rank);
// Stops the monitor. Only weir_runner_destroy and weir_rank_close may follow.
void weir_rank_stop_monitor(weir_rank *rank);
// `clean` is what weir_rank_leave returned. The runners have been destroyed.
void weir_rank_close(weir_rank *rank, bool clean);

// For the runtime's own files:
WEIR_MUST_USE weir_error *weir_rank_post(weir_rank *rank, int32_t to, weir_letter_kind kind,
                                         const void *bytes, size_t size);
#define WEIR_SPARE_BYTES 8
void weir_rank_post_spare_locked(weir_rank *rank, int32_t to, weir_letter_kind kind,
                                 weir_bytes bytes);
// Sends the finding to every other rank, after `prefix`.
WEIR_MUST_USE weir_error *weir_rank_tell_all(weir_rank *rank, weir_letter_kind kind,
                                             weir_bytes prefix, const weir_finding *finding);
void weir_rank_keep_locked(weir_rank *rank, const weir_finding *finding, bool record);
// "file:line", with the start of a long path cut off and every unused byte zero.
weir_label weir_source_label(weir_source source);
// failure.c
// Stops this rank alone, with the lock held. Takes the error over; false if one came before.
bool weir_rank_stop_locked(weir_rank *rank, weir_error *error);
// Then stops the others. The finding has been recorded, if this rank has a trace.
void weir_rank_tell_failure_locked(weir_rank *rank, const weir_finding *finding);
void weir_hear_failure(weir_rank *rank, const weir_letter *letter);
// Records the run's failure if it came from a rank that had no trace yet, or no longer had one.
void weir_record_failure_locked(weir_rank *rank);
// monitor.c
void *weir_monitor_main(void *data); // a weir_rank

#endif
