// Queries of a document's trace, off the main loop.
#include "api/inspect.h"
#include "gui/document.h"

enum {
    MOST_READERS = 3,
};

typedef struct {
    weir_document *document;
    weir_query query;
    weir_answer answer;
    void *question, *asker;
    GCancellable **pending;
    weir_arena arena;
    weir_error *error;
} inquiry;

static void free_inquiry(gpointer data) {
    inquiry *asked = data;
    weir_error_free(asked->error);
    weir_arena_free(&asked->arena);
    g_free(asked->question);
    weir_document_unref(asked->document);
    g_free(asked);
}

static weir_error *borrow_reader(weir_document *document, GCancellable *cancellable,
                                 weir_trace **out) {
    *out = g_async_queue_try_pop(document->readers);
    while (!*out) {
        if (g_cancellable_is_cancelled(cancellable))
            return weir_fail(WEIR_INVALID, "the query was cancelled");
        weir_error *error = g_atomic_int_add(&document->reader_count, 1) < MOST_READERS
                                ? weir_inspect(document->path, NULL, out)
                                : NULL;
        if (*out)
            break;
        g_atomic_int_add(&document->reader_count, -1);
        WEIR_TRY(error);
        *out = g_async_queue_timeout_pop(document->readers, G_USEC_PER_SEC / 10);
    }
    return NULL;
}

static void query_in_thread(GTask *task, G_GNUC_UNUSED gpointer source, gpointer data,
                            GCancellable *cancellable) {
    inquiry *asked = data;
    weir_trace *trace = NULL;
    asked->error = borrow_reader(asked->document, cancellable, &trace);
    if (!asked->error) {
        asked->error = asked->query(trace, &asked->arena, asked->question, cancellable);
        g_async_queue_push(asked->document->readers, trace);
    }
    g_task_return_boolean(task, TRUE);
}

static void on_queried(G_GNUC_UNUSED GObject *source, GAsyncResult *result, gpointer data) {
    inquiry *asked = data;
    if (!g_task_propagate_boolean(G_TASK(result), NULL))
        return;
    g_clear_object(asked->pending);
    asked->answer(asked->asker, asked->question, &asked->arena, asked->error);
}

void weir_document_query(weir_document *document, weir_query query, const void *question,
                         size_t size, weir_answer answer, void *asker, GCancellable **pending) {
    weir_cancel(pending);
    *pending = g_cancellable_new();
    inquiry *asked = g_new(inquiry, 1);
    *asked = (inquiry){weir_document_ref(document), query, answer,
                       g_memdup2(question, size),   asker, pending};
    g_autoptr(GTask) task = g_task_new(NULL, *pending, on_queried, asked);
    g_task_set_task_data(task, asked, free_inquiry);
    g_task_run_in_thread(task, query_in_thread);
}

void weir_cancel(GCancellable **pending) {
    g_cancellable_cancel(*pending);
    g_clear_object(pending);
}
