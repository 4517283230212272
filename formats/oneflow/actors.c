// Resolves a plan's ids, and works out from the time shapes how often each actor fires.
#include <inttypes.h>

#include "core/base/limits.h"
#include "formats/oneflow/reader.h"

#define MOST_TOKENS (1 << 20)
#define LOCK_END "end"

typedef struct {
    weir_oneflow_graph *graph;
    weir_oneflow_actors *out;
    WEIR_VEC(const Oneflow__OpFacts *) table;
    weir_map table_ids, actor_ids, channel_ids;
} reader;

static weir_id find(const weir_map *ids, int64_t number) {
    return weir_map_get(ids, weir_label_printf("%" PRId64, number).chars);
}

static weir_error *remember(reader *self, weir_map *ids, const char *what, int64_t number,
                            weir_id id) {
    if (find(ids, number) != WEIR_NONE)
        return weir_fail(WEIR_BAD_FILE, "two %ss have the id %" PRId64, what, number);
    const char *key = weir_arena_printf(self->graph->arena, "%" PRId64, number);
    WEIR_NEED(key);
    return weir_map_put(self->graph->arena, ids, key, id);
}

static weir_error *read_table(reader *self, const Oneflow__Plan *plan) {
    weir_arena *arena = self->graph->arena;
    WEIR_EACH_OF (Oneflow__OpTableEntry, job, plan, job_id2op_attribute_ref_table) {
        WEIR_EACH_OF (Oneflow__OpFactsEntry, op, job->value, op_name2op_attribute) {
            const char *key = weir_oneflow_key(arena, job->key, weir_or_empty(op->key));
            WEIR_NEED(key);
            WEIR_TRY(weir_map_put(arena, &self->table_ids, key, self->table.count));
            WEIR_PUSH(arena, self->table, op->value);
        }
    }
    return NULL;
}

static bool moves_data(Oneflow__Task__Type type) {
    return protobuf_c_enum_descriptor_get_value(&oneflow__task__type__descriptor, (int)type) &&
           type != ONEFLOW__TASK__TYPE__kInvalid && !weir_oneflow_depends_on_data(type);
}

static weir_error *find_op(reader *self, weir_oneflow_actor *actor) {
    const Oneflow__ExecSequence *nodes = actor->task->exec_sequence;
    const Oneflow__Kernel *kernel =
        nodes && nodes->n_exec_node ? nodes->exec_node[0]->kernel_conf : NULL;
    const Oneflow__OpFacts *facts = kernel ? kernel->op_attribute : NULL;
    if (kernel && !facts && (actor->name = kernel->op_attribute_ref)) {
        weir_id id;
        WEIR_TRY(weir_oneflow_find(self->graph, &self->table_ids, actor->task->job_id, actor->name,
                                   &id));
        facts = id >= 0 && id < self->table.count ? self->table.at[id] : NULL;
    }
    if (!facts || !(actor->conf = facts->op_conf))
        return NULL;
    actor->name = actor->conf->name;
    const Oneflow__ParallelConfs *places = facts->parallel_conf_signature;
    weir_oneflow_op op = {facts->op_conf,
                          facts->arg_signature,
                          facts->sbp_signature,
                          facts->nd_sbp_signature,
                          facts->logical_blob_desc_signature,
                          places ? places->op_parallel_conf : NULL,
                          actor->task->job_id};
    return actor->moves_data ? NULL : weir_oneflow_add_op(self->graph, op, &actor->op);
}

static weir_error *add_channel(reader *self, const Oneflow__Regst *regst) {
    weir_oneflow_channel channel = {
        regst, regst->regst_desc_type ? regst->regst_desc_type->data_regst_desc : NULL,
        self->out->actors.count};
    const Oneflow__Shape *times = channel.data ? channel.data->time_shape : NULL;
    channel.items = times != NULL;
    for (size_t i = 0; times && i < times->n_dim; i++) {
        if (times->dim[i] < 1 || times->dim[i] > MOST_TOKENS / channel.items)
            return weir_fail(WEIR_LIMIT, "regst %" PRId64 " must be filled 1 to %d times a step",
                             regst->regst_desc_id, MOST_TOKENS);
        channel.items *= (int32_t)times->dim[i];
    }
    WEIR_TRY(remember(self, &self->channel_ids, "regst", regst->regst_desc_id,
                      self->out->channels.count));
    WEIR_PUSH(self->graph->arena, self->out->channels, channel);
    return NULL;
}

static weir_error *add_actor(reader *self, const Oneflow__Task *task) {
    if (task->machine_id < 0 || task->machine_id >= WEIR_MAX_RANKS)
        return weir_fail(WEIR_LIMIT, "a task is on rank %" PRId64 ", and ranks are 0 to %d",
                         task->machine_id, WEIR_MAX_RANKS - 1);
    weir_oneflow_actors *out = self->out;
    out->ranks = task->machine_id < out->ranks ? out->ranks : (int32_t)task->machine_id + 1;
    weir_oneflow_actor actor = {task, .moves_data = moves_data(task->task_type), .op = WEIR_NONE,
                                .firings = 1};
    WEIR_TRY(find_op(self, &actor));
    WEIR_EACH_OF (Oneflow__RegstEntry, entry, task, produced_regst_desc)
        if (entry->value)
            WEIR_TRY(add_channel(self, entry->value));
    WEIR_TRY(remember(self, &self->actor_ids, "task", task->task_id, out->actors.count));
    WEIR_PUSH(self->graph->arena, out->actors, actor);
    return NULL;
}

