// The list of findings, with the chosen one's evidence, and the bar that states its verdict.
#include <inttypes.h>

#include "gui/panes.h"
#include "gui/widgets.h"

enum {
    MOST_LISTED = 100,
    FEW_WAITS = 4,
    EVIDENCE_LETTERS = 26,
};

static GtkWidget *severity_icon(const weir_finding *finding) {
    GtkWidget *icon = gtk_image_new_from_icon_name(finding->warning ? "dialog-warning-symbolic"
                                                                    : "weir-finding-symbolic");
    return weir_styled(icon, finding->warning ? "warning" : "error");
}

// "Step 3 · x · rank 1", or with none of those the start of its summary.
static GtkWidget *whereabouts_new(const weir_finding *finding) {
    weir_text text = {0};
    if (finding->step >= 0)
        weir_text_printf(&text, "Step %" PRId64, finding->step);
    if (finding->op || finding->tensor)
        weir_text_printf(&text, "%s%s", text.length ? " · " : "",
                         finding->op ? finding->op : finding->tensor);
    if (finding->culprit_ranks.count > 0) {
        weir_text_printf(&text, "%s", text.length ? " · " : "");
        weir_text_ranks(&text, finding->culprit_ranks.at, finding->culprit_ranks.count);
    }
    GtkWidget *label =
        weir_line_new(text.length ? text.chars : finding->summary, "caption dim-label");
    g_object_set(label, "ellipsize", PANGO_ELLIPSIZE_END, "max-width-chars", 24, NULL);
    weir_text_free(&text);
    return label;
}

static GtkWidget *evidence_new(const char *text, const char *classes) {
    GtkWidget *label = weir_sentence_new(text, classes);
    g_object_set(label, "hexpand", TRUE, "max-width-chars", EVIDENCE_LETTERS, NULL);
    return label;
}

static void add_fact(GtkWidget *box, const char *title, const char *text, const char *classes) {
    if (!text)
        return;
    GtkWidget *fact = weir_append(box, weir_box_new(GTK_ORIENTATION_VERTICAL, 1, "fact"));
    if (title)
        weir_append(fact, weir_line_new(title, "caption dim-label"));
    weir_append(fact, evidence_new(text, classes));
}

static void add_waits(GtkWidget *box, const WeirState *state) {
    const weir_picture *plan = state->graph ? state->graph->pictures[WEIR_VIEW_PLAN] : NULL;
    for (int32_t i = 0; i < state->finding->waits.count && i < MOST_LISTED; i++) {
        const weir_wait *wait = &state->finding->waits.at[i];
        GtkWidget *row = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 8, "");
        GtkWidget *number = gtk_label_new(weir_label_printf("%d", i + 1).chars);
        gtk_widget_set_valign(weir_append(row, weir_styled(number, "wait-number")),
                              GTK_ALIGN_START);
        weir_append(row, evidence_new(wait->text, "detail"));
        weir_id task = plan ? weir_wait_within(&plan->diagram, wait).task : WEIR_NONE;
        weir_append(box, task == WEIR_NONE
                             ? weir_styled(row, "fact")
                             : weir_jump_new(
                                   row, "win.go-to",
                                   weir_pick_target(WEIR_VIEW_PLAN, (weir_pick){task, WEIR_NONE})));
    }
}

static void add_evidence(GtkWidget *box, const WeirState *state) {
    const weir_finding *finding = state->finding;
    add_fact(box, "Expected", finding->expected, "detail");
    add_fact(box, "Actual", finding->actual, "detail error");
    // A long chain would push the fix out of sight.
    bool waits_first = finding->waits.count <= FEW_WAITS;
    if (waits_first)
        add_waits(box, state);
    add_fact(box, "Source", finding->source, "detail");
    add_fact(box, "Fix", finding->fix, "detail");
    if (!waits_first)
        add_waits(box, state);
    const char *title = finding->consequences.count > 1 ? "Consequences" : "Consequence";
    for (int32_t i = 0; i < finding->consequences.count && i < MOST_LISTED; i++)
        add_fact(box, i == 0 ? title : NULL, finding->consequences.at[i], "detail");
}

