#include "analysis/collectives/habit.h"

#include <string.h>

// A match of this many rows, or of two rounds, is believed even if shorter ones went on
// differently.
#define TELLING_MATCH 4

typedef bool likeness(const weir_collective *a, const weir_collective *b);

bool weir_same_step_of_program(const weir_collective *a, const weir_collective *b) {
    return a->group == b->group && a->stack == b->stack &&
           strcmp(a->request->type, b->request->type) == 0;
}

bool weir_same_call(const weir_collective *a, const weir_collective *b) {
    return a->group == b->group && a->stack == b->stack && a->request == b->request;
}

typedef struct {
    int32_t period; // how many rows back the longest match ends; 0 if there is none
    bool telling;
    bool lasting; // it is a whole round long, or goes back as far as the rows do
} match;

// This is the Z algorithm, run backwards:
// matched[k] rows before `end - k` are like those before `end`.
static match find_match(const weir_collective *end, int32_t count, likeness *alike) {
    int16_t matched[WEIR_HABIT_ROWS];
    int32_t best = 0;
    bool unanimous = true;
    for (int32_t k = 1, left = 0, right = 0; k < count; k++) {
        int32_t length = 0;
        if (k < right)
            length = matched[k - left] < right - k ? matched[k - left] : right - k;
        while (k + length < count && alike(end - 1 - length, end - 1 - k - length))
            length++;
        matched[k] = (int16_t)length;
        if (k + length > right) {
            left = k;
            right = k + length;
        }
        if (length == 0)
            continue;
        unanimous = unanimous && (best == 0 || alike(end - best, end - k));
        best = best == 0 || length > matched[best] ? k : best;
    }
    int32_t length = best ? matched[best] : 0;
    bool all = best + length == count;
    return (match){best,
                   best && (unanimous || all || length >= TELLING_MATCH || length >= 2 * best),
                   all || length >= best};
}

static match match_before(const weir_collectives *table, int32_t rank, weir_id position) {
    int32_t count = position - table->ranks.at[rank].first;
    if (count <= 0 || table->ranks.at[rank].count == 0)
        return (match){0};
    count = count < WEIR_HABIT_ROWS ? count : WEIR_HABIT_ROWS;
    match exact = find_match(table->rows.at + position, count, weir_same_call);
    // Sizes may change from step to step.
    return exact.telling ? exact
                         : find_match(table->rows.at + position, count, weir_same_step_of_program);
}

weir_id weir_habit(const weir_collectives *table, int32_t rank, weir_id position) {
    match found = match_before(table, rank, position);
    return found.telling ? position - found.period : WEIR_NONE;
}

bool weir_has_just_changed(const weir_collectives *table, weir_id id) {
    match found = match_before(table, table->rows.at[id].rank, id);
    return found.period > 0 && !found.lasting;
}

weir_id weir_previous_round(const weir_collectives *table, weir_id id) {
    const weir_collective *row = &table->rows.at[id];
    weir_id at = weir_habit(table, row->rank, id);
    if (at != WEIR_NONE && weir_same_step_of_program(&table->rows.at[at], row))
        return at;
    for (at = id - 1; at >= table->ranks.at[row->rank].first && id - at <= WEIR_HABIT_ROWS; at--)
        if (weir_same_step_of_program(&table->rows.at[at], row))
            return at;
    return WEIR_NONE;
}

// Whether `a` is further down the source than `b`, in the function in which they part.
static bool comes_after(const weir_stack *a, const weir_stack *b) {
    for (int32_t i = a->frames.count - 1, j = b->frames.count - 1; i >= 0 && j >= 0; i--, j--) {
        const weir_frame *x = &a->frames.at[i], *y = &b->frames.at[j];
        if (strcmp(x->function, y->function) != 0 || strcmp(x->file, y->file) != 0)
            return false;
        if (x->line != y->line)
            return x->line > y->line;
    }
    return false;
}

bool weir_has_left_loop(const weir_collectives *table, weir_id left, weir_id looping) {
    const weir_collective *row = &table->rows.at[left], *other = &table->rows.at[looping];
    weir_id habit = weir_previous_round(table, looping);
    if (habit == WEIR_NONE ||
        (row->request->elements > 0 && row->request->elements == other->request->elements))
        return false;
    for (weir_id at = habit; at < looping; at++) {
        const weir_collective *earlier = &table->rows.at[at];
        if (weir_same_step_of_program(earlier, row) ||
            (row->stack && earlier->stack && !comes_after(row->stack, earlier->stack)))
            return false;
    }
    return row->stack || strcmp(row->request->type, WEIR_BARRIER) == 0;
}
