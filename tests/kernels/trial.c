#include "tests/kernels/trial.h"

#include <math.h>

#include "core/base/hash.h"
#include "core/job/element.h"
#include "tests/support/test.h"
#include "tests/support/values.h"

// One set of values for a case's inputs, and the reference backend's answer.
typedef struct {
    void *inputs[CASE_INPUTS];
    void *expected[CASE_OUTPUTS];
    int32_t number;
    uint64_t version;
} round_of_values;

// The first two differ in everything. The third keeps the variables, and has a NaN in input 0.
enum {
    ROUNDS = 3
};

static void *allocate(weir_arena *arena, size_t count, size_t size) {
    void *memory = weir_arena_alloc(arena, count + 1, size);
    REQUIRE(memory);
    return memory;
}

static weir_stage complete_stage(weir_arena *arena, const case_stage *given, bool first) {
    weir_stage stage = {.op = weir_op_find(given->op), .input_count = given->input_count};
    REQUIRE(stage.op && stage.op->outputs <= CASE_OUTPUTS);
    OK(weir_op_complete_attrs(arena, stage.op, given->attrs, &stage.attrs));
    int32_t *inputs = allocate(arena, CASE_INPUTS, sizeof *inputs);
    for (int32_t i = 0; i < stage.input_count; i++)
        inputs[i] = first ? i : given->inputs[i];
    stage.inputs = inputs;
    return stage;
}

weir_kernel_spec spec_of_case(weir_arena *arena, const kernel_case *which, weir_layout layout) {
    weir_stage *stages = allocate(arena, CASE_STAGES, sizeof *stages);
    weir_kernel_spec spec = {
        .stages = stages,
        .inputs = allocate(arena, CASE_INPUTS, sizeof(weir_operand)),
        .outputs = allocate(arena, CASE_OUTPUTS, sizeof(weir_operand)),
    };
    for (int32_t i = 0; i < CASE_INPUTS && which->inputs[i].dtype; i++) {
        const weir_meta *meta = &which->inputs[i];
        spec.inputs[spec.input_count++] =
            (weir_operand){*meta, weir_layout_fits(layout, meta) ? layout : WEIR_LAYOUT_PLAIN};
    }
    for (int32_t i = 0; i < CASE_STAGES && which->stages[i].op; i++)
        stages[spec.stage_count++] = complete_stage(arena, &which->stages[i], i == 0);
    REQUIRE(spec.stage_count > 0);
    weir_op_args args = {which->inputs, stages->input_count, stages->attrs, stages->op};
    weir_meta results[CASE_OUTPUTS] = {0};
    OK(weir_wrap(stages->op->infer(&args, results), "%s, %s", stages->op->name, which->name));
    for (; spec.output_count < stages->op->outputs; spec.output_count++)
        spec.outputs[spec.output_count].meta = results[spec.output_count];
    for (int32_t i = 0; i < stages->op->updates; i++)
        spec.inputs[i].variable = true;
    spec.inputs->share = which->input_share;
    spec.outputs->share = which->output_share;
    return spec;
}

static void *random_values(weir_arena *arena, const kernel_case *which, int32_t input,
                           uint64_t seed) {
    const weir_meta *meta = &which->inputs[input];
    void *data = allocate(arena, weir_meta_bytes(meta), 1);
    draw_values(meta, data, weir_hash_int(seed, input), which->positive >> input & 1,
                which->integers);
    for (int64_t i = 0, count = weir_meta_elements(meta); which->spread != 0 && i < count; i++)
        if (weir_dtype_is_float(meta->dtype))
            weir_store_real(meta->dtype, data, i,
                            weir_load_real(meta->dtype, data, i) * which->spread);
    return data;
}

// Each round is another step and another micro-batch.
static void launch_round(weir_arena *arena, loaded_kernel *loaded, void *const *inputs,
                         const round_of_values *round) {
    loaded->step = (int64_t)round->number * 3;
    loaded->micro_batch = round->number;
    rig_launch(arena, loaded, inputs, round->version);
}

// The reference backend fuses nothing, so each stage is a kernel of its own.
static void find_answer(weir_arena *arena, test_rig *oracle, const kernel_case *which,
                        round_of_values *round) {
    weir_kernel_spec whole = spec_of_case(arena, which, WEIR_LAYOUT_PLAIN);
    for (int32_t s = 0; s < whole.stage_count; s++) {
        weir_stage stage = whole.stages[s];
        weir_operand operands[CASE_INPUTS];
        void *inputs[CASE_INPUTS];
        int32_t in_order[CASE_INPUTS];
        for (int32_t i = 0; i < stage.input_count; i++) {
            bool chained = stage.inputs[i] == WEIR_CHAINED;
            operands[i] = chained ? *whole.outputs : whole.inputs[stage.inputs[i]];
            inputs[i] = chained ? round->expected[0] : round->inputs[stage.inputs[i]];
            in_order[i] = i;
        }
        stage.inputs = in_order;
        weir_kernel_spec spec = {
            &stage, 1, operands, whole.outputs, stage.input_count, whole.output_count};
        loaded_kernel loaded = rig_load(oracle, &spec, -1);
        loaded.failure = which->failure;
        launch_round(arena, &loaded, inputs, round);
        memcpy(round->expected, loaded.results, sizeof round->expected);
        rig_unload(&loaded);
    }
}

