// unfinished-run: a warning that having no finding does not mean that the run went well.
#include "analysis/findings/findings.h"
#include "analysis/findings/last_record.h"

weir_error *weir_find_unfinished_run(weir_trace *trace, weir_arena *arena,
                                     weir_diagnosis *diagnosis) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    bool live = contents->status == WEIR_RUN_LIVE;
    if (!live && (contents->status != WEIR_RUN_CLOSED || diagnosis->findings.count))
        return NULL;
    weir_last_record *records;
    WEIR_TRY(weir_last_records(trace, arena, &records));
    weir_ids ranks = {0};
    WEIR_EACH (const weir_trace_process, process, contents->processes)
        WEIR_EACH (const int32_t, rank, process->ranks)
            if (process->status == contents->status)
                WEIR_PUSH(arena, ranks, *rank);
    weir_last_record last = weir_most_telling_record(records, &ranks);
    if (!live && !last.unfinished)
        return NULL;

    weir_finding warning = WEIR_BLANK_FINDING("unfinished-run");
    warning.warning = true;
    weir_text text = {0};
    weir_text_printf(&text, live ? "The run is still going on"
                                 : "The trace was closed with a firing that has no recorded end");
    if (last.plan) {
        weir_text_printf(&text, "; rank %d ", last.rank);
        weir_last_record_explain(&text, &last, 1);
    }
    weir_text_printf(&text, ".");
    WEIR_NEED(warning.summary = weir_text_finish(&text, arena));
    WEIR_TRY(weir_last_record_locate(arena, &last, &warning));
    WEIR_PUSH(arena, diagnosis->warnings, warning);
    return NULL;
}
