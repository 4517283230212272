// Comparisons, logic and selection, element by element.
#include "core/ops/rules.h"

static weir_error *infer_comparison(const weir_op_args *args, weir_meta *outputs) {
    WEIR_TRY(weir_need_one_dtype(args));
    WEIR_TRY(weir_broadcast(args->inputs, &args->inputs[args->input_count - 1], 0, outputs));
    outputs->dtype = WEIR_BOOL;
    return NULL;
}

static weir_error *need_bool(const weir_meta *meta) {
    if (meta->dtype == WEIR_BOOL)
        return NULL;
    return weir_fail(WEIR_INVALID, "it needs bool, not %s", weir_dtype_name(meta->dtype));
}

static weir_error *infer_logic(const weir_op_args *args, weir_meta *outputs) {
    WEIR_TRY(need_bool(args->inputs));
    return infer_comparison(args, outputs);
}

static weir_error *infer_where(const weir_op_args *args, weir_meta *outputs) {
    weir_meta choices;
    WEIR_TRY(need_bool(args->inputs));
    WEIR_TRY(weir_need_one_dtype(&(weir_op_args){&args->inputs[1], 2}));
    WEIR_TRY(weir_broadcast(&args->inputs[1], &args->inputs[2], 0, &choices));
    return weir_broadcast(&choices, args->inputs, 0, outputs);
}

static weir_error *where_gradient(weir_backward *backward) {
    for (int32_t i = 1; i < 3; i++) {
        weir_id grad = WEIR_NONE;
        if (!backward->wanted[i])
            continue;
        WEIR_TRY(weir_backward_mask(backward, backward->inputs[0], i == 1,
                                    backward->output_grads[0], &grad));
        WEIR_TRY(weir_backward_unbroadcast(backward, i, grad));
    }
    return NULL;
}

#define BOOLS(...) WEIR_OF(WEIR_BOOL, __VA_ARGS__)

static const weir_op_example comparison_examples[] = {
    {{WEIR_FLOATS(4, 1, 5), WEIR_FLOATS(3, 5)}},
    {{WEIR_OF(WEIR_I64, 4, 9), WEIR_OF(WEIR_I64, 9)}, .integers = {-2, 2}},
};
static const weir_op_example logic_examples[] = {{{BOOLS(4, 1, 5), BOOLS(3, 5)}}};
static const weir_op_example not_examples[] = {{{BOOLS(4, 9)}}};
static const weir_op_example is_nan_examples[] = {{{WEIR_FLOATS(4, 9)}}};
static const weir_op_example where_examples[] = {
    {{BOOLS(4, 1, 5), WEIR_FLOATS(4, 3, 5), WEIR_FLOATS(3, 1)}},
    {{BOOLS(3, 37), WEIR_ONE(WEIR_F32), WEIR_FLOATS(3, 37)}},
    {{BOOLS(9), WEIR_OF(WEIR_I64, 9), WEIR_OF(WEIR_I64, 4, 9)}, .integers = {-9, 9}},
};

#define RULES(family, inputs, rule, cases)                                                         \
    WEIR_FAMILY_##family, WEIR_TAKES(inputs, inputs), .infer = infer_##rule,                       \
                                                      .signatures = weir_split_any_axis,           \
                                                      WEIR_WITH_EXAMPLES(cases##_examples)

static const weir_op records[] = {
    {"equal", "Whether a = b.", RULES(ARITHMETIC, 2, comparison, comparison)},
    {"less", "Whether a < b.", RULES(ARITHMETIC, 2, comparison, comparison)},
    {"less_equal", "Whether a <= b.", RULES(ARITHMETIC, 2, comparison, comparison)},
    {"is_nan", "Whether x is not a number.", RULES(ACTIVATION, 1, comparison, is_nan)},
    {"and", "Whether a and b are both true.", RULES(ARITHMETIC, 2, logic, logic)},
    {"or", "Whether a or b is true.", RULES(ARITHMETIC, 2, logic, logic)},
    {"not", "Whether x is false.", RULES(ACTIVATION, 1, logic, not )},
    {"where", "a where a condition is true, and otherwise b.", RULES(MOVEMENT, 3, where, where),
     .gradient = where_gradient},
};

const weir_op_table weir_logic_ops = WEIR_TABLE(records);
