// Turns ops into a job's nodes. They come in no useful order, and name their inputs "op/blob".
#include <inttypes.h>
#include <string.h>

#include "core/proto/fields.h"
#include "formats/oneflow/reader.h"

#define REFUSAL "it is an op of OneFlow"
#define SCRATCH_ARGUMENT "tmp_buffer_0"
#define KIND_SUFFIX "_conf"

typedef struct {
    const char *name; // of the argument: "x_0"; "" if that is unknown
    const char *blob;
    weir_id producer; // of an input: an op, or WEIR_NONE
    const Oneflow__SbpEntry *sbp;
    const Oneflow__NdSbpEntry *nd_sbp;
    const Oneflow__BlobDesc *desc;
} argument;

typedef WEIR_VEC(argument) arguments;

typedef struct {
    const char *type;
    arguments inputs, outputs;
    int32_t next_input; // while its producers are being added
    bool entered;
} wiring;

typedef struct {
    weir_oneflow_graph *graph;
    weir_arena *arena;
    wiring *ops;
    weir_id *placements;
    weir_map blobs;     // the helper's, by name
    weir_map made;      // outputs, by their op's id and their name
    int32_t lost_edges; // to an op that is missing, or round a cycle
} builder;

const char *weir_oneflow_key(weir_arena *arena, int64_t job, const char *name) {
    return weir_arena_printf(arena, "%" PRId64 "\n%s", job, name);
}

const char *weir_oneflow_blob_name(weir_arena *arena, const Oneflow__BlobId *id) {
    return weir_arena_printf(arena, "%s/%s", weir_or_empty(id->op_name),
                             weir_or_empty(id->blob_name));
}

weir_error *weir_oneflow_find(weir_oneflow_graph *graph, const weir_map *ids, int64_t job,
                              const char *name, weir_id *out) {
    const char *key = weir_oneflow_key(graph->arena, job, name);
    WEIR_NEED(key);
    *out = weir_map_get(ids, key);
    *out = *out == WEIR_NONE ? weir_map_get(ids, name) : *out;
    return NULL;
}

static weir_error *remember(weir_oneflow_graph *graph, weir_map *ids, int64_t job, const char *name,
                            weir_id id) {
    const char *key = weir_oneflow_key(graph->arena, job, name);
    WEIR_NEED(key);
    WEIR_TRY(weir_map_put(graph->arena, ids, key, id));
    return weir_map_get(ids, name) == WEIR_NONE ? weir_map_put(graph->arena, ids, name, id) : NULL;
}

weir_error *weir_oneflow_add_op(weir_oneflow_graph *graph, weir_oneflow_op op, weir_id *out) {
    if (!op.conf->name || !*op.conf->name)
        return weir_fail(WEIR_BAD_FILE, "an op has no name");
    const char *key = weir_oneflow_key(graph->arena, op.job, op.conf->name);
    WEIR_NEED(key);
    if ((*out = weir_map_get(&graph->op_ids, key)) != WEIR_NONE)
        return NULL;
    *out = graph->ops.count;
    op.node = WEIR_NONE;
    WEIR_PUSH(graph->arena, graph->ops, op);
    return remember(graph, &graph->op_ids, op.job, op.conf->name, *out);
}

static weir_error *add_output(builder *self, weir_id id, argument output) {
    const char *key = weir_oneflow_key(self->arena, id, output.blob);
    WEIR_NEED(key);
    if (weir_map_get(&self->made, key) != WEIR_NONE)
        return NULL;
    WEIR_PUSH(self->arena, self->ops[id].outputs, output);
    return weir_map_put(self->arena, &self->made, key, 0);
}

static weir_error *add_argument(builder *self, weir_id id, const char *name, const char *blob,
                                bool is_output) {
    WEIR_NEED(name && blob);
    if (is_output)
        return add_output(self, id, (argument){name, blob});
    WEIR_PUSH(self->arena, self->ops[id].inputs, (argument){name, blob});
    return NULL;
}

// The ith blob of the argument `x` is `x_i`.
static weir_error *wire_list(builder *self, weir_id id, const Oneflow__NamesEntry *list,
                             bool is_output) {
    for (size_t i = 0; list->value && i < list->value->n_s; i++)
        WEIR_TRY(add_argument(self, id,
                              weir_arena_printf(self->arena, "%s_%zu", weir_or_empty(list->key), i),
                              list->value->s[i], is_output));
    return NULL;
}

