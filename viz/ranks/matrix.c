#include "viz/ranks/matrix.h"

#include <glib.h>

enum {
    NARROW_COLUMN = 38,
    WIDE_COLUMN = 244,
    MOST_UNFOLDED_RANKS = 4,
    MOST_UNFOLDED_ALIKE = 16,
    MOST_MINGLED_GROUPS = 6,
    COLUMNS_AFTER_BAD = 2,
};

weir_id weir_matrix_first_group(const weir_grid *grid) {
    bool cycle = grid->causes.count > 0 && grid->causes.at[0].kind == WEIR_CAUSE_CYCLE;
    if (grid->bad_column == WEIR_NONE || cycle || grid->table.groups.count <= MOST_MINGLED_GROUPS)
        return WEIR_NONE;
    return grid->columns.at[grid->bad_column].group;
}

static bool is_shown(const weir_matrix *matrix, int32_t rank) {
    const weir_collectives *table = &matrix->grid->table;
    if (rank >= table->ranks.count)
        return false;
    return matrix->group == WEIR_NONE ||
           weir_group_member(&table->groups.at[matrix->group], rank) != WEIR_NONE;
}

static weir_error *add_row(weir_matrix *matrix, weir_matrix_row row) {
    weir_label title = weir_ranks_label(&row.ranks);
    title.chars[0] = g_ascii_toupper(title.chars[0]);
    WEIR_NEED(row.title = weir_arena_strdup(&matrix->arena, title.chars));
    WEIR_PUSH(&matrix->arena, matrix->rows, row);
    return NULL;
}

static weir_error *add_card(weir_matrix *matrix, weir_id card, bool open) {
    weir_matrix_row row = {.card = card};
    WEIR_EACH (const int32_t, rank, matrix->graph->cards.at[card].ranks)
        if (is_shown(matrix, *rank))
            WEIR_PUSH(&matrix->arena, row.ranks, *rank);
    row.folds = row.ranks.count > 1;
    if (row.ranks.count > 0)
        WEIR_TRY(add_row(matrix, row));
    for (int32_t i = 0; open && row.folds && i < row.ranks.count; i++)
        WEIR_TRY(add_row(matrix, (weir_matrix_row){{&row.ranks.at[i], 1}, card, .inside = true}));
    return NULL;
}

weir_error *weir_matrix_create(const weir_grid *grid, const weir_wait_graph *graph, weir_id group,
                               const bool *open, weir_matrix *out) {
    *out = (weir_matrix){.grid = grid, .graph = graph, .group = group, .bad = WEIR_NONE};
    for (weir_id id = 0; id < grid->columns.count; id++) {
        if (group != WEIR_NONE && grid->columns.at[id].group != group)
            continue;
        out->bad = id == grid->bad_column ? out->columns.count : out->bad;
        WEIR_PUSH(&out->arena, out->columns, id);
    }
    weir_ids shown = {0};
    for (int32_t rank = 0; rank < graph->standings->ranks.count; rank++)
        if (is_shown(out, rank))
            WEIR_PUSH(&out->arena, shown, rank);
    // Folding is for making the odd one stand out.
    if (shown.count <= (graph->cards.count > 1 ? MOST_UNFOLDED_RANKS : MOST_UNFOLDED_ALIKE)) {
        WEIR_EACH (int32_t, rank, shown)
            WEIR_TRY(add_row(out, (weir_matrix_row){{rank, 1}, graph->card_of[*rank]}));
        return NULL;
    }
    for (weir_id card = 0; card < graph->cards.count; card++)
        WEIR_TRY(add_card(out, card, open && open[card]));
    return NULL;
}

