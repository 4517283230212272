#include "core/passes/optimizer.h"

#include <math.h>

#include "core/passes/backward.h"

#define SCOPE "optimizer"
#define MOST_STATES 2

// The scalars that the updates on one placement share; each is WEIR_NONE until it is made.
typedef struct {
    weir_id rate, scale;
} shared_inputs;

// A sum of the squares of gradients that lie alike, which adds up with no boxing.
typedef struct {
    weir_id placement;
    weir_sbp sbp;
    weir_id sum;
} partial_norm;

typedef struct {
    weir_arena arena;
    weir_job *job;
    const weir_optimizer *settings;
    weir_source source;
    weir_ids variables, grads; // those that train, side by side
    shared_inputs *shared;     // for each placement
    weir_id clip;              // the factor, or WEIR_NONE
} updating;

static weir_error *need(bool holds, const char *rule) {
    return holds ? NULL : weir_fail(WEIR_INVALID, "the optimizer's %s", rule);
}

static bool is_amount(double value) {
    return value >= 0 && isfinite(value);
}

static bool is_fraction(double value) {
    return value >= 0 && value < 1;
}

weir_error *weir_optimizer_check(const weir_optimizer *settings) {
    const weir_schedule *schedule = &settings->schedule;
    bool adam = settings->kind == WEIR_ADAMW;
    bool ends = schedule->kind == WEIR_LINEAR_DECAY || schedule->kind == WEIR_COSINE_DECAY;
    WEIR_TRY(need(adam || settings->kind == WEIR_SGD, "kind is unknown"));
    WEIR_TRY(need((uint32_t)schedule->kind <= WEIR_STEP_DECAY, "schedule is of an unknown kind"));
    WEIR_TRY(need(is_amount(settings->learning_rate) && is_amount(schedule->final_rate),
                  "learning rate must be finite and not negative"));
    WEIR_TRY(need(is_amount(settings->weight_decay) && is_amount(settings->clip_norm) &&
                      is_amount(settings->epsilon) && is_amount(schedule->gamma),
                  "weight_decay, clip_norm, epsilon and gamma must be finite and not negative"));
    WEIR_TRY(need(is_fraction(settings->momentum) && is_fraction(settings->beta1) &&
                      is_fraction(settings->beta2),
                  "momentum, beta1 and beta2 must be from 0 to below 1"));
    WEIR_TRY(need(!adam || settings->momentum == 0, "momentum is for SGD; AdamW takes beta1"));
    WEIR_TRY(need(!settings->nesterov || settings->momentum > 0, "nesterov needs a momentum"));
    WEIR_TRY(need(schedule->warmup_steps >= 0, "warmup_steps cannot be negative"));
    WEIR_TRY(need(!ends || schedule->total_steps > schedule->warmup_steps,
                  "schedule needs more total_steps than warmup_steps"));
    return need(schedule->kind != WEIR_STEP_DECAY || schedule->step_size > 0,
                "schedule needs a positive step_size");
}

static weir_error *add(updating *work, weir_node_request request, weir_id *out) {
    request.pass = WEIR_PASS_UPDATE;
    if (!request.scope) {
        request.scope = SCOPE;
        request.source = work->source;
    }
    *out = work->job->values.count;
    return weir_job_add(work->job, &request, NULL);
}

// A node that serves one variable stands in that variable's scope, at its line.
static weir_error *add_for(updating *work, weir_id variable, const char *suffix,
                           weir_node_request request, weir_id *out) {
    const weir_value *value = &work->job->values.at[variable];
    const weir_node *node = &work->job->nodes.at[value->producer];
    WEIR_NEED(request.name = weir_arena_printf(&work->arena, "%s.%s", value->name, suffix));
    request.scope = node->scope;
    request.source = node->source;
    return add(work, request, out);
}

static weir_error *move_to(updating *work, weir_id placement, weir_id *value) {
    weir_id from = *value;
    if (work->job->values.at[from].placement == placement)
        return NULL;
    if (placement == WEIR_SELF || work->job->values.at[from].placement == WEIR_SELF)
        return weir_fail(WEIR_INVALID,
                         "a norm to clip by cannot be taken over both local and global variables");
    return add(
        work,
        (weir_node_request){"to_global", .inputs = &from, .input_count = 1, .placement = placement},
        value);
}

