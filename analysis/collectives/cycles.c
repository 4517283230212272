// Finds the sets of ranks that wait for each other, and the ranks that made them do so.
#include "analysis/collectives/habit.h"
#include "analysis/collectives/stages.h"

// The graph's nodes are the ranks and then the waits. A rank leads to its waits, and those to the
// ranks that they await.
typedef struct {
    weir_ids next;
    int32_t visited, lowest, edge; // Tarjan's; `visited` counts from 1
    int32_t component;             // a node of it; WEIR_NONE while it is on the stack
    weir_id came_from;
} node;

typedef struct {
    weir_arena *arena;
    weir_grid *grid;
    int32_t ranks, visits;
    node *nodes;
    weir_ids stack, path;
    weir_causes *out;
} finder;

static weir_error *link_nodes(finder *self) {
    const weir_grid *grid = self->grid;
    WEIR_ALLOC(self->arena, self->nodes, self->ranks + grid->waits.count);
    for (weir_id id = 0; id < grid->waits.count; id++) {
        const weir_grid_wait *wait = &grid->waits.at[id];
        if (weir_cannot_work(grid->columns.at[wait->column].field))
            continue;
        self->nodes[self->ranks + id].next = wait->awaited;
        WEIR_EACH (const int32_t, rank, wait->waiting)
            WEIR_PUSH(self->arena, self->nodes[*rank].next, self->ranks + id);
    }
    return NULL;
}

// A shortest way from the rank back to itself. The cause gets the column in which it is awaited.
static weir_error *trace_cycle(finder *self, int32_t start, weir_cause *cause) {
    node *nodes = self->nodes;
    weir_ids queue = {0}, backwards = {0};
    WEIR_PUSH(self->arena, queue, start);
    for (int32_t i = 0; i < queue.count && nodes[start].came_from == WEIR_NONE; i++) {
        WEIR_EACH (const weir_id, next, nodes[queue.at[i]].next) {
            if (nodes[*next].component != nodes[start].component ||
                nodes[*next].came_from != WEIR_NONE)
                continue;
            nodes[*next].came_from = queue.at[i];
            WEIR_PUSH(self->arena, queue, *next);
        }
    }
    cause->column = self->grid->waits.at[nodes[start].came_from - self->ranks].column;
    for (weir_id at = nodes[start].came_from; at != start; at = nodes[at].came_from) {
        if (at < self->ranks)
            WEIR_PUSH(self->arena, backwards, at);
        else
            self->grid->waits.at[at - self->ranks].in_cycle = true;
    }
    WEIR_PUSH(self->arena, cause->cycle, start);
    while (backwards.count > 0)
        WEIR_PUSH(self->arena, cause->cycle, backwards.at[--backwards.count]);
    return NULL;
}

static weir_id column_of(const weir_grid *grid, int32_t rank) {
    return grid->rows[grid->ranks[rank].row].column;
}

// Where the ranks are in just two collectives, all of them belong to both, and the fewer are wrong.
static weir_error *blame_minority(finder *self, weir_cause *cause) {
    weir_id columns[2] = {column_of(self->grid, cause->ranks.at[0]), WEIR_NONE};
    weir_ids sides[2] = {0};
    WEIR_EACH (const int32_t, rank, cause->ranks) {
        weir_id column = column_of(self->grid, *rank);
        int side = column != columns[0];
        if (columns[side] != WEIR_NONE && columns[side] != column)
            return NULL;
        columns[side] = column;
        WEIR_PUSH(self->arena, sides[side], *rank);
    }
    if (sides[0].count != sides[1].count)
        cause->culprits = sides[sides[1].count < sides[0].count];
    return NULL;
}

// Blames those that do not do as they did before, if others do. Failing that, one that skipped a
// call may have fallen back into step since.
static weir_error *blame_changes(finder *self, weir_cause *cause) {
    const weir_collectives *table = &self->grid->table;
    weir_ids changed = {0}, just_changed = {0};
    int32_t kept = 0, steady = 0;
    WEIR_EACH (const int32_t, rank, cause->ranks) {
        weir_id row = self->grid->ranks[*rank].row;
        while (row > table->ranks.at[*rank].first && table->rows.at[row].batched)
            row--;
        weir_id habit = weir_habit(table, *rank, row);
        bool keeps = habit != WEIR_NONE &&
                     weir_same_step_of_program(&table->rows.at[habit], &table->rows.at[row]);
        kept += keeps;
        if (habit != WEIR_NONE && !keeps)
            WEIR_PUSH(self->arena, changed, *rank);
        else if (weir_has_just_changed(table, row))
            WEIR_PUSH(self->arena, just_changed, *rank);
        else
            steady += keeps;
    }
    if (changed.count ? kept > 0 : steady > 0)
        cause->culprits = changed.count ? changed : just_changed;
    cause->by_history = cause->culprits.count > 0;
    return NULL;
}

// The component is the top of the stack, down to `root`.
static weir_error *close_component(finder *self, weir_id root) {
    weir_cause cause = {WEIR_CAUSE_CYCLE};
    for (weir_id top = WEIR_NONE; top != root;) {
        top = self->stack.at[--self->stack.count];
        self->nodes[top].component = root;
        if (top < self->ranks)
            WEIR_PUSH(self->arena, cause.ranks, top);
    }
    if (cause.ranks.count < 2)
        return NULL;
    weir_ids_sort(&cause.ranks);
    WEIR_TRY(blame_minority(self, &cause));
    if (cause.culprits.count == 0)
        WEIR_TRY(blame_changes(self, &cause));
    WEIR_TRY(
        trace_cycle(self, cause.culprits.count ? cause.culprits.at[0] : cause.ranks.at[0], &cause));
    WEIR_PUSH(self->arena, *self->out, cause);
    return NULL;
}

static weir_error *enter(finder *self, weir_id id) {
    node *each = &self->nodes[id];
    each->visited = each->lowest = ++self->visits;
    each->component = each->came_from = WEIR_NONE;
    WEIR_PUSH(self->arena, self->stack, id);
    WEIR_PUSH(self->arena, self->path, id);
    return NULL;
}

static weir_error *search_from(finder *self, weir_id start) {
    WEIR_TRY(enter(self, start));
    while (self->path.count > 0) {
        weir_id id = self->path.at[self->path.count - 1];
        node *each = &self->nodes[id];
        if (each->edge == each->next.count) {
            self->path.count--;
            if (each->lowest == each->visited)
                WEIR_TRY(close_component(self, id));
            continue;
        }
        const node *next = &self->nodes[each->next.at[each->edge]];
        if (!next->visited) {
            WEIR_TRY(enter(self, each->next.at[each->edge]));
            continue;
        }
        if (next->component == WEIR_NONE && next->lowest < each->lowest)
            each->lowest = next->lowest;
        each->edge++;
    }
    return NULL;
}

weir_error *weir_grid_find_cycles(weir_arena *arena, weir_grid *grid, weir_causes *out) {
    *out = (weir_causes){0};
    finder self = {arena, grid, grid->table.ranks.count, .out = out};
    WEIR_TRY(link_nodes(&self));
    for (int32_t rank = 0; rank < self.ranks; rank++)
        if (!self.nodes[rank].visited)
            WEIR_TRY(search_from(&self, rank));
    return NULL;
}
