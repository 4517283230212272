// Says what kind of mistake a mismatch is. A skipped call, a swap and the end of a rank's input all
// show as different calls under one number; the ranks' other rows and their frames tell them apart.
#include <string.h>

#include "analysis/collectives/habit.h"
#include "analysis/collectives/stages.h"
#include "analysis/collectives/wording.h"

// A swap is looked for among this many calls, and this many sides are listed.
#define SWAP_REACH 16
#define MOST_SIDES_TOLD 4

typedef struct {
    const weir_grid *grid;
    const weir_column *column;
    weir_id odd, usual; // rows
} mismatch;

static const weir_collective *row_at(const mismatch *self, weir_id id) {
    return &self->grid->table.rows.at[id];
}

// The row's rank's calls in its group, from it on.
static int32_t calls_from(const mismatch *self, weir_id id, const weir_collective **out) {
    const weir_rank_history *history = &self->grid->table.ranks.at[row_at(self, id)->rank];
    int32_t count = 0;
    for (weir_id at = id; at < history->first + history->count && count <= SWAP_REACH; at++)
        if (row_at(self, at)->group == self->column->group)
            out[count++] = row_at(self, at);
    return count;
}

// Whether both ranks go on to make the same few calls, in another order, and then agree again.
static bool is_swap(const mismatch *self) {
    const weir_collective *odd[SWAP_REACH + 1], *usual[SWAP_REACH + 1];
    int32_t odd_count = calls_from(self, self->odd, odd);
    int32_t count = calls_from(self, self->usual, usual);
    count = odd_count < count ? odd_count : count;
    for (int32_t length = 2; length <= count; length++) {
        bool same = true;
        for (int32_t i = 0; i < length && same; i++) {
            int32_t balance = 0;
            for (int32_t j = 0; j < length; j++)
                balance += weir_same_call(odd[i], odd[j]) - weir_same_call(odd[i], usual[j]);
            same = balance == 0;
        }
        if (same)
            return length == count || weir_same_call(odd[length], usual[length]);
    }
    return false;
}

// Whether the odd call is one that comes later in the usual rank's round of calls, as its earlier
// or its later rows show.
static bool is_skip(const mismatch *self) {
    const weir_collective *later[SWAP_REACH + 1];
    weir_id habit = weir_previous_round(&self->grid->table, self->usual);
    if (habit != WEIR_NONE)
        for (weir_id at = habit + 1; at < self->usual; at++)
            if (weir_same_call(row_at(self, at), row_at(self, self->odd)))
                return true;
    for (int32_t i = calls_from(self, self->usual, later) - 1; i > 0; i--)
        if (weir_same_call(later[i], row_at(self, self->odd)))
            return true;
    return false;
}

// Whether the odd rank goes on to make the usual call next.
static bool is_extra(const mismatch *self) {
    const weir_collective *later[SWAP_REACH + 1];
    return calls_from(self, self->odd, later) > 1 &&
           weir_same_call(later[1], row_at(self, self->usual));
}

typedef struct {
    const char *kind, *reading, *fix;
} verdict;

static verdict judge_sides(const mismatch *self) {
    static const char all_or_none[] = "Make the call on every rank of the group, or on none.";
    bool same_place = weir_same_step_of_program(row_at(self, self->odd), row_at(self, self->usual));
    if (is_swap(self))
        return (verdict){"collective-order", "the same calls follow in another order",
                         "Issue them in one order on every rank."};
    if (is_skip(self))
        return (verdict){"skipped-collective",
                         "the former is due later in a step, so a call was skipped", all_or_none};
    if (!same_place && is_extra(self))
        return (verdict){"skipped-collective", "the former is a call that the others never make",
                         all_or_none};
    if (!same_place && weir_has_left_loop(&self->grid->table, self->odd, self->usual))
        return (verdict){"uneven-input", "the former is past the loop, as if the input had run out",
                         WEIR_FIX_UNEVEN_BATCHES};
    if (!same_place && weir_has_left_loop(&self->grid->table, self->usual, self->odd))
        return (verdict){"uneven-input", "the latter is past the loop, as if the input had run out",
                         WEIR_FIX_UNEVEN_BATCHES};
    return (verdict){0};
}

static verdict judge(const mismatch *self) {
    weir_disagreement field = self->column->field;
    bool transfer = self->grid->table.groups.at[self->column->group].transfer;
    if (field == WEIR_DIFFERS_IN_SOURCE)
        return (verdict){"skipped-collective",
                         "that is code of its own, or a skipped call has paired the wrong tensors",
                         "Check that both lines mean the same collective."};
    if (field == WEIR_DIFFERS_IN_SHAPE)
        return (verdict){transfer ? "stage-boundary-meta" : "collective-args",
                         "the number of elements is the same, so it goes through",
                         "Check that the elements are in the same order."};
    if (transfer)
        return field == WEIR_DIFFERS_IN_NAME
                   ? (verdict){"send-recv-order", NULL, "Send and receive them in one order."}
                   : (verdict){"stage-boundary-meta", NULL,
                               "Receive into a tensor of the size and dtype that is sent."};
    verdict found = self->usual == WEIR_NONE ? (verdict){0} : judge_sides(self);
    if (found.kind)
        return found;
    if (field >= WEIR_DIFFERS_IN_NAME)
        return (verdict){"collective-order", NULL,
                         "Make the same calls, in the same order, on every rank of the group."};
    return (verdict){"collective-args", NULL,
                     field == WEIR_DIFFERS_IN_DTYPE ? "Cast the tensor to one dtype on every rank."
                                                    : "Pass sizes that agree on every rank."};
}

