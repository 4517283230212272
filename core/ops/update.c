// Optimizers, with their learning rate and clipping, and assignment.
#include "core/ops/rules.h"

static weir_error *infer_learning_rate(const weir_op_args *args, weir_meta *outputs) {
    const char *schedule = weir_attrs_find(args->attrs, "schedule")->text;
    int64_t warmup = weir_attrs_int(args->attrs, "warmup_steps");
    bool decays = weir_same_text(schedule, "linear") || weir_same_text(schedule, "cosine");
    bool steps = weir_same_text(schedule, "step");
    if (!decays && !steps && !weir_same_text(schedule, "constant"))
        return weir_fail(WEIR_INVALID,
                         "the schedule is constant, linear, cosine or step, not \"%s\"", schedule);
    if (warmup < 0)
        return weir_fail(WEIR_INVALID, "`warmup_steps` cannot be negative");
    if (decays && weir_attrs_int(args->attrs, "total_steps") <= warmup)
        return weir_fail(WEIR_INVALID, "a %s schedule needs more `total_steps` than `warmup_steps`",
                         schedule);
    if (steps && weir_attrs_int(args->attrs, "step_size") < 1)
        return weir_fail(WEIR_INVALID, "a step schedule needs a `step_size` of at least 1");
    outputs[0] = WEIR_SCALAR(WEIR_F64);
    return NULL;
}

static weir_error *infer_sum_squares(const weir_op_args *args, weir_meta *outputs) {
    outputs[0] = WEIR_SCALAR(WEIR_F64);
    return weir_need_floats(args);
}

static weir_error *infer_clip_factor(const weir_op_args *args, weir_meta *outputs) {
    if (!(weir_attrs_real(args->attrs, "max_norm") > 0))
        return weir_fail(WEIR_INVALID, "`max_norm` must be above 0");
    outputs[0] = WEIR_SCALAR(WEIR_F64);
    return weir_need_meta(args, 0, "sum of squares", outputs[0]);
}

// The inputs are the weights, their state, their gradient, the learning rate and the scale.
static weir_error *infer_optimizer(const weir_op_args *args, weir_meta *outputs) {
    int32_t updates = args->op->updates;
    weir_op_args tensors = weir_first_inputs(args, updates + 1);
    for (int32_t i = 0; i < updates; i++)
        WEIR_TRY(weir_infer_same_floats(&tensors, &outputs[i]));
    WEIR_TRY(weir_need_meta(args, updates + 1, "learning rate", WEIR_SCALAR(WEIR_F64)));
    return weir_need_meta(args, updates + 2, "gradient's scale", WEIR_SCALAR(WEIR_F64));
}

static weir_error *infer_assign(const weir_op_args *args, weir_meta *outputs) {
    outputs[0] = args->inputs[0];
    return weir_need_meta(args, 1, "new value", outputs[0]);
}

static const weir_attr_rule learning_rate_attrs[] = {
    WEIR_REQUIRED("base", WEIR_ATTR_REAL, 0),
    {WEIR_TEXT("schedule", "constant")},
    {WEIR_INT("warmup_steps", 0)},
    {WEIR_INT("total_steps", 0)},
    {WEIR_REAL("final", 0)},
    {WEIR_INT("step_size", 0)},
    {WEIR_REAL("gamma", 0.1)},
};
static const weir_attr_rule clip_factor_attrs[] = {WEIR_REQUIRED("max_norm", WEIR_ATTR_REAL, 0)};
static const weir_attr_rule sgd_attrs[] = {{WEIR_REAL("weight_decay", 0)}};
static const weir_attr_rule momentum_attrs[] = {
    {WEIR_REAL("momentum", 0.9)}, {WEIR_REAL("weight_decay", 0)}, {WEIR_INT("nesterov", 0)}};
static const weir_attr_rule adamw_attrs[] = {{WEIR_REAL("beta1", 0.9)},
                                             {WEIR_REAL("beta2", 0.999)},
                                             {WEIR_REAL("epsilon", 1e-8)},
                                             {WEIR_REAL("weight_decay", 0.01)}};

