// Opens a device by its backend's name.
#ifndef WEIR_KERNELS_DEVICES_H
#define WEIR_KERNELS_DEVICES_H

#include "core/plan/backend.h"

#define WEIR_DEFAULT_DEVICE "cpu"

// Refuses a name that is not "reference", "cpu" or "cuda".
WEIR_MUST_USE weir_error *weir_device_check_name(const char *name);
// Never falls back to another device. Close it with its backend's `close`.
WEIR_MUST_USE weir_error *weir_device_open(const char *name, const weir_device_params *params,
                                           weir_device **out);

#endif
