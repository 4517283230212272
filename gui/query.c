// Queries of a document's trace, off the main loop.
#include "api/inspect.h"
#include "gui/document.h"
#include "store/collectives.h"

enum {
    MOST_READERS = 3,
};

typedef struct {
    weir_document *document;
    bool needs_trace;
    weir_query query;
    weir_answer answer;
    void *question, *asker;
    GCancellable **pending;
    weir_arena arena;
    weir_error *error;
    // The document's own trace, if it is of dumps: that never changes, and is slow to read again.
    weir_trace *imported;
} inquiry;

static void free_inquiry(gpointer data) {
    inquiry *asked = data;
    weir_error_free(asked->error);
    weir_arena_free(&asked->arena);
    g_free(asked->question);
    weir_document_unref(asked->document);
    g_free(asked);
}

typedef struct {
    weir_trace *trace; // NULL until it is opened
    int generation;    // the document's, when it was last brought up to date
} reader;

void weir_reader_close(gpointer data) {
    g_clear_pointer(&((reader *)data)->trace, weir_trace_close);
    g_free(data);
}

// NULL if the query is cancelled while all are in use.
static reader *borrow_reader(weir_document *document, GCancellable *cancellable) {
    reader *idle = g_async_queue_try_pop(document->readers);
    if (!idle && g_atomic_int_get(&document->reader_count) < MOST_READERS) {
        g_atomic_int_inc(&document->reader_count);
        return g_new0(reader, 1);
    }
    while (!idle && !g_cancellable_is_cancelled(cancellable))
        idle = g_async_queue_timeout_pop(document->readers, G_USEC_PER_SEC / 10);
    return idle;
}

static void raise_flag(G_GNUC_UNUSED GCancellable *cancellable, gpointer flag) {
    atomic_store((atomic_bool *)flag, true);
}

gulong weir_flag_cancellation(GCancellable *cancellable, atomic_bool *flag) {
    return cancellable ? g_cancellable_connect(cancellable, G_CALLBACK(raise_flag), flag, NULL) : 0;
}

weir_error *weir_document_inspect(const weir_document *document, GCancellable *cancellable,
                                  weir_trace **out) {
    atomic_bool cancelled = false;
    weir_shaping shaping = document->shaping;
    shaping.cancel = &cancelled;
    gulong handler = weir_flag_cancellation(cancellable, &cancelled);
    weir_error *error = weir_inspect(document->path, &shaping, out);
    g_cancellable_disconnect(cancellable, handler);
    return error;
}

static weir_error *prepare(weir_document *document, weir_trace **trace, bool is_behind) {
    bool changed = false;
    // Not to be cancelled: the query that replaces this one would only begin again.
    if (!*trace)
        WEIR_TRY(weir_document_inspect(document, NULL, trace));
    else if (is_behind)
        WEIR_TRY(weir_trace_refresh(*trace, &changed));
    if (weir_document_matches(document, *trace))
        return NULL;
    return weir_fail(WEIR_INVALID, "%s has changed since it was opened; reload it", document->path);
}

static weir_error *ask_reader(inquiry *asked, reader *own, GCancellable *cancellable) {
    int generation = g_atomic_int_get(&asked->document->generation);
    WEIR_TRY(prepare(asked->document, &own->trace, own->generation != generation));
    own->generation = generation;
    return asked->query(own->trace, &asked->arena, asked->question, cancellable);
}

static void query_in_thread(GTask *task, G_GNUC_UNUSED gpointer source, gpointer data,
                            GCancellable *cancellable) {
    inquiry *asked = data;
    if (g_task_return_error_if_cancelled(task))
        return;
    bool needs_reader = asked->needs_trace && !asked->imported;
    reader *own = needs_reader ? borrow_reader(asked->document, cancellable) : NULL;
    if (own) {
        asked->error = ask_reader(asked, own, cancellable);
        g_async_queue_push_front(asked->document->readers, own);
    } else if (!needs_reader) {
        asked->error = asked->query(asked->imported, &asked->arena, asked->question, cancellable);
    }
    g_task_return_boolean(task, TRUE);
}

static weir_error *prepare_rerun(weir_document *document) {
    int generation = g_atomic_int_get(&document->generation);
    if (document->rerun && document->rerun_generation == generation)
        return NULL;
    g_clear_pointer(&document->rerun, weir_rerun_close);
    document->rerun_generation = generation;
    WEIR_TRY(prepare(document, &document->rerun_trace, true));
    return weir_rerun_open(document->rerun_trace, &document->rerun);
}

weir_error *weir_document_fetch(weir_document *document, weir_arena *arena, int32_t graph,
                                int64_t step, weir_value_request request, GCancellable *cancellable,
                                weir_fetched *out) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&document->rerunning);
    (void)locker;
    if (g_cancellable_is_cancelled(cancellable))
        return weir_fail(WEIR_CANCELLED, "cancelled");
    WEIR_TRY(prepare_rerun(document));
    return weir_rerun_fetch(document->rerun, arena, graph, step, &request, 1, out);
}

static void on_queried(G_GNUC_UNUSED GObject *source, GAsyncResult *result, gpointer data) {
    inquiry *asked = data;
    if (!g_task_propagate_boolean(G_TASK(result), NULL))
        return;
    g_clear_object(asked->pending);
    asked->answer(asked->asker, asked->question, &asked->arena, asked->error);
}

static void start(inquiry request) {
    weir_cancel(request.pending);
    *request.pending = g_cancellable_new();
    if (request.needs_trace && weir_trace_is_imported(request.document->trace))
        request.imported = request.document->trace;
    inquiry *asked = g_memdup2(&request, sizeof request);
    g_autoptr(GTask) task = g_task_new(NULL, *asked->pending, on_queried, asked);
    g_task_set_task_data(task, asked, free_inquiry);
    g_task_run_in_thread(task, query_in_thread);
}

void weir_document_query(weir_document *document, weir_query query, const void *question,
                         size_t size, weir_answer answer, void *asker, GCancellable **pending) {
    start((inquiry){weir_document_ref(document), true, query, answer, g_memdup2(question, size),
                    asker, pending});
}

void weir_document_work(weir_document *document, weir_query query, const void *question,
                        size_t size, weir_answer answer, void *asker, GCancellable **pending) {
    start((inquiry){weir_document_ref(document), false, query, answer, g_memdup2(question, size),
                    asker, pending});
}

void weir_cancel(GCancellable **pending) {
    g_cancellable_cancel(*pending);
    g_clear_object(pending);
}
