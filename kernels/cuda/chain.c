#include "kernels/cuda/chain.h"

#include <math.h>

#include "kernels/cuda/family.h"

// A constant comes from the attribute of that name, if it has one.
typedef struct {
    const char *op;
    weir_cuda_step_kind kind;
    double a, b;
    const char *a_attr, *b_attr;
} step_rule;

static const step_rule rules[] = {
    {"add", WEIR_STEP_ADD},
    {"sub", WEIR_STEP_SUB},
    {"mul", WEIR_STEP_MUL},
    {"div", WEIR_STEP_DIV},
    {"relu", WEIR_STEP_CLIP, 0, INFINITY},
    {"clip", WEIR_STEP_CLIP, .a_attr = "min", .b_attr = "max"},
    {"leaky_relu", WEIR_STEP_LEAKY, .a_attr = "slope"},
    {"sigmoid", WEIR_STEP_SIGMOID},
    {"tanh", WEIR_STEP_TANH},
    {"hard_sigmoid", WEIR_STEP_HARD_SIGMOID, .a_attr = "alpha", .b_attr = "beta"},
    {"hard_swish", WEIR_STEP_HARD_SWISH, 1.0 / 6, 0.5},
    {"scale", WEIR_STEP_SCALE, .a_attr = "factor"},
    {"gelu", WEIR_STEP_GELU, .a_attr = "approximate"},
    {"exp", WEIR_STEP_EXP},
    {"log", WEIR_STEP_LOG},
    {"sqrt", WEIR_STEP_SQRT},
    {"erf", WEIR_STEP_ERF},
    {"abs", WEIR_STEP_ABS},
    {"maximum", WEIR_STEP_MAXIMUM},
    {"minimum", WEIR_STEP_MINIMUM},
    {"relu_grad", WEIR_STEP_RELU_GRAD},
    {"clip_grad", WEIR_STEP_CLIP_GRAD, .a_attr = "min", .b_attr = "max"},
    {"leaky_relu_grad", WEIR_STEP_LEAKY_GRAD, .a_attr = "slope"},
    {"sigmoid_grad", WEIR_STEP_SIGMOID_GRAD},
    {"tanh_grad", WEIR_STEP_TANH_GRAD},
    {"hard_sigmoid_grad", WEIR_STEP_HARD_SIGMOID_GRAD, .a_attr = "alpha", .b_attr = "beta"},
    {"hard_swish_grad", WEIR_STEP_HARD_SWISH_GRAD},
    {"gelu_grad", WEIR_STEP_GELU_GRAD, .a_attr = "approximate"},
};

static const step_rule *find_rule(const char *op) {
    for (int32_t i = 0; i < WEIR_LENGTH(rules); i++)
        if (strcmp(rules[i].op, op) == 0)
            return &rules[i];
    return NULL;
}

bool weir_cuda_is_step(const char *op) {
    return find_rule(op) != NULL;
}

// For an operand that broadcasts by NumPy's rule, rather than lying along one axis of the output.
#define BROADCAST (-1)

static weir_cuda_walk walk_input(const weir_kernel_spec *spec, int32_t input, int32_t axis,
                                 weir_cuda_chain *chain) {
    weir_cuda_box output = weir_cuda_box_of(&spec->outputs[0]);
    weir_cuda_box box = input == WEIR_CHAINED ? output : weir_cuda_box_of(&spec->inputs[input]);
    if (axis != BROADCAST)
        for (; box.ndim < output.ndim - axis; box.ndim++)
            box.extents[box.ndim] = 1;
    box = weir_cuda_broadcast(&box, &spec->outputs[0].meta);
    weir_cuda_walk walk = weir_cuda_walk_of(&box, &output);
    bool repeats = walk.axes[0].stride == 0 && walk.axes[0].extent % WEIR_CUDA_WIDTH == 0;
    chain->wide = chain->wide && (repeats || weir_cuda_walk_is_wide(&walk));
    return walk;
}

static void begin(const weir_kernel_spec *spec, int32_t start, weir_cuda_chain *chain) {
    const weir_meta *meta = &spec->outputs[0].meta;
    *chain = (weir_cuda_chain){.start = start, .dtype = meta->dtype};
    chain->wide = meta->dtype == WEIR_F32;
    chain->params.count = (uint32_t)weir_meta_elements(meta);
    chain->params.x.walk = walk_input(spec, start, BROADCAST, chain);
}

