// Ops that change how a tensor lies, over ranks or over micro-batches, and keep its value. Those
// for ranks only copy their piece; boxing, where needed, comes before.
#include "core/ops/gradient.h"
#include "core/ops/rules.h"

// Each piece of a sum gets the whole gradient. Copies that are used apart each give a term of it.
static weir_sbp gradient_sbp(weir_sbp sbp, int32_t mesh_ndim, weir_spread of_copies) {
    for (int32_t axis = 0; axis < mesh_ndim; axis++)
        if (sbp.along[axis] <= 0)
            sbp.along[axis] =
                (weir_spread)(sbp.along[axis] == WEIR_PARTIAL ? WEIR_BROADCAST : of_copies);
    return sbp;
}

static weir_error *place_gradient(weir_backward *backward, const char *type, weir_id like,
                                  weir_spread of_copies, weir_id *out) {
    const weir_value *value = &backward->job->values.at[like];
    int32_t axes = backward->job->placements.at[value->placement].mesh_ndim;
    return weir_backward_add(backward,
                             (weir_node_request){type, .inputs = backward->output_grads,
                                                 .input_count = 1, .placement = value->placement,
                                                 .sbp = gradient_sbp(value->sbp, axes, of_copies)},
                             out);
}

// A variable's gradient is left as it lies, to be summed once and in a bucket.
static weir_error *to_global_gradient(weir_backward *backward) {
    const weir_job *job = backward->job;
    const weir_value *x = &job->values.at[backward->inputs[0]];
    const weir_value *dy = &job->values.at[backward->output_grads[0]];
    const weir_op *maker = job->nodes.at[x->producer].op;
    int32_t axes = job->placements.at[x->placement].mesh_ndim;
    if (x->placement == dy->placement &&
        ((maker && maker->family == WEIR_FAMILY_VARIABLE) ||
         weir_same_sbp(dy->sbp, gradient_sbp(x->sbp, axes, WEIR_BROADCAST)))) {
        backward->input_grads[0] = backward->output_grads[0];
        return NULL;
    }
    return place_gradient(backward, "to_global", backward->inputs[0], WEIR_BROADCAST,
                          backward->input_grads);
}

static weir_error *from_local_gradient(weir_backward *backward) {
    weir_id placed = WEIR_NONE;
    WEIR_TRY(place_gradient(backward, "to_global", backward->outputs[0], WEIR_BROADCAST, &placed));
    WEIR_DERIVE(backward, backward->input_grads, "to_local", WEIR_NO_ATTRS, placed);
    return NULL;
}

static weir_error *to_local_gradient(weir_backward *backward) {
    if (weir_sbp_has(backward->job->values.at[backward->inputs[0]].sbp, WEIR_PARTIAL))
        return weir_fail(
            WEIR_UNSUPPORTED,
            "the terms of a partial sum are arbitrary; make it broadcast or split first");
    return place_gradient(backward, "from_local", backward->inputs[0], WEIR_PARTIAL,
                          backward->input_grads);
}

static weir_error *as_it_lies(const weir_meta *meta, weir_signatures *list) {
    WEIR_TRY(weir_split_except(list, meta->ndim, 0));
    return weir_signature_add_uniform(list, WEIR_PARTIAL, WEIR_PARTIAL);
}

static weir_error *unpack_signatures(const weir_op_args *args, const weir_meta *outputs,
                                     weir_signatures *list) {
    (void)args;
    for (int32_t axis = 0; list->over_micro_batches && axis < outputs->ndim; axis++)
        WEIR_SIGNATURE(list, WEIR_SPLIT(axis), WEIR_BROADCAST);
    return list->over_micro_batches ? NULL : as_it_lies(outputs, list);
}

static weir_error *pack_signatures(const weir_op_args *args, const weir_meta *outputs,
                                   weir_signatures *list) {
    (void)args;
    for (int32_t axis = 0; list->over_micro_batches && axis < outputs->ndim; axis++)
        WEIR_SIGNATURE(list, WEIR_BROADCAST, WEIR_SPLIT(axis));
    return list->over_micro_batches ? NULL : as_it_lies(outputs, list);
}

static weir_error *accumulate_signatures(const weir_op_args *args, const weir_meta *outputs,
                                         weir_signatures *list) {
    (void)args;
    return list->over_micro_batches ? weir_signature_add_uniform(list, WEIR_PARTIAL, WEIR_BROADCAST)
                                    : as_it_lies(outputs, list);
}

static weir_error *pass_gradient(weir_backward *backward) {
    backward->input_grads[0] = backward->output_grads[0];
    return NULL;
}

static const weir_op_example examples[] = {{{WEIR_FLOATS(4, 6, 5)}}, {{WEIR_OF(WEIR_I64, 8, 4)}}};

#define SAME_VALUE WEIR_FAMILY_MOVEMENT, WEIR_TAKES(1, 1), .infer = weir_infer_same
#define OVER_MICRO_BATCHES SAME_VALUE, .gradient = pass_gradient, WEIR_WITH_EXAMPLES(examples)

static const weir_op records[] = {
    {"to_global", "The same global tensor with another placement or SBP.", SAME_VALUE,
     .placing = WEIR_PLACED, .gradient = to_global_gradient},
    {"from_local", "A global tensor whose pieces are the ranks' local tensors.", SAME_VALUE,
     .placing = WEIR_JOINS_LOCAL, .gradient = from_local_gradient},
    {"to_local", "Each rank's piece of a global tensor, as a local one.", SAME_VALUE,
     .placing = WEIR_TAKES_PIECE, .gradient = to_local_gradient},
    {"unpack", "The same tensor, a micro-batch at a time.", OVER_MICRO_BATCHES,
     .signatures = unpack_signatures},
    {"pack", "The micro-batches' rows, put together.", OVER_MICRO_BATCHES,
     .signatures = pack_signatures},
    {"accumulate", "The sum of the micro-batches' terms.", OVER_MICRO_BATCHES,
     .signatures = accumulate_signatures},
};

const weir_op_table weir_global_ops = WEIR_TABLE(records);
