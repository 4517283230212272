// Compares what the members of each column asked for, and chooses the side that is right.
#include <stdlib.h>
#include <string.h>

#include "analysis/collectives/habit.h"
#include "analysis/collectives/stages.h"
#include "core/base/hash.h"

// What must be equal between ranks.
typedef enum {
    INPUTS, // the count of elements
    INPUTS_AND_OUTPUTS,
    PIECE,         // the count in the smaller side; one root has both sides
    TOTALS,        // nothing, but all inputs together are as many as all outputs
    INPUT_SHAPES,  // one tensor for each member
    OUTPUT_SHAPES, // the same
    NO_SIZE,
} size_rule;

static const struct {
    const char *type;
    size_rule rule;
    bool has_root;
} rules[] = {
    {WEIR_ALL_REDUCE, INPUTS},
    {WEIR_ALL_GATHER, INPUTS_AND_OUTPUTS},
    {WEIR_REDUCE_SCATTER, INPUTS_AND_OUTPUTS},
    {WEIR_ALL_TO_ALL, TOTALS},
    {WEIR_BROADCAST_MEETING, INPUTS, true},
    {"reduce", INPUTS, true},
    {"gather", PIECE, true},
    {"scatter", PIECE, true},
    {WEIR_UNEVEN_ALL_GATHER, OUTPUT_SHAPES, true},
    {WEIR_UNEVEN_REDUCE_SCATTER, INPUT_SHAPES, true},
    {WEIR_SEND, INPUTS},
    {WEIR_RECV, INPUTS},
};

static int32_t find_rule(const weir_request *request) {
    for (int32_t i = 0; i < WEIR_LENGTH(rules); i++)
        if (strcmp(request->type, rules[i].type) == 0)
            return i;
    return WEIR_NONE;
}

bool weir_has_root(const weir_request *request) {
    int32_t found = find_rule(request);
    return found != WEIR_NONE && rules[found].has_root;
}

// A plan cuts its pieces as it likes, and its meetings are told apart by name.
static size_rule rule_of(const weir_request *request) {
    int32_t found = find_rule(request);
    return found == WEIR_NONE || request->name ? NO_SIZE : rules[found].rule;
}

static uint64_t size_key(const weir_request *request) {
    int64_t in = request->elements, out = request->output_elements;
    switch (rule_of(request)) {
    case INPUTS: return (uint64_t)in;
    case INPUTS_AND_OUTPUTS: return weir_hash_int((uint64_t)in, out);
    case PIECE: return (uint64_t)(in <= 0 || (out > 0 && out < in) ? out : in);
    case INPUT_SHAPES: return weir_hash_text(0, request->shapes);
    case OUTPUT_SHAPES: return weir_hash_text(0, request->output_shapes);
    default: return 0;
    }
}

typedef struct {
    uint64_t key;
    weir_id row;
} keyed_row;

typedef struct {
    weir_grid *grid;
    keyed_row *keyed; // room for any column
    // Of the column in hand:
    weir_column *column;
    const weir_group *group;
    const char *dtype; // stands in for that of a member with no tensor
    bool first;        // no earlier column of the group is wrong
} comparer;

static const weir_collective *row_at(const comparer *self, weir_id id) {
    return &self->grid->table.rows.at[id];
}

static uint64_t field_key(const comparer *self, const weir_collective *row,
                          weir_disagreement field) {
    const weir_request *request = row->request;
    switch (field) {
    case WEIR_DIFFERS_IN_TYPE: return self->group->transfer ? 0 : weir_hash_text(0, request->type);
    case WEIR_DIFFERS_IN_NAME: return weir_hash_text(0, request->name);
    case WEIR_DIFFERS_IN_DTYPE:
        return weir_hash_text(0, *request->dtype ? request->dtype : self->dtype);
    case WEIR_DIFFERS_IN_SIZE: return size_key(request);
    case WEIR_DIFFERS_IN_SHAPE:
        return rule_of(request) <= INPUTS_AND_OUTPUTS ? weir_hash_text(0, request->shapes) : 0;
    default: // A root, a sender and a receiver have code of their own.
        return self->group->transfer || request->name || weir_has_root(request)
                   ? 0
                   : (uint64_t)(uintptr_t)row->stack;
    }
}

