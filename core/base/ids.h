// Ids index the arrays of a job or a plan.
#ifndef WEIR_CORE_BASE_IDS_H
#define WEIR_CORE_BASE_IDS_H

#include <stdint.h>
#include <stdlib.h>

#include "core/base/arena.h"

typedef int32_t weir_id;
#define WEIR_NONE (-1)

typedef WEIR_VEC(weir_id) weir_ids;

static inline int weir_compare_ids(const void *a, const void *b) {
    weir_id x = *(const weir_id *)a, y = *(const weir_id *)b;
    return (x > y) - (x < y);
}

// Puts them in ascending order and drops repeats.
static inline void weir_ids_sort(weir_ids *ids) {
    if (ids->count == 0)
        return;
    qsort(ids->at, (size_t)ids->count, sizeof *ids->at, weir_compare_ids);
    int32_t kept = 1;
    for (int32_t i = 1; i < ids->count; i++)
        if (ids->at[i] != ids->at[kept - 1])
            ids->at[kept++] = ids->at[i];
    ids->count = kept;
}

// The place of `id` among sorted ones, or WEIR_NONE.
static inline int32_t weir_ids_find(const weir_ids *ids, weir_id id) {
    if (ids->count == 0)
        return WEIR_NONE;
    const void *found = bsearch(&id, ids->at, (size_t)ids->count, sizeof id, weir_compare_ids);
    return found ? (int32_t)((const weir_id *)found - ids->at) : WEIR_NONE;
}

#endif
