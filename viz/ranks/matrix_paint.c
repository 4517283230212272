#include <glib.h>
#include <inttypes.h>
#include <string.h>

#include "viz/ranks/matrix.h"

enum {
    PADDING = 12,
    WORDY_WIDTH = 100,
    LINE = WEIR_MATRIX_HEADER / 2,
};

typedef struct {
    const weir_matrix_painting *painting;
    const weir_matrix_view *view;
    const weir_matrix *matrix;
    const weir_ink *ink;
    weir_rect body;
    weir_spot first, end; // in sight
    weir_colour trouble;  // that of a finding only if there is one
} brush;

static weir_colour colour_of(const brush *b, weir_cell_state state, const char *type) {
    const weir_palette *palette = b->ink->palette;
    if (state >= WEIR_CELL_UNKNOWN)
        return b->trouble;
    if (state == WEIR_CELL_WAITING)
        return palette->states[WEIR_STATE_BLOCKED];
    if (state != WEIR_CELL_DONE)
        return palette->wire;
    // Cool colours only, which leaves the warm ones to what is wrong.
    static const struct {
        const char *type;
        int hue;
    } hues[] = {{"all_reduce", 0}, {"all_gather", 1}, {"reduce_scatter", 3},
                {"all_to_all", 7}, {WEIR_SEND, 4},    {WEIR_RECV, 4}};
    for (int32_t i = 0; i < WEIR_LENGTH(hues); i++)
        if (strstr(type, hues[i].type))
            return weir_ink_hue(b->ink, hues[i].hue);
    return palette->looks[WEIR_LOOK_MOVEMENT];
}

// The plate and the shape that stand for a state. Returns whether there is a shape.
static bool paint_state(const brush *b, weir_rect rect, weir_cell_state state, weir_colour colour) {
    const weir_ink *ink = b->ink;
    weir_point at = {rect.width > WORDY_WIDTH ? rect.x + 13 : weir_rect_centre(rect).x,
                     weir_rect_centre(rect).y};
    if (state == WEIR_CELL_UNRECORDED) {
        weir_ink_block(ink, (weir_rect){at.x - 1, at.y - 1, 2, 2}, colour);
        return true;
    }
    if (state == WEIR_CELL_DONE) {
        weir_ink_block(ink, rect, weir_ink_wash(ink, colour, ink->palette->tint));
        return false;
    }
    bool hollow = state != WEIR_CELL_WAITING && state != WEIR_CELL_ODD;
    weir_ink_block(ink, rect, weir_ink_wash(ink, colour, hollow ? 0.04 : 0.16));
    cairo_rectangle(ink->cr, rect.x + 0.5, rect.y + 0.5, rect.width - 1, rect.height - 1);
    weir_pen_stroke(ink->cr, colour, 1,
                    hollow && state != WEIR_CELL_QUEUED ? WEIR_DASHED : WEIR_SOLID);
    static const weir_fate shapes[] = {[WEIR_CELL_WAITING] = WEIR_FATE_WAITING,
                                       [WEIR_CELL_UNKNOWN] = WEIR_FATE_UNKNOWN,
                                       [WEIR_CELL_ABSENT] = WEIR_FATE_ABSENT,
                                       [WEIR_CELL_ODD] = WEIR_FATE_ODD};
    if (state != WEIR_CELL_QUEUED)
        weir_paint_fate(ink, at, shapes[state], colour);
    return state != WEIR_CELL_QUEUED;
}

// Takes what it writes off the room. The field that differs is bold and underlined.
static void write_field(const brush *b, weir_rect *room, const char *text, bool differs, bool odd) {
    const weir_palette *palette = b->ink->palette;
    weir_lettering how = {differs ? WEIR_FONT_TITLE : WEIR_FONT_SMALL,
                          differs && odd ? b->trouble : palette->text};
    double width = weir_ink_text(b->ink, how, text, *room);
    if (differs && odd && width > 0)
        weir_ink_block(b->ink, (weir_rect){room->x, weir_rect_bottom(*room) - 4, width, 1},
                       how.colour);
    room->x += width > 0 ? width + 6 : 0;
    room->width -= width > 0 ? width + 6 : 0;
}

