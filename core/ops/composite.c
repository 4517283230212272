#include "core/ops/composite.h"

typedef enum {
    PART,
    RESULT,
} role;

static weir_error *add(const weir_site *site, role which, weir_node_request request, weir_id *out) {
    weir_arena scratch = {0};
    request.name = site->name;
    if (site->name && which == PART)
        WEIR_NEED(request.name = weir_arena_printf(&scratch, "%s.%s", site->name, request.type));
    request.scope = site->scope;
    request.source = site->source;
    request.output_names = which == RESULT ? &site->result_name : NULL;
    weir_id node = WEIR_NONE;
    weir_error *error = weir_job_add(site->job, &request, &node);
    weir_arena_free(&scratch);
    if (!error)
        *out = site->job->nodes.at[node].outputs.at[0];
    return error;
}

#define OF(...)                                                                                    \
    .inputs = (const weir_id[]){__VA_ARGS__},                                                      \
    .input_count = WEIR_LENGTH(((const weir_id[]){__VA_ARGS__}))

static weir_error *reduce_all(const weir_site *site, role which, const char *type, weir_id x,
                              weir_id *out) {
    static const int64_t axes[WEIR_MAX_AXES] = {0, 1, 2, 3, 4, 5, 6, 7};
    int32_t ndim = site->job->values.at[x].meta.ndim;
    weir_attrs attrs = WEIR_ATTRS(WEIR_INT_LIST("axes", axes, ndim < 0 ? 0 : ndim));
    return add(site, which, (weir_node_request){type, OF(x), .attrs = attrs}, out);
}

weir_error *weir_compose_cross_entropy(const weir_site *site, weir_id logits, weir_id labels,
                                       weir_id *loss) {
    weir_id total = WEIR_NONE, count = WEIR_NONE;
    WEIR_TRY(add(site, PART, (weir_node_request){"cross_entropy", OF(logits, labels)}, &total));
    WEIR_TRY(reduce_all(site, PART, "reduce_sum", total, &total));
    const char *dtype = weir_dtype_name(site->job->values.at[logits].meta.dtype);
    weir_attrs attrs = WEIR_ATTRS(WEIR_TEXT("dtype", dtype));
    WEIR_TRY(
        add(site, PART, (weir_node_request){"count_labels", OF(labels), .attrs = attrs}, &count));
    return add(site, RESULT, (weir_node_request){"div", OF(total, count)}, loss);
}

weir_error *weir_compose_mse(const weir_site *site, weir_id x, weir_id target, weir_id *loss) {
    const weir_value *values = site->job->values.at;
    if (!weir_same_shape(&values[x].meta, &values[target].meta))
        return weir_fail(WEIR_INVALID,
                         "a mean squared error needs one shape, but `%s` is %s and `%s` is %s",
                         values[x].name, weir_shape_label(&values[x].meta).chars,
                         values[target].name, weir_shape_label(&values[target].meta).chars);
    weir_id errors = WEIR_NONE;
    WEIR_TRY(add(site, PART, (weir_node_request){"sub", OF(x, target)}, &errors));
    WEIR_TRY(add(site, PART, (weir_node_request){"mul", OF(errors, errors)}, &errors));
    return reduce_all(site, RESULT, "reduce_mean", errors, loss);
}

weir_error *weir_compose_batch_norm(const weir_site *site, const weir_batch_norm_parts *parts,
                                    weir_id *y) {
    weir_id sums = WEIR_NONE, updated = WEIR_NONE;
    WEIR_TRY(add(site, PART, (weir_node_request){"channel_sums", OF(parts->x)}, &sums));
    weir_node_request train = {"batch_norm_train", OF(parts->x, sums, parts->scale, parts->bias),
                               .attrs = WEIR_ATTRS(WEIR_REAL("epsilon", parts->epsilon),
                                                   WEIR_INT("synchronized", parts->synchronized))};
    // Each piece's own sums are of use only with the same piece of x, however the vectors lie.
    const weir_job *job = site->job;
    weir_sbp x = job->nodes.at[job->values.at[sums].producer].input_sbps[0];
    weir_sbp taken[] = {x, job->values.at[sums].sbp, {{0}}, {{0}}};
    for (int32_t axis = 0; axis < WEIR_MAX_MESH_AXES; axis++)
        if (x.along[axis] == WEIR_SPLIT(1))
            taken[2].along[axis] = taken[3].along[axis] = WEIR_SPLIT(0);
        else if (parts->synchronized)
            taken[1].along[axis] = WEIR_BROADCAST;
    train.input_sbps = taken;
    train.sbp = x;
    WEIR_TRY(add(site, RESULT, train, y));
    if (parts->mean == WEIR_NONE)
        return NULL;
    weir_node_request update = {"batch_norm_update", OF(parts->mean, parts->variance, sums),
                                .attrs = WEIR_ATTRS(WEIR_REAL("momentum", parts->momentum))};
    return add(site, PART, update, &updated);
}
