#include "gui/document.h"

#include "store/tensors.h"

static void clear_document(gpointer data) {
    weir_document *document = data;
    weir_rerun_close(document->rerun);
    g_clear_pointer(&document->rerun_trace, weir_trace_close);
    weir_recording_close(&document->shown);
    weir_recording_close(&document->spare);
    g_async_queue_unref(document->readers);
    g_array_unref(document->arenas);
    weir_arranger_free(&document->arranger);
    weir_arena_free(&document->arena);
    g_mutex_clear(&document->arranging);
    g_mutex_clear(&document->rerunning);
}

static weir_document *document_new(void) {
    weir_document *document = g_atomic_rc_box_new0(weir_document);
    g_mutex_init(&document->arranging);
    g_mutex_init(&document->rerunning);
    document->readers = g_async_queue_new_full(weir_reader_close);
    document->arenas = g_array_new(FALSE, FALSE, sizeof(weir_arena));
    g_array_set_clear_func(document->arenas, (GDestroyNotify)weir_arena_free);
    return document;
}

weir_document *weir_document_ref(weir_document *document) {
    return g_atomic_rc_box_acquire(document);
}

void weir_document_unref(weir_document *document) {
    g_atomic_rc_box_release_full(document, clear_document);
}

const weir_finding *weir_document_fault(const weir_document *document) {
    return document->findings.count > 0 && !document->findings.at[0].warning ? document->findings.at
                                                                             : NULL;
}

void weir_document_adopt(weir_document *document, weir_arena *arena) {
    g_array_append_val(document->arenas, *arena);
    *arena = (weir_arena){0};
}

static void show_recording(weir_document *document) {
    document->trace = document->shown.trace;
    document->contents = weir_trace_describe(document->trace);
    document->findings = document->shown.findings;
    document->has_stats = weir_trace_has_stats(document->trace);
    document->has_values = weir_trace_has_values(document->trace);
    for (int32_t i = 0; i < document->shown.runs.count; i++) {
        document->graphs[i].replay = document->shown.runs.at[i].replay;
        document->graphs[i].times = document->shown.runs.at[i].times;
    }
}

weir_error *weir_document_catch_up(weir_document *document, bool *changed) {
    weir_recording *spare = &document->spare;
    *changed = true;
    WEIR_TRY(spare->trace ? weir_trace_refresh(spare->trace, changed)
                          : weir_trace_open(document->path, &spare->trace));
    return *changed ? weir_recording_read(spare) : NULL;
}

bool weir_graph_matches(const weir_document_graph *graph, const weir_trace_graph *read) {
    return graph->job->nodes.count == read->job->nodes.count &&
           graph->job->values.count == read->job->values.count && !graph->plan == !read->plan &&
           (!read->plan || (graph->plan->tasks.count == read->plan->tasks.count &&
                            graph->plan->registers.count == read->plan->registers.count &&
                            graph->plan->streams.count == read->plan->streams.count &&
                            graph->plan->rank_count == read->plan->rank_count));
}

bool weir_document_matches(const weir_document *document, const weir_trace *trace) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    for (int32_t i = 0; i < document->graph_count; i++)
        if (i >= contents->graphs.count ||
            !weir_graph_matches(&document->graphs[i], &contents->graphs.at[i]))
            return false;
    return true;
}

bool weir_document_turn_over(weir_document *document) {
    weir_recording newer = document->spare;
    if (newer.runs.count != document->graph_count || !weir_document_matches(document, newer.trace))
        return false;
    document->spare = document->shown;
    document->shown = newer;
    g_atomic_int_inc(&document->generation);
    show_recording(document);
    return true;
}

typedef struct {
    weir_document *document; // with its path and its shaping, unless memory ran out
    weir_error *error;
    const char **progress;
} load_request;

static void free_load_request(gpointer data) {
    load_request *request = data;
    if (request->progress)
        g_atomic_rc_box_release(request->progress);
    g_clear_pointer(&request->document, weir_document_unref);
    weir_error_free(request->error);
    g_free(request);
}

static weir_error *take_choices(weir_document *document, const char *path,
                                const weir_shaping *shaping) {
    WEIR_NEED(document->path = weir_arena_strdup(&document->arena, path));
    if (!shaping)
        return NULL;
    document->shaping = *shaping;
    document->shaping.slots = (weir_slot_overrides){0};
    document->shaping.shapes = (weir_arrays){0};
    WEIR_EACH (const weir_array, shape, shaping->shapes) {
        weir_array copy = {weir_arena_strdup(&document->arena, shape->name), shape->meta};
        WEIR_NEED(copy.name);
        WEIR_PUSH(&document->arena, document->shaping.shapes, copy);
    }
    return NULL;
}