static void write_request(const brush *b, weir_rect room, const weir_collective *row, int field) {
    const weir_request *request = row->request;
    bool odd = b->matrix->grid->rows[row - b->matrix->grid->table.rows.at].odd;
    write_field(b, &room, request->type, field == WEIR_DIFFERS_IN_TYPE, odd);
    if (field == WEIR_DIFFERS_IN_NAME || field == WEIR_DIFFERS_IN_SOURCE) {
        write_field(b, &room,
                    field == WEIR_DIFFERS_IN_NAME && request->name ? request->name
                                                                   : weir_short_source(row),
                    true, odd);
        return;
    }
    write_field(b, &room, request->dtype, field == WEIR_DIFFERS_IN_DTYPE, odd);
    if (*request->dtype)
        write_field(b, &room, weir_shapes_label(request->shapes).chars,
                    field == WEIR_DIFFERS_IN_SIZE || field == WEIR_DIFFERS_IN_SHAPE, odd);
}

static void paint_cell(const brush *b, weir_spot spot) {
    const weir_palette *palette = b->ink->palette;
    int32_t rank;
    weir_grid_cell cell = weir_matrix_cell(b->matrix, spot, &rank);
    if (cell.state == WEIR_CELL_OUTSIDE)
        return;
    weir_rect rect = weir_rect_grown(weir_matrix_area(b->view, spot), -1);
    bool ahead =
        cell.row && b->painting->cursor_ns >= 0 && cell.row->entered_ns > b->painting->cursor_ns;
    bool shaped =
        ahead ? false
              : paint_state(b, rect, cell.state,
                            colour_of(b, cell.state, cell.row ? cell.row->request->type : ""));
    weir_colour ink = ahead || cell.state == WEIR_CELL_QUEUED ? palette->dim_text : palette->text;
    weir_rect room = {rect.x + 26, rect.y, rect.width - 30, rect.height};
    if (rect.width < WORDY_WIDTH && !shaped && cell.row)
        weir_ink_text(b->ink, (weir_lettering){WEIR_FONT_SMALL, ink, WEIR_ALIGN_CENTRE},
                      weir_type_initials(cell.row->request->type).chars, rect);
    else if (rect.width >= WORDY_WIDTH && cell.row)
        write_request(b, room, cell.row,
                      (int)b->matrix->grid->columns.at[b->matrix->columns.at[spot.column]].field);
    else if (rect.width >= WORDY_WIDTH)
        weir_ink_text(
            b->ink,
            (weir_lettering){cell.state >= WEIR_CELL_UNKNOWN ? WEIR_FONT_TITLE : WEIR_FONT_SMALL,
                             colour_of(b, cell.state, "")},
            weir_cell_meaning(cell.state), room);
}

static const weir_column *column_at(const brush *b, int32_t place) {
    return &b->matrix->grid->columns.at[b->matrix->columns.at[place]];
}

static void paint_sequence(const brush *b, int32_t place) {
    const weir_column *column = column_at(b, place);
    weir_rect area = weir_matrix_area(b->view, (weir_spot){WEIR_NONE, place});
    area.y = area.height = LINE;
    weir_lettering how = {WEIR_FONT_SMALL, b->ink->palette->dim_text, WEIR_ALIGN_CENTRE};
    weir_label label = weir_label_printf("%" PRId64, column->sequence);
    if (place == b->matrix->bad) {
        how = (weir_lettering){WEIR_FONT_TITLE, b->trouble, WEIR_ALIGN_CENTRE};
        label = column->field == WEIR_DIFFERS_NOT
                    ? weir_label_printf("#%s is not complete", label.chars)
                    : weir_label_printf("#%s differs in %s", label.chars,
                                        weir_difference_name(column->field));
    } else if (area.width < WORDY_WIDTH && column->sequence > 9999) {
        label = weir_label_printf("…%03d", (int)(column->sequence % 1000));
    }
    weir_ink_text(b->ink, how, label.chars, area);
}