// The frame that tells two stacks with one source line apart.
static void append_caller(weir_text *text, const weir_stack *stack, const weir_stack *other) {
    if (strcmp(stack->source, other->source) != 0)
        return;
    for (int32_t i = 0; i < stack->frames.count; i++) {
        const weir_frame *x = &stack->frames.at[i];
        if (i >= other->frames.count || x->line != other->frames.at[i].line ||
            strcmp(x->file, other->frames.at[i].file) != 0) {
            weir_text_printf(text, " by way of %s:%d", x->file, x->line);
            return;
        }
    }
}

static void append_side(const mismatch *self, weir_text *text, const weir_ids *ranks, weir_id id,
                        weir_id other) {
    const weir_collective *row = row_at(self, id);
    weir_text_subject(text, *ranks, "calls ", "call ");
    weir_text_call(text, row);
    const weir_request *request = row->request;
    if (self->column->field == WEIR_DIFFERS_IN_SIZE && request->output_shapes &&
        strcmp(request->shapes, request->output_shapes) != 0)
        weir_text_printf(text, " (%lld elements in, %lld out)", (long long)request->elements,
                         (long long)request->output_elements);
    if (self->column->field == WEIR_DIFFERS_IN_SOURCE && row->stack && row_at(self, other)->stack)
        append_caller(text, row->stack, row_at(self, other)->stack);
}

typedef struct {
    weir_id row;
    weir_ids ranks;
} side;

// The odd ranks by what they call, and then the others.
static weir_error *append_sides(weir_arena *arena, const mismatch *self, weir_text *text) {
    side sides[MOST_SIDES_TOLD + 1] = {{0}}, *usual = &sides[MOST_SIDES_TOLD];
    int32_t count = 0, untold = 0;
    WEIR_EACH (const weir_id, id, self->column->rows) {
        int32_t i = self->grid->rows[*id].odd ? 0 : MOST_SIDES_TOLD;
        while (i < count && !weir_same_call(row_at(self, sides[i].row), row_at(self, *id)))
            i++;
        if (i == MOST_SIDES_TOLD && self->grid->rows[*id].odd) {
            untold++;
            continue;
        }
        count += i == count && i < MOST_SIDES_TOLD;
        sides[i].row = *id;
        WEIR_PUSH(arena, sides[i].ranks, row_at(self, *id)->rank);
    }
    for (int32_t i = 0; i < count; i++) {
        weir_text_printf(text, i == 0 ? "" : i + 1 == count && !untold ? " and " : ", ");
        append_side(self, text, &sides[i].ranks, sides[i].row,
                    usual->ranks.count ? self->usual : sides[(i + 1) % count].row);
    }
    if (untold)
        weir_text_printf(text, " and %d more differ%s", untold, untold == 1 ? "s" : "");
    if (usual->ranks.count) {
        weir_text_printf(text, ", but ");
        append_side(self, text, &usual->ranks, self->usual, self->odd);
    }
    return NULL;
}

weir_error *weir_word_mismatch(weir_arena *arena, const weir_grid *grid, const weir_cause *cause,
                               weir_text *summary, weir_finding *finding) {
    const weir_column *column = &grid->columns.at[cause->column];
    mismatch self = {grid, column, weir_column_row(grid, cause->column, cause->ranks.at[0]),
                     column->usual};
    verdict found = judge(&self);
    finding->kind = found.kind;
    finding->fix = found.fix;
    weir_text_printf(summary, "in %s, ", weir_column_label(grid, cause->column).chars);
    WEIR_TRY(append_sides(arena, &self, summary));
    if (column->by_history)
        weir_text_printf(summary, ", as in earlier steps");
    if (found.reading)
        weir_text_printf(summary, "; %s", found.reading);
    if (self.usual == WEIR_NONE) {
        if (!cause->doubtful)
            weir_text_printf(summary, "; these do not fit, and neither a majority nor earlier "
                                      "steps show which is wrong");
        return NULL;
    }
    const weir_collective *odd = row_at(&self, self.odd);
    finding->source = odd->stack ? odd->stack->source : NULL;
    WEIR_NEED(finding->expected = weir_call_text(arena, row_at(&self, self.usual)));
    WEIR_NEED(finding->actual = weir_call_text(arena, odd));
    return NULL;
}
