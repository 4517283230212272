#include "store/graph_rows.h"

#include "core/proto/files.h"

enum {
    OPS,
    VALUES,
    TASKS,
    REGISTERS,
    STREAMS,
    SCHEDULES,
    REPORTS,
    MEETINGS,
    TABLE_COUNT
};

// The transaction undoes a failure, so SQLite need not keep a journal for each statement.
static const char *const inserts[TABLE_COUNT] = {
    [OPS] = "INSERT OR FAIL INTO graph_ops",
    [VALUES] = "INSERT OR FAIL INTO graph_values",
    [TASKS] = "INSERT OR FAIL INTO graph_tasks",
    [REGISTERS] = "INSERT OR FAIL INTO graph_registers",
    [STREAMS] = "INSERT OR FAIL INTO graph_streams",
    [SCHEDULES] = "INSERT OR FAIL INTO graph_schedules",
    [REPORTS] = "INSERT OR IGNORE INTO graph_reports",
    [MEETINGS] = "INSERT OR FAIL INTO graph_meetings",
};

// Tasks, registers and placements are numbered on from those of earlier graphs, so that an id in a
// public table names one row.
typedef struct {
    weir_db *db;
    weir_arena arena;
    const weir_job *job;
    const weir_plan *plan;
    weir_cell graph;
    weir_batch *batches; // for each table
    int64_t first_task, first_register, first_placement;
} describer;

static weir_error *next_id(describer *self, const char *last_id_sql, int64_t *out) {
    WEIR_TRY(weir_query_run(weir_db_query(self->db, last_id_sql, NULL, 0), out));
    if (*out < -1 || *out > INT64_MAX / 2)
        return weir_out_of_range("an id");
    ++*out;
    return NULL;
}

static const char *json_ints(describer *self, const int32_t *numbers, int32_t count) {
    weir_text text = {0};
    weir_text_json_ints(&text, numbers, count);
    return weir_text_finish(&text, &self->arena);
}

static weir_error *source_of(describer *self, const weir_node *node, weir_cell *out) {
    const char *source = node ? weir_source_text(&self->arena, node->source) : NULL;
    WEIR_NEED(source || !node || !node->source.file);
    *out = weir_text_cell(source);
    return NULL;
}

static weir_error *describe_job(describer *self) {
    const weir_job *job = self->job;
    for (weir_id id = 0; id < job->placements.count; id++) {
        const weir_placement *placement = &job->placements.at[id];
        const char *ranks = json_ints(self, placement->ranks.at, placement->ranks.count);
        const char *mesh = json_ints(self, placement->mesh, placement->mesh_ndim);
        WEIR_NEED(ranks && mesh);
        weir_label name = weir_placement_label(placement);
        WEIR_TRY(WEIR_RUN(self->db, "INSERT INTO graph_placements VALUES (?, ?, ?, ?, ?, ?)",
                          weir_int_cell(self->first_placement + id), self->graph,
                          weir_text_cell(name.chars), weir_text_cell(placement->device),
                          weir_text_cell(ranks), weir_text_cell(mesh)));
    }
    for (weir_id id = 0; id < job->nodes.count; id++) {
        const weir_node *node = &job->nodes.at[id];
        weir_cell source;
        WEIR_TRY(source_of(self, node, &source));
        WEIR_TRY(WEIR_BATCH_ADD(&self->batches[OPS], self->graph, weir_int_cell(id),
                                weir_text_cell(node->name), weir_text_cell(node->type),
                                weir_text_cell(node->scope), source,
                                weir_int_cell(self->first_placement + node->placement),
                                weir_text_cell(weir_pass_name(node->pass))));
    }
    for (weir_id id = 0; id < job->values.count; id++)
        WEIR_TRY(WEIR_BATCH_ADD(&self->batches[VALUES], self->graph, weir_int_cell(id),
                                weir_text_cell(job->values.at[id].name)));
    return NULL;
}

static const weir_node *first_node(const describer *self, const weir_task *task) {
    return task->nodes.count ? &self->job->nodes.at[task->nodes.at[0]] : NULL;
}

static weir_error *describe_tasks_and_registers(describer *self) {
    const weir_plan *plan = self->plan;
    for (weir_id id = 0; id < plan->tasks.count; id++) {
        const weir_task *task = &plan->tasks.at[id];
        const weir_node *node = first_node(self, task);
        WEIR_TRY(WEIR_BATCH_ADD(&self->batches[TASKS], weir_int_cell(self->first_task + id),
                                self->graph, weir_int_cell(task->rank), weir_text_cell(task->name),
                                weir_text_cell(weir_task_kind_name(task->kind)),
                                weir_int_cell(task->stream),
                                weir_text_cell(node ? node->name : NULL)));
    }
    for (weir_id id = 0; id < plan->registers.count; id++) {
        const weir_register *reg = &plan->registers.at[id];
        const char *tensor = reg->value == WEIR_NONE ? NULL : self->job->values.at[reg->value].name;
        weir_id producer = reg->producer.task;
        WEIR_TRY(WEIR_BATCH_ADD(
            &self->batches[REGISTERS], weir_int_cell(self->first_register + id), self->graph,
            weir_int_cell(reg->rank), weir_text_cell(reg->name),
            weir_text_cell(weir_register_kind_name(reg->kind)), weir_int_cell(reg->slots),
            weir_text_cell(tensor),
            weir_optional_cell(producer == WEIR_NONE ? -1 : self->first_task + producer),
            weir_int_cell(reg->grain)));
    }
    return NULL;
}

