// The vector loop of each activation and each arithmetic op.
#ifndef WEIR_KERNELS_CPU_FORMULAS_H
#define WEIR_KERNELS_CPU_FORMULAS_H

#include "core/plan/backend.h"

// `out` may be `left` or `right`, but may not overlap them otherwise. An activation ignores
// `right`.
typedef void cpu_formula_loop(float *out, const float *left, const float *right, int64_t count,
                              const float constants[2]);

typedef struct {
    const char *op;
    cpu_formula_loop *loop;
    const char *constants[2]; // the attributes that the loop is given; NULL where unused
    // If `only` is set, the loop is for a stage in which that attribute has this value.
    const char *only;
    double value;
} cpu_formula;

// NULL if the op has none.
const cpu_formula *cpu_formula_find(const weir_stage *stage);

#endif