static weir_error *wire_by_fields(builder *self, weir_id id, const ProtobufCMessage *kind) {
    const char *op = self->graph->ops.at[id].conf->name;
    for (unsigned i = 0; i < kind->descriptor->n_fields; i++) {
        const weir_field *field = &kind->descriptor->fields[i];
        for (size_t k = 0;
             field->type == PROTOBUF_C_TYPE_STRING && k < weir_field_count(kind, field); k++) {
            const char *text = *(const char *const *)weir_field_item(kind, field, k);
            bool is_output = !strchr(text, '/');
            if (*text)
                WEIR_TRY(add_argument(self, id, field->name,
                                      is_output ? weir_arena_printf(self->arena, "%s/%s", op, text)
                                                : text,
                                      is_output));
        }
    }
    return NULL;
}

// The message that gives the op's kind, or NULL.
static const ProtobufCMessage *find_kind(const Oneflow__Op *op, const char **name) {
    for (unsigned i = 0; i < op->base.descriptor->n_fields; i++) {
        const weir_field *field = &op->base.descriptor->fields[i];
        *name = field->name;
        if (field->type == PROTOBUF_C_TYPE_MESSAGE && weir_field_count(&op->base, field) > 0)
            return *(const ProtobufCMessage *const *)weir_field_item(&op->base, field, 0);
    }
    return NULL;
}

// The signature covers every kind of op, but only jobs that have been through the passes have one.
static weir_error *wire(builder *self, weir_id id) {
    const weir_oneflow_op *op = &self->graph->ops.at[id];
    const Oneflow__User *user = op->conf->user_conf;
    const char *name = NULL;
    const ProtobufCMessage *kind = find_kind(op->conf, &name);
    WEIR_NEED(self->ops[id].type =
                  user && user->op_type_name && *user->op_type_name ? user->op_type_name
                  : kind ? weir_arena_printf(self->arena, "%.*s",
                                             (int)(strlen(name) - strlen(KIND_SUFFIX)), name)
                         : "unknown");
    if (op->args) {
        WEIR_EACH_OF (Oneflow__ArgEntry, entry, op->args, bn_in_op2lbi)
            if (entry->value && !weir_same_text(entry->key, SCRATCH_ARGUMENT))
                WEIR_TRY(add_argument(self, id, weir_or_empty(entry->key),
                                      weir_oneflow_blob_name(self->arena, entry->value),
                                      weir_same_text(entry->value->op_name, op->conf->name)));
        return NULL;
    }
    WEIR_EACH_OF (Oneflow__NamesEntry, list, user, input)
        WEIR_TRY(wire_list(self, id, list, false));
    WEIR_EACH_OF (Oneflow__NamesEntry, list, user, output)
        WEIR_TRY(wire_list(self, id, list, true));
    return kind && !user ? wire_by_fields(self, id, kind) : NULL;
}

// An op of an unknown kind gets its outputs from those that use them.
static weir_error *find_producers(builder *self, weir_id id) {
    WEIR_EACH (argument, input, self->ops[id].inputs) {
        const char *slash = strrchr(input->blob, '/');
        const char *name = weir_arena_printf(self->arena, "%.*s",
                                             slash ? (int)(slash - input->blob) : 0, input->blob);
        WEIR_NEED(name);
        WEIR_TRY(weir_oneflow_find(self->graph, &self->graph->op_ids, self->graph->ops.at[id].job,
                                   name, &input->producer));
        if (input->producer != WEIR_NONE)
            WEIR_TRY(add_output(self, input->producer, (argument){"", input->blob}));
    }
    return NULL;
}

// A binary map has no order.
static int compare_arguments(const void *a, const void *b) {
    const argument *x = a, *y = b;
    int order = strverscmp(x->name, y->name);
    return order ? order : strcmp(x->blob, y->blob);
}

static int compare_with_name(const void *name, const void *each) {
    return strverscmp(name, ((const argument *)each)->name);
}

static argument *find_argument(const wiring *op, const char *name) {
    argument *found = NULL;
    const arguments *sides[] = {&op->inputs, &op->outputs};
    for (int i = 0; i < 2 && name && !found; i++)
        if (sides[i]->count)
            found = bsearch(name, sides[i]->at, (size_t)sides[i]->count, sizeof *found,
                            compare_with_name);
    return found;
}