// Equal for rows that agree in `least` and in every graver field.
static uint64_t row_key(const comparer *self, const weir_collective *row, weir_disagreement least) {
    uint64_t key = 0;
    for (weir_disagreement field = least; field <= WEIR_DIFFERS_IN_TYPE; field++)
        key = weir_hash_int(key, (int64_t)field_key(self, row, field));
    return key;
}

static weir_disagreement gravest_difference(const comparer *self) {
    const weir_collective *first = row_at(self, self->column->rows.at[0]);
    weir_disagreement gravest = WEIR_DIFFERS_NOT;
    WEIR_EACH (const weir_id, id, self->column->rows) {
        const weir_collective *row = row_at(self, *id);
        if (row->request == first->request && row->stack == first->stack)
            continue;
        for (weir_disagreement field = WEIR_DIFFERS_IN_TYPE; field > gravest; field--)
            if (field_key(self, row, field) != field_key(self, first, field) &&
                (field > WEIR_DIFFERS_IN_SOURCE || (row->stack && first->stack)))
                gravest = field;
    }
    return gravest;
}

// Whether the members, though each agrees with each, do not add up: to one root, or to as much
// received as sent.
static bool is_unbalanced(const comparer *self) {
    const weir_column *column = self->column;
    size_rule rule = rule_of(row_at(self, column->rows.at[0])->request);
    if ((rule != TOTALS && rule != PIECE) || column->rows.count != self->group->members.count ||
        column->rows.count < 2)
        return false;
    int64_t balance = 0, roots = 0;
    WEIR_EACH (const weir_id, id, column->rows) {
        const weir_request *request = row_at(self, *id)->request;
        if (request->elements < 0 || request->output_elements < 0 ||
            (rule == PIECE && request->elements + request->output_elements == 0))
            return false;
        balance += request->elements - request->output_elements;
        roots += request->elements > 0 && request->output_elements > 0 &&
                 request->elements != request->output_elements;
    }
    if (rule == PIECE && roots > 1)
        return true;
    return !self->group->members_inferred && (rule == PIECE ? roots == 0 : balance != 0);
}

static int compare_keyed(const void *a, const void *b) {
    const keyed_row *x = a, *y = b;
    return x->key != y->key ? (x->key < y->key ? -1 : 1) : x->row - y->row;
}

// With `exactly`, the sizes count even where they may differ between ranks.
static bool keeps_habit(const comparer *self, weir_id id, bool exactly) {
    const weir_collective *row = row_at(self, id);
    weir_id habit = weir_habit(&self->grid->table, row->rank, id);
    if (habit == WEIR_NONE)
        return false;
    const weir_collective *usual = row_at(self, habit);
    return exactly ? weir_same_call(usual, row)
                   : weir_same_step_of_program(usual, row) &&
                         row_key(self, usual, WEIR_DIFFERS_IN_SIZE) ==
                             row_key(self, row, WEIR_DIFFERS_IN_SIZE);
}

static int32_t side_end(const comparer *self, int32_t start) {
    int32_t end = start + 1;
    while (end < self->column->rows.count && self->keyed[end].key == self->keyed[start].key)
        end++;
    return end;
}

// Among the sides of this size. Returns how many are as steady as the chosen one.
static int32_t find_steadiest(const comparer *self, int32_t size, int32_t *chosen) {
    int32_t best = 1, equals = 0;
    for (int32_t start = 0, end; start < self->column->rows.count; start = end) {
        weir_id row = self->keyed[start].row;
        end = side_end(self, start);
        if (end - start != size || !keeps_habit(self, row, false))
            continue;
        int32_t steadiness = weir_has_just_changed(&self->grid->table, row) ? 1 : 2;
        if (steadiness < best)
            continue;
        equals = steadiness > best ? 1 : equals + 1;
        best = steadiness;
        *chosen = start;
    }
    return equals;
}

