#include "viz/diagram.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/hash.h"

// The length of the longest scope that holds both `b` and the first `length` bytes of `a`.
static size_t shared_scope(const char *a, size_t length, const char *b) {
    size_t shared = 0;
    for (size_t i = 0;; i++) {
        bool a_ends = i == length, b_ends = b[i] == '\0';
        if ((a_ends || a[i] == '/') && (b_ends || b[i] == '/'))
            shared = i;
        if (a_ends || b_ends || a[i] != b[i])
            return shared;
    }
}

static weir_error *take_scope(weir_arena *arena, const weir_job *job, const weir_task *task,
                              weir_diagram_node *node) {
    if (task->nodes.count == 0)
        return NULL;
    node->home = job->nodes.at[task->nodes.at[0]].scope;
    size_t length = strlen(node->home);
    WEIR_EACH (const weir_id, id, task->nodes)
        length = shared_scope(node->home, length, job->nodes.at[*id].scope);
    WEIR_NEED(node->scope = weir_arena_printf(arena, "%.*s", (int)length, node->home));
    return NULL;
}

static weir_error *describe_compute(weir_arena *arena, const weir_job *job, const weir_task *task,
                                    weir_diagram_node *node) {
    if (task->nodes.count == 0) {
        node->title = task->name;
        return NULL;
    }
    weir_text title = {0};
    WEIR_EACH (const weir_id, id, task->nodes)
        weir_text_printf(&title, "%s%s", title.length ? " + " : "", job->nodes.at[*id].type);
    WEIR_NEED(node->title = weir_text_finish(&title, arena));
    node->look = weir_look_of_node(&job->nodes.at[task->nodes.at[0]]);
    node->caption = NULL;
    return NULL;
}

static const char *port_name(const weir_ports *ports, const weir_task *task) {
    WEIR_EACH (const weir_port, port, *ports)
        if (task->nodes.count > 0 && port->node == task->nodes.at[0])
            return port->name;
    return task->name;
}

static const char *new_layout(const weir_plan *plan, const weir_task *task) {
    WEIR_EACH (const weir_edge, edge, task->outputs)
        if (plan->registers.at[edge->reg].kind == WEIR_REGISTER_DATA)
            return weir_layout_name(plan->registers.at[edge->reg].layout);
    return "?";
}

static weir_error *describe_meeting(weir_arena *arena, const weir_plan *plan, const weir_task *task,
                                    weir_diagram_node *node) {
    if (task->meeting == WEIR_NONE)
        return NULL;
    const weir_meeting *meeting = &plan->meetings.at[task->meeting];
    if (task->kind == WEIR_TASK_COLLECTIVE || meeting->members.count != 2) {
        node->title = meeting->type;
        node->caption = weir_arena_printf(arena, "%d rank%s", meeting->members.count,
                                          weir_plural(meeting->members.count));
    } else {
        const weir_task *first = &plan->tasks.at[meeting->members.at[0]];
        const weir_task *peer = first == task ? &plan->tasks.at[meeting->members.at[1]] : first;
        node->caption = weir_arena_printf(arena, "%s rank %d",
                                          task->kind == WEIR_TASK_SEND ? "to" : "from", peer->rank);
    }
    WEIR_NEED(node->caption);
    return NULL;
}

static weir_error *describe_task(weir_arena *arena, const weir_plan *plan, const weir_task *task,
                                 weir_diagram_node *node) {
    const weir_job *job = plan->job;
    switch (task->kind) {
    case WEIR_TASK_CALL:
    case WEIR_TASK_PULL: node->look = WEIR_LOOK_CALLER; return NULL;
    case WEIR_TASK_INPUT:
    case WEIR_TASK_OUTPUT:
        node->look = WEIR_LOOK_PORT;
        node->caption = node->title;
        node->title = port_name(task->kind == WEIR_TASK_INPUT ? &job->inputs : &job->outputs, task);
        return NULL;
    case WEIR_TASK_COMPUTE: WEIR_TRY(describe_compute(arena, job, task, node)); break;
    case WEIR_TASK_RELAYOUT:
        node->look = WEIR_LOOK_RELAYOUT;
        WEIR_NEED(node->caption = weir_arena_printf(arena, "to %s", new_layout(plan, task)));
        break;
    default:
        node->look = WEIR_LOOK_BOXING;
        WEIR_TRY(describe_meeting(arena, plan, task, node));
        break;
    }
    return take_scope(arena, job, task, node);
}

static weir_error *describe_register(weir_arena *arena, const weir_plan *plan,
                                     const weir_register *reg, weir_wire *wire) {
    *wire = (weir_wire){.slots = reg->slots, .backward = reg->filled > 0, .from = WEIR_NONE};
    if (reg->kind != WEIR_REGISTER_VARIABLE)
        wire->from = reg->producer.task;
    WEIR_EACH (const weir_end, consumer, reg->consumers)
        WEIR_PUSH(arena, wire->to, consumer->task);
    if (reg->kind == WEIR_REGISTER_CONTROL) {
        wire->kind = WEIR_WIRE_CONTROL;
        // In a plan with no job they stand for the data, and only their names tell them apart.
        wire->label = plan->job->nodes.count == 0 ? reg->name : "control";
    } else if (reg->kind == WEIR_REGISTER_CALL_QUEUE) {
        wire->kind = WEIR_WIRE_QUEUE;
        wire->label = reg->name;
    } else {
        WEIR_NEED(
            wire->label = weir_arena_strdup(
                arena, weir_tensor_label(plan->job, &reg->meta, reg->placement, reg->sbp).chars));
    }
    return NULL;
}