static weir_error *add_sum(updating *work, weir_id *sum, weir_id term) {
    weir_id inputs[] = {*sum, term};
    return add(work, (weir_node_request){"add", .inputs = inputs, .input_count = 2}, sum);
}

static weir_error *add_squares(updating *work, int32_t index, weir_id *out) {
    weir_id variable = work->variables.at[index];
    weir_sbp lies = work->job->values.at[variable].sbp, sum = {0};
    for (int32_t axis = 0; axis < WEIR_MAX_MESH_AXES; axis++)
        sum.along[axis] = lies.along[axis] == WEIR_BROADCAST ? WEIR_BROADCAST : WEIR_PARTIAL;
    return add_for(work, variable, "sum_squares",
                   (weir_node_request){"sum_squares", .inputs = &work->grads.at[index],
                                       .input_count = 1, .input_sbps = &lies, .sbp = sum},
                   out);
}

static weir_error *add_clip(updating *work) {
    WEIR_VEC(partial_norm) norms = {0};
    for (int32_t i = 0; i < work->variables.count; i++) {
        weir_id term = WEIR_NONE, group = 0;
        WEIR_TRY(add_squares(work, i, &term));
        partial_norm own = {work->job->values.at[term].placement, work->job->values.at[term].sbp,
                            term};
        while (group < norms.count && (norms.at[group].placement != own.placement ||
                                       !weir_same_sbp(norms.at[group].sbp, own.sbp)))
            group++;
        if (group == norms.count)
            WEIR_PUSH(&work->arena, norms, own);
        else
            WEIR_TRY(add_sum(work, &norms.at[group].sum, term));
    }
    // The first stage ends its backward pass last, so the others' sums wait for it there.
    weir_id total = WEIR_NONE,
            home = work->job->values.at[work->variables.at[work->variables.count - 1]].placement;
    WEIR_EACH (partial_norm, norm, norms) {
        WEIR_TRY(move_to(work, home, &norm->sum));
        if (total == WEIR_NONE)
            total = norm->sum;
        else
            WEIR_TRY(add_sum(work, &total, norm->sum));
    }
    return add(
        work,
        (weir_node_request){"clip_factor", .inputs = &total, .input_count = 1,
                            .attrs = WEIR_ATTRS(WEIR_REAL("max_norm", work->settings->clip_norm))},
        &work->clip);
}

static double or_default(double value, double fallback) {
    return value != 0 ? value : fallback;
}

static weir_error *add_shared_inputs(updating *work, weir_id placement) {
    static const char *const schedules[] = {"constant", "linear", "cosine", "step"};
    const weir_schedule *schedule = &work->settings->schedule;
    shared_inputs *shared = &work->shared[placement];
    if (shared->rate != WEIR_NONE)
        return NULL;
    weir_node_request rate = {
        "learning_rate",
        .placement = placement,
        .attrs =
            WEIR_ATTRS(WEIR_REAL("base", work->settings->learning_rate),
                       WEIR_TEXT("schedule", schedules[schedule->kind]),
                       WEIR_INT("warmup_steps", schedule->warmup_steps),
                       WEIR_INT("total_steps", schedule->total_steps),
                       WEIR_REAL("final", schedule->final_rate),
                       WEIR_INT("step_size", schedule->step_size > 0 ? schedule->step_size : 1),
                       WEIR_REAL("gamma", or_default(schedule->gamma, 0.1))),
    };
    WEIR_TRY(add(work, rate, &shared->rate));
    shared->scale = work->clip;
    if (work->clip != WEIR_NONE)
        return move_to(work, placement, &shared->scale);
    weir_node_request one = {
        "constant",
        .name = SCOPE "/scale",
        .placement = placement,
        .attrs = WEIR_ATTRS(WEIR_REAL("value", 1), WEIR_TEXT("dtype", "f64"),
                            WEIR_INT_LIST("shape", NULL, 0)),
    };
    return add(work, one, &shared->scale);
}

static weir_error *add_state(updating *work, weir_id variable, const char *role, weir_id *out) {
    weir_value like = work->job->values.at[variable];
    const char *name = weir_arena_printf(&work->arena, "%s.%s", like.name, role);
    WEIR_NEED(name);
    return add_for(work, variable, role,
                   (weir_node_request){"variable", .attrs = WEIR_ATTRS(WEIR_INT("trainable", 0)),
                                       .output_names = &name, .output_metas = &like.meta,
                                       .placement = like.placement, .sbp = like.sbp},
                   out);
}

