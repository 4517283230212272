// Follows the waits to where they end, and keeps what no other cause explains.
#include "analysis/collectives/habit.h"
#include "analysis/collectives/stages.h"

typedef struct {
    weir_id awaited_in; // the column that it should have entered next, or WEIR_NONE
    bool guessed;       // it is not known to be a member there
    bool outdated;      // others finished a collective that its history does not reach
    bool disagrees;     // it has a row in a mismatch, and may have failed there
} suspect;

typedef struct {
    weir_arena *arena;
    weir_grid *grid;
    suspect *ranks;
    bool certain; // of a cause so far
} finder;

static weir_error *add(finder *self, weir_cause cause) {
    if (cause.doubtful)
        cause.culprits = (weir_ids){0};
    self->certain |= !cause.doubtful;
    WEIR_EACH (const int32_t, rank, cause.culprits)
        self->grid->ranks[*rank].culprit = true;
    WEIR_PUSH(self->arena, self->grid->causes, cause);
    return NULL;
}

// Whether the culprits are all blamed already or, if it has none, any of its ranks is.
static bool follows_from_others(const weir_grid *grid, const weir_cause *cause) {
    const weir_ids *ranks = cause->culprits.count ? &cause->culprits : &cause->ranks;
    int32_t blamed = 0;
    WEIR_EACH (const int32_t, rank, *ranks)
        blamed += grid->ranks[*rank].culprit;
    return cause->culprits.count ? blamed == ranks->count : blamed > 0;
}

// One rank that goes astray can disagree with several groups.
static weir_error *sift_mismatches(finder *self, const weir_causes *found) {
    weir_grid *grid = self->grid;
    for (int blames = 1; blames >= 0; blames--) {
        WEIR_EACH (const weir_cause, cause, *found) {
            if (cause->doubtful || (cause->culprits.count > 0) != blames)
                continue;
            WEIR_EACH (const weir_id, row, grid->columns.at[cause->column].rows)
                self->ranks[grid->table.rows.at[*row].rank].disagrees = true;
            if (!follows_from_others(grid, cause))
                WEIR_TRY(add(self, *cause));
        }
    }
    return NULL;
}

static bool has_row_in_state(const weir_grid *grid, weir_id column, weir_part_state least,
                             weir_part_state most) {
    WEIR_EACH (const weir_id, row, grid->columns.at[column].rows)
        if (grid->table.rows.at[*row].state >= least && grid->table.rows.at[*row].state <= most)
            return true;
    return false;
}

static bool has_unfinished_row(const weir_grid *grid, weir_id column) {
    return has_row_in_state(grid, column, WEIR_PART_SCHEDULED, WEIR_PART_FAILED);
}

// The last sequence number that needed every member and succeeded, or -1. After a failure gloo
// fails everything at once, so what it retired before something that still waits did succeed.
static int64_t last_success(const weir_grid *grid, weir_id group) {
    const weir_ids *columns = &grid->groups[group].columns;
    bool waits_later = false;
    for (int32_t i = columns->count - 1; i >= 0 && !grid->table.groups.at[group].transfer; i--) {
        weir_id id = columns->at[i];
        const weir_column *column = &grid->columns.at[id];
        bool unfinished = has_unfinished_row(grid, id);
        if (!weir_has_root(grid->table.rows.at[column->rows.at[0]].request) &&
            (has_row_in_state(grid, id, WEIR_PART_COMPLETED, WEIR_PART_COMPLETED) ||
             (waits_later && !unfinished)))
            return column->sequence;
        waits_later |= unfinished;
    }
    return -1;
}

// The group's first column after `sequence`, or WEIR_NONE.
static weir_id column_after(const weir_grid *grid, weir_id group, int64_t sequence) {
    const weir_ids *columns = &grid->groups[group].columns;
    int32_t low = 0;
    for (int32_t high = columns->count; low < high;) {
        int32_t middle = low + (high - low) / 2;
        if (grid->columns.at[columns->at[middle]].sequence <= sequence)
            low = middle + 1;
        else
            high = middle;
    }
    return low < columns->count ? columns->at[low] : WEIR_NONE;
}

static weir_id habitual_group(const weir_collectives *table, int32_t rank) {
    const weir_rank_history *history = &table->ranks.at[rank];
    weir_id habit = weir_habit(table, rank, history->first + history->count);
    return habit == WEIR_NONE ? WEIR_NONE : table->rows.at[habit].group;
}

