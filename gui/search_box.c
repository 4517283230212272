// One box for finding things by name and filter, for commands (">"), for SQL (":") and for steps.
#include "gui/search_box.h"

#include "gui/commands.h"
#include "gui/widgets.h"
#include "viz/search.h"

enum {
    MOST_ROWS = 40,
    MOST_MATCHES = 10000,
    WIDTH = 620,
    TALLEST_LIST = 400,
};

typedef struct {
    WeirWindow *window;
    WeirState *state;
    GtkWidget *panel, *entry, *list, *scroller, *footer;
    GCancellable *searching;
    bool enter_is_waiting; // it was pressed before the matches came
    weir_arena arena;
    weir_matches matches;
    int32_t current; // the match last gone to
} search_box;

static search_box *box_of(GtkWidget *panel) {
    return g_object_get_data(G_OBJECT(panel), "weir-search");
}

// Activating the row activates the action, which has a `target` unless that is NULL; or with no
// action it puts the target's text into the entry.
static void add_row(search_box *self, GtkWidget *icon, const char *title, const char *detail,
                    const char *action, GVariant *target) {
    GtkWidget *content = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 8, "");
    if (icon)
        weir_append(content, icon);
    weir_append(content, weir_line_new(title, ""));
    g_object_set(weir_append(content, weir_line_new(detail, "caption dim-label numeric")),
                 "hexpand", TRUE, "xalign", 1.0, NULL);
    GObject *row = g_object_new(GTK_TYPE_LIST_BOX_ROW, "child", content, "focusable", FALSE, NULL);
    g_object_set_data_full(row, "weir-action", g_strdup(action), g_free);
    if (target)
        g_object_set_data_full(row, "weir-target", g_variant_ref_sink(target),
                               (GDestroyNotify)g_variant_unref);
    gtk_list_box_append(GTK_LIST_BOX(self->list), GTK_WIDGET(row));
}

static void clear_rows(search_box *self) {
    for (GtkWidget *row; (row = gtk_widget_get_first_child(self->list));)
        gtk_list_box_remove(GTK_LIST_BOX(self->list), row);
}

static void choose_row(search_box *self, int index) {
    GtkListBoxRow *row = gtk_list_box_get_row_at_index(GTK_LIST_BOX(self->list), index);
    graphene_rect_t bounds;
    if (!row)
        return;
    gtk_list_box_select_row(GTK_LIST_BOX(self->list), row);
    GtkAdjustment *scroll =
        gtk_scrolled_window_get_vadjustment(GTK_SCROLLED_WINDOW(self->scroller));
    if (index == 0)
        gtk_adjustment_set_value(scroll, 0);
    else if (gtk_widget_compute_bounds(GTK_WIDGET(row), self->list, &bounds))
        gtk_adjustment_clamp_page(scroll, bounds.origin.y, bounds.origin.y + bounds.size.height);
}

static void finish_rows(search_box *self, const char *footer) {
    weir_label_show(self->footer, footer);
    gtk_widget_set_visible(self->scroller, gtk_widget_get_first_child(self->list) != NULL);
    choose_row(self, 0);
}

static void close_box(search_box *self) {
    weir_cancel(&self->searching);
    self->enter_is_waiting = false;
    weir_window_focus_page(self->window);
    gtk_widget_set_visible(self->panel, FALSE);
}

static void set_text(search_box *self, const char *text) {
    gtk_editable_set_text(GTK_EDITABLE(self->entry), text);
    gtk_widget_grab_focus(self->entry);
    gtk_editable_set_position(GTK_EDITABLE(self->entry), -1);
}

static void on_row_activated(search_box *self, GObject *row) {
    g_autofree char *action = g_strdup(g_object_get_data(row, "weir-action"));
    GVariant *kept = g_object_get_data(row, "weir-target");
    g_autoptr(GVariant) target = kept ? g_variant_ref(kept) : NULL;
    if (!action) {
        set_text(self, g_variant_get_string(target, NULL));
        return;
    }
    self->current = gtk_list_box_row_get_index(GTK_LIST_BOX_ROW(row));
    close_box(self);
    g_action_group_activate_action(G_ACTION_GROUP(self->window), action, target);
}

