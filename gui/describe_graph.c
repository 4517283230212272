// The inspector for the whole graph, and for a group.
#include <inttypes.h>

#include "gui/sheet.h"

enum {
    MOST_LISTED = 6,
};

static const char *const look_names[WEIR_LOOK_COUNT] = {
    [WEIR_LOOK_PORT] = "Inputs and outputs",
    [WEIR_LOOK_VARIABLE] = "Variables",
    [WEIR_LOOK_LINEAR] = "Convolutions and products",
    [WEIR_LOOK_ACTIVATION] = "Activations",
    [WEIR_LOOK_ARITHMETIC] = "Arithmetic",
    [WEIR_LOOK_NORMALIZATION] = "Normalization",
    [WEIR_LOOK_REDUCTION] = "Pooling and reductions",
    [WEIR_LOOK_MOVEMENT] = "Shapes and copies",
    [WEIR_LOOK_OPAQUE] = "Not built into Weir",
    [WEIR_LOOK_CALLER] = "The caller",
    [WEIR_LOOK_RELAYOUT] = "Changes of layout",
    [WEIR_LOOK_BOXING] = "Boxing between ranks",
};

// It doubles as the legend of the graph's colours and shapes.
static void add_contents(weir_sheet *sheet, const weir_picture *picture, weir_id id) {
    weir_sheet_section(sheet, "States");
    for (weir_task_state state = 0; picture->overlay.has_state && state < WEIR_STATE_COUNT;
         state++) {
        int32_t count = picture->overlay.tallies[id].in[state];
        if (count > 0)
            weir_sheet_state(sheet, state,
                             weir_label_printf("%d %s", count, weir_state_name(state)).chars, NULL);
    }
    weir_sheet_section(sheet, "Contents");
    for (weir_look look = 0; look < WEIR_LOOK_COUNT; look++) {
        int32_t count = picture->fold.items.at[id].looks[look];
        if (count == 0)
            continue;
        GtkWidget *row = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 6, "fact");
        weir_append(row, weir_swatch_new(look));
        gtk_widget_set_hexpand(weir_append(row, weir_line_new(look_names[look], "detail")), TRUE);
        weir_append(
            row, weir_line_new(weir_label_printf("%d", count).chars, "detail dim-label numeric"));
        weir_sheet_add(sheet, row);
    }
}

static bool is_inside(const weir_fold *fold, weir_id item, weir_id group) {
    while (item != WEIR_NONE && item != group)
        item = fold->items.at[item].parent;
    return item == group;
}

// The few with the largest amounts, the largest first, and the earliest among equals.
typedef struct {
    int32_t count;
    weir_id ids[MOST_LISTED + 1];
    double amounts[MOST_LISTED + 1];
} ranking;

static void rank_in(ranking *top, weir_id id, double amount) {
    int32_t place = top->count;
    for (; place > 0 && top->amounts[place - 1] < amount; place--) {
        top->ids[place] = top->ids[place - 1];
        top->amounts[place] = top->amounts[place - 1];
    }
    top->ids[place] = id;
    top->amounts[place] = amount;
    top->count += top->count < MOST_LISTED;
}

static void add_costliest(weir_sheet *sheet, const weir_picture *picture, weir_id group) {
    const weir_task_time *times = sheet->state->graph->times;
    ranking top = {0};
    double total = 1;
    for (weir_id id = 0; times && id < sheet->plan->tasks.count; id++) {
        const weir_task *task = &sheet->plan->tasks.at[id];
        // Calls, pulls and meetings are left out: their time is mostly spent waiting.
        if (task->nodes.count == 0 || task->meeting != WEIR_NONE || times[id].firings == 0)
            continue;
        total += (double)times[id].total_ns;
        if (group == picture->fold.root ||
            is_inside(&picture->fold, picture->diagram.plan ? id : task->nodes.at[0], group))
            rank_in(&top, id, (double)times[id].total_ns);
    }
    weir_sheet_section(sheet, "Costliest Tasks");
    for (int32_t i = 0; times && i < top.count; i++) {
        const weir_task_time *time = &times[top.ids[i]];
        weir_sheet_task_link(
            sheet, top.ids[i],
            weir_label_printf("%s a firing · %.1f%% of all work",
                              weir_duration_label(time->total_ns / time->firings).chars,
                              100 * top.amounts[i] / total)
                .chars);
    }
}

