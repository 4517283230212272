// A tensor is real or lazy, and local or global.
//
// A real tensor has values and belongs to a context. A lazy one stands for a value within a graph
// that is being built, belongs to that graph, and has only a meta. A local tensor is this rank's
// own. A global one is a logical tensor whose pieces lie on several ranks; every rank has a handle
// to it, whether or not it holds a piece.
#ifndef WEIR_TENSOR_H
#define WEIR_TENSOR_H

#include <stdbool.h>

#include "weir/context.h"
#include "weir/meta.h"
#include "weir/sbp.h"

typedef struct weir_tensor weir_tensor;

// Where a global tensor lies: its placement and its SBP. All zeros is a copy on every rank.
typedef struct {
    const int32_t *ranks; // ascending; NULL for all of them
    int32_t rank_count;
    int32_t mesh[WEIR_MAX_MESH_AXES]; // extents, up to the first 0; by default one axis
    weir_sbp sbp;
    void *reserved[4]; // leave zero
} weir_distribution;

// &(weir_distribution){WEIR_ON(0, 1), .sbp = {{WEIR_SPLIT(0)}}}
#define WEIR_ON(...)                                                                               \
    .ranks = (const int32_t[]){__VA_ARGS__}, .rank_count = WEIR_COUNT_INTS(__VA_ARGS__)

// A local tensor on the context's device. `data` is row-major, and copied; NULL gives zeros.
WEIR_API WEIR_MUST_USE weir_error *weir_tensor_create(weir_context *context, weir_meta meta,
                                                      const void *data, weir_tensor **out);
// The same on another device.
WEIR_API WEIR_MUST_USE weir_error *weir_tensor_create_on(weir_context *context, const char *device,
                                                         weir_meta meta, const void *data,
                                                         weir_tensor **out);
// A global tensor. `data` is the whole logical tensor, the same on every rank, or NULL for zeros;
// each rank keeps its piece of it. Nothing is exchanged.
WEIR_API WEIR_MUST_USE weir_error *weir_tensor_create_global(weir_context *context, weir_meta meta,
                                                             const weir_distribution *distribution,
                                                             const void *data, weir_tensor **out);
// A global tensor of this logical meta whose piece on this rank is `piece`, sharing its memory. A
// rank that holds no piece passes NULL.
WEIR_API WEIR_MUST_USE weir_error *weir_tensor_to_global(weir_context *context, weir_tensor *piece,
                                                         weir_meta meta,
                                                         const weir_distribution *distribution,
                                                         weir_tensor **out);
// This rank's piece as a local tensor that shares its memory.
WEIR_API WEIR_MUST_USE weir_error *weir_tensor_to_local(weir_tensor *tensor, weir_tensor **out);
// Frees the handle. Graphs and queued calls keep the memory while they need it. It does nothing to
// NULL or to a lazy tensor.
WEIR_API void weir_tensor_release(weir_tensor *tensor);

// The logical meta.
WEIR_API weir_meta weir_tensor_meta(const weir_tensor *tensor);
WEIR_API bool weir_tensor_is_global(const weir_tensor *tensor);
WEIR_API weir_sbp weir_tensor_sbp(const weir_tensor *tensor);
// Whether this rank holds a piece. If so it sets, where they are not NULL, the piece's meta and,
// for each axis, where it starts within the logical tensor.
WEIR_API bool weir_tensor_piece(const weir_tensor *tensor, weir_meta *meta, int64_t *start);

// These move this rank's piece, row-major; `bytes` must be its size. Reading first waits for the
// queued calls that write the tensor, and writing for all that use it.
WEIR_API WEIR_MUST_USE weir_error *weir_tensor_read(weir_tensor *tensor, void *data, size_t bytes);
WEIR_API WEIR_MUST_USE weir_error *weir_tensor_write(weir_tensor *tensor, const void *data,
                                                     size_t bytes);
// Reads the whole logical tensor. For a global one every rank must call it, in the same order;
// those that do not want the values pass NULL. A failure part-way stops the run.
WEIR_API WEIR_MUST_USE weir_error *weir_tensor_gather_at(weir_source source, weir_tensor *tensor,
                                                         void *data, size_t bytes);
#define weir_tensor_gather(...) weir_tensor_gather_at(WEIR_HERE, __VA_ARGS__)

#endif
