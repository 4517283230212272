// A product is a convolution or a matrix product, followed by a chain. There are several methods of
// computing one, each with variants; tuning.h picks among them, and this runs the one picked.
#ifndef WEIR_KERNELS_CUDA_PRODUCT_H
#define WEIR_KERNELS_CUDA_PRODUCT_H

#include "kernels/cuda/chain.h"
#include "kernels/cuda/gpu/window.h"
#include "kernels/cuda/move.h"

#define WEIR_CUDA_MAX_VARIANTS 8

// The first steps of a chain, where they have the form that the libraries can apply themselves:
// relu(product + bias + residual), with any of the three left out.
typedef struct {
    bool bias, relu;
    int32_t residual; // an input that lies in memory as the output does, or WEIR_CHAINED
    int32_t steps;
} weir_cuda_epilogue;

// y[M,N] = x[M,K] w[K,N], row-major, for each of a batch.
typedef struct {
    int64_t m, n, k, batch;
    bool x_transposed, w_transposed; // they are stored as [K,M] and [N,K]
    weir_cuda_walk x_batch, w_batch; // from a place in the batch to its matrices
} weir_cuda_matrices;

static inline weir_cuda_matrices weir_cuda_one_matrix(int64_t m, int64_t n, int64_t k) {
    weir_cuda_walk single = {.count = 1, .axes = {{.extent = 1}}};
    return (weir_cuda_matrices){m, n, k, .batch = 1, .x_batch = single, .w_batch = single};
}

// Which of a convolution's three tensors is computed from the other two.
typedef enum {
    WEIR_CONV_FORWARD,     // from x and the weights
    WEIR_CONV_INPUT_GRAD,  // from dy and the weights
    WEIR_CONV_WEIGHT_GRAD, // from dy and x
} weir_cuda_direction;

typedef struct {
    weir_cuda_device *device;
    weir_operand x, w, y;           // the two factors and the result, whatever the direction
    weir_cuda_window rows, columns; // of a convolution, with the next two
    int64_t groups;
    weir_cuda_direction direction;
    weir_cuda_matrices matrices; // of a matrix product
    weir_cuda_chain chain;
    weir_cuda_epilogue epilogue;
    size_t workspace_limit;
} weir_cuda_problem;

// The same three, as the forward convolution calls them.
typedef struct {
    const weir_operand *input, *weights, *output;
} weir_cuda_conv_parts;

static inline weir_cuda_conv_parts weir_cuda_parts_of(const weir_cuda_problem *p) {
    return p->direction == WEIR_CONV_FORWARD      ? (weir_cuda_conv_parts){&p->x, &p->w, &p->y}
           : p->direction == WEIR_CONV_INPUT_GRAD ? (weir_cuda_conv_parts){&p->y, &p->w, &p->x}
                                                  : (weir_cuda_conv_parts){&p->w, &p->y, &p->x};
}

typedef struct {
    const void *x, *w;
} weir_cuda_factors;

typedef struct weir_cuda_recipe weir_cuda_recipe;

// The first member of a method's own struct.
typedef struct weir_cuda_method weir_cuda_method;
struct weir_cuda_method {
    int32_t variant_count;
    size_t workspace_bytes[WEIR_CUDA_MAX_VARIANTS];
    int32_t steps_done; // of the chain
    // The strides that it needs the weights to have. With no axes, it takes them as they are.
    weir_cuda_box weights;
    weir_error *(*run)(weir_cuda_method *method, int32_t variant, const weir_cuda_lane *lane,
                       const weir_launch_args *args, weir_cuda_factors factors);
    void (*destroy)(weir_cuda_method *method);
};

// The `destroy` of a method that holds nothing but its own struct.
void weir_cuda_free_method(weir_cuda_method *method);

// Sets `out` to a method with at most `variants` variants, the likeliest first, whose `destroy`
// the caller calls even after an error. WEIR_UNSUPPORTED means that another should be tried. The
// problem outlives the method.
typedef weir_error *weir_cuda_method_maker(const weir_cuda_problem *problem,
                                           const weir_cuda_recipe *recipe, int32_t variants,
                                           weir_cuda_method **out);

weir_cuda_method_maker weir_cuda_make_gemm, weir_cuda_make_gemm_conv, weir_cuda_make_cudnn_conv,
    weir_cuda_make_direct_conv, weir_cuda_make_direct_grad;

struct weir_cuda_recipe {
    const char *name;
    weir_cuda_method_maker *make;
    bool fused;        // the library applies the epilogue
    bool last_resort;  // tried only if none before it works
    bool outputs_last; // in the order of a convolution's weights
};

// The state of the conv and matmul families.
typedef struct {
    weir_cuda_problem problem;
    weir_cuda_method *method;
    int32_t variant;
    // A reordered copy of the weights, if the method needs one, and the version that it holds.
    weir_cuda_move reorder;
    void *weights;
    uint64_t version;
} weir_cuda_product;

// One or zero, in the type that the libraries scale this product in.
const void *weir_cuda_scale(const weir_cuda_problem *problem, bool one);

// A convolution's weights, ordered [KH, KW, C / groups, O].
static inline weir_cuda_box weir_cuda_outputs_last(const weir_meta *weights) {
    const int64_t *w = weights->dims;
    return (weir_cuda_box){4, {w[0], w[1], w[2], w[3]}, {1, w[0], w[0] * w[1] * w[3], w[0] * w[1]}};
}

// The most workspace that any method may ask for.
size_t weir_cuda_workspace_limit(const weir_kernel_spec *spec);

// Completes the problem, whose geometry the family has set, and picks among the recipes, which
// are in order of preference.
WEIR_MUST_USE weir_error *weir_cuda_product_prepare(weir_cuda_product *product,
                                                    weir_cuda_device *device,
                                                    const weir_kernel_spec *spec, int32_t bias_axis,
                                                    const weir_cuda_recipe *recipes, int32_t count);

// As in weir_cuda_family.
size_t weir_cuda_product_workspace(const void *state);
weir_error *weir_cuda_product_launch(void *state, const weir_cuda_lane *lane,
                                     const weir_launch_args *args);
void weir_cuda_product_discard(void *state);

#define WEIR_CUDA_PRODUCT_FAMILY                                                                   \
    .fuses = true, .state_bytes = sizeof(weir_cuda_product),                                       \
    .workspace_bytes = weir_cuda_product_workspace, .launch = weir_cuda_product_launch,            \
    .discard = weir_cuda_product_discard

#endif
