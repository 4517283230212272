// What every part of a window shares: the document, the graph and view on show, the selection and
// the time cursor. Widgets read its members, change it through these functions, and follow its
// signals. None of them knows another.
//
//   "changed" (guint changes): a set of the flags below
//   "failed" (const char *message): something could not be done; the state is as it was
//   "activity": only what weir_state_activity says has changed
#ifndef WEIR_GUI_STATE_H
#define WEIR_GUI_STATE_H

#include "analysis/moment.h"
#include "api/live.h"
#include "gui/document.h"
#include "gui/pages.h"
#include "gui/samples.h"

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
    WEIR_CHANGED_LENS = 1 << 10,    // what the pictures are coloured by, or the critical path
    WEIR_CHANGED_PICTURE = 1 << 11, // a view has another; this comes with every change of graph
    // Opening, following, the live run, its breakpoints, or work in the background.
    WEIR_CHANGED_STATUS = 1 << 12,
    // Asks for something to be brought into sight.
    WEIR_SHOW_SELECTION = 1 << 13,
    WEIR_SHOW_EVENT = 1 << 14,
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

// A move of the cursor that is under way, and what is to follow it.
typedef struct {
    weir_moment to;
    guint changes;
    guint number;
    int32_t events_after; // to move by; negative is back
    bool runs_on;         // if it then leads a live run
} weir_trip;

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
    GStringChunk *strings;

    guint player;      // a timer, while playing
    int32_t only_rank; // whose events alone stepping stops at, or -1

    weir_lens_kind lens;
    weir_measures measures; // the latest for those two, perhaps still of another step
    weir_arena measures_arena;

    GArray *past, *future; // of weir_place, the nearest last
    weir_place here;       // as of the last change

    char *path;            // the file last asked for, or NULL
    char *failure;         // why it could not be opened, or NULL
    const char **progress; // of the opening: see weir_document_load_shaped
    guint follower;        // a timer

    GArray *breakpoints; // of weir_breakpoint, in the graph on show
    weir_live *live;     // a run in a child process, or NULL
    weir_live_state live_state;
    guint live_watch;
    weir_document *job; // that it was started from

    bool plays_back; // in reverse
    bool shows_critical_path;
    bool retracing;      // what changes now is not added to the history
    bool follows;        // the trace is read again as it grows
    bool catch_up_again; // it was asked for while it was under way
    bool live_trace_is_open;

    // Work on other threads, while it is under way:
    GCancellable *loading, *catching_up, *measuring, *narrowing, *seeking, *travelling, *writing;
    weir_trip trip; // the latest, while it is travelling
};

// state_open.c. These return at once.
void weir_state_open(WeirState *state, const char *path);
// Runs it, and opens its trace.
void weir_state_open_sample(WeirState *state, const weir_sample *sample);
// Opens the same file again and returns to the same place. What is on show stays until then, and
// if it fails. `shaping` is NULL to keep the one there is.
void weir_state_reopen(WeirState *state, const weir_shaping *shaping);
// Ends the live run, cancels all work and shows nothing.
void weir_state_close(WeirState *state);
void weir_state_set_following(WeirState *state, bool follows);
// Reads what has been added to the trace.
void weir_state_catch_up(WeirState *state);
// What is being done in the background that the user may wish to cancel, or NULL.
const char *weir_state_activity(const WeirState *state);
void weir_state_cancel_activity(WeirState *state);
// For state_live.c: opens a file and keeps the live run.
void weir_state_load(WeirState *state, const char *path, const weir_shaping *shaping);

// state_live.c
// Whether the document is a job or a model of Weir's own to compile, rather than a run.
bool weir_state_can_shape(const WeirState *state);
// Runs it in a child process, paused before its first firing.
void weir_state_start_live(WeirState *state, int64_t steps);
// Ends the child; with `reopen` it goes back to the job.
void weir_state_end_live(WeirState *state, bool reopen);
// Whether the live run is paused and the cursor is where it stands, so that going on runs it.
bool weir_state_leads_live(const WeirState *state);
void weir_state_step_live(WeirState *state);
// To the nearest breakpoint, or else the end. Beyond the recording a live run goes on.
void weir_state_continue(WeirState *state, bool forwards);
// To the first firing that wrote a NaN or +inf.
void weir_state_go_to_first_nan(WeirState *state);
void weir_state_toggle_breakpoint(WeirState *state, weir_breakpoint breakpoint);
bool weir_state_has_breakpoint(const WeirState *state, weir_breakpoint breakpoint);
// The one for the selected op or task. False if neither is selected.
bool weir_state_breakpoint_here(const WeirState *state, weir_breakpoint *out);
// Marks the breakpoints in the pictures.
void weir_state_mark_breakpoints(WeirState *state);