static GtkWidget *card_new(const WeirState *state, int32_t index) {
    const weir_finding *finding = &state->document->findings.at[index];
    GtkWidget *card = weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "card finding");
    GtkWidget *row = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 10, "");
    weir_append(row, severity_icon(finding));
    GtkWidget *words = weir_append(row, weir_box_new(GTK_ORIENTATION_VERTICAL, 1, ""));
    weir_append(words, weir_line_new(finding->kind, "heading"));
    weir_append(words, whereabouts_new(finding));
    weir_append(card, weir_jump_new(row, "win.finding", g_variant_new_int32(index)));
    if (finding == state->finding)
        add_evidence(card, state);
    return card;
}

static GtkWidget *all_clear_new(const weir_trace_contents *contents) {
    GtkWidget *row = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 8, "all-clear");
    weir_append(row, weir_styled(gtk_image_new_from_icon_name("emblem-ok-symbolic"), "success"));
    weir_append(row, weir_paragraph_new(contents->status == WEIR_RUN_NONE ? "None; nothing was run"
                                        : contents->status == WEIR_RUN_LIVE ? "None so far"
                                                                            : "Nothing went wrong",
                                        "dim-label"));
    return row;
}

static void refill_pane(GtkWidget *pane, guint changes, WeirState *state) {
    if (!(changes & (WEIR_CHANGED_FINDING | WEIR_CHANGED_GRAPH)) || !state->document)
        return;
    GtkWidget *list = weir_box_new(GTK_ORIENTATION_VERTICAL, 8, "findings");
    int32_t count = state->document->findings.count;
    for (int32_t i = 0; i < count; i++)
        if (i < MOST_LISTED || &state->document->findings.at[i] == state->finding)
            weir_append(list, card_new(state, i));
    if (count == 0)
        weir_append(list, all_clear_new(state->document->contents));
    if (count > MOST_LISTED)
        weir_append(list,
                    weir_line_new(weir_label_printf("%d in all; N goes to the next", count).chars,
                                  "dim-label"));
    gtk_scrolled_window_set_policy(GTK_SCROLLED_WINDOW(pane), GTK_POLICY_NEVER,
                                   count ? GTK_POLICY_AUTOMATIC : GTK_POLICY_NEVER);
    gtk_scrolled_window_set_child(GTK_SCROLLED_WINDOW(pane), list);
    g_object_set(gtk_widget_get_parent(list), "vscroll-policy", GTK_SCROLL_NATURAL, NULL);
}

static GtkSizeRequestMode height_for_width(G_GNUC_UNUSED GtkWidget *holder) {
    return GTK_SIZE_REQUEST_HEIGHT_FOR_WIDTH;
}

// A scrolled window asks for the height that its text would have at another width than its own.
static void measure_pane(GtkWidget *holder, GtkOrientation orientation, int width, int *least,
                         int *natural, G_GNUC_UNUSED int *least_baseline,
                         G_GNUC_UNUSED int *natural_baseline) {
    GtkWidget *pane = gtk_widget_get_first_child(holder);
    GtkWidget *viewport = gtk_scrolled_window_get_child(GTK_SCROLLED_WINDOW(pane));
    gtk_widget_measure(pane, orientation, -1, least, natural, NULL, NULL);
    if (orientation == GTK_ORIENTATION_VERTICAL && viewport) {
        gtk_widget_measure(viewport, orientation, width, NULL, natural, NULL, NULL);
        *natural = MAX(*natural, *least);
    }
}

static void allocate_pane(GtkWidget *holder, int width, int height, int baseline) {
    gtk_widget_allocate(gtk_widget_get_first_child(holder), width, height, baseline, NULL);
}

GtkWidget *weir_findings_pane_new(WeirState *state) {
    GtkWidget *pane =
        g_object_new(GTK_TYPE_SCROLLED_WINDOW, "hscrollbar-policy", GTK_POLICY_NEVER, NULL);
    weir_follow_state(pane, state, G_CALLBACK(refill_pane));
    return g_object_new(ADW_TYPE_BIN, "child", weir_styled(pane, "shaded"), "layout-manager",
                        gtk_custom_layout_new(height_for_width, measure_pane, allocate_pane), NULL);
}

static GtkWidget *verdict_new(GtkWidget *icon, const char *text, const char *classes) {
    GtkWidget *row = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 12, classes);
    weir_append(row, icon);
    g_object_set(weir_append(row, weir_selectable(weir_sentence_new(text, ""))), "hexpand", TRUE,
                 "valign", GTK_ALIGN_CENTER, "lines", 5, "ellipsize", PANGO_ELLIPSIZE_END, NULL);
    return row;
}

