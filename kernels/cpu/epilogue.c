#include "kernels/cpu/epilogue.h"

#include <math.h>

// The input that stage `index` combines with the result so far, if it is that op; otherwise -1.
static int32_t operand_of(const weir_kernel_spec *spec, int32_t index, const char *op) {
    if (index >= spec->stage_count || !cpu_stage_is(&spec->stages[index], op))
        return -1;
    const int32_t *inputs = spec->stages[index].inputs;
    return inputs[0] == WEIR_CHAINED ? inputs[1] : inputs[0];
}

static bool lies_as_result(const weir_kernel_spec *spec, int32_t input) {
    return input >= 0 && weir_same_shape(&spec->inputs[input].meta, &spec->outputs->meta) &&
           spec->inputs[input].layout == spec->outputs->layout;
}

// Whether the input has one value for each position along the result's innermost axis.
static bool is_bias(const weir_kernel_spec *spec, int32_t input) {
    if (input < 0)
        return false;
    const weir_meta *bias = &spec->inputs[input].meta, *result = &spec->outputs->meta;
    int32_t from_end = spec->outputs->layout == WEIR_LAYOUT_CHANNELS_LAST ? 3 : 1;
    return bias->ndim >= from_end &&
           bias->dims[bias->ndim - from_end] == result->dims[result->ndim - from_end] &&
           bias->dims[bias->ndim - from_end] == weir_meta_elements(bias);
}

// Returns the first stage that is left over.
static int32_t match(const weir_kernel_spec *spec, unsigned abilities, cpu_epilogue *out) {
    *out = (cpu_epilogue){spec->stages->input_count > 2 ? 2 : -1, -1, -1};
    int32_t next = 1;
    if (abilities & CPU_ADDS_BIAS && out->bias < 0 && is_bias(spec, operand_of(spec, next, "add")))
        out->bias = operand_of(spec, next++, "add");
    if (abilities & CPU_ADDS_TENSOR && lies_as_result(spec, operand_of(spec, next, "add")))
        out->addend = operand_of(spec, next++, "add");
    if (!(abilities & CPU_RECTIFIES) || next == spec->stage_count)
        return next;
    const weir_stage *stage = &spec->stages[next];
    if (lies_as_result(spec, operand_of(spec, next, "relu_grad")) &&
        stage->inputs[0] == WEIR_CHAINED)
        out->gate = stage->inputs[1];
    bool clips = cpu_stage_is(stage, "clip");
    out->clamps = clips || cpu_stage_is(stage, "relu");
    out->low = clips ? (float)cpu_setting(stage, "min") : 0;
    out->high = clips ? (float)cpu_setting(stage, "max") : INFINITY;
    return next + !cpu_epilogue_is_linear(out);
}

bool cpu_epilogue_select(weir_kernel_spec *spec, unsigned abilities, weir_kernel_choice *choice) {
    if (!cpu_chain_select(spec, 1))
        return false;
    cpu_epilogue epilogue;
    match(spec, abilities, &epilogue);
    if (epilogue.addend >= 0 && cpu_count_uses(spec, epilogue.addend) == 1)
        choice->in_place = epilogue.addend;
    return true;
}

weir_error *cpu_epilogue_prepare(weir_arena *arena, const weir_kernel_spec *spec,
                                 unsigned abilities, cpu_epilogue *out) {
    return cpu_chain_prepare(arena, spec, match(spec, abilities, out), &out->rest);
}

static const float *data_of(const weir_launch_args *args, int32_t input) {
    return input < 0 ? NULL : args->inputs[input].data;
}

cpu_finish cpu_epilogue_finish(const cpu_epilogue *epilogue, const weir_launch_args *args) {
    return (cpu_finish){data_of(args, epilogue->bias),
                        data_of(args, epilogue->addend),
                        data_of(args, epilogue->gate),
                        epilogue->clamps,
                        epilogue->low,
                        epilogue->high};
}