static bool add_step(const weir_kernel_spec *spec, weir_cuda_step step, int32_t operand,
                     int32_t axis, weir_cuda_chain *chain) {
    weir_cuda_steps *steps = &chain->params.steps;
    if (steps->count == WEIR_CUDA_MAX_STEPS)
        return false;
    if (operand != WEIR_CHAINED)
        step.operand.walk = walk_input(spec, operand, axis, chain);
    chain->operands[steps->count] = operand;
    steps->at[steps->count++] = step;
    return true;
}

static bool add_stage(const weir_kernel_spec *spec, int32_t index, weir_cuda_chain *chain) {
    const weir_stage *stage = &spec->stages[index];
    const step_rule *rule = find_rule(stage->op->name);
    if (!rule)
        return false;
    // The side on which the chain's value comes in.
    int32_t side = index == 0 || stage->inputs[0] == WEIR_CHAINED ? 0 : stage->input_count - 1;
    if (index > 0 && stage->inputs[side] != WEIR_CHAINED)
        return false;
    weir_cuda_step step = {
        .kind = rule->kind,
        .swapped = side == 1,
        .a = rule->a_attr ? weir_cuda_number(stage->attrs, rule->a_attr) : rule->a,
        .b = rule->b_attr ? weir_cuda_number(stage->attrs, rule->b_attr) : rule->b,
    };
    int32_t operand = stage->input_count == 2 ? stage->inputs[1 - side] : WEIR_CHAINED;
    return add_step(spec, step, operand, BROADCAST, chain);
}

static bool add_later_stages(const weir_kernel_spec *spec, weir_cuda_chain *chain) {
    for (int32_t i = 1; i < spec->stage_count; i++)
        if (!add_stage(spec, i, chain))
            return false;
    return true;
}

static bool add_batch_norm(const weir_kernel_spec *spec, weir_cuda_chain *chain) {
    enum {
        SCALE = 1,
        BIAS,
        MEAN,
        VARIANCE
    };
    double epsilon = weir_attrs_real(spec->stages[0].attrs, "epsilon");
    return add_step(spec, (weir_cuda_step){WEIR_STEP_SUB}, MEAN, 1, chain) &&
           add_step(spec, (weir_cuda_step){WEIR_STEP_NORMALIZE, .a = epsilon}, VARIANCE, 1,
                    chain) &&
           add_step(spec, (weir_cuda_step){WEIR_STEP_MUL}, SCALE, 1, chain) &&
           add_step(spec, (weir_cuda_step){WEIR_STEP_ADD}, BIAS, 1, chain);
}

bool weir_cuda_chain_of_all(const weir_kernel_spec *spec, weir_cuda_chain *chain) {
    begin(spec, 0, chain);
    bool first = weir_cuda_op_is(spec, "batch_norm") ? add_batch_norm(spec, chain)
                                                     : add_stage(spec, 0, chain);
    return first && add_later_stages(spec, chain);
}

bool weir_cuda_chain_after_product(const weir_kernel_spec *spec, int32_t bias_axis,
                                   weir_cuda_chain *chain) {
    begin(spec, WEIR_CHAINED, chain);
    if (spec->stages[0].input_count == 3)
        add_step(spec, (weir_cuda_step){WEIR_STEP_ADD}, 2, bias_axis, chain);
    return add_later_stages(spec, chain);
}

weir_error *weir_cuda_chain_load(weir_cuda_chain *chain) {
    return weir_cuda_grid_of_packs(&chain->grid, weir_cuda_map_entry(chain->dtype, chain->wide),
                                   chain->params.count, chain->wide);
}

void weir_cuda_chain_bind(const weir_cuda_chain *chain, int32_t first, const weir_launch_args *args,
                          weir_cuda_steps *steps) {
    steps->count = chain->params.steps.count - first;
    for (int32_t i = 0; i < steps->count; i++) {
        int32_t operand = chain->operands[first + i];
        steps->at[i] = chain->params.steps.at[first + i];
        steps->at[i].operand.data = operand == WEIR_CHAINED ? NULL : args->inputs[operand].data;
    }
}

weir_error *weir_cuda_chain_launch(const weir_cuda_chain *chain, int32_t first,
                                   const weir_cuda_lane *lane, const weir_launch_args *args) {
    if (first == chain->params.steps.count)
        return NULL;
    weir_cuda_map_params params = chain->params;
    params.y = args->outputs[0].data;
    params.x.data = chain->start == WEIR_CHAINED ? params.y : args->inputs[chain->start].data;
    weir_cuda_chain_bind(chain, first, args, &params.steps);
    return weir_cuda_grid_launch(&chain->grid, lane, &params);
}
