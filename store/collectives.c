// Reads the rows of `collectives` that a plan's firings make.
#include "store/collectives.h"

#include <stdlib.h>

#include "store/reader.h"
#include "store/requests.h"
#include "store/rows.h"

// Enough to show what a rank usually does.
#define TAIL_STEPS 4

// A row of graph_meetings: what a position of a stream is in every step.
typedef struct {
    weir_collective row; // its sequence is the ordinal within a step
    int64_t per_step;
} pattern;

typedef struct {
    weir_trace *trace;
    weir_request_pool pool;
    weir_arena scratch;
    int64_t first_step, end_step;
    weir_collectives *table;
    // Of the graph in hand:
    int32_t graph;
    weir_map group_ids;
} reader;

const char *weir_part_state_name(weir_part_state state) {
    static const char *const names[] = {"scheduled", "started", "failed", "retired", "completed"};
    return names[state];
}

int32_t weir_group_member(const weir_group *group, int32_t rank) {
    return weir_ids_find(&group->members, rank);
}

static weir_error *find_group(reader *self, const char *name, const weir_task *task, weir_id *out) {
    if ((*out = weir_map_get(&self->group_ids, name)) != WEIR_NONE)
        return NULL;
    weir_arena *arena = self->pool.arena;
    const weir_plan *plan = self->trace->graphs.at[self->graph].plan;
    weir_group group = {.name = weir_arena_strdup(arena, name),
                        .description = plan->job->name,
                        .graph = self->graph,
                        .transfer = task->kind != WEIR_TASK_COLLECTIVE};
    WEIR_NEED(group.name);
    WEIR_EACH (const weir_id, member, plan->meetings.at[task->meeting].members) {
        if (plan->tasks.at[*member].rank >= self->table->ranks.count)
            return weir_out_of_range("a member of a collective");
        WEIR_PUSH(arena, group.members, plan->tasks.at[*member].rank);
    }
    *out = self->table->groups.count;
    WEIR_PUSH(arena, self->table->groups, group);
    return weir_map_put(&self->scratch, &self->group_ids, group.name, *out);
}

static weir_error *read_pattern(reader *self, const weir_query *query, const weir_stream *stream,
                                pattern *patterns) {
    const weir_plan *plan = self->trace->graphs.at[self->graph].plan;
    int64_t position = weir_query_int(query, 0), ordinal = weir_query_int(query, 1),
            per_step = weir_query_int(query, 2);
    if (!weir_below(position, stream->firings.count) || !weir_below(ordinal, per_step) ||
        per_step > INT32_MAX)
        return weir_out_of_range("a collective");
    weir_collective row = {stream->rank, .sequence = ordinal,
                           .task = stream->firings.at[position].task};
    const weir_task *task = &plan->tasks.at[row.task];
    if (task->meeting == WEIR_NONE)
        return weir_out_of_range("a collective");
    WEIR_TRY(find_group(self, weir_query_text(query, 3), task, &row.group));
    if (weir_group_member(&self->table->groups.at[row.group], row.rank) == WEIR_NONE)
        return weir_out_of_range("a member of a collective");
    weir_request request = {.type = weir_query_text(query, 4),
                            .shapes = weir_query_text(query, 5),
                            .dtype = weir_query_text(query, 6),
                            .name = weir_query_text(query, 7)};
    WEIR_TRY(weir_pool_request(&self->pool, &request, &row.request));
    weir_stack stack = {weir_query_text(query, 8)};
    if (*stack.source)
        WEIR_TRY(weir_pool_stack(&self->pool, &stack, &row.stack));
    self->table->ranks.at[row.rank].concurrent |= task->overlaps;
    patterns[position] = (pattern){row, per_step};
    return NULL;
}

// `out` is NULL if the stream meets no other.
static weir_error *read_patterns(reader *self, weir_id id, pattern **out) {
    const weir_stored_graph *graph = &self->trace->graphs.at[self->graph];
    const weir_stream *stream = &graph->plan->streams.at[id];
    weir_query query = WEIR_QUERY(self->trace->db,
                                  "SELECT position, ordinal, per_step, group_name, type, shapes,"
                                  " dtype, name, source FROM graph_meetings"
                                  " WHERE graph = ? AND stream = ?",
                                  weir_int_cell(graph->row), weir_int_cell(id));
    for (*out = NULL; weir_query_next(&query);) {
        if (!*out)
            WEIR_ALLOC(&self->scratch, *out, stream->firings.count);
        WEIR_TRY(read_pattern(self, &query, stream, *out));
    }
    return weir_query_end(&query);
}

