// The inspector for a task and for a register.
#include <inttypes.h>

#include "analysis/why.h"
#include "gui/sheet.h"

static const weir_diagram *diagram_of(const weir_sheet *sheet) {
    return &sheet->state->graph->pictures[WEIR_VIEW_PLAN]->diagram;
}

void weir_sheet_task_link(weir_sheet *sheet, weir_id id, const char *detail) {
    const weir_task *task = &sheet->plan->tasks.at[id];
    weir_label what = weir_label_printf("%s", detail ? detail
                                              : task->kind == WEIR_TASK_COMPUTE
                                                  ? diagram_of(sheet)->nodes.at[id].title
                                                  : weir_task_kind_name(task->kind));
    if (sheet->plan->rank_count > 1)
        what = weir_label_printf("rank %d · %s", task->rank, what.chars);
    g_autofree char *title = weir_task_title(sheet->state->graph, id);
    weir_sheet_link(sheet, WEIR_VIEW_PLAN, (weir_pick){id, WEIR_NONE}, title, what.chars);
}

void weir_sheet_task_state(weir_sheet *sheet, weir_id id) {
    weir_need need = {.task = WEIR_NONE, .reg = WEIR_NONE};
    weir_task_state state =
        weir_machine_task_state(weir_replay_machine(sheet->replay), id, sheet->step, &need);
    weir_text why = {0};
    if (weir_call_is_held(weir_replay_machine(sheet->replay), id,
                          sheet->state->graph->pictures[WEIR_VIEW_PLAN]->overlay.finding)) {
        state = WEIR_STATE_BLOCKED;
        weir_text_printf(&why, "It is behind an earlier call of another graph");
    } else if (weir_state_waits(state)) {
        weir_need_explain(&why, weir_replay_machine(sheet->replay), id, &need);
    }
    // Calls run ahead, so a task may still be at an earlier step than the cursor.
    int64_t own = weir_replay_machine(sheet->replay)->ended[id] /
                  MAX(sheet->plan->tasks.at[id].firings_per_step, 1);
    weir_label title =
        weir_label_printf("%s at step %" PRId64, weir_state_name(state), MIN(own, sheet->step));
    if (sheet->plan->rank_count > 1)
        title = weir_label_printf("%s on rank %d", title.chars, sheet->plan->tasks.at[id].rank);
    weir_sheet_state(sheet, state, title.chars, why.chars ? why.chars : "");
    weir_text_free(&why);
}

void weir_sheet_task_times(weir_sheet *sheet, weir_id id) {
    weir_replay_position at = weir_replay_where(sheet->replay);
    int64_t this_step = -1;
    for (int32_t i = 0; i < at.event_count; i++)
        if (at.events[i].task == id && at.events[i].ends)
            this_step = MAX(this_step, 0) + at.events[i].end_ns - at.events[i].start_ns;
    if (this_step >= 0)
        weir_sheet_fact(sheet, "This step", "%s", weir_duration_label(this_step).chars);
    const weir_task_time *time = &sheet->state->graph->times[id];
    if (time->firings == 0)
        return;
    weir_sheet_fact(sheet, "Mean", "%s over %" PRId64 " firing%s",
                    weir_duration_label(time->total_ns / time->firings).chars, time->firings,
                    weir_plural(time->firings));
    weir_sheet_fact(sheet, "Longest", "%s", weir_duration_label(time->longest_ns).chars);
}

static weir_label slots_label(const weir_sheet *sheet, weir_id id) {
    int32_t slots = sheet->plan->registers.at[id].slots;
    if (!sheet->replay)
        return weir_label_printf("%d slot%s", slots, weir_plural(slots));
    return weir_label_printf("%" PRId64 " of %d slot%s in use",
                             weir_machine_slots_in_use(weir_replay_machine(sheet->replay), id),
                             slots, weir_plural(slots));
}

void weir_sheet_register_link(weir_sheet *sheet, weir_id id) {
    const weir_register *reg = &sheet->plan->registers.at[id];
    const char *what = reg->kind == WEIR_REGISTER_CALL_QUEUE
                           ? "call queue"
                           : diagram_of(sheet)->wires.at[id].label;
    weir_label detail = weir_label_printf(
        "%s · %s", what,
        reg->kind == WEIR_REGISTER_VARIABLE ? "variable" : slots_label(sheet, id).chars);
    const weir_measures *measures = &sheet->state->measures;
    if (measures->registers && measures->registers[id] > 0)
        detail = weir_label_printf(
            "%s · %s", weir_amount_label(measures->kind, measures->registers[id]).chars, what);
    if (sheet->plan->rank_count > 1)
        detail = weir_label_printf("rank %d · %s", reg->rank, detail.chars);
    weir_sheet_link(sheet, WEIR_VIEW_PLAN, (weir_pick){WEIR_NONE, id}, reg->name, detail.chars);
}

