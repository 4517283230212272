// Applying an op adds it to the graph's job and infers its result's meta at once, so a shape error
// comes from the call that made it, with the caller's file and line. docs/ops.md lists the ops.
//
// Inputs are lazy tensors of the graph, or real tensors. They are all local or all global, and so
// is the result.
#ifndef WEIR_OPS_H
#define WEIR_OPS_H

#include <stdbool.h>

#include "weir/attr.h"
#include "weir/graph.h"

// Borrowed for the call.
typedef struct {
    const char *type;
    weir_tensor *const *inputs;
    int32_t input_count;
    const weir_attr *attrs;
    int32_t attr_count;
    const char *name;  // of the op and its result, within the scope; by default the type
    void *reserved[4]; // leave zero
} weir_application;

// Any op. `outputs` has room for as many as the op makes.
WEIR_API WEIR_MUST_USE weir_error *weir_apply_at(weir_source source, weir_graph *graph,
                                                 const weir_application *application,
                                                 weir_tensor **outputs, int32_t output_count);
#define weir_apply(...) weir_apply_at(WEIR_HERE, __VA_ARGS__)

// The rest are shorthands for common ops.

// weir_relu(graph, x, &y)
WEIR_API WEIR_MUST_USE weir_error *weir_unary_at(weir_source source, const char *type,
                                                 weir_graph *graph, weir_tensor *x,
                                                 weir_tensor **out);
#define weir_relu(...) weir_unary_at(WEIR_HERE, "relu", __VA_ARGS__)
#define weir_sigmoid(...) weir_unary_at(WEIR_HERE, "sigmoid", __VA_ARGS__)
#define weir_tanh(...) weir_unary_at(WEIR_HERE, "tanh", __VA_ARGS__)
#define weir_gelu(...) weir_unary_at(WEIR_HERE, "gelu", __VA_ARGS__)
#define weir_softmax(...) weir_unary_at(WEIR_HERE, "softmax", __VA_ARGS__) // along the last axis
// Each rank's piece of a global tensor that lies on all the ranks in pieces of one shape.
#define weir_to_local(...) weir_unary_at(WEIR_HERE, "to_local", __VA_ARGS__)

// weir_add(graph, a, b, &sum)
WEIR_API WEIR_MUST_USE weir_error *weir_binary_at(weir_source source, const char *type,
                                                  weir_graph *graph, weir_tensor *a, weir_tensor *b,
                                                  weir_tensor **out);
#define weir_add(...) weir_binary_at(WEIR_HERE, "add", __VA_ARGS__)
#define weir_sub(...) weir_binary_at(WEIR_HERE, "sub", __VA_ARGS__)
#define weir_mul(...) weir_binary_at(WEIR_HERE, "mul", __VA_ARGS__)
#define weir_div(...) weir_binary_at(WEIR_HERE, "div", __VA_ARGS__)
#define weir_matmul(...) weir_binary_at(WEIR_HERE, "matmul", __VA_ARGS__)
// a times the transpose of b, as attention's scores are.
#define weir_matmul_nt(...) weir_binary_at(WEIR_HERE, "matmul_nt", __VA_ARGS__)
// weir_embedding(graph, table, ids, &rows)
#define weir_embedding(...) weir_binary_at(WEIR_HERE, "embedding", __VA_ARGS__)
// weir_assign(graph, variable, x, &updated): the variable holds x from the next step on.
#define weir_assign(...) weir_binary_at(WEIR_HERE, "assign", __VA_ARGS__)

// GELU in its approximation by tanh, as GPT-2 has it.
WEIR_API WEIR_MUST_USE weir_error *weir_gelu_tanh_at(weir_source source, weir_graph *graph,
                                                     weir_tensor *x, weir_tensor **out);
#define weir_gelu_tanh(...) weir_gelu_tanh_at(WEIR_HERE, __VA_ARGS__)

WEIR_API WEIR_MUST_USE weir_error *weir_scale_at(weir_source source, weir_graph *graph,
                                                 weir_tensor *x, double factor, weir_tensor **out);
#define weir_scale(...) weir_scale_at(WEIR_HERE, __VA_ARGS__)

// x [...,K], weights [N,K], and a bias [N] or NULL.
WEIR_API WEIR_MUST_USE weir_error *weir_linear_at(weir_source source, weir_graph *graph,
                                                  weir_tensor *x, weir_tensor *weights,
                                                  weir_tensor *bias, weir_tensor **out);
#define weir_linear(...) weir_linear_at(WEIR_HERE, __VA_ARGS__)

// A square window. NULL is all zeros, and zero is the default.
typedef struct {
    int32_t size;     // pooling only
    int32_t stride;   // by default 1, or for pooling the size
    int32_t padding;  // on every side
    int32_t dilation; // by default 1
    int32_t groups;   // convolution only; by default 1
    int32_t reserved[7];
} weir_window;

// x [N,C,H,W], weights [O,C/groups,KH,KW], and a bias [O] or NULL.
WEIR_API WEIR_MUST_USE weir_error *weir_conv2d_at(weir_source source, weir_graph *graph,
                                                  weir_tensor *x, weir_tensor *weights,
                                                  weir_tensor *bias, const weir_window *window,
                                                  weir_tensor **out);
#define weir_conv2d(...) weir_conv2d_at(WEIR_HERE, __VA_ARGS__)

