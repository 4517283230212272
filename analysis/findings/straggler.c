// straggler: sets the recorded stalls against the usual times, and warns of ranks that held the
// others up for less than the threshold. Only durations are compared, never two ranks' clocks.
#include <inttypes.h>

#include "analysis/findings/durations.h"
#include "analysis/findings/findings.h"
#include "core/base/clock.h"
#include "core/plan/blame.h"

#define MOST_STALLS_COMPARED 8
// A loss below this is not worth a warning, and a busy machine causes such losses by itself.
#define LEAST_LOSS WEIR_SECOND
// A pause is this many times as long as usual.
#define PAUSE_FACTOR 5
// A rank lags if it comes last in four fifths of at least so many steps.
#define LEAST_STEPS_TO_LAG 8
#define MOST_PAUSES_LISTED 8

// One rank's stalls in one op, at many steps, are one finding.
static weir_error *fold_stalls(weir_arena *arena, weir_findings *findings) {
    weir_map seen = {0};
    int32_t kept = 0, *repeats = NULL;
    WEIR_ALLOC(arena, repeats, findings->count);
    WEIR_EACH (const weir_finding, finding, *findings) {
        if (weir_stall_has_ended(finding)) {
            weir_finding any_step = *finding;
            any_step.step = -1;
            const char *cause = weir_finding_cause(arena, &any_step);
            WEIR_NEED(cause);
            weir_id first = weir_map_get(&seen, cause);
            if (first != WEIR_NONE) {
                repeats[first]++;
                continue;
            }
            WEIR_TRY(weir_map_put(arena, &seen, cause, kept));
        }
        findings->at[kept++] = *finding;
    }
    findings->count = kept;
    for (int32_t i = 0; i < kept; i++) {
        if (repeats[i] == 0)
            continue;
        const char *again = weir_arena_printf(arena, "The same happened at %d later step%s.",
                                              repeats[i], weir_plural(repeats[i]));
        WEIR_NEED(again);
        WEIR_PUSH(arena, findings->at[i].consequences, again);
    }
    return NULL;
}

static weir_error *compare_stalls(weir_trace *trace, weir_arena *arena, weir_findings *findings) {
    int32_t compared = 0;
    WEIR_EACH (weir_finding, finding, *findings) {
        int64_t usual = -1;
        if (weir_finding_is_stall(finding) && compared++ < MOST_STALLS_COMPARED)
            WEIR_TRY(weir_usual_before(trace, finding, &usual));
        WEIR_TRY(weir_tell_usual(arena, usual, finding));
    }
    return NULL;
}

// What took a rank longer than it should: a task, or with WEIR_NONE its program.
typedef struct {
    int32_t rank;
    weir_id task;
    int32_t step; // within the stretch
    int64_t ns, usual_ns;
} delay;

typedef struct {
    weir_arena *arena;
    weir_durations times;
    int64_t *waits; // a series for each rank: its longest time in one meeting
    WEIR_VEC(delay) pauses;
} study;

static bool is_own_work(const weir_task *task) {
    return task->meeting == WEIR_NONE && task->kind != WEIR_TASK_CALL;
}

static weir_error *find_waits(study *work) {
    const weir_durations *times = &work->times;
    WEIR_ALLOC(work->arena, work->waits, (int64_t)times->plan->rank_count * times->steps);
    for (weir_id id = 0; id < times->plan->tasks.count; id++) {
        const weir_task *task = &times->plan->tasks.at[id];
        const int64_t *series = weir_series(times, task->rank, id);
        int64_t *waits = work->waits + (int64_t)task->rank * times->steps;
        for (int32_t step = 0; task->meeting != WEIR_NONE && step < times->steps; step++)
            waits[step] = series[step] > waits[step] ? series[step] : waits[step];
    }
    return NULL;
}

// Those that spent at least half as long in a meeting, in that step or the next.
static weir_error *find_waiters(const study *work, const delay *pause, weir_ids *out) {
    int32_t steps = work->times.steps;
    for (int32_t rank = 0; rank < work->times.plan->rank_count; rank++) {
        const int64_t *wait = work->waits + (int64_t)rank * steps + pause->step;
        if (rank != pause->rank &&
            (wait[0] >= pause->ns / 2 || (pause->step + 1 < steps && wait[1] >= pause->ns / 2)))
            WEIR_PUSH(work->arena, *out, rank);
    }
    return NULL;
}

static weir_error *find_pauses(study *work, int32_t rank, weir_id task) {
    const int64_t *series = weir_series(&work->times, rank, task);
    int64_t usual = -1;
    for (int32_t step = 0; step < work->times.steps; step++) {
        if (series[step] < LEAST_LOSS)
            continue;
        usual = usual < 0 ? weir_usual(&work->times, series) : usual;
        delay pause = {rank, task, step, series[step], usual};
        weir_ids waiters = {0};
        if (pause.ns - usual >= LEAST_LOSS && pause.ns / PAUSE_FACTOR >= usual)
            WEIR_TRY(find_waiters(work, &pause, &waiters));
        if (waiters.count > 0)
            WEIR_PUSH(work->arena, work->pauses, pause);
    }
    return NULL;
}

