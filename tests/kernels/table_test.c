// Every op on every backend that opens, against the reference backend. WEIR_TEST_ONLY names just
// one.
#include <stdio.h>
#include <stdlib.h>

#include "tests/kernels/trial.h"
#include "tests/support/test.h"

#define RANDOM_CASES 150

typedef struct {
    const char *device;
    int32_t threads;
} subject;

static const subject subjects[] = {
    {"reference", 1},
    {"cpu", 1},
    {"cpu", 3},
    {"cuda", 1},
};

static void try_op(test_rig *rig, const kernel_case *which) {
    if (!try_case(rig, which))
        rig_fail(rig, "it is declined");
}

static void try_example(test_rig *rig, const weir_op *op, int32_t index) {
    const weir_op_example *example = &op->examples[index];
    weir_label name =
        weir_label_printf("example %d, %s", index, weir_meta_label(example->inputs).chars);
    kernel_case which = {
        name.chars, .stages = {{op->name, .attrs = example->attrs}}, .positive = example->positive,
        .integers = {example->integers[0], example->integers[1]}, .derived = example->derived};
    for (int32_t i = 0; i < WEIR_EXAMPLE_INPUTS && example->inputs[i].dtype; i++)
        which.inputs[which.stages->input_count++] = example->inputs[i];
    weir_kernel_spec spec = spec_of_case(test_arena(), &which, WEIR_LAYOUT_PLAIN);
    if (weir_meta_elements(&spec.outputs->meta) > 0)
        try_op(rig, &which);
}

// The others are ports, or copies between ranks.
static bool needs_kernel(const weir_op *op) {
    return op->infer && (op->placing == WEIR_FOLLOWS_INPUTS || op->max_inputs == 0);
}

static void try_examples(test_rig *rig) {
    for (int32_t i = 0; weir_op_at(i); i++) {
        const weir_op *op = weir_op_at(i);
        if (op->example_count == 0 && needs_kernel(op))
            fail_at(__FILE__, __LINE__, "%s has no examples", op->name);
        for (int32_t k = 0; k < op->example_count; k++)
            try_example(rig, op, k);
    }
}

static void try_conversions(test_rig *rig) {
    const weir_meta metas[] = {
        WEIR_META(WEIR_F32, 2, 32, 3, 5), WEIR_META(WEIR_F32, 2, 19, 4, 3),
        WEIR_META(WEIR_F32, 1, 1, 1, 1),  WEIR_META(WEIR_F32, 3, 5, 1, 1),
        WEIR_META(WEIR_F16, 2, 11, 2, 3), WEIR_META(WEIR_I64, 1, 3, 2, 2),
    };
    int32_t layouts = WEIR_LAYOUT_COUNT;
    for (int32_t i = 0; i < WEIR_LENGTH(metas); i++)
        for (int32_t pair = 0; pair < layouts * layouts; pair++)
            try_conversion(rig, &metas[i], pair / layouts, pair % layouts);
}

START_TEST(a_backend_agrees_with_the_reference) {
    const subject *who = &subjects[_i];
    const char *only = getenv("WEIR_TEST_ONLY");
    test_rig rig;
    if ((only && strcmp(only, who->device) != 0) || !rig_open(who->device, who->threads, &rig))
        return;
    try_examples(&rig);
    for (int32_t i = 0; i < shape_case_count; i++)
        try_op(&rig, &shape_cases[i]);
    try_conversions(&rig);
    int32_t fused = 0;
    for (int32_t i = 0; i < fusion_case_count; i++)
        fused += try_case(&rig, &fusion_cases[i]);
    for (uint64_t seed = 0; seed < RANDOM_CASES; seed++) {
        kernel_case drawn = random_case(test_arena(), seed);
        if (drawn.stages[1].op)
            try_case(&rig, &drawn);
        else
            try_op(&rig, &drawn);
    }
    printf("%s (%s) fuses %d of %d chains\n", who->device, rig.device->description, fused,
           fusion_case_count);
    rig_close(&rig);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_backend_agrees_with_the_reference, 0, WEIR_LENGTH(subjects));
}
