#include "viz/ranks/standings.h"

#include <glib.h>
#include <inttypes.h>

#include "analysis/timing.h"
#include "viz/timeline/probe.h"

static const struct {
    const char *name, *meaning;
} fates[] = {
    [WEIR_FATE_DEAD] = {"Dead", "Its process is gone, and did not close the trace."},
    [WEIR_FATE_UNKNOWN] = {"No record", "Its history is missing or cut off, as when it has died."},
    [WEIR_FATE_STUCK] = {"Stalled", "It is alive and in no collective, and is stuck or very slow."},
    [WEIR_FATE_SLOW] = {"Slow", "It held the others up, and was still advancing."},
    [WEIR_FATE_ODD] = {"Differs", "It made another call than its peers did."},
    [WEIR_FATE_ABSENT] = {"Absent", "Others wait for a call that it has not made."},
    [WEIR_FATE_FINISHED] = {"Finished", "It ended normally, while others had more to do with it."},
    [WEIR_FATE_FAULTY] = {"At fault", "The finding blames it, though it waits for nothing."},
    [WEIR_FATE_DEADLOCKED] = {"Deadlocked", "What it waits for cannot happen until it goes on."},
    [WEIR_FATE_WAITING] = {"Waiting", "It cannot go on until another rank does."},
    [WEIR_FATE_RUNNING] = {"Running", "It was at work when the recording ended."},
    [WEIR_FATE_IDLE] = {"Not waiting", "It waits for no rank, and none waits for it."},
};

const char *weir_fate_name(weir_fate fate) {
    return fates[fate].name;
}

const char *weir_fate_meaning(weir_fate fate) {
    return fates[fate].meaning;
}

static weir_standing *standing_of(weir_standings *all, int32_t rank) {
    return rank >= 0 && rank < all->ranks.count ? &all->ranks.at[rank] : NULL;
}

static weir_error *note_task(weir_arena *arena, weir_standing *standing, const weir_plan *plan,
                             const char *word) {
    const weir_task *task = &plan->tasks.at[standing->task];
    WEIR_NEED(standing->doing = weir_arena_printf(arena, "%s %s", word, task->name));
    const char *source =
        task->nodes.count ? weir_source_text(arena, plan->job->nodes.at[task->nodes.at[0]].source)
                          : NULL;
    standing->source = source ? weir_path_name(source) : "";
    return NULL;
}

// Calls run ahead of the work, so they say little of where a rank is.
static weir_error *note_stream(weir_arena *arena, weir_standings *all, weir_trace *trace,
                               int32_t graph, weir_id stream) {
    const weir_plan *plan = weir_trace_describe(trace)->graphs.at[graph].plan;
    weir_probe probe = weir_probe_of(trace, graph, stream);
    weir_recorded_firing last;
    WEIR_TRY(weir_probe_next(&probe, MAX(probe.end - 1, 0), probe.end, &last));
    weir_standing *standing = standing_of(all, weir_trace_progress(trace, graph)[stream].rank);
    if (last.sequence < 0 || !standing)
        return NULL;
    weir_id task = weir_stream_firing(&plan->streams.at[stream], last.sequence).task;
    int64_t time = MAX(last.start_ns, last.end_ns);
    bool working = last.end_ns < 0 && plan->tasks.at[task].meeting == WEIR_NONE;
    bool latest = time >= standing->progress_ns && standing->fate != WEIR_FATE_RUNNING;
    if (plan->tasks.at[task].kind == WEIR_TASK_CALL)
        return NULL;
    standing->progress_ns = MAX(standing->progress_ns, time);
    if (!working && !latest)
        return NULL;
    standing->fate = working ? WEIR_FATE_RUNNING : standing->fate;
    standing->graph = graph;
    standing->task = task;
    standing->step = last.sequence / probe.length;
    WEIR_TRY(note_task(arena, standing, plan, last.end_ns < 0 ? "in" : "after"));
    if (plan->tasks.at[task].kind == WEIR_TASK_PULL && last.end_ns >= 0)
        WEIR_NEED(standing->doing =
                      weir_arena_printf(arena, "after step %" PRId64, standing->step));
    return NULL;
}

