// Moves the time cursor and says where it is.
#include <inttypes.h>

#include "gui/commands.h"
#include "gui/panes.h"
#include "gui/widgets.h"

typedef struct {
    WeirState *state;
    GtkWidget *play, *reverse, *step, *count, *event, *clock;
    GtkWidget *one_rank, *follow, *run, *pause, *stop;
} transport;

static void show_event(transport *bar, weir_replay_position at) {
    const weir_replay_event *event = weir_state_event(bar->state);
    if (!event) {
        weir_label_show(bar->event, at.event_count ? "Start of the step" : "Nothing has fired");
        weir_label_show(bar->clock, at.event_count
                                        ? "nothing of it has fired yet"
                                        : weir_label_printf("in step %" PRId64, at.step).chars);
        return;
    }
    const weir_plan *plan = bar->state->graph->plan;
    const weir_task *task = &plan->tasks.at[event->task];
    g_autofree char *text = weir_task_title(bar->state->graph, event->task);
    weir_label_show(bar->event, text);
    weir_label rank = weir_label_printf("rank %d · ", task->rank);
    weir_label_show(bar->clock,
                    weir_label_printf("%s%s %s %s", plan->rank_count > 1 ? rank.chars : "",
                                      event->ends ? "ended" : "began",
                                      event->inferred ? "unrecorded, near" : "at",
                                      weir_duration_label(weir_event_time(event)).chars)
                        .chars);
}

// After a hang the recording ends with calls that were queued behind a step that never finished.
static int64_t oldest_unfinished_step(const weir_replay *replay) {
    const weir_machine *machine = weir_replay_machine(replay);
    int64_t step = weir_replay_where(replay).step;
    WEIR_EACH (const weir_stream, stream, machine->plan->streams) {
        if (stream->firings.count == 0)
            continue;
        weir_id last = stream->firings.at[stream->firings.count - 1].task;
        step = MIN(step, machine->ended[last] / machine->plan->tasks.at[last].firings_per_step);
    }
    return step;
}

static void show_cursor(transport *bar, const weir_replay *replay) {
    weir_replay_position at = weir_replay_where(replay);
    int64_t step = oldest_unfinished_step(replay);
    weir_label_show(bar->step, weir_label_printf("Step %" PRId64, step).chars);
    weir_label_show(bar->count,
                    step < at.step ? weir_label_printf("calls queued to %" PRId64, at.step).chars
                    : at.event_count
                        ? weir_label_printf("event %d of %d", at.applied, at.event_count).chars
                        : "no events");
    show_event(bar, at);
}

static void show_controls(transport *bar) {
    const WeirState *state = bar->state;
    gtk_button_set_icon_name(GTK_BUTTON(bar->play), state->player && !state->plays_back
                                                        ? "media-playback-pause-symbolic"
                                                        : "media-playback-start-symbolic");
    gtk_button_set_icon_name(GTK_BUTTON(bar->reverse), state->player && state->plays_back
                                                           ? "media-playback-pause-symbolic"
                                                           : "weir-reverse-symbolic");
    gtk_widget_set_visible(bar->one_rank, state->graph->plan->rank_count > 1);
    gtk_button_set_label(
        GTK_BUTTON(bar->one_rank),
        state->only_rank < 0 ? "All Ranks" : weir_label_printf("Rank %d", state->only_rank).chars);
    weir_button_set_on(bar->one_rank, state->only_rank >= 0);
    gtk_widget_set_visible(bar->follow,
                           !state->live && state->document->contents->status == WEIR_RUN_LIVE);
    weir_button_set_on(bar->follow, state->follows);
    bool running = state->live && state->live_state.phase == WEIR_LIVE_RUNNING;
    gtk_widget_set_visible(bar->run, !running);
    gtk_widget_set_visible(bar->pause, running);
    gtk_widget_set_visible(bar->stop, state->live != NULL);
}

static void on_state_changed(GtkWidget *widget, guint changes) {
    transport *bar = g_object_get_data(G_OBJECT(widget), "weir-transport");
    weir_replay *replay = weir_state_replay(bar->state);
    gtk_widget_set_visible(widget, replay != NULL);
    if (replay && (changes & WEIR_CHANGED_CURSOR))
        show_cursor(bar, replay);
    if (replay && (changes & (WEIR_CHANGED_PLAYING | WEIR_CHANGED_STATUS)))
        show_controls(bar);
}

static GtkWidget *add_switch(GtkWidget *box, const char *label, const char *action) {
    GtkWidget *button = g_object_new(GTK_TYPE_BUTTON, "label", label, "focus-on-click", FALSE,
                                     "valign", GTK_ALIGN_CENTER, NULL);
    weir_command_attach(button, action);
    return weir_append(box, weir_styled(button, "flat switch"));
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
    GtkWidget *box = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 2, "transport");
    transport *bar = g_new0(transport, 1);
    g_object_set_data_full(G_OBJECT(box), "weir-transport", bar, g_free);
    bar->state = state;
    weir_append(box, weir_icon_button_new("media-skip-backward-symbolic", "win.previous-step"));
    weir_append(box, weir_icon_button_new("go-previous-symbolic", "win.back"));
    bar->reverse = weir_append(box, weir_icon_button_new("weir-reverse-symbolic", "win.reverse"));
    bar->play = weir_append(box, weir_icon_button_new("media-playback-start-symbolic", "win.play"));
    gtk_widget_remove_css_class(weir_styled(bar->play, "circular"), "flat");
    weir_append(box, weir_icon_button_new("go-next-symbolic", "win.forward"));
    weir_append(box, weir_icon_button_new("media-skip-forward-symbolic", "win.next-step"));
    add_readout(box, 16, &bar->step, &bar->count);
    weir_styled(bar->step, "heading");
    weir_append(box, weir_scrubber_new(state));
    add_readout(box, 30, &bar->event, &bar->clock);
    bar->one_rank = add_switch(box, "", "win.one-rank");
    bar->follow = add_switch(box, "Follow", "win.follow");
    bar->run = weir_append(box, weir_icon_button_new("weir-continue-symbolic", "win.run"));
    bar->pause =
        weir_append(box, weir_icon_button_new("media-playback-pause-symbolic", "win.pause"));
    bar->stop = weir_append(box, weir_icon_button_new("media-playback-stop-symbolic", "win.stop"));
    weir_follow_state(box, state, G_CALLBACK(on_state_changed));
    return box;
}
