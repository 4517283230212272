// Makes the job and the plan. Sends and receives only post, so they overlap their stream, and the
// computation that takes the data is what blocks. Where the file has none, they are added.
#include "formats/schedule/schedule.h"

#include "core/base/document.h"
#include "formats/schedule/cells.h"

#define REFUSAL "a schedule says only when each action runs"

typedef struct {
    weir_id node;
    weir_id result;   // the register; WEIR_NONE for a send
    weir_id remote;   // the cell of another rank that needs it, or WEIR_NONE
    weir_id transfer; // the meeting that takes it there
} made;

typedef struct {
    const weir_schedule *schedule;
    weir_job *job;
    weir_plan *plan;
    weir_id *placements; // for each rank
    made *made;          // for each cell
} builder;

typedef struct {
    int64_t place;
    weir_id cell;
} ordered;

static int compare_places(const void *a, const void *b) {
    const ordered *x = a, *y = b;
    return x->place != y->place ? (x->place < y->place ? -1 : 1) : x->cell - y->cell;
}

// A micro-batch goes up the stages and down again, and all that a cell needs is on that way.
static int64_t place_of(const weir_schedule *schedule, weir_action action) {
    int64_t way = 2 * (int64_t)schedule->stages;
    int64_t stop = action.kind < WEIR_RECV_B ? action.stage : way - 1 - action.stage;
    return (action.micro_batch * way + stop) * WEIR_ACTION_COUNT + action.kind;
}

static weir_error *add_node(builder *self, weir_id id) {
    const weir_schedule_cell *cell = &self->schedule->cells.at[id];
    const weir_action_record *record = &weir_actions[cell->action.kind];
    weir_id inputs[2];
    int32_t count = 0;
    for (int i = 0; i < 2; i++)
        if (cell->needs[i] != WEIR_NONE)
            inputs[count++] = self->job->nodes.at[self->made[cell->needs[i]].node].outputs.at[0];
    weir_attr attrs[] = {WEIR_INT("column", cell->column), WEIR_INT("cost", record->cost),
                         WEIR_INT("stage", cell->action.stage),
                         WEIR_INT("micro_batch", cell->action.micro_batch)};
    weir_label scope = weir_label_printf("stage%d", cell->action.stage);
    weir_node_request request = {
        .type = record->type,
        .refusal = REFUSAL,
        .name = cell->name,
        .scope = scope.chars,
        .source = {self->schedule->path, cell->row},
        .inputs = inputs,
        .input_count = count,
        .attrs = {attrs, WEIR_LENGTH(attrs) - (cell->action.micro_batch < 0)},
        .output_count = 1,
        .placement = self->placements[cell->rank],
        .pass = record->pass,
    };
    return weir_job_add(self->job, &request, &self->made[id].node);
}

static weir_error *build_job(builder *self) {
    const weir_schedule *schedule = self->schedule;
    WEIR_ALLOC(schedule->arena, self->placements, schedule->ranks);
    for (int32_t rank = 0; rank < schedule->ranks; rank++)
        WEIR_TRY(weir_job_add_placement(self->job,
                                        &(weir_placement){"cpu", false, {&rank, 1}, 1, {1}},
                                        &self->placements[rank]));
    ordered *order;
    WEIR_ALLOC(schedule->arena, order, schedule->cells.count);
    for (weir_id id = 0; id < schedule->cells.count; id++)
        order[id] = (ordered){place_of(schedule, schedule->cells.at[id].action), id};
    qsort(order, (size_t)schedule->cells.count, sizeof *order, compare_places);
    for (int32_t i = 0; i < schedule->cells.count; i++)
        WEIR_TRY(add_node(self, order[i].cell));
    return NULL;
}

// It holds the output of the cell's op.
static weir_error *add_register(builder *self, weir_id id, int32_t rank, weir_id *out) {
    const weir_node *node = &self->job->nodes.at[self->made[id].node];
    *out = self->plan->registers.count;
    WEIR_PUSH(&self->plan->arena, self->plan->registers,
              (weir_register){node->name, WEIR_REGISTER_DATA, rank, 1, .value = node->outputs.at[0],
                              .meta = WEIR_UNKNOWN_META, .placement = self->placements[rank]});
    return NULL;
}