static void add_state(weir_sheet *sheet, weir_id id) {
    weir_sheet_section(sheet, "State");
    weir_sheet_task_state(sheet, id);
    weir_sheet_task_times(sheet, id);
    weir_sheet_why(sheet, id);
}

void weir_sheet_of_task(weir_sheet *sheet, weir_id id) {
    const weir_plan *plan = sheet->plan;
    const weir_task *task = &plan->tasks.at[id];
    const weir_diagram_node *shown = &diagram_of(sheet)->nodes.at[id];
    weir_label about =
        weir_label_printf("%s task, in the stream “%s” of rank %d", weir_task_kind_name(task->kind),
                          plan->streams.at[task->stream].name, task->rank);
    about.chars[0] = g_ascii_toupper(about.chars[0]);
    weir_sheet_heading(sheet, weir_swatch_new(shown->look), shown->title, task->name, about.chars);
    if (sheet->replay)
        add_state(sheet, id);
    weir_sheet_values(sheet);
    weir_sheet_section(sheet, "Meets");
    if (task->meeting != WEIR_NONE)
        WEIR_EACH (const weir_id, member, plan->meetings.at[task->meeting].members)
            if (*member != id)
                weir_sheet_task_link(sheet, *member, NULL);
    weir_sheet_section(sheet, weir_task_carries_out(task) ? "In the Job" : "Serves");
    WEIR_EACH (const weir_id, node, task->nodes)
        weir_sheet_op_link(sheet, *node);
    weir_sheet_section(sheet, "Takes From");
    WEIR_EACH (const weir_edge, edge, task->inputs)
        weir_sheet_register_link(sheet, edge->reg);
    weir_sheet_section(sheet, "Puts Into");
    WEIR_EACH (const weir_edge, edge, task->outputs)
        weir_sheet_register_link(sheet, edge->reg);
    if (task->nodes.count > 0)
        weir_sheet_source(sheet, task->nodes.at[0]);
}

void weir_sheet_of_register(weir_sheet *sheet, weir_id id) {
    static const char *const kinds[WEIR_REGISTER_KIND_COUNT] = {
        [WEIR_REGISTER_DATA] = "A data register",
        [WEIR_REGISTER_CONTROL] = "A control edge: tokens without data",
        [WEIR_REGISTER_CALL_QUEUE] = "A call queue: a slot is freed only when a task pops it",
        [WEIR_REGISTER_VARIABLE] = "A variable: the caller's own tensor",
        [WEIR_REGISTER_UPDATE] = "A variable's next value, in the variable's own memory",
    };
    const weir_register *reg = &sheet->plan->registers.at[id];
    weir_sheet_heading(sheet, NULL, reg->name, NULL, kinds[reg->kind]);
    weir_sheet_section(sheet, "Register");
    weir_sheet_fact(sheet, "Rank", "%d", reg->rank);
    if (reg->kind != WEIR_REGISTER_VARIABLE)
        weir_sheet_fact(sheet, "Slots", "%s", slots_label(sheet, id).chars);
    if (reg->filled > 0)
        weir_sheet_fact(sheet, "Starts with", "%d token%s", reg->filled, weir_plural(reg->filled));
    if (weir_register_is_operand(reg)) {
        weir_sheet_fact(sheet, "Holds", "%s", diagram_of(sheet)->wires.at[id].label);
        weir_sheet_fact(sheet, "Layout", "%s", weir_layout_name(reg->layout));
    }
    if (reg->kind == WEIR_REGISTER_DATA)
        weir_sheet_fact(sheet, "Memory", "%s a slot, at offset %" PRId64,
                        weir_bytes_label(weir_register_slot_bytes(reg)).chars, reg->offset);
    weir_sheet_section(sheet, "Filled By");
    if (reg->producer.task != WEIR_NONE)
        weir_sheet_task_link(sheet, reg->producer.task, NULL);
    weir_sheet_section(sheet, reg->kind == WEIR_REGISTER_CALL_QUEUE ? "Popped By" : "Read By");
    WEIR_EACH (const weir_end, consumer, reg->consumers)
        weir_sheet_task_link(sheet, consumer->task, NULL);
    if (reg->consumers.count == 0)
        weir_sheet_add(sheet, weir_line_new("No task", reg->kind == WEIR_REGISTER_CALL_QUEUE
                                                           ? "detail fact error"
                                                           : "detail fact dim-label"));
    weir_sheet_section(sheet, "Tensor");
    if (reg->value != WEIR_NONE) {
        weir_sheet_value_link(sheet, reg->value, NULL);
        weir_sheet_metas(sheet, reg->value, reg->rank);
        weir_sheet_values(sheet);
    }
}
