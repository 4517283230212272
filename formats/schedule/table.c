// Reads the CSV as PyTorch writes it or a spreadsheet saves it.
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "core/base/limits.h"
#include "formats/schedule/cells.h"
#include "formats/schedule/schedule.h"

#define LONGEST_CELL 96
#define MOST_DIGITS 6
#define OVERLAP_END ")OVERLAP_F_B"
#define SNIFFED_CELLS 64

const weir_action_record weir_actions[] = {
    [WEIR_RECV_F] = {"RECV_F", "recv_forward", WEIR_TASK_RECEIVE, WEIR_PASS_FORWARD},
    [WEIR_FORWARD] = {"F", "forward", WEIR_TASK_COMPUTE, WEIR_PASS_FORWARD, 1},
    [WEIR_SEND_F] = {"SEND_F", "send_forward", WEIR_TASK_SEND, WEIR_PASS_FORWARD},
    [WEIR_RECV_B] = {"RECV_B", "recv_backward", WEIR_TASK_RECEIVE, WEIR_PASS_BACKWARD},
    [WEIR_BACKWARD] = {"B", "backward", WEIR_TASK_COMPUTE, WEIR_PASS_BACKWARD, 2},
    [WEIR_BACKWARD_INPUT] = {"I", "backward_input", WEIR_TASK_COMPUTE, WEIR_PASS_BACKWARD, 1},
    [WEIR_SEND_B] = {"SEND_B", "send_backward", WEIR_TASK_SEND, WEIR_PASS_BACKWARD},
    [WEIR_BACKWARD_WEIGHT] = {"W", "backward_weight", WEIR_TASK_COMPUTE, WEIR_PASS_BACKWARD, 1},
    [WEIR_UNSHARD] = {"UNSHARD", "unshard", WEIR_TASK_COMPUTE, WEIR_PASS_FORWARD},
    [WEIR_RESHARD] = {"RESHARD", "reshard", WEIR_TASK_COMPUTE, WEIR_PASS_UPDATE},
    [WEIR_REDUCE_GRAD] = {"REDUCE_GRAD", "reduce_grad", WEIR_TASK_COMPUTE, WEIR_PASS_UPDATE},
};

weir_label weir_action_label(weir_action action) {
    return weir_label_printf(action.micro_batch < 0 ? "%d%s" : "%d%s%d", action.stage,
                             weir_actions[action.kind].word, action.micro_batch);
}

typedef struct {
    weir_bytes rest;
    int32_t row, column; // of the next cell
} scanner;

typedef struct {
    char text[LONGEST_CELL + 1]; // without quotes or spaces; cut short if it is longer
    int32_t row, column;
} table_cell;

// -1 at the end.
static int peek(const scanner *self) {
    return self->rest.size > 0 ? *self->rest.data : -1;
}

static int take(scanner *self) {
    int found = peek(self);
    if (found >= 0)
        self->rest = (weir_bytes){self->rest.data + 1, self->rest.size - 1};
    return found;
}

static bool is_blank(scanner *self, int c) {
    enum {
        NO_BREAK_SPACE = 0xa0,
        ITS_UTF8_LEAD = 0xc2,
        DOS_END = 0x1a
    };
    return c == ' ' || c == '"' || c == NO_BREAK_SPACE || c == DOS_END ||
           (c == ITS_UTF8_LEAD && peek(self) == NO_BREAK_SPACE);
}

// No action holds a comma or a tab, and a semicolon only within brackets, so any of the three ends
// a cell and quotes can be ignored.
static bool next_cell(scanner *self, table_cell *out) {
    if (peek(self) < 0)
        return false;
    *out = (table_cell){.row = self->row, .column = self->column++};
    size_t length = 0;
    for (int c = take(self); c >= 0 && c != ',' && c != '\t'; c = take(self)) {
        if (c == ';' && (out->text[0] != '(' || strchr(out->text, ')')))
            break;
        if (c == '\r' || c == '\n') {
            while (c == '\r' && peek(self) == '\r')
                take(self);
            if (c == '\r' && peek(self) == '\n')
                take(self);
            self->row++;
            self->column = 0;
            break;
        }
        if (!is_blank(self, c) && length < LONGEST_CELL)
            out->text[length++] = (char)(c > ' ' && c < 0x7f ? c : '?');
    }
    // Excel names the separator in a first line.
    if (out->row == 1 && strcasecmp(out->text, "sep=") == 0)
        out->text[0] = '\0';
    return true;
}

