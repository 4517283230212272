#include "kernels/cpu/chain.h"

#include "kernels/cpu/broadcast.h"
#include "kernels/cpu/formulas.h"
#include "kernels/cpu/kernel.h"
#include "kernels/cpu/loops.h"

// Elements. The three tiles that a step may touch fit in the first-level cache.
#define TILE 1024

typedef struct {
    int32_t input;                  // or WEIR_CHAINED
    const cpu_broadcast *broadcast; // NULL if it lies in memory as the output does
} source;

struct cpu_chain_step {
    cpu_formula_loop *loop;
    float constants[2];
    source left, right;
};

int32_t cpu_count_uses(const weir_kernel_spec *spec, int32_t input) {
    int32_t uses = 0;
    for (int32_t s = 0; s < spec->stage_count; s++)
        for (int32_t i = 0; i < spec->stages[s].input_count; i++)
            uses += spec->stages[s].inputs[i] == input;
    return uses;
}

static bool select_operand(weir_operand *operand, bool fixed, const weir_operand *result) {
    weir_layout wanted =
        weir_same_shape(&operand->meta, &result->meta) ? result->layout : operand->layout;
    const weir_layout candidates[] = {wanted, operand->layout, WEIR_LAYOUT_PLAIN, result->layout};
    for (int32_t i = 0; i < WEIR_LENGTH(candidates); i++)
        if ((!fixed || candidates[i] == operand->layout) &&
            cpu_can_broadcast(&operand->meta, candidates[i], result)) {
            operand->layout = candidates[i];
            return true;
        }
    return false;
}

bool cpu_chain_select(weir_kernel_spec *spec, int32_t first) {
    int32_t fixed = first > 0 ? spec->stages[0].input_count : 0;
    for (const weir_stage *stage = spec->stages + first; stage < spec->stages + spec->stage_count;
         stage++) {
        if (!cpu_formula_find(stage->op->name))
            return false;
        for (int32_t i = 0; i < stage->input_count; i++) {
            int32_t input = stage->inputs[i];
            if (input != WEIR_CHAINED &&
                !select_operand(&spec->inputs[input], input < fixed, spec->outputs))
                return false;
        }
    }
    return true;
}

static weir_error *prepare_source(weir_arena *arena, const weir_kernel_spec *spec, int32_t input,
                                  source *out) {
    *out = (source){input, NULL};
    if (input == WEIR_CHAINED)
        return NULL;
    cpu_broadcast broadcast = cpu_broadcast_of(&spec->inputs[input], spec->outputs);
    if (broadcast.axes > 1 || (broadcast.strides[0] != 1 && broadcast.extents[0] > 1))
        WEIR_NEED(out->broadcast = weir_arena_copy(arena, &broadcast, 1, sizeof broadcast));
    return NULL;
}

weir_error *cpu_chain_prepare(weir_arena *arena, const weir_kernel_spec *spec, int32_t first,
                              cpu_chain *out) {
    const weir_operand *result = spec->outputs;
    *out = (cpu_chain){
        .step_count = spec->stage_count - first,
        .elements = weir_layout_bytes(result->layout, &result->meta) / (int64_t)sizeof(float),
    };
    if (cpu_is_padded(&result->meta, result->layout))
        out->padded = cpu_blocks_of(&result->meta, result->layout);
    if (out->step_count > 0)
        WEIR_ALLOC(arena, out->steps, out->step_count);
    for (int32_t i = 0; i < out->step_count; i++) {
        const weir_stage *stage = &spec->stages[first + i];
        const cpu_formula *formula = cpu_formula_find(stage->op->name);
        struct cpu_chain_step *step = &out->steps[i];
        step->loop = formula->loop;
        for (int32_t k = 0; k < WEIR_LENGTH(step->constants) && formula->constants[k]; k++)
            step->constants[k] = (float)weir_attrs_real(stage->attrs, formula->constants[k]);
        WEIR_TRY(prepare_source(arena, spec, stage->inputs[0], &step->left));
        WEIR_TRY(prepare_source(arena, spec, stage->inputs[stage->input_count - 1], &step->right));
    }
    return NULL;
}

typedef struct {
    const cpu_chain *chain;
    const weir_launch_args *args;
} chain_launch;

static inline const float *read_tile(const source *from, const weir_launch_args *args,
                                     const float *chained, int64_t first, int64_t count,
                                     float *buffer) {
    if (from->input == WEIR_CHAINED)
        return chained;
    const float *data = args->inputs[from->input].data;
    if (!from->broadcast)
        return data + first;
    cpu_broadcast_read(from->broadcast, data, first, count, buffer);
    return buffer;
}

static void run_tiles(const void *context, int64_t begin, int64_t end) {
    const cpu_chain *chain = ((const chain_launch *)context)->chain;
    const weir_launch_args *args = ((const chain_launch *)context)->args;
    _Alignas(64) float carried[TILE], left[TILE], right[TILE];
    for (int64_t first = begin * TILE; first < end * TILE; first += TILE) {
        int64_t count = cpu_min(TILE, chain->elements - first);
        float *out = (float *)args->outputs[0].data + first;
        const float *chained = out;
        // Only the last step writes the output, which may be an input that earlier steps read.
        for (int32_t i = 0; i < chain->step_count; i++) {
            const struct cpu_chain_step *step = &chain->steps[i];
            step->loop(i == chain->step_count - 1 ? out : carried,
                       read_tile(&step->left, args, chained, first, count, left),
                       read_tile(&step->right, args, chained, first, count, right), count,
                       step->constants);
            chained = carried;
        }
    }
}

void cpu_chain_run(const cpu_chain *chain, int32_t threads, const weir_launch_args *args) {
    if (chain->step_count > 0)
        cpu_parallel(threads, cpu_ceil_div(chain->elements, TILE), chain->elements, run_tiles,
                     &(chain_launch){chain, args});
    if (chain->padded.lanes)
        cpu_clear_padding(&chain->padded, args->outputs[0].data);
}
