// What a register holds of its tensor, given that the tasks before it are sound: a region and, of a
// partial tensor, one term. The plan has its own job, and its meetings have been checked.
#ifndef WEIR_CORE_PLAN_CHECKS_CONTENTS_H
#define WEIR_CORE_PLAN_CHECKS_CONTENTS_H

#include "core/plan/runnable.h"

// As the register says that it lies.
weir_use weir_use_of(const weir_register *reg);
// The product of the mesh's extents along which the SBP is this.
int64_t weir_ways(const weir_job *job, weir_use use, weir_spread spread);
// Whether `to` is partial wherever `from` is, so that its terms are still kept apart.
bool weir_keeps_terms(const weir_job *job, weir_use from, weir_use to);
// Whether the rank's piece under `has` serves as its piece under `needs`.
bool weir_piece_serves(const weir_job *job, weir_use has, weir_use needs, int32_t rank);

// The register that was sent into this one; NULL if it was not received.
const weir_register *weir_sender_of(const weir_plan *plan, const weir_register *reg);
// Whether it holds its own rank's piece. One that was received may instead hold a part of the
// sender's, which is of use only to a slice.
bool weir_holds_own_piece(const weir_plan *plan, const weir_register *reg);
// Whether the inputs of a slice make up its result, with nothing missing and nothing twice.
bool weir_slice_is_complete(const weir_plan *plan, const weir_task_form *form);

#endif