// state_lens.c
void weir_state_set_lens(WeirState *state, weir_lens_kind lens, bool critical_path);
// Keeps the measures in step with the changes.
void weir_state_update_lens(WeirState *state, guint changes);
// Narrows the view to the ancestors of the selection, or of the finding; or widens it again.
void weir_state_toggle_ancestors(WeirState *state);

// state.c and state_selection.c
// Goes to its first finding, if it has one. Takes a reference of its own; NULL closes.
void weir_state_set_document(WeirState *state, weir_document *document);
void weir_state_set_graph(WeirState *state, int32_t index);
void weir_state_set_page(WeirState *state, weir_page_id page);
void weir_state_show_finding(WeirState *state, int32_t index);

weir_place weir_state_place(const WeirState *state);
// The place may come from a file: what the document does not have is ignored.
void weir_state_return_to(WeirState *state, const weir_place *place);
// Through the places that were selected, as a browser does.
void weir_state_retrace(WeirState *state, bool forwards);

// Of the view on show; NULL if there is none.
weir_picture *weir_state_picture(const WeirState *state);
// NULL if the graph was not run.
weir_replay *weir_state_replay(const WeirState *state);
// The event just before the cursor; NULL at the start of a step.
const weir_replay_event *weir_state_event(const WeirState *state);

void weir_state_select(WeirState *state, weir_pick pick);
// Also changes the view, opens what hides the pick and scrolls to it.
void weir_state_go_to(WeirState *state, weir_view view, weir_pick pick);
// Selects the task, or in the job its op, and returns the changes without announcing them.
guint weir_state_pick_task(WeirState *state, weir_id task);
// The task that the selection stands for: of an op's, the one that is most held up. Or WEIR_NONE.
weir_id weir_state_task(const WeirState *state);
// The same as weir_state_go_to, but it stays on a page that is not a graph.
void weir_state_point_at(WeirState *state, weir_view view, weir_pick pick);
// Selects a rank, a firing or a collective, and stays on the page. The group's name is copied.
void weir_state_set_focus(WeirState *state, weir_focus focus);
// From an op to its task, from a tensor to its register, and back.
void weir_state_go_to_twin(WeirState *state);

void weir_state_set_open(WeirState *state, weir_id group, bool open);
// Opens the shallowest groups that are closed, or closes the deepest that are open.
void weir_state_open_level(WeirState *state, bool open);

// state_travel.c
// Moves the cursor of a graph that was run. Returns true, and announces nothing, if it is there at
// once. Otherwise it stays for now, and the changes are announced with its own when it arrives.
bool weir_state_travel(WeirState *state, weir_moment to, guint changes);
// Gives up a move that is under way.
void weir_state_stay(WeirState *state);

// state_cursor.c. The cursor may arrive later.
void weir_state_seek_moment(WeirState *state, weir_moment to, guint changes);
void weir_state_seek(WeirState *state, int64_t step, int32_t applied);
// The time of the event before the cursor, or of the step's first; -1 if the step has none.
int64_t weir_state_time(const WeirState *state);
void weir_state_move_by_event(WeirState *state, bool forwards);
void weir_state_move_by_step(WeirState *state, bool forwards);
bool weir_state_can_move(const WeirState *state, bool forwards);
bool weir_state_is_at_end(const WeirState *state);
// In the direction that `plays_back` gives.
void weir_state_set_playing(WeirState *state, bool playing);
// From the selected task to what it waits for, or if it does not wait to what it last waited for.
void weir_state_ask_why(WeirState *state);
// To the event that made the selection's last one possible, or to the first that needed it.
void weir_state_move_by_cause(WeirState *state, bool forwards);

// Emits "failed" and frees the error. Returns whether there was none.
bool weir_state_report(WeirState *state, weir_error *error);
// Emits "failed" with a remark that is not an error.
WEIR_PRINTF(2, 3) void weir_state_remark(WeirState *state, const char *format, ...);
// A copy that lives as long as the state.
const char *weir_state_keep(WeirState *state, const char *text);
// For those who have changed a member: brings the overlays up to date and emits "changed".
void weir_state_announce(WeirState *state, guint changes);

#endif
