// The inspector for an op and for a tensor.
#include "core/base/file.h"
#include "core/ops/op.h"
#include "gui/sheet.h"

void weir_sheet_op_link(weir_sheet *sheet, weir_id id) {
    const weir_node *node = &sheet->job->nodes.at[id];
    weir_sheet_link(sheet, WEIR_VIEW_JOB, (weir_pick){id, WEIR_NONE}, node->name, node->type);
}

void weir_sheet_value_link(weir_sheet *sheet, weir_id id, const char *name) {
    const weir_value *value = &sheet->job->values.at[id];
    weir_sheet_link(
        sheet, WEIR_VIEW_JOB, (weir_pick){WEIR_NONE, id}, name ? name : value->name,
        weir_tensor_label(sheet->job, &value->meta, value->placement, value->sbp).chars);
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
    const char *source = weir_source_text(&sheet->arena, node->source);
    weir_sheet_fact(sheet, "Source", "%s", source ? weir_path_name(source) : "not recorded");
    // Where Python keeps its packages says nothing about the line.
    const char *package = source ? strstr(source, "-packages/") : NULL;
    if (package)
        source = strchr(package, '/') + 1;
    if (source && weir_path_name(source) != source)
        weir_sheet_fact(sheet, "Folder", "%.*s", (int)(weir_path_name(source) - source), source);
    weir_sheet_fact(sheet, "Placement", "%s",
                    weir_placement_label(&sheet->job->placements.at[node->placement]).chars);
}

static void add_tasks(weir_sheet *sheet, weir_id node) {
    weir_sheet_section(sheet, "In the Plan");
    for (weir_id id = 0; sheet->plan && id < sheet->plan->tasks.count; id++)
        if (holds(&sheet->plan->tasks.at[id].nodes, node))
            weir_sheet_task_link(sheet, id, NULL);
}

static void add_states(weir_sheet *sheet, weir_id node) {
    weir_sheet_section(sheet, "State");
    weir_id last = WEIR_NONE;
    for (weir_id id = 0; sheet->replay && id < sheet->plan->tasks.count; id++) {
        const weir_task *task = &sheet->plan->tasks.at[id];
        if (weir_task_carries_out(task) && holds(&task->nodes, node))
            weir_sheet_task_state(sheet, last = id);
    }
    if (last != WEIR_NONE && sheet->plan->rank_count == 1)
        weir_sheet_task_times(sheet, last);
}

void weir_sheet_of_op(weir_sheet *sheet, weir_id id) {
    const weir_node *node = &sheet->job->nodes.at[id];
    const weir_diagram_node *shown =
        &sheet->state->graph->pictures[WEIR_VIEW_JOB]->diagram.nodes.at[id];
    const char *about = node->op        ? node->op->summary
                        : node->refusal ? node->refusal
                                        : "Weir does not know this op, so it cannot be run";
    weir_sheet_heading(sheet, weir_swatch_new(shown->look), shown->title, node->name, about);
    weir_sheet_section(sheet, node->inputs.count > 0 ? "Result" : "Tensor");
    WEIR_EACH (const weir_id, value, node->outputs)
        weir_sheet_metas(sheet, *value, -1);
    add_states(sheet, id);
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
    weir_sheet_section(sheet, "Made By");
    weir_sheet_op_link(sheet, value->producer);
    weir_sheet_section(sheet, "Used By");
    for (weir_id node = 0; node < sheet->job->nodes.count; node++)
        if (holds(&sheet->job->nodes.at[node].inputs, id))
            weir_sheet_op_link(sheet, node);
}
