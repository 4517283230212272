// Recording sample runs, and looking at their files as a user would.
#ifndef WEIR_TESTS_STORE_FIXTURE_H
#define WEIR_TESTS_STORE_FIXTURE_H

#include "store/recorder.h"
#include "store/trace.h"
#include "tests/store/simulation.h"
#include "tests/support/test.h"

// One process's recording of a run of a plan.
typedef struct {
    weir_plan *plan;
    weir_recorder *recorder;
    weir_sink *sink;
    simulation run;
} recording;

// "run.weir" in the test's folder, followed by the suffix.
const char *trace_path(const char *suffix);

// Takes over the plan. The path, the rank count and the run's id are filled in if they are zero.
// Only the ranks of this process are recorded, and process 0 adds the graph.
recording start_recording(weir_plan *plan, weir_recorder_params params);
void stop_recording(recording *self);
// A whole, closed run of the sample plan, named "x".
void record_sample(int32_t rank_count, int64_t steps);

// Runs the function in a child process, which is then killed with SIGKILL.
void run_and_kill(void (*work)(void));
// Three steps of the sample on two ranks. At step 3, rank 0 waits in `reduce` and rank 1 is inside
// `fused`; calls for steps up to 5 have been made.
void hang_at_step_3(simulation *run);

weir_trace *open_trace(void);
// The summaries of its findings and warnings, a line each.
const char *summaries(const weir_findings *findings);

// Runs SQL on a plain connection, as the sqlite3 shell would. Columns are joined by '|', and rows
// by ' '; NULL is "NULL".
const char *sql(const char *statement);
#define SQL_GIVES(statement, expected) ck_assert_str_eq(sql(statement), (expected))

// The names in the test's folder, sorted, joined by ' '.
const char *folder_listing(void);
void copy_file(const char *from, const char *to);

#endif