static void tell_place(weir_text *text, const weir_plan *plan, weir_id task) {
    if (task == WEIR_NONE)
        weir_text_printf(text, "in its own code");
    else
        weir_text_printf(text, "in `%s`", plan->tasks.at[task].name);
}

static weir_error *tell_pause(const study *work, const delay *pause, const char **out) {
    weir_ids waiters = {0};
    WEIR_TRY(find_waiters(work, pause, &waiters));
    weir_text text = {0};
    weir_text_printf(&text, "at step %" PRId64 ", ", work->times.first_step + pause->step);
    weir_text_ranks(&text, waiters.at, waiters.count);
    weir_text_printf(&text, " waited while rank %d was ", pause->rank);
    tell_place(&text, work->times.plan, pause->task);
    weir_text_printf(&text, ", for %s (usually %s)", weir_duration_label(pause->ns).chars,
                     weir_duration_label(pause->usual_ns).chars);
    return weir_text_sentence(&text, work->arena, out);
}

static weir_error *locate(const study *work, const delay *worst, weir_finding *out) {
    const weir_plan *plan = work->times.plan;
    out->graph = plan->job->name;
    if (worst->task != WEIR_NONE)
        weir_point_at_task(work->arena, plan, &plan->tasks.at[worst->task], out);
    WEIR_NEED(out->expected = weir_arena_printf(work->arena, "usually %s",
                                                weir_duration_label(worst->usual_ns).chars));
    WEIR_NEED(out->actual = weir_arena_strdup(work->arena, weir_duration_label(worst->ns).chars));
    return weir_finding_blame(work->arena, out, worst->rank);
}

static int compare_losses(const void *a, const void *b) {
    const delay *x = a, *y = b;
    return x->ns != y->ns ? (x->ns < y->ns) - (x->ns > y->ns) : x->step - y->step;
}

// The longest pause speaks for all of them.
static weir_error *judge_pauses(study *work, weir_finding *out) {
    const weir_plan *plan = work->times.plan;
    WEIR_TRY(find_waits(work));
    for (weir_id id = 0; id < plan->tasks.count; id++)
        if (is_own_work(&plan->tasks.at[id]))
            WEIR_TRY(find_pauses(work, plan->tasks.at[id].rank, id));
    for (int32_t rank = 0; rank < plan->rank_count; rank++)
        WEIR_TRY(find_pauses(work, rank, WEIR_NONE));
    if (work->pauses.count == 0)
        return NULL;
    qsort(work->pauses.at, (size_t)work->pauses.count, sizeof(delay), compare_losses);
    WEIR_TRY(locate(work, &work->pauses.at[0], out));
    WEIR_TRY(tell_pause(work, &work->pauses.at[0], &out->summary));
    out->step = work->times.first_step + work->pauses.at[0].step;
    out->fix = "Move that work out of the step, or have all ranks do it at the same step.";
    for (int32_t i = 1; i < work->pauses.count; i++) {
        const char *other = NULL;
        WEIR_TRY(weir_finding_blame(work->arena, out, work->pauses.at[i].rank));
        if (i > MOST_PAUSES_LISTED)
            continue;
        WEIR_TRY(tell_pause(work, &work->pauses.at[i], &other));
        WEIR_PUSH(work->arena, out->consequences, other);
    }
    return NULL;
}

// Members leave a collective together, so the one that spent least time in it came last, and alone
// cost the others what the next to last spent more. Adds that to its series in `costs`.
static void charge_latecomers(const weir_durations *times, const weir_meeting *meeting,
                              int64_t *costs) {
    for (int32_t step = 0; step < times->steps; step++) {
        int64_t least = INT64_MAX, next = INT64_MAX;
        int32_t last = 0;
        WEIR_EACH (const weir_id, member, meeting->members) {
            int64_t spent = weir_series(times, 0, *member)[step];
            next = spent < least ? least : spent < next ? spent : next;
            last = spent < least ? times->plan->tasks.at[*member].rank : last;
            least = spent < least ? spent : least;
        }
        if (least >= 0 && next != INT64_MAX)
            costs[(int64_t)last * times->steps + step] += next - least;
    }
}