// weir_max_pool2d(graph, x, &(weir_window){.size = 2}, &y)
WEIR_API WEIR_MUST_USE weir_error *weir_pool2d_at(weir_source source, const char *type,
                                                  weir_graph *graph, weir_tensor *x,
                                                  const weir_window *window, weir_tensor **out);
#define weir_max_pool2d(...) weir_pool2d_at(WEIR_HERE, "max_pool2d", __VA_ARGS__)
#define weir_avg_pool2d(...) weir_pool2d_at(WEIR_HERE, "avg_pool2d", __VA_ARGS__)

// Over as many of x's last axes as the scale has. An epsilon of 0 is 1e-5.
WEIR_API WEIR_MUST_USE weir_error *weir_layer_norm_at(weir_source source, weir_graph *graph,
                                                      weir_tensor *x, weir_tensor *scale,
                                                      weir_tensor *bias, double epsilon,
                                                      weir_tensor **out);
#define weir_layer_norm(...) weir_layer_norm_at(WEIR_HERE, __VA_ARGS__)

// The tensors are [C]. Zero is the default.
typedef struct {
    weir_tensor *scale, *bias;
    // The running statistics. In training they are buffers that each step updates, or both NULL.
    weir_tensor *mean, *variance;
    bool training;     // normalize by the batch's own statistics
    bool synchronized; // those of all ranks' rows; by default each rank uses its own
    double epsilon;    // by default 1e-5
    double momentum;   // the batch's weight in the running statistics; by default 0.1
    void *reserved[4];
} weir_batch_norm_params;

// x [N,C,...]
WEIR_API WEIR_MUST_USE weir_error *weir_batch_norm_at(weir_source source, weir_graph *graph,
                                                      weir_tensor *x,
                                                      const weir_batch_norm_params *params,
                                                      weir_tensor **out);
#define weir_batch_norm(...) weir_batch_norm_at(WEIR_HERE, __VA_ARGS__)

// The seed is mixed with the op's name, so one seed serves all of a model's dropouts.
WEIR_API WEIR_MUST_USE weir_error *weir_dropout_at(weir_source source, weir_graph *graph,
                                                   weir_tensor *x, double rate, uint64_t seed,
                                                   weir_tensor **out);
#define weir_dropout(...) weir_dropout_at(WEIR_HERE, __VA_ARGS__)

// A scalar: the mean over the labels [...] that are not negative, from logits [...,C].
WEIR_API WEIR_MUST_USE weir_error *weir_cross_entropy_at(weir_source source, weir_graph *graph,
                                                         weir_tensor *logits, weir_tensor *labels,
                                                         weir_tensor **loss);
#define weir_cross_entropy(...) weir_cross_entropy_at(WEIR_HERE, __VA_ARGS__)

// A scalar: the mean squared difference of two tensors of one shape.
WEIR_API WEIR_MUST_USE weir_error *weir_mse_at(weir_source source, weir_graph *graph,
                                               weir_tensor *x, weir_tensor *target,
                                               weir_tensor **loss);
#define weir_mse(...) weir_mse_at(WEIR_HERE, __VA_ARGS__)

// Positions `start` to `end` - 1 of one axis. A negative axis counts from the last, here and below.
WEIR_API WEIR_MUST_USE weir_error *weir_slice_at(weir_source source, weir_graph *graph,
                                                 weir_tensor *x, int32_t axis, int64_t start,
                                                 int64_t end, weir_tensor **out);
#define weir_slice(...) weir_slice_at(WEIR_HERE, __VA_ARGS__)

WEIR_API WEIR_MUST_USE weir_error *weir_concat_at(weir_source source, weir_graph *graph,
                                                  weir_tensor *const *parts, int32_t count,
                                                  int32_t axis, weir_tensor **out);
#define weir_concat(...) weir_concat_at(WEIR_HERE, __VA_ARGS__)

// weir_reshape(graph, x, WEIR_LIST(16, -1), &y)
#define WEIR_LIST(...) ((const int64_t[]){__VA_ARGS__}), WEIR_COUNT_INTS(__VA_ARGS__)
WEIR_API WEIR_MUST_USE weir_error *weir_listed_at(weir_source source, const char *type,
                                                  const char *attr, weir_graph *graph,
                                                  weir_tensor *x, const int64_t *list,
                                                  int32_t count, weir_tensor **out);
#define weir_reshape(...) weir_listed_at(WEIR_HERE, "reshape", "shape", __VA_ARGS__)
#define weir_transpose(...) weir_listed_at(WEIR_HERE, "transpose", "perm", __VA_ARGS__)
#define weir_reduce_sum(...) weir_listed_at(WEIR_HERE, "reduce_sum", "axes", __VA_ARGS__)
#define weir_reduce_mean(...) weir_listed_at(WEIR_HERE, "reduce_mean", "axes", __VA_ARGS__)

WEIR_API WEIR_MUST_USE weir_error *weir_cast_at(weir_source source, weir_graph *graph,
                                                weir_tensor *x, weir_dtype dtype,
                                                weir_tensor **out);
#define weir_cast(...) weir_cast_at(WEIR_HERE, __VA_ARGS__)

// A global tensor keeps its value and is boxed to lie so. Local tensors, one from each of the
// distribution's ranks, become the pieces of a global one.
WEIR_API WEIR_MUST_USE weir_error *weir_to_global_at(weir_source source, weir_graph *graph,
                                                     weir_tensor *x,
                                                     const weir_distribution *distribution,
                                                     weir_tensor **out);
#define weir_to_global(...) weir_to_global_at(WEIR_HERE, __VA_ARGS__)

#endif
