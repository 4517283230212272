// What every part of a window shares: the document, the graph and view on show, the selection and
// the time cursor. Widgets read its members, change it through these functions, and follow its
// signals. None of them knows another.
//
//   "changed" (guint changes): a set of the flags below
//   "failed" (const char *message): something could not be done; the state is as it was
#ifndef WEIR_GUI_STATE_H
#define WEIR_GUI_STATE_H

#include "gui/document.h"
#include "gui/pages.h"

enum {
    WEIR_CHANGED_DOCUMENT = 1 << 0,
    WEIR_CHANGED_GRAPH = 1 << 1,
    WEIR_CHANGED_VIEW = 1 << 2,
    WEIR_CHANGED_SELECTION = 1 << 3,
    WEIR_CHANGED_CURSOR = 1 << 4,
    WEIR_CHANGED_FOLDS = 1 << 5, // of the view on show
    WEIR_CHANGED_FINDING = 1 << 6,
    WEIR_CHANGED_PLAYING = 1 << 7,
    WEIR_CHANGED_PAGE = 1 << 8,
    // A trace that is being followed has grown. The document's trace, contents and findings, and
    // each graph's replay, are new objects; jobs, plans and pictures stay.
    WEIR_CHANGED_RECORDING = 1 << 9,
    WEIR_CHANGED_LENS = 1 << 12, // what the pictures are coloured by, or the critical path
    // Asks for something to be brought into sight.
    WEIR_SHOW_SELECTION = 1 << 10,
    WEIR_SHOW_EVENT = 1 << 11,
};

// What is selected beyond an op, a task or a wire. Members that do not apply are -1 or NULL.
typedef struct {
    int32_t rank;
    // A firing. Its task is then the plan's selection.
    weir_id task;
    int64_t step;
    int32_t micro_batch;
    // A collective.
    const char *group;
    int64_t sequence;
} weir_focus;

#define WEIR_NO_FOCUS ((weir_focus){-1, WEIR_NONE, -1, -1, NULL, -1})

// Where the user is, to come back to.
typedef struct {
    int32_t graph;
    weir_page_id page;
    weir_view view;
    weir_pick selection; // in that view
    weir_focus focus;
    int64_t step;
    int32_t applied;
} weir_place;

#define WEIR_TYPE_STATE (weir_state_get_type())
G_DECLARE_FINAL_TYPE(WeirState, weir_state, WEIR, STATE, GObject)

struct _WeirState { // NOLINT(bugprone-reserved-identifier): GObject's macros choose the name
    GObject parent;
    weir_document *document;    // or NULL
    weir_document_graph *graph; // NULL if the document has none
    int32_t graph_index;
    weir_page_id page;
    weir_view view; // the page, if that is a graph; otherwise the view that was selected in last
    weir_pick selection[WEIR_VIEW_COUNT]; // what was chosen, and its twin in the other view
    weir_focus focus;
    weir_id toggled;             // the group last opened or closed, or WEIR_NONE
    const weir_finding *finding; // or NULL; it is marked while the cursor is at it
    bool shows_critical_path;
    guint player;                // a timer, while playing
    GStringChunk *strings;
};

// Goes to its first finding, if it has one. Takes a reference of its own; NULL closes.
void weir_state_set_document(WeirState *state, weir_document *document);
void weir_state_set_graph(WeirState *state, int32_t index);
void weir_state_set_page(WeirState *state, weir_page_id page);
void weir_state_show_finding(WeirState *state, int32_t index);

weir_place weir_state_place(const WeirState *state);
// The place may come from a file: what the document does not have is ignored.
void weir_state_return_to(WeirState *state, const weir_place *place);

// Of the view on show; NULL if there is none.
weir_picture *weir_state_picture(const WeirState *state);
// NULL if the graph was not run.
weir_replay *weir_state_replay(const WeirState *state);
// The event just before the cursor; NULL at the start of a step.
const weir_replay_event *weir_state_event(const WeirState *state);

void weir_state_select(WeirState *state, weir_pick pick);
// Also changes the view, opens what hides the pick and scrolls to it.
void weir_state_go_to(WeirState *state, weir_view view, weir_pick pick);
// The same, but it stays on a page that is not a graph.
void weir_state_point_at(WeirState *state, weir_view view, weir_pick pick);
// Selects a rank, a firing or a collective, and stays on the page. The group's name is copied.
void weir_state_set_focus(WeirState *state, weir_focus focus);
// From an op to its task, from a tensor to its register, and back.
void weir_state_go_to_twin(WeirState *state);

void weir_state_set_open(WeirState *state, weir_id group, bool open);
// Opens the shallowest groups that are closed, or closes the deepest that are open.
void weir_state_open_level(WeirState *state, bool open);

void weir_state_seek(WeirState *state, int64_t step, int32_t applied);
// Goes past the step's events until one is later than this time from the start of the run.
void weir_state_seek_time(WeirState *state, int64_t step, int64_t time_ns);
// The time of the event before the cursor, or of the step's first; -1 if the step has none.
int64_t weir_state_time(const WeirState *state);
void weir_state_move_by_event(WeirState *state, bool forwards);
void weir_state_move_by_step(WeirState *state, bool forwards);
bool weir_state_can_move(const WeirState *state, bool forwards);
void weir_state_set_playing(WeirState *state, bool playing);

// Emits "failed" and frees the error. Returns whether there was none.
bool weir_state_report(WeirState *state, weir_error *error);
// A copy that lives as long as the state.
const char *weir_state_keep(WeirState *state, const char *text);
// For those who have changed a member: brings the overlays up to date and emits "changed".
void weir_state_announce(WeirState *state, guint changes);

#endif
