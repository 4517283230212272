// The commands of the job's page and the plan's.
#include "gui/actions.h"
#include "gui/panes.h"

static bool shows_picture(const WeirState *state) {
    return weir_page_is_graph(state->page) && weir_state_picture(state);
}

static void go_to(weir_invocation r) {
    if (r.x >= 0 && r.x < WEIR_VIEW_COUNT)
        weir_state_go_to(r.state, r.x, (weir_pick){MAX(r.y, WEIR_NONE), MAX(r.z, WEIR_NONE)});
}

static void go_to_twin(weir_invocation r) {
    weir_state_go_to_twin(r.state);
}

// Each press goes to the next wire that leaves the selected box.
static void select_output(weir_invocation r) {
    WeirCanvas *canvas = weir_window_canvas(r.window);
    const weir_drawing *drawing = weir_canvas_drawing(canvas);
    weir_id item = weir_canvas_selected_box(canvas), wire = r.state->selection[r.state->view].wire;
    const weir_ids *tags =
        item == WEIR_NONE ? NULL : &drawing->boxes.at[drawing->box_of[item]].tags;
    if (!tags || tags->count == 0)
        return;
    int32_t next = 0;
    for (int32_t i = 0; wire != WEIR_NONE && i < tags->count; i++)
        if (tags->at[i] == drawing->tag_of[wire])
            next = (i + 1) % tags->count;
    weir_state_select(r.state,
                      (weir_pick){WEIR_NONE, drawing->tags.at[tags->at[next]].wires.at[0]});
}

static void leave(weir_invocation r) {
    const weir_fold *fold = &weir_state_picture(r.state)->fold;
    weir_id item = weir_canvas_selected_box(weir_window_canvas(r.window));
    weir_id group = item == WEIR_NONE ? WEIR_NONE : fold->items.at[item].parent;
    if (group == WEIR_NONE || group == fold->root)
        return;
    weir_state_set_open(r.state, group, false);
    weir_state_go_to(r.state, r.state->view, (weir_pick){group, WEIR_NONE});
}

static void open_level(weir_invocation r) {
    weir_state_open_level(r.state, r.x > 0);
}

static void change_lens(weir_invocation r) {
    int lens = ((int)weir_state_picture(r.state)->overlay.lens.kind + WEIR_LENS_COUNT + r.x) %
               WEIR_LENS_COUNT;
    if (lens == WEIR_LENS_PLACEMENT && r.state->view == WEIR_VIEW_PLAN)
        lens += r.x;
    weir_state_set_lens(r.state, lens, r.state->shows_critical_path);
}

static void toggle_critical_path(weir_invocation r) {
    weir_state_set_lens(r.state, r.state->lens, !r.state->shows_critical_path);
}

static void toggle_ancestors(weir_invocation r) {
    weir_state_toggle_ancestors(r.state);
}

// The file that built the selected op, or the op that made the selected tensor.
static const char *selected_source(const WeirState *state) {
    const weir_job *job = state->graph ? state->graph->job : NULL;
    weir_pick pick = state->selection[WEIR_VIEW_JOB];
    if (job && pick.wire != WEIR_NONE)
        pick.item = job->values.at[pick.wire].producer;
    return job && pick.item != WEIR_NONE && pick.item < job->nodes.count
               ? job->nodes.at[pick.item].source.file
               : NULL;
}

static bool has_source(const WeirState *state) {
    return selected_source(state) != NULL;
}

static void show_source(weir_invocation r) {
    weir_sources_allow_file(weir_inspector_sources(weir_window_inspector(r.window)),
                            selected_source(r.state));
}

static void allow_folder(WeirWindow *window, const char *path) {
    weir_sources_allow_folder(weir_inspector_sources(weir_window_inspector(window)), path);
}

static void choose_source_folder(weir_invocation r) {
    weir_window_choose(r.window, GTK_FILE_CHOOSER_ACTION_SELECT_FOLDER,
                       "Choose the Folder With the Program's Source", NULL, allow_folder);
}

const weir_command weir_graph_commands[] = {
    {.title = "Graphs"},
    {"go-to", .run = go_to, .when = weir_has_graph, .parameter = "(iii)"},
    {"twin", "Between an Op and Its Task", "t", go_to_twin, weir_has_graph},
    {"select-output", "Select What It Produces", "o", select_output, shows_picture},
    {"leave", "Close the Enclosing Group", "BackSpace", leave, shows_picture},
    {"expand", "Open One Level", "e", open_level, shows_picture, 1},
    {"collapse", "Close One Level", "c", open_level, shows_picture, -1},
    {"lens", "Next Colouring", "l", change_lens, shows_picture, 1},
    {"previous-lens", "Previous Colouring", "<Shift>l", change_lens, shows_picture, -1},
    {"critical-path", "Critical Path", "k", toggle_critical_path, weir_has_plan},
    {"ancestors", "Only the Selection's Ancestors", "u", toggle_ancestors, shows_picture},
    {"show-source", "Show the Source File", "v", show_source, has_source},
    {"source-folder", "Find Sources in a Folder", "<Shift>v", choose_source_folder, weir_has_graph},
    {0},
};