static void on_enter(search_box *self) {
    GtkListBoxRow *row = gtk_list_box_get_selected_row(GTK_LIST_BOX(self->list));
    self->enter_is_waiting = self->searching != NULL;
    if (row && !self->searching)
        on_row_activated(self, G_OBJECT(row));
}

static void list_hints(search_box *self) {
    for (const weir_filter *filter = weir_filters; self->state->graph && filter->key; filter++)
        add_row(self, NULL, filter->example, filter->about, NULL,
                g_variant_new_printf("%s:", filter->key));
    if (weir_state_replay(self->state))
        add_row(self, NULL, "step:12", "Go to a step", NULL, g_variant_new_string("step:"));
    add_row(self, NULL, ">", "Run a command", NULL, g_variant_new_string(">"));
    if (self->state->document)
        add_row(self, NULL, ":", "Ask in SQL", NULL, g_variant_new_string(":"));
    finish_rows(self, "Type a name; filters can be combined");
}

static void list_commands(search_box *self, const char *text) {
    g_autoptr(GPtrArray) commands = weir_commands_list();
    for (guint i = 0; i < commands->len; i++) {
        const weir_command *command = commands->pdata[i];
        if (!command->keys || !g_str_match_string(text, command->title, TRUE) ||
            !g_action_group_get_action_enabled(G_ACTION_GROUP(self->window), command->name))
            continue;
        g_autofree char *key = weir_command_key_label(command);
        add_row(self, NULL, command->title, key, command->name, NULL);
    }
    finish_rows(self, gtk_widget_get_first_child(self->list) ? "Commands"
                                                             : "No such command applies now");
}

static void add_match(search_box *self, weir_pick pick) {
    const weir_picture *picture = self->state->graph->pictures[self->matches.view];
    const weir_diagram *diagram = &picture->diagram;
    const char *title = NULL;
    weir_label detail;
    int32_t rank = -1;
    GtkWidget *icon = NULL;
    if (pick.wire != WEIR_NONE) {
        const weir_register *reg = diagram->plan ? &diagram->plan->registers.at[pick.wire] : NULL;
        title = reg ? reg->name : diagram->job->values.at[pick.wire].name;
        detail = weir_label_printf("%s", diagram->wires.at[pick.wire].label);
        rank = reg ? reg->rank : -1;
        icon = gtk_image_new_from_icon_name("view-grid-symbolic");
    } else if (pick.item < diagram->nodes.count) {
        const weir_diagram_node *node = &diagram->nodes.at[pick.item];
        title = node->name;
        detail = weir_label_printf("%s", weir_same_text(node->title, title) && node->caption
                                             ? node->caption
                                             : node->title);
        if (!g_str_has_prefix(title, node->home))
            detail = weir_label_printf("%s in %s", detail.chars, node->home);
        rank = node->rank;
        icon = weir_swatch_new(node->look);
    } else {
        const weir_item *group = &picture->fold.items.at[pick.item];
        const char *section =
            diagram->nodes.at[weir_fold_first_node(&picture->fold, pick.item)].section;
        title = group->scope;
        detail = weir_label_printf("%s%s%s", section ? section : "", section ? " · " : "",
                                   group->caption);
        rank = group->rank;
        icon = gtk_image_new_from_icon_name("pan-end-symbolic");
    }
    if (rank >= 0 && diagram->rank_count > 1)
        detail = weir_label_printf("rank %d · %s", rank, detail.chars);
    gtk_widget_set_size_request(icon, 16, -1);
    add_row(self, icon, title, detail.chars, "go-to",
            g_variant_new("(iii)", self->matches.view, pick.item, pick.wire));
}

// The tallies of each view, and then the text, follow it in memory.
typedef struct {
    weir_search_params params;
    weir_matches matches;
    int32_t tally_counts[WEIR_VIEW_COUNT];
    weir_tally tallies[];
} request;

static weir_error *search(G_GNUC_UNUSED weir_trace *trace, weir_arena *arena, void *question,
                          G_GNUC_UNUSED GCancellable *cancellable) {
    request *asked = question;
    const weir_tally *next = asked->tallies;
    for (int view = 0; view < WEIR_VIEW_COUNT; view++) {
        asked->params.tallies[view] = asked->tally_counts[view] ? next : NULL;
        next += asked->tally_counts[view];
    }
    asked->params.text = (const char *)next;
    return weir_search(arena, &asked->params, &asked->matches);
}

