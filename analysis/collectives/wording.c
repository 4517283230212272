#include "analysis/collectives/wording.h"

#include "analysis/collectives/habit.h"
#include "analysis/collectives/stages.h"

// A longer cycle is left to the list of waits, and further ranks to the grid.
#define MOST_LINKS_TOLD 4
#define MOST_RANKS_TOLD 8

void weir_text_call(weir_text *text, const weir_collective *row) {
    weir_text_printf(text, "%s%s%s", weir_request_label(row->request).chars,
                     row->stack ? " at " : "", row->stack ? row->stack->source : "");
}

const char *weir_call_text(weir_arena *arena, const weir_collective *row) {
    weir_text text = {0};
    weir_text_call(&text, row);
    return weir_text_finish(&text, arena);
}

weir_error *weir_add_consequence(weir_arena *arena, weir_text *text, weir_finding *finding) {
    const char *sentence;
    WEIR_TRY(weir_text_sentence(text, arena, &sentence));
    WEIR_PUSH(arena, finding->consequences, sentence);
    return NULL;
}

static const weir_collective *first_row(const weir_grid *grid, weir_id column) {
    return &grid->table.rows.at[grid->columns.at[column].rows.at[0]];
}

// "collective 9 of group 0 (default_pg), the all_reduce of f32 [676] at train.py:88"
static void append_place(weir_text *text, const weir_grid *grid, weir_id column) {
    bool transfer = grid->table.groups.at[grid->columns.at[column].group].transfer;
    weir_text_printf(text, "%s, %s ", weir_column_label(grid, column).chars,
                     transfer ? "whose other end is the" : "the");
    weir_text_call(text, first_row(grid, column));
}

static weir_error *blame_changed_order(weir_arena *arena, const weir_grid *grid,
                                       const weir_cause *cause, weir_text *summary,
                                       weir_finding *finding) {
    weir_text_printf(summary, "; ");
    if (cause->culprits.count == 0) {
        weir_text_printf(summary, "nothing shows which of them is wrong");
        return NULL;
    }
    weir_id awaited = grid->columns.at[cause->column].rows.at[0];
    weir_id odd = grid->ranks[cause->culprits.at[0]].row;
    const weir_collective *row = &grid->table.rows.at[odd];
    if (weir_has_left_loop(&grid->table, odd, awaited)) {
        finding->kind = "uneven-input";
        finding->fix = WEIR_FIX_UNEVEN_BATCHES;
        weir_text_subject(summary, cause->culprits, "is", "are");
        weir_text_printf(summary, " past the loop, as if the input had run out");
    } else if (cause->by_history) {
        weir_text_ranks(summary, cause->culprits.at, cause->culprits.count);
        weir_text_printf(summary, " left the order of earlier steps");
    } else {
        weir_text_subject(summary, cause->culprits, "is outnumbered", "are outnumbered");
    }
    const weir_collective *sides[] = {&grid->table.rows.at[awaited], row};
    const char **texts[] = {&finding->expected, &finding->actual};
    for (int i = 0; i < 2; i++) {
        const weir_group *group = &grid->table.groups.at[sides[i]->group];
        weir_text text = {0};
        weir_text_printf(&text, "%s%s: %s", group->transfer ? "" : "group ", group->name,
                         i == 0 && group->transfer ? "the other end of " : "");
        weir_text_call(&text, sides[i]);
        WEIR_NEED(*texts[i] = weir_text_finish(&text, arena));
    }
    finding->source = row->stack ? row->stack->source : NULL;
    return NULL;
}

weir_error *weir_word_cycle(weir_arena *arena, const weir_grid *grid, const weir_cause *cause,
                            weir_text *summary, weir_finding *finding) {
    bool transfers = true;
    WEIR_EACH (const int32_t, rank, cause->cycle)
        transfers &=
            grid->table.groups.at[grid->table.rows.at[grid->ranks[*rank].row].group].transfer;
    finding->kind = transfers ? "send-recv-order" : "collective-order";
    finding->fix = transfers ? "Let one side receive first, or post both in one batch."
                             : "Enter the groups in one order on every rank, and let none skip "
                               "a collective.";
    weir_text_subject(summary, cause->ranks, "", "wait for each other");
    for (int32_t i = 0; i < cause->cycle.count && cause->cycle.count <= MOST_LINKS_TOLD; i++) {
        weir_id row = grid->ranks[cause->cycle.at[i]].row;
        weir_text_printf(summary, "%s rank %d %sin the %s that is %s", i ? "," : ":",
                         cause->cycle.at[i], i ? "" : "is ", grid->table.rows.at[row].request->type,
                         weir_column_label(grid, grid->rows[row].column).chars);
    }
    return blame_changed_order(arena, grid, cause, summary, finding);
}

