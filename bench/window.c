// How soon the real window shows a file, and how long its frames take. bench/window-speed runs it.
//
//   window FILE                     measure, on a display
//   window OPS scoped|flat FILE     write a job of that many ops
//
// A frame is the command that causes it and all of GTK's layout and painting, in software, in a
// window of 1600x900. Its time is the main thread's CPU time, which other load does not lengthen.
#include <stdio.h>
#include <sys/resource.h>

#include "core/base/clock.h"
#include "core/proto/files.h"
#include "gui/application.h"
#include "gui/window.h"

enum {
    FRAMES = 60,
    FRAMES_EACH_WAY = 6,
    OTHER_STEPS = 21,
    BLOCKS_A_STAGE = 100,
    // Levels are opened until the picture has this many boxes.
    MANY_BOXES = 300,
};

static weir_error *add(weir_job *job, weir_node_request request, weir_id *value) {
    WEIR_TRY(weir_job_add(job, &request, NULL));
    *value = job->values.count - 1;
    return NULL;
}

// Residual blocks of four ops, on tiny tensors so that a long run is quick.
static weir_error *write_job(int32_t ops, bool scoped, const char *path) {
    weir_job *job = NULL;
    weir_id x = WEIR_NONE, y = WEIR_NONE;
    weir_bytes bytes;
    WEIR_TRY(weir_job_create("chain", "cpu", &job));
    WEIR_TRY(
        add(job, (weir_node_request){"input", .output_metas = &WEIR_META(WEIR_F32, 4, 4)}, &x));
    for (int32_t block = 0; job->nodes.count < ops; block++) {
        weir_label path_of_block =
            weir_label_printf("stage%d/block%d", block / BLOCKS_A_STAGE, block % BLOCKS_A_STAGE);
        weir_node_request request = {.scope = scoped ? path_of_block.chars : ""};
        static const char *const types[] = {"matmul", "softmax", "matmul", "add"};
        for (int32_t i = 0; i < WEIR_LENGTH(types); i++) {
            weir_id inputs[] = {i == 0 ? x : y, x};
            request.type = types[i];
            request.inputs = inputs;
            request.input_count = i == 1 ? 1 : 2;
            WEIR_TRY(add(job, request, &y));
        }
        x = y;
    }
    WEIR_TRY(add(job,
                 (weir_node_request){"output", .inputs = &x, .input_count = 1,
                                     .attrs = WEIR_ATTRS(WEIR_TEXT("name", "y"))},
                 &y));
    WEIR_TRY(weir_graph_encode(&job->arena, job, NULL, WEIR_PROTO_BINARY, &bytes));
    WEIR_TRY(weir_file_write(path, &bytes, 1));
    weir_job_destroy(job);
    return NULL;
}

static double thread_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void raise_flag(gpointer flag) {
    *(bool *)flag = true;
}

static void paint_frame(WeirWindow *window) {
    GdkFrameClock *clock = gtk_widget_get_frame_clock(GTK_WIDGET(window));
    bool painted = false;
    gulong handler =
        g_signal_connect_swapped(clock, "after-paint", G_CALLBACK(raise_flag), &painted);
    gdk_frame_clock_request_phase(clock, GDK_FRAME_CLOCK_PHASE_PAINT);
    while (!painted)
        g_main_context_iteration(NULL, TRUE);
    g_signal_handler_disconnect(clock, handler);
}

// A step may be read on another thread. All that the main thread does until it is on show counts.
static void finish_frame(WeirWindow *window) {
    while (weir_window_state(window)->travelling)
        g_main_context_iteration(NULL, TRUE);
    paint_frame(window);
}

static void settle(WeirWindow *window) {
    while (weir_window_state(window)->loading || weir_window_is_busy(window))
        g_main_context_iteration(NULL, TRUE);
    paint_frame(window);
}

