// Checks a schedule's plan, and puts what is found in terms of its cells.
#include <string.h>

#include "core/plan/blame.h"
#include "core/plan/liveness.h"
#include "formats/schedule/cells.h"

// A longer cycle is left to the list of waits, and further ranks to the window.
#define MOST_LINKS_TOLD 4
#define MOST_RANKS_TOLD 16

// A rank that cannot go on. All of these are tasks.
typedef struct {
    weir_id blocked; // WEIR_NONE if it finishes the step
    weir_id awaited; // the send of another rank that it needs
} stop;

typedef struct {
    weir_arena *arena;
    const weir_plan *plan;
    weir_machine machine;
    stop *stops;    // for each rank
    weir_ids cycle; // ranks, each waiting for the next
} explainer;

// Of a transfer that was added, the cell that it serves.
static const weir_node *cell_of(const weir_plan *plan, weir_id task) {
    return &plan->job->nodes.at[plan->tasks.at[task].nodes.at[0]];
}

static int64_t number_of(const weir_node *cell, const char *name) {
    const weir_attr *attr = weir_attrs_find(cell->attrs, name);
    return attr ? attr->integer : -1;
}

static bool is_in_file(const weir_plan *plan, weir_id task) {
    return strcmp(plan->tasks.at[task].name, cell_of(plan, task)->name) == 0;
}

static weir_label cell_label(const weir_plan *plan, weir_id task) {
    const weir_node *cell = cell_of(plan, task);
    return weir_label_printf("`%s` (column %d)", cell->name, (int)number_of(cell, "column"));
}

static weir_id other_end(const weir_plan *plan, weir_id task) {
    const weir_ids *members = &plan->meetings.at[plan->tasks.at[task].meeting].members;
    return members->at[members->at[0] == task];
}

// The schedule is well formed, so only a receive that has not completed can hold a rank up.
static weir_error *find_stops(explainer *self) {
    const weir_plan *plan = self->plan;
    WEIR_ALLOC(self->arena, self->stops, plan->rank_count);
    for (int32_t rank = 0; rank < plan->rank_count; rank++) {
        const weir_stream *stream = &plan->streams.at[rank];
        int64_t position = self->machine.position[rank];
        weir_need why;
        self->stops[rank] = (stop){WEIR_NONE, WEIR_NONE};
        if (position < stream->firings.count && !weir_machine_can_begin(&self->machine, rank, &why))
            self->stops[rank] =
                (stop){stream->firings.at[position].task, other_end(plan, why.task)};
    }
    return NULL;
}

static int32_t awaited_rank(const explainer *self, int32_t rank) {
    return self->plan->tasks.at[self->stops[rank].awaited].rank;
}

static weir_error *find_cycle(explainer *self) {
    int32_t rank = 0;
    while (self->stops[rank].blocked == WEIR_NONE)
        rank++;
    for (int32_t i = 0; i < self->plan->rank_count; i++)
        rank = awaited_rank(self, rank);
    do {
        WEIR_PUSH(self->arena, self->cycle, rank);
        rank = awaited_rank(self, rank);
    } while (rank != self->cycle.at[0]);
    return NULL;
}

// How surely a rank of the cycle is at fault, for keeping a send behind a cell that cannot run.
typedef enum {
    INNOCENT, // the send needs that cell
    MAY_REORDER,
    TOO_EARLY, // the cell needs the send, by way of other ranks
    HOLDS_BACK // the send's data is ready
} guilt;

static guilt judge(const explainer *self, weir_id blocked, weir_id send) {
    const weir_plan *plan = self->plan;
    weir_id producer = plan->registers.at[plan->tasks.at[send].inputs.at[0].reg].producer.task;
    if (self->machine.ended[producer] > 0)
        return HOLDS_BACK;
    const weir_node *early = cell_of(plan, blocked), *late = cell_of(plan, producer);
    if (number_of(early, "micro_batch") != number_of(late, "micro_batch"))
        return MAY_REORDER;
    // The job has a micro-batch's ops in the order in which they need each other.
    return early > late ? TOO_EARLY : INNOCENT;
}

static weir_id held_send(const explainer *self, int32_t link) {
    return self->stops[self->cycle.at[(link + self->cycle.count - 1) % self->cycle.count]].awaited;
}

// Gives the first link of the cycle that is most at fault, and blames it if it is the only one.
static weir_error *blame(explainer *self, int32_t *first, weir_finding *finding) {
    const weir_plan *plan = self->plan;
    guilt worst = INNOCENT;
    weir_ids ranks = {0};
    for (int32_t i = 0; i < self->cycle.count; i++) {
        guilt found = judge(self, self->stops[self->cycle.at[i]].blocked, held_send(self, i));
        if (found > worst || i == 0) {
            worst = found;
            ranks.count = 0;
            *first = i;
        }
        if (found == worst)
            WEIR_PUSH(self->arena, ranks, self->cycle.at[i]);
    }
    weir_ids_sort(&ranks);
    finding->culprit_ranks = ranks.count == 1 || worst >= TOO_EARLY ? ranks : (weir_ids){0};
    weir_id blocked = self->stops[self->cycle.at[*first]].blocked, send = held_send(self, *first);
    bool early = worst == TOO_EARLY;
    weir_point_at_task(self->arena, plan, &plan->tasks.at[early ? blocked : send], finding);
    WEIR_NEED(finding->fix = weir_arena_printf(
                  self->arena, "On rank %d, move %s%s %s %s.", self->cycle.at[*first],
                  cell_label(plan, early ? blocked : send).chars,
                  worst == HOLDS_BACK ? ""
                  : early             ? ", with what needs it,"
                                      : ", with what it needs,",
                  early ? "after" : "before", cell_label(plan, early ? send : blocked).chars));
    return NULL;
}

