#include "cli/show_step.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/report.h"

#define MOST_ROWS 6
#define MOST_RANKS 16
#define MOST_JSON_ITEMS 10000
#define STEPS_COMPARED 9
#define MOST_TASKS_COMPARED 50000

typedef struct {
    int64_t step, length_ns;
} measured_step;

static int shorter_first(const void *a, const void *b) {
    const measured_step *x = a, *y = b;
    return (x->length_ns > y->length_ns) - (x->length_ns < y->length_ns);
}

// Of the last few whole steps, the one of middling length.
static weir_error *choose_step(weir_trace *trace, int32_t graph, int64_t *out) {
    const weir_trace_graph *subject = &weir_trace_describe(trace)->graphs.at[graph];
    *out = weir_typical_step(subject);
    if (*out == subject->first_step || subject->plan->tasks.count > MOST_TASKS_COMPARED)
        return NULL;
    measured_step steps[STEPS_COMPARED];
    int32_t count = 0;
    for (int64_t step = *out; step >= subject->first_step && count < STEPS_COMPARED; step--) {
        weir_arena arena = {0};
        weir_timing timing;
        weir_error *error = weir_time_step(trace, &arena, graph, step, &timing);
        weir_arena_free(&arena);
        WEIR_TRY(error);
        steps[count++] = (measured_step){step, timing.critical_ns};
    }
    qsort(steps, (size_t)count, sizeof *steps, shorter_first);
    *out = steps[(count - 1) / 2].step;
    return NULL;
}

weir_error *weir_report_step(weir_trace *trace, weir_arena *arena, int32_t graph, int64_t step,
                             weir_step_report *out) {
    const weir_trace_graph *subject = &weir_trace_describe(trace)->graphs.at[graph];
    const weir_plan *plan = subject->plan;
    *out = (weir_step_report){0};
    if (plan && step < 0)
        WEIR_TRY(choose_step(trace, graph, &step));
    if (!plan || !weir_graph_has_step(subject, step))
        return NULL;
    WEIR_TRY(weir_time_step(trace, arena, graph, step, &out->timing));
    if (out->timing.critical_path.count == 0)
        return NULL;
    WEIR_TRY(weir_step_memory(arena, &out->timing.step, &out->memory));
    WEIR_ALLOC(arena, out->longest_waiter, plan->rank_count);
    for (int32_t rank = 0; rank < plan->rank_count; rank++) {
        out->longest_waiter[rank] = WEIR_NONE;
        if (out->memory[rank].peak.bytes > out->memory[out->fullest].peak.bytes)
            out->fullest = rank;
    }
    const int64_t *waiting = out->timing.task_waiting_ns;
    for (weir_id id = 0; id < plan->tasks.count; id++) {
        weir_id *longest = &out->longest_waiter[plan->tasks.at[id].rank];
        if (plan->tasks.at[id].meeting != WEIR_NONE &&
            waiting[id] > (*longest == WEIR_NONE ? 0 : waiting[*longest]))
            *longest = id;
    }
    return NULL;
}

static double percent(int64_t part, int64_t whole) {
    return whole > 0 ? 100 * (double)part / (double)whole : 0;
}

// An estimate's times mean something only beside each other.
static weir_label time_label(const weir_timing *timing, int64_t nanoseconds) {
    if (!timing->step.estimated)
        return nanoseconds ? weir_duration_label(nanoseconds) : (weir_label){"-"};
    int64_t units = nanoseconds / WEIR_ESTIMATED_FIRING_NS;
    return weir_label_printf("%" PRId64 " unit%s", units, weir_plural(units));
}

// What the firings of one task add to the path.
typedef struct {
    weir_id task;
    int32_t firings;
    int64_t work_ns;
} share;

static int larger_share_first(const void *a, const void *b) {
    const share *x = a, *y = b;
    return x->work_ns != y->work_ns ? (x->work_ns < y->work_ns ? 1 : -1) : x->task - y->task;
}

