#include "kernels/cpu/chain.h"

#include "kernels/cpu/broadcast.h"
#include "kernels/cpu/formulas.h"

typedef struct {
    int32_t input;                  // or WEIR_CHAINED
    const cpu_broadcast *broadcast; // NULL if it lies in memory as the output does
} term;

struct cpu_chain_step {
    cpu_formula_loop *loop;
    float constants[2];
    term left, right;
};

int32_t cpu_count_uses(const weir_kernel_spec *spec, int32_t input) {
    int32_t uses = 0;
    for (int32_t s = 0; s < spec->stage_count; s++)
        for (int32_t i = 0; i < spec->stages[s].input_count; i++)
            uses += spec->stages[s].inputs[i] == input;
    return uses;
}

void cpu_follow_inputs(weir_kernel_spec *spec, weir_kernel_choice *choice) {
    weir_operand *result = spec->outputs;
    for (int32_t i = 0; i < spec->input_count; i++)
        if (weir_same_shape(&spec->inputs[i].meta, &result->meta) &&
            spec->inputs[i].layout != WEIR_LAYOUT_PLAIN)
            result->layout = spec->inputs[i].layout;
    for (int32_t i = spec->input_count - 1; i >= 0; i--) {
        weir_operand *input = &spec->inputs[i];
        if (!weir_same_meta(&input->meta, &result->meta))
            continue;
        input->layout = result->layout;
        if (!input->variable)
            choice->in_place = i;
    }
}

bool cpu_chain_select(weir_kernel_spec *spec, int32_t first) {
    int32_t fixed = first > 0 ? spec->stages[0].input_count : 0;
    for (const weir_stage *stage = spec->stages + first; stage < spec->stages + spec->stage_count;
         stage++) {
        if (!cpu_formula_find(stage))
            return false;
        for (int32_t i = 0; i < stage->input_count; i++) {
            int32_t input = stage->inputs[i];
            if (input >= fixed && weir_same_shape(&spec->inputs[input].meta, &spec->outputs->meta))
                spec->inputs[input].layout = spec->outputs->layout;
        }
    }
    return true;
}

static weir_error *prepare_term(weir_arena *arena, const weir_kernel_spec *spec, int32_t input,
                                term *out) {
    *out = (term){input, NULL};
    if (input == WEIR_CHAINED)
        return NULL;
    cpu_broadcast broadcast = cpu_broadcast_of(&spec->inputs[input], spec->outputs);
    if (broadcast.axes > 1 || (broadcast.strides[0] != 1 && broadcast.extents[0] > 1))
        WEIR_NEED(out->broadcast = weir_arena_copy(arena, &broadcast, 1, sizeof broadcast));
    return NULL;
}

weir_error *cpu_chain_prepare(weir_arena *arena, const weir_kernel_spec *spec, int32_t first,
                              cpu_chain *out) {
    *out = (cpu_chain){.step_count = spec->stage_count - first,
                       .elements = weir_meta_elements(&spec->outputs->meta)};
    if (out->step_count > 0)
        WEIR_ALLOC(arena, out->steps, out->step_count);
    for (int32_t i = 0; i < out->step_count; i++) {
        const weir_stage *stage = &spec->stages[first + i];
        const cpu_formula *formula = cpu_formula_find(stage);
        struct cpu_chain_step *step = &out->steps[i];
        step->loop = formula->loop;
        for (int32_t k = 0; k < WEIR_LENGTH(step->constants) && formula->constants[k]; k++)
            step->constants[k] = (float)weir_attrs_real(stage->attrs, formula->constants[k]);
        WEIR_TRY(prepare_term(arena, spec, stage->inputs[0], &step->left));
        WEIR_TRY(prepare_term(arena, spec, stage->inputs[stage->input_count - 1], &step->right));
    }
    return NULL;
}

typedef struct {
    const cpu_chain *chain;
    const weir_launch_args *args;
    cpu_tile_source *source; // or NULL
    const void *context;
} chain_launch;

static inline const float *read_tile(const term *from, const weir_launch_args *args,
                                     const float *chained, int64_t first, int64_t count,
                                     float *buffer) {
    if (from->input == WEIR_CHAINED)
        return chained;
    const float *data = args->inputs[from->input].data;
    return from->broadcast ? cpu_broadcast_read(from->broadcast, data, first, count, buffer)
                           : data + first;
}

static void run_range(const chain_launch *launch, int64_t first, int64_t end) {
    const cpu_chain *chain = launch->chain;
    const weir_launch_args *args = launch->args;
    _Alignas(64) float carried[CPU_CHAIN_TILE], left[CPU_CHAIN_TILE], right[CPU_CHAIN_TILE];
    for (; first < end; first += CPU_CHAIN_TILE) {
        int64_t count = cpu_min(CPU_CHAIN_TILE, end - first);
        float *out = (float *)args->outputs[0].data + first;
        // Only the last step writes the output, which may be an input that earlier steps read.
        float *chained = launch->source && chain->step_count > 0 ? carried : out;
        if (launch->source)
            launch->source(launch->context, first, count, chained);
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

void cpu_chain_run_range(const cpu_chain *chain, const weir_launch_args *args, int64_t first,
                         int64_t end) {
    if (chain->step_count > 0)
        run_range(&(chain_launch){chain, args}, first, end);
}

static void run_tiles(const void *context, cpu_part part) {
    const chain_launch *launch = context;
    run_range(launch, part.begin * CPU_CHAIN_TILE,
              cpu_min(part.end * CPU_CHAIN_TILE, launch->chain->elements));
}

void cpu_chain_run_from(const cpu_chain *chain, int32_t threads, const weir_launch_args *args,
                        cpu_tile_source *source, const void *context) {
    cpu_parallel(threads, cpu_ceil_div(chain->elements, CPU_CHAIN_TILE), chain->elements, run_tiles,
                 &(chain_launch){chain, args, source, context});
}

void cpu_chain_run(const cpu_chain *chain, int32_t threads, const weir_launch_args *args) {
    if (chain->step_count > 0)
        cpu_chain_run_from(chain, threads, args, NULL, NULL);
}
