// Elementwise ops that a chain does not take: casts, integers, comparisons and the rarer functions.
#include "kernels/cuda/family.h"
#include "kernels/cuda/gpu/general.h"
#include "kernels/cuda/launch.h"
#include "kernels/cuda/walk.h"

typedef struct {
    const char *op;
    weir_cuda_formula formula;
    const char *setting;
} formula_rule;

static const formula_rule rules[] = {
    {"cast", WEIR_GENERAL_CAST},
    {"add", WEIR_GENERAL_ADD},
    {"sub", WEIR_GENERAL_SUB},
    {"mul", WEIR_GENERAL_MUL},
    {"div", WEIR_GENERAL_DIV},
    {"mod", WEIR_GENERAL_MOD, "truncate"},
    {"maximum", WEIR_GENERAL_MAXIMUM},
    {"minimum", WEIR_GENERAL_MINIMUM},
    {"equal", WEIR_GENERAL_EQUAL},
    {"less", WEIR_GENERAL_LESS},
    {"less_equal", WEIR_GENERAL_LESS_EQUAL},
    {"and", WEIR_GENERAL_AND},
    {"or", WEIR_GENERAL_OR},
    {"not", WEIR_GENERAL_NOT},
    {"is_nan", WEIR_GENERAL_IS_NAN},
    {"where", WEIR_GENERAL_WHERE},
    {"pow", WEIR_GENERAL_POW},
    {"power", WEIR_GENERAL_POW, "exponent"},
    {"sin", WEIR_GENERAL_SIN},
    {"cos", WEIR_GENERAL_COS},
    {"softplus", WEIR_GENERAL_SOFTPLUS},
    {"sign", WEIR_GENERAL_SIGN},
    {"floor", WEIR_GENERAL_FLOOR},
    {"ceil", WEIR_GENERAL_CEIL},
    {"round", WEIR_GENERAL_ROUND},
    {"clip_factor", WEIR_GENERAL_CLIP_FACTOR, "max_norm"},
};

static const formula_rule *find_rule(const char *op) {
    for (int32_t i = 0; i < WEIR_LENGTH(rules); i++)
        if (strcmp(rules[i].op, op) == 0)
            return &rules[i];
    return NULL;
}

bool weir_cuda_is_formula(const char *op) {
    return find_rule(op) != NULL;
}

typedef struct {
    weir_cuda_formula_params params;
    int32_t operands;
    weir_cuda_grid grid;
} formula_kernel;

static void choose(const weir_cuda_device *device, weir_kernel_spec *spec,
                   weir_kernel_choice *choice) {
    if (weir_same_shape(&spec->inputs[0].meta, &spec->outputs[0].meta))
        weir_cuda_follow_input(device, spec, choice);
    weir_cuda_follow_twin(device, spec, choice);
}

static weir_error *prepare(weir_cuda_device *device, const weir_kernel_spec *spec, void *state) {
    (void)device;
    formula_kernel *kernel = state;
    const formula_rule *rule = find_rule(spec->stages[0].op->name);
    const weir_operand *y = &spec->outputs[0];
    kernel->operands = spec->input_count;
    kernel->params = (weir_cuda_formula_params){
        .result = y->meta.dtype,
        .count = weir_cuda_count(y),
        .formula = rule->formula,
        .setting = rule->setting ? weir_cuda_number(spec->stages[0].attrs, rule->setting) : 0,
    };
    weir_cuda_box order = weir_cuda_box_of(y);
    for (int32_t i = 0; i < kernel->operands; i++) {
        weir_cuda_box box = weir_cuda_box_of(&spec->inputs[i]);
        box = weir_cuda_broadcast(&box, &y->meta);
        kernel->params.operands[i].walk = weir_cuda_walk_of(&box, &order);
        kernel->params.dtypes[i] = spec->inputs[i].meta.dtype;
    }
    return weir_cuda_grid_of_packs(&kernel->grid, weir_cuda_formula_entry(), kernel->params.count,
                                   false);
}

static weir_error *launch(void *state, const weir_cuda_lane *lane, const weir_launch_args *args) {
    formula_kernel *kernel = state;
    for (int32_t i = 0; i < kernel->operands; i++)
        kernel->params.operands[i].data = args->inputs[i].data;
    kernel->params.y = args->outputs[0].data;
    return weir_cuda_grid_launch(&kernel->grid, lane, &kernel->params);
}

const weir_cuda_family weir_cuda_any_formula = {
    .choose = choose,
    .state_bytes = sizeof(formula_kernel),
    .prepare = prepare,
    .launch = launch,
};
