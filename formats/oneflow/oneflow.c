#include "formats/oneflow/oneflow.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "core/base/document.h"
#include "core/base/limits.h"
#include "core/plan/check.h"
#include "core/proto/message.h"
#include "core/proto/wire.h"
#include "formats/oneflow/reader.h"

typedef const ProtobufCMessageDescriptor *message_type;

// By its first field, which OneFlow always writes first.
static message_type text_type(weir_bytes start) {
    static const struct {
        const char *field;
        message_type type;
    } types[] = {{"task", &oneflow__plan__descriptor},
                 {"net", &oneflow__job__descriptor},
                 {"job", &oneflow__job_set__descriptor}};
    const uint8_t *at = start.data, *end = at + start.size;
    for (bool comment = false; at < end && (comment || *at == '#' || isspace(*at)); at++)
        comment = *at == '#' || (comment && *at != '\n' && *at != '\r');
    for (int32_t i = 0; i < WEIR_LENGTH(types); i++) {
        size_t length = strlen(types[i].field);
        if ((size_t)(end - at) < length || memcmp(at, types[i].field, length) != 0)
            continue;
        for (at += length; at < end && (isspace(*at) || *at == ':');)
            at++;
        return at < end && (*at == '{' || *at == '<') ? types[i].type : NULL;
    }
    return NULL;
}

// Steps into field 1, if that comes first and has this wire type.
static bool enter(weir_bytes *bytes, ProtobufCWireType type) {
    weir_bytes rest = *bytes;
    weir_wire_field found;
    if (weir_wire_next(&rest, &found) == WEIR_WIRE_MALFORMED || found.number != 1 ||
        found.type != type)
        return false;
    *bytes = type == PROTOBUF_C_WIRE_TYPE_VARINT ? rest : found.payload;
    return true;
}

// Field 1 of a plan's task is a number. A job's first op has its name three messages down, and a
// set's four.
static message_type binary_type(weir_bytes start) {
    int depth = 0;
    while (depth < 4 && enter(&start, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED))
        depth++;
    weir_wire_field rank;
    if (depth == 1 && enter(&start, PROTOBUF_C_WIRE_TYPE_VARINT) &&
        weir_wire_next(&start, &rank) == WEIR_WIRE_FIELD && rank.number == 2 &&
        rank.type == PROTOBUF_C_WIRE_TYPE_VARINT)
        return &oneflow__plan__descriptor;
    if (depth < 3 || start.size == 0 || !isgraph(*start.data))
        return NULL;
    return depth == 3 ? &oneflow__job__descriptor : &oneflow__job_set__descriptor;
}

const ProtobufCMessageDescriptor *weir_oneflow_message_type(weir_bytes start) {
    return binary_type(start) ? binary_type(start) : text_type(start);
}

bool weir_oneflow_recognize(weir_bytes start) {
    return weir_oneflow_message_type(start) != NULL;
}

weir_error *weir_oneflow_warn(weir_arena *arena, weir_import *import, const char *format, ...) {
    weir_finding warning = WEIR_BLANK_FINDING("assumption");
    warning.warning = true;
    va_list values;
    va_start(values, format);
    warning.summary = weir_arena_vprintf(arena, format, values);
    va_end(values);
    WEIR_NEED(warning.summary);
    WEIR_PUSH(arena, import->findings, warning);
    return NULL;
}

static const char *job_name(const Oneflow__JobConf *conf) {
    return conf && conf->job_name && *conf->job_name ? conf->job_name : "job";
}

// A job keeps what it knows of its ops in tables. One that names no op fills `spare`.
static weir_oneflow_op *op_named(weir_oneflow_graph *graph, const char *name,
                                 weir_oneflow_op *spare) {
    weir_id id = weir_map_get(&graph->op_ids, weir_or_empty(name));
    return id == WEIR_NONE ? spare : &graph->ops.at[id];
}