static void describe_arguments(const weir_oneflow_op *facts, wiring *op) {
    arguments *sides[] = {&op->inputs, &op->outputs};
    for (int i = 0; i < 2; i++)
        if (sides[i]->count)
            qsort(sides[i]->at, (size_t)sides[i]->count, sizeof(argument), compare_arguments);
    argument *found;
    WEIR_EACH_OF (Oneflow__SbpEntry, entry, facts->sbps, bn_in_op2sbp_parallel)
        if ((found = find_argument(op, entry->key)))
            found->sbp = entry;
    WEIR_EACH_OF (Oneflow__NdSbpEntry, entry, facts->nd_sbps, bn_in_op2nd_sbp)
        if ((found = find_argument(op, entry->key)) && entry->value)
            found->nd_sbp = entry;
    WEIR_EACH_OF (Oneflow__BlobDescEntry, entry, facts->blobs, bn_in_op2blob_desc)
        if ((found = find_argument(op, entry->key)))
            found->desc = entry->value;
}

static const Oneflow__Interface *interface_of(const Oneflow__Op *op) {
    return op->input_conf    ? op->input_conf->blob_conf
           : op->output_conf ? op->output_conf->blob_conf
                             : NULL;
}

static weir_sbp sbp_of(const argument *each, const Oneflow__NdSbp *otherwise, int32_t mesh_ndim) {
    const Oneflow__NdSbp *axes = each->nd_sbp ? each->nd_sbp->value : otherwise;
    if (each->sbp && !each->nd_sbp)
        return weir_oneflow_sbp(&each->sbp->value, 1, mesh_ndim);
    return weir_oneflow_sbp(axes ? axes->sbp_parallel : NULL, axes ? axes->n_sbp_parallel : 0,
                            mesh_ndim);
}

static weir_meta meta_of(const builder *self, const Oneflow__Op *op, const argument *output) {
    weir_id listed = weir_map_get(&self->blobs, output->blob);
    const Oneflow__Interface *interface = interface_of(op);
    if (output->desc || listed != WEIR_NONE)
        return weir_oneflow_blob_meta(
            output->desc ? output->desc
                         : self->graph->helper->lbn2logical_blob_desc[listed]->value);
    if (op->variable_conf)
        return weir_oneflow_meta(op->variable_conf->shape, op->variable_conf->data_type);
    return interface ? weir_oneflow_meta(interface->shape, interface->data_type)
                     : WEIR_UNKNOWN_META;
}

static weir_error *request_inputs(builder *self, weir_id id, int32_t mesh_ndim,
                                  weir_node_request *request) {
    weir_oneflow_graph *graph = self->graph;
    weir_id *values;
    weir_sbp *sbps;
    WEIR_ALLOC(self->arena, values, self->ops[id].inputs.count);
    WEIR_ALLOC(self->arena, sbps, self->ops[id].inputs.count);
    int32_t count = 0;
    WEIR_EACH (const argument, input, self->ops[id].inputs) {
        if (input->producer == WEIR_NONE || graph->ops.at[input->producer].node == WEIR_NONE) {
            self->lost_edges++;
            continue;
        }
        WEIR_TRY(weir_oneflow_find(graph, &graph->value_ids, graph->ops.at[input->producer].job,
                                   input->blob, &values[count]));
        if (values[count] == WEIR_NONE)
            return weir_fail(WEIR_BAD_FILE, "no op makes `%s`", input->blob);
        sbps[count] = input->sbp || input->nd_sbp ? sbp_of(input, NULL, mesh_ndim)
                                                  : graph->job->values.at[values[count]].sbp;
        count++;
    }
    request->inputs = values;
    request->input_sbps = sbps;
    request->input_count = count;
    return NULL;
}

