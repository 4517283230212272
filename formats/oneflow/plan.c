// Turns actors into tasks, each with a stream of its own, and regsts into registers. An actor fires
// as a task does: when each input has a buffer and each output a free one.
#include <inttypes.h>
#include <string.h>

#include "formats/oneflow/reader.h"

#define NCCL_OP "_nccl_logical_"

typedef struct {
    weir_oneflow_graph *graph;
    const weir_oneflow_actors *actors;
    weir_plan *plan;
    weir_map meeting_ids, names;
    int64_t *memory; // for each rank
} builder;

// The name, or if that is taken on the rank, the name with a number.
static weir_error *take_name(builder *self, char sort, int32_t rank, const char *name,
                             const char **out) {
    for (*out = weir_arena_strdup(&self->plan->arena, name);;) {
        WEIR_NEED(*out);
        const char *key = weir_arena_printf(self->graph->arena, "%c%d %s", sort, rank, *out);
        WEIR_NEED(key);
        weir_id uses = weir_map_get(&self->names, key);
        WEIR_TRY(weir_map_put(self->graph->arena, &self->names, key, uses < 1 ? 1 : uses + 1));
        if (uses == WEIR_NONE)
            return NULL;
        *out = weir_arena_printf(&self->plan->arena, "%s#%d", *out, uses + 1);
    }
}

// Gives it a stream, named after the actor's thread.
static weir_error *add_task(builder *self, weir_task task, const weir_oneflow_actor *actor) {
    weir_plan *plan = self->plan;
    weir_stream stream = {weir_arena_printf(&plan->arena, "thread %" PRId64 ", task %d",
                                            actor->task->thrd_id, plan->tasks.count),
                          task.rank};
    WEIR_NEED(stream.name);
    WEIR_TRY(take_name(self, 't', task.rank, task.name, &task.name));
    for (int32_t i = 0; i < actor->firings; i++)
        WEIR_PUSH(&plan->arena, stream.firings, (weir_firing){plan->tasks.count, i});
    WEIR_PUSH(&plan->arena, plan->streams, stream);
    WEIR_PUSH(&plan->arena, plan->tasks, task);
    return NULL;
}

static weir_error *add_meeting(builder *self, const char *name, const char *type, weir_id *out) {
    WEIR_TRY(take_name(self, 'm', 0, name, &name));
    *out = self->plan->meetings.count;
    WEIR_PUSH(&self->plan->arena, self->plan->meetings, (weir_meeting){name, type});
    return NULL;
}

// Gives the collective that the op is part of, or leaves `name` NULL. Those within a row or a
// column of a mesh do not say which.
static void find_collective(const Oneflow__Op *op, const char **name, const char **type) {
    static const char *const types[] = {"collective",    WEIR_ALL_REDUCE, WEIR_REDUCE_SCATTER,
                                        WEIR_ALL_GATHER, "reduce",        WEIR_BROADCAST_MEETING,
                                        WEIR_ALL_TO_ALL};
    const Oneflow__Boxing *boxing = op ? op->collective_boxing_generic_conf : NULL;
    const char *user = op && op->user_conf ? weir_or_empty(op->user_conf->op_type_name) : "";
    *type = types[0];
    if (boxing && boxing->rank_desc && boxing->rank_desc->op_desc) {
        unsigned kind = boxing->rank_desc->op_desc->op_type;
        *name = boxing->rank_desc->op_desc->name;
        *type = types[kind < (unsigned)WEIR_LENGTH(types) ? kind : 0];
    } else if (strncmp(user, NCCL_OP, strlen(NCCL_OP)) == 0 && !strstr(user, "2D")) {
        *name = op->name;
        for (int32_t i = 0; i < WEIR_LENGTH(types); i++)
            *type = strcmp(user + strlen(NCCL_OP), types[i]) == 0 ? types[i] : *type;
    }
}

// A meeting has one task of a rank, so only the first of a rank's devices joins.
static weir_error *join_collective(builder *self, const weir_oneflow_actor *actor,
                                   weir_task *task) {
    weir_arena *arena = self->graph->arena;
    const char *name = NULL, *type;
    find_collective(actor->conf, &name, &type);
    if (!name)
        return NULL;
    const char *key = weir_oneflow_key(arena, actor->task->job_id, name);
    const char *member = key ? weir_arena_printf(arena, "%d of %s", task->rank, key) : NULL;
    WEIR_NEED(member);
    if (weir_map_get(&self->meeting_ids, member) != WEIR_NONE)
        return NULL;
    if ((task->meeting = weir_map_get(&self->meeting_ids, key)) == WEIR_NONE)
        WEIR_TRY(add_meeting(self, name, type, &task->meeting));
    task->kind = WEIR_TASK_COLLECTIVE;
    WEIR_TRY(weir_map_put(arena, &self->meeting_ids, key, task->meeting));
    return weir_map_put(arena, &self->meeting_ids, member, 0);
}