static void derive_input(weir_arena *arena, test_rig *oracle, const kernel_case *which,
                         round_of_values *round) {
    const weir_derived_input *derived = &which->derived;
    kernel_case maker = {which->name, {which->inputs[derived->from]}, {{derived->op, 1}}};
    round_of_values made = {{round->inputs[derived->from]}};
    find_answer(arena, oracle, &maker, &made);
    round->inputs[derived->input] = made.expected[0];
}

static void make_rounds(weir_arena *arena, const kernel_case *which, round_of_values *rounds) {
    test_rig oracle;
    REQUIRE(rig_open("reference", 1, &oracle));
    oracle.doing = weir_label_printf("the answer for %s, %s", which->stages->op, which->name);
    for (int32_t r = 0; r < ROUNDS; r++) {
        rounds[r].number = r;
        rounds[r].version = r == 0 ? 1 : 2;
        // An op that updates its variables is never given the same version twice.
        if (weir_op_find(which->stages->op)->updates > 0)
            rounds[r].version = (uint64_t)r + 1;
        for (int32_t i = 0; i < CASE_INPUTS && which->inputs[i].dtype; i++)
            rounds[r].inputs[i] =
                random_values(arena, which, i, i == 0 ? (uint64_t)r : rounds[r].version);
        if (which->derived.op && (r < ROUNDS - 1 || which->derived.from != 0))
            derive_input(arena, &oracle, which, &rounds[r]);
        else if (which->derived.op)
            rounds[r].inputs[which->derived.input] = rounds[r - 1].inputs[which->derived.input];
        int64_t count = weir_meta_elements(which->inputs);
        if (r == ROUNDS - 1 && count > 0 && weir_dtype_is_float(which->inputs->dtype))
            weir_store_real(which->inputs->dtype, rounds[r].inputs[0], count * 2 / 3, NAN);
        find_answer(arena, &oracle, which, &rounds[r]);
    }
    rig_close(&oracle);
}

static double tolerance_of(weir_dtype dtype) {
    static const double tolerances[] = {
        [WEIR_F32] = 1e-5, [WEIR_F64] = 1e-12, [WEIR_F16] = 2e-3, [WEIR_BF16] = 2e-2};
    return weir_dtype_is_float(dtype) ? tolerances[dtype] : 0;
}

// The error of a sum goes with the size of its terms, for which the results' typical size stands.
static double typical_size(const weir_meta *meta, const void *data) {
    double squares = 0;
    int64_t count = weir_meta_elements(meta);
    for (int64_t i = 0; i < count; i++) {
        double value = weir_load_real(meta->dtype, data, i);
        squares += isfinite(value) ? value * value : 0;
    }
    return sqrt(squares / (double)count);
}

// A NaN may never be lost. Transformed convolutions spread one over its tile, which is allowed.
static void compare(const test_rig *rig, const weir_kernel_spec *spec, int32_t round,
                    int32_t output, const void *expected, const void *actual) {
    const weir_meta *meta = &spec->outputs[output].meta;
    bool product = spec->stages->op->family == WEIR_FAMILY_LINEAR;
    bool may_spread = product && round == ROUNDS - 1;
    double tolerance = tolerance_of(meta->dtype);
    if (meta->dtype == WEIR_F64 && spec->input_count > 0) // such as a wide sum of narrow terms
        tolerance = fmax(tolerance, tolerance_of(spec->inputs->meta.dtype) / 10);
    // A product with few results may have cancelled in all of them.
    double typical = fmax(typical_size(meta, expected), product ? 1 : 0);
    for (int64_t i = 0, count = weir_meta_elements(meta); i < count; i++) {
        double want = weir_load_real(meta->dtype, expected, i);
        double got = weir_load_real(meta->dtype, actual, i);
        bool close = isfinite(want) && fabs(got - want) <= tolerance * (fabs(want) + typical);
        if (!close && got != want && !(isnan(got) && (isnan(want) || may_spread)))
            rig_fail(rig, "in launch %d, element %lld of output %d, %s, is %.9g, not %.9g", round,
                     (long long)i, output, weir_meta_label(meta).chars, got, want);
    }
}

