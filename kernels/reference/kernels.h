// The reference kernels. They compute in double, or in 64-bit integers, whatever the dtype.
#ifndef WEIR_KERNELS_REFERENCE_KERNELS_H
#define WEIR_KERNELS_REFERENCE_KERNELS_H

#include "core/job/element.h"
#include "core/plan/backend.h"

typedef struct weir_reference_call weir_reference_call;

typedef struct {
    const char *op;
    void (*run)(const weir_reference_call *call);
    bool in_place; // right even when output 0 is in the memory of input 0
} weir_reference_kernel;

struct weir_reference_call {
    weir_attrs attrs;
    const weir_operand *inputs;
    int32_t input_count;
    const weir_operand *output;
    const weir_view *views; // of the inputs
    void *result;
};

// Each list ends with an entry that has no op.
extern const weir_reference_kernel weir_reference_elementwise[], weir_reference_window[],
    weir_reference_matrix[], weir_reference_reduction[], weir_reference_movement[];

static inline double weir_call_get(const weir_reference_call *call, int32_t input, int64_t index) {
    return weir_load_real(call->inputs[input].meta.dtype, call->views[input].data, index);
}

static inline void weir_call_put(const weir_reference_call *call, int64_t index, double value) {
    weir_store_real(call->output->meta.dtype, call->result, index, value);
}

// Where a broadcast input keeps what the output has at `index`. Both leave out their last
// `skipped` axes.
int64_t weir_broadcast_index(const weir_meta *input, const weir_meta *output, int32_t skipped,
                             int64_t index);

#endif