static weir_error *note_collective(weir_arena *arena, weir_standings *all, int32_t rank) {
    const weir_grid *grid = all->grid;
    const weir_grid_rank *known = &grid->ranks[rank];
    weir_standing *standing = &all->ranks.at[rank];
    bool waits = known->state == WEIR_RANK_WAITING;
    if (known->state == WEIR_RANK_UNKNOWN && standing->task == WEIR_NONE)
        standing->fate = WEIR_FATE_UNKNOWN;
    if (known->row == WEIR_NONE || (!grid->table.imported && standing->fate == WEIR_FATE_RUNNING) ||
        (!grid->table.imported && !waits))
        return NULL;
    const weir_collective *row = &grid->table.rows.at[known->row];
    bool odd = weir_grid_cell_at(grid, rank, grid->rows[known->row].column).state == WEIR_CELL_ODD;
    if (waits || odd)
        standing->fate = odd ? WEIR_FATE_ODD : WEIR_FATE_WAITING;
    WEIR_NEED(standing->doing = weir_arena_printf(arena, "%s %s", waits || odd ? "in" : "after",
                                                  weir_request_label(row->request).chars));
    standing->source = weir_short_source(row);
    standing->graph = grid->table.groups.at[row->group].graph;
    standing->task = row->task;
    standing->step = row->step;
    const weir_rank_history *history = &grid->table.ranks.at[rank];
    const weir_collective *last = &grid->table.rows.at[history->first + history->count - 1];
    standing->progress_ns = MAX(standing->progress_ns, MAX(last->entered_ns, last->done_ns));
    return NULL;
}

static weir_error *link_collectives(weir_arena *arena, weir_standings *all) {
    const weir_grid *grid = all->grid;
    WEIR_EACH (const weir_grid_wait, wait, grid->waits) {
        const weir_collective *row = weir_grid_cell_at(grid, wait->waiting.at[0], wait->column).row;
        if (wait->awaited.count == 0)
            row = weir_usual_row(grid, wait->column);
        weir_link link = {
            wait->waiting,
            wait->awaited,
            wait->column,
            weir_arena_printf(arena, "%s #%" PRId64, row->request->type, row->sequence),
            weir_arena_strdup(arena, weir_group_label(&grid->table.groups.at[row->group]).chars),
            wait->in_cycle};
        WEIR_NEED(link.what && link.where);
        WEIR_PUSH(arena, all->links, link);
    }
    WEIR_EACH (const weir_cause, cause, grid->causes)
        if (all->cycle.count == 0)
            all->cycle = cause->cycle;
    return NULL;
}

// The finding comes from a file, so its ids are checked.
static int32_t graph_of_wait(const weir_trace_contents *contents, const weir_wait *wait) {
    for (int32_t index = 0; index < contents->graphs.count; index++) {
        const weir_plan *plan = contents->graphs.at[index].plan;
        if (plan && weir_same_text(plan->job->name, wait->graph) && wait->task >= 0 &&
            wait->task < plan->tasks.count && wait->awaited < plan->tasks.count &&
            wait->reg < plan->registers.count)
            return index;
    }
    return WEIR_NONE;
}

// Waits on registers, and those of a plan that never ran, are known only from findings.
static weir_error *link_wait(weir_arena *arena, weir_standings *all,
                             const weir_trace_contents *contents, const weir_wait *wait,
                             int32_t *next) {
    int32_t graph = graph_of_wait(contents, wait);
    weir_standing *standing = standing_of(all, wait->rank);
    if (graph == WEIR_NONE || !standing || next[wait->rank] != WEIR_NONE ||
        (wait->rank < all->grid->table.ranks.count &&
         all->grid->ranks[wait->rank].state == WEIR_RANK_WAITING))
        return NULL;
    const weir_plan *plan = contents->graphs.at[graph].plan;
    int32_t peer = wait->awaited < 0 ? wait->rank : plan->tasks.at[wait->awaited].rank;
    bool hopeless = wait->reg >= 0 && wait->awaited < 0;
    if (standing->fate != WEIR_FATE_DEADLOCKED && (hopeless || peer != wait->rank)) {
        standing->fate = WEIR_FATE_DEADLOCKED;
        standing->graph = graph;
        standing->task = wait->task;
        standing->step = wait->step;
        WEIR_TRY(note_task(arena, standing, plan, "at"));
        if (hopeless)
            WEIR_NEED(standing->doing =
                          weir_arena_printf(arena, "on %s", plan->registers.at[wait->reg].name));
    }
    if (peer == wait->rank || !standing_of(all, peer))
        return NULL;
    next[wait->rank] = peer;
    weir_link link = {.column = WEIR_NONE,
                      .what = plan->tasks.at[wait->task].name,
                      .where =
                          weir_arena_printf(arena, "needs %s", plan->tasks.at[wait->awaited].name)};
    WEIR_NEED(link.where);
    WEIR_PUSH(arena, link.waiting, wait->rank);
    WEIR_PUSH(arena, link.awaited, peer);
    WEIR_PUSH(arena, all->links, link);
    return NULL;
}

