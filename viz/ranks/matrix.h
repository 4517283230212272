// A grid of collectives as rows and columns of pixels. A row is a rank, or ranks that ended alike.
#ifndef WEIR_VIZ_RANKS_MATRIX_H
#define WEIR_VIZ_RANKS_MATRIX_H

#include "viz/ranks/wait_graph.h"

enum {
    WEIR_MATRIX_GUTTER = 190,
    WEIR_MATRIX_EXPANDER = 34, // the part of that which opens a row
    WEIR_MATRIX_HEADER = 42,
    WEIR_MATRIX_LEGEND = 28,
    WEIR_MATRIX_ROW = 26,
};

typedef struct {
    weir_ids ranks; // ascending
    weir_id card;   // whose ranks these are
    bool folds;     // it can be opened or closed
    bool inside;    // it is one rank of the open row above
    const char *title;
} weir_matrix_row;

typedef struct {
    weir_arena arena;
    const weir_grid *grid;
    const weir_wait_graph *graph; // which folds the ranks, though it may be of other steps
    weir_id group;                // the only one shown, or WEIR_NONE
    weir_ids columns;             // of the grid
    WEIR_VEC(weir_matrix_row) rows;
    int32_t bad; // the place of the first bad column among `columns`, or WEIR_NONE
    bool wide;   // every column has room for its text, and not only the bad one
} weir_matrix;

// `open` has a flag for each card, and may be NULL. Free the matrix's arena, even after a failure.
WEIR_MUST_USE weir_error *weir_matrix_create(const weir_grid *grid, const weir_wait_graph *graph,
                                             weir_id group, const bool *open, weir_matrix *out);
// The group that is best shown first, or WEIR_NONE for all.
weir_id weir_matrix_first_group(const weir_grid *grid);

// Places among the rows and the columns. Either may be WEIR_NONE, as for a heading.
typedef struct {
    int32_t row, column;
} weir_spot;

#define WEIR_NO_SPOT ((weir_spot){WEIR_NONE, WEIR_NONE})

// The cell that most deserves a look among the row's, and whose it is.
weir_grid_cell weir_matrix_cell(const weir_matrix *matrix, weir_spot spot, int32_t *rank);
// Either argument may be WEIR_NONE.
weir_spot weir_matrix_find(const weir_matrix *matrix, int32_t rank, weir_id column);

typedef struct {
    const weir_matrix *matrix;
    double width, height;
    weir_point scroll;
} weir_matrix_view;

// Where the cells are, between the names, the headings and the legend.
weir_rect weir_matrix_body(const weir_matrix_view *view);
// Of all the cells.
weir_point weir_matrix_size(const weir_matrix *matrix);
weir_rect weir_matrix_area(const weir_matrix_view *view, weir_spot spot);
// The row and the column that the point is level with, or would be if there were more.
weir_spot weir_matrix_level(const weir_matrix_view *view, weir_point at);
weir_spot weir_matrix_pick(const weir_matrix_view *view, weir_point at);
// These keep the view on the cells.
void weir_matrix_move(weir_matrix_view *view, weir_point by);
void weir_matrix_reveal(weir_matrix_view *view, weir_spot spot);
// Shows the first bad cell with what led to it, or else the latest columns.
void weir_matrix_open(weir_matrix_view *view);

typedef struct {
    weir_matrix_view view;
    weir_spot selected, hovered;
    int64_t cursor_ns; // cells entered after it are faint; -1 for none
} weir_matrix_painting;

void weir_matrix_paint(const weir_matrix_painting *painting, const weir_ink *ink);
// Appends a few lines on a cell, a row or a column.
void weir_matrix_explain(weir_text *text, const weir_matrix *matrix, weir_spot spot);
// "has not entered it"
const char *weir_cell_meaning(weir_cell_state state);

#endif
