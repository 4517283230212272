#include "formats/perfetto/perfetto.h"

#include <inttypes.h>

#include "analysis/diagnose.h"
#include "formats/perfetto/events.h"
#include "store/collectives.h"

typedef struct {
    weir_trace *trace;
    int64_t step;
} request;

static void mark_findings(weir_events *events, const weir_findings *findings) {
    WEIR_EACH (const weir_finding, finding, *findings) {
        weir_events_mark(events, finding->kind, finding->warning ? "warning" : "finding");
        weir_events_text(events, "summary", finding->summary);
        weir_events_text(events, "source", finding->source);
        weir_events_text(events, "fix", finding->fix);
        if (finding->step >= 0)
            weir_events_number(events, "step", finding->step);
    }
}

static weir_error *write_events(weir_events *events, const request *asked) {
    const weir_trace_contents *contents = weir_trace_describe(asked->trace);
    weir_events_begin(events, contents->rank_count);
    if (weir_trace_is_imported(asked->trace))
        WEIR_TRY(weir_export_collectives(events, asked->trace));
    for (int32_t graph = 0; graph < contents->graphs.count; graph++)
        if (contents->graphs.at[graph].plan)
            WEIR_TRY(weir_export_graph(events, asked->trace, graph, asked->step));
    weir_diagnosis diagnosis;
    WEIR_TRY(weir_diagnose(asked->trace, &events->arena, &diagnosis));
    mark_findings(events, &diagnosis.findings);
    mark_findings(events, &diagnosis.warnings);
    weir_events_end(events);
    return NULL;
}

static weir_error *fill(FILE *file, void *data) {
    weir_events events = {file};
    weir_error *error = write_events(&events, data);
    weir_arena_free(&events.arena);
    return error;
}

static weir_error *require_something(const weir_trace *trace, int64_t step) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    bool has_plan = false, has_step = false;
    WEIR_EACH (const weir_trace_graph, graph, contents->graphs) {
        has_plan |= graph->plan != NULL;
        has_step |= graph->plan && weir_graph_has_step(graph, step);
    }
    if (!has_plan && contents->status == WEIR_RUN_NONE)
        return weir_fail(WEIR_INVALID, "there is neither a run nor a plan to export");
    return step < 0 || has_step ? NULL
                                : weir_fail(WEIR_INVALID, "the trace has no step %" PRId64, step);
}

weir_error *weir_perfetto_write(weir_trace *trace, int64_t step, const char *path) {
    WEIR_TRY(require_something(trace, step));
    return weir_file_stream(path, fill, &(request){trace, step});
}