static weir_error *add_actor(builder *self, const weir_oneflow_actor *actor) {
    weir_label number = weir_label_printf("task %" PRId64, actor->task->task_id);
    weir_task task = {actor->name ? actor->name : number.chars, WEIR_TASK_COMPUTE,
                      (int32_t)actor->task->machine_id, .meeting = WEIR_NONE};
    if (actor->moves_data)
        task.kind = actor->task->task_type == ONEFLOW__TASK__TYPE__kCopyHd ? WEIR_TASK_RELAYOUT
                                                                           : WEIR_TASK_SLICE;
    if (actor->op != WEIR_NONE)
        WEIR_PUSH(&self->plan->arena, task.nodes, self->graph->ops.at[actor->op].node);
    WEIR_TRY(join_collective(self, actor, &task));
    return add_task(self, task, actor);
}

// Registers share no memory here, since Weir could not see what keeps OneFlow's apart.
static weir_error *add_register(builder *self, weir_register reg, weir_id *out) {
    WEIR_TRY(take_name(self, 'r', reg.rank, reg.name, &reg.name));
    if (reg.kind == WEIR_REGISTER_DATA && weir_meta_known(&reg.meta)) {
        int64_t bytes;
        reg.offset = self->memory[reg.rank];
        if (__builtin_mul_overflow(weir_register_slot_bytes(&reg), reg.slots, &bytes) ||
            __builtin_add_overflow(reg.offset, bytes, &self->memory[reg.rank]))
            return weir_fail(WEIR_LIMIT, "the slots of `%s` are larger than any memory", reg.name);
    }
    *out = self->plan->registers.count;
    WEIR_PUSH(&self->plan->arena, self->plan->registers, reg);
    return NULL;
}

static weir_error *describe_register(builder *self, const weir_oneflow_channel *channel,
                                     weir_register *out) {
    weir_oneflow_graph *graph = self->graph;
    const weir_oneflow_actor *producer = &self->actors->actors.at[channel->producer];
    const Oneflow__Data *data = channel->data;
    const Oneflow__Piece *piece = data && data->n_lbi2blob_desc ? data->lbi2blob_desc[0] : NULL;
    *out = (weir_register){.kind = data ? WEIR_REGISTER_DATA : WEIR_REGISTER_CONTROL,
                           .rank = (int32_t)producer->task->machine_id,
                           .slots = channel->regst->register_num,
                           .grain = channel->tokens / channel->items,
                           .value = WEIR_NONE,
                           .meta = weir_oneflow_blob_meta(piece ? piece->blob_desc : NULL)};
    // A lock fires on a start or on an end. With its ends there from the start, it fires on both.
    out->filled = channel->ends_lock ? 1 : 0;
    WEIR_NEED(out->name = piece && piece->lbi ? weir_oneflow_blob_name(graph->arena, piece->lbi)
                                              : weir_arena_printf(graph->arena, "%s %" PRId64,
                                                                  data ? "regst" : "control",
                                                                  channel->regst->regst_desc_id));
    WEIR_TRY(weir_oneflow_find(graph, &graph->value_ids, producer->task->job_id, out->name,
                               &out->value));
    if (out->value == WEIR_NONE)
        return NULL;
    const weir_value *value = &graph->job->values.at[out->value];
    weir_task *task = &self->plan->tasks.at[channel->producer];
    if (task->nodes.count == 0 && producer->moves_data)
        WEIR_PUSH(&self->plan->arena, task->nodes, value->producer);
    out->placement = producer->moves_data ? WEIR_SELF : value->placement;
    out->sbp = producer->moves_data ? (weir_sbp){0} : value->sbp;
    return NULL;
}

static weir_error *connect(builder *self, weir_id task, weir_edge edge, bool produces) {
    weir_task *end = &self->plan->tasks.at[task];
    WEIR_PUSH(&self->plan->arena, *(produces ? &end->outputs : &end->inputs), edge);
    return NULL;
}

