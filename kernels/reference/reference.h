// The reference backend: plain C, every op and dtype, and the oracle in tests.
#ifndef WEIR_KERNELS_REFERENCE_REFERENCE_H
#define WEIR_KERNELS_REFERENCE_REFERENCE_H

#include "core/plan/backend.h"

// It fuses nothing and asks for plain layouts, but converts between any two. Its functions ignore
// their device and queue, so a host backend may pass NULL and hand it the ops it does not tune.
extern const weir_backend weir_reference_backend;

#endif
