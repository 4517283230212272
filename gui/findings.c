// The list of findings, with the chosen one's evidence, and the bar that states its verdict.
#include <inttypes.h>

#include "gui/panes.h"
#include "gui/widgets.h"

enum {
    MOST_LISTED = 100,
    TALLEST_PANE = 440,
};

static GtkWidget *severity_icon(const weir_finding *finding) {
    GtkWidget *icon = gtk_image_new_from_icon_name(finding->warning ? "dialog-warning-symbolic"
                                                                    : "weir-finding-symbolic");
    return weir_styled(icon, finding->warning ? "warning" : "error");
}

// "Step 3 · x · rank 1"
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
    GtkWidget *label = weir_line_new(text.chars, "caption dim-label");
    gtk_widget_set_visible(label, text.length > 0);
    weir_text_free(&text);
    return label;
}

// The pane asks for the height that its text has at its natural width, so that must be the pane's.
static GtkWidget *evidence_new(const char *text, const char *classes) {
    GtkWidget *label = weir_sentence_new(text, classes);
    g_object_set(label, "hexpand", TRUE, "max-width-chars", 26, NULL);
    return label;
}

static void add_fact(GtkWidget *box, const char *title, const char *text, const char *classes) {
    if (!text)
        return;
    GtkWidget *fact = weir_append(box, weir_box_new(GTK_ORIENTATION_VERTICAL, 1, "fact"));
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
                             : weir_link_new(row, WEIR_VIEW_PLAN, (weir_pick){task, WEIR_NONE}));
    }
}

static void add_evidence(GtkWidget *box, const WeirState *state) {
    const weir_finding *finding = state->finding;
    add_fact(box, "Expected", finding->expected, "detail");
    add_fact(box, "Actual", finding->actual, "detail error");
    add_waits(box, state);
    add_fact(box, "Source", finding->source, "detail");
    add_fact(box, "Fix", finding->fix, "detail");
    for (int32_t i = 0; i < finding->consequences.count && i < MOST_LISTED; i++)
        add_fact(box, "Consequence", finding->consequences.at[i], "detail");
}

static GtkWidget *card_new(const WeirState *state, int32_t index) {
    const weir_finding *finding = &state->document->findings.at[index];
    GtkWidget *card = weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "card finding");
    GtkWidget *row = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 10, "");
    weir_append(row, severity_icon(finding));
    GtkWidget *words = weir_append(row, weir_box_new(GTK_ORIENTATION_VERTICAL, 1, ""));
    weir_append(words, weir_line_new(finding->kind, "heading"));
    weir_append(words, whereabouts_new(finding));
    GtkWidget *button = g_object_new(GTK_TYPE_BUTTON, "child", row, "focus-on-click", FALSE, NULL);
    gtk_actionable_set_action_target(GTK_ACTIONABLE(button), "i", index);
    gtk_actionable_set_action_name(GTK_ACTIONABLE(button), "win.finding");
    weir_append(card, weir_styled(button, "flat jump"));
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

GtkWidget *weir_findings_pane_new(WeirState *state) {
    GtkWidget *pane =
        g_object_new(GTK_TYPE_SCROLLED_WINDOW, "hscrollbar-policy", GTK_POLICY_NEVER,
                     "propagate-natural-height", TRUE, "max-content-height", TALLEST_PANE, NULL);
    weir_follow_state(pane, state, G_CALLBACK(refill_pane));
    return pane;
}

static void refill_bar(GtkWidget *bar, guint changes, WeirState *state) {
    if (!(changes & WEIR_CHANGED_FINDING))
        return;
    gtk_widget_set_visible(bar, state->finding != NULL);
    if (!state->finding)
        return;
    GtkWidget *row = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 12,
                                  state->finding->warning ? "verdict doubt" : "verdict");
    weir_append(row, severity_icon(state->finding));
    GtkWidget *sentence = weir_append(row, weir_sentence_new(state->finding->summary, ""));
    g_object_set(sentence, "hexpand", TRUE, "valign", GTK_ALIGN_CENTER, "selectable", TRUE,
                 "focusable", FALSE, "lines", 5, "ellipsize", PANGO_ELLIPSIZE_END, NULL);
    GtkWidget *show =
        g_object_new(GTK_TYPE_BUTTON, "label", "Show", "valign", GTK_ALIGN_CENTER, "focus-on-click",
                     FALSE, "tooltip-text", "Go to the Moment and the Place of This Finding", NULL);
    gtk_actionable_set_action_target(GTK_ACTIONABLE(show), "i",
                                     (int)(state->finding - state->document->findings.at));
    gtk_actionable_set_action_name(GTK_ACTIONABLE(weir_append(row, show)), "win.finding");
    adw_bin_set_child(ADW_BIN(bar), row);
}

GtkWidget *weir_verdict_bar_new(WeirState *state) {
    GtkWidget *bar = g_object_new(ADW_TYPE_BIN, "visible", FALSE, NULL);
    weir_follow_state(bar, state, G_CALLBACK(refill_bar));
    return bar;
}
