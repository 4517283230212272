// A rank's part of one plan, loaded on a device, with a thread for each of its streams.
// Only the rank's program calls these.
#ifndef WEIR_CORE_RUNTIME_RUNNER_H
#define WEIR_CORE_RUNTIME_RUNNER_H

#include "core/plan/part.h"
#include "core/runtime/storage.h"

typedef struct weir_tap weir_tap; // tap.h

// What these point to must outlive the runner.
typedef struct {
    weir_graph_key key;
    const weir_part *part;
    const weir_plan *whole; // needed on rank 0, for the watchdog
    bool shared;            // all the ranks run it
    weir_device *device;
    weir_storage *const *variables; // for each of the job's; NULL where the rank has no piece
    weir_recording *recording;      // the rank's; NULL records metas alone
    weir_tap *tap;                  // may be NULL
    bool one_by_one; // one thread loads every rank, so their devices cannot be connected
} weir_runner_params;

// The plan may come from a file: what could not be run safely is an invalid-plan finding.
WEIR_MUST_USE weir_error *weir_runner_load(weir_rank *rank, const weir_runner_params *params,
                                           weir_runner **out);

// Queues one step, waiting only for a slot in the call queues. `ports` has the job's inputs and
// then its outputs, NULL where the rank has no piece; the caller has checked their metas.
// `own_number` is the program's for the step, or -1.
WEIR_MUST_USE weir_error *weir_runner_call(weir_runner *runner, weir_storage *const *ports,
                                           weir_source source, int64_t own_number);
// The number of steps called so far, which is the step of the next call.
int64_t weir_runner_steps(const weir_runner *runner);
// The step that the next call's kernels are told. It is the same, unless it has been set, as on
// resuming from a checkpoint. Setting it waits for the queued calls.
int64_t weir_runner_training_step(const weir_runner *runner);
WEIR_MUST_USE weir_error *weir_runner_set_training_step(weir_runner *runner, int64_t step);
// The number, among all the rank's calls, of its latest; 0 if it has had none.
int64_t weir_runner_last_call(const weir_runner *runner);
// Records that a call was refused, and tells the other ranks. If all refuse the same call the graph
// stays usable; if some accept it, the run stops. `seen`, if not NULL, is the input at fault.
WEIR_MUST_USE weir_error *weir_runner_reject(weir_runner *runner, const weir_finding *finding,
                                             const weir_meta_event *seen);

// Stops its threads and frees what it has on the device. Unless its calls have finished, the run
// must have failed. It still answers the watchdog, since other ranks may yet wait for it.
void weir_runner_unload(weir_runner *runner);
// Unloads it too. Accepts NULL.
void weir_runner_destroy(weir_runner *runner);

#endif
