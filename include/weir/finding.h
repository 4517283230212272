// A finding is a diagnosed fault. docs/findings.md lists the kinds. These functions accept NULL,
// as a finding to which nothing applies.
#ifndef WEIR_FINDING_H
#define WEIR_FINDING_H

#include <stdint.h>

#include "weir/error.h"

// A stable name, such as "input-meta-drift".
WEIR_API const char *weir_finding_kind(const weir_finding *finding);
WEIR_API const char *weir_finding_summary(const weir_finding *finding);
// Counts from 0; -1 when no step applies.
WEIR_API int64_t weir_finding_step(const weir_finding *finding);
// These are NULL where they do not apply.
WEIR_API const char *weir_finding_op(const weir_finding *finding);
WEIR_API const char *weir_finding_tensor(const weir_finding *finding);
WEIR_API const char *weir_finding_expected(const weir_finding *finding);
WEIR_API const char *weir_finding_actual(const weir_finding *finding);
WEIR_API const char *weir_finding_fix(const weir_finding *finding);
// Returns how many ranks are at fault, and points `ranks` at them in ascending order.
WEIR_API int32_t weir_finding_culprit_ranks(const weir_finding *finding, const int32_t **ranks);

#endif