static weir_error *go_on(const load_request *request, GCancellable *cancellable, const char *to) {
    if (request->progress)
        g_atomic_pointer_set(request->progress, to);
    return g_cancellable_is_cancelled(cancellable) ? weir_fail(WEIR_CANCELLED, "cancelled") : NULL;
}

static weir_error *keep_note(weir_document *document, const char *key, const char **out) {
    const char *note = weir_trace_note(document->trace, key);
    if (note)
        WEIR_NEED(*out = weir_arena_strdup(&document->arena, note));
    return NULL;
}

// So that the main loop has nothing to read or to work out when it opens on the first finding.
static weir_error *take_first_moment(weir_document *document, int32_t index) {
    const weir_document_graph *graph = &document->graphs[index];
    const weir_finding *finding = weir_document_fault(document);
    if (finding && weir_finding_graph(document->contents, finding) == index)
        WEIR_TRY(weir_replay_seek(graph->replay, weir_finding_moment(finding), INT32_MAX));
    for (weir_view view = WEIR_VIEW_JOB; view < WEIR_VIEW_COUNT; view++)
        weir_overlay_show_state(&graph->pictures[view]->overlay, weir_replay_machine(graph->replay),
                                weir_replay_where(graph->replay).step);
    return NULL;
}

static weir_error *load(weir_document *document, const load_request *request,
                        GCancellable *cancellable) {
    weir_arena *arena = &document->arena;
    WEIR_TRY(go_on(request, cancellable, "Reading and compiling"));
    WEIR_TRY(weir_document_inspect(document, cancellable, &document->shown.trace));
    WEIR_TRY(go_on(request, cancellable, "Looking for what went wrong"));
    WEIR_TRY(weir_recording_read(&document->shown));
    document->graph_count = document->shown.runs.count;
    WEIR_ALLOC(arena, document->graphs, document->graph_count);
    show_recording(document);
    WEIR_TRY(keep_note(document, "no_plan", &document->no_plan));
    WEIR_TRY(keep_note(document, "format", &document->format));
    for (int32_t i = 0; i < document->graph_count; i++) {
        const weir_trace_graph *recorded = &document->contents->graphs.at[i];
        weir_document_graph *graph = &document->graphs[i];
        graph->job = recorded->job;
        graph->plan = recorded->plan;
        WEIR_TRY(go_on(request, cancellable, "Folding the graphs"));
        for (weir_view view = WEIR_VIEW_JOB; view < WEIR_VIEW_COUNT; view++)
            if (view == WEIR_VIEW_JOB || graph->plan)
                WEIR_TRY(weir_picture_create(arena, recorded, view, &graph->pictures[view]));
        if (graph->replay)
            WEIR_TRY(take_first_moment(document, i));
    }
    return NULL;
}

static void return_error(GTask *task, weir_error *error) {
    g_task_return_new_error(task, G_IO_ERROR, G_IO_ERROR_FAILED, "%s", weir_error_message(error));
    weir_error_free(error);
}

static void load_in_thread(GTask *task, G_GNUC_UNUSED gpointer source, gpointer data,
                           GCancellable *cancellable) {
    load_request *request = data;
    weir_document *document = g_steal_pointer(&request->document);
    weir_error *error =
        request->error ? g_steal_pointer(&request->error) : load(document, request, cancellable);
    if (error) {
        weir_document_unref(document);
        return_error(task, error);
    } else {
        g_task_return_pointer(task, document, (GDestroyNotify)weir_document_unref);
    }
}

void weir_document_load_shaped(const char *path, const weir_shaping *shaping, const char **progress,
                               GCancellable *cancellable, GAsyncReadyCallback done, gpointer data) {
    load_request *request = g_new(load_request, 1);
    weir_document *document = document_new();
    *request = (load_request){document, take_choices(document, path, shaping),
                              progress ? g_atomic_rc_box_acquire(progress) : NULL};
    g_autoptr(GTask) task = g_task_new(NULL, cancellable, done, data);
    g_task_set_task_data(task, request, free_load_request);
    g_task_run_in_thread(task, load_in_thread);
}

void weir_document_load(const char *path, GCancellable *cancellable, GAsyncReadyCallback done,
                        gpointer data) {
    weir_document_load_shaped(path, NULL, NULL, cancellable, done, data);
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
