#include "viz/ranks/pairing.h"

#include <string.h>

#include "viz/ranks/words.h"

enum {
    // A call counts as one rank's own if this many after it, or all that are left, then agree.
    MOST_SKIPPED = 8,
    AGREEING_RUN = 3,
};

typedef struct {
    const weir_grid *grid;
    weir_id next, end; // rows
} cursor;

static const weir_collective *row_at(const cursor *side, int32_t ahead) {
    return side->next + ahead < side->end ? &side->grid->table.rows.at[side->next + ahead] : NULL;
}

static const char *difference_at(const cursor sides[2], int32_t ahead_a, int32_t ahead_b) {
    const weir_collective *a = row_at(&sides[0], ahead_a), *b = row_at(&sides[1], ahead_b);
    if (!a || !b)
        return a == b ? NULL : "only one made it";
    const weir_grid *grid = sides[0].grid;
    weir_id column = grid->rows[sides[0].next + ahead_a].column;
    // Members of one collective may rightly differ, as a sender and its receiver do.
    if (grid == sides[1].grid && column == grid->rows[sides[1].next + ahead_b].column &&
        grid->columns.at[column].field < WEIR_DIFFERS_IN_SIZE)
        return NULL;
    if (strcmp(a->request->type, b->request->type) != 0)
        return "type";
    if (strcmp(a->request->dtype, b->request->dtype) != 0)
        return "dtype";
    if (strcmp(a->request->shapes, b->request->shapes) != 0)
        return "size";
    if (grid == sides[1].grid && a->group == b->group && a->sequence == b->sequence)
        return weir_same_text(a->request->name, b->request->name) ? NULL : "name";
    // Ranks in like groups of their own do the same; ranks that share both groups do not.
    if (grid == sides[1].grid && a->group != b->group &&
        (weir_group_member(&grid->table.groups.at[a->group], b->rank) != WEIR_NONE ||
         weir_group_member(&grid->table.groups.at[b->group], a->rank) != WEIR_NONE))
        return "group";
    return NULL;
}

static bool agree_from(const cursor sides[2], int32_t ahead_a, int32_t ahead_b) {
    bool agree = row_at(&sides[0], ahead_a) && row_at(&sides[1], ahead_b);
    for (int32_t i = 0; agree && i < AGREEING_RUN; i++)
        agree = !row_at(&sides[0], ahead_a + i) || !row_at(&sides[1], ahead_b + i) ||
                !difference_at(sides, ahead_a + i, ahead_b + i);
    return agree;
}

// The side whose next call the other did not make, or WEIR_NONE if both made one.
static int32_t side_ahead(const cursor sides[2]) {
    if (!row_at(&sides[0], 0) || !row_at(&sides[1], 0))
        return row_at(&sides[0], 0) ? 0 : 1;
    if (!difference_at(sides, 0, 0) || agree_from(sides, 1, 1))
        return WEIR_NONE;
    for (int32_t skipped = 1; skipped <= MOST_SKIPPED; skipped++) {
        if (agree_from(sides, skipped, 0))
            return 0;
        if (agree_from(sides, 0, skipped))
            return 1;
    }
    return WEIR_NONE;
}

static void skip_to_shared(cursor sides[2], int32_t second_rank) {
    const weir_grid *grid = sides[0].grid;
    for (weir_id row = sides[0].next; row < sides[0].end; row++) {
        const weir_collective *other =
            weir_grid_cell_at(grid, second_rank, grid->rows[row].column).row;
        if (!other)
            continue;
        int32_t a = row - sides[0].next, b = (int32_t)(other - grid->table.rows.at) - sides[1].next;
        sides[a < b].next += abs(a - b);
        return;
    }
}

weir_error *weir_pair_calls(weir_arena *arena, const weir_caller *callers, weir_pairing *out) {
    *out = (weir_pairing){.first_difference = WEIR_NONE};
    cursor sides[2];
    bool whole = true;
    for (int side = 0; side < 2; side++) {
        const weir_collectives *table = &callers[side].grid->table;
        if (callers[side].rank < 0 || callers[side].rank >= table->ranks.count)
            return weir_fail(WEIR_INVALID, "there is no rank %d", callers[side].rank);
        const weir_rank_history *history = &table->ranks.at[callers[side].rank];
        sides[side] = (cursor){callers[side].grid, history->first, history->first + history->count};
        whole &= history->extent != WEIR_HISTORY_RECENT;
    }
    if (!whole && callers[0].grid == callers[1].grid)
        skip_to_shared(sides, callers[1].rank);
    while (row_at(&sides[0], 0) || row_at(&sides[1], 0)) {
        int32_t alone = side_ahead(sides);
        weir_call_pair pair = {.difference = alone == WEIR_NONE ? difference_at(sides, 0, 0)
                                                                : "only one made it"};
        for (int side = 0; side < 2; side++)
            if (alone == WEIR_NONE || alone == side) {
                pair.rows[side] = row_at(&sides[side], 0);
                sides[side].next++;
            }
        if (pair.difference && out->first_difference == WEIR_NONE)
            out->first_difference = out->pairs.count;
        WEIR_PUSH(arena, out->pairs, pair);
    }
    return NULL;
}

int32_t weir_usual_peer(const weir_grid *grid, int32_t rank) {
    if (grid->bad_column != WEIR_NONE) {
        int32_t usual = weir_usual_row(grid, grid->bad_column)->rank;
        if (usual != rank || grid->bad_rank != rank)
            return usual != rank ? usual : grid->bad_rank;
        WEIR_EACH (const weir_id, row, grid->columns.at[grid->bad_column].rows)
            if (grid->table.rows.at[*row].rank != rank)
                return grid->table.rows.at[*row].rank;
    }
    return rank == 0 && grid->table.ranks.count > 1 ? 1 : 0;
}
