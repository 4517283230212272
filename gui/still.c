#include "gui/still.h"

#include "core/base/file.h"

typedef struct {
    void *reference;
    GDestroyNotify release;
} holding;

static void let_go(gpointer data) {
    const holding *held = data;
    held->release(held->reference);
}

void weir_still_hold(weir_still *still, void *reference, GDestroyNotify release) {
    g_array_append_vals(still->held, &(holding){reference, release}, 1);
}

void weir_still_hold_drawing(weir_still *still, weir_drawing *drawing) {
    weir_still_hold(still, weir_drawing_share(drawing), (GDestroyNotify)weir_drawing_destroy);
}

weir_error *weir_still_copy(weir_still *still, const void *subject, size_t size) {
    WEIR_NEED(still->subject = weir_arena_copy(&still->arena, subject, 1, size));
    return NULL;
}

static void free_still(gpointer data) {
    weir_still *still = data;
    g_array_unref(still->held);
    weir_arena_free(&still->arena);
    g_free(still);
}

static weir_error *prepare(const WeirState *state, const char *path, weir_still *still) {
    weir_findings copies = {0};
    WEIR_NEED(still->path = weir_arena_strdup(&still->arena, path));
    if (state->finding)
        WEIR_TRY(weir_findings_add(&still->arena, &copies, state->finding));
    still->style = (weir_figure){weir_path_name(state->document->path), copies.at,
                                 weir_palette_of(weir_is_dark())};
    return NULL;
}

static weir_error *write_file(weir_trace *trace, G_GNUC_UNUSED weir_arena *arena, void *question,
                              GCancellable *cancellable) {
    weir_still *still = *(weir_still **)question;
    weir_text bytes = {0};
    still->trace = trace;
    weir_error *error = still->render(still, &bytes);
    if (!error && g_cancellable_is_cancelled(cancellable))
        error = weir_fail(WEIR_CANCELLED, "cancelled");
    return weir_write_and_free(error, &bytes, still->path);
}

static void end_writing(WeirState *state) {
    g_signal_emit_by_name(state, "activity");
    g_object_unref(state);
    g_application_release(g_application_get_default());
}

static void on_written(void *asker, void *question, G_GNUC_UNUSED weir_arena *arena,
                       const weir_error *error) {
    if (error)
        weir_state_remark(asker, "%s", weir_error_message(error));
    else
        weir_state_remark(asker, "wrote %s", weir_path_name((*(weir_still **)question)->path));
    end_writing(asker);
}

void weir_state_write(WeirState *state, weir_error *(*take)(GtkWidget *from, weir_still *still),
                      GtkWidget *from, const char *path) {
    if (state->writing) {
        weir_state_remark(state, "another file is still being written");
        return;
    }
    weir_still *still = g_new0(weir_still, 1);
    still->held = g_array_new(FALSE, FALSE, sizeof(holding));
    g_array_set_clear_func(still->held, let_go);
    if (!weir_state_report(state, prepare(state, path, still)) ||
        !weir_state_report(state, take(from, still))) {
        free_still(still);
        return;
    }
    g_application_hold(g_application_get_default());
    (still->needs_trace ? weir_document_query : weir_document_work)(
        state->document, write_file, &still, sizeof(weir_still *), on_written, g_object_ref(state),
        &state->writing);
    g_object_set_data_full(G_OBJECT(state->writing), "weir-still", still, free_still);
    g_signal_emit_by_name(state, "activity");
}

void weir_state_stop_writing(WeirState *state) {
    if (!state->writing)
        return;
    weir_cancel(&state->writing);
    end_writing(state);
}