// "0 > 1 > 0": the ranks that the path passes through.
static weir_label route_label(const weir_timing *timing) {
    weir_label route = {""};
    int32_t last = WEIR_NONE, hops = 0;
    WEIR_EACH (const weir_path_link, link, timing->critical_path) {
        int32_t rank = timing->step.plan->tasks.at[timing->step.firings.at[link->firing].task].rank;
        if (rank != last && ++hops <= MOST_RANKS)
            route = weir_label_printf("%s%s%d", route.chars, hops > 1 ? " > " : "", rank);
        last = rank;
    }
    return weir_label_printf("%s %s%s", hops > 1 ? "through ranks" : "on rank", route.chars,
                             hops > MOST_RANKS ? " > ..." : "");
}

static weir_error *print_path(weir_arena *arena, const weir_timing *timing) {
    const weir_plan *plan = timing->step.plan;
    share *shares;
    int64_t gaps_ns = 0;
    WEIR_ALLOC(arena, shares, plan->tasks.count);
    WEIR_EACH (const weir_path_link, link, timing->critical_path) {
        weir_id task = timing->step.firings.at[link->firing].task;
        if (timing->critical_ns == INT64_MAX) // the sums would overflow too
            break;
        shares[task] =
            (share){task, shares[task].firings + 1, shares[task].work_ns + link->work_ns};
        gaps_ns += link->gap_ns;
    }
    printf("\n  %s: %s in %d firing%s",
           timing->step.estimated
               ? "Critical path, with a unit for each kernel and two going backward"
               : weir_label_printf("Critical path of step %" PRId64, timing->step.number).chars,
           time_label(timing, timing->critical_ns).chars, timing->critical_path.count,
           weir_plural(timing->critical_path.count));
    if (plan->rank_count > 1)
        printf(", %s", route_label(timing).chars);
    printf("\n");
    if (timing->step.estimated)
        return NULL;
    qsort(shares, (size_t)plan->tasks.count, sizeof *shares, larger_share_first);
    printf("  %10s %6s %7s %5s  %s\n", "on it", "share", "firings", "rank", "task");
    for (int32_t i = 0; i < plan->tasks.count && i < MOST_ROWS && shares[i].work_ns; i++)
        weir_say(stdout, "  %10s %5.1f%% %7d %5d  %s\n",
                 weir_duration_label(shares[i].work_ns).chars,
                 percent(shares[i].work_ns, timing->critical_ns), shares[i].firings,
                 plan->tasks.at[shares[i].task].rank, plan->tasks.at[shares[i].task].name);
    printf("  %10s %5.1f%% %13s  (between firings)\n", weir_duration_label(gaps_ns).chars,
           percent(gaps_ns, timing->critical_ns), "");
    return NULL;
}

typedef struct {
    int32_t rank;
    int64_t waiting_ns;
} waiter;

static int less_waiting_first(const void *a, const void *b) {
    const waiter *x = a, *y = b;
    return x->waiting_ns != y->waiting_ns ? (x->waiting_ns > y->waiting_ns ? 1 : -1)
                                          : x->rank - y->rank;
}

static void print_rank(const weir_step_report *report, int32_t rank) {
    const weir_timing *timing = &report->timing;
    const weir_rank_timing *own = &timing->ranks[rank];
    weir_id task = report->longest_waiter[rank];
    weir_say(
        stdout, "  %5d %10s %10s %10s %5.1f%% %10s %10s  %s\n", rank,
        time_label(timing, own->working_ns).chars, time_label(timing, own->communicating_ns).chars,
        time_label(timing, own->waiting_ns).chars,
        percent(own->waiting_ns, own->end_ns - own->start_ns),
        time_label(timing, own->bubble_ns).chars, time_label(timing, own->idle_before_ns).chars,
        task == WEIR_NONE ? "-" : timing->step.plan->tasks.at[task].name);
}

