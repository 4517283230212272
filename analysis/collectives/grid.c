#include "analysis/collectives/grid.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/collectives/stages.h"

typedef struct {
    int64_t major, minor;
    weir_id id;
} sort_key;

static int compare_keys(const void *a, const void *b) {
    const sort_key *x = a, *y = b;
    if (x->major != y->major)
        return x->major < y->major ? -1 : 1;
    if (x->minor != y->minor)
        return x->minor < y->minor ? -1 : 1;
    return x->id - y->id;
}

// By group and sequence. Since rows are by rank, so are those of a column.
static weir_error *gather_columns(weir_arena *arena, weir_arena *scratch, weir_grid *grid) {
    const weir_collectives *table = &grid->table;
    sort_key *keys;
    weir_id *rows;
    WEIR_ALLOC(scratch, keys, table->rows.count);
    WEIR_ALLOC(arena, rows, table->rows.count);
    for (weir_id id = 0; id < table->rows.count; id++)
        keys[id] = (sort_key){table->rows.at[id].group, table->rows.at[id].sequence, id};
    qsort(keys, (size_t)table->rows.count, sizeof *keys, compare_keys);
    for (int32_t i = 0; i < table->rows.count; i++) {
        if (i == 0 || keys[i].major != keys[i - 1].major || keys[i].minor != keys[i - 1].minor)
            WEIR_PUSH(arena, grid->columns,
                      (weir_column){(weir_id)keys[i].major, keys[i].minor, {&rows[i]}});
        rows[i] = keys[i].id;
        grid->columns.at[grid->columns.count - 1].rows.count++;
    }
    return NULL;
}

static weir_error *mingle_columns(weir_arena *scratch, weir_grid *grid) {
    int32_t count = grid->columns.count;
    const weir_column *sorted =
        weir_arena_copy(scratch, grid->columns.at, (size_t)count, sizeof *sorted);
    WEIR_NEED(sorted);
    sort_key *keys;
    WEIR_ALLOC(scratch, keys, count);
    for (weir_id id = 0; id < count; id++) {
        int64_t first = INT64_MAX;
        WEIR_EACH (const weir_id, row, sorted[id].rows)
            if (grid->table.rows.at[*row].entered_ns < first)
                first = grid->table.rows.at[*row].entered_ns;
        if (id > 0 && sorted[id - 1].group == sorted[id].group && first < keys[id - 1].major)
            first = keys[id - 1].major;
        keys[id] = (sort_key){first, 0, id};
    }
    qsort(keys, (size_t)count, sizeof *keys, compare_keys);
    for (weir_id id = 0; id < count; id++)
        grid->columns.at[id] = sorted[keys[id].id];
    return NULL;
}

static weir_error *index_columns(weir_arena *arena, weir_grid *grid) {
    const weir_collectives *table = &grid->table;
    WEIR_ALLOC(arena, grid->rows, table->rows.count);
    WEIR_ALLOC(arena, grid->groups, table->groups.count);
    for (weir_id id = 0; id < table->groups.count; id++) {
        const weir_group *group = &table->groups.at[id];
        WEIR_ALLOC(arena, grid->groups[id].reached, group->members.count);
        for (int32_t i = 0; i < group->members.count; i++)
            grid->groups[id].reached[i] = group->progress ? group->progress[i].entered : -1;
    }
    for (weir_id id = 0; id < grid->columns.count; id++) {
        const weir_column *column = &grid->columns.at[id];
        weir_grid_group *group = &grid->groups[column->group];
        WEIR_PUSH(arena, group->columns, id);
        WEIR_EACH (const weir_id, row, column->rows) {
            grid->rows[*row].column = id;
            int64_t *reached = &group->reached[weir_group_member(&table->groups.at[column->group],
                                                                 table->rows.at[*row].rank)];
            *reached = column->sequence > *reached ? column->sequence : *reached;
        }
    }
    return NULL;
}

static const char *behaviour(weir_arena *arena, const weir_grid *grid, int32_t rank) {
    const weir_grid_rank *each = &grid->ranks[rank];
    const weir_collective *row = each->row == WEIR_NONE ? NULL : &grid->table.rows.at[each->row];
    return weir_arena_printf(arena, "%d %d %d %p %s", each->culprit, each->state,
                             row && grid->rows[each->row].odd,
                             row ? (const void *)row->stack : NULL, row ? row->request->type : "");
}

