// For a job that has not been run: the choices that shape its plan, and the button that runs it.
#include "gui/commands.h"
#include "gui/panes.h"
#include "gui/widgets.h"

#define LEARNING_RATE 0.001

enum {
    MOST_RANKS = 1024,
    MOST_MICRO_BATCHES = 256,
    MOST_ROWS = 1000000,
    MOST_STEPS = 1000000,
    FIRST_STEPS = 10,
    // So that a number can be stepped through without compiling each value on the way.
    COMPILE_DELAY_MS = 250,
};

typedef struct {
    WeirState *state;
    GtkWidget *batch, *ranks, *layout, *micro_batches, *training, *steps;
    bool updating;
    guint compiler;
} setup;

static setup *setup_of(GtkWidget *bar) {
    return g_object_get_data(G_OBJECT(bar), "weir-setup");
}

static int32_t number_in(GtkWidget *spin) {
    return gtk_spin_button_get_value_as_int(GTK_SPIN_BUTTON(spin));
}

static guint choice_in(GtkWidget *list) {
    return gtk_drop_down_get_selected(GTK_DROP_DOWN(list));
}

int64_t weir_setup_bar_steps(GtkWidget *bar) {
    return number_in(setup_of(bar)->steps);
}

// A model whose batch is symbolic opens with a warning of what was assumed for it.
static bool has_free_batch(const WeirState *state) {
    const weir_job *job = state->graph->job;
    bool assumed = state->document->shaping.shapes.count > 0;
    WEIR_EACH (const weir_finding, finding, state->document->findings)
        assumed |= weir_same_text(finding->kind, "assumption");
    return assumed && job->inputs.count > 0 &&
           job->values.at[job->inputs.at[0].value].meta.ndim > 0;
}

static int64_t batch_of(const weir_job *job) {
    return job->inputs.count > 0 ? job->values.at[job->inputs.at[0].value].meta.dims[0] : 1;
}

// The batch is axis 0 of the first input, and of others that have as many rows.
static void shape_inputs(const setup *self, GArray *shapes) {
    const weir_job *job = self->state->graph->job;
    int32_t own = job->inputs.count - self->state->document->shaping.train;
    for (int32_t i = 0; has_free_batch(self->state) && i < own; i++) {
        weir_array shape = {job->inputs.at[i].name, job->values.at[job->inputs.at[i].value].meta};
        if (shape.meta.ndim <= 0 || shape.meta.dims[0] != batch_of(job))
            continue;
        shape.meta.dims[0] = number_in(self->batch);
        g_array_append_val(shapes, shape);
    }
}

static gboolean compile(gpointer data) {
    setup *self = data;
    self->compiler = 0;
    weir_shaping shaping = {.parallel = choice_in(self->layout),
                            .options.micro_batches = number_in(self->micro_batches)};
    shaping.ranks = shaping.parallel ? number_in(self->ranks) : 0;
    if (shaping.options.micro_batches == 1)
        shaping.options.micro_batches = 0;
    if (choice_in(self->training) > 0) {
        shaping.train = true;
        shaping.loss = choice_in(self->training) - 1;
        shaping.optimizer.learning_rate = LEARNING_RATE;
    }
    g_autoptr(GArray) shapes = g_array_new(FALSE, FALSE, sizeof(weir_array));
    shape_inputs(self, shapes);
    shaping.shapes = (weir_arrays){(weir_array *)(void *)shapes->data, (int32_t)shapes->len};
    weir_state_reopen(self->state, &shaping);
    return G_SOURCE_REMOVE;
}

// More than one rank needs a layout, and a layout needs more than one rank. A batch that is free
// grows until it can be shared out.
static void on_chosen(GtkWidget *control, G_GNUC_UNUSED GParamSpec *property, GtkWidget *bar) {
    setup *self = setup_of(bar);
    if (self->updating || !weir_state_can_shape(self->state))
        return;
    self->updating = true;
    bool many = number_in(self->ranks) > 1, spread = choice_in(self->layout) != WEIR_NOT_PARALLEL;
    if (many != spread && control == self->ranks)
        gtk_drop_down_set_selected(GTK_DROP_DOWN(self->layout),
                                   many ? WEIR_DATA_PARALLEL : WEIR_NOT_PARALLEL);
    else if (many != spread && control == self->layout)
        gtk_spin_button_set_value(GTK_SPIN_BUTTON(self->ranks), spread ? 2 : 1);
    int32_t shares = number_in(self->micro_batches) *
                     (choice_in(self->layout) == WEIR_DATA_PARALLEL ? number_in(self->ranks) : 1);
    int32_t each = (number_in(self->batch) + shares - 1) / shares;
    if (control != self->batch && has_free_batch(self->state))
        gtk_spin_button_set_value(GTK_SPIN_BUTTON(self->batch), (double)each * shares);
    self->updating = false;
    g_clear_handle_id(&self->compiler, g_source_remove);
    self->compiler = g_timeout_add(COMPILE_DELAY_MS, compile, self);
}

static bool has_own_placements(const weir_document *document, const weir_job *job) {
    return !document->shaping.parallel && job->placements.count > 1;
}

