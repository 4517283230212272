#include "analysis/findings/last_record.h"

#include <inttypes.h>

#include "core/plan/machine.h"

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
            .awaited = WEIR_NONE,
        };
        if (outweighs(&record, best))
            *best = record;
    }
    return NULL;
}

weir_error *weir_last_record_of_stream(weir_trace *trace, weir_arena *arena, int32_t graph,
                                       weir_id stream, weir_last_record *best) {
    const weir_stream_progress *progress = &weir_trace_progress(trace, graph)[stream];
    WEIR_EACH (const int64_t, sequence, progress->unfinished)
        WEIR_TRY(consider(trace, arena, graph, stream, *sequence, best));
    return progress->begun ? consider(trace, arena, graph, stream, progress->begun - 1, best)
                           : NULL;
}

// For the records that are of this plan.
static weir_error *find_awaited(weir_arena *arena, const weir_plan *plan,
                                const weir_stream_progress *progress, weir_last_record *records) {
    weir_machine machine;
    WEIR_TRY(weir_machine_init(arena, plan, &machine));
    for (weir_id id = 0; id < plan->streams.count; id++)
        if (progress[id].begun > 0)
            weir_machine_set_stream(&machine, id, progress[id].begun,
                                    weir_settled_firings(&progress[id]));
    for (weir_id id = 0; id < plan->streams.count; id++) {
        weir_last_record *record = &records[progress[id].rank];
        weir_need need;
        if (record->plan == plan && record->task->stream == id && record->unfinished &&
            !weir_machine_can_end(&machine, (weir_id)(record->task - plan->tasks.at), &need))
            record->awaited = plan->tasks.at[need.task].rank;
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
        const weir_stream_progress *progress = weir_trace_progress(trace, graph);
        for (weir_id stream = 0; plan && stream < plan->streams.count; stream++)
            if (progress[stream].begun > 0)
                WEIR_TRY(weir_last_record_of_stream(trace, arena, graph, stream,
                                                    &(*out)[progress[stream].rank]));
        if (plan && plan->meetings.count > 0 && plan->rank_count <= contents->rank_count)
            WEIR_TRY(find_awaited(arena, plan, progress, *out));
    }
    return NULL;
}

weir_last_record weir_most_telling_record(const weir_last_record *records, const weir_ids *ranks) {
    weir_last_record best = {0};
    WEIR_EACH (const int32_t, rank, *ranks)
        if (outweighs(&records[*rank], &best))
            best = records[*rank];
    return best;
}

void weir_last_record_explain(weir_text *text, const weir_last_record *record, int32_t ranks) {
    const char *was = ranks == 1 ? "was" : "were";
    if (!record->plan) {
        weir_text_printf(text, "had recorded no firing");
        return;
    }
    if (!record->unfinished)
        weir_text_printf(text, "had last finished");
    else if (record->task->meeting == WEIR_NONE)
        weir_text_printf(text, "%s running", was);
    else if (record->awaited == WEIR_NONE)
        weir_text_printf(text, "%s in", was);
    else
        weir_text_printf(text, "%s waiting for rank %d in", was, record->awaited);
    weir_text_printf(text, " `%s` at step %" PRId64, record->task->name, record->step);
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
