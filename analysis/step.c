#include "analysis/step.h"

static weir_error *start_step(weir_arena *arena, const weir_plan *plan, int64_t number,
                              weir_step *out) {
    *out = (weir_step){.plan = plan, .number = number};
    int64_t total = 0;
    WEIR_EACH (const weir_stream, stream, plan->streams)
        total += stream->firings.count;
    if (total > INT32_MAX / 4)
        return weir_fail(WEIR_LIMIT, "a step has too many firings to replay");
    WEIR_ALLOC(arena, out->firings.at, total);
    WEIR_ALLOC(arena, out->first, plan->streams.count + 1);
    WEIR_ALLOC(arena, out->positions, total);
    WEIR_ALLOC(arena, out->first_position, plan->tasks.count);
    int32_t end = 0;
    for (weir_id task = 0; task < plan->tasks.count; task++)
        out->first_position[task] = end += plan->tasks.at[task].firings_per_step;
    WEIR_EACH (const weir_stream, stream, plan->streams)
        for (int32_t position = stream->firings.count - 1; position >= 0; position--)
            out->positions[--out->first_position[stream->firings.at[position].task]] = position;
    return NULL;
}

// How many of a stream's recorded firings belong to the steps before this one.
static int64_t firings_before(const weir_step *step, weir_id stream, int64_t number) {
    int64_t length = step->plan->streams.at[stream].firings.count;
    int64_t begun = step->progress ? step->progress[stream].begun : 0;
    return length == 0 || number > begun / length ? begun : number * length;
}

void weir_step_rewind(const weir_step *step, weir_machine *machine) {
    for (weir_id id = 0; id < step->plan->streams.count; id++) {
        int64_t begun = firings_before(step, id, step->number);
        weir_machine_set_stream(machine, id, begun, begun);
        if (!step->progress)
            continue;
        const weir_stream *stream = &step->plan->streams.at[id];
        WEIR_EACH (const int64_t, sequence, step->progress[id].unfinished)
            if (*sequence < begun)
                weir_machine_undo_end(machine, weir_stream_firing(stream, *sequence).task);
    }
}

// A stream's firings begin in sequence, so any that are missing before a recorded one took place.
static weir_error *read_stream(weir_trace *trace, weir_arena *arena, int32_t graph, weir_id stream,
                               weir_step *step) {
    int64_t first = firings_before(step, stream, step->number);
    int64_t end = firings_before(step, stream, step->number + 1);
    weir_recorded_firings recorded;
    WEIR_TRY(weir_trace_firings(trace, arena, graph, stream, first, end, &recorded));
    const weir_stream_progress *progress = &step->progress[stream];
    int64_t first_unfinished = progress->unfinished.count ? progress->unfinished.at[0] : INT64_MAX;
    int32_t next = 0;
    int64_t time = recorded.count ? recorded.at[0].start_ns : 0;
    for (int64_t sequence = first; sequence < end; sequence++) {
        weir_firing firing = step->plan->streams.at[stream].firings.at[sequence - first];
        weir_replay_event event = {false, firing.task, firing.micro_batch, time, time, true};
        if (next < recorded.count && recorded.at[next].sequence == sequence) {
            event.start_ns = recorded.at[next].start_ns;
            event.end_ns = recorded.at[next++].end_ns;
            time = event.end_ns < 0 ? event.start_ns : event.end_ns;
            event.inferred = event.end_ns < 0 && sequence < first_unfinished;
            event.end_ns = event.inferred ? time : event.end_ns;
        }
        step->firings.at[step->firings.count++] = event;
    }
    return NULL;
}

weir_error *weir_step_read(weir_trace *trace, weir_arena *arena, int32_t graph, int64_t number,
                           weir_step *out) {
    const weir_plan *plan;
    WEIR_TRY(weir_trace_plan(trace, graph, &plan));
    if (number < 0 || number == INT64_MAX)
        return weir_fail(WEIR_INVALID, "steps count from 0");
    WEIR_TRY(start_step(arena, plan, number, out));
    out->progress = weir_trace_progress(trace, graph);
    for (weir_id id = 0; id < plan->streams.count; id++) {
        weir_arena scratch = {0};
        weir_error *error = read_stream(trace, &scratch, graph, id, out);
        weir_arena_free(&scratch);
        WEIR_TRY(error);
        out->first[id + 1] = out->firings.count;
    }
    return NULL;
}

int64_t weir_step_sequence(const weir_step *step, weir_id task, int64_t n) {
    const weir_task *record = &step->plan->tasks.at[task];
    return n / record->firings_per_step * step->plan->streams.at[record->stream].firings.count +
           step->positions[step->first_position[task] + n % record->firings_per_step];
}

int32_t weir_step_find(const weir_step *step, weir_id task, int64_t n) {
    const weir_task *record = &step->plan->tasks.at[task];
    if (n < 0 || n / record->firings_per_step != step->number)
        return WEIR_NONE;
    int32_t index = step->first[record->stream] +
                    step->positions[step->first_position[task] + n % record->firings_per_step];
    return index < step->first[record->stream + 1] ? index : WEIR_NONE;
}