// Neighbouring columns of one group share its name.
static void paint_headings(const brush *b) {
    for (int32_t first = b->first.column, end; first < b->end.column; first = end) {
        for (end = first;
             end < b->end.column && column_at(b, end)->group == column_at(b, first)->group; end++)
            paint_sequence(b, end);
        const weir_group *group = &b->matrix->grid->table.groups.at[column_at(b, first)->group];
        double left = fmax(weir_matrix_area(b->view, (weir_spot){WEIR_NONE, first}).x, b->body.x);
        double right = weir_matrix_area(b->view, (weir_spot){WEIR_NONE, end}).x;
        weir_rect room = {left + 2, 2, fmin(right, b->view->width) - left - 4, LINE - 2};
        weir_ink_block(b->ink, (weir_rect){room.x, LINE, room.width, 1},
                       weir_ink_wash(b->ink, b->ink->palette->wire, 0.5));
        weir_label name = weir_group_label(group);
        bool roomy = weir_ink_width(b->ink, WEIR_FONT_SMALL, name.chars) <= room.width ||
                     room.width > WORDY_WIDTH;
        weir_ink_text(
            b->ink, (weir_lettering){WEIR_FONT_SMALL, b->ink->palette->dim_text, WEIR_ALIGN_CENTRE},
            roomy ? name.chars : group->name, room);
    }
}

static void paint_row_name(const brush *b, int32_t place) {
    const weir_matrix_row *row = &b->matrix->rows.at[place];
    const weir_card *card = &b->matrix->graph->cards.at[row->card];
    const weir_palette *palette = b->ink->palette;
    weir_rect area = weir_matrix_area(b->view, (weir_spot){place, WEIR_NONE});
    double y = weir_rect_centre(area).y;
    if (row->folds) {
        bool open = place + 1 < b->matrix->rows.count && row[1].inside;
        weir_pen_arrowhead(b->ink->cr, open ? (weir_point){22, y + 3} : (weir_point){25, y},
                           open ? (weir_point){0, 1} : (weir_point){1, 0}, 6);
        weir_pen_fill(b->ink->cr, palette->dim_text);
    }
    double x = WEIR_MATRIX_EXPANDER + (row->inside ? 18 : 6);
    weir_paint_fate(b->ink, (weir_point){x, y}, card->fate,
                    weir_fate_colour(palette, card->fate, card->blamed));
    weir_lettering how = {card->blamed ? WEIR_FONT_TITLE : WEIR_FONT_BODY,
                          card->blamed ? palette->alarm : palette->text};
    weir_rect room = {x + 12, area.y, area.width - x - 16, area.height};
    weir_label count = weir_label_printf("%d ranks", row->ranks.count);
    bool fits = weir_ink_width(b->ink, how.font, row->title) <= room.width;
    weir_ink_text(b->ink, how, fits ? row->title : count.chars, room);
}

static void paint_legend(const brush *b) {
    static const weir_cell_state states[] = {
        WEIR_CELL_DONE, WEIR_CELL_WAITING, WEIR_CELL_QUEUED,    WEIR_CELL_ABSENT,
        WEIR_CELL_ODD,  WEIR_CELL_UNKNOWN, WEIR_CELL_UNRECORDED};
    static const char *const names[] = {"done",    "waiting",   "queued",  "never entered",
                                        "differs", "no record", "not kept"};
    double x = PADDING, y = weir_rect_bottom(b->body);
    weir_ink_block(b->ink, (weir_rect){0, y, b->view->width, 1},
                   weir_ink_wash(b->ink, b->ink->palette->wire, 0.35));
    for (int32_t i = 0; i < WEIR_LENGTH(states); i++) {
        double width = weir_ink_width(b->ink, WEIR_FONT_SMALL, names[i]);
        if (x + 27 + width > b->view->width)
            return;
        paint_state(b, (weir_rect){x, y + 6, 22, 17}, states[i], colour_of(b, states[i], ""));
        weir_ink_text(b->ink, (weir_lettering){WEIR_FONT_SMALL, b->ink->palette->dim_text},
                      names[i], (weir_rect){x + 27, y, width + 1, WEIR_MATRIX_LEGEND});
        x += round(width) + 41;
    }
}