// Of many ranks, those that wait least, which hold up the rest, and those that wait most.
static weir_error *print_ranks(weir_arena *arena, const weir_step_report *report) {
    const weir_timing *timing = &report->timing;
    int32_t count = timing->step.plan->rank_count;
    waiter *order;
    WEIR_ALLOC(arena, order, count);
    double bubbles = 0, spans = 0;
    for (int32_t rank = 0; rank < count; rank++) {
        order[rank] = (waiter){rank, timing->ranks[rank].waiting_ns};
        bubbles += (double)timing->ranks[rank].bubble_ns;
        spans += (double)(timing->ranks[rank].end_ns - timing->ranks[rank].start_ns);
    }
    if (count > MOST_RANKS)
        qsort(order, (size_t)count, sizeof *order, less_waiting_first);
    printf("\n  Waiting for other ranks");
    if (timing->bubbles.count > 0)
        printf(": %d pipeline bubble%s, %.1f%% of the ranks' time", timing->bubbles.count,
               weir_plural(timing->bubbles.count), 100 * bubbles / spans);
    printf("\n  %5s %10s %10s %10s %6s %10s %10s  %s\n", "rank", "working", "exchanging", "waiting",
           "share", "in bubbles", "before", "waits most in");
    for (int32_t i = 0; i < count; i++) {
        if (count <= MOST_RANKS || i < MOST_RANKS / 2 || i >= count - MOST_RANKS / 2)
            print_rank(report, order[i].rank);
        else if (i == MOST_RANKS / 2)
            printf("  %5s %d ranks that lie between\n", "...", count - MOST_RANKS);
    }
    return NULL;
}

static void print_peak(const weir_step_report *report) {
    const weir_plan *plan = report->timing.step.plan;
    const weir_rank_memory *memory = &report->memory[report->fullest];
    if (memory->peak_task == WEIR_NONE)
        return;
    weir_say(stdout, "\n  Memory peak: %s in %d tensor%s%s, at `%s`, besides %s of variables\n",
             weir_bytes_label(memory->peak.bytes).chars, memory->alive.count,
             weir_plural(memory->alive.count),
             plan->rank_count > 1 ? weir_label_printf(" on rank %d", report->fullest).chars : "",
             plan->tasks.at[memory->peak_task].name,
             weir_bytes_label(memory->variable_bytes).chars);
    printf("  %10s %6s %5s  %-24s %s\n", "alive", "share", "slots", "piece", "register");
    for (int32_t i = 0; i < memory->alive.count && i < MOST_ROWS; i++) {
        const weir_live_register *live = &memory->alive.at[i];
        const weir_register *reg = &plan->registers.at[live->reg];
        weir_say(stdout, "  %10s %5.1f%% %5" PRId64 "  %-24s %s\n",
                 weir_bytes_label(live->bytes).chars, percent(live->bytes, memory->peak.bytes),
                 live->slots, weir_meta_label(&reg->meta).chars, reg->name);
    }
    if (memory->alive.count > MOST_ROWS)
        printf("  %10s and %d more\n", "", memory->alive.count - MOST_ROWS);
}

weir_error *weir_print_step(weir_arena *arena, const weir_step_report *report) {
    if (!report->memory)
        return NULL;
    WEIR_TRY(print_path(arena, &report->timing));
    if (report->timing.step.plan->meetings.count > 0)
        WEIR_TRY(print_ranks(arena, report));
    print_peak(report);
    return NULL;
}

void weir_json_add_int(json_object *object, const char *key, int64_t number) {
    json_object_object_add(object, key, json_object_new_int64(number));
}

json_object *weir_json_add_named(json_object *list, const char *name) {
    json_object *object = json_object_new_object();
    if (name)
        json_object_object_add(object, "name", weir_json_text(name));
    json_object_array_add(list, object);
    return object;
}

json_object *weir_json_add_list(json_object *object, const char *key) {
    json_object *list = json_object_new_array();
    json_object_object_add(object, key, list);
    return list;
}

static json_object *add_object(json_object *object, const char *key) {
    json_object *member = json_object_new_object();
    json_object_object_add(object, key, member);
    return member;
}