// Of several columns that await a rank, it should have entered the one of its habit. Failing that,
// the one that most ranks have entered tells most, and then the earliest.
static void note_awaited(finder *self, int32_t rank, weir_id id) {
    const weir_grid *grid = self->grid;
    weir_id *chosen = &self->ranks[rank].awaited_in;
    if (*chosen != WEIR_NONE) {
        const weir_column *old = &grid->columns.at[*chosen], *new = &grid->columns.at[id];
        weir_id habit = habitual_group(&grid->table, rank);
        int32_t lead = (new->group == habit) - (old->group == habit);
        lead = lead ? lead : new->rows.count - old->rows.count;
        if ((lead ? lead : *chosen - id) < 0)
            return;
    }
    *chosen = id;
}

// Queued rows count too: a rank that is in nothing is not held up by any other.
static void find_absent_members(finder *self, weir_id id) {
    const weir_grid *grid = self->grid;
    const weir_group *group = &grid->table.groups.at[id];
    int64_t succeeded = last_success(grid, id), last_waiting = -1;
    WEIR_EACH (const weir_id, column, grid->groups[id].columns)
        WEIR_EACH (const weir_id, row, grid->columns.at[*column].rows)
            if (grid->rows[*row].state != WEIR_CELL_DONE)
                last_waiting = grid->columns.at[*column].sequence;
    for (int32_t i = 0; i < group->members.count; i++) {
        int32_t rank = group->members.at[i];
        int64_t reached = grid->groups[id].reached[i];
        if (reached >= last_waiting || grid->ranks[rank].state != WEIR_RANK_FREE)
            continue;
        // One that was never heard from in the group may just have kept no row of it.
        self->ranks[rank].outdated |= reached >= 0 && reached < succeeded;
        weir_id next = column_after(grid, id, reached > succeeded ? reached : succeeded);
        if (next != WEIR_NONE)
            note_awaited(self, rank, next);
    }
}

static void find_awaited(finder *self) {
    const weir_grid *grid = self->grid;
    for (weir_id id = 0; id < grid->table.groups.count; id++)
        find_absent_members(self, id);
    WEIR_EACH (const weir_grid_wait, wait, grid->waits)
        WEIR_EACH (const int32_t, rank, wait->awaited)
            if (grid->ranks[*rank].state == WEIR_RANK_FREE &&
                self->ranks[*rank].awaited_in == WEIR_NONE)
                self->ranks[*rank] = (suspect){wait->column, .guessed = true};
}

// Whether the rank may itself be waiting, in a transfer that is not recorded, for one that is.
static bool may_wait_unseen(const weir_grid *grid, int32_t rank, int32_t unseen_ranks) {
    return grid->table.ranks.at[rank].hides_transfers && unseen_ranks > 1;
}

// One cause for each column that awaits ranks which are in nothing.
static weir_error *add_absent(finder *self, bool outdated) {
    weir_grid *grid = self->grid;
    weir_causes found = {0};
    weir_id *cause_of; // for each column, plus 1
    WEIR_ALLOC(self->arena, cause_of, grid->columns.count);
    int32_t unseen = 0, guessed = 0;
    for (int32_t rank = 0; rank < grid->table.ranks.count; rank++) {
        unseen += grid->ranks[rank].state == WEIR_RANK_UNKNOWN ||
                  (grid->ranks[rank].state == WEIR_RANK_FREE &&
                   grid->table.ranks.at[rank].hides_transfers);
        guessed += self->ranks[rank].guessed;
    }
    for (int32_t rank = 0; rank < grid->table.ranks.count; rank++) {
        const suspect *each = &self->ranks[rank];
        if (each->awaited_in == WEIR_NONE || each->disagrees || each->outdated != outdated ||
            (each->guessed && self->certain))
            continue;
        weir_id *id = &cause_of[each->awaited_in];
        if (*id < 1 || *id > found.count) {
            WEIR_PUSH(self->arena, found,
                      (weir_cause){outdated ? WEIR_CAUSE_OUTDATED : WEIR_CAUSE_ABSENT,
                                   each->awaited_in, .doubtful = outdated});
            *id = found.count;
        }
        weir_cause *cause = &found.at[*id - 1];
        WEIR_PUSH(self->arena, cause->ranks, rank);
        if (!may_wait_unseen(grid, rank, unseen) && !(each->guessed && guessed > 1))
            WEIR_PUSH(self->arena, cause->culprits, rank);
    }
    WEIR_EACH (const weir_cause, cause, found)
        WEIR_TRY(add(self, *cause));
    return NULL;
}