// Registers do not cross ranks, so a send is added. A copy over the network is its receive; any
// other consumer gets a receive and a register of its own as well.
static weir_error *connect_remotely(builder *self, const weir_oneflow_channel *channel,
                                    weir_id consumer, weir_edge edge) {
    weir_plan *plan = self->plan;
    const weir_oneflow_actor *actor = &self->actors->actors.at[consumer];
    weir_register reg = plan->registers.at[edge.reg];
    int32_t rank = plan->tasks.at[consumer].rank;
    weir_label sending = weir_label_printf("send %s to %d", reg.name, rank);
    weir_task send = {sending.chars, WEIR_TASK_SEND, reg.rank};
    WEIR_TRY(add_meeting(self, reg.name, WEIR_TRANSFER, &send.meeting));
    WEIR_ASSIGN(&plan->arena, send.nodes, plan->tasks.at[channel->producer].nodes.at,
                plan->tasks.at[channel->producer].nodes.count);
    WEIR_TRY(add_task(self, send, actor));
    WEIR_TRY(connect(self, plan->tasks.count - 1, edge, false));
    weir_task *task = &plan->tasks.at[consumer];
    if (actor->task->task_type == ONEFLOW__TASK__TYPE__kCopyCommNet && channel->data &&
        task->meeting == WEIR_NONE) {
        task->kind = WEIR_TASK_RECEIVE;
        task->meeting = send.meeting;
        return NULL;
    }
    weir_label receiving = weir_label_printf("receive %s from %d", reg.name, reg.rank);
    WEIR_TRY(add_task(
        self, (weir_task){receiving.chars, WEIR_TASK_RECEIVE, rank, .meeting = send.meeting},
        actor));
    reg.rank = rank;
    reg.grain = 1;
    reg.filled = 0;
    weir_edge landed = {.tokens = 1};
    WEIR_TRY(add_register(self, reg, &landed.reg));
    WEIR_TRY(connect(self, plan->tasks.count - 1, landed, true));
    return connect(self, consumer, landed, false);
}

// Tokens cannot say that a repeat must wait until an accumulate has filled a whole buffer, so a
// task is added that takes the whole and then lets the repeat go.
static weir_error *add_gate(builder *self, const weir_oneflow_channel *channel, weir_id consumer,
                            weir_edge edge) {
    weir_register reg = self->plan->registers.at[edge.reg];
    weir_oneflow_actor whole = self->actors->actors.at[consumer];
    whole.firings = channel->items;
    weir_label name = weir_label_printf("all of %s", reg.name);
    weir_id gate = self->plan->tasks.count;
    WEIR_TRY(add_task(
        self, (weir_task){name.chars, WEIR_TASK_SLICE, reg.rank, .meeting = WEIR_NONE}, &whole));
    WEIR_TRY(connect(self, gate, (weir_edge){edge.reg, reg.grain}, false));
    WEIR_TRY(add_register(self,
                          (weir_register){name.chars, WEIR_REGISTER_CONTROL, reg.rank, reg.slots,
                                          .grain = reg.grain, .value = WEIR_NONE,
                                          .meta = WEIR_UNKNOWN_META},
                          &edge.reg));
    WEIR_TRY(connect(self, gate, (weir_edge){edge.reg, reg.grain}, true));
    return connect(self, consumer, edge, false);
}

static weir_error *add_channel(builder *self, const weir_oneflow_channel *channel) {
    const weir_oneflow_actor *actors = self->actors->actors.at;
    weir_register reg;
    weir_edge edge = {.tokens = channel->tokens / actors[channel->producer].firings};
    WEIR_TRY(describe_register(self, channel, &reg));
    WEIR_TRY(add_register(self, reg, &edge.reg));
    WEIR_TRY(connect(self, channel->producer, edge, true));
    WEIR_EACH (const weir_id, consumer, channel->consumers) {
        edge.tokens = channel->tokens / actors[*consumer].firings;
        bool local = self->plan->tasks.at[*consumer].rank == reg.rank;
        WEIR_TRY(local ? connect(self, *consumer, edge, false)
                       : connect_remotely(self, channel, *consumer, edge));
        if (local && channel->data && edge.tokens < reg.grain &&
            actors[channel->producer].firings > channel->items)
            WEIR_TRY(add_gate(self, channel, *consumer, edge));
    }
    return NULL;
}

weir_error *weir_oneflow_build_plan(weir_oneflow_graph *graph, const weir_oneflow_actors *actors) {
    const char *device = "cpu";
    WEIR_EACH (const weir_placement, placement, graph->job->placements)
        device = strcmp(placement->device, "cuda") == 0 ? placement->device : device;
    WEIR_TRY(weir_plan_create(graph->job, device, actors->ranks, &graph->import->plan));
    builder self = {graph, actors, graph->import->plan};
    WEIR_ALLOC(graph->arena, self.memory, actors->ranks);
    WEIR_EACH (const weir_oneflow_actor, actor, actors->actors)
        WEIR_TRY(add_actor(&self, actor));
    WEIR_EACH (const weir_oneflow_channel, channel, actors->channels)
        WEIR_TRY(add_channel(&self, channel));
    return weir_plan_link(self.plan);
}
