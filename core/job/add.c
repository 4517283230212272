// Adds a node to a job: checks the request, infers the outputs, and only then changes the job.
#include <string.h>

#include "core/base/limits.h"
#include "core/job/draft.h"

static bool is_family(const weir_draft *draft, weir_op_family family) {
    return draft->node.op && draft->node.op->family == family;
}

static bool is_source(const weir_draft *draft) {
    return is_family(draft, WEIR_FAMILY_INPUT) || is_family(draft, WEIR_FAMILY_VARIABLE);
}

static const char *given_output_name(const weir_draft *draft, int32_t index) {
    return draft->request->output_names ? draft->request->output_names[index] : NULL;
}

// The first of base, base_1, base_2, ... that `taken` lacks. A counter for each base keeps a long
// run of equal names linear.
static weir_error *unique_name(weir_draft *draft, const weir_map *taken, const char *base,
                               const char **out) {
    weir_job *job = draft->job;
    *out = base;
    if (weir_map_get(taken, base) == WEIR_NONE)
        return NULL;
    weir_id suffix = weir_map_get(&job->name_counters, base);
    for (suffix = suffix < 1 ? 1 : suffix;; suffix++) {
        WEIR_NEED(*out = weir_arena_printf(&draft->scratch, "%s_%d", base, suffix));
        if (weir_map_get(taken, *out) == WEIR_NONE)
            break;
    }
    const char *key = weir_arena_strdup(&job->arena, base);
    WEIR_NEED(key);
    return weir_map_put(&job->arena, &job->name_counters, key, suffix);
}

static weir_error *name_node(weir_draft *draft) {
    weir_node *node = &draft->node;
    const char *base = draft->request->name;
    const weir_attr *port = weir_attrs_find(draft->request->attrs, "name");
    if ((!base || !*base) && is_source(draft))
        base = given_output_name(draft, 0);
    if ((!base || !*base) && is_family(draft, WEIR_FAMILY_OUTPUT) && port &&
        port->kind == WEIR_ATTR_TEXT)
        base = port->text;
    if (!base || !*base)
        WEIR_NEED(base = weir_arena_printf(&draft->scratch, "%s%s%s", node->scope,
                                           *node->scope ? "/" : "", node->type));
    return unique_name(draft, &draft->job->node_ids, base, &node->name);
}

static weir_error *gather_inputs(weir_draft *draft) {
    const weir_node_request *request = draft->request;
    weir_meta *metas = NULL;
    WEIR_ALLOC(&draft->scratch, metas, request->input_count);
    WEIR_ALLOC(&draft->job->arena, draft->input_sbps, request->input_count);
    draft->inferable = draft->node.op != NULL;
    for (int32_t i = 0; i < request->input_count; i++) {
        if (request->inputs[i] < 0 || request->inputs[i] >= draft->job->values.count)
            return weir_fail(WEIR_INVALID, "input %d is not a tensor of this job", i);
        metas[i] = draft->job->values.at[request->inputs[i]].meta;
        draft->inferable &= weir_meta_known(&metas[i]);
    }
    draft->args = (weir_op_args){metas, request->input_count, {0}, draft->node.op};
    return NULL;
}

static weir_error *check_counts(const weir_draft *draft) {
    const weir_op *op = draft->node.op;
    int32_t given = draft->request->input_count;
    if (given < op->min_inputs || given > op->max_inputs) {
        int32_t bound = given < op->min_inputs ? op->min_inputs : op->max_inputs;
        const char *manner = op->min_inputs == op->max_inputs ? ""
                             : given < bound                  ? "at least "
                                                              : "at most ";
        return weir_fail(WEIR_INVALID, "it takes %s%d input%s, not %d", manner, bound,
                         weir_plural(bound), given);
    }
    if (draft->request->output_count != 0 && draft->request->output_count != op->outputs)
        return weir_fail(WEIR_INVALID, "it has %d output%s, not %d", op->outputs,
                         weir_plural(op->outputs), draft->request->output_count);
    return NULL;
}

