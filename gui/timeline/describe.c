// What the inspector says beside the timeline.
#include <inttypes.h>

#include "gui/ranks/describe.h"
#include "gui/timeline/page.h"

enum {
    MOST_LISTED = 8,
};

static weir_error *read_account(weir_trace *trace, weir_arena *arena, void *data,
                                G_GNUC_UNUSED GCancellable *cancellable) {
    weir_step_account *account = data;
    WEIR_TRY(weir_time_step(trace, arena, account->graph, account->step, &account->timing));
    return weir_step_memory(arena, &account->timing.step, &account->memory);
}

static void on_account(void *asker, void *data, weir_arena *arena, const weir_error *error) {
    weir_timeline_pane *pane = asker;
    if (error)
        return;
    pane->account = *(weir_step_account *)data;
    pane->account_arena = *arena;
    *arena = (weir_arena){0};
    pane->selecting = true;
    weir_state_announce(pane->state, WEIR_CHANGED_SELECTION);
    pane->selecting = false;
}

// NULL until it has been read.
static const weir_step_account *account_of(weir_timeline_pane *pane, int64_t step) {
    if (pane->account.graph != pane->state->graph_index || pane->account.step != step) {
        weir_arena_free(&pane->account_arena);
        pane->account = (weir_step_account){pane->state->graph_index, step};
        weir_document_query(pane->state->document, read_account, &pane->account,
                            sizeof pane->account, on_account, pane, &pane->accounting);
    }
    return pane->account.memory ? &pane->account : NULL;
}

static weir_label time_label(const weir_timing *timing, int64_t time_ns) {
    return timing->step.estimated
               ? weir_label_printf("%g", (double)time_ns / (double)WEIR_ESTIMATED_FIRING_NS)
               : weir_duration_label(time_ns);
}

static double percent(int64_t part, int64_t whole) {
    return whole > 0 ? 100.0 * (double)part / (double)whole : 0;
}

static void describe_path(weir_sheet *sheet, const weir_timing *timing) {
    int64_t *work = weir_arena_alloc(&sheet->arena, (size_t)sheet->plan->tasks.count, sizeof *work);
    if (!work)
        return;
    WEIR_EACH (const weir_path_link, link, timing->critical_path)
        work[timing->step.firings.at[link->firing].task] += link->work_ns;
    weir_sheet_section(sheet, "Longest on the Critical Path");
    for (int listed = 0; listed < MOST_LISTED && !timing->step.estimated; listed++) {
        weir_id longest = 0;
        for (weir_id task = 0; task < sheet->plan->tasks.count; task++)
            longest = work[task] > work[longest] ? task : longest;
        if (sheet->plan->tasks.count == 0 || work[longest] <= 0)
            return;
        weir_sheet_task_link(sheet, longest,
                             weir_label_printf("%s · %.0f%%",
                                               weir_duration_label(work[longest]).chars,
                                               percent(work[longest], timing->critical_ns))
                                 .chars);
        work[longest] = 0;
    }
}

static void describe_step(weir_sheet *sheet, const weir_timing *timing) {
    weir_sheet_section(sheet, "Time");
    if (timing->critical_ns > 0)
        weir_sheet_fact(sheet, "Critical path", "%s",
                        time_label(timing, timing->critical_ns).chars);
    weir_sheet_section(sheet, "Ranks");
    for (int32_t rank = 0; rank < sheet->plan->rank_count && sheet->plan->rank_count > 1; rank++) {
        const weir_rank_timing *its = &timing->ranks[rank];
        int64_t length = timing->step.estimated ? timing->critical_ns : its->end_ns - its->start_ns;
        int64_t idle = timing->step.estimated ? length - its->working_ns : its->waiting_ns;
        weir_sheet_action(sheet, "win.rank", rank, weir_label_printf("Rank %d", rank).chars,
                          weir_label_printf("works %.0f%% · waits %.0f%%",
                                            percent(its->working_ns, length), percent(idle, length))
                              .chars);
    }
    describe_path(sheet, timing);
}

