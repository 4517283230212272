#include "gui/ranks/describe.h"

#include <inttypes.h>

#include "gui/pages/parts.h"
#include "viz/ranks/matrix.h"

enum {
    MOST_FRAMES = 12,
};

static void describe_stack(weir_sheet *sheet, const weir_stack *stack) {
    weir_sheet_section(sheet, "Called From");
    for (int32_t i = 0; i < MIN(stack->frames.count, MOST_FRAMES); i++) {
        const weir_frame *frame = &stack->frames.at[i];
        g_autofree char *whole = g_strdup_printf("%s:%d", frame->file, frame->line);
        g_autofree char *tooltip = weir_printable(whole, 400);
        bool own = weir_same_text(whole, stack->source);
        GtkWidget *row = weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "fact");
        weir_append(row, weir_line_new(frame->function, own ? "detail heading" : "detail"));
        weir_append(row, weir_line_new(weir_path_name(whole), "caption dim-label"));
        gtk_widget_set_tooltip_text(row, tooltip);
        weir_sheet_add(sheet, row);
    }
}

static void describe_request(weir_sheet *sheet, const weir_grid *grid, const weir_collective *row) {
    const weir_request *request = row->request;
    weir_sheet_fact(sheet, "Call", "%s #%" PRId64, request->type, row->sequence);
    weir_sheet_fact(sheet, "In", "%s", weir_group_label(&grid->table.groups.at[row->group]).chars);
    if (request->name)
        weir_sheet_fact(sheet, "Name", "%s", request->name);
    if (*request->dtype)
        weir_sheet_fact(sheet, "Inputs", "%s %s", request->dtype,
                        weir_shapes_label(request->shapes).chars);
    if (*request->dtype && request->output_shapes)
        weir_sheet_fact(sheet, "Outputs", "%s", weir_shapes_label(request->output_shapes).chars);
    if (*weir_short_source(row))
        weir_sheet_fact(sheet, "Source", "%s", weir_short_source(row));
}

void weir_describe_collective(weir_sheet *sheet, const weir_grid *grid, const weir_collective *row,
                              const char *title) {
    weir_sheet_section(sheet, title);
    describe_request(sheet, grid, row);
    weir_sheet_fact(sheet, "Recorded as", "%s", weir_part_state_name(row->state));
    if (row->step >= 0)
        weir_sheet_fact(sheet, "Step", "%" PRId64, row->step);
    if (row->entered_ns >= 0)
        weir_sheet_fact(sheet, "Entered at", "%s", weir_duration_label(row->entered_ns).chars);
    if (row->entered_ns >= 0 && row->done_ns >= row->entered_ns)
        weir_sheet_fact(sheet, "Took", "%s",
                        weir_duration_label(row->done_ns - row->entered_ns).chars);
    if (row->task != WEIR_NONE &&
        grid->table.groups.at[row->group].graph == sheet->state->graph_index)
        weir_sheet_task_link(sheet, row->task, NULL);
}

static void add_ranks(weir_sheet *sheet, const weir_ids *ranks, const char *detail) {
    if (ranks->count == 0)
        return;
    g_autofree char *title = weir_capitalized(weir_ranks_label(ranks).chars);
    weir_sheet_action(sheet, "win.rank", ranks->at[0], title, detail);
}

// By what each did in it, the gravest first.
static void describe_members(weir_sheet *sheet, const weir_grid *grid, weir_id column) {
    const weir_ids *members = &grid->table.groups.at[grid->columns.at[column].group].members;
    int32_t *alike = weir_arena_alloc(&sheet->arena, (size_t)members->count, sizeof *alike);
    weir_sheet_section(sheet, "Its Members");
    for (int state = WEIR_CELL_ODD; alike && state > WEIR_CELL_OUTSIDE; state--) {
        weir_ids ranks = {alike};
        WEIR_EACH (const int32_t, rank, *members)
            if ((int)weir_grid_cell_at(grid, *rank, column).state == state)
                alike[ranks.count++] = *rank;
        add_ranks(sheet, &ranks, weir_cell_meaning(state));
    }
}

static void describe_cell(weir_sheet *sheet, const weir_grid *grid, int32_t rank, weir_id column) {
    weir_grid_cell cell = rank < 0 ? (weir_grid_cell){0} : weir_grid_cell_at(grid, rank, column);
    const weir_collective *usual = weir_usual_row(grid, column);
    // With no side to take, any member that differs from this one speaks for the others.
    WEIR_EACH (const weir_id, id, grid->columns.at[column].rows)
        if (cell.row && usual->request == cell.row->request)
            usual = &grid->table.rows.at[*id];
    if (cell.row)
        weir_describe_collective(sheet, grid, cell.row,
                                 cell.state == WEIR_CELL_WAITING ? "Waiting In" : "Its Call");
    if (!cell.row || cell.state == WEIR_CELL_ODD) {
        weir_sheet_section(sheet, cell.state == WEIR_CELL_ABSENT ? "Never Entered"
                                  : rank < 0                     ? "The Call"
                                                                 : "What Others Called");
        describe_request(sheet, grid, usual);
    }
    describe_members(sheet, grid, column);
    const weir_stack *stack = (cell.row ? cell.row : usual)->stack;
    if (stack)
        describe_stack(sheet, stack);
}