// The ranks with no history that are all that some collective awaits.
static weir_error *find_no_record(finder *self, weir_cause *out) {
    const weir_grid *grid = self->grid;
    *out = (weir_cause){WEIR_CAUSE_NO_RECORD, WEIR_NONE, .doubtful = true};
    WEIR_EACH (const weir_grid_wait, wait, grid->waits) {
        bool unfinished = has_unfinished_row(grid, wait->column);
        bool alone =
            wait->awaited.count > 0 && !weir_cannot_work(grid->columns.at[wait->column].field);
        WEIR_EACH (const int32_t, rank, wait->awaited)
            alone &= grid->ranks[*rank].state == WEIR_RANK_UNKNOWN;
        // A rank that was awaited and never came is a fact even if the wait has ended.
        WEIR_EACH (const int32_t, rank, wait->awaited)
            out->doubtful &= !unfinished && weir_lacks_history(grid, *rank);
        if (!alone)
            continue;
        if (out->column == WEIR_NONE || (unfinished && !has_unfinished_row(grid, out->column)))
            out->column = wait->column;
        WEIR_EACH (const int32_t, rank, wait->awaited)
            WEIR_PUSH(self->arena, out->ranks, *rank);
    }
    weir_ids_sort(&out->ranks);
    out->culprits = out->ranks;
    return NULL;
}

// Whether a rank with no history could have been waiting for one that another cause is about.
static weir_error *could_be_waiting(finder *self, const weir_ids *ranks, bool *out) {
    const weir_grid *grid = self->grid;
    bool *troubled;
    WEIR_ALLOC(self->arena, troubled, grid->table.ranks.count);
    WEIR_EACH (const weir_cause, cause, grid->causes)
        WEIR_EACH (const int32_t, rank, cause->ranks)
            troubled[*rank] |= !cause->doubtful;
    *out = false;
    WEIR_EACH (const weir_group, group, grid->table.groups) {
        bool has_troubled = false, has_ours = group->members_inferred;
        WEIR_EACH (const int32_t, rank, group->members) {
            has_troubled |= troubled[*rank];
            has_ours |= weir_ids_find(ranks, *rank) != WEIR_NONE;
        }
        *out |= has_troubled && has_ours;
    }
    return NULL;
}

// A rank that has queued several calls may have gone past the first without waiting for it.
static bool runs_ahead(const weir_grid *grid, const weir_ids *ranks) {
    WEIR_EACH (const int32_t, rank, *ranks) {
        const weir_rank_history *history = &grid->table.ranks.at[*rank];
        for (weir_id id = grid->ranks[*rank].row; id < history->first + history->count; id++)
            if (grid->rows[id].state == WEIR_CELL_QUEUED)
                return true;
    }
    return false;
}

static weir_error *add_cycles(finder *self, bool explained) {
    weir_grid *grid = self->grid;
    weir_causes cycles;
    WEIR_TRY(weir_grid_find_cycles(self->arena, grid, &cycles));
    WEIR_EACH (weir_cause, cause, cycles) {
        WEIR_EACH (const int32_t, rank, cause->ranks)
            cause->doubtful |= grid->table.ranks.at[*rank].concurrent;
        if (!cause->doubtful && !follows_from_others(grid, cause) &&
            !(explained && runs_ahead(grid, &cause->ranks)))
            WEIR_TRY(add(self, *cause));
    }
    return NULL;
}

static weir_error *add_all_there(finder *self) {
    const weir_grid *grid = self->grid;
    const weir_grid_wait *chosen = NULL;
    bool failed = false;
    WEIR_EACH (const weir_grid_wait, wait, grid->waits) {
        if (wait->awaited.count > 0 || failed)
            continue;
        failed = has_row_in_state(grid, wait->column, WEIR_PART_FAILED, WEIR_PART_FAILED);
        chosen = failed || !chosen ? wait : chosen;
    }
    return chosen ? add(self, (weir_cause){WEIR_CAUSE_ALL_THERE, chosen->column, chosen->waiting,
                                           .doubtful = !failed})
                  : NULL;
}

weir_error *weir_grid_find_causes(weir_arena *arena, weir_grid *grid) {
    finder self = {arena, grid};
    WEIR_ALLOC(arena, self.ranks, grid->table.ranks.count);
    for (int32_t rank = 0; rank < grid->table.ranks.count; rank++)
        self.ranks[rank].awaited_in = WEIR_NONE;
    weir_causes mismatches = grid->causes;
    grid->causes = (weir_causes){0};
    WEIR_TRY(sift_mismatches(&self, &mismatches));
    find_awaited(&self);
    WEIR_TRY(add_absent(&self, false));

    weir_cause no_record;
    WEIR_TRY(find_no_record(&self, &no_record));
    WEIR_TRY(add_cycles(&self, self.certain || (no_record.ranks.count && !no_record.doubtful)));
    bool excused;
    WEIR_TRY(could_be_waiting(&self, &no_record.ranks, &excused));
    if (no_record.ranks.count > 0 && !excused)
        WEIR_TRY(add(&self, no_record));
    if (!self.certain)
        WEIR_TRY(add_all_there(&self));
    WEIR_TRY(add_absent(&self, true));
    WEIR_EACH (const weir_cause, cause, mismatches)
        if (cause->doubtful)
            WEIR_TRY(add(&self, *cause));
    return NULL;
}
