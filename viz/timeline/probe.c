#include "viz/timeline/probe.h"

#include <glib.h>

enum {
    MOST_STREAMS_ASKED = 64,
};

weir_probe weir_probe_of(weir_trace *trace, int32_t graph, weir_id stream) {
    const weir_trace_graph *recorded = &weir_trace_describe(trace)->graphs.at[graph];
    int64_t length = MAX(recorded->plan->streams.at[stream].firings.count, 1);
    const weir_stream_progress *progress = &weir_trace_progress(trace, graph)[stream];
    return (weir_probe){trace, graph, stream, length, progress->first, progress->begun};
}

// The range grows only across a gap in the trace.
weir_error *weir_probe_next(const weir_probe *probe, int64_t first, int64_t end,
                            weir_recorded_firing *out) {
    *out = WEIR_NO_FIRING;
    weir_error *error = NULL;
    end = MIN(end, probe->end);
    for (int64_t count = 1; first < end && out->sequence < 0 && !error; count *= 2) {
        weir_arena scratch = {0};
        weir_recorded_firings found = {0};
        error = weir_trace_firings(probe->trace, &scratch, probe->graph, probe->stream, first,
                                   MIN(first + count, end), &found);
        if (!error && found.count > 0)
            *out = found.at[0];
        weir_arena_free(&scratch);
        first += count;
    }
    return error;
}

weir_error *weir_probe_at(const weir_probe *probe, int64_t time_ns, weir_recorded_firing *out) {
    WEIR_TRY(weir_probe_next(probe, probe->first, probe->end, out));
    for (int64_t end = probe->end; out->sequence >= 0 && end - out->sequence > 1;) {
        int64_t middle = out->sequence + (end - out->sequence) / 2;
        weir_recorded_firing found;
        WEIR_TRY(weir_probe_next(probe, middle, end, &found));
        if (found.sequence >= 0 && found.start_ns <= time_ns)
            *out = found;
        else
            end = middle;
    }
    return NULL;
}

static void widen(weir_period *period, weir_recorded_firing firing) {
    if (firing.sequence < 0)
        return;
    if (period->from_ns < 0 || firing.start_ns < period->from_ns)
        period->from_ns = firing.start_ns;
    period->to_ns = MAX(period->to_ns, MAX(firing.start_ns, firing.end_ns));
}

weir_error *weir_probe_step(const weir_timeline *timeline, weir_trace *trace, int32_t graph,
                            int64_t step, weir_period *out) {
    *out = (weir_period){-1, -1};
    const weir_timeline_graph *shown = &timeline->graphs.at[graph];
    int32_t count = shown->plan ? shown->plan->streams.count : 0;
    for (weir_id stream = 0, asked = 0; stream < count && asked < MOST_STREAMS_ASKED; stream++) {
        weir_probe probe = weir_probe_of(trace, graph, stream);
        if (shown->streams[stream].calls || step < 0 || step > probe.end / probe.length)
            continue;
        int64_t first = step * probe.length, end = MIN(first + probe.length, probe.end);
        weir_recorded_firing found;
        WEIR_TRY(weir_probe_next(&probe, first, end, &found));
        widen(out, found);
        WEIR_TRY(weir_probe_next(&probe, MAX(first, end - 1), end, &found));
        widen(out, found);
        asked++;
    }
    return NULL;
}