static void run_rounds(test_rig *rig, const kernel_case *which, const weir_kernel_spec *spec,
                       int32_t shared, const round_of_values *rounds) {
    rig->doing = weir_label_printf(
        "%s on %s, %s (%s to %s%s%s)", which->stages->op, rig->backend->name, which->name,
        weir_layout_name(spec->inputs->layout), weir_layout_name(spec->outputs->layout),
        spec->inputs[1].variable ? ", variables" : "", shared == -1 ? "" : ", in place");
    loaded_kernel loaded = rig_load(rig, spec, shared);
    loaded.failure = which->failure;
    for (int32_t r = 0; r < ROUNDS; r++) {
        weir_arena arena = {0};
        launch_round(&arena, &loaded, rounds[r].inputs, &rounds[r]);
        for (int32_t i = 0; !which->failure && i < spec->output_count; i++)
            compare(rig, spec, r, i, rounds[r].expected[i], loaded.results[i]);
        weir_arena_free(&arena);
    }
    rig_unload(&loaded);
}

static uint64_t hash_operands(const weir_kernel_spec *spec) {
    uint64_t hash = spec->outputs->layout;
    for (int32_t i = 0; i < spec->input_count; i++)
        hash = weir_hash_int(hash, spec->inputs[i].layout * 2 + spec->inputs[i].variable);
    return hash;
}

static bool can_share(const weir_kernel_spec *spec, int32_t input) {
    return input >= 0 && !spec->inputs[input].variable &&
           weir_meta_bytes(&spec->inputs[input].meta) == weir_meta_bytes(&spec->outputs->meta);
}

static weir_kernel_choice choose(test_rig *rig, weir_kernel_spec *spec) {
    weir_kernel_choice choice = {false, -1, 0};
    rig_check(rig, rig->backend->select(rig->device, spec, &choice));
    bool fits = true;
    for (int32_t i = 0; i < spec->output_count; i++)
        fits = fits && weir_layout_fits(spec->outputs[i].layout, &spec->outputs[i].meta);
    for (int32_t i = 0; i < spec->input_count; i++)
        fits = fits && weir_layout_fits(spec->inputs[i].layout, &spec->inputs[i].meta);
    if (choice.supported && (!fits || choice.in_place >= spec->input_count))
        rig_fail(rig, "select gave an impossible layout or input");
    return choice;
}

bool try_case(test_rig *rig, const kernel_case *which) {
    weir_arena arena = {0};
    round_of_values rounds[ROUNDS] = {0};
    uint64_t tried[2 * WEIR_LAYOUT_COUNT];
    int32_t tried_count = 0;
    bool accepted_plain[2] = {false, false};
    for (int32_t variant = 0; variant < WEIR_LENGTH(tried); variant++) {
        weir_kernel_spec spec = spec_of_case(&arena, which, variant / 2);
        for (int32_t i = 1; variant % 2 && i < spec.stages->input_count; i++)
            spec.inputs[i] = (weir_operand){spec.inputs[i].meta, WEIR_LAYOUT_PLAIN, true};
        rig->doing = weir_label_printf("choosing %s on %s, %s", which->stages->op,
                                       rig->backend->name, which->name);
        weir_kernel_choice choice = choose(rig, &spec);
        // The compiler settles on a fusion while all layouts are still plain.
        if (variant < 2)
            accepted_plain[variant] = choice.supported;
        else if (accepted_plain[variant % 2] && !choice.supported)
            rig_fail(rig, "it is accepted plain, and declined in %s",
                     weir_layout_name(variant / 2));
        bool fresh = choice.supported;
        for (int32_t i = 0; i < tried_count; i++)
            fresh = fresh && tried[i] != hash_operands(&spec);
        if (!fresh)
            continue;
        if (tried_count == 0)
            make_rounds(&arena, which, rounds);
        tried[tried_count++] = hash_operands(&spec);
        run_rounds(rig, which, &spec, -1, rounds);
        if (can_share(&spec, choice.in_place))
            run_rounds(rig, which, &spec, choice.in_place, rounds);
        if (spec.stages->op->updates > 0)
            run_rounds(rig, which, &spec, SHARE_UPDATES, rounds);
    }
    weir_arena_free(&arena);
    return tried_count > 0;
}

void try_conversion(test_rig *rig, const weir_meta *meta, weir_layout from, weir_layout to) {
    weir_arena arena = {0};
    weir_label name = weir_meta_label(meta);
    const kernel_case identity = {name.chars, {*meta}, {{"identity", 1}}};
    round_of_values rounds[ROUNDS] = {0};
    make_rounds(&arena, &identity, rounds);
    weir_kernel_spec spec = spec_of_case(&arena, &identity, from);
    spec.outputs->layout = to;
    run_rounds(rig, &identity, &spec, -1, rounds);
    weir_arena_free(&arena);
}
