// Runs one kernel on one device through the backend interface alone, and checks all that the
// interface promises besides the values: guard bytes and untouched inputs.
#ifndef WEIR_TESTS_KERNELS_RIG_H
#define WEIR_TESTS_KERNELS_RIG_H

#include "core/plan/backend.h"
#include "tests/kernels/cases.h"

typedef struct {
    const weir_backend *backend;
    weir_device *device;
    weir_queue *queue;
    weir_label doing; // begins the message of any failure
} test_rig;

// False, with a note that it was skipped, if this machine lacks the device. That is a failure for
// `reference`, for `cpu` in a build that has it, and for any device named in WEIR_TEST_DEVICES.
bool rig_open(const char *device, int32_t threads, test_rig *out);
void rig_close(test_rig *rig);
_Noreturn WEIR_PRINTF(2, 3) void rig_fail(const test_rig *rig, const char *format, ...);
// Fails the test if there is an error.
void rig_check(const test_rig *rig, weir_error *error);

// Device memory between guards.
typedef struct {
    char *base, *data;
    size_t bytes;
} guarded_memory;

// A prepared kernel with its memory.
typedef struct {
    test_rig *rig;
    const weir_kernel_spec *spec;
    weir_kernel *kernel;
    int32_t shared; // the input whose memory output 0 takes over, -1, or SHARE_UPDATES
    guarded_memory inputs[CASE_INPUTS], outputs[CASE_OUTPUTS], workspace;
    int64_t step; // these three are the caller's to set before a launch
    int32_t micro_batch;
    const char *failure;         // as in kernel_case
    void *results[CASE_OUTPUTS]; // of the last launch
} loaded_kernel;

// Each output that is an update lies in its variable's memory.
#define SHARE_UPDATES (-2)

// The spec must outlive the kernel.
loaded_kernel rig_load(test_rig *rig, const weir_kernel_spec *spec, int32_t shared);
// The values, in and out, are plain. Inputs that are variables get `version`. Returns output 0, or
// NULL after a failure that was expected.
void *rig_launch(weir_arena *arena, loaded_kernel *loaded, void *const *inputs, uint64_t version);
void rig_unload(loaded_kernel *loaded);

#endif
