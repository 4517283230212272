// Naming and printing tensors, for `weir tensor` and `weir debug`.
#ifndef WEIR_CLI_TENSORS_H
#define WEIR_CLI_TENSORS_H

#include "api/values.h"

// The name is a tensor's, an output's or an op's. WEIR_NONE if the job has none of these.
weir_id weir_find_tensor(const weir_job *job, const char *name);
// The error for that, with the names that are most like it.
WEIR_AN_ERROR weir_error *weir_no_such_tensor(const weir_job *job, const char *name);
// On that rank, or with WEIR_NONE the first. WEIR_NONE if there is none.
weir_id weir_find_register(const weir_plan *plan, const char *name, int32_t rank);

// "`h` at step 3 on rank 1", as far as those apply.
void weir_print_subject(const weir_job *job, const char *name, int64_t step,
                        const weir_value_request *request);
// The rest of that line, the stats and, unless `brief`, the corners of the tensor.
void weir_print_fetched(const weir_fetched *fetched, bool brief);

#endif
