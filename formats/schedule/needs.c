// Finds what each cell needs, and what is wrong with a schedule before any order is tried.

#include "formats/schedule/cells.h"

// What is wrong within a stage also shows between stages, so only the first sort is told.
typedef enum {
    WITHIN_STAGE,
    BETWEEN_STAGES,
} problem_sort;

typedef struct {
    weir_id cell;
    int32_t rank; // to blame
    const char *text, *fix;
} problem;

typedef struct {
    weir_schedule *schedule;
    int32_t *stage_ranks; // plus 1; 0 for a stage with no cell
    WEIR_VEC(problem) problems[2];
} linker;

static weir_schedule_cell *cell_at(const linker *self, weir_id id) {
    return &self->schedule->cells.at[id];
}

static int32_t rank_of(const linker *self, int32_t stage) {
    return stage >= 0 && stage < self->schedule->stages ? self->stage_ranks[stage] - 1 : WEIR_NONE;
}

// Whole backward and backward for the inputs stand in for each other.
static weir_id find(const linker *self, weir_action action) {
    weir_id id = weir_map_get(&self->schedule->cell_ids, weir_action_label(action).chars);
    if (id != WEIR_NONE || action.kind != WEIR_BACKWARD)
        return id;
    action.kind = WEIR_BACKWARD_INPUT;
    return weir_map_get(&self->schedule->cell_ids, weir_action_label(action).chars);
}

static weir_error *complain(linker *self, problem_sort sort, problem found) {
    WEIR_NEED(found.text = weir_arena_strdup(self->schedule->arena, found.text));
    WEIR_NEED(found.fix = weir_arena_strdup(self->schedule->arena, found.fix));
    WEIR_PUSH(self->schedule->arena, self->problems[sort], found);
    return NULL;
}

static weir_error *complain_of(linker *self, weir_id id, const char *text, const char *fix) {
    return complain(self, WITHIN_STAGE, (problem){id, cell_at(self, id)->rank, text, fix});
}

static weir_error *name_cell(linker *self, weir_id id) {
    weir_schedule *schedule = self->schedule;
    weir_schedule_cell *cell = cell_at(self, id);
    weir_label name = weir_action_label(cell->action);
    weir_id twin = weir_map_get(&schedule->cell_ids, name.chars);
    cell->name = twin == WEIR_NONE ? weir_arena_strdup(schedule->arena, name.chars)
                                   : weir_arena_printf(schedule->arena, "%s#%d", name.chars, id);
    WEIR_NEED(cell->name);
    WEIR_TRY(weir_map_put(schedule->arena, &schedule->cell_ids, cell->name, id));
    int32_t *owner = &self->stage_ranks[cell->action.stage];
    *owner = *owner ? *owner : cell->rank + 1;
    if (*owner - 1 != cell->rank)
        return complain_of(self, id,
                           weir_label_printf("is of a stage that rank %d has", *owner - 1).chars,
                           "Keep each stage on one rank.");
    if (twin != WEIR_NONE && cell->action.kind < WEIR_UNSHARD)
        return complain_of(
            self, id, weir_label_printf("repeats column %d", cell_at(self, twin)->column).chars,
            "Remove it, or correct its micro-batch.");
    return NULL;
}

// With `out`, the other action must also come first if it is in the same row.
static weir_error *require(linker *self, weir_id id, const char *relation, weir_action other,
                           weir_id *out) {
    const weir_schedule_cell *cell = cell_at(self, id);
    weir_id found = find(self, other);
    weir_label name = weir_action_label(other);
    if (out)
        *out = found;
    if (found == WEIR_NONE)
        return complain(
            self,
            other.stage == cell->action.stage && other.micro_batch == cell->action.micro_batch
                ? WITHIN_STAGE
                : BETWEEN_STAGES,
            (problem){id, rank_of(self, other.stage),
                      weir_label_printf("%s `%s`, which no row has", relation, name.chars).chars,
                      weir_label_printf("Add `%s`, or correct the numbers.", name.chars).chars});
    if (!out || found < id || cell_at(self, found)->rank != cell->rank)
        return NULL;
    const weir_schedule_cell *later = cell_at(self, found);
    return complain_of(
        self, id,
        weir_label_printf("needs `%s`, which comes only in column %d", later->name, later->column)
            .chars,
        weir_label_printf("Put `%s` before `%s`.", later->name, cell->name).chars);
}

static weir_error *need(linker *self, weir_id id, int32_t stage, weir_action_kind kind) {
    weir_schedule_cell *cell = cell_at(self, id);
    return require(self, id, "needs", (weir_action){stage, kind, cell->action.micro_batch},
                   &cell->needs[cell->needs[0] != WEIR_NONE]);
}

static weir_error *expect(linker *self, weir_id id, int32_t stage, weir_action_kind kind) {
    weir_action other = {stage, kind, cell_at(self, id)->action.micro_batch};
    return require(self, id, "must be followed by", other, NULL);
}

static bool has_transfer(const linker *self, int32_t stage, int32_t neighbour) {
    return self->schedule->has_transfers && rank_of(self, neighbour) != WEIR_NONE &&
           rank_of(self, neighbour) != rank_of(self, stage);
}