static int32_t take_number(const char **text) {
    int32_t number = 0, digits = 0;
    for (; isdigit((unsigned char)**text) && digits < MOST_DIGITS; digits++)
        number = number * 10 + *(*text)++ - '0';
    return digits ? number : -1;
}

static bool take_action(const char **text, weir_action *out) {
    out->stage = take_number(text);
    size_t length = 0;
    while (isalpha((unsigned char)(*text)[length]) || (*text)[length] == '_')
        length++;
    for (out->kind = 0; out->kind < WEIR_ACTION_COUNT; out->kind++) {
        const char *word = weir_actions[out->kind].word;
        if (strlen(word) != length || strncasecmp(*text, word, length) != 0)
            continue;
        *text += length;
        out->micro_batch = take_number(text);
        return out->stage >= 0 && (out->micro_batch < 0) == (out->kind >= WEIR_UNSHARD);
    }
    return false;
}

// How many actions the cell holds, or 0 if it is malformed.
static int32_t read_actions(const char *text, weir_action *out) {
    if (*text != '(')
        return take_action(&text, out) && !*text;
    text++;
    bool sound = take_action(&text, &out[0]) && *text++ == ';' && take_action(&text, &out[1]) &&
                 strcasecmp(text, OVERLAP_END) == 0;
    return sound ? 2 : 0;
}

bool weir_schedule_recognize(weir_bytes start) {
    scanner self = {start, .row = 1};
    int32_t filled = 0, sound = 0;
    weir_action actions[2];
    for (table_cell cell; filled < SNIFFED_CELLS && next_cell(&self, &cell);) {
        filled += cell.text[0] != '\0';
        sound += read_actions(cell.text, actions) > 0;
    }
    return sound > 0 && 2 * sound >= filled;
}

static weir_error *add_cell(weir_schedule *schedule, const table_cell *cell, weir_action action) {
    int32_t count = schedule->cells.count;
    schedule->ranks += count == 0 || schedule->cells.at[count - 1].row != cell->row;
    if (schedule->ranks > WEIR_MAX_RANKS)
        return weir_fail(WEIR_LIMIT, "the schedule is past the limit of %d ranks", WEIR_MAX_RANKS);
    if (count == WEIR_MAX_OPS)
        return weir_fail(WEIR_LIMIT, "the schedule is past the limit of %d actions", WEIR_MAX_OPS);
    WEIR_PUSH(schedule->arena, schedule->cells,
              (weir_schedule_cell){action, schedule->ranks - 1, cell->row, cell->column});
    if (action.stage >= schedule->stages)
        schedule->stages = action.stage + 1;
    if (action.micro_batch >= schedule->micro_batches)
        schedule->micro_batches = action.micro_batch + 1;
    schedule->has_transfers |= weir_actions[action.kind].task != WEIR_TASK_COMPUTE;
    schedule->has_backward |= action.kind >= WEIR_RECV_B && action.kind < WEIR_UNSHARD;
    return NULL;
}

// A row with no action is no rank.
weir_error *weir_schedule_parse(weir_schedule *schedule, weir_bytes text) {
    scanner self = {text, .row = 1};
    for (table_cell cell; next_cell(&self, &cell);) {
        weir_action actions[2];
        int32_t count = read_actions(cell.text, actions);
        if (count == 0 && cell.text[0])
            return weir_fail(WEIR_BAD_FILE,
                             "line %d, column %d: `%s` is no action, such as 2F0, 2SEND_B0, "
                             "2UNSHARD or (0F3;3B1)OVERLAP_F_B",
                             cell.row, cell.column, cell.text);
        for (int32_t i = 0; i < count; i++)
            WEIR_TRY(add_cell(schedule, &cell, actions[i]));
    }
    return schedule->cells.count ? NULL : weir_fail(WEIR_BAD_FILE, "it has no actions");
}
