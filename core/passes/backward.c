#include "core/passes/backward.h"

#include "core/ops/gradient.h"

typedef struct {
    weir_arena scratch;
    weir_job *job;
    void *owner;
    weir_ids grads; // for each forward value, the sum so far
    weir_ids stand_ins;
    bool *varies;   // it depends on a variable that trains
    weir_map named; // gradients that have their final name
} derivation;

bool weir_value_trains(const weir_job *job, weir_id value) {
    const weir_node *node = &job->nodes.at[job->values.at[value].producer];
    return node->op && node->op->family == WEIR_FAMILY_VARIABLE &&
           weir_attrs_int(node->attrs, "trainable") &&
           weir_dtype_is_float(job->values.at[value].meta.dtype);
}

bool weir_job_trains(const weir_job *job) {
    WEIR_EACH (const weir_node, node, job->nodes)
        if (node->pass == WEIR_PASS_BACKWARD)
            return true;
    return false;
}

static bool passes_gradient(const derivation *work, const weir_node *node, int32_t input) {
    bool blocked = node->op && input < 32 && (node->op->no_gradient >> input & 1);
    return work->varies[node->inputs.at[input]] && !blocked;
}

static void find_varying(derivation *work) {
    const weir_job *job = work->job;
    WEIR_EACH (const weir_node, node, job->nodes) {
        bool varies = false;
        for (int32_t i = 0; i < node->inputs.count; i++)
            varies |= passes_gradient(work, node, i);
        WEIR_EACH (const weir_id, output, node->outputs)
            work->varies[*output] =
                weir_value_trains(job, *output) ||
                (varies && weir_dtype_is_float(job->values.at[*output].meta.dtype));
    }
}

static weir_backward context_of(derivation *work, weir_id node) {
    const weir_node *forward = &work->job->nodes.at[node];
    return (weir_backward){work->job,
                           &work->scratch,
                           *forward,
                           forward->inputs.at,
                           forward->outputs.at,
                           .owner = work->owner,
                           .stand_ins = work->stand_ins};
}

static weir_error *seed(derivation *work, weir_id loss) {
    weir_value value = work->job->values.at[loss];
    weir_backward backward = context_of(work, value.producer);
    weir_node_request request = {
        "constant",
        .name = "seed",
        .attrs =
            WEIR_ATTRS(WEIR_REAL("value", 1), WEIR_TEXT("dtype", weir_dtype_name(value.meta.dtype)),
                       WEIR_INT_LIST("shape", value.meta.dims, value.meta.ndim)),
        .placement = value.placement,
    };
    return weir_backward_add(&backward, request, &work->grads.at[loss]);
}

// An op that hands a gradient on unchanged gives two tensors the same one. The name goes to the
// later tensor, unless the earlier is a variable, whose gradient people ask for by name.
static weir_error *name_gradient(derivation *work, weir_id value) {
    weir_job *job = work->job;
    weir_id grad = work->grads.at[value];
    if (grad < work->grads.count ||
        (weir_map_get(&work->named, job->values.at[grad].name) == grad &&
         !weir_value_trains(job, value)))
        return NULL;
    const char *name = weir_arena_printf(&work->scratch, "%s.grad", job->values.at[value].name);
    WEIR_NEED(name);
    if (weir_job_find_value(job, name) != WEIR_NONE)
        return NULL;
    WEIR_TRY(weir_job_rename_value(job, grad, name));
    return weir_map_put(&work->scratch, &work->named, name, grad);
}

static weir_error *add_term(derivation *work, weir_backward *backward, weir_id value,
                            weir_id term) {
    const weir_job *job = work->job;
    const weir_value *forward = &job->values.at[value], *grad = &job->values.at[term];
    if (!weir_same_meta(&grad->meta, &forward->meta) || grad->placement != forward->placement)
        return weir_fail(WEIR_INVALID, "its rule gives %s on %s for `%s`, which is %s on %s",
                         weir_meta_label(&grad->meta).chars,
                         weir_placement_label(&job->placements.at[grad->placement]).chars,
                         forward->name, weir_meta_label(&forward->meta).chars,
                         weir_placement_label(&job->placements.at[forward->placement]).chars);
    weir_id *sum = &work->grads.at[value];
    if (*sum == WEIR_NONE)
        *sum = term;
    else
        WEIR_DERIVE(backward, sum, "add", WEIR_NO_ATTRS, *sum, term);
    return NULL;
}

