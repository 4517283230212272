#include "kernels/cpu/families.h"

#include <stdlib.h>

#include "kernels/cpu/formulas.h"

#define MOST_FAMILIES 5

// An op goes to the first of its families that takes it. Any op with a formula is elementwise.
typedef const cpu_family *const family_list[MOST_FAMILIES];

// clang-format off
#define CONVOLUTIONS {&cpu_pointwise_convolution, &cpu_winograd_convolution, \
                      &cpu_gathered_convolution, &cpu_unfolded_convolution, &cpu_direct_convolution}
#define REDUCTIONS {&cpu_reduce_to_channels, &cpu_reduce_middle}

static const struct {
    const char *op;
    family_list families;
} ops[] = {
    {"conv2d", CONVOLUTIONS}, {"conv2d_input_grad", CONVOLUTIONS}, {"conv2d_weight_grad", CONVOLUTIONS},
    {"linear", {&cpu_linear}}, {"linear_weight_grad", {&cpu_linear_weight_grad}},
    {"matmul", {&cpu_matmul}}, {"matmul_nt", {&cpu_matmul}}, {"matmul_tn", {&cpu_matmul}},

    {"batch_norm", {&cpu_batch_norm}}, {"batch_norm_train", {&cpu_batch_norm}},
    {"batch_norm_grad", {&cpu_batch_norm}}, {"batch_norm_update", {&cpu_batch_norm_update}},
    {"channel_sums", {&cpu_batch_norm_sums}}, {"batch_norm_sums", {&cpu_batch_norm_sums}},
    {"softmax", {&cpu_rows}}, {"softmax_grad", {&cpu_rows}},
    {"log_softmax", {&cpu_rows}}, {"log_softmax_grad", {&cpu_rows}},
    {"layer_norm", {&cpu_rows}}, {"layer_norm_grad", {&cpu_rows}},
    {"cross_entropy", {&cpu_rows}}, {"cross_entropy_grad", {&cpu_rows}},
    {"embedding", {&cpu_embedding}}, {"embedding_grad", {&cpu_embedding}},
    {"gather", {&cpu_embedding}}, {"gather_grad", {&cpu_embedding}},
    {"dropout", {&cpu_dropout}}, {"expand", {&cpu_expand}},
    {"where", {&cpu_where}}, {"is_nan", {&cpu_is_nan}},

    {"max_pool2d", {&cpu_pool}}, {"max_pool2d_grad", {&cpu_pool}},
    {"avg_pool2d", {&cpu_pool}}, {"avg_pool2d_grad", {&cpu_pool}},
    {"reduce_mean", REDUCTIONS}, {"reduce_sum", REDUCTIONS}, {"sum_squares", {&cpu_sum_squares}},
    {"sgd_update", {&cpu_optimizer}}, {"momentum_update", {&cpu_optimizer}},
    {"adamw_update", {&cpu_optimizer}},

    {"identity", {&cpu_identity}}, {"reshape", {&cpu_reshape}}, {"concat", {&cpu_concat}},
    {"slice", {&cpu_slice}}, {"slice_grad", {&cpu_slice_grad}},
    {"transpose", {&cpu_row_transpose, &cpu_transpose}},
};
// clang-format on

static const cpu_family *const *families_of(const weir_stage *stage) {
    static family_list elementwise = {&cpu_elementwise}, none = {0};
    for (int32_t i = 0; i < WEIR_LENGTH(ops); i++)
        if (cpu_stage_is(stage, ops[i].op))
            return ops[i].families;
    return cpu_formula_find(stage) ? elementwise : none;
}

static bool are_usable(const weir_operand *operands, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        if (weir_meta_elements(&operands[i].meta) == 0 ||
            !weir_layout_fits(operands[i].layout, &operands[i].meta))
            return false;
    return count > 0;
}

static bool takes_operands(const cpu_family *family, const weir_kernel_spec *spec) {
    return are_usable(spec->inputs, spec->input_count) &&
           are_usable(spec->outputs, spec->output_count) &&
           (family->any_dtype || spec->inputs->meta.dtype == WEIR_F32);
}

// A family and the layouts that it chose.
typedef struct {
    const cpu_family *family; // NULL if none takes the spec
    weir_kernel_choice choice;
    weir_operand *operands; // the inputs and then the outputs; the caller frees them
} offer;

static weir_error *find_offer(const cpu_device *device, const weir_kernel_spec *spec, offer *out) {
    *out = (offer){0};
    size_t count = (size_t)spec->input_count + (size_t)spec->output_count;
    WEIR_NEED(out->operands = malloc(count * sizeof *out->operands));
    weir_kernel_spec chosen = *spec;
    chosen.inputs = out->operands;
    chosen.outputs = out->operands + spec->input_count;
    const cpu_family *const *families = families_of(spec->stages);
    for (int32_t f = 0; f < MOST_FAMILIES && families[f] && !out->family; f++) {
        if (!takes_operands(families[f], spec))
            continue;
        for (int32_t i = 0; i < spec->input_count; i++) {
            chosen.inputs[i] = spec->inputs[i];
            if (chosen.inputs[i].layout != WEIR_LAYOUT_PLAIN)
                chosen.inputs[i].layout = WEIR_LAYOUT_CHANNELS_LAST;
        }
        for (int32_t i = 0; i < spec->output_count; i++) {
            chosen.outputs[i] = spec->outputs[i];
            chosen.outputs[i].layout = WEIR_LAYOUT_PLAIN;
        }
        out->choice = (weir_kernel_choice){.supported = true, .in_place = -1};
        if (families[f]->select(device, &chosen, &out->choice))
            out->family = families[f];
    }
    return NULL;
}

static weir_operand *operand_at(const weir_kernel_spec *spec, int32_t index) {
    return index < spec->input_count ? &spec->inputs[index]
                                     : &spec->outputs[index - spec->input_count];
}

weir_error *cpu_select_tuned(const cpu_device *device, weir_kernel_spec *spec,
                             weir_kernel_choice *choice) {
    offer found;
    WEIR_TRY(find_offer(device, spec, &found));
    if (found.family) {
        *choice = found.choice;
        for (int32_t i = 0; i < spec->input_count + spec->output_count; i++)
            operand_at(spec, i)->layout = found.operands[i].layout;
    }
    free(found.operands);
    return NULL;
}

weir_error *cpu_find_family(const cpu_device *device, const weir_kernel_spec *spec,
                            const cpu_family **out) {
    *out = NULL;
    if (cpu_stage_is(spec->stages, "identity") && spec->inputs->layout != spec->outputs->layout) {
        if (spec->stage_count == 1 && takes_operands(&cpu_relayout, spec))
            *out = &cpu_relayout;
        return NULL;
    }
    offer found;
    WEIR_TRY(find_offer(device, spec, &found));
    *out = found.family;
    for (int32_t i = 0; *out && i < spec->input_count + spec->output_count; i++)
        if (operand_at(spec, i)->layout != found.operands[i].layout)
            *out = NULL;
    free(found.operands);
    return NULL;
}

bool cpu_select_plain(const cpu_device *device, weir_kernel_spec *spec,
                      weir_kernel_choice *choice) {
    (void)device, (void)choice;
    cpu_want_plain(spec, 0, spec->input_count);
    return spec->stage_count == 1;
}
