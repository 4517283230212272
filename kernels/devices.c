#include "kernels/devices.h"

#include <string.h>

#include "core/base/module.h"
#include "kernels/reference/reference.h"

weir_error *weir_device_check_name(const char *name) {
    if (strcmp(name, "cpu") == 0 || strcmp(name, "cuda") == 0 || strcmp(name, "reference") == 0)
        return NULL;
    return weir_fail(WEIR_INVALID, "there is no device \"%s\": use cpu, cuda or reference", name);
}

weir_error *weir_device_open(const char *name, const weir_device_params *params,
                             weir_device **out) {
    WEIR_TRY(weir_device_check_name(name));
    const void *symbol = &weir_reference_backend;
    if (strcmp(name, weir_reference_backend.name) != 0)
        WEIR_TRY(weir_module_load(name, weir_label_printf("kernels/%s", name).chars,
                                  WEIR_BACKEND_SYMBOL, &symbol));
    const weir_backend *backend = symbol;
    if (backend->abi != WEIR_BACKEND_ABI)
        return weir_fail(WEIR_UNSUPPORTED,
                         "the %s module has interface %d and this Weir needs %d: rebuild it", name,
                         backend->abi, WEIR_BACKEND_ABI);
    return backend->open(params, out);
}
