// The calls of two ranks in a table.
#include "gui/compare/compare.h"

#include <inttypes.h>

#include "gui/pages/rows.h"
#include "gui/ranks/describe.h"

enum {
    FIRST_CALL,
    VERDICT,
    SECOND_CALL,
    COLUMN_COUNT,
    VERDICT_WIDTH = 136,
};

// Two runs part where any rank first does, counting by that rank's own calls.
static weir_error *find_first_rank(weir_comparison *out) {
    int32_t count =
        MIN(out->callers[0].grid->table.ranks.count, out->callers[1].grid->table.ranks.count);
    int32_t best = 0, earliest = INT32_MAX;
    for (int32_t rank = 0; rank < count; rank++) {
        weir_arena scratch = {0};
        weir_pairing pairing;
        out->callers[0].rank = out->callers[1].rank = rank;
        weir_error *error = weir_pair_calls(&scratch, out->callers, &pairing);
        weir_arena_free(&scratch);
        WEIR_TRY(error);
        if (pairing.first_difference != WEIR_NONE && pairing.first_difference < earliest) {
            earliest = pairing.first_difference;
            best = rank;
        }
    }
    out->callers[0].rank = out->callers[1].rank = best;
    return NULL;
}

weir_error *weir_compare_calls_read(weir_arena *arena, weir_trace *first, weir_trace *second,
                                    const int32_t ranks[2], weir_comparison *out) {
    weir_grid *grids[2];
    WEIR_TRY(weir_grid_read(arena, first, WEIR_LAST_STEPS, &grids[0]));
    grids[1] = grids[0];
    if (second)
        WEIR_TRY(weir_grid_read(arena, second, WEIR_LAST_STEPS, &grids[1]));
    int32_t rank = ranks[0] >= 0 ? ranks[0] : MAX(grids[0]->bad_rank, 0);
    out->callers[0] = (weir_caller){grids[0], rank};
    out->callers[1] =
        (weir_caller){grids[1], ranks[1] >= 0 ? ranks[1] : weir_usual_peer(grids[0], rank)};
    if (second && ranks[1] < 0)
        WEIR_TRY(find_first_rank(out));
    return weir_pair_calls(arena, out->callers, &out->pairing);
}

static char *text_at(void *owner, int32_t row, int32_t column, const char **classes) {
    const weir_comparison *comparison = ((const weir_compare_pane *)owner)->comparison;
    const weir_call_pair *pair = &comparison->pairing.pairs.at[row];
    *classes = pair->difference ? "error" : column == VERDICT ? "dim-label" : "";
    if (column == VERDICT)
        return pair->difference ? g_strdup_printf("≠ %s", pair->difference) : g_strdup("=");
    int side = column == SECOND_CALL;
    const weir_collective *call = pair->rows[side];
    if (!call)
        return g_strdup("");
    return g_strdup_printf(
        "%s · #%" PRId64 " in %s", weir_request_label(call->request).chars, call->sequence,
        weir_group_label(&comparison->callers[side].grid->table.groups.at[call->group]).chars);
}

static void choose(void *owner, int32_t row, bool activated) {
    weir_compare_pane *pane = owner;
    const weir_comparison *comparison = pane->comparison;
    const weir_call_pair *pair = &comparison->pairing.pairs.at[row];
    const weir_collective *call = pair->rows[0] || pane->other ? pair->rows[0] : pair->rows[1];
    weir_focus focus = WEIR_NO_FOCUS;
    focus.rank = call ? call->rank : comparison->callers[0].rank;
    if (call) {
        focus.group = comparison->callers[0].grid->table.groups.at[call->group].name;
        focus.sequence = call->sequence;
    }
    pane->at = row;
    weir_state_set_focus(pane->state, focus);
    weir_compare_announce(pane);
    if (activated && weir_page_applies(pane->state, WEIR_PAGE_RANKS))
        weir_state_set_page(pane->state, WEIR_PAGE_RANKS);
}

static weir_label caller_label(const weir_compare_pane *pane, int side) {
    int32_t rank = pane->comparison->callers[side].rank;
    if (!pane->other)
        return weir_label_printf("Rank %d", rank);
    g_autofree char *name = g_path_get_basename(weir_compare_document(pane, side)->path);
    return weir_label_printf("Rank %d of %s", rank, name);
}

static weir_label parting_label(const weir_call_pair *pair) {
    return pair->rows[0] && pair->rows[1]
               ? weir_label_printf("the next differs in %s", pair->difference)
               : weir_label_printf("only one made the next");
}

void weir_compare_calls_show(weir_compare_pane *pane) {
    const weir_pairing *pairing = &pane->comparison->pairing;
    weir_label titles[2] = {caller_label(pane, 0), caller_label(pane, 1)};
    weir_rows_show(
        pane->rows,
        (weir_rows_column[]){{titles[0].chars}, {"Difference", VERDICT_WIDTH}, {titles[1].chars}},
        COLUMN_COUNT, pairing->pairs.count);
    pane->updating = true;
    for (int side = 0; side < 2; side++) {
        const weir_caller *caller = &pane->comparison->callers[side];
        gtk_spin_button_set_range(GTK_SPIN_BUTTON(pane->rank_buttons[side]), 0,
                                  caller->grid->table.ranks.count - 1);
        gtk_spin_button_set_value(GTK_SPIN_BUTTON(pane->rank_buttons[side]), caller->rank);
    }
    pane->updating = false;
    int32_t first = pairing->first_difference, count = pairing->pairs.count;
    weir_label summary =
        weir_label_printf("Both made the same %d call%s.", count, weir_plural(count));
    if (count == 0)
        summary = weir_label_printf("Neither made a call that was recorded.");
    if (first != WEIR_NONE)
        summary =
            weir_label_printf("They part after %d recorded call%s: %s.", first, weir_plural(first),
                              parting_label(&pairing->pairs.at[first]).chars);
    weir_label_show(pane->summary, summary.chars);
    if (first != WEIR_NONE)
        weir_rows_go_to(pane->rows, first);
}

void weir_compare_calls_describe(const weir_compare_pane *pane, weir_sheet *sheet) {
    const weir_comparison *comparison = pane->comparison;
    if (pane->at == WEIR_NONE) {
        weir_sheet_heading(sheet, NULL, "Two Ranks", NULL, "Select a row to inspect both calls.");
        return;
    }
    const weir_call_pair *pair = &comparison->pairing.pairs.at[pane->at];
    weir_sheet_heading(sheet, NULL, weir_label_printf("Call %d", pane->at + 1).chars, NULL,
                       pair->difference ? "They differ. Enter shows it among all ranks."
                                        : "They agree.");
    for (int side = 0; side < 2; side++) {
        const char *title = weir_arena_strdup(&sheet->arena, caller_label(pane, side).chars);
        weir_sheet_section(sheet, title);
        if (pair->rows[side])
            weir_describe_collective(sheet, comparison->callers[side].grid, pair->rows[side],
                                     title);
        else
            weir_sheet_fact(sheet, "Call", "none");
    }
}

GtkWidget *weir_compare_calls_new(weir_compare_pane *pane) {
    static const weir_rows_class class = {"Calls side by side", text_at, choose};
    return pane->rows = weir_rows_new(&class, pane);
}