// A choice that could not be compiled goes back to what is on show.
static void on_state_changed(GtkWidget *bar, guint changes) {
    setup *self = setup_of(bar);
    const WeirState *state = self->state;
    if (!(changes & WEIR_CHANGED_STATUS))
        return;
    // A text field that is disabled while it has the keyboard never hears that it has lost it.
    if (gtk_widget_get_focus_child(bar) && (state->live || !weir_state_can_shape(state)))
        gtk_root_set_focus(gtk_widget_get_root(bar), NULL);
    gtk_widget_set_visible(bar, weir_state_can_shape(state));
    gtk_widget_set_sensitive(bar, !state->live);
    if (!weir_state_can_shape(state))
        g_clear_handle_id(&self->compiler, g_source_remove);
    if (!weir_state_can_shape(state) || state->loading || self->compiler)
        return;
    const weir_shaping *shaping = &state->document->shaping;
    const weir_job *job = state->graph->job;
    bool placed = has_own_placements(state->document, job);
    self->updating = true;
    gtk_spin_button_set_value(GTK_SPIN_BUTTON(self->ranks),
                              placed ? state->document->contents->rank_count : shaping->ranks);
    gtk_drop_down_set_selected(GTK_DROP_DOWN(self->layout), shaping->parallel);
    gtk_spin_button_set_value(GTK_SPIN_BUTTON(self->micro_batches),
                              MAX(job->micro_batches, shaping->options.micro_batches));
    gtk_drop_down_set_selected(GTK_DROP_DOWN(self->training),
                               shaping->train ? 1 + shaping->loss : 0);
    gtk_spin_button_set_value(GTK_SPIN_BUTTON(self->batch), (double)batch_of(job));
    gtk_widget_set_sensitive(self->batch, has_free_batch(state));
    gtk_widget_set_sensitive(self->ranks, !placed);
    gtk_widget_set_sensitive(self->layout, !placed);
    gtk_widget_set_sensitive(self->training, shaping->train || !weir_job_has_passes(job));
    self->updating = false;
}

// The label's underlined letter, with Alt, is the control's key.
static GtkWidget *add_control(GtkWidget *bar, const char *label, GtkWidget *control) {
    weir_append(bar, weir_styled(g_object_new(GTK_TYPE_LABEL, "label", label, "use-underline", TRUE,
                                              "mnemonic-widget", control, NULL),
                                 "detail setup-label"));
    g_autofree char *name = g_strdup(label);
    char *mark = strchr(name, '_');
    memmove(mark, mark + 1, strlen(mark));
    return weir_append(bar, weir_name(control, name));
}

static GtkWidget *add_number(GtkWidget *bar, const char *label, double most) {
    GtkWidget *spin = gtk_spin_button_new_with_range(1, most, 1);
    g_object_set(spin, "width-chars", 3, "max-width-chars", 4, NULL);
    return add_control(bar, label, spin);
}

static void free_setup(gpointer data) {
    g_clear_handle_id(&((setup *)data)->compiler, g_source_remove);
    g_free(data);
}

GtkWidget *weir_setup_bar_new(WeirState *state) {
    static const char *const layouts[] = {[WEIR_NOT_PARALLEL] = "As Saved",
                                          [WEIR_DATA_PARALLEL] = "Data",
                                          [WEIR_PIPELINE_PARALLEL] = "Pipeline",
                                          NULL};
    static const char *const trainings[] = {"As Saved",
                                            [1 + WEIR_LOSS_CROSS_ENTROPY] = "Cross-Entropy",
                                            [1 + WEIR_LOSS_MSE] = "Squared Error", NULL};
    GtkWidget *bar = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 6, "transport setup");
    setup *self = g_new0(setup, 1);
    g_object_set_data_full(G_OBJECT(bar), "weir-setup", self, free_setup);
    self->state = state;
    GtkWidget *choices = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 6, "");
    weir_append(bar, g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", choices, "hexpand", TRUE,
                                  "vscrollbar-policy", GTK_POLICY_NEVER, NULL));
    self->batch = add_number(choices, "_Batch", MOST_ROWS);
    self->ranks = add_number(choices, "_Ranks", MOST_RANKS);
    self->layout = add_control(choices, "_Layout", gtk_drop_down_new_from_strings(layouts));
    self->micro_batches = add_number(choices, "_Micro-Batches", MOST_MICRO_BATCHES);
    self->training = add_control(choices, "_Training", gtk_drop_down_new_from_strings(trainings));
    self->steps = add_number(bar, "_Steps", MOST_STEPS);
    gtk_spin_button_set_value(GTK_SPIN_BUTTON(self->steps), FIRST_STEPS);
    GtkWidget *run = weir_styled(gtk_button_new_with_label("Run Paused"), "suggested-action");
    weir_command_attach(weir_append(bar, run), "win.run");
    g_signal_connect(self->batch, "notify::value", G_CALLBACK(on_chosen), bar);
    g_signal_connect(self->ranks, "notify::value", G_CALLBACK(on_chosen), bar);
    g_signal_connect(self->micro_batches, "notify::value", G_CALLBACK(on_chosen), bar);
    g_signal_connect(self->layout, "notify::selected", G_CALLBACK(on_chosen), bar);
    g_signal_connect(self->training, "notify::selected", G_CALLBACK(on_chosen), bar);
    weir_follow_state(bar, state, G_CALLBACK(on_state_changed));
    return bar;
}
