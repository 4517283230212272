#include "analysis/findings/last_record.h"

#include <inttypes.h>

// Work in hand says most, then a wait for other ranks, then finished work. Calls say least, since
// they run steps ahead of the work.
static int weight(const weir_last_record *record) {
    if (!record->plan)
        return 0;
    if (record->task->kind == WEIR_TASK_CALL)
        return 1;
    if (!record->unfinished)
        return 2;
    return record->task->meeting == WEIR_NONE ? 4 : 3;
}

static bool outweighs(const weir_last_record *a, const weir_last_record *b) {
    if (weight(a) != weight(b))
        return weight(a) > weight(b);
    // Of those launched on a device and not finished, the oldest is the one that was running.
    return a->unfinished && b->unfinished ? a->time_ns < b->time_ns : a->time_ns > b->time_ns;
}

static weir_error *consider(weir_trace *trace, weir_arena *arena, int32_t graph, weir_id stream,
                            int64_t sequence, weir_last_record *best) {
    const weir_plan *plan = weir_trace_describe(trace)->graphs.at[graph].plan;
    const weir_stream *firings = &plan->streams.at[stream];
    weir_recorded_firings found;
    WEIR_TRY(weir_trace_firings(trace, arena, graph, stream, sequence, sequence + 1, &found));
    WEIR_EACH (const weir_recorded_firing, firing, found) {
        weir_last_record record = {
            .plan = plan,
            .task = &plan->tasks.at[firings->firings.at[sequence % firings->firings.count].task],
            .rank = best->rank,
            .step = sequence / firings->firings.count,
            .unfinished = firing->end_ns < 0,
            .time_ns = firing->end_ns < 0 ? firing->start_ns : firing->end_ns,
        };
        if (outweighs(&record, best))
            *best = record;
    }
    return NULL;
}

weir_error *weir_last_records(weir_trace *trace, weir_arena *arena, weir_last_record **out) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    WEIR_ALLOC(arena, *out, contents->rank_count);
    for (int32_t rank = 0; rank < contents->rank_count; rank++)
        (*out)[rank].rank = rank;
    for (int32_t graph = 0; graph < contents->graphs.count; graph++) {
        const weir_plan *plan = contents->graphs.at[graph].plan;
        for (weir_id stream = 0; plan && stream < plan->streams.count; stream++) {
            const weir_stream_progress *progress = &weir_trace_progress(trace, graph)[stream];
            if (progress->begun == 0)
                continue;
            weir_last_record *best = &(*out)[progress->rank];
            WEIR_EACH (const int64_t, sequence, progress->unfinished)
                WEIR_TRY(consider(trace, arena, graph, stream, *sequence, best));
            WEIR_TRY(consider(trace, arena, graph, stream, progress->begun - 1, best));
        }
    }
    return NULL;
}

weir_last_record weir_most_telling_record(const weir_trace_contents *contents,
                                          const weir_last_record *records, weir_run_status status) {
    weir_last_record best = {0};
    WEIR_EACH (const weir_trace_process, process, contents->processes)
        WEIR_EACH (const int32_t, rank, process->ranks)
            if (process->status == status && outweighs(&records[*rank], &best))
                best = records[*rank];
    return best;
}

void weir_last_record_explain(weir_text *text, const weir_last_record *record) {
    if (!record->plan)
        weir_text_printf(text, "had recorded no firing");
    else if (!record->unfinished)
        weir_text_printf(text, "had last finished `%s` at step %" PRId64, record->task->name,
                         record->step);
    else
        weir_text_printf(text, "was %s `%s` at step %" PRId64,
                         record->task->meeting == WEIR_NONE ? "running" : "waiting in",
                         record->task->name, record->step);
}

weir_error *weir_last_record_locate(weir_arena *arena, const weir_last_record *record,
                                    weir_finding *finding) {
    if (!record->plan)
        return NULL;
    const weir_job *job = record->plan->job;
    finding->step = record->step;
    WEIR_NEED(finding->graph = weir_arena_strdup(arena, job->name));
    if (record->task->nodes.count == 0)
        return NULL;
    const weir_node *node = &job->nodes.at[record->task->nodes.at[0]];
    WEIR_NEED(finding->op = weir_arena_strdup(arena, node->name));
    finding->source = weir_source_text(arena, node->source);
    WEIR_NEED(finding->source || !node->source.file);
    return NULL;
}
