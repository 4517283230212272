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

// How many rows before `end` the habit lies, or 0. This is the Z algorithm, run backwards:
// matched[k] rows before `end - k` are like those before `end`.
static int32_t find_period(const weir_collective *end, int32_t count, likeness *alike) {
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
    bool telling = length >= TELLING_MATCH || length >= 2 * best || best + length == count;
    return unanimous || telling ? best : 0;
}

weir_id weir_habit(const weir_collectives *table, int32_t rank, weir_id position) {
    int32_t count = position - table->ranks.at[rank].first;
    if (count <= 0 || table->ranks.at[rank].count == 0)
        return WEIR_NONE;
    count = count < WEIR_HABIT_ROWS ? count : WEIR_HABIT_ROWS;
    const weir_collective *end = table->rows.at + position;
    int32_t period = find_period(end, count, weir_same_call);
    // Sizes may change from step to step.
    period = period ? period : find_period(end, count, weir_same_step_of_program);
    return period ? position - period : WEIR_NONE;
}
