// Cases that reach the cuda backend's own paths: wide accesses, tiles, teams, batches and dtypes.
#ifndef WEIR_TESTS_KERNELS_CUDA_CASES_H
#define WEIR_TESTS_KERNELS_CUDA_CASES_H

#include "tests/kernels/cases.h"

// The backend must take each, in f32 as written and in every other float dtype.
extern const kernel_case cuda_cases[];
extern const int32_t cuda_case_count;

#endif
