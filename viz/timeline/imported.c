// Puts another program's collectives into a scene.
#include <glib.h>
#include <string.h>

#include "viz/timeline/reading.h"

weir_span weir_span_of_collective(const weir_grid *grid, weir_id row) {
    const weir_collective *record = &grid->table.rows.at[row];
    const weir_grid_rank *rank = &grid->ranks[record->rank];
    bool waits = rank->state == WEIR_RANK_WAITING && rank->row == row;
    return (weir_span){.kind = waits ? WEIR_SPAN_WAIT : WEIR_SPAN_COLLECTIVE,
                       .start_ns = record->entered_ns,
                       .end_ns = waits ? WEIR_NEVER : MAX(record->entered_ns, record->done_ns),
                       .count = 1,
                       .graph = WEIR_NONE,
                       .task = WEIR_NONE,
                       .collective = row};
}

static weir_error *add_arrow(weir_scene *scene, weir_id id) {
    const weir_timeline *timeline = scene->timeline;
    const weir_grid *grid = timeline->grid;
    const weir_collective *row = &grid->table.rows.at[id];
    const weir_group *group = &grid->table.groups.at[row->group];
    if (!group->transfer || group->members.count != 2)
        return NULL;
    int32_t peer = group->members.at[group->members.at[0] == row->rank];
    weir_grid_cell other = weir_grid_cell_at(grid, peer, grid->rows[id].column);
    bool sends = strcmp(row->request->type, WEIR_SEND) == 0;
    // An end that finished and was not kept is not an unmatched one, nor is one still queued.
    if (other.row ? !sends || other.row->entered_ns < 0
                  : other.state < WEIR_CELL_UNKNOWN || grid->rows[id].state == WEIR_CELL_QUEUED)
        return NULL;
    weir_anchor here = {timeline->ranks.at[row->rank].main_row, row->entered_ns};
    weir_anchor there = {timeline->ranks.at[peer].main_row,
                         other.row ? MAX(other.row->entered_ns, other.row->done_ns) : WEIR_NEVER};
    if (other.row && other.row->done_ns >= 0)
        scene->skew_ns = MAX(scene->skew_ns, here.time_ns - there.time_ns);
    if (weir_scene_covers(scene, MIN(here.time_ns, there.time_ns),
                          MAX(here.time_ns, there.time_ns)))
        WEIR_PUSH(scene->arena, scene->arrows,
                  (weir_arrow){sends ? here : there, sends ? there : here, true});
    return NULL;
}

static weir_error *add_rank(weir_scene *scene, weir_id shown, int32_t rank) {
    const weir_grid *grid = scene->timeline->grid;
    const weir_rank_history *history = &grid->table.ranks.at[rank];
    for (weir_id id = history->first; id < history->first + history->count; id++) {
        const weir_collective *row = &grid->table.rows.at[id];
        if (row->entered_ns < 0)
            continue;
        WEIR_TRY(weir_scene_add(scene, shown, weir_span_of_collective(grid, id)));
        WEIR_TRY(add_arrow(scene, id));
    }
    return NULL;
}

weir_error *weir_scene_add_imported(weir_scene *scene) {
    const weir_timeline *timeline = scene->timeline;
    for (weir_id id = scene->request.first_row;
         id < MIN(scene->request.end_row, timeline->rows.count); id++) {
        WEIR_TRY(weir_scene_check_wanted(scene));
        WEIR_TRY(add_rank(scene, id, timeline->rows.at[id].rank));
    }
    return NULL;
}
