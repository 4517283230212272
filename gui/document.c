#include "gui/document.h"

#include "analysis/diagnose.h"
#include "api/inspect.h"

static void clear_document(gpointer data) {
    weir_document *document = data;
    for (int32_t i = 0; document->graphs && i < document->contents->graphs.count; i++)
        g_clear_pointer(&document->graphs[i].replay, weir_replay_close);
    g_clear_pointer(&document->trace, weir_trace_close);
    g_async_queue_unref(document->readers);
    weir_arranger_free(&document->arranger);
    weir_arena_free(&document->arena);
    g_mutex_clear(&document->arranging);
}

weir_document *weir_document_ref(weir_document *document) {
    return g_atomic_rc_box_acquire(document);
}

void weir_document_unref(weir_document *document) {
    g_atomic_rc_box_release_full(document, clear_document);
}

static weir_error *load_graph(weir_document *document, int32_t index) {
    const weir_trace_graph *recorded = &document->contents->graphs.at[index];
    weir_document_graph *graph = &document->graphs[index];
    graph->job = recorded->job;
    graph->plan = recorded->plan;
    for (weir_view view = WEIR_VIEW_JOB; view < WEIR_VIEW_COUNT; view++)
        if (view == WEIR_VIEW_JOB || graph->plan)
            WEIR_TRY(weir_picture_create(&document->arena, recorded, view, &graph->pictures[view]));
    if (!weir_graph_was_run(document->contents, index))
        return NULL;
    WEIR_TRY(weir_trace_task_times(document->trace, &document->arena, index, &graph->times));
    WEIR_TRY(weir_replay_open(document->trace, index, &graph->replay));
    return weir_replay_seek(graph->replay, INT64_MAX, INT32_MAX);
}

static weir_error *load(weir_document *document, const char *path) {
    weir_arena *arena = &document->arena;
    WEIR_NEED(document->path = weir_arena_strdup(arena, path));
    WEIR_TRY(weir_inspect(path, NULL, &document->trace));
    document->contents = weir_trace_describe(document->trace);
    weir_diagnosis diagnosis = {0};
    WEIR_TRY(weir_diagnose(document->trace, arena, &diagnosis));
    WEIR_EACH (const weir_finding, finding, diagnosis.findings)
        WEIR_PUSH(arena, document->findings, *finding);
    WEIR_EACH (const weir_finding, warning, diagnosis.warnings)
        WEIR_PUSH(arena, document->findings, *warning);
    WEIR_ALLOC(arena, document->graphs, document->contents->graphs.count);
    for (int32_t i = 0; i < document->contents->graphs.count; i++)
        WEIR_TRY(load_graph(document, i));
    return NULL;
}

static void return_error(GTask *task, weir_error *error) {
    g_task_return_new_error(task, G_IO_ERROR, G_IO_ERROR_FAILED, "%s", weir_error_message(error));
    weir_error_free(error);
}

static void load_in_thread(GTask *task, G_GNUC_UNUSED gpointer source, gpointer path,
                           G_GNUC_UNUSED GCancellable *cancellable) {
    weir_document *document = g_atomic_rc_box_new0(weir_document);
    g_mutex_init(&document->arranging);
    document->readers = g_async_queue_new_full((GDestroyNotify)weir_trace_close);
    weir_error *error = load(document, path);
    if (error) {
        weir_document_unref(document);
        return_error(task, error);
    } else {
        g_task_return_pointer(task, document, (GDestroyNotify)weir_document_unref);
    }
}

void weir_document_load(const char *path, GCancellable *cancellable, GAsyncReadyCallback done,
                        gpointer data) {
    g_autoptr(GTask) task = g_task_new(NULL, cancellable, done, data);
    g_task_set_task_data(task, g_strdup(path), g_free);
    g_task_run_in_thread(task, load_in_thread);
}

weir_document *weir_document_load_finish(GAsyncResult *result, GError **error) {
    return g_task_propagate_pointer(G_TASK(result), error);
}

typedef struct {
    weir_document *document;
    const weir_fold *fold;
    bool *open;
} layout_request;

static void free_request(gpointer data) {
    layout_request *request = data;
    weir_document_unref(request->document);
    g_free(request->open);
    g_free(request);
}

static bool is_cancelled(void *cancellable) {
    return g_cancellable_is_cancelled(cancellable);
}

static void lay_out_in_thread(GTask *task, G_GNUC_UNUSED gpointer source, gpointer data,
                              GCancellable *cancellable) {
    layout_request *request = data;
    weir_arranger *arranger = &request->document->arranger;
    weir_drawing *drawing = NULL;
    g_mutex_lock(&request->document->arranging);
    arranger->is_unwanted = is_cancelled;
    arranger->asker = cancellable;
    weir_error *error = weir_drawing_create(request->fold, request->open, arranger, &drawing);
    g_mutex_unlock(&request->document->arranging);
    if (error)
        return_error(task, error);
    else
        g_task_return_pointer(task, drawing, (GDestroyNotify)weir_drawing_destroy);
}

void weir_document_lay_out(weir_document *document, const weir_picture *picture,
                           GCancellable *cancellable, GAsyncReadyCallback done, gpointer data) {
    layout_request *request = g_new(layout_request, 1);
    *request = (layout_request){
        weir_document_ref(document), &picture->fold,
        g_memdup2(picture->open, (gsize)picture->fold.items.count * sizeof *picture->open)};
    g_autoptr(GTask) task = g_task_new(NULL, cancellable, done, data);
    g_task_set_task_data(task, request, free_request);
    g_task_run_in_thread(task, lay_out_in_thread);
}

weir_drawing *weir_document_lay_out_finish(GAsyncResult *result, GError **error) {
    return g_task_propagate_pointer(G_TASK(result), error);
}