static void forget_matches(search_box *self) {
    weir_cancel(&self->searching);
    weir_arena_free(&self->arena);
    self->matches = (weir_matches){0};
    self->current = -1;
}

static void on_found(void *asker, void *question, weir_arena *arena, const weir_error *error) {
    search_box *self = asker;
    clear_rows(self);
    if (error) {
        finish_rows(self, weir_error_message(error));
        return;
    }
    self->arena = *arena;
    *arena = (weir_arena){0};
    self->matches = ((request *)question)->matches;
    for (int32_t i = 0; i < MIN(self->matches.picks.count, MOST_ROWS); i++)
        add_match(self, self->matches.picks.at[i]);
    int32_t total = self->matches.total;
    const char *where = self->matches.view == WEIR_VIEW_JOB ? "job" : "plan";
    finish_rows(self, total ? weir_label_printf("%d match%s in the %s · F3 goes to the next", total,
                                                total == 1 ? "" : "es", where)
                                  .chars
                            : weir_label_printf("No match in the %s", where).chars);
    if (self->enter_is_waiting)
        on_enter(self);
}

static void start_search(search_box *self, const char *text) {
    request head = {{.view = self->state->view, .limit = MOST_MATCHES}};
    g_autoptr(GByteArray) question = g_byte_array_new();
    g_byte_array_set_size(question, sizeof head);
    bool needs_states = strcasestr(text, "state:") != NULL;
    for (int view = 0; view < WEIR_VIEW_COUNT; view++) {
        const weir_picture *picture = self->state->graph->pictures[view];
        head.params.folds[view] = picture ? &picture->fold : NULL;
        if (!picture || !needs_states || !picture->overlay.has_state)
            continue;
        head.tally_counts[view] = picture->diagram.nodes.count;
        g_byte_array_append(question, (const guint8 *)picture->overlay.tallies,
                            (guint)((size_t)head.tally_counts[view] * sizeof(weir_tally)));
    }
    g_byte_array_append(question, (const guint8 *)text, (guint)strlen(text) + 1);
    memcpy(question->data, &head, sizeof head);
    weir_document_work(self->state->document, search, question->data, question->len, on_found, self,
                       &self->searching);
}

static void refill(search_box *self) {
    g_autofree char *text = g_strstrip(g_strdup(gtk_editable_get_text(GTK_EDITABLE(self->entry))));
    bool is_step = g_str_has_prefix(text, "step:") && weir_state_replay(self->state);
    guint64 step = 0;
    forget_matches(self);
    self->enter_is_waiting = false;
    if (*text && !strchr(">:", *text) && !is_step && self->state->graph) {
        start_search(self, text);
        return;
    }
    clear_rows(self);
    if (!*text) {
        list_hints(self);
    } else if (*text == ':') {
        if (self->state->document &&
            g_action_group_has_action(G_ACTION_GROUP(self->window), "run-sql"))
            add_row(self, NULL, "Run as SQL", "read-only", "run-sql",
                    g_variant_new_string(text + 1));
        finish_rows(self, "The rows open on the SQL page");
    } else if (is_step) {
        if (g_ascii_string_to_unsigned(text + strlen("step:"), 10, 0, INT32_MAX, &step, NULL))
            add_row(self, NULL, weir_label_printf("Go to step %d", (int)step).chars, "",
                    "go-to-step", g_variant_new_int32((int)step));
        finish_rows(self, "step: takes a number");
    } else {
        list_commands(self, text + (*text == '>'));
    }
}

static gboolean on_key(search_box *self, guint key) {
    GtkListBoxRow *row = gtk_list_box_get_selected_row(GTK_LIST_BOX(self->list));
    if (key == GDK_KEY_Escape)
        close_box(self);
    else if (key != GDK_KEY_Up && key != GDK_KEY_Down)
        return FALSE;
    else if (row)
        choose_row(self, gtk_list_box_row_get_index(row) + (key == GDK_KEY_Up ? -1 : 1));
    return TRUE;
}

