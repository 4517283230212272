// The inspector for an op and for a tensor.
#include "core/ops/op.h"
#include "gui/sheet.h"

void weir_sheet_op_link(weir_sheet *sheet, weir_id id) {
    const weir_node *node = &sheet->job->nodes.at[id];
    weir_sheet_link(sheet, WEIR_VIEW_JOB, (weir_pick){id, WEIR_NONE}, node->name, node->type);
}

void weir_sheet_value_link(weir_sheet *sheet, weir_id id, const char *name) {
    const weir_value *value = &sheet->job->values.at[id];
    weir_label detail = weir_tensor_label(sheet->job, &value->meta, value->placement, value->sbp);
    // So that a NaN can be walked back through the inputs that carried it.
    const weir_measures *measures = &sheet->state->measures;
    double non_finite = 0;
    for (weir_id reg = 0; measures->kind == WEIR_LENS_NON_FINITE && measures->registers &&
                          reg < sheet->plan->registers.count;
         reg++)
        non_finite += sheet->plan->registers.at[reg].value == id ? measures->registers[reg] : 0;
    if (non_finite > 0)
        detail = weir_label_printf("%s · %s", detail.chars,
                                   weir_amount_label(WEIR_LENS_NON_FINITE, non_finite).chars);
    weir_sheet_link(sheet, WEIR_VIEW_JOB, (weir_pick){WEIR_NONE, id}, name ? name : value->name,
                    detail.chars);
}

static bool holds(const weir_ids *ids, weir_id wanted) {
    WEIR_EACH (const weir_id, id, *ids)
        if (*id == wanted)
            return true;
    return false;
}

static void add_attributes(weir_sheet *sheet, const weir_node *node) {
    weir_sheet_section(sheet, "Attributes");
    WEIR_EACH (const weir_attr, attr, node->attrs) {
        weir_text text = {0};
        weir_attr_print(&text, attr);
        weir_sheet_fact(sheet, attr->name, "%s", text.chars ? text.chars : "");
        weir_text_free(&text);
    }
}

static void add_origin(weir_sheet *sheet, const weir_node *node) {
    weir_sheet_section(sheet, "Where");
    if (*node->scope)
        weir_sheet_fact(sheet, "Scope", "%s", node->scope);
    if (node->pass != WEIR_PASS_FORWARD)
        weir_sheet_fact(sheet, "Pass", "%s", weir_pass_name(node->pass));
    weir_sheet_fact(sheet, "Placement", "%s",
                    weir_placement_label(&sheet->job->placements.at[node->placement]).chars);
}

static void add_tasks(weir_sheet *sheet, weir_id node) {
    weir_sheet_section(sheet, "In the Plan");
    for (weir_id id = 0; sheet->plan && id < sheet->plan->tasks.count; id++)
        if (holds(&sheet->plan->tasks.at[id].nodes, node))
            weir_sheet_task_link(sheet, id, NULL);
}

// Of the task that is most held up; the others are counted.
static void add_states(weir_sheet *sheet, weir_id node) {
    weir_id task = sheet->replay ? weir_state_task(sheet->state) : WEIR_NONE;
    if (task == WEIR_NONE)
        return;
    weir_sheet_section(sheet, "State");
    weir_sheet_task_state(sheet, task);
    weir_tally tally = {{0}};
    int32_t count = 0;
    for (weir_id id = 0; id < sheet->plan->tasks.count; id++)
        if (weir_task_carries_out(&sheet->plan->tasks.at[id]) &&
            holds(&sheet->plan->tasks.at[id].nodes, node)) {
            tally.in[weir_machine_task_state(weir_replay_machine(sheet->replay), id, sheet->step,
                                             NULL)]++;
            count++;
        }
    weir_label all = {{0}};
    for (weir_task_state state = 0; state < WEIR_STATE_COUNT; state++)
        if (tally.in[state] > 0)
            all = weir_label_printf("%s%s%d %s", all.chars, *all.chars ? ", " : "", tally.in[state],
                                    weir_state_name(state));
    if (count > 1)
        weir_sheet_fact(sheet, "All ranks", "%s", all.chars);
    weir_sheet_task_times(sheet, task);
    weir_sheet_why(sheet, task);
}

void weir_sheet_of_op(weir_sheet *sheet, weir_id id) {
    const weir_node *node = &sheet->job->nodes.at[id];
    const weir_diagram_node *shown =
        &sheet->state->graph->pictures[WEIR_VIEW_JOB]->diagram.nodes.at[id];
    g_autofree char *refusal = node->refusal ? weir_capitalized(node->refusal) : NULL;
    const char *about = node->op      ? node->op->summary
                        : refusal     ? refusal
                        : sheet->plan ? "An op that Weir does not have built in."
                                      : "Weir does not know this op, so it cannot be run.";
    weir_sheet_heading(sheet, weir_swatch_new(shown->look), shown->title, node->name, about);
    weir_sheet_section(sheet, node->inputs.count > 0 ? "Result" : "Tensor");
    WEIR_EACH (const weir_id, value, node->outputs)
        weir_sheet_metas(sheet, *value, -1);
    weir_sheet_values(sheet);
    add_states(sheet, id);
    weir_sheet_source(sheet, id);
    add_attributes(sheet, node);
    add_origin(sheet, node);
    weir_sheet_section(sheet, "Inputs");
    WEIR_EACH (const weir_id, value, node->inputs)
        weir_sheet_value_link(sheet, *value, NULL);
    weir_sheet_section(sheet, "Outputs");
    WEIR_EACH (const weir_id, value, node->outputs)
        weir_sheet_value_link(sheet, *value, NULL);
    add_tasks(sheet, id);
}

void weir_sheet_of_value(weir_sheet *sheet, weir_id id) {
    const weir_value *value = &sheet->job->values.at[id];
    weir_label about = weir_label_printf("A tensor");
    if (weir_meta_known(&value->meta))
        about = weir_label_printf("A tensor of %s",
                                  weir_bytes_label((int64_t)weir_meta_bytes(&value->meta)).chars);
    weir_sheet_heading(sheet, NULL, value->name, NULL, about.chars);
    weir_sheet_section(sheet, "Tensor");
    weir_sheet_metas(sheet, id, -1);
    weir_sheet_values(sheet);
    weir_sheet_source(sheet, value->producer);
    weir_sheet_section(sheet, "Made By");
    weir_sheet_op_link(sheet, value->producer);
    weir_sheet_section(sheet, "Used By");
    for (weir_id node = 0; node < sheet->job->nodes.count; node++)
        if (holds(&sheet->job->nodes.at[node].inputs, id))
            weir_sheet_op_link(sheet, node);
}
