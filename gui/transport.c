// Moves the time cursor and says where it is.
#include <inttypes.h>

#include "gui/panes.h"
#include "gui/widgets.h"

enum {
    MOST_STEP_TICKS = 40,
    MOST_FINDING_TICKS = 100,
};

typedef struct {
    WeirState *state;
    GtkWidget *controls, *hint;
    GtkWidget *play, *step, *count, *event, *clock;
    GtkScale *scrubber; // its value is the step, plus the share of it that has happened
} transport;

static gboolean on_scrubbed(transport *bar, G_GNUC_UNUSED GtkScrollType how, double value) {
    weir_replay *replay = weir_state_replay(bar->state);
    if (!replay)
        return TRUE;
    double step = weir_clamp(floor(value), 0, (double)(weir_replay_steps(replay) - 1));
    // How many events a step has is known only once the cursor is in it.
    if ((int64_t)step != weir_replay_where(replay).step)
        weir_state_seek(bar->state, (int64_t)step, 0);
    double applied = weir_clamp(value - step, 0, 1) * weir_replay_where(replay).event_count;
    weir_state_seek(bar->state, (int64_t)step, (int32_t)lround(applied));
    return TRUE;
}

static void mark_scrubber(transport *bar, int64_t steps) {
    const WeirState *state = bar->state;
    gtk_scale_clear_marks(bar->scrubber);
    gtk_range_set_range(GTK_RANGE(bar->scrubber), 0, (double)steps);
    gtk_range_set_increments(GTK_RANGE(bar->scrubber), 0.1, 1);
    for (int64_t step = 0; step <= steps; step += 1 + steps / MOST_STEP_TICKS)
        gtk_scale_add_mark(bar->scrubber, (double)step, GTK_POS_BOTTOM, NULL);
    // Those above the line are findings: style.css gives them a shape and a colour of their own.
    for (int32_t i = 0; i < state->document->findings.count && i < MOST_FINDING_TICKS; i++) {
        const weir_finding *finding = &state->document->findings.at[i];
        if (weir_finding_graph(state->document->contents, finding) == state->graph_index)
            gtk_scale_add_mark(bar->scrubber,
                               (double)MIN(weir_finding_moment(finding), steps - 1) + 1,
                               GTK_POS_TOP, NULL);
    }
}

static void show_event(transport *bar, weir_replay_position at) {
    const weir_replay_event *event = weir_state_event(bar->state);
    if (!event) {
        weir_label_show(bar->event, at.event_count ? "Start of the step" : "Nothing has fired");
        weir_label_show(bar->clock,
                        at.event_count ? "nothing of it has fired yet" : "in this step");
        return;
    }
    const weir_plan *plan = bar->state->graph->plan;
    const weir_task *task = &plan->tasks.at[event->task];
    g_autofree char *text = weir_task_title(bar->state->graph, event->task);
    weir_label_show(bar->event, text);
    weir_label rank = weir_label_printf("rank %d · ", task->rank);
    weir_label_show(
        bar->clock,
        weir_label_printf("%s%s %s %s", plan->rank_count > 1 ? rank.chars : "",
                          event->ends ? "ended" : "began",
                          event->inferred ? "unrecorded, near" : "at",
                          weir_duration_label(event->ends ? event->end_ns : event->start_ns).chars)
            .chars);
}

static void show_cursor(transport *bar, weir_replay_position at) {
    weir_label_show(bar->step, weir_label_printf("Step %" PRId64, at.step).chars);
    weir_label_show(bar->count,
                    at.event_count
                        ? weir_label_printf("event %d of %d", at.applied, at.event_count).chars
                        : "no events");
    gtk_range_set_value(GTK_RANGE(bar->scrubber),
                        (double)at.step +
                            (at.event_count ? (double)at.applied / at.event_count : 1));
    show_event(bar, at);
}

static void on_state_changed(GtkWidget *widget, guint changes) {
    transport *bar = g_object_get_data(G_OBJECT(widget), "weir-transport");
    weir_replay *replay = weir_state_replay(bar->state);
    gtk_widget_set_visible(bar->controls, replay != NULL);
    gtk_widget_set_visible(bar->hint, replay == NULL);
    if (!replay)
        return;
    if (changes & WEIR_CHANGED_GRAPH)
        mark_scrubber(bar, weir_replay_steps(replay));
    if (changes & WEIR_CHANGED_CURSOR)
        show_cursor(bar, weir_replay_where(replay));
    if (changes & WEIR_CHANGED_PLAYING)
        gtk_button_set_icon_name(GTK_BUTTON(bar->play), bar->state->player
                                                            ? "media-playback-pause-symbolic"
                                                            : "media-playback-start-symbolic");
}

// Two lines of a fixed width, so that the scrubber stays still as they change.
static void add_readout(GtkWidget *box, int width, GtkWidget **upper, GtkWidget **lower) {
    GtkWidget *readout = weir_append(box, weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "readout"));
    gtk_widget_set_valign(readout, GTK_ALIGN_CENTER);
    *upper = weir_append(readout, weir_line_new("", "numeric"));
    *lower = weir_append(readout, weir_line_new("", "caption dim-label numeric"));
    g_object_set(*upper, "width-chars", MIN(width, 14), "max-width-chars", 1, NULL);
    g_object_set(*lower, "max-width-chars", 1, NULL);
    gtk_widget_set_size_request(readout, width * 8, -1);
}

GtkWidget *weir_transport_bar_new(WeirState *state) {
    GtkWidget *widget = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 0, "transport");
    transport *bar = g_new0(transport, 1);
    g_object_set_data_full(G_OBJECT(widget), "weir-transport", bar, g_free);
    bar->state = state;
    bar->hint =
        weir_append(widget, weir_line_new("Nothing was run. To step through a run, record it "
                                          "with weir run --trace and open the trace.",
                                          "dim-label detail"));
    GtkWidget *box = weir_append(widget, weir_box_new(GTK_ORIENTATION_HORIZONTAL, 2, ""));
    bar->controls = box;
    weir_append(box, weir_icon_button_new("media-skip-backward-symbolic", "win.previous-step"));
    weir_append(box, weir_icon_button_new("go-previous-symbolic", "win.back"));
    bar->play = weir_append(box, weir_icon_button_new("media-playback-start-symbolic", "win.play"));
    gtk_widget_remove_css_class(weir_styled(bar->play, "circular"), "flat");
    weir_append(box, weir_icon_button_new("go-next-symbolic", "win.forward"));
    weir_append(box, weir_icon_button_new("media-skip-forward-symbolic", "win.next-step"));
    add_readout(box, 15, &bar->step, &bar->count);
    weir_styled(bar->step, "heading");
    bar->scrubber = g_object_new(GTK_TYPE_SCALE, "hexpand", TRUE, "valign", GTK_ALIGN_CENTER,
                                 "focus-on-click", FALSE, "round-digits", -1, NULL);
    gtk_accessible_update_property(GTK_ACCESSIBLE(bar->scrubber), GTK_ACCESSIBLE_PROPERTY_LABEL,
                                   "Position in the run", -1);
    g_signal_connect_swapped(bar->scrubber, "change-value", G_CALLBACK(on_scrubbed), bar);
    weir_append(box, GTK_WIDGET(bar->scrubber));
    add_readout(box, 36, &bar->event, &bar->clock);
    weir_follow_state(widget, state, G_CALLBACK(on_state_changed));
    return widget;
}
