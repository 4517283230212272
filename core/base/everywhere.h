// Marks an inline function that CUDA kernels call too. Its header must also compile as C++.
#ifndef WEIR_CORE_BASE_EVERYWHERE_H
#define WEIR_CORE_BASE_EVERYWHERE_H

#ifdef __CUDACC__
#define WEIR_EVERYWHERE static inline __host__ __device__
#else
#define WEIR_EVERYWHERE static inline
#endif

#endif
