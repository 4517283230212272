// The table of cases that every backend is held to.
#ifndef WEIR_TESTS_KERNELS_CASES_H
#define WEIR_TESTS_KERNELS_CASES_H

#include "core/plan/backend.h"

#define CASE_INPUTS 8
#define CASE_OUTPUTS WEIR_EXAMPLE_OUTPUTS
#define CASE_STAGES 5

// The first stage reads the case's first inputs; the others name theirs.
typedef struct {
    const char *op;
    int32_t input_count;
    int32_t inputs[2];
    weir_attrs attrs; // the defaults may be left out
} case_stage;

// Both lists end at their first zeroed item.
typedef struct {
    const char *name;
    weir_meta inputs[CASE_INPUTS];
    case_stage stages[CASE_STAGES];
    unsigned positive;   // as in weir_op_example
    double spread;       // float inputs lie within plus and minus this; 0: 1
    int32_t integers[2]; // these two as in weir_op_example
    weir_derived_input derived;
    weir_share input_share, output_share; // of the first of each, to make it one rank's piece
    const char *failure;                  // the launch must fail, with this in its message
} kernel_case;

// Shapes that steer tuned kernels down their other paths, beyond the op records' own examples.
extern const kernel_case shape_cases[];
extern const int32_t shape_case_count;

// Chains of stages. A backend may decline any of them.
extern const kernel_case fusion_cases[];
extern const int32_t fusion_case_count;

// A convolution, a pooling, a product or a broadcast of small random shapes, perhaps with more
// stages. The same seed gives the same case, which lives in the arena.
kernel_case random_case(weir_arena *arena, uint64_t seed);

#endif