static void paint_outline(const brush *b, weir_spot spot, weir_colour colour, double width) {
    if (spot.row == WEIR_NONE || spot.column == WEIR_NONE || spot.column < b->first.column ||
        spot.column >= b->end.column)
        return;
    weir_pen_box(b->ink->cr,
                 weir_rect_grown(weir_matrix_area(b->view, spot), width == 1 ? -0.5 : 0), 3,
                 (weir_coat){WEIR_NO_COLOUR, colour, width});
}

// The selected row and column, across the whole picture.
static void paint_cross(const brush *b) {
    weir_spot spot = b->painting->selected;
    weir_colour wash = weir_ink_wash(b->ink, b->ink->palette->accent, 0.1);
    weir_rect area = weir_matrix_area(b->view, spot);
    if (spot.row >= b->first.row && spot.row < b->end.row) {
        weir_ink_clip(b->ink, (weir_rect){0, b->body.y, b->view->width, b->body.height});
        weir_ink_block(b->ink, (weir_rect){0, area.y, b->view->width, area.height}, wash);
        cairo_restore(b->ink->cr);
    }
    if (spot.column >= b->first.column && spot.column < b->end.column) {
        double left = fmax(area.x, b->body.x);
        weir_ink_block(b->ink, (weir_rect){left, LINE + 1, weir_rect_right(area) - left, LINE - 1},
                       wash);
    }
}

void weir_matrix_paint(const weir_matrix_painting *painting, const weir_ink *ink) {
    const weir_matrix_view *view = &painting->view;
    const weir_matrix *matrix = view->matrix;
    weir_rect body = weir_matrix_body(view);
    weir_spot last =
        weir_matrix_level(view, (weir_point){weir_rect_right(body), weir_rect_bottom(body)});
    brush b = {painting,
               view,
               matrix,
               ink,
               body,
               weir_matrix_level(view, (weir_point){body.x, body.y}),
               {MIN(last.row + 1, matrix->rows.count), MIN(last.column + 1, matrix->columns.count)},
               matrix->graph->standings->failed ? ink->palette->alarm
                                                : ink->palette->states[WEIR_STATE_BLOCKED]};
    paint_cross(&b);
    weir_lettering caption = {WEIR_FONT_SMALL, weir_ink_wash(ink, ink->palette->dim_text, 0.75),
                              WEIR_ALIGN_RIGHT};
    weir_ink_text(ink, caption, "group", (weir_rect){0, 2, body.x - 8, LINE - 2});
    weir_ink_text(ink, caption, "its call number", (weir_rect){0, LINE, body.x - 8, LINE});
    weir_ink_clip(ink, (weir_rect){body.x, 0, body.width, body.y});
    paint_headings(&b);
    cairo_restore(ink->cr);
    weir_ink_clip(ink, (weir_rect){0, body.y, body.x, body.height});
    for (int32_t row = b.first.row; row < b.end.row; row++)
        paint_row_name(&b, row);
    cairo_restore(ink->cr);
    weir_ink_clip(ink, body);
    for (int32_t row = b.first.row; row < b.end.row; row++)
        for (int32_t column = b.first.column; column < b.end.column; column++)
            paint_cell(&b, (weir_spot){row, column});
    paint_outline(&b, weir_matrix_find(matrix, matrix->grid->bad_rank, matrix->grid->bad_column),
                  b.trouble, 2);
    paint_outline(&b, painting->hovered, ink->palette->text, 1);
    paint_outline(&b, painting->selected, ink->palette->accent, 2);
    cairo_restore(ink->cr);
    paint_legend(&b);
}