static weir_error *request_outputs(builder *self, weir_id id, int32_t mesh_ndim,
                                   weir_node_request *request) {
    const Oneflow__Op *op = self->graph->ops.at[id].conf;
    const arguments *outputs = &self->ops[id].outputs;
    const char **names;
    weir_meta *metas;
    weir_sbp *sbps;
    WEIR_ALLOC(self->arena, names, outputs->count);
    WEIR_ALLOC(self->arena, metas, outputs->count);
    WEIR_ALLOC(self->arena, sbps, outputs->count);
    for (int32_t i = 0; i < outputs->count; i++) {
        const argument *output = &outputs->at[i];
        bool is_free =
            *output->blob && weir_job_find_value(self->graph->job, output->blob) == WEIR_NONE;
        names[i] = is_free ? output->blob : NULL;
        metas[i] = meta_of(self, op, output);
        sbps[i] = sbp_of(output, interface_of(op) ? interface_of(op)->nd_sbp : NULL, mesh_ndim);
    }
    request->output_names = names;
    request->output_metas = metas;
    request->output_sbps = sbps;
    request->output_count = outputs->count;
    return NULL;
}

static weir_pass pass_of(const Oneflow__Op *op) {
    const char *name = weir_or_empty(op->calculation_pass_name);
    return strstr(name, "backward")    ? WEIR_PASS_BACKWARD
           : strstr(name, "optimizer") ? WEIR_PASS_UPDATE
                                       : WEIR_PASS_FORWARD;
}

static weir_error *add_node(builder *self, weir_id id) {
    weir_oneflow_graph *graph = self->graph;
    weir_oneflow_op *op = &graph->ops.at[id];
    describe_arguments(op, &self->ops[id]);
    weir_node_request request = {.type = self->ops[id].type,
                                 .refusal = REFUSAL,
                                 .name = op->conf->name,
                                 .scope = weir_oneflow_scope(self->arena, op->conf->name),
                                 .source = weir_oneflow_source(self->arena, op->conf),
                                 .placement = self->placements[id],
                                 .pass = pass_of(op->conf)};
    WEIR_NEED(request.scope);
    int32_t mesh_ndim = graph->job->placements.at[request.placement].mesh_ndim;
    WEIR_TRY(weir_oneflow_attrs(self->arena, op->conf, &request.attrs));
    WEIR_TRY(request_inputs(self, id, mesh_ndim, &request));
    WEIR_TRY(request_outputs(self, id, mesh_ndim, &request));
    WEIR_TRY(weir_job_add(graph->job, &request, &op->node));
    for (int32_t i = 0; i < request.output_count; i++)
        WEIR_TRY(remember(graph, &graph->value_ids, op->job, self->ops[id].outputs.at[i].blob,
                          graph->job->nodes.at[op->node].outputs.at[i]));
    return NULL;
}

// Adds the op after all that it needs.
static weir_error *add_with_producers(builder *self, weir_id first, weir_ids *path) {
    self->ops[first].entered = true;
    WEIR_PUSH(self->arena, *path, first);
    while (path->count > 0) {
        weir_id id = path->at[path->count - 1];
        wiring *op = &self->ops[id];
        if (op->next_input == op->inputs.count) {
            path->count--;
            WEIR_TRY(add_node(self, id));
            continue;
        }
        weir_id producer = op->inputs.at[op->next_input++].producer;
        if (producer != WEIR_NONE && !self->ops[producer].entered) {
            self->ops[producer].entered = true;
            WEIR_PUSH(self->arena, *path, producer);
        }
    }
    return NULL;
}

weir_error *weir_oneflow_build_job(weir_oneflow_graph *graph) {
    builder self = {graph, graph->arena};
    WEIR_ALLOC(self.arena, self.ops, graph->ops.count);
    WEIR_TRY(weir_oneflow_place(graph, &self.placements));
    for (size_t i = 0; graph->helper && i < graph->helper->n_lbn2logical_blob_desc; i++)
        WEIR_TRY(weir_map_put(self.arena, &self.blobs,
                              weir_or_empty(graph->helper->lbn2logical_blob_desc[i]->key),
                              (weir_id)i));
    for (weir_id id = 0; id < graph->ops.count; id++)
        WEIR_TRY(wire(&self, id));
    for (weir_id id = 0; id < graph->ops.count; id++)
        WEIR_TRY(find_producers(&self, id));
    weir_ids path = {0};
    for (weir_id id = 0; id < graph->ops.count; id++)
        if (!self.ops[id].entered)
            WEIR_TRY(add_with_producers(&self, id, &path));
    // A plan has all its edges as registers.
    if (self.lost_edges == 0 || graph->of_plan)
        return NULL;
    return weir_oneflow_warn(self.arena, graph->import,
                             "The job `%s` is shown without %d of its edges, whose ops are missing "
                             "or form a cycle.",
                             graph->job->name, self.lost_edges);
}