static void fire_at_least(weir_oneflow_actor *actor, int32_t firings) {
    actor->firings = firings > actor->firings ? firings : actor->firings;
}

// An actor fires at the rate of its busiest regst: a repeat at that of its output, and an
// accumulate at that of its input.
static weir_error *find_consumers(reader *self, weir_oneflow_channel *channel) {
    weir_oneflow_actor *actors = self->out->actors.at;
    fire_at_least(&actors[channel->producer], channel->items);
    for (size_t i = 0; i < channel->regst->n_consumer_task_id; i++) {
        weir_id consumer = find(&self->actor_ids, channel->regst->consumer_task_id[i]);
        self->out->outside += consumer == WEIR_NONE;
        if (consumer == WEIR_NONE)
            continue;
        fire_at_least(&actors[consumer], channel->items);
        WEIR_PUSH(self->graph->arena, channel->consumers, consumer);
    }
    weir_ids_sort(&channel->consumers);
    return NULL;
}

static void note_inputs(reader *self, const Oneflow__Task *task) {
    WEIR_EACH_OF (Oneflow__RegstIdsEntry, entry, task, consumed_regst_desc_id)
        for (size_t i = 0; entry->value && i < entry->value->n_regst_desc_id; i++)
            self->out->outside +=
                find(&self->channel_ids, entry->value->regst_desc_id[i]) == WEIR_NONE;
    if (task->task_type != ONEFLOW__TASK__TYPE__kReentrantLock)
        return;
    WEIR_EACH_OF (Oneflow__ExecNode, node, task->exec_sequence, exec_node) {
        WEIR_EACH_OF (Oneflow__RegstIdEntry, argument, node, bn_in_op2regst_desc_id) {
            weir_id id = find(&self->channel_ids, argument->value);
            if (id != WEIR_NONE && weir_same_text(argument->key, LOCK_END))
                self->out->channels.at[id].ends_lock = true;
        }
    }
}

static int64_t least_common_multiple(int64_t a, int64_t b) {
    int64_t divisor = a;
    for (int64_t rest = b; rest != 0;) {
        int64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return divisor ? a / divisor * b : 0;
}

// A control edge has no time shape, and is taken to be as slow as its slowest end.
static weir_error *count_tokens(const reader *self, weir_oneflow_channel *channel) {
    const weir_oneflow_actor *actors = self->out->actors.at;
    int32_t slowest = actors[channel->producer].firings;
    int64_t tokens = least_common_multiple(slowest, channel->items ? channel->items : 1);
    for (int32_t i = 0; i < channel->consumers.count && tokens <= MOST_TOKENS; i++) {
        int32_t firings = actors[channel->consumers.at[i]].firings;
        tokens = least_common_multiple(tokens, firings);
        slowest = firings < slowest ? firings : slowest;
    }
    if (tokens > MOST_TOKENS)
        return weir_fail(WEIR_LIMIT,
                         "the rates of regst %" PRId64 " need more than %d tokens a step",
                         channel->regst->regst_desc_id, MOST_TOKENS);
    channel->items = channel->items ? channel->items : slowest;
    channel->tokens = (int32_t)tokens;
    return NULL;
}

weir_error *weir_oneflow_read_actors(weir_oneflow_graph *graph, const Oneflow__Plan *plan,
                                     weir_oneflow_actors *out) {
    *out = (weir_oneflow_actors){.ranks = 1};
    reader self = {graph, out};
    WEIR_TRY(read_table(&self, plan));
    WEIR_EACH_OF (Oneflow__Task, task, plan, task)
        WEIR_TRY(add_actor(&self, task));
    WEIR_EACH (weir_oneflow_channel, channel, out->channels)
        WEIR_TRY(find_consumers(&self, channel));
    int64_t firings = 0;
    WEIR_EACH (const weir_oneflow_actor, actor, out->actors) {
        note_inputs(&self, actor->task);
        firings += actor->firings;
    }
    WEIR_EACH (weir_oneflow_channel, channel, out->channels) {
        WEIR_TRY(count_tokens(&self, channel));
        // The plan may add two tasks for an edge.
        WEIR_EACH (const weir_id, id, channel->consumers)
            firings += 2 * (int64_t)out->actors.at[*id].firings;
    }
    return firings <= WEIR_MAX_TASKS
               ? NULL
               : weir_fail(WEIR_LIMIT,
                           "the plan is past the limit of %d firings and transfers a step",
                           WEIR_MAX_TASKS);
}