static weir_error *take_attrs(weir_draft *draft) {
    weir_arena *arena = &draft->job->arena;
    weir_attrs given = draft->request->attrs;
    if (draft->node.op)
        return weir_op_complete_attrs(arena, draft->node.op, given, &draft->node.attrs);
    weir_attr *copies = NULL;
    WEIR_ALLOC(arena, copies, given.count);
    for (int32_t i = 0; i < given.count; i++)
        WEIR_TRY(weir_attr_copy(arena, &given.at[i], &copies[i]));
    draft->node.attrs = (weir_attrs){copies, given.count};
    return NULL;
}

// What is known of a meta that is only partly known must still be sound.
static weir_error *check_declared(weir_meta *meta) {
    weir_meta filled = *meta;
    if (weir_dtype_size(meta->dtype) == 0) {
        meta->dtype = WEIR_DTYPE_UNKNOWN;
        filled.dtype = WEIR_U8;
    }
    if (meta->ndim < 0) {
        meta->ndim = -1;
        filled.ndim = 0;
    }
    return weir_meta_check(&filled);
}

static weir_error *infer_outputs(weir_draft *draft) {
    const weir_op *op = draft->node.op;
    const weir_meta *declared = draft->request->output_metas;
    WEIR_ALLOC(&draft->scratch, draft->output_metas, draft->output_count);
    WEIR_ALLOC(&draft->scratch, draft->output_sbps, draft->output_count);
    if (is_source(draft) && !declared)
        return weir_fail(WEIR_INVALID, "it needs a dtype and a shape");
    bool infers = draft->inferable && op && op->infer;
    if (infers)
        WEIR_TRY(op->infer(&draft->args, draft->output_metas));
    for (int32_t i = 0; i < draft->output_count; i++) {
        weir_meta *meta = &draft->output_metas[i];
        if (!infers)
            *meta = declared ? declared[i] : WEIR_UNKNOWN_META;
        WEIR_TRY(infers ? weir_meta_check(meta) : check_declared(meta));
        for (int32_t axis = meta->ndim < 0 ? 0 : meta->ndim; axis < WEIR_MAX_AXES; axis++)
            meta->dims[axis] = 0;
    }
    return NULL;
}

static weir_error *check_names_free(weir_draft *draft) {
    weir_map own = {0};
    for (int32_t i = 0; i < draft->output_count; i++) {
        const char *name = given_output_name(draft, i);
        if (!name)
            continue;
        if (!*name)
            return weir_fail(WEIR_INVALID, "a tensor's name cannot be empty");
        if (weir_job_find_value(draft->job, name) != WEIR_NONE ||
            weir_map_get(&own, name) != WEIR_NONE)
            return weir_fail(WEIR_INVALID, "the job already has a tensor named `%s`", name);
        WEIR_TRY(weir_map_put(&draft->scratch, &own, name, i));
    }
    if (is_family(draft, WEIR_FAMILY_OUTPUT)) {
        const char *name = weir_attrs_find(draft->node.attrs, "name")->text;
        if (!*name)
            return weir_fail(WEIR_INVALID, "an output's name cannot be empty");
        if (weir_map_get(&draft->job->output_ids, name) != WEIR_NONE)
            return weir_fail(WEIR_INVALID, "the job already has an output named `%s`", name);
    }
    return NULL;
}

// A variable has one memory, so its old value is gone once its update has been made. An output may
// still show it, since the plan copies those out first.
static weir_error *check_updates(const weir_draft *draft) {
    const weir_job *job = draft->job;
    const weir_id *inputs = draft->request->inputs;
    for (int32_t i = 0; i < draft->request->input_count; i++) {
        const weir_value *value = &job->values.at[inputs[i]];
        if (value->replaced_by != WEIR_NONE && !is_family(draft, WEIR_FAMILY_OUTPUT))
            return weir_fail(WEIR_INVALID, "the variable `%s` has been updated by `%s` already",
                             value->name,
                             job->nodes.at[job->values.at[value->replaced_by].producer].name);
        if (!draft->node.op || i >= draft->node.op->updates)
            continue;
        const weir_op *source = job->nodes.at[value->producer].op;
        if (!source || source->family != WEIR_FAMILY_VARIABLE)
            return weir_fail(WEIR_INVALID, "it updates `%s`, which is not a variable", value->name);
        for (int32_t k = 0; k < draft->request->input_count; k++)
            if (k != i && inputs[k] == inputs[i])
                return weir_fail(WEIR_INVALID, "it updates `%s`, so it can read it only once",
                                 value->name);
    }
    return NULL;
}