// Each rank has at most one `next`, so a walk that is as long as their count ends in a cycle.
static weir_error *find_cycle(weir_arena *arena, weir_standings *all, const int32_t *next,
                              int32_t from) {
    for (int32_t i = 0; i < all->ranks.count && from != WEIR_NONE; i++)
        from = next[from];
    if (from == WEIR_NONE || all->cycle.count > 0)
        return NULL;
    bool *inside;
    WEIR_ALLOC(arena, inside, all->ranks.count);
    for (; !inside[from]; from = next[from]) {
        inside[from] = true;
        WEIR_PUSH(arena, all->cycle, from);
    }
    WEIR_EACH (weir_link, link, all->links)
        link->in_cycle |= link->column == WEIR_NONE && inside[link->waiting.at[0]];
    return NULL;
}

// A finding names only the cycle. Where each rank of a plan would stop is in its estimate.
static weir_error *link_estimate(weir_arena *arena, weir_standings *all, weir_trace *trace,
                                 int32_t *next) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    const weir_plan *plan = contents->graphs.at[0].plan;
    weir_timing timing;
    WEIR_TRY(weir_time_step(trace, arena, 0, 0, &timing));
    WEIR_EACH (const weir_timed_wait, stop, timing.waits) {
        const weir_task *task = &plan->tasks.at[stop->task];
        if (stop->end_ns >= 0 || (task->overlaps && stop->need.kind == WEIR_NEEDS_PEER))
            continue;
        weir_wait wait = {plan->job->name, task->rank, stop->task, stop->need.reg,
                          weir_awaited_task(plan, &stop->need)};
        WEIR_TRY(link_wait(arena, all, contents, &wait, next));
    }
    return NULL;
}

static weir_error *link_findings(weir_arena *arena, weir_standings *all, weir_trace *trace,
                                 const weir_findings *findings) {
    int32_t *next, first = all->links.count;
    WEIR_ALLOC(arena, next, all->ranks.count);
    for (int32_t rank = 0; rank < all->ranks.count; rank++)
        next[rank] = WEIR_NONE;
    const weir_trace_contents *contents = weir_trace_describe(trace);
    if (!all->was_run && findings->count > 0 && contents->graphs.count > 0 &&
        contents->graphs.at[0].plan)
        WEIR_TRY(link_estimate(arena, all, trace, next));
    WEIR_EACH (const weir_finding, finding, *findings)
        for (int32_t i = 0;
             !finding->warning && weir_finding_ends_in_waits(finding) && i < finding->waits.count;
             i++)
            WEIR_TRY(link_wait(arena, all, contents, &finding->waits.at[i], next));
    if (first == all->links.count)
        return NULL;
    return find_cycle(arena, all, next, all->links.at[first].waiting.at[0]);
}

// One that waits in a cycle's collective is not in the cycle unless the cycle waits for it too.
static weir_error *judge_links(weir_arena *arena, weir_standings *all) {
    bool *awaited_in_cycle;
    WEIR_ALLOC(arena, awaited_in_cycle, all->ranks.count);
    WEIR_EACH (const weir_link, link, all->links)
        WEIR_EACH (const int32_t, rank, link->awaited) {
            weir_standing *standing = &all->ranks.at[*rank];
            awaited_in_cycle[*rank] |= link->in_cycle;
            standing->awaited = true;
            standing->fate = standing->fate == WEIR_FATE_IDLE ? WEIR_FATE_ABSENT : standing->fate;
        }
    WEIR_EACH (const weir_link, link, all->links)
        WEIR_EACH (const int32_t, rank, link->waiting)
            if (link->in_cycle && awaited_in_cycle[*rank])
                all->ranks.at[*rank].fate = WEIR_FATE_DEADLOCKED;
            else if (link->column == WEIR_NONE)
                all->ranks.at[*rank].fate = WEIR_FATE_WAITING;
    return NULL;
}

