// A copy of a variable in the form that a kernel reads fastest. It is made only once the variable
// has been seen twice unchanged, so the memory of one that trains is never touched.
#ifndef WEIR_KERNELS_CPU_KEPT_H
#define WEIR_KERNELS_CPU_KEPT_H

#include <stdint.h>

typedef struct {
    float *at; // NULL if the kernel keeps nothing
    uint64_t version, seen_version;
} cpu_kept;

typedef enum {
    CPU_KEPT_UNUSED,
    CPU_KEPT_STALE, // the caller fills it, and uses it
    CPU_KEPT_READY,
} cpu_kept_state;

// Called at each launch with the variable's version.
static inline cpu_kept_state cpu_kept_meet(cpu_kept *kept, uint64_t version) {
    uint64_t seen = kept->seen_version, held = kept->version;
    kept->seen_version = version;
    if (!kept->at || version == 0 || version != seen)
        return CPU_KEPT_UNUSED;
    kept->version = version;
    return version == held ? CPU_KEPT_READY : CPU_KEPT_STALE;
}

#endif