static weir_error *check_request(weir_draft *draft) {
    const weir_node_request *request = draft->request;
    if (request->input_count < 0 || request->output_count < 0 || request->attrs.count < 0 ||
        (request->attrs.count > 0 && !request->attrs.at))
        return weir_fail(WEIR_INVALID, "a count is negative, or its array is missing");
    if (request->placement < 0 || request->placement >= draft->job->placements.count)
        return weir_fail(WEIR_INVALID, "placement %d is not one of this job's", request->placement);
    WEIR_TRY(gather_inputs(draft));
    if (draft->node.op)
        WEIR_TRY(check_counts(draft));
    WEIR_TRY(check_updates(draft));
    WEIR_TRY(take_attrs(draft));
    draft->args.attrs = draft->node.attrs;
    WEIR_TRY(infer_outputs(draft));
    return check_names_free(draft);
}

// "add of f32 [2,3] and f32 [4]: ..."
static weir_error *in_context(const weir_draft *draft, weir_error *error) {
    enum {
        MOST_SHOWN = 5
    };
    const weir_node_request *request = draft->request;
    const char *name = is_source(draft) ? given_output_name(draft, 0) : request->name;
    weir_text text = {0};
    weir_text_printf(&text, "%s", request->type);
    if (name && *name)
        weir_text_printf(&text, " `%s`", name);
    int32_t count = draft->args.input_count;
    for (int32_t i = 0; i < count && i < MOST_SHOWN; i++)
        weir_text_printf(&text, "%s%s",
                         i == 0           ? " of "
                         : i + 1 == count ? " and "
                                          : ", ",
                         weir_meta_label(&draft->args.inputs[i]).chars);
    if (count > MOST_SHOWN)
        weir_text_printf(&text, " and %d more", count - MOST_SHOWN);
    error = weir_wrap(error, "%s", text.failed ? request->type : text.chars);
    weir_text_free(&text);
    return error;
}

static weir_error *add_value(weir_draft *draft, int32_t index) {
    weir_job *job = draft->job;
    weir_value value = {
        .name = given_output_name(draft, index),
        .meta = draft->output_metas[index],
        .placement = draft->node.placement,
        .sbp = draft->output_sbps[index],
        .producer = job->nodes.count,
        .micro = (weir_spread)(draft->request->output_micros ? draft->request->output_micros[index]
                                                             : WEIR_BROADCAST),
        .replaces = WEIR_NONE,
        .replaced_by = WEIR_NONE,
    };
    if (draft->node.op && index < draft->node.op->updates) {
        value.replaces = draft->request->inputs[index];
        job->values.at[value.replaces].replaced_by = job->values.count;
    }
    if (!value.name) {
        const char *base = draft->node.name;
        if (draft->output_count > 1)
            WEIR_NEED(base = weir_arena_printf(&draft->scratch, "%s:%d", base, index));
        value.name = base;
    }
    // A given name is free, unless an earlier output of this node was named after the node.
    WEIR_TRY(unique_name(draft, &job->value_ids, value.name, &value.name));
    WEIR_NEED(value.name = weir_arena_strdup(&job->arena, value.name));
    WEIR_PUSH(&job->arena, draft->node.outputs, job->values.count);
    WEIR_PUSH(&job->arena, job->values, value);
    return weir_map_put(&job->arena, &job->value_ids, value.name, job->values.count - 1);
}

