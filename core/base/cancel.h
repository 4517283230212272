// Long work that another thread may call off.
#ifndef WEIR_CORE_BASE_CANCEL_H
#define WEIR_CORE_BASE_CANCEL_H

#include <stdatomic.h>
#include <stddef.h>

#include "core/base/error.h"

// Fails with WEIR_CANCELLED once the flag, which may be NULL, is set.
WEIR_MUST_USE static inline weir_error *weir_unless_cancelled(const atomic_bool *cancel) {
    return cancel && atomic_load(cancel) ? weir_fail(WEIR_CANCELLED, "it was cancelled") : NULL;
}

#endif
