// A descriptor of cuDNN's graph API, as the stand-in keeps it.
#ifndef WEIR_TESTS_KERNELS_CUDA_STANDIN_CUDNN_DESCRIPTOR_H
#define WEIR_TESTS_KERNELS_CUDA_STANDIN_CUDNN_DESCRIPTOR_H

#include <cudnn_graph.h>

#include "tests/kernels/cuda/standin/gpu.h"

#define MOST_ATTRIBUTES 12
#define MOST_VALUES 8
// The engines, in the order in which the heuristic suggests them.
enum {
    ENGINE_COMPILED_AT_RUN_TIME,
    ENGINE_WITH_TENSOR_CORES, // rounds float32 factors to 10 bits
    ENGINE_THAT_DOES_NOT_FIT,
    ENGINE_NOT_DETERMINISTIC,
    ENGINE_WITH_WORKSPACE,
    ENGINE_COUNT,
};
#define ENGINE_WORKSPACE_BYTES 8192

typedef struct descriptor descriptor;

typedef struct {
    cudnnBackendAttributeName_t name;
    int64_t count;
    union {
        int64_t integer; // enums and booleans too
        double real;
        void *pointer;
        descriptor *link;
    } at[MOST_VALUES];
} attribute;

struct descriptor {
    cudnnBackendDescriptorType_t type;
    bool finalized;
    attribute attributes[MOST_ATTRIBUTES];
    int32_t attribute_count;
    int32_t engine;
    cudnnBackendDescriptor_t
        real; // the real library's twin, for the types that it makes with no GPU
};

struct cudnnContext {
    int gpu;
    cudaStream_t stream;
};

// With a count of 0 if it was not set.
const attribute *descriptor_get(const descriptor *object, cudnnBackendAttributeName_t name);
// Sets the text of cudnnGetLastErrorString.
cudnnStatus_t descriptor_refuse(cudnnStatus_t status, const char *reason);
// cudnn_execute.c: whether the graph is a convolution or a gradient of one, with pointwise
// operations after it.
cudnnStatus_t descriptor_check_graph(const descriptor *graph);

#endif
