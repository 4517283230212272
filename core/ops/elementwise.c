// Arithmetic with broadcasting.
#include "core/ops/rules.h"

static weir_error *infer_arithmetic(const weir_op_args *args, weir_meta *outputs) {
    WEIR_TRY(weir_need_numbers(args));
    return weir_broadcast(&args->inputs[0], &args->inputs[1], 0, outputs);
}

static weir_error *mul_signatures(const weir_op_args *args, const weir_meta *outputs,
                                  weir_signatures *list) {
    WEIR_TRY(weir_split_any_axis(args, outputs, list));
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_PARTIAL, WEIR_BROADCAST);
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_BROADCAST, WEIR_PARTIAL);
    return NULL;
}

static weir_error *div_signatures(const weir_op_args *args, const weir_meta *outputs,
                                  weir_signatures *list) {
    WEIR_TRY(weir_split_any_axis(args, outputs, list));
    if (weir_dtype_is_float(outputs->dtype)) // integer division does not distribute over a sum
        WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_PARTIAL, WEIR_BROADCAST);
    return NULL;
}

static weir_error *add_gradient(weir_backward *backward) {
    for (int32_t i = 0; i < 2; i++)
        if (backward->wanted[i])
            WEIR_TRY(weir_backward_unbroadcast(backward, i, backward->output_grads[0]));
    return NULL;
}

static weir_error *negate_second(weir_backward *backward) {
    weir_id *grad = &backward->input_grads[1];
    if (backward->wanted[1])
        WEIR_DERIVE_WITH(backward, grad, "scale", *grad, WEIR_REAL("factor", -1));
    return NULL;
}

static weir_error *sub_gradient(weir_backward *backward) {
    WEIR_TRY(add_gradient(backward));
    return negate_second(backward);
}

static weir_error *mul_gradient(weir_backward *backward) {
    for (int32_t i = 0; i < 2; i++) {
        weir_id grad = WEIR_NONE;
        if (!backward->wanted[i])
            continue;
        WEIR_DERIVE(backward, &grad, "mul", WEIR_NO_ATTRS, backward->output_grads[0],
                    backward->inputs[1 - i]);
        WEIR_TRY(weir_backward_unbroadcast(backward, i, grad));
    }
    return NULL;
}

static weir_error *div_gradient(weir_backward *backward) {
    weir_id grad = WEIR_NONE;
    WEIR_DERIVE(backward, &grad, "div", WEIR_NO_ATTRS, backward->output_grads[0],
                backward->inputs[1]);
    if (backward->wanted[0])
        WEIR_TRY(weir_backward_unbroadcast(backward, 0, grad));
    if (!backward->wanted[1])
        return NULL;
    WEIR_DERIVE(backward, &grad, "mul", WEIR_NO_ATTRS, grad, backward->outputs[0]);
    WEIR_TRY(weir_backward_unbroadcast(backward, 1, grad));
    return negate_second(backward);
}

// Where the two are equal, a gets the gradient.
static weir_error *derive_choice(weir_backward *backward, int32_t lesser) {
    weir_id b_wins = WEIR_NONE, grad = WEIR_NONE;
    WEIR_DERIVE(backward, &b_wins, "less", WEIR_NO_ATTRS, backward->inputs[lesser],
                backward->inputs[1 - lesser]);
    for (int32_t i = 0; i < 2; i++) {
        if (!backward->wanted[i])
            continue;
        WEIR_TRY(weir_backward_mask(backward, b_wins, i == 1, backward->output_grads[0], &grad));
        WEIR_TRY(weir_backward_unbroadcast(backward, i, grad));
    }
    return NULL;
}

static weir_error *maximum_gradient(weir_backward *backward) {
    return derive_choice(backward, 0);
}

static weir_error *minimum_gradient(weir_backward *backward) {
    return derive_choice(backward, 1);
}

// The result is a - q b for a whole number q.
static weir_error *mod_gradient(weir_backward *backward) {
    weir_id dy = backward->output_grads[0], grad = WEIR_NONE;
    if (backward->wanted[0])
        WEIR_TRY(weir_backward_unbroadcast(backward, 0, dy));
    if (!backward->wanted[1])
        return NULL;
    WEIR_DERIVE(backward, &grad, "sub", WEIR_NO_ATTRS, backward->outputs[0], backward->inputs[0]);
    WEIR_DERIVE(backward, &grad, "div", WEIR_NO_ATTRS, grad, backward->inputs[1]);
    WEIR_DERIVE(backward, &grad, "mul", WEIR_NO_ATTRS, grad, dy);
    return weir_backward_unbroadcast(backward, 1, grad);
}

static const weir_attr_rule mod_attrs[] = {{WEIR_INT("truncate", 0)}};

static const weir_op_example binary_examples[] = {
    {{WEIR_FLOATS(2, 10, 5, 3), WEIR_FLOATS(2, 10, 5, 3)}, .positive = 2},
    {{WEIR_FLOATS(2, 10, 5, 3), WEIR_FLOATS(10, 1, 1)}, .positive = 2},
    {{WEIR_FLOATS(4, 1), WEIR_FLOATS(3, 1, 5)}, .positive = 2},
    {{WEIR_FLOATS(37), {WEIR_F32, 0, {0}}}, .positive = 2},
    {{WEIR_OF(WEIR_I64, 4, 5), WEIR_OF(WEIR_I64, 5)}, .positive = 2},
    {{WEIR_OF(WEIR_BF16, 4, 5), WEIR_OF(WEIR_BF16, 4, 5)}, .positive = 2},
};

#define ARITHMETIC(op, its_signatures)                                                             \
    WEIR_FAMILY_ARITHMETIC, WEIR_TAKES(2, 2),                                                      \
        .infer = infer_arithmetic, .signatures = (its_signatures), .gradient = op##_gradient,      \
        WEIR_WITH_EXAMPLES(binary_examples)

static const weir_op records[] = {
    {"add", "a + b.", ARITHMETIC(add, weir_split_or_sum)},
    {"sub", "a - b.", ARITHMETIC(sub, weir_split_or_sum)},
    {"mul", "a * b.", ARITHMETIC(mul, mul_signatures)},
    {"div", "a / b. Integers truncate, and give 0 where b is 0.", ARITHMETIC(div, div_signatures)},
    {"maximum", "The larger of a and b.", ARITHMETIC(maximum, weir_split_any_axis)},
    {"minimum", "The smaller of a and b.", ARITHMETIC(minimum, weir_split_any_axis)},
    {"mod", "The remainder of a / b.", ARITHMETIC(mod, weir_split_any_axis),
     WEIR_WITH_ATTRS(mod_attrs)},
};

const weir_op_table weir_elementwise_ops = WEIR_TABLE(records);
