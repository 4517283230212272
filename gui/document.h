// An opened file, with all that the window shows of it. It is loaded on another thread; after that
// the trace, the replays and the overlays belong to the main thread.
#ifndef WEIR_GUI_DOCUMENT_H
#define WEIR_GUI_DOCUMENT_H

#include <gio/gio.h>

#include "api/shaping.h"
#include "api/values.h"
#include "gui/recording.h"
#include "viz/picture.h"

typedef struct {
    const weir_job *job;
    const weir_plan *plan;                   // or NULL
    weir_picture *pictures[WEIR_VIEW_COUNT]; // the plan's is NULL without one
    weir_replay *replay;                     // NULL if it was not run
    weir_task_time *times;                   // likewise
} weir_document_graph;

typedef struct {
    weir_arena arena;
    const char *path;
    weir_shaping shaping;
    weir_document_graph *graphs;
    int32_t graph_count;
    const char *no_plan; // why a job has none, or NULL
    const char *format;  // of another program's file; otherwise NULL
    bool has_stats, has_values;

    // Of the recording on show:
    weir_trace *trace;
    const weir_trace_contents *contents;
    weir_findings findings; // root causes, and then warnings

    weir_recording shown, spare;
    gint generation; // how many times they have changed places
    GArray *arenas;  // that it has adopted

    GAsyncQueue *readers; // traces for queries, which no thread is using
    gint reader_count;

    GMutex rerunning;
    weir_trace *rerun_trace;
    weir_rerun *rerun;
    int rerun_generation;

    GMutex arranging;
    weir_arranger arranger;
} weir_document;

weir_document *weir_document_ref(weir_document *document);
void weir_document_unref(weir_document *document);

// The first finding, unless there are only warnings; or NULL.
const weir_finding *weir_document_fault(const weir_document *document);

// The callbacks run on the main loop. A task holds no widget, since it may drop its references on
// its own thread: a widget cancels when it goes, and the callback then must not touch `data`.
void weir_document_load(const char *path, GCancellable *cancellable, GAsyncReadyCallback done,
                        gpointer data);
// Of the shaping's lists only the shapes are taken.
// `progress` is a string in an atomic reference-counted box, and is kept pointing at what is being
// done. Either may be NULL.
void weir_document_load_shaped(const char *path, const weir_shaping *shaping, const char **progress,
                               GCancellable *cancellable, GAsyncReadyCallback done, gpointer data);
weir_document *weir_document_load_finish(GAsyncResult *result, GError **error);

// Whether the ids of one are good in the other. A file can change between two readings of it.
bool weir_graph_matches(const weir_document_graph *graph, const weir_trace_graph *read);
bool weir_document_matches(const weir_document *document, const weir_trace *trace);
// Makes the arena's memory last as long as the document, and empties the arena.
void weir_document_adopt(weir_document *document, weir_arena *arena);
// On another thread, and one at a time: brings the spare recording up to date.
WEIR_MUST_USE weir_error *weir_document_catch_up(weir_document *document, bool *changed);
// Then shows it. False if it has other graphs, so that the file must be loaded again.
bool weir_document_turn_over(weir_document *document);
// On another thread: a tensor's values at a step, by running the step again.
WEIR_MUST_USE weir_error *weir_document_fetch(weir_document *document, weir_arena *arena,
                                              int32_t graph, int64_t step,
                                              weir_value_request request, GCancellable *cancellable,
                                              weir_fetched *out);

// Runs on another thread, with a trace of the same file that nobody else is using. Its graphs have
// the same ids as the document's. Results belong in the arena.
typedef weir_error *(*weir_query)(weir_trace *trace, weir_arena *arena, void *question,
                                  GCancellable *cancellable);
// Runs on the main loop, unless the query was cancelled. All three are freed when it returns; to
// keep the results, copy the arena and zero it.
typedef void (*weir_answer)(void *asker, void *question, weir_arena *arena,
                            const weir_error *error);

// `question` holds what the query needs and has room for its results; `size` bytes are copied. What
// it points to must last as long as the document, or be constant. `*pending` is the asker's handle
// on its query: one that is under way is cancelled first, and it is NULL again once answered.
void weir_document_query(weir_document *document, weir_query query, const void *question,
                         size_t size, weir_answer answer, void *asker, GCancellable **pending);
// The same for work that needs no trace, and is given none.
void weir_document_work(weir_document *document, weir_query query, const void *question,
                        size_t size, weir_answer answer, void *asker, GCancellable **pending);
// Opens the document's file again, on any thread. A compile stops if it is cancelled.
WEIR_MUST_USE weir_error *weir_document_inspect(const weir_document *document,
                                                GCancellable *cancellable, weir_trace **out);
// Sets the flag on a cancellation, until the result is given to g_cancellable_disconnect.
gulong weir_flag_cancellation(GCancellable *cancellable, atomic_bool *flag);
// Frees an entry of `readers`.
void weir_reader_close(gpointer data);
// Cancels and clears a handle, which may be NULL. An asker does this before it goes.
void weir_cancel(GCancellable **pending);

// Lays out one of the document's pictures, with the groups that are open now.
void weir_document_lay_out(weir_document *document, const weir_picture *picture,
                           GCancellable *cancellable, GAsyncReadyCallback done, gpointer data);
weir_drawing *weir_document_lay_out_finish(GAsyncResult *result, GError **error);

#endif
