// Decides which rows still wait, and for whom. A row's own state is not enough: a rank whose device
// has failed stops noticing what completes, and gloo retires a failure as it does a success.
#include "analysis/collectives/stages.h"

// How far a group's members have got. Each is a sequence number.
typedef struct {
    int64_t slowest;         // of the members whose history is there
    int64_t slowest_unknown; // of the others
    int32_t known;           // how many of the former there are
    int64_t finished;        // by any member
} extremes;

typedef struct {
    weir_arena *arena;
    weir_grid *grid;
    extremes *groups;
    weir_ids lacking; // ranks whose history is missing or cut off
    bool any_missing;
} finder;

static int64_t lesser(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static weir_error *survey(finder *self) {
    const weir_collectives *table = &self->grid->table;
    for (int32_t rank = 0; rank < table->ranks.count; rank++) {
        if (weir_lacks_history(self->grid, rank))
            WEIR_PUSH(self->arena, self->lacking, rank);
        self->any_missing |= table->ranks.at[rank].extent == WEIR_HISTORY_MISSING;
    }
    WEIR_ALLOC(self->arena, self->groups, table->groups.count);
    for (weir_id id = 0; id < table->groups.count; id++) {
        const weir_group *group = &table->groups.at[id];
        extremes found = {INT64_MAX, INT64_MAX, 0, -1};
        for (int32_t i = 0; i < group->members.count; i++) {
            int64_t *slowest = weir_lacks_history(self->grid, group->members.at[i])
                                   ? &found.slowest_unknown
                                   : &found.slowest;
            found.known += slowest == &found.slowest;
            *slowest = lesser(*slowest, self->grid->groups[id].reached[i]);
            if (group->progress && group->progress[i].finished > found.finished)
                found.finished = group->progress[i].finished;
        }
        self->groups[id] = found;
    }
    return NULL;
}

static bool is_last_of_its_rank(const weir_grid *grid, weir_id row) {
    const weir_rank_history *history = &grid->table.ranks.at[grid->table.rows.at[row].rank];
    return row == history->first + history->count - 1;
}

// Whether a rank that is not known to have entered may have left the others to fail in it.
static bool may_have_failed(const finder *self, const weir_column *column) {
    const weir_grid *grid = self->grid;
    const weir_group *group = &grid->table.groups.at[column->group];
    bool missing = self->any_missing && group->members_inferred;
    WEIR_EACH (const weir_id, row, column->rows)
        if (!is_last_of_its_rank(grid, *row))
            return false;
    WEIR_EACH (const int32_t, rank, group->members)
        missing |= grid->table.ranks.at[*rank].extent == WEIR_HISTORY_MISSING;
    return missing;
}

static bool is_settled(const finder *self, const weir_column *column) {
    const weir_grid *grid = self->grid;
    const weir_group *group = &grid->table.groups.at[column->group];
    const extremes *members = &self->groups[column->group];
    int32_t unfinished = 0, retired = 0;
    WEIR_EACH (const weir_id, row, column->rows) {
        unfinished += weir_is_unfinished(&grid->table.rows.at[*row]);
        retired += grid->table.rows.at[*row].state == WEIR_PART_RETIRED;
    }
    if (unfinished + retired == 0)
        return true;
    if (weir_cannot_work(column->field))
        return false;
    bool completed =
        unfinished + retired < column->rows.count || members->finished >= column->sequence;
    // A member that has only later rows has finished this one.
    completed |= members->slowest >= column->sequence && column->rows.count < members->known;
    bool has_root = weir_has_root(grid->table.rows.at[column->rows.at[0]].request);
    if (completed && !has_root)
        return true;
    if (members->slowest < column->sequence)
        return false;
    if (unfinished == 0)
        return !may_have_failed(self, column);
    if (members->slowest_unknown < column->sequence ||
        (group->members_inferred && self->any_missing))
        return false;
    // All have entered. With a root, one that has not finished may be waiting for another such.
    return (completed || retired > 0) && (!has_root || unfinished == 1);
}

// The rank's rows that still wait become queued, and the rest done.
static void judge_rows(weir_grid *grid, int32_t rank) {
    const weir_rank_history *history = &grid->table.ranks.at[rank];
    // Going backwards: whether it went on from this row, and whether it stopped noticing before it.
    bool went_on = false, blind = false;
    for (weir_id id = history->first + history->count - 1; id >= history->first; id--) {
        const weir_collective *row = &grid->table.rows.at[id];
        bool settled = grid->columns.at[grid->rows[id].column].settled;
        bool transfer = grid->table.groups.at[row->group].transfer;
        bool waits = !settled && row->state == WEIR_PART_RETIRED && !went_on;
        if (weir_is_unfinished(row)) {
            waits = !settled && !(blind && (transfer || weir_has_root(row->request)));
            blind |= settled && !transfer && !history->concurrent;
            grid->ranks[rank].unnoticed += !waits;
        } else {
            went_on |= !waits;
        }
        grid->rows[id].state = waits ? WEIR_CELL_QUEUED : WEIR_CELL_DONE;
    }
}

// A rank waits in its first unfinished row, and in those posted together with it.
static void judge_rank(weir_grid *grid, int32_t rank) {
    const weir_rank_history *history = &grid->table.ranks.at[rank];
    weir_grid_rank *out = &grid->ranks[rank];
    weir_id end = history->first + history->count;
    judge_rows(grid, rank);
    out->row = history->count ? end - 1 : WEIR_NONE;
    for (weir_id id = history->first; id < end; id++) {
        bool waiting = out->state == WEIR_RANK_WAITING;
        if (waiting && !history->concurrent && !grid->table.rows.at[id].batched)
            break;
        if (grid->rows[id].state != WEIR_CELL_QUEUED)
            continue;
        grid->rows[id].state = WEIR_CELL_WAITING;
        out->row = waiting ? out->row : id;
        out->state = WEIR_RANK_WAITING;
    }
    if (out->state == WEIR_RANK_FREE && weir_lacks_history(grid, rank))
        out->state = WEIR_RANK_UNKNOWN;
}

// Where the members are only inferred and all are there, the awaited one left no row in the group:
// its history is lost, or this would have been its first call there.
static weir_error *guess_awaited(finder *self, weir_grid_wait *wait) {
    const weir_grid *grid = self->grid;
    const weir_column *column = &grid->columns.at[wait->column];
    const weir_group *group = &grid->table.groups.at[column->group];
    WEIR_EACH (const int32_t, rank, self->lacking)
        if (weir_group_member(group, *rank) == WEIR_NONE)
            WEIR_PUSH(self->arena, wait->awaited, *rank);
    if (wait->awaited.count > 0 || grid->groups[column->group].columns.at[0] != wait->column)
        return NULL;
    for (int32_t rank = 0; rank < grid->table.ranks.count; rank++)
        if (grid->ranks[rank].state == WEIR_RANK_FREE &&
            weir_group_member(group, rank) == WEIR_NONE)
            WEIR_PUSH(self->arena, wait->awaited, rank);
    return NULL;
}

static weir_error *add_wait(finder *self, weir_id id) {
    weir_grid *grid = self->grid;
    const weir_column *column = &grid->columns.at[id];
    const weir_group *group = &grid->table.groups.at[column->group];
    weir_grid_wait wait = {id};
    bool mismatch = weir_cannot_work(column->field);
    WEIR_EACH (const weir_id, row, column->rows)
        if (grid->rows[*row].state == WEIR_CELL_WAITING)
            WEIR_PUSH(self->arena, wait.waiting, grid->table.rows.at[*row].rank);
    if (wait.waiting.count == 0)
        return NULL;
    WEIR_EACH (const int32_t, rank, group->members) {
        weir_cell_state state = weir_grid_cell_at(grid, *rank, id).state;
        if (state == WEIR_CELL_QUEUED || state == WEIR_CELL_UNKNOWN || state == WEIR_CELL_ABSENT ||
            (state == WEIR_CELL_ODD && column->usual != WEIR_NONE))
            WEIR_PUSH(self->arena, wait.awaited, *rank);
    }
    if (wait.awaited.count == 0 && group->members_inferred && !mismatch)
        WEIR_TRY(guess_awaited(self, &wait));
    // An odd rank is awaited for the right call, and does not wait for itself.
    int32_t kept = 0;
    WEIR_EACH (const int32_t, rank, wait.waiting)
        if (weir_ids_find(&wait.awaited, *rank) == WEIR_NONE)
            wait.waiting.at[kept++] = *rank;
    wait.waiting.count = kept;
    if (kept > 0)
        WEIR_PUSH(self->arena, grid->waits, wait);
    return NULL;
}

weir_error *weir_grid_find_waits(weir_arena *arena, weir_grid *grid) {
    finder self = {arena, grid};
    WEIR_TRY(survey(&self));
    WEIR_EACH (weir_column, column, grid->columns)
        column->settled = is_settled(&self, column);
    for (int32_t rank = 0; rank < grid->table.ranks.count; rank++)
        judge_rank(grid, rank);
    for (weir_id id = 0; id < grid->columns.count; id++)
        if (!grid->columns.at[id].settled)
            WEIR_TRY(add_wait(&self, id));
    return NULL;
}
