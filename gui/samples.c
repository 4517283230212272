#include "gui/samples.h"

#include <glib/gstdio.h>

const weir_sample weir_samples[] = {
    {"pipeline_deadlock", "A Deadlock at Step 128", "Two ranks, each stuck on a full queue", "meta",
     "--queue-everywhere --no-check"},
    {"header_mismatch", "An Input of the Wrong Shape", "Three good steps, and then one refused",
     "values", ""},
    {"faults/non_finite_origin", "A NaN That Spreads", "One rank divides by zero at step 3",
     "values", ""},
    {"pipeline_classifier", "A Pipeline That Trains",
     "Two stages and four micro-batches, with values", "values", "--steps 40"},
    {"gpt", "A GPT on Eight Ranks", "Data, tensor and pipeline parallel at once", "stats",
     "--layout 2x2x2 --micro-batches 4 --steps 3"},
    {"resnet50", "ResNet-50 Training", "Forward, backward and update, on small images", "stats",
     "--batch 2 --size 64 --steps 3"},
    {0},
};

// In a build tree, or in an installation.
char *weir_sample_program(const weir_sample *sample) {
    static const char *const places[] = {"../samples", "../libexec/weir/samples", NULL};
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *beside = self ? g_path_get_dirname(self) : NULL;
    for (const char *const *place = places; beside && *place; place++) {
        g_autofree char *path = g_build_filename(beside, *place, sample->program, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
            return g_steal_pointer(&path);
    }
    return NULL;
}

// The sample's own folder, emptied of its last trace and that one's side files.
static char *fresh_trace_path(const weir_sample *sample) {
    g_autofree char *name = g_path_get_basename(sample->program);
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "weir", name, NULL);
    g_mkdir_with_parents(folder, 0700);
    g_autoptr(GDir) old = g_dir_open(folder, 0, NULL);
    for (const char *file; old && (file = g_dir_read_name(old));) {
        g_autofree char *path = g_build_filename(folder, file, NULL);
        g_unlink(path);
    }
    return g_strdup_printf("%s/%s.weir", folder, name);
}

static GSubprocess *launch(const weir_sample *sample, const char *trace, GError **error) {
    g_autofree char *program = weir_sample_program(sample);
    g_auto(GStrv) flags = g_strsplit(sample->flags, " ", -1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, program ? program : sample->program, "--trace", trace, NULL);
    g_strv_builder_addv(builder, (const char **)flags);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(
        G_SUBPROCESS_FLAGS_STDOUT_SILENCE | G_SUBPROCESS_FLAGS_STDERR_PIPE);
    g_subprocess_launcher_setenv(launcher, "WEIR_RECORD", sample->record, TRUE);
    return g_subprocess_launcher_spawnv(launcher, (const char *const *)arguments, error);
}

// A sample of a fault fails on purpose, so what counts is whether there is a trace.
static void record(GTask *task, G_GNUC_UNUSED gpointer source, gpointer sample,
                   GCancellable *cancellable) {
    g_autofree char *trace = fresh_trace_path(sample);
    GError *error = NULL;
    g_autoptr(GSubprocess) child = launch(sample, trace, &error);
    g_autoptr(GBytes) said = NULL;
    if (child && !g_subprocess_communicate(child, NULL, cancellable, NULL, &said, &error))
        g_subprocess_force_exit(child);
    if (error)
        g_task_return_error(task, error);
    else if (g_file_test(trace, G_FILE_TEST_EXISTS))
        g_task_return_pointer(task, g_steal_pointer(&trace), g_free);
    else
        g_task_return_new_error(task, G_IO_ERROR, G_IO_ERROR_FAILED,
                                "the sample left no trace: %.*s", (int)g_bytes_get_size(said),
                                (const char *)g_bytes_get_data(said, NULL));
}

void weir_sample_record(const weir_sample *sample, GCancellable *cancellable,
                        GAsyncReadyCallback done, gpointer data) {
    g_autoptr(GTask) task = g_task_new(NULL, cancellable, done, data);
    g_task_set_task_data(task, (gpointer)sample, NULL);
    g_task_run_in_thread(task, record);
}

char *weir_sample_record_finish(GAsyncResult *result, GError **error) {
    return g_task_propagate_pointer(G_TASK(result), error);
}