// It walks whichever is shorter: the row's ranks or the group's.
weir_grid_cell weir_matrix_cell(const weir_matrix *matrix, weir_spot spot, int32_t *rank) {
    const weir_grid *grid = matrix->grid;
    const weir_ids *ranks = &matrix->rows.at[spot.row].ranks;
    weir_id column = matrix->columns.at[spot.column];
    const weir_ids *members = &grid->table.groups.at[grid->columns.at[column].group].members;
    bool by_members = members->count < ranks->count;
    bool quiet =
        grid->columns.at[column].settled && grid->columns.at[column].field == WEIR_DIFFERS_NOT;
    weir_grid_cell best = {WEIR_CELL_OUTSIDE, NULL};
    *rank = ranks->at[0];
    WEIR_EACH (const int32_t, candidate, *(by_members ? members : ranks)) {
        if (by_members && weir_ids_find(ranks, *candidate) == WEIR_NONE)
            continue;
        weir_grid_cell cell = weir_grid_cell_at(grid, *candidate, column);
        if (cell.state > best.state) {
            best = cell;
            *rank = *candidate;
        }
        if (quiet && best.state == WEIR_CELL_DONE)
            break;
    }
    return best;
}

weir_spot weir_matrix_find(const weir_matrix *matrix, int32_t rank, weir_id column) {
    weir_spot spot = {WEIR_NONE, weir_ids_find(&matrix->columns, column)};
    for (int32_t row = 0; row < matrix->rows.count; row++)
        if (weir_ids_find(&matrix->rows.at[row].ranks, rank) != WEIR_NONE)
            spot.row = row;
    return spot;
}

static double column_left(const weir_matrix *matrix, int32_t column) {
    if (matrix->wide)
        return (double)column * WIDE_COLUMN;
    bool after_bad = matrix->bad != WEIR_NONE && column > matrix->bad;
    return (double)column * NARROW_COLUMN + (after_bad ? WIDE_COLUMN - NARROW_COLUMN : 0);
}

weir_point weir_matrix_size(const weir_matrix *matrix) {
    return (weir_point){column_left(matrix, matrix->columns.count) + 8,
                        (double)matrix->rows.count * WEIR_MATRIX_ROW + 6};
}

weir_rect weir_matrix_body(const weir_matrix_view *view) {
    return (weir_rect){WEIR_MATRIX_GUTTER, WEIR_MATRIX_HEADER,
                       fmax(view->width - WEIR_MATRIX_GUTTER, 1),
                       fmax(view->height - WEIR_MATRIX_HEADER - WEIR_MATRIX_LEGEND, 1)};
}

weir_rect weir_matrix_area(const weir_matrix_view *view, weir_spot spot) {
    weir_rect area = {0, 0, WEIR_MATRIX_GUTTER, WEIR_MATRIX_HEADER};
    if (spot.column != WEIR_NONE) {
        double left = column_left(view->matrix, spot.column);
        area.x = WEIR_MATRIX_GUTTER + left - round(view->scroll.x);
        area.width = column_left(view->matrix, spot.column + 1) - left;
    }
    if (spot.row != WEIR_NONE) {
        area.y =
            WEIR_MATRIX_HEADER + 2 + (double)spot.row * WEIR_MATRIX_ROW - round(view->scroll.y);
        area.height = WEIR_MATRIX_ROW;
    }
    return area;
}

weir_spot weir_matrix_level(const weir_matrix_view *view, weir_point at) {
    const weir_matrix *matrix = view->matrix;
    double x = at.x - WEIR_MATRIX_GUTTER + round(view->scroll.x);
    double y = at.y - WEIR_MATRIX_HEADER - 2 + round(view->scroll.y);
    double column = x / (matrix->wide ? WIDE_COLUMN : NARROW_COLUMN);
    if (!matrix->wide && matrix->bad != WEIR_NONE && column > matrix->bad)
        column = fmax(matrix->bad, (x - WIDE_COLUMN) / NARROW_COLUMN + 1);
    return (weir_spot){(int32_t)fmax(y / WEIR_MATRIX_ROW, 0), (int32_t)fmax(column, 0)};
}

