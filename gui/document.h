// An opened file, with all that the window shows of it. It is loaded on another thread; after that
// the trace, the replays and the overlays belong to the main thread.
#ifndef WEIR_GUI_DOCUMENT_H
#define WEIR_GUI_DOCUMENT_H

#include <gio/gio.h>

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
    weir_trace *trace;
    const weir_trace_contents *contents;
    weir_findings findings; // root causes, and then warnings
    weir_document_graph *graphs;

    GAsyncQueue *readers; // traces for queries, which no thread is using
    gint reader_count;

    GMutex arranging;
    weir_arranger arranger;
} weir_document;

weir_document *weir_document_ref(weir_document *document);
void weir_document_unref(weir_document *document);

// The callbacks run on the main loop. A task holds no widget, since it may drop its references on
// its own thread: a widget cancels when it goes, and the callback then must not touch `data`.
void weir_document_load(const char *path, GCancellable *cancellable, GAsyncReadyCallback done,
                        gpointer data);
weir_document *weir_document_load_finish(GAsyncResult *result, GError **error);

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
// Cancels and clears a handle, which may be NULL. An asker does this before it goes.
void weir_cancel(GCancellable **pending);

// Lays out one of the document's pictures, with the groups that are open now.
void weir_document_lay_out(weir_document *document, const weir_picture *picture,
                           GCancellable *cancellable, GAsyncReadyCallback done, gpointer data);
weir_drawing *weir_document_lay_out_finish(GAsyncResult *result, GError **error);

#endif