static weir_error *link_transfer(linker *self, weir_id id, int32_t neighbour, int32_t from,
                                 weir_action_kind kind) {
    if (has_transfer(self, cell_at(self, id)->action.stage, neighbour))
        return need(self, id, from, kind);
    return complain_of(self, id, "has no neighbouring stage on another rank", "Remove it.");
}

static weir_error *link_forward(linker *self, weir_id id, weir_action action) {
    int32_t stage = action.stage;
    if (stage > 0)
        WEIR_TRY(has_transfer(self, stage, stage - 1) ? need(self, id, stage, WEIR_RECV_F)
                                                      : need(self, id, stage - 1, WEIR_FORWARD));
    if (has_transfer(self, stage, stage + 1))
        WEIR_TRY(expect(self, id, stage, WEIR_SEND_F));
    if (stage + 1 < self->schedule->stages)
        WEIR_TRY(expect(self, id, stage + 1, WEIR_FORWARD));
    if (action.micro_batch-- > 0)
        WEIR_TRY(require(self, id, "implies", action, NULL));
    return self->schedule->has_backward ? expect(self, id, stage, WEIR_BACKWARD) : NULL;
}

static weir_error *link_backward(linker *self, weir_id id, weir_action action) {
    int32_t stage = action.stage;
    WEIR_TRY(need(self, id, stage, WEIR_FORWARD));
    if (stage + 1 < self->schedule->stages)
        WEIR_TRY(has_transfer(self, stage, stage + 1) ? need(self, id, stage, WEIR_RECV_B)
                                                      : need(self, id, stage + 1, WEIR_BACKWARD));
    if (has_transfer(self, stage, stage - 1))
        WEIR_TRY(expect(self, id, stage, WEIR_SEND_B));
    if (action.kind == WEIR_BACKWARD)
        return NULL;
    action.kind = WEIR_BACKWARD;
    if (cell_at(self, find(self, action))->action.kind == WEIR_BACKWARD)
        return complain_of(self, id, "repeats half of a whole backward",
                           "Keep either the B, or the I and the W.");
    return expect(self, id, stage, WEIR_BACKWARD_WEIGHT);
}

static weir_error *link_cell(linker *self, weir_id id) {
    weir_action action = cell_at(self, id)->action;
    int32_t stage = action.stage;
    cell_at(self, id)->needs[0] = cell_at(self, id)->needs[1] = WEIR_NONE;
    if (find(self, action) != id)
        return NULL;
    switch (action.kind) {
    case WEIR_FORWARD: return link_forward(self, id, action);
    case WEIR_BACKWARD:
    case WEIR_BACKWARD_INPUT: return link_backward(self, id, action);
    case WEIR_BACKWARD_WEIGHT: return need(self, id, stage, WEIR_BACKWARD_INPUT);
    case WEIR_SEND_F: return link_transfer(self, id, stage + 1, stage, WEIR_FORWARD);
    case WEIR_RECV_F: return link_transfer(self, id, stage - 1, stage - 1, WEIR_SEND_F);
    case WEIR_SEND_B: return link_transfer(self, id, stage - 1, stage, WEIR_BACKWARD);
    case WEIR_RECV_B: return link_transfer(self, id, stage + 1, stage + 1, WEIR_SEND_B);
    default: return NULL;
    }
}

static weir_error *report(linker *self, const problem *first, int32_t count,
                          weir_findings *findings) {
    weir_arena *arena = self->schedule->arena;
    const weir_schedule_cell *cell = cell_at(self, first->cell);
    weir_label more = weir_label_printf("; that is the first of %d faults", count);
    weir_finding finding = WEIR_BLANK_FINDING("invalid-plan");
    finding.summary = weir_arena_printf(arena, "Rank %d, column %d: `%s` %s%s.", cell->rank,
                                        cell->column, weir_action_label(cell->action).chars,
                                        first->text, count > 1 ? more.chars : "");
    finding.source = weir_source_text(arena, (weir_source){self->schedule->path, cell->row});
    WEIR_NEED(finding.summary && finding.source);
    finding.op = cell->name;
    finding.fix = first->fix;
    if (first->rank != WEIR_NONE)
        WEIR_PUSH(arena, finding.culprit_ranks, first->rank);
    WEIR_PUSH(arena, *findings, finding);
    return NULL;
}

weir_error *weir_schedule_link(weir_schedule *schedule, weir_findings *findings) {
    linker self = {schedule};
    WEIR_ALLOC(schedule->arena, self.stage_ranks, schedule->stages);
    for (weir_id id = 0; id < schedule->cells.count; id++)
        WEIR_TRY(name_cell(&self, id));
    for (weir_id id = 0; id < schedule->cells.count; id++)
        WEIR_TRY(link_cell(&self, id));
    problem_sort sort = self.problems[WITHIN_STAGE].count ? WITHIN_STAGE : BETWEEN_STAGES;
    int32_t *counts; // for nobody, and then for each rank
    WEIR_ALLOC(schedule->arena, counts, schedule->ranks + 1);
    WEIR_EACH (const problem, each, self.problems[sort])
        counts[each->rank + 1]++;
    WEIR_EACH (const problem, each, self.problems[sort]) {
        if (counts[each->rank + 1] > 0)
            WEIR_TRY(report(&self, each, counts[each->rank + 1], findings));
        counts[each->rank + 1] = 0;
    }
    return NULL;
}
