// A call may carry the program's own number for its step. The members of a meeting compare those,
// so a skipped call is found before its neighbours' data is mixed with the wrong step's.
#ifndef WEIR_CORE_RUNTIME_NUMBERS_H
#define WEIR_CORE_RUNTIME_NUMBERS_H

#include "core/runtime/boxer.h"

static inline bool weir_numbers_differ(const weir_peer *peer) {
    int64_t ours = peer->said.numbers.own, theirs = peer->heard.numbers.own;
    return ours != theirs && ours >= 0 && theirs >= 0;
}

// After the greetings: a finding if the numbers differ and this rank is among those at fault.
WEIR_MUST_USE weir_error *weir_check_numbers(const weir_runner *runner, const weir_actor *actor,
                                             int64_t step);

#endif