static weir_error *summarize(explainer *self, int32_t first, weir_finding *finding) {
    const weir_plan *plan = self->plan;
    weir_text text = {0};
    weir_text_printf(&text, "the schedule deadlocks");
    for (int32_t i = 0; i < self->cycle.count && i < MOST_LINKS_TOLD; i++) {
        int32_t rank = self->cycle.at[(first + i) % self->cycle.count];
        const stop *each = &self->stops[rank];
        weir_text_printf(&text, "%s rank %d stops at %s, which needs %s of rank %d", i ? ";" : ":",
                         rank, cell_label(plan, each->blocked).chars,
                         cell_label(plan, each->awaited).chars, awaited_rank(self, rank));
    }
    if (self->cycle.count > MOST_LINKS_TOLD)
        weir_text_printf(&text, "; and so on round a cycle of %d ranks", self->cycle.count);
    return weir_text_sentence(&text, self->arena, &finding->summary);
}

static weir_error *tell_bystanders(explainer *self, weir_finding *finding) {
    weir_ids_sort(&self->cycle);
    finding->consequences.count = 0;
    for (int32_t rank = 0; rank < self->plan->rank_count; rank++) {
        const stop *each = &self->stops[rank];
        if (each->blocked == WEIR_NONE || weir_ids_find(&self->cycle, rank) != WEIR_NONE ||
            finding->consequences.count == MOST_RANKS_TOLD)
            continue;
        const char *text = weir_arena_printf(
            self->arena, "Rank %d stops at %s, waiting for rank %d.", rank,
            cell_label(self->plan, each->blocked).chars, awaited_rank(self, rank));
        WEIR_NEED(text);
        WEIR_PUSH(self->arena, finding->consequences, text);
    }
    return NULL;
}

static weir_error *explain_deadlock(explainer *self, const weir_waits *waits,
                                    weir_findings *findings) {
    weir_finding finding;
    weir_scene scene = {&self->machine, 1, NULL, self->plan->rank_count};
    WEIR_TRY(weir_judge_waits(self->arena, &scene, waits, 0, &finding));
    finding.kind = "send-recv-order";
    finding.step = -1;
    int32_t first = 0;
    WEIR_TRY(find_stops(self));
    WEIR_TRY(find_cycle(self));
    WEIR_TRY(blame(self, &first, &finding));
    WEIR_TRY(summarize(self, first, &finding));
    WEIR_TRY(tell_bystanders(self, &finding));
    return weir_findings_add(self->arena, findings, &finding);
}

static weir_error *report_swap(weir_arena *arena, const weir_plan *plan, weir_id first,
                               weir_id second, weir_findings *findings) {
    const weir_task *task = &plan->tasks.at[first];
    weir_id sent_first = other_end(plan, second), sent_second = other_end(plan, first);
    weir_finding finding = WEIR_BLANK_FINDING("send-recv-order");
    weir_point_at_task(arena, plan, task, &finding);
    WEIR_NEED(finding.summary = weir_arena_printf(
                  arena,
                  "Rank %d posts %s before %s, but rank %d posts %s before %s; messages have no "
                  "tags, so the tensors are swapped.",
                  plan->tasks.at[sent_first].rank, cell_label(plan, sent_first).chars,
                  cell_label(plan, sent_second).chars, task->rank, cell_label(plan, first).chars,
                  cell_label(plan, second).chars));
    finding.fix = "Post the sends and the receives between two ranks in one order.";
    return weir_findings_add(arena, findings, &finding);
}

// Tasks are numbered in the order of their rows.
static weir_error *find_swap(weir_arena *arena, const weir_plan *plan, weir_findings *findings) {
    weir_id *latest; // for each sender: the last receive from it, plus 1
    WEIR_ALLOC(arena, latest, plan->rank_count);
    for (weir_id id = 0; id < plan->tasks.count; id++) {
        if (plan->tasks.at[id].kind != WEIR_TASK_RECEIVE || !is_in_file(plan, id))
            continue;
        weir_id send = other_end(plan, id), *from = &latest[plan->tasks.at[send].rank];
        if (*from > 0 && plan->tasks.at[*from - 1].rank == plan->tasks.at[id].rank &&
            other_end(plan, *from - 1) > send)
            return report_swap(arena, plan, *from - 1, id, findings);
        *from = id + 1;
    }
    return NULL;
}

weir_error *weir_schedule_check(weir_arena *arena, const weir_plan *plan, weir_import *import) {
    if (import->findings.count > 0)
        return NULL;
    weir_liveness result;
    WEIR_TRY(weir_plan_liveness(arena, plan, &result));
    if (result.fate == WEIR_LIVE)
        return find_swap(arena, plan, &import->findings);
    return explain_deadlock(&(explainer){arena, plan, result.machine}, &result.waits,
                            &import->findings);
}