// What the lens finds most of. Non-finite tensors stay in the plan's order, the earliest first.
static void add_measured(weir_sheet *sheet) {
    const weir_measures *measures = &sheet->state->measures;
    const double *amounts = measures->registers ? measures->registers : measures->tasks;
    if (!amounts || measures->kind == WEIR_LENS_TIME)
        return;
    ranking top = {0};
    int32_t count = measures->registers ? sheet->plan->registers.count : sheet->plan->tasks.count;
    for (weir_id id = 0; id < count; id++)
        if (amounts[id] > 0)
            rank_in(&top, id, measures->kind == WEIR_LENS_NON_FINITE ? 1 : amounts[id]);
    weir_sheet_section(sheet, measures->kind == WEIR_LENS_MEMORY ? "Largest at the Peak"
                              : measures->kind == WEIR_LENS_WAIT ? "Longest Waits"
                                                                 : "Non-Finite Tensors");
    for (int32_t i = 0; i < top.count; i++) {
        if (measures->registers)
            weir_sheet_register_link(sheet, top.ids[i]);
        else
            weir_sheet_task_link(sheet, top.ids[i],
                                 weir_amount_label(measures->kind, top.amounts[i]).chars);
    }
}

static void add_breakpoints(weir_sheet *sheet) {
    const GArray *breakpoints = sheet->state->breakpoints;
    weir_sheet_section(sheet, "Breakpoints");
    for (guint i = 0; i < breakpoints->len; i++) {
        const weir_breakpoint *breakpoint = &g_array_index(breakpoints, weir_breakpoint, i);
        if (breakpoint->node != WEIR_NONE)
            weir_sheet_op_link(sheet, breakpoint->node);
        else if (breakpoint->task != WEIR_NONE)
            weir_sheet_task_link(sheet, breakpoint->task, NULL);
        else
            weir_sheet_add(sheet, weir_line_new("After any NaN or +inf", "detail fact"));
    }
}

static void add_sizes(weir_sheet *sheet) {
    const weir_job *job = sheet->job;
    int64_t bytes = 0;
    WEIR_EACH (const weir_port, port, job->variables)
        if (weir_meta_known(&job->values.at[port->value].meta))
            bytes += (int64_t)weir_meta_bytes(&job->values.at[port->value].meta);
    weir_sheet_fact(sheet, "Ops", "%d", job->nodes.count - job->variables.count);
    if (job->variables.count > 0)
        weir_sheet_fact(sheet, "Variables", "%d, of %s", job->variables.count,
                        weir_bytes_label(bytes).chars);
    if (!sheet->plan)
        return;
    int64_t memory = 0;
    for (int32_t rank = 0; rank < sheet->plan->rank_count; rank++)
        memory = MAX(memory, sheet->plan->memory_bytes[rank]);
    weir_sheet_fact(sheet, "Plan", "%d tasks, %d registers", sheet->plan->tasks.count,
                    sheet->plan->registers.count);
    weir_sheet_fact(sheet, "Device", "%s, %d rank%s", sheet->plan->device, sheet->plan->rank_count,
                    weir_plural(sheet->plan->rank_count));
    weir_sheet_fact(sheet, "Memory", "%s%s", weir_bytes_label(memory).chars,
                    sheet->plan->rank_count > 1 ? " on the fullest rank" : "");
}

void weir_sheet_of_graph(weir_sheet *sheet) {
    const WeirState *state = sheet->state;
    weir_sheet_heading(sheet, NULL, sheet->job->name, NULL,
                       "Select something in the graph to inspect it");
    add_breakpoints(sheet);
    add_measured(sheet);
    weir_sheet_section(sheet, "Summary");
    add_sizes(sheet);
    if (sheet->replay) {
        const weir_trace_graph *graph = &state->document->contents->graphs.at[state->graph_index];
        weir_sheet_fact(sheet, "Steps", "%" PRId64 " begun, %" PRId64 " completed",
                        graph->steps_begun, graph->steps_completed);
    }
    const weir_picture *picture = weir_state_picture(state);
    if (picture) {
        add_contents(sheet, picture, picture->fold.root);
        add_costliest(sheet, picture, picture->fold.root);
    }
    weir_sheet_section(sheet, "Inputs");
    WEIR_EACH (const weir_port, port, sheet->job->inputs)
        weir_sheet_value_link(sheet, port->value, port->name);
    weir_sheet_section(sheet, "Outputs");
    WEIR_EACH (const weir_port, port, sheet->job->outputs)
        weir_sheet_value_link(sheet, port->value, port->name);
}

void weir_sheet_of_group(weir_sheet *sheet, weir_id item) {
    const weir_picture *picture = weir_state_picture(sheet->state);
    const weir_item *group = &picture->fold.items.at[item];
    weir_sheet_heading(sheet, NULL, group->title, *group->scope ? group->scope : NULL,
                       weir_label_printf("A group of %d %s%s", group->node_count,
                                         weir_diagram_noun(&picture->diagram),
                                         weir_plural(group->node_count))
                           .chars);
    if (sheet->state->view == WEIR_VIEW_PLAN && group->kind == WEIR_ITEM_RANK) {
        weir_sheet_section(sheet, "Streams");
        WEIR_EACH (const weir_stream, stream, sheet->plan->streams)
            if (stream->rank == group->rank)
                weir_sheet_fact(sheet, stream->name, "%d firing%s a step", stream->firings.count,
                                weir_plural(stream->firings.count));
    }
    add_contents(sheet, picture, item);
    add_costliest(sheet, picture, item);
}