static weir_error *add_meeting(builder *self, weir_id id, weir_id *out) {
    *out = self->plan->meetings.count;
    WEIR_PUSH(&self->plan->arena, self->plan->meetings,
              (weir_meeting){self->job->nodes.at[self->made[id].node].name, WEIR_TRANSFER});
    return NULL;
}

// Appends a task for the cell, with no edges yet, to the cell's stream.
static weir_error *add_task(builder *self, weir_id id, weir_action action, weir_id meeting,
                            weir_task **out) {
    weir_plan *plan = self->plan;
    const weir_schedule_cell *cell = &self->schedule->cells.at[id];
    weir_task task = {action.kind == cell->action.kind
                          ? self->job->nodes.at[self->made[id].node].name
                          : weir_arena_strdup(&plan->arena, weir_action_label(action).chars),
                      meeting == WEIR_NONE ? WEIR_TASK_COMPUTE : weir_actions[action.kind].task,
                      cell->rank, .meeting = meeting, .overlaps = meeting != WEIR_NONE};
    WEIR_NEED(task.name);
    WEIR_PUSH(&plan->arena, task.nodes, self->made[id].node);
    WEIR_PUSH(&plan->arena, plan->streams.at[cell->rank].firings,
              (weir_firing){plan->tasks.count, action.micro_batch < 0 ? 0 : action.micro_batch});
    WEIR_PUSH(&plan->arena, plan->tasks, task);
    *out = &plan->tasks.at[plan->tasks.count - 1];
    return NULL;
}

static bool is_remote(const builder *self, weir_id id, weir_id need) {
    const weir_schedule_cell *cells = self->schedule->cells.at;
    return need != WEIR_NONE && cells[need].rank != cells[id].rank;
}

static bool is_transfer(const builder *self, weir_id id) {
    return weir_actions[self->schedule->cells.at[id].action.kind].task != WEIR_TASK_COMPUTE;
}

// In a malformed schedule a cell may be needed on several ranks; only the first of them waits.
static weir_error *prepare_results(builder *self) {
    const weir_schedule *schedule = self->schedule;
    for (weir_id id = 0; id < schedule->cells.count; id++)
        self->made[id].result = self->made[id].remote = self->made[id].transfer = WEIR_NONE;
    for (weir_id id = 0; id < schedule->cells.count; id++) {
        if (weir_actions[schedule->cells.at[id].action.kind].task != WEIR_TASK_SEND)
            WEIR_TRY(add_register(self, id, schedule->cells.at[id].rank, &self->made[id].result));
        for (int i = 0; i < 2; i++) {
            weir_id need = schedule->cells.at[id].needs[i];
            if (!is_remote(self, id, need) || self->made[need].remote != WEIR_NONE ||
                is_transfer(self, id) != is_transfer(self, need))
                continue;
            self->made[need].remote = id;
            WEIR_TRY(add_meeting(self, need, &self->made[need].transfer));
        }
    }
    return NULL;
}

// Gives the register from which the cell takes what it needs, or WEIR_NONE.
static weir_error *fetch(builder *self, weir_id id, weir_id need, weir_id *out) {
    *out = need == WEIR_NONE || is_remote(self, id, need) ? WEIR_NONE : self->made[need].result;
    if (!is_remote(self, id, need) || self->made[need].remote != id || is_transfer(self, id))
        return NULL;
    const weir_schedule_cell *cell = &self->schedule->cells.at[id];
    weir_action action = cell->action;
    action.kind = action.kind == WEIR_FORWARD ? WEIR_RECV_F : WEIR_RECV_B;
    weir_task *task;
    WEIR_TRY(add_register(self, need, cell->rank, out));
    WEIR_TRY(add_task(self, id, action, self->made[need].transfer, &task));
    WEIR_PUSH(&self->plan->arena, task->outputs, (weir_edge){*out, 1});
    return NULL;
}