#define WEIGHTS WEIR_FLOATS(7, 19)
#define NUMBER WEIR_ONE(WEIR_F64)

static const weir_op_example learning_rate_examples[] = {
    {.attrs = WEIR_ATTRS(WEIR_REAL("base", 0.1), WEIR_TEXT("schedule", "cosine"),
                         WEIR_INT("warmup_steps", 1), WEIR_INT("total_steps", 9))},
};
static const weir_op_example sum_squares_examples[] = {{{WEIGHTS}}, {{WEIR_FLOATS(5000)}}};
static const weir_op_example clip_factor_examples[] = {
    {{NUMBER}, WEIR_ATTRS(WEIR_REAL("max_norm", 0.5)), 1}};
static const weir_op_example sgd_examples[] = {
    {{WEIGHTS, WEIGHTS, NUMBER, NUMBER}, WEIR_ATTRS(WEIR_REAL("weight_decay", 0.1))},
};
static const weir_op_example momentum_examples[] = {
    {{WEIGHTS, WEIGHTS, WEIGHTS, NUMBER, NUMBER}},
    {{WEIGHTS, WEIGHTS, WEIGHTS, NUMBER, NUMBER},
     WEIR_ATTRS(WEIR_REAL("weight_decay", 0.1), WEIR_INT("nesterov", 1))},
};
static const weir_op_example adamw_examples[] = {
    {{WEIGHTS, WEIGHTS, WEIGHTS, WEIGHTS, NUMBER, NUMBER}, .positive = 1 << 2},
};
static const weir_op_example assign_examples[] = {
    {{WEIGHTS, WEIGHTS}},
    {{WEIR_OF(WEIR_I64, 5), WEIR_OF(WEIR_I64, 5)}},
};

#define OPTIMIZER(op, variables)                                                                   \
    WEIR_FAMILY_MOVEMENT, .min_inputs = (variables) + 3, .max_inputs = (variables) + 3,            \
                          .outputs = (variables), .updates = (variables),                          \
                          WEIR_WITH_ATTRS(op##_attrs), .infer = infer_optimizer,                   \
                          .signatures = weir_split_any_axis, WEIR_WITH_EXAMPLES(op##_examples)

static const weir_op records[] = {
    {"learning_rate", "The rate that a schedule gives this step.", WEIR_FAMILY_MOVEMENT,
     WEIR_TAKES(0, 0), WEIR_WITH_ATTRS(learning_rate_attrs), .placing = WEIR_PLACED,
     .infer = infer_learning_rate, WEIR_WITH_EXAMPLES(learning_rate_examples)},
    {"sum_squares", "The sum of the squares of all elements, in f64.", WEIR_FAMILY_REDUCTION,
     WEIR_TAKES(1, 1), .infer = infer_sum_squares, .signatures = weir_split_to_sum,
     WEIR_WITH_EXAMPLES(sum_squares_examples)},
    {"clip_factor", "What scales gradients with this sum of squares to a norm of at most max_norm.",
     WEIR_FAMILY_NORMALIZATION, WEIR_TAKES(1, 1), WEIR_WITH_ATTRS(clip_factor_attrs),
     .infer = infer_clip_factor, WEIR_WITH_EXAMPLES(clip_factor_examples)},
    {"sgd_update", "A step of gradient descent.", OPTIMIZER(sgd, 1)},
    {"momentum_update", "A step of gradient descent with momentum.", OPTIMIZER(momentum, 2)},
    {"adamw_update", "A step of Adam with decoupled weight decay.", OPTIMIZER(adamw, 3)},
    {"assign", "Gives a variable a new value.", WEIR_FAMILY_MOVEMENT, WEIR_TAKES(2, 2),
     .updates = 1, .infer = infer_assign, .signatures = weir_split_or_sum,
     WEIR_WITH_EXAMPLES(assign_examples)},
};

const weir_op_table weir_update_ops = WEIR_TABLE(records);