static void describe_links(weir_sheet *sheet, const weir_standings *standings, int32_t rank) {
    weir_sheet_section(sheet, "Waits For");
    WEIR_EACH (const weir_link, link, standings->links)
        if (weir_ids_find(&link->waiting, rank) != WEIR_NONE)
            add_ranks(sheet, &link->awaited, weir_label_printf("in %s", link->what).chars);
    weir_sheet_section(sheet, "Holds Up");
    WEIR_EACH (const weir_link, link, standings->links)
        if (weir_ids_find(&link->awaited, rank) != WEIR_NONE)
            add_ranks(sheet, &link->waiting,
                      weir_label_printf("in %s · %s", link->what, link->where).chars);
}

static void describe_standing(weir_sheet *sheet, const weir_wait_graph *graph, int32_t rank) {
    const weir_standing *standing = &graph->standings->ranks.at[rank];
    const weir_card *card = &graph->cards.at[graph->card_of[rank]];
    weir_sheet_section(sheet, "At the End");
    weir_sheet_fact(sheet, "State", "%s %s", card->state, standing->doing);
    if (*standing->source)
        weir_sheet_fact(sheet, "Source", "%s", standing->source);
    if (standing->progress_ns >= 0)
        weir_sheet_fact(sheet, "Last progress", "at %s",
                        weir_duration_label(standing->progress_ns).chars);
    if (standing->heartbeat_ns >= 0)
        weir_sheet_fact(sheet, "Last heartbeat", "at %s",
                        weir_duration_label(standing->heartbeat_ns).chars);
    else if (standing->fate == WEIR_FATE_ABSENT || standing->fate == WEIR_FATE_STUCK)
        weir_sheet_fact(sheet, "Heartbeat", "not recorded, so slow and stuck look alike");
    if (card->ranks.count > 1)
        weir_sheet_fact(sheet, "Alike", "%s", weir_ranks_label(&card->ranks).chars);
    if (standing->task != WEIR_NONE && standing->graph == sheet->state->graph_index)
        weir_sheet_task_link(sheet, standing->task, NULL);
    describe_links(sheet, graph->standings, rank);
}

static void describe_all(weir_sheet *sheet, const weir_grid *grid, const weir_wait_graph *graph) {
    int32_t count = graph ? graph->standings->ranks.count : grid->table.ranks.count;
    weir_sheet_heading(sheet, NULL, weir_label_printf("%d Rank%s", count, weir_plural(count)).chars,
                       NULL, "Select a rank or a collective to inspect it.");
    weir_sheet_section(sheet, "At the End");
    for (int32_t i = 0; graph && i < graph->cards.count; i++) {
        const weir_card *card = &graph->cards.at[i];
        add_ranks(sheet, &card->ranks, weir_label_printf("%s %s", card->state, card->doing).chars);
    }
    weir_sheet_section(sheet, "Groups");
    for (weir_id id = 0; grid->table.imported && id < grid->table.groups.count; id++) {
        const weir_group *group = &grid->table.groups.at[id];
        weir_sheet_fact(sheet, group->name, "%s%s", weir_ranks_label(&group->members).chars,
                        group->members_inferred ? ", or more" : "");
    }
}

bool weir_describe_focus(weir_sheet *sheet, const weir_grid *grid, const weir_wait_graph *graph) {
    const weir_focus *focus = &sheet->state->focus;
    int32_t rank = focus->rank < (graph ? graph->standings->ranks.count : grid->table.ranks.count)
                       ? focus->rank
                       : -1;
    weir_id column = weir_find_column(grid, focus->group, focus->sequence, rank);
    if (rank < 0 && column == WEIR_NONE) {
        describe_all(sheet, grid, graph);
        return true;
    }
    g_autofree char *title = weir_capitalized(rank < 0 ? weir_column_label(grid, column).chars
                                                       : weir_label_printf("rank %d", rank).chars);
    bool stands = graph && rank >= 0;
    weir_sheet_heading(sheet, NULL, title, NULL,
                       stands ? weir_fate_meaning(graph->standings->ranks.at[rank].fate) : NULL);
    if (stands)
        describe_standing(sheet, graph, rank);
    if (rank >= grid->table.ranks.count)
        return true;
    if (column == WEIR_NONE && grid->ranks[rank].state != WEIR_RANK_WAITING &&
        grid->bad_column != WEIR_NONE &&
        weir_grid_cell_at(grid, rank, grid->bad_column).state >= WEIR_CELL_UNKNOWN)
        column = grid->bad_column;
    if (column == WEIR_NONE && grid->ranks[rank].row != WEIR_NONE)
        column = grid->rows[grid->ranks[rank].row].column;
    if (column != WEIR_NONE)
        describe_cell(sheet, grid, rank, column);
    return true;
}