static weir_error *read_job(weir_arena *arena, const Oneflow__Job *job, weir_import *import) {
    weir_oneflow_graph graph = {arena, import, .helper = job->helper};
    if (import->job)
        WEIR_PUSH(arena, import->more_jobs, NULL);
    weir_job **slot =
        import->job ? &import->more_jobs.at[import->more_jobs.count - 1] : &import->job;
    WEIR_TRY(weir_job_create(job_name(job->job_conf), "cpu", slot));
    graph.job = *slot;
    WEIR_EACH_OF (Oneflow__Op, op, job->net, op) {
        weir_id id, next = graph.ops.count;
        WEIR_TRY(weir_oneflow_add_op(&graph, (weir_oneflow_op){op}, &id));
        if (id != next)
            return weir_fail(WEIR_BAD_FILE, "two ops are named `%s`", op->name);
    }
    weir_oneflow_op spare;
    const Oneflow__ParallelView *view = job->job_parallel_view_conf;
    WEIR_EACH_OF (Oneflow__PlacementGroup, group, job->placement, placement_group)
        WEIR_EACH_OF (char, name, group->op_set, op_name)
            op_named(&graph, name, &spare)->placement = group->parallel_conf;
    WEIR_EACH_OF (Oneflow__ArgsEntry, entry, job->helper, op_name2arg_signature)
        op_named(&graph, entry->key, &spare)->args = entry->value;
    WEIR_EACH_OF (Oneflow__SbpsEntry, entry, view, op_name2sbp_signature_conf)
        op_named(&graph, entry->key, &spare)->sbps = entry->value;
    WEIR_EACH_OF (Oneflow__NdSbpsEntry, entry, view, op_name2nd_sbp_signature_conf)
        op_named(&graph, entry->key, &spare)->nd_sbps = entry->value;
    WEIR_TRY(weir_oneflow_build_job(&graph));
    import->no_plan = "OneFlow compiles its own, and dumps it as `job_NAME_plan`";
    size_t blobs = job->helper ? job->helper->n_lbn2logical_blob_desc : 0;
    size_t groups = job->placement ? job->placement->n_placement_group : 0;
    WEIR_NEED(import->summary = weir_arena_printf(
                  arena, "A OneFlow Job: %d op%s, %zu logical blob desc%s, %zu placement group%s.",
                  graph.ops.count, weir_plural(graph.ops.count), blobs, weir_plural((int64_t)blobs),
                  groups, weir_plural((int64_t)groups)));
    return NULL;
}

static weir_error *read_job_set(weir_arena *arena, const Oneflow__JobSet *set,
                                weir_import *import) {
    WEIR_EACH_OF (Oneflow__Job, job, set, job)
        WEIR_TRY(read_job(arena, job, import));
    WEIR_NEED(import->summary = weir_arena_printf(arena, "A OneFlow JobSet: %zu job%s.", set->n_job,
                                                  weir_plural((int64_t)set->n_job)));
    return import->job ? NULL : weir_fail(WEIR_BAD_FILE, "it holds no job");
}

static weir_error *summarize_plan(weir_arena *arena, const weir_oneflow_actors *file,
                                  weir_import *import) {
    weir_map threads = {0};
    int64_t control = 0, edges = 0;
    WEIR_EACH (const weir_oneflow_actor, actor, file->actors) {
        const char *key = weir_arena_printf(arena, "%" PRId64 " %" PRId64, actor->task->machine_id,
                                            actor->task->thrd_id);
        WEIR_NEED(key);
        WEIR_TRY(weir_map_put(arena, &threads, key, 0));
    }
    WEIR_EACH (const weir_oneflow_channel, channel, file->channels) {
        control += !channel->data;
        edges += channel->consumers.count;
    }
    WEIR_NEED(import->summary = weir_arena_printf(
                  arena,
                  "A OneFlow Plan: %d task%s, %d register%s (%" PRId64 " control), %" PRId64
                  " edge%s, %zu thread%s. Memory is counted as if no two registers shared any.",
                  file->actors.count, weir_plural(file->actors.count), file->channels.count,
                  weir_plural(file->channels.count), control, edges, weir_plural(edges),
                  threads.count, weir_plural((int64_t)threads.count)));
    return NULL;
}