static weir_error *describe_stream(describer *self, weir_id id, const weir_reports *reports) {
    const weir_stream *stream = &self->plan->streams.at[id];
    WEIR_TRY(WEIR_BATCH_ADD(&self->batches[STREAMS], self->graph, weir_int_cell(id),
                            weir_text_cell(stream->name), weir_int_cell(stream->firings.count)));
    for (int32_t position = 0; position < stream->firings.count; position++) {
        weir_firing firing = stream->firings.at[position];
        WEIR_TRY(WEIR_BATCH_ADD(&self->batches[SCHEDULES], self->graph, weir_int_cell(id),
                                weir_int_cell(position), weir_int_cell(firing.task),
                                weir_int_cell(firing.micro_batch)));
        WEIR_EACH (const weir_report, report, reports[firing.task])
            WEIR_TRY(WEIR_BATCH_ADD(&self->batches[REPORTS], self->graph,
                                    weir_int_cell(report->value), weir_int_cell(id),
                                    weir_int_cell(position), weir_int_cell(firing.micro_batch),
                                    weir_int_cell(report->derived)));
    }
    return NULL;
}

// "0-3,6" for a collective, and "0->1" for a transfer, whose two directions are counted apart.
static const char *group_name(describer *self, const weir_meeting *meeting) {
    const weir_task *tasks = self->plan->tasks.at;
    const weir_id *members = meeting->members.at;
    int32_t count = meeting->members.count;
    if (count == 2 && tasks[members[0]].kind != tasks[members[1]].kind) {
        bool upwards = tasks[members[0]].kind == WEIR_TASK_SEND;
        return weir_arena_printf(&self->arena, "%d->%d", tasks[members[upwards ? 0 : 1]].rank,
                                 tasks[members[upwards ? 1 : 0]].rank);
    }
    weir_text text = {0};
    for (int32_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && tasks[members[last + 1]].rank == tasks[members[last]].rank + 1)
            last++;
        weir_text_printf(&text, "%s%d", first ? "," : "", tasks[members[first]].rank);
        if (last > first)
            weir_text_printf(&text, "-%d", tasks[members[last]].rank);
    }
    return weir_text_finish(&text, &self->arena);
}

// One rank's firing in a meeting.
typedef struct {
    weir_id stream;
    int32_t position;
    const char *group;
    weir_id counter; // counts this rank's firings in the group
    int32_t ordinal;
} meeting_part;

static weir_error *describe_part(describer *self, const meeting_part *part, int32_t per_step) {
    const weir_plan *plan = self->plan;
    weir_firing firing = plan->streams.at[part->stream].firings.at[part->position];
    const weir_task *task = &plan->tasks.at[firing.task];
    const weir_meeting *meeting = &plan->meetings.at[task->meeting];
    const char *type = task->kind == WEIR_TASK_SEND      ? "send"
                       : task->kind == WEIR_TASK_RECEIVE ? "recv"
                                                         : meeting->type;
    const weir_edges *edges = task->kind == WEIR_TASK_RECEIVE ? &task->outputs : &task->inputs;
    const char *dtype = NULL;
    weir_text text = {0};
    weir_text_printf(&text, "[");
    WEIR_EACH (const weir_edge, edge, *edges) {
        const weir_register *reg = &plan->registers.at[edge->reg];
        if (!weir_register_is_operand(reg))
            continue;
        weir_text_printf(&text, "%s%s", dtype ? "," : "",
                         reg->meta.ndim < 0 ? "null" : weir_shape_label(&reg->meta).chars);
        dtype = dtype ? dtype : weir_dtype_name(reg->meta.dtype);
    }
    weir_text_printf(&text, "]");
    const char *shapes = weir_text_finish(&text, &self->arena);
    WEIR_NEED(shapes);
    weir_cell source;
    WEIR_TRY(source_of(self, first_node(self, task), &source));
    return WEIR_BATCH_ADD(&self->batches[MEETINGS], self->graph, weir_int_cell(part->stream),
                          weir_int_cell(part->position), weir_text_cell(meeting->name),
                          weir_text_cell(part->group), weir_int_cell(part->ordinal),
                          weir_int_cell(per_step), weir_text_cell(type), weir_text_cell(shapes),
                          weir_text_cell(dtype), source, weir_int_cell(firing.micro_batch));
}

