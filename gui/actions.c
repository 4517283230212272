// What the window's actions do, and when they can. commands.c has their names and keys.
#include "gui/commands.h"
#include "gui/window.h"

#define ZOOM_STEP 1.25

enum {
    PAN_PIXELS = 120,
};

// What an action is given. `x`, `y` and `z` are its parameter's numbers, or `x` is its entry's.
typedef struct {
    WeirWindow *window;
    WeirState *state;
    WeirCanvas *canvas;
    int x, y, z;
} request;

typedef enum {
    ALWAYS,
    WITH_PATH,
    WITH_GRAPH,
    WITH_FINDING,
    WITH_PICTURE,
    WITH_RUN,
    WITH_PAST,
    WITH_FUTURE,
} condition;

static void open_file(request r) {
    weir_window_choose_file(r.window);
}

static void export_picture(request r) {
    weir_window_choose_export(r.window);
}

static void reload(request r) {
    weir_window_open(r.window, weir_window_path(r.window));
}

static void show_shortcuts(request r) {
    GtkWindow *shortcuts = weir_shortcuts_window_new();
    g_object_set(shortcuts, "transient-for", r.window, "destroy-with-parent", TRUE, NULL);
    gtk_window_present(shortcuts);
}

static void show_about(request r) {
    adw_show_about_window(GTK_WINDOW(r.window), "application-name", "Weir", "application-icon",
                          "app.weir.Weir", "version", weir_version(), "comments",
                          "A visual debugger for tensor graphs, with its own execution engine",
                          NULL);
}

static void set_view(request r) {
    if (r.x >= 0 && r.x < WEIR_VIEW_COUNT)
        weir_state_set_view(r.state, r.x);
}

static void go_to(request r) {
    if (r.x >= 0 && r.x < WEIR_VIEW_COUNT)
        weir_state_go_to(r.state, r.x, (weir_pick){MAX(r.y, WEIR_NONE), MAX(r.z, WEIR_NONE)});
}

static void go_to_twin(request r) {
    weir_state_go_to_twin(r.state);
}

static void next_graph(request r) {
    weir_state_set_graph(r.state,
                         (r.state->graph_index + 1) % r.state->document->contents->graphs.count);
}

static void show_finding(request r) {
    weir_state_show_finding(r.state, r.x);
}

static void next_finding(request r) {
    const weir_findings *findings = &r.state->document->findings;
    int32_t next = r.state->finding ? (int32_t)(r.state->finding - findings->at) + 1 : 0;
    weir_state_show_finding(r.state, next % findings->count);
}

static void move_by_event(request r) {
    weir_state_set_playing(r.state, false);
    weir_state_move_by_event(r.state, r.x > 0);
}

static void move_by_step(request r) {
    weir_state_move_by_step(r.state, r.x > 0);
}

static void move_to_end(request r) {
    weir_state_seek(r.state, r.x > 0 ? INT64_MAX : 0, r.x > 0 ? INT32_MAX : 0);
}

static void play(request r) {
    weir_state_set_playing(r.state, !r.state->player);
}

static void zoom(request r) {
    if (r.x == 0)
        weir_canvas_zoom_to(r.canvas, 1);
    else
        weir_canvas_zoom_by(r.canvas, pow(ZOOM_STEP, r.x));
}

static void fit(request r) {
    weir_canvas_fit(r.canvas);
}

static void pan(request r) {
    weir_canvas_pan(r.canvas, (weir_point){(double)r.x * PAN_PIXELS, (double)r.y * PAN_PIXELS});
}

// The item of the box that stands for the selection in the picture, or WEIR_NONE.
static weir_id selected_box(request r) {
    const weir_drawing *drawing = weir_canvas_drawing(r.canvas);
    weir_pick pick = r.state->selection[r.state->view];
    if (drawing && pick.wire != WEIR_NONE)
        pick.item = weir_wire_owner(drawing->fold->diagram, pick.wire);
    return drawing && pick.item != WEIR_NONE ? drawing->boxes.at[drawing->box_of[pick.item]].item
                                             : WEIR_NONE;
}

static void walk(request r) {
    const weir_drawing *drawing = weir_canvas_drawing(r.canvas);
    weir_id next = drawing
                       ? weir_drawing_neighbour(drawing, selected_box(r), (weir_point){r.x, r.y})
                       : WEIR_NONE;
    if (next != WEIR_NONE)
        weir_state_go_to(r.state, r.state->view, (weir_pick){next, WEIR_NONE});
}

