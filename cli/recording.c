#include "cli/recording.h"

#include <stdlib.h>

#include "analysis/findings/findings.h"
#include "api/scratch_trace.h"

static const char *flag_or_variable(const char *flag, const char *name) {
    const char *value = flag ? flag : secure_getenv(name);
    return value && *value ? value : NULL;
}

weir_error *weir_run_recording_start(weir_args *args, weir_context_params *params,
                                     weir_run_recording *out) {
    weir_record_level level = WEIR_RECORD_METAS;
    params->snapshot_every = args->snapshot_every;
    params->record = args->control >= 0 ? "values" : flag_or_variable(args->record, "WEIR_RECORD");
    params->trace = flag_or_variable(params->trace, "WEIR_TRACE");
    if (params->record)
        WEIR_TRY(weir_record_level_from(params->record, &level));
    if (level != WEIR_RECORD_METAS && !params->trace) {
        if (level == WEIR_RECORD_VALUES || weir_under_launcher())
            return weir_fail(WEIR_INVALID, "--record %s needs --trace FILE%s", params->record,
                             level == WEIR_RECORD_STATS ? " under a launcher" : "");
        WEIR_TRY(weir_scratch_trace_create(&args->arena, &params->trace));
        out->scratch = true;
    }
    out->trace = level == WEIR_RECORD_METAS ? NULL : params->trace;
    if (args->control < 0)
        return NULL;
    params->stall_after = -1;
    return weir_live_server_open(args->control > INT32_MAX ? -1 : (int)args->control, &out->server);
}

weir_error *weir_run_recording_diagnose(const weir_run_recording *recording, weir_arena *arena,
                                        weir_diagnosis *diagnosis) {
    weir_trace *trace = NULL;
    if (!recording->trace)
        return NULL;
    WEIR_TRY(weir_trace_open(recording->trace, &trace));
    weir_error *error = weir_find_non_finite(trace, arena, diagnosis);
    error = error ? error : weir_find_divergence(trace, arena, diagnosis);
    weir_trace_close(trace);
    return error;
}

void weir_run_recording_end(weir_run_recording *recording) {
    bool unwanted = weir_live_server_close(recording->server);
    weir_scratch_trace_remove(recording->scratch || unwanted ? recording->trace : NULL);
}
