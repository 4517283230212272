#include "analysis/collectives/findings.h"

#include "analysis/collectives/stages.h"
#include "analysis/collectives/wording.h"

// Doubts past this many say nothing new.
#define MOST_WARNINGS 4

typedef struct {
    weir_arena *arena;
    weir_grid grid;
    weir_ids *awaiting; // for each rank: the waits that are for it
    bool *wait_told, *rank_told;
} teller;

static weir_wording *const wordings[] = {
    [WEIR_CAUSE_MISMATCH] = weir_word_mismatch,   [WEIR_CAUSE_CYCLE] = weir_word_cycle,
    [WEIR_CAUSE_ABSENT] = weir_word_absent,       [WEIR_CAUSE_OUTDATED] = weir_word_absent,
    [WEIR_CAUSE_NO_RECORD] = weir_word_no_record, [WEIR_CAUSE_ALL_THERE] = weir_word_all_there,
};

static weir_error *index_waits(teller *self) {
    const weir_grid *grid = &self->grid;
    WEIR_ALLOC(self->arena, self->awaiting, grid->table.ranks.count);
    WEIR_ALLOC(self->arena, self->rank_told, grid->table.ranks.count);
    WEIR_ALLOC(self->arena, self->wait_told, grid->waits.count);
    for (weir_id id = 0; id < grid->waits.count; id++)
        WEIR_EACH (const int32_t, rank, grid->waits.at[id].awaited)
            WEIR_PUSH(self->arena, self->awaiting[*rank], id);
    return NULL;
}

static weir_error *tell_wait(teller *self, const weir_grid_wait *wait, weir_finding *finding) {
    const weir_grid *grid = &self->grid;
    const weir_collective *row =
        &grid->table.rows.at[weir_column_row(grid, wait->column, wait->waiting.at[0])];
    const weir_group *group = &grid->table.groups.at[row->group];
    weir_text text = {0};
    weir_text_subject(&text, wait->waiting, "waits for ", "wait for ");
    weir_text_ranks(&text, wait->awaited.at, wait->awaited.count);
    weir_text_printf(&text, " in %s: ", weir_column_label(grid, wait->column).chars);
    weir_text_call(&text, row);
    weir_wait told = {.graph = grid->table.imported ? NULL : group->description,
                      .rank = row->rank,
                      .task = row->task,
                      .reg = WEIR_NONE,
                      .awaited = WEIR_NONE,
                      .step = row->step};
    WEIR_TRY(weir_text_sentence(&text, self->arena, &told.text));
    WEIR_PUSH(self->arena, finding->waits, told);
    return NULL;
}

// Works outwards from the cause's ranks. A wait that leads to several causes goes to the first.
static weir_error *tell_waits(teller *self, const weir_cause *cause, weir_finding *finding) {
    weir_ids reached = {0}, victims = {0};
    WEIR_EACH (const int32_t, rank, *(cause->cycle.count ? &cause->cycle : &cause->ranks)) {
        self->rank_told[*rank] = true;
        WEIR_PUSH(self->arena, reached, *rank);
    }
    for (int32_t i = 0; i < reached.count; i++) {
        WEIR_EACH (const weir_id, id, self->awaiting[reached.at[i]]) {
            if (self->wait_told[*id])
                continue;
            self->wait_told[*id] = true;
            WEIR_TRY(tell_wait(self, &self->grid.waits.at[*id], finding));
            WEIR_EACH (const int32_t, rank, self->grid.waits.at[*id].waiting) {
                if (self->rank_told[*rank] || self->grid.ranks[*rank].culprit)
                    continue;
                self->rank_told[*rank] = true;
                WEIR_PUSH(self->arena, reached, *rank);
                if (cause->culprits.count || weir_ids_find(&cause->ranks, *rank) == WEIR_NONE)
                    WEIR_PUSH(self->arena, victims, *rank);
            }
        }
    }
    if (victims.count == 0)
        return NULL;
    weir_ids_sort(&victims);
    weir_text text = {0};
    weir_text_subject(&text, victims, "only waits, so a time-out there is a consequence",
                      "only wait, so time-outs there are consequences");
    return weir_add_consequence(self->arena, &text, finding);
}

static weir_error *tell(teller *self, const weir_cause *cause, weir_diagnosis *diagnosis) {
    const weir_grid *grid = &self->grid;
    const weir_column *column = &grid->columns.at[cause->column];
    const weir_group *group = &grid->table.groups.at[column->group];
    const weir_collective *row = &grid->table.rows.at[column->rows.at[0]];
    weir_finding finding = {.warning = cause->doubtful,
                            .culprit_ranks = cause->culprits,
                            .step = row->step,
                            .graph = grid->table.imported ? NULL : group->description,
                            .op = row->request->name ? row->request->name : row->request->type,
                            .source = row->stack ? row->stack->source : NULL,
                            .group = group->name,
                            .sequence = column->sequence};
    if (column->usual != WEIR_NONE && !row->request->name)
        finding.op = grid->table.rows.at[column->usual].request->type;
    weir_text summary = {0};
    weir_error *error = wordings[cause->kind](self->arena, grid, cause, &summary, &finding);
    WEIR_TRY(weir_first_error(error, weir_text_sentence(&summary, self->arena, &finding.summary)));
    if (!cause->doubtful)
        WEIR_TRY(tell_waits(self, cause, &finding));
    return weir_findings_add(
        self->arena, cause->doubtful ? &diagnosis->warnings : &diagnosis->findings, &finding);
}

static bool has_unfinished_firing(const weir_trace *trace) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    for (int32_t graph = 0; graph < contents->graphs.count; graph++) {
        const weir_plan *plan = contents->graphs.at[graph].plan;
        for (weir_id id = 0; plan && plan->meetings.count && id < plan->streams.count; id++)
            if (weir_trace_progress(trace, graph)[id].unfinished.count > 0)
                return true;
    }
    return false;
}

// A native run may have been stopped, killed or read at any moment, at which some rank is always
// about to enter a collective. What is absent then proves nothing, and only a run that has ended
// shows all its ranks at one moment.
static bool is_proof(const weir_grid *grid, const weir_cause *cause, weir_run_status status) {
    return !cause->doubtful && !grid->columns.at[cause->column].settled &&
           (cause->kind == WEIR_CAUSE_MISMATCH ||
            (cause->kind == WEIR_CAUSE_CYCLE && status == WEIR_RUN_CLOSED));
}

weir_error *weir_find_collective_faults(weir_trace *trace, weir_arena *arena,
                                        weir_diagnosis *diagnosis) {
    bool imported = weir_trace_is_imported(trace);
    if (!imported && (diagnosis->findings.count > 0 || !has_unfinished_firing(trace)))
        return NULL;
    weir_collectives table;
    teller self = {arena};
    WEIR_TRY(weir_trace_collectives(trace, arena, WEIR_LAST_STEPS, 0, &table));
    WEIR_TRY(weir_grid_build(arena, &table, &self.grid));
    WEIR_TRY(index_waits(&self));
    int32_t doubts = 0;
    WEIR_EACH (const weir_cause, cause, self.grid.causes)
        if (imported ? !cause->doubtful || ++doubts <= MOST_WARNINGS
                     : is_proof(&self.grid, cause, weir_trace_describe(trace)->status))
            WEIR_TRY(tell(&self, cause, diagnosis));
    return NULL;
}
