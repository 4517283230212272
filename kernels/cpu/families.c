#include "kernels/cpu/families.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/blocks.h"
#include "kernels/cpu/formulas.h"

// Any op with a formula is elementwise.
static const struct {
    const char *op;
    const cpu_family *family;
} families[] = {
    {"conv2d", &cpu_convolution},    {"linear", &cpu_linear},
    {"matmul", &cpu_matmul},         {"batch_norm", &cpu_batch_norm},
    {"softmax", &cpu_softmax},       {"max_pool2d", &cpu_max_pool},
    {"avg_pool2d", &cpu_avg_pool},   {"reduce_mean", &cpu_reduce_mean},
    {"reduce_sum", &cpu_reduce_sum}, {"identity", &cpu_identity},
    {"reshape", &cpu_reshape},       {"concat", &cpu_concat},
    {"transpose", &cpu_transpose},
};

static const cpu_family *family_of_op(const char *op) {
    for (int32_t i = 0; i < WEIR_LENGTH(families); i++)
        if (strcmp(families[i].op, op) == 0)
            return families[i].family;
    return cpu_formula_find(op) ? &cpu_elementwise : NULL;
}

static bool takes_operand(const cpu_family *family, const weir_operand *operand) {
    return (family->any_dtype || operand->meta.dtype == WEIR_F32) &&
           weir_meta_elements(&operand->meta) > 0 &&
           weir_layout_fits(operand->layout, &operand->meta);
}

static bool takes_operands(const cpu_family *family, const weir_kernel_spec *spec) {
    for (int32_t i = 0; i < spec->input_count; i++)
        if (!takes_operand(family, &spec->inputs[i]))
            return false;
    return spec->output_count == 1 && takes_operand(family, spec->outputs);
}

// Runs the family's `select` on a copy of the spec, whose `inputs` the caller frees.
static weir_error *try_select(const cpu_device *device, const cpu_family *family,
                              const weir_kernel_spec *spec, weir_kernel_spec *chosen,
                              weir_kernel_choice *choice) {
    *chosen = *spec;
    WEIR_NEED(chosen->inputs = malloc((size_t)(spec->input_count + 1) * sizeof *spec->inputs));
    memcpy(chosen->inputs, spec->inputs, (size_t)spec->input_count * sizeof *spec->inputs);
    chosen->outputs = chosen->inputs + spec->input_count;
    *chosen->outputs = (weir_operand){spec->outputs->meta, WEIR_LAYOUT_PLAIN};
    choice->supported = family->select(device, chosen, choice);
    return NULL;
}

weir_error *cpu_select_tuned(const cpu_device *device, weir_kernel_spec *spec,
                             weir_kernel_choice *choice) {
    const cpu_family *family = family_of_op(spec->stages[0].op->name);
    if (!family || !takes_operands(family, spec))
        return NULL;
    weir_kernel_spec chosen;
    weir_kernel_choice offer = {.in_place = -1};
    WEIR_TRY(try_select(device, family, spec, &chosen, &offer));
    // The compiler settles on a fusion while all layouts are plain, so that must stay on offer.
    if (!offer.supported) {
        cpu_want_plain(&chosen, 0, chosen.input_count);
        chosen.outputs->layout = WEIR_LAYOUT_PLAIN;
        offer = (weir_kernel_choice){.in_place = -1};
        offer.supported = family->select(device, &chosen, &offer);
    }
    if (offer.supported) {
        *choice = offer;
        for (int32_t i = 0; i < spec->input_count; i++)
            spec->inputs[i].layout = chosen.inputs[i].layout;
        spec->outputs->layout = chosen.outputs->layout;
    }
    free(chosen.inputs);
    return NULL;
}

weir_error *cpu_find_family(const cpu_device *device, const weir_kernel_spec *spec,
                            const cpu_family **out) {
    *out = NULL;
    const cpu_family *family = family_of_op(spec->stages[0].op->name);
    if (!family || !takes_operands(family, spec))
        return NULL;
    if (family == &cpu_identity && spec->inputs->layout != spec->outputs->layout) {
        if (spec->stage_count == 1 && takes_operands(&cpu_relayout, spec))
            *out = &cpu_relayout;
        return NULL;
    }
    weir_kernel_spec chosen;
    weir_kernel_choice offer = {.in_place = -1};
    WEIR_TRY(try_select(device, family, spec, &chosen, &offer));
    bool same = offer.supported && chosen.outputs->layout == spec->outputs->layout;
    for (int32_t i = 0; i < spec->input_count; i++)
        same = same && chosen.inputs[i].layout == spec->inputs[i].layout;
    free(chosen.inputs);
    *out = same ? family : NULL;
    return NULL;
}