static weir_error *apply_rule(derivation *work, weir_backward *backward) {
    const weir_node *node = &backward->node;
    bool *wanted = NULL, any = false;
    WEIR_ALLOC(&work->scratch, wanted, node->inputs.count);
    WEIR_ALLOC(&work->scratch, backward->input_grads, node->inputs.count);
    for (int32_t i = 0; i < node->inputs.count; i++) {
        any |= wanted[i] = passes_gradient(work, node, i);
        backward->input_grads[i] = WEIR_NONE;
    }
    if (!any)
        return NULL;
    if (!node->op || !node->op->gradient)
        return weir_fail(WEIR_UNSUPPORTED, "the loss depends on it, but %s has no gradient",
                         node->type);
    backward->wanted = wanted;
    WEIR_TRY(node->op->gradient(backward));
    for (int32_t i = 0; i < node->inputs.count; i++)
        if (wanted[i] && backward->input_grads[i] != WEIR_NONE)
            WEIR_TRY(add_term(work, backward, node->inputs.at[i], backward->input_grads[i]));
    return NULL;
}

static weir_error *derive_node(derivation *work, weir_id id) {
    weir_backward backward = context_of(work, id);
    weir_id *output_grads = NULL;
    bool reached = false;
    WEIR_ALLOC(&work->scratch, output_grads, backward.node.outputs.count);
    for (int32_t i = 0; i < backward.node.outputs.count; i++) {
        output_grads[i] = work->grads.at[backward.outputs[i]];
        reached |= output_grads[i] != WEIR_NONE;
        if (output_grads[i] != WEIR_NONE)
            WEIR_TRY(name_gradient(work, backward.outputs[i]));
    }
    backward.output_grads = output_grads;
    weir_error *error = reached ? apply_rule(work, &backward) : NULL;
    return weir_error_at(weir_wrap(error, "the gradient of `%s`", backward.node.name),
                         backward.node.source);
}

static weir_error *derive(derivation *work, weir_id loss) {
    const weir_value *value = &work->job->values.at[loss];
    weir_id last = value->producer;
    if (!weir_meta_known(&value->meta) || !weir_dtype_is_float(value->meta.dtype) ||
        weir_meta_elements(&value->meta) != 1)
        return weir_fail(WEIR_INVALID, "a loss is one floating-point number, but `%s` is %s",
                         value->name, weir_meta_label(&value->meta).chars);
    WEIR_ALLOC(&work->scratch, work->varies, work->grads.count);
    // Like the gradients, they all start as WEIR_NONE.
    work->stand_ins = work->grads;
    WEIR_NEED(work->stand_ins.at = weir_arena_copy(&work->scratch, work->grads.at,
                                                   (size_t)work->grads.count, sizeof(weir_id)));
    find_varying(work);
    if (!work->varies[loss])
        return weir_fail(WEIR_INVALID, "the loss `%s` depends on no variable that trains",
                         value->name);
    WEIR_TRY(seed(work, loss));
    for (weir_id id = last; id >= 0; id--)
        WEIR_TRY(derive_node(work, id));
    return NULL;
}

weir_error *weir_differentiate(weir_arena *arena, weir_job *job, weir_id loss, void *owner,
                               weir_ids *grads) {
    derivation work = {.job = job, .owner = owner, .grads = {NULL, job->values.count}};
    WEIR_ALLOC(arena, work.grads.at, work.grads.count);
    WEIR_EACH (weir_id, grad, work.grads)
        *grad = WEIR_NONE;
    weir_error *error = derive(&work, loss);
    weir_arena_free(&work.scratch);
    if (!error)
        *grads = work.grads;
    return error;
}
