// A graph's firings, step by step, with arrows for its transfers and waits, and its memory.
#include <inttypes.h>

#include "analysis/memory.h"
#include "analysis/timing.h"
#include "formats/perfetto/events.h"

typedef struct {
    weir_events *events;
    const weir_plan *plan;
    weir_track *streams; // for each stream
    weir_track *steps;   // for each rank of the plan
    const char *memory_name;

    weir_timing timing;
    int32_t *threads; // for each firing of the step; 0 if it was not written
} exporter;

static weir_error *write_firing(exporter *self, int32_t index, bool critical) {
    const weir_replay_event *firing = &self->timing.step.firings.at[index];
    const weir_task *task = &self->plan->tasks.at[firing->task];
    weir_slice slice = {task->name, weir_task_kind_name(task->kind), firing->start_ns,
                        firing->end_ns};
    WEIR_TRY(weir_events_slice(self->events, &self->streams[task->stream], &slice,
                               &self->threads[index]));
    weir_events_number(self->events, "step", self->timing.step.number);
    if (task->firings_per_step > 1)
        weir_events_number(self->events, "micro_batch", firing->micro_batch);
    if (critical)
        weir_events_number(self->events, "critical", 1);
    if (task->meeting != WEIR_NONE)
        weir_events_text(self->events, "type", self->plan->meetings.at[task->meeting].type);
    if (task->nodes.count == 0 || task->kind != WEIR_TASK_COMPUTE)
        return NULL;
    const weir_node *node = &self->plan->job->nodes.at[task->nodes.at[0]];
    weir_events_text(self->events, "type", node->type);
    weir_events_text(self->events, "pass", weir_pass_name(node->pass));
    return NULL;
}

static weir_error *write_slices(exporter *self, weir_arena *arena) {
    const weir_step *step = &self->timing.step;
    bool *critical;
    WEIR_ALLOC(arena, critical, step->firings.count);
    WEIR_ALLOC(arena, self->threads, step->firings.count);
    WEIR_EACH (const weir_path_link, link, self->timing.critical_path)
        critical[link->firing] = true;
    for (int32_t index = 0; index < step->firings.count; index++)
        if (!step->firings.at[index].inferred)
            WEIR_TRY(write_firing(self, index, critical[index]));
    weir_label name = weir_label_printf("step %" PRId64, step->number);
    for (int32_t rank = 0, thread; rank < self->plan->rank_count; rank++) {
        const weir_rank_timing *span = &self->timing.ranks[rank];
        if (span->start_ns == span->end_ns)
            continue;
        WEIR_TRY(weir_events_slice(self->events, &self->steps[rank],
                                   &(weir_slice){name.chars, "step", span->start_ns, span->end_ns},
                                   &thread));
        weir_events_number(self->events, "waiting_ns", span->waiting_ns);
        weir_events_number(self->events, "bubble_ns", span->bubble_ns);
    }
    return NULL;
}

// An arrow binds to the slice that is open at its moment, so that must lie strictly within it.
static bool pin(const exporter *self, int32_t index, bool at_end, weir_flow_end *out) {
    if (index == WEIR_NONE || !self->threads[index])
        return false;
    const weir_replay_event *firing = &self->timing.step.firings.at[index];
    *out =
        (weir_flow_end){self->streams[self->plan->tasks.at[firing->task].stream].rank,
                        self->threads[index], at_end ? firing->end_ns - 1 : firing->start_ns + 1};
    return firing->end_ns - firing->start_ns >= 2 || (firing->end_ns < 0 && !at_end);
}

// Into a meeting, an arrow runs from where one entered to where the other left. Perfetto points it
// at the slice that began later, so a member that was there first gets an inner one to point at.
static void write_flow(const exporter *self, const char *name, int32_t from, int32_t to,
                       bool meeting) {
    weir_flow_end tail, head;
    // Readers refuse an arrow that goes back in time, as one between two clocks may.
    if (!pin(self, from, !meeting, &tail) || !pin(self, to, meeting, &head) ||
        head.time_ns <= tail.time_ns)
        return;
    const weir_replay_event *target = &self->timing.step.firings.at[to];
    if (meeting && target->start_ns < tail.time_ns)
        weir_events_inner(self->events, "exchange",
                          (weir_flow_end){head.rank, head.thread, tail.time_ns}, target->end_ns);
    weir_events_flow(self->events, name, tail, head);
}