int64_t weir_step_ordinal(const weir_step *step, int32_t firing) {
    weir_id task = step->firings.at[firing].task;
    const weir_task *record = &step->plan->tasks.at[task];
    const int32_t *positions = &step->positions[step->first_position[task]];
    int32_t position = firing - step->first[record->stream];
    int32_t low = 0, high = record->firings_per_step - 1;
    while (low < high) {
        int32_t middle = low + (high - low) / 2;
        if (positions[middle] < position)
            low = middle + 1;
        else
            high = middle;
    }
    return step->number * record->firings_per_step + low;
}

int64_t weir_releasing_firing(const weir_condition *condition, int64_t n) {
    int64_t tokens;
    if (__builtin_mul_overflow(n, condition->taken, &tokens) ||
        __builtin_add_overflow(tokens, condition->ahead, &tokens))
        return INT64_MAX;
    if (tokens <= 0)
        return -1;
    if (condition->supplied == 0 || condition->need.task == WEIR_NONE)
        return INT64_MAX;
    return (tokens - 1) / condition->supplied;
}

typedef struct {
    const weir_step *step;
    int64_t ordinal, time;
} release_search;

static bool delay_until_released(const weir_condition *condition, void *data) {
    release_search *search = data;
    int64_t n = weir_releasing_firing(condition, search->ordinal);
    int32_t other =
        n < 0 || n == INT64_MAX ? WEIR_NONE : weir_step_find(search->step, condition->need.task, n);
    if (other != WEIR_NONE && search->step->firings.at[other].end_ns > search->time)
        search->time = search->step->firings.at[other].end_ns;
    return true;
}

static int64_t estimated_duration(const weir_plan *plan, const weir_task *task) {
    if (task->kind != WEIR_TASK_COMPUTE)
        return 0;
    const weir_node *node = task->nodes.count > 0 ? &plan->job->nodes.at[task->nodes.at[0]] : NULL;
    // A schedule's action says what it costs: half a backward is 1, and bookkeeping 0.
    const weir_attr *cost = node && !node->op ? weir_attrs_find(node->attrs, "cost") : NULL;
    if (cost && cost->kind == WEIR_ATTR_INT && cost->integer >= 0 && cost->integer <= 2)
        return WEIR_ESTIMATED_FIRING_NS * cost->integer;
    return WEIR_ESTIMATED_FIRING_NS * (node && node->pass == WEIR_PASS_BACKWARD ? 2 : 1);
}

static int64_t earliest_start(const weir_step *step, int32_t index, int64_t n) {
    const weir_replay_event *firing = &step->firings.at[index];
    release_search search = {step, n, 0};
    if (index > step->first[step->plan->tasks.at[firing->task].stream])
        search.time = step->plan->tasks.at[firing[-1].task].overlaps ? firing[-1].start_ns
                                                                     : firing[-1].end_ns;
    weir_task_conditions(step->plan, firing->task, delay_until_released, &search);
    return search.time;
}

static int64_t earliest_end(const weir_step *step, int32_t index, int64_t n) {
    const weir_task *task = &step->plan->tasks.at[step->firings.at[index].task];
    int64_t time = step->firings.at[index].start_ns;
    if (task->meeting != WEIR_NONE)
        WEIR_EACH (const weir_id, member, step->plan->meetings.at[task->meeting].members) {
            int32_t other = weir_step_find(step, *member, n);
            if (other != WEIR_NONE && step->firings.at[other].start_ns > time)
                time = step->firings.at[other].start_ns;
        }
    return time + estimated_duration(step->plan, task);
}

// Leaves out the firings that the machine has not begun.
static void keep_begun(weir_step *step, const weir_machine *machine) {
    int32_t kept = 0;
    for (weir_id id = 0; id < step->plan->streams.count; id++) {
        int32_t from = step->first[id];
        step->first[id] = kept;
        for (int32_t i = 0; i < machine->position[id]; i++)
            step->firings.at[kept++] = step->firings.at[from + i];
    }
    step->firings.count = step->first[step->plan->streams.count] = kept;
}

weir_error *weir_step_estimate(weir_arena *arena, const weir_plan *plan, weir_step *out) {
    WEIR_TRY(start_step(arena, plan, 0, out));
    out->estimated = true;
    for (weir_id id = 0; id < plan->streams.count; id++) {
        WEIR_EACH (const weir_firing, firing, plan->streams.at[id].firings)
            out->firings.at[out->firings.count++] =
                (weir_replay_event){.task = firing->task, .micro_batch = firing->micro_batch};
        out->first[id + 1] = out->firings.count;
    }
    weir_machine machine;
    weir_replay_events events;
    WEIR_TRY(weir_machine_init(arena, plan, &machine));
    WEIR_TRY(weir_order_events(arena, &machine, &out->firings, &events));
    weir_machine_reset(&machine, 0);
    WEIR_EACH (const weir_replay_event, event, events) {
        if (event->breaks_rule)
            break;
        int64_t n = (event->ends ? machine.ended : machine.begun)[event->task];
        int32_t index = weir_step_find(out, event->task, n);
        if (!event->ends)
            out->firings.at[index].start_ns = earliest_start(out, index, n);
        out->firings.at[index].end_ns = event->ends ? earliest_end(out, index, n) : -1;
        weir_event_apply(&machine, event);
    }
    keep_begun(out, &machine);
    return NULL;
}