static GtkWidget *finding_verdict_new(const WeirState *state) {
    GtkWidget *row = verdict_new(severity_icon(state->finding), state->finding->summary,
                                 state->finding->warning ? "verdict doubt" : "verdict");
    GtkWidget *show =
        g_object_new(GTK_TYPE_BUTTON, "label", "Show", "valign", GTK_ALIGN_CENTER, "focus-on-click",
                     FALSE, "tooltip-text", "Go to the Moment and the Place of This Finding", NULL);
    gtk_actionable_set_action_target(GTK_ACTIONABLE(show), "i",
                                     (int)(state->finding - state->document->findings.at));
    gtk_actionable_set_action_name(GTK_ACTIONABLE(weir_append(row, show)), "win.finding");
    return row;
}

static GtkWidget *icon_new(const char *name, const char *classes) {
    return weir_styled(gtk_image_new_from_icon_name(name), classes);
}

static GtkWidget *live_verdict_new(const WeirState *state) {
    const weir_live_state *live = &state->live_state;
    const weir_plan *plan = state->graph->plan;
    if (live->phase == WEIR_LIVE_ENDED && !live->succeeded) {
        g_autofree char *text =
            g_strdup_printf("The run failed: %s", live->report ? live->report : "");
        return verdict_new(icon_new("weir-finding-symbolic", "error"), text, "verdict");
    }
    weir_label text =
        weir_label_printf(live->phase == WEIR_LIVE_ENDED ? "The run has finished." : "Running…");
    bool after = live->stop.breakpoint != WEIR_NONE && live->stop.task != live->task;
    weir_id task = after ? live->stop.task : live->task;
    if (live->phase == WEIR_LIVE_PAUSED && task >= 0 && task < plan->tasks.count)
        text = weir_label_printf(
            "Paused %s%s `%.100s`%s, in step %" PRId64 ".",
            live->stop.breakpoint == WEIR_NONE ? "" : "at a breakpoint ",
            after ? "after" : "before", plan->tasks.at[task].name,
            plan->rank_count > 1 ? weir_label_printf(" on rank %d", plan->tasks.at[task].rank).chars
                                 : "",
            after ? live->stop.step : live->step);
    return verdict_new(icon_new(live->phase == WEIR_LIVE_PAUSED    ? "media-playback-pause-symbolic"
                                : live->phase == WEIR_LIVE_RUNNING ? "media-playback-start-symbolic"
                                                                   : "emblem-ok-symbolic",
                                "accent"),
                       text.chars, "verdict news");
}

// What the check says of a plan that has not been run.
static GtkWidget *check_verdict_new(const WeirState *state) {
    const weir_document *document = state->document;
    const weir_plan *plan = state->graph->plan;
    if (document->no_plan) {
        g_autofree char *text = g_strdup_printf("There is no plan: %s.", document->no_plan);
        return verdict_new(icon_new("dialog-warning-symbolic", "warning"), text, "verdict doubt");
    }
    if (!plan || weir_document_fault(document))
        return NULL;
    return verdict_new(
        icon_new("emblem-ok-symbolic", "success"),
        weir_label_printf("The check finds no deadlock in this plan of %d task%s on %d rank%s.",
                          plan->tasks.count, weir_plural(plan->tasks.count), plan->rank_count,
                          weir_plural(plan->rank_count))
            .chars,
        "verdict good");
}

static void refill_bar(GtkWidget *bar, guint changes, WeirState *state) {
    if (!(changes & (WEIR_CHANGED_FINDING | WEIR_CHANGED_STATUS)))
        return;
    GtkWidget *row = NULL;
    if (state->finding)
        row = finding_verdict_new(state);
    else if (state->live && weir_state_replay(state))
        row = live_verdict_new(state);
    else if (weir_state_can_shape(state))
        row = check_verdict_new(state);
    adw_bin_set_child(ADW_BIN(bar), row);
    gtk_widget_set_visible(bar, row != NULL);
}

GtkWidget *weir_verdict_bar_new(WeirState *state) {
    GtkWidget *bar = g_object_new(ADW_TYPE_BIN, "visible", FALSE, NULL);
    weir_follow_state(bar, state, G_CALLBACK(refill_bar));
    return bar;
}