static void write_flows(const exporter *self) {
    WEIR_EACH (const weir_transfer, transfer, self->timing.transfers)
        write_flow(self, "transfer", transfer->send, transfer->receive, true);
    WEIR_EACH (const weir_timed_wait, wait, self->timing.waits) {
        if (wait->need.kind != WEIR_NEEDS_PEER)
            write_flow(self, wait->need.kind == WEIR_NEEDS_TOKENS ? "tokens" : "slots",
                       wait->releaser, wait->firing, false);
        else if (self->plan->tasks.at[wait->task].kind == WEIR_TASK_COLLECTIVE)
            write_flow(self, "last to enter", wait->releaser, wait->firing, true);
    }
}

static weir_error *write_memory(const exporter *self, weir_arena *arena) {
    weir_rank_memory *memory;
    WEIR_TRY(weir_step_memory(arena, &self->timing.step, &memory));
    for (int32_t rank = 0; rank < self->plan->rank_count; rank++)
        WEIR_EACH (const weir_memory_sample, sample, memory[rank].samples) {
            weir_events_counter(self->events, self->steps[rank].rank, self->memory_name,
                                sample->time_ns);
            weir_events_number(self->events, "bytes", sample->bytes);
        }
    return NULL;
}

static weir_error *write_step(exporter *self, weir_trace *trace, weir_arena *arena, int32_t graph,
                              int64_t step) {
    WEIR_TRY(weir_time_step(trace, arena, graph, step, &self->timing));
    WEIR_TRY(write_slices(self, arena));
    write_flows(self);
    return write_memory(self, arena);
}

// A graph of one rank's own is planned as rank 0, whichever rank ran it.
static weir_error *name_tracks(exporter *self, const weir_stream_progress *progress) {
    const weir_plan *plan = self->plan;
    weir_arena *arena = &self->events->arena;
    const char *job = plan->job->name, *steps = weir_arena_printf(arena, "%s: steps", job);
    WEIR_NEED(steps && (self->memory_name = weir_arena_printf(arena, "%s: registers", job)));
    WEIR_ALLOC(arena, self->streams, plan->streams.count);
    WEIR_ALLOC(arena, self->steps, plan->rank_count);
    for (int32_t rank = 0; rank < plan->rank_count; rank++)
        self->steps[rank] = (weir_track){rank, steps};
    for (weir_id id = 0; id < plan->streams.count; id++) {
        self->streams[id].rank = progress[id].rank;
        WEIR_NEED(self->streams[id].name =
                      weir_arena_printf(arena, "%s: %s", job, plan->streams.at[id].name));
        if (progress[id].begun > 0)
            self->steps[plan->streams.at[id].rank].rank = progress[id].rank;
    }
    return NULL;
}

// The first step from `from` on that has a recorded firing, so that a gap costs nothing.
static weir_error *next_step(weir_trace *trace, int32_t graph, const weir_plan *plan, int64_t from,
                             int64_t *out) {
    *out = INT64_MAX;
    for (weir_id id = 0; id<plan->streams.count && * out> from; id++) {
        int64_t length = plan->streams.at[id].firings.count, sequence;
        if (length == 0 || weir_trace_progress(trace, graph)[id].begun / length < from)
            continue;
        WEIR_TRY(weir_trace_next_recorded(trace, graph, id, from * length, &sequence));
        if (sequence >= 0 && sequence / length < *out)
            *out = sequence / length;
    }
    return NULL;
}

weir_error *weir_export_graph(weir_events *events, weir_trace *trace, int32_t graph, int64_t only) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    exporter self = {events, contents->graphs.at[graph].plan};
    WEIR_TRY(name_tracks(&self, weir_trace_progress(trace, graph)));
    bool estimate = contents->status == WEIR_RUN_NONE;
    int64_t last = estimate ? 0 : only < 0 ? INT64_MAX - 1 : only;
    for (int64_t step = only < 0 ? contents->graphs.at[graph].first_step : only;; step++) {
        if (!estimate)
            WEIR_TRY(next_step(trace, graph, self.plan, step, &step));
        if (step > last || ferror(events->file))
            return NULL;
        weir_arena arena = {0};
        weir_error *error = write_step(&self, trace, &arena, graph, step);
        weir_arena_free(&arena);
        WEIR_TRY(error);
    }
}