static weir_error *fold_ranks(weir_arena *arena, weir_arena *scratch, weir_grid *grid) {
    weir_map folds = {0};
    int32_t count = grid->table.ranks.count;
    for (int32_t i = 0; i < 2 * count; i++) {
        int32_t rank = i % count;
        if (grid->ranks[rank].culprit != (i < count))
            continue;
        const char *key = behaviour(scratch, grid, rank);
        WEIR_NEED(key);
        weir_id fold = weir_map_get(&folds, key);
        if (fold < 0 || fold >= grid->folds.count) {
            fold = grid->folds.count;
            WEIR_PUSH(arena, grid->folds, (weir_rank_fold){0});
            WEIR_TRY(weir_map_put(scratch, &folds, key, fold));
        }
        grid->ranks[rank].fold = fold;
        WEIR_PUSH(arena, grid->folds.at[fold].ranks, rank);
    }
    return NULL;
}

static void mark_first_bad_cell(weir_grid *grid) {
    const weir_cause *cause = grid->causes.at;
    if (grid->causes.count == 0 || (cause->doubtful && cause->kind == WEIR_CAUSE_ALL_THERE))
        return;
    grid->bad_column = cause->column;
    grid->bad_rank = cause->culprits.count ? cause->culprits.at[0] : cause->ranks.at[0];
}

static weir_error *build(weir_arena *arena, weir_arena *scratch, weir_grid *grid) {
    WEIR_ALLOC(arena, grid->ranks, grid->table.ranks.count);
    WEIR_TRY(gather_columns(arena, scratch, grid));
    WEIR_TRY(mingle_columns(scratch, grid));
    WEIR_TRY(index_columns(arena, grid));
    WEIR_TRY(weir_grid_compare(arena, grid));
    WEIR_TRY(weir_grid_find_waits(arena, grid));
    WEIR_TRY(weir_grid_find_causes(arena, grid));
    mark_first_bad_cell(grid);
    return fold_ranks(arena, scratch, grid);
}

weir_error *weir_grid_build(weir_arena *arena, const weir_collectives *table, weir_grid *out) {
    *out = (weir_grid){.table = *table, .bad_column = WEIR_NONE, .bad_rank = WEIR_NONE};
    weir_arena scratch = {0};
    weir_error *error = build(arena, &scratch, out);
    weir_arena_free(&scratch);
    return error;
}

weir_id weir_column_row(const weir_grid *grid, weir_id column, int32_t rank) {
    const weir_ids *rows = &grid->columns.at[column].rows;
    for (int32_t low = 0, high = rows->count; low < high;) {
        int32_t middle = low + (high - low) / 2, found = grid->table.rows.at[rows->at[middle]].rank;
        if (found == rank)
            return rows->at[middle];
        if (found < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return WEIR_NONE;
}

weir_grid_cell weir_grid_cell_at(const weir_grid *grid, int32_t rank, weir_id column) {
    const weir_column *each = &grid->columns.at[column];
    weir_id row = weir_column_row(grid, column, rank);
    if (row != WEIR_NONE) {
        bool odd = grid->rows[row].odd && weir_cannot_work(each->field);
        return (weir_grid_cell){odd ? WEIR_CELL_ODD : grid->rows[row].state,
                                &grid->table.rows.at[row]};
    }
    int32_t member = weir_group_member(&grid->table.groups.at[each->group], rank);
    if (member == WEIR_NONE)
        return (weir_grid_cell){WEIR_CELL_OUTSIDE};
    if (each->settled || grid->groups[each->group].reached[member] >= each->sequence)
        return (weir_grid_cell){WEIR_CELL_UNRECORDED};
    return (weir_grid_cell){weir_lacks_history(grid, rank) ? WEIR_CELL_UNKNOWN : WEIR_CELL_ABSENT};
}

const char *weir_difference_name(weir_disagreement field) {
    static const char *const names[] = {"nothing", "source", "shape", "size",
                                        "dtype",   "name",   "type"};
    return names[field];
}

weir_label weir_request_label(const weir_request *request) {
    if (request->name)
        return weir_label_printf("%s \"%s\"", request->type, request->name);
    const char *shapes = request->shapes;
    if (request->elements == 0 && request->output_elements > 0)
        shapes = request->output_shapes;
    int length = (int)strnlen(shapes, sizeof(weir_label));
    if (length <= 2)
        return weir_label_printf("%s", request->type);
    return weir_label_printf("%s of %s%s%.*s", request->type, request->dtype,
                             *request->dtype ? " " : "", length - 2, shapes + 1);
}

weir_label weir_column_label(const weir_grid *grid, weir_id column) {
    const weir_column *each = &grid->columns.at[column];
    const weir_group *group = &grid->table.groups.at[each->group];
    bool described = *group->description;
    return weir_label_printf("%s %" PRId64 " of %s%s%s%s%s",
                             group->transfer ? "transfer" : "collective", each->sequence,
                             group->transfer ? "" : "group ", group->name, described ? " (" : "",
                             group->description, described ? ")" : "");
}