// Dead, slow and stuck are the diagnosis's to tell apart, which it cannot do from a dump.
static weir_fate fate_of_culprit(const weir_standings *all, const weir_finding *finding,
                                 weir_fate seen) {
    static const struct {
        const char *kind;
        weir_fate fate;
    } kinds[] = {{"dead-rank", WEIR_FATE_DEAD},
                 {"stuck-rank", WEIR_FATE_STUCK},
                 {"uneven-input", WEIR_FATE_FINISHED}};
    if (weir_same_text(finding->kind, "straggler"))
        return WEIR_FATE_SLOW;
    if (finding->warning || all->grid->table.imported)
        return seen;
    for (int32_t i = 0; i < WEIR_LENGTH(kinds); i++)
        if (weir_same_text(finding->kind, kinds[i].kind))
            return kinds[i].fate;
    if (seen != WEIR_FATE_IDLE)
        return seen;
    return weir_same_text(finding->kind, "bounded-buffer") ? WEIR_FATE_DEADLOCKED
                                                           : WEIR_FATE_FAULTY;
}

static weir_error *judge_finding(weir_arena *arena, weir_standings *all,
                                 const weir_finding *finding) {
    all->failed |= !finding->warning;
    WEIR_EACH (const int32_t, rank, finding->culprit_ranks) {
        weir_standing *standing = standing_of(all, *rank);
        if (!standing)
            continue;
        standing->blamed |= !finding->warning;
        standing->fate = fate_of_culprit(all, finding, standing->fate);
        if (standing->fate == WEIR_FATE_FAULTY)
            WEIR_NEED(standing->doing = weir_arena_printf(arena, "for %s", finding->kind));
        if (standing->fate == WEIR_FATE_SLOW && finding->op)
            WEIR_NEED(standing->doing = weir_arena_printf(arena, "in %s", finding->op));
    }
    return NULL;
}

static void note_processes(weir_standings *all, const weir_trace_contents *contents) {
    WEIR_EACH (const weir_trace_process, process, contents->processes)
        WEIR_EACH (const int32_t, rank, process->ranks)
            if (standing_of(all, *rank))
                all->ranks.at[*rank].heartbeat_ns = process->heartbeat_ns;
}

weir_error *weir_standings_read(weir_arena *arena, weir_trace *trace, const weir_findings *findings,
                                weir_standings *out) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    weir_grid *grid;
    WEIR_TRY(weir_grid_read(arena, trace, WEIR_LAST_STEPS, &grid));
    *out = (weir_standings){.grid = grid, .was_run = contents->status != WEIR_RUN_NONE};
    for (int32_t rank = 0; rank < weir_ranks_in(contents); rank++)
        WEIR_PUSH(arena, out->ranks,
                  (weir_standing){WEIR_FATE_IDLE, false, false, "", "", WEIR_NONE, WEIR_NONE, -1,
                                  -1, -1});
    for (int32_t graph = 0; out->was_run && graph < contents->graphs.count; graph++) {
        const weir_plan *plan = contents->graphs.at[graph].plan;
        for (weir_id stream = 0; plan && stream < plan->streams.count; stream++)
            WEIR_TRY(note_stream(arena, out, trace, graph, stream));
    }
    for (int32_t rank = 0; out->was_run && rank < grid->table.ranks.count; rank++)
        WEIR_TRY(note_collective(arena, out, rank));
    out->has_fired = grid->table.imported;
    WEIR_EACH (const weir_trace_graph, graph, contents->graphs)
        out->has_fired |= graph->steps_begun > 0;
    note_processes(out, contents);
    WEIR_TRY(link_collectives(arena, out));
    WEIR_TRY(link_findings(arena, out, trace, findings));
    WEIR_TRY(judge_links(arena, out));
    WEIR_EACH (const weir_finding, finding, *findings)
        WEIR_TRY(judge_finding(arena, out, finding));
    return NULL;
}