static weir_error *tell_last_call(weir_arena *arena, const weir_grid *grid, int32_t rank,
                                  weir_finding *finding) {
    const weir_grid_rank *each = &grid->ranks[rank];
    if (each->row == WEIR_NONE)
        return NULL;
    weir_text text = {0};
    weir_text_printf(&text, "the last call of rank %d was %s, the ", rank,
                     weir_column_label(grid, grid->rows[each->row].column).chars);
    weir_text_call(&text, &grid->table.rows.at[each->row]);
    if (each->unnoticed > 1)
        weir_text_printf(&text,
                         "; it has not noticed that %d of its calls finished, as happens after an "
                         "error on its device",
                         each->unnoticed);
    return weir_add_consequence(arena, &text, finding);
}

weir_error *weir_word_absent(weir_arena *arena, const weir_grid *grid, const weir_cause *cause,
                             weir_text *summary, weir_finding *finding) {
    bool outdated = cause->kind == WEIR_CAUSE_OUTDATED, one = cause->ranks.count == 1;
    finding->kind = outdated ? "incomplete-trace" : "stuck-rank";
    if (outdated) {
        weir_text_printf(summary, "the others finished collectives with ");
        weir_text_ranks(summary, cause->ranks.at, cause->ranks.count);
        weir_text_printf(summary, " after the dump%s there, so it is unknown who has entered ",
                         weir_plural(cause->ranks.count));
        append_place(summary, grid, cause->column);
        finding->fix = "Dump all ranks once the job has stopped moving.";
        return NULL;
    }
    weir_text_subject(summary, cause->ranks, "never entered ", "never entered ");
    append_place(summary, grid, cause->column);
    weir_text_printf(summary, ", and %s in no other: ", one ? "is" : "are");
    if (cause->culprits.count == cause->ranks.count)
        weir_text_printf(summary, "%s stuck, slow or finished, which a dump cannot tell apart",
                         one ? "it is" : "they are");
    else if (grid->table.ranks.at[cause->ranks.at[0]].hides_transfers)
        weir_text_printf(summary, "%s may be stuck, or waiting in a transfer that is not recorded",
                         one ? "it" : "each");
    else
        weir_text_printf(summary, "the dumps do not say which of them belong to the group");
    finding->fix = "See where the process is (py-spy dump) and read its log. If it has run out of "
                   "input, give every rank the same number of batches.";
    for (int32_t i = 0; i < cause->ranks.count && i < MOST_RANKS_TOLD; i++)
        WEIR_TRY(tell_last_call(arena, grid, cause->ranks.at[i], finding));
    return NULL;
}

weir_error *weir_word_no_record(weir_arena *arena, const weir_grid *grid, const weir_cause *cause,
                                weir_text *summary, weir_finding *finding) {
    (void)arena;
    bool cut_off = false;
    WEIR_EACH (const int32_t, rank, cause->ranks)
        cut_off |= grid->table.ranks.at[*rank].extent == WEIR_HISTORY_CUT_OFF;
    finding->kind = "dead-rank";
    weir_text_subject(summary, cause->ranks, "left", "left");
    weir_text_printf(summary, cut_off ? " no whole dump" : " no dump");
    weir_text_printf(summary, cause->doubtful ? ", and gloo does not say whether the others' last "
                                                "call succeeded: "
                                              : ", and nobody else is awaited in ");
    append_place(summary, grid, cause->column);
    finding->fix = "A rank that dies or freezes writes no dump: look at its exit status, its log "
                   "and its host. If a file was only left behind, add it.";
    return NULL;
}

weir_error *weir_word_all_there(weir_arena *arena, const weir_grid *grid, const weir_cause *cause,
                                weir_text *summary, weir_finding *finding) {
    const weir_column *column = &grid->columns.at[cause->column];
    finding->kind = cause->doubtful ? "unfinished-run" : "stuck-rank";
    weir_text_printf(summary, "every %smember entered ",
                     grid->table.groups.at[column->group].members_inferred ? "known " : "");
    append_place(summary, grid, cause->column);
    weir_text_printf(summary, ", but it %s, and no rank is to blame for a call",
                     cause->doubtful ? "has not finished" : "timed out");
    finding->fix = "If the job hung, look at the network and the devices, and at what a dump does "
                   "not record: the root, the reduction and the splits of an all_to_all.";
    weir_ids unstarted = {0};
    bool any_started = false;
    WEIR_EACH (const weir_id, id, column->rows) {
        const weir_collective *row = &grid->table.rows.at[*id];
        any_started |= row->state == WEIR_PART_STARTED;
        if (row->state == WEIR_PART_SCHEDULED)
            WEIR_PUSH(arena, unstarted, row->rank);
    }
    if (!any_started || unstarted.count == 0)
        return NULL;
    weir_text text = {0};
    weir_text_subject(&text, unstarted, "has", "have");
    weir_text_printf(&text, " not been seen to start it on the device, while others have");
    return weir_add_consequence(arena, &text, finding);
}