// Each press goes to the next wire that leaves the selected box.
static void select_output(request r) {
    const weir_drawing *drawing = weir_canvas_drawing(r.canvas);
    weir_id item = selected_box(r), wire = r.state->selection[r.state->view].wire;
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

static void deselect(request r) {
    weir_state_select(r.state, WEIR_NO_PICK);
}

static void toggle(request r) {
    weir_id item = selected_box(r);
    if (item != WEIR_NONE)
        weir_state_set_open(r.state, item, !weir_state_picture(r.state)->open[item]);
}

static void leave(request r) {
    const weir_fold *fold = &weir_state_picture(r.state)->fold;
    weir_id item = selected_box(r);
    weir_id group = item == WEIR_NONE ? WEIR_NONE : fold->items.at[item].parent;
    if (group == WEIR_NONE || group == fold->root)
        return;
    weir_state_set_open(r.state, group, false);
    weir_state_go_to(r.state, r.state->view, (weir_pick){group, WEIR_NONE});
}

static void open_level(request r) {
    weir_state_open_level(r.state, r.x > 0);
}

typedef struct {
    const char *name;
    void (*run)(request r);
    condition when;
    int x;
    const char *parameter; // its GVariant type: "i", or a tuple of two or three
} action_entry;

static const action_entry entries[] = {
    {"open", open_file, ALWAYS},
    {"reload", reload, WITH_PATH},
    {"export", export_picture, WITH_PICTURE},
    {"show-help-overlay", show_shortcuts, ALWAYS},
    {"about", show_about, ALWAYS},
    {"view", set_view, WITH_GRAPH, .parameter = "i"},
    {"go-to", go_to, WITH_GRAPH, .parameter = "(iii)"},
    {"twin", go_to_twin, WITH_PICTURE},
    {"next-graph", next_graph, WITH_GRAPH},
    {"finding", show_finding, WITH_FINDING, .parameter = "i"},
    {"next-finding", next_finding, WITH_FINDING},
    {"forward", move_by_event, WITH_FUTURE, 1},
    {"back", move_by_event, WITH_PAST, -1},
    {"next-step", move_by_step, WITH_FUTURE, 1},
    {"previous-step", move_by_step, WITH_PAST, -1},
    {"end", move_to_end, WITH_FUTURE, 1},
    {"start", move_to_end, WITH_PAST, -1},
    {"play", play, WITH_RUN},
    {"zoom-in", zoom, WITH_PICTURE, 1},
    {"zoom-out", zoom, WITH_PICTURE, -1},
    {"zoom-reset", zoom, WITH_PICTURE, 0},
    {"fit", fit, WITH_PICTURE},
    {"pan", pan, WITH_PICTURE, .parameter = "(ii)"},
    {"walk", walk, WITH_PICTURE, .parameter = "(ii)"},
    {"select-output", select_output, WITH_PICTURE},
    {"deselect", deselect, WITH_PICTURE},
    {"toggle", toggle, WITH_PICTURE},
    {"leave", leave, WITH_PICTURE},
    {"expand", open_level, WITH_PICTURE, 1},
    {"collapse", open_level, WITH_PICTURE, -1},
};

static void on_activate(GSimpleAction *action, GVariant *parameter, WeirWindow *window) {
    const action_entry *entry = g_object_get_data(G_OBJECT(action), "weir-entry");
    request r = {window, weir_window_state(window), weir_window_canvas(window), entry->x};
    if (parameter)
        g_variant_get(parameter, entry->parameter, &r.x, &r.y, &r.z);
    entry->run(r);
}

static void update_enabled(WeirWindow *window) {
    const WeirState *state = weir_window_state(window);
    const bool holds[] = {
        [ALWAYS] = true,
        [WITH_PATH] = weir_window_path(window),
        [WITH_GRAPH] = state->graph,
        [WITH_FINDING] = state->document && state->document->findings.count > 0,
        [WITH_PICTURE] = weir_state_picture(state),
        [WITH_RUN] = weir_state_replay(state),
        [WITH_PAST] = weir_state_can_move(state, false),
        [WITH_FUTURE] = weir_state_can_move(state, true),
    };
    for (int32_t i = 0; i < WEIR_LENGTH(entries); i++)
        g_simple_action_set_enabled(
            G_SIMPLE_ACTION(g_action_map_lookup_action(G_ACTION_MAP(window), entries[i].name)),
            holds[entries[i].when]);
}

void weir_window_add_actions(WeirWindow *window) {
    for (int32_t i = 0; i < WEIR_LENGTH(entries); i++) {
        const action_entry *entry = &entries[i];
        g_autoptr(GSimpleAction) action = g_simple_action_new(
            entry->name, entry->parameter ? G_VARIANT_TYPE(entry->parameter) : NULL);
        g_object_set_data(G_OBJECT(action), "weir-entry", (gpointer)entry);
        g_signal_connect(action, "activate", G_CALLBACK(on_activate), window);
        g_action_map_add_action(G_ACTION_MAP(window), G_ACTION(action));
    }
    g_signal_connect_swapped(weir_window_state(window), "changed", G_CALLBACK(update_enabled),
                             window);
}