static bool is_outside_sections(const weir_diagram_node *node) {
    return node->look == WEIR_LOOK_CALLER || node->look == WEIR_LOOK_PORT;
}

// A rank's longest stream is divided by pass, and each other stream is a section of its own.
static weir_error *find_sections(weir_arena *arena, const weir_plan *plan, weir_diagram *diagram) {
    const weir_stream **longest = NULL;
    WEIR_NEED(longest = weir_arena_alloc(arena, (size_t)plan->rank_count, sizeof(void *)));
    WEIR_EACH (const weir_stream, stream, plan->streams)
        if (!longest[stream->rank] || stream->firings.count > longest[stream->rank]->firings.count)
            longest[stream->rank] = stream;
    diagram->has_columns = weir_job_has_passes(plan->job);
    for (weir_id id = 0; id < plan->tasks.count; id++) {
        const weir_task *task = &plan->tasks.at[id];
        const weir_stream *stream = &plan->streams.at[task->stream];
        weir_diagram_node *node = &diagram->nodes.at[id];
        if (is_outside_sections(node))
            continue;
        if (stream != longest[task->rank]) {
            node->section = stream->name;
            // What is received comes in above the columns, and what is sent leaves below them.
            bool transfers = task->kind == WEIR_TASK_SEND || task->kind == WEIR_TASK_RECEIVE;
            node->column = diagram->has_columns && !transfers ? WEIR_COLUMN_ASIDE : WEIR_NO_COLUMN;
        } else if (diagram->has_columns && task->nodes.count > 0) {
            weir_node_enter_pass(node, plan->job->nodes.at[task->nodes.at[0]].pass);
        }
    }
    return NULL;
}

// Ranks are alike if they compute the same ops, take part in the same collectives in the same order
// and have the same queues. Their slices and transfers differ with their places in the mesh.
static weir_error *find_alike(weir_arena *arena, const weir_plan *plan, weir_diagram *diagram) {
    uint64_t *digests = NULL;
    weir_map firsts = {0};
    WEIR_ALLOC(arena, digests, plan->rank_count);
    WEIR_ALLOC(arena, diagram->first_alike, plan->rank_count);
    WEIR_EACH (const weir_task, task, plan->tasks) {
        uint64_t *digest = &digests[task->rank];
        if (task->kind == WEIR_TASK_CALL)
            *digest = weir_hash_int(*digest, task->outputs.count);
        if (task->kind == WEIR_TASK_COLLECTIVE ||
            (task->kind == WEIR_TASK_COMPUTE && task->nodes.count == 0))
            *digest = weir_hash_text(*digest, task->name);
        for (int32_t i = 0; task->kind == WEIR_TASK_COMPUTE && i < task->nodes.count; i++)
            *digest = weir_hash_int(*digest, task->nodes.at[i]);
    }
    for (int32_t rank = 0; rank < plan->rank_count; rank++) {
        const char *key = weir_arena_printf(arena, "%" PRIx64, digests[rank]);
        WEIR_NEED(key);
        if (weir_map_get(&firsts, key) == WEIR_NONE)
            WEIR_TRY(weir_map_put(arena, &firsts, key, rank));
        diagram->first_alike[rank] = weir_map_get(&firsts, key);
    }
    return NULL;
}

weir_error *weir_diagram_of_plan(weir_arena *arena, const weir_plan *plan, weir_diagram *out) {
    *out = (weir_diagram){.job = plan->job, .plan = plan, .rank_count = plan->rank_count};
    WEIR_EACH (const weir_task, task, plan->tasks) {
        weir_diagram_node node = {.name = task->name,
                                  .title = weir_task_kind_name(task->kind),
                                  .caption = "",
                                  .scope = "",
                                  .home = "",
                                  .rank = task->rank,
                                  .look = WEIR_LOOK_OPAQUE,
                                  .comes_last = task->kind == WEIR_TASK_PULL,
                                  .host = out->nodes.count};
        WEIR_TRY(describe_task(arena, plan, task, &node));
        WEIR_EACH (const weir_edge, edge, task->outputs)
            WEIR_PUSH(arena, node.wires, edge->reg);
        WEIR_PUSH(arena, out->nodes, node);
    }
    WEIR_EACH (const weir_register, reg, plan->registers) {
        weir_wire wire;
        WEIR_TRY(describe_register(arena, plan, reg, &wire));
        WEIR_PUSH(arena, out->wires, wire);
    }
    WEIR_EACH (const weir_meeting, meeting, plan->meetings)
        WEIR_PUSH(arena, out->meetings, meeting->members);
    WEIR_TRY(find_sections(arena, plan, out));
    return find_alike(arena, plan, out);
}