static weir_error *add_port(weir_draft *draft, weir_id id) {
    weir_job *job = draft->job;
    const weir_node *node = &draft->node;
    if (is_family(draft, WEIR_FAMILY_OUTPUT)) {
        weir_port port = {weir_attrs_find(node->attrs, "name")->text, id, node->inputs.at[0]};
        WEIR_PUSH(&job->arena, job->outputs, port);
        return weir_map_put(&job->arena, &job->output_ids, port.name, job->outputs.count - 1);
    }
    if (is_source(draft)) {
        weir_port port = {job->values.at[node->outputs.at[0]].name, id, node->outputs.at[0]};
        weir_ports *ports = is_family(draft, WEIR_FAMILY_INPUT) ? &job->inputs : &job->variables;
        WEIR_PUSH(&job->arena, *ports, port);
    }
    return NULL;
}

// Neighbouring nodes mostly share their scope and file, so one copy serves both.
static weir_error *keep_text(weir_job *job, const char **text, const char *previous) {
    if (*text)
        WEIR_NEED(*text = weir_same_text(*text, previous) ? previous
                                                          : weir_arena_strdup(&job->arena, *text));
    return NULL;
}

static weir_error *commit(weir_draft *draft, weir_id *out) {
    weir_job *job = draft->job;
    weir_node *node = &draft->node;
    weir_node previous = job->nodes.count ? job->nodes.at[job->nodes.count - 1] : (weir_node){0};
    WEIR_TRY(keep_text(job, &node->name, NULL));
    WEIR_TRY(keep_text(job, &node->type, node->op ? node->op->name : previous.type));
    WEIR_TRY(keep_text(job, &node->refusal, previous.refusal));
    WEIR_TRY(keep_text(job, &node->scope, previous.scope));
    WEIR_TRY(keep_text(job, &node->source.file, previous.source.file));
    WEIR_ASSIGN(&job->arena, node->inputs, draft->request->inputs, draft->request->input_count);
    node->input_sbps = draft->input_sbps;
    for (int32_t i = 0; i < draft->output_count; i++)
        WEIR_TRY(add_value(draft, i));
    weir_id id = job->nodes.count;
    WEIR_PUSH(&job->arena, job->nodes, *node);
    WEIR_TRY(weir_map_put(&job->arena, &job->node_ids, node->name, id));
    if (out)
        *out = id;
    return add_port(draft, id);
}

static bool nests_too_deep(const char *scope) {
    int32_t depth = 1;
    for (; (scope = strchr(scope, '/')); scope++)
        depth++;
    return depth > WEIR_MAX_NESTING;
}

static weir_error *add(weir_draft *draft, weir_id *out) {
    if (draft->job->nodes.count >= WEIR_MAX_OPS)
        return weir_fail(WEIR_LIMIT, "the job is past the limit of %d ops", WEIR_MAX_OPS);
    if (nests_too_deep(draft->node.scope))
        return weir_fail(WEIR_LIMIT, "scopes nest past the limit of %d", WEIR_MAX_NESTING);
    weir_error *error = check_request(draft);
    if (error)
        return in_context(draft, error);
    WEIR_TRY(name_node(draft));
    WEIR_TRY(weir_draft_arrange(draft));
    return commit(draft, out);
}

weir_error *weir_job_add(weir_job *job, const weir_node_request *request, weir_id *node) {
    if (!request->type || !*request->type)
        return weir_error_at(weir_fail(WEIR_INVALID, "an op has no type"), request->source);
    const weir_op *op = request->refusal ? NULL
                        : request->op    ? request->op
                                         : weir_op_find(request->type);
    weir_draft draft = {
        .job = job,
        .request = request,
        .node =
            {
                .type = request->type,
                .op = op,
                .refusal = request->refusal,
                .scope = request->scope ? request->scope : "",
                .source = request->source,
                .pass = request->pass,
            },
        .output_count = op ? op->outputs : request->output_count,
    };
    weir_error *error = add(&draft, node);
    weir_arena_free(&draft.scratch);
    return weir_error_at(error, request->source);
}