// The task of the rank, or its program, that takes most longer than its like on another rank.
static weir_error *find_slowest_part(const study *work, int32_t rank, int32_t other, delay *out) {
    const weir_durations *times = &work->times;
    const weir_plan *plan = times->plan;
    weir_map theirs = {0};
    for (weir_id id = 0; id < plan->tasks.count; id++)
        if (plan->tasks.at[id].rank == other)
            WEIR_TRY(weir_map_put(work->arena, &theirs, plan->tasks.at[id].name, id));
    *out = (delay){rank, WEIR_NONE, 0, weir_usual(times, weir_series(times, rank, WEIR_NONE)),
                   weir_usual(times, weir_series(times, other, WEIR_NONE))};
    for (weir_id id = 0; id < plan->tasks.count; id++) {
        if (plan->tasks.at[id].rank != rank || !is_own_work(&plan->tasks.at[id]))
            continue;
        weir_id like = weir_map_get(&theirs, plan->tasks.at[id].name);
        delay part = {rank, id, 0, weir_usual(times, weir_series(times, rank, id)),
                      like == WEIR_NONE ? 0 : weir_usual(times, weir_series(times, other, like))};
        *out = part.ns - part.usual_ns > out->ns - out->usual_ns ? part : *out;
    }
    return NULL;
}

static weir_error *judge_lag(study *work, weir_finding *out) {
    const weir_durations *times = &work->times;
    const weir_plan *plan = times->plan;
    int32_t steps = times->steps, *last_in = NULL, worst = 0;
    int64_t *costs = NULL;
    WEIR_ALLOC(work->arena, costs, (int64_t)plan->rank_count * steps);
    WEIR_ALLOC(work->arena, last_in, plan->rank_count);
    WEIR_EACH (const weir_meeting, meeting, plan->meetings)
        if (!weir_same_text(meeting->type, WEIR_TRANSFER) &&
            !weir_same_text(meeting->type, WEIR_BROADCAST_MEETING))
            charge_latecomers(times, meeting, costs);
    for (int32_t step = 0; step < steps; step++) {
        int64_t last = 0;
        for (int64_t rank = 1; rank < plan->rank_count; rank++)
            last = costs[rank * steps + step] > costs[last * steps + step] ? rank : last;
        worst = ++last_in[last] > last_in[worst] ? (int32_t)last : worst;
    }
    int64_t cost = weir_usual(times, costs + (int64_t)worst * steps);
    if (steps < LEAST_STEPS_TO_LAG || last_in[worst] * 5 < steps * 4 || cost < LEAST_LOSS / steps)
        return NULL;
    delay part;
    int32_t other = worst == 0;
    WEIR_TRY(find_slowest_part(work, worst, other, &part));
    // Otherwise the wait comes from elsewhere, as from an earlier stage of a pipeline.
    if (part.usual_ns < 0 || (part.ns - part.usual_ns) * PAUSE_FACTOR < cost)
        return NULL;
    WEIR_TRY(locate(work, &part, out));
    out->fix = "Look for what that rank does more of, or for a slower or busier machine.";
    weir_text text = {0};
    weir_text_printf(&text,
                     "rank %d comes last in %d of %d steps, and the others wait %s a step for it: "
                     "it spends %s ",
                     worst, last_in[worst], steps, weir_duration_label(cost).chars, out->actual);
    tell_place(&text, plan, part.task);
    weir_text_printf(&text, ", where rank %d spends %s", other,
                     weir_duration_label(part.usual_ns).chars);
    return weir_text_sentence(&text, work->arena, &out->summary);
}

static weir_error *study_graph(weir_trace *trace, weir_arena *scratch, int32_t graph,
                               weir_finding *out) {
    study work = {scratch};
    WEIR_TRY(weir_read_durations(trace, scratch, graph,
                                 weir_trace_describe(trace)->graphs.at[graph].steps_completed,
                                 INT32_MAX, &work.times));
    WEIR_TRY(judge_pauses(&work, out));
    return out->summary || work.times.steps == 0 ? NULL : judge_lag(&work, out);
}

weir_error *weir_find_stragglers(weir_trace *trace, weir_arena *arena, weir_diagnosis *diagnosis) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    if (contents->status == WEIR_RUN_NONE || weir_trace_note(trace, "paused"))
        return NULL;
    WEIR_TRY(fold_stalls(arena, &diagnosis->findings));
    WEIR_TRY(compare_stalls(trace, arena, &diagnosis->findings));
    for (int32_t graph = 0; graph < contents->graphs.count; graph++) {
        const weir_plan *plan = contents->graphs.at[graph].plan;
        bool stalled = false;
        WEIR_EACH (const weir_finding, finding, diagnosis->findings)
            stalled |= weir_finding_is_stall(finding);
        if (stalled || !plan || plan->meetings.count == 0)
            continue;
        weir_arena scratch = {0};
        weir_finding warning = WEIR_BLANK_FINDING("straggler");
        warning.warning = true;
        weir_error *error = study_graph(trace, &scratch, graph, &warning);
        if (!error && warning.summary)
            error = weir_findings_add(arena, &diagnosis->warnings, &warning);
        weir_arena_free(&scratch);
        WEIR_TRY(error);
    }
    return NULL;
}