static weir_error *read_stream(reader *self, weir_id id, const pattern *patterns) {
    const weir_stored_graph *graph = &self->trace->graphs.at[self->graph];
    const weir_stream *stream = &graph->plan->streams.at[id];
    int64_t length = stream->firings.count;
    int64_t steps = (graph->progress[id].begun + length - 1) / length;
    bool tail = self->first_step < 0;
    int64_t first = tail ? steps - TAIL_STEPS : self->first_step;
    int64_t end = tail || self->end_step > steps ? steps : self->end_step;
    if (first >= end || end <= 0)
        return NULL;
    weir_recorded_firings firings;
    WEIR_TRY(weir_trace_firings(self->trace, &self->scratch, self->graph, id, first * length,
                                end * length, &firings));
    WEIR_EACH (const weir_recorded_firing, firing, firings) {
        const pattern *each = &patterns[firing->sequence % length];
        weir_collective row = each->row;
        if (!row.request)
            continue;
        row.step = firing->sequence / length;
        if (row.step >= INT64_MAX / 2 / each->per_step)
            return weir_out_of_range("a collective");
        row.sequence += row.step * each->per_step;
        row.state = firing->end_ns < 0 ? WEIR_PART_STARTED : WEIR_PART_COMPLETED;
        row.entered_ns = firing->start_ns;
        row.done_ns = firing->end_ns;
        WEIR_PUSH(self->pool.arena, self->table->rows, row);
    }
    if (first > 0)
        self->table->ranks.at[stream->rank].extent = WEIR_HISTORY_RECENT;
    return NULL;
}

static weir_error *read_graph(reader *self) {
    const weir_plan *plan = self->trace->graphs.at[self->graph].plan;
    if (!plan || plan->meetings.count == 0)
        return NULL;
    self->group_ids = (weir_map){0};
    bool *meets; // for each rank: whether an earlier stream does
    WEIR_ALLOC(&self->scratch, meets, plan->rank_count);
    for (weir_id id = 0; id < plan->streams.count; id++) {
        pattern *patterns;
        WEIR_TRY(read_patterns(self, id, &patterns));
        if (!patterns)
            continue;
        int32_t rank = plan->streams.at[id].rank;
        self->table->ranks.at[rank].concurrent |= meets[rank];
        meets[rank] = true;
        WEIR_TRY(read_stream(self, id, patterns));
    }
    return NULL;
}

static int compare_rows(const void *a, const void *b) {
    const weir_collective *x = a, *y = b;
    const int64_t keys[][2] = {{x->rank, y->rank},   {x->entered_ns, y->entered_ns},
                               {x->step, y->step},   {x->task, y->task},
                               {x->group, y->group}, {x->sequence, y->sequence}};
    for (int32_t i = 0; i < WEIR_LENGTH(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static weir_error *read_table(reader *self) {
    weir_collectives *table = self->table;
    WEIR_ALLOC(self->pool.arena, table->ranks.at, self->trace->contents.rank_count);
    table->ranks.count = self->trace->contents.rank_count;
    for (; self->trace->db && self->graph < self->trace->graphs.count; self->graph++)
        WEIR_TRY(read_graph(self));
    if (table->rows.count)
        qsort(table->rows.at, (size_t)table->rows.count, sizeof *table->rows.at, compare_rows);
    for (int32_t i = table->rows.count - 1; i >= 0; i--) {
        weir_rank_history *history = &table->ranks.at[table->rows.at[i].rank];
        history->first = i;
        history->count++;
    }
    return NULL;
}

weir_error *weir_trace_collectives(weir_trace *trace, weir_arena *arena, int64_t first_step,
                                   int64_t end_step, weir_collectives *out) {
    *out = trace->imported ? *trace->imported : (weir_collectives){0};
    if (trace->imported)
        return NULL;
    reader self = {trace, {arena}, .first_step = first_step, .end_step = end_step, .table = out};
    weir_error *error = read_table(&self);
    weir_text_free(&self.pool.key);
    weir_arena_free(&self.scratch);
    return error;
}
