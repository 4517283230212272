// What `weir run` does beyond running when it records tensors, or runs under a debugger.
#ifndef WEIR_CLI_RECORDING_H
#define WEIR_CLI_RECORDING_H

#include "analysis/diagnose.h"
#include "api/live/server.h"
#include "cli/args.h"

typedef struct {
    const char *trace;        // that has stats, or NULL
    bool scratch;             // it was made only for them
    weir_live_server *server; // NULL unless a debugger started the run
} weir_run_recording;

// Completes the parameters from the flags.
WEIR_MUST_USE weir_error *weir_run_recording_start(weir_args *args, weir_context_params *params,
                                                   weir_run_recording *out);
// Once the ranks have closed: adds the findings that the stats hold.
WEIR_MUST_USE weir_error *weir_run_recording_diagnose(const weir_run_recording *recording,
                                                      weir_arena *arena, weir_diagnosis *diagnosis);
void weir_run_recording_end(weir_run_recording *recording);

#endif
