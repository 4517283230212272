// A named tensor in host memory, row-major and in the machine's byte order: what files hold.
#ifndef WEIR_CORE_JOB_ARRAY_H
#define WEIR_CORE_JOB_ARRAY_H

#include "core/base/arena.h"
#include "weir/meta.h"

typedef struct {
    const char *name;
    weir_meta meta;
    const void *data; // not necessarily aligned
} weir_array;

typedef WEIR_VEC(weir_array) weir_arrays;

#endif