// What the firing rule leaves out can hide a deadlock, but only locks and branches can feign one.
static weir_error *admit_limits(weir_arena *arena, const weir_oneflow_actors *file,
                                weir_import *import) {
    int32_t in_place = 0, ordered = 0;
    for (weir_id id = 0; id < file->actors.count; id++) {
        Oneflow__Task__Type type = file->actors.at[id].task->task_type;
        ordered += type == ONEFLOW__TASK__TYPE__kCollectiveBoxingGeneric ||
                   type == ONEFLOW__TASK__TYPE__kNcclSendRecvBoxing;
        if (weir_oneflow_depends_on_data(type))
            WEIR_PUSH(arena, import->unmodelled, id);
    }
    WEIR_EACH (const weir_oneflow_channel, channel, file->channels)
        in_place += channel->regst->inplace_consumed_regst_desc_id >= 0;
    const struct {
        int32_t count;
        const char *sentence;
    } limits[] = {
        {import->unmodelled.count,
         "The firing rule cannot model locks and branches, which depend on data (%d in this plan, "
         "such as `%s`): the check takes every branch once a step, and holds no lock."},
        {file->outside, "The plan is one rank's part: the check takes the ends of registers that "
                        "are on other ranks (%d) never to block."},
        {in_place,
         "The check leaves out that a task which works in place keeps its input until its "
         "output is free (%d in this plan)."},
        {ordered, "The check leaves out the order in which OneFlow starts NCCL's collectives (%d "
                  "tasks in this plan)."},
    };
    const char *example =
        import->unmodelled.count ? import->plan->tasks.at[import->unmodelled.at[0]].name : "";
    for (int32_t i = 0; i < WEIR_LENGTH(limits); i++)
        if (limits[i].count > 0)
            WEIR_TRY(
                weir_oneflow_warn(arena, import, limits[i].sentence, limits[i].count, example));
    return NULL;
}

// A deadlock that passes through a lock or a branch is only a doubt.
static weir_error *check(weir_arena *arena, const weir_plan *plan, weir_import *import) {
    WEIR_TRY(weir_plan_check(arena, plan, &import->findings));
    WEIR_EACH (weir_finding, finding, import->findings)
        WEIR_EACH (const weir_wait, wait, finding->waits)
            finding->warning |= weir_ids_find(&import->unmodelled, wait->task) != WEIR_NONE;
    return NULL;
}

static weir_error *read_plan(weir_arena *arena, const char *path, const Oneflow__Plan *plan,
                             weir_import *import) {
    const Oneflow__JobConfs *confs = plan->job_confs;
    bool one_job = confs && confs->n_job_id2job_conf == 1;
    WEIR_TRY(
        weir_job_create(one_job ? job_name(confs->job_id2job_conf[0]->value) : weir_path_name(path),
                        "cpu", &import->job));
    weir_oneflow_graph graph = {arena, import, import->job, .of_plan = true};
    weir_oneflow_actors actors;
    WEIR_TRY(weir_oneflow_read_actors(&graph, plan, &actors));
    WEIR_TRY(weir_oneflow_build_job(&graph));
    WEIR_TRY(weir_oneflow_build_plan(&graph, &actors));
    WEIR_TRY(summarize_plan(arena, &actors, import));
    return admit_limits(arena, &actors, import);
}

static weir_error *import(weir_arena *arena, const char *path, weir_bytes bytes, weir_import *out) {
    bool binary = binary_type(bytes) != NULL;
    message_type type = weir_oneflow_message_type(bytes);
    if (!type)
        return weir_fail(WEIR_BAD_FILE, "it is no Job, JobSet or Plan of OneFlow");
    // A plan repeats an op in each of its tasks.
    int64_t most_ops = type == &oneflow__job__descriptor ? WEIR_MAX_OPS : WEIR_MAX_TASKS;
    weir_read_params params = {.limits = {{&oneflow__op__descriptor, most_ops, "ops"},
                                          {&oneflow__task__descriptor, WEIR_MAX_TASKS, "tasks"}},
                               .skip_unknown = true};
    ProtobufCMessage *message = NULL;
    WEIR_TRY(
        (binary ? weir_message_unpack : weir_message_parse)(arena, type, bytes, &params, &message));
    if (type == &oneflow__plan__descriptor)
        return read_plan(arena, path, (const Oneflow__Plan *)message, out);
    if (type == &oneflow__job__descriptor)
        return read_job(arena, (const Oneflow__Job *)message, out);
    return read_job_set(arena, (const Oneflow__JobSet *)message, out);
}

weir_error *weir_oneflow_import(weir_arena *arena, const char *path, weir_import *out) {
    *out = (weir_import){.format = "oneflow", .check = check};
    weir_bytes bytes;
    WEIR_TRY(weir_document_read(arena, path, &bytes));
    return weir_wrap(weir_error_as(import(arena, path, bytes, out), WEIR_BAD_FILE), "%s", path);
}