// Each rank numbers a group's meetings in its own order, so that ranks that disagree show it.
static weir_error *describe_meetings(describer *self) {
    const weir_plan *plan = self->plan;
    weir_arena *arena = &self->arena;
    const char **groups;
    WEIR_ALLOC(arena, groups, plan->meetings.count);
    for (weir_id id = 0; id < plan->meetings.count; id++)
        WEIR_NEED(groups[id] = group_name(self, &plan->meetings.at[id]));

    WEIR_VEC(meeting_part) parts = {0};
    WEIR_VEC(int32_t) counters = {0};
    weir_map counter_ids = {0};
    for (weir_id id = 0; id < plan->streams.count; id++) {
        const weir_stream *stream = &plan->streams.at[id];
        for (int32_t position = 0; position < stream->firings.count; position++) {
            weir_id meeting = plan->tasks.at[stream->firings.at[position].task].meeting;
            if (meeting == WEIR_NONE)
                continue;
            const char *key = weir_arena_printf(arena, "%d in %s", stream->rank, groups[meeting]);
            WEIR_NEED(key);
            weir_id counter = weir_map_get(&counter_ids, key);
            if (!weir_below(counter, counters.count)) {
                counter = counters.count;
                WEIR_PUSH(arena, counters, 0);
                WEIR_TRY(weir_map_put(arena, &counter_ids, key, counter));
            }
            meeting_part part = {id, position, groups[meeting], counter, counters.at[counter]++};
            WEIR_PUSH(arena, parts, part);
        }
    }
    WEIR_EACH (const meeting_part, part, parts)
        WEIR_TRY(describe_part(self, part, counters.at[part->counter]));
    return NULL;
}

static weir_error *describe(describer *self, weir_graph_key key, weir_bytes protobuf) {
    const weir_plan *plan = self->plan;
    int64_t graph, described;
    WEIR_TRY(weir_rows_graph(self->db, key, &graph));
    self->graph = weir_int_cell(graph);
    WEIR_TRY(weir_query_run(
        WEIR_QUERY(self->db, "SELECT count(*) FROM graph_protobufs WHERE graph = ?", self->graph),
        &described));
    if (described)
        return weir_fail(WEIR_INVALID, "graph \"%s\" has the key of one that is in the trace",
                         self->job->name);
    WEIR_TRY(next_id(self, "SELECT max(id) FROM graph_tasks", &self->first_task));
    WEIR_TRY(next_id(self, "SELECT max(id) FROM graph_registers", &self->first_register));
    WEIR_TRY(next_id(self, "SELECT max(id) FROM graph_placements", &self->first_placement));
    WEIR_TRY(WEIR_RUN(
        self->db, "UPDATE graphs SET name = ?, device = ?, ranks = ?, first_task = ? WHERE id = ?",
        weir_text_cell(self->job->name), weir_text_cell(plan ? plan->device : NULL),
        weir_optional_cell(plan ? plan->rank_count : -1), weir_int_cell(self->first_task),
        self->graph));
    WEIR_TRY(WEIR_RUN(self->db, "INSERT INTO graph_protobufs VALUES (?, ?)", self->graph,
                      weir_blob_cell(protobuf)));
    WEIR_TRY(describe_job(self));
    if (!plan)
        return NULL;
    WEIR_TRY(describe_tasks_and_registers(self));
    weir_reports *reports;
    WEIR_TRY(weir_plan_reports(&self->arena, plan, &reports));
    for (weir_id id = 0; id < plan->streams.count; id++)
        WEIR_TRY(describe_stream(self, id, reports));
    return describe_meetings(self);
}

static weir_error *describe_in_batches(describer *self, weir_graph_key key, weir_bytes protobuf) {
    WEIR_ALLOC(&self->arena, self->batches, TABLE_COUNT);
    for (int32_t table = 0; table < TABLE_COUNT; table++)
        self->batches[table] = (weir_batch){self->db, inserts[table]};
    WEIR_TRY(describe(self, key, protobuf));
    for (int32_t table = 0; table < TABLE_COUNT; table++)
        WEIR_TRY(weir_batch_flush(&self->batches[table]));
    return NULL;
}

weir_error *weir_describe_graph(weir_db *db, weir_graph_key key, weir_bytes protobuf,
                                const weir_job *job, const weir_plan *plan) {
    describer self = {.db = db, .job = job, .plan = plan};
    weir_error *error = describe_in_batches(&self, key, protobuf);
    weir_arena_free(&self.arena);
    return error;
}

weir_error *weir_describe_encoded_graph(weir_db *db, weir_graph_key key, weir_bytes protobuf) {
    weir_job *job;
    weir_plan *plan;
    WEIR_TRY(weir_graph_decode(protobuf, &job, &plan));
    weir_error *error = weir_describe_graph(db, key, protobuf, job, plan);
    weir_plan_destroy(plan);
    weir_job_destroy(job);
    return error;
}