static weir_error *add_cell(builder *self, weir_id id, const weir_id *inputs) {
    const weir_schedule_cell *cell = &self->schedule->cells.at[id];
    weir_id meeting = is_transfer(self, id) ? self->made[id].transfer : WEIR_NONE;
    if (is_transfer(self, id) && cell->needs[0] != WEIR_NONE &&
        self->made[cell->needs[0]].remote == id)
        meeting = self->made[cell->needs[0]].transfer;
    weir_task *task;
    WEIR_TRY(add_task(self, id, cell->action, meeting, &task));
    for (int i = 0; i < 2; i++)
        if (inputs[i] != WEIR_NONE)
            WEIR_PUSH(&self->plan->arena, task->inputs, (weir_edge){inputs[i], 1});
    if (self->made[id].result != WEIR_NONE)
        WEIR_PUSH(&self->plan->arena, task->outputs, (weir_edge){self->made[id].result, 1});
    return NULL;
}

static weir_error *send_result(builder *self, weir_id id) {
    if (self->made[id].remote == WEIR_NONE || is_transfer(self, id))
        return NULL;
    weir_action action = self->schedule->cells.at[id].action;
    action.kind = action.kind == WEIR_FORWARD ? WEIR_SEND_F : WEIR_SEND_B;
    weir_task *task;
    WEIR_TRY(add_task(self, id, action, self->made[id].transfer, &task));
    WEIR_PUSH(&self->plan->arena, task->inputs, (weir_edge){self->made[id].result, 1});
    return NULL;
}

// The halves of an overlap run in turn, and neither's result is sent until both are done.
static weir_error *add_column(builder *self, weir_id first, weir_id end) {
    for (weir_id id = first; id < end; id++) {
        weir_id inputs[2];
        for (int i = 0; i < 2; i++)
            WEIR_TRY(fetch(self, id, self->schedule->cells.at[id].needs[i], &inputs[i]));
        WEIR_TRY(add_cell(self, id, inputs));
    }
    for (weir_id id = first; id < end; id++)
        WEIR_TRY(send_result(self, id));
    return NULL;
}

static weir_error *build_plan(builder *self) {
    const weir_schedule *schedule = self->schedule;
    const weir_schedule_cell *cells = schedule->cells.at;
    for (int32_t rank = 0; rank < schedule->ranks; rank++)
        WEIR_PUSH(&self->plan->arena, self->plan->streams, (weir_stream){"compute", rank});
    WEIR_TRY(prepare_results(self));
    for (weir_id first = 0, end = 1; first < schedule->cells.count; first = end++) {
        if (end < schedule->cells.count && cells[end].row == cells[first].row &&
            cells[end].column == cells[first].column)
            end++;
        WEIR_TRY(add_column(self, first, end));
    }
    return weir_plan_link(self->plan);
}

static weir_error *import(weir_schedule *schedule, weir_bytes text, weir_import *out) {
    weir_arena *arena = schedule->arena;
    WEIR_TRY(weir_schedule_parse(schedule, text));
    WEIR_TRY(weir_schedule_link(schedule, &out->findings));
    const char *name = weir_path_with_extension(arena, weir_path_name(schedule->path), "");
    WEIR_NEED(name);
    WEIR_TRY(weir_job_create(*name ? name : "schedule", "cpu", &out->job));
    WEIR_TRY(weir_plan_create(out->job, "cpu", schedule->ranks, &out->plan));
    builder self = {schedule, out->job, out->plan};
    WEIR_ALLOC(arena, self.made, schedule->cells.count);
    WEIR_TRY(build_job(&self));
    WEIR_TRY(build_plan(&self));
    WEIR_EACH (weir_finding, finding, out->findings)
        WEIR_NEED(finding->graph = weir_arena_strdup(arena, out->job->name));
    WEIR_NEED(out->summary = weir_arena_printf(
                  arena,
                  "A PyTorch pipeline schedule, %s: %d rank%s, %d stage%s, %d micro-batch%s.",
                  schedule->has_transfers ? "with sends and receives" : "of computations only",
                  schedule->ranks, weir_plural(schedule->ranks), schedule->stages,
                  weir_plural(schedule->stages), schedule->micro_batches,
                  schedule->micro_batches == 1 ? "" : "es"));
    return NULL;
}

weir_error *weir_schedule_import(weir_arena *arena, const char *path, weir_import *out) {
    *out = (weir_import){.format = "pipeline-schedule", .check = weir_schedule_check};
    weir_bytes text;
    WEIR_TRY(weir_document_read(arena, path, &text));
    return weir_wrap(import(&(weir_schedule){arena, path}, text, out), "%s", path);
}
