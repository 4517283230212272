// Makes equal requests and stacks one object each, as store/collectives.h promises.
#ifndef WEIR_STORE_REQUESTS_H
#define WEIR_STORE_REQUESTS_H

#include "store/collectives.h"

// Set `arena`, which gets the copies, and zero the rest. Free `key` at the end.
typedef struct {
    weir_arena *arena;
    weir_text key;
    weir_map ids;
    WEIR_VEC(const void *) objects;
} weir_request_pool;

// The counts of elements are worked out from the shapes.
WEIR_MUST_USE weir_error *weir_pool_request(weir_request_pool *pool, const weir_request *request,
                                            const weir_request **out);
WEIR_MUST_USE weir_error *weir_pool_stack(weir_request_pool *pool, const weir_stack *stack,
                                          const weir_stack **out);

#endif
