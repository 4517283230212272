// The reference kernels. They compute in double, or in 64-bit integers, whatever the dtype.
#ifndef WEIR_KERNELS_REFERENCE_KERNELS_H
#define WEIR_KERNELS_REFERENCE_KERNELS_H

#include <string.h>

#include "core/job/element.h"
#include "core/plan/backend.h"

typedef struct weir_reference_call weir_reference_call;

typedef struct {
    const char *op;
    void (*run)(const weir_reference_call *call);
    bool in_place; // right even when output 0 is in the memory of input 0
    // Its last outputs, this many, are added up in the call's `sums`: one after another, from zero.
    int32_t summed;
    // Before `run`: finds values that the op cannot take, such as an index out of range.
    weir_error *(*check)(const weir_reference_call *call);
    // For weir_reference_map: an element from the inputs' elements, and the attributes in order.
    double (*formula)(const double *in, const double *attrs);
    // The same for two integers, with the first attribute.
    int64_t (*exact)(int64_t a, int64_t b, int64_t setting);
} weir_reference_kernel;

struct weir_reference_call {
    const weir_reference_kernel *kernel;
    weir_attrs attrs;
    const weir_operand *inputs;
    int32_t input_count, output_count;
    const weir_operand *output;       // the first; any others follow it
    const weir_view *views, *results; // of the inputs and the outputs
    void *result;                     // of output 0
    double *sums;
    int64_t step;
    int32_t micro_batch;
};

// Each list ends with an entry that has no op.
extern const weir_reference_kernel weir_reference_elementwise[], weir_reference_window[],
    weir_reference_matrix[], weir_reference_reduction[], weir_reference_movement[],
    weir_reference_micro[], weir_reference_activation[], weir_reference_normalization[],
    weir_reference_lookup[], weir_reference_update[], weir_reference_indexing[];

static inline double weir_call_get(const weir_reference_call *call, int32_t input, int64_t index) {
    return weir_load_real(call->inputs[input].meta.dtype, call->views[input].data, index);
}

static inline void weir_call_put(const weir_reference_call *call, int64_t index, double value) {
    weir_store_real(call->output->meta.dtype, call->result, index, value);
}

static inline void weir_call_put_in(const weir_reference_call *call, int32_t output, int64_t index,
                                    double value) {
    weir_store_real(call->output[output].meta.dtype, call->results[output].data, index, value);
}

static inline int64_t weir_call_index(const weir_reference_call *call, int32_t input,
                                      int64_t index) {
    return weir_load_int(call->inputs[input].meta.dtype, call->views[input].data, index);
}

// Copies an input's element, bit for bit, to output 0.
static inline void weir_call_copy(const weir_reference_call *call, int64_t to, int32_t input,
                                  int64_t from) {
    size_t size = weir_dtype_size(call->output->meta.dtype);
    memcpy((char *)call->result + (size_t)to * size,
           (const char *)call->views[input].data + (size_t)from * size, size);
}

// The attribute "axis", counted from the front of input 0.
static inline int32_t weir_call_axis(const weir_reference_call *call) {
    int32_t axis = (int32_t)weir_attrs_int(call->attrs, "axis");
    return axis < 0 ? axis + call->inputs[0].meta.ndim : axis;
}

// Elements that an op takes together, such as those along its axis.
typedef struct {
    int64_t first, length, stride;
} weir_line;

// NOLINTBEGIN(bugprone-macro-parentheses): `i` is a name that it declares
#define WEIR_ALONG(i, line)                                                                        \
    for (int64_t i = (line).first; i < (line).first + (line).length * (line).stride;               \
         i += (line).stride)
// NOLINTEND(bugprone-macro-parentheses)

// Visits each line of input 0 along the op's axis.
void weir_call_each_line(const weir_reference_call *call,
                         void (*visit)(const weir_reference_call *call, weir_line line));

// Over a line of an input: the largest, and the sum of exp(x - largest).
typedef struct {
    double largest, sum;
} weir_exp_sum;

weir_exp_sum weir_call_exp_sum(const weir_reference_call *call, int32_t input, weir_line at);

// Applies the kernel's formula to each element, with broadcasting.
void weir_reference_map(const weir_reference_call *call);

// Where a broadcast input keeps what the output has at `index`. Both leave out their last
// `skipped` axes.
int64_t weir_broadcast_index(const weir_meta *input, const weir_meta *output, int32_t skipped,
                             int64_t index);

#endif
