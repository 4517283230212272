// One stretch of a timeline, read for one zoom. What is too small to tell apart is merged as it is
// read, so a scene's size follows its pixels and not its firings.
#ifndef WEIR_VIZ_TIMELINE_SCENE_H
#define WEIR_VIZ_TIMELINE_SCENE_H

#include "analysis/replay.h"
#include "viz/timeline/timeline.h"

#define WEIR_NEVER INT64_MAX

typedef enum {
    WEIR_SPAN_FIRING,
    WEIR_SPAN_PHASE,
    WEIR_SPAN_SCOPE,
    WEIR_SPAN_WAIT,
    WEIR_SPAN_BUBBLE,
    WEIR_SPAN_GAP, // firings that the trace lost
    WEIR_SPAN_MEMORY,
    WEIR_SPAN_COLLECTIVE,
} weir_span_kind;

// With a `count` above 1 it stands for that many, and its other members are those of one of them.
typedef struct {
    weir_span_kind kind;
    int64_t start_ns, end_ns; // the end may be WEIR_NEVER
    int64_t waited_ns;        // at its start, for the other members of its meeting
    int64_t count;
    int32_t graph, micro_batch;
    int64_t step;
    weir_id task;       // or WEIR_NONE
    weir_id collective; // a row of the grid's table
    weir_need need;     // of a wait
    int64_t bytes;      // of memory
    bool mixed;         // what it stands for was counted and not read
} weir_span;

typedef WEIR_VEC(weir_span) weir_spans;

// In the order in which they are painted.
typedef enum {
    WEIR_LAYER_BUBBLES,
    WEIR_LAYER_WORK,
    WEIR_LAYER_WAITS,
    WEIR_LAYER_COUNT,
} weir_layer;

typedef struct {
    weir_spans layers[WEIR_LAYER_COUNT];
    int64_t peak_bytes;
} weir_scene_row;

typedef struct {
    weir_id row;
    int64_t time_ns; // WEIR_NEVER for an end that did not come
} weir_anchor;

// From a send's beginning to its receive's end.
typedef struct {
    weir_anchor from, to;
    bool uncertain; // the two were timed by different clocks
} weir_arrow;

typedef struct {
    weir_id row;
    int64_t start_ns, end_ns;
    bool joined; // it follows from the one before
} weir_path_piece;

typedef struct {
    int32_t graph;
    int64_t step, time_ns;
} weir_step_mark;

typedef struct {
    weir_period period;
    double pixel_ns;
    weir_id first_row, end_row;       // others may be left empty
    bool (*is_unwanted)(void *asker); // may be NULL
    void *asker;
} weir_scene_request;

typedef struct {
    weir_arena *arena; // while it is being read
    const weir_timeline *timeline;
    weir_scene_request request;
    weir_scene_row *rows;
    WEIR_VEC(weir_step_mark) steps; // by time; every nth if they are many

    // With too many steps in it, or one with a loss, a scene has firings alone, and none of the
    // rest.
    bool detailed, has_loss;
    WEIR_VEC(weir_arrow) arrows;
    WEIR_VEC(weir_path_piece) critical_path;
    int64_t skew_ns;     // the most by which a receive seems to end before its send begins
    double bubble_share; // of the time of an estimate's ranks
} weir_scene;

// The scene is in the arena, and the timeline must outlive it. One that is no longer wanted fails
// with WEIR_CANCELLED.
WEIR_MUST_USE weir_error *weir_scene_read(weir_arena *arena, const weir_timeline *timeline,
                                          weir_trace *trace, const weir_scene_request *request,
                                          weir_scene *scene);

// The graph's step at this time; between two marks that are several steps apart, a guess.
int64_t weir_scene_step_at(const weir_scene *scene, int32_t graph, int64_t time_ns);

// A few words that fit on it, or with `brief`, a few letters.
weir_label weir_span_label(const weir_timeline *timeline, const weir_row *row,
                           const weir_span *span, bool brief);
// Appends a few lines that say all that is known of it.
void weir_span_explain(weir_text *text, const weir_timeline *timeline, const weir_row *row,
                       const weir_span *span);
// What a reader must know to trust the picture, or "".
weir_label weir_scene_caveat(const weir_scene *scene);

#endif