weir_spot weir_matrix_pick(const weir_matrix_view *view, weir_point at) {
    weir_rect body = weir_matrix_body(view);
    weir_spot spot = weir_matrix_level(view, at);
    spot.row = at.y < body.y ? WEIR_NONE : spot.row;
    spot.column = at.x < body.x ? WEIR_NONE : spot.column;
    bool beyond = spot.row >= view->matrix->rows.count ||
                  spot.column >= view->matrix->columns.count || at.y > weir_rect_bottom(body);
    return beyond ? WEIR_NO_SPOT : spot;
}

void weir_matrix_move(weir_matrix_view *view, weir_point by) {
    weir_rect body = weir_matrix_body(view);
    weir_point size = weir_matrix_size(view->matrix);
    view->scroll = (weir_point){weir_clamp(view->scroll.x + by.x, 0, size.x - body.width),
                                weir_clamp(view->scroll.y + by.y, 0, size.y - body.height)};
}

void weir_matrix_reveal(weir_matrix_view *view, weir_spot spot) {
    weir_rect body = weir_matrix_body(view);
    weir_rect area = weir_rect_grown(weir_matrix_area(view, spot), 4);
    weir_point by = {
        fmin(area.x - body.x, fmax(weir_rect_right(area) - weir_rect_right(body), 0)),
        fmin(area.y - body.y, fmax(weir_rect_bottom(area) - weir_rect_bottom(body), 0))};
    weir_matrix_move(
        view, (weir_point){spot.column == WEIR_NONE ? 0 : by.x, spot.row == WEIR_NONE ? 0 : by.y});
}

void weir_matrix_open(weir_matrix_view *view) {
    const weir_matrix *matrix = view->matrix;
    int32_t last = matrix->columns.count - 1;
    view->scroll = (weir_point){0};
    if (matrix->bad != WEIR_NONE)
        last = MIN(last, matrix->bad + COLUMNS_AFTER_BAD);
    weir_matrix_reveal(view, (weir_spot){WEIR_NONE, last});
    if (matrix->bad != WEIR_NONE)
        weir_matrix_reveal(
            view, weir_matrix_find(matrix, matrix->grid->bad_rank, matrix->grid->bad_column));
}

const char *weir_cell_meaning(weir_cell_state state) {
    static const char *const meanings[] = {
        [WEIR_CELL_OUTSIDE] = "not a member",
        [WEIR_CELL_UNRECORDED] = "not kept in the record",
        [WEIR_CELL_DONE] = "done",
        [WEIR_CELL_QUEUED] = "queued behind another",
        [WEIR_CELL_WAITING] = "waiting in it",
        [WEIR_CELL_UNKNOWN] = "left no record",
        [WEIR_CELL_ABSENT] = "never entered",
        [WEIR_CELL_ODD] = "differs",
    };
    return meanings[state];
}

void weir_matrix_explain(weir_text *text, const weir_matrix *matrix, weir_spot spot) {
    if (spot.column != WEIR_NONE)
        weir_text_printf(text, "%s%s",
                         weir_column_label(matrix->grid, matrix->columns.at[spot.column]).chars,
                         spot.row == WEIR_NONE ? "" : "\n");
    if (spot.row == WEIR_NONE)
        return;
    const weir_matrix_row *row = &matrix->rows.at[spot.row];
    const weir_card *card = &matrix->graph->cards.at[row->card];
    if (spot.column == WEIR_NONE) {
        weir_text_printf(text, "%s: %s %s", row->title, card->state, card->doing);
        return;
    }
    int32_t rank;
    weir_grid_cell cell = weir_matrix_cell(matrix, spot, &rank);
    weir_text_printf(text, "Rank %d: %s", rank, weir_cell_meaning(cell.state));
    if (cell.row)
        weir_text_printf(text, "\n%s %s", weir_request_label(cell.row->request).chars,
                         weir_short_source(cell.row));
}