// The largest side is right. Among equals, it is the one side that does as it did before.
static void take_sides(comparer *self) {
    weir_column *column = self->column;
    int32_t count = column->rows.count, largest = 0, equals = 0, chosen = 0;
    weir_disagreement least =
        weir_cannot_work(column->field) ? WEIR_DIFFERS_IN_SIZE : column->field;
    for (int32_t i = 0; i < count; i++)
        self->keyed[i] =
            (keyed_row){row_key(self, row_at(self, column->rows.at[i]), least), column->rows.at[i]};
    qsort(self->keyed, (size_t)count, sizeof *self->keyed, compare_keyed);
    for (int32_t start = 0, end; start < count; start = end) {
        end = side_end(self, start);
        if (end - start > largest) {
            largest = end - start;
            chosen = start;
            equals = 0;
        }
        equals += end - start == largest;
    }
    if (equals > 1 && self->first && weir_cannot_work(column->field)) {
        equals = find_steadiest(self, largest, &chosen);
        column->by_history = equals == 1;
    }
    column->usual = equals == 1 ? self->keyed[chosen].row : WEIR_NONE;
    for (int32_t i = 0; i < count; i++)
        self->grid->rows[self->keyed[i].row].odd =
            equals != 1 || self->keyed[i].key != self->keyed[chosen].key;
}

// Ranks may differ, so there are no sides: the odd ones are those that changed, if most did not.
static void blame_changes(comparer *self) {
    weir_column *column = self->column;
    int32_t changed = 0;
    column->usual = WEIR_NONE;
    WEIR_EACH (const weir_id, id, column->rows) {
        bool odd = self->grid->rows[*id].odd = !self->first || !keeps_habit(self, *id, true);
        changed += odd;
        column->usual = odd ? column->usual : *id;
    }
    column->by_history = changed > 0 && 2 * changed <= column->rows.count;
    if (column->by_history)
        return;
    column->usual = WEIR_NONE;
    WEIR_EACH (const weir_id, id, column->rows)
        self->grid->rows[*id].odd = true;
}

// Rows may be paired wrongly if their ranks have several orders, or if the count was lost.
static bool surely_paired(const comparer *self) {
    WEIR_EACH (const weir_id, id, self->column->rows) {
        const weir_collective *row = row_at(self, *id);
        if (self->grid->table.ranks.at[row->rank].concurrent ||
            (self->group->pairs_inferred && !weir_is_unfinished(row)))
            return false;
    }
    return true;
}

static void compare_column(comparer *self) {
    weir_column *column = self->column;
    column->usual = column->rows.at[0];
    if (!surely_paired(self))
        return;
    self->dtype = "";
    for (int32_t i = 0; i < column->rows.count && !*self->dtype; i++)
        self->dtype = row_at(self, column->rows.at[i])->request->dtype;
    column->field = gravest_difference(self);
    if (!weir_cannot_work(column->field) && is_unbalanced(self)) {
        column->field = WEIR_DIFFERS_IN_SIZE;
        blame_changes(self);
    } else if (column->field != WEIR_DIFFERS_NOT) {
        take_sides(self);
    }
}

static weir_error *add_mismatch(weir_arena *arena, weir_grid *grid, weir_id id) {
    const weir_column *column = &grid->columns.at[id];
    weir_cause cause = {WEIR_CAUSE_MISMATCH, id, .by_history = column->by_history,
                        .doubtful = !weir_cannot_work(column->field)};
    WEIR_EACH (const weir_id, row, column->rows)
        if (grid->rows[*row].odd)
            WEIR_PUSH(arena, cause.ranks, grid->table.rows.at[*row].rank);
    if (column->usual != WEIR_NONE && !cause.doubtful)
        cause.culprits = cause.ranks;
    WEIR_PUSH(arena, grid->causes, cause);
    return NULL;
}

// What follows a group's first mismatch is its consequence, and one doubt is enough.
weir_error *weir_grid_compare(weir_arena *arena, weir_grid *grid) {
    comparer self = {grid};
    weir_disagreement *found; // for each group: the gravest so far
    int32_t most_rows = 0;
    WEIR_EACH (const weir_column, column, grid->columns)
        most_rows = column->rows.count > most_rows ? column->rows.count : most_rows;
    WEIR_ALLOC(arena, self.keyed, most_rows);
    WEIR_ALLOC(arena, found, grid->table.groups.count);
    for (weir_id id = 0; id < grid->columns.count; id++) {
        self.column = &grid->columns.at[id];
        self.group = &grid->table.groups.at[self.column->group];
        weir_disagreement *earlier = &found[self.column->group];
        self.first = !weir_cannot_work(*earlier);
        compare_column(&self);
        weir_disagreement field = self.column->field;
        if (self.first && (weir_cannot_work(field) || (field && !*earlier))) {
            *earlier = field;
            WEIR_TRY(add_mismatch(arena, grid, id));
        }
    }
    return NULL;
}