typedef struct {
    const char *op;
    const char *states[MOST_STATES];
    weir_attr attrs[4];
    int32_t attr_count;
} update_rule;

static update_rule rule_for(const weir_optimizer *settings, const weir_meta *variable) {
    weir_attr decay =
        WEIR_REAL("weight_decay",
                  settings->decay_matrices_only && variable->ndim < 2 ? 0 : settings->weight_decay);
    if (settings->kind == WEIR_ADAMW)
        return (update_rule){"adamw_update",
                             {"exp_avg", "exp_avg_sq"},
                             {decay, WEIR_REAL("beta1", or_default(settings->beta1, 0.9)),
                              WEIR_REAL("beta2", or_default(settings->beta2, 0.999)),
                              WEIR_REAL("epsilon", or_default(settings->epsilon, 1e-8))},
                             4};
    if (settings->momentum > 0)
        return (update_rule){"momentum_update",
                             {"momentum"},
                             {decay, WEIR_REAL("momentum", settings->momentum),
                              WEIR_INT("nesterov", settings->nesterov)},
                             3};
    return (update_rule){"sgd_update", {0}, {decay}, 1};
}

static weir_error *add_update(updating *work, weir_id variable, weir_id grad) {
    weir_value value = work->job->values.at[variable];
    update_rule rule = rule_for(work->settings, &value.meta);
    weir_id inputs[MOST_STATES + 4] = {variable}, result = WEIR_NONE;
    int32_t count = 1;
    WEIR_TRY(add_shared_inputs(work, value.placement));
    for (int32_t i = 0; i < MOST_STATES && rule.states[i]; i++)
        WEIR_TRY(add_state(work, variable, rule.states[i], &inputs[count++]));
    const char *names[MOST_STATES + 1] = {0};
    for (int32_t i = 0; i < count; i++) {
        WEIR_NEED(names[i] = weir_arena_printf(&work->arena, "%s.next",
                                               work->job->values.at[inputs[i]].name));
        names[i] = weir_job_find_value(work->job, names[i]) == WEIR_NONE ? names[i] : NULL;
    }
    inputs[count++] = grad;
    inputs[count++] = work->shared[value.placement].rate;
    inputs[count++] = work->shared[value.placement].scale;
    return add_for(work, variable, "update",
                   (weir_node_request){rule.op, .inputs = inputs, .input_count = count,
                                       .attrs = {rule.attrs, rule.attr_count},
                                       .output_names = names},
                   &result);
}

// In the order in which the backward pass ends with them.
static weir_error *list_variables(updating *work, weir_ids grads) {
    const weir_job *job = work->job;
    for (int32_t i = job->variables.count - 1; i >= 0; i--) {
        weir_id id = job->variables.at[i].value;
        if (id >= grads.count || grads.at[id] == WEIR_NONE || !weir_value_trains(job, id))
            continue;
        if (weir_sbp_has(job->values.at[id].sbp, WEIR_PARTIAL))
            return weir_fail(WEIR_INVALID,
                             "the variable `%s` is a partial sum, which cannot be updated",
                             job->values.at[id].name);
        WEIR_PUSH(&work->arena, work->variables, id);
        WEIR_PUSH(&work->arena, work->grads, grads.at[id]);
    }
    return work->variables.count > 0 ? NULL : weir_fail(WEIR_INVALID, "no variable has a gradient");
}

static weir_error *add_all(updating *work, weir_ids grads) {
    WEIR_TRY(weir_optimizer_check(work->settings));
    WEIR_TRY(list_variables(work, grads));
    WEIR_ALLOC(&work->arena, work->shared, work->job->placements.count);
    for (weir_id id = 0; id < work->job->placements.count; id++)
        work->shared[id] = (shared_inputs){WEIR_NONE, WEIR_NONE};
    if (work->settings->clip_norm > 0)
        WEIR_TRY(add_clip(work));
    for (int32_t i = 0; i < work->variables.count; i++)
        WEIR_TRY(add_update(work, work->variables.at[i], work->grads.at[i]));
    return NULL;
}

weir_error *weir_add_optimizer(weir_job *job, weir_ids grads, const weir_optimizer *optimizer,
                               weir_source source) {
    updating work = {.job = job, .settings = optimizer, .source = source, .clip = WEIR_NONE};
    weir_error *error = add_all(&work, grads);
    weir_arena_free(&work.arena);
    return weir_error_at(error, source);
}
