// The ops that a program has registered.
#ifndef WEIR_CORE_JOB_OP_SET_H
#define WEIR_CORE_JOB_OP_SET_H

#include "core/ops/op.h"

typedef WEIR_VEC(const weir_op *) weir_op_set;

// The set's op of that name, or else Weir's own, or NULL. The set may be NULL.
static inline const weir_op *weir_op_set_find(const weir_op_set *set, const char *name) {
    for (int32_t i = 0; set && i < set->count; i++)
        if (weir_same_text(set->at[i]->name, name))
            return set->at[i];
    return weir_op_find(name);
}

#endif
