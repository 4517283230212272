// The kernels of general.cu, which take any dtype and compute in double or in 64-bit integers.
#ifndef WEIR_KERNELS_CUDA_GPU_GENERAL_H
#define WEIR_KERNELS_CUDA_GPU_GENERAL_H

#include "kernels/cuda/gpu/params.h"

#ifdef __cplusplus
extern "C" {
#endif

// Of operands a, b and c, and a setting s.
typedef enum {
    WEIR_GENERAL_CAST,
    WEIR_GENERAL_ADD,
    WEIR_GENERAL_SUB,
    WEIR_GENERAL_MUL,
    WEIR_GENERAL_DIV,
    WEIR_GENERAL_MOD, // with the sign of b, or of a if s is not 0
    WEIR_GENERAL_MAXIMUM,
    WEIR_GENERAL_MINIMUM,
    WEIR_GENERAL_EQUAL,
    WEIR_GENERAL_LESS,
    WEIR_GENERAL_LESS_EQUAL,
    WEIR_GENERAL_AND,
    WEIR_GENERAL_OR,
    WEIR_GENERAL_NOT,
    WEIR_GENERAL_IS_NAN,
    WEIR_GENERAL_WHERE,
    WEIR_GENERAL_POW, // a to the b, or to the s
    WEIR_GENERAL_SIN,
    WEIR_GENERAL_COS,
    WEIR_GENERAL_SOFTPLUS,
    WEIR_GENERAL_SIGN,
    WEIR_GENERAL_FLOOR,
    WEIR_GENERAL_CEIL,
    WEIR_GENERAL_ROUND,
    WEIR_GENERAL_CLIP_FACTOR, // s is the largest norm
} weir_cuda_formula;

#define WEIR_CUDA_MAX_OPERANDS 3

typedef struct {
    weir_cuda_source operands[WEIR_CUDA_MAX_OPERANDS]; // the setting stands in for one without data
    weir_dtype dtypes[WEIR_CUDA_MAX_OPERANDS], result;
    void *y;
    uint32_t count;
    weir_cuda_formula formula;
    double setting;
} weir_cuda_formula_params;

const void *weir_cuda_formula_entry(void);

// Combines the elements x[kept(i) + reduced(j)] over j, by ADD, MUL, MAXIMUM or MINIMUM.
typedef struct {
    weir_cuda_reduce_params shape;
    weir_dtype dtype, result;
    weir_cuda_formula formula;
    bool counts;      // each term is 1, or 0 for a negative element
    bool finds, last; // gives the j of the first, or the last, extreme
} weir_cuda_combine_params;

const void *weir_cuda_combine_entry(void);

// Running sums along the middle axis of [count / inner, length, inner], with a thread for each
// line.
typedef struct {
    const void *x;
    void *y;
    uint32_t count, length, inner;
    weir_dtype dtype;
    bool exclusive, reverse;
} weir_cuda_scan_params;

const void *weir_cuda_scan_entry(void);

#ifdef __cplusplus
}
#endif

#endif
