// Ids index the arrays of a job or a plan.
#ifndef WEIR_CORE_BASE_IDS_H
#define WEIR_CORE_BASE_IDS_H

#include <stdint.h>

#include "core/base/arena.h"

typedef int32_t weir_id;
#define WEIR_NONE (-1)

typedef WEIR_VEC(weir_id) weir_ids;

#endif
