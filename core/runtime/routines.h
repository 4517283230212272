// A routine is a run of a stream's firings that the device does with no word from the host or from
// other streams. On a device that captures, it is captured once and then replayed in one launch.
#ifndef WEIR_CORE_RUNTIME_ROUTINES_H
#define WEIR_CORE_RUNTIME_ROUTINES_H

#include "core/runtime/actors.h"

// Marks the turns at which routines start. The turns' guards and the actors' watchers are complete.
WEIR_MUST_USE weir_error *weir_routines_find(weir_worker *worker);
// If the routine is to be replayed in this step, launches all its firings, from `first` on, and
// sets `count` to their number. Otherwise sets it to 0, and they are to be launched one by one.
WEIR_MUST_USE weir_error *weir_routine_launch(weir_worker *worker, weir_routine *routine,
                                              int64_t step, int64_t first, int32_t *count);
void weir_routines_discard(weir_worker *worker);

#endif