static void act(WeirWindow *window, const char *action) {
    g_action_group_activate_action(G_ACTION_GROUP(window), action, NULL);
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void print_frames(const char *name, double *frames, int count) {
    qsort(frames, (size_t)count, sizeof *frames, ascending);
    printf("  %s %.1f (%.1f)", name, frames[count / 2], frames[count * 95 / 100]);
}

static void time_frames(WeirWindow *window, const char *name, const char *there, const char *back) {
    double frames[FRAMES];
    for (int i = 0; i < FRAMES; i++) {
        double start = thread_ms();
        act(window, i / FRAMES_EACH_WAY % 2 ? back : there);
        finish_frame(window);
        frames[i] = thread_ms() - start;
    }
    print_frames(name, frames, FRAMES);
}

// Between a quarter of the way into one step and the start of another.
static void time_other_steps(WeirWindow *window, weir_replay_position at) {
    double frames[OTHER_STEPS];
    for (int i = 0; i < OTHER_STEPS; i++) {
        double start = thread_ms();
        if (i % 2)
            weir_state_seek(weir_window_state(window), at.step, at.event_count / 4);
        else
            weir_state_seek(weir_window_state(window), at.step > 0 ? at.step - 1 : 1, 0);
        finish_frame(window);
        frames[i] = thread_ms() - start;
    }
    print_frames("another step", frames, OTHER_STEPS);
}

static int32_t box_count(WeirWindow *window) {
    return weir_canvas_drawing(weir_window_canvas(window))->boxes.count - 1;
}

static void time_view(WeirWindow *window, const char *view) {
    WeirState *state = weir_window_state(window);
    act(window, view);
    settle(window);
    for (int32_t before = 0; box_count(window) > before && box_count(window) < MANY_BOXES;) {
        before = box_count(window);
        act(window, "expand");
        settle(window);
    }
    printf("  %-4s %6d boxes, ms a frame, median (95th percentile):", view, box_count(window));
    time_frames(window, "pan", "pan-down", "pan-up");
    time_frames(window, "zoom", "zoom-out", "zoom-in");
    if (weir_state_replay(state)) {
        weir_replay_position at = weir_replay_where(weir_state_replay(state));
        weir_state_seek(state, at.step, at.event_count / 4);
        finish_frame(window);
        time_frames(window, "step", "forward", "forward");
        time_other_steps(window, at);
    }
    act(window, "fit");
    time_frames(window, "from afar", "zoom-in", "zoom-out");
    printf("\n");
}

// A frame is drawn at once from the last stretch that was read, and again when the new one is.
static void time_timeline(WeirWindow *window) {
    int64_t start = weir_now();
    act(window, "timeline");
    settle(window);
    printf("  timeline after %.2f s, ms a frame:",
           (double)(weir_now() - start) / (double)WEIR_SECOND);
    time_frames(window, "zoom", "zoom-in", "zoom-out");
    act(window, "pan-up");
    time_frames(window, "pan", "pan-left", "pan-right");
    WeirState *state = weir_window_state(window);
    if (weir_state_replay(state))
        weir_state_seek(state, weir_state_place(state).step, INT32_MAX);
    settle(window);
    time_frames(window, "step", "back", "back");
    act(window, "deselect");
    start = weir_now();
    act(window, "fit");
    settle(window);
    printf("  whole run after %.2f s", (double)(weir_now() - start) / (double)WEIR_SECOND);
    time_frames(window, "from afar", "zoom-in", "zoom-out");
    printf("\n");
}

static void time_ranks(WeirWindow *window) {
    act(window, "ranks");
    settle(window);
    printf("  ranks, ms a frame:");
    time_frames(window, "pan", "pan-left", "pan-right");
    time_frames(window, "select", "walk-down", "walk-up");
    printf("\n");
}

static int measure(const char *path) {
    int64_t start = weir_now();
    g_set_prgname("weir-gui");
    g_autoptr(AdwApplication) application = weir_application_new();
    if (!g_application_register(G_APPLICATION(application), NULL, NULL))
        return EXIT_FAILURE;
    g_object_set(gtk_settings_get_default(), "gtk-enable-animations", FALSE, NULL);
    WeirWindow *window = weir_window_new(GTK_APPLICATION(application));
    gtk_window_set_default_size(GTK_WINDOW(window), 1600, 900);
    weir_window_open(window, path);
    gtk_window_present(GTK_WINDOW(window));
    settle(window);
    const WeirState *state = weir_window_state(window);
    if (!state->document || (state->graph && !state->graph->plan)) {
        fprintf(stderr, "%s\n", state->failure ? state->failure : "it has no plan");
        return EXIT_FAILURE;
    }
    double seconds = (double)(weir_now() - start) / (double)WEIR_SECOND, cpu = 0;
    struct rusage usage[2];
    for (int i = 0; i < 2; i++) {
        getrusage(i ? RUSAGE_CHILDREN : RUSAGE_SELF, &usage[i]);
        cpu += (double)(usage[i].ru_utime.tv_sec + usage[i].ru_stime.tv_sec) +
               (double)(usage[i].ru_utime.tv_usec + usage[i].ru_stime.tv_usec) / 1e6;
    }
    int64_t firings = 0;
    for (int32_t i = 0; state->graph && i < state->graph->plan->streams.count; i++)
        firings += state->graph->plan->streams.at[i].firings.count *
                   state->document->contents->graphs.at[0].steps_completed;
    printf("%s: %d ops, %" G_GINT64_FORMAT " firings\n"
           "  first picture after %.2f s (%.2f s of CPU, all threads and Graphviz), %ld MiB\n",
           weir_path_name(path), state->graph ? state->graph->job->nodes.count : 0, firings,
           seconds, cpu, usage[0].ru_maxrss / 1024);
    if (state->graph) {
        time_view(window, "job");
        time_view(window, "plan");
    }
    if (state->document->contents->status != WEIR_RUN_NONE)
        time_timeline(window);
    if (state->document->contents->rank_count > 1)
        time_ranks(window);
    gtk_window_destroy(GTK_WINDOW(window));
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    if (argc == 2)
        return measure(argv[1]);
    if (argc != 4) {
        fprintf(stderr, "Usage: %s FILE, or %s OPS scoped|flat FILE\n", argv[0], argv[0]);
        return 2;
    }
    weir_error *error =
        write_job((int32_t)strtol(argv[1], NULL, 10), g_str_equal(argv[2], "scoped"), argv[3]);
    if (error)
        fprintf(stderr, "%s\n", weir_error_message(error));
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
