#include "gui/recording.h"

#include "analysis/diagnose.h"
#include "viz/picture.h"

static void forget(weir_recording *recording) {
    WEIR_EACH (const weir_graph_run, run, recording->runs)
        weir_replay_close(run->replay);
    weir_arena_free(&recording->arena);
    *recording = (weir_recording){recording->trace};
}

weir_error *weir_recording_read(weir_recording *recording) {
    forget(recording);
    weir_arena *arena = &recording->arena;
    weir_diagnosis diagnosis = {0};
    WEIR_TRY(weir_diagnose(recording->trace, arena, &diagnosis));
    WEIR_EACH (const weir_finding, finding, diagnosis.findings)
        WEIR_PUSH(arena, recording->findings, *finding);
    const weir_trace_contents *contents = weir_trace_describe(recording->trace);
    // That a run is still going is no doubt in a window that follows it.
    WEIR_EACH (const weir_finding, warning, diagnosis.warnings)
        if (contents->status != WEIR_RUN_LIVE || !weir_same_text(warning->kind, "unfinished-run"))
            WEIR_PUSH(arena, recording->findings, *warning);
    for (int32_t i = 0; i < contents->graphs.count; i++) {
        WEIR_PUSH(arena, recording->runs, (weir_graph_run){0});
        weir_graph_run *run = &recording->runs.at[i];
        if (!weir_graph_was_run(contents, i))
            continue;
        WEIR_TRY(weir_trace_task_times(recording->trace, arena, i, &run->times));
        WEIR_TRY(weir_replay_open_at(recording->trace, i, INT64_MAX, &run->replay));
        WEIR_TRY(weir_replay_seek(run->replay, INT64_MAX, INT32_MAX));
    }
    return NULL;
}

void weir_recording_close(weir_recording *recording) {
    forget(recording);
    if (recording->trace)
        weir_trace_close(recording->trace);
    recording->trace = NULL;
}
