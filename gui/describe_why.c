// The inspector's answer to "why?": the chain of waits from a task, across ranks.
#include "analysis/why.h"
#include "gui/sheet.h"

enum {
    MOST_LINKS = 12,
};

static const weir_trace_process *process_of(const weir_sheet *sheet, int32_t rank) {
    WEIR_EACH (const weir_trace_process, process, sheet->state->document->contents->processes)
        WEIR_EACH (const weir_id, own, process->ranks)
            if (*own == rank)
                return process;
    return NULL;
}

static bool is_held(const weir_sheet *sheet, weir_id task) {
    return weir_call_is_held(weir_replay_machine(sheet->replay), task,
                             sheet->state->graph->pictures[WEIR_VIEW_PLAN]->overlay.finding);
}

// What stands at the end of the chain. A process's fate explains it only where the trace ends.
static weir_label ending_of(const weir_sheet *sheet, const weir_why *why) {
    const weir_reason *last = &why->reasons.at[why->reasons.count - 1];
    const weir_task *task = &sheet->plan->tasks.at[last->task];
    if (why->cycle_start != WEIR_NONE)
        return weir_label_printf("A cycle: %d waits for %d, so none can go on.", why->reasons.count,
                                 why->cycle_start + 1);
    if (weir_state_waits(last->state))
        return weir_label_printf("No task pops that queue, so this wait never ends.");
    if (is_held(sheet, last->task))
        return weir_label_printf("That call is behind an earlier one of another graph.");
    const weir_trace_process *process = process_of(sheet, task->rank);
    if (!weir_state_is_at_end(sheet->state) ||
        (process && process->status == WEIR_RUN_CLOSED && task->kind != WEIR_TASK_CALL))
        return weir_label_printf("That one is %s.", weir_state_name(last->state));
    if (!process || process->status == WEIR_RUN_NONE)
        return weir_label_printf("The trace has nothing of rank %d.", task->rank);
    if (process->status == WEIR_RUN_INTERRUPTED)
        return weir_label_printf("Rank %d died there.", task->rank);
    if (task->kind == WEIR_TASK_CALL)
        return weir_label_printf("The program of rank %d has not made that call.", task->rank);
    return weir_label_printf("Rank %d is still there.", task->rank);
}

static void add_link(weir_sheet *sheet, const weir_why *why, int32_t index) {
    const weir_reason *reason = &why->reasons.at[index];
    g_autofree char *title = weir_task_title(sheet->state->graph, reason->task);
    weir_label rank = weir_label_printf("rank %d · ", sheet->plan->tasks.at[reason->task].rank);
    static const char *const needs[] = {[WEIR_NEEDS_TOKENS] = ", for its input",
                                        [WEIR_NEEDS_SLOTS] = ", for a free slot",
                                        [WEIR_NEEDS_TURN] = ", for its turn",
                                        [WEIR_NEEDS_PEER] = ", for its peer"};
    weir_sheet_link(
        sheet, WEIR_VIEW_PLAN, (weir_pick){reason->task, WEIR_NONE},
        weir_label_printf("%d. %s", index + 1, title).chars,
        weir_label_printf(
            "%s%s%s", sheet->plan->rank_count > 1 ? rank.chars : "",
            weir_state_name(is_held(sheet, reason->task) ? WEIR_STATE_BLOCKED : reason->state),
            weir_state_waits(reason->state) ? needs[reason->need.kind] : "")
            .chars);
}

void weir_sheet_why(weir_sheet *sheet, weir_id task) {
    weir_why why = {0};
    weir_error *error = sheet->replay && task != WEIR_NONE
                            ? weir_ask_why(&sheet->arena, sheet->replay, task, &why)
                            : NULL;
    weir_error_free(error);
    if (error || why.reasons.count == 0 || !weir_state_waits(why.reasons.at[0].state))
        return;
    weir_sheet_section(sheet, "Why It Waits");
    for (int32_t i = 0; i < why.reasons.count; i++) {
        if (i < MOST_LINKS || i == why.reasons.count - 1)
            add_link(sheet, &why, i);
        else if (i == MOST_LINKS)
            weir_sheet_note(sheet, "…");
    }
    weir_id reg = why.reasons.at[why.reasons.count - 1].need.reg;
    if (why.cycle_start == WEIR_NONE && reg != WEIR_NONE &&
        weir_state_waits(why.reasons.at[why.reasons.count - 1].state))
        weir_sheet_register_link(sheet, reg);
    weir_sheet_add(sheet, weir_paragraph_new(ending_of(sheet, &why).chars, "detail heading fact"));
}