static void add_path(json_object *step, const weir_timing *timing) {
    weir_json_add_int(step, "critical_ns", timing->critical_ns);
    weir_json_add_int(step, "critical_firings", timing->critical_path.count);
    json_object *path = weir_json_add_list(step, "critical_path");
    for (int32_t i = 0; i < timing->critical_path.count && i < MOST_JSON_ITEMS; i++) {
        const weir_path_link *link = &timing->critical_path.at[i];
        const weir_replay_event *firing = &timing->step.firings.at[link->firing];
        const weir_task *task = &timing->step.plan->tasks.at[firing->task];
        json_object *item = weir_json_add_named(path, task->name);
        weir_json_add_int(item, "rank", task->rank);
        weir_json_add_int(item, "micro_batch", firing->micro_batch);
        weir_json_add_int(item, "gap_ns", link->gap_ns);
        weir_json_add_int(item, "work_ns", link->work_ns);
    }
}

static void add_ranks(json_object *step, const weir_step_report *report) {
    const weir_timing *timing = &report->timing;
    json_object *ranks = weir_json_add_list(step, "ranks");
    for (int32_t rank = 0; rank < timing->step.plan->rank_count; rank++) {
        const weir_rank_timing *own = &timing->ranks[rank];
        json_object *item = weir_json_add_named(ranks, NULL);
        weir_json_add_int(item, "rank", rank);
        weir_json_add_int(item, "span_ns", own->end_ns - own->start_ns);
        weir_json_add_int(item, "working_ns", own->working_ns);
        weir_json_add_int(item, "exchanging_ns", own->communicating_ns);
        weir_json_add_int(item, "waiting_ns", own->waiting_ns);
        weir_json_add_int(item, "bubble_ns", own->bubble_ns);
        weir_json_add_int(item, "before_ns", own->idle_before_ns);
        weir_json_add_int(item, "peak_bytes", report->memory[rank].peak.bytes);
        if (report->longest_waiter[rank] != WEIR_NONE)
            json_object_object_add(
                item, "waits_most_in",
                weir_json_text(timing->step.plan->tasks.at[report->longest_waiter[rank]].name));
    }
    json_object *bubbles = weir_json_add_list(step, "bubbles");
    for (int32_t i = 0; i < timing->bubbles.count && i < MOST_JSON_ITEMS; i++) {
        json_object *item = weir_json_add_named(bubbles, NULL);
        weir_json_add_int(item, "rank", timing->bubbles.at[i].rank);
        weir_json_add_int(item, "start_ns", timing->bubbles.at[i].start_ns);
        weir_json_add_int(item, "end_ns", timing->bubbles.at[i].end_ns);
    }
}

static void add_peak(json_object *peak, const weir_step_report *report) {
    const weir_plan *plan = report->timing.step.plan;
    const weir_rank_memory *memory = &report->memory[report->fullest];
    weir_json_add_int(peak, "rank", report->fullest);
    weir_json_add_int(peak, "bytes", memory->peak.bytes);
    weir_json_add_int(peak, "variable_bytes", memory->variable_bytes);
    if (memory->peak_task != WEIR_NONE)
        json_object_object_add(peak, "task",
                               weir_json_text(plan->tasks.at[memory->peak_task].name));
    json_object *alive = weir_json_add_list(peak, "alive");
    for (int32_t i = 0; i < memory->alive.count && i < MOST_JSON_ITEMS; i++) {
        const weir_register *reg = &plan->registers.at[memory->alive.at[i].reg];
        json_object *item = weir_json_add_named(alive, reg->name);
        if (reg->value != WEIR_NONE)
            json_object_object_add(item, "tensor",
                                   weir_json_text(plan->job->values.at[reg->value].name));
        weir_json_add_int(item, "slots", memory->alive.at[i].slots);
        weir_json_add_int(item, "bytes", memory->alive.at[i].bytes);
    }
}

void weir_add_step_json(json_object *plan, const weir_step_report *report) {
    if (!report->memory)
        return;
    json_object *step = add_object(plan, "timing");
    weir_json_add_int(step, "step", report->timing.step.number);
    json_object_object_add(step, "estimated",
                           json_object_new_boolean(report->timing.step.estimated));
    add_path(step, &report->timing);
    add_ranks(step, report);
    add_peak(add_object(plan, "memory_peak"), report);
}