static void on_click(search_box *self, G_GNUC_UNUSED int presses, double x, double y) {
    GtkWidget *hit = gtk_widget_pick(GTK_WIDGET(self->window), x, y, GTK_PICK_DEFAULT);
    if (gtk_widget_get_visible(self->panel) &&
        !(hit && (hit == self->panel || gtk_widget_is_ancestor(hit, self->panel))))
        close_box(self);
}

static void on_state_changed(GtkWidget *panel, guint changes) {
    search_box *self = box_of(panel);
    if (!(changes & WEIR_CHANGED_PICTURE))
        return;
    forget_matches(self);
    if (gtk_widget_get_visible(panel))
        refill(self);
}

void weir_search_box_show(GtkWidget *panel, const char *text) {
    search_box *self = box_of(panel);
    const char *before = gtk_editable_get_text(GTK_EDITABLE(self->entry));
    gtk_widget_set_visible(panel, TRUE);
    if (text || *before == '>')
        set_text(self, text ? text : "");
    else
        gtk_widget_grab_focus(self->entry);
    if (!text)
        gtk_editable_select_region(GTK_EDITABLE(self->entry), 0, -1);
    refill(self);
}

void weir_search_box_go_on(GtkWidget *panel, bool forwards) {
    search_box *self = box_of(panel);
    int32_t count = self->matches.picks.count;
    if (count == 0) {
        weir_search_box_show(panel, NULL);
        return;
    }
    self->current = (self->current + (forwards ? 1 : count - (self->current >= 0))) % count;
    weir_state_go_to(self->state, self->matches.view, self->matches.picks.at[self->current]);
}

static void free_box(gpointer data) {
    forget_matches(data);
    g_free(data);
}

GtkWidget *weir_search_box_new(WeirWindow *window) {
    search_box *self = g_new(search_box, 1);
    *self = (search_box){window, weir_window_state(window),
                         weir_box_new(GTK_ORIENTATION_VERTICAL, 6, "search-box")};
    g_object_set(self->panel, "halign", GTK_ALIGN_CENTER, "valign", GTK_ALIGN_START, "visible",
                 FALSE, "width-request", WIDTH, NULL);
    g_object_set_data_full(G_OBJECT(self->panel), "weir-search", self, free_box);
    self->entry =
        weir_append(self->panel, weir_name(g_object_new(GTK_TYPE_SEARCH_ENTRY, "placeholder-text",
                                                        "Search, or type > for commands", NULL),
                                           "Search"));
    self->list = weir_styled(weir_name(gtk_list_box_new(), "Results"), "navigation-sidebar");
    self->scroller = weir_append(
        self->panel, g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", self->list,
                                  "hscrollbar-policy", GTK_POLICY_NEVER, "propagate-natural-height",
                                  TRUE, "max-content-height", TALLEST_LIST, NULL));
    self->footer = weir_append(self->panel, weir_line_new("", "caption dim-label"));
    g_object_set(self->footer, "max-width-chars", 1, NULL);
    g_signal_connect_swapped(self->entry, "changed", G_CALLBACK(refill), self);
    g_signal_connect_swapped(self->entry, "activate", G_CALLBACK(on_enter), self);
    g_signal_connect_swapped(self->list, "row-activated", G_CALLBACK(on_row_activated), self);

    GtkEventController *keys = gtk_event_controller_key_new();
    gtk_event_controller_set_propagation_phase(keys, GTK_PHASE_CAPTURE);
    g_signal_connect_swapped(keys, "key-pressed", G_CALLBACK(on_key), self);
    gtk_widget_add_controller(self->panel, keys);
    GtkEventController *outside = GTK_EVENT_CONTROLLER(gtk_gesture_click_new());
    gtk_event_controller_set_propagation_phase(outside, GTK_PHASE_CAPTURE);
    g_signal_connect_swapped(outside, "pressed", G_CALLBACK(on_click), self);
    gtk_widget_add_controller(GTK_WIDGET(window), outside);
    weir_follow_state(self->panel, self->state, G_CALLBACK(on_state_changed));
    return self->panel;
}
