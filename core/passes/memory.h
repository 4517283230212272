// Gives each data register its offset in its rank's one block of memory.
#ifndef WEIR_CORE_PASSES_MEMORY_H
#define WEIR_CORE_PASSES_MEMORY_H

#include "core/plan/plan.h"

// Registers share bytes only where one stream's order keeps their lifetimes apart, so the plan
// needs no guards; a register that crosses streams has bytes of its own. `may_replace`, if not
// NULL, gives for each register an input of its producer that it may overwrite, or WEIR_NONE.
// The plan is linked before and after.
WEIR_MUST_USE weir_error *weir_plan_memory(weir_plan *plan, const weir_id *may_replace);

#endif