static void describe_rank(weir_sheet *sheet, const weir_step_account *account, int32_t rank) {
    const weir_timing *timing = &account->timing;
    const weir_rank_timing *its = &timing->ranks[rank];
    const weir_rank_memory *memory = &account->memory[rank];
    weir_sheet_section(sheet, "Time in This Step");
    weir_sheet_fact(sheet, "Working", "%s", time_label(timing, its->working_ns).chars);
    weir_sheet_fact(sheet, "Transferring", "%s", time_label(timing, its->communicating_ns).chars);
    weir_sheet_fact(sheet, "Waiting", "%s", time_label(timing, its->waiting_ns).chars);
    weir_sheet_fact(sheet, "In bubbles", "%s", time_label(timing, its->bubble_ns).chars);
    if (memory->peak.bytes == 0)
        return;
    weir_sheet_section(sheet, "Memory");
    weir_sheet_fact(sheet, "Peak", "%s", weir_bytes_label(memory->peak.bytes).chars);
    weir_sheet_fact(sheet, "Variables", "%s more", weir_bytes_label(memory->variable_bytes).chars);
    weir_sheet_section(sheet, "Alive at the Peak");
    WEIR_EACH (const weir_live_register, live, memory->alive)
        weir_sheet_link(sheet, WEIR_VIEW_PLAN, (weir_pick){WEIR_NONE, live->reg},
                        sheet->plan->registers.at[live->reg].name,
                        weir_label_printf("%s in %" PRId64 " slot%s",
                                          weir_bytes_label(live->bytes).chars, live->slots,
                                          weir_plural(live->slots))
                            .chars);
}

// The first line of what is said of it is the title.
static void describe_span(weir_sheet *sheet, const weir_timeline *timeline,
                          const weir_span_pick *pick) {
    weir_text text = {0};
    weir_span_explain(&text, timeline, &timeline->rows.at[pick->row], &pick->span);
    g_auto(GStrv) lines = g_strsplit(text.chars ? text.chars : "?", "\n", 8);
    weir_text_free(&text);
    g_autofree char *about = g_strjoinv(". ", lines + 1);
    if (pick->span.kind != WEIR_SPAN_FIRING)
        lines[0][0] = g_ascii_toupper(lines[0][0]);
    about[0] = g_ascii_toupper(about[0]);
    weir_sheet_heading(sheet, NULL, lines[0], NULL, *about ? about : NULL);
    if (pick->span.kind != WEIR_SPAN_WAIT || pick->span.count > 1)
        return;
    weir_sheet_section(sheet, "Held Up");
    weir_sheet_task_link(sheet, pick->span.task, NULL);
    weir_sheet_section(sheet, "By");
    if (pick->span.need.task != WEIR_NONE)
        weir_sheet_task_link(sheet, pick->span.need.task, NULL);
}

static void describe_firing(weir_sheet *sheet, const weir_span *span) {
    weir_sheet_section(sheet, "This Firing");
    weir_sheet_fact(sheet, "Step", "%" PRId64, span->step);
    if (sheet->plan->tasks.at[span->task].firings_per_step > 1)
        weir_sheet_fact(sheet, "Micro-batch", "%d", span->micro_batch);
    weir_sheet_fact(sheet, "Began at", "%s", weir_duration_label(span->start_ns).chars);
    weir_sheet_fact(sheet, "Took", "%s",
                    span->end_ns == WEIR_NEVER
                        ? "it never ended"
                        : weir_duration_label(span->end_ns - span->start_ns).chars);
}

bool weir_timeline_pane_describe(GtkWidget *page, weir_sheet *sheet) {
    weir_timeline_pane *pane = weir_page_data(page);
    const weir_timeline *timeline = pane->view.timeline;
    const WeirState *state = sheet->state;
    const weir_span_pick *pick = &pane->selected;
    if (timeline && timeline->grid)
        return weir_describe_focus(sheet, timeline->grid, NULL);
    if (!timeline || !sheet->plan)
        return false;
    bool has_span = pick->row != WEIR_NONE && pick->span.graph == state->graph_index;
    if (has_span && pick->span.kind == WEIR_SPAN_FIRING && pick->span.count == 1) {
        weir_sheet_of_task(sheet, pick->span.task);
        if (!timeline->estimated)
            describe_firing(sheet, &pick->span);
        return true;
    }
    if (!has_span && weir_picks(state->selection[state->view]))
        return false;
    int32_t rank = state->focus.rank < sheet->plan->rank_count ? state->focus.rank : -1;
    if (has_span)
        describe_span(sheet, timeline, pick);
    else if (rank >= 0)
        weir_sheet_heading(sheet, NULL, weir_label_printf("Rank %d", rank).chars, NULL, NULL);
    else if (timeline->estimated)
        weir_sheet_heading(sheet, NULL, "An Ideal Step", NULL,
                           "Nothing was run. A forward firing takes 1, a backward one 2, and a "
                           "transfer no time.");
    else
        weir_sheet_heading(sheet, NULL, weir_label_printf("Step %" PRId64, sheet->step).chars, NULL,
                           "Select a firing, a wait or a rank to inspect it.");
    const weir_step_account *account = account_of(pane, sheet->step);
    if (account && rank >= 0)
        describe_rank(sheet, account, rank);
    else if (account)
        describe_step(sheet, &account->timing);
    return true;
}
